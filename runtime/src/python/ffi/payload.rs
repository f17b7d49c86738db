//! The Rust values behind native objects, which their VM owns.

use std::cell::{Cell, Ref, RefCell};
use std::mem::ManuallyDrop;
use std::ptr;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::ffi::{self, PyObject};

use super::exception;
use crate::binding::{Callable, Cursor, RecordKind, View};
use crate::handle::{Link, Token};
use crate::python::prelude::*;
use crate::python::types::untracked;
use crate::sys::catch_panic;

#[derive(Default)]
pub enum Payload {
    #[default]
    Empty,
    Instance(Link),
    View(View),
    Cursor(Cursor),
    Callable(Callable),
    /// The numbers of a view, which a script has as a buffer.
    Buffer(Rc<super::buffer::Export>),
}

impl Payload {
    /// Whether any thread may use it and drop it.
    pub fn is_sendable(&self) -> bool {
        match self {
            Self::View(view) => view.is_sendable(),
            Self::Buffer(export) => export.is_sendable,
            _ => false,
        }
    }
}

/// Holds the payload of one Python object. The core knows a wrapper by its cell's token.
pub struct PayloadCell {
    /// Null once Python has freed it. Any thread that has the GIL may write this, and only this.
    pub(super) object: Cell<*mut PyObject>,
    /// Its index in the store, plus 1.
    pub token: Token,
    /// How many of the object's references [`root`](Self::root) has made.
    roots: Cell<usize>,
    payload: RefCell<Payload>,
}

impl PayloadCell {
    /// The Python object, unless it is being freed or has been.
    #[inline]
    pub fn object(&self, py: Python<'static>) -> Option<Obj> {
        let object = self.object.get();
        // SAFETY: `dealloc` clears the pointer before it frees the memory.
        unsafe {
            let alive = !object.is_null() && ffi::Py_REFCNT(object) > 0;
            alive.then(|| Obj::from_borrowed_ptr(py, object))
        }
    }

    pub fn payload(&self) -> Ref<'_, Payload> {
        self.payload.borrow()
    }

    #[inline(always)]
    pub fn try_payload(&self) -> Option<Ref<'_, Payload>> {
        self.payload.try_borrow().ok()
    }

    #[cold]
    pub fn is_sendable(&self) -> bool {
        self.try_payload().is_some_and(|it| it.is_sendable())
    }

    /// Makes the wrapper its object's script half.
    pub fn make_home(&self, vm: &Interp) -> Result<()> {
        let refusal = "only the instance of a class takes script fields";
        match &mut *self.payload.borrow_mut() {
            Payload::Instance(link) if link.is_home() => Ok(()),
            Payload::Instance(link) => link.make_home(vm.backend()?),
            _ => Err(Error::of(ErrorKind::Type, refusal)),
        }
    }

    /// Keeps the object alive until [`unroot`](Self::unroot). Returns `false` if it is gone.
    pub fn root(&self, py: Python<'static>) -> bool {
        let is_alive = self.object(py).map(Obj::into_ptr).is_some();
        self.roots.update(|it| it + usize::from(is_alive));
        is_alive
    }

    pub fn unroot(&self, py: Python<'static>) {
        if let Some(object) = self.object(py).filter(|_| self.roots.get() > 0) {
            self.roots.update(|it| it - 1);
            // SAFETY: `root` left this count, and `object` holds another.
            unsafe { ffi::Py_DECREF(object.as_ptr()) };
        }
    }
}

/// The cells of objects that other threads, or the collector, have freed.
static PENDING_CELLS: Mutex<Vec<Token>> = Mutex::new(Vec::new());
/// Wrappers with script fields that other threads were about to free.
static PENDING_WRAPPERS: Mutex<Vec<Py<PyAny>>> = Mutex::new(Vec::new());
/// Whether either list has anything.
static HAS_PENDING: AtomicBool = AtomicBool::new(false);

fn lock<T>(list: &Mutex<T>) -> MutexGuard<'_, T> {
    list.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline(always)]
pub fn has_pending() -> bool {
    HAS_PENDING.load(Ordering::Relaxed)
}

pub fn note_pending() {
    HAS_PENDING.store(true, Ordering::Relaxed);
}

/// Keeps a wrapper of the open VM alive until that VM's thread can look at it.
pub fn defer_wrapper(wrapper: &Obj) {
    if NativeObject::of(wrapper).is_some_and(|native| !native.cell.get().is_null()) {
        lock(&PENDING_WRAPPERS).push(wrapper.clone().unbind());
        HAS_PENDING.store(true, Ordering::Relaxed);
    }
}

fn next_wrapper() -> Option<Obj> {
    Some(lock(&PENDING_WRAPPERS).pop()?.into_bound(py()))
}

/// A VM's payload cells. They are reused, and freed only with the VM.
#[derive(Default)]
pub struct PayloadStore {
    all: RefCell<Vec<Rc<PayloadCell>>>,
    free: RefCell<Vec<Token>>,
    /// Whether Python's collector is running on the VM's thread.
    collecting: Cell<bool>,
    /// Whether this is the open VM's store. No object is linked to any other.
    pub(super) is_open: Cell<bool>,
}

impl PayloadStore {
    /// The cell with this token.
    #[inline]
    pub fn get(&self, token: Token) -> &PayloadCell {
        // SAFETY: the vector is not borrowed mutably here, and never drops a cell.
        unsafe { &*Rc::as_ptr(&(&*self.all.as_ptr())[token.wrapping_sub(1)]) }
    }

