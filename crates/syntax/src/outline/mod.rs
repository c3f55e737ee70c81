//! A file's definitions with their fingerprints, which only a change of meaning alters.
//!
//! Layout, comments, docstrings, quote style, optional punctuation and the order of functions are
//! no part of a fingerprint.

mod code;
mod data;
mod size;

use pappra_base::text;
use serde::{Deserialize, Serialize};

pub use self::size::{ChangeSize, change_sizes};
use crate::{Language, Skipped};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub health: Health,
    /// Of the whole file.
    pub fingerprint: Fingerprint,
    /// By name. Overloads and conditional definitions of one name are one symbol.
    pub symbols: Vec<Symbol>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Health {
    Sound,
    /// Definitions may be missing or cut short.
    SyntaxErrors,
    /// It has Git's conflict markers, and no symbols.
    Conflicted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Of all before the body, with decorators and attributes.
    pub signature: u64,
    /// Of everything but its own name.
    pub whole: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Symbol {
    /// Qualified, as in `Session.renew`.
    pub name: String,
    pub kind: SymbolKind,
    /// The first and last line of each of its definitions.
    pub lines: Vec<(u32, u32)>,
    /// Whether it is so short that another may well have the same code by chance.
    pub is_trivial: bool,
    /// Whether it is a member that its type's users can see.
    pub is_public: bool,
    pub code: Fingerprint,
    /// For a type, its declaration and its public members' signatures. Otherwise the same as `code`.
    pub interface: Fingerprint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SymbolKind {
    Function,
    /// What is defined elsewhere, as a function in a C header or Rust's `mod name;` is.
    Prototype,
    /// A class, a module or the like.
    Container,
    /// A variable, constant, field or alias.
    Value,
}

impl Outline {
    /// A file that is in no known language, or cannot be parsed, has no symbols.
    pub fn of(path: &str, bytes: &[u8]) -> Self {
        match Language::of(path).map(|language| code::outline(language, bytes)) {
            Some(Ok(outline)) => outline,
            Some(Err(Skipped::Conflicted)) => {
                Self::plain(Health::Conflicted, data::hash_bytes(bytes))
            }
            Some(Err(_)) => Self::plain(Health::SyntaxErrors, data::hash_bytes(bytes)),
            None => data::outline(path, bytes),
        }
    }

    fn plain(health: Health, whole: u64) -> Self {
        Self { health, fingerprint: Fingerprint { signature: 0, whole }, symbols: Vec::new() }
    }

    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        let at = self.symbols.binary_search_by(|symbol| symbol.name.as_str().cmp(name)).ok()?;
        Some(&self.symbols[at])
    }

    /// The innermost function around a line, or else the innermost definition of any kind.
    pub fn symbol_at(&self, line: u32) -> Option<&Symbol> {
        let around = self.symbols.iter().filter_map(|symbol| {
            let (first, last) =
                symbol.lines.iter().find(|(first, last)| (*first..=*last).contains(&line))?;
            Some(((symbol.kind != SymbolKind::Function, last - first), symbol))
        });
        around.min_by_key(|(rank, _)| *rank).map(|(_, symbol)| symbol)
    }
}

/// Whether `inner` is the qualified name of something inside `outer`.
pub fn is_member_of(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with(['.', ':']))
}

fn is_conflicted(bytes: &[u8]) -> bool {
    crate::extract::has_conflict_markers(&text::decode(bytes))
}
