//! Generates Lua, Python and Rhai bindings for Rust from an IDL.
//!
//! This crate runs at build time. The program itself links `yaga-runtime`, whose library is `yaga`,
//! at the same version. To start, `yagagen new DIR` writes a project that runs.
//!
//! Say what scripts see, in `game.idl`:
//!
//! ```text
//! module game {
//!     class Entity {
//!         Entity(string name);
//!         virtual void update(float seconds);
//!     };
//! };
//! ```
//!
//! Call [`Builder`] from `build.rs`:
//!
//! ```no_run
//! yagagen::Builder::new().file("game.idl").build();
//! ```
//!
//! Then write `yaga::include_bindings!("game");` in a `mod game`, beside your own `Entity`. That
//! declares `game::module()`, to install in a `yaga::Vm` of any language.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` (default) | The `yagagen` command, and both features below. A build script is quicker with `default-features = false`. |
//! | `stubs` | `Builder::stubs` and `write_stubs`, which write stubs for script authors' editors |
//! | `review` | `assert_compatible`, which fails a test when a change would break scripts |
//!
//! The manual is the `docs` directory of yagagen's repository. Its `idl.md` describes the language.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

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
