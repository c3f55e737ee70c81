//! Document catalogs, their freshness, and search.
//!
//! Invariant: a document is changed only by an applied write or deletion, against the digest
//! that its preview saw.

mod catalog;
mod check;
mod curate;
mod document;
mod edit;
mod limits;
mod outline;
mod read;
mod review;
mod scan;
mod search;
mod shelf;

pub use check::{CheckRequest, DocsCheck, Freshness};
pub use curate::{DocsList, DocumentChange, ListRequest, RegisterRequest, SupersedeRequest};
pub use document::{Document, DocumentKind, DocumentRequest, Lifecycle, Maturity, Visibility};
pub use edit::{DeletePreview, DeleteRequest, Deleted, WriteProposal, WriteRequest};
pub use read::{DocumentText, ReadRequest};
pub use review::{ReviewRequest, Reviewed};
pub use scan::{DocsScan, ScanRequest};
pub use search::{DocsSearch, RelatedDocument, SearchRequest, SectionHit};

use pappra_base::Context;
use pappra_workspace::{Repository, Workspace};

pub struct Knowledge<'a> {
    context: &'a Context,
    workspace: &'a Workspace,
    repositories: Vec<Repository>,
}

impl<'a> Knowledge<'a> {
    pub fn new(context: &'a Context, workspace: &'a Workspace) -> Self {
        Self { context, workspace, repositories: workspace.repositories() }
    }
}
