//! What a hook does with a host's event: keeps it, and says what the agent should be told.
//!
//! Invariant: a part that fails costs only itself. The brief comes even if nothing can be written,
//! and the failure is left for `doctor`.

mod reminder;
mod trail;

use std::path::PathBuf;
use std::time::Duration;

use pappra_base::{Caller, Context, Diagnostic, Digest, Error, Id, Result, Timestamp};
use pappra_continuity::Continuity;
use pappra_hosts::Host;
use pappra_hosts::events::{
    self, Event, EventKind, Intent, Journal, Origin, Progress, calls, health,
};
use pappra_hosts::runtime::Layout;
use pappra_workspace::Workspace;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::brief::{BRIEF_CHARS, brief};
use crate::postbox::task::{self as questions, Reach};
use crate::tasks::{self, ResumeRequest};
use crate::text::{fenced, story};
use crate::{Operation, Pasteable, guarded};

/// What is left of a hook's second once Node has started and the answer is written.
const WORK_TIME: Duration = Duration::from_millis(700);
/// Waiting for another hook's lock must leave time for the brief.
const RECORD_TIME: Duration = Duration::from_millis(300);

pub(crate) fn operations() -> Vec<Operation> {
    vec![Operation::new("hook.map", map), Operation::new("hook.run", run)]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HookRequest {
    pub host: Host,
    /// The wiring that delivers it; `plugin` if left out.
    pub origin: Option<Origin>,
    /// As the host gave it.
    pub payload: Value,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HookResult {
    schema: &'static str,
    /// `processed`, `duplicate`, or `unsupported` for another event or outside a workspace.
    status: &'static str,
    host: Host,
    event: Option<Intent>,
    /// Present if the host gave the event an id.
    event_key: Option<Digest>,
    duplicate: bool,
    /// For the agent.
    pub context: Option<String>,
    diagnostics: Vec<Diagnostic>,
}

pub fn run(context: &Context, request: HookRequest) -> Result<HookResult> {
    let (host, origin) = (request.host, request.origin.unwrap_or(Origin::Plugin));
    let mut result = HookResult {
        schema: "pappra/host-hook-result/1",
        status: "unsupported",
        host,
        event: None,
        event_key: None,
        duplicate: false,
        context: None,
        diagnostics: Vec::new(),
    };
    let event =
        host.parse_event(&request.payload).inspect_err(|it| note_failure(context, host, it))?;
    // A chat is given only its question, and is no session of the workspace.
    let Some(event) = event.filter(|_| !crate::tools::is_chat(context)) else { return Ok(result) };
    (result.event, result.event_key) = (event.intent, event.id.as_ref().map(|_| event.key));
    let caller = Caller { host: Some(host.id()), session: event.session.clone() };
    // A session may end after its worktree was removed.
    let remaining =
        (event.kind == EventKind::End).then(|| event.cwd.ancestors().find(|dir| dir.exists()));
    let dir = remaining.flatten().unwrap_or(&event.cwd);
    let context = context.in_dir(dir).with_caller(caller).within(WORK_TIME);
    if event.kind == EventKind::ToolCall {
        calls::announce(&context, &event).inspect_err(|it| note_failure(&context, host, it))?;
        return Ok(HookResult { status: "processed", ..result });
    }
    // `doctor` finds a broken workspace by itself, so that failure needs no note.
    let Some(workspace) = Workspace::find(&context)? else { return Ok(result) };

    let mut hook =
        Hook { context: &context, workspace: &workspace, event: &event, problems: Vec::new() };
    let recorded =
        hook.attempt(|| events::record(&context.within(RECORD_TIME), &workspace, &event, origin));
    result.duplicate = matches!(recorded, Some(None));
    result.status = if result.duplicate { "duplicate" } else { "processed" };
    if !result.duplicate {
        result.context = hook.answer(recorded.flatten());
    }
    if let Ok(layout) = Layout::of(&context) {
        hook.attempt(|| health::note_running(&layout, &event, origin, &workspace.root));
        match hook.problems.first() {
            Some(problem) => health::note_failure(&layout, host, Some(&workspace.root), problem),
            None if event.kind == EventKind::Start => {
                health::clear_failure(&layout, host, &workspace.root)
            }
            None => {}
        }
    }
    result.diagnostics =
        hook.problems.into_iter().map(|it| it.into_warning(&event.native)).collect();
    Ok(result)
}

/// Leaves a failure that came before any workspace was known for `doctor`.
pub fn note_failure(context: &Context, host: Host, problem: &Error) {
    if let Ok(layout) = Layout::of(context) {
        health::note_failure(&layout, host, None, problem);
    }
}

struct Hook<'a> {
    context: &'a Context,
    workspace: &'a Workspace,
    event: &'a Event,
    problems: Vec<Error>,
}

impl Hook<'_> {
    fn attempt<T>(&mut self, step: impl FnOnce() -> Result<T>) -> Option<T> {
        guarded(step).map_err(|problem| self.problems.push(problem)).ok()
    }

    fn answer(&mut self, progress: Option<Progress>) -> Option<String> {
        let Self { context, workspace, event, .. } = *self;
        let mut next = progress.clone();
        if event.kind == EventKind::Start && event.source.as_deref() == Some("clear") {
            let bounded = context.within(RECORD_TIME);
            self.attempt(|| Continuity::new(&bounded, workspace)?.succeed_cleared_session());
        }
        let news = self
            .attempt(|| questions::on_event(&context.within(RECORD_TIME), workspace, event.kind))
            .flatten();
        let text = match event.kind {
            EventKind::Start | EventKind::Compact => Some(self.brief(next.as_mut())),
            EventKind::CheckpointRequest => Some(checkpoint_request(event.task.as_ref())),
            EventKind::Prompt if event.intent.is_none() => {
                next.as_mut().and_then(|next| reminder::due(context, workspace, next))
            }
            // Housekeeping waits for a turn's end, when nobody waits for us. Hooks run outside
            // Codex's sandbox, so they can also move on what a checkpoint left inside it.
            EventKind::Reply | EventKind::Interrupted | EventKind::End => {
                self.attempt(|| Continuity::new(context, workspace)?.settle());
                self.attempt(|| events::prune(workspace));
                None
            }
            EventKind::Prompt | EventKind::ToolCall => None,
        };
        if let (Some(session), Some(next), true) = (&event.session, next.clone(), next != progress)
        {
            self.attempt(|| Journal::save_progress(workspace, session, next));
        }
        [news, text].into_iter().flatten().reduce(|news, text| format!("{news}\n{text}"))
    }

    fn brief(&mut self, progress: Option<&mut Progress>) -> String {
        let Self { context, workspace, event, .. } = *self;
        let named = event.task.clone().and_then(|id| {
            let request = ResumeRequest { task_id: Some(id), ..Default::default() };
            tasks::resume_within(context, request, Reach::ThisMachine).ok()
        });
        if let Some(named) = named {
            return fenced(
                &story::page(&named.packet, &named.diagnostics, &Pasteable::new(context)),
                BRIEF_CHARS,
            );
        }
        let told = brief(context, workspace, |packet| trail::sections(context, workspace, packet));
        if let Some(progress) = progress {
            progress.told_of = told.packet.as_ref().map(reminder::code_state);
        }
        told.text
    }
}

