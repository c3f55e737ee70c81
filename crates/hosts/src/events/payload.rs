//! The hook payload that most hosts share, and the output that goes with it. Our in-process
//! extensions send it too.

use std::path::PathBuf;

use pappra_base::{Code, Digest, Error, Result, limits};
use serde_json::{Value, json};

use super::{CHECKPOINT_REQUEST, Event, EventKind, Intent};
use crate::Host;

/// `None` for an event that the host's facts do not list.
pub fn parse(host: Host, payload: &Value) -> Result<Option<Event>> {
    let invalid = |problem: &str| {
        Error::invalid(Code::HookInputInvalid, format!("{}'s hook input {problem}", host.title()))
            .hint("start a new session; if this stays, upgrade Pappra")
    };
    let field = |name: &str| payload[name].as_str().filter(|it| !it.is_empty());
    let short_field = |name: &str| match field(name) {
        Some(long) if long.len() > limits::SESSION_CHARS => {
            Err(invalid(&format!("has an overlong `{name}`")))
        }
        other => Ok(other.map(String::from)),
    };

    let native = field("hook_event_name").ok_or_else(|| invalid("has no `hook_event_name`"))?;
    let Some(&(_, kind)) = host.facts().events.iter().find(|(name, _)| *name == native) else {
        return Ok(None);
    };
    let cwd = field("cwd").map(PathBuf::from).filter(|cwd| cwd.is_absolute());
    let cwd = cwd.ok_or_else(|| invalid("has no absolute `cwd`"))?;
    let session = short_field("session_id")?;
    let source = short_field("source")?;
    let id = short_field(if kind == EventKind::ToolCall { "tool_use_id" } else { "event_id" })?;
    let text = match kind {
        EventKind::Prompt => field("prompt"),
        EventKind::Reply => field("last_assistant_message"),
        _ => None,
    };
    let key = match &id {
        Some(id) => Event::key_for_id(host, native, session.as_deref(), id),
        None => Digest::of(payload.to_string()),
    };
    Ok(Some(Event {
        host,
        kind,
        intent: intent(kind, source.as_deref(), text),
        native: native.into(),
        cwd,
        session,
        source,
        id,
        task: field("pappra_task_id").map(str::parse).transpose()?,
        text: text.map(Into::into),
        key,
    }))
}

pub fn output(payload: &Value, text: &str) -> Value {
    let event = &payload["hook_event_name"];
    json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } })
}

fn intent(kind: EventKind, source: Option<&str>, text: Option<&str>) -> Option<Intent> {
    match (kind, source) {
        (EventKind::Compact, _) | (EventKind::Start, Some("compact")) => Some(Intent::Compact),
        (EventKind::Start, Some("resume" | "fork")) => Some(Intent::Resume),
        (EventKind::Start, _) => Some(Intent::Startup),
        (EventKind::CheckpointRequest, _) => Some(Intent::CheckpointRequest),
        (EventKind::Prompt, _) if text.is_some_and(asks_for_checkpoint) => {
            Some(Intent::CheckpointRequest)
        }
        _ => None,
    }
}

fn asks_for_checkpoint(prompt: &str) -> bool {
    let command = prompt.split_whitespace().next().and_then(|word| word.strip_prefix(['/', '$']));
    matches!(command, Some("pappra-checkpoint" | "pappra:pappra-checkpoint"))
        || prompt.trim_start().starts_with(CHECKPOINT_REQUEST)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_host_maps_every_intent_as_it_describes() {
        for host in Host::all() {
            for &(expected, native, _) in host.facts().intents {
                let payload = json!({
                    "hook_event_name": native,
                    "cwd": env!("CARGO_MANIFEST_DIR"),
                    "source": expected,
                    "prompt": "/pappra-checkpoint fix-login",
                });
                let event = host.parse_event(&payload).unwrap().unwrap();
                assert_eq!(event.intent, Some(expected), "{host} {native}");
            }
        }
    }

    #[test]
    fn a_source_that_we_do_not_know_still_gets_the_brief() {
        assert_eq!(intent(EventKind::Start, Some("later"), None), Some(Intent::Startup));
    }
}
