//! All the `unsafe` code of the Rhai backend.

pub(super) mod scoped;
