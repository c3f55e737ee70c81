//! Joins questions to tasks: what a resume shows of them, and what a session inherits and is told.

use pappra_base::text::clip;
use pappra_base::{Context, Diagnostic, Result};
use pappra_hosts::events::EventKind;
use pappra_postbox::agent::{Agent, Heartbeat, TaskQuestion};
use pappra_postbox::{Client, Network, SessionEvent, TaskRef};
use pappra_workspace::Workspace;

use super::{client_in, is_in_use};
use crate::Pasteable;
use crate::text::{Page, Section, fenced};

const NEWS_CHARS: usize = 2000;

/// A failure costs only the questions, and is the warning that comes back.
pub fn questions_of(
    context: &Context,
    workspace: &Workspace,
    task: TaskRef,
    network: Network,
    all: bool,
) -> (Vec<TaskQuestion>, Option<Diagnostic>) {
    let ask = || {
        if !is_in_use(context)? {
            return Ok((Vec::new(), None));
        }
        let client = Client::new(context, Agent::here(context, Some(workspace), Some(task))?)?
            .without_retries();
        client.task_questions(network, all)
    };
    crate::guarded(ask)
        .unwrap_or_else(|problem| (Vec::new(), Some(problem.into_warning("postbox"))))
}

/// The caller's session gets its task's open questions: all if it took the task, else those of sessions that are gone.
pub fn inherit(context: &Context, takes_task: bool) -> Option<Diagnostic> {
    let inherit = || match is_in_use(context)? {
        true => super::client(context)?
            .without_retries()
            .call(Heartbeat { takes_task, ..Heartbeat::default() })
            .map(drop),
        false => Ok(()),
    };
    crate::guarded(inherit).err().map(|problem| problem.into_warning("postbox"))
}

/// Tells the postbox and its inbox of a host's event, and gives what the agent has not yet been told.
pub fn on_event(
    context: &Context,
    workspace: &Workspace,
    kind: EventKind,
) -> Result<Option<String>> {
    if kind == EventKind::Start {
        crate::board::add_workspace(context, workspace);
    }
    if context.caller.session.is_none() || !is_in_use(context)? {
        return Ok(None);
    }
    let event = match kind {
        EventKind::Start => SessionEvent::Started,
        EventKind::Compact => SessionEvent::Compacted,
        EventKind::Prompt => SessionEvent::Prompted,
        EventKind::Reply | EventKind::Interrupted | EventKind::Failed => SessionEvent::TurnEnded,
        EventKind::End => SessionEvent::Ended,
        _ => SessionEvent::Other,
    };
    let notices = client_in(context, Some(workspace))?.on_session_event(event)?;
    if notices.is_empty() {
        return Ok(None);
    }
    let lines = notices.iter().map(|notice| clip(&notice.line(), 600).into_owned());
    let lead = Pasteable::new(context)
        .advice("Read each whole with get_answer, or `pappra postbox show <id>`.");
    let page = Page {
        sections: vec![Section::new("Your questions that were resolved", lines)],
        ..Page::of([lead])
    };
    Ok(Some(fenced(&page, NEWS_CHARS)))
}
