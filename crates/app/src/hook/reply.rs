//! What the agent is told for each kind of event.

use pappra_base::{Digest, Id};
use pappra_continuity::reminder::{ReminderState, UnsavedWork};
use pappra_continuity::{Continuity, TaskReport};
use pappra_hosts::events::{self, EventKind, Journal, Progress};
use pappra_postbox::Network;
use serde_json::Value;
use tracing::debug;

use super::{Hook, RECORD_TIME, trail};
use crate::Pasteable;
use crate::brief::{BRIEF_CHARS, brief};
use crate::postbox::task as questions;
use crate::tasks::{self, ResumeRequest};
use crate::text::{fenced, story};

impl Hook<'_> {
    /// `progress` is `None` if the event could not be recorded.
    pub(super) fn reply(&mut self, progress: Option<Progress>) -> Option<String> {
        let Self { context, workspace, event, .. } = *self;
        if event.kind == EventKind::Start && event.source.as_deref() == Some("clear") {
            let bounded = context.within(RECORD_TIME);
            self.attempt(|| Continuity::new(&bounded, workspace)?.succeed_cleared_session());
        }
        let news = self
            .attempt(|| questions::on_event(&context.within(RECORD_TIME), workspace, event.kind));
        let text = match event.kind {
            EventKind::Start | EventKind::Compact => Some(self.brief(progress)),
            EventKind::CheckpointRequest => Some(checkpoint_request(event.task.as_ref())),
            EventKind::Prompt => self.reminder(progress),
            // Nobody waits for a hook at the end of a turn, so housekeeping is done then. A hook runs
            // outside the host's sandbox, so it can also move checkpoints from there to the store.
            EventKind::Reply | EventKind::Interrupted | EventKind::End | EventKind::ToolCall => {
                self.attempt(|| Continuity::new(context, workspace)?.settle());
                self.attempt(|| events::prune(workspace));
                debug!("nothing to say: the end of a turn or a session is only recorded");
                None
            }
        };
        let parts = [news.flatten(), text].into_iter().flatten();
        parts
            .reduce(|news, text| format!("{news}\n{text}"))
            .inspect(|text| debug!("said {} bytes", text.len()))
    }

    fn brief(&mut self, progress: Option<Progress>) -> String {
        let Self { context, workspace, event, .. } = *self;
        if let Some(id) = &event.task {
            let request = ResumeRequest { task_id: Some(id.clone()), ..Default::default() };
            match tasks::resume_within(context, request, Network::Forbidden) {
                Ok(named) => {
                    let page =
                        story::page(&named.handoff, &named.diagnostics, &Pasteable::new(context));
                    return fenced(&page, BRIEF_CHARS);
                }
                Err(problem) => debug!("the named task cannot be resumed: {problem}"),
            }
        }
        let brief = brief(context, workspace, |task| trail::sections(context, workspace, task));
        if let Some(progress) = progress {
            self.update_reminder_state(progress, |state| {
                state.briefed_code_state = brief.task.as_ref().map(code_state);
            });
        }
        brief.text
    }

    fn reminder(&mut self, progress: Option<Progress>) -> Option<String> {
        let Self { context, workspace, event, .. } = *self;
        if event.intent.is_some() {
            debug!("no reminder: the prompt itself asks for a checkpoint");
            return None;
        }
        let Some(progress) = progress else {
            debug!("no reminder: the session's prompts could not be counted");
            return None;
        };
        let scan = || {
            let status = tasks::status_of(context, workspace);
            let task =
                status.inspect_err(|it| debug!("tasks cannot be read: {it}")).ok()?.handoff?.task;
            task.dormant.is_none().then(|| unsaved_work(&task))
        };
        let prompt = progress.prompts;
        let reminder =
            self.update_reminder_state(progress, |state| state.on_prompt(context, prompt, scan));
        reminder.inspect_err(|reason| debug!("no reminder: {reason:?}")).ok()
    }

    /// The state lies in the session's journal, and is written only if `change` changed it.
    fn update_reminder_state<T>(
        &mut self,
        progress: Progress,
        change: impl FnOnce(&mut ReminderState) -> T,
    ) -> T {
        let Self { workspace, event, .. } = *self;
        let before: ReminderState =
            serde_json::from_value(progress.reminder_state.into()).unwrap_or_default();
        let mut state = before.clone();
        let result = change(&mut state);
        if state != before
            && let Some(session) = &event.session
            && let Ok(Value::Object(reminder_state)) = serde_json::to_value(state)
        {
            let progress = Progress { prompts: progress.prompts, reminder_state };
            self.attempt(|| Journal::save_progress(workspace, session, progress));
        }
        result
    }
}

fn checkpoint_request(task: Option<&Id>) -> String {
    let named = task.map(|id| format!(" The task is `{id}`.")).unwrap_or_default();
    format!("{}{named}", events::CHECKPOINT_REQUEST)
}

fn unsaved_work(task: &TaskReport) -> UnsavedWork {
    let counts = task.code_drift.repositories.iter().filter_map(|it| it.counts.as_ref());
    UnsavedWork {
        task: task.task_id.clone(),
        checkpoint_at: task.checkpoint.created_at,
        changed_files: counts.map(|counts| counts.total).sum(),
        code_state: code_state(task),
    }
}

fn code_state(task: &TaskReport) -> Digest {
    let repositories = task.code_drift.repositories.iter();
    let states: Vec<_> =
        repositories.map(|it| (&it.current_head, &it.current_patch_digest)).collect();
    Digest::of(serde_json::to_vec(&states).unwrap_or_default())
}
