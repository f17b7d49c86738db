//! Roles: what a method also does in each language's own syntax, such as `len(deck)` or `#deck`.

use super::{Class, Function};
use crate::binding::Native;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    Length,
    Iterate,
    Contains,
    Assign,
    Call,
    Close,
    Clone,
}

impl Role {
    pub(crate) fn among(self, methods: &'static [Function]) -> Option<&'static Function> {
        methods.iter().find(|it| it.role == Some(self))
    }
}

impl Function {
    /// Whether its first parameter is a string. Where `a.b` is `a["b"]`, that decides whether a name
    /// is an index.
    #[cfg(any(feature = "mlua", feature = "rhai"))]
    pub(crate) fn takes_text(&self) -> bool {
        self.signature()
            .split_once('(')
            .is_some_and(|it| it.1.split([' ', '<']).next() == Some("string"))
    }
}

impl Class {
    /// The nearest method that has `role`. A language calls it by its name, so that it reaches
    /// any override.
    pub(crate) fn role(&'static self, role: Role) -> Option<&'static Function> {
        self.lineage().iter().find_map(|it| role.among(it.methods))
    }
}

impl Native<'_> {
    pub(crate) fn role(&self, role: Role) -> Option<&'static Function> {
        match self {
            Self::Instance(object) => (object.class().into_iter().chain(object.added_interfaces()))
                .find_map(|it| it.role(role)),
            _ => role.among(self.record()?.methods),
        }
    }
}
