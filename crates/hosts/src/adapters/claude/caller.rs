//! Which Claude Code session made an MCP call, and from where.

use pappra_base::{Caller, Context};
use pappra_workspace::{SessionState, Workspace};
use serde_json::Value;

use super::FACTS;
use crate::events::calls;

pub const SESSION_VARIABLE: &str = "CLAUDE_CODE_SESSION_ID";

pub fn of_mcp_call(context: &Context, meta: &Value) -> Option<Context> {
    let call_id = meta["claudecode/toolUseId"].as_str()?;
    let as_session = |session, subagent| {
        let caller = Caller { host: Some(FACTS.info.id()), session, subagent };
        context.with_caller(caller).with_env(context.env.with(SESSION_VARIABLE, ""))
    };
    if let Some(call) = calls::take(context, call_id) {
        return Some(as_session(call.session, call.subagent).in_dir(call.cwd));
    }
    // Without the hook there is only the session that started the server, which `/clear` may have ended.
    let at_launch = context.env.get(SESSION_VARIABLE).filter(|id| !has_ended(context, id));
    Some(as_session(at_launch.map(Into::into), None))
}

fn has_ended(context: &Context, session: &str) -> bool {
    let observed = Workspace::find(context).ok().flatten().and_then(|it| it.session(session));
    observed.is_some_and(|it| it.state == SessionState::Ended)
}
