//! Keeps a session present, and tells its host when there is something to show or to wake for.

use pappra_base::{Context, Digest, Result};
use pappra_postbox::agent::{Heartbeat, SessionQuestions, TaskQuestion};
use pappra_postbox::{AgentState, Client, limits};
use pappra_workspace::{SessionState, Workspace};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::chat::ConfinedHosts;
use super::{client_in, is_in_use};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct WatchRequest {
    /// From the last result. While questions are pending, the call returns once there is another.
    pub(super) seen: Option<Digest>,
    /// The questions for which the agent has been woken.
    pub(super) told: Vec<String>,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WatchResult {
    pub(super) seen: Option<Digest>,
    pub(super) pending_count: u32,
    pending: Vec<TaskQuestion>,
    unread_count: usize,
    /// The questions to wake the agent for. None if waking is off.
    wake_for: Vec<String>,
    pub(super) has_ended: bool,
}

pub fn watch(context: &Context, request: WatchRequest) -> Result<WatchResult> {
    let workspace = Workspace::open(context)?;
    let mut told = request.told;
    let mut reported = None;
    loop {
        if !is_in_use(context)? {
            return Ok(WatchResult::default());
        }
        let client = client_in(context, Some(&workspace))?.without_retries();
        let observed = workspace.session(&client.agent.owner.owner_id).map(|it| it.state);
        let has_ended = observed == Some(SessionState::Ended);
        // A state is sent once. Sent again, it would hide that the agent has since begun to wait.
        let state = match observed {
            _ if observed == reported => None,
            Some(SessionState::Working) if !client.is_waiting() => Some(AgentState::Working),
            Some(SessionState::Idle) => Some(AgentState::Idle),
            _ => None,
        };
        reported = observed;
        let report = Heartbeat {
            joins: !has_ended,
            has_ended,
            state,
            told: std::mem::take(&mut told),
            takes_task: false,
        };
        let session_questions = client.send_heartbeat(report)?;
        let watched = view(&client, &session_questions, has_ended);
        if client.is_remote() && watched.seen != request.seen {
            client.mirror_remote(&session_questions, has_ended, &ConfinedHosts)?;
        }
        if watched.seen != request.seen || session_questions.pending_count == 0 || has_ended {
            return Ok(watched);
        }
        client.await_change(context, &session_questions, limits::HEARTBEAT)?;
    }
}

fn view(client: &Client, session_questions: &SessionQuestions, has_ended: bool) -> WatchResult {
    let notices =
        if client.profile().config.auto_wake { &session_questions.notices[..] } else { &[] };
    let watched = WatchResult {
        seen: None,
        pending_count: session_questions.pending_count,
        pending: session_questions.pending.clone(),
        unread_count: session_questions.unread.len(),
        wake_for: notices.iter().map(|notice| notice.question_id.clone()).collect(),
        has_ended,
    };
    let seen = Digest::of(
        serde_json::to_vec(&(&watched, session_questions.notices.len())).unwrap_or_default(),
    );
    WatchResult { seen: Some(seen), ..watched }
}
