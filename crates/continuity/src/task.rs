//! A task's present state: its revisions, folded in order.

use std::collections::HashSet;
use std::path::PathBuf;

use pappra_base::{Caller, Diagnostic, Digest, Id, Timestamp, Uuid};
use serde::{Deserialize, Serialize};

use crate::note::{CurrentNote, NoteId, NoteKind};
use crate::revision::{Completeness, Event, NoteEdits, Revision, Snapshot};
use crate::revision_graph::RevisionGraph;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub id: Id,
    pub objective: String,
    pub notes: Vec<CurrentNote>,
    pub updated_at: Timestamp,
    pub closed: bool,
    /// Who wrote last. `None` once a person has taken the task from them.
    pub writer: Option<Caller>,
    /// Revisions that no other names as a parent. The next one joins them.
    pub heads: Vec<Digest>,
    /// The highest number in use, damaged records included.
    pub number: u32,
    pub readable_number: u32,
    pub checkpoint: Option<Checkpoint>,
    /// If machines have continued it apart, the last checkpoint of each. Otherwise empty.
    pub sides: Vec<Checkpoint>,
    pub damaged: Vec<Diagnostic>,
}

/// The latest revision that recorded the code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub path: PathBuf,
    pub digest: Digest,
    /// Whether it was pulled.
    pub is_copy: bool,
    pub number: u32,
    pub task_id: Id,
    pub workspace_id: Uuid,
    pub created_at: Timestamp,
    pub author: Caller,
    pub snapshot: Snapshot,
}

/// A revision and the file that it was read from.
pub struct StoredRevision {
    pub path: PathBuf,
    /// The original's, also in a copy.
    pub digest: Digest,
    /// Whether it is what a push sent of the revision.
    pub is_copy: bool,
    pub revision: Revision,
}

impl StoredRevision {
    /// `None` unless it recorded the code.
    pub fn checkpoint(&self) -> Option<Checkpoint> {
        let revision = &self.revision;
        Some(Checkpoint {
            snapshot: revision.snapshot.clone()?,
            path: self.path.clone(),
            digest: self.digest,
            is_copy: self.is_copy,
            number: revision.number,
            task_id: revision.task_id.clone(),
            workspace_id: revision.workspace_id,
            created_at: revision.created_at,
            author: revision.author.clone(),
        })
    }
}

impl Checkpoint {
    /// What `--revision` takes where two machines used one number.
    pub fn short_digest(&self) -> String {
        format!("{:.12}", self.digest.hex())
    }
}

impl Task {
    pub fn empty(id: Id) -> Self {
        Self {
            id,
            objective: String::new(),
            notes: Vec::new(),
            updated_at: Timestamp::from_millis(0),
            closed: false,
            writer: None,
            heads: Vec::new(),
            number: 0,
            readable_number: 0,
            checkpoint: None,
            sides: Vec::new(),
            damaged: Vec::new(),
        }
    }

    /// `history` is oldest first.
    pub fn fold(id: Id, history: &[StoredRevision]) -> Self {
        let mut task = Self::empty(id);
        let lineage = RevisionGraph::new(history);
        for (at, stored) in history.iter().enumerate() {
            let follows_all = task.heads.iter().all(|head| stored.revision.parents.contains(head));
            let unseen = if follows_all { Vec::new() } else { lineage.unseen_by(at) };
            let notes = unseen.iter().flat_map(|other| &other.revision.edits.notes);
            task.step(stored, &notes.map(|note| &note.id).collect());
        }
        let tips = if task.heads.len() > 1 { lineage.tips() } else { Vec::new() };
        if tips.len() > 1 {
            task.closed = tips.iter().all(|&tip| history[tip].revision.event == Event::Close);
            task.sides = tips.iter().filter_map(|&tip| lineage.checkpoint_at(tip)).collect();
            task.sides.sort_by_key(|side| (side.number, side.digest));
            task.sides.dedup_by_key(|side| side.digest);
        }
        if task.sides.len() == 1 {
            task.sides.clear();
        }
        task
    }

    /// Adds a revision that follows all the others.
    pub fn apply(&mut self, stored: &StoredRevision) {
        self.step(stored, &HashSet::new());
        self.sides.clear();
    }

