//! Which files and definitions differ from a checkpoint's.

use std::collections::BTreeMap;

use pappra_base::{Error, Id, Result};
use pappra_tree::{Change, ChangeKind, ContentId, Git, GitState, WorkingTree, pair_edited_renames};

use super::{COMPARED_FILE_BYTES, SymbolDrift};
use crate::present::{Observed, Present};
use crate::revision::{CaptureStatus, RepositoryState};
use crate::store::{BETA10_PATCHES, blob_path, task_dir};
use crate::task::Checkpoint;
use crate::{Continuity, beta10};

/// Every change since a checkpoint, by the repository's present id.
#[derive(Default)]
pub struct Changes {
    pub(super) files: BTreeMap<Id, Result<Vec<Change>>>,
    /// By the file's present path. Absent where the definitions were not compared.
    symbols: BTreeMap<Id, BTreeMap<String, Vec<SymbolDrift>>>,
}

impl Changes {
    pub fn of(&self, repository: &Id) -> impl Iterator<Item = &Change> + use<'_> {
        self.files.get(repository).and_then(|changes| changes.as_ref().ok()).into_iter().flatten()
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
    pub(crate) fn changes(&self, checkpoint: &Checkpoint, present: &Present) -> Changes {
        let compare = |stored: &RepositoryState| {
            let Observed { repository, tree, .. } = present.get(&stored.repo_id)?;
            let tree = tree.as_ref().map_err(Clone::clone);
            Some((
                repository.id.clone(),
                tree.and_then(|tree| self.changes_in(checkpoint, stored, tree)),
            ))
        };
        let files: BTreeMap<_, _> =
            checkpoint.snapshot.repositories.iter().filter_map(compare).collect();
        let symbols = present.trees().filter_map(|(repository, tree)| {
            let changes = files.get(&repository.id)?.as_ref().ok()?;
            Some((repository.id.clone(), self.symbol_changes(&repository.id, tree, changes)))
        });
        Changes { symbols: symbols.collect(), files }
    }

    fn changes_in(
        &self,
        checkpoint: &Checkpoint,
        stored: &RepositoryState,
        tree: &WorkingTree,
    ) -> Result<Vec<Change>> {
        let unknown = |why: &str| Error::failed("drift_unknown", why);
        if let GitState::Unknown(why) = &tree.git {
            return Err(unknown(why));
        }
        let git = Git::open(self.context, &tree.root);
        // A pull brings no file list for a further repository that was clean.
        let listed = stored.tree_digest.filter(|&digest| {
            digest == tree.digest()
                || stored.dirty != Some(false)
                || self.store.places(blob_path(digest.hex())).any(|path| path.exists())
        });
        let mut changes = match (listed, &git) {
            (Some(digest), _) => tree.changes_since(digest, |digest| self.store.blob(digest))?,
            // Then there is its commit, and from beta.10 a patch.
            (None, Some(git)) if stored.capture_status == CaptureStatus::Complete => {
                let committed = stored.head.map(|commit| git.files_of(commit)).transpose();
                let committed = committed
                    .map_err(|_| unknown("the checkpoint's commit is gone"))?
                    .unwrap_or_default();
                tree.changes_from(match self.saved_work(checkpoint, stored).transpose()? {
                    Some(patch) => beta10::apply_patch(committed, &patch, tree)
                        .ok_or_else(|| unknown("the saved patch is malformed"))?,
                    None if stored.dirty == Some(true) => {
                        return Err(unknown("the uncommitted work was not saved"));
                    }
                    None => committed,
                })
            }
            (None, _) => {
                return Err(unknown("the checkpoint could not record all of this repository"));
            }
        };
        pair_edited_renames(&mut changes, |change| match change.before {
            Some(before) => self.earlier_content(git.as_ref(), before.id),
            None => tree.read(tree.file(&change.path)?, COMPARED_FILE_BYTES).ok()?,
        });
        changes.retain(|it| it.kind() != ChangeKind::Deleted || !tree.leaves_out(&it.path));
        Ok(changes)
    }

    pub(super) fn earlier_content(&self, git: Option<&Git>, id: ContentId) -> Option<Vec<u8>> {
        self.context.check().ok()?;
        self.store.content(id, COMPARED_FILE_BYTES).or_else(|| git?.blob(id, COMPARED_FILE_BYTES))
    }

    /// The list of uncommitted files, or beta.10's patch. `None` if there was no such work.
    pub(crate) fn saved_work(
        &self,
        checkpoint: &Checkpoint,
        stored: &RepositoryState,
    ) -> Option<Result<Vec<u8>>> {
        let digest = stored.patch_digest?;
        let patch = task_dir(&checkpoint.task_id)
            .join(BETA10_PATCHES)
            .join(format!("{}.patch", digest.hex()));
        Some(if stored.tree_digest.is_some() {
            self.store.blob(digest)
        } else {
            self.store.verified(patch, digest)
        })
    }
}
