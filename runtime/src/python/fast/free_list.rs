//! Free lists, through which small native objects and floats are reused.

use std::cell::Cell;
use std::ptr::{self, NonNull};

use pyo3::Python;
use pyo3::ffi::{self, PyObject};

use crate::python::ffi::object::nullable;
use crate::python::prelude::*;

/// Sizes are multiples of this.
const GRAIN: usize = 8;
/// Enough for the temporaries of any expression.
const MOST_KEPT: usize = 16;

/// The blocks of one size. Each is an untracked object from `PyObject_GC_New`, with no references.
struct Bin {
    len: Cell<usize>,
    blocks: [Cell<*mut PyObject>; MOST_KEPT],
}

// SAFETY: only the holder of the GIL gets here.
unsafe impl Sync for Bin {}

static BINS: [Bin; 24] = [const {
    Bin {
        len: Cell::new(0),
        blocks: [const { Cell::new(ptr::null_mut()) }; MOST_KEPT],
    }
}; 24];

#[inline(always)]
fn bin(size: isize) -> Option<&'static Bin> {
    BINS.get(size.cast_unsigned() / GRAIN)
}

/// A block for an object of `size` bytes.
#[inline(always)]
pub fn take(_py: Python<'_>, size: isize) -> Option<NonNull<PyObject>> {
    let bin = bin(size)?;
    let last = bin.len.get().wrapping_sub(1);
    let block = bin.blocks.get(last)?.get();
    bin.len.set(last);
    NonNull::new(block)
}

/// Takes over a dead object of `size` bytes, and says whether it had room to.
///
/// # Safety
/// The GIL must be held. The object must be untracked, with the collector's header and nothing
/// else before it.
#[inline(always)]
pub unsafe fn keep(object: *mut PyObject, size: isize) -> bool {
    let Some(bin) = bin(size) else { return false };
    let Some(place) = bin.blocks.get(bin.len.get()) else {
        return false;
    };
    place.set(object);
    bin.len.set(bin.len.get() + 1);
    true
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
