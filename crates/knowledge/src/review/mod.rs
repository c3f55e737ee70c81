//! A document's baseline: the state of what it cited when it was last accepted. Each is a file beside the catalog.

mod accept;
pub mod links;
pub mod paths;
pub mod symbols;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use pappra_base::json::Record;
use pappra_base::{Digest, RelPath, Result, files};
use pappra_citation::{DefinitionTable, is_test_or_vendored};
use pappra_syntax::cite;
use pappra_syntax::outline::Fingerprint;
use pappra_tree::ContentId;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::accept::{ReviewRequest, Reviewed};
pub use self::links::DeadLink;
use self::paths::PathList;
use crate::cited_code::CitedCode;
use crate::document::{Document, Source};
use crate::document_files::DocumentFiles;
use crate::outline::{Format, Outline};
use crate::{Knowledge, limits};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Baseline {
    pub files: Vec<CitedFile>,
    /// Links that were dead at the review, and accepted so.
    pub dead_links: BTreeSet<String>,
}

impl Record for Baseline {
    const SCHEMA: &'static str = "pappra/document-review/1";
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CitedFile {
    pub path: String,
    /// The file's id then. While it is the same, nothing needs reading.
    pub content: Option<ContentId>,
    /// What was checked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<ContentId>,
    /// Of the whole file, whatever its line endings; absent if only definitions in it are cited, or only its existence matters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Fingerprint>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub definitions: BTreeMap<String, Fingerprint>,
    /// What 0.2.0 stored of a definition: the digest of its text.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub symbols: BTreeMap<String, Digest>,
}

/// A document about to get a baseline.
pub struct ReviewedDocument<'a> {
    pub path: &'a str,
    pub record: &'a Document,
    pub text: &'a str,
}

impl Knowledge<'_> {
    pub(crate) fn baseline(&self, record: &Document) -> Result<Option<Baseline>> {
        Baseline::read(&self.baseline_path(record)?)
    }

    pub(crate) fn baseline_path(&self, record: &Document) -> Result<PathBuf> {
        self.catalog_path(record.visibility, &format!("reviews/{}.json", record.document_id))
    }

    pub(crate) fn save_baseline(&self, record: &Document, baseline: &Baseline) -> Result<()> {
        let path = self.baseline_path(record)?;
        if *baseline == Baseline::default() {
            files::remove(&path)
        } else {
            baseline.write(&path, record.visibility.access())
        }
    }

    /// What each document cites, as it is now. The repository is searched for symbols once for all of them.
    pub(crate) fn baselines(
        &self,
        document_files: &DocumentFiles,
        subjects: &[ReviewedDocument],
    ) -> Result<Vec<Baseline>> {
        let names: Vec<_> =
            subjects.par_iter().map(|subject| symbols::named_in(subject.text)).collect();
        let mentioned: HashSet<_> =
            subjects.par_iter().flat_map_iter(|subject| cite::paths(subject.text)).collect();
        let code = CitedCode::new(self, document_files);
        let all_names: Vec<_> = names.iter().flatten().map(|name| name.text).collect();
        let mut table = DefinitionTable::default();
        for (at, (prefix, outlines)) in code.repositories.iter().enumerate() {
            let is_searched = |path: &str| {
                !is_test_or_vendored(path) || mentioned.contains(&*format!("{prefix}{path}"))
            };
            table.search(at, prefix, outlines, &all_names, is_searched);
        }
        let paths = PathList::new(document_files.files(|_| true).map(|(path, _)| path).collect());

        let baseline = |(subject, names): (&ReviewedDocument, &Vec<symbols::Name>)| {
            let mut files = self.cited_paths(document_files, &code, subject, &paths);
            let definitions =
                names.iter().flat_map(|name| symbols::resolve(&table, name, subject.text));
            for definition in definitions.take(limits::CITATIONS) {
                let path = &definition.shown_path;
                let Some(cited) = code.cite(path, Some(&definition.name)) else { continue };
                let file = files.entry(path.clone()).or_insert_with(|| CitedFile {
                    path: path.clone(),
                    content: cited.content,
                    commit: cited.commit,
                    ..CitedFile::default()
                });
                file.definitions.extend(cited.fingerprint.map(|it| (definition.name.clone(), it)));
            }
            Baseline { files: files.into_values().collect(), dead_links: BTreeSet::new() }
        };
        let baselines = subjects.par_iter().zip(&names).map(baseline).collect();
        // A search that was cancelled has missed some.
        self.context.check().map(|()| baselines)
    }

    fn cited_paths(
        &self,
        document_files: &DocumentFiles,
        code: &CitedCode,
        subject: &ReviewedDocument,
        paths: &PathList,
    ) -> BTreeMap<String, CitedFile> {
        let declared = self.declared_paths(subject.record);
        let mentioned =
            paths.named_in(subject.path, &self.repository_prefix(subject.path), subject.text);
        let cite = |path: &String| {
            let mut file = CitedFile {
                path: path.clone(),
                content: document_files.file(path).map(|file| file.id),
                ..CitedFile::default()
            };
            // A link to another document or a directory does not depend on its content.
            if declared.contains(path) || Format::of(path).is_none() && file.content.is_some() {
                file.digest = content_digest(document_files, path);
                if let Some(cited) = code.cite(path, None) {
                    file.fingerprint = cited.fingerprint;
                    file.commit = cited.commit;
                }
            }
            (path.clone(), file)
        };
        mentioned.union(&declared).map(cite).collect()
    }

    pub(crate) fn declared_paths(&self, record: &Document) -> BTreeSet<String> {
        let paths = record.sources.iter().filter_map(|source| match source {
            Source::Code { repository_id, path, .. } => Some(self.code_path(repository_id, path)),
            Source::Document { .. } => None,
        });
        paths.collect()
    }

    /// What the paths of a document's repository start with.
    pub(crate) fn repository_prefix(&self, path: &str) -> String {
        self.repository_of(path).map_or(String::new(), |(repository, _)| repository.shown_path(""))
    }

    pub(crate) fn code_path(&self, repository: &pappra_base::Id, path: &RelPath) -> String {
        self.shown(&crate::document::Location::Source {
            source_id: repository.clone(),
            path: path.clone(),
        })
    }

    pub(crate) fn dead_links(
        &self,
        document_files: &DocumentFiles,
        path: &str,
        text: &str,
    ) -> Vec<DeadLink> {
        links::dead(self, document_files, path, text, &Outline::of(path, text))
    }
}

/// Of a file, the same on a machine that converts line endings; or of all the files in a directory.
pub fn content_digest(document_files: &DocumentFiles, path: &str) -> Option<Digest> {
    if document_files.file(path).is_none() {
        let listing: Vec<_> = document_files
            .files_below(path)
            .iter()
            .map(|file| format!("{} {}", file.id, file.path))
            .collect();
        return (!listing.is_empty()).then(|| Digest::of(listing.join("\0")));
    }
    let mut bytes = document_files.read(path, limits::CITED_FILE_BYTES)?;
    bytes.retain(|&byte| byte != b'\r');
    Some(Digest::of(bytes))
}
