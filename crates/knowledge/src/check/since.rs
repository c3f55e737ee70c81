//! Finds the documents that one change outdates and the links that it breaks, with no baselines.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use pappra_base::{Code, Error, Result, text};
use pappra_citation::{Cited, DefinitionTable, is_test_or_vendored, last_part};
use pappra_syntax::Language;
use pappra_tree::{ContentId, Git};
use rayon::prelude::*;

use super::{CheckedDocument, StaleReason, line_of};
use crate::Knowledge;
use crate::cited_code::CitedCode;
use crate::document_files::DocumentFiles;
use crate::outline::{Format, Outline};
use crate::review::links::{LinkCache, LinkTargets, dead_among};
use crate::review::paths::{PathList, file_name};
use crate::review::symbols::{self, Name};

/// The workspace before the change.
struct Before<'a, 'c> {
    knowledge: &'a Knowledge<'a>,
    document_files: &'a DocumentFiles,
    code: &'a CitedCode<'c>,
    list: PathList,
    /// What the change has edited, renamed or deleted, as it was.
    changed: BTreeMap<String, Cited>,
    /// What it has added, edited or renamed, with the earlier path.
    updated: BTreeMap<String, UpdatedFile>,
    link_cache: LinkCache,
}

struct UpdatedFile {
    earlier_path: String,
    is_edited: bool,
}

impl Knowledge<'_> {
    pub(super) fn check_since(
        &self,
        commit: &str,
        paths: &BTreeSet<String>,
        document_files: &DocumentFiles,
    ) -> Result<Vec<CheckedDocument>> {
        let code = CitedCode::new(self, document_files);
        let before = Before::new(self, document_files, &code, commit)?;
        let texts: Vec<_> =
            paths.par_iter().filter_map(|path| Some((path, self.load(path).ok()?.text))).collect();
        let names: Vec<_> = texts.par_iter().map(|(_, text)| symbols::named_in(text)).collect();
        let table = before.definitions(names.iter().flatten());
        let check = |((path, text), names): (&(&String, String), &Vec<Name>)| {
            let mut reasons = before.broken_links(path, text);
            if !before.updated.get(*path).is_some_and(|file| file.is_edited) {
                let mut outdated = before.outdated(path, text, names, &table);
                // A link to a file that is gone is told once.
                outdated.retain(|it| {
                    it.code != Code::SourceMissing
                        || reasons.iter().all(|link| link.line != it.line)
                });
                reasons.extend(outdated);
            }
            CheckedDocument::without_record(path, reasons)
        };
        let entries = texts.par_iter().zip(&names).map(check).collect();
        self.context.check().map(|()| entries)
    }

    /// Where HEAD left the named commit's history. `None` if the repository does not have that commit.
    fn fork_point(&self, root: &std::path::Path, name: &str) -> Result<Option<ContentId>> {
        let Some(git) = Git::open(self.context, root) else { return Ok(None) };
        let Some(commit) = git.commit_named(name)? else { return Ok(None) };
        Ok(git.head()?.commit.and_then(|head| git.merge_base(commit, head)))
    }
}

impl<'a, 'c> Before<'a, 'c> {
    fn new(
        knowledge: &'a Knowledge<'a>,
        document_files: &'a DocumentFiles,
        code: &'a CitedCode<'c>,
        name: &str,
    ) -> Result<Self> {
        let mut paths: BTreeSet<_> = document_files.files(|_| true).map(|(path, _)| path).collect();
        let mut changed = BTreeMap::new();
        let mut updated = BTreeMap::new();
        let mut is_found = false;
        for (at, (prefix, outlines)) in code.repositories.iter().enumerate() {
            let Some(commit) = knowledge.fork_point(&outlines.tree.root, name)? else { continue };
            is_found = true;
            for change in code.changes_since(at, commit).iter() {
                let path = format!("{prefix}{}", change.path);
                let earlier_path = format!("{prefix}{}", change.earlier_path());
                let [before, after] =
                    [change.before, change.after].map(|it| it.map(|version| version.id));
                if before.is_some() {
                    let cited = Cited {
                        path: earlier_path.clone(),
                        symbol: None,
                        content: before,
                        fingerprint: None,
                        commit: Some(commit),
                    };
                    changed.insert(earlier_path.clone(), cited);
                }
                paths.remove(&path);
                updated.insert(path, UpdatedFile { earlier_path, is_edited: before != after });
            }
        }
        if !is_found {
            let message = format!(
                "`{}` is no commit that shares history with HEAD here",
                text::clip(name, 100)
            );
            return Err(Error::not_found(Code::CommitNotFound, message)
                .hint("fetch it; in CI, check out the whole history, as `fetch-depth: 0` does"));
        }
        paths.extend(changed.keys().cloned());
        let list = PathList::new(paths);
        Ok(Self {
            knowledge,
            document_files,
            code,
            list,
            changed,
            updated,
            link_cache: LinkCache::default(),
        })
    }

