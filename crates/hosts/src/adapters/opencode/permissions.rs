//! The variables that limit what a headless OpenCode may do, in the spelling of its major version.

use pappra_base::files::{self, Access};
use pappra_base::{Code, Context, Error, Result, json};
use serde_json::{Map, Value, json};

use crate::headless::{Confinement, Launch, items};
use crate::wiring::{Probe, detect};

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
/// An agent of our own, since the user's settings for a built-in one would outrank ours.
pub const AGENT: &str = "pappra-chat";

pub fn variables(context: &Context, launch: &Launch) -> Result<Vec<(&'static str, String)>> {
    if launch.may_write {
        return Ok(Vec::new());
    }
    let given = json::parse(context.env.get(CONFIG).unwrap_or("{}").as_bytes(), CONFIG)?;
    let mut config: Map<_, _> = json::convert(given, CONFIG)?;
    // The two majors spell permissions differently, and a wrong guess might allow writing.
    let version =
        detect(context, super::FACTS.info.name.parse()?, Probe::Run).version.ok_or_else(|| {
            Error::unavailable(
                Code::HostVersionUnknown,
                "cannot tell OpenCode's version, so cannot make it read-only",
            )
            .hint("check that `opencode --version` works")
        })?;
    let is_v1 = version.starts_with("1.");
    let mut variables = Vec::new();
    match &launch.confinement {
        None => deny_writing(&mut config, is_v1),
        Some(confinement) => {
            confine(&mut config, is_v1, launch, confinement)?;
            // Version 2 keeps sign-ins in that database too, and without them would turn to a hosted model.
            variables.extend([
                ("OPENCODE_DB", ":memory:".into()),
                ("OPENCODE_DISABLE_FREE_MODELS", "1".into()),
            ]);
        }
    }
    variables.push((CONFIG, Value::from(config).to_string()));
    Ok(variables)
}

/// Its `plan` agent can still write through the shell, so permissions are denied instead.
fn deny_writing(config: &mut Map<String, Value>, is_v1: bool) {
    if is_v1 {
        let mut rules =
            config.get("permission").and_then(Value::as_object).cloned().unwrap_or_default();
        for action in ["edit", "bash"] {
            rules.shift_remove(action);
            rules.insert(action.into(), "deny".into());
        }
        config.insert("permission".into(), rules.into());
    } else {
        let denials = ["edit", "shell"].map(|action| rule(action, "deny"));
        let rules =
            config.get("permissions").into_iter().flat_map(items).cloned().chain(denials).collect();
        config.insert("permissions".into(), rules);
    }
}

fn confine(
    config: &mut Map<String, Value>,
    is_v1: bool,
    launch: &Launch,
    confinement: &Confinement,
) -> Result<()> {
    let Confinement { instructions, tools, modules, model, .. } = confinement;
    let effects = [("*", "deny")].into_iter().chain(tools.iter().map(|tool| (*tool, "allow")));
    let plugin = modules.join("opencode/chat.js");
    config.extend([("default_agent".into(), AGENT.into()), ("share".into(), "disabled".into())]);
    config.extend(model.iter().map(|model| ("model".into(), model.as_str().into())));
    if is_v1 {
        let permission: Map<_, _> =
            effects.map(|(action, effect)| (action.into(), effect.into())).collect();
        let agent = json!({ "mode": "primary", "prompt": instructions, "permission": permission });
        config.insert("agent".into(), json!({ AGENT: agent, "title": { "disable": true } }));
        config.insert("plugin".into(), json!([plugin.to_string_lossy()]));
        return Ok(());
    }
    let permissions: Vec<_> = effects.map(|(action, effect)| rule(action, effect)).collect();
    let agent = json!({ "mode": "primary", "system": instructions, "permissions": permissions });
    config.insert("agents".into(), json!({ AGENT: agent, "title": { "disabled": true } }));
    let loader = format!("export {{ default }} from {};\n", json!(plugin.to_string_lossy()));
    files::write(
        &launch.cwd.join(".opencode/plugins/pappra-chat.js"),
        loader.as_bytes(),
        Access::Private,
    )
}

fn rule(action: &str, effect: &str) -> Value {
    json!({ "action": action, "resource": "*", "effect": effect })
}
