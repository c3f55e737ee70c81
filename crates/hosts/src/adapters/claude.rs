//! Claude Code: command hooks in its settings, and an MCP server.

use std::path::PathBuf;

use pappra_base::{Context, Host, Result};
use serde_json::json;

use super::{Adapter, CHECKPOINT_SKILL, Facts, PLUGIN_HOOKS, Plugin};
use crate::events::{Intent, Kind};
use crate::wiring::{Content, Hook, Part, Server, Target};

pub struct Claude;

static FACTS: Facts = Facts {
    surface: "claude-hooks",
    in_process: false,
    project_dir: ".claude",
    packages: &["@anthropic-ai/claude-code"],
    tested: &["2.1.358"],
    events: &[
        ("SessionStart", Kind::Start),
        ("UserPromptSubmit", Kind::Prompt),
        // The MCP server outlives `/clear` and never enters a worktree; this event knows better.
        ("PreToolUse", Kind::ToolCall),
        ("Stop", Kind::Reply),
        ("StopFailure", Kind::Halt),
        ("SessionEnd", Kind::End),
    ],
    intents: [
        (Intent::Startup, "SessionStart", "source startup or clear"),
        (Intent::Resume, "SessionStart", "source resume or fork"),
        (Intent::Compact, "SessionStart", "source compact"),
        (Intent::CheckpointRequest, "UserPromptSubmit", "/pappra-checkpoint"),
    ],
    project_gap: "a new worktree gets the tools and the skill only once they are committed",
    reload: "start Claude Code, or restart it",
    limits: &[
        "Claude Code asks before each tool call until mcp__pappra is allowed",
        "an interrupted turn sends no event, so its session counts as working until the next one",
    ],
};

impl Adapter for Claude {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn user_root(&self, context: &Context) -> Result<PathBuf> {
        super::configured_dir(context, "CLAUDE_CONFIG_DIR", ".claude")
    }

    fn parts(&self, context: &Context, target: &Target) -> Result<Vec<Part>> {
        let hooks = || Content::Hooks(Hook::all(Host::Claude, &target.hook_command()));
        let server = Content::JsonServer(Server::of(target));
        let mut parts = vec![target.part("settings.json", hooks())];
        if target.is_shared() {
            // Only the local file is read from a subdirectory or a new worktree. Claude Code runs
            // a command that stands in both just once.
            parts.push(target.part("settings.local.json", hooks()));
            parts.push(Part { path: target.project_root().join(".mcp.json"), content: server });
        } else {
            parts.push(Part { path: state_file(context)?, content: server });
        }
        parts.push(target.part(CHECKPOINT_SKILL, Content::file(super::checkpoint_skill())));
        Ok(parts)
    }

    fn missing_trust(&self, context: &Context, target: &Target, seen_running: bool) -> Vec<String> {
        if !target.is_shared() || seen_running {
            return Vec::new();
        }
        let state = state_file(context).map(|path| super::peek_json(&path)).unwrap_or_default();
        let is_trusted = target.project_root().ancestors().any(|dir| {
            let key = dir.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            state["projects"][key]["hasTrustDialogAccepted"] == true
        });
        let step = "start `claude` here, and say that you trust this folder";
        if is_trusted { Vec::new() } else { vec![step.into()] }
    }

    fn approvals(&self, target: &Target) -> Vec<String> {
        let server =
            target.is_shared().then_some("approve the MCP server `pappra` when Claude Code asks");
        let tools = "allow Pappra's tools when Claude Code first asks, or add `mcp__pappra` under /permissions";
        server.into_iter().chain([tools]).map(Into::into).collect()
    }

    fn plugin(&self) -> Plugin {
        let mut files = super::hook_plugin(Host::Claude, json!({}));
        let main = "${CLAUDE_PLUGIN_ROOT}/runtime/dist/cli/main.js";
        let server = json!({ "command": "node", "args": [main, "mcp", "--workspace-only"], "alwaysLoad": true });
        files.push((".mcp.json", super::pretty(&json!({ "mcpServers": { "pappra": server } }))));
        Plugin { files, hook_config: Some(PLUGIN_HOOKS), has_marketplace: true }
    }

    fn registration(&self, dir: &str, marketplace: bool) -> Vec<String> {
        if !marketplace {
            return vec![format!("claude --plugin-dir {dir}")];
        }
        vec![
            format!("claude plugin marketplace add {dir}"),
            "claude plugin install pappra@pappra-local".into(),
        ]
    }
}

/// Holds the user's MCP servers and the folders that they trust.
fn state_file(context: &Context) -> Result<PathBuf> {
    Ok(super::configured_dir(context, "CLAUDE_CONFIG_DIR", "")?.join(".claude.json"))
}
