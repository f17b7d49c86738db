//! Runs Lua, Python and Rhai scripts against your Rust types, alike in each language.
//!
//! Say once what scripts see: with `#[script_export]`, as here, or in an IDL that the crate `yagagen`
//! turns into the code behind [`include_bindings!`]. Either gives a [`Module`] to install in a [`Vm`].
//! To start, `yagagen new DIR` writes a project that runs.
//!
//! ```
//! # #[cfg(all(feature = "macros", feature = "mlua"))]
//! # fn main() -> yaga::Result<()> {
//! #[yaga::script_export(module = "game")]
//! pub struct Entity {
//!     pub hp: i32,
//! }
//!
//! #[yaga::script_export]
//! impl Entity {
//!     pub fn new(hp: i32) -> Self {
//!         Self { hp }
//!     }
//!
//!     #[script(virtual)]
//!     pub fn hit(&mut self, damage: i32) {
//!         self.hp -= damage;
//!     }
//! }
//!
//! let vm = yaga::Vm::lua()?;
//! vm.install(yaga::module!("game"))?;
//! vm.run(r#"
//!     local Troll = require("game").Entity:extend("Troll")
//!     function Troll:hit(damage) self.hp = self.hp - damage // 2 end
//!     troll = Troll(20)
//! "#)?;
//!
//! let troll: yaga::Handle<Entity> = vm.get("troll")?;
//! troll.hit(10)?; // the script's override
//! assert_eq!(troll.borrow()?.hp, 15);
//! # Ok(())
//! # }
//! # #[cfg(not(all(feature = "macros", feature = "mlua")))]
//! # fn main() {}
//! ```
//!
//! # Where to look
//!
//! | To | See |
//! |---|---|
//! | Run scripts, and call their functions | [`Vm`], [`Function`], [`Script`] |
//! | Share an object with scripts | [`Handle`], [`Weak`], and [`Trace`] for cycles |
//! | Hold any script value, or convert a type of your own | [`Value`], [`Object`], [`ScriptValue`] |
//! | Handle errors and printed text | [`Error`], [`Vm::on_report`] |
//! | Let scripts wait in game time | [`Task`], [`Signal`] |
//! | Reload scripts, and save games | `Vm::reload`, [`save()`], [`load()`] |
//! | Debug and profile scripts | `Debugger`, `Profiler` |
//! | Limit what a mod can do | [`VmBuilder`] |
//! | Build a module that Lua or Python loads | `lua_module!`, `python_module!` |
//! | Bind types that are known only at run time | `dynamic` |
//! | Review the API as text | [`Module::api`] |
//!
//! The manual is the `docs` directory of yagagen's repository.
//!
//! # Features
//!
//! No language is on by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `lua`, `lua55` | Lua 5.4 or 5.5, built from source. Choose one. |
//! | `mlua` | Whichever Lua your own mlua dependency selects |
//! | `python` | CPython 3.10 to 3.15, which needs its shared library |
//! | `rhai` | Rhai |
//! | `rhai-tasks` | Rhai with tasks, each on a stack of its own |
//! | `debugger` | `Debugger`, a server for editors |
//! | `profiler` | `Profiler`, which samples scripts |
//! | `glam` | `glam::module`, with glam 0.33's vectors, quaternions and matrices |
//! | `macros` (default) | `#[script_export]` |
//! | `reload` (default) | `Vm::reload` |
//! | `dynamic` (default) | `dynamic`, for types that are described at run time |

#![deny(unsafe_code)]
#![warn(missing_docs)]
// The core serves three languages, and each needs some part that the others do not.
#![cfg_attr(
    not(all(
        feature = "mlua",
        feature = "python",
        feature = "rhai",
        feature = "reload",
        feature = "dynamic"
    )),
    allow(dead_code, unused_imports)
)]
#![cfg_attr(
    all(observable, not(all(feature = "debugger", feature = "profiler"))),
    allow(dead_code, unused_imports)
)]

// The attributes in `glam` name this crate as any other user's do.
#[cfg(feature = "glam")]
extern crate self as yaga;

// The layers, of which each imports only from those before it: `sys`, `handle`, `binding`,
// `backend`, `vm`, the languages, and `builder`. `tests/layers.rs` keeps it so.
mod backend;
// `missing_docs` counts what only `__private` exports, which here is nearly everything. The
// modules with public items switch the lint on again.
#[allow(missing_docs)]
mod binding;
mod builder;
#[cfg(feature = "glam")]
pub mod glam;
mod handle;
#[cfg(feature = "mlua")]
mod lua;
#[cfg(feature = "python")]
mod python;
#[cfg(feature = "rhai")]
pub mod rhai;
mod sys;
mod vm;

pub use backend::GcStep;
#[cfg(feature = "dynamic")]
pub use binding::dynamic;
pub use binding::{
    Conversions, Exported, Language, Module, Object, ScriptValue, Trace, Tracer, Value, api,
};
pub use builder::VmBuilder;
pub use handle::{Handle, Ref, RefMut, Weak};
#[cfg(feature = "mlua")]
pub use mlua;
/// The PyO3 that the runtime is built on, for hand-written bindings.
#[cfg(feature = "python")]
pub use pyo3;
pub use sys::allocator::{Metered, unmetered};
pub use sys::{Error, ErrorKind, Result};
#[cfg(feature = "debugger")]
pub use vm::Debugger;
pub use vm::{
    Arguments, Collected, Function, Interrupter, Memory, Message, MessageKind, Parameters, Results,
    Save, SaveFields, Script, Signal, Tally, Task, TaskCounts, TaskInfo, TaskOwner, Vm, load, save,
};
#[cfg(feature = "profiler")]
pub use vm::{Profile, ProfileEntry, Profiler};
#[cfg(feature = "reload")]
pub use vm::{Reloaded, Unapplied};
/// What is `pub` is exported, and [`module!`] gathers it. The options are listed in
/// `docs/attributes.md`, in yagagen's repository.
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

    pub use crate::binding::registry::Registration;
    pub use crate::binding::*;
    #[cfg(feature = "mlua")]
    pub use crate::lua::LuaEntry;
    #[cfg(feature = "python")]
    pub use crate::python::PythonEntry;
    pub use crate::vm::{CompareNone, CompareOwn, Hook, Hooked, SaveNone, SaveOwn, spawn};
    pub use crate::{__failure as failure, __limit as limit, __resolve as resolve};
}
