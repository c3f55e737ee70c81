//! What is known of a value.

use std::rc::Rc;

use smallvec::SmallVec;

use crate::project::Symbol;

const MAX_OPTIONS: usize = 8;
/// Substitution can double a type at each step of a chain.
const MAX_NESTING: u8 = 6;
const MAX_PARTS: u32 = 400;

pub type Symbols = SmallVec<[Symbol; 2]>;
/// What type parameters stand for.
pub type Bindings<'p> = Vec<(Symbol, Ty<'p>)>;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Ty<'p> {
    #[default]
    Unknown,
    /// A module, class or function of another package.
    Outside(&'p str),
    /// An instance of another package's class.
    Foreign(&'p str),
    Module(Symbol),
    /// A directory or a dotted namespace, as the language has it.
    Package(Rc<str>),
    /// The class of an instance.
    Class(Rc<Self>),
    Instance(Symbol, Rc<[Self]>),
    Parameter(Symbol),
    /// An instance of a class or of any subclass, which a call replaces with its receiver.
    This(Symbol),
    Super(Symbol),
    Method(Rc<Method<'p>>),
    /// The parameters, then the result.
    Function(Rc<[Self]>),
    Tuple(Rc<[Self]>),
    Union(Rc<[Self]>),
}

/// A function that has a definition, and what it was read from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Method<'p> {
    pub overloads: Symbols,
    pub context: Receiver<'p>,
    pub type_arguments: Vec<Ty<'p>>,
}

/// How a member was reached.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Receiver<'p> {
    pub instance: Ty<'p>,
    /// Through the class, so that a method still needs its receiver as an argument.
    pub via_class: bool,
    pub bindings: Bindings<'p>,
}

impl<'p> Ty<'p> {
    pub fn is_known(&self) -> bool {
        !matches!(self, Self::Unknown)
    }

    pub fn instance(class: Symbol) -> Self {
        Self::Instance(class, Rc::default())
    }

    pub fn class_of(self) -> Self {
        match self {
            Self::Unknown => self,
            Self::Foreign(name) => Self::Outside(name),
            _ => Self::Class(self.into()),
        }
    }

    pub fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if self.is_known() { self } else { other() }
    }

    pub fn options(&self) -> &[Self] {
        match self {
            Self::Unknown => &[],
            Self::Union(options) => options,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn union(all: impl IntoIterator<Item = Self>) -> Self {
        let mut options = SmallVec::<[Self; 2]>::new();
        for ty in all {
            for option in ty.options() {
                if options.len() < MAX_OPTIONS && !options.contains(option) {
                    options.push(option.clone());
                }
            }
        }
        if options.len() > 1 {
            Self::Union(options.into_iter().collect())
        } else {
            options.pop().unwrap_or_default()
        }
    }

    pub fn map(&self, each: impl FnMut(&Self) -> Self) -> Self {
        Self::union(self.options().iter().map(each))
    }

    pub fn any_parameter(&self, test: &mut impl FnMut(Symbol) -> bool) -> bool {
        match self {
            Self::Parameter(parameter) => test(*parameter),
            Self::Class(instance) => instance.any_parameter(test),
            Self::Instance(_, parts)
            | Self::Function(parts)
            | Self::Tuple(parts)
            | Self::Union(parts) => parts.iter().any(|part| part.any_parameter(test)),
            _ => false,
        }
    }

    /// Cuts off the inner parts of a type that has grown too large to go through.
    pub fn bounded(self) -> Self {
        let mut room = MAX_PARTS;
        if self.fits(&mut room) { self } else { self.replace_within(&|_| None, 2) }
    }

    fn fits(&self, room: &mut u32) -> bool {
        let Some(left) = room.checked_sub(1) else { return false };
        *room = left;
        match self {
            Self::Class(instance) => instance.fits(room),
            Self::Instance(_, parts)
            | Self::Function(parts)
            | Self::Tuple(parts)
            | Self::Union(parts) => parts.iter().all(|part| part.fits(room)),
            _ => true,
        }
    }

    pub fn is_generic(&self) -> bool {
        self.any_parameter(&mut |_| true)
    }

    /// Replaces type parameters, and `This` if `this` is known.
    pub fn substitute(&self, bindings: &[(Symbol, Self)], this: &Self) -> Self {
        if bindings.is_empty() && !this.is_known() {
            return self.clone();
        }
        let replacement = |leaf: &Self| match leaf {
            Self::Parameter(parameter) => {
                bindings.iter().find(|it| it.0 == *parameter).map(|it| it.1.clone())
            }
            Self::This(_) if this.is_known() => Some(this.clone()),
            _ => None,
        };
        self.replace(&replacement)
    }

    pub fn replace(&self, replacement: &impl Fn(&Self) -> Option<Self>) -> Self {
        self.replace_within(replacement, MAX_NESTING)
    }

    fn replace_within(&self, replacement: &dyn Fn(&Self) -> Option<Self>, levels: u8) -> Self {
        let Some(below) = levels.checked_sub(1) else { return Self::Unknown };
        let all = |parts: &[Self]| {
            parts.iter().map(|part| part.replace_within(replacement, below)).collect()
        };
        match self {
            Self::Class(instance) => instance.replace_within(replacement, below).class_of(),
            Self::Instance(class, arguments) if !arguments.is_empty() => {
                Self::Instance(*class, all(arguments))
            }
            Self::Function(parts) => Self::Function(all(parts)),
            Self::Tuple(parts) => Self::Tuple(all(parts)),
            Self::Union(_) => self.map(|option| option.replace_within(replacement, below)),
            leaf => replacement(leaf).unwrap_or_else(|| leaf.clone()),
        }
    }
}

impl<'p> Receiver<'p> {
    pub fn apply(&self, ty: &Ty<'p>) -> Ty<'p> {
        ty.substitute(&self.bindings, &self.instance)
    }
}

/// Keeps those that pass, if any does.
pub fn prefer(symbols: &mut Symbols, test: impl Fn(Symbol) -> bool) {
    if symbols.iter().any(|&it| test(it)) {
        symbols.retain(|it| test(*it));
    }
}
