//! Whether the session that wrote last may still be at work.

use std::time::Duration;

use pappra_base::{Blocker, Caller, Code, Timestamp};
use pappra_workspace::SessionState;

use crate::Continuity;
use crate::task::Task;

/// Where its process cannot be seen, an event this recent is the sign that a session is still there.
const RECENT_EVENT: Duration = Duration::from_secs(30 * 60);

impl Continuity<'_> {
    pub(super) fn writer_blocker(&self, task: &Task) -> Option<Blocker> {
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
        let blocker = Blocker::new(code, message)
            .hint(format!("if it has stopped, run `pappra task take {id}`"));
        let has_sign = state != SessionState::Unknown && self.shows_sign_of_life(writer);
        Some(if has_sign { blocker } else { blocker.only_doubt() })
    }

    fn shows_sign_of_life(&self, writer: &Caller) -> bool {
        let Some(session) = writer.session.as_deref().and_then(|id| self.workspace.session(id))
        else {
            return false;
        };
        session
            .is_process_running()
            .unwrap_or(self.context.now().since(session.observed_at) < RECENT_EVENT)
    }

    /// The last writer and its state, unless that is the caller or is known to be gone.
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

    pub(super) fn state_since(&self, session: &str, wrote_at: Timestamp) -> SessionState {
        match self.workspace.session(session) {
            // A session that wrote after it was seen to end has come back unobserved.
            Some(seen) if seen.state == SessionState::Ended && seen.observed_at < wrote_at => {
                SessionState::Unknown
            }
            Some(seen) if seen.is_over() => SessionState::Ended,
            Some(seen) => seen.state,
            None => SessionState::Unknown,
        }
    }
}
