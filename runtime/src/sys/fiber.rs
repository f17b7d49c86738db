//! Code on a stack of its own, which can stop anywhere and go on later.

use std::io;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, Yielder};

use super::LOCAL;
use super::stack::{RestoreSegment, Segment};

/// Each stack is two of the 65,530 mappings that Linux allows a process. Using them all up would
/// make the allocator fail, and so abort.
const MOST_FIBERS: usize = 20_000;
/// For the same reason, this much address space must stay free. It is checked now and then.
const HEADROOM: usize = 256 << 20;
const FIBERS_BETWEEN_CHECKS: usize = 16;

static FIBERS: AtomicUsize = AtomicUsize::new(0);

pub(super) type YielderPointer = NonNull<Yielder<(), ()>>;

/// Puts back what the running code knew of its stack.
struct Restore {
    yielder: Option<YielderPointer>,
    _segment: RestoreSegment,
}

impl Restore {
    fn new() -> Self {
        Self {
            yielder: LOCAL.with(|it| it.yielder.get()),
            _segment: RestoreSegment(LOCAL.with(|it| it.segment.get())),
        }
    }
}

impl Drop for Restore {
    fn drop(&mut self) {
        LOCAL.with(|it| it.yielder.set(self.yielder));
    }
}

/// It must be run to its end before it is dropped, since a build may be unable to unwind it.
pub(crate) struct Fiber(Coroutine<(), (), ()>);

impl Fiber {
    pub fn new(size: usize, body: impl FnOnce() + 'static) -> io::Result<Self> {
        if (FIBERS.load(Ordering::Relaxed) + 1).is_multiple_of(FIBERS_BETWEEN_CHECKS) {
            DefaultStack::new(HEADROOM)?;
        }
        let stack = DefaultStack::new(size)?;
        let top = stack.base().get();
        FIBERS.fetch_add(1, Ordering::Relaxed);
        Ok(Self(Coroutine::with_stack(stack, move |yielder, ()| {
            LOCAL.with(|it| it.yielder.set(Some(NonNull::from(yielder))));
            LOCAL.with(|it| {
                it.segment.set(Some(Segment {
                    bottom: top - size,
                    top,
                    earlier: 0,
                }))
            });
            body();
        })))
    }

    pub fn is_done(&self) -> bool {
        self.0.done()
    }

    /// Runs it until it suspends or ends.
    pub fn resume(&mut self) {
        let _outer = Restore::new();
        self.0.resume(());
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        FIBERS.fetch_sub(1, Ordering::Relaxed);
    }
}

/// The limit on fibers, if the process is past it. Only those that suspend can pile up.
pub(crate) fn exceeded_limit() -> Option<usize> {
    (FIBERS.load(Ordering::Relaxed) > MOST_FIBERS).then_some(MOST_FIBERS)
}

/// Goes back to the caller of [`Fiber::resume`]. Outside a fiber it does nothing.
pub(crate) fn suspend() {
    let own = Restore::new();
    if let Some(yielder) = own.yielder {
        // SAFETY: it is set only while its fiber runs, and the yielder lasts as long as that.
        unsafe { yielder.as_ref() }.suspend(());
    }
}
