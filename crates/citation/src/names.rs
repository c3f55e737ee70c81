//! Finds the definitions that a name can mean.

use std::collections::{HashMap, HashSet};

use aho_corasick::AhoCorasick;
use pappra_base::names::is_test_path;
use pappra_base::text;
use pappra_syntax::outline::{Outline, SymbolKind};
use pappra_syntax::{Language, MAX_SOURCE_BYTES};
use pappra_tree::{File, WorkingTree};
use rayon::prelude::*;

use crate::Outlines;

const SEPARATORS: [char; 3] = ['.', ':', '#'];
/// File names that stand for their directory.
const PACKAGE_FILES: [&str; 4] = ["__init__", "index", "mod", "lib"];

/// Definitions by their own name.
#[derive(Default)]
pub struct DefinitionTable(HashMap<String, Vec<Definition>>);

pub struct Definition {
    /// The caller's number for it.
    pub repository: usize,
    pub path: String,
    /// As a reader at the workspace's root would write it.
    pub shown_path: String,
    /// Qualified.
    pub name: String,
    pub kind: SymbolKind,
    /// The Rust crate that it is in, whose name need not be a directory's.
    crate_name: Option<String>,
}

/// A text seldom describes tests or copies of other projects.
pub fn is_test_or_vendored(path: &str) -> bool {
    is_test_path(path) || path.split('/').any(|part| part == "vendor")
}

/// Keeps only the likelier ones, if there are any.
pub fn prefer<T>(found: &mut Vec<T>, is_likelier: impl Fn(&T) -> bool) {
    if found.iter().any(&is_likelier) {
        found.retain(is_likelier);
    }
}

impl DefinitionTable {
    /// Adds a repository's definitions of these names. It parses only files that may define one.
    /// `prefix` is what the repository's paths are shown with.
    pub fn search(
        &mut self,
        repository: usize,
        prefix: &str,
        outlines: &Outlines,
        names: &[&str],
        is_searched: impl Fn(&str) -> bool + Sync,
    ) {
        let wanted: HashSet<&str> =
            names.iter().map(|name| last_part(name)).filter(|name| !name.is_empty()).collect();
        let finder = match AhoCorasick::new(&wanted) {
            Ok(finder) if !wanted.is_empty() => finder,
            _ => return,
        };
        let outline = |file: &&File| {
            outlines.check_time().ok()?;
            let source = outlines.tree.read(file, MAX_SOURCE_BYTES).ok()??;
            let source = text::decode_document(&source);
            let mut places = finder.find_overlapping_iter(source.as_bytes());
            places.find(|at| may_define(&source[..at.start()], &source[at.end()..]))?;
            Some((file.path.clone(), outlines.of_file(file).ok()?))
        };
        let files = outlines
            .tree
            .files()
            .par_iter()
            .filter(|file| Language::of(&file.path).is_some() && is_searched(&file.path));
        for (path, outline) in files.filter_map(|file| outline(&file)).collect::<Vec<_>>() {
            self.add(repository, prefix, outlines.tree, &path, &outline, |name| {
                wanted.contains(name)
            });
        }
    }

    /// Adds the definitions of one file whose own names are wanted.
    pub fn add(
        &mut self,
        repository: usize,
        prefix: &str,
        tree: &WorkingTree,
        path: &str,
        outline: &Outline,
        is_wanted: impl Fn(&str) -> bool,
    ) {
        let crate_name = std::cell::LazyCell::new(|| crate_of(tree, path));
        for symbol in outline.symbols.iter().filter(|symbol| is_wanted(last_part(&symbol.name))) {
            self.0.entry(last_part(&symbol.name).into()).or_default().push(Definition {
                repository,
                path: path.into(),
                shown_path: format!("{prefix}{path}"),
                name: symbol.name.clone(),
                kind: symbol.kind,
                crate_name: crate_name.clone(),
            });
        }
    }

    /// All whose own name is the last part of this one.
    pub fn namesakes(&self, name: &str) -> &[Definition] {
        self.0.get(last_part(name)).map_or(&[], Vec::as_slice)
    }
}

/// Given the text around a name: whether it is a whole word, and not merely a member that is used.
fn may_define(before: &str, after: &str) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_assigned = after.trim_start_matches(' ').starts_with(['=', ':']);
    let is_used_member = before.ends_with('.') && !is_assigned && !before.ends_with("def self.");
    !before.ends_with(is_in_word) && !after.starts_with(is_in_word) && !is_used_member
}

impl Definition {
    /// Whether the name's qualifiers fit it.
    pub fn answers_to(&self, name: &str) -> bool {
        // A package may re-export it, so the qualifiers need only occur in order.
        let mut full = self.stem().split(['/', ':']).chain(parts(&self.name));
        let is_root = |part| {
            ["self", "Self", "this", "crate"].contains(&part)
                || self.crate_name.as_deref() == Some(part)
        };
        let mut cited = parts(name).enumerate().filter(|&(at, part)| at > 0 || !is_root(part));
        self.is_on_instance(name) || cited.all(|(_, part)| full.any(|known| known == part))
    }

    /// `http_client.get()` speaks of an instance of `HttpClient`.
    pub fn is_on_instance(&self, name: &str) -> bool {
        let owners = self.owner().zip(owner(name));
        parts(name).count() == 2
            && owners
                .is_some_and(|(real, cited)| real.eq_ignore_ascii_case(&cited.replace('_', "")))
    }

    /// `BaseCache.get` is documented as `cache.get`, and `ModelAdminBase.save` as `ModelAdmin.save`.
    pub fn may_be_inherited_as(&self, name: &str) -> bool {
        let owners = self.owner().zip(owner(name));
        owners.is_some_and(|(real, cited)| {
            real.replace("Abstract", "").replace("Base", "").eq_ignore_ascii_case(cited)
        })
    }

    /// Whether the text names its file or its module.
    pub fn is_placed_by(&self, text: &str) -> bool {
        let mut module: Vec<_> = self.stem().split(['/', ':']).collect();
        module.pop_if(|file| PACKAGE_FILES.contains(file));
        text.contains(&self.shown_path) || module.len() > 1 && text.contains(&module.join("."))
    }

    /// Whether the name leaves out none of the types and functions around it.
    pub fn is_fully_named_by(&self, name: &str) -> bool {
        let mut cited = parts(name).rev();
        parts(&self.name).rev().all(|part| cited.next() == Some(part))
    }

    /// The type or function around it.
    pub fn owner(&self) -> Option<&str> {
        owner(&self.name)
    }

    fn stem(&self) -> &str {
        self.shown_path.rsplit_once('.').map_or(&self.shown_path, |(stem, _)| stem)
    }
}

fn crate_of(tree: &WorkingTree, path: &str) -> Option<String> {
    let dirs = path.strip_suffix(".rs")?.rmatch_indices('/').map(|(at, _)| &path[..=at]);
    let read = |dir| tree.read(tree.file(&format!("{dir}Cargo.toml"))?, MAX_SOURCE_BYTES).ok()?;
    let manifest = dirs.chain([""]).find_map(read)?;
    let manifest = text::decode(&manifest);
    let name = manifest
        .lines()
        .find_map(|line| line.strip_prefix("name")?.trim_start().strip_prefix('='))?;
    Some(name.split(['"', '\'']).nth(1)?.replace('-', "_"))
}

fn parts(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(SEPARATORS).filter(|part| !part.is_empty())
}

pub(crate) fn owner(name: &str) -> Option<&str> {
    parts(name).rev().nth(1)
}

pub fn last_part(name: &str) -> &str {
    parts(name).next_back().unwrap_or_default()
}
