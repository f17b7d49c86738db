//! Generates Lua, Python and Rhai bindings for Rust from an IDL.

#![forbid(unsafe_code)]

mod backend;
mod model;
