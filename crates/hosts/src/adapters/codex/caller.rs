//! Which Codex thread made an MCP call, and from where.

use std::path::Path;

use pappra_base::{Caller, Context};
use pappra_workspace::Workspace;
use serde_json::Value;

use super::FACTS;
use crate::events::Journal;

pub fn of_mcp_call(context: &Context, meta: &Value) -> Option<Context> {
    let thread = meta["threadId"].as_str()?;
    let caller = Caller::new(Some(FACTS.info.id()), Some(thread.into()));
    let mut context = context.with_caller(caller);

    // A plugin's server starts in the plugin's directory. The turn names its repositories.
    let named = meta["x-codex-turn-metadata"]["workspaces"].as_object();
    let named = named.into_iter().flat_map(|it| it.keys()).map(Path::new);
    let repositories: Vec<_> = named.filter(|it| it.is_absolute()).collect();
    let is_in_one = repositories.iter().any(|it| context.cwd.starts_with(it));
    if !is_in_one && let Some(first) = repositories.first() {
        context = context.in_dir(first);
    }

    // The thread's latest hook knows the exact directory.
    let journal = Workspace::find(&context).ok().flatten().and_then(|it| Journal::of(&it, thread));
    match journal {
        Some(journal) if journal.cwd.is_dir() => Some(context.in_dir(journal.cwd)),
        _ => Some(context),
    }
}
