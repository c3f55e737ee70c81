//! Which definitions differ in the files that changed. It parses just those files, and builds no index.

use std::collections::{BTreeMap, BTreeSet};

use pappra_base::{Digest, Id, cache};
use pappra_syntax::{Language, definitions};
use pappra_tree::{Change, ChangeKind, ContentId, WorkingTree};

use super::changes::EarlierContent;
use super::{COMPARED_FILE_BYTES, SymbolDrift};
use crate::Continuity;

const COMPARED_FILES: usize = 50;

/// By path and the two contents. It holds what the last comparison needed, which the next one mostly needs again.
type SymbolDriftCache = BTreeMap<(String, ContentId, Option<ContentId>), Vec<SymbolDrift>>;

impl Continuity<'_> {
    pub(super) fn symbol_changes(
        &self,
        repository: &Id,
        tree: &WorkingTree,
        changes: &[Change],
        earlier: &EarlierContent,
    ) -> BTreeMap<String, Vec<SymbolDrift>> {
        let source_files = changes.iter().filter(|change| Language::of(&change.path).is_some());
        let keys = source_files.filter_map(|change| {
            let before = change.before.filter(|version| version.mode.is_regular())?;
            Some((change.path.clone(), before.id, change.after.map(|version| version.id)))
        });
        let keys: Vec<_> = keys.take(COMPARED_FILES).collect();
        if keys.is_empty() {
            return BTreeMap::new();
        }
        let memo_file = self
            .workspace
            .cache_dir()
            .map(|dir| dir.join(format!("symbol-drift-v1-{repository}.bin")));
        let old: SymbolDriftCache = memo_file.as_deref().and_then(cache::load).unwrap_or_default();
        let parse = |(path, before, after): &(String, ContentId, Option<ContentId>)| {
            let then = outline(path, &earlier.read(*before)?)?;
            let read_now = || {
                let file = tree.file(path)?;
                tree.read(file, COMPARED_FILE_BYTES)
                    .ok()?
                    .filter(|bytes| file.raw_id().is_of(bytes))
            };
            let now = if after.is_some() { outline(path, &read_now()?)? } else { Outline::new() };
            Some(compare(&then, &now))
        };
        let memo: SymbolDriftCache = keys
            .into_iter()
            .filter_map(|key| Some((key.clone(), old.get(&key).cloned().or_else(|| parse(&key))?)))
            .collect();
        if memo != old
            && let Some(file) = memo_file
        {
            cache::store(&file, &memo);
        }
        memo.into_iter().map(|((path, ..), symbols)| (path, symbols)).collect()
    }
}

/// The digests under each qualified name; overloads share one.
type Outline = BTreeMap<String, Vec<Digest>>;

fn outline(path: &str, source: &[u8]) -> Option<Outline> {
    let mut outline = Outline::new();
    for definition in definitions(path, source)? {
        outline.entry(definition.qualified_name).or_default().push(definition.digest);
    }
    Some(outline)
}

fn compare(then: &Outline, now: &Outline) -> Vec<SymbolDrift> {
    let differing: BTreeSet<_> =
        then.keys().chain(now.keys()).filter(|name| then.get(*name) != now.get(*name)).collect();
    let has_differing_member = |name: &String| {
        differing
            .iter()
            .any(|other| other.strip_prefix(name).is_some_and(|rest| rest.starts_with(['.', ':'])))
    };
    let drift = differing.iter().filter_map(|&name| {
        let change = match (then.contains_key(name), now.contains_key(name)) {
            // A class's digest covers its members, and the member says more.
            (true, true) if has_differing_member(name) => return None,
            (true, true) => ChangeKind::Changed,
            (true, false) => ChangeKind::Deleted,
            (false, _) => ChangeKind::Added,
        };
        Some(SymbolDrift { name: name.clone(), change })
    });
    drift.collect()
}
