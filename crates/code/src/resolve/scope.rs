//! Names in scopes and modules, and the imports between them.

use pappra_syntax::{DefId, Expr, Flags, Kind, Language, Space, WHOLE_MODULE, WILDCARD};

use super::ty::{Receiver, Symbols, Ty};
use super::{LookupResult, NameLookup, Resolver};
use crate::index::filter::Key;
use crate::modules::{self, Location, parent};
use crate::project::{FileId, Symbol};

/// Packages whose names the preludes model.
const STANDARD: [&str; 11] = [
    "copy",
    "queue",
    "std",
    "core",
    "alloc",
    "typing",
    "typing_extensions",
    "collections",
    "builtins",
    "asyncio",
    "contextlib",
];
/// What [`Ty::Outside`] calls any module of those.
const STANDARD_MODULE: &str = "(standard)";

impl<'p> Resolver<'p> {
    /// A bare name, as code inside `scope` sees it.
    pub(super) fn in_scope(&mut self, scope: Symbol, want: NameLookup<'p>) -> LookupResult<'p> {
        let project = self.project;
        let file = scope.file;
        let facts = project.facts(file);
        let language = project.language(file);
        if !language.is_fully_modelled() {
            return self.in_namespaces(scope, want);
        }
        for def in facts.outward(scope.def) {
            let scope = scope.with(def);
            let kind = facts.def(def).kind;
            let found = if kind.has_members() {
                let parameter = project.unit(file).named(def, want.name).find(|&candidate| {
                    let def = facts.def(candidate);
                    def.kind == Kind::TypeParameter && !def.flags.has(Flags::UNBOUND)
                });
                parameter.map(|it| LookupResult::symbol(scope.with(it))).unwrap_or_default()
            } else {
                self.declared_in(scope, want)
                    .or_else(|| self.through_wildcards(scope, want, true, &mut Vec::new()))
            };
            if !found.is_empty() || !kind.has_members() && self.is_imported(scope, want.name) {
                return found;
            }
            // A Rust module sees nothing of the one around it.
            if language == Language::Rust && kind == Kind::Module {
                break;
            }
        }
        let beyond = match language {
            Language::Go => self.in_go_package(parent(project.path(file)), Some(file), want),
            Language::Rust if !project.is_prelude(file) => self.beyond_rust_module(want),
            _ => LookupResult::default(),
        };
        let unbound =
            LookupResult { other: outside(want.name), is_foreign: true, ..LookupResult::default() };
        beyond.or_else(|| self.in_prelude(want)).or_else(|| unbound)
    }

    /// An import hides what lies further out even when it leads nowhere.
    fn is_imported(&self, scope: Symbol, name: &str) -> bool {
        let unit = self.project.unit(scope.file);
        let is_import = |def| {
            let found = unit.facts.def(def);
            found.kind == Kind::Import && !found.flags.has(Flags::EXPORT)
        };
        self.project.language(scope.file) != Language::Rust
            && unit.named(scope.def, name).any(is_import)
    }

    fn in_prelude(&mut self, want: NameLookup<'p>) -> LookupResult<'p> {
        let prelude = self.project.prelude(self.project.language(want.from));
        prelude.map(|file| self.declared_in(Symbol::of_file(file), want)).unwrap_or_default()
    }

    fn beyond_rust_module(&mut self, want: NameLookup<'p>) -> LookupResult<'p> {
        let project = self.project;
        if want.space == Space::Macro {
            // `macro_rules!` is scoped by its place in the text, so any in the same crate will do.
            let is_it = |it| project.def(it).kind == Kind::Macro && project.name(it) == want.name;
            let files = project.with_key(Key::defines(want.name));
            let all = files.flat_map(|file| {
                project.facts(file).def_ids().map(move |def| Symbol { file, def })
            });
            let all: Symbols = all.filter(|&it| is_it(it)).collect();
            let root = |file| modules::locate(project, file, "crate");
            let own: Symbols =
                all.iter().copied().filter(|it| root(it.file) == root(want.from)).collect();
            return LookupResult::symbols(
                if own.is_empty() && all.len() == 1 { all } else { own },
                Receiver::default(),
            );
        }
        let is_crate = matches!(want.space, Space::Type | Space::Any)
            && want.name.starts_with(char::is_lowercase);
        let library =
            is_crate.then(|| modules::rust::library(project, want.from, want.name)).flatten();
        library
            .map(|file| LookupResult::other(Ty::Module(Symbol::of_file(file))))
            .unwrap_or_default()
    }

    /// What a scope itself defines or imports, as seen from inside it.
    pub(super) fn declared_in(&mut self, scope: Symbol, want: NameLookup<'p>) -> LookupResult<'p> {
        self.visible_in(scope, want, Flags::EXPORT)
    }

    fn visible_in(
        &mut self,
        scope: Symbol,
        want: NameLookup<'p>,
        hidden: Flags,
    ) -> LookupResult<'p> {
        let unit = self.project.unit(scope.file);
        let mut own = Symbols::new();
        let mut imported = LookupResult::default();
        for id in unit.named(scope.def, want.name) {
            let def = unit.facts.def(id);
            if def.flags.has(hidden)
                || def.flags.has(Flags::UNBOUND)
                || !want.space.admits(def.kind)
            {
                continue;
            }
            match def.kind {
                // It is found by its path, in all the files that share it.
                Kind::Namespace => {}
                Kind::Import => imported = imported.merge(self.follow(scope.with(id), want.space)),
                // Of a type and a value with one name, each is a hit of its own.
                kind if own
                    .first()
                    .is_some_and(|&it| !is_alike(self.project.def(it).kind, kind)) =>
                {
                    imported = imported.merge(LookupResult::symbol(scope.with(id)));
                }
                _ => own.push(scope.with(id)),
            }
        }
        LookupResult::symbols(own, Receiver::default()).merge(imported)
    }

    pub(super) fn follow(&mut self, import: Symbol, space: Space) -> LookupResult<'p> {
        if self.following.contains(&import) {
            self.cycles += 1;
            return LookupResult::default();
        }
        self.following.push(import);
        let value = self.project.def(import).value;
        let mut found = self.deeper(|this| this.find(import.file, value, Some(space), None));
        // `require` gives what was assigned to `module.exports`.
        if let (Language::TypeScript, &Ty::Module(module)) =
            (self.project.language(import.file), &found.other)
        {
            found = self.whole_module(module, space).merge(found);
        }
        self.following.pop();
        found
    }

    pub(super) fn whole_module(&mut self, module: Symbol, space: Space) -> LookupResult<'p> {
        let want = NameLookup { name: WHOLE_MODULE, space, from: module.file, arguments: None };
        self.visible_in(module, want, Flags::PRIVATE)
    }

    pub(super) fn through_wildcards(
        &mut self,
        scope: Symbol,
        want: NameLookup<'p>,
        from_inside: bool,
        seen: &mut Vec<Symbol>,
    ) -> LookupResult<'p> {
        let unit = self.project.unit(scope.file);
        let language = self.project.language(scope.file);
        for id in unit.named(scope.def, WILDCARD) {
            if unit.facts.def(id).flags.has(if from_inside {
                Flags::EXPORT
            } else {
                Flags::PRIVATE
            }) {
                continue;
            }
            let found = match self.value_of(scope.with(id)) {
                Ty::Module(module) if seen.contains(&module) => continue,
                Ty::Module(module) => {
                    seen.push(module);
                    let hidden =
                        if language == Language::Cpp { Flags::NONE } else { Flags::PRIVATE };
                    self.deeper(|this| {
                        this.visible_in(module, want, hidden)
                            .or_else(|| this.through_wildcards(module, want, false, seen))
                    })
                }
                class @ Ty::Class(_) if language == Language::Rust => self.variant(&class, want),
                other @ (Ty::Class(_) | Ty::Package(_)) => {
                    LookupResult { hits: self.member(&other, want).hits, ..LookupResult::default() }
                }
                // What another package's wildcard brings in cannot be known.
                _ => continue,
            };
            if !found.is_empty() {
                return found;
            }
        }
        LookupResult::default()
    }

