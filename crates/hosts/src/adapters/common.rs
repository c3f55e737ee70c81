//! Helpers that several hosts' adapters share.

use std::path::{Path, PathBuf};

use pappra_base::{Code, Context, Error, Result};
use serde_json::{Value, json};

use super::HostFacts;
use crate::wiring::{Hook, Target};

pub const DESCRIPTION: &str =
    "Keeps a task's decisions, failed attempts and next actions across sessions and hosts";
pub const CHECKPOINT_SKILL: &str = "skills/pappra-checkpoint/SKILL.md";
pub const PLUGIN_HOOKS: &str = "hooks/hooks.json";

/// The skill that a user invokes to ask for a checkpoint.
pub fn checkpoint_skill() -> String {
    format!(
        "---\nname: pappra-checkpoint\ndescription: Save a Pappra checkpoint now\n\
         disable-model-invocation: true\n---\n\n{}\n",
        crate::events::CHECKPOINT_REQUEST
    )
}

/// The manifest, hooks and command that Claude Code and Codex read alike.
pub fn hook_plugin(facts: &HostFacts, manifest_extras: Value) -> Vec<(&'static str, String)> {
    let mut manifest = json!({
        "name": "pappra",
        "version": pappra_base::VERSION,
        "description": DESCRIPTION,
        "author": { "name": "Pappra" },
        "license": "MIT",
    });
    for (key, value) in manifest_extras.as_object().into_iter().flatten() {
        manifest[key] = value.clone();
    }
    let host = facts.info.name;
    let command = format!(
        "node \"${{CLAUDE_PLUGIN_ROOT}}/runtime/dist/hosts/hook.cjs\" {host} plugin 2>/dev/null || true"
    );
    let hooks =
        Hook::all(facts, &command).into_iter().map(|hook| (hook.event, json!([hook.group()])));
    vec![
        (".claude-plugin/plugin.json", pretty(&manifest)),
        (PLUGIN_HOOKS, pretty(&json!({ "hooks": Value::from_iter(hooks) }))),
        (CHECKPOINT_SKILL, checkpoint_skill()),
    ]
}

/// Fills in a host's `loader.js`. Only in user scope may it name this machine's data directory.
pub fn loader(template: &str, target: &Target) -> String {
    let template = template.replace("\r\n", "\n");
    if target.is_shared() {
        return template;
    }
    let data = json!(target.layout.data.to_string_lossy());
    template.replace("const USER_DATA_DIR = undefined;", &format!("const USER_DATA_DIR = {data};"))
}

/// The listing of a marketplace whose one plugin lies in `pappra/`.
pub fn marketplace_listing() -> (&'static str, String) {
    let listing = json!({
        "name": "pappra-local",
        "description": "Pappra, exported from an installed package",
        "owner": { "name": "Pappra" },
        "plugins": [{ "name": "pappra", "source": "./pappra" }],
    });
    (".claude-plugin/marketplace.json", pretty(&listing))
}

pub fn pretty(value: &Value) -> String {
    format!("{value:#}\n")
}

fn home(context: &Context) -> Result<PathBuf> {
    context.home().ok_or_else(|| {
        Error::unavailable(Code::HomeUnknown, "cannot tell where the user's home is")
            .hint("set HOME")
    })
}

/// The directory that `variable` names, or else `default` below the home.
pub fn configured_dir(context: &Context, variable: &str, default: &str) -> Result<PathBuf> {
    match context.env.get(variable) {
        Some(dir) => match dir.strip_prefix("~/") {
            Some(below) => Ok(home(context)?.join(below)),
            None => Ok(context.cwd.join(dir)),
        },
        None => Ok(home(context)?.join(default)),
    }
}

/// Reads a host's own file to see what the user has granted. An unreadable one gives `null`.
pub fn peek_json(path: &Path) -> Value {
    let bytes = crate::wiring::read_settings(path).ok().flatten();
    bytes.and_then(|bytes| pappra_base::json::parse(&bytes, "").ok()).unwrap_or_default()
}
