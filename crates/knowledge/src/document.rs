//! A catalog's record of one document. beta.10 reads this form, so it can gain no key.

use pappra_base::{Digest, Id, RelPath, Timestamp, Uuid};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "CatalogDocument")]
pub struct Document {
    pub(crate) schema: DocumentSchema,
    pub document_id: Uuid,
    pub location: Location,
    pub kind: DocumentKind,
    pub lifecycle: Lifecycle,
    pub maturity: Maturity,
    pub task_id: Option<String>,
    pub owner: Owner,
    /// Of the file when it was last registered, written or reviewed.
    pub digest: Digest,
    pub sources: Vec<Source>,
    pub superseded_by: Option<Uuid>,
    pub last_reviewed_at: Option<Timestamp>,
    pub visibility: Visibility,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) enum DocumentSchema {
    #[serde(rename = "pappra/document/1")]
    V1,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(
    tag = "kind",
    rename_all = "lowercase",
    rename_all_fields = "camelCase",
    deny_unknown_fields
)]
#[schemars(rename = "DocumentLocation")]
pub enum Location {
    Workspace {
        path: RelPath,
    },
    /// In a repository, which may be external.
    Source {
        source_id: Id,
        path: RelPath,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DocumentKind {
    Rule,
    Architecture,
    Decision,
    Plan,
    Research,
    Review,
    Delivery,
    Checkpoint,
    Generated,
}

impl DocumentKind {
    pub(crate) fn of_path(path: &str) -> Self {
        let path = format!("/{}", path.to_lowercase());
        let has = |parts: &[&str]| parts.iter().any(|part| path.contains(part));
        match () {
            () if path.ends_with("agents.md") || path.ends_with("claude.md") => Self::Rule,
            () if has(&["/research/"]) => Self::Research,
            () if has(&["/adr/", "decision"]) => Self::Decision,
            () if has(&["review", "retro"]) => Self::Review,
            () if has(&["plan"]) => Self::Plan,
            () => Self::Architecture,
        }
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "DocumentLifecycle")]
pub enum Lifecycle {
    Active,
    Archived,
    Superseded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "DocumentMaturity")]
pub enum Maturity {
    Draft,
    Reviewed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "DocumentOwner")]
pub enum Owner {
    Human,
    Agent,
    Generator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "DocumentVisibility")]
pub enum Visibility {
    Private,
    Shareable,
}

/// Something that a document is declared to rest on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    tag = "kind",
    rename_all = "lowercase",
    rename_all_fields = "camelCase",
    deny_unknown_fields
)]
#[schemars(rename = "DocumentSource")]
pub enum Source {
    Document {
        document_id: Uuid,
        digest: Digest,
    },
    /// `version` is the commit that was checked out.
    Code {
        repository_id: Id,
        path: RelPath,
        version: String,
    },
}

impl Document {
    /// The other documents that this record names.
    pub(crate) fn references(&self) -> impl Iterator<Item = Uuid> {
        let cited = self.sources.iter().filter_map(|source| match source {
            Source::Document { document_id, .. } => Some(*document_id),
            Source::Code { .. } => None,
        });
        cited.chain(self.superseded_by)
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DocumentRequest {
    /// An id or a path.
    pub document: String,
}
