//! Saves a checkpoint.

mod input;
mod result;

use pappra_base::limits::{PATH_CHARS, at_most};
use pappra_base::{
    Caller, Diagnostic, Digest, Error, Id, RelPath, Result, Timestamp, Uuid, files, real_path, text,
};

pub use self::input::CheckpointInput;
pub use self::result::{CheckpointResult, SavedCheckpoint, Story};
use crate::active::Claim;
use crate::citation::Citations;
use crate::note::{Note, NoteId};
use crate::present::Present;
use crate::revision::{
    Artifact, Cited, Completeness, Event, NativeRef, NativeScope, NoteEdits, Revision, Snapshot,
};
use crate::store::Writer;
use crate::task::Task;
use crate::{Continuity, capture, limits};

impl Continuity<'_> {
    pub fn checkpoint(mut self, mut input: CheckpointInput) -> Result<CheckpointResult> {
        let mut diagnostics = self.workspace.diagnostics();
        input.tidy(&mut diagnostics)?;
        if let Some(session) = input.author_session.clone() {
            let mut context = self.context.clone();
            context.caller.session = Some(session);
            self.caller = self.workspace.caller(&context)?;
        }
        self.caller.host =
            input.native_refs.first().and_then(|native| native.harness.host()).or(self.caller.host);
        let id = match &input.task_id {
            Some(id) => id.clone(),
            None => {
                self.task(None)
                    .map_err(|problem| match (problem.code, &input.objective) {
                        ("no_active_task", Some(_)) => {
                            Error::needs_input(problem.code, "a new task needs an id")
                                .hint("add one, as in --task fix-login")
                        }
                        _ => problem,
                    })?
                    .id
            }
        };
        let present = self.present();
        self.context.check()?;
        let mut result = self.store.write(|writer| self.save(writer, &id, &input, &present))?;

        // A checkout that was cloned, moved or cleaned gets its local state back here.
        diagnostics.extend(
            self.workspace
                .clone()
                .save_machine()
                .err()
                .map(|problem| problem.into_warning("machine.json")),
        );
        result.diagnostics.splice(..0, diagnostics);
        Ok(result)
    }

    fn save(
        &self,
        writer: &Writer,
        id: &Id,
        input: &CheckpointInput,
        present: &Present,
    ) -> Result<CheckpointResult> {
        let open = writer.open(id)?;
        let before = open.task();
        let mut diagnostics = before.damaged.clone();
        let mut revision = self.next_revision(before, Event::Checkpoint);
        revision.objective = input.objective_for(before)?;
        revision.edits = self.note_edits(before, input, present)?;
        let snapshot = self.snapshot(writer, before, input, present, &mut diagnostics)?;
        revision.snapshot = Some(snapshot.clone());
        if before.closed {
            diagnostics.push(Diagnostic::info(
                "task_reopened",
                id,
                format!("`{id}` was closed, and is open again"),
            ));
        }
        if let Some(other) = &revision.took_over_from {
            diagnostics.push(Diagnostic::info(
                "took_over",
                id,
                format!("took over from {other}, which was not seen to end"),
            ));
        }

        let Revision { id: checkpoint_id, workspace_id, number, created_at, .. } = revision;
        let (previous_digest, took_over_from) =
            (revision.parents.last().copied(), revision.took_over_from.clone());
        let added: Vec<_> = revision.edits.notes.iter().map(|note| note.id.clone()).collect();
        let (task, checkpoint_path) = writer.append(open, revision)?;
        // The checkpoint is safe now, so what follows can only warn.
        let after = self.claim(writer, id, Claim::Checkpoint).and_then(|()| self.forget_flags(id));
        diagnostics.extend(
            after
                .err()
                .filter(|problem| !problem.is_denied())
                .map(|problem| problem.into_warning(id)),
        );

        let mut citations = Citations::new(present, &self.workspace.root, &self.workspace.root);
        let stale = task.notes.iter().rev().filter_map(|live| {
            let because = citations.stale(live, &Default::default());
            (!because.is_empty()).then(|| live.view(because))
        });
        Ok(CheckpointResult {
            schema: "pappra/checkpoint-result/1",
            status: "saved",
            stale_notes: stale.take(limits::LISTED_NOTES).collect(),
            notes: task
                .notes
                .iter()
                .filter(|live| added.contains(&live.note.id))
                .map(|live| live.view(Vec::new()))
                .collect(),
            checkpoint: SavedCheckpoint {
                schema: "pappra/checkpoint/1",
                checkpoint_id,
                task_id: id.clone(),
                workspace_id,
                revision: number,
                previous_digest,
                created_at,
                author_session: self.caller.session.clone(),
                took_over_from,
                story: Story::new(&task, &snapshot, limits::LISTED_NOTES),
                validations: snapshot.validations,
                native_refs: snapshot.native_refs,
                collaboration_record_ref: snapshot.collaboration_record_ref,
                context_completeness: task.completeness(),
            },
            checkpoint_path,
            latest_path: writer.pointer_path(id),
            workspace_root: self.workspace.root.clone(),
            diagnostics,
            residual_paths: Vec::new(),
        })
    }

    pub(crate) fn next_revision(&self, task: &Task, event: Event) -> Revision {
        Revision {
            id: Uuid::random(),
            task_id: task.id.clone(),
            workspace_id: self.workspace.config.workspace_id,
            event,
            number: task.number.saturating_add(1),
            parents: task.heads.clone(),
            created_at: Timestamp::now(),
            author: self.caller.clone(),
            took_over_from: self
                .rival_writer(task)
                .map(|(writer, _)| writer.clone())
                .filter(|writer| writer.session.is_some()),
            objective: task.objective.clone(),
            edits: NoteEdits::default(),
            snapshot: None,
        }
    }

    fn note_edits(
        &self,
        task: &Task,
        input: &CheckpointInput,
        present: &Present,
    ) -> Result<NoteEdits> {
        let cwd = real_path(&self.context.cwd)?;
        let mut citations = Citations::new(present, &self.workspace.root, &cwd);
        let find = |id: &NoteId| {
            task.notes.iter().find(|live| live.note.id == *id).ok_or_else(|| {
                Error::invalid(
                    "note_unknown",
                    format!("task `{}` has no note `{}`", task.id, text::clip(id, 40)),
                )
                .hint(format!("see the ids with `pappra task show {}`", task.id))
            })
        };
        let confirm = |id: &NoteId| {
            Ok(Cited { id: id.clone(), cites: citations.in_text(&find(id)?.note.text) })
        };
        let notes =
            input.lists().flat_map(|(kind, texts)| texts.iter().map(move |text| (kind, text)));
        let mut edits = NoteEdits {
            notes: notes
                .map(|(kind, text)| Note::new(kind, text.clone(), Some(citations.in_text(text))))
                .collect(),
            replaces_next_actions: input.next_actions.is_some(),
            retracted: input
                .retract
                .iter()
                .map(|id| find(id).map(|_| id.clone()))
                .collect::<Result<_>>()?,
            confirmed: input.confirm.iter().map(confirm).collect::<Result<_>>()?,
            flagged: self.flags(&task.id),
            ..NoteEdits::default()
        };

        let changes = task
            .checkpoint
            .as_ref()
            .map(|checkpoint| self.changes(checkpoint, present))
            .unwrap_or_default();
        for live in &task.notes {
            let is_kept = live.keeper.is_some()
                && live.keeper == self.caller.session
                && !edits.flagged.contains(&live.note.id);
            let cites = if is_kept {
                citations.discover_paths(live, &changes)
            } else {
                citations.discover(live, &changes)
            };
            if !cites.is_empty() || live.note.cites.is_none() {
                edits.discovered.push(Cited { id: live.note.id.clone(), cites });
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

    fn snapshot(
        &self,
        writer: &Writer,
        task: &Task,
        input: &CheckpointInput,
        present: &Present,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Snapshot> {
        let earlier = task.checkpoint.as_ref().map(|checkpoint| &checkpoint.snapshot);
        let mut artifacts: Vec<Artifact> =
            input.artifacts.iter().map(|path| self.artifact(path)).collect::<Result<_>>()?;
        for old in earlier.iter().flat_map(|snapshot| &snapshot.artifacts) {
            match self.artifact_digest(&old.path) {
                Ok(Some(digest)) => artifacts.push(Artifact {
                    digest,
                    observed_at: Timestamp::now(),
                    ..old.clone()
                }),
                _ => diagnostics.push(Diagnostic::warning(
                    "artifact_dropped",
                    &old.path,
                    format!("the artifact {} cannot be read, and is no longer watched", old.path),
                )),
            }
        }
        artifacts.sort_by(|a, b| a.path.cmp(&b.path));
        artifacts.dedup_by(|a, b| a.path == b.path);
        at_most("the task", artifacts.len(), limits::LIST_ITEMS, "artifacts")?;

        let repositories = present
            .0
            .iter()
            .map(|observed| capture::capture(self.context, self.workspace, writer, observed));
        let repositories: Vec<_> = repositories.collect::<Result<_>>()?;
        diagnostics.extend(repositories.iter().flat_map(capture::remarks));

        let own_ref = NativeRef {
            harness: self.caller.host.into(),
            session_id: self.caller.session.clone(),
            turn_id: None,
            run_id: None,
            scope: NativeScope::StoredSnapshot,
            observed_at: Timestamp::now(),
        };
        let is_known = self.caller != Caller::default();
        Ok(Snapshot {
            repositories,
            artifacts,
            validations: input.validations.clone(),
            native_refs: if input.native_refs.is_empty() && is_known {
                vec![own_ref]
            } else {
                input.native_refs.clone()
            },
            collaboration_record_ref: input
                .collaboration_record_ref
                .clone()
                .or_else(|| earlier?.collaboration_record_ref.clone()),
            marked_partial: input.context_completeness == Some(Completeness::Partial),
        })
    }

    /// The path may be relative to the workspace's root or to the directory of the call.
    fn artifact(&self, given: &str) -> Result<Artifact> {
        at_most("an artifact's path", given.chars().count(), PATH_CHARS, "characters")?;
        let root = &self.workspace.root;
        for base in [root.clone(), real_path(&self.context.cwd)?] {
            let Some(path) = RelPath::between(root, &base.join(given)) else { continue };
            if let Some(digest) = self.artifact_digest(path.as_str())? {
                return Ok(Artifact {
                    path: path.to_string(),
                    digest,
                    input_version: None,
                    observed_at: Timestamp::now(),
                });
            }
        }
        Err(Error::invalid(
            "artifact_missing",
            format!("the artifact `{given}` is not a file in this workspace"),
        )
        .hint("name a file that exists"))
    }

    pub(crate) fn artifact_digest(&self, path: &str) -> Result<Option<Digest>> {
        Ok(files::read(
            &path.parse::<RelPath>()?.inside(&self.workspace.root)?,
            limits::ARTIFACT_BYTES,
        )?
        .map(Digest::of))
    }
}
