//! Impls that never apply, so that the compiler explains a type that does not match the IDL.
//!
//! When a tag has one impl, rustc picks it and then reports whichever bound fails, in our own
//! terms (E0271). When it has two and neither holds, rustc shows the trait's own message.

use super::{Convert, Emit, tag};
use crate::Result;
use crate::binding::{In, Out};

/// Nothing implements it, and no other crate can.
pub trait Never {
    fn absurd<T>() -> T;
}

macro_rules! second_impls {
    ($($tag:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<E, T> Emit<tag::$tag<E>> for T where tag::$tag<E>: Never {
            fn emit(&self, _: Out<'_>) -> Result<()> { <tag::$tag<E>>::absurd() }
        }

        #[diagnostic::do_not_recommend]
        impl<E, T: Clone + 'static> Convert<tag::$tag<E>> for T where tag::$tag<E>: Never {
            fn name() -> String { <tag::$tag<E>>::absurd() }
            fn read(_: In<'_>) -> Result<Self> { <tag::$tag<E>>::absurd() }
            fn same(&self, _: &Self) -> bool { <tag::$tag<E>>::absurd() }
        }
    )*};
}

second_impls!(Record, Enum, Callback, Class);
