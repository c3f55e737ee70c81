//! Registers the documents in the configured sources, follows those that moved, and shares them on request.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use pappra_base::{Advice, Diagnostic, Result, files};
use pappra_workspace::config::TaskVisibility;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Knowledge;
use crate::catalog::Catalog;
use crate::document::{Document, DocumentKind, Visibility};
use crate::document_files::{DocumentFiles, LoadedDocument, first_problems};
use crate::outline::Format;
use crate::review::ReviewedDocument;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "DocsScanRequest")]
pub struct ScanRequest {
    /// Without this, only says what would be registered.
    pub apply: bool,
    /// By default, as the workspace's `taskVisibility` says. `shareable` also shares those registered privately.
    pub visibility: Option<Visibility>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DocsScan {
    schema: &'static str,
    pub mode: ScanMode,
    workspace_root: PathBuf,
    /// The documents that were not registered before.
    pub candidates: Vec<ScanCandidate>,
    pub moved: Vec<MovedDocument>,
    /// The private documents that become shared.
    pub shared: Vec<String>,
    registered: Registered,
    /// How many were registered already, or could not be read.
    pub skipped: usize,
    pub next_actions: Vec<Advice>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ScanMode {
    Plan,
    Apply,
}

/// In a plan, how many the catalogs hold; once applied, the new records.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "ScanRegistered")]
enum Registered {
    Count(usize),
    Records(Vec<Document>),
}

#[derive(Serialize, JsonSchema)]
pub struct ScanCandidate {
    pub path: String,
    pub kind: DocumentKind,
    pub visibility: Visibility,
}

#[derive(Serialize, JsonSchema)]
pub struct MovedDocument {
    pub from: String,
    pub to: String,
}

impl Knowledge<'_> {
    pub fn scan(&self, request: &ScanRequest) -> Result<DocsScan> {
        let document_files = self.document_files()?;
        if !request.apply {
            return Ok(self.plan_scan(&self.catalog()?, &document_files, request)?.0);
        }
        let mut left_behind = Vec::new();
        let scan = self.change_catalog(|catalog| {
            let (scan, texts) = self.plan_scan(catalog, &document_files, request)?;
            for MovedDocument { from, to } in &scan.moved {
                let location = self.location_of(to)?;
                let moved = catalog
                    .records
                    .remove(from)
                    .map(|record| (to.clone(), Document { location, ..record }));
                catalog.records.extend(moved);
            }
            for path in &scan.shared {
                let Some(record) = catalog.records.get_mut(path) else { continue };
                // The baseline goes with it, so sharing accepts no change that waits for a review.
                let baseline = self.baseline(record)?.unwrap_or_default();
                left_behind.push(self.baseline_path(record)?);
                record.visibility = Visibility::Shareable;
                self.save_baseline(record, &baseline)?;
            }
            let mut record_factory = catalog.record_factory();
            let draft = |(found, loaded): (&ScanCandidate, &LoadedDocument)| {
                Ok(record_factory.draft(
                    &found.path,
                    self.location_of(&found.path)?,
                    loaded.digest(),
                    found.visibility,
                ))
            };
            let records: Vec<_> =
                scan.candidates.iter().zip(&texts).map(draft).collect::<Result<_>>()?;
            let subjects = scan.candidates.iter().zip(&records).zip(&texts);
            let subjects: Vec<_> = subjects
                .map(|((found, record), loaded)| ReviewedDocument {
                    path: &found.path,
                    record,
                    text: &loaded.text,
                })
                .collect();
            self.baselines(&document_files, &subjects)?
                .par_iter()
                .zip(&records)
                .try_for_each(|(baseline, record)| self.save_baseline(record, baseline))?;
            catalog.records.extend(
                scan.candidates.iter().map(|found| found.path.clone()).zip(records.iter().cloned()),
            );
            Ok(DocsScan {
                mode: ScanMode::Apply,
                registered: Registered::Records(records),
                next_actions: Vec::new(),
                ..scan
            })
        })?;
        left_behind.iter().try_for_each(|path| files::remove(path)).map(|()| scan)
    }

    pub(crate) fn default_visibility(&self) -> Visibility {
        match self.workspace.config.knowledge.task_visibility {
            TaskVisibility::Private => Visibility::Private,
            TaskVisibility::Shared => Visibility::Shareable,
        }
    }

    /// Also gives each candidate's text.
    fn plan_scan(
        &self,
        catalog: &Catalog,
        document_files: &DocumentFiles,
        request: &ScanRequest,
    ) -> Result<(DocsScan, Vec<LoadedDocument>)> {
        let moved = self.moves(catalog, document_files);
        let mut paths = self.documents_in_sources(document_files);
        let found = paths.len();
        let (shared, kept_private) = if request.visibility == Some(Visibility::Shareable) {
            shareable(catalog, paths.keys(), &moved)
        } else {
            Default::default()
        };
        paths.retain(|path, _| {
            !catalog.records.contains_key(path) && moved.iter().all(|moved| moved.to != *path)
        });

        let visibility = request.visibility.unwrap_or_else(|| self.default_visibility());
        let mut candidates = Vec::new();
        let mut texts = Vec::new();
        let mut problems = Vec::new();
        for path in paths.into_keys() {
            self.context.check()?;
            match self.load(&path) {
                Ok(loaded) => {
                    texts.push(loaded);
                    candidates.push(ScanCandidate {
                        kind: DocumentKind::of_path(&path),
                        path,
                        visibility,
                    });
                }
                Err(problem) => problems.push(problem.into_warning(path)),
            }
        }
        let has_work = !candidates.is_empty() || !moved.is_empty() || !shared.is_empty();
        let flag = if request.visibility == Some(Visibility::Shareable) { " --shared" } else { "" };
        let scan = DocsScan {
            schema: "pappra/docs-scan/1",
            mode: ScanMode::Plan,
            workspace_root: self.workspace.root.clone(),
            skipped: found - candidates.len(),
            candidates,
            moved,
            shared,
            registered: Registered::Count(catalog.records.len()),
            next_actions: has_work
                .then(|| format!("record this with `pappra docs scan{flag} --apply`").into())
                .into_iter()
                .collect(),
            diagnostics: [
                catalog.diagnostics.clone(),
                document_files.diagnostics.clone(),
                first_problems(problems),
                kept_private,
            ]
            .concat(),
        };
        Ok((scan, texts))
    }

    /// A missing document has moved to an unregistered one with its content, or else to the only new one with its name.
    fn moves(&self, catalog: &Catalog, document_files: &DocumentFiles) -> Vec<MovedDocument> {
        let mut missing = catalog.select(|_| true);
        missing.retain(|(path, record)| {
            document_files.file(path).is_none()
                && self.place_of(&record.location).is_ok_and(|place| !place.exists())
        });
        if missing.is_empty() {
            return Vec::new();
        }
        let documents =
            document_files.files(|path| Format::of(path).is_some()).map(|(path, _)| path);
        let unregistered =
            documents.filter(|path| !catalog.records.contains_key(path) && !self.is_excluded(path));
        let mut free: HashMap<String, _> = unregistered
            .filter_map(|path| Some((self.load(&path).ok()?.digest(), path)))
            .map(|(digest, path)| (path, digest))
            .collect();
        let name = |path: &str| path.rsplit('/').next().map(str::to_owned);
        let in_sources = self.documents_in_sources(document_files);

        let mut moves = Vec::new();
        for by_content in [true, false] {
            missing.retain(|(from, record)| {
                let matches = free.iter().filter(|(path, digest)| {
                    if by_content {
                        **digest == record.digest
                    } else {
                        in_sources.contains_key(*path) && name(path) == name(from)
                    }
                });
                let mut matches: Vec<_> = matches.map(|(path, _)| path.clone()).collect();
                matches.sort_by_key(|path| (name(path) != name(from), path.clone()));
                // Every directory has a README, so sharing that name shows nothing.
                let is_telling = matches.len() == 1
                    && !["readme.", "index."].iter().any(|common| {
                        name(from).is_some_and(|name| name.to_lowercase().starts_with(common))
                    });
                if matches.is_empty() || !(by_content || is_telling) {
                    return true;
                }
                let to = matches.swap_remove(0);
                free.remove(&to);
                moves.push(MovedDocument { from: (*from).clone(), to });
                false
            });
        }
        moves
    }
}

/// The paths whose private records can be shared, and a warning for each that cannot.
fn shareable<'a>(
    catalog: &Catalog,
    paths: impl Iterator<Item = &'a String>,
    moved: &[MovedDocument],
) -> (Vec<String>, Vec<Diagnostic>) {
    let is_private = |record: &&Document| record.visibility == Visibility::Private;
    let earlier: HashMap<_, _> = moved.iter().map(|moved| (&moved.to, &moved.from)).collect();
    let record_at = |path: &String| catalog.records.get(*earlier.get(path).unwrap_or(&path));
    let mut wanted: Vec<_> =
        paths.filter_map(|path| Some((path, record_at(path).filter(is_private)?))).collect();
    let mut staying: HashSet<_> =
        catalog.records.values().filter(is_private).map(|record| record.document_id).collect();
    for (_, record) in &wanted {
        staying.remove(&record.document_id);
    }
    // A shared record never names a private one, so each that stays may hold back others.
    let mut warnings = Vec::new();
    while let Some(at) =
        wanted.iter().position(|(_, record)| record.references().any(|id| staying.contains(&id)))
    {
        let (path, record) = wanted.remove(at);
        staying.insert(record.document_id);
        if let Err(problem) = catalog.refuse_private_references(&Document {
            visibility: Visibility::Shareable,
            ..record.clone()
        }) {
            warnings.push(problem.into_warning(path));
        }
    }
    (wanted.into_iter().map(|(path, _)| path.clone()).collect(), warnings)
}
