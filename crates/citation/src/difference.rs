//! Says how cited code has changed, so that a reader can judge without opening the file.

use std::collections::BTreeMap;

use pappra_base::text::count;
use pappra_syntax::outline::{ChangeSize, Outline, SymbolKind, change_sizes, is_member_of};
use pappra_tree::{ChangeKind, Commit, ContentId};
use schemars::JsonSchema;
use serde::Serialize;

use crate::history::LastChange;
use crate::{Cited, Depth, Judge, Obstacle};

const LISTED_SYMBOLS: usize = 20;
const NAMED_SYMBOLS: usize = 5;

/// What is not known is left empty, as where the earlier content is gone.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    /// Of a definition.
    pub part: Option<ChangedPart>,
    /// How many lines of a function's code differ, and how many it has.
    pub changed_lines: Option<usize>,
    pub lines: Option<usize>,
    /// The first of the definitions that differ in a file or a type.
    pub symbols: Vec<SymbolChange>,
    pub symbol_count: usize,
    /// The last one that changed it.
    pub commit: Option<Commit>,
    pub uncommitted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChangedPart {
    /// And perhaps the body too.
    Signature,
    Body,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "SymbolDrift")]
pub struct SymbolChange {
    /// Qualified, as in `Session.renew`.
    pub name: String,
    pub change: ChangeKind,
}

impl Judge<'_, '_> {
    /// `now` is `None` if it is gone.
    pub fn difference(&self, then: &Cited, now: Option<&Cited>) -> Difference {
        let mut difference = now.map(|now| self.compare_code(then, now)).unwrap_or_default();
        match self.last_change(then, now) {
            LastChange::Uncommitted => difference.uncommitted = true,
            LastChange::In(commit) => difference.commit = Some(commit),
            LastChange::Unknown => {}
        }
        difference
    }

    fn compare_code(&self, then: &Cited, now: &Cited) -> Difference {
        let mut difference = Difference::default();
        let Some(after) = now.content.and_then(|id| self.outlines.of(&now.path, id).ok()) else {
            return difference;
        };
        let symbol = now.symbol.as_deref().and_then(|name| after.symbol(name));
        if let Some(symbol) = symbol.filter(|symbol| symbol.kind != SymbolKind::Value)
            && let Ok(Some(earlier)) = self.earlier_fingerprint(then)
        {
            let is_body = earlier.signature == symbol.code.signature;
            difference.part =
                Some(if is_body { ChangedPart::Body } else { ChangedPart::Signature });
        }
        let Some((ids, before)) = then
            .content
            .zip(now.content)
            .and_then(|ids| Some((ids, self.outlines.of(&now.path, ids.0).ok()?)))
        else {
            return difference;
        };
        match symbol {
            Some(symbol) if symbol.kind != SymbolKind::Container => {
                let size = self
                    .sizes(&now.path, ids, &before, &after)
                    .and_then(|sizes| sizes.get(&symbol.name).copied());
                difference.changed_lines = size.map(|size| size.changed_lines);
                difference.lines = size.map(|size| size.lines);
            }
            _ => {
                let mut symbols = changed_symbols(&before, &after);
                if let Some(container) = symbol {
                    symbols.retain(|it| {
                        is_member_of(&it.name, &container.name)
                            && self.counts(&it.name, &before, &after)
                    });
                }
                difference.symbol_count = symbols.len();
                symbols.truncate(LISTED_SYMBOLS);
                difference.symbols = symbols;
            }
        }
        difference
    }

    /// Whether a member's change is one at this depth.
    fn counts(&self, member: &str, before: &Outline, after: &Outline) -> bool {
        let public_signature = |outline: &Outline| {
            outline.symbol(member).filter(|it| it.is_public).map(|it| it.code.signature)
        };
        self.depth == Depth::Code || public_signature(before) != public_signature(after)
    }

    /// Of all functions that differ, since both versions must be parsed for any.
    fn sizes(
        &self,
        path: &str,
        (then, now): (ContentId, ContentId),
        before: &Outline,
        after: &Outline,
    ) -> Option<BTreeMap<String, ChangeSize>> {
        let measure = || {
            let differing = after.symbols.iter().filter(|new| {
                new.kind == SymbolKind::Function
                    && before.symbol(&new.name).is_some_and(|old| old.code != new.code)
            });
            let names: Vec<_> = differing.map(|symbol| symbol.name.as_str()).collect();
            let read = |id| self.outlines.read(path, id).ok_or(Obstacle::Unreadable);
            Ok(change_sizes(path, &read(then)?, &read(now)?, &names))
        };
        self.outlines.cached(&format!("sizes-{then}-{now}"), measure).ok()
    }
}

/// By name. A type whose members differ is left out, unless its own signature does too.
pub fn changed_symbols(before: &Outline, after: &Outline) -> Vec<SymbolChange> {
    let mut changes = BTreeMap::new();
    for old in &before.symbols {
        match after.symbol(&old.name) {
            None => changes.insert(old.name.as_str(), ChangeKind::Deleted),
            Some(new) if new.code != old.code => changes.insert(&old.name, ChangeKind::Changed),
            Some(_) => None,
        };
    }
    let added = after.symbols.iter().filter(|new| before.symbol(&new.name).is_none());
    changes.extend(added.map(|new| (new.name.as_str(), ChangeKind::Added)));

    let is_told_by_members = |name: &str| {
        let later = changes
            .range(name..)
            .map(|(other, _)| *other)
            .take_while(|other| other.starts_with(name));
        let is_declared_alike =
            before.symbol(name).zip(after.symbol(name)).is_some_and(|(old, new)| {
                new.kind == SymbolKind::Container && old.code.signature == new.code.signature
            });
        is_declared_alike && later.into_iter().any(|other| is_member_of(other, name))
    };
    let telling = changes.iter().filter(|(name, _)| !is_told_by_members(name));
    telling.map(|(name, &change)| SymbolChange { name: name.to_string(), change }).collect()
}

impl SymbolChange {
    pub fn words(&self) -> String {
        match self.change {
            ChangeKind::Added => format!("{} (new)", self.name),
            ChangeKind::Deleted => format!("{} (gone)", self.name),
            _ => self.name.clone(),
        }
    }
}

impl Difference {
    /// Such as "changed its body (3 of 40 lines) in 1a2b3c4".
    pub fn words(&self) -> String {
        let mut names: Vec<_> =
            self.symbols.iter().take(NAMED_SYMBOLS).map(SymbolChange::words).collect();
        if self.symbol_count > names.len() {
            names.push(format!("and {} more", self.symbol_count - names.len()));
        }
        let detail = match self.changed_lines.zip(self.lines) {
            Some((changed, all)) => format!(" ({changed} of {})", count(all, "line")),
            None if names.is_empty() => String::new(),
            None => format!(" [{}]", names.join(", ")),
        };
        let part = match self.part {
            Some(ChangedPart::Signature) => " its signature",
            Some(ChangedPart::Body) if names.is_empty() => " its body",
            _ => "",
        };
        format!("changed{part}{detail}{}", self.when())
    }

    /// Follows "is gone".
    pub fn when_removed(&self) -> String {
        let when = self.when();
        if when.is_empty() { when } else { format!(", removed{when}") }
    }

    /// Empty if that is not known.
    fn when(&self) -> String {
        match &self.commit {
            Some(commit) => format!(" in {}", commit.id.short()),
            None if self.uncommitted => " in uncommitted work".into(),
            None => String::new(),
        }
    }
}