    /// A revision does not replace next actions that its author never saw.
    fn step(&mut self, stored: &StoredRevision, unseen: &HashSet<&NoteId>) {
        let revision = &stored.revision;
        if stored.is_copy {
            self.adopt_masked_ids(&revision.edits);
        }
        self.edit_notes(revision, unseen);
        self.heads.retain(|head| !revision.parents.contains(head));
        self.heads.push(stored.digest);
        self.number = self.number.max(revision.number);
        self.readable_number = revision.number;
        self.objective = revision.objective.clone();
        self.updated_at = revision.created_at;
        self.closed = revision.event == Event::Close;
        self.writer = (revision.event == Event::Checkpoint || revision.author.session.is_some())
            .then(|| revision.author.clone());
        self.checkpoint = stored.checkpoint().or(self.checkpoint.take());
    }

    /// A push gives a note that it has to mask another id. Edits that come back use that one.
    fn adopt_masked_ids(&mut self, edits: &NoteEdits) {
        let confirmed = edits.confirmed.iter().map(|cited| &cited.id);
        for id in edits.retracted.iter().chain(confirmed) {
            if self.notes.iter().all(|live| live.note.id != *id)
                && let Some(live) = self.notes.iter_mut().find(|live| live.note.masked().id == *id)
            {
                live.note = live.note.masked();
            }
        }
    }

    fn edit_notes(&mut self, revision: &Revision, unseen: &HashSet<&NoteId>) {
        let NoteEdits {
            notes,
            replaces_next_actions,
            retracted,
            confirmed,
            discovered,
            seen,
            flagged,
        } = &revision.edits;
        let session = &revision.author.session;
        self.notes.retain(|live| {
            !(retracted.contains(&live.note.id)
                || *replaces_next_actions
                    && live.note.kind == NoteKind::NextAction
                    && !unseen.contains(&live.note.id))
        });

        for live in &mut self.notes {
            if flagged.contains(&live.note.id) {
                live.vouched_by = None;
            }
            if let Some(found) = discovered.iter().find(|found| found.id == live.note.id) {
                live.note.cites.get_or_insert_default().extend(found.cites.iter().cloned());
            }
            for cite in live.note.cites.iter_mut().flatten() {
                match seen.iter().find(|now| now.names_same_as(cite) && now.digest != cite.digest) {
                    // The session that vouches for the note saw the change and kept the note. A deleted path still counts.
                    Some(now)
                        if session.is_some()
                            && live.vouched_by == *session
                            && now.digest.is_some() =>
                    {
                        cite.digest = now.digest
                    }
                    Some(_) if live.vouched_by != *session => live.vouched_by = None,
                    _ => {}
                }
            }
            if let Some(vouched) = confirmed.iter().find(|vouched| vouched.id == live.note.id) {
                live.note.cites = Some(vouched.cites.clone());
                live.vouched_by = session.clone();
            }
        }

        for note in notes {
            match self
                .notes
                .iter_mut()
                .find(|live| live.note.id == note.id && live.note.text == note.text)
            {
                // Saying it again confirms it.
                Some(live) => (live.note, live.vouched_by) = (note.clone(), session.clone()),
                None => self.notes.push(CurrentNote {
                    note: note.clone(),
                    author: revision.author.clone(),
                    revision: revision.number,
                    created_at_millis: revision.created_at.millis(),
                    vouched_by: session.clone(),
                }),
            }
        }
    }

    /// The texts of the newest `limit` notes of a kind, oldest first.
    pub fn texts(&self, kind: NoteKind, limit: usize) -> Vec<String> {
        let newest = self.notes.iter().rev().filter(|live| live.note.kind == kind).take(limit);
        let mut texts: Vec<_> = newest.map(|live| live.note.text.clone()).collect();
        texts.reverse();
        texts
    }

    pub fn completeness(&self) -> Completeness {
        let tells_of_work = |live: &CurrentNote| {
            matches!(
                live.note.kind,
                NoteKind::Decision | NoteKind::Attempted | NoteKind::NextAction
            )
        };
        let marked_partial =
            self.checkpoint.as_ref().is_none_or(|checkpoint| checkpoint.snapshot.marked_partial);
        if !marked_partial && self.notes.iter().any(tells_of_work) {
            Completeness::Complete
        } else {
            Completeness::Partial
        }
    }

    /// The branch of the first repository at the last checkpoint.
    pub fn branch(&self) -> Option<&str> {
        self.checkpoint.as_ref()?.snapshot.repositories.first()?.branch.as_deref()
    }
}
