//! Calls: which overload, what it returns, and what it expects of its arguments.

use pappra_syntax::{ExprId, Flags, Kind, Language, List, Site};

use super::ty::{Bindings, Method, Receiver, Symbols, Ty};
use super::{Resolver, ScopeMatch, has_overloading};
use crate::project::{FileId, Symbol};

/// One way to call something, with its receiver's type arguments filled in.
struct Signature<'p> {
    parameters: Vec<Ty<'p>>,
    is_variadic: bool,
    result: Ty<'p>,
    bindings: Bindings<'p>,
}

impl<'p> Signature<'p> {
    fn parameter(&self, index: usize) -> Option<&Ty<'p>> {
        match self.parameters.get(index) {
            None if self.is_variadic => self.parameters.last(),
            found => found,
        }
    }
}

impl<'p> Resolver<'p> {
    pub(super) fn call(&mut self, callee: &Ty<'p>, file: FileId, arguments: List) -> Ty<'p> {
        let project = self.project;
        let arguments = self.project.facts(file).list(arguments);
        // On a model's instance, Django's relation is the related object.
        if let Ty::Outside("ForeignKey" | "OneToOneField") = callee {
            return match arguments.first().map(|&model| self.ty(file, model)) {
                Some(Ty::Class(instance)) => Ty::clone(&instance),
                _ => Ty::Unknown,
            };
        }
        if let Ty::Outside(name) = callee {
            return if name.starts_with(char::is_uppercase) && project.language(file) != Language::Go
            {
                Ty::Foreign(name)
            } else {
                Ty::Unknown
            };
        }
        let Some(mut signature) = self
            .signatures(callee, file, |count| count == Some(arguments.len()))
            .into_iter()
            .next()
        else {
            return Ty::Unknown;
        };
        self.infer(&mut signature, None, file, arguments);
        let result = signature.result.substitute(&signature.bindings, &Ty::Unknown);
        if !result.is_generic() {
            return result;
        }
        result.replace(&|leaf| {
            matches!(leaf, Ty::Parameter(it) if project.is_prelude(it.file)).then_some(Ty::Unknown)
        })
    }

    pub(super) fn expected(&mut self, callee: &Ty<'p>, file: FileId, earlier: List) -> Ty<'p> {
        let earlier = self.project.facts(file).list(earlier);
        let mut options = Vec::new();
        for mut signature in self.signatures(callee, file, |_| true).into_iter().take(16) {
            if let Some(declared) = signature.parameter(earlier.len()).cloned()
                && options.len() < 3
            {
                self.infer(&mut signature, Some(&declared), file, earlier);
                options.push(declared.substitute(&signature.bindings, &Ty::Unknown));
            }
        }
        Ty::union(options)
    }

    pub(super) fn parameter(&mut self, function: &Ty<'p>, index: usize, file: FileId) -> Ty<'p> {
        let signatures = self.signatures(function, file, |_| true);
        signatures
            .iter()
            .find_map(|signature| signature.parameter(index))
            .cloned()
            .unwrap_or_default()
    }

    /// Binds the type parameters in `wanted`, or in the result, from the arguments.
    fn infer(
        &mut self,
        signature: &mut Signature<'p>,
        wanted: Option<&Ty<'p>>,
        file: FileId,
        arguments: &[ExprId],
    ) {
        for (index, &argument) in arguments.iter().enumerate().take(12) {
            let is_open = &mut |it| signature.bindings.iter().all(|bound| bound.0 != it);
            if !wanted.unwrap_or(&signature.result).any_parameter(is_open) {
                return;
            }
            if let Some(declared) = signature.parameter(index).filter(|it| it.is_generic()).cloned()
            {
                let given = self.ty(file, argument);
                self.unify(&declared, &given, &mut signature.bindings);
            }
        }
    }

    pub(super) fn unify(&mut self, declared: &Ty<'p>, given: &Ty<'p>, bindings: &mut Bindings<'p>) {
        match (declared, given) {
            (_, Ty::Unknown) => {}
            (Ty::Parameter(parameter), _) if bindings.iter().any(|bound| bound.0 == *parameter) => {
            }
            (Ty::Parameter(parameter), _) => {
                bindings.push((*parameter, given.clone()));
                let bounds = self.widen(declared, parameter.file);
                self.deeper(|this| {
                    bounds.options().iter().for_each(|bound| this.unify(bound, given, bindings))
                });
            }
            _ if !declared.is_generic() => {}
            (Ty::Union(options), _) => {
                // A bare parameter takes only what no other option has matched.
                let (bare, shaped): (Vec<_>, Vec<_>) =
                    options.iter().cloned().partition(|it| matches!(it, Ty::Parameter(_)));
                shaped.iter().chain(&bare).for_each(|option| self.unify(option, given, bindings));
            }
            (Ty::Instance(class, arguments), _) => {
                if let Some(given) = self.upcast(given, *class) {
                    self.unify_all(arguments, &given, bindings);
                } else if self.project.language(class.file) == Language::TypeScript {
                    // An interface that describes a function is matched by any function.
                    if let Some(shape) = self.signatures(declared, class.file, |_| true).pop() {
                        self.unify_functions(
                            &shape.parameters,
                            &shape.result,
                            given,
                            class.file,
                            bindings,
                        );
                    }
                }
            }
            (Ty::Class(declared), Ty::Class(given)) => self.unify(declared, given, bindings),
            (Ty::Tuple(declared), Ty::Tuple(given)) => self.unify_all(declared, given, bindings),
            (Ty::Function(parts), _) => {
                let mut file = 0;
                declared.any_parameter(&mut |parameter| {
                    file = parameter.file;
                    true
                });
                if let Some((result, parameters)) = parts.split_last() {
                    self.unify_functions(parameters, result, given, file, bindings);
                }
            }
            _ => {}
        }
    }

    fn unify_all(&mut self, declared: &[Ty<'p>], given: &[Ty<'p>], bindings: &mut Bindings<'p>) {
        self.deeper(|this| {
            declared.iter().zip(given).for_each(|(a, b)| this.unify(a, b, bindings))
        });
    }

    fn unify_functions(
        &mut self,
        parameters: &[Ty<'p>],
        result: &Ty<'p>,
        given: &Ty<'p>,
        file: FileId,
        bindings: &mut Bindings<'p>,
    ) {
        let is_plain =
            |ty: &Ty| !matches!(ty, Ty::Instance(..)) || !matches!(given, Ty::Instance(..));
        if let Some(given) = self.signatures(given, file, |_| true).pop()
            && is_plain(result)
        {
            self.deeper(|this| {
                this.unify(result, &given.result, bindings);
                parameters
                    .iter()
                    .zip(&given.parameters)
                    .for_each(|(a, b)| this.unify(a, b, bindings));
            });
        }
    }

    /// The ways to call a value. Of overloads, those that take a count of arguments that passes
    /// `fits`, which gets `None` to ask whether any count would do.
    fn signatures(
        &mut self,
        callee: &Ty<'p>,
        file: FileId,
        fits: impl Fn(Option<usize>) -> bool + Copy,
    ) -> Vec<Signature<'p>> {
        let plain = |parameters, result| Signature {
            parameters,
            is_variadic: false,
            result,
            bindings: Vec::new(),
        };
        match callee {
            Ty::Function(parts) => Vec::from_iter(
                parts
                    .split_last()
                    .map(|(result, parameters)| plain(parameters.to_vec(), result.clone())),
            ),
            Ty::Method(method) => self
                .overloads(method, fits)
                .into_iter()
                .map(|it| self.signature(it, method))
                .collect(),
            Ty::Class(instance) => match **instance {
                Ty::Instance(class, ref arguments) => vec![self.construction(class, arguments)],
                _ => vec![plain(Vec::new(), Ty::clone(instance))],
            },
            Ty::Module(module) => {
                let whole = self.whole_module(*module, pappra_syntax::Space::Value);
                let whole = self
                    .type_of(whole)
                    .map(|it| if matches!(it, Ty::Module(_)) { Ty::Unknown } else { it.clone() });
                self.signatures(&whole, file, fits)
            }
            Ty::Union(options) => {
                options.iter().flat_map(|it| self.signatures(it, file, fits)).collect()
            }
            Ty::Parameter(_) | Ty::Instance(..) | Ty::This(_) => {
                let operator =
                    if self.project.language(file) == Language::Python { "__call__" } else { "()" };
                let shape = match callee {
                    Ty::Parameter(_) => self.widen(callee, file),
                    Ty::Instance(class, arguments) => {
                        let given = self.bind(*class, arguments);
                        Ty::union(
                            self.lineage(*class)
                                .shapes
                                .iter()
                                .map(|it| it.substitute(&given, &Ty::Unknown)),
                        )
                    }
                    _ => Ty::Unknown,
                };
                let shape = shape.or_else(|| self.member_type(callee, operator, file));
                // Only one step, or a value whose call operator is itself would never end.
                let shape = shape.map(|shape| {
                    if matches!(shape, Ty::Function(_) | Ty::Method(_))
                        || matches!(callee, Ty::Parameter(_))
                    {
                        shape.clone()
                    } else {
                        Ty::Unknown
                    }
                });
                self.signatures(&shape, file, fits)
            }
            _ => Vec::new(),
        }
    }

    fn overloads(&self, method: &Method, fits: impl Fn(Option<usize>) -> bool) -> Symbols {
        let mut all = method.overloads.clone();
        let is_signature = |candidate: &Symbol| {
            self.project.def(*candidate).flags.has(Flags::REPEAT)
                || self.project.def(*candidate).flags.has(Flags::PROTOTYPE)
        };
        if all.iter().any(is_signature) && !has_overloading(self.project.language(all[0].file)) {
            all.retain(|it| is_signature(it));
        }
        if all.len() > 1 && !fits(None) {
            let count = (0..32).find(|&count| fits(Some(count))).unwrap_or(32);
            all.sort_by_key(|&it| !self.accepts(it, count, method.context.via_class));
            all.truncate(1);
        }
        all
    }

    /// Whether the receiver fills the first parameter.
    fn is_bound(&self, function: Symbol, via_class: bool) -> bool {
        let flags = self.project.def(function).flags;
        flags.has(Flags::RECEIVER) && (!via_class || flags.has(Flags::STATIC))
    }

    pub(super) fn accepts(&self, function: Symbol, count: usize, via_class: bool) -> bool {
        let def = self.project.def(function);
        let declared = self.project.facts(function.file).list(def.list).len();
        let counts = [count + usize::from(self.is_bound(function, via_class)), count];
        let is_cpp = self.project.language(function.file) == Language::Cpp;
        // A C++ body does not repeat the defaults of its prototype.
        let required =
            if is_cpp && self.project.def(self.project.parent(function)).kind == Kind::Extension {
                0
            } else {
                def.required.into()
            };
        let counts = if self.project.language(function.file) == Language::CSharp {
            &counts[..]
        } else {
            &counts[..1]
        };
        !def.kind.is_function()
            || counts.iter().any(|&count| {
                count >= required && (count <= declared || def.flags.has(Flags::VARIADIC))
            })
    }

    fn signature(&mut self, function: Symbol, method: &Method<'p>) -> Signature<'p> {
        let project = self.project;
        let context = &method.context;
        let def = project.def(function);
        let mut bindings = self.bind(function, &method.type_arguments);
        bindings.retain(|bound| bound.1.is_known());
        let mut parameters: Vec<_> = self.all(function.file, def.list);
        if self.is_bound(function, context.via_class) && !parameters.is_empty() {
            let receiver = context.instance.clone();
            let receiver =
                if def.flags.has(Flags::STATIC) { receiver.class_of() } else { receiver };
            self.unify(&parameters.remove(0), &receiver, &mut bindings);
        }
        let mut result = self.value_of(function);
        for parameter in &mut parameters {
            // Rust gives a closure's type as the bound of a type parameter.
            if matches!(parameter, Ty::Parameter(it) if project.parent(*it) == function || project.language(it.file) == Language::Rust)
            {
                let bounds = self.widen(parameter, function.file);
                let shapes = bounds
                    .options()
                    .iter()
                    .filter(|it| it.is_generic() || matches!(it, Ty::Function(_)));
                *parameter = Ty::union(shapes.cloned().chain([parameter.clone()]));
            }
            *parameter = context.apply(parameter);
        }
        let is_old_class = project.language(function.file) == Language::TypeScript
            && def.kind == Kind::Function
            && !result.is_known();
        if is_old_class && project.name(function).starts_with(char::is_uppercase) {
            result = Ty::instance(function);
        }
        let result = context.apply(&result);
        Signature { parameters, is_variadic: def.flags.has(Flags::VARIADIC), result, bindings }
    }

    fn construction(&mut self, class: Symbol, arguments: &std::rc::Rc<[Ty<'p>]>) -> Signature<'p> {
        let project = self.project;
        let instance = if arguments.is_empty() {
            self.generic_instance(class)
        } else {
            Ty::Instance(class, arguments.clone())
        };
        let mut signature = match self.constructors(class, None).first() {
            Some(&constructor) => {
                let owner = project.parent(constructor);
                let inherited = self.upcast(&instance, owner).unwrap_or_default();
                let context = Receiver {
                    instance: instance.clone(),
                    via_class: false,
                    bindings: self.bind(owner, &inherited),
                };
                self.signature(constructor, &Method { context, ..Method::default() })
            }
            None => {
                let fields =
                    project.unit(class.file).children(class.def, |kind| kind == Kind::Field);
                let is_positional = |candidate: &_| {
                    project.name(class.with(*candidate)).starts_with(|c: char| c.is_ascii_digit())
                };
                let parameters = fields
                    .into_iter()
                    .filter(is_positional)
                    .map(|it| self.value_of(class.with(it)))
                    .collect();
                Signature {
                    parameters,
                    is_variadic: false,
                    result: Ty::Unknown,
                    bindings: Vec::new(),
                }
            }
        };
        signature.result = match instance {
            Ty::Instance(_, arguments) if project.def(class).kind == Kind::Variant => {
                Ty::Instance(project.parent(class), arguments)
            }
            _ => instance,
        };
        signature
    }

    /// The definitions of a hit that a site can mean, judged by the number and types of its arguments.
    pub(super) fn choose(
        &mut self,
        file: FileId,
        site: &Site,
        hit: &ScopeMatch<'p>,
        count: Option<u8>,
    ) -> Symbols {
        let project = self.project;
        let mut symbols = hit.symbols.clone();
        let Some(count) = count else { return symbols };
        if !self.are_overloads(&symbols) {
            return symbols;
        }
        if symbols.iter().any(|&it| self.accepts(it, count.into(), hit.context.via_class)) {
            symbols.retain(|it| self.accepts(*it, count.into(), hit.context.via_class));
        }
        let given: Vec<_> = self.all(file, site.arguments);
        let mut score = |function: Symbol| -> i32 {
            let declared: Vec<_> = self.all(function.file, project.def(function).list);
            let declared =
                declared.iter().skip(self.is_bound(function, hit.context.via_class).into());
            declared
                .zip(&given)
                .map(|(declared, given)| match (declared, given) {
                    (_, Ty::Unknown | Ty::Parameter(_) | Ty::Union(_)) => 0,
                    (Ty::Instance(a, _), Ty::Instance(b, _) | Ty::This(b)) if a == b => 3,
                    (Ty::Foreign(a), Ty::Foreign(b)) if a == b => 3,
                    (Ty::Instance(class, _), _) if self.upcast(given, *class).is_some() => 2,
                    (Ty::Instance(..), _) => -4,
                    _ => 0,
                })
                .sum()
        };
        let scores: Vec<_> = symbols.iter().map(|&it| score(it)).collect();
        let best = scores.iter().max().copied();
        symbols
            .into_iter()
            .zip(scores)
            .filter(|scored| Some(scored.1) == best)
            .map(|scored| scored.0)
            .collect()
    }
}
