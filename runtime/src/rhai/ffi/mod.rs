//! All the `unsafe` code of the Rhai backend.

#[cfg(observable)]
pub(super) mod frames;
pub(super) mod scoped;
