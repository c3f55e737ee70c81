//! The sessions that hooks have seen at work in a project, and their tasks.

use std::time::Duration;

use pappra_base::{Context, HostId, Id, Result, Timestamp};
use pappra_continuity::Continuity;
use pappra_workspace::{Session, SessionState, Workspace};
use schemars::JsonSchema;
use serde::Serialize;

use super::projects::LocalProject;

/// A host that is killed reports no end, and its process may be out of sight. So a silent session leaves the list after this long.
const SHOWN_FOR: Duration = Duration::from_secs(12 * 3600);

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LiveSession {
    session_id: String,
    host: HostId,
    state: SessionState,
    observed_at: Timestamp,
    #[serde(skip)]
    task_id: Option<Id>,
}

pub struct LiveSessions(Vec<LiveSession>);

impl LiveSessions {
    pub fn of(context: &Context, project: &LocalProject) -> Self {
        let mut sessions: Vec<LiveSession> = Vec::new();
        for checkout in project.with_own_records("sessions") {
            for session in checkout.live_sessions(SHOWN_FOR) {
                if sessions.iter().any(|it| it.session_id == session.id) {
                    continue;
                }
                sessions.push(LiveSession {
                    task_id: task_of(context, project, checkout, &session).ok().flatten(),
                    session_id: session.id,
                    host: session.host,
                    state: session.state,
                    observed_at: session.observed_at,
                });
            }
        }
        Self(sessions)
    }

    /// With `None`, those whose task is not known.
    pub fn on(&self, task: Option<&Id>) -> Vec<LiveSession> {
        self.0.iter().filter(|it| it.task_id.as_ref() == task).cloned().collect()
    }
}

/// A session that is bound to no task works on its checkout's default. With several checkouts, that is unknown.
fn task_of(
    context: &Context,
    project: &LocalProject,
    checkout: &Workspace,
    session: &Session,
) -> Result<Option<Id>> {
    let mut context = context.clone();
    context.caller.session = Some(session.id.clone());
    let continuity = Continuity::new(&context, checkout)?;
    match project.checkouts.len() {
        1 => Ok(continuity.active()?.map(|task| task.task_id)),
        _ => continuity.bound_task(),
    }
}
