//! Types and constants that are declared inside another type.

use std::sync::OnceLock;

use crate::binding::{About, Item};

/// A type that `within` can name.
#[diagnostic::on_unimplemented(
    message = "nothing can be declared within `{Self}`",
    note = "name a struct, an enum with data or a `dyn Trait` that has `#[script_export]`"
)]
pub trait Outer {
    /// Its tag.
    type Kind: 'static;
    /// A constant, so that rustc refuses a type that is within itself.
    const PATH: &'static Path;
}

/// Where scripts find a type: the type around it, and the rest of its dotted name.
pub struct Path(pub Option<&'static Path>, pub &'static str);

impl Path {
    pub(super) fn text(&self) -> String {
        match self.0 {
            Some(outer) => format!("{}.{}", outer.text(), self.1),
            None => self.1.to_owned(),
        }
    }
}

/// An item with `within`.
pub struct Inner {
    pub about: About,
    pub item: fn() -> Item,
    pub flaws: fn() -> Vec<String>,
}

/// What is declared inside a type.
#[derive(Clone, Copy)]
pub(crate) struct Nested {
    listed: &'static [Item],
    /// These wait for first use, because merging one needs the outer type if that is its base.
    later: Option<&'static (Vec<&'static Inner>, OnceLock<Vec<Item>>)>,
}

impl Nested {
    pub const fn new(listed: &'static [Item]) -> Self {
        Self {
            listed,
            later: None,
        }
    }

    pub(super) fn with(listed: Vec<Item>, inner: Vec<&'static Inner>) -> Self {
        Self {
            listed: listed.leak(),
            later: (!inner.is_empty()).then(|| super::leak((inner, OnceLock::new()))),
        }
    }

    pub fn items(self) -> &'static [Item] {
        let Some((inner, all)) = self.later else {
            return self.listed;
        };
        all.get_or_init(|| {
            let inner = inner.iter().map(|it| (it.item)());
            self.listed.iter().copied().chain(inner).collect()
        })
    }
}
