//! The runtime behind yagagen's Lua, Python and Rhai bindings.
//!
//! A [`Vm`] runs scripts against the modules that [`include_bindings!`] brings in. Objects that
//! both sides hold are [`Handle`]s. Each language is a cargo feature: `lua`, `python`, `rhai`.

#![deny(unsafe_code)]
// The core serves three languages, and each needs some part that the others do not.
#![cfg_attr(
    not(all(feature = "mlua", feature = "python", feature = "rhai")),
    allow(dead_code, unused_imports)
)]

mod api;
mod collect;
mod context;
mod convert;
mod error;
mod export;
mod handle;
mod limits;
mod load;
#[cfg(feature = "mlua")]
#[allow(unsafe_code)]
mod lua;
mod object;
#[cfg(feature = "python")]
#[allow(unsafe_code)]
mod python;
mod report;
mod review;
#[cfg(feature = "rhai")]
pub mod rhai;
mod save;
mod script;
mod task;
#[cfg(test)]
mod tests;
mod value;
mod view;
mod vm;

pub use api::Module;
pub use collect::{Collected, Tally, Trace, Tracer};
pub use convert::ScriptValue;
pub use error::{Error, ErrorKind, Result};
pub use handle::meter::{Metered, unmetered};
pub use handle::{Handle, Ref, RefMut, Weak};
pub use limits::{GcStep, Interrupter, Memory, VmBuilder};
pub use load::{Reloaded, Script};
#[cfg(feature = "mlua")]
pub use mlua;
pub use object::Object;
/// The PyO3 that the runtime is built on, for hand-written bindings.
#[cfg(feature = "python")]
pub use pyo3;
pub use report::{Message, MessageKind};
pub use review::api;
pub use save::{Save, SaveFields, load, save};
pub use script::Language;
pub use task::{Signal, Task, TaskCounts};
pub use value::{Exported, Value};
pub use vm::{Arguments, Function, Results, Vm};
/// What is `pub` is exported, and [`module!`] gathers it. `docs/attributes.md` lists the options.
///
/// ```
/// #[yaga::script_export(module = "game")]
/// pub struct Door {
///     pub open: bool,
/// }
///
/// #[yaga::script_export]
/// impl Door {
///     pub fn new(#[script(default = false)] open: bool) -> Self {
///         Self { open }
///     }
/// }
///
/// for language in yaga::Language::enabled() {
///     yaga::Vm::new(language)?.install(yaga::module!("game"))?;
/// }
/// # Ok::<(), yaga::Error>(())
/// ```
#[cfg(feature = "macros")]
pub use yaga_macros::script_export;

/// Lets a hand-written mlua or PyO3 function take or return any type that has a script binding,
/// such as a generated struct. A [`Handle`] needs no wrapping. For Rhai, which has no conversion
/// traits, see `rhai::from_dynamic` and `rhai::to_dynamic`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interop<T>(pub T);

/// To Rust this is just `T`. In a signature that `#[script_export]` sees, it bounds the length of
/// a string, sequence or map at any depth: `Vec<Vec<Bounded<String, 8>>>`.
///
/// The attribute finds it by name, so it has no effect inside another alias.
pub type Bounded<T, const N: usize> = T;

/// Includes the code that `yagagen::Builder` generated in `build.rs`.
///
/// With the name of a top-level IDL module (after any `@name`), it gives that module's contents. Put it in a `mod` of
/// the same name, beside the Rust that the IDL refers to. With no argument it declares every
/// module, and a `modules()` function that lists them, for IDL that needs no Rust of yours.
#[macro_export]
macro_rules! include_bindings {
    () => {
        $crate::include_bindings!("__yaga_all");
    };
    ($module:literal) => {
        ::core::include!(::core::concat!(
            ::core::env!("OUT_DIR"),
            "/",
            $module,
            ".rs"
        ));
    };
}

/// The [`Module`] of all that `#[script_export]` gives this name, in any file of any linked
/// crate. With no argument, the name is this crate's.
///
/// An IDL module of the same name is part of it, if that is included in this crate or in one that
/// exports to the module.
#[macro_export]
macro_rules! module {
    () => {
        $crate::module!(::core::env!("CARGO_CRATE_NAME"))
    };
    ($name:expr) => {
        $crate::__private::module($name, ::core::module_path!())
    };
}

/// What generated code uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    include!(concat!(env!("OUT_DIR"), "/version_check.rs"));

    pub use {bitflags, inventory};

    pub use crate::__resolve as resolve;
    pub use crate::api::registry::Registration;
    pub use crate::api::*;
    pub use crate::collect::{Probe, TraceNone, TraceOwn};
    pub use crate::context::{Context, Supplied};
    pub use crate::convert::*;
    pub use crate::export::*;
    pub use crate::handle::{Const, Mut};
    #[cfg(feature = "mlua")]
    pub use crate::lua::LuaEntry;
    #[cfg(feature = "python")]
    pub use crate::python::PythonEntry;
    pub use crate::review::{Hole, Infallible, Outline, Raised, Spelled};
    pub use crate::save::{CompareNone, CompareOwn, Hidden, SaveNone, SaveOwn, Saving};
    pub use crate::script::{Argument, In, Out, Sink};
}
