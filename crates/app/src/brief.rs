//! What an agent is told when its session starts.

use pappra_base::{Context, text::clip, text::one_line};
use pappra_continuity::{Continuity, TaskReport, TaskSummary};
use pappra_workspace::Workspace;

use crate::text::{Page, Section, fenced, story};
use crate::{Pasteable, docs, guarded, tasks};

pub const BRIEF_CHARS: usize = 6000;
/// When there is nothing to hand over.
const EMPTY_BRIEF_CHARS: usize = 400;

pub struct Brief {
    /// Fenced as data, and within its budget.
    pub text: String,
    pub task: Option<TaskReport>,
}

/// Never fails: what cannot be read is said in the text. `more` gives further sections, which rank below the task's own.
pub fn brief(
    context: &Context,
    workspace: &Workspace,
    more: impl FnOnce(Option<&TaskReport>) -> Vec<Section>,
) -> Brief {
    let pasteable = Pasteable::new(context);
    let status = guarded(|| tasks::status_of(context, workspace));
    let handoff = status.as_ref().ok().and_then(|status| status.handoff.as_ref());
    let task = handoff.map(|handoff| &handoff.task);
    let mut page = match (&status, handoff) {
        (Err(problem), _) => Page::of([format!(
            "Tasks could not be read: {}",
            clip(&one_line(&problem.message), 150)
        )]),
        (_, Some(handoff)) if handoff.task.dormant.is_some() => {
            Page::of([story::dormant_line(&handoff.task)])
        }
        (Ok(status), Some(handoff)) => story::page(handoff, &status.diagnostics, &pasteable),
        (Ok(status), None) => no_task(&status.candidates),
    };
    page.sections.extend(guarded(|| Ok(more(task))).unwrap_or_default());
    let active = task.filter(|task| task.dormant.is_none());
    page.sections
        .extend(active.and_then(|task| guarded(|| docs::related(context, workspace, task)).ok()));
    if let (Some(task), Ok(continuity)) = (active, Continuity::new(context, workspace)) {
        continuity.remember_shown(&task.task_id, &task.notes);
    }
    let has_news =
        active.is_some() || page.sections.iter().any(|section| !section.items.is_empty());
    let budget = if has_news { BRIEF_CHARS } else { EMPTY_BRIEF_CHARS };
    Brief {
        text: fenced(&page, budget),
        task: status.ok().and_then(|status| Some(status.handoff?.task)),
    }
}

fn no_task(candidates: &[TaskSummary]) -> Page {
    if candidates.is_empty() {
        return Page::of(["No task is active. For work that may outlast this session, save a checkpoint with a task id and an objective.".into()]);
    }
    let ids: Vec<_> = candidates.iter().map(|task| task.task_id.as_str()).collect();
    Page::of([format!(
        "No task is active. If the request continues one, resume it by id. Open tasks: {}",
        ids.join(", ")
    )])
}
