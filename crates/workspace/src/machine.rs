//! `.pappra/local/machine.json`: what only this checkout on this machine knows.

use std::path::{Path, PathBuf};

use pappra_base::json::Record;
use pappra_base::{HostId, Id, Timestamp, Uuid};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "MachineConfig")]
pub struct Machine {
    pub workspace_realpath: PathBuf,
    pub checkout_id: Uuid,
    pub external_repositories: Vec<ExternalRepository>,
    pub selected_hosts: Vec<HostId>,
    pub runtime: Option<BoundRuntime>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExternalRepository {
    pub id: Id,
    pub path: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BoundRuntime {
    pub version: String,
    pub executable: PathBuf,
    pub verified_at: Timestamp,
}

impl Record for Machine {
    const SCHEMA: &'static str = "pappra/machine/1";
}

impl Machine {
    /// Its id is derived, so that readers and racing first writers agree before anything is stored.
    pub(crate) fn new(root: &Path, workspace: Uuid) -> Self {
        let born = root.metadata().and_then(|metadata| metadata.created()).ok();
        Self {
            workspace_realpath: root.into(),
            checkout_id: Uuid::derived(format!("{workspace} {root:?} {born:?}")),
            external_repositories: Vec::new(),
            selected_hosts: Vec::new(),
            runtime: None,
        }
    }
}
