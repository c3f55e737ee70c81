//! Decides which definitions a use of a name means.
//!
//! Invariant: nothing is matched by its name alone. Where scopes, imports and types do not lead to
//! a definition, the answer is [`Resolution::Unknown`]. Evaluation is lazy, so a query pays only for
//! the sites that it asks about.

mod call;
mod evaluate;
mod lineage;
mod member;
mod namespace;
mod scope;
mod traits;
mod ty;

use std::rc::Rc;

use pappra_syntax::{Expr, ExprId, Flags, Kind, Language, Role, Site, Space};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
pub use ty::Symbols;
use ty::{Receiver, Ty};

use crate::index::filter::Key;
use crate::project::{FileId, Project, Symbol};

/// How deep one evaluation may lead into others. The threads that resolve have stacks to match.
const MAX_DEPTH: u32 = 500;
/// How many steps one evaluation may take in all. Recursive types can branch without end.
const MAX_STEPS: u32 = 200_000;

#[derive(Debug, PartialEq)]
pub enum Resolution {
    /// Several where the receiver has several types, or the definition is conditional.
    Resolved(Symbols),
    /// One of these overloads.
    Ambiguous(Symbols),
    /// Something of the standard library or of another package.
    Outside,
    Unknown,
}

pub struct Resolver<'p> {
    pub project: &'p Project<'p>,
    /// An expression that is being evaluated is unknown meanwhile, which ends cycles.
    types: FxHashMap<(FileId, ExprId), Ty<'p>>,
    exports: FxHashMap<(Symbol, &'p str, Space), LookupResult<'p>>,
    lineages: FxHashMap<Symbol, Rc<lineage::Lineage<'p>>>,
    generics: FxHashMap<Symbol, Rc<[Symbol]>>,
    by_key: FxHashMap<(Key, Language), Rc<[Symbol]>>,
    /// The imports being followed, and how often one led back to itself.
    following: Vec<Symbol>,
    cycles: u32,
    depth: u32,
    steps: u32,
}

/// What to look for.
#[derive(Clone, Copy)]
struct NameLookup<'p> {
    name: &'p str,
    space: Space,
    /// The file that asks.
    from: FileId,
    arguments: Option<u8>,
}

/// The definitions of one name in one scope.
#[derive(Clone, Debug)]
struct ScopeMatch<'p> {
    symbols: Symbols,
    context: Receiver<'p>,
}

#[derive(Clone, Debug, Default)]
struct LookupResult<'p> {
    hits: SmallVec<[ScopeMatch<'p>; 1]>,
    /// What has no definition, such as a module or a part of a tuple.
    other: Ty<'p>,
    /// It belongs to a type of another package, or is a bare name that nothing binds.
    is_foreign: bool,
}

impl<'p> LookupResult<'p> {
    fn symbols(symbols: Symbols, context: Receiver<'p>) -> Self {
        let hit = (!symbols.is_empty()).then_some(ScopeMatch { symbols, context });
        Self { hits: hit.into_iter().collect(), ..Self::default() }
    }

    fn symbol(symbol: Symbol) -> Self {
        Self::symbols([symbol].into_iter().collect(), Receiver::default())
    }

    fn other(other: Ty<'p>) -> Self {
        Self { other, ..Self::default() }
    }

    fn foreign() -> Self {
        Self { is_foreign: true, ..Self::default() }
    }

    fn is_empty(&self) -> bool {
        self.hits.is_empty() && !self.other.is_known()
    }

    fn first(&self) -> Option<Symbol> {
        self.hits.first().map(|hit| hit.symbols[0])
    }

    fn merge(mut self, more: Self) -> Self {
        self.hits.extend(more.hits);
        self.hits.truncate(16);
        if more.other.is_known() {
            self.other = Ty::union([self.other, more.other]);
        }
        self.is_foreign |= more.is_foreign;
        self
    }

    fn or_else(self, next: impl FnOnce() -> Self) -> Self {
        if self.is_empty() { self.merge(next()) } else { self }
    }
}

/// Whether functions that share a name are different functions, told apart by their parameters.
fn has_overloading(language: Language) -> bool {
    matches!(language, Language::Java | Language::Cpp | Language::CSharp | Language::Swift)
}

impl<'p> Resolver<'p> {
    pub fn new(project: &'p Project<'p>) -> Self {
        Self {
            project,
            types: FxHashMap::default(),
            exports: FxHashMap::default(),
            lineages: FxHashMap::default(),
            generics: FxHashMap::default(),
            by_key: FxHashMap::default(),
            following: Vec::new(),
            cycles: 0,
            depth: 0,
            steps: 0,
        }
    }

