//! Which revisions follow which, once machines have continued one task apart.

use std::collections::HashMap;

use pappra_base::{Caller, Context, Digest};

use crate::task::{Checkpoint, StoredRevision};

const DESCRIBED_CHECKPOINTS: usize = 4;

/// Revisions are named by their place in a history that is sorted oldest first.
pub struct RevisionGraph<'a> {
    history: &'a [StoredRevision],
    parents: Vec<Vec<usize>>,
    /// Whether a parent's record is lost. Such a revision is taken to follow all that are older.
    orphaned: Vec<bool>,
}

impl<'a> RevisionGraph<'a> {
    pub fn new(history: &'a [StoredRevision]) -> Self {
        let places: HashMap<Digest, usize> =
            history.iter().enumerate().map(|(at, stored)| (stored.digest, at)).collect();
        let (parents, orphaned) = (history.iter().map(|stored| &stored.revision.parents))
            .map(|named| {
                let found: Vec<_> = named.iter().filter_map(|it| places.get(it).copied()).collect();
                let is_orphaned = found.len() < named.len();
                (found, is_orphaned)
            })
            .unzip();
        Self { history, parents, orphaned }
    }

    /// The older revisions that this one does not follow.
    pub fn unseen_by(&self, at: usize) -> Vec<&'a StoredRevision> {
        let seen = self.seen_by(at);
        self.history[..at].iter().zip(seen).filter(|(_, seen)| !seen).map(|(it, _)| it).collect()
    }

    /// The revisions that none follows.
    pub fn tips(&self) -> Vec<usize> {
        let mut followed = vec![false; self.history.len()];
        let mut tips = Vec::new();
        for at in (0..self.history.len()).rev() {
            if !followed[at] {
                tips.insert(0, at);
            }
            self.mark_parents(at, &mut followed);
        }
        tips
    }

    /// The last checkpoint that this revision is or follows.
    pub fn checkpoint_at(&self, at: usize) -> Option<Checkpoint> {
        let seen = self.history.iter().zip(self.seen_by(at)).filter(|(_, seen)| *seen);
        seen.rev().find_map(|(stored, _)| stored.checkpoint())
    }

    /// Whether a later revision joined this one with another side.
    pub fn was_joined(&self, at: usize) -> bool {
        self.parents.iter().any(|parents| parents.len() > 1 && parents.contains(&at))
    }

    /// For each revision, whether this one is it or follows it.
    pub fn seen_by(&self, start: usize) -> Vec<bool> {
        let mut seen = vec![false; self.history.len()];
        seen[start] = true;
        for at in (0..=start).rev() {
            if seen[at] {
                self.mark_parents(at, &mut seen);
            }
            if seen[at] && self.orphaned[at] {
                break;
            }
        }
        seen
    }

    fn mark_parents(&self, at: usize, marks: &mut [bool]) {
        if self.orphaned[at] {
            marks[..at].fill(true);
        }
        self.parents[at].iter().for_each(|&parent| marks[parent] = true);
    }
}

/// Checkpoints in words, for a choice between them.
pub fn describe_all(context: &Context, checkpoints: &[Checkpoint]) -> String {
    let describe = |checkpoint: &Checkpoint| {
        let place = checkpoint.snapshot.repositories.first();
        let place = place.map_or(String::new(), |state| format!(" in {}", state.place()));
        let author = Some(&checkpoint.author).filter(|author| **author != Caller::default());
        format!(
            "{} (checkpoint {}, {}{}{place})",
            checkpoint.short_digest(),
            checkpoint.number,
            checkpoint.created_at.ago(),
            author.map_or(String::new(), |author| format!(" by {}", author.describe(context))),
        )
    };
    let mut parts: Vec<_> = checkpoints.iter().take(DESCRIBED_CHECKPOINTS).map(describe).collect();
    let more = checkpoints.len() - parts.len();
    parts.extend((more > 0).then(|| format!("{more} more")));
    parts.join(" and ")
}
