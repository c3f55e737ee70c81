//! Keeps a session present, and tells its host when there is something to show or to wake for.

use pappra_base::{Context, Digest, Result};
use pappra_postbox::agent::{Report, Standing, TaskQuestion};
use pappra_postbox::{AgentState, Client, limits};
use pappra_workspace::{SessionState, Workspace};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::chat::relay;
use super::{client_in, is_in_use, task};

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
pub struct Watched {
    pub(super) seen: Option<Digest>,
    pub(super) pending_count: u32,
    pending: Vec<TaskQuestion>,
    unread_count: usize,
    /// The questions to wake the agent for. None if waking is off.
    wake_for: Vec<String>,
    pub(super) has_ended: bool,
}

pub fn watch(context: &Context, request: WatchRequest) -> Result<Watched> {
    let workspace = Workspace::open(context)?;
    let (mut told, mut reported) = (request.told, None);
    loop {
        if !is_in_use(context)? {
            return Ok(Watched::default());
        }
        let client = client_in(context, Some(&workspace))?.without_retries();
        let observed = workspace.session(&client.agent.owner.owner_id).map(|it| it.state);
        let has_ended = observed == Some(SessionState::Ended);
        // Said again, a state would hide that the agent has since begun to wait.
        let state =
            match observed.filter(|_| std::mem::replace(&mut reported, observed) != observed) {
                Some(SessionState::Working) if !client.is_waiting() => Some(AgentState::Working),
                Some(SessionState::Idle) => Some(AgentState::Idle),
                _ => None,
            };
        told.extend(task::told_by_hooks(&client));
        let report = Report {
            joins: !has_ended,
            has_ended,
            state,
            told: std::mem::take(&mut told),
            takes_task: false,
        };
        let standing = client.call(report)?;
        let watched = view(&client, &standing, has_ended);
        if client.is_remote() && watched.seen != request.seen {
            client.remember(&task::standing_key(&client), &standing);
            task::task_questions(&client)?;
            match has_ended {
                true => relay::end(&client),
                false => relay::follow(context, &client, &standing)?,
            }
        }
        if watched.seen != request.seen || standing.pending_count == 0 || has_ended {
            return Ok(watched);
        }
        client.await_change(context, &standing, limits::HEARTBEAT)?;
    }
}

fn view(client: &Client, standing: &Standing, has_ended: bool) -> Watched {
    let notices = standing.notices.iter().filter(|_| client.profile().config.auto_wake);
    let watched = Watched {
        seen: None,
        pending_count: standing.pending_count,
        pending: standing.pending.clone(),
        unread_count: standing.unread.len(),
        wake_for: notices.map(|it| it.question_id.clone()).collect(),
        has_ended,
    };
    let seen =
        Digest::of(serde_json::to_vec(&(&watched, standing.notices.len())).unwrap_or_default());
    Watched { seen: Some(seen), ..watched }
}
