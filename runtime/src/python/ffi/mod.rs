//! The unchecked calls and raw memory that the rest of this language is built on.

pub(super) mod arena;
pub(super) mod arguments;
pub(super) mod interpreter;
pub(super) mod layout;
pub(super) mod object;
pub(super) mod payload;
pub(super) mod shutdown;
pub(super) mod spec;
pub(super) mod vectorcall;
pub(super) mod version;
