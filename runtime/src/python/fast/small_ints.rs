//! The small `int`s that CPython shares, found without a call into it.

use std::cell::Cell;
use std::ptr;

use pyo3::ffi::{self, PyObject};

use crate::python::ffi::object::nullable;
use crate::python::prelude::*;

const LOWEST: i64 = -5;

/// From [`LOWEST`] to 256, a reference to each number that has been asked for.
struct Known([Cell<*mut PyObject>; 262]);

// SAFETY: only the holder of the GIL gets here.
unsafe impl Sync for Known {}

static KNOWN: Known = Known([const { Cell::new(ptr::null_mut()) }; 262]);

/// `None` means that an exception is set.
#[inline(always)]
pub fn int(_py: Python<'_>, value: i64) -> Option<Obj> {
    let index = usize::try_from(value.wrapping_sub(LOWEST));
    // SAFETY: the GIL is held, and each call gives a new reference or fails.
    unsafe {
        let Some(place) = index.ok().and_then(|it| KNOWN.0.get(it)) else {
            return nullable(ffi::PyLong_FromLongLong(value));
        };
        if place.get().is_null() {
            std::hint::cold_path();
            place.set(ffi::PyLong_FromLongLong(value));
        }
        nullable(ffi::Py_XNewRef(place.get()))
    }
}
