//! `doctor`: every capability's checks, gathered. It writes nothing and runs nothing.

use std::path::PathBuf;

use pappra_base::{Check, CheckStatus, Context, Error, Result, Severity, Timestamp};
use pappra_continuity::Continuity;
use pappra_hosts::{runtime, wiring};
use pappra_knowledge::Knowledge;
use pappra_workspace::{BoundRuntime, Workspace};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::workspace::WorkspaceRoot;
use crate::{Empty, Operation, Pasteable, guarded};

pub(crate) fn operations() -> Vec<Operation> {
    vec![Operation::new("doctor", doctor)]
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct DoctorRequest {
    /// The time to put on the report.
    pub now: Option<Timestamp>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DoctorReport {
    pub ok: bool,
    pub schema: &'static str,
    pub generated_at: Timestamp,
    pub requested_root: PathBuf,
    pub workspace: WorkspaceRoot,
    pub runtime: DoctorRuntime,
    pub scope: DoctorScope,
    pub checks: Vec<Check>,
    pub summary: DoctorSummary,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DoctorRuntime {
    target_version: Option<String>,
    machine_runtime: Option<BoundRuntime>,
    data_dir: Option<PathBuf>,
    passive_status: Option<runtime::State>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DoctorScope {
    checked: Vec<String>,
    not_checked: Vec<&'static str>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DoctorSummary {
    /// `ok`, `needs_attention` or `blocked`.
    pub status: &'static str,
    pub exit_code: u8,
    pub counts: CheckCounts,
    pub next_actions: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct CheckCounts {
    ok: usize,
    warning: usize,
    error: usize,
    unknown: usize,
    partial: usize,
    unsupported: usize,
}

pub fn doctor(context: &Context, request: DoctorRequest) -> Result<DoctorReport> {
    let found = crate::workspace::root(context, Empty {})?;
    let workspace = Workspace::open(context);
    let mut checks = Vec::new();
    let mut contribute = |id, run: &dyn Fn() -> Result<Vec<Check>>| {
        checks.extend(
            guarded(run)
                .unwrap_or_else(|problem| vec![Check::error(id, "Could not check", problem)]),
        );
    };
    let root = |workspace_root: &PathBuf| {
        Check::ok("workspace.root", "Workspace", workspace_root.display().to_string())
    };
    match (&workspace, &found.config_path) {
        (Ok(workspace), _) => {
            contribute("workspace.root", &|| {
                Ok([
                    vec![root(&workspace.root)],
                    pappra_workspace::checks::checks(context, workspace),
                ]
                .concat())
            });
            contribute("tasks.store", &|| Ok(Continuity::new(context, workspace)?.checks()));
            contribute("knowledge.catalog", &|| Ok(Knowledge::new(context, workspace).checks()));
            contribute("code.index", &|| crate::code::checks(context, workspace));
            contribute("collab.claims", &|| crate::collab::checks(context, &workspace.root));
            contribute("runtime.references", &|| {
                Ok(workspace.machine.runtime.iter().map(bound_runtime).collect())
            });
        }
        (Err(problem), Some(path)) => contribute("workspace.config", &|| {
            Ok(found
                .root
                .iter()
                .map(root)
                .chain(
                    [Check::error("workspace.config", "Configuration", problem.clone()).of(path)],
                )
                .collect())
        }),
        (Err(problem), None) => contribute("workspace.root", &|| {
            Ok(vec![Check::error("workspace.root", "Workspace", problem.clone())])
        }),
    }
    let (passive_status, runtime_checks) = runtime::checks(context);
    contribute("runtime.state", &|| Ok(runtime_checks.clone()));
    contribute("postbox.store", &|| crate::postbox::checks(context));
    contribute("host", &|| Ok(wiring::checks(context, found.root.as_deref())));

    let pasteable = Pasteable::new(context);
    checks.iter_mut().for_each(|check| pasteable.all(&mut check.next_actions));
    let summary = summarise(&checks);
    let workspace = workspace.ok();
    let mut checked: Vec<_> = checks.iter().map(|check| check.id.clone()).collect();
    checked.dedup();
    Ok(DoctorReport {
        ok: summary.exit_code == 0,
        schema: "pappra/doctor-report/1",
        generated_at: request.now.unwrap_or_else(Timestamp::now),
        requested_root: context.cwd.clone(),
        workspace: found,
        runtime: DoctorRuntime {
            target_version: workspace
                .as_ref()
                .map(|workspace| workspace.config.runtime_version.clone()),
            machine_runtime: workspace.and_then(|workspace| workspace.machine.runtime),
            data_dir: context.data_dir().ok(),
            passive_status,
        },
        scope: DoctorScope {
            checked,
            not_checked: vec!["whether validation commands pass", "whether a host is running"],
        },
        checks,
        summary,
    })
}

fn bound_runtime(bound: &BoundRuntime) -> Check {
    let (id, title) = ("runtime.references", "Bound runtime");
    if bound.executable.exists() {
        return Check::ok(id, title, &bound.version);
    }
    let problem = Error::not_found(
        "runtime_binding_stale",
        format!("this checkout is bound to runtime {}, which is gone", bound.version),
    );
    Check::warning(id, title, problem.hint("run `pappra runtime install --bind --apply`"))
}

fn summarise(checks: &[Check]) -> DoctorSummary {
    let count = |status| checks.iter().filter(|check| check.status == status).count();
    let findings: Vec<_> = checks.iter().filter(|check| check.severity != Severity::Info).collect();
    let mut next_actions: Vec<String> = Vec::new();
    for action in findings.iter().flat_map(|check| &check.next_actions) {
        if !next_actions.contains(action) {
            next_actions.push(action.clone());
        }
    }
    DoctorSummary {
        status: match (count(CheckStatus::Error), findings.len()) {
            (0, 0) => "ok",
            (0, _) => "needs_attention",
            _ => "blocked",
        },
        exit_code: u8::from(!findings.is_empty()),
        counts: CheckCounts {
            ok: count(CheckStatus::Ok),
            warning: count(CheckStatus::Warning),
            error: count(CheckStatus::Error),
            unknown: count(CheckStatus::Unknown),
            partial: count(CheckStatus::Partial),
            unsupported: count(CheckStatus::Unsupported),
        },
        next_actions,
    }
}
