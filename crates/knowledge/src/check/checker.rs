//! Compares one document, and all that it cites, with its baseline.

use pappra_base::{Code, Digest, Error, Id, RelPath, Uuid};
use pappra_citation::{Cited, last_part};
use pappra_syntax::definitions;
use pappra_tree::{Git, WorkingTree};

use super::{
    CatalogScope, CheckedDocument, Freshness, SourceCheck, SourceKind, StaleReason, line_of,
};
use crate::catalog::Catalog;
use crate::cited_code::CitedCode;
use crate::document::{Document, Source, Visibility};
use crate::document_files::DocumentFiles;
use crate::review::paths::file_name;
use crate::review::{CitedFile, content_digest};
use crate::{Knowledge, limits};

pub struct Checker<'a> {
    knowledge: &'a Knowledge<'a>,
    catalog: &'a Catalog,
    document_files: &'a DocumentFiles,
    code: CitedCode<'a>,
}

impl<'a> Checker<'a> {
    pub fn new(
        knowledge: &'a Knowledge,
        catalog: &'a Catalog,
        document_files: &'a DocumentFiles,
    ) -> Self {
        Self { knowledge, catalog, document_files, code: CitedCode::new(knowledge, document_files) }
    }

    /// For a document that has no baseline, or whose baseline is not asked about.
    pub fn check_links(&self, path: &str) -> CheckedDocument {
        let baseline = self
            .catalog
            .records
            .get(path)
            .and_then(|record| self.knowledge.baseline(record).ok()?);
        let accepted = baseline.unwrap_or_default().dead_links;
        let text = self.knowledge.load(path).map(|loaded| loaded.text).unwrap_or_default();
        let dead = self.knowledge.dead_links(self.document_files, path, &text);
        let dead = dead.iter().filter(|link| !accepted.contains(&link.target));
        CheckedDocument::without_record(path, dead.map(StaleReason::from).collect())
    }

