//! What is asked, of whom, and on which files.

use std::path::PathBuf;

use pappra_base::json::{self, Record};
use pappra_base::{Code, Digest, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CollaborationGoal")]
pub struct Goal {
    pub task_id: String,
    pub subtask_id: String,
    pub attempt: u32,
    pub phase: Phase,
    pub objective: String,
    pub acceptance: Vec<String>,
    pub prompt: String,
    pub coordinator: Coordinator,
    pub assignee: Assignee,
    pub resources: Vec<Resource>,
    pub required: Requirements,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preferred: Option<Requirements>,
}

impl Record for Goal {
    const SCHEMA: &'static str = "pappra/collaboration-goal/1";
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "CollaborationPhase")]
pub enum Phase {
    Discovery,
    Implementation,
    Review,
    Handoff,
    Fix,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Coordinator {
    pub agent_id: String,
    pub session_id: String,
    pub harness: String,
    pub owner_epoch: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Assignee {
    pub agent_id: String,
    pub session_id: String,
    pub harness: String,
    pub cwd: PathBuf,
    pub surface: String,
    pub configuration_id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CollaborationResource")]
pub struct Resource {
    pub path: PathBuf,
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ClaimAccess")]
pub enum Access {
    Read,
    Write,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Requirements {
    pub skills: Vec<RequiredSkill>,
    pub tools: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RequiredSkill {
    pub id: String,
    pub bundle_digest: Digest,
}

impl Goal {
    pub fn may_write(&self) -> bool {
        self.resources.iter().any(|resource| resource.access == Access::Write)
    }

    /// Names the first value that is out of bounds.
    pub(crate) fn check(&self) -> Result<()> {
        let require = |holds: bool, pointer: &str, rule: &str| match holds {
            true => Ok(()),
            false => Err(json::invalid_at(Code::GoalInvalid, "the goal", pointer, rule)),
        };
        let Self { coordinator: from, assignee: to, .. } = self;
        let criteria = self.acceptance.iter();
        let texts = [
            ("/objective", &self.objective, 4000),
            ("/prompt", &self.prompt, 20_000),
            ("/coordinator/agent_id", &from.agent_id, 128),
            ("/coordinator/session_id", &from.session_id, 256),
            ("/coordinator/harness", &from.harness, 64),
            ("/assignee/agent_id", &to.agent_id, 128),
            ("/assignee/session_id", &to.session_id, 256),
            ("/assignee/harness", &to.harness, 64),
            ("/assignee/surface", &to.surface, 64),
            ("/assignee/configuration_id", &to.configuration_id, 128),
        ];
        for (pointer, text, limit) in
            texts.into_iter().chain(criteria.map(|it| ("/acceptance", it, 1000)))
        {
            require(
                (1..=limit).contains(&text.chars().count()),
                pointer,
                &format!("needs 1 to {limit} characters"),
            )?;
        }
        for (pointer, id) in [("/task_id", &self.task_id), ("/subtask_id", &self.subtask_id)] {
            require(
                is_id(id),
                pointer,
                "needs up to 128 letters, digits, `.`, `_` and `-`, the first a letter or digit",
            )?;
        }
        require((1..=1000).contains(&self.attempt), "/attempt", "must be 1 to 1000")?;
        require(from.owner_epoch > 0, "/coordinator/owner_epoch", "must be at least 1")?;
        require((1..=32).contains(&self.acceptance.len()), "/acceptance", "needs 1 to 32 items")?;
        require((1..=32).contains(&self.resources.len()), "/resources", "needs 1 to 32 items")?;
        require(
            self.resources.iter().all(|it| it.path.is_absolute()),
            "/resources",
            "each path must be absolute",
        )?;
        require(
            to.cwd.is_absolute() && to.cwd.is_dir(),
            "/assignee/cwd",
            "must be the absolute path of a directory",
        )?;
        let is_bounded = |it: &Requirements| it.skills.len() <= 16 && it.tools.len() <= 32;
        require(is_bounded(&self.required), "/required", "may have 16 skills and 32 tools")?;
        require(
            self.preferred.iter().all(is_bounded),
            "/preferred",
            "may have 16 skills and 32 tools",
        )
    }
}

/// These may be twice as long as Pappra's other ids.
fn is_id(id: &str) -> bool {
    id.len() <= 128
        && id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}
