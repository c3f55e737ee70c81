//! Who made an MCP call, and from where. A server's own environment and directory are those of
//! its launch, and go stale.

use std::path::Path;

use pappra_base::{Caller, Context, Host};
use pappra_hosts::events::{Journal, calls};
use pappra_workspace::{SessionState, Workspace};
use serde_json::Value;

const CLAUDE_SESSION: &str = "CLAUDE_CODE_SESSION_ID";

/// The context for one call, from its `_meta`.
pub fn mcp_caller(context: &Context, meta: &Value) -> Context {
    match (meta["threadId"].as_str(), meta["claudecode/toolUseId"].as_str()) {
        (Some(thread), _) => codex(context, thread, &meta["x-codex-turn-metadata"]),
        (_, Some(call)) => claude(context, call),
        _ => context.clone(),
    }
}

fn codex(context: &Context, thread: &str, turn: &Value) -> Context {
    let caller = Caller { host: Some(Host::Codex), session: Some(thread.into()) };
    let mut context = context.with_caller(caller);
    // A plugin's server starts in the plugin's directory. The turn names its repository.
    let repositories = turn["workspaces"].as_object().into_iter().flat_map(|it| it.keys());
    let repositories: Vec<_> = repositories.map(Path::new).filter(|it| it.is_absolute()).collect();
    if let (Some(first), false) =
        (repositories.first(), repositories.iter().any(|it| context.cwd.starts_with(it)))
    {
        context = context.in_dir(first);
    }
    let heard = Workspace::find(&context).ok().flatten().and_then(|it| Journal::of(&it, thread));
    heard
        .filter(|journal| journal.cwd.is_dir())
        .map_or_else(|| context.clone(), |it| context.in_dir(it.cwd))
}

fn claude(context: &Context, call: &str) -> Context {
    let as_session = |session| {
        context
            .with_caller(Caller { host: Some(Host::Claude), session })
            .with_env(context.env.with(CLAUDE_SESSION, ""))
    };
    if let Some(call) = calls::take(context, call) {
        return as_session(call.session).in_dir(call.cwd);
    }
    // Without the hook there is only the session of the launch, which `/clear` may have ended.
    let has_ended = |id: &&str| {
        let session = Workspace::find(context).ok().flatten().and_then(|it| it.session(id));
        session.is_some_and(|session| session.state == SessionState::Ended)
    };
    as_session(context.env.get(CLAUDE_SESSION).filter(|id| !has_ended(id)).map(Into::into))
}
