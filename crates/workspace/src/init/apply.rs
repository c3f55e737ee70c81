//! Carries a plan out. A kill midway leaves whole files, and running `init` again finishes the job.

use pappra_base::files::{self, Access};
use pappra_base::json::Record;
use pappra_base::{
    Code, Context, Diagnostic, Digest, Error, Lock, RelPath, Result, limits, real_path,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::{ExternalAction, Plan};
use crate::{
    CONFIG_FILE, Config, ConfigSource, LOCAL_IGNORE_FILE, Location, MACHINE_FILE, Workspace,
};

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "InitApplied")]
pub struct Applied {
    pub ok: bool,
    pub status: ApplyStatus,
    pub applied_files: Vec<RelPath>,
    pub pending_external_actions: Vec<ExternalAction>,

    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "InitApplyStatus")]
pub enum ApplyStatus {
    Applied,
    ExternalActionsPending,
    NoChanges,
}

pub fn apply(context: &Context, plan: &Plan) -> Result<Applied> {
    let context = &context.in_dir(real_path(&plan.workspace_root)?);
    let workspace = planned_workspace(context, plan)?;
    let local = workspace.writable_local()?;
    let _lock = Lock::acquire(context, &local.join("init.lock"))?;

    let mut writes = Vec::new();
    for file in &plan.files {
        let path = file.path.inside(&workspace.root)?;
        let before = files::read(&path, limits::JSON_BYTES)?;
        match before.as_ref().map(Digest::of) {
            Some(digest) if digest == file.next_digest => {}
            digest if digest == file.expected_before_digest => writes.push((file, path, before)),
            _ => {
                let message = format!(
                    "{} changed after the plan was made, so nothing was written",
                    file.path
                );
                return Err(
                    Error::conflict(Code::PlanStale, message).hint("run `pappra init` again")
                );
            }
        }
    }
    let mut diagnostics = Vec::new();
    for (file, path, before) in writes {
        if let Some(before) = before {
            let backup =
                local.join("backups").join(plan.plan_id.to_string()).join(file.path.as_str());
            files::write(&backup, &before, Access::Private)?;
            let message = format!("the earlier {} is kept at {}", file.path, backup.display());
            diagnostics.push(Diagnostic::info(Code::BackupMade, backup.display(), message));
        }
        let access =
            if file.path.as_str() == CONFIG_FILE { Access::Shared } else { Access::Private };
        files::write(&path, file.content.as_bytes(), access)?;
    }
    Workspace::open(context)?.save_machine()?;

    let status = match (plan.external_actions.is_empty(), plan.files.is_empty()) {
        (false, _) => ApplyStatus::ExternalActionsPending,
        (true, false) => ApplyStatus::Applied,
        (true, true) => ApplyStatus::NoChanges,
    };
    Ok(Applied {
        ok: true,
        status,
        applied_files: plan.files.iter().map(|file| file.path.clone()).collect(),
        pending_external_actions: plan.external_actions.clone(),

        diagnostics,
    })
}

/// A plan may have passed through a script, so it is checked like any other input.
fn planned_workspace(context: &Context, plan: &Plan) -> Result<Workspace> {
    for file in &plan.files {
        if ![CONFIG_FILE, MACHINE_FILE, LOCAL_IGNORE_FILE].contains(&file.path.as_str())
            || Digest::of(&file.content) != file.next_digest
        {
            let message = format!("the plan's entry for {} is not one that `init` made", file.path);
            return Err(Error::invalid(Code::PlanInvalid, message).hint("make a new plan"));
        }
    }
    let Some(file) = plan.files.iter().find(|file| file.path.as_str() == CONFIG_FILE) else {
        return Workspace::open(context);
    };
    let root = context.cwd.clone();
    let location = Location {
        config_path: root.join(CONFIG_FILE),
        root,
        config_source: ConfigSource::Own,
        stand_in: None,
    };
    Workspace::with_config(
        context,
        location,
        Config::from_bytes(file.content.as_bytes(), "the plan")?,
    )
}
