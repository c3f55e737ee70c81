//! Finds the definitions that a document names.
//!
//! A name that could mean several is not tracked: an unrelated commit must flag nothing.

use std::collections::{BTreeMap, HashMap, HashSet};

use aho_corasick::AhoCorasick;
use pappra_base::{Context, Digest, Result};
use pappra_syntax::{Language, cite, definitions};
use rayon::prelude::*;

use crate::limits;
use crate::shelf::Shelf;

const SEPARATORS: [char; 3] = ['.', ':', '#'];
/// File names that stand for their directory.
const PACKAGE_FILES: [&str; 4] = ["__init__", "index", "mod", "lib"];

/// Names in the text, and those that Sphinx directives define.
pub fn named_in(text: &str) -> Vec<&str> {
    let defined = text.lines().filter_map(|line| {
        let (directive, name) = line.trim_start().strip_prefix(".. ")?.split_once(":: ")?;
        let defines = ["class", "function", "method", "exception", "decorator", "data"]
            .iter()
            .any(|kind| directive.ends_with(kind));
        defines.then(|| name.split(['(', ' ']).next())?
    });
    defined.chain(cite::symbols(text)).collect()
}

/// The digest under each qualified name in a file; overloads share one. `None` if it cannot be parsed.
pub fn symbol_digests(path: &str, source: &[u8]) -> Option<BTreeMap<String, Digest>> {
    let mut digests = BTreeMap::new();
    for definition in definitions(path, source)? {
        let join =
            |known: &mut Digest| *known = Digest::of(format!("{known}{}", definition.digest));
        digests
            .entry(definition.qualified_name.clone())
            .and_modify(join)
            .or_insert(definition.digest);
    }
    Some(digests)
}

pub fn is_test(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    // A `test` directory deep in a package is often the product's own testing library.
    path.split('/').any(|part| {
        matches!(part, "tests" | "__test__" | "__tests__" | "testdata" | "fixtures" | "vendor")
    }) || path.starts_with("test/")
        || path.contains("src/test/")
        || name.starts_with("test_")
        || ["_test.", ".test.", ".spec."].iter().any(|mark| name.contains(mark))
}

/// Definitions by their own name.
pub struct SymbolTable(HashMap<String, Vec<Defined>>);

struct Defined {
    path: String,
    qualified_name: String,
    digest: Digest,
}

impl SymbolTable {
    /// Parses only the files in which one of the names occurs.
    pub fn build<'a>(
        context: &Context,
        shelf: &Shelf,
        names: impl Iterator<Item = &'a str>,
    ) -> Result<Self> {
        let wanted: HashSet<&str> = names.map(last_part).filter(|name| !name.is_empty()).collect();
        let Some(finder) = AhoCorasick::new(&wanted).ok().filter(|_| !wanted.is_empty()) else {
            return Ok(Self(HashMap::new()));
        };
        let paths: Vec<_> =
            shelf.files(|path| Language::of(path).is_some()).map(|(path, _)| path).collect();
        let in_file = |path: &String| {
            context.check()?;
            let source =
                shelf.read(path, limits::CITED_FILE_BYTES).filter(|source| finder.is_match(source));
            let digests =
                source.and_then(|source| symbol_digests(path, &source)).unwrap_or_default();
            let named = digests.into_iter().filter(|(name, _)| wanted.contains(last_part(name)));
            Ok(named
                .map(|(qualified_name, digest)| Defined {
                    path: path.clone(),
                    qualified_name,
                    digest,
                })
                .collect())
        };
        let mut table: HashMap<String, Vec<Defined>> = HashMap::new();
        for defined in
            paths.par_iter().map(in_file).collect::<Result<Vec<Vec<_>>>>()?.into_iter().flatten()
        {
            table.entry(last_part(&defined.qualified_name).into()).or_default().push(defined);
        }
        Ok(Self(table))
    }

    /// The path, qualified name and digest of the one definition that `name` means in this text.
    pub fn resolve(&self, name: &str, text: &str) -> Option<(&str, &str, Digest)> {
        let mut found: Vec<_> = self
            .0
            .get(last_part(name))?
            .iter()
            .filter(|defined| defined.answers_to(name, text))
            .collect();
        let narrowings: [&dyn Fn(&Defined) -> bool; 2] =
            [&|defined| defined.is_placed_by(text), &|defined| {
                name.ends_with(&defined.qualified_name)
            }];
        for is_likelier in narrowings {
            if found.len() > 1 && found.iter().any(|defined| is_likelier(defined)) {
                found.retain(|defined| is_likelier(defined));
            }
        }
        let [only] = found[..] else { return None };
        Some((&only.path, &only.qualified_name, only.digest))
    }
}

impl Defined {
    fn answers_to(&self, name: &str, text: &str) -> bool {
        if is_test(&self.path) && !text.contains(&self.path) {
            return false;
        }
        // A package may re-export it, so the name's qualifiers need only occur in order.
        let mut full = self.module().chain(parts(&self.qualified_name));
        if !parts(name).all(|part| full.any(|known| known == part)) {
            return false;
        }
        // A bare `get()` is some class's method only where the text speaks of that class.
        parts(&self.qualified_name).rev().nth(1).is_none_or(|owner| text.contains(owner))
    }

    /// Whether the text names its file or its module.
    fn is_placed_by(&self, text: &str) -> bool {
        let module: Vec<_> = self.module().collect();
        text.contains(&self.path) || module.len() > 1 && text.contains(&module.join("."))
    }

    fn module(&self) -> impl Iterator<Item = &str> {
        let stem = self.path.rsplit_once('.').map_or(self.path.as_str(), |(stem, _)| stem);
        stem.split(['/', ':']).filter(|part| !PACKAGE_FILES.contains(part))
    }
}

fn parts(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(SEPARATORS).filter(|part| !part.is_empty())
}

fn last_part(name: &str) -> &str {
    parts(name).next_back().unwrap_or_default()
}
