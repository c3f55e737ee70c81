//! What has happened to the code since a checkpoint.

mod baseline;
mod changes;
mod report;
mod symbols;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use pappra_base::Code;
use pappra_citation::Obstacle;
use pappra_tree::{ChangeKind, ContentId, Git};

pub use self::changes::Changes;
pub use self::report::*;
use crate::revision::RepositoryState;
use crate::scanned::{ScannedRepository, ScannedWorkspace};
use crate::task::Checkpoint;
use crate::{Continuity, capture, limits};

const COMPARED_FILE_BYTES: u64 = 256 * 1024;
const LISTED_DIRECTORIES: usize = 8;

impl Continuity<'_> {
    pub(crate) fn drift(
        &self,
        checkpoint: &Checkpoint,
        present: &ScannedWorkspace,
        changes: &Changes,
        full: bool,
    ) -> CodeDrift {
        let repositories = changes.baseline.iter().map(|stored| {
            let observed = present.get(&stored.repo_id);
            let mut drift = self.identity_drift(checkpoint, stored, observed);
            match observed.map(|observed| (observed, &changes.files[&observed.repository.id])) {
                None if stored.nested.is_some() => {
                    drift.detail = Some("it is not checked out here".into())
                }
                None => drift.detail = Some("it is no longer part of this workspace".into()),
                Some((ScannedRepository { repository, .. }, Err(problem))) => {
                    drift.status = if repository.root.is_ok() {
                        DriftStatus::Unknown
                    } else {
                        DriftStatus::Missing
                    };
                    drift.detail = Some(problem.message.clone());
                }
                Some((observed, Ok(_))) => {
                    self.add_changes(&mut drift, stored, observed, changes, full)
                }
            }
            drift
        });
        let repositories: Vec<_> = repositories.collect();
        let worst = repositories
            .iter()
            .map(|drift| drift.status)
            .max()
            .filter(|worst| *worst != DriftStatus::Missing);
        CodeDrift { status: worst.unwrap_or(DriftStatus::Unknown), repositories }
    }

    fn identity_drift(
        &self,
        checkpoint: &Checkpoint,
        stored: &RepositoryState,
        observed: Option<&ScannedRepository>,
    ) -> RepositoryDrift {
        let current = observed.map(|observed| capture::describe(self.workspace, observed));
        let current = current.as_ref();
        let (patch_status, patch_detail) = match self.saved_work(checkpoint, stored) {
            None => (PatchStatus::NotApplicable, None),
            Some(Ok(_)) => (PatchStatus::Unchanged, None),
            Some(Err(problem)) => match problem.code {
                Code::BlobMissing => (PatchStatus::Missing, Some(problem.message)),
                Code::BlobDamaged => (PatchStatus::Changed, Some(problem.message)),
                _ => (PatchStatus::Unknown, Some(problem.message)),
            },
        };
        let mut drift = RepositoryDrift {
            repo_id: stored.repo_id.clone(),
            nested: stored.nested.clone(),
            status: DriftStatus::Missing,
            detail: None,
            stored_head: stored.head,
            current_head: current.and_then(|current| current.head),
            stored_branch: stored.branch.clone(),
            current_branch: current.and_then(|current| current.branch.clone()),
            stored_dirty: stored.dirty,
            current_dirty: current.and_then(|current| current.dirty),
            current_patch_digest: current.and_then(|current| current.patch_digest),
            patch_status,
            patch_detail,
            operation: None,
            commits: None,
            counts: None,
            files: Vec::new(),
            files_truncated: false,
            directories: Vec::new(),
            unreadable: Vec::new(),
            conflicted: Vec::new(),
            withheld: stored.withheld.clone(),
            not_seen: current
                .filter(|current| current.tree_digest.is_some())
                .map(|current| current.not_seen.clone())
                .unwrap_or_default(),
        };
        if let Some(git) = current.and_then(|current| Git::open(self.context, &current.root)) {
            drift.operation = git.dirs.operation();
            if let Some((then, now)) =
                stored.head.zip(drift.current_head).filter(|(then, now)| then != now)
            {
                drift.commits = commit_drift(&git, then, now);
                let why =
                    if git.dirs.is_shallow() { "is not in this shallow clone" } else { "is gone" };
                drift.not_seen.extend(
                    drift
                        .commits
                        .is_none()
                        .then(|| format!("the commits since, because {} {why}", then.short())),
                );
            }
        }
        drift
    }

    fn add_changes(
        &self,
        drift: &mut RepositoryDrift,
        stored: &RepositoryState,
        observed: &ScannedRepository,
        all: &Changes,
        full: bool,
    ) {
        let repository = &observed.repository;
        let changes: Vec<_> = all.of(&repository.id).collect();
        let unreadable = all.unreadable.get(&repository.id).into_iter().flatten();
        let unreadable = unreadable.take(limits::LISTED_FILES);
        drift.unreadable = unreadable.map(|path| repository.shown_path(path)).collect();
        drift.status = if !changes.is_empty() {
            DriftStatus::Changed
        } else if drift.unreadable.is_empty() {
            DriftStatus::Unchanged
        } else {
            DriftStatus::Unknown
        };
        // beta.10 may have stored a relative root.
        if stored.root.is_absolute()
            && stored.nested.is_none()
            && repository.root.as_ref().is_ok_and(|root| *root != stored.root)
        {
            if self.was_made_here(stored) && !self.workspace.is_stand_in(repository) {
                drift.status = DriftStatus::Relocated;
                drift.detail =
                    Some(format!("the checkout was relocated from {}", stored.root.display()));
            } else {
                drift.detail = Some(format!(
                    "the checkpoint was made in another checkout, {}",
                    stored.root.display()
                ));
            }
        }
        let count = |kind| changes.iter().filter(|change| change.kind() == kind).count();
        drift.counts = Some(ChangeCounts {
            total: changes.len(),
            changed: count(ChangeKind::Changed),
            added: count(ChangeKind::Added),
            deleted: count(ChangeKind::Deleted),
            renamed: count(ChangeKind::Renamed),
        });
        let code_changes =
            all.judge(&repository.id).as_ref().map(symbols::code_changes).unwrap_or_default();
        let symbol_limit = if full { usize::MAX } else { limits::LISTED_SYMBOLS };
        let file_limit = if full { usize::MAX } else { limits::LISTED_FILES };
        let listed = changes.iter().take(file_limit).map(|change| {
            let compared = code_changes.get(change.path.as_str());
            let code = compared.and_then(|it| it.as_ref().ok());
            FileDrift {
                path: repository.shown_path(&change.path),
                change: change.kind(),
                from: change.from.as_ref().map(|from| repository.shown_path(from)),
                symbols: code.map(|it| it.symbols.iter().take(symbol_limit).cloned().collect()),
                symbol_count: code.map(|it| it.symbols.len()),
                content_changed: change.before.map(|version| version.id)
                    != change.after.map(|version| version.id),
                same_code: code.is_some_and(|it| it.is_same_code),
                syntax_error: matches!(compared, Some(Err(Obstacle::SyntaxError))),
            }
        });
        drift.files = listed.collect();
        drift.files_truncated = drift.files.len() < changes.len();
        // Markers stay in a file that was added or stashed without resolving them.
        let marked = code_changes.iter().filter(|(_, it)| matches!(it, Err(Obstacle::Conflict)));
        let unmerged =
            observed.tree.iter().flat_map(|tree| tree.uncommitted()).filter(|file| file.conflicted);
        let conflicted: BTreeSet<_> =
            unmerged.map(|file| file.path.as_str()).chain(marked.map(|(path, _)| *path)).collect();
        drift.conflicted = conflicted
            .into_iter()
            .take(file_limit)
            .map(|path| repository.shown_path(path))
            .collect();

        let mut directories: BTreeMap<&str, usize> = BTreeMap::new();
        for path in changes.iter().map(|change| change.path.as_str()) {
            let end = path.match_indices('/').take(2).last().map_or(0, |(at, _)| at + 1);
            *directories.entry(if end == 0 { "./" } else { &path[..end] }).or_default() += 1;
        }
        drift.directories = directories
            .into_iter()
            .map(|(path, files)| DirectoryDrift { path: repository.shown_path(path), files })
            .collect();
        drift.directories.sort_by_key(|directory| Reverse(directory.files));
        drift.directories.truncate(LISTED_DIRECTORIES);
    }
}

fn commit_drift(git: &Git, then: ContentId, now: ContentId) -> Option<CommitDrift> {
    let mut newest = git.commits_between(then, now, limits::COUNTED_COMMITS)?;
    let count = newest.len();
    let dropped = git.commits_between(now, then, limits::COUNTED_COMMITS)?.len();
    newest.truncate(limits::LISTED_COMMITS);
    Some(CommitDrift {
        count,
        dropped,
        at_least: count.max(dropped) == limits::COUNTED_COMMITS,
        newest,
    })
}
