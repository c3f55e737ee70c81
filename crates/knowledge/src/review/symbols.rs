//! Finds the definitions that a document names.
//!
//! A mention that could mean several is not tracked: an unrelated commit must flag nothing.

use std::collections::{BTreeMap, HashMap, HashSet};

use aho_corasick::AhoCorasick;
use pappra_base::names::is_test_path;
use pappra_base::{Context, Digest, Result};
use pappra_syntax::{Language, cite, definitions};
use rayon::prelude::*;

use crate::document_files::DocumentFiles;
use crate::limits;

const SEPARATORS: [char; 3] = ['.', ':', '#'];
/// File names that stand for their directory.
const PACKAGE_FILES: [&str; 4] = ["__init__", "index", "mod", "lib"];

/// A page that documents a method may mean it in each of a few classes.
const DOCUMENTED_NAMESAKES: usize = 3;

pub struct Name<'a> {
    text: &'a str,
    /// A Sphinx directive documents it, rather than prose mentioning it.
    is_documented: bool,
}

pub fn named_in(text: &str) -> Vec<Name<'_>> {
    let documented = text.lines().filter_map(|line| {
        let (directive, name) = line.trim_start().strip_prefix(".. ")?.split_once(":: ")?;
        let defines = ["class", "function", "method", "exception", "decorator", "data"]
            .iter()
            .any(|kind| directive.ends_with(kind));
        if !defines {
            return None;
        }
        Some(Name { text: name.split(['(', ' ']).next()?, is_documented: true })
    });
    documented
        .chain(cite::symbols(text).into_iter().map(|text| Name { text, is_documented: false }))
        .collect()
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

/// A document does not describe tests or copies of other projects.
pub fn is_test_or_vendored(path: &str) -> bool {
    is_test_path(path) || path.split('/').any(|part| part == "vendor")
}

/// Definitions by their own name.
pub struct SymbolTable(HashMap<String, Vec<IndexedDefinition>>);

struct IndexedDefinition {
    path: String,
    qualified_name: String,
    digest: Digest,
    /// The Rust crate that it is in, whose name need not be a directory's.
    crate_name: Option<String>,
}

impl SymbolTable {
    /// Parses only the files in which one of the names occurs, and a test only if its path is `mentioned`.
    pub fn build<'a>(
        context: &Context,
        document_files: &DocumentFiles,
        names: impl Iterator<Item = &'a Name<'a>>,
        mentioned: &HashSet<&str>,
    ) -> Result<Self> {
        let wanted: HashSet<&str> =
            names.map(|name| last_part(name.text)).filter(|name| !name.is_empty()).collect();
        let finder = match AhoCorasick::new(&wanted) {
            Ok(finder) if !wanted.is_empty() => finder,
            _ => return Ok(Self(HashMap::new())),
        };
        let paths: Vec<_> = document_files
            .files(|path| {
                Language::of(path).is_some()
                    && (!is_test_or_vendored(path) || mentioned.contains(path))
            })
            .map(|(path, _)| path)
            .collect();
        let in_file = |path: &String| {
            context.check()?;
            let source = document_files
                .read(path, limits::CITED_FILE_BYTES)
                .filter(|source| finder.is_match(source));
            let digests =
                source.and_then(|source| symbol_digests(path, &source)).unwrap_or_default();
            let crate_name =
                (!digests.is_empty()).then(|| crate_of(document_files, path)).flatten();
            let named = digests.into_iter().filter(|(name, _)| wanted.contains(last_part(name)));
            Ok(named
                .map(|(qualified_name, digest)| IndexedDefinition {
                    path: path.clone(),
                    qualified_name,
                    digest,
                    crate_name: crate_name.clone(),
                })
                .collect())
        };
        let mut table: HashMap<String, Vec<IndexedDefinition>> = HashMap::new();
        for defined in
            paths.par_iter().map(in_file).collect::<Result<Vec<Vec<_>>>>()?.into_iter().flatten()
        {
            table.entry(last_part(&defined.qualified_name).into()).or_default().push(defined);
        }
        Ok(Self(table))
    }

    /// The path, qualified name and digest of each definition that `name` means in this text.
    pub fn resolve(&self, name: &Name, text: &str) -> Vec<(&str, &str, Digest)> {
        let namesakes = self.0.get(last_part(name.text)).into_iter().flatten();
        let namesakes = namesakes
            .filter(|defined| !is_test_or_vendored(&defined.path) || text.contains(&defined.path));
        let mut found: Vec<_> =
            namesakes.clone().filter(|defined| defined.answers_to(name.text, text)).collect();
        if found.is_empty() && name.is_documented {
            found = namesakes.filter(|defined| defined.may_be_inherited_as(name.text)).collect();
        }
        let narrowings: [&dyn Fn(&IndexedDefinition) -> bool; 2] =
            [&|defined| defined.is_placed_by(text), &|defined| {
                name.text.ends_with(&defined.qualified_name)
            }];
        for is_likelier in narrowings {
            if found.len() > 1 && found.iter().any(|defined| is_likelier(defined)) {
                found.retain(|defined| is_likelier(defined));
            }
        }
        if found.len() > if name.is_documented { DOCUMENTED_NAMESAKES } else { 1 } {
            return Vec::new();
        }
        found
            .iter()
            .map(|defined| (&*defined.path, &*defined.qualified_name, defined.digest))
            .collect()
    }
}

