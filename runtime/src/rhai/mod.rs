//! The Rhai backend. This module re-exports the `rhai` crate, and adds the conversions that
//! hand-written functions need.

mod call;
mod current;
mod engine;
mod error;
mod eval;
mod fast;
#[allow(unsafe_code)]
mod ffi;
mod fields;
mod global_scope;
mod globals;
mod input;
mod interop;
mod library;
mod limits;
mod load;
#[cfg(observable)]
mod observe;
mod output;
mod registry;
mod report;
mod save;
#[cfg_attr(not(feature = "rhai-tasks"), path = "no_task.rs")]
mod task;
mod types;
mod value;
mod vm;

pub use ::rhai::*;
pub(crate) use engine::start;
pub(crate) use input::{Args, In};
pub use interop::{from_dynamic, to_dynamic};
pub(crate) use output::Out;

const RHAI: Option<crate::Language> = Some(crate::Language::Rhai);

/// The result of anything that Rhai calls.
type Outcome<T = Dynamic> = Result<T, Box<EvalAltResult>>;

/// The arguments that Rhai passes to a native function.
type RawArgs<'a> = [&'a mut Dynamic];

pub(crate) use error::copy_error;
