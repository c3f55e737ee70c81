//! Which definitions differ in the files that changed. It parses just those files, and builds no index.

use std::collections::BTreeMap;

use pappra_citation::{Judge, Obstacle, SymbolChange, changed_symbols};
use pappra_syntax::Language;
use pappra_tree::{Change, ChangeKind, ContentId, File};

use super::COMPARED_FILE_BYTES;

const COMPARED_FILES: usize = 50;

pub struct CodeChange {
    pub symbols: Vec<SymbolChange>,
    /// Only layout or comments differ.
    pub is_same_code: bool,
}

/// By the present path, for the source files that were edited.
pub fn code_changes<'a>(judge: &Judge<'a, '_>) -> BTreeMap<&'a str, Result<CodeChange, Obstacle>> {
    let edited = |change: &'a Change| {
        let before = change.before.filter(|version| version.mode.is_regular())?;
        let file = judge
            .outlines
            .tree
            .file(&change.path)
            .filter(|file| file.size <= COMPARED_FILE_BYTES)?;
        Language::of(&file.path).map(|_| (file, before.id))
    };
    let files: Vec<_> = judge.changes.iter().filter_map(edited).take(COMPARED_FILES).collect();
    judge.outlines.prepare(
        files
            .iter()
            .flat_map(|(file, before)| [(file.path.as_str(), *before), (&file.path, file.id)]),
    );
    files
        .into_iter()
        .map(|(file, before)| (file.path.as_str(), compare(judge, file, before)))
        .collect()
}

fn compare(judge: &Judge, file: &File, before: ContentId) -> Result<CodeChange, Obstacle> {
    let now = judge.outlines.of_file(file)?;
    let then = judge.outlines.of(&file.path, before);
    let symbols = then.as_ref().map(|then| changed_symbols(then, &now)).unwrap_or_default();
    let lacks_something = symbols.iter().any(|symbol| symbol.change == ChangeKind::Deleted);
    match judge.obstacle(file, Some(before), lacks_something) {
        Some(obstacle) => Err(obstacle),
        None => Ok(CodeChange { symbols, is_same_code: then?.fingerprint == now.fingerprint }),
    }
}