fn checkpoint_request(task: Option<&Id>) -> String {
    let named = task.map(|id| format!(" The task is `{id}`.")).unwrap_or_default();
    format!("{}{named}", events::CHECKPOINT_REQUEST)
}

#[derive(Serialize, JsonSchema)]
struct MappedHook {
    /// Absent for an event that has no intent.
    input: Option<HostHookInput>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct HostHookInput {
    schema: &'static str,
    host: Host,
    event: Intent,
    native_event: String,
    event_id: Option<String>,
    session_id: Option<String>,
    cwd: PathBuf,
    root: Option<PathBuf>,
    task_id: Option<Id>,
    source: Option<String>,
    observed_at: Timestamp,
}

fn map(context: &Context, request: HookRequest) -> Result<MappedHook> {
    let input = request.host.parse_event(&request.payload)?.and_then(|event| {
        Some(HostHookInput {
            schema: "pappra/host-hook-input/1",
            host: event.host,
            event: event.intent?,
            root: Workspace::find(&context.in_dir(&event.cwd)).ok().flatten().map(|it| it.root),
            native_event: event.native,
            event_id: event.id,
            session_id: event.session,
            cwd: event.cwd,
            task_id: event.task,
            source: event.source,
            observed_at: Timestamp::now(),
        })
    });
    Ok(MappedHook { input })
}
