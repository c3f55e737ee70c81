//! Builds or updates the index when asked to.

use std::path::PathBuf;

use pappra_base::{Advice, Context, Diagnostic, Digest, Id, Result};
use pappra_workspace::Workspace;
use pappra_workspace::config::GraphProvider;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::checkout::Checkout;
use crate::codegraph::CodeGraph;
use crate::health::{Health, HealthState, Identity};
use crate::index::{Index, Source};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "CodePrepareRequest")]
pub struct PrepareRequest {
    /// Needed only where the workspace has several.
    pub repository_id: Option<String>,
    /// Overrides the workspace's `code.graph`.
    pub graph: Option<GraphProvider>,
    /// Without it, only the plan is returned.
    #[serde(default)]
    pub apply: bool,
    /// Parses every file again.
    #[serde(default)]
    pub rebuild: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "CodePrepareResult")]
pub struct PrepareResponse {
    pub schema: &'static str,
    pub ok: bool,
    pub status: PrepareStatus,
    pub plan: Plan,
    pub health: Health,
    pub next_action: Option<Advice>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "CodePrepareStatus")]
pub enum PrepareStatus {
    Planned,
    Ready,
    /// Files changed while it was being built.
    Partial,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "CodePreparePlan")]
pub struct Plan {
    pub schema: &'static str,
    pub repository_id: Id,
    pub identity_digest: Digest,
    pub action: PrepareAction,
    pub index_path: PathBuf,
    /// The external command to run. Empty for the built-in engine.
    pub command: Vec<String>,
    pub mutates: bool,
    pub reasons: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "CodePrepareAction")]
pub enum PrepareAction {
    None,
    Init,
    Sync,
    Rebuild,
}

pub fn prepare(
    context: &Context,
    workspace: &Workspace,
    request: PrepareRequest,
) -> Result<PrepareResponse> {
    Checkout::with(
        context,
        workspace,
        request.repository_id.as_deref(),
        request.graph,
        |checkout| {
            let (plan, health) = if checkout.uses_codegraph() {
                external(&checkout, &request)?
            } else {
                built_in(&checkout, &request)?
            };
            let status = match health.state {
                _ if !request.apply => PrepareStatus::Planned,
                HealthState::Ready => PrepareStatus::Ready,
                _ => PrepareStatus::Partial,
            };
            let is_due = status == PrepareStatus::Partial || (!request.apply && plan.mutates);
            let command = if request.rebuild && !request.apply {
                "prepare --apply --rebuild"
            } else {
                "prepare --apply"
            };
            Ok(PrepareResponse {
                schema: "pappra/code-prepare-result/1",
                ok: status != PrepareStatus::Partial,
                status,
                plan,
                health,
                next_action: is_due.then(|| format!("run {}", checkout.command(command)).into()),
                diagnostics: Vec::new(),
            })
        },
    )
}

fn built_in(checkout: &Checkout, request: &PrepareRequest) -> Result<(Plan, Health)> {
    let sources = Source::all(&checkout.tree);
    let mut index = Index::open(checkout.workspace, &checkout.repository);
    index.verify();
    let mut plan = Plan::new(checkout, &Health::of(&index, &sources), request.rebuild, index.dir());
    if request.apply {
        if request.rebuild {
            index.clear()?;
        }
        index.complete(checkout.context, &checkout.tree, &sources, true)?;
        index.write_failure.take().map_or(Ok(()), Err)?;
        index.tidy(&sources);
        plan.index_path = index.dir();
    }
    Ok((plan, Health::of(&index, &sources)))
}

fn external(checkout: &Checkout, request: &PrepareRequest) -> Result<(Plan, Health)> {
    let engine = CodeGraph::open(checkout);
    engine.check_usable()?;
    let before = engine.health();
    let mut plan = Plan::new(checkout, &before, request.rebuild, engine.index_dir());
    plan.command = CodeGraph::command_line(plan.action);
    if request.apply && plan.mutates {
        engine.run(plan.action)?;
        return Ok((plan, engine.health()));
    }
    Ok((plan, before))
}

impl Plan {
    fn new(checkout: &Checkout, health: &Health, rebuild: bool, index_path: PathBuf) -> Self {
        let action = match health.state {
            HealthState::Missing => PrepareAction::Init,
            _ if rebuild => PrepareAction::Rebuild,
            HealthState::Ready => PrepareAction::None,
            HealthState::Stale => PrepareAction::Sync,
            HealthState::Unsupported => PrepareAction::Rebuild,
        };
        Self {
            schema: "pappra/code-prepare-plan/1",
            repository_id: checkout.repository.id.clone(),
            identity_digest: Identity::of(checkout, health).digest(),
            action,
            index_path,
            command: Vec::new(),
            mutates: action != PrepareAction::None,
            reasons: health.reasons.clone(),
        }
    }
}