    pub fn check(&self, path: &str, record: &Document) -> CheckedDocument {
        let mut reasons = Vec::new();
        let baseline = self.knowledge.baseline(record).unwrap_or_else(|problem| {
            reasons.push(StaleReason::new(Code::SourceUnknown, problem.message));
            None
        });
        let baseline = baseline.unwrap_or_default();
        let loaded = self.knowledge.load(path);
        match &loaded {
            Err(Error { code, message, .. }) => {
                reasons.push(StaleReason::new(*code, message.clone()))
            }
            Ok(loaded) => {
                let dead = self.knowledge.dead_links(self.document_files, path, &loaded.text);
                let dead = dead.iter().filter(|link| !baseline.dead_links.contains(&link.target));
                reasons.extend(dead.map(StaleReason::from));
                let declared = self.knowledge.declared_paths(record);
                for cited in &baseline.files {
                    reasons.extend(self.changes_to(
                        cited,
                        &loaded.text,
                        declared.contains(&cited.path),
                    ));
                }
            }
        }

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
                        Some(cited) => self.changes_to(cited, "", true).into_iter().next(),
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
                status: Freshness::given(problem.as_slice()),
                message,
            });
            let is_news = |problem: &StaleReason| {
                reasons.iter().all(|known| known.message != problem.message)
            };
            reasons.extend(problem.filter(is_news));
        }
        CheckedDocument {
            document_id: Some(record.document_id),
            path: path.into(),
            scope: Some(match record.visibility {
                Visibility::Private => CatalogScope::Private,
                Visibility::Shareable => CatalogScope::Shared,
            }),
            lifecycle: record.lifecycle,
            maturity: Some(record.maturity),
            file_digest: loaded.ok().map(|loaded| loaded.digest()),
            record_digest: Some(record.digest),
            freshness: Freshness::given(&reasons),
            reasons,
            source_checks,
        }
    }

    /// What an edit has taken out of the document's `text` no longer counts.
    fn changes_to(&self, file: &CitedFile, text: &str, is_declared: bool) -> Vec<StaleReason> {
        let path = &file.path;
        let now = self.document_files.file(path);
        if now.zip(file.content).is_some_and(|(now, then)| now.has_id(then)) {
            return Vec::new();
        }
        let repository = self.knowledge.repository_of(path);
        if repository
            .is_some_and(|(repository, _)| self.document_files.tree_of(repository).is_none())
        {
            return vec![StaleReason::new(
                Code::SourceUnknown,
                format!("it cites {path}, which cannot be read here"),
            )];
        }
        let cited = |symbol: Option<&String>, fingerprint| Cited {
            path: path.clone(),
            symbol: symbol.cloned(),
            content: file.content,
            fingerprint,
            commit: file.commit,
        };
        let fingerprinted =
            file.definitions.iter().map(|(name, fingerprint)| (name, Some(*fingerprint)));
        let digested = self.edited_since_0_2_0(file).into_iter().map(|name| (name, None));
        let mut reasons = Vec::new();
        for (name, fingerprint) in fingerprinted.chain(digested) {
            if let Some(line) = line_of(last_part(name), text) {
                reasons.extend(
                    self.code.reason(&cited(Some(name), fingerprint)).map(|it| it.on_line(line)),
                );
            }
        }

        let line = line_of(file_name(path), text);
        let has_definitions = !file.definitions.is_empty() || !file.symbols.is_empty();
        let rests_on_content = file.digest.is_some() && (is_declared || !has_definitions);
        let is_gone = now.is_none() && self.document_files.files_below(path).is_empty();
        let has_changed =
            || rests_on_content && content_digest(self.document_files, path) != file.digest;
        if (line.is_some() || is_declared) && (is_gone || has_changed()) {
            let of_whole = match file.content {
                Some(_) => self.code.reason(&cited(None, file.fingerprint)),
                None if is_gone => Some(StaleReason::new(
                    Code::SourceMissing,
                    format!("it cites {path}, which is gone"),
                )),
                None => Some(StaleReason::new(
                    Code::SourceChanged,
                    format!("it cites {path}, which has changed"),
                )),
            };
            reasons.extend(of_whole.map(|it| StaleReason { line, ..it }));
        }
        reasons.dedup_by(|a, b| a.message == b.message);
        reasons
    }

    /// Of the definitions in a baseline of 0.2.0, those whose text is not as it was.
    fn edited_since_0_2_0<'f>(&self, file: &'f CitedFile) -> Vec<&'f String> {
        if file.symbols.is_empty() {
            return Vec::new();
        }
        let source = self.document_files.read(&file.path, limits::CITED_FILE_BYTES);
        let now = source.and_then(|source| definitions(&file.path, &source)).unwrap_or_default();
        let digest_of = |name: &str| {
            let overloads = now.iter().filter(|it| it.qualified_name == name).map(|it| it.digest);
            overloads.reduce(|all, next| Digest::of(format!("{all}{next}")))
        };
        file.symbols
            .iter()
            .filter(|(name, then)| digest_of(name) != Some(**then))
            .map(|(name, _)| name)
            .collect()
    }

    fn document_change(&self, id: Uuid, then: Digest) -> Option<StaleReason> {
        let Some((path, _)) = self.catalog.by_id(id) else {
            return Some(StaleReason::new(
                Code::SourceMissing,
                format!("it rests on document {id}, which is not in the catalog"),
            ));
        };
        let is_same = self.knowledge.load(path).is_ok_and(|loaded| loaded.is(then));
        (!is_same).then(|| {
            StaleReason::new(Code::SourceChanged, format!("it rests on {path}, which has changed"))
        })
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
            Some(false) => Some(StaleReason::new(
                Code::SourceChanged,
                format!("it cites {shown}, which has changed"),
            )),
            None => Some(StaleReason::new(
                Code::SourceUnknown,
                format!("it cites {shown} at {version}, which cannot be found here"),
            )),
        }
    }
}
