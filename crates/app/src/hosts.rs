//! The `host` operations.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pappra_base::{Context, Result};
use pappra_hosts::Host;
use pappra_hosts::wiring::{
    self, Applied, Bundle, Capabilities, Detection, Plan, Probe, Scope, Support, Target,
    Verification, VerificationStatus,
};
use pappra_workspace::{Whereabouts, locate};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Empty, Operation, Pasteable};

const INTEGRATION: &str = "pappra/host-integration/1";

pub(crate) fn operations() -> Vec<Operation> {
    let own = [
        Operation::new("host.support", support),
        Operation::new("host.describe", describe),
        Operation::new("host.plan", plan),
        Operation::new("host.install", install),
        Operation::new("host.uninstall", uninstall),
        Operation::new("host.verify", verify),
        Operation::new("host.bundle", bundle),
    ];
    own.into_iter().chain(crate::hook::operations()).chain(crate::tools::operations()).collect()
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HostRequest {
    pub host: Host,
    /// To install, `project`. Otherwise the scope that is installed, `project` first.
    pub scope: Option<Scope>,
    /// Where the host's project settings lie, if not in their usual place.
    pub host_root: Option<PathBuf>,
    /// Taken instead of the version that is detected.
    pub host_version: Option<String>,
    pub mode: Option<HostMode>,
    /// Without it, nothing is written.
    #[serde(default)]
    pub apply: bool,
    /// Backs up and replaces what was edited.
    #[serde(default)]
    pub force: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum HostMode {
    ProjectSettings,
    /// Always refused, with the commands that register a plugin.
    Plugin,
}

impl HostRequest {
    fn target_in(&self, context: &Context, scope: Scope) -> Result<Target> {
        let root = match locate(&context.cwd)? {
            Whereabouts::Found(location) => Some(location.root),
            _ => None,
        };
        Target::new(context, self.host, scope, root.as_deref(), self.host_root.as_deref())
    }

    fn target_to_install(&self, context: &Context) -> Result<Target> {
        if self.mode == Some(HostMode::Plugin) {
            return Err(wiring::plugin_refusal(context, self.host));
        }
        self.target_in(context, self.scope.unwrap_or(Scope::Project))
    }

    fn installed_target(&self, context: &Context) -> Result<Target> {
        if let Some(scope) = self.scope {
            return self.target_in(context, scope);
        }
        let [project, user] =
            [Scope::Project, Scope::User].map(|scope| self.target_in(context, scope));
        let is_installed =
            |it: &Result<Target>| it.as_ref().is_ok_and(|it| wiring::is_installed(context, it));
        if is_installed(&user) && !is_installed(&project) { user } else { project.or(user) }
    }

    fn detection(&self, context: &Context) -> Detection {
        match &self.host_version {
            Some(stated) => Detection {
                executable: wiring::find(context, self.host),
                version: Some(stated.clone()),
            },
            None => wiring::detect(context, self.host, Probe::Run),
        }
    }
}

/// A result under the schema name that beta.10 gave it.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Result")]
pub struct Named<T> {
    pub ok: bool,
    schema: &'static str,
    #[serde(flatten)]
    pub body: T,
}

#[derive(Serialize, JsonSchema)]
struct SupportTable {
    hosts: BTreeMap<&'static str, Support>,
}

fn support(_: &Context, _: Empty) -> Result<SupportTable> {
    Ok(SupportTable {
        hosts: Host::all().map(|host| (host.name(), wiring::support(host))).collect(),
    })
}

pub fn describe(context: &Context, request: HostRequest) -> Result<Named<Capabilities>> {
    let body =
        wiring::describe(context, &request.installed_target(context)?, request.detection(context));
    Ok(Named { ok: true, schema: "pappra/host-capabilities/1", body })
}

pub fn plan(context: &Context, request: HostRequest) -> Result<Named<Plan>> {
    let body = wiring::plan(context, &request.target_to_install(context)?, request.force)?;
    Ok(Named { ok: true, schema: INTEGRATION, body })
}

pub fn install(context: &Context, request: HostRequest) -> Result<Named<Applied>> {
    let target = request.target_to_install(context)?;
    let mut body = match request.apply {
        true => wiring::install(context, &target, request.force)?,
        false => Applied::planned(wiring::plan(context, &target, request.force)?),
    };
    Pasteable::new(context).all(&mut body.steps);
    Ok(Named { ok: body.is_ok(), schema: INTEGRATION, body })
}

pub fn uninstall(context: &Context, request: HostRequest) -> Result<Named<Applied>> {
    let target = request.installed_target(context)?;
    let body = match request.apply {
        true => wiring::uninstall(context, &target, request.force)?,
        false => Applied::planned(wiring::plan_removal(context, &target, request.force)?),
    };
    Ok(Named { ok: body.is_ok(), schema: INTEGRATION, body })
}

pub fn verify(context: &Context, request: HostRequest) -> Result<Named<Verification>> {
    let mut body =
        wiring::verify(context, &request.installed_target(context)?, request.detection(context))?;
    let pasteable = Pasteable::new(context);
    pasteable.all(&mut body.next_actions);
    body.checks.iter_mut().for_each(|check| check.detail = pasteable.advice(&check.detail));
    Ok(Named {
        ok: body.status == VerificationStatus::Verified,
        schema: "pappra/host-verification/1",
        body,
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HostBundleRequest {
    pub host: Host,
    /// An empty directory or an earlier export. By default one in the data directory.
    pub out: Option<PathBuf>,
    /// Nests the plugin in a marketplace of its own.
    #[serde(default)]
    pub marketplace: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct HostBundled {
    command: &'static str,
    action: &'static str,
    #[serde(flatten)]
    pub bundle: Bundle,
}

pub fn bundle(context: &Context, request: HostBundleRequest) -> Result<HostBundled> {
    let bundle =
        wiring::bundle(context, request.host, request.out.as_deref(), request.marketplace)?;
    Ok(HostBundled { command: "host", action: "bundle", bundle })
}
