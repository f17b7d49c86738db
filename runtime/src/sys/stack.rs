//! The machine's stack: how much of it is left, and moving to another when that is too little.
//!
//! An interpreter's limit on recursion assumes more stack than most threads have. So a call into
//! one moves to a segment of ours if need be. Segments are kept for the next call, which makes
//! the move cheap. Use this in place of `stacker`, which knows only the thread's own stack.

use std::cell::Cell;

use super::{Error, ErrorKind, LOCAL, Result};

/// The stack that one more round trip, and the error that ends it, must find free.
pub(crate) const RESERVE: usize = match (cfg!(target_family = "wasm"), cfg!(debug_assertions)) {
    (true, _) => 64 << 10,
    (false, true) => 384 << 10,
    (false, false) => 128 << 10,
};

/// A stack of ours that is in use.
#[derive(Clone, Copy)]
pub(crate) struct Segment {
    pub bottom: usize,
    pub top: usize,
    /// How much is in use of the segments that the same task was on before.
    pub earlier: usize,
}

/// Puts back the segment that was in use before.
pub(crate) struct RestoreSegment(pub Option<Segment>);

impl Drop for RestoreSegment {
    #[inline]
    fn drop(&mut self) {
        LOCAL.with(|it| it.segment.set(self.0));
    }
}

#[inline(always)]
fn here() -> usize {
    let local = 0_u8;
    (&raw const local).addr()
}

#[inline]
fn current_segment() -> Option<Segment> {
    LOCAL
        .with(|it| it.segment.get())
        .filter(|it| (it.bottom..it.top).contains(&here()))
}

#[inline]
pub(crate) fn remaining() -> Option<usize> {
    match current_segment() {
        Some(segment) => Some(here() - segment.bottom),
        None => remaining_on_thread(),
    }
}

#[cfg(not(target_family = "wasm"))]
use stacker::remaining_stack as remaining_on_thread;

/// WebAssembly has two stacks: one in its memory, and the engine's own, which it cannot see and
/// whose overflow it cannot survive. So the first stands for both, and only its top may be used.
#[cfg(target_family = "wasm")]
#[allow(unsafe_code)]
fn remaining_on_thread() -> Option<usize> {
    // With its default size, V8's stack overflows at about 1,000 and 550 KiB of ours.
    const USABLE: usize = if cfg!(debug_assertions) { 720 } else { 400 } << 10;
    // SAFETY: the linker defines both, and only their addresses are taken.
    unsafe extern "C" {
        static __stack_low: u8;
        static __stack_high: u8;
    }
    let (low, high) = (&raw const __stack_low, &raw const __stack_high);
    Some(here().saturating_sub(low.addr().max(high.addr().saturating_sub(USABLE))))
}

/// The bottom and size of the stack that is in use, if it is one of ours.
#[cfg(Py_3_14)]
#[inline]
pub(crate) fn own_bounds() -> Option<(usize, usize)> {
    current_segment().map(|it| (it.bottom, it.top - it.bottom))
}

/// How many bytes the running task has on its segments.
pub(crate) fn used() -> usize {
    current_segment().map_or(0, |it| it.earlier + (it.top - here()))
}

#[inline]
pub(crate) fn is_low() -> bool {
    remaining().is_some_and(|left| left < RESERVE)
}

/// Runs `body` with `room` bytes of stack.
#[inline]
pub(crate) fn with_room<R>(room: usize, body: impl FnOnce() -> R) -> Result<R> {
    match remaining() {
        Some(left) if left < room => grow(room, body),
        _ => Ok(body()),
    }
}

#[cold]
pub(crate) fn no_memory(why: std::io::Error) -> Error {
    Error::of(
        ErrorKind::Memory,
        format_args!("there is no memory for a stack: {why}"),
    )
}

#[cfg(has_own_stacks)]
#[inline(never)]
fn grow<R>(room: usize, body: impl FnOnce() -> R) -> Result<R> {
    use std::cell::RefCell;

    use corosensei::stack::{DefaultStack, Stack};

    /// How many segments a thread keeps while they are not in use.
    const MOST_SPARE: usize = 4;
    thread_local!(static SPARE: RefCell<Vec<(DefaultStack, usize)>> = const { RefCell::new(Vec::new()) });

    // Only the pages that are touched take up memory.
    let size = 4 * room;
    let spare = SPARE.try_with(|spare| {
        let mut spare = spare.borrow_mut();
        let at = spare.iter().rposition(|it| it.1 == size)?;
        Some(spare.remove(at).0)
    });
    let spare = spare.ok().flatten();
    let mut stack = spare
        .map_or_else(|| DefaultStack::new(size), Ok)
        .map_err(no_memory)?;
    let (top, earlier) = (stack.base().get(), used());
    let bottom = top - size;
    let outer = RestoreSegment(LOCAL.with(|it| {
        it.segment.replace(Some(Segment {
            bottom,
            top,
            earlier,
        }))
    }));
    let result = corosensei::on_stack(&mut stack, body);
    drop(outer);
    let _ = SPARE.try_with(|spare| {
        let mut spare = spare.borrow_mut();
        if spare.len() == MOST_SPARE {
            spare.remove(0);
        }
        spare.push((stack, size));
    });
    Ok(result)
}

/// A new stack would not help, since the engine's own would still fill up.
#[cfg(target_family = "wasm")]
fn grow<R>(_: usize, body: impl FnOnce() -> R) -> Result<R> {
    if is_low() {
        Err(too_deep())
    } else {
        Ok(body())
    }
}

#[cfg(not(any(has_own_stacks, target_family = "wasm")))]
fn grow<R>(room: usize, body: impl FnOnce() -> R) -> Result<R> {
    Ok(stacker::grow(4 * room, body))
}

/// What a VM needs of the stack, and the addresses at which it is known to have that.
pub(crate) struct StackGuard {
    /// What its interpreter may use before its own limit on recursion stops it.
    need: usize,
    lowest: Cell<usize>,
    len: Cell<usize>,
}

impl StackGuard {
    pub fn new(need: usize) -> Self {
        Self {
            need,
            lowest: Cell::new(0),
            len: Cell::new(0),
        }
    }

    #[inline(always)]
    pub fn is_here(&self) -> bool {
        here().wrapping_sub(self.lowest.get()) < self.len.get()
    }

    /// Runs `body`, which may run the VM's scripts, with the stack that they need.
    #[inline(always)]
    pub fn run<R>(&self, body: impl FnOnce() -> Result<R>) -> Result<R> {
        if self.is_here() {
            return body();
        }
        let (mut body, mut result) = (Some(body), None);
        self.make_room(&mut || result = body.take().map(|it| it()))?;
        result.unwrap_or_else(|| Err(too_deep()))
    }

    #[inline(never)]
    fn make_room(&self, body: &mut dyn FnMut()) -> Result<()> {
        // A segment may be freed, so only the thread's own stack is remembered.
        if let (None, Some(left)) = (current_segment(), remaining())
            && let Some(spare) = left.checked_sub(self.need.max(RESERVE))
        {
            self.lowest.set(here() - spare);
            self.len.set(spare + RESERVE / 8);
        }
        with_room(self.need, body)
    }

    /// It is later than [`is_low`], so that reporting that error can still make calls.
    #[cfg(feature = "python")]
    #[inline(always)]
    pub fn is_nearly_gone(&self) -> bool {
        !self.is_here() && remaining().is_some_and(|left| left < RESERVE / 2)
    }
}

#[cold]
#[inline(never)]
pub(crate) fn too_deep() -> Error {
    let message = "too much recursion between scripts and Rust";
    Error::of(ErrorKind::Recursion, message)
}
