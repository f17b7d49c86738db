//! The memory of small shells that have been freed, which the next ones use again.

use std::cell::Cell;
use std::ptr::{self, NonNull};

use pyo3::ffi::PyObject;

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
pub fn take(size: isize) -> Option<NonNull<PyObject>> {
    let bin = bin(size)?;
    let last = bin.len.get().wrapping_sub(1);
    let block = bin.blocks.get(last)?.get();
    bin.len.set(last);
    NonNull::new(block)
}

/// Takes over a dead object of `size` bytes, and says whether it had room to.
///
/// # Safety
/// The object must be untracked, with the collector's header and nothing else before it.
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
