//! Which files and definitions differ from a checkpoint's.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use pappra_base::{Code, Error, Id, Result};
use pappra_tree::{
    Change, ChangeKind, ContentId, Entry, Git, GitState, Uncommitted, WorkingTree,
    pair_edited_renames,
};

use super::{COMPARED_FILE_BYTES, SymbolDrift};
use crate::revision::{CaptureStatus, RepositoryState};
use crate::scanned::{ScannedRepository, ScannedWorkspace};
use crate::store::{BETA10_PATCHES, blob_path};
use crate::task::Checkpoint;
use crate::work::{self, LeftOutReason};
use crate::{Continuity, beta10};

/// Every change since a checkpoint, by the repository's present id.
#[derive(Default)]
pub struct Changes {
    /// What the repositories were compared with.
    pub baseline: Vec<RepositoryState>,
    pub(super) files: BTreeMap<Id, Result<Vec<Change>>>,
    /// Paths that could not be compared.
    pub(super) unreadable: BTreeMap<Id, Vec<String>>,
    /// By the file's present path. Absent where the definitions were not compared.
    symbols: BTreeMap<Id, BTreeMap<String, Vec<SymbolDrift>>>,
}

/// Finds what a file held at the checkpoint.
pub(super) struct EarlierContent<'a> {
    continuity: &'a Continuity<'a>,
    git: Option<Git<'a>>,
    work: LazyCell<Vec<Uncommitted>, Box<dyn FnOnce() -> Vec<Uncommitted> + 'a>>,
}

impl EarlierContent<'_> {
    pub fn read(&self, id: ContentId) -> Option<Vec<u8>> {
        self.continuity.context.check().ok()?;
        let saved = |id| self.continuity.store.content(id, COMPARED_FILE_BYTES).ok()?;
        // A file is saved as it was on disk, before Git's conversions.
        let saved_unconverted =
            || saved(self.work.iter().find(|it| it.converted == Some(id))?.disk?.id);
        let committed = || self.git.as_ref()?.blob(id, COMPARED_FILE_BYTES);
        saved(id).or_else(committed).or_else(saved_unconverted)
    }
}

impl Changes {
    pub fn of(&self, repository: &Id) -> impl Iterator<Item = &Change> + use<'_> {
        self.files.get(repository).and_then(|changes| changes.as_ref().ok()).into_iter().flatten()
    }

    /// False too if the repository could not be compared.
    pub fn is_unchanged(&self, repository: &Id, path: &str) -> bool {
        let compared = self.files.get(repository).and_then(|changes| changes.as_ref().ok());
        compared.is_some_and(|changes| changes.iter().all(|change| change.path != path))
    }

    pub fn symbols_in(&self, repository: &Id, path: &str) -> Option<&[SymbolDrift]> {
        self.symbols.get(repository)?.get(path).map(Vec::as_slice)
    }

    /// Each definition that has changed or gone, with the change to its file.
    pub fn outdated_symbols(&self) -> impl Iterator<Item = (&Id, &Change, &SymbolDrift)> {
        let files = self.symbols.keys().flat_map(|id| self.of(id).map(move |change| (id, change)));
        files
            .flat_map(|(id, change)| {
                self.symbols_in(id, &change.path)
                    .into_iter()
                    .flatten()
                    .map(move |symbol| (id, change, symbol))
            })
            .filter(|(.., symbol)| symbol.change != ChangeKind::Added)
    }
}

