//! Where documents are: their paths, their files, and their text.
//!
//! A path here is the one that a reader at the workspace's root would use, or
//! `<repository>:<path>` in an external repository.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pappra_base::{Code, Diagnostic, Digest, Error, RelPath, Result, files, real_path, text};
use pappra_tree::{ContentId, File, ScanOptions, WorkingTree};
use pappra_workspace::Repository;
use pappra_workspace::config::RepositoryPath;
use pappra_workspace::discovery::{is_default_document, is_package};

use crate::document::Location;
use crate::link_check::LinkCache;
use crate::outline::Format;
use crate::{Knowledge, limits};

/// Every file of the workspace, as it is now.
pub struct DocumentFiles {
    /// Each tree with what its paths start with.
    trees: Vec<(String, WorkingTree)>,
    pub diagnostics: Vec<Diagnostic>,
    pub link_cache: LinkCache,
}

pub struct LoadedDocument {
    /// Decoded, with `\n` for every line ending.
    pub text: String,
    pub bytes: Vec<u8>,
}

impl Knowledge<'_> {
    pub(crate) fn document_files(&self) -> Result<DocumentFiles> {
        let mut document_files = DocumentFiles {
            trees: Vec::new(),
            diagnostics: Vec::new(),
            link_cache: LinkCache::default(),
        };
        for repository in &self.repositories {
            match self.workspace.scan(self.context, repository) {
                Ok(tree) => document_files.trees.push((repository.shown_path(""), tree)),
                Err(problem) => self.context.check().map(|()| {
                    document_files.diagnostics.push(problem.into_warning(&repository.id))
                })?,
            }
        }
        // A root that only holds repositories can have documents of its own.
        if document_files.trees.iter().all(|(prefix, _)| !prefix.is_empty()) {
            let cache_dir = self.workspace.cache_dir();
            let options = ScanOptions {
                cache_dir: cache_dir.as_deref(),
                excludes: &self.workspace.config.excludes,
            };
            document_files.trees.push((
                String::new(),
                WorkingTree::scan(self.context, &self.workspace.root, &options)?,
            ));
        }
        document_files.trees.sort_by_key(|(prefix, _)| std::cmp::Reverse(prefix.len()));
        Ok(document_files)
    }

    /// The documents in the configured sources, and the READMEs and guides for contributors, with their content ids.
    pub(crate) fn documents_in_sources(
        &self,
        document_files: &DocumentFiles,
    ) -> BTreeMap<String, ContentId> {
        let knowledge = &self.workspace.config.knowledge;
        let is_in_source = |path: &str| {
            knowledge
                .sources
                .iter()
                .chain([&knowledge.new_documents])
                .any(|source| source.contains(path))
        };
        let documents = document_files.files(|name| Format::of(name).is_some());
        documents
            .filter(|(path, _)| {
                (is_in_source(path) || document_files.is_default_document(path))
                    && !self.is_excluded(path)
                    && self.external(path).is_none()
            })
            .map(|(path, file)| (path, file.id))
            .collect()
    }

    pub(crate) fn is_on_disk(&self, path: &str) -> bool {
        let place = self.location_of(path).and_then(|location| self.place_of(&location));
        place.is_ok_and(|place| place.exists())
    }

    pub(crate) fn is_excluded(&self, path: &str) -> bool {
        self.workspace.config.excludes.iter().any(|exclude| exclude.contains(path))
    }

    pub(crate) fn shown(&self, location: &Location) -> String {
        match location {
            Location::Workspace { path } => path.to_string(),
            Location::Source { source_id, path } => {
                match self.repositories.iter().find(|repository| repository.id == *source_id) {
                    Some(repository) => repository.shown_path(path.as_str()),
                    None => format!("{source_id}:{path}"),
                }
            }
        }
    }

    pub(crate) fn location_of(&self, path: &str) -> Result<Location> {
        match self.external(path) {
            Some((repository, path)) => {
                Ok(Location::Source { source_id: repository.id.clone(), path: path.parse()? })
            }
            None => Ok(Location::Workspace { path: path.parse()? }),
        }
    }

    fn external<'p>(&self, path: &'p str) -> Option<(&Repository, &'p str)> {
        let (id, path) = path.split_once(':')?;
        let is_it = |repository: &&Repository| {
            repository.id.as_str() == id && matches!(repository.path, RepositoryPath::External(_))
        };
        Some((self.repositories.iter().find(is_it)?, path))
    }

    /// The innermost repository that holds a path, and the path within it.
    pub(crate) fn repository_of<'p>(&self, path: &'p str) -> Option<(&Repository, &'p str)> {
        let holders = self.repositories.iter().filter_map(|repository| {
            Some((repository, path.strip_prefix(&repository.shown_path(""))?))
        });
        holders.min_by_key(|(_, inner)| inner.len())
    }

    pub(crate) fn place_of(&self, location: &Location) -> Result<PathBuf> {
        let shown = self.shown(location);
        match self.repository_of(&shown) {
            Some((repository, inner)) => {
                inner.parse::<RelPath>()?.inside(&repository.root.clone()?)
            }
            None => shown.parse::<RelPath>()?.inside(&self.workspace.root),
        }
    }

    /// What a path that a user typed may mean: relative to the directory of the call, or to the root.
    pub(crate) fn meanings(&self, given: &str) -> Vec<String> {
        let root = &self.workspace.root;
        let bases = real_path(&self.context.cwd).into_iter().chain([root.clone()]);
        let shown = |path: PathBuf| {
            let in_repository =
                |repository: &Repository| {
                    Some(repository.shown_path(
                        RelPath::between(repository.root.as_ref().ok()?, &path)?.as_str(),
                    ))
                };
            self.repositories
                .iter()
                .find_map(in_repository)
                .or_else(|| Some(RelPath::between(root, &path)?.to_string()))
        };
        bases.filter_map(|base| shown(base.join(given))).collect()
    }

    /// The document that a typed path names. It need not be registered.
    pub(crate) fn existing(&self, given: &str) -> Result<String> {
        let meanings = self.meanings(given);
        let exists = |path: &&String| {
            self.location_of(path)
                .and_then(|location| self.place_of(&location))
                .map_or(true, |place| place.is_file())
        };
        let path = meanings.iter().find(exists).ok_or_else(|| {
            Error::not_found(
                Code::DocumentNotFound,
                format!("`{}` is not a file in this workspace", text::clip(given, 200)),
            )
            .hint("check the path")
        })?;
        require_document(path).map(|()| path.clone())
    }

    pub(crate) fn load(&self, path: &str) -> Result<LoadedDocument> {
        let place = self.place_of(&self.location_of(path)?)?;
        // A clone can hold a link called `notes.md` to a file that is no document.
        if place.is_symlink() {
            require_document(&real_path(&place)?.to_string_lossy())?;
        }
        let bytes = files::read(&place, limits::DOCUMENT_BYTES)?;
        let bytes = bytes.ok_or_else(|| {
            Error::not_found(Code::DocumentMissing, format!("{path} does not exist"))
                .hint("if it has moved, run `pappra docs scan --apply`")
        })?;
        let text = text::decode_document(&bytes);
        // An export may leave a stray NUL; binary data is full of them.
        if text.matches('\0').count() > 1 + text.len() / 200 {
            return Err(Error::invalid(Code::DocumentUnreadable, format!("{path} is not text"))
                .hint("save it as UTF-8, or exclude it"));
        }
        let text = if text.contains('\r') {
            text.replace("\r\n", "\n").replace('\r', "\n")
        } else {
            text.into_owned()
        };
        Ok(LoadedDocument { text, bytes })
    }
}

