//! Python, on the CPython C API.
//!
//! CPython holds the GIL when it calls a slot, and each call from Rust starts by taking it with
//! `Interp::hold`. References are PyO3's `Bound`, which is released as soon as it is dropped. PyO3
//! may put off releasing a `Py`, so that is only for what lives as long as the process.
//!
//! The GIL does not protect the core, whose reference counts belong to one thread. So slots run
//! inside [`error::trampoline`], which admits only the VM's thread. The exceptions are
//! deallocation and traversal in [`ffi::layout`], which cannot fail, and [`fast::scalar`], which
//! checks the thread itself.
//!
//! All `unsafe` code is in [`ffi`] and [`fast`].

#![deny(unsafe_code)]
// Slots take and return PyO3's transparent wrappers of `*mut PyObject`.
#![allow(improper_ctypes_definitions)]

mod call;
mod coerce;
mod collect;
#[cfg(feature = "debugger")]
mod debugger;
mod error;
#[allow(unsafe_code)]
mod fast;
#[allow(unsafe_code)]
mod ffi;
mod globals;
mod glue;
mod guest;
mod home;
mod input;
mod interop;
mod limits;
mod load;
#[cfg(observable)]
mod observe;
mod output;
mod prelude;
mod report;
mod save;
mod task;
mod types;
mod vm;

pub(crate) use error::{copy_error, deprecate};
pub use guest::PythonEntry;
pub(crate) use input::{Args, In};
pub(crate) use interop::without_gil;
pub(crate) use output::Out;
pub(crate) use vm::start;
