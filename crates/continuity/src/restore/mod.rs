//! Brings back a checkpoint's uncommitted work.
//!
//! Invariant: a file is replaced only after what it held is in a commit or a checkpoint. So a
//! kill midway loses nothing, and the same command finishes the job.

mod backup;
mod base;
mod disk;
mod plan;
mod request;

use std::path::Path;

use pappra_base::{Diagnostic, Error, Result, real_path};
use pappra_tree::{Git, GitDirs};
use pappra_workspace::Repository;

pub use self::base::{push_command, require_base};
use self::plan::Plan;
pub use self::request::{RestoreRequest, Restored, RestoredFile, RevisionName};
use crate::git::UserGit;
use crate::lineage::describe_all;
use crate::revision::RepositoryState;
use crate::task::{Checkpoint, Task};
use crate::work::{self, Work};
use crate::{Continuity, beta10, limits};

impl Continuity<'_> {
    pub fn restore(&self, request: &RestoreRequest) -> Result<Restored> {
        let task = self.task(request.task_id.as_ref())?;
        let checkpoint = self.chosen_checkpoint(&task, request.revision.as_ref())?;
        let mut restored = Restored::new(&checkpoint, task.damaged.clone());
        let states = self.chosen_states(&checkpoint, request, &mut restored.diagnostics)?;
        let (mut plans, mut is_new) = (Vec::new(), false);
        for (state, repository) in &states {
            let source = repository.root.clone()?;
            let root = match &request.worktree {
                Some(dir) => {
                    let dir = self.context.cwd.join(dir);
                    is_new =
                        self.prepare_worktree(&checkpoint, state, &source, &dir, request.apply)?;
                    restored.worktree.insert(real_path(&dir).unwrap_or(dir)).clone()
                }
                None => source,
            };
            let (plan, remark) =
                self.plan_restore(&checkpoint, state, repository, &root, request)?;
            restored.diagnostics.extend(remark);
            restored.add(&plan);
            plans.push(plan);
        }
        plans.retain(|plan| plan.changed().next().is_some());
        let endangered = plans.iter().filter(|_| !is_new).map(|plan| self.endangered(plan));
        let endangered: Vec<_> = endangered.collect::<Result<_>>()?;
        if request.apply && !plans.is_empty() {
            restored.backup = self
                .store
                .write(|writer| {
                    let saved = (!is_new).then(|| self.back_up(writer, &checkpoint, &endangered));
                    saved.transpose()
                })?
                .map(request::Backup::new);
            plans.iter().try_for_each(|plan| plan.apply(self.context))?;
        }
        Ok(Restored { applied: request.apply, ..restored })
    }

    fn chosen_checkpoint(&self, task: &Task, name: Option<&RevisionName>) -> Result<Checkpoint> {
        let id = &task.id;
        let mut found: Vec<_> = match name {
            None if task.sides.is_empty() => task.checkpoint.iter().cloned().collect(),
            None => task.sides.clone(),
            Some(name) => (self.store.history(id)?.revisions.iter())
                .filter(|stored| name.names(stored))
                .filter_map(|stored| stored.checkpoint())
                .collect(),
        };
        if let [_, .., last] = &found[..] {
            let message =
                format!("name the revision; it could be {}", describe_all(self.context, &found));
            return Err(Error::needs_input("revision_ambiguous", message).hint(format!(
                "choose one, as in `pappra task restore {id} --revision {}`",
                last.short_digest()
            )));
        }
        found.pop().ok_or_else(|| {
            Error::not_found("revision_not_found", format!("task `{id}` has no such checkpoint"))
                .hint(format!("list its revisions with `pappra task log {id}`"))
        })
    }

    /// The repositories to restore. For a worktree there is exactly one.
    fn chosen_states<'c>(
        &self,
        checkpoint: &'c Checkpoint,
        request: &RestoreRequest,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Vec<(&'c RepositoryState, Repository)>> {
        let wanted =
            request.repository.as_ref().map(|id| self.workspace.repository(Some(id.as_str())));
        let wanted = wanted.transpose()?.map(|repository| repository.id);
        let mut states = Vec::new();
        for state in &checkpoint.snapshot.repositories {
            let repository = self.repository_of(state);
            if wanted.is_some() && repository.as_ref().ok().map(|it| &it.id) != wanted.as_ref() {
                continue;
            }
            if state.dirty.is_none() || state.dirty == Some(true) && state.patch_digest.is_none() {
                let message = format!(
                    "the checkpoint holds no files of `{}`, at most their digests",
                    state.repo_id
                );
                diagnostics.push(Diagnostic::warning("work_not_saved", &state.repo_id, message));
            } else if state.patch_digest.is_some()
                || request.worktree.is_some() && repository.is_ok()
            {
                states.push((state, repository?));
            }
        }
        if request.worktree.is_some() && states.iter().any(|(it, _)| it.patch_digest.is_some()) {
            states.retain(|(state, _)| state.patch_digest.is_some());
        }
        if request.worktree.is_some() && states.len() > 1 {
            let ids: Vec<_> = states.iter().map(|(_, it)| it.id.as_str()).collect();
            return Err(Error::invalid("repository_required", "a worktree holds one repository")
                .hint(format!("pass --repo with one of: {}", ids.join(", "))));
        }
        Ok(states)
    }

    /// The repository that a checkpoint's state describes, which may have been declared since.
    pub(crate) fn repository_of(&self, state: &RepositoryState) -> Result<Repository> {
        self.workspace.repository(Some(state.repo_id.as_str())).or_else(|unknown| {
            let is_root =
                |it: &Repository| it.root.as_ref().is_ok_and(|it| *it == self.workspace.root);
            let root = self.workspace.repositories().into_iter().find(is_root);
            root.filter(|_| state.repo_id.as_str() == pappra_workspace::config::UNDECLARED_ROOT)
                .ok_or(unknown)
        })
    }

    /// Whether the worktree is new. Only with `apply` is it made.
    fn prepare_worktree(
        &self,
        checkpoint: &Checkpoint,
        state: &RepositoryState,
        source: &Path,
        dir: &Path,
        apply: bool,
    ) -> Result<bool> {
        let (git, user) = (self.checkout_at(source)?, UserGit::at(self.context, source)?);
        if base::is_worktree(self.context, &git, dir)? {
            return Ok(false);
        }
        let commit = state.head.ok_or_else(|| {
            Error::conflict(
                "base_commit_missing",
                "the checkpoint was made before the first commit",
            )
            .hint("restore it in place, without --worktree")
        })?;
        require_base(&user, state)?;
        if apply {
            // Work that cannot be restored must not leave a worktree behind.
            self.load_work(checkpoint, state, &git, &user)?;
            base::add_worktree(&user, dir, commit)?;
        }
        Ok(true)
    }

    fn plan_restore(
        &self,
        checkpoint: &Checkpoint,
        state: &RepositoryState,
        repository: &Repository,
        root: &Path,
        request: &RestoreRequest,
    ) -> Result<(Plan, Option<Diagnostic>)> {
        let source = repository.root.clone()?;
        let (git, user) = (self.checkout_at(&source)?, UserGit::at(self.context, &source)?);
        if let Some(operation) = GitDirs::of(root).and_then(|dirs| dirs.operation()) {
            let message = format!("a {operation} is under way in {}", root.display());
            return Err(Error::conflict("git_operation_under_way", message)
                .hint("finish or abort it, or restore elsewhere with --worktree <dir>"));
        }
        // A beta.10 patch means nothing without its commit.
        if !request.any_base || state.tree_digest.is_none() {
            require_base(&user, state)?;
        }
        let work = self.load_work(checkpoint, state, &git, &user)?;
        let plan = Plan::new(self.context, repository, root, git.format(), state, work)?;
        let target = Git::open(self.context, root).filter(|_| !request.any_base);
        let remark = target.map(|target| base::check_base(&target, state, &plan)).transpose()?;
        Ok((plan, remark.flatten()))
    }

    fn load_work(
        &self,
        checkpoint: &Checkpoint,
        state: &RepositoryState,
        git: &Git,
        user: &UserGit,
    ) -> Result<Work> {
        let Some(saved) = self.saved_work(checkpoint, state) else { return Ok(Work::default()) };
        let saved = saved.map_err(|problem| {
            problem.hint("restore it on the machine that made it: a push carries only the latest checkpoint's files")
        })?;
        let mut work = match state.tree_digest {
            Some(_) => Work { files: work::parse_list(&saved)?, ..Work::default() },
            None => beta10::work_of(&saved, state.head, git, user)?,
        };
        work::check_paths(&work.files)?;
        let (limit, mut total) = (limits::CAPTURED_FILE_BYTES, 0);
        for version in work.files.iter().flat_map(work::own_versions) {
            self.context.check()?;
            if !work.contents.contains_key(&version.id)
                && let Some(content) = self
                    .store
                    .content(version.id, limit)
                    .or_else(|| git.blob(version.id, limits::RECORD_BYTES))
            {
                total += content.len() as u64;
                plan::check_size(total)?;
                work.contents.insert(version.id, content);
            }
        }
        Ok(work)
    }

    pub(crate) fn checkout_at(&self, root: &Path) -> Result<Git<'_>> {
        Git::open(self.context, root).ok_or_else(|| {
            let message = format!("{} is not a Git repository", root.display());
            Error::conflict("git_required", message).hint("clone the repository there")
        })
    }
}
