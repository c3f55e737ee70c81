//! One small file per session: where it is, what it last sent, and how long it has worked.

use std::path::PathBuf;
use std::time::Duration;

use pappra_base::json::Record;
use pappra_base::{Context, Digest, Lock, Result, Timestamp, files};
use pappra_workspace::{SessionState, Workspace, session_file_name};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Event, EventKind, Intent, Origin, trail};

const DIR: &str = "host-events";
const KEEP_FOR: Duration = Duration::from_secs(14 * 86_400);
const PRUNE_EVERY: Duration = Duration::from_secs(86_400);
const OBSERVATIONS: usize = 8;
/// Two scopes' hooks for one event run within this of each other.
const SAME_EVENT_WINDOW: Duration = Duration::from_secs(10);

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Journal {
    /// Where the session last was.
    pub cwd: PathBuf,
    /// The latest events that have an intent.
    observations: Vec<Observation>,
    last: Option<Delivery>,
    pub progress: Progress,
}

impl Record for Journal {
    const SCHEMA: &'static str = "pappra/host-journal/1";
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Observation {
    event: Intent,
    native_event: String,
    /// Present if the host gave the event an id.
    event_key: Option<Digest>,
    observed_at: Timestamp,
}

#[derive(Debug, Serialize, Deserialize)]
struct Delivery {
    key: Digest,
    origin: Origin,
    at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// How many prompts the session has had.
    pub prompts: u32,
    /// Kept for the rule that reminds of checkpoints, which `continuity` owns.
    #[serde(flatten)]
    pub reminder_state: Map<String, Value>,
}

impl Journal {
    /// `None` if it is missing or damaged.
    pub fn of(workspace: &Workspace, session: &str) -> Option<Self> {
        Self::read(&Self::path(workspace, session)).ok()?
    }

    /// Changes only the progress. One session's hooks run one after another, so no lock is needed.
    pub fn save_progress(workspace: &Workspace, session: &str, progress: Progress) -> Result<()> {
        let journal = Self { progress, ..Self::of(workspace, session).unwrap_or_default() };
        files::write_disposable(&Self::path(workspace, session), &journal.to_bytes())
    }

    fn path(workspace: &Workspace, session: &str) -> PathBuf {
        workspace.store().join(DIR).join(session_file_name(session))
    }

    fn is_duplicate(&self, event: &Event, origin: Origin) -> bool {
        // The same payload through the same scope is a new event, such as a second compaction.
        let from_other_scope = self.last.as_ref().is_some_and(|last| {
            last.key == event.key && last.origin != origin && last.at.age() < SAME_EVENT_WINDOW
        });
        from_other_scope || self.observations.iter().any(|it| it.event_key == Some(event.key))
    }
}

/// Writes the event to the session's journal, its state and its trail. `None` if it is a duplicate,
/// such as the same event delivered through both user and project scope.
pub fn record(
    context: &Context,
    workspace: &Workspace,
    event: &Event,
    origin: Origin,
) -> Result<Option<Progress>> {
    if workspace.store() == workspace.local() {
        workspace.writable_local()?;
    }
    let _lock = Lock::acquire(context, &workspace.store().join("host-events.lock"))?;
    let session = event.session.as_deref().unwrap_or_default();
    let mut journal = Journal::of(workspace, session).unwrap_or_default();
    if journal.is_duplicate(event, origin) {
        return Ok(None);
    }
    let now = context.now();
    journal.cwd.clone_from(&event.cwd);
    journal.last = Some(Delivery { key: event.key, origin, at: now });
    journal.observations.extend(event.intent.map(|intent| Observation {
        event: intent,
        native_event: event.native.clone(),
        event_key: event.id.as_ref().map(|_| event.key),
        observed_at: now,
    }));
    journal.observations.drain(..journal.observations.len().saturating_sub(OBSERVATIONS));
    journal.progress.prompts += u32::from(event.kind == EventKind::Prompt);
    files::write_disposable(&Journal::path(workspace, session), &journal.to_bytes())?;

    if let (Some(session), Some(state)) = (&event.session, state_after(event)) {
        workspace.observe_session(context, event.host.id(), session, state)?;
    }
    trail::extend(workspace, event)?;
    Ok(Some(journal.progress))
}

fn state_after(event: &Event) -> Option<SessionState> {
    match event.kind {
        // A compaction may come within a turn or between two.
        _ if event.intent == Some(Intent::Compact) => None,
        EventKind::Start | EventKind::Reply | EventKind::Interrupted => Some(SessionState::Idle),
        EventKind::Prompt | EventKind::ToolCall => Some(SessionState::Working),
        EventKind::End => Some(SessionState::Ended),
        EventKind::Compact | EventKind::CheckpointRequest => None,
    }
}

/// Forgets old journals, sessions and trails. Does the work at most once a day.
pub fn prune(workspace: &Workspace) -> Result<()> {
    let stamp = workspace.store().join("host-events.pruned");
    if stamp.exists() && !files::is_older_than(&stamp, PRUNE_EVERY) {
        return Ok(());
    }
    files::remove_older_than(&workspace.store().join(DIR), KEEP_FOR)?;
    trail::prune(workspace)?;
    workspace.prune_sessions()?;
    files::write_disposable(&stamp, b"")
}
