//! A repository's sources at one instant, each decoded when first needed.

use std::sync::OnceLock;

use pappra_syntax::{Def, DefId, Facts, Kind, Language, MAX_SOURCE_BYTES};
use pappra_tree::WorkingTree;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::index::filter::Key;
use crate::index::{Index, Source};
use crate::modules::Manifests;

/// A source's position in path order. The preludes follow the sources.
pub type FileId = u32;

/// A definition in some file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol {
    pub file: FileId,
    pub def: DefId,
}

impl Symbol {
    pub fn of_file(file: FileId) -> Self {
        Self { file, def: DefId::FILE }
    }

    /// Another definition of the same file.
    pub fn with(self, def: DefId) -> Self {
        Self { def, ..self }
    }
}

/// The parts of each standard library through which a project's own types travel.
const PRELUDES: [(Language, &str); 4] = [
    (Language::Python, include_str!("resolve/prelude/python.txt")),
    (Language::TypeScript, include_str!("resolve/prelude/typescript.txt")),
    (Language::Rust, include_str!("resolve/prelude/rust.txt")),
    (Language::Go, include_str!("resolve/prelude/go.txt")),
];

pub struct Project<'t> {
    pub tree: &'t WorkingTree,
    pub sources: &'t [Source<'t>],
    pub manifests: Manifests,
    index: &'t Index<'t>,
    filters: Vec<&'t [u8]>,
    units: Vec<OnceLock<Box<FileFacts>>>,
}

/// A file's facts, with its definitions ordered for lookup.
pub struct FileFacts {
    pub facts: Facts,
    /// Parent, hash of the name, definition.
    members: Vec<(DefId, u32, DefId)>,
    variables: OnceLock<Vec<DefId>>,
}

impl FileFacts {
    fn new(facts: Option<Facts>) -> Box<Self> {
        let facts = facts.unwrap_or_else(Facts::empty);
        let member = |id| {
            (facts.def(id).parent, xxh3_64(facts.name(facts.def(id).name).as_bytes()) as u32, id)
        };
        let mut members: Vec<_> = facts.def_ids().map(member).collect();
        members.sort_unstable();
        Box::new(Self { facts, members, variables: OnceLock::new() })
    }

    /// The top-level variable that is being initialised on a line.
    pub fn variable_at(&self, line: u32) -> Option<DefId> {
        let variables = self.variables.get_or_init(|| {
            let mut all =
                self.children(DefId::FILE, |kind| matches!(kind, Kind::Variable | Kind::Constant));
            all.retain(|&id| self.facts.is_symbol(id));
            all
        });
        let next =
            *variables.get(variables.partition_point(|&id| self.facts.def(id).last_line < line))?;
        (self.facts.def(next).first_line <= line).then_some(next)
    }

    /// In source order.
    pub fn named<'u>(&'u self, parent: DefId, name: &'u str) -> impl Iterator<Item = DefId> + 'u {
        let key = (parent, xxh3_64(name.as_bytes()) as u32);
        let rest = &self.members[self.members.partition_point(|it| (it.0, it.1) < key)..];
        let alike = rest.iter().take_while(move |it| (it.0, it.1) == key).map(|it| it.2);
        alike.filter(move |&id| self.facts.name(self.facts.def(id).name) == name)
    }

    /// In source order.
    pub fn children(&self, parent: DefId, wanted: impl Fn(Kind) -> bool) -> Vec<DefId> {
        let rest = &self.members[self.members.partition_point(|it| it.0 < parent)..];
        let all = rest.iter().take_while(|it| it.0 == parent).map(|it| it.2);
        let mut children: Vec<_> = all.filter(|&id| wanted(self.facts.def(id).kind)).collect();
        children.sort_unstable();
        children
    }
}

impl<'t> Project<'t> {
    pub fn new(tree: &'t WorkingTree, sources: &'t [Source<'t>], index: &'t Index<'t>) -> Self {
        let filters = sources.iter().map(|&source| index.filter(source)).collect();
        let units =
            std::iter::repeat_with(OnceLock::new).take(sources.len() + PRELUDES.len()).collect();
        Self { tree, sources, manifests: Manifests::default(), index, filters, units }
    }

    pub fn files(&self) -> std::ops::Range<FileId> {
        0..self.sources.len() as FileId
    }

    pub fn unit(&self, file: FileId) -> &FileFacts {
        self.units[file as usize].get_or_init(|| {
            FileFacts::new(match self.sources.get(file as usize) {
                Some(&source) => self.index.facts(self.tree, source),
                None => {
                    let (language, text) = PRELUDES[file as usize - self.sources.len()];
                    pappra_syntax::extract(language, text.as_bytes()).ok()
                }
            })
        })
    }

    /// Decodes files on all cores, ahead of their use on one.
    pub fn preload(&self, files: &[FileId]) {
        files.par_iter().with_min_len(8).for_each(|&file| _ = self.unit(file));
    }

    pub fn facts(&self, file: FileId) -> &Facts {
        &self.unit(file).facts
    }

    pub fn def(&self, symbol: Symbol) -> &Def {
        self.facts(symbol.file).def(symbol.def)
    }

    pub fn name(&self, symbol: Symbol) -> &str {
        self.facts(symbol.file).name(self.def(symbol).name)
    }

    pub fn parent(&self, symbol: Symbol) -> Symbol {
        symbol.with(self.def(symbol).parent)
    }

    pub fn qualified_name(&self, symbol: Symbol) -> String {
        self.facts(symbol.file).qualified_name(symbol.def, self.language(symbol.file).separator())
    }

    /// Empty for a prelude.
    pub fn path(&self, file: FileId) -> &'t str {
        self.sources.get(file as usize).map_or("", |source| &source.file.path)
    }

    /// The language's family.
    pub fn language(&self, file: FileId) -> Language {
        match self.sources.get(file as usize) {
            Some(source) => source.language.family(),
            None => PRELUDES[file as usize - self.sources.len()].0,
        }
    }

    pub fn prelude(&self, language: Language) -> Option<FileId> {
        Some((self.sources.len() + PRELUDES.iter().position(|it| it.0 == language)?) as FileId)
    }

    pub fn is_prelude(&self, file: FileId) -> bool {
        file as usize >= self.sources.len()
    }

    pub fn find(&self, path: &str) -> Option<FileId> {
        self.sources
            .binary_search_by(|it| it.file.path.as_str().cmp(path))
            .ok()
            .map(|at| at as FileId)
    }

    /// The sources below a directory, which is empty for the root.
    pub fn below(&self, dir: &str) -> std::ops::Range<FileId> {
        let prefix = if dir.is_empty() { String::new() } else { format!("{dir}/") };
        let start = self.sources.partition_point(|it| it.file.path < prefix);
        let count = self.sources[start..].partition_point(|it| it.file.path.starts_with(&prefix));
        start as FileId..(start + count) as FileId
    }

    pub fn may_have(&self, file: FileId, key: Key) -> bool {
        key.may_be_in(self.filters[file as usize])
    }

    /// Every file that has the key, and a few that do not.
    pub fn with_key(&self, key: Key) -> impl Iterator<Item = FileId> {
        self.files().filter(move |&file| self.may_have(file, key))
    }

    /// Any file of the tree, decoded as the parsers saw it.
    pub fn text(&self, path: &str) -> Option<String> {
        let bytes = self.tree.read(self.tree.file(path)?, MAX_SOURCE_BYTES).ok()??;
        Some(pappra_base::text::decode_document(&bytes).into_owned())
    }
}
