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

mod call;
mod collect;
mod error;
mod fast;
mod ffi;
mod globals;
mod guest;
mod home;
mod input;
mod interop;
mod limits;
mod load;
mod output;
mod report;
mod save;
mod task;
mod types;
mod vm;

pub use guest::PythonEntry;
pub(crate) use input::{Args, In};
pub(crate) use output::Out;
pub(crate) use vm::start;

const PYTHON: Option<crate::Language> = Some(crate::Language::Python);
