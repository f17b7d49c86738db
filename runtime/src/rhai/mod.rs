//! Rhai. This module re-exports the `rhai` crate, beside the conversions that hand-written
//! functions need.

mod class;
mod current;
mod engine;
mod enumeration;
mod error;
mod eval;
mod globals;
mod host;
mod import;
mod input;
mod instance;
mod interop;
mod library;
mod limits;
mod load;
mod member;
mod module;
mod operator;
mod output;
mod printing;
mod property;
mod realm;
mod record;
mod reload;
mod report;
mod save;
mod size;
mod store;
#[cfg_attr(not(feature = "rhai-tasks"), path = "no_task.rs")]
mod task;
mod value;
mod view;
mod view_functions;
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
type Given<'a> = [&'a mut Dynamic];
