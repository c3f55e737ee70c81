//! What the hosts tell us, in one vocabulary, and what is kept of it.
//!
//! Invariant: only a hook's own payload is read, never a transcript. Nothing here is synced to
//! disk: a hook must be quick, and what it keeps may be lost.

pub mod calls;
pub mod health;
mod journal;
pub mod trail;

use std::path::PathBuf;

use pappra_base::{Digest, Error, Host, Id, Result, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::adapters::adapter;

pub use journal::{Journal, Mark, Progress, prune, record};

/// What the agent is told when the user asks for a checkpoint.
pub const CHECKPOINT_REQUEST: &str = "Save a Pappra checkpoint now with its checkpoint tool: the decisions \
    and failed attempts since the last one, and the next actions. If there is no task yet, give a short id \
    and an objective. Then say in one line what you saved.";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "HostIntent")]
pub enum Intent {
    Startup,
    Resume,
    Compact,
    CheckpointRequest,
}

/// What a native event stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Start,
    Compact,
    CheckpointRequest,
    Prompt,
    /// One of our tools is about to be called.
    ToolCall,
    /// A turn ended with the agent's answer.
    Reply,
    /// A turn ended without one.
    Halt,
    End,
}

/// The wiring through which an event came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "HookOrigin")]
pub enum Origin {
    User,
    Project,
    Plugin,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub host: Host,
    pub kind: Kind,
    pub intent: Option<Intent>,
    pub native: String,
    pub cwd: PathBuf,
    pub session: Option<String>,
    pub source: Option<String>,
    /// The host's own id of the event or tool call.
    pub id: Option<String>,
    pub task: Option<Id>,
    /// The request or the reply.
    pub text: Option<String>,
    /// Equal for deliveries of one event.
    pub key: Digest,
}

impl Event {
    /// `None` for an event that we have no use for. Our own Pi and OpenCode code sends the payload
    /// that Claude Code and Codex have in common.
    pub fn parse(host: Host, payload: &Value) -> Result<Option<Self>> {
        let field = |name: &str| payload[name].as_str().filter(|it| !it.is_empty());
        let invalid = |problem: &str| {
            Error::invalid("hook_input_invalid", format!("{}'s hook input {problem}", host.title()))
                .hint("start a new session; if this stays, upgrade Pappra")
        };
        let native = field("hook_event_name").ok_or_else(|| invalid("has no `hook_event_name`"))?;
        let Some(kind) = kind_of(host, native) else { return Ok(None) };
        let cwd = field("cwd").map(PathBuf::from).filter(|cwd| cwd.is_absolute());
        let cwd = cwd.ok_or_else(|| invalid("has no absolute `cwd`"))?;
        let label = |name: &str| match field(name) {
            Some(long) if long.len() > limits::SESSION_CHARS => {
                Err(invalid(&format!("has an overlong `{name}`")))
            }
            other => Ok(other.map(String::from)),
        };
        let (session, source) = (label("session_id")?, label("source")?);
        let id = label(if kind == Kind::ToolCall { "tool_use_id" } else { "event_id" })?;
        let text = match kind {
            Kind::Prompt => field("prompt"),
            Kind::Reply => field("last_assistant_message"),
            _ => None,
        };
        let intent = match (kind, source.as_deref()) {
            (Kind::Compact, _) | (Kind::Start, Some("compact")) => Some(Intent::Compact),
            (Kind::Start, Some("resume" | "fork")) => Some(Intent::Resume),
            (Kind::Start, _) => Some(Intent::Startup),
            (Kind::CheckpointRequest, _) => Some(Intent::CheckpointRequest),
            (Kind::Prompt, _) if text.is_some_and(asks_for_checkpoint) => {
                Some(Intent::CheckpointRequest)
            }
            _ => None,
        };
        let key = match &id {
            Some(id) => {
                Digest::of([host.id(), native, session.as_deref().unwrap_or(""), id].join("\0"))
            }
            None => Digest::of(payload.to_string()),
        };
        let task = field("pappra_task_id").map(str::parse).transpose()?;
        let (native, text) = (native.into(), text.map(Into::into));
        Ok(Some(Self { host, kind, intent, native, cwd, session, source, id, task, text, key }))
    }
}

fn kind_of(host: Host, native: &str) -> Option<Kind> {
    let wired = adapter(host).facts().events.iter().find(|(name, _)| *name == native);
    // beta.10 wired this one, and callers of its API still send it.
    wired
        .map(|(_, kind)| *kind)
        .or((host == Host::Claude && native == "PostCompact").then_some(Kind::Compact))
}

fn asks_for_checkpoint(prompt: &str) -> bool {
    let command = prompt.split_whitespace().next().and_then(|word| word.strip_prefix(['/', '$']));
    matches!(command, Some("pappra-checkpoint" | "pappra:pappra-checkpoint"))
        || prompt.trim_start().starts_with(CHECKPOINT_REQUEST)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn intent(host: Host, native: &str, mut payload: Value) -> Option<Intent> {
        payload["hook_event_name"] = native.into();
        payload["cwd"] = env!("CARGO_MANIFEST_DIR").into();
        Event::parse(host, &payload).unwrap().unwrap().intent
    }

    #[test]
    fn every_host_maps_every_intent_as_it_describes() {
        for host in Host::ALL {
            for (expected, native, _) in adapter(host).facts().intents {
                let payload =
                    json!({ "source": expected, "prompt": "/pappra-checkpoint fix-login" });
                assert_eq!(intent(host, native, payload), Some(expected), "{host} {native}");
            }
        }
    }

    #[test]
    fn a_source_that_we_do_not_know_still_earns_the_brief() {
        assert_eq!(
            intent(Host::Codex, "SessionStart", json!({ "source": "later" })),
            Some(Intent::Startup)
        );
    }
}
