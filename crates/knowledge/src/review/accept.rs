//! Updates baselines: all of one at a review, and otherwise only its new citations.

use pappra_base::{Code, Diagnostic, Error, Result, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ReviewedDocument;
use crate::Knowledge;
use crate::catalog::Catalog;
use crate::document::{Document, Lifecycle, Location, Maturity, Source};
use crate::document_files::{DocumentFiles, LoadedDocument};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "DocsReviewRequest")]
pub struct ReviewRequest {
    /// Ids or paths. One that is not registered yet is registered.
    pub documents: Vec<String>,
    /// Every active document instead.
    pub all: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "DocsReviewed")]
pub struct Reviewed {
    pub documents: Vec<Document>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Knowledge<'_> {
    /// Accepts each document, and all that it cites, as they are now.
    pub fn review(&self, request: &ReviewRequest) -> Result<Reviewed> {
        if request.all != request.documents.is_empty() {
            return Err(Error::invalid(
                Code::InvalidArguments,
                "name the documents, or ask for all of them",
            )
            .hint("give ids or paths, or --all"));
        }
        let document_files = self.document_files()?;
        self.change_catalog(|catalog| {
            let active = catalog
                .select(|record| request.all && record.lifecycle == Lifecycle::Active)
                .into_iter()
                .map(|(path, _)| Ok(path.clone()));
            let named = request
                .documents
                .iter()
                .map(|given| self.registered(catalog, given).or_else(|_| self.existing(given)));
            let mut reviewed = Vec::new();
            let mut diagnostics = Vec::new();
            for path in active.chain(named).collect::<Result<Vec<_>>>()? {
                match self.load(&path) {
                    Ok(loaded) => reviewed.push((
                        self.accepted(catalog, &document_files, &path, &loaded)?,
                        path,
                        loaded,
                    )),
                    Err(problem) if request.all => diagnostics.push(problem.into_warning(path)),
                    Err(problem) => return Err(problem),
                }
            }
            let subjects: Vec<_> = reviewed
                .iter()
                .map(|(record, path, loaded)| ReviewedDocument { path, record, text: &loaded.text })
                .collect();
            for (mut baseline, ReviewedDocument { path, record, text }) in
                self.baselines(&document_files, &subjects)?.into_iter().zip(&subjects)
            {
                baseline.dead_links = self
                    .dead_links(&document_files, path, text)
                    .into_iter()
                    .map(|link| link.target)
                    .collect();
                if !baseline.dead_links.is_empty() {
                    let targets = Vec::from_iter(baseline.dead_links.iter().cloned()).join(", ");
                    diagnostics.push(Diagnostic::warning(
                        Code::LinkDead,
                        path,
                        format!("{path} was accepted with dead links: {targets}"),
                    ));
                }
                self.save_baseline(record, &baseline)?;
            }
            let documents = reviewed.into_iter().map(|(record, path, _)| {
                catalog.put(path, record, crate::ChangeStatus::Updated).document
            });
            Ok(Reviewed { documents: documents.collect(), diagnostics })
        })
    }

    fn accepted(
        &self,
        catalog: &Catalog,
        document_files: &DocumentFiles,
        path: &str,
        loaded: &LoadedDocument,
    ) -> Result<Document> {
        let mut record = self.record_or_draft(catalog, path, loaded, None)?;
        record.sources.retain_mut(|source| match source {
            Source::Document { document_id, digest } => catalog
                .by_id(*document_id)
                .and_then(|(path, _)| self.load(path).ok())
                .map(|now| *digest = now.digest())
                .is_some(),
            Source::Code { repository_id, version, .. } => {
                *version = self.version_of(document_files, repository_id);
                true
            }
        });
        // A deleted source is dropped. One that cannot be reached from here is kept.
        record.sources.retain(|source| {
            let Source::Code { repository_id, path, .. } = source else { return true };
            let place = self.place_of(&Location::Source {
                source_id: repository_id.clone(),
                path: path.clone(),
            });
            place.map_or(true, |place| place.exists())
        });
        Ok(Document {
            digest: loaded.digest(),
            maturity: Maturity::Reviewed,
            last_reviewed_at: Some(Timestamp::now()),
            ..record
        })
    }

    /// Starts to track what the document newly cites. What it cited before keeps its old state.
    pub(crate) fn extend_baseline(
        &self,
        document_files: &DocumentFiles,
        subject: &ReviewedDocument,
    ) -> Result<()> {
        let old = self.baseline(subject.record)?.unwrap_or_default();
        let mut baseline = self.baselines(document_files, std::slice::from_ref(subject))?.remove(0);
        for mut known in old.files {
            if let Some(at) = baseline.files.iter().position(|file| file.path == known.path) {
                let new = baseline.files.remove(at);
                known.digest = known.digest.or(new.digest);
                for (name, fingerprint) in new.definitions {
                    if !known.symbols.contains_key(&name) {
                        known.definitions.entry(name).or_insert(fingerprint);
                    }
                }
            }
            baseline.files.push(known);
        }
        baseline.files.sort_by(|a, b| a.path.cmp(&b.path));
        baseline.dead_links = old.dead_links;
        self.save_baseline(subject.record, &baseline)
    }
}
