//! Generates Lua, Python and Rhai bindings for Rust from an IDL.
//!
//! Call [`Builder`] from `build.rs`. The default feature `cli` builds the `yagagen` command,
//! which a build script does not need.

#![forbid(unsafe_code)]

mod backend;
mod builder;
mod canonical;
mod check;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "review")]
mod diff;
mod export;
mod language;
mod model;
mod report;
#[cfg(test)]
mod tests;

pub use builder::{Builder, Error};
#[cfg(feature = "review")]
pub use diff::assert_compatible;
#[doc(hidden)]
pub use export::script_export;
