//! Who is calling, and which sessions are alive.
//!
//! Invariant: a state is something that a hook observed. A process id proves nothing,
//! least of all inside a sandbox.

use std::time::Duration;

use pappra_base::json::Record;
use pappra_base::{Caller, Context, Digest, Host, Result, Timestamp, files, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Workspace;

const KEEP_FOR: Duration = Duration::from_secs(90 * 86_400);

/// The variable in which each host tells a shell command its session.
const SESSION_VARIABLES: [(&str, Host); 4] = [
    ("CLAUDE_CODE_SESSION_ID", Host::Claude),
    ("CODEX_THREAD_ID", Host::Codex),
    ("PI_SESSION_ID", Host::Pi),
    ("OPENCODE_SESSION_ID", Host::OpenCode),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub id: String,
    pub host: Host,
    pub state: SessionState,
    pub observed_at: Timestamp,
}

impl Record for Session {
    const SCHEMA: &'static str = "pappra/session/1";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SessionState {
    Working,
    Idle,
    Ended,
    Unknown,
}

/// A session id is the host's text, so it is never used as a path.
pub fn session_file_name(id: &str) -> String {
    format!("{:.32}.json", Digest::of(id).hex())
}

/// The context's own caller, else the one that the environment names. `session` tells what was observed of one.
pub fn caller(context: &Context, session: impl Fn(&str) -> Option<Session>) -> Result<Caller> {
    let mut named: Vec<_> = SESSION_VARIABLES
        .iter()
        .filter_map(|(name, host)| Some((context.env.get(name)?, *host)))
        .collect();
    let caller = if let Some(id) = &context.caller.session {
        let from_env = named.iter().find(|(named, _)| named == id).map(|(_, host)| *host);
        let host = context.caller.host.or(from_env).or_else(|| Some(session(id)?.host));
        Caller { host, session: Some(id.clone()) }
    } else {
        named.retain(|(_, host)| context.caller.host.is_none_or(|wanted| wanted == *host));
        // A host launched from another inherits its variable. The inner one was heard from last.
        let heard = |id| {
            session(id)
                .filter(|session| session.state != SessionState::Ended)
                .map(|session| session.observed_at)
        };
        let chosen = match named.as_slice() {
            [only] => Some(only),
            several if several.iter().all(|(id, _)| heard(id).is_some()) => {
                several.iter().max_by_key(|(id, _)| heard(id))
            }
            _ => None,
        };
        Caller {
            host: context.caller.host.or(chosen.map(|(_, host)| *host)),
            session: chosen.map(|(id, _)| (*id).into()),
        }
    };
    let length = caller.session.as_ref().map_or(0, |id| id.chars().count());
    limits::at_most("the session id", length, limits::SESSION_CHARS, "characters")?;
    Ok(caller)
}

impl Workspace {
    pub fn caller(&self, context: &Context) -> Result<Caller> {
        caller(context, |id| self.session(id))
    }

    /// The latest observation of a session. A damaged one counts as none.
    pub fn session(&self, id: &str) -> Option<Session> {
        let paths = self
            .private_dirs()
            .into_iter()
            .map(|dir| dir.join("sessions").join(session_file_name(id)));
        let stored = paths
            .filter(|path| !self.came_with_clone(path))
            .filter_map(|path| Session::read(&path).ok()?);
        stored.max_by_key(|session| session.observed_at)
    }

    /// Not synced to disk: hooks must be quick, and an observation that is lost only makes the state unknown.
    pub fn observe_session(&self, host: Host, id: &str, state: SessionState) -> Result<()> {
        limits::at_most("the session id", id.chars().count(), limits::SESSION_CHARS, "characters")?;
        let session = Session { id: id.into(), host, state, observed_at: Timestamp::now() };
        self.write_private(|dir| {
            files::write_disposable(
                &dir.join("sessions").join(session_file_name(id)),
                &session.to_bytes(),
            )
        })
    }

    /// Forgets sessions not heard from in 90 days.
    pub fn prune_sessions(&self) -> Result<()> {
        files::remove_older_than(&self.store().join("sessions"), KEEP_FOR)
    }
}
