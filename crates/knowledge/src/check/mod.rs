//! Finds the documents whose cited code or sources have changed.

mod checker;

use pappra_base::{Check, Code, Diagnostic, Digest, Result, Timestamp, Uuid, text};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::checker::Checker;
use crate::Knowledge;
use crate::document::{Lifecycle, Maturity, Visibility};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schemars(rename = "DocsCheckRequest")]
pub struct CheckRequest {
    pub include_private: bool,
    /// Ids or paths, private or not. If empty, every active document.
    pub documents: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DocsCheck {
    /// Whether all are current.
    pub ok: bool,
    schema: &'static str,
    checked_at: Timestamp,
    catalog_digest: Digest,
    pub entries: Vec<CheckedDocument>,
    pub summary: DocsCheckSummary,
    coverage: DocsCheckCoverage,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckedDocument {
    pub document_id: Uuid,
    pub path: String,
    scope: CatalogScope,
    lifecycle: Lifecycle,
    maturity: Maturity,
    file_digest: Option<Digest>,
    record_digest: Digest,
    pub freshness: Freshness,
    pub reasons: Vec<StaleReason>,
    source_checks: Vec<SourceCheck>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "DocumentFreshness")]
pub enum Freshness {
    Current,
    Unknown,
    NeedsReview,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct StaleReason {
    pub code: Code,
    pub message: String,
}

/// The state of one declared source.
#[derive(Serialize, JsonSchema)]
struct SourceCheck {
    kind: SourceKind,
    #[serde(rename = "ref")]
    reference: String,
    status: Freshness,
    message: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DocsCheckSummary {
    pub total: usize,
    pub current: usize,
    pub needs_review: usize,
    pub unknown: usize,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DocsCheckCoverage {
    catalogs: CheckedCatalogs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum CatalogScope {
    Shared,
    Private,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum CheckedCatalogs {
    Shared,
    SharedAndPrivate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "DocumentSourceKind")]
enum SourceKind {
    Document,
    Code,
}

impl Knowledge<'_> {
    pub fn check(&self, request: &CheckRequest) -> Result<DocsCheck> {
        let catalog = self.catalog()?;
        let document_files = self.document_files()?;
        let named: Vec<_> = request
            .documents
            .iter()
            .map(|given| self.registered(&catalog, given))
            .collect::<Result<_>>()?;
        let include_private = request.include_private || !named.is_empty();
        let mut chosen = catalog.select(|record| {
            (record.lifecycle == Lifecycle::Active || !named.is_empty())
                && (include_private || record.visibility == Visibility::Shareable)
        });
        chosen.retain(|(path, _)| named.is_empty() || named.contains(path));

        let checker = Checker::new(self, &catalog, &document_files);
        let entries = chosen
            .par_iter()
            .map(|(path, record)| self.context.check().map(|()| checker.check(path, record)));
        let entries: Vec<_> = entries.collect::<Result<_>>()?;
        let count = |freshness| entries.iter().filter(|entry| entry.freshness == freshness).count();
        let summary = DocsCheckSummary {
            total: entries.len(),
            current: count(Freshness::Current),
            needs_review: count(Freshness::NeedsReview),
            unknown: count(Freshness::Unknown),
        };
        Ok(DocsCheck {
            ok: summary.current == summary.total,
            schema: "pappra/docs-check/1",
            checked_at: Timestamp::now(),
            catalog_digest: catalog.digest(include_private),
            entries,
            summary,
            coverage: DocsCheckCoverage {
                catalogs: if include_private {
                    CheckedCatalogs::SharedAndPrivate
                } else {
                    CheckedCatalogs::Shared
                },
            },
            diagnostics: [catalog.diagnostics(include_private), document_files.diagnostics.clone()]
                .concat(),
        })
    }

    /// The catalogs' part of `doctor`.
    pub fn checks(&self) -> Vec<Check> {
        let id = "knowledge.catalog";
        let title = "Catalog";
        vec![match self.catalog() {
            Ok(catalog) => {
                Check::ok(id, title, text::count(catalog.records.len(), "registered document"))
            }
            Err(problem) => Check::error(id, title, problem),
        }]
    }
}