impl IndexedDefinition {
    fn answers_to(&self, name: &str, text: &str) -> bool {
        // A package may re-export it, so the name's qualifiers need only occur in order.
        let mut full = self.stem().split(['/', ':']).chain(parts(&self.qualified_name));
        let is_crate =
            |part| self.crate_name.as_deref().is_some_and(|own| [own, "crate"].contains(&part));
        let mut cited = parts(name).enumerate().filter(|&(at, part)| at > 0 || !is_crate(part));
        // `http_client.get()` speaks of an instance of `HttpClient`.
        let owners = owner(&self.qualified_name).zip(owner(name));
        let is_on_instance =
            owners.is_some_and(|(real, cited)| real.eq_ignore_ascii_case(&cited.replace('_', "")));
        is_on_instance && parts(name).count() == 2
            || cited.all(|(_, part)| full.any(|known| known == part))
                // A bare `get()` is some class's method only where the text speaks of that class.
                && owner(&self.qualified_name).is_none_or(|owner| text.contains(owner))
    }

    /// `BaseCache.get` is documented as `cache.get`, and `ModelAdminBase.save` as `ModelAdmin.save`.
    fn may_be_inherited_as(&self, name: &str) -> bool {
        let owners = owner(&self.qualified_name).zip(owner(name));
        owners.is_some_and(|(real, cited)| {
            real.replace("Abstract", "").replace("Base", "").eq_ignore_ascii_case(cited)
        })
    }

    /// Whether the text names its file or its module.
    fn is_placed_by(&self, text: &str) -> bool {
        let mut module: Vec<_> = self.stem().split(['/', ':']).collect();
        module.pop_if(|file| PACKAGE_FILES.contains(file));
        text.contains(&self.path) || module.len() > 1 && text.contains(&module.join("."))
    }

    fn stem(&self) -> &str {
        self.path.rsplit_once('.').map_or(&self.path, |(stem, _)| stem)
    }
}

fn crate_of(document_files: &DocumentFiles, path: &str) -> Option<String> {
    let dirs = path.strip_suffix(".rs")?.rmatch_indices('/').map(|(at, _)| &path[..=at]);
    let read = |dir| document_files.read(&format!("{dir}Cargo.toml"), limits::CITED_FILE_BYTES);
    let manifest = dirs.chain([""]).find_map(read)?;
    let manifest = pappra_base::text::decode(&manifest);
    let name = manifest
        .lines()
        .find_map(|line| line.strip_prefix("name")?.trim_start().strip_prefix('='))?;
    Some(name.split(['"', '\'']).nth(1)?.replace('-', "_"))
}

fn parts(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(SEPARATORS).filter(|part| !part.is_empty())
}

fn owner(name: &str) -> Option<&str> {
    parts(name).rev().nth(1)
}

fn last_part(name: &str) -> &str {
    parts(name).next_back().unwrap_or_default()
}
