//! The repositories as they are now, scanned once per operation.

use std::collections::HashSet;

use pappra_base::{Code, Digest, Error, Id, Result, Timestamp};
use pappra_tree::{Uncommitted, WorkingTree};
use pappra_workspace::config::UNDECLARED_ROOT;
use pappra_workspace::{CONFIG_FILE, NestedKind, Repository};

use crate::Continuity;
use crate::revision::RepositoryState;
use crate::task::Checkpoint;

pub struct ScannedWorkspace {
    /// The workspace's own, then those nested in them.
    pub repositories: Vec<ScannedRepository>,
    /// Other ids under which a repository was recorded, with its place in the list.
    aliases: Vec<(Id, usize)>,
}

pub struct ScannedRepository {
    pub repository: Repository,
    /// One that cannot be scanned costs only its own part of the result.
    pub tree: Result<WorkingTree>,
}

impl Continuity<'_> {
    /// `checkpoint` is the one that it will be compared with.
    pub(crate) fn scan(&self, checkpoint: Option<&Checkpoint>) -> ScannedWorkspace {
        let scanned = self.workspace.scan_all(self.context).into_iter();
        let repositories = scanned.map(|(repository, tree)| ScannedRepository { repository, tree });
        let mut present =
            ScannedWorkspace { repositories: repositories.collect(), aliases: Vec::new() };
        // Asking Git for the branch again would cost a hook a millisecond.
        if let Some(Ok(tree)) = present.repositories.first().map(|first| &first.tree)
            && let Some(branch) = tree.head().and_then(|head| head.branch.clone())
        {
            _ = self.branch.set(branch);
        }
        let root = present.position_of(&self.workspace.root);
        // The root may have been declared since.
        present.aliases.extend(root.map(|at| (Id::from_name(UNDECLARED_ROOT, ""), at)));
        let states = checkpoint.map_or(&[][..], |checkpoint| &checkpoint.snapshot.repositories);
        present.match_worktrees(states, root);
        present
    }
}

impl ScannedWorkspace {
    /// A worktree has one id when seen from the folder of its bare repository, and another from inside.
    fn match_worktrees(&mut self, states: &[RepositoryState], root: Option<usize>) {
        let is_worktree = |state: &&RepositoryState| {
            state.nested.as_ref().is_some_and(|nested| nested.kind == NestedKind::Worktree)
        };
        let Some(root) = root else {
            let by_root =
                |it: &RepositoryState| Some((it.repo_id.clone(), self.position_of(&it.root)?));
            let found: Vec<_> = states.iter().filter_map(by_root).collect();
            return self.aliases.extend(found);
        };
        let worktrees = || states.iter().filter(is_worktree);
        let this_one = worktrees().find(|state| self.position_of(&state.root) == Some(root));
        let nearest = this_one.or(worktrees().find(|it| it.has_work())).or(worktrees().next());
        self.aliases.extend(nearest.map(|state| (state.repo_id.clone(), root)));
    }

    fn position_of(&self, root: &std::path::Path) -> Option<usize> {
        let mut roots = self.repositories.iter().map(|scanned| scanned.repository.root.as_deref());
        roots.position(|other| other.is_ok_and(|other| other == root))
    }

    pub fn get(&self, id: &Id) -> Option<&ScannedRepository> {
        let by_id = self.repositories.iter().find(|scanned| scanned.repository.id == *id);
        by_id.or_else(|| {
            let (_, at) = self.aliases.iter().find(|(alias, _)| alias == id)?;
            Some(&self.repositories[*at])
        })
    }

    /// The repository that a checkpoint's state describes.
    pub fn repository_of(&self, state: &RepositoryState) -> Result<&ScannedRepository> {
        self.get(&state.repo_id).ok_or_else(|| match &state.nested {
            Some(nested) => {
                let message = format!("{} is not checked out here", nested.path);
                Error::not_found(Code::RepositoryMissing, message).hint(match nested.kind {
                    NestedKind::Submodule => "run `git submodule update --init --recursive`",
                    _ => "check it out there",
                })
            }
            None => {
                let message = format!("this workspace has no repository `{}`", state.repo_id);
                Error::not_found(Code::RepositoryUnknown, message)
                    .hint("add it with `pappra init --reconfigure`")
            }
        })
    }

    /// Each uncommitted file, with its path as a reader at the workspace's root would write it.
    pub fn uncommitted(&self) -> impl Iterator<Item = (String, &Uncommitted)> {
        let files = self.trees().flat_map(|(repository, tree)| {
            tree.uncommitted().iter().map(|file| (repository.shown_path(&file.path), file))
        });
        files.filter(|(path, _)| path != CONFIG_FILE)
    }

    /// Equal for equal states of the code.
    pub fn code_state(&self) -> Digest {
        Digest::of(self.trees().map(|(_, tree)| tree.digest().hex()).collect::<String>())
    }

    /// Whether [`Self::uncommitted`] is the whole truth.
    pub fn is_all_in_git(&self) -> bool {
        self.repositories.iter().all(|it| it.tree.as_ref().is_ok_and(|tree| tree.head().is_some()))
    }

    /// The files that were written or deleted after `time`. `None` if a repository could not be scanned.
    pub fn written_since(&self, time: Timestamp) -> Option<HashSet<String>> {
        let mut written = HashSet::new();
        for ScannedRepository { repository, tree } in
            self.repositories.iter().filter(|it| it.repository.root.is_ok())
        {
            written.extend(
                tree.as_ref().ok()?.written_since(time).map(|path| repository.shown_path(path)),
            );
        }
        Some(written)
    }

    pub fn trees(&self) -> impl Iterator<Item = (&Repository, &WorkingTree)> {
        let scanned = self.repositories.iter();
        scanned.filter_map(|scanned| Some((&scanned.repository, scanned.tree.as_ref().ok()?)))
    }
}
