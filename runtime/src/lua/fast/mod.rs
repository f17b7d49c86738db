//! Fast paths. Each returns `None` to fall back to the slow path, which reports any error.

mod access;
mod construct;
pub(super) mod layout;
pub(super) mod lookup;
mod view;
