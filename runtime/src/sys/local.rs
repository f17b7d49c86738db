//! Fast access to thread-locals.

use std::thread::LocalKey;

/// The same as `key.with(body)`, which the compiler leaves out of line when `body` is long.
#[inline(always)]
pub(crate) fn with_local<T, R>(key: &'static LocalKey<T>, body: impl FnOnce(&T) -> R) -> R {
    // SAFETY: a thread's values are not destroyed in the middle of a call that could reach them.
    body(unsafe { &*key.with(std::ptr::from_ref) })
}
