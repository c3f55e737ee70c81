//! Drift as it is reported.

use pappra_base::{Digest, Id};
use pappra_citation::SymbolChange;
use pappra_tree::{ChangeKind, Commit, ContentId};
use schemars::JsonSchema;
use serde::Serialize;

use crate::LeftOut;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CodeDrift {
    pub status: DriftStatus,
    pub repositories: Vec<RepositoryDrift>,
}

/// In the order in which they outrank each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DriftStatus {
    Unchanged,
    Missing,
    Unknown,
    Changed,
    Relocated,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RepositoryDrift {
    pub repo_id: Id,
    /// Set for a submodule and the like.
    pub nested: Option<pappra_workspace::Nested>,
    /// Judged by content: committing the same bytes is no change.
    pub status: DriftStatus,
    pub detail: Option<String>,
    pub stored_head: Option<ContentId>,
    pub current_head: Option<ContentId>,
    pub stored_branch: Option<String>,
    pub current_branch: Option<String>,
    pub stored_dirty: Option<bool>,
    pub current_dirty: Option<bool>,
    /// Equal for equal uncommitted work.
    pub current_patch_digest: Option<Digest>,
    /// Whether the saved uncommitted work is intact.
    pub patch_status: PatchStatus,
    pub patch_detail: Option<String>,
    /// A merge, rebase or the like that is under way.
    pub operation: Option<&'static str>,
    /// `null` if HEAD has not moved, or the history in between is gone.
    pub commits: Option<CommitDrift>,
    /// `null` if the files could not be compared.
    pub counts: Option<ChangeCounts>,
    pub files: Vec<FileDrift>,
    pub files_truncated: bool,
    /// Where most of the changes are.
    pub directories: Vec<DirectoryDrift>,
    /// Files that cannot be read, so that it is unknown whether they have changed.
    pub unreadable: Vec<String>,
    /// Files with an unresolved conflict. Nothing in them is judged.
    pub conflicted: Vec<String>,
    pub withheld: Vec<LeftOut>,
    pub not_seen: Vec<String>,
}

impl RepositoryDrift {
    pub fn is_fully_compared(&self) -> bool {
        self.counts.is_some() && self.unreadable.is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PatchStatus {
    Unchanged,
    Missing,
    Changed,
    NotApplicable,
    Unknown,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommitDrift {
    pub count: usize,
    /// Commits of the checkpoint's history that HEAD no longer has, as after a rebase.
    pub dropped: usize,
    /// Whether counting stopped at its limit.
    pub at_least: bool,
    pub newest: Vec<Commit>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ChangeCounts {
    pub total: usize,
    pub changed: usize,
    pub added: usize,
    pub deleted: usize,
    pub renamed: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileDrift {
    /// From the workspace's root, or `<repository>:<path>` for an external repository.
    pub path: String,
    pub change: ChangeKind,
    pub from: Option<String>,
    pub content_changed: bool,
    /// It was compared, and only its layout or its comments differ.
    pub same_code: bool,
    /// It has one that it did not have, so nothing in it is judged.
    pub syntax_error: bool,
    /// The definitions that differ. `null` where they were not compared: in a new or deleted file, one
    /// in no known language, one whose earlier content is gone, or past the limits.
    pub symbols: Option<Vec<SymbolChange>>,
    pub symbol_count: Option<usize>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct DirectoryDrift {
    pub path: String,
    pub files: usize,
}
