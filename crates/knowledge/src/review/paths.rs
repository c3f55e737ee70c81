//! Finds the files and directories that a document names.

use std::collections::{BTreeSet, HashMap};

use pappra_base::RelPath;
use pappra_citation::is_test_or_vendored;
use pappra_syntax::cite;

use crate::limits;

/// The files of one state of the workspace.
pub struct PathList {
    pub paths: BTreeSet<String>,
    by_file_name: HashMap<String, Vec<String>>,
}

impl PathList {
    pub fn new(paths: BTreeSet<String>) -> Self {
        let mut by_file_name: HashMap<String, Vec<String>> = HashMap::new();
        for path in paths.iter().filter(|path| !is_test_or_vendored(path)) {
            by_file_name.entry(file_name(path).into()).or_default().push(path.clone());
        }
        Self { paths, by_file_name }
    }

    pub fn has_directory(&self, dir: &str) -> bool {
        let prefix = format!("{dir}/");
        self.paths.range(prefix.clone()..).next().is_some_and(|path| path.starts_with(&prefix))
    }

    /// `repository` is what the paths of the document's repository start with.
    pub fn named_in(&self, document: &str, repository: &str, text: &str) -> BTreeSet<String> {
        let dir = &document[..document.len() - file_name(document).len()];
        let resolve = |mention: &str| {
            let from =
                |base: &str| Some(format!("{base}{mention}").parse::<RelPath>().ok()?.to_string());
            let exists = |path: &String| {
                self.paths.contains(path) || mention.contains('/') && self.has_directory(path)
            };
            [dir, repository, ""]
                .into_iter()
                .filter_map(from)
                .find(exists)
                .or_else(|| self.only_one_ending_in(mention))
        };
        let found = cite::paths(text).into_iter().filter_map(resolve).take(limits::CITATIONS);
        found.filter(|path| path != document).collect()
    }

    fn only_one_ending_in(&self, mention: &str) -> Option<String> {
        let ending = format!("/{mention}");
        let mut namesakes = self
            .by_file_name
            .get(file_name(mention))?
            .iter()
            .filter(|path| path.ends_with(&ending));
        let first = namesakes.next()?;
        namesakes.next().is_none().then(|| first.clone())
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
