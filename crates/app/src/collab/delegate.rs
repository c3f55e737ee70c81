//! The one-liner: builds the goal, runs it, and says what really happened.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pappra_base::files::{self, Access as FileAccess};
use pappra_base::{
    Context, Diagnostic, Error, Id, RelPath, Result, Timestamp, Uuid, limits, secrets, text,
};
use pappra_collab::{
    Access, Assignee, Attempt, Card, Coordinator, Goal, Outcome, Phase, Requirements, Resource,
};
use pappra_continuity::{CheckpointInput, ValidateRequest, Validated};
use pappra_hosts::Host;
use pappra_tree::Version;
use pappra_workspace::Workspace;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Controller;
use crate::brief::brief;
use crate::tasks;

const REQUEST_CHARS: usize = 10_000;
const DEFAULT_SECONDS: u32 = 1800;
const LISTED_FILES: usize = 500;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DelegateRequest {
    pub to: Host,
    pub request: String,
    /// The files and directories that the worker may change. With none it can only read.
    #[serde(default)]
    pub write: Vec<PathBuf>,
    /// Runs the workspace's validation commands afterwards.
    #[serde(default)]
    pub validate: bool,
    /// 1800 unless given.
    pub timeout_seconds: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delegated {
    /// Only if it completed.
    pub ok: bool,
    pub status: Outcome,
    pub answer: Option<String>,
    /// Why it did not complete.
    pub reason: Option<String>,
    pub host: Host,
    pub session_id: Option<String>,
    /// The task on which the outcome was recorded.
    pub task_id: Option<Id>,
    /// What changed while it ran, by anyone; at most 500. `null` if that could not be seen.
    pub changed_files: Option<Vec<String>>,
    /// Those of them that no write claim covers.
    pub outside_claims: Vec<String>,
    pub validation: Option<Validated>,
    pub domain_root: PathBuf,
    pub prepared_file: PathBuf,
    pub diagnostics: Vec<Diagnostic>,
}

pub fn delegate(context: &Context, request: DelegateRequest) -> Result<Delegated> {
    limits::at_most("the request", request.request.chars().count(), REQUEST_CHARS, "characters")?;
    if request.request.trim().is_empty() {
        return Err(Error::invalid("text_empty", "the request is empty")
            .hint("say what the worker should do"));
    }
    let workspace = Workspace::open(context)?;
    let writable = request
        .write
        .iter()
        .map(|path| claimable(&workspace, context, path))
        .collect::<Result<Vec<_>>>()?;
    let card = super::probe::recent_card(&context.in_dir(&workspace.root), request.to)?;
    let told = brief(context, &workspace, |_| Vec::new());
    let task_id =
        told.packet.filter(|packet| packet.dormant.is_none()).map(|packet| packet.task_id);
    let prompt = prompt(&request.request, &writable, task_id.as_ref().map(|_| &*told.text));
    let goal =
        goal(context, &workspace, &card, task_id.as_ref(), &request.request, prompt, &writable)?;

    let domain = super::default_domain(context)?;
    files::create_dirs(&domain, FileAccess::Private)?;
    let prepared = pappra_collab::prepare(context, goal, &domain, Timestamp::now())?.prepared;
    let attempt = Attempt::open(context, &prepared.file())?;
    let access = if writable.is_empty() { "read-only" } else { "with write access" };
    context.progress(&format!(
        "delegating to {}, {access}, in the domain {}",
        request.to.title(),
        domain.display()
    ));
    let before = snapshot(context, &workspace);
    let launched = context
        .check()
        .and_then(|()| Controller::Host(request.to).launch(context, &attempt, &card));
    let worker = launched
        .inspect_err(|_| _ = pappra_collab::release(&context.detached(), &prepared.file()))?;
    let seconds = request.timeout_seconds.unwrap_or(DEFAULT_SECONDS);
    let timed = context.within(Duration::from_secs(seconds.into()));
    let finish = pappra_collab::conclude(&timed, &attempt, &*worker)?;
    attempt.report(context, &finish)?;

    let mut diagnostics = Vec::new();
    if secrets::mask(&request.request) != request.request {
        let message = format!(
            "something in the request looked like a secret, and was sent as {}",
            secrets::MASK
        );
        diagnostics.push(Diagnostic::warning("secret_masked", "request", message));
    }
    let changed = before
        .and_then(|before| Ok(differences(&before, &snapshot(&context.detached(), &workspace)?)));
    let changed =
        changed.map_err(|problem| diagnostics.push(problem.into_warning("changed files"))).ok();
    let is_claimed = |path: &&String| writable.iter().any(|claim| claim.contains(path));
    if !finish.has_stopped() {
        let kept = pappra_collab::claims(&domain)?
            .into_iter()
            .find(|it| it.prepared_file == prepared.file());
        let warning = Diagnostic::warning(
            "worker_not_stopped",
            request.to,
            "the worker was not seen to stop, so its claims are kept",
        );
        diagnostics.extend(kept.map(|claim| warning.hint(claim.release_advice())));
    }
    let mut result = Delegated {
        ok: finish.status == Outcome::Completed,
        status: finish.status,
        answer: finish.outputs.first().and_then(|it| it.as_str()).map(Into::into),
        reason: finish.reason,
        host: request.to,
        session_id: finish.session_id,
        task_id,
        outside_claims: changed
            .iter()
            .flatten()
            .filter(|it| !is_claimed(it))
            .take(LISTED_FILES)
            .cloned()
            .collect(),
        changed_files: changed.map(|all| all.into_iter().take(LISTED_FILES).collect()),
        validation: None,
        domain_root: prepared.domain_root.clone(),
        prepared_file: prepared.file(),
        diagnostics,
    };
    if let Err(problem) = record(&context.detached(), &request.request, &result) {
        result.task_id = None;
        result.diagnostics.push(problem.into_warning("the task"));
    }
    if request.validate && result.ok {
        let validated = tasks::validate(context, ValidateRequest::default());
        result.validation =
            validated.map_err(|it| result.diagnostics.push(it.into_warning("validation"))).ok();
    }
    Ok(result)
}

/// `path` is as the user typed it, from their own directory.
fn claimable(workspace: &Workspace, context: &Context, path: &Path) -> Result<RelPath> {
    let named = pappra_base::real_path(&context.cwd)?.join(path);
    let named = pappra_base::real_path(&named).unwrap_or(named);
    let below = RelPath::between(&workspace.root, &named).ok_or_else(|| {
        Error::invalid("path_outside_root", format!("{} is outside the workspace", path.display()))
            .hint("name a path inside it")
    })?;
    below.inside(&workspace.root)?;
    for repository in workspace.repositories_touched_by(&below) {
        repository
            .require_write(&format!("a claim on `{below}` would let the worker change it"))?;
    }
    Ok(below)
}

fn prompt(request: &str, writable: &[RelPath], brief: Option<&str>) -> String {
    let paths: Vec<_> = writable.iter().map(RelPath::as_str).collect();
    let access = match paths.is_empty() {
        true => "Change no files.".into(),
        false => format!("Change files only in: {}.", paths.join(", ")),
    };
    // The request never comes first: a host would take a leading slash for one of its commands.
    let brief = brief.map(|text| format!("\n\n{text}")).unwrap_or_default();
    format!("Do this one delegated request, and end with your answer. {access}\n\n{request}{brief}")
}

fn goal(
    context: &Context,
    workspace: &Workspace,
    card: &Card,
    task: Option<&Id>,
    request: &str,
    prompt: String,
    writable: &[RelPath],
) -> Result<Goal> {
    let caller = workspace.caller(context)?;
    let write = |path: &RelPath| {
        Ok(Resource { path: path.inside(&workspace.root)?, access: Access::Write })
    };
    let resources = match writable {
        [] => vec![Resource { path: workspace.root.clone(), access: Access::Read }],
        paths => paths.iter().map(write).collect::<Result<_>>()?,
    };
    // One record each keeps a task's record from growing, and two workspaces' tasks apart.
    let id = format!("{}-{:.8}", task.map_or("request", Id::as_str), Uuid::random().to_string());
    Ok(Goal {
        task_id: id,
        subtask_id: "delegate".into(),
        attempt: 1,
        phase: if writable.is_empty() { Phase::Discovery } else { Phase::Implementation },
        objective: text::clip(&secrets::mask(request), 4000).into(),
        acceptance: vec!["The worker gives a final answer to the request".into()],
        prompt: secrets::mask(&prompt).into(),
        coordinator: Coordinator {
            agent_id: "coordinator".into(),
            session_id: caller.session.unwrap_or("unknown".into()),
            harness: caller.host.map_or("unknown".into(), |host| host.to_string()),
            owner_epoch: 1,
        },
        assignee: Assignee {
            agent_id: card.agent_id.clone(),
            session_id: card.session_id.clone(),
            harness: card.harness.clone(),
            cwd: card.cwd.clone(),
            surface: card.surface.clone(),
            configuration_id: card.configuration_id.clone(),
        },
        resources,
        required: Requirements { skills: Vec::new(), tools: vec!["prompt".into()] },
        preferred: None,
    })
}

type Snapshot = BTreeMap<String, Version>;

fn snapshot(context: &Context, workspace: &Workspace) -> Result<Snapshot> {
    let mut all = Snapshot::new();
    for repository in workspace.repositories().iter().filter(|it| it.root.is_ok()) {
        let tree = workspace.scan(context, repository)?;
        all.extend(
            tree.files().iter().map(|file| (repository.shown_path(&file.path), file.version())),
        );
    }
    Ok(all)
}

fn differences(before: &Snapshot, after: &Snapshot) -> Vec<String> {
    let gone = before.keys().filter(|path| !after.contains_key(*path));
    let differing =
        after.iter().filter(|(path, now)| before.get(*path) != Some(now)).map(|(path, _)| path);
    let mut paths: Vec<_> = gone.chain(differing).cloned().collect();
    paths.sort();
    paths
}

/// A checkpoint with one note: a decision if it completed, else a failed attempt.
fn record(context: &Context, request: &str, result: &Delegated) -> Result<()> {
    let Some(task_id) = result.task_id.clone() else { return Ok(()) };
    let mut note = format!(
        "Delegated to {}: \"{}\". Outcome: {}",
        result.host.title(),
        text::clip(request, 300),
        result.status.word()
    );
    note.extend(result.reason.as_ref().map(|why| format!(" ({})", text::clip(why, 200))));
    let changed = result.changed_files.as_ref().filter(|files| !files.is_empty());
    note.extend(changed.map(|files| format!(". Changed: {}", text::clip(&files.join(", "), 400))));
    let mut input = CheckpointInput { task_id: Some(task_id), ..Default::default() };
    if result.ok { &mut input.decisions } else { &mut input.attempted }.push(note);
    tasks::checkpoint(context, input).map(drop)
}
