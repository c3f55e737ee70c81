//! Codex: command hooks, each of which the user must trust, and an MCP server.

use std::path::{Path, PathBuf};

use pappra_base::{Context, Digest, Host, Result, real_path, text};
use pappra_tree::Git;
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item};

use super::{Adapter, CHECKPOINT_SKILL, Facts, PLUGIN_HOOKS, Plugin};
use crate::events::{Intent, Kind};
use crate::wiring::{Content, Hook, Part, Server, Target, our_handlers, read_settings};

pub struct Codex;

static FACTS: Facts = Facts {
    surface: "codex-hooks",
    in_process: false,
    project_dir: ".codex",
    packages: &["@openai/codex"],
    tested: &["0.177.3"],
    events: &[
        ("SessionStart", Kind::Start),
        ("UserPromptSubmit", Kind::Prompt),
        ("Stop", Kind::Reply),
        ("Interrupt", Kind::Halt),
        ("SessionEnd", Kind::End),
    ],
    intents: [
        (Intent::Startup, "SessionStart", "source startup or clear"),
        (Intent::Resume, "SessionStart", "source resume or fork"),
        (Intent::Compact, "SessionStart", "source compact"),
        (Intent::CheckpointRequest, "UserPromptSubmit", "$pappra-checkpoint"),
    ],
    project_gap: "a new worktree gets the tools and the skill only once .codex is committed",
    reload: "start Codex, or restart it",
    limits: &[
        "`codex exec` skips a hook that is not trusted, and says nothing",
        "moving a hook within hooks.json withdraws its trust",
    ],
};

impl Adapter for Codex {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn user_root(&self, context: &Context) -> Result<PathBuf> {
        super::configured_dir(context, "CODEX_HOME", ".codex")
    }

    fn parts(&self, _: &Context, target: &Target) -> Result<Vec<Part>> {
        Ok(vec![
            target
                .part("hooks.json", Content::Hooks(Hook::all(Host::Codex, &target.hook_command()))),
            target.part("config.toml", Content::TomlServer(Server::of(target))),
            target.part(CHECKPOINT_SKILL, Content::file(super::checkpoint_skill())),
        ])
    }

    /// Having seen one hook run says nothing of the others, so the record always decides.
    fn missing_trust(&self, context: &Context, target: &Target, _: bool) -> Vec<String> {
        let config = self.user_config(context).unwrap_or_default();
        // Codex files a worktree's trust under the main checkout.
        let git = Git::open(context, target.project_root()).filter(|_| target.is_shared());
        let main = git.as_ref().and_then(|git| git.dirs.common.parent());
        let roots = [Some(target.project_root()), main];
        let mut steps = Vec::new();
        let is_trusted = |dir: &Path| {
            let level = lookup(&config, &["projects", &dir.to_string_lossy(), "trust_level"]);
            level.and_then(Item::as_str) == Some("trusted")
        };
        if target.is_shared()
            && !roots.iter().flatten().flat_map(|root| root.ancestors()).any(is_trusted)
        {
            steps.push("start `codex` here, and say that you trust this project".into());
        }
        let file = target.host_root.join("hooks.json");
        let mut names = vec![file.clone()];
        names.extend(real_path(&target.host_root).map(|dir| dir.join("hooks.json")));
        names.extend(main.map(|main| main.join(".codex/hooks.json")));
        let settings = super::peek_json(&file);
        let handlers = our_handlers(&settings);
        let is_granted = |found: &crate::wiring::Handler| {
            let event = snake_case(found.event);
            names.iter().any(|file| {
                let key = format!("{}:{event}:{}:{}", file.display(), found.group, found.index);
                let state = |field| lookup(&config, &["hooks", "state", &key, field]);
                state("enabled").and_then(Item::as_bool) != Some(false)
                    && state("trusted_hash").and_then(Item::as_str)
                        == Some(&trust_hash(&event, found.value))
            })
        };
        if handlers.is_empty() || !handlers.iter().all(is_granted) {
            steps.push("start `codex`, enter /hooks, and trust each of Pappra's hooks".into());
        }
        steps
    }

    fn plugin(&self) -> Plugin {
        // Codex expands no variable in a server's arguments, and starts it where `cwd` says.
        let mut files =
            super::hook_plugin(Host::Codex, json!({ "mcpServers": "./codex-mcp.json" }));
        let server =
            json!({ "command": "node", "args": ["./runtime/dist/cli/main.js", "mcp"], "cwd": "." });
        files.push((".codex-plugin/plugin.json", files[0].1.clone()));
        files.push((
            "codex-mcp.json",
            super::pretty(&json!({ "mcpServers": { "pappra": server } })),
        ));
        Plugin { files, hook_config: Some(PLUGIN_HOOKS), has_marketplace: true }
    }

    fn registration(&self, dir: &str, marketplace: bool) -> Vec<String> {
        if !marketplace {
            return vec!["pappra host bundle --host codex --marketplace".into()];
        }
        vec![
            format!("codex plugin marketplace add {dir}"),
            "codex plugin add pappra@pappra-local".into(),
        ]
    }
}

impl Codex {
    fn user_config(&self, context: &Context) -> Option<DocumentMut> {
        let bytes = read_settings(&self.user_root(context).ok()?.join("config.toml")).ok()??;
        text::decode(&bytes).parse().ok()
    }
}

fn lookup<'a>(config: &'a DocumentMut, path: &[&str]) -> Option<&'a Item> {
    path.iter().try_fold(config.as_item(), |item, key| item.get(key))
}

/// What Codex stores when the user trusts a hook: a digest of its definition, with sorted keys.
fn trust_hash(event: &str, handler: &Value) -> String {
    let (command, timeout) = (&handler["command"], &handler["timeout"]);
    let handler =
        json!({ "async": false, "command": command, "timeout": timeout, "type": "command" });
    Digest::of(json!({ "event_name": event, "hooks": [handler] }).to_string()).to_string()
}

fn snake_case(name: &str) -> String {
    let parts = name.char_indices().flat_map(|(at, c)| {
        (at > 0 && c.is_uppercase()).then_some('_').into_iter().chain([c.to_ascii_lowercase()])
    });
    parts.collect()
}
