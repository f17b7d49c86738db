//! The native part of a shell, which its VM owns.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ptr;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use pyo3::ffi::{self, PyObject};
use pyo3::{Py, PyAny};

use super::layout::Shell;
use super::object::{Obj, py};
use crate::binding::{Callable, Cursor, RecordKind, View};
use crate::handle::{Link, Token};
use crate::python::error;
use crate::python::types::untracked as stray;
use crate::python::vm::Interp;
use crate::sys::catch_panic;

#[derive(Default)]
pub enum Payload {
    #[default]
    Empty,
    Instance(Link),
    View(View),
    Cursor(Cursor),
    Callable(Callable),
}

/// Its address is the token of a wrapper.
pub struct Node {
    /// Null once Python has freed it. Any thread that has the GIL may write this, and only this.
    pub(crate) object: Cell<*mut PyObject>,
    /// Its place among all the nodes of its VM.
    index: usize,
    pub payload: RefCell<Payload>,
}

impl Node {
    pub fn token(&self) -> Token {
        ptr::from_ref(self).expose_provenance()
    }

    /// The Python object, unless it is being freed or has been.
    #[inline]
    pub fn object(&self) -> Option<Obj> {
        let object = self.object.get();
        // SAFETY: `dealloc` clears the pointer before it frees the memory.
        unsafe {
            let alive = !object.is_null() && ffi::Py_REFCNT(object) > 0;
            alive.then(|| Obj::from_borrowed_ptr(py(), object))
        }
    }
}

/// The nodes of objects that other threads, or the collector, have freed.
static ORPHANS: Mutex<Vec<Token>> = Mutex::new(Vec::new());
/// Wrappers with fields that other threads were about to free.
static STRAYS: Mutex<Vec<Py<PyAny>>> = Mutex::new(Vec::new());
/// Whether either list has anything.
static HAS_ORPHANS: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn has_orphans() -> bool {
    HAS_ORPHANS.load(Ordering::Relaxed)
}

/// Keeps a wrapper of the open VM until that VM's thread can look at it.
pub fn leave_stray(wrapper: &Obj) {
    if Shell::of(wrapper).is_some_and(|shell| !shell.node.get().is_null()) {
        let mut strays = STRAYS.lock().unwrap_or_else(PoisonError::into_inner);
        strays.push(wrapper.clone().unbind());
        HAS_ORPHANS.store(true, Ordering::Relaxed);
    }
}

fn next_stray() -> Option<Obj> {
    let stray = STRAYS.lock().unwrap_or_else(PoisonError::into_inner).pop();
    stray.map(|it| it.into_bound(py()))
}

/// A VM's nodes. They are used again, and freed only with the VM.
#[derive(Default)]
pub struct Nodes {
    all: RefCell<Vec<Rc<Node>>>,
    free: RefCell<Vec<Token>>,
    /// Whether Python's collector is running on the VM's thread.
    collecting: Cell<bool>,
}

impl Nodes {
    /// The node of a wrapper that this VM gave to the core.
    #[inline]
    pub fn get(&self, token: Token) -> &Node {
        // SAFETY: tokens come from `Node::token`, and `all` keeps every node.
        unsafe { &*ptr::with_exposed_provenance(token) }
    }

    /// Gives a new, empty `shell` its payload.
    #[inline]
    pub fn attach(&self, object: &Obj, shell: &Shell, payload: impl FnOnce(Token) -> Payload) {
        let token = self.free.borrow_mut().pop().unwrap_or_else(|| {
            let node = Rc::new(Node {
                object: Cell::default(),
                index: self.all.borrow().len(),
                payload: RefCell::default(),
            });
            self.all.borrow_mut().push(Rc::clone(&node));
            node.token()
        });
        let node = self.get(token);
        node.object.set(object.as_ptr());
        let payload = payload(token);
        if let Payload::Instance(link) = &payload {
            // SAFETY: nothing borrows the field for longer than it takes to count. The copy is
            // never dropped.
            unsafe { *shell.instance.get() = Some(ManuallyDrop::new(ptr::read(link.object()))) };
        }
        if let Payload::View(view) = &payload {
            view.carrier().set(node.index);
        }
        node.payload.replace(payload);
        shell.node.set(node);
    }

    /// The object that already holds `view`, if one is known.
    pub fn carrier(&self, view: &View) -> Option<Obj> {
        let all = self.all.borrow();
        let node = all.get(view.carrier().get())?;
        let holds = matches!(&*node.payload.try_borrow().ok()?,
            Payload::View(it) if it.address() == view.address());
        let is_exception = view
            .record()
            .is_some_and(|it| it.kind == RecordKind::Exception);
        (holds && !is_exception).then(|| node.object())?
    }

    /// Drops the payload of a node whose object is gone. That may run any code.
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

    /// Drops what other threads and the collector have let go of.
    #[inline]
    pub fn adopt_orphans(&self) {
        #[cold]
        #[inline(never)]
        fn adopt(nodes: &Nodes) {
            HAS_ORPHANS.store(false, Ordering::Relaxed);
            if let Some(vm) = Interp::current() {
                std::iter::from_fn(next_stray).for_each(|it| stray::rescue(&vm, &it));
            }
            let next = || ORPHANS.lock().unwrap_or_else(PoisonError::into_inner).pop();
            std::iter::from_fn(next).for_each(|token| nodes.recycle(token));
        }
        if has_orphans() {
            adopt(self);
        }
    }

    pub fn snapshot(&self) -> Vec<Rc<Node>> {
        self.all.borrow().clone()
    }

    /// Parts every object from its node, then drops the payloads.
    pub fn empty(&self) {
        let all = self.snapshot();
        for node in &all {
            // SAFETY: a node's object is null, or a shell whose memory is still there.
            if let Some(shell) = unsafe { node.object.take().cast::<Shell>().as_ref() } {
                shell.node.set(ptr::null());
                // SAFETY: as in `attach`.
                unsafe { *shell.instance.get() = None };
            }
        }
        ORPHANS
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clear();
        std::iter::from_fn(next_stray).for_each(drop);
        all.iter().for_each(|node| self.recycle(node.token()));
    }
}

/// An entry of `gc.callbacks`, which makes payloads wait for the end of a collection, and then
/// looks for cycles through Rust if that is due.
///
/// Once its finalizers have run, the collector takes garbage apart without looking again. A
/// destructor that ran then could reach a doomed wrapper through Rust, and call into its remains.
#[pyo3::pyfunction]
pub fn watch_collector(phase: &str, _details: &pyo3::Bound<'_, pyo3::PyAny>) {
    if let Some(vm) = Interp::current() {
        vm.nodes.collecting.set(phase == "start");
        vm.nodes.adopt_orphans();
        if phase == "stop" {
            crate::vm::when_due(&*vm);
        }
    }
}

/// Drops the payload of a node whose object has just been freed, now or as soon as that is safe.
#[inline]
pub fn release(token: Token) {
    if let Some(vm) = Interp::current().filter(|vm| !vm.nodes.collecting.get()) {
        error::aside(|| vm.nodes.recycle(token));
    } else {
        ORPHANS
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(token);
        HAS_ORPHANS.store(true, Ordering::Relaxed);
    }
}
