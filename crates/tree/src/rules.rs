//! Git's ignore rules, compiled only when a directory really has to be listed.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use pappra_base::{files, limits, text};

/// The ignore files of one directory, above those of its parents.
pub(crate) struct Rules<'a> {
    parent: Option<&'a Rules<'a>>,
    /// What the patterns are relative to: empty, or a directory and a slash.
    prefix: String,
    files: Vec<PathBuf>,
    ignore_case: bool,
    compiled: OnceLock<Gitignore>,
}

impl<'a> Rules<'a> {
    pub fn root(files: Vec<PathBuf>, ignore_case: bool) -> Self {
        Self { parent: None, prefix: String::new(), files, ignore_case, compiled: OnceLock::new() }
    }

    pub fn below(&'a self, prefix: String, file: PathBuf) -> Self {
        Self { parent: Some(self), prefix, ..Self::root(vec![file], self.ignore_case) }
    }

    pub fn ignores(&self, path: &str, is_dir: bool) -> bool {
        let verdict = self
            .compiled
            .get_or_init(|| self.compile())
            .matched(Path::new(&path[self.prefix.len()..]), is_dir);
        if verdict.is_none() {
            self.parent.is_some_and(|parent| parent.ignores(path, is_dir))
        } else {
            verdict.is_ignore()
        }
    }

    fn compile(&self) -> Gitignore {
        let mut builder = GitignoreBuilder::new(".");
        _ = builder.case_insensitive(self.ignore_case);
        for bytes in self.files.iter().filter_map(|file| files::read(file, limits::MIB).ok()?) {
            // Like Git, pass over a line that makes no sense.
            text::decode(&bytes).lines().for_each(|line| _ = builder.add_line(None, line));
        }
        builder.build().unwrap_or_else(|_| Gitignore::empty())
    }
}
