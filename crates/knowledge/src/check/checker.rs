//! Compares one document, and all that it cites, with its baseline.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use pappra_base::{Code, Digest, Error, Id, RelPath, Uuid};
use pappra_tree::{Git, WorkingTree};

use super::{CatalogScope, CheckedDocument, Freshness, SourceCheck, SourceKind, StaleReason};
use crate::catalog::Catalog;
use crate::document::{Document, Source, Visibility};
use crate::document_files::DocumentFiles;
use crate::review::{CitedFile, content_digest, symbol_digests};
use crate::{Knowledge, limits};

pub struct Checker<'a> {
    knowledge: &'a Knowledge<'a>,
    catalog: &'a Catalog,
    document_files: &'a DocumentFiles,
    /// A file that many documents cite is parsed once.
    parsed: Mutex<HashMap<String, Arc<OnceLock<Option<Symbols>>>>>,
}

type Symbols = BTreeMap<String, Digest>;

impl<'a> Checker<'a> {
    pub fn new(
        knowledge: &'a Knowledge,
        catalog: &'a Catalog,
        document_files: &'a DocumentFiles,
    ) -> Self {
        Self { knowledge, catalog, document_files, parsed: Mutex::default() }
    }

    pub fn check(&self, path: &str, record: &Document) -> CheckedDocument {
        let mut reasons = Vec::new();
        let baseline = self.knowledge.baseline(record).unwrap_or_else(|problem| {
            reasons.push(reason(Code::SourceUnknown, problem.message));
            None
        });
        let baseline = baseline.unwrap_or_default();
        let loaded = self.knowledge.load(path);
        match &loaded {
            Err(Error { code, message, .. }) => reasons.push(reason(*code, message.clone())),
            Ok(loaded) => {
                reasons.extend(
                    (!loaded.is(record.digest))
                        .then(|| reason(Code::DocumentChanged, "its own text has changed".into())),
                );
                let dead =
                    self.knowledge.dead_links(self.document_files, path, &loaded.text).into_iter();
                reasons.extend(
                    dead.filter(|link| !baseline.dead_links.contains(&link.target)).map(|link| {
                        let (code, what) = if link.is_anchor {
                            (Code::AnchorDead, "heading")
                        } else {
                            (Code::LinkDead, "file")
                        };
                        reason(
                            code,
                            format!(
                                "line {} links to {}, and there is no such {what}",
                                link.line, link.target
                            ),
                        )
                    }),
                );
            }
        }
        reasons.extend(baseline.files.iter().flat_map(|cited| self.changes_to(cited)));

        let mut source_checks = Vec::new();
        for source in &record.sources {
            let (kind, reference, problem) = match source {
                Source::Document { document_id, digest } => (
                    SourceKind::Document,
                    document_id.to_string(),
                    self.document_change(*document_id, *digest),
                ),
                Source::Code { repository_id, path, version } => {
                    let shown = self.knowledge.code_path(repository_id, path);
                    let problem = match baseline.files.iter().find(|cited| cited.path == shown) {
                        Some(cited) => self.changes_to(cited).into_iter().next(),
                        None => self.change_since_commit(repository_id, path, version),
                    };
                    (SourceKind::Code, shown, problem)
                }
            };
            let message =
                problem.as_ref().map_or("unchanged".into(), |problem| problem.message.clone());
            source_checks.push(SourceCheck {
                kind,
                reference,
                status: freshness(problem.as_slice()),
                message,
            });
            let is_news = |problem: &StaleReason| {
                reasons.iter().all(|known| known.message != problem.message)
            };
            reasons.extend(problem.filter(is_news));
        }
        CheckedDocument {
            document_id: record.document_id,
            path: path.into(),
            scope: if record.visibility == Visibility::Private {
                CatalogScope::Private
            } else {
                CatalogScope::Shared
            },
            lifecycle: record.lifecycle,
            maturity: record.maturity,
            file_digest: loaded.ok().map(|loaded| loaded.digest()),
            record_digest: record.digest,
            freshness: freshness(&reasons),
            reasons,
            source_checks,
        }
    }

