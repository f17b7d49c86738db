//! Generates Lua, Python and Rhai bindings for Rust from an IDL.
//!
//! Call [`Builder`] from `build.rs`. The default feature `cli` builds the `yagagen` command,
//! which a build script does not need. The feature `stubs` adds `Builder::stubs`.

#![forbid(unsafe_code)]

mod backend;
mod builder;
mod canonical;
mod check;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "review")]
mod diff;
#[cfg(feature = "stubs")]
mod editor;
mod export;
mod language;
mod model;
#[cfg(feature = "stubs")]
mod output;
mod report;
#[cfg(test)]
mod tests;

pub use builder::{Builder, Error};
#[cfg(feature = "review")]
pub use diff::assert_compatible;
#[cfg(feature = "stubs")]
pub use editor::{Language, write_stubs};

/// What the command and `yaga-macros` use. It may change in any release.
#[doc(hidden)]
pub mod __private {
    #[cfg(feature = "cli")]
    pub use crate::cli::main;
    pub use crate::export::script_export;
}
