//! The last few requests and the last reply of recent sessions, for when nobody checkpointed.
//!
//! Invariant: kept only with the private `trail` setting, verbatim but masked, in one bounded file
//! per checkout.

use std::path::PathBuf;
use std::time::Duration;

use pappra_base::json::Record;
use pappra_base::{HostId, Result, Timestamp, files, secrets, text};
use pappra_workspace::Workspace;
use serde::{Deserialize, Serialize};

use super::{Event, EventKind};

const DIR: &str = "trails";
const KEEP_FOR: Duration = Duration::from_secs(7 * 86_400);
const SESSIONS: usize = 4;
const REQUESTS: usize = 3;
const KEPT_CHARS: usize = 1000;
/// Masking sees far past the cut, so that no secret is cut into something that it would miss.
const MASKED_CHARS: usize = 16_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trail {
    pub host: HostId,
    pub session: String,
    /// Oldest first.
    pub requests: Vec<Message>,
    pub reply: Option<Message>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub text: String,
    pub at: Timestamp,
}

impl Trail {
    pub fn last_message_at(&self) -> Option<Timestamp> {
        self.requests.last().into_iter().chain(&self.reply).map(|message| message.at).max()
    }

    /// Whether no reply was seen to the last request.
    pub fn is_unanswered(&self) -> bool {
        self.requests.last().map(|message| message.at)
            > self.reply.as_ref().map(|message| message.at)
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Trails {
    /// The latest first.
    sessions: Vec<Trail>,
}

impl Record for Trails {
    const SCHEMA: &'static str = "pappra/trails/1";
}

/// This checkout's trails, the latest first. With the setting off there are none.
pub fn recent(workspace: &Workspace) -> Result<Vec<Trail>> {
    Ok(if workspace.settings()?.trail { load(workspace) } else { Vec::new() })
}

/// The caller holds the journals' lock.
pub(super) fn extend(workspace: &Workspace, event: &Event) -> Result<()> {
    if !workspace.settings()?.trail {
        return if event.kind == EventKind::Start {
            files::remove(&workspace.store().join(DIR))
        } else {
            Ok(())
        };
    }
    let (Some(session), Some(words)) = (&event.session, &event.text) else { return Ok(()) };
    // A request for a checkpoint says nothing of the work.
    if event.intent.is_some() {
        return Ok(());
    }
    let window = text::clip(words.trim(), MASKED_CHARS);
    let message = Message {
        text: text::clip(&secrets::mask(&window), KEPT_CHARS).into(),
        at: Timestamp::now(),
    };
    let mut sessions = load(workspace);
    let mut trail = match sessions.iter().position(|trail| trail.session == *session) {
        Some(at) => sessions.remove(at),
        None => Trail {
            host: event.host.id(),
            session: session.clone(),
            requests: Vec::new(),
            reply: None,
        },
    };
    match event.kind {
        EventKind::Prompt => trail.requests.push(message),
        _ => trail.reply = Some(message),
    }
    trail.requests.drain(..trail.requests.len().saturating_sub(REQUESTS));
    sessions.insert(0, trail);
    sessions.truncate(SESSIONS);
    files::write_disposable(&path(workspace), &Trails { sessions }.to_bytes())
}

pub(super) fn prune(workspace: &Workspace) -> Result<()> {
    files::remove_older_than(&workspace.store().join(DIR), KEEP_FOR)
}

/// A damaged file counts as empty.
fn load(workspace: &Workspace) -> Vec<Trail> {
    let mut sessions = Trails::read(&path(workspace)).ok().flatten().unwrap_or_default().sessions;
    sessions.retain(|trail| trail.last_message_at().is_some_and(|at| at.age() < KEEP_FOR));
    sessions
}

fn path(workspace: &Workspace) -> PathBuf {
    workspace.store().join(DIR).join(format!("{}.json", workspace.machine.checkout_id))
}
