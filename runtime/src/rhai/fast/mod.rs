//! Fast paths. Each returns `None` to fall back to the slow path, which reports any error.

pub(super) mod number;
pub(super) mod property;
