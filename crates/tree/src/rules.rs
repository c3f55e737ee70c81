//! Git's ignore rules, compiled only when a directory really has to be listed.

use std::path::PathBuf;
use std::sync::OnceLock;

use gix_ignore::Search;
use gix_ignore::glob::pattern::Case;
use pappra_base::{files, limits};

/// Git passes over a larger file of rules too.
pub(crate) const RULE_FILE_BYTES: u64 = 100 * limits::MIB;

/// The ignore files of one directory, above those of its parents.
pub(crate) struct IgnoreRules<'a> {
    parent: Option<&'a IgnoreRules<'a>>,
    /// What the patterns are relative to: empty, or a directory and a slash.
    prefix: String,
    files: Vec<PathBuf>,
    ignore_case: bool,
    compiled: OnceLock<Search>,
}

impl<'a> IgnoreRules<'a> {
    pub fn root(files: Vec<PathBuf>, ignore_case: bool) -> Self {
        Self { parent: None, prefix: String::new(), files, ignore_case, compiled: OnceLock::new() }
    }

    pub fn below(&'a self, prefix: String, file: PathBuf) -> Self {
        Self { parent: Some(self), prefix, ..Self::root(vec![file], self.ignore_case) }
    }

    pub fn ignores(&self, path: &str, is_dir: bool) -> bool {
        let search = self.compiled.get_or_init(|| self.compile());
        let relative = &path[self.prefix.len()..];
        let case = letter_case(self.ignore_case);
        match search.pattern_matching_relative_path(relative.into(), Some(is_dir), case) {
            Some(found) => !found.pattern.is_negative(),
            None => self.parent.is_some_and(|parent| parent.ignores(path, is_dir)),
        }
    }

    fn compile(&self) -> Search {
        let mut search = Search::default();
        for file in &self.files {
            if let Ok(Some(bytes)) = files::read(file, RULE_FILE_BYTES) {
                _ = search.add_patterns_buffer(&bytes, file, None, Default::default());
            }
        }
        search
    }
}

pub(crate) fn letter_case(ignore_case: bool) -> Case {
    if ignore_case { Case::Fold } else { Case::Sensitive }
}