impl Continuity<'_> {
    pub(crate) fn changes(&self, checkpoint: &Checkpoint, present: &ScannedWorkspace) -> Changes {
        let baseline = self.baseline(checkpoint, present);
        let mut all = Changes::default();
        for stored in &baseline {
            let Some(ScannedRepository { repository, tree }) = present.get(&stored.repo_id) else {
                continue;
            };
            let id = &repository.id;
            let compared = tree.as_ref().map_err(Clone::clone).and_then(|tree| {
                let mut changes = self.changes_in(checkpoint, stored, tree)?;
                all.unreadable.insert(id.clone(), take_unreadable(&mut changes, stored, tree));
                let earlier = self.earlier_content(checkpoint, stored, tree);
                pair_edited_renames(&mut changes, |change| match change.before {
                    Some(before) => earlier.read(before.id),
                    None => tree.read(tree.file(&change.path)?, COMPARED_FILE_BYTES).ok()?,
                });
                changes.retain(|it| it.kind() != ChangeKind::Deleted || !tree.leaves_out(&it.path));
                all.symbols.insert(id.clone(), self.symbol_changes(id, tree, &changes, &earlier));
                Ok(changes)
            });
            all.files.insert(id.clone(), compared);
        }
        Changes { baseline, ..all }
    }

    /// How many files differ. Quicker than [`Self::changes`], which also compares their definitions.
    pub(crate) fn count_changes(
        &self,
        checkpoint: &Checkpoint,
        present: &ScannedWorkspace,
    ) -> usize {
        let count = |stored: &RepositoryState| {
            let tree = present.get(&stored.repo_id)?.tree.as_ref().ok()?;
            Some(self.changes_in(checkpoint, stored, tree).ok()?.len())
        };
        self.baseline(checkpoint, present).iter().filter_map(count).sum()
    }

    fn changes_in(
        &self,
        checkpoint: &Checkpoint,
        stored: &RepositoryState,
        tree: &WorkingTree,
    ) -> Result<Vec<Change>> {
        if let GitState::Unknown(why) = &tree.git {
            return Err(unknown(why));
        }
        if let Some(digest) = stored.tree_digest {
            // A push leaves the file list out where the commit and the work can stand for it.
            let is_listed = digest == tree.digest()
                || !checkpoint.is_copy && stored.dirty != Some(false)
                || self.store.places(blob_path(digest.hex())).any(|path| path.exists());
            if is_listed {
                return tree.changes_since(digest, |digest| self.store.blob(digest));
            }
        }
        Ok(tree.changes_from(self.files_from_commit(checkpoint, stored, tree)?))
    }

    /// The files of a checkpoint that has no list of them.
    fn files_from_commit(
        &self,
        checkpoint: &Checkpoint,
        stored: &RepositoryState,
        tree: &WorkingTree,
    ) -> Result<Vec<Entry>> {
        let is_whole = stored.capture_status == CaptureStatus::Complete
            || stored.tree_digest.is_some() && stored.dirty.is_some();
        let git = match Git::open(self.context, &tree.root) {
            Some(git) if is_whole => git,
            _ => return Err(unknown("the checkpoint could not record all of this repository")),
        };
        let committed = stored.head.map(|commit| git.files_of(commit)).transpose();
        let committed = committed.map_err(|_| unknown("the checkpoint's commit is not here"))?;
        let committed = committed.unwrap_or_default();
        match self.saved_work(checkpoint, stored).transpose()? {
            Some(list) if stored.tree_digest.is_some() => {
                Ok(work::overlay(&committed, &work::parse_list(&list)?))
            }
            Some(patch) => beta10::apply_patch(committed, &patch, tree)
                .ok_or_else(|| unknown("the saved patch is malformed")),
            None if stored.dirty == Some(true) && !stored.has_work() => {
                Err(unknown("the uncommitted work was not saved"))
            }
            None => Ok(committed),
        }
    }

    fn earlier_content<'a>(
        &'a self,
        checkpoint: &'a Checkpoint,
        stored: &'a RepositoryState,
        tree: &WorkingTree,
    ) -> EarlierContent<'a> {
        let read_work = || work::parse_list(&self.saved_work(checkpoint, stored)?.ok()?).ok();
        EarlierContent {
            continuity: self,
            git: Git::open(self.context, &tree.root),
            work: LazyCell::new(Box::new(move || read_work().unwrap_or_default())),
        }
    }

    /// The list of uncommitted files, or beta.10's patch. `None` if there was no such work.
    pub(crate) fn saved_work(
        &self,
        checkpoint: &Checkpoint,
        stored: &RepositoryState,
    ) -> Option<Result<Vec<u8>>> {
        let digest = stored.patch_digest?;
        let patch = (self.store.task_dir(&checkpoint.task_id))
            .join(BETA10_PATCHES)
            .join(format!("{}.patch", digest.hex()));
        Some(if stored.tree_digest.is_some() {
            self.store.blob(digest)
        } else {
            self.store.verified(patch, digest)
        })
    }
}

fn unknown(why: &str) -> Error {
    Error::failed(Code::DriftUnknown, why)
}

/// Removes the changes that only show that a file cannot be read now, or could not then.
fn take_unreadable(
    changes: &mut Vec<Change>,
    stored: &RepositoryState,
    tree: &WorkingTree,
) -> Vec<String> {
    let was_unreadable = |path: &str| {
        stored.withheld.iter().any(|it| it.path == path && it.reason == LeftOutReason::Unreadable)
    };
    let is_unknown = |change: &mut Change| match change.kind() {
        ChangeKind::Changed => tree.cannot_read(&change.path) || was_unreadable(&change.path),
        ChangeKind::Deleted => tree.cannot_read(&change.path),
        ChangeKind::Added | ChangeKind::Renamed => false,
    };
    changes.extract_if(.., is_unknown).map(|change| change.path).collect()
}
