//! Fast paths. Each returns `None` to fall back to the slow path, which reports any error.

pub(super) mod free_list;
pub(super) mod method_cache;
pub(super) mod read;
pub(super) mod record;
pub(super) mod scalar;
