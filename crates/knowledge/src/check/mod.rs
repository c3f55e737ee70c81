//! Finds the documents whose cited code or sources have changed.

mod checker;
mod since;

use std::collections::BTreeSet;

use pappra_base::{Check, Code, Diagnostic, Digest, Result, Timestamp, Uuid, text};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::checker::Checker;
use crate::Knowledge;
use crate::document::{Lifecycle, Maturity, Visibility};
use crate::review::DeadLink;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schemars(rename = "DocsCheckRequest")]
pub struct CheckRequest {
    pub include_private: bool,
    /// Ids or paths, private or not. If empty, every active document.
    pub documents: Vec<String>,
    /// A Git commit. Checks what has changed since HEAD left it, and needs no catalog.
    pub since: Option<String>,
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
    /// `null`, like the rest of its record, if it was checked without one.
    pub document_id: Option<Uuid>,
    pub path: String,
    scope: Option<CatalogScope>,
    lifecycle: Lifecycle,
    maturity: Option<Maturity>,
    file_digest: Option<Digest>,
    record_digest: Option<Digest>,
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
    /// In the document.
    pub line: Option<usize>,
}

impl StaleReason {
    pub(crate) fn new(code: Code, message: String) -> Self {
        Self { code, message, line: None }
    }

    fn on_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }
}

impl From<&DeadLink> for StaleReason {
    fn from(DeadLink { target, line, is_anchor }: &DeadLink) -> Self {
        let (code, what) =
            if *is_anchor { (Code::AnchorDead, "heading") } else { (Code::LinkDead, "file") };
        Self::new(code, format!("line {line} links to {target}, and there is no such {what}"))
            .on_line(*line)
    }
}

impl Freshness {
    fn given(reasons: &[StaleReason]) -> Self {
        let each = reasons.iter().map(|it| {
            if it.code == Code::SourceUnknown { Self::Unknown } else { Self::NeedsReview }
        });
        each.max().unwrap_or(Self::Current)
    }
}

impl CheckedDocument {
    fn without_record(path: &str, reasons: Vec<StaleReason>) -> Self {
        Self {
            document_id: None,
            path: path.into(),
            scope: None,
            lifecycle: Lifecycle::Active,
            maturity: None,
            file_digest: None,
            record_digest: None,
            freshness: Freshness::given(&reasons),
            reasons,
            source_checks: Vec::new(),
        }
    }
}

/// The first line that has this as a whole word.
fn line_of(word: &str, text: &str) -> Option<usize> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut places = text.match_indices(word).map(|(at, _)| at);
    let at = places.find(|&at| {
        !text[..at].ends_with(is_in_word) && !text[at + word.len()..].starts_with(is_in_word)
    })?;
    Some(crate::outline::line_at(text, at))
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
        let find =
            |given: &String| self.registered(&catalog, given).or_else(|_| self.existing(given));
        let named: Vec<_> = request.documents.iter().map(find).collect::<Result<_>>()?;
        let include_private = request.include_private || !named.is_empty();
        let paths: BTreeSet<String> = if named.is_empty() {
            let is_active = |path: &String| {
                catalog.records.get(path).is_none_or(|it| it.lifecycle == Lifecycle::Active)
            };
            let in_sources = self.documents_in_sources(&document_files).into_keys();
            in_sources.chain(catalog.records.keys().cloned()).filter(is_active).collect()
        } else {
            named.into_iter().collect()
        };
        let entries = match &request.since {
            Some(commit) => self.check_since(commit, &paths, &document_files)?,
            None => {
                let checker = Checker::new(self, &catalog, &document_files);
                let check = |path: &String| match catalog.records.get(path) {
                    Some(record)
                        if include_private || record.visibility == Visibility::Shareable =>
                    {
                        Some(checker.check(path, record))
                    }
                    // Sound links do not show that it is current.
                    _ => Some(checker.check_links(path)).filter(|entry| !entry.reasons.is_empty()),
                };
                let entries =
                    paths.par_iter().map(|path| self.context.check().map(|()| check(path)));
                entries.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?
            }
        };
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
            diagnostics: [
                catalog.diagnostics(include_private || request.since.is_some()),
                document_files.diagnostics.clone(),
            ]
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