    /// Gives a new, empty object its payload.
    #[inline(always)]
    pub fn attach(&self, native: &NativeObject, payload: impl FnOnce(Token) -> Payload) {
        assert!(self.is_open.get() && native.cell.get().is_null() && native.inline.get() == 0);
        let token = self.free.borrow_mut().pop().unwrap_or_else(|| {
            let token = self.all.borrow().len() + 1;
            let cell = Rc::new(PayloadCell {
                object: Cell::default(),
                token,
                roots: Cell::new(0),
                payload: RefCell::default(),
            });
            self.all.borrow_mut().push(cell);
            token
        });
        let cell = self.get(token);
        cell.object.set(native.base.get());
        native.cell.set(cell);
        let payload = payload(token);
        assert!(self.is_open.get());
        if let Payload::Instance(link) = &payload {
            // SAFETY: nothing borrows the field for longer than it takes to count. The copy is
            // never dropped.
            unsafe { *native.instance.get() = Some(ManuallyDrop::new(ptr::read(link.object()))) };
        }
        if let Payload::View(view) = &payload {
            view.carrier().set(token - 1);
        }
        cell.payload.replace(payload);
    }

    /// The object that already holds `view`, if one is known.
    pub fn carrier(&self, py: Python<'static>, view: &View) -> Option<Obj> {
        let all = self.all.borrow();
        let cell = all.get(view.carrier().get())?;
        let holds = matches!(&*cell.payload.try_borrow().ok()?,
            Payload::View(it) if it.address() == view.address());
        let is_exception = view
            .record()
            .is_some_and(|it| it.kind == RecordKind::Exception);
        (holds && !is_exception).then(|| cell.object(py))?
    }

    /// Drops the payload of a cell whose object is gone. That may run any code.
    #[inline]
    fn recycle(&self, token: Token) {
        let payload = self.get(token).payload.take();
        // There is no caller to tell of a panic in a destructor, and the panic hook has printed it.
        let _ = catch_panic(|| {
            drop(payload);
            Ok(())
        });
        self.free.borrow_mut().push(token);
    }

    /// Drops the payloads of the objects that other threads and the collector have freed.
    #[inline]
    pub fn drop_pending(&self) {
        #[cold]
        #[inline(never)]
        fn adopt(payloads: &PayloadStore) {
            let vm = Interp::current();
            // Another thread leaves them for the VM's own.
            if vm.is_none() && payloads.is_open.get() {
                return;
            }
            HAS_PENDING.store(false, Ordering::Relaxed);
            if let Some(vm) = vm {
                std::iter::from_fn(next_wrapper).for_each(|it| untracked::rescue(&vm, &it));
            }
            crate::python::fast::view::free_pending(py());
            let next = || lock(&PENDING_CELLS).pop();
            std::iter::from_fn(next).for_each(|token| payloads.recycle(token));
        }
        if has_pending() {
            adopt(self);
        }
    }

    pub fn snapshot(&self) -> Vec<Rc<PayloadCell>> {
        self.all.borrow().clone()
    }

    /// Unlinks every object from its cell, then drops the payloads.
    pub(super) fn empty(&self, py: Python<'_>) {
        let all = self.snapshot();
        for cell in &all {
            // SAFETY: a cell's object is null, or a native object whose memory is still there.
            if let Some(native) = unsafe { cell.object.take().cast::<NativeObject>().as_ref() } {
                native.cell.set(ptr::null());
                // A script still has pointers into it.
                if let Some(Payload::Buffer(export)) = cell.try_payload().as_deref() {
                    std::mem::forget(Rc::clone(export));
                }
                // SAFETY: as in `attach`.
                unsafe { *native.instance.get() = None };
            }
        }
        lock(&PENDING_CELLS).clear();
        std::iter::from_fn(next_wrapper).for_each(drop);
        all.iter().for_each(|cell| self.recycle(cell.token));
        crate::python::fast::view::free_pending(py);
    }
}

/// An entry of `gc.callbacks`, which makes payloads wait for the end of a collection, and then
/// looks for cycles through Rust if that is due.
///
/// Once its finalizers have run, the collector takes garbage apart without looking again. A
/// destructor that ran then could reach such a wrapper through Rust, and use it half destroyed.
#[pyo3::pyfunction]
pub fn watch_collector(phase: &str, _details: &pyo3::Bound<'_, pyo3::PyAny>) {
    if let Some(vm) = Interp::current() {
        vm.payloads.collecting.set(phase == "start");
        vm.payloads.drop_pending();
        if phase == "stop" {
            crate::vm::when_due(&*vm);
        }
    }
}

/// Drops the payload of a cell whose object has just been freed, now or as soon as that is safe.
///
/// # Safety
/// No object may still point to the cell.
#[inline]
pub(super) unsafe fn release(py: Python<'_>, token: Token) {
    let may_drop = |vm: &super::thread::Entered| match vm.is_visit() {
        true => vm.payloads.get(token).is_sendable(),
        false => !vm.payloads.collecting.get(),
    };
    if let Some(vm) = super::thread::Entered::new().filter(may_drop) {
        exception::preserve(py, || vm.payloads.recycle(token));
    } else {
        lock(&PENDING_CELLS).push(token);
        HAS_PENDING.store(true, Ordering::Relaxed);
    }
}
