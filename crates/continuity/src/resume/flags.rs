//! Remembers which notes were shown as stale, so that only confirming or retracting clears them.
//!
//! This is written where possible and folded into the next checkpoint. Without it, a note's
//! own author would clear it by checkpointing.

use std::collections::BTreeSet;
use std::path::PathBuf;

use pappra_base::json::Record;
use pappra_base::{Id, Result, files};
use serde::{Deserialize, Serialize};

use crate::Continuity;
use crate::note::{NoteId, NoteView};

#[derive(Serialize, Deserialize)]
struct Flags {
    notes: BTreeSet<NoteId>,
}

impl Record for Flags {
    const SCHEMA: &'static str = "pappra/flags/1";
}

impl Continuity<'_> {
    pub(crate) fn flags(&self, task: &Id) -> Result<Vec<NoteId>> {
        let copies: Vec<Flags> = self.store.copies(self.flags_path(task))?;
        Ok(copies.into_iter().flat_map(|flags| flags.notes).collect())
    }

    /// For notes that an agent is about to read.
    pub fn remember_shown(&self, task: &Id, shown: &[NoteView]) {
        let stale: Vec<_> = shown.iter().filter(|note| note.stale).map(|note| &note.id).collect();
        if stale.is_empty() {
            return;
        }
        let Ok(mut notes) = self.flags(task).map(BTreeSet::from_iter) else { return };
        if stale.iter().any(|&id| !notes.contains(id)) {
            notes.extend(stale.iter().copied().cloned());
            let bytes = Flags { notes }.to_bytes();
            _ = self.workspace.write_private(|dir| {
                files::write_disposable(&dir.join(self.flags_path(task)), &bytes)
            });
        }
    }

    pub(crate) fn forget_flags(&self, task: &Id) -> Result<()> {
        // The checkout's copy first, as a sandbox denies the other.
        self.store
            .places(self.flags_path(task))
            .collect::<Vec<_>>()
            .iter()
            .rev()
            .try_for_each(|path| files::remove(path))
    }

    /// One for each checkout: what is stale in another worktree may be right in this one.
    fn flags_path(&self, task: &Id) -> PathBuf {
        self.store.task_dir(task).join(format!("flags-{}.json", self.workspace.machine.checkout_id))
    }
}