pub fn require_document(path: &str) -> Result<()> {
    let is_in_git = path.split('/').any(|part| part.eq_ignore_ascii_case(".git"));
    if Format::of(path).is_none() || is_in_git {
        return Err(Error::invalid(Code::NotADocument, format!("{path} is not a document"))
            .hint("name a Markdown, MDX, reStructuredText, AsciiDoc or text file"));
    }
    Ok(())
}

impl LoadedDocument {
    pub fn digest(&self) -> Digest {
        Digest::of(&self.bytes)
    }

    /// Whether this is the recorded file, perhaps checked out with other line endings.
    pub fn is(&self, recorded: Digest) -> bool {
        self.digest() == recorded
            || Digest::of(&self.text) == recorded
            || Digest::of(self.text.replace('\n', "\r\n")) == recorded
    }
}

impl DocumentFiles {
    /// The regular files on disk whose path within their tree is wanted.
    pub fn files(
        &self,
        wanted: impl Fn(&str) -> bool + Copy,
    ) -> impl Iterator<Item = (String, &File)> {
        self.trees.iter().flat_map(move |(prefix, tree)| {
            let files = tree
                .files()
                .iter()
                .filter(move |file| file.mode.is_regular() && !file.sparse && wanted(&file.path));
            files.map(move |file| ([prefix.as_str(), &file.path].concat(), file))
        })
    }

    /// Each with what its paths start with, the innermost first.
    pub fn trees(&self) -> &[(String, WorkingTree)] {
        &self.trees
    }

    pub fn file(&self, path: &str) -> Option<&File> {
        self.within(path).find_map(|(tree, inner)| tree.file(inner))
    }

    pub fn files_below(&self, dir: &str) -> &[File] {
        self.within(dir)
            .map(|(tree, inner)| tree.files_below(inner))
            .find(|files| !files.is_empty())
            .unwrap_or_default()
    }

    pub fn read(&self, path: &str, limit: u64) -> Option<Vec<u8>> {
        self.within(path).find_map(|(tree, inner)| {
            tree.read(tree.file(inner).filter(|file| file.is_readable())?, limit).ok()?
        })
    }

    pub fn tree_of(&self, repository: &Repository) -> Option<&WorkingTree> {
        self.trees
            .iter()
            .find(|(prefix, _)| *prefix == repository.shown_path(""))
            .map(|(_, tree)| tree)
    }

    /// A README or CONTRIBUTING of a repository or of one of its packages.
    fn is_default_document(&self, path: &str) -> bool {
        self.within(path).next().is_some_and(|(tree, inner)| {
            let (dir, name) = inner.rsplit_once('/').unwrap_or(("", inner));
            let has = |manifest: &str| tree.file(&format!("{dir}/{manifest}")).is_some();
            is_default_document(name) && (matches!(dir, "" | ".github") || is_package(dir, has))
        })
    }

    fn within<'p>(&self, path: &'p str) -> impl Iterator<Item = (&WorkingTree, &'p str)> {
        self.trees.iter().filter_map(move |(prefix, tree)| Some((tree, path.strip_prefix(prefix)?)))
    }
}

/// Keeps a long list of problems with single files short.
pub fn first_problems(mut problems: Vec<Diagnostic>) -> Vec<Diagnostic> {
    if problems.len() > limits::LISTED_PROBLEMS {
        let more = problems.split_off(limits::LISTED_PROBLEMS).len();
        problems.push(Diagnostic::warning(
            Code::DocumentsSkipped,
            "documents",
            format!("{} could not be read either", text::count(more, "more file")),
        ));
    }
    problems
}
