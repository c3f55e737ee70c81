//! What Codex's own tools did.

use pappra_workspace::activity::{Activity, CommandStatus};
use serde_json::Value;

use crate::events::tools;

pub const OBSERVED: &str = "Bash|apply_patch|update_plan";

pub fn activity(payload: &Value) -> Option<Activity> {
    let input = &payload["tool_input"];
    let response = payload["tool_response"].as_str().unwrap_or_default();
    match payload["tool_name"].as_str()? {
        // A hook gets a command's output, but not its exit code.
        "Bash" => tools::ran(&input["command"], CommandStatus::Unknown, response),
        "apply_patch" if response.contains("Success.") => tools::patched(&input["command"]),
        "update_plan" => tools::planned(&input["plan"], "step"),
        _ => None,
    }
}