    fn changes_to(
        &self,
        CitedFile { path, content, digest, symbols }: &CitedFile,
    ) -> Vec<StaleReason> {
        let file = self.document_files.file(path);
        if file.zip(*content).is_some_and(|(file, content)| file.has_id(content)) {
            return Vec::new();
        }
        let unreachable = self
            .knowledge
            .repository_of(path)
            .is_some_and(|(repository, _)| self.document_files.tree_of(repository).is_none());
        if unreachable
            || file.is_some_and(|file| !file.is_readable())
                && (digest.is_some() || !symbols.is_empty())
        {
            return vec![reason(
                Code::SourceUnknown,
                format!("it cites {path}, which cannot be read here"),
            )];
        }
        if file.is_none() && self.document_files.files_below(path).is_empty() {
            let names = if symbols.is_empty() {
                String::new()
            } else {
                format!("{} in ", Vec::from_iter(symbols.keys().cloned()).join(", "))
            };
            return vec![reason(
                Code::SourceMissing,
                format!("it cites {names}{path}, which is gone"),
            )];
        }
        let mut reasons =
            if symbols.is_empty() { Vec::new() } else { self.symbol_changes(path, symbols) };
        if digest.is_some() && content_digest(self.document_files, path) != *digest {
            reasons
                .push(reason(Code::SourceChanged, format!("it cites {path}, which has changed")));
        }
        reasons
    }

    fn symbol_changes(&self, path: &str, cited: &Symbols) -> Vec<StaleReason> {
        let cell = self
            .parsed
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner())
            .entry(path.into())
            .or_default()
            .clone();
        let Some(now) = cell.get_or_init(|| {
            symbol_digests(path, &self.document_files.read(path, limits::CITED_FILE_BYTES)?)
        }) else {
            return vec![reason(
                Code::SourceUnknown,
                format!("it cites code in {path}, which cannot be parsed"),
            )];
        };
        let change = |(name, then): (&String, &Digest)| match now.get(name) {
            None => Some(reason(
                Code::SymbolMissing,
                format!("it cites {name}, which is gone from {path}"),
            )),
            Some(digest) => (digest != then).then(|| {
                reason(Code::SymbolChanged, format!("it cites {name} in {path}, which has changed"))
            }),
        };
        cited.iter().filter_map(change).collect()
    }

    fn document_change(&self, id: Uuid, then: Digest) -> Option<StaleReason> {
        let Some((path, _)) = self.catalog.by_id(id) else {
            return Some(reason(
                Code::SourceMissing,
                format!("it rests on document {id}, which is not in the catalog"),
            ));
        };
        let is_same = self.knowledge.load(path).is_ok_and(|loaded| loaded.is(then));
        (!is_same)
            .then(|| reason(Code::SourceChanged, format!("it rests on {path}, which has changed")))
    }

    /// A record from beta.10 has no baseline, only the commit that was checked out.
    fn change_since_commit(
        &self,
        repository: &Id,
        path: &RelPath,
        version: &str,
    ) -> Option<StaleReason> {
        let shown = self.knowledge.code_path(repository, path);
        let is_same = |tree: &WorkingTree| {
            let then = Git::open(self.knowledge.context, &tree.root)?
                .files_of(version.parse().ok()?)
                .ok()?;
            Some(tree.changes_from(then).iter().all(|change| {
                !path.contains(&change.path) && !path.contains(change.earlier_path())
            }))
        };
        let repository = self.knowledge.repositories.iter().find(|known| known.id == *repository);
        match repository.and_then(|repository| is_same(self.document_files.tree_of(repository)?)) {
            Some(true) => None,
            Some(false) => {
                Some(reason(Code::SourceChanged, format!("it cites {shown}, which has changed")))
            }
            None => Some(reason(
                Code::SourceUnknown,
                format!("it cites {shown} at {version}, which cannot be found here"),
            )),
        }
    }
}

fn reason(code: Code, message: String) -> StaleReason {
    StaleReason { code, message }
}

fn freshness(reasons: &[StaleReason]) -> Freshness {
    let each = reasons.iter().map(|reason| {
        if reason.code == Code::SourceUnknown { Freshness::Unknown } else { Freshness::NeedsReview }
    });
    each.max().unwrap_or(Freshness::Current)
}
