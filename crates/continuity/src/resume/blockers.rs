//! Reasons not to carry on with a task unasked. Whatever is unknown counts against it.

use pappra_base::{Blocker, Caller, Code, Timestamp};
use pappra_tree::Uncommitted;
use pappra_workspace::SessionState;

use crate::drift::{PatchStatus, RepositoryDrift};
use crate::revision::{CaptureStatus, Completeness, RepositoryState};
use crate::revision_graph::describe_all;
use crate::scanned::ScannedWorkspace;
use crate::store::blob_path;
use crate::task::{Checkpoint, Task};
use crate::{Continuity, work};

impl Continuity<'_> {
    /// Those that follow from the task's history.
    pub(super) fn history_blockers(&self, task: &Task, checkpoint: &Checkpoint) -> Vec<Blocker> {
        let id = &task.id;
        let mut blockers = Vec::from_iter(self.writer_blocker(task));
        if !task.sides.is_empty() {
            let message = format!(
                "the task was continued apart, and the notes of every side are shown: {}",
                describe_all(self.context, &task.sides)
            );
            blockers.push(Blocker::new(Code::HistoryDiverged, message).hint(format!(
                "`pappra task restore {id} --revision {}` previews one side's files, and the next checkpoint joins the sides",
                checkpoint.short_digest()
            )));
        }
        if task.completeness() == Completeness::Partial {
            let why = match checkpoint.snapshot.marked_partial {
                true => "its author marked the notes as partial",
                false => "no decision, attempt or next action is recorded",
            };
            blockers.push(Blocker::new(Code::ContextPartial, why));
        }
        let mut mismatches = Vec::new();
        if checkpoint.task_id != task.id {
            mismatches.push(format!("the checkpoint belongs to task `{}`", checkpoint.task_id));
        }
        if checkpoint.workspace_id != self.workspace.config.workspace_id {
            mismatches
                .push(format!("the checkpoint belongs to workspace {}", checkpoint.workspace_id));
        }
        if !task.damaged.is_empty() && task.number > task.readable_number {
            mismatches
                .push(format!("revision {} is damaged, so this is an earlier one", task.number));
        }
        for message in mismatches {
            blockers.push(
                Blocker::new(Code::CheckpointIdentityChanged, message)
                    .hint(checkpoint_again(checkpoint)),
            );
        }
        blockers
    }

    fn writer_blocker(&self, task: &Task) -> Option<Blocker> {
        let id = &task.id;
        if task.closed {
            let closed = Blocker::new(Code::TaskClosed, "the task is closed");
            return Some(closed.hint(format!("`pappra task take {id}` opens it again")));
        }
        let (writer, state) = self.other_live_writer(task)?;
        let code = match (&writer.session, &self.caller.session) {
            (None, _) => Code::UnknownWriter,
            (_, None) => Code::WriterNotConfirmed,
            _ => Code::WriterMismatch,
        };
        let name = writer.describe(self.context);
        let message = match state {
            _ if writer.session.is_none() => "the last writer is unknown".into(),
            SessionState::Working => format!("{name} wrote last and was working when last seen"),
            SessionState::Idle => format!("{name} wrote last and is idle, not ended"),
            SessionState::Ended | SessionState::Unknown => {
                format!("{name} wrote last and was not seen to end")
            }
        };
        Some(
            Blocker::new(code, message)
                .hint(format!("if it has stopped, run `pappra task take {id}`")),
        )
    }

    /// Those that follow from one repository's state.
    pub(super) fn code_blockers(
        &self,
        checkpoint: &Checkpoint,
        stored: &RepositoryState,
        drift: &RepositoryDrift,
        present: &ScannedWorkspace,
    ) -> Vec<Blocker> {
        let name = stored.nested.as_ref().map_or(stored.repo_id.as_str(), |nested| &nested.path);
        let mut blockers = Vec::new();
        if stored.tree_digest.is_none() && stored.capture_status != CaptureStatus::Complete {
            let message = format!("the checkpoint could not record all of `{name}`");
            blockers.push(
                Blocker::new(Code::SnapshotIncomplete, message).hint(checkpoint_again(checkpoint)),
            );
        } else if !drift.is_fully_compared() {
            let message = format!("`{name}` cannot be compared with the checkpoint");
            blockers.push(Blocker::new(Code::CodeIdentityChanged, message));
        }
        if !matches!(drift.patch_status, PatchStatus::Unchanged | PatchStatus::NotApplicable) {
            let message = format!("the saved uncommitted work of `{name}` is missing or damaged");
            blockers.push(
                Blocker::new(Code::PrivatePatchUnavailable, message)
                    .hint(checkpoint_again(checkpoint)),
            );
        }
        if !self.was_made_here(stored)
            && let Some(left) = self.left_behind(checkpoint, stored, present)
        {
            let elsewhere = |what: &str| {
                let message = format!("{what} is in {}, not in this checkout", stored.place());
                Blocker::new(Code::CheckoutIdentityChanged, message)
            };
            blockers.push(match left {
                LeftBehind::Saved => elsewhere("the checkpoint's uncommitted work").hint(format!(
                    "`pappra task restore {}` previews bringing it here",
                    checkpoint.task_id
                )),
                LeftBehind::Unsaved(path) => {
                    elsewhere(&format!("the work on {path}, whose content is not here,"))
                        .hint("copy it from there, or go on without it by saving a checkpoint")
                }
            });
        }
        blockers
    }

    pub(crate) fn was_made_here(&self, state: &RepositoryState) -> bool {
        state.checkout_id == self.workspace.machine.checkout_id.to_string()
    }

    /// The last writer and its state, unless that is the caller or was seen to end.
    pub(crate) fn other_live_writer<'t>(
        &self,
        task: &'t Task,
    ) -> Option<(&'t Caller, SessionState)> {
        let writer = task.writer.as_ref()?;
        match writer.session.as_deref() {
            None => Some((writer, SessionState::Unknown)),
            Some(session) if Some(session) == self.caller.session.as_deref() => None,
            Some(session) => Some((writer, self.state_since(session, task.updated_at)))
                .filter(|(_, state)| *state != SessionState::Ended),
        }
    }

    /// A session that wrote after it was seen to end has come back unobserved.
    pub(super) fn state_since(&self, session: &str, wrote_at: Timestamp) -> SessionState {
        let observed = self
            .workspace
            .session(session)
            .filter(|seen| seen.state != SessionState::Ended || seen.observed_at >= wrote_at);
        observed.map_or(SessionState::Unknown, |seen| seen.state)
    }

    /// Set if some file that was uncommitted is here still as it was before that work.
    fn left_behind(
        &self,
        checkpoint: &Checkpoint,
        stored: &RepositoryState,
        present: &ScannedWorkspace,
    ) -> Option<LeftBehind> {
        let scanned = present.get(&stored.repo_id)?;
        let tree = scanned.tree.as_ref().ok()?;
        let mut files = match self.saved_work(checkpoint, stored) {
            None => Vec::new(),
            // A beta.10 patch is no such list, and then we cannot tell.
            Some(saved) => match work::parse_list(&saved.ok()?) {
                Ok(files) => files,
                Err(_) => return Some(LeftBehind::Saved),
            },
        };
        files.retain(|file| {
            let here = tree.file(&file.path).map(|file| file.version());
            file.path != pappra_workspace::CONFIG_FILE
                && here == file.head
                && here != file.converted_disk()
        });
        let is_saved = |file: &Uncommitted| {
            file.disk.is_none_or(|it| self.store.places(blob_path(it.id)).any(|path| path.exists()))
        };
        if files.iter().any(is_saved) {
            return Some(LeftBehind::Saved);
        }
        // A pulled checkpoint only names what was not sent.
        let not_sent = if checkpoint.is_copy { &stored.withheld[..] } else { &[] };
        let is_untouched = |path: &&String| tree.uncommitted().iter().all(|it| it.path != **path);
        let not_sent = not_sent.iter().map(|it| &it.path).find(is_untouched);
        let path = files.first().map(|file| &file.path).or(not_sent)?;
        Some(LeftBehind::Unsaved(scanned.repository.shown_path(path)))
    }
}

enum LeftBehind {
    Saved,
    /// No restore can bring this file.
    Unsaved(String),
}

fn checkpoint_again(checkpoint: &Checkpoint) -> String {
    format!("`pappra checkpoint --task {}` records the present state", checkpoint.task_id)
}
