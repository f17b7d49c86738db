//! The engine's own shared pointers, and borrowing through them.

use std::any::Any;
use std::cell::RefCell;
use std::ops::DerefMut;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::{Arc, Mutex, TryLockError};
use std::time::{Duration, Instant};

/// How long a locked mutex is waited for. A mutex does not say who holds it, so only time tells
/// another thread's short turn from a lock further up this thread's own stack.
pub(super) const PATIENCE: Duration = Duration::from_secs(1);

/// Why a pointer's value cannot be borrowed.
pub enum Denied {
    Borrowed,
    Locked,
    Poisoned,
}

/// What kind of borrow is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Read,
    Write,
    /// A read that does not wait.
    Glance,
}

/// A borrow through a pointer, which it keeps alive.
pub struct Guard {
    /// Valid until this is dropped, and for writes too if the intent was to write.
    pub(super) value: NonNull<dyn Any>,
    // Fields are dropped in order, and the guard borrows from the pointer.
    _guard: Box<dyn Any>,
    _pointer: Box<dyn Any>,
}

impl Guard {
    fn writing<G: DerefMut<Target: Any + Sized> + 'static>(
        mut guard: G,
        pointer: impl Any,
    ) -> Self {
        Self {
            value: NonNull::from(&mut *guard),
            _guard: Box::new(guard),
            _pointer: Box::new(pointer),
        }
    }
}

/// An `Rc<RefCell<T>>` or an `Arc<Mutex<T>>`, without its `T`.
pub trait AnyPointer: Any {
    /// How errors spell its kind.
    fn kind(&self) -> &'static str;
    fn address(&self) -> usize;
    fn strong_count(&self) -> usize;
    fn weak_count(&self) -> usize;
    fn guard(&self, intent: Intent) -> Result<Guard, Denied>;
}

/// The same, with it.
pub trait Pointer: AnyPointer + Clone {
    type Value: 'static;
    const KIND: &'static str;
    /// Whether even two reads at once conflict.
    const IS_EXCLUSIVE: bool;

    fn wrap(value: Self::Value) -> Self;
}

impl<T: 'static> Pointer for Rc<RefCell<T>> {
    type Value = T;
    const KIND: &'static str = "Rc<RefCell<..>>";
    const IS_EXCLUSIVE: bool = false;

    fn wrap(value: T) -> Self {
        Self::new(RefCell::new(value))
    }
}

impl<T: 'static> AnyPointer for Rc<RefCell<T>> {
    fn kind(&self) -> &'static str {
        Self::KIND
    }

    fn address(&self) -> usize {
        Rc::as_ptr(self).addr()
    }

    fn strong_count(&self) -> usize {
        Rc::strong_count(self)
    }

    fn weak_count(&self) -> usize {
        Rc::weak_count(self)
    }

    fn guard(&self, intent: Intent) -> Result<Guard, Denied> {
        // SAFETY: the reference lives on only in a `Guard`, which holds a count for longer.
        let cell: &'static RefCell<T> = unsafe { &*Rc::as_ptr(self) };
        if intent == Intent::Write {
            let guard = cell.try_borrow_mut().map_err(|_| Denied::Borrowed)?;
            return Ok(Guard::writing(guard, Rc::clone(self)));
        }
        let guard = cell.try_borrow().map_err(|_| Denied::Borrowed)?;
        Ok(Guard {
            value: NonNull::from(&*guard),
            _guard: Box::new(guard),
            _pointer: Box::new(Rc::clone(self)),
        })
    }
}

impl<T: 'static> Pointer for Arc<Mutex<T>> {
    type Value = T;
    const KIND: &'static str = "Arc<Mutex<..>>";
    const IS_EXCLUSIVE: bool = true;

    fn wrap(value: T) -> Self {
        Self::new(Mutex::new(value))
    }
}

impl<T: 'static> AnyPointer for Arc<Mutex<T>> {
    fn kind(&self) -> &'static str {
        Self::KIND
    }

    fn address(&self) -> usize {
        Arc::as_ptr(self).addr()
    }

    fn strong_count(&self) -> usize {
        Arc::strong_count(self)
    }

    fn weak_count(&self) -> usize {
        Arc::weak_count(self)
    }

    fn guard(&self, intent: Intent) -> Result<Guard, Denied> {
        // SAFETY: the reference lives on only in a `Guard`, which holds a count for longer.
        let mutex: &'static Mutex<T> = unsafe { &*Arc::as_ptr(self) };
        let mut since = None;
        loop {
            match mutex.try_lock() {
                Ok(guard) => return Ok(Guard::writing(guard, Arc::clone(self))),
                Err(TryLockError::Poisoned(_)) => return Err(Denied::Poisoned),
                Err(TryLockError::WouldBlock) if intent != Intent::Glance && wait(&mut since) => {}
                Err(TryLockError::WouldBlock) => return Err(Denied::Locked),
            }
        }
    }
}

/// Lets a moment pass, or returns `false` when too many have.
#[cold]
fn wait(since: &mut Option<Instant>) -> bool {
    let waited = since.get_or_insert_with(Instant::now).elapsed();
    // A sleep can last far longer than the other thread's turn.
    if waited < Duration::from_millis(1) {
        std::thread::yield_now();
    } else {
        std::thread::sleep(Duration::from_micros(50));
    }
    waited < PATIENCE
}
