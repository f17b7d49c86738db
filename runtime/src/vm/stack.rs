//! The machine's stack, which may be a thread's or a Rhai task's. Use this in place of `stacker`.

#[cfg(feature = "rhai-tasks")]
use crate::handle::fiber;

#[inline]
pub(crate) fn remaining() -> Option<usize> {
    #[cfg(feature = "rhai-tasks")]
    if let Some(left) = fiber::remaining_stack() {
        return Some(left);
    }
    stacker::remaining_stack()
}

/// Runs `body` with `room` bytes of stack, on a new segment of `size` bytes if need be.
#[inline]
pub(crate) fn maybe_grow<R>(room: usize, size: usize, body: impl FnOnce() -> R) -> R {
    #[cfg(feature = "rhai-tasks")]
    match fiber::remaining_stack() {
        Some(left) if left >= room => return body(),
        Some(_) => return fiber::grow(size, body),
        None => {}
    }
    stacker::maybe_grow(room, size, body)
}
