//! Free lists, through which small native objects and floats are reused.

use std::cell::Cell;
use std::ptr::{self, NonNull};

use pyo3::Python;
use pyo3::ffi::{self, PyObject};

use crate::python::ffi::object::nullable;
use crate::python::prelude::*;

/// Sizes are multiples of this.
const GRAIN: usize = 8;
/// Enough for the temporaries of any expression. It makes the size of a bin a power of two.
const MOST_KEPT: usize = 15;

struct Bin {
    len: Cell<usize>,
    blocks: [Cell<*mut PyObject>; MOST_KEPT],
}

// SAFETY: only the holder of the GIL gets here.
unsafe impl Sync for Bin {}

impl Bin {
    const fn new() -> Self {
        Self {
            len: Cell::new(0),
            blocks: [const { Cell::new(ptr::null_mut()) }; MOST_KEPT],
        }
    }

    #[inline(always)]
    fn pop(&self) -> Option<NonNull<PyObject>> {
        let last = self.len.get().wrapping_sub(1);
        let block = self.blocks.get(last)?.get();
        self.len.set(last);
        NonNull::new(block)
    }

    #[inline(always)]
    fn push(&self, object: *mut PyObject) -> bool {
        // Such a build of CPython lists every live object, and would miss one that is reused.
        let may_keep = !cfg!(py_sys_config = "Py_TRACE_REFS");
        let place = self.blocks.get(self.len.get()).filter(|_| may_keep);
        place
            .inspect(|place| {
                place.set(object);
                self.len.update(|it| it + 1);
            })
            .is_some()
    }
}

/// By size, untracked objects from `PyObject_GC_New` that have no references.
static BINS: [Bin; 24] = [const { Bin::new() }; 24];

#[inline(always)]
fn bin(size: isize) -> Option<&'static Bin> {
    BINS.get(size.cast_unsigned() / GRAIN)
}

/// A block for an object of `size` bytes.
#[inline(always)]
pub fn take(_py: Python<'_>, size: isize) -> Option<NonNull<PyObject>> {
    bin(size)?.pop()
}

/// Makes a block an object of type `ty`, as `PyObject_Init` does.
///
/// # Safety
/// The block must come from [`take`], with the size of this live heap type.
#[inline(always)]
pub unsafe fn revive(block: NonNull<PyObject>, ty: *mut ffi::PyTypeObject) -> *mut PyObject {
    // SAFETY: promised by the caller. A dead object's count is 0.
    unsafe {
        (*block.as_ptr()).ob_type = ty;
        ffi::Py_INCREF(ty.cast());
        ffi::Py_NewRef(block.as_ptr())
    }
}

/// Takes over a dead object of `size` bytes, and says whether it had room to.
///
/// # Safety
/// The GIL must be held. The object must be untracked, with the collector's header and nothing
/// else before it.
#[inline(always)]
pub unsafe fn keep(object: *mut PyObject, size: isize) -> bool {
    bin(size).is_some_and(|bin| bin.push(object))
}

/// Empty native objects that the collector still tracks, by a hash of their type. Each bin holds a
/// reference to its objects, so a script that finds one through `gc` does no harm.
static TRACKED: [Bin; 32] = [const { Bin::new() }; 32];

#[inline(always)]
fn tracked_bin(ty: *mut PyObject) -> &'static Bin {
    &TRACKED[(ty.addr() as u32).wrapping_mul(0x9e37_79b9) as usize >> 27]
}

/// An empty native object of type `ty` that is already tracked. It runs no other code.
#[inline(always)]
pub fn take_tracked(ty: *mut PyObject) -> Option<Obj> {
    let bin = tracked_bin(ty);
    let last = bin.len.get().wrapping_sub(1);
    let object = bin.blocks.get(last)?.get();
    // SAFETY: the GIL is held, and the bin's reference moves out.
    unsafe {
        let suits = ffi::Py_TYPE(object).cast() == ty && ffi::Py_REFCNT(object) == 1;
        suits.then(|| bin.len.set(last))?;
        nullable(object)
    }
}

/// Drops the objects that [`take_tracked`] would refuse for `ty`, as far as the first that it would give.
pub fn make_way_for(ty: &Obj) -> Option<Obj> {
    loop {
        if let found @ Some(_) = take_tracked(ty.as_ptr()) {
            return found;
        }
        // SAFETY: the GIL is held, and this is the bin's reference.
        unsafe { ffi::Py_DECREF(tracked_bin(ty.as_ptr()).pop()?.as_ptr()) };
    }
}

/// Brings a dead object back to life for reuse, and says whether it had room to.
///
/// # Safety
/// The GIL must be held. It must be an empty native object that is still tracked.
#[inline(always)]
pub unsafe fn keep_tracked(object: *mut PyObject) -> bool {
    // SAFETY: promised by the caller.
    unsafe {
        let is_kept = tracked_bin(ffi::Py_TYPE(object).cast()).push(object);
        if is_kept {
            ffi::Py_INCREF(object);
        }
        is_kept
    }
}

/// Gives back an empty native object that is tracked, and has not been used.
#[inline(always)]
pub fn give_back(object: Obj, may_keep: bool) {
    if may_keep && tracked_bin(object.get_type_ptr().cast()).push(object.as_ptr()) {
        std::mem::forget(object);
    }
}

/// Frees the tracked objects, which hold the types of a VM that is closing.
pub fn clear_tracked(_py: Python<'_>) {
    for object in TRACKED
        .iter()
        .flat_map(|bin| std::iter::from_fn(|| bin.pop()))
    {
        // SAFETY: the GIL is held, and this is the bin's reference.
        unsafe { ffi::Py_DECREF(object.as_ptr()) };
    }
}

/// A `float` that nothing else refers to, or null.
struct Float(Cell<*mut PyObject>);

// SAFETY: only the holder of the GIL gets here.
unsafe impl Sync for Float {}

static FLOAT: Float = Float(Cell::new(ptr::null_mut()));

/// A new `float`. `None` means that an exception is set.
#[inline(always)]
pub fn float(_py: Python<'_>, value: f64) -> Option<Obj> {
    let unused = FLOAT.0.get();
    // SAFETY: the GIL is held, and nobody can see the unused one change.
    unsafe {
        if unused.is_null() {
            return nullable(ffi::PyFloat_FromDouble(value));
        }
        FLOAT.0.set(ptr::null_mut());
        (*unused.cast::<ffi::PyFloatObject>()).ob_fval = value;
        nullable(unused)
    }
}

/// Drops the argument of a call. A `float` that the script did not keep is kept for reuse.
#[inline(always)]
pub fn release(argument: Obj) {
    let object = argument.as_ptr();
    // SAFETY: the object is alive.
    let is_unused = unsafe { ffi::PyFloat_CheckExact(object) != 0 && ffi::Py_REFCNT(object) == 1 };
    if is_unused && FLOAT.0.get().is_null() {
        FLOAT.0.set(argument.into_ptr());
    }
}
