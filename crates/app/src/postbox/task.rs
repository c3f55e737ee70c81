//! Joins questions to tasks: what a resume shows of them, and what a session inherits and is told.
//!
//! Invariant: from a hook, a remote inbox is never called. What was last heard from it stands in.

use pappra_base::text::clip;
use pappra_base::{Context, Diagnostic, Result};
use pappra_continuity::TaskReport;
use pappra_hosts::events::EventKind;
use pappra_postbox::agent::{Agent, Report, Standing, TaskQuestion, TaskQuestions};
use pappra_postbox::{AgentState, Client, TaskRef};
use pappra_workspace::Workspace;

use super::{client_in, is_in_use};
use crate::Pasteable;
use crate::text::{Page, Section, fenced, story};

const NEWS_CHARS: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    ThisMachine,
    Network,
}

/// A failure costs only the questions, and is the warning that comes back.
pub fn questions_of(
    context: &Context,
    workspace: &Workspace,
    task: &TaskReport,
    reach: Reach,
) -> (Vec<TaskQuestion>, Option<Diagnostic>) {
    let ask = || {
        if !is_in_use(context)? {
            return Ok((Vec::new(), None));
        }
        let task = TaskRef { task_id: task.task_id.clone(), objective: task.objective.clone() };
        let client = Client::new(context, Agent::here(context, Some(workspace), Some(task))?)?
            .without_retries();
        let fresh =
            (reach == Reach::Network || !client.is_remote()).then(|| task_questions(&client));
        let (questions, doubt) = match fresh {
            Some(Ok(questions)) => (questions, None),
            Some(Err(problem)) if !client.is_remote() => return Err(problem),
            unheard => {
                let old = Diagnostic::warning(
                    "postbox_not_asked",
                    "postbox",
                    "Questions are as last heard from the remote inbox; a resume asks it again",
                );
                let doubt = unheard
                    .and_then(Result::err)
                    .map_or(old, |problem| problem.into_warning("postbox"));
                (client.recall(&task_key(&client)).unwrap_or_default(), Some(doubt))
            }
        };
        Ok((questions, doubt))
    };
    crate::guarded(ask)
        .unwrap_or_else(|problem| (Vec::new(), Some(problem.into_warning("postbox"))))
}

pub(super) fn task_questions(client: &Client) -> Result<Vec<TaskQuestion>> {
    let Some(task) = &client.agent.task else { return Ok(Vec::new()) };
    let questions = client.call(TaskQuestions { task: task.task_id.clone() })?;
    client.remember(&task_key(client), &questions);
    Ok(questions)
}

fn task_key(client: &Client) -> String {
    format!("task {:?}", client.agent.task.as_ref().map(|task| &task.task_id))
}

pub(super) fn standing_key(client: &Client) -> String {
    format!("standing {:?}", client.agent.owner)
}

/// What hooks have told the agent, which a remote inbox learns only from the watcher.
pub(super) fn told_by_hooks(client: &Client) -> Vec<String> {
    client.is_remote().then(|| client.recall(&told_key(client))).flatten().unwrap_or_default()
}

fn told_key(client: &Client) -> String {
    format!("told {:?}", client.agent.owner)
}

/// The caller's session gets its task's open questions: all if it took the task, else those of sessions that are gone.
pub fn inherit(context: &Context, takes_task: bool) -> Option<Diagnostic> {
    let inherit = || match is_in_use(context)? {
        true => super::client(context)?
            .without_retries()
            .call(Report { takes_task, ..Report::default() })
            .map(drop),
        false => Ok(()),
    };
    crate::guarded(inherit).err().map(|problem| problem.into_warning("postbox"))
}

/// Tells the postbox of a host's event, and gives what the agent has not yet been told.
pub fn on_event(
    context: &Context,
    workspace: &Workspace,
    kind: EventKind,
) -> Result<Option<String>> {
    if context.caller.session.is_none() || !is_in_use(context)? {
        return Ok(None);
    }
    let client = client_in(context, Some(workspace))?;
    if kind == EventKind::End {
        super::chat::relay::end(&client);
        client.prune();
    }
    let state = match kind {
        EventKind::Prompt => Some(AgentState::Working),
        EventKind::Start | EventKind::Reply | EventKind::Interrupted => Some(AgentState::Idle),
        _ => None,
    };
    let mut standing: Standing = match client.is_remote() {
        true => client.recall(&standing_key(&client)).unwrap_or_default(),
        false => {
            client.call(Report { state, has_ended: kind == EventKind::End, ..Report::default() })?
        }
    };
    let mut told = told_by_hooks(&client);
    told.retain(|id| standing.notices.iter().any(|it| it.question_id == *id));
    standing.notices.retain(|it| !told.contains(&it.question_id));
    // A task's brief has its decisions already.
    let is_bare_brief =
        matches!(kind, EventKind::Start | EventKind::Compact) && client.agent.task.is_none();
    if !(kind == EventKind::Prompt || is_bare_brief) || standing.notices.is_empty() {
        return Ok(None);
    }
    let notices = standing.notices;
    told.extend(notices.iter().map(|it| it.question_id.clone()));
    match client.is_remote() {
        // A host may hold a brief back until the next prompt, so the agent still has to be woken.
        _ if is_bare_brief => {}
        true => client.remember(&told_key(&client), &told),
        false => _ = client.call(Report { told, ..Report::default() })?,
    }
    let lines = notices.into_iter().map(|it| clip(&story::question_line(&it), 600).into_owned());
    let lead = Pasteable::new(context)
        .advice("Read each whole with get_answer, or `pappra postbox show <id>`.");
    let page = Page {
        sections: vec![Section::new("Your questions that were resolved", lines)],
        ..Page::of([lead])
    };
    Ok(Some(fenced(&page, NEWS_CHARS)))
}
