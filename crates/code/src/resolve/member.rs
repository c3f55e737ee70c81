//! The members of a value.

use pappra_syntax::{Flags, Kind, Language, Space};

use super::lineage::Layer;
use super::ty::{Bindings, Receiver, Symbols, Ty, prefer};
use super::{LookupResult, NameLookup, Resolver, has_overloading};
use crate::project::{FileId, Symbol};

const MAX_DEREFS: usize = 5;

impl<'p> Resolver<'p> {
    pub(super) fn member(&mut self, of: &Ty<'p>, want: NameLookup<'p>) -> LookupResult<'p> {
        match of {
            Ty::Unknown => LookupResult::default(),
            Ty::Union(options) => options
                .iter()
                .fold(LookupResult::default(), |found, it| found.merge(self.member(it, want))),
            Ty::Module(module) => self.exported(*module, want),
            Ty::Package(package) => self.in_package(package, want),
            Ty::Outside(name) => self.outside_member(name, want),
            Ty::Instance(class, _)
                if want.name.starts_with(|c: char| c.is_ascii_digit())
                    && self.lineage(*class).foreign_bases.contains(&"NamedTuple") =>
            {
                let fields =
                    self.project.unit(class.file).children(class.def, |kind| kind == Kind::Field);
                let field = want.name.parse().ok().and_then(|index: usize| fields.get(index));
                LookupResult::other(
                    field.map(|&it| self.value_of(class.with(it))).unwrap_or_default(),
                )
            }
            Ty::Tuple(parts) if want.name.starts_with(|c: char| c.is_ascii_digit()) => {
                LookupResult::other(
                    want.name
                        .parse()
                        .ok()
                        .and_then(|index: usize| parts.get(index))
                        .cloned()
                        .unwrap_or_default(),
                )
            }
            _ => {
                let found = self.variant(of, want).or_else(|| self.own_member(of, of, want));
                match self.project.language(want.from) {
                    _ if !found.is_empty() => found,
                    Language::Rust => self.rust_fallback(of, want),
                    Language::CSharp => found.merge(self.extension_method(of, want)),
                    Language::TypeScript if want.space == Space::Value && !self.is_list(of) => {
                        let entry = self.own_member(of, of, NameLookup { name: "$index", ..want });
                        found.merge(LookupResult::other(self.type_of(entry)))
                    }
                    _ => found,
                }
            }
        }
    }

    /// Needs no lineage, so it also works while one is being built.
    pub(super) fn variant(&self, of: &Ty<'p>, want: NameLookup<'p>) -> LookupResult<'p> {
        let Ty::Class(instance) = of else { return LookupResult::default() };
        let Ty::Instance(class, _) = **instance else { return LookupResult::default() };
        let mut named =
            self.project.unit(class.file).named(class.def, want.name).map(|it| class.with(it));
        named
            .find(|&it| self.project.def(it).kind == Kind::Variant)
            .map(LookupResult::symbol)
            .unwrap_or_default()
    }

    fn is_list(&self, ty: &Ty) -> bool {
        match ty {
            Ty::Instance(class, _) => self.project.name(*class) == "Array",
            other => matches!(other, Ty::Tuple(_)),
        }
    }

    /// Looks in `of` on behalf of `receiver`, which may be its class or a type that it bounds.
    fn own_member(
        &mut self,
        of: &Ty<'p>,
        receiver: &Ty<'p>,
        want: NameLookup<'p>,
    ) -> LookupResult<'p> {
        let project = self.project;
        match of {
            Ty::Class(instance) => {
                let found = self.own_member(instance, receiver, want);
                match **instance {
                    // What Ruby's `class A::B` and C++'s `enum` define lies outside the class's body.
                    Ty::Instance(class, _) if project.language(class.file) == Language::Ruby => {
                        found.or_else(|| self.in_namespace(&self.path_of(class), want))
                    }
                    _ => found,
                }
            }
            Ty::Instance(class, arguments) => {
                let lineage = self.lineage(*class);
                let given = self.bind(*class, arguments);
                let found = self.in_layers(&lineage.layers, &given, receiver, want);
                let is_foreign =
                    project.is_prelude(class.file) || !lineage.foreign_bases.is_empty();
                let shapes =
                    lineage.shapes.iter().map(|shape| shape.substitute(&given, &Ty::Unknown));
                let found = shapes.fold(found, |found, shape| {
                    found.or_else(|| self.deeper(|it| it.own_member(&shape, receiver, want)))
                });
                // Through `self`, a subclass may supply what no base has.
                found.or_else(|| LookupResult {
                    is_foreign: is_foreign && !matches!(receiver, Ty::This(_)),
                    ..LookupResult::default()
                })
            }
            Ty::This(class) => self.own_member(&Ty::instance(*class), receiver, want),
            Ty::Super(owner) => {
                let (Ty::This(class) | Ty::Instance(class, _)) = self.this(*owner) else {
                    return LookupResult::default();
                };
                let lineage = self.lineage(class);
                let found = self.in_layers(
                    &lineage.layers[lineage.own..],
                    &Vec::new(),
                    &Ty::This(class),
                    want,
                );
                found.or_else(|| LookupResult {
                    is_foreign: !lineage.foreign_bases.is_empty(),
                    ..LookupResult::default()
                })
            }
            Ty::Parameter(_) | Ty::Tuple(_) => {
                let widened = self.widen(of, want.from);
                let found =
                    widened.options().iter().fold(LookupResult::default(), |found, option| {
                        found.or_else(|| self.deeper(|it| it.own_member(option, receiver, want)))
                    });
                LookupResult {
                    is_foreign: found.is_foreign && project.language(want.from) == Language::Rust,
                    ..found
                }
            }
            Ty::Union(options) => options.iter().fold(LookupResult::default(), |found, it| {
                found.merge(self.own_member(it, receiver, want))
            }),
            Ty::Foreign(name) => {
                self.extension_member(name, of, receiver, want).or_else(LookupResult::foreign)
            }
            Ty::Method(function) if project.language(want.from) == Language::TypeScript => {
                let instance = Ty::instance(function.overloads[0]);
                let layers = self.extensions(
                    project.name(function.overloads[0]),
                    Language::TypeScript,
                    &instance,
                );
                // Any other member may have been attached in a way that we do not follow.
                let is_foreign =
                    matches!(want.name, "call" | "apply" | "bind" | "name" | "length" | "toString");
                self.in_layers(&layers, &Vec::new(), &instance.class_of(), want)
                    .or_else(|| LookupResult { is_foreign, ..LookupResult::default() })
            }
            Ty::Function(_) => LookupResult::foreign(),
            _ => LookupResult::default(),
        }
    }

    /// A type parameter as its bounds, and a tuple as a list.
    pub(super) fn widen(&mut self, ty: &Ty<'p>, from: FileId) -> Ty<'p> {
        match (ty, self.project.language(from)) {
            (Ty::Parameter(parameter), _) => {
                let bounds: Vec<_> = self.all(parameter.file, self.project.def(*parameter).list);
                Ty::union(bounds).map(|bound| {
                    if matches!(bound, Ty::Parameter(other) if other >= parameter) {
                        Ty::Unknown
                    } else {
                        bound.clone()
                    }
                })
            }
            (Ty::Tuple(parts), language @ (Language::Python | Language::TypeScript)) => {
                let list = if language == Language::Python { "list" } else { "Array" };
                self.builtin(language, list, [Ty::union(parts.iter().cloned())].into())
            }
            _ => Ty::Unknown,
        }
    }

    /// What this repository adds to another package's type.
    pub(super) fn extension_member(
        &mut self,
        name: &'p str,
        of: &Ty<'p>,
        receiver: &Ty<'p>,
        want: NameLookup<'p>,
    ) -> LookupResult<'p> {
        let layers = self.extensions(name, self.project.language(want.from), of);
        let lineage = self.with_bases(layers);
        let receiver = if let Ty::Outside(name) = receiver {
            &Ty::Class(Ty::Foreign(name).into())
        } else {
            receiver
        };
        self.in_layers(&lineage.layers, &Vec::new(), receiver, want)
    }

    fn rust_fallback(&mut self, of: &Ty<'p>, want: NameLookup<'p>) -> LookupResult<'p> {
        let universal = self.builtin(Language::Rust, "Universal", [].into());
        // Cloning a pointer gives the pointer, and a derived method has no definition to find.
        let found = self.own_member(&universal, of, NameLookup { space: Space::Callable, ..want });
        if !found.is_empty() && want.name == "clone" {
            return found;
        }
        let mut target = of.clone();
        for _ in 0..MAX_DEREFS {
            let deref = self.own_member(
                &target,
                &target,
                NameLookup { name: "deref", space: Space::Callable, ..want },
            );
            let next =
                self.type_of(deref).map(|method| self.call(method, want.from, Default::default()));
            if !next.is_known() {
                break;
            }
            target = next;
            let inner = if matches!(target, Ty::Tuple(_)) {
                self.member(&target, want)
            } else {
                self.own_member(&target, &target, want)
            };
            if !inner.is_empty() {
                return inner;
            }
        }
        if want.space == Space::Field {
            return LookupResult::default();
        }
        let instance = if let Ty::Class(instance) = of { instance } else { of };
        let layers = self.blanket_extensions(instance);
        let layers = self.with_bases(layers).layers;
        let is_opaque = target.options().iter().all(|option| match option {
            // A pointer to something unknown.
            Ty::Instance(class, _) => self.lineage(*class).layers.iter().any(|option| {
                self.project
                    .unit(option.symbol.file)
                    .named(option.symbol.def, "deref")
                    .next()
                    .is_some()
            }),
            other => matches!(other, Ty::Parameter(_)),
        });
        self.in_layers(&layers, &Vec::new(), of, want)
            .or_else(|| LookupResult { is_foreign: !is_opaque, ..found })
    }

    /// The first layer that has the member decides, together with those that may overload it.
    pub(super) fn in_layers(
        &mut self,
        layers: &[Layer<'p>],
        given: &Bindings<'p>,
        receiver: &Ty<'p>,
        want: NameLookup<'p>,
    ) -> LookupResult<'p> {
        let project = self.project;
        let language = self.project.language(want.from);
        let via_class = matches!(receiver, Ty::Class(_));
        let is_weak = |candidate: &Symbol| {
            let def = project.def(*candidate);
            def.kind == Kind::Field
                && !def.flags.has(Flags::DECLARED)
                && !matches!(language, Language::Rust | Language::Go)
        };
        let yields = |it: &Symbol| self.yields_to_traits(*it, via_class, want);
        let mut chosen: Option<(&Layer, Symbols)> = None;
        for layer in layers {
            let symbols = self.in_layer(layer.symbol, via_class, want);
            match (&mut chosen, symbols.first()) {
                (_, None) => continue,
                (_, Some(&first)) if project.def(first).kind == Kind::Import => {
                    return self.follow(first, want.space);
                }
                (None, _) => chosen = Some((layer, symbols)),
                (Some((_, before)), _)
                    if before.iter().all(yields) && !symbols.iter().all(yields) =>
                {
                    chosen = Some((layer, symbols))
                }
                // Assigning to an inherited field makes no new one.
                (Some((_, before)), _) if before.iter().all(is_weak) => {
                    if language == Language::TypeScript
                        || symbols.iter().any(|it| project.def(*it).kind == Kind::Property)
                    {
                        chosen = Some((layer, symbols));
                    } else if project.def(symbols[0]).kind == Kind::Field {
                        before.extend(symbols);
                    }
                }
                (Some((_, before)), _) if project.def(layer.symbol).kind == Kind::Extension => {
                    before.extend(symbols)
                }
                _ => {}
            }
            let is_open = |(layer, symbols): &(&Layer, Symbols)| {
                let owner = project.def(layer.symbol);
                let implements = owner.kind == Kind::Extension
                    && !project.facts(layer.symbol.file).list(owner.list).is_empty();
                symbols.iter().all(is_weak)
                    || symbols.iter().all(yields)
                    || language == Language::Cpp
                    || language == Language::Go
                    || implements
            };
            if !chosen.as_ref().is_some_and(is_open) {
                break;
            }
        }
        let Some((layer, mut symbols)) = chosen else { return LookupResult::default() };
        if matches!(language, Language::Cpp | Language::Go) {
            // Only the same class's out-of-line bodies belong to it, not those of its bases.
            symbols.retain(|it| project.name(project.parent(*it)) == project.name(layer.symbol));
        }
        let composed =
            layer.bindings.iter().map(|(it, ty)| (*it, ty.substitute(given, &Ty::Unknown)));
        let instance =
            if let Ty::Class(instance) = receiver { Ty::clone(instance) } else { receiver.clone() };
        LookupResult::symbols(
            symbols,
            Receiver {
                instance,
                via_class,
                bindings: composed.chain(given.iter().cloned()).collect(),
            },
        )
    }

    fn in_layer(&self, layer: Symbol, via_class: bool, want: NameLookup<'p>) -> Symbols {
        let project = self.project;
        let language = self.project.language(layer.file);
        let named = project.unit(layer.file).named(layer.def, want.name).map(|it| layer.with(it));
        let mut symbols: Symbols =
            named.filter(|&it| want.space.admits(project.def(it).kind)).collect();
        if has_overloading(language) {
            symbols.retain(|candidate| {
                want.arguments.is_none_or(|count| self.accepts(*candidate, count.into(), false))
            });
        }
        // `self.run = self.run.bind(self)` leaves it a method.
        prefer(&mut symbols, |candidate| {
            project.def(candidate).kind != Kind::Field
                || !matches!(language, Language::Python | Language::TypeScript)
        });
        if matches!(language, Language::TypeScript | Language::Ruby) {
            prefer(&mut symbols, |it| project.def(it).flags.has(Flags::STATIC) == via_class);
        }
        symbols
    }

    /// Those of the nearest class in the lineage that has any.
    pub fn constructors(&mut self, class: Symbol, count: Option<u8>) -> Symbols {
        let project = self.project;
        let lineage = self.lineage(class);
        let language = project.language(class.file);
        let in_layer = |layer: &Layer| -> Symbols {
            let unit = project.unit(layer.symbol.file);
            let found: Vec<_> = match language {
                Language::Python => unit.named(layer.symbol.def, "__init__").collect(),
                Language::Rust | Language::Go => Vec::new(),
                _ => unit.children(layer.symbol.def, |kind| kind == Kind::Constructor),
            };
            found.into_iter().map(|it| layer.symbol.with(it)).collect()
        };
        if !has_overloading(language) {
            return lineage
                .layers
                .iter()
                .map(in_layer)
                .find(|found| !found.is_empty())
                .unwrap_or_default();
        }
        let own = lineage.layers[..lineage.own].iter().flat_map(in_layer);
        own.filter(|&it| count.is_none_or(|count| self.accepts(it, count.into(), false))).collect()
    }
}
