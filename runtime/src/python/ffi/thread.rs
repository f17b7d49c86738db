//! Everything that the Python backend stores per thread.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr;
use std::rc::Rc;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use crate::Vm;
use crate::python::fast::lazy;
use crate::python::vm::Interp;

/// It has no destructor, so access needs no check, and works while the thread is ending.
pub struct ThreadLocals {
    /// The open VM, on its own thread only. The pointer owns a reference count.
    current: Cell<*const Interp>,
    /// Whether this thread has the [`Lease`](super::interpreter::Lease).
    pub(super) has_lease: Cell<bool>,
    /// Whether an exception is being converted to an `Error`.
    pub is_describing: Cell<bool>,
    /// An extension module's VM. Python closes it, since a thread's destructors run too late.
    pub extension_vm: ManuallyDrop<Cell<Option<Rc<Vm>>>>,
    /// The bottom and size of the stack of ours that CPython has been told of.
    #[cfg(Py_3_14)]
    pub(super) stack_bounds: Cell<Option<(usize, usize)>>,
    /// glibc's `_pthread_cleanup_buffer`.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    pub(super) cleanup_buffer: Cell<[usize; 4]>,
}

thread_local! {
    pub static LOCALS: ThreadLocals = const {
        ThreadLocals {
            current: Cell::new(ptr::null()),
            has_lease: Cell::new(false),
            is_describing: Cell::new(false),
            extension_vm: ManuallyDrop::new(Cell::new(None)),
            #[cfg(Py_3_14)]
            stack_bounds: Cell::new(None),
            #[cfg(all(target_os = "linux", target_env = "gnu"))]
            cleanup_buffer: Cell::new([0; 4]),
        }
    };
}

/// The open VM, for other threads. It changes, and is used, only under the GIL.
static OPEN: AtomicPtr<Interp> = AtomicPtr::new(ptr::null_mut());
/// How many calls those threads are in.
static VISITS: AtomicUsize = AtomicUsize::new(0);

/// The open VM, kept alive for one call from Python on any thread.
///
/// The GIL keeps the threads apart. What is not `Send` must still stay on the VM's own thread, so
/// whatever reaches an object, a pinned value or a view of other than plain data first checks
/// [`Interp::is_here`].
pub(crate) struct Entered {
    vm: *const Interp,
    /// Another thread may not touch the VM's reference count, so it counts itself in [`VISITS`].
    is_visit: bool,
}

impl Entered {
    /// The caller must hold the GIL for as long as it uses the result.
    #[inline(always)]
    pub fn new() -> Option<Self> {
        match Interp::current() {
            Some(vm) => Some(Self {
                vm: Rc::into_raw(vm),
                is_visit: false,
            }),
            None => Self::visit(),
        }
    }

    #[cold]
    #[inline(never)]
    fn visit() -> Option<Self> {
        let vm = OPEN.load(Ordering::Relaxed).cast_const();
        (!vm.is_null() && super::interpreter::has_gil()).then(|| {
            VISITS.fetch_add(1, Ordering::Relaxed);
            crate::binding::HAS_OTHER_THREADS.store(true, Ordering::Relaxed);
            let this = Self { vm, is_visit: true };
            if this.state.guest.get().is_some() {
                super::shutdown::guard_this_thread();
            }
            this.has_had_visit.set(true);
            lazy::join_all(&this);
            this
        })
    }

    #[inline(always)]
    pub fn is_visit(&self) -> bool {
        self.is_visit
    }
}

impl std::ops::Deref for Entered {
    type Target = Interp;

    #[inline(always)]
    fn deref(&self) -> &Interp {
        // SAFETY: it holds a count, or is a visit, during which closing never frees the VM.
        unsafe { &*self.vm }
    }
}

impl Drop for Entered {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_visit {
            std::hint::cold_path();
            VISITS.fetch_sub(1, Ordering::Relaxed);
        } else {
            // SAFETY: `new` took this count.
            unsafe { Rc::decrement_strong_count(self.vm) };
        }
    }
}

impl Interp {
    /// Whether this is the open VM, and this is its thread.
    #[inline(always)]
    pub(crate) fn is_here(&self) -> bool {
        ptr::eq(LOCALS.with(|it| it.current.get()), self)
    }

    /// The open VM, if this is its thread.
    #[inline]
    pub(crate) fn current() -> Option<Rc<Self>> {
        let current = LOCALS.with(|it| it.current.get());
        // SAFETY: the pointer came from `Rc::into_raw`, and still owns that count.
        (!current.is_null()).then(|| unsafe {
            Rc::increment_strong_count(current);
            Rc::from_raw(current)
        })
    }

    /// The same, without counting a reference.
    ///
    /// # Safety
    /// The result must not be used after any code has run that could close the VM.
    #[inline(always)]
    pub(crate) unsafe fn current_uncounted<'a>() -> Option<&'a Self> {
        // SAFETY: the pointer owns a count until the VM closes.
        unsafe { LOCALS.with(|it| it.current.get()).as_ref() }
    }

    /// Makes this the open VM. Only the thread with the lease can have one, so the process has at
    /// most one, and every native object that has a payload belongs to it.
    pub(crate) fn open(self: &Rc<Self>) {
        LOCALS.with(|it| {
            assert!(it.has_lease.get() && it.current.get().is_null());
            it.current.set(Rc::into_raw(Rc::clone(self)));
        });
        self.payloads.is_open.set(true);
        OPEN.store(Rc::as_ptr(self).cast_mut(), Ordering::Relaxed);
    }

    /// Undoes [`open`](Self::open): unlinks every native object, and drops the payloads.
    pub(crate) fn close_payloads(&self) -> Rc<Self> {
        lazy::join_all(self);
        assert!(self.payloads.is_open.replace(false));
        OPEN.store(ptr::null_mut(), Ordering::Relaxed);
        self.payloads.empty(self.py);
        let this = LOCALS.with(|it| it.current.replace(ptr::null()));
        // SAFETY: this VM was open, so the pointer is the one from `open`.
        let this = unsafe { Rc::from_raw(this) };
        if VISITS.load(Ordering::Relaxed) > 0 {
            // That thread will go on, and find the VM closed.
            std::mem::forget(Rc::clone(&this));
        }
        this
    }
}
