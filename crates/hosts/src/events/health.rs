//! Whether hooks run, and why the last one failed. A hook prints no errors, so it leaves them here for `doctor`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pappra_base::json::Record;
use pappra_base::{Advice, Code, Digest, Error, Result, Timestamp, files};
use serde::{Deserialize, Serialize};

use super::{Event, Intent, Origin};
use crate::Host;
use crate::runtime::{Layout, Version};
use crate::wiring::Target;

#[derive(Serialize, Deserialize)]
pub(crate) struct LastSeen {
    pub at: Timestamp,
    pub version: Version,
    pub intents: BTreeMap<Intent, Timestamp>,
}

impl Record for LastSeen {
    const SCHEMA: &'static str = "pappra/host-seen/1";
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Failure {
    at: Timestamp,
    /// Absent if it came before the workspace was known.
    workspace_root: Option<PathBuf>,
    message: String,
    next_action: Option<Advice>,
}

impl Record for Failure {
    const SCHEMA: &'static str = "pappra/hook-failure/1";
}

impl Failure {
    fn of(layout: &Layout, host: Host, root: Option<&Path>) -> Option<Self> {
        let failure = Self::read(&failure_path(layout, host)).ok()??;
        (failure.workspace_root.is_none() || failure.workspace_root.as_deref() == root)
            .then_some(failure)
    }
}

/// Notes that this wiring delivered an event with an intent.
pub fn note_running(layout: &Layout, event: &Event, origin: Origin, root: &Path) -> Result<()> {
    let Some(intent) = event.intent else { return Ok(()) };
    let path = seen_path(layout, event.host, origin, root);
    let at = Timestamp::now();
    let mut intents =
        LastSeen::read(&path).ok().flatten().map(|seen| seen.intents).unwrap_or_default();
    intents.insert(intent, at);
    files::write_disposable(
        &path,
        &LastSeen { at, version: Version::running(), intents }.to_bytes(),
    )
}

pub fn note_failure(layout: &Layout, host: Host, root: Option<&Path>, problem: &Error) {
    let failure = Failure {
        at: Timestamp::now(),
        workspace_root: root.map(Into::into),
        message: problem.message.clone(),
        next_action: problem.next_action.clone(),
    };
    _ = files::write_disposable(&failure_path(layout, host), &failure.to_bytes());
}

/// Call it when a session has started in this workspace without a failure.
pub fn clear_failure(layout: &Layout, host: Host, root: &Path) {
    if Failure::of(layout, host, Some(root)).is_some() {
        _ = files::remove(&failure_path(layout, host));
    }
}

pub(crate) fn last_failure(layout: &Layout, host: Host, root: Option<&Path>) -> Option<Error> {
    let failure = Failure::of(layout, host, root)?;
    let message = format!("a hook failed {}: {}", failure.at.ago(), failure.message);
    let cure = failure.next_action.map(|action| format!("{action}; ")).unwrap_or_default();
    Some(
        Error::failed(Code::HookFailed, message)
            .hint(format!("{cure}the next session that starts well clears this")),
    )
}

pub(crate) fn seen(target: &Target) -> Option<LastSeen> {
    LastSeen::read(&seen_path_of(target)).ok()?
}

pub(crate) fn forget(target: &Target) {
    _ = files::remove(&seen_path_of(target));
}

fn seen_path_of(target: &Target) -> PathBuf {
    let origin = if target.is_shared() { Origin::Project } else { Origin::User };
    let root = target.workspace_root.as_deref().unwrap_or(target.project_root());
    seen_path(&target.layout, target.host, origin, root)
}

fn seen_path(layout: &Layout, host: Host, origin: Origin, root: &Path) -> PathBuf {
    let place = match origin {
        Origin::User => "user".into(),
        Origin::Plugin => "plugin".into(),
        Origin::Project => format!("{:.16}", Digest::of(root.as_os_str().as_encoded_bytes()).hex()),
    };
    layout.data.join("hosts/seen").join(format!("{host}-{place}.json"))
}

fn failure_path(layout: &Layout, host: Host) -> PathBuf {
    layout.data.join("hosts").join(format!("{host}-failure.json"))
}