    /// A call of a class means its constructor as well.
    pub fn meaning(&mut self, file: FileId, site: &Site) -> Resolution {
        let project = self.project;
        let language = self.project.language(file);
        let count = match site.role {
            Role::Call(count) if count < u8::MAX => Some(count),
            _ => None,
        };
        let found = self.find(file, site.expr, None, count);
        if let Some(meaning) = self.through_trait(file, site, &found) {
            return meaning;
        }
        let mut symbols = Symbols::new();
        let mut is_ambiguous = false;
        for hit in &found.hits {
            let mut meant = self.choose(file, site, hit, count);
            if language == Language::Rust && self.are_overloads(&meant) {
                self.prefer_enclosing_trait(file, site, &mut meant);
            }
            is_ambiguous |= self.are_overloads(&meant) && site.role != Role::Import;
            if matches!(site.role, Role::Call(_)) && project.def(hit.symbols[0]).kind.is_class() {
                let constructors = self.constructors(hit.symbols[0], count);
                if !self.are_overloads(&constructors) {
                    meant.extend(constructors);
                }
            }
            symbols.extend(meant.into_iter().filter(|symbol| !project.is_prelude(symbol.file)));
        }
        symbols.sort_unstable();
        symbols.dedup();
        let is_bare = matches!(project.facts(file).expr(site.expr), Expr::Name(..));
        match found.other {
            _ if is_ambiguous => Resolution::Ambiguous(symbols),
            _ if !symbols.is_empty() => Resolution::Resolved(symbols),
            // Scripts can share globals, and the other languages' scopes are not fully modelled.
            Ty::Outside(_)
                if is_bare
                    && found.is_foreign
                    && !matches!(language, Language::Python | Language::Rust | Language::Go) =>
            {
                Resolution::Unknown
            }
            _ if found.is_foreign || !found.is_empty() => Resolution::Outside,
            _ => Resolution::Unknown,
        }
    }

    /// Whether a site that means a member of a base could reach `method` at run time.
    pub fn may_dispatch(&mut self, file: FileId, site: &Site, method: Symbol) -> bool {
        let project = self.project;
        let Expr::Member(of, ..) = project.facts(file).expr(site.expr) else { return true };
        let own = self.this(project.parent(method));
        self.ty(file, of).options().iter().any(|receiver| match *receiver {
            // Python's order of bases can put any class behind `super()`, but rarely does.
            Ty::Super(_) => false,
            // A sibling that inherits the same member never runs this one.
            Ty::Instance(class, _) | Ty::This(class)
                if project.def(class).kind == Kind::Class
                    && project.def(project.parent(method)).kind == Kind::Class =>
            {
                self.upcast(&own, class).is_some()
            }
            _ => true,
        })
    }

    pub fn is_defined(&mut self, name: &str, language: Language) -> bool {
        !self.everywhere(name, language).is_empty()
    }

    /// The definitions that an import leads to.
    pub fn imported(&mut self, import: Symbol) -> Symbols {
        self.follow(import, Space::Any).hits.into_iter().flat_map(|hit| hit.symbols).collect()
    }

    /// The definitions that a variable is initialised with by name.
    pub fn held_by(&mut self, variable: Symbol) -> Symbols {
        let found = self.find(variable.file, self.project.def(variable).value, None, None);
        found.hits.into_iter().flat_map(|hit| hit.symbols).collect()
    }

    /// The file that an import names as a whole, if it does.
    pub fn imported_file(&mut self, import: Symbol) -> Option<FileId> {
        let value = self.project.def(import).value;
        let module = match self.project.facts(import.file).expr(value) {
            Expr::Member(of, ..) if !self.follow(import, Space::Any).hits.is_empty() => of,
            _ => value,
        };
        self.ty(import.file, module).options().iter().find_map(|option| match option {
            Ty::Module(module) => Some(module.file),
            _ => None,
        })
    }

    /// Whether these are different functions rather than declarations of one.
    fn are_overloads(&self, symbols: &[Symbol]) -> bool {
        let project = self.project;
        let Some(&first) = symbols.first().filter(|it| project.def(**it).kind.is_function()) else {
            return false;
        };
        let bodies = symbols.iter().filter(|&&it| !project.def(it).flags.has(Flags::PROTOTYPE));
        match project.language(first.file) {
            Language::Rust => {
                let trait_of = |method| self.trait_of(project.parent(method));
                symbols.iter().any(|&it| trait_of(it) != trait_of(first))
            }
            // Conditional compilation repeats a C function within one file.
            Language::Cpp if project.path(first.file).ends_with(".c") => {
                bodies.into_iter().any(|it| it.file != first.file)
            }
            language => has_overloading(language) && bodies.count() > 1,
        }
    }

    /// Runs a step that may lead to others, unless the evaluation has gone too far already.
    fn deeper<T: Default>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        self.steps = if self.depth == 0 { 0 } else { self.steps.saturating_add(1) };
        if self.depth == MAX_DEPTH || self.steps > MAX_STEPS {
            return T::default();
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    /// The definitions of a name in a language's files that pass a test. The test must follow from the key.
    fn with_key(
        &mut self,
        key: Key,
        language: Language,
        test: impl Fn(Symbol) -> bool,
    ) -> Rc<[Symbol]> {
        let project = self.project;
        let collect = || {
            let files = project.with_key(key).filter(|&file| project.language(file) == language);
            let in_file = |file| project.facts(file).def_ids().map(move |def| Symbol { file, def });
            files.flat_map(in_file).filter(|&symbol| test(symbol)).collect()
        };
        self.by_key.entry((key, language)).or_insert_with(collect).clone()
    }
}
