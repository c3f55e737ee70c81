//! Pi: an extension that loads the addon in-process.

use std::path::PathBuf;

use pappra_base::{Context, Result, VERSION};
use serde_json::json;

use super::{Adapter, DESCRIPTION, Facts, Plugin};
use crate::events::{Intent, Kind};
use crate::wiring::{Content, Part, Target};

pub struct Pi;

const LOADER: &str = include_str!("../../../../assets/hosts/pi.js");
const EXTENSION: &str = "extensions/pappra/index.ts";

static FACTS: Facts = Facts {
    surface: "pi-extension",
    in_process: true,
    project_dir: ".pi",
    packages: &["@earendil-works/pi-coding-agent"],
    tested: &["1.10.0"],
    events: &[
        ("session_start", Kind::Start),
        ("session_compact", Kind::Compact),
        ("before_agent_start", Kind::Prompt),
        ("pappra-checkpoint", Kind::CheckpointRequest),
        ("agent_settled", Kind::Reply),
        ("session_shutdown", Kind::End),
    ],
    intents: [
        (Intent::Startup, "session_start", "a session without messages"),
        (Intent::Resume, "session_start", "a session with messages"),
        (Intent::Compact, "session_compact", "manual or automatic"),
        (Intent::CheckpointRequest, "pappra-checkpoint", "/pappra-checkpoint [task]"),
    ],
    project_gap: "Pi reads .pi only in the directory where it starts: not from a subdirectory, and in a new worktree only once it is committed",
    reload: "start Pi, or enter /reload in it",
    limits: &[
        "a headless run skips a project's extensions unless the project is trusted or it is given -a",
    ],
};

impl Adapter for Pi {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn user_root(&self, context: &Context) -> Result<PathBuf> {
        super::configured_dir(context, "PI_CODING_AGENT_DIR", ".pi/agent")
    }

    fn parts(&self, _: &Context, target: &Target) -> Result<Vec<Part>> {
        Ok(vec![target.part(EXTENSION, Content::file(super::loader(LOADER, target)))])
    }

    fn missing_trust(&self, context: &Context, target: &Target, seen_running: bool) -> Vec<String> {
        if !target.is_shared() || seen_running {
            return Vec::new();
        }
        let peek = |name| self.user_root(context).map(|dir| super::peek_json(&dir.join(name)));
        let decisions = peek("trust.json").unwrap_or_default();
        let nearest = (target.project_root().ancestors())
            .find_map(|dir| decisions[&*dir.to_string_lossy()].as_bool());
        let by_default =
            || peek("settings.json").is_ok_and(|it| it["defaultProjectTrust"] == "always");
        let step = "start `pi` here, and say that you trust this project";
        if nearest.unwrap_or_else(by_default) { Vec::new() } else { vec![step.into()] }
    }

    fn plugin(&self) -> Plugin {
        let manifest = json!({
            "name": "@phyzess/pappra-pi",
            "version": VERSION,
            "description": DESCRIPTION,
            "license": "MIT",
            "type": "module",
            "pi": { "extensions": [format!("./{EXTENSION}")], "skills": ["./skills"] },
        });
        let index = "import { createPiExtension } from \"./runtime.mjs\";\n\n\
                     export default (pi) => createPiExtension(pi);\n";
        let runtime = "export { createPiExtension } from \"../../runtime/dist/hosts/pi.js\";\n";
        let files = vec![
            ("package.json", super::pretty(&manifest)),
            (EXTENSION, index.into()),
            ("extensions/pappra/runtime.mjs", runtime.into()),
        ];
        Plugin { files, hook_config: None, has_marketplace: false }
    }

    fn registration(&self, dir: &str, _: bool) -> Vec<String> {
        vec![format!("pi install {dir}")]
    }
}
