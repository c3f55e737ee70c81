//! Tells the MCP server which session made a call, and from where.
//!
//! The hook before a call and the call itself share an id. The note lies in the data directory,
//! since the server does not yet know the workspace.

use std::path::PathBuf;
use std::time::Duration;

use pappra_base::json::Record;
use pappra_base::{Context, Digest, Result, files};
use serde::{Deserialize, Serialize};

use super::Event;

/// A call may wait this long for the user's approval.
const KEEP_FOR: Duration = Duration::from_secs(86_400);

#[derive(Debug, Serialize, Deserialize)]
pub struct Call {
    pub session: Option<String>,
    #[serde(default)]
    pub subagent: Option<String>,
    pub cwd: PathBuf,
}

impl Record for Call {
    const SCHEMA: &'static str = "pappra/tool-call/1";
}

pub fn announce(context: &Context, event: &Event) -> Result<()> {
    let Some(id) = &event.id else { return Ok(()) };
    let dir = dir(context)?;
    let call = Call {
        session: event.session.clone(),
        subagent: event.subagent.clone(),
        cwd: event.cwd.clone(),
    };
    files::write_disposable(&dir.join(Digest::of(id).hex()), &call.to_bytes())?;
    files::remove_older_than(&dir, KEEP_FOR)
}

pub fn take(context: &Context, id: &str) -> Option<Call> {
    let path = dir(context).ok()?.join(Digest::of(id).hex());
    let call = Call::read(&path).ok()??;
    _ = files::remove(&path);
    Some(call)
}

fn dir(context: &Context) -> Result<PathBuf> {
    Ok(context.data_dir()?.join("hosts/calls"))
}
