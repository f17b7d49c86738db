//! The unchecked calls and raw memory that the rest of this language is built on.

pub(super) mod deferred;
pub(super) mod inlined;
pub(super) mod protect;
pub(super) mod registry;
pub(super) mod stack;
pub(super) mod trampoline;
pub(super) mod version;
