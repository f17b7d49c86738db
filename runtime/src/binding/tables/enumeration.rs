//! Plain enums and bitmasks.

use std::any::TypeId;

use super::{About, Function, Operator};
use crate::Language;
use crate::binding::{Codec, In, Type, View, tag, type_of};

/// Stands for one plain enum or bitmask in generated code.
pub trait EnumTag: 'static {
    type Rust: Clone + 'static;
    const ENUMERATION: fn() -> &'static Enumeration;

    /// An enum's value, or a bitmask's bits.
    fn number(value: &Self::Rust) -> i64;

    fn value(number: i64) -> Option<Self::Rust>;
}

/// A value of an enum, or one flag, and its number.
pub struct Enumerator(pub About, pub i64);

pub struct Enumeration {
    pub(crate) about: About,
    /// The module and the types around it, as scripts write them, joined by dots.
    pub(crate) scope: &'static str,
    pub(crate) values: &'static [Enumerator],
    /// Where `values` come from, when they are not known until the program runs.
    pub(crate) listed: Option<fn() -> Vec<Enumerator>>,
    pub(crate) is_flags: bool,
    /// Whether scripts see a value as its name.
    pub(crate) is_strings: bool,
    /// What calling the type with no argument gives.
    pub(crate) default: i64,
    /// Flags have none.
    pub(crate) methods: &'static [Function],
    /// That of its Rust type.
    pub(crate) id: TypeId,
    pub(crate) ty: &'static dyn Type,
    /// At most a `Display`.
    pub(crate) operators: &'static [Operator],
    pub(crate) codecs: &'static [Codec],
}

impl Enumeration {
    pub const fn new<E: EnumTag>(
        about: About,
        scope: &'static str,
        default: i64,
        values: &'static [Enumerator],
    ) -> Self {
        Self {
            default,
            codecs: const { &Codec::family::<tag::Enum<E>, E::Rust>() },
            ..Self::bare(
                about,
                scope,
                values,
                TypeId::of::<E::Rust>(),
                type_of::<tag::Enum<E>, E::Rust>(),
            )
        }
    }

    /// An enum that has only its values.
    pub(crate) const fn bare(
        about: About,
        scope: &'static str,
        values: &'static [Enumerator],
        id: TypeId,
        ty: &'static dyn Type,
    ) -> Self {
        Self {
            about,
            scope,
            values,
            listed: None,
            is_flags: false,
            is_strings: false,
            default: 0,
            methods: &[],
            id,
            ty,
            operators: &[],
            codecs: &[],
        }
    }

    pub const fn flags<E: EnumTag>(
        about: About,
        scope: &'static str,
        values: &'static [Enumerator],
    ) -> Self {
        Self {
            is_flags: true,
            ..Self::new::<E>(about, scope, 0, values)
        }
    }

    pub const fn operators(mut self, operators: &'static [Operator]) -> Self {
        self.operators = operators;
        self
    }

    pub const fn methods(mut self, methods: &'static [Function]) -> Self {
        self.methods = methods;
        self
    }

    pub(crate) fn method(&self, name: &str, language: Language) -> Option<&'static Function> {
        self.methods
            .iter()
            .find(|it| it.about.name.is(name, Some(language)))
    }

    /// A value as the receiver of a method, which must have a place to be borrowed from.
    pub(crate) fn receiver(&'static self, number: i64) -> Option<View> {
        let value = self.ty.read(In::host(&self.value(number))).ok()?;
        Some(View::snapshot(self.ty, &*value))
    }

    /// The bits of all its flags.
    pub(crate) fn all_bits(&self) -> i64 {
        self.values.iter().fold(0, |all, it| all | it.1)
    }

    /// Whether `number` is one of its values, or any set of its flags.
    pub(crate) fn is_valid(&self, number: i64) -> bool {
        if self.is_flags {
            number & !self.all_bits() == 0
        } else {
            self.values.iter().any(|it| it.1 == number)
        }
    }

    /// The inverse of [`show`](Self::show). The type's name may be left out.
    pub(crate) fn parse(&self, text: &str) -> Option<i64> {
        let names = match text.strip_prefix(self.about.name.text) {
            Some("()") if self.is_flags => return Some(0),
            rest => rest.and_then(|rest| rest.strip_prefix('.')).unwrap_or(text),
        };
        let number = |name| Some(self.values.iter().find(|it| it.0.name.text == name)?.1);
        if self.is_flags {
            names
                .split('|')
                .try_fold(0, |all, it| Some(all | number(it)?))
        } else {
            number(names)
        }
    }

    /// `Team.Red`, `Layers.Air|Water`, or `Layers()` for no flags.
    pub(crate) fn show(&self, number: i64) -> String {
        let is_set = |it: &&Enumerator| match self.is_flags {
            true => number & it.1 != 0,
            false => number == it.1,
        };
        let set = self.values.iter().filter(is_set);
        let names: Vec<_> = set.map(|it| it.0.name.text).collect();
        match self.about.name.text {
            name if names.is_empty() => format!("{name}()"),
            name => format!("{name}.{}", names.join("|")),
        }
    }
}
