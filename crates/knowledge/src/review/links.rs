//! The link check, on the files as they are now.

use crate::Knowledge;
use crate::document_files::DocumentFiles;
pub use crate::link_check::{DeadLink, LinkCache, LinkTargets, dead_among};
use crate::outline::Outline;

pub fn dead(
    knowledge: &Knowledge,
    document_files: &DocumentFiles,
    path: &str,
    text: &str,
    outline: &Outline,
) -> Vec<DeadLink> {
    let cache: &LinkCache = &document_files.link_cache;
    dead_among(&PresentFiles { knowledge, document_files }, cache, path, text, outline)
}

struct PresentFiles<'a> {
    knowledge: &'a Knowledge<'a>,
    document_files: &'a DocumentFiles,
}

impl LinkTargets for PresentFiles<'_> {
    /// Also true of an ignored file, and of one that a sparse checkout left out.
    fn exists(&self, path: &str) -> bool {
        let Self { knowledge, document_files } = self;
        document_files.file(path).is_some()
            || !document_files.files_below(path).is_empty()
            || knowledge.is_on_disk(path)
    }

    fn text(&self, path: &str) -> Option<String> {
        Some(self.knowledge.load(path).ok()?.text)
    }

    fn paths(&self) -> Vec<String> {
        self.document_files.files(|_| true).map(|(path, _)| path).collect()
    }
}
