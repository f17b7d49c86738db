//! Python, on the CPython C API.
//!
//! Everything in this module runs with the GIL held. CPython holds it when it calls a slot, and
//! each way in from Rust takes a [`Gil`](interpreter::Gil). References are PyO3's `Bound`, which
//! counts at once, and never its `Py`, whose release may be deferred.
//!
//! The GIL does not protect the core, whose counts belong to one thread. So every slot starts
//! with [`entry`](error::entry), which admits only the VM's thread. The two that cannot fail,
//! deallocation and traversal, are in [`shell`]. The short ways in [`scalar`] check the thread themselves.

// Slots take and return PyO3's transparent wrappers of `*mut PyObject`.
#![allow(improper_ctypes_definitions)]

mod arena;
mod builtin;
mod call;
mod class;
mod collect;
mod ending;
mod enumeration;
mod error;
mod field;
mod flat;
mod function;
mod given;
mod glance;
mod globals;
mod guest;
mod help;
mod home;
mod input;
mod instance;
mod interop;
mod interpreter;
mod kit;
mod limits;
mod load;
mod memo;
mod module;
mod node;
mod object;
mod operator;
mod output;
mod record;
mod reload;
mod report;
mod save;
mod scalar;
mod shell;
mod spare;
mod spec;
mod stray;
mod task;
mod vectorcall;
mod version;
mod view;
mod vm;

pub use guest::PythonEntry;
pub(crate) use input::{Args, In};
pub(crate) use output::Out;
pub(crate) use vm::start;

const PYTHON: Option<crate::Language> = Some(crate::Language::Python);
