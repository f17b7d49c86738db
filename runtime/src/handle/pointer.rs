//! The engine's own shared pointers, and borrowing through them.

use std::any::{Any, TypeId};
use std::cell::{Ref, RefCell, RefMut};
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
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
    TryRead,
}

/// A borrow through a pointer, which it keeps alive.
pub struct Guard {
    /// Valid until this is dropped, and for writes too if the intent was to write.
    pub(super) value: NonNull<dyn Any>,
    // Fields are dropped in order, and the guard borrows from the pointer.
    _guard: Borrow,
    _pointer: Counted,
}

enum Borrow {
    Read(Ref<'static, dyn Any>),
    Write(RefMut<'static, dyn Any>),
    Lock(MutexGuard<'static, dyn Any>),
}

/// An `Rc<RefCell<T>>` or an `Arc<Mutex<T>>`, without its `T`.
#[derive(Clone)]
pub struct AnyPointer {
    /// That of `T`.
    id: TypeId,
    counted: Counted,
}

#[derive(Clone)]
enum Counted {
    Rc(Rc<RefCell<dyn Any>>),
    Arc(Arc<Mutex<dyn Any>>),
}

/// The same, with it.
pub trait Pointer: Clone + 'static {
    type Value: 'static;
    /// Whether even two reads at once conflict.
    const IS_EXCLUSIVE: bool;

    fn wrap(value: Self::Value) -> Self;
    fn address(&self) -> usize;
    fn erase(self) -> AnyPointer;
    /// # Safety
    /// `raw` must come from [`AnyPointer::into_raw`], on a pointer of this type.
    unsafe fn from_raw(raw: *const ()) -> Self;
}

macro_rules! pointers {
    ($($counted:ident<$cell:ident>, is_exclusive: $is_exclusive:literal;)*) => {$(
        impl<T: 'static> Pointer for $counted<$cell<T>> {
            type Value = T;
            const IS_EXCLUSIVE: bool = $is_exclusive;

            fn wrap(value: T) -> Self {
                Self::new($cell::new(value))
            }

            fn address(&self) -> usize {
                Self::as_ptr(self).addr()
            }

            fn erase(self) -> AnyPointer {
                AnyPointer {
                    id: TypeId::of::<T>(),
                    counted: Counted::$counted(self),
                }
            }

            unsafe fn from_raw(raw: *const ()) -> Self {
                // SAFETY: promised by the caller.
                unsafe { $counted::from_raw(raw.cast()) }
            }
        }
    )*};
}

pointers! {
    Rc<RefCell>, is_exclusive: false;
    Arc<Mutex>, is_exclusive: true;
}

impl AnyPointer {
    /// Whether it is a `Mutex`.
    pub(super) fn is_exclusive(&self) -> bool {
        matches!(self.counted, Counted::Arc(_))
    }

    pub(super) fn holds(&self, id: TypeId) -> bool {
        self.id == id
    }

    pub(crate) fn is(&self, id: TypeId, is_exclusive: bool) -> bool {
        self.holds(id) && self.is_exclusive() == is_exclusive
    }

    pub(crate) fn into_raw(self) -> *const () {
        match self.counted {
            Counted::Rc(it) => Rc::into_raw(it).cast(),
            Counted::Arc(it) => Arc::into_raw(it).cast(),
        }
    }

    pub(super) fn address(&self) -> usize {
        match &self.counted {
            Counted::Rc(it) => Rc::as_ptr(it).addr(),
            Counted::Arc(it) => Arc::as_ptr(it).addr(),
        }
    }

    pub(super) fn strong_count(&self) -> usize {
        match &self.counted {
            Counted::Rc(it) => Rc::strong_count(it),
            Counted::Arc(it) => Arc::strong_count(it),
        }
    }

    pub(super) fn weak_count(&self) -> usize {
        match &self.counted {
            Counted::Rc(it) => Rc::weak_count(it),
            Counted::Arc(it) => Arc::weak_count(it),
        }
    }

    #[inline]
    pub(super) fn guard(&self, intent: Intent) -> Result<Guard, Denied> {
        match &self.counted {
            // SAFETY: the reference lives on only in a `Guard`, which holds a count for longer.
            Counted::Rc(it) => self.borrow(unsafe { &*Rc::as_ptr(it) }, intent),
            // SAFETY: likewise.
            Counted::Arc(it) => self.lock(unsafe { &*Arc::as_ptr(it) }, intent),
        }
    }

    #[inline]
    fn borrow(&self, cell: &'static RefCell<dyn Any>, intent: Intent) -> Result<Guard, Denied> {
        if intent == Intent::Write {
            let guard = cell.try_borrow_mut().map_err(|_| Denied::Borrowed)?;
            return Ok(self.holding(Borrow::Write(guard)));
        }
        let guard = cell.try_borrow().map_err(|_| Denied::Borrowed)?;
        Ok(self.holding(Borrow::Read(guard)))
    }

    fn lock(&self, mutex: &'static Mutex<dyn Any>, intent: Intent) -> Result<Guard, Denied> {
        // WebAssembly has no other thread to wait for.
        let may_wait = intent != Intent::TryRead && !cfg!(target_family = "wasm");
        let mut since = None;
        loop {
            match mutex.try_lock() {
                Ok(guard) => return Ok(self.holding(Borrow::Lock(guard))),
                Err(TryLockError::Poisoned(_)) => return Err(Denied::Poisoned),
                Err(TryLockError::WouldBlock) if may_wait && wait(&mut since) => {}
                Err(TryLockError::WouldBlock) => return Err(Denied::Locked),
            }
        }
    }

    #[inline(always)]
    fn holding(&self, mut guard: Borrow) -> Guard {
        Guard {
            value: match &mut guard {
                Borrow::Read(it) => NonNull::from(&**it),
                Borrow::Write(it) => NonNull::from(&mut **it),
                Borrow::Lock(it) => NonNull::from(&mut **it),
            },
            _guard: guard,
            _pointer: self.counted.clone(),
        }
    }
}

/// How errors spell a kind of pointer.
pub(super) fn kind(is_exclusive: bool) -> &'static str {
    if is_exclusive {
        "Arc<Mutex<..>>"
    } else {
        "Rc<RefCell<..>>"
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
