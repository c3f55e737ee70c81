//! What a checkpoint does to the task's notes.

use pappra_base::{Code, Error, Result, real_path, secrets, text};

use super::CheckpointInput;
use crate::Continuity;
use crate::citation::Citations;
use crate::note::{Note, NoteId, NoteKind};
use crate::revision::{NoteCitations, NoteEdits};
use crate::scanned::ScannedWorkspace;
use crate::task::Task;

impl Continuity<'_> {
    pub(super) fn note_edits(
        &self,
        task: &Task,
        input: &CheckpointInput,
        present: &ScannedWorkspace,
    ) -> Result<NoteEdits> {
        let cwd = real_path(&self.context.cwd)?;
        let mut citations = Citations::new(present, &self.workspace.root, &cwd);
        let find = |id: &NoteId| {
            task.notes.iter().find(|live| live.note.id == *id).ok_or_else(|| {
                Error::invalid(
                    Code::NoteUnknown,
                    format!("task `{}` has no note `{}`", task.id, text::clip(id, 40)),
                )
                .hint(format!("see the ids with `pappra task show {}`", task.id))
            })
        };
        let confirm = |id: &NoteId| {
            Ok(NoteCitations { id: id.clone(), cites: citations.in_text(&find(id)?.note.text) })
        };
        let notes =
            input.lists().flat_map(|(kind, texts)| texts.iter().map(move |text| (kind, text)));
        if let Some(id) = input.confirm.iter().find(|id| input.retract.contains(id)) {
            return Err(Error::invalid(
                Code::InvalidArguments,
                format!("{id} is both confirmed and retracted"),
            )
            .hint("choose one of the two"));
        }
        let notes: Vec<_> = notes
            .map(|(kind, text)| Note::new(kind, text.clone(), Some(citations.in_text(text))))
            .collect();
        // A note that is added now has no id that its author could know.
        let named = |name: &String| {
            let mut all = notes.iter().chain(task.notes.iter().map(|live| &live.note));
            let text = secrets::mask(name);
            all.find(|note| note.id == *name || note.text == text)
                .map_or_else(|| Ok(&find(name)?.note), Ok)
        };
        let id_of = |name: &String| named(name).map(|note| note.id.clone());
        let done = |name: &String| match named(name)? {
            Note { id, kind: NoteKind::NextAction | NoteKind::Acceptance, .. } => Ok(id.clone()),
            Note { id, .. } => {
                let message = format!("{id} is neither a next action nor an acceptance criterion");
                Err(Error::invalid(Code::InvalidArguments, message)
                    .hint("retract a note that no longer holds"))
            }
        };
        let mut edits = NoteEdits {
            replaces_next_actions: input.next_actions.is_some() && task.lets_plan(&self.caller),
            done: input.done.iter().map(done).collect::<Result<_>>()?,
            pinned: input.pin.iter().map(id_of).collect::<Result<_>>()?,
            unpinned: input.unpin.iter().map(id_of).collect::<Result<_>>()?,
            retracted: input
                .retract
                .iter()
                .map(|id| find(id).map(|_| id.clone()))
                .collect::<Result<_>>()?,
            confirmed: input.confirm.iter().map(confirm).collect::<Result<_>>()?,
            flagged: self.flags(&task.id)?,
            notes,
            ..NoteEdits::default()
        };

        let changes = task
            .checkpoint
            .as_ref()
            .map(|checkpoint| self.changes(checkpoint, present))
            .unwrap_or_default();
        for live in &task.notes {
            let is_kept = live.vouched_by.is_some()
                && live.vouched_by == self.caller.session
                && !edits.flagged.contains(&live.note.id);
            let cites = if is_kept {
                citations.discover_paths(live, &changes)
            } else {
                citations.discover(live, &changes)
            };
            if !cites.is_empty() || live.note.cites.is_none() {
                edits.discovered.push(NoteCitations { id: live.note.id.clone(), cites });
            }
        }
        let discovered = edits.discovered.iter().flat_map(|found| &found.cites);
        let mut seen = Vec::new();
        for now in task
            .notes
            .iter()
            .flat_map(|live| live.cites())
            .chain(discovered)
            .filter_map(|cite| citations.moved_on(cite))
        {
            if !seen.iter().any(|known| now.names_same_as(known)) {
                seen.push(now);
            }
        }
        Ok(NoteEdits { seen, ..edits })
    }
}
