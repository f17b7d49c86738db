//! The seam between the shared core and a language.
//!
//! A language module provides three small types, `In`, `Out` and `Args`, which implement
//! [`Read`], [`Write`] and [`Arguments`], and a [`Backend`]. The core wraps the three in enums,
//! so that conversions and generated code are compiled once for all languages.

mod backend;
mod input;
mod language;
mod native;
mod output;

pub use backend::{Argument, Sink};
pub(crate) use backend::{Backend, Callee, Shared, Source, Token, VmId};
pub use input::In;
pub(crate) use input::{Args, Arguments, Input, Peek, Read};
pub use language::Language;
pub(crate) use native::{Callable, Cursor, Native};
pub use output::Out;
pub(crate) use output::{Fill, HostOut, Output, Stream, Write};

/// Evaluates `$body` with `$it` bound to whichever language's value `$value` holds.
macro_rules! each_language {
    ($value:expr, $enum:ident, $it:ident => $body:expr) => {
        match $value {
            #[cfg(feature = "mlua")]
            $enum::Lua($it) => $body,
            #[cfg(feature = "python")]
            $enum::Python($it) => $body,
            #[cfg(feature = "rhai")]
            $enum::Rhai($it) => $body,
            $enum::Host($it) => $body,
        }
    };
}
pub(crate) use each_language;

/// The same, for the commonest steps of a call. Four cases would make a jump table, which costs
/// Lua and Python more than two comparisons, so the others are sorted out behind a call.
macro_rules! quickest_first {
    ($value:expr, $enum:ident, $it:ident => $body:expr) => {
        match $value {
            #[cfg(feature = "mlua")]
            $enum::Lua($it) => $body,
            #[cfg(feature = "python")]
            $enum::Python($it) => $body,
            #[allow(unreachable_patterns)]
            other => $crate::script::apart(move || {
                $crate::script::each_language!(other, $enum, $it => $body)
            }),
        }
    };
}
pub(crate) use quickest_first;

#[inline(never)]
pub(crate) fn apart<R>(body: impl FnOnce() -> R) -> R {
    body()
}
