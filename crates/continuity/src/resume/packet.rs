//! What a resume reports.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pappra_base::{Caller, Digest, Id, Timestamp, Uuid};
use pappra_workspace::SessionState;
use schemars::JsonSchema;
use serde::Serialize;

use crate::checkpoint::Story;
use crate::revision::{Completeness, DeclaredValidation, NativeRef};
use crate::task::Checkpoint;
use crate::{CodeDrift, NoteKind, NoteView, ValidationState};

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResumePacket {
    pub schema: &'static str,
    pub generated_at: Timestamp,
    pub task_id: Id,
    pub workspace_id: Uuid,
    /// The checkout that was compared with the checkpoint.
    pub workspace_root: PathBuf,
    pub checkpoint: CheckpointRef,
    /// If machines have continued the task apart, the last checkpoint of each. Otherwise empty.
    pub sides: Vec<CheckpointRef>,
    /// Why the task looks finished or abandoned, if it does.
    pub dormant: Option<String>,
    pub identity_checks: Vec<IdentityCheck>,
    pub code_drift: CodeDrift,
    pub artifact_checks: Vec<ArtifactCheck>,
    /// Oldest first: the newest of each kind, and the newest stale ones.
    pub notes: Vec<NoteView>,
    pub stale_note_count: usize,
    /// What the task has asked a person: those that wait, then the latest decisions.
    pub questions: Vec<AskedQuestion>,
    /// How many notes of each kind are not listed.
    pub omitted_notes: BTreeMap<NoteKind, usize>,
    /// Whether the limits on notes and files were lifted.
    pub full: bool,
    /// One for each configured command.
    pub validations: Vec<ValidationState>,
    /// Results that the author reported; Pappra did not see them.
    pub declared_validations: Vec<DeclaredValidation>,
    pub execution_observations: Vec<ExecutionObservation>,
    pub collaboration_observation: CollaborationObservation,
    pub blocking_reasons: Vec<BlockingReason>,
    /// True only with no blocking reason. It is advice, and grants nothing.
    pub execution_allowed: bool,
    pub context_completeness: Completeness,
    /// Whether the code and the artifacts are as the checkpoint saw them.
    pub verification_status: VerificationStatus,
    pub bounded_context: BoundedContext,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckpointRef {
    #[serde(rename = "ref")]
    pub path: PathBuf,
    pub digest: Digest,
    pub revision: u32,
    pub created_at: Timestamp,
    pub author: Caller,
}

impl From<&Checkpoint> for CheckpointRef {
    fn from(checkpoint: &Checkpoint) -> Self {
        Self {
            path: checkpoint.path.clone(),
            digest: checkpoint.digest,
            revision: checkpoint.number,
            created_at: checkpoint.created_at,
            author: checkpoint.author.clone(),
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AskedQuestion {
    pub question_id: String,
    /// `pending`, `answered` or `cancelled`.
    pub status: &'static str,
    /// Its first line.
    pub question: String,
    /// The selected values, and their labels.
    pub answer: Vec<String>,
    pub labels: Vec<String>,
    /// The start of the person's note.
    pub note: Option<String>,
    pub resolved_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct IdentityCheck {
    pub name: &'static str,
    /// `ok` or `changed`.
    pub status: &'static str,
    pub detail: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ArtifactCheck {
    pub path: String,
    pub status: ArtifactStatus,
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ArtifactStatus {
    Unchanged,
    Changed,
    Missing,
    Unsafe,
    Unknown,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecutionObservation {
    #[serde(flatten)]
    pub native: NativeRef,
    pub live_status: SessionState,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CollaborationObservation {
    #[serde(rename = "ref")]
    pub path: Option<String>,
    /// `read`, `missing`, `unreadable`, `unsupported` or `not-referenced`.
    pub status: &'static str,
    pub digest: Option<Digest>,
    pub authority: CollaborationAuthority,
    pub scope: &'static str,
    pub live_status: SessionState,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CollaborationAuthority {
    pub valid: bool,
    pub state_revision: Option<u64>,
    pub owner_epoch: Option<u64>,
    pub dispatch_frozen: Option<bool>,
    pub active_attempts: Option<u64>,
    pub unreleased_claims: Option<u64>,
    pub unresolved_uncertainty: Option<u64>,
    pub pending_approvals: Option<u64>,
    pub blocker_codes: Vec<&'static str>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct BlockingReason {
    pub code: &'static str,
    pub message: String,
    pub hint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum VerificationStatus {
    Current,
    Stale,
    Unknown,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct BoundedContext {
    #[serde(flatten)]
    pub story: Story,
    pub truncated: bool,
}
