//! A task's `task.json`: every attempt, and how far it has come.

use pappra_base::json::Record;
use pappra_base::{Code, Digest, Result, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::pinned::{Identity, PinnedDir};
use crate::{Finish, Prepared, Report};

const FILE: &str = "task.json";

/// beta.10 gave its record the same schema name. Unknown keys are refused, so none is ever dropped.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TaskState {
    pub state_revision: u64,
    pub attempts: Vec<AttemptState>,
}

impl Record for TaskState {
    const SCHEMA: &'static str = "harness-collab/state/1";
}

impl TaskState {
    pub fn of(task: &PinnedDir) -> Result<Self> {
        let advise = |problem: pappra_base::Error| match problem.code {
            Code::ConfigSchemaInvalid | Code::ConfigUnknownKey => {
                problem.hint("it may come from 0.1.0-beta.10; use another task id")
            }
            _ => problem,
        };
        Ok(task.load(FILE).map_err(advise)?.unwrap_or_default())
    }

    pub fn save(&mut self, task: &PinnedDir) -> Result<()> {
        self.state_revision += 1;
        task.write(FILE, &self.to_bytes())
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct AttemptState {
    pub prepared: Prepared,
    pub goal_digest: Digest,
    pub stage: Stage,
    pub admission: Option<Admission>,
    /// The ids of the requests to cancel it.
    pub cancellations: Vec<String>,
    pub finish: Option<Finish>,
    pub report: Option<Report>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "AttemptStage")]
pub enum Stage {
    Prepared,
    Admitted,
    Launched,
    Finished,
    /// Given up with `release` before it finished.
    Released,
}

impl Stage {
    pub(crate) fn is_open(self) -> bool {
        matches!(self, Self::Prepared | Self::Admitted | Self::Launched)
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Admission {
    pub token_digest: Digest,
    pub at: Timestamp,
    pub namespace: Namespace,
}

/// The directories as they were at admission. They must stay so until the attempt has finished.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "CollaborationNamespace")]
pub struct Namespace {
    pub domain: Identity,
    pub task_root: Identity,
    pub private_dir: Identity,
}