    /// The definitions that changed files had under these names, and their namesakes elsewhere.
    fn definitions<'n>(&self, names: impl Iterator<Item = &'n Name<'n>>) -> DefinitionTable {
        let wanted: HashSet<_> = names.map(|name| last_part(name.text)).collect();
        let mut table = DefinitionTable::default();
        for (at, (prefix, outlines)) in self.code.repositories.iter().enumerate() {
            let sources = self.changed.values().filter_map(|cited| {
                let (repository, path) = self.code.locate(&cited.path)?;
                (repository == at && Language::of(path).is_some()).then_some((path, cited.content?))
            });
            outlines.prepare(sources.clone());
            for (path, id) in sources {
                if let Ok(outline) = outlines.of(path, id) {
                    table.add(at, prefix, outlines.tree, path, &outline, |name| {
                        wanted.contains(name)
                    });
                }
            }
        }
        let found: Vec<_> =
            wanted.into_iter().filter(|name| !table.namesakes(name).is_empty()).collect();
        for (at, (prefix, outlines)) in self.code.repositories.iter().enumerate() {
            let is_searched = |path: &str| {
                !is_test_or_vendored(path) && !self.updated.contains_key(&format!("{prefix}{path}"))
            };
            table.search(at, prefix, outlines, &found, is_searched);
        }
        table
    }

    fn outdated(
        &self,
        document: &str,
        text: &str,
        names: &[Name],
        table: &DefinitionTable,
    ) -> Vec<StaleReason> {
        let definitions = names.iter().flat_map(|name| symbols::resolve(table, name, text));
        let definitions: BTreeSet<_> = definitions.map(|it| (&it.shown_path, &it.name)).collect();
        let mut reasons = Vec::new();
        for (path, name) in &definitions {
            let Some(file) = self.changed.get(*path) else { continue };
            let reason =
                self.code.reason(&Cited { symbol: Some(name.to_string()), ..file.clone() });
            reasons.extend(
                reason.map(|it| StaleReason { line: line_of(last_part(name), text), ..it }),
            );
        }
        let prefix = self.knowledge.repository_prefix(document);
        for path in self.list.named_in(self.earlier_path(document), &prefix, text) {
            let is_gone = self.document_files.file(&path).is_none()
                && self.document_files.files_below(&path).is_empty();
            let rests_on_content =
                Format::of(&path).is_none() && definitions.iter().all(|(file, _)| **file != path);
            let reason = match self.changed.get(&path) {
                Some(file) if is_gone || rests_on_content => self.code.reason(file),
                None if is_gone => Some(StaleReason::new(
                    Code::SourceMissing,
                    format!("it cites {path}, which is gone"),
                )),
                _ => None,
            };
            reasons.extend(
                reason.map(|it| StaleReason { line: line_of(file_name(&path), text), ..it }),
            );
        }
        reasons.dedup_by(|a, b| a.message == b.message);
        reasons
    }

    /// Those that are dead now, and were not before.
    fn broken_links(&self, document: &str, text: &str) -> Vec<StaleReason> {
        let mut dead = self.knowledge.dead_links(self.document_files, document, text);
        let path = self.earlier_path(document);
        if !dead.is_empty()
            && let Some(earlier) = self.text(path)
        {
            let were_dead =
                dead_among(self, &self.link_cache, path, &earlier, &Outline::of(path, &earlier));
            dead.retain(|link| were_dead.iter().all(|old| old.target != link.target));
        }
        dead.iter().map(StaleReason::from).collect()
    }

    fn earlier_path<'p>(&'p self, path: &'p str) -> &'p str {
        self.updated.get(path).map_or(path, |file| &file.earlier_path)
    }
}

impl LinkTargets for Before<'_, '_> {
    fn exists(&self, path: &str) -> bool {
        let is_listed_now = self.document_files.file(path).is_some()
            || !self.document_files.files_below(path).is_empty();
        // What Git ignores is taken to have been there too.
        self.list.paths.contains(path)
            || self.list.has_directory(path)
            || !is_listed_now && self.knowledge.is_on_disk(path)
    }

    fn text(&self, path: &str) -> Option<String> {
        let Some(file) = self.changed.get(path) else {
            return self
                .list
                .paths
                .contains(path)
                .then(|| Some(self.knowledge.load(path).ok()?.text))?;
        };
        let (at, inner) = self.code.locate(path)?;
        let bytes = self.code.repositories[at].1.read(inner, file.content?)?;
        Some(text::decode_document(&bytes).replace("\r\n", "\n"))
    }

    fn paths(&self) -> Vec<String> {
        self.list.paths.iter().cloned().collect()
    }
}
