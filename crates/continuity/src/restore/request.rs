//! What a restore is given, and what it reports.

use std::path::PathBuf;
use std::str::FromStr;

use pappra_base::{Code, Diagnostic, Digest, Error, Id, Result};
use pappra_tree::ChangeKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::backup::BACKUP_TASK;
use super::plan::RestorePlan;
use crate::revision::RepositoryState;
use crate::task::{Checkpoint, StoredRevision};
use crate::work::{LeftOut, LeftOutReason};

const SHORTEST_DIGEST: usize = 8;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct RestoreRequest {
    /// The active task if left out.
    pub task_id: Option<Id>,
    /// The latest checkpoint if left out.
    pub revision: Option<RevisionName>,
    /// A directory to make a worktree of, at the checkpoint's commit.
    pub worktree: Option<PathBuf>,
    /// Only this repository.
    pub repository: Option<Id>,
    /// Puts the files back whole even if HEAD has changed them, or lacks the checkpoint's commit.
    pub any_base: bool,
    /// Without this, only says what would change.
    pub apply: bool,
}

/// A revision's number, or the start of its digest.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a revision's number, or the start of its digest")]
pub enum RevisionName {
    Number(u32),
    Digest(String),
}

impl RevisionName {
    pub(super) fn names(&self, stored: &StoredRevision) -> bool {
        match self {
            Self::Number(number) => *number == stored.revision.number,
            Self::Digest(start) => {
                let start = start.trim_start_matches("sha256:");
                start.len() >= SHORTEST_DIGEST && stored.digest.hex().starts_with(start)
            }
        }
    }
}

impl FromStr for RevisionName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if name.len() >= SHORTEST_DIGEST {
            return Ok(Self::Digest(name.into()));
        }
        name.parse().map(Self::Number).map_err(|_| {
            let message = format!("give a number, or {SHORTEST_DIGEST} or more digits of a digest");
            Error::invalid(Code::RevisionInvalid, message)
        })
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Restored {
    /// False if it was applied and did not bring everything back, or displaced an edit.
    pub ok: bool,
    pub applied: bool,
    pub task_id: Id,
    pub revision: u32,
    pub digest: Digest,
    pub worktree: Option<PathBuf>,
    /// Those that differ from the checkpoint. No other file is touched.
    pub files: Vec<RestoredFile>,
    /// Those that differ too, but whose content was not saved or not pushed.
    pub left_out: Vec<LeftOut>,
    /// How many more were not pushed, whose names are not known here.
    pub left_out_more: usize,
    /// The checkpoint of what was overwritten. Restoring it undoes this restore.
    pub backup: Option<Backup>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RestoredFile {
    pub path: String,
    /// What happens on disk, if anything.
    pub change: Option<ChangeKind>,
    /// Whether Git's index changes.
    pub staged: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "RestoreBackup")]
pub struct Backup {
    pub task_id: &'static str,
    pub revision: u32,
}

impl Backup {
    pub(super) fn new(revision: u32) -> Self {
        Self { task_id: BACKUP_TASK, revision }
    }
}

impl Restored {
    pub(super) fn new(checkpoint: &Checkpoint, diagnostics: Vec<Diagnostic>) -> Self {
        Self {
            ok: true,
            applied: false,
            task_id: checkpoint.task_id.clone(),
            revision: checkpoint.number,
            digest: checkpoint.digest,
            worktree: None,
            files: Vec::new(),
            left_out: Vec::new(),
            left_out_more: 0,
            backup: None,
            diagnostics,
        }
    }

    /// For a repository none of whose work can be brought back.
    pub(super) fn leave_out(&mut self, state: &RepositoryState, reason: LeftOutReason) {
        let path = match &state.nested {
            Some(nested) => format!("{}/", nested.path),
            None => format!("{}:", state.repo_id),
        };
        self.left_out.push(LeftOut { path, reason });
    }

    pub(super) fn add(&mut self, plan: &RestorePlan) {
        self.left_out_more += plan.left_out_more;
        self.left_out.extend(plan.left_out.iter().cloned());
        self.files.extend(plan.changed().map(|step| RestoredFile {
            path: plan.repository.shown_path(&step.now.path),
            change: step.changes_disk().then_some(match (step.now.disk, step.disk) {
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Deleted,
                _ => ChangeKind::Changed,
            }),
            staged: step.changes_index(),
        }));
    }
}
