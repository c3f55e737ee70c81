//! OpenCode 1 and 2: one plugin that loads the addon in-process. No settings file is touched.

use std::path::PathBuf;

use pappra_base::{Context, Result, VERSION};
use serde_json::json;

use super::{Adapter, DESCRIPTION, Facts, Plugin};
use crate::events::{CHECKPOINT_REQUEST, Intent, Kind};
use crate::wiring::{Content, Part, Target};

pub struct OpenCode;

const LOADER: &str = include_str!("../../../../assets/hosts/opencode.js");

static FACTS: Facts = Facts {
    surface: "opencode-plugin",
    in_process: true,
    project_dir: ".opencode",
    packages: &["@opencode/cli", "opencode-ai"],
    tested: &["1.19.5", "2.2.5"],
    events: &[
        ("session.start", Kind::Start),
        ("session.compacted", Kind::Compact),
        ("prompt", Kind::Prompt),
        ("session.idle", Kind::Reply),
        ("dispose", Kind::End),
    ],
    intents: [
        (Intent::Startup, "session.start", "the first prompt of a new session"),
        (Intent::Resume, "session.start", "the first prompt of an earlier session"),
        (Intent::Compact, "session.compacted", "manual or automatic"),
        (Intent::CheckpointRequest, "prompt", "/pappra-checkpoint"),
    ],
    project_gap: "a new worktree gets the plugin only once .opencode is committed",
    reload: "start OpenCode, or restart it (in version 2, after `opencode service stop`)",
    limits: &[
        "OpenCode has no event for a session's start or end: the plugin takes the first prompt and its own unloading",
        "while version 2's background service runs, a finished session is idle, not ended",
    ],
};

impl Adapter for OpenCode {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn user_root(&self, context: &Context) -> Result<PathBuf> {
        match context.env.path("OPENCODE_CONFIG_DIR") {
            Some(dir) => Ok(dir),
            None => {
                Ok(super::configured_dir(context, "XDG_CONFIG_HOME", ".config")?.join("opencode"))
            }
        }
    }

    fn parts(&self, _: &Context, target: &Target) -> Result<Vec<Part>> {
        let command = format!(
            "---\ndescription: Save a Pappra checkpoint now\n---\n\n{CHECKPOINT_REQUEST}\n"
        );
        Ok(vec![
            target.part("plugins/pappra.js", Content::file(super::loader(LOADER, target))),
            target.part("commands/pappra-checkpoint.md", Content::file(command)),
        ])
    }

    fn plugin(&self) -> Plugin {
        let manifest = json!({
            "name": "@phyzess/pappra-opencode",
            "version": VERSION,
            "description": DESCRIPTION,
            "license": "MIT",
            "type": "module",
            "main": "./index.js",
        });
        let index = "import { createOpenCodePlugin } from \"./runtime/dist/hosts/opencode.js\";\n\n\
                     export default createOpenCodePlugin();\n";
        let files = vec![("package.json", super::pretty(&manifest)), ("index.js", index.into())];
        Plugin { files, hook_config: None, has_marketplace: false }
    }

    fn registration(&self, dir: &str, _: bool) -> Vec<String> {
        vec![format!("mkdir -p .opencode/plugins && cp -R {dir} .opencode/plugins/pappra")]
    }
}
