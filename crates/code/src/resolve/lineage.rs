//! The classes, extensions and traits that give a class its members, in the order in which they are looked up.

use std::rc::Rc;

use pappra_syntax::{Expr, Kind, Language, Space, WILDCARD};

use super::ty::{Bindings, Symbols, Ty};
use super::{NameLookup, Resolver};
use crate::index::filter::Key;
use crate::modules::parent;
use crate::project::Symbol;

const MAX_LAYERS: usize = 400;

#[derive(Default)]
pub struct Lineage<'p> {
    pub layers: Vec<Layer<'p>>,
    /// How many layers are the class's own: its declarations and extensions.
    pub own: usize,
    /// Bases that are functions, tuples or the like.
    pub shapes: Vec<Ty<'p>>,
    pub foreign_bases: Vec<&'p str>,
}

#[derive(Clone)]
pub struct Layer<'p> {
    pub symbol: Symbol,
    /// Its type parameters, in terms of those of the class.
    pub bindings: Bindings<'p>,
}

impl<'p> Resolver<'p> {
    pub(super) fn lineage(&mut self, class: Symbol) -> Rc<Lineage<'p>> {
        if let Some(known) = self.lineages.get(&class) {
            return known.clone();
        }
        // While its bases are being looked up, a class has its own members only.
        let itself = Layer { symbol: class, bindings: Vec::new() };
        self.lineages.insert(
            class,
            Lineage { layers: vec![itself.clone()], own: 1, ..Lineage::default() }.into(),
        );
        let lineage = Rc::new(self.deeper(|this| {
            let mut layers = vec![itself];
            layers.extend(
                this.other_declarations(class)
                    .into_iter()
                    .map(|symbol| Layer { symbol, bindings: Vec::new() }),
            );
            let instance = this.generic_instance(class);
            for name in this.names_of(class) {
                layers.extend(this.extensions(name, this.project.language(class.file), &instance));
            }
            this.with_bases(layers)
        }));
        self.lineages.insert(class, lineage.clone());
        lineage
    }

    pub(super) fn with_bases(&mut self, layers: Vec<Layer<'p>>) -> Lineage<'p> {
        let project = self.project;
        let mut lineage = Lineage { own: layers.len(), layers, ..Lineage::default() };
        for index in 0..lineage.own {
            let Layer { symbol, bindings } = lineage.layers[index].clone();
            let mut bases: Vec<_> = self.all(symbol.file, project.def(symbol).list);
            if project.def(symbol).kind == Kind::Variant {
                bases.push(self.generic_instance(project.parent(symbol)));
            }
            for base in bases.iter().flat_map(Ty::options) {
                match base.substitute(&bindings, &Ty::Unknown) {
                    Ty::Instance(base, arguments) => {
                        let mut given = self.bind(base, &arguments);
                        self.bind_associated(symbol, base, &bindings, &mut given);
                        self.inherit(&mut lineage, base, &given);
                    }
                    Ty::This(base) => self.inherit(&mut lineage, base, &[]),
                    Ty::Foreign(name) => lineage.foreign_bases.push(name),
                    shape => lineage.shapes.push(shape),
                }
            }
        }
        lineage
    }

    /// Rust's `type Item = …;` in an implementation gives the trait's `Item`.
    fn bind_associated(
        &mut self,
        extension: Symbol,
        of_trait: Symbol,
        outer: &Bindings<'p>,
        given: &mut Bindings<'p>,
    ) {
        let project = self.project;
        if project.def(extension).kind == Kind::Extension {
            for &parameter in self.generics(of_trait).iter() {
                let mut named =
                    project.unit(extension.file).named(extension.def, project.name(parameter));
                if let Some(alias) =
                    named.find(|&it| project.def(extension.with(it)).kind == Kind::Alias)
                {
                    given.insert(
                        0,
                        (
                            parameter,
                            self.value_of(extension.with(alias)).substitute(outer, &Ty::Unknown),
                        ),
                    );
                }
            }
        }
    }

    fn inherit(&mut self, lineage: &mut Lineage<'p>, base: Symbol, given: &[(Symbol, Ty<'p>)]) {
        let inherited = self.lineage(base);
        let language = self.project.language(base.file);
        // What other traits a Rust trait object has is not passed on to the trait's implementers.
        let is_for_objects = |layer: &Layer| {
            language == Language::Rust
                && self.project.def(base).kind == Kind::Trait
                && self.project.def(layer.symbol).kind == Kind::Extension
        };
        for layer in inherited.layers.iter().filter(|it| !is_for_objects(it)) {
            match lineage.layers.iter().position(|it| it.symbol == layer.symbol) {
                // Python puts a shared base after all that extend it.
                Some(at) if at >= lineage.own && language == Language::Python => {
                    _ = lineage.layers.remove(at)
                }
                Some(_) => continue,
                None if lineage.layers.len() >= MAX_LAYERS => return,
                None => {}
            }
            let composed =
                layer.bindings.iter().map(|(it, ty)| (*it, ty.substitute(given, &Ty::Unknown)));
            let bindings = composed.chain(given.iter().cloned()).collect();
            lineage.layers.push(Layer { symbol: layer.symbol, bindings });
        }
        lineage.shapes.extend(
            inherited.shapes.iter().take(4).map(|shape| shape.substitute(given, &Ty::Unknown)),
        );
        lineage.foreign_bases.extend(inherited.foreign_bases.iter().take(16));
    }

    /// Rust can implement a type under an alias, which usually stands in the same file.
    fn names_of(&self, class: Symbol) -> Vec<&'p str> {
        let project = self.project;
        let facts = self.project.facts(class.file);
        let mut names = vec![project.name(class)];
        if project.language(class.file) == Language::Rust && !project.is_prelude(class.file) {
            let is_it = |id| matches!(facts.expr(facts.def(id).value), Expr::Instance(it, _) if facts.last_name(it) == Some(project.def(class).name));
            let aliases = project
                .unit(class.file)
                .children(project.def(class).parent, |kind| kind == Kind::Alias);
            names.extend(
                aliases.into_iter().filter(|&id| is_it(id)).map(|id| project.name(class.with(id))),
            );
        }
        names
    }

    /// Merged interfaces, partial classes and reopened ones.
    fn other_declarations(&mut self, class: Symbol) -> Symbols {
        let project = self.project;
        let name = self.project.name(class);
        let mut all: Symbols = match project.language(class.file) {
            _ if !project.def(class).kind.is_class() => Symbols::new(),
            Language::TypeScript => project
                .unit(class.file)
                .named(project.def(class).parent, name)
                .map(|it| class.with(it))
                .collect(),
            Language::CSharp | Language::Ruby => {
                let want =
                    NameLookup { name, space: Space::Type, from: class.file, arguments: None };
                let found = self.in_namespace(&self.path_of(project.parent(class)), want);
                found.hits.into_iter().flat_map(|hit| hit.symbols).collect()
            }
            _ => Symbols::new(),
        };
        all.retain(|candidate| {
            *candidate != class
                && (project.def(*candidate).kind.is_class()
                    || project.def(*candidate).kind == Kind::Module)
        });
        all
    }

    /// The extensions of a type, those that implement no trait first.
    pub(super) fn extensions(
        &mut self,
        name: &'p str,
        language: Language,
        of: &Ty<'p>,
    ) -> Vec<Layer<'p>> {
        let project = self.project;
        if name.is_empty()
            || matches!(
                language,
                Language::Python | Language::CSharp | Language::Ruby | Language::Php
            )
        {
            return Vec::new();
        }
        let is_it = |it| project.def(it).kind == Kind::Extension && project.name(it) == name;
        let mut candidates = Vec::new();
        match *of {
            Ty::Instance(class, _) if project.is_prelude(class.file) => {
                candidates.extend(
                    project
                        .unit(class.file)
                        .named(Default::default(), name)
                        .map(|it| class.with(it))
                        .filter(|&it| is_it(it)),
                );
                candidates.extend(self.with_key(Key::extends(name), language, is_it).iter());
            }
            // Go's methods lie in the package of their type.
            Ty::Instance(class, _) if language == Language::Go => {
                let files = project
                    .below(parent(project.path(class.file)))
                    .filter(|&it| project.may_have(it, Key::extends(name)));
                let in_file = |file| {
                    project
                        .unit(file)
                        .named(Default::default(), name)
                        .map(move |def| Symbol { file, def })
                };
                candidates.extend(files.flat_map(in_file).filter(|&it| is_it(it)));
            }
            _ => candidates.extend(self.with_key(Key::extends(name), language, is_it).iter()),
        }
        candidates.sort_by_key(|&it| !project.facts(it.file).list(project.def(it).list).is_empty());
        let mut layers = Vec::new();
        for symbol in candidates {
            let subject = self.value_of(symbol);
            let is_same = |option: &Ty| match (option, of) {
                (Ty::Instance(a, _), Ty::Instance(b, _)) => a == b,
                (a, b) => a == b,
            };
            if let Some(subject) = subject.options().iter().find(|it| is_same(it)) {
                let mut bindings = Vec::new();
                self.unify(subject, of, &mut bindings);
                layers.push(Layer { symbol, bindings });
            }
        }
        layers
    }

    /// Rust's `impl<T: Bound> Trait for T`, where `of` meets the bounds that can be checked.
    pub(super) fn blanket_extensions(&mut self, of: &Ty<'p>) -> Vec<Layer<'p>> {
        let project = self.project;
        let is_subject = |candidate| {
            let def = project.def(candidate);
            let owner = project.def(project.parent(candidate));
            def.kind == Kind::TypeParameter
                && owner.kind == Kind::Extension
                && owner.name == def.name
        };
        let mut layers = Vec::new();
        for &subject in self.with_key(Key::extends(WILDCARD), Language::Rust, is_subject).iter() {
            let bounds: Vec<_> = self.all(subject.file, project.def(subject).list);
            let is_met = |bound: &Ty<'p>| match bound {
                Ty::Instance(bound, _) if !project.is_prelude(bound.file) => {
                    self.upcast(of, *bound).is_some()
                }
                _ => true,
            };
            if bounds.iter().all(is_met) {
                layers.push(Layer {
                    symbol: project.parent(subject),
                    bindings: vec![(subject, of.clone())],
                });
            }
        }
        layers
    }

    /// A definition's type parameters, in order.
    pub(super) fn generics(&mut self, symbol: Symbol) -> Rc<[Symbol]> {
        if let Some(known) = self.generics.get(&symbol) {
            return known.clone();
        }
        self.generics.insert(symbol, Rc::default());
        let project = self.project;
        let unit = self.project.unit(symbol.file);
        let def = project.def(symbol);
        // A literal or a variant takes those of what is around it.
        let owners = match def.kind {
            Kind::Object => usize::MAX,
            Kind::Variant => 2,
            _ => 1,
        };
        let owners =
            unit.facts.outward(symbol.def).take(owners).take_while(|&it| it != Default::default());
        let declared =
            owners.flat_map(|owner| unit.children(owner, |kind| kind == Kind::TypeParameter));
        let mut all: Vec<_> = declared.map(|it| symbol.with(it)).collect();
        if all.is_empty()
            && def.kind == Kind::Class
            && project.language(symbol.file) == Language::Python
        {
            // `Generic[…]`, which fixes the order, is by custom the last base.
            for base in self.all::<Vec<_>>(symbol.file, def.list).iter().rev() {
                base.any_parameter(&mut |parameter| {
                    all.extend(Some(parameter).filter(|parameter| !all.contains(parameter)));
                    false
                });
            }
        }
        let all: Rc<[_]> = all.into();
        self.generics.insert(symbol, all.clone());
        all
    }

    pub(super) fn bind(&mut self, class: Symbol, arguments: &[Ty<'p>]) -> Bindings<'p> {
        if arguments.is_empty() {
            return Vec::new();
        }
        self.generics(class).iter().copied().zip(arguments.iter().cloned()).collect()
    }

    /// The type arguments that a value has as an instance of `class`, if it is one.
    pub(super) fn upcast(&mut self, value: &Ty<'p>, class: Symbol) -> Option<Rc<[Ty<'p>]>> {
        match value {
            Ty::Instance(own, arguments) if *own == class => Some(arguments.clone()),
            Ty::Instance(own, arguments) => {
                let lineage = self.lineage(*own);
                let layer = lineage.layers.iter().find(|layer| layer.symbol == class)?;
                let given = self.bind(*own, arguments);
                let argument = |&parameter| {
                    Ty::Parameter(parameter)
                        .substitute(&layer.bindings, &Ty::Unknown)
                        .substitute(&given, &Ty::Unknown)
                };
                Some(self.generics(class).iter().map(argument).collect())
            }
            Ty::This(own) => {
                let instance = self.generic_instance(*own);
                self.upcast(&instance, class)
            }
            Ty::Parameter(_) | Ty::Tuple(_) => {
                let widened = self.widen(value, class.file);
                self.deeper(|this| widened.options().iter().find_map(|it| this.upcast(it, class)))
            }
            Ty::Union(options) => options.iter().find_map(|it| self.upcast(it, class)),
            _ => None,
        }
    }

    /// The members that a method overrides or implements. A call of one of those may reach it.
    pub fn overridden(&mut self, method: Symbol) -> Symbols {
        let project = self.project;
        let owner = self.project.parent(method);
        let name = self.project.name(method);
        if !project.def(owner).kind.has_members() || project.def(method).kind == Kind::Constructor {
            return Symbols::new();
        }
        let class = match (project.language(method.file), self.this(owner)) {
            (Language::Go, instance) => return self.satisfied_go_methods(&instance, method),
            (Language::Rust, _) => owner,
            (_, Ty::Instance(class, _)) => class,
            _ => owner,
        };
        let lineage = match project.def(class).kind {
            Kind::Extension => {
                self.with_bases(vec![Layer { symbol: class, bindings: Vec::new() }]).into()
            }
            _ => self.lineage(class),
        };
        let bases = lineage
            .layers
            .iter()
            .skip(lineage.own)
            .map(|layer| layer.symbol)
            .filter(|it| !project.is_prelude(it.file));
        bases
            .flat_map(|base| {
                project.unit(base.file).named(base.def, name).map(move |it| base.with(it))
            })
            .collect()
    }

    /// A Go type implements each interface whose methods it has.
    fn satisfied_go_methods(&mut self, instance: &Ty<'p>, method: Symbol) -> Symbols {
        let project = self.project;
        let candidates = self.everywhere(project.name(method), Language::Go);
        let is_satisfied = |&candidate: &Symbol| {
            let interface = project.parent(candidate);
            let unit = project.unit(candidate.file);
            let mut has = |def| {
                let want = NameLookup {
                    name: project.name(candidate.with(def)),
                    space: Space::Any,
                    from: method.file,
                    arguments: None,
                };
                !self.member(instance, want).is_empty()
            };
            candidate != method
                && project.def(interface).kind == Kind::Interface
                && unit.children(interface.def, Kind::is_function).into_iter().all(&mut has)
        };
        candidates.iter().copied().filter(is_satisfied).collect()
    }
}
