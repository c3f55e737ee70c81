//! What a checkpoint reports.

use std::path::PathBuf;

use pappra_base::{Caller, Diagnostic, Digest, Id, Timestamp, Uuid};
use schemars::JsonSchema;
use serde::Serialize;

use crate::note::{NoteKind, NoteView};
use crate::revision::{
    Artifact, Completeness, DeclaredValidation, NativeRef, RepositoryState, Snapshot,
};
use crate::task::Task;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckpointResult {
    pub schema: &'static str,
    pub status: &'static str,
    pub checkpoint: SavedCheckpoint,
    pub checkpoint_path: PathBuf,
    pub latest_path: PathBuf,
    /// The checkout that was recorded.
    pub workspace_root: PathBuf,
    /// The notes that this checkpoint added.
    pub notes: Vec<NoteView>,
    /// The newest notes that wait to be confirmed or retracted.
    pub stale_notes: Vec<NoteView>,
    pub diagnostics: Vec<Diagnostic>,
}

/// The task after a checkpoint. Each list holds its newest 64.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SavedCheckpoint {
    pub schema: &'static str,
    pub checkpoint_id: Uuid,
    pub task_id: Id,
    pub workspace_id: Uuid,
    pub revision: u32,
    pub previous_digest: Option<Digest>,
    pub created_at: Timestamp,
    pub author_session: Option<String>,
    pub took_over_from: Option<Caller>,
    #[serde(flatten)]
    pub story: Story,
    pub validations: Vec<DeclaredValidation>,
    pub native_refs: Vec<NativeRef>,
    pub collaboration_record_ref: Option<String>,
    pub context_completeness: Completeness,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Story {
    pub objective: String,
    pub acceptance: Vec<String>,
    pub constraints: Vec<String>,
    pub decisions: Vec<String>,
    pub attempted: Vec<String>,
    pub next_actions: Vec<String>,
    pub limitations: Vec<String>,
    pub repositories: Vec<RepositoryState>,
    pub artifacts: Vec<Artifact>,
}

impl Story {
    pub(crate) fn new(task: &Task, snapshot: &Snapshot, limit: usize) -> Self {
        Self {
            objective: task.objective.clone(),
            acceptance: task.texts(NoteKind::Acceptance, limit),
            constraints: task.texts(NoteKind::Constraint, limit),
            decisions: task.texts(NoteKind::Decision, limit),
            attempted: task.texts(NoteKind::Attempted, limit),
            next_actions: task.texts(NoteKind::NextAction, limit),
            limitations: task.texts(NoteKind::Limitation, limit),
            repositories: snapshot.repositories.clone(),
            artifacts: snapshot.artifacts.clone(),
        }
    }
}
