//! Code on a stack of its own, which can stop anywhere and go on later.
//!
//! `stacker` keeps one limit for each thread, and has no way to change it at a switch. So while
//! a fiber runs, its stack is measured and grown here.

use std::cell::Cell;
use std::io;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, Yielder};

/// Each stack is two of the 65,530 mappings that Linux allows a process. Using them all up would
/// make the allocator fail, and so abort.
const MOST_STACKS: usize = 20_000;

static STACKS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
struct Active {
    yielder: NonNull<Yielder<(), ()>>,
    /// The lowest and highest addresses of the stack that is in use.
    bounds: (usize, usize),
    /// How much of the fiber's earlier stacks is in use.
    earlier: usize,
}

thread_local! {
    /// The innermost fiber that is running.
    static ACTIVE: Cell<Option<Active>> = const { Cell::new(None) };
}

/// Puts the earlier value of `ACTIVE` back.
struct Restore(Option<Active>);

impl Drop for Restore {
    fn drop(&mut self) {
        ACTIVE.set(self.0);
    }
}

/// One of `STACKS`.
struct Counted;

impl Drop for Counted {
    fn drop(&mut self) {
        STACKS.fetch_sub(1, Ordering::Relaxed);
    }
}

fn new_stack(size: usize) -> io::Result<(DefaultStack, (usize, usize), Counted)> {
    let stack = DefaultStack::new(size)?;
    let top = stack.base().get();
    STACKS.fetch_add(1, Ordering::Relaxed);
    Ok((stack, (top - size, top), Counted))
}

/// It must be run to its end before it is dropped, since a build may be unable to unwind it.
pub(crate) struct Fiber {
    coroutine: Coroutine<(), (), ()>,
    _counted: Counted,
}

impl Fiber {
    pub fn new(size: usize, body: impl FnOnce() + 'static) -> io::Result<Self> {
        let (stack, bounds, counted) = new_stack(size)?;
        let coroutine = Coroutine::with_stack(stack, move |yielder, ()| {
            let yielder = NonNull::from(yielder);
            ACTIVE.set(Some(Active {
                yielder,
                bounds,
                earlier: 0,
            }));
            body();
        });
        Ok(Self {
            coroutine,
            _counted: counted,
        })
    }

    pub fn is_done(&self) -> bool {
        self.coroutine.done()
    }

    /// Runs it until it suspends or ends.
    pub fn resume(&mut self) {
        let _outer = Restore(ACTIVE.get());
        self.coroutine.resume(());
    }
}

/// The limit on stacks, if the process is past it. Only fibers that suspend can pile up.
pub(crate) fn exceeded_limit() -> Option<usize> {
    (STACKS.load(Ordering::Relaxed) > MOST_STACKS).then_some(MOST_STACKS)
}

/// Goes back to the caller of [`Fiber::resume`]. Outside a fiber it does nothing.
pub(crate) fn suspend() {
    let own = Restore(ACTIVE.get());
    if let Some(active) = own.0 {
        // SAFETY: `ACTIVE` is set only while its fiber runs, and the yielder lasts as long as that.
        unsafe { active.yielder.as_ref() }.suspend(());
    }
}

/// `None` unless this is a fiber's stack.
#[inline]
pub(crate) fn remaining_stack() -> Option<usize> {
    let ((bottom, top), local) = (ACTIVE.get()?.bounds, 0_u8);
    let here = (&raw const local).addr();
    (bottom..top).contains(&here).then(|| here - bottom)
}

/// How many bytes the running fiber has on all its stacks.
pub(crate) fn used_stack() -> usize {
    let both = ACTIVE.get().zip(remaining_stack());
    both.map_or(0, |(it, left)| {
        it.earlier + (it.bounds.1 - it.bounds.0 - left)
    })
}

/// Runs `body` on one more stack of the running fiber.
#[cold]
pub(crate) fn grow<R>(size: usize, body: impl FnOnce() -> R) -> R {
    let (stack, bounds, _counted) = new_stack(size).expect("there is memory for a stack");
    let (outer, earlier) = (Restore(ACTIVE.get()), used_stack());
    ACTIVE.set(outer.0.map(|it| Active {
        bounds,
        earlier,
        ..it
    }));
    corosensei::on_stack(stack, body)
}
