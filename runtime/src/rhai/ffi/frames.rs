//! A list of the frames that are running on this thread, which live on its stacks.

use std::cell::Cell;
use std::ptr;

use crate::rhai::eval::Frame;

struct Link {
    /// Null for the start of a task.
    frame: *const (),
    outer: Cell<*const Link>,
}

thread_local!(static INNERMOST: Cell<*const Link> = const { Cell::new(ptr::null()) });

struct Restore(*const Link);

impl Drop for Restore {
    #[inline(always)]
    fn drop(&mut self) {
        INNERMOST.set(self.0);
    }
}

/// Lists `frame` while `body` runs.
#[inline(always)]
pub(crate) fn listed<R>(frame: &Frame<'_>, body: impl FnOnce() -> R) -> R {
    let outer = Restore(INNERMOST.get());
    let link = Link {
        frame: ptr::from_ref(frame).cast(),
        outer: Cell::new(outer.0),
    };
    INNERMOST.set(&raw const link);
    body()
}

/// Visits the frames from the innermost on, until `visit` gives a result. It must not suspend a task.
pub(crate) fn find_frame<R>(mut visit: impl FnMut(&Frame<'_>) -> Option<R>) -> Option<R> {
    let mut next = INNERMOST.get();
    // SAFETY: a link and its frame are listed only while the call that owns them is running.
    while let Some(link) = unsafe { next.as_ref() } {
        // SAFETY: as above.
        if let Some(result) =
            unsafe { link.frame.cast::<Frame<'_>>().as_ref() }.and_then(&mut visit)
        {
            return Some(result);
        }
        next = link.outer.get();
    }
    None
}

/// A task's part of the list. It must last until the task's fiber has ended.
#[cfg(feature = "rhai-tasks")]
pub(crate) struct TaskFrames {
    start: std::rc::Rc<Link>,
    innermost: *const Link,
}

#[cfg(feature = "rhai-tasks")]
impl TaskFrames {
    pub fn new() -> Self {
        let (frame, outer) = (ptr::null(), Cell::new(ptr::null()));
        let start = std::rc::Rc::new(Link { frame, outer });
        let innermost = std::rc::Rc::as_ptr(&start);
        Self { start, innermost }
    }

    /// Resumes the task's fiber, with its frames on top of the list.
    pub fn resume(&mut self, fiber: &mut crate::sys::fiber::Fiber) {
        let outer = Restore(INNERMOST.replace(self.innermost));
        self.start.outer.set(outer.0);
        self.innermost = std::rc::Rc::as_ptr(&self.start);
        fiber.resume();
        self.innermost = INNERMOST.get();
    }
}
