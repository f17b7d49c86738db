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
use crate::handle::{Link, Token, WrapperAddress};
use crate::python::prelude::*;
use crate::python::types::untracked;
use crate::sys::catch_panic;
use crate::sys::vacancies::Vacancies;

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
    token: u32,
    /// How many of the object's references [`root`](Self::root) has made.
    roots: Cell<u32>,
    payload: RefCell<Payload>,
}

impl PayloadCell {
    #[inline]
    pub fn token(&self) -> Token {
        self.token as Token
    }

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
    pub fn make_home(&self) -> Result<()> {
        let refusal = "only the instance of a class takes script fields";
        match &mut *self.payload.borrow_mut() {
            Payload::Instance(link) => link.make_home(),
            _ => Err(Error::of(ErrorKind::Type, refusal)),
        }
    }

    /// Keeps the object alive until [`unroot`](Self::unroot). Returns `None` if it is gone.
    #[inline]
    pub fn root(&self, py: Python<'static>) -> Option<WrapperAddress> {
        let object = self.object(py)?.into_ptr();
        self.roots.update(|it| it + 1);
        WrapperAddress::new(object.cast())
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

/// How many cells are allocated at once.
const CHUNK: usize = 64;

/// A VM's payload cells. They are reused, and freed only with the VM.
#[derive(Default)]
pub struct PayloadStore {
    chunks: RefCell<Vec<Rc<[PayloadCell; CHUNK]>>>,
    free: RefCell<Vacancies>,
    /// Whether Python's collector is running on the VM's thread.
    collecting: Cell<bool>,
    /// How many collections there have been since [`track_when_due`](Self::track_when_due) last looked.
    collections: Cell<usize>,
    /// Whether this is the open VM's store. No object is linked to any other.
    pub(in crate::python) is_open: Cell<bool>,
}

impl PayloadStore {
    /// The cell with this token.
    #[inline]
    pub fn get(&self, token: Token) -> &PayloadCell {
        let at = token.wrapping_sub(1);
        // SAFETY: the vector is not borrowed mutably here, and never drops a chunk.
        unsafe { &(*Rc::as_ptr(&(&*self.chunks.as_ptr())[at / CHUNK]))[at % CHUNK] }
    }

    #[inline]
    fn len(&self) -> usize {
        self.chunks.borrow().len() * CHUNK
    }

    /// Whether the VM is open, and the collector is not running on its thread.
    #[inline(always)]
    pub fn is_calm(&self) -> bool {
        self.is_open.get() && !self.collecting.get()
    }

    /// Adds a chunk, and gives the token of its first cell.
    #[cold]
    fn grow(&self) -> Token {
        let first = self.len() + 1;
        self.chunks
            .borrow_mut()
            .push(Rc::new(std::array::from_fn(|at| PayloadCell {
                object: Cell::default(),
                token: i32::try_from(first + at)
                    .expect("a VM has under 2^31 values")
                    .cast_unsigned(),
                roots: Cell::new(0),
                payload: RefCell::default(),
            })));
        (first + 1..first + CHUNK).for_each(|it| self.free.borrow_mut().insert(it));
        first
    }

    /// Gives a new, empty object its payload. Making that must run no script.
    #[inline(always)]
    pub fn attach(&self, native: &NativeObject, payload: impl FnOnce(Token) -> Payload) {
        assert!(self.is_open.get() && native.cell.get().is_null() && native.inline.get() == 0);
        let unused = self.free.borrow_mut().take();
        let token = unused.unwrap_or_else(|| self.grow());
        let cell = self.get(token);
        cell.object.set(native.base.get());
        native.cell.set(cell);
        native.token.set(token as u32);
        debug_assert!(matches!(*cell.payload.borrow_mut(), Payload::Empty));
        // SAFETY: a free cell is empty, and is never borrowed while other code runs. Only writing to it
        // spares the wait for memory that has not been used lately.
        let payload = unsafe {
            cell.payload.as_ptr().write(payload(token));
            &*cell.payload.as_ptr()
        };
        if let Payload::Instance(link) = payload {
            // SAFETY: nothing borrows the field for longer than it takes to count. The copy is
            // never dropped.
            unsafe { *native.instance.get() = Some(ManuallyDrop::new(ptr::read(link.object()))) };
        }
        if let Payload::View(view) = payload {
            view.carrier().set(token - 1);
        }
    }

    /// The object that already holds `view`, if one is known.
    pub fn carrier(&self, py: Python<'static>, view: &View) -> Option<Obj> {
        let at = Some(view.carrier().get()).filter(|&at| at < self.len())?;
        let cell = self.get(at + 1);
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
        let mut place = self.get(token).payload.borrow_mut();
        // SAFETY: the place is filled again at once. `take` would copy the empty payload from the
        // stack, which stalls the processor.
        let payload = unsafe {
            let payload = ptr::read(&raw const *place);
            ptr::write(&raw mut *place, Payload::Empty);
            payload
        };
        drop(place);
        // There is no caller to tell of a panic in a destructor, and the panic hook has printed it.
        let _ = catch_panic(|| {
            match payload {
                Payload::Instance(link) => drop(link),
                other => drop(other),
            }
            Ok(())
        });
        self.free.borrow_mut().insert(token);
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

    /// Shows the collector the wrappers that `object.__setattr__` has given fields. That takes a look
    /// at every cell, so apart from full collections it is done only now and then.
    fn track_when_due(&self, py: Python<'static>, is_full: bool) {
        let collections = self.collections.replace(self.collections.get() + 1);
        if is_full || collections > self.len() / 16 {
            self.collections.set(0);
            let is_wrapper = |it: &&PayloadCell| {
                matches!(it.try_payload().as_deref(), Some(Payload::Instance(_)))
            };
            let wrappers = self
                .cells()
                .filter(is_wrapper)
                .filter_map(|it| it.object(py));
            wrappers
                .filter(|it| !object::is_tracked(it) && super::class::may_have_fields(it))
                .for_each(|it| NativeObject::track(&it));
        }
    }

    /// The cells that there are now.
    pub fn cells(&self) -> impl Iterator<Item = &PayloadCell> {
        (1..=self.len()).map(|token| self.get(token))
    }

    /// Unlinks every object from its cell, then drops the payloads.
    pub(super) fn empty(&self, py: Python<'static>) {
        for cell in self.cells() {
            // Its class may now become garbage, and may hold it.
            if let Some(Payload::Instance(_)) = cell.try_payload().as_deref() {
                cell.object(py).inspect(NativeObject::track);
            }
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
        // Every cell is recycled below, so the free ones would be listed twice.
        self.free.take();
        self.cells().for_each(|cell| self.recycle(cell.token()));
        crate::python::fast::view::free_pending(py);
        crate::python::fast::free_list::clear_tracked(py);
    }
}

/// An entry of `gc.callbacks`, which makes payloads wait for the end of a collection, and then
/// looks for cycles through Rust if that is due.
///
/// Once its finalizers have run, the collector takes garbage apart without looking again. A
/// destructor that ran then could reach such a wrapper through Rust, and use it half destroyed.
#[pyo3::pyfunction]
pub fn watch_collector(phase: &str, details: &pyo3::Bound<'_, pyo3::PyAny>) {
    if let Some(vm) = Interp::current() {
        if phase == "start" {
            let generation = details.get_item(pyo3::intern!(vm.py, "generation"));
            vm.payloads.track_when_due(
                vm.py,
                generation
                    .and_then(|it| it.extract::<u8>())
                    .is_ok_and(|it| it == 2),
            );
        }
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