    /// A module's member, as other files see it.
    pub(super) fn exported(&mut self, module: Symbol, want: NameLookup<'p>) -> LookupResult<'p> {
        let key = (module, want.name, want.space);
        if let Some(known) = self.exports.get(&key) {
            return known.clone();
        }
        let cycles = self.cycles;
        let found = self.visible_in(module, want, Flags::PRIVATE);
        let found = found.or_else(|| self.implicit_export(module, want));
        // What was found while an import was cut short may be incomplete.
        if cycles == self.cycles {
            self.exports.insert(key, found.clone());
        }
        found
    }

    fn implicit_export(&mut self, module: Symbol, want: NameLookup<'p>) -> LookupResult<'p> {
        let project = self.project;
        let path = self.project.path(module.file);
        let starred =
            |this: &mut Self| this.through_wildcards(module, want, false, &mut vec![module]);
        match (project.language(module.file), want.name) {
            (Language::Rust, "super") => {
                let around = project.facts(module.file).outward(module.def).skip(1);
                let inline = around
                    .map(|def| module.with(def))
                    .find(|&it| matches!(project.def(it).kind, Kind::Module | Kind::File));
                let outer = inline.or_else(|| {
                    modules::rust::parent_module(project, module.file).map(Symbol::of_file)
                });
                LookupResult::other(outer.map_or(Ty::Unknown, Ty::Module))
            }
            (Language::Rust, _) if matches!(want.space, Space::Macro | Space::Any) => starred(self)
                .or_else(|| {
                    self.beyond_rust_module(NameLookup {
                        space: Space::Macro,
                        from: module.file,
                        ..want
                    })
                }),
            (Language::Python, name) if modules::file_name(path).starts_with("__init__.") => {
                let below = modules::python_submodule(project, parent(path), name);
                below
                    .map(|it| LookupResult::other(located(it, name)))
                    .unwrap_or_default()
                    .or_else(|| starred(self))
            }
            (Language::TypeScript, "default") => self
                .whole_module(module, want.space)
                .or_else(|| LookupResult::other(Ty::Module(module))),
            (Language::TypeScript, _) => starred(self).or_else(|| {
                let whole = self.whole_module(module, Space::Any);
                let whole = self.type_of(whole);
                self.deeper(|this| {
                    if whole == Ty::Module(module) {
                        LookupResult::default()
                    } else {
                        this.member(&whole, want)
                    }
                })
            }),
            _ => starred(self),
        }
    }

    pub(super) fn in_package(&mut self, package: &str, want: NameLookup<'p>) -> LookupResult<'p> {
        match self.project.language(want.from) {
            Language::Go => self.in_go_package(package, None, want),
            Language::Python => {
                let below = modules::python_submodule(self.project, package, want.name);
                LookupResult::other(below.map_or(Ty::Unknown, |it| located(it, want.name)))
            }
            _ => self.in_namespace(package, want).or_else(|| self.inner_namespace(package, want)),
        }
    }

    /// A directory may also hold a `_test` package, and programs that are built apart.
    fn in_go_package(
        &mut self,
        dir: &str,
        sibling: Option<FileId>,
        want: NameLookup<'p>,
    ) -> LookupResult<'p> {
        let project = self.project;
        let clause =
            |file| match project.facts(file).expr(project.facts(file).def(DefId::FILE).value) {
                Expr::Module(name) => project.facts(file).name(name),
                _ => "",
            };
        let is_member = |&file: &FileId| match sibling {
            Some(sibling) => clause(file) == clause(sibling),
            None => clause(file) != "main" && !clause(file).ends_with("_test"),
        };
        let key = Key::defines(want.name);
        let files = project
            .below(dir)
            .filter(|&file| project.may_have(file, key) && parent(project.path(file)) == dir);
        let files = files.filter(|&file| project.language(file) == Language::Go).filter(is_member);
        files.fold(LookupResult::default(), |found, file| {
            found.merge(self.visible_in(Symbol::of_file(file), want, Flags::PRIVATE))
        })
    }

    pub(super) fn module(&mut self, from: FileId, specifier: &'p str) -> Ty<'p> {
        match specifier {
            "" => Ty::Package("".into()),
            _ => located(
                modules::locate(self.project, from, specifier),
                specifier.trim_start_matches(':'),
            ),
        }
    }

    /// A member of another package's module or class.
    pub(super) fn outside_member(&mut self, of: &'p str, want: NameLookup<'p>) -> LookupResult<'p> {
        if of != STANDARD_MODULE {
            let class = Ty::Foreign(of).class_of();
            let extended = self.extension_member(of, &Ty::Foreign(of), &class, want);
            let modelled = |this: &mut Self| match rust_counterpart(want.name) {
                Some(name) if this.project.language(want.from) == Language::Rust => {
                    this.in_prelude(NameLookup { name, ..want })
                }
                _ => LookupResult::default(),
            };
            return extended
                .or_else(|| modelled(self))
                .or_else(|| LookupResult::other(Ty::Outside(want.name)));
        }
        let is_module = want.name.starts_with(char::is_lowercase)
            && matches!(want.space, Space::Type | Space::Any);
        let modelled = if is_module && self.project.language(want.from) == Language::Rust {
            LookupResult::default()
        } else {
            self.in_prelude(want)
        };
        modelled.or_else(|| {
            LookupResult::other(Ty::Outside(if is_module { STANDARD_MODULE } else { want.name }))
        })
    }
}

/// Other crates' collections, locks and results are made to be used like the standard ones.
fn rust_counterpart(name: &str) -> Option<&'static str> {
    let endings = [
        ("Map", "HashMap"),
        ("Set", "HashSet"),
        ("Vec", "Vec"),
        ("Result", "Result"),
        ("Mutex", "Mutex"),
        ("RwLock", "Mutex"),
        ("OnceCell", "Cell"),
        ("Lazy", "Box"),
    ];
    // What web frameworks and game engines hand to a handler dereferences to its content.
    if matches!(name, "Data" | "State" | "Json" | "Form" | "Extension" | "Res" | "ResMut") {
        return Some("Box");
    }
    endings.into_iter().find(|(ending, _)| name.ends_with(ending)).map(|(_, standard)| standard)
}

fn is_alike(a: Kind, b: Kind) -> bool {
    let is_variable = |kind| matches!(kind, Kind::Variable | Kind::Constant);
    a == b || (is_variable(a) && is_variable(b))
}

fn outside(name: &str) -> Ty<'_> {
    let top = name.split('.').next().unwrap_or(name);
    Ty::Outside(if STANDARD.contains(&top) { STANDARD_MODULE } else { name })
}

fn located(location: Location, name: &str) -> Ty<'_> {
    match location {
        Location::File(file) => Ty::Module(Symbol::of_file(file)),
        Location::Directory(dir) => Ty::Package(dir.into()),
        Location::Outside => outside(name),
        Location::Unknown => Ty::Unknown,
    }
}
