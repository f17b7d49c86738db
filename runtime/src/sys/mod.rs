//! The lowest layer: errors, threads, stacks and the allocator. It knows nothing of scripts.

#[allow(unsafe_code)]
pub(crate) mod allocator;
mod error;
#[cfg(feature = "rhai-tasks")]
#[allow(unsafe_code)]
pub(crate) mod fiber;
#[cfg(feature = "mlua")]
#[allow(unsafe_code)]
pub(crate) mod free_list;
#[allow(unsafe_code)]
pub(crate) mod local;
pub(crate) mod stack;
#[allow(unsafe_code)]
pub(crate) mod thread;
#[cfg(any(feature = "mlua", feature = "python"))]
pub(crate) mod vacancies;

use std::cell::Cell;
#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
pub(crate) use std::time::Instant;

pub use error::{Error, ErrorKind, Result};
pub(crate) use error::{Origin, catch_panic, listed, suggestion};
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
pub(crate) use web_time::Instant;

/// This layer's state for one thread. It has no destructor, so the allocator can always reach it.
struct Local {
    /// The account that allocations are charged to, or null. The pointer owns a count.
    account: Cell<*const allocator::Account>,
    /// The bytes in large allocations since Lua's collector was last told of them.
    pressure: Cell<usize>,
    /// The stack of ours that is in use, if any.
    segment: Cell<Option<stack::Segment>>,
    /// What [`thread::id`] gives, or 0 until it is first asked.
    id: Cell<u64>,
    /// The same while the thread has a mailbox, and otherwise 0.
    number: Cell<u64>,
    /// Suspends the innermost fiber that is running.
    #[cfg(feature = "rhai-tasks")]
    yielder: Cell<Option<fiber::YielderPointer>>,
}

thread_local! {
    static LOCAL: Local = const {
        Local {
            account: Cell::new(std::ptr::null()),
            pressure: Cell::new(0),
            segment: Cell::new(None),
            id: Cell::new(0),
            number: Cell::new(0),
            #[cfg(feature = "rhai-tasks")]
            yielder: Cell::new(None),
        }
    };
}

/// Calls `body` without inlining it, to keep a rare case out of a hot function.
#[inline(never)]
pub(crate) fn out_of_line<R>(body: impl FnOnce() -> R) -> R {
    body()
}
