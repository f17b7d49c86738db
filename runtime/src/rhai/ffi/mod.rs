//! The unchecked calls and raw memory that the rest of this language is built on.

pub(super) mod scoped;
