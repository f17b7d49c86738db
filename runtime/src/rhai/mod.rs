//! Rhai. This module re-exports the `rhai` crate, beside the conversions that hand-written
//! functions need.

#![forbid(unsafe_code)]

mod bound;
mod cells;
mod class;
mod current;
mod engine;
mod enumeration;
mod error;
mod frame;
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
mod nesting;
mod node;
mod operand;
mod operator;
mod output;
mod property;
mod realm;
mod record;
mod reload;
mod report;
mod rest;
mod rewrite;
mod save;
mod shorten;
mod site;
mod store;
mod syntax;
#[cfg_attr(not(feature = "rhai-tasks"), path = "no_task.rs")]
mod task;
mod value;
mod variables;
mod view;
mod vm;
mod wording;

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
