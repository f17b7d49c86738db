//! The exception that is being raised, and raising one in a script that is running.

// The replacements for `PyErr_Fetch` and `PyErr_Restore` need CPython 3.12.
#![allow(deprecated)]

use std::ffi::{c_int, c_long};
use std::ptr;

use pyo3::ffi::{self, PyObject};

use super::object::nullable;
use crate::python::prelude::*;

/// Takes the exception that is being raised, with its traceback attached.
pub fn take(_py: Python<'_>) -> Option<Obj> {
    let [mut kind, mut value, mut traceback] = [ptr::null_mut(); 3];
    // SAFETY: each of the three is null or a new reference, which is released or returned.
    unsafe {
        ffi::PyErr_Fetch(&raw mut kind, &raw mut value, &raw mut traceback);
        ffi::PyErr_NormalizeException(&raw mut kind, &raw mut value, &raw mut traceback);
        if !value.is_null() && !traceback.is_null() {
            ffi::PyException_SetTraceback(value, traceback);
        }
        ffi::Py_XDECREF(kind);
        ffi::Py_XDECREF(traceback);
        nullable(value)
    }
}

/// Raises `exception`. One that has been raised before keeps its traceback and its `__context__`.
pub fn set(exception: Obj) {
    let it = exception.as_ptr();
    // SAFETY: only an exception is asked for its traceback, or restored. `PyErr_SetObject` checks
    // that the type is an exception's.
    unsafe {
        if ffi::PyExceptionInstance_Check(it) != 0
            && nullable(ffi::PyException_GetTraceback(it)).is_some_and(|it| !it.is_none())
        {
            return restore(exception);
        }
        ffi::PyErr_SetObject(exception.get_type_ptr().cast(), it);
    }
}

/// The inverse of [`take`].
///
/// # Safety
/// It must be an exception.
unsafe fn restore(exception: Obj) {
    let value = exception.into_ptr();
    // SAFETY: `PyErr_Restore` takes over three new references.
    unsafe {
        let traceback = ffi::PyException_GetTraceback(value);
        ffi::PyErr_Restore(ffi::PyObject_Type(value), value, traceback);
    }
}

pub fn set_no_memory(_py: Python<'_>) {
    // SAFETY: the GIL is held.
    unsafe { ffi::PyErr_NoMemory() };
}

/// Passes the exception that is being raised, if there is one, to `sys.unraisablehook`.
pub fn write_unraisable(py: Python<'_>) {
    if PyErr::occurred(py) {
        // SAFETY: an exception is set.
        unsafe { ffi::PyErr_WriteUnraisable(ptr::null_mut()) };
    }
}

/// Runs a destructor or finalizer, which must neither see nor change an exception being raised.
#[inline]
pub fn preserve(py: Python<'_>, body: impl FnOnce()) {
    let raised = PyErr::occurred(py).then(|| take(py)).flatten();
    body();
    if let Some(raised) = raised {
        // SAFETY: `take` returns only exceptions.
        unsafe { restore(raised) };
    }
}

/// Lets `body` run Python even when a script has just hit the recursion limit.
pub fn with_headroom<T>(_py: Python<'_>, body: impl FnOnce() -> T) -> T {
    const HEADROOM: c_int = 50;
    // SAFETY: the GIL is held.
    let set_limit = |limit| unsafe { ffi::Py_SetRecursionLimit(limit) };
    // SAFETY: as above.
    let limit = unsafe { ffi::Py_GetRecursionLimit() };
    set_limit(limit.saturating_add(HEADROOM));
    let result = body();
    set_limit(limit);
    result
}

/// Raises `class` in the thread with this `threading.get_ident()`.
pub fn raise_in_thread(_py: Python<'_>, thread: u64, class: &Py<PyAny>) {
    // SAFETY: the GIL is held, and CPython checks the class. The id came from a C `unsigned long`.
    unsafe { ffi::PyThreadState_SetAsyncExc(thread as c_long, class.as_ptr()) };
}

/// Makes each line on this thread raise `class` while its VM is told to stop. `None` ends that.
pub fn raise_on_each_line(_py: Python<'_>, class: Option<&Bound<'_, PyAny>>) {
    unsafe extern "C" fn trace(
        class: *mut PyObject,
        _: *mut ffi::PyFrameObject,
        event: c_int,
        _: *mut PyObject,
    ) -> c_int {
        if event != ffi::PyTrace_LINE || crate::python::limits::stopping_vm().is_none() {
            return 0;
        }
        // SAFETY: CPython passes back the class that it was given, and checks it here.
        unsafe { ffi::PyErr_SetNone(class) };
        -1
    }
    let argument = class.map_or(ptr::null_mut(), Bound::as_ptr);
    // SAFETY: the GIL is held, and CPython keeps a reference to the argument.
    unsafe { ffi::PyEval_SetTrace(class.and(Some(trace)), argument) };
}
