//! Reasons not to carry on with a task unasked. Whatever is unknown counts against it.

use pappra_base::{Caller, Timestamp};
use pappra_tree::Uncommitted;
use pappra_workspace::SessionState;

use super::{BlockingReason, ResumePacket};
use crate::drift::PatchStatus;
use crate::lineage::describe_all;
use crate::present::Present;
use crate::revision::{CaptureStatus, Completeness, RepositoryState};
use crate::store::blob_path;
use crate::task::{Checkpoint, Task};
use crate::{Continuity, work};

impl Continuity<'_> {
    pub(super) fn blocking_reasons(
        &self,
        task: &Task,
        checkpoint: &Checkpoint,
        packet: &ResumePacket,
        present: &Present,
        baseline: &[RepositoryState],
    ) -> Vec<BlockingReason> {
        let id = &task.id;
        let mut reasons = Vec::new();
        let mut block = |code, message: String, hint: Option<String>| {
            reasons.push(BlockingReason { code, message, hint })
        };
        let checkpoint_again =
            || Some(format!("`pappra checkpoint --task {id}` records the present state"));

        if task.closed {
            block(
                "task_closed",
                "the task is closed".into(),
                Some(format!("`pappra task take {id}` opens it again")),
            );
        } else if let Some((writer, state)) = self.rival_writer(task) {
            let code = match (&writer.session, &self.caller.session) {
                (None, _) => "unknown_writer",
                (_, None) => "writer_not_confirmed",
                _ => "writer_mismatch",
            };
            let name = writer.describe(self.context);
            let message = match state {
                _ if writer.session.is_none() => "the last writer is unknown".into(),
                SessionState::Working => {
                    format!("{name} wrote last and was working when last seen")
                }
                SessionState::Idle => format!("{name} wrote last and is idle, not ended"),
                SessionState::Ended | SessionState::Unknown => {
                    format!("{name} wrote last and was not seen to end")
                }
            };
            block(code, message, Some(format!("if it has stopped, run `pappra task take {id}`")));
        }
        if !task.sides.is_empty() {
            let message = format!(
                "the task was continued apart, and the notes of every side are shown: {}",
                describe_all(self.context, &task.sides)
            );
            let hint = format!(
                "`pappra task restore {id} --revision {}` previews one side's files, and the next checkpoint joins the sides",
                checkpoint.short_digest()
            );
            block("history_diverged", message, Some(hint));
        }
        if packet.context_completeness == Completeness::Partial {
            let why = if checkpoint.snapshot.marked_partial {
                "its author marked the notes as partial"
            } else {
                "no decision, attempt or next action is recorded"
            };
            block("context_partial", why.into(), None);
        }
        for detail in packet.identity_checks.iter().filter_map(|check| check.detail.clone()) {
            block("checkpoint_identity_changed", detail, checkpoint_again());
        }
        for (stored, drift) in baseline.iter().zip(&packet.code_drift.repositories) {
            let repository = stored.nested.as_ref().map_or(stored.repo_id.as_str(), |it| &it.path);
            if stored.tree_digest.is_none() && stored.capture_status != CaptureStatus::Complete {
                block(
                    "snapshot_incomplete",
                    format!("the checkpoint could not record all of `{repository}`"),
                    checkpoint_again(),
                );
            } else if drift.counts.is_none() || !drift.unreadable.is_empty() {
                block(
                    "code_identity_changed",
                    format!("`{repository}` cannot be compared with the checkpoint"),
                    None,
                );
            }
            if !matches!(drift.patch_status, PatchStatus::Unchanged | PatchStatus::NotApplicable) {
                block(
                    "private_patch_unavailable",
                    format!("the saved uncommitted work of `{repository}` is missing or damaged"),
                    checkpoint_again(),
                );
            }
            let elsewhere = drift
                .current_checkout_id
                .as_ref()
                .is_some_and(|current| *current != stored.checkout_id);
            if let Some(left) =
                elsewhere.then(|| self.left_behind(checkpoint, stored, present)).flatten()
            {
                let (what, hint) = match left {
                    LeftBehind::Saved => (
                        "the checkpoint's uncommitted work".into(),
                        format!("`pappra task restore {id}` previews bringing it here"),
                    ),
                    LeftBehind::Unsaved(path) => (
                        format!("the work on {path}, whose content is not here,"),
                        "copy it from there, or go on without it by saving a checkpoint".into(),
                    ),
                };
                let message = format!("{what} is in {}, not in this checkout", stored.place());
                block("checkout_identity_changed", message, Some(hint));
            }
        }
        let collaboration = &packet.collaboration_observation;
        for &code in &collaboration.authority.blocker_codes {
            let path = collaboration.path.as_deref().unwrap_or_default();
            block(
                code,
                format!(
                    "the collaboration record {path} does not show that delegated work has ended"
                ),
                None,
            );
        }
        reasons
    }

    /// The last writer and its state, unless that is the caller or was seen to end.
    pub(crate) fn rival_writer<'t>(&self, task: &'t Task) -> Option<(&'t Caller, SessionState)> {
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
        present: &Present,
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
