//! Tasks, checkpoints, snapshots and drift.
//!
//! A task is a set of immutable revisions. All else about it is derived from them.
//! Invariant: reading never needs a write.

mod active;
mod beta10;
mod capture;
mod checkpoint;
mod checks;
mod citation;
mod drift;
mod file_kind;
mod git;
mod limits;
mod note;
mod prune;
pub mod reminder;
mod restore;
mod resume;
mod revision;
mod revision_graph;
mod scanned;
mod store;
mod task;
mod tasks;
mod travel;
mod validation;
mod work;

pub use active::Selection;
pub use checkpoint::{CheckpointInput, CheckpointResult, NotesByKind};
pub use drift::{CodeDrift, CommitDrift, DriftStatus, FileDrift, RepositoryDrift};
pub use note::{NoteKind, NoteView, StaleCitation};
pub use prune::{PruneRequest, Pruned};
pub use restore::{RestoreRequest, Restored, RestoredFile, RevisionName};
pub use resume::{
    ArtifactCheck, ArtifactStatus, AuthorSession, CheckpointRef, Dormancy, ResumeOptions,
    TaskReport, VerificationStatus,
};
pub use revision::{Completeness, DeclaredValidation, Event, NativeRef, ValidationResult};
pub use tasks::{LogEntry, TaskChange, TaskDetail, TaskList, TaskLog, TaskSummary};
pub use travel::{Delivery, PullRequest, Pulled, PushRequest, Pushed};
pub use validation::{Freshness, ValidateRequest, Validated, ValidationState};
pub use work::{LeftOut, LeftOutReason};

use pappra_base::{Caller, Context, Result};
use pappra_workspace::Workspace;

/// One caller's view of one workspace's tasks.
pub struct Continuity<'a> {
    context: &'a Context,
    workspace: &'a Workspace,
    caller: Caller,
    store: store::Store<'a>,
}

impl<'a> Continuity<'a> {
    pub fn new(context: &'a Context, workspace: &'a Workspace) -> Result<Self> {
        Ok(Self {
            context,
            workspace,
            caller: workspace.caller(context)?,
            store: store::Store::new(context, workspace),
        })
    }
}
