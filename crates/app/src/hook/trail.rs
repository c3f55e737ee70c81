//! The brief's quotes from sessions that worked past the last checkpoint, or without any.

use pappra_base::{Caller, Context, Timestamp, text};
use pappra_continuity::{Continuity, Selection, TaskReport};
use pappra_hosts::events::trail::{self, Message, Trail};
use pappra_workspace::Workspace;

use crate::text::Section;

const SESSIONS: usize = 2;
const REQUEST_CHARS: usize = 500;
const LISTED_FILES: usize = 20;

pub(super) fn sections(
    context: &Context,
    workspace: &Workspace,
    task: Option<&TaskReport>,
) -> Vec<Section> {
    let task = task.filter(|task| task.dormant.is_none());
    let is_own = |trail: &Trail| context.caller.session.as_ref() == Some(&trail.session);
    let trails = trail::recent(workspace).unwrap_or_default();
    let relevant = trails.iter().filter(|trail| {
        !is_own(trail) && task.is_none_or(|task| goes_beyond(context, workspace, trail, task))
    });
    let since = task.map(|task| task.checkpoint.created_at);
    let mut sections: Vec<_> =
        relevant.take(SESSIONS).map(|trail| section(context, trail, since)).collect();
    // With a task, its drift has named the files.
    if task.is_none() && !sections.is_empty() {
        sections.push(uncommitted(context, workspace));
    }
    sections
}

/// Whether the session worked on this task after its last checkpoint.
fn goes_beyond(context: &Context, workspace: &Workspace, trail: &Trail, task: &TaskReport) -> bool {
    let caller = Caller { host: Some(trail.host), session: Some(trail.session.clone()) };
    let stopped_midway = trail.is_unanswered() && task.checkpoint.author == caller;
    let has_other_task = || {
        let theirs = context.with_caller(caller.clone());
        let selection = Continuity::new(&theirs, workspace).and_then(|it| it.select());
        matches!(selection, Ok(Selection::Active(id)) if id != task.task_id)
    };
    (stopped_midway || trail.last_message_at() > Some(task.checkpoint.created_at))
        && !has_other_task()
}

fn section(context: &Context, trail: &Trail, since: Option<Timestamp>) -> Section {
    let quote = |label: &str, message: &Message, chars| {
        (
            message.at,
            format!("{label}, {}: \"{}\"", message.at.ago(), text::clip(&message.text, chars)),
        )
    };
    // The last request is always quoted: a checkpoint in the middle of a turn does not answer it.
    let mut requests = trail.requests.iter().rev();
    let label = if trail.is_unanswered() { "Request, with no reply seen" } else { "Request" };
    let mut quotes: Vec<_> =
        requests.next().map(|message| quote(label, message, REQUEST_CHARS)).into_iter().collect();
    let is_new = |message: &&Message| Some(message.at) > since;
    quotes.extend(requests.filter(is_new).map(|message| quote("Request", message, REQUEST_CHARS)));
    quotes.extend(
        trail.reply.iter().filter(is_new).map(|message| quote("Reply", message, usize::MAX)),
    );
    quotes.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
    let title = format!(
        "Observed in a {} session and in no checkpoint, newest first",
        context.hosts.title(trail.host)
    );
    Section::new(title, quotes.into_iter().map(|(_, line)| line))
}

fn uncommitted(context: &Context, workspace: &Workspace) -> Section {
    let mut paths = Vec::new();
    for repository in workspace.repositories() {
        match workspace.scan(context, &repository) {
            Ok(tree) => {
                paths.extend(tree.uncommitted().iter().map(|it| repository.shown_path(&it.path)))
            }
            Err(problem) => paths.push(format!("unknown in {}: {problem}", repository.id)),
        }
    }
    let omitted = paths.len().saturating_sub(LISTED_FILES);
    Section { omitted, ..Section::new("Uncommitted files", paths.into_iter().take(LISTED_FILES)) }
}
