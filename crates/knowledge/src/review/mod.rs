//! A document's baseline: the state of what it cited when it was last accepted. Each is a file beside the catalog.

mod accept;
mod links;
mod symbols;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use pappra_base::json::Record;
use pappra_base::{Digest, RelPath, Result, files};
use pappra_syntax::cite;
use pappra_tree::ContentId;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::accept::{ReviewRequest, Reviewed};
pub use self::links::DeadLink;
pub use self::symbols::symbol_digests;
use self::symbols::{SymbolTable, is_test_or_vendored};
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

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct CitedFile {
    pub path: String,
    /// The file's id then. While it is the same, nothing needs reading.
    pub content: Option<ContentId>,
    /// Of the whole file, whatever its line endings; absent if only symbols in it are cited, or only its existence matters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    #[serde(default, skip_serializing_if = "std::collections::BTreeMap::is_empty")]
    pub symbols: std::collections::BTreeMap<String, Digest>,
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
        let mentioned =
            subjects.par_iter().flat_map_iter(|subject| cite::paths(subject.text)).collect();
        let table =
            SymbolTable::build(self.context, document_files, names.iter().flatten(), &mentioned)?;
        let mut by_name: HashMap<String, Vec<String>> = HashMap::new();
        for (path, _) in document_files.files(|path| !is_test_or_vendored(path)) {
            by_name
                .entry(path.rsplit('/').next().unwrap_or_default().into())
                .or_default()
                .push(path);
        }
        let baseline = |(subject, names): (&ReviewedDocument, &Vec<symbols::Name>)| {
            let mut files = self.cited_paths(document_files, subject, &by_name);
            for (path, symbol, digest) in names
                .iter()
                .flat_map(|name| table.resolve(name, subject.text))
                .take(limits::CITATIONS)
            {
                let at = files.iter().position(|file| file.path == path).unwrap_or_else(|| {
                    files.push(CitedFile::existing(document_files, path));
                    files.len() - 1
                });
                files[at].symbols.insert(symbol.into(), digest);
            }
            files.sort_by(|a, b| a.path.cmp(&b.path));
            Baseline { files, dead_links: BTreeSet::new() }
        };
        Ok(subjects.par_iter().zip(&names).map(baseline).collect())
    }

    fn cited_paths(
        &self,
        document_files: &DocumentFiles,
        subject: &ReviewedDocument,
        by_name: &HashMap<String, Vec<String>>,
    ) -> Vec<CitedFile> {
        let dir = subject.path.rsplit_once('/').map_or(String::new(), |(dir, _)| format!("{dir}/"));
        let repository = self
            .repository_of(subject.path)
            .map_or(String::new(), |(repository, _)| repository.shown_path(""));
        let resolve = |mention: &str| {
            let from =
                |base: &str| Some(format!("{base}{mention}").parse::<RelPath>().ok()?.to_string());
            let exists = |path: &String| {
                document_files.file(path).is_some()
                    || mention.contains('/') && !document_files.files_below(path).is_empty()
            };
            [dir.as_str(), &repository, ""].into_iter().filter_map(from).find(exists).or_else(
                || {
                    let namesakes = by_name
                        .get(mention.rsplit('/').next()?)?
                        .iter()
                        .filter(|path| path.ends_with(&format!("/{mention}")));
                    <[_; 1]>::try_from(namesakes.collect::<Vec<_>>())
                        .ok()
                        .map(|[only]| only.clone())
                },
            )
        };
        let declared: BTreeSet<String> = (subject.record.sources.iter())
            .filter_map(|source| match source {
                Source::Code { repository_id, path, .. } => {
                    Some(self.code_path(repository_id, path))
                }
                Source::Document { .. } => None,
            })
            .collect();
        let mentioned =
            cite::paths(subject.text).into_iter().filter_map(resolve).take(limits::CITATIONS);
        let paths: BTreeSet<_> =
            mentioned.filter(|path| path != subject.path).chain(declared.iter().cloned()).collect();
        let cite = |path: &String| {
            // A link to another document or a directory does not depend on its content.
            let rests_on_content = declared.contains(path)
                || Format::of(path).is_none() && document_files.file(path).is_some();
            CitedFile {
                digest: rests_on_content.then(|| content_digest(document_files, path)).flatten(),
                ..CitedFile::existing(document_files, path)
            }
        };
        paths.iter().map(cite).collect()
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

impl CitedFile {
    fn existing(document_files: &DocumentFiles, path: &str) -> Self {
        Self {
            path: path.into(),
            content: document_files.file(path).map(|file| file.id),
            digest: None,
            symbols: Default::default(),
        }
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
