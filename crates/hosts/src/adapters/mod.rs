//! What differs between hosts.

mod claude;
mod codex;
mod opencode;
mod pi;

use std::path::{Path, PathBuf};

use pappra_base::{Context, Error, Host, Result};
use serde_json::{Value, json};

use crate::events::{Intent, Kind};
use crate::wiring::{Hook, Part, Target};

pub trait Adapter: Sync {
    fn facts(&self) -> &'static Facts;

    /// The directory of the user's own settings.
    fn user_root(&self, context: &Context) -> Result<PathBuf>;

    /// What an installation consists of, apart from the skill. The first part carries the events.
    fn parts(&self, context: &Context, target: &Target) -> Result<Vec<Part>>;

    /// What the user must still grant before the host runs the wiring, as steps to take.
    fn missing_trust(
        &self,
        _context: &Context,
        _target: &Target,
        _seen_running: bool,
    ) -> Vec<String> {
        Vec::new()
    }

    /// Approvals that the host asks for later, as steps to take.
    fn approvals(&self, _target: &Target) -> Vec<String> {
        Vec::new()
    }

    /// A plugin whose copy of the package lies in `runtime/`, beside its `skills/`.
    fn plugin(&self) -> Plugin;

    /// The commands that register the plugin or marketplace in `dir`, which is a shell word.
    fn registration(&self, dir: &str, marketplace: bool) -> Vec<String>;
}

pub fn adapter(host: Host) -> &'static dyn Adapter {
    match host {
        Host::Claude => &claude::Claude,
        Host::Codex => &codex::Codex,
        Host::Pi => &pi::Pi,
        Host::OpenCode => &opencode::OpenCode,
    }
}

pub struct Facts {
    pub surface: &'static str,
    /// Whether the host loads the addon itself, and so keeps a runtime until it restarts.
    pub in_process: bool,
    /// The directory of a project's settings.
    pub project_dir: &'static str,
    /// The npm packages that ship the host.
    pub packages: &'static [&'static str],
    /// The versions that the host tests run.
    pub tested: &'static [&'static str],
    pub events: &'static [(&'static str, Kind)],
    /// The native event behind each intent, and how it comes about.
    pub intents: [(Intent, &'static str, &'static str); 4],
    /// Where project scope does not reach.
    pub project_gap: &'static str,
    pub reload: &'static str,
    pub limits: &'static [&'static str],
}

pub struct Plugin {
    /// The manifest comes first.
    pub files: Vec<(&'static str, String)>,
    pub hook_config: Option<&'static str>,
    pub has_marketplace: bool,
}

const DESCRIPTION: &str =
    "Keeps a task's decisions, failed attempts and next actions across sessions and hosts";
const CHECKPOINT_SKILL: &str = "skills/pappra-checkpoint/SKILL.md";
const PLUGIN_HOOKS: &str = "hooks/hooks.json";

/// The skill that a user invokes to ask for a checkpoint.
fn checkpoint_skill() -> String {
    format!(
        "---\nname: pappra-checkpoint\ndescription: Save a Pappra checkpoint now\n\
         disable-model-invocation: true\n---\n\n{}\n",
        crate::events::CHECKPOINT_REQUEST
    )
}

/// The manifest, hooks and command that Claude Code and Codex read alike.
fn hook_plugin(host: Host, manifest_extras: Value) -> Vec<(&'static str, String)> {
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
    let command = format!(
        "node \"${{CLAUDE_PLUGIN_ROOT}}/runtime/dist/hosts/hook.cjs\" {host} plugin 2>/dev/null || true"
    );
    let hooks =
        Hook::all(host, &command).into_iter().map(|hook| (hook.event, json!([hook.group()])));
    vec![
        (".claude-plugin/plugin.json", pretty(&manifest)),
        (PLUGIN_HOOKS, pretty(&json!({ "hooks": Value::from_iter(hooks) }))),
        (CHECKPOINT_SKILL, checkpoint_skill()),
    ]
}

/// A loader from `assets/hosts`. Only in user scope may it name this machine's data directory.
fn loader(template: &str, target: &Target) -> String {
    let template = template.replace("\r\n", "\n");
    if target.is_shared() {
        return template;
    }
    let data = json!(target.layout.data.to_string_lossy());
    template.replace("const USER_DATA_DIR = undefined;", &format!("const USER_DATA_DIR = {data};"))
}

fn pretty(value: &Value) -> String {
    format!("{value:#}\n")
}

fn home(context: &Context) -> Result<PathBuf> {
    context.home().ok_or_else(|| {
        Error::unavailable("home_unknown", "cannot tell where the user's home is").hint("set HOME")
    })
}

/// The directory that `variable` names, or else `default` below the home.
fn configured_dir(context: &Context, variable: &str, default: &str) -> Result<PathBuf> {
    match context.env.get(variable) {
        Some(dir) => match dir.strip_prefix("~/") {
            Some(below) => Ok(home(context)?.join(below)),
            None => Ok(context.cwd.join(dir)),
        },
        None => Ok(home(context)?.join(default)),
    }
}

/// A host's own record, for a look at what the user granted. Unreadable means nothing granted.
fn peek_json(path: &Path) -> Value {
    let bytes = crate::wiring::read_settings(path).ok().flatten();
    bytes.and_then(|bytes| pappra_base::json::parse(&bytes, "").ok()).unwrap_or_default()
}
