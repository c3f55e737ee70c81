//! What passes between an inbox and a remote agent's chats. The agent always calls; nothing listens on its machine.

use std::time::Duration;

use pappra_base::{Context, Error, Result};
use serde::{Deserialize, Serialize};

use super::{ChatEvent, Command, Transcript};
use crate::Client;
use crate::client::SerializedError;

/// How long the inbox holds a poll for which it has no command.
const HELD: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Poll {
    pub session_id: String,
    pub wait_ms: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Relayed {
    pub id: u64,
    pub command: Command,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RelayReport {
    pub session_id: String,
    /// Each with its question's id.
    pub events: Vec<(String, ChatEvent)>,
    outcome: Option<(u64, Result<Transcript, SerializedError>)>,
}

impl RelayReport {
    /// A command's id, and how it went.
    pub fn take_outcome(&mut self) -> Option<(u64, Result<Transcript>)> {
        self.outcome.take().map(|(id, outcome)| (id, outcome.map_err(Error::from)))
    }
}

impl Client {
    pub fn poll_chat(&self, context: &Context, session_id: &str) -> Result<Option<Relayed>> {
        let poll = Poll { session_id: session_id.into(), wait_ms: HELD.as_millis() as u64 };
        self.remote
            .as_ref()
            .map_or(Ok(None), |remote| remote.post(context, "chat/poll", &poll, HELD))
    }

    /// One try. A page that misses an event sees the gap, and reads the chat again.
    pub fn report_chat(
        &self,
        session_id: &str,
        events: Vec<(String, ChatEvent)>,
        outcome: Option<(u64, Result<Transcript>)>,
    ) {
        let outcome = outcome.map(|(id, outcome)| (id, outcome.map_err(SerializedError::from)));
        let report = RelayReport { session_id: session_id.into(), events, outcome };
        if let Some(remote) = &self.remote {
            _ = remote.post::<()>(&self.context, "chat/report", &report, Duration::ZERO);
        }
    }
}
