//! Which states the repositories are compared with, when nested ones have come or gone.

use pappra_workspace::{Nested, NestedKind};

use crate::revision::{CaptureStatus, RepositoryState};
use crate::scanned::{ScannedRepository, ScannedWorkspace};
use crate::task::Checkpoint;
use crate::{Continuity, capture};

impl Continuity<'_> {
    pub(super) fn baseline(
        &self,
        checkpoint: &Checkpoint,
        present: &ScannedWorkspace,
    ) -> Vec<RepositoryState> {
        let recorded = &checkpoint.snapshot.repositories;
        let is_same_checkout = recorded.iter().any(|state| self.was_made_here(state));
        // A clone or a worktree need not have every nested repository that had no work in it.
        let is_missed = |state: &RepositoryState| match &state.nested {
            None => true,
            Some(nested) => {
                state.has_work() || is_same_checkout && nested.kind == NestedKind::Untracked
            }
        };
        let is_compared =
            |state: &&RepositoryState| present.get(&state.repo_id).is_some() || is_missed(state);
        let mut baseline: Vec<_> = recorded.iter().filter(is_compared).cloned().collect();

        for scanned in &present.repositories {
            let Some(nested) = &scanned.repository.nested else { continue };
            let is_recorded = |state: &RepositoryState| {
                present
                    .get(&state.repo_id)
                    .is_some_and(|it| it.repository.id == scanned.repository.id)
            };
            let is_other_worktree = nested.kind == NestedKind::Worktree && !is_same_checkout;
            if !recorded.iter().any(is_recorded) && !is_other_worktree {
                baseline.push(self.assumed_state(scanned, was_there(nested, recorded)));
            }
        }
        baseline
    }

    /// For a nested repository that the checkpoint did not record: clean, or else empty.
    fn assumed_state(&self, scanned: &ScannedRepository, was_there: bool) -> RepositoryState {
        let now = capture::describe(self.workspace, scanned);
        RepositoryState {
            head: if was_there { now.head } else { None },
            dirty: Some(false),
            patch_digest: None,
            tree_digest: None,
            capture_status: CaptureStatus::Complete,
            ..now
        }
    }
}

/// Whether its commit is nothing new. 0.2.0 entered no nested repository, but named those that it passed.
fn was_there(nested: &Nested, recorded: &[RepositoryState]) -> bool {
    let mut gaps = recorded.iter().flat_map(|state| &state.not_seen);
    let mut passed =
        gaps.by_ref().filter_map(|gap| gap.strip_prefix("files inside the nested repository "));
    nested.kind != NestedKind::Untracked || passed.any(|path| nested.path.ends_with(path))
}
