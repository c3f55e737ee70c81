//! Names in the languages whose namespaces span files: Java, Kotlin, C, C++, C#, Ruby, PHP and Swift.

use pappra_syntax::{DefId, Flags, Kind, Language, Space, WILDCARD};

use super::ty::{Receiver, Symbols, Ty};
use super::{LookupResult, NameLookup, Resolver};
use crate::index::filter::Key;
use crate::modules::{ancestors, parent};
use crate::project::Symbol;

fn dotted(namespace: &str, name: &str) -> String {
    if namespace.is_empty() { name.into() } else { format!("{namespace}.{name}") }
}

impl<'p> Resolver<'p> {
    pub(super) fn in_namespaces(
        &mut self,
        scope: Symbol,
        want: NameLookup<'p>,
    ) -> LookupResult<'p> {
        let facts = self.project.facts(scope.file);
        let language = self.project.language(scope.file);
        let is_static = facts.outward(scope.def).any(|def| facts.def(def).flags.has(Flags::STATIC));
        for def in facts.outward(scope.def) {
            let scope = scope.with(def);
            let found = match facts.def(def).kind {
                Kind::Namespace | Kind::File => self.in_open_scope(scope, want),
                // PHP reaches a member only through `$this` or `self`.
                kind if kind.has_members() && language == Language::Php => LookupResult::default(),
                kind if kind.has_members() => self.in_class_scope(scope, is_static, want),
                _ => self.declared_in(scope, want),
            };
            if !found.is_empty() {
                return found;
            }
        }
        self.through_global_usings(want).or_else(|| match self.inner_namespace("", want) {
            // Likelier a variable that is bound in a way that we do not follow than another package's.
            LookupResult { other: Ty::Outside(name), .. }
                if want.space != Space::Type && !name.starts_with(char::is_uppercase) =>
            {
                LookupResult::default()
            }
            found => found.merge(LookupResult::foreign()),
        })
    }

    /// C#'s `global using` holds for the files of one `.csproj`.
    fn through_global_usings(&mut self, want: NameLookup<'p>) -> LookupResult<'p> {
        let project = self.project;
        if project.language(want.from) != Language::CSharp {
            return LookupResult::default();
        }
        let is_global =
            |it| project.name(it) == WILDCARD && !project.def(it).flags.has(Flags::PRIVATE);
        let usings = self.with_key(Key::defines(WILDCARD), Language::CSharp, is_global);
        let mut files: Vec<_> = usings.iter().map(|it| it.file).collect();
        files.dedup();
        let project_of = |file| {
            let is_project = |dir: &&str| {
                let files = if dir.is_empty() {
                    project.tree.files()
                } else {
                    project.tree.files_below(dir)
                };
                files.iter().any(|it| it.path.ends_with(".csproj") && parent(&it.path) == *dir)
            };
            ancestors(project.path(file)).find(is_project)
        };
        let found = files.into_iter().find_map(|file| {
            let found = self.through_wildcards(Symbol::of_file(file), want, false, &mut Vec::new());
            (!found.is_empty() && project_of(file) == project_of(want.from)).then_some(found)
        });
        found.unwrap_or_default()
    }

    fn in_class_scope(
        &mut self,
        class: Symbol,
        is_static: bool,
        want: NameLookup<'p>,
    ) -> LookupResult<'p> {
        let this = self.this(class);
        let is_subject = self.project.def(class).kind == Kind::Extension
            && want.name == self.project.name(class);
        let found = if want.space == Space::Type {
            // Only what the class declares: its bases are themselves looked up from here.
            self.declared_in(class, want)
        } else {
            self.member(&if is_static { this.clone().class_of() } else { this.clone() }, want)
        };
        let is_constructor =
            found.first().is_some_and(|it| self.project.def(it).kind == Kind::Constructor);
        if is_constructor || is_subject {
            return LookupResult::default();
        }
        found.or_else(|| match (self.project.language(class.file), &this) {
            (Language::Ruby, _) => self.in_namespace(&self.path_of(class), want),
            (_, Ty::Instance(subject, _)) if *subject != class => {
                self.deeper(|it| it.in_scope(*subject, want))
            }
            _ => LookupResult::default(),
        })
    }

    fn in_open_scope(&mut self, scope: Symbol, want: NameLookup<'p>) -> LookupResult<'p> {
        let project = self.project;
        let path = self.path_of(scope);
        let language = project.language(scope.file);
        let own = self.declared_in(scope, want);
        let is_private = |it| project.def(it).flags.has(Flags::PRIVATE);
        let is_imported = project
            .unit(scope.file)
            .named(scope.def, want.name)
            .any(|it| project.facts(scope.file).def(it).kind == Kind::Import);
        // A function may have overloads, a prototype or its body in other files.
        let is_shared = |it| project.def(it).kind.is_function() && !is_private(it) && !is_imported;
        if !own.is_empty() && !own.first().is_some_and(is_shared) {
            return own;
        }
        // These languages also see into the namespaces around the present one.
        let sees_outward = matches!(language, Language::CSharp | Language::Cpp);
        let searched = if sees_outward { &*path } else { "" };
        let outer = searched.rmatch_indices('.').map(|(at, _)| &searched[..at]);
        for namespace in std::iter::once(&*path).chain(outer) {
            let found = self.in_namespace(namespace, want);
            if !found.is_empty() {
                return found;
            }
            if language != Language::Java
                && !namespace.is_empty()
                && self.is_namespace(&dotted(namespace, want.name))
            {
                return LookupResult::other(Ty::Package(dotted(namespace, want.name).into()));
            }
        }
        own.or_else(|| self.through_wildcards(scope, want, true, &mut Vec::new()))
    }

    /// The dotted names of a definition and all around it.
    pub(super) fn path_of(&self, symbol: Symbol) -> String {
        let facts = self.project.facts(symbol.file);
        let around = facts.outward(symbol.def).filter(|&def| def != DefId::FILE);
        let mut names: Vec<_> = around.map(|def| facts.name(facts.def(def).name)).collect();
        names.reverse();
        names.join(".")
    }

    pub(super) fn everywhere(&mut self, name: &str, language: Language) -> std::rc::Rc<[Symbol]> {
        let project = self.project;
        let is_it = |candidate| {
            project.name(candidate) == name
                && !matches!(
                    project.def(candidate).kind,
                    Kind::Import | Kind::Extension | Kind::Namespace | Kind::TypeParameter
                )
        };
        self.with_key(Key::defines(name), language, is_it)
    }

    pub(super) fn in_namespace(
        &mut self,
        namespace: &str,
        want: NameLookup<'p>,
    ) -> LookupResult<'p> {
        let project = self.project;
        let language = self.project.language(want.from);
        let candidates = self.everywhere(want.name, language);
        let is_member = |&candidate: &Symbol| {
            let def = project.def(candidate);
            let mut owner = project.parent(candidate);
            // The constants of a C enum belong to the scope around it.
            if def.kind == Kind::Variant && language == Language::Cpp {
                owner = project.parent(owner);
            }
            let is_visible = !def.flags.has(Flags::PRIVATE) || candidate.file == want.from;
            let is_plain = project.def(owner).kind != Kind::Extension || language == Language::Cpp;
            want.space.admits(def.kind)
                && is_visible
                && is_plain
                && self.path_of(owner) == namespace
        };
        let mut symbols: Symbols = candidates.iter().copied().filter(is_member).collect();
        // Several programs in one repository may each define the name.
        let has_own_body = symbols
            .iter()
            .any(|&it| it.file == want.from && !project.def(it).flags.has(Flags::PROTOTYPE));
        if has_own_body && project.path(want.from).ends_with(".c") {
            symbols
                .retain(|it| it.file == want.from || project.def(*it).flags.has(Flags::PROTOTYPE));
        }
        symbols.sort_by_key(|it| it.file != want.from);
        LookupResult::symbols(symbols, Receiver::default())
    }

    fn is_namespace(&self, path: &str) -> bool {
        // A nested declaration holds only its last part.
        let last = path.rsplit('.').next().unwrap_or(path);
        let project = self.project;
        let mut files = project.files().filter(|&other_file| {
            project.may_have(other_file, Key::within(path))
                || project.may_have(other_file, Key::within(last))
        });
        let is_within = |candidate: Symbol| {
            project.def(candidate).kind == Kind::Namespace
                && self
                    .path_of(candidate)
                    .strip_prefix(path)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        files.any(|file| project.facts(file).def_ids().any(|def| is_within(Symbol { file, def })))
    }

    pub(super) fn inner_namespace(
        &mut self,
        namespace: &str,
        want: NameLookup<'p>,
    ) -> LookupResult<'p> {
        let path = dotted(namespace, want.name);
        let is_call = want.arguments.is_some();
        LookupResult::other(if !is_call && self.is_namespace(&path) {
            Ty::Package(path.into())
        } else {
            Ty::Outside(want.name)
        })
    }

    /// A C# method whose first parameter is marked `this`.
    pub(super) fn extension_method(
        &mut self,
        of: &Ty<'p>,
        want: NameLookup<'p>,
    ) -> LookupResult<'p> {
        let project = self.project;
        let mut symbols = Symbols::new();
        for &method in self.everywhere(want.name, Language::CSharp).iter() {
            let def = project.def(method);
            if !def.flags.has(Flags::RECEIVER) {
                continue;
            }
            let Some(&first) = project.facts(method.file).list(def.list).first() else { continue };
            let fits = match self.ty(method.file, first) {
                Ty::Instance(class, _) => self.upcast(of, class).is_some(),
                declared => {
                    matches!(declared, Ty::Parameter(_)) || (declared.is_known() && declared == *of)
                }
            };
            symbols.extend(fits.then_some(method));
        }
        LookupResult::symbols(symbols, Receiver { instance: of.clone(), ..Receiver::default() })
    }
}
