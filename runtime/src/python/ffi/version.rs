//! What differs between versions of CPython, and the functions that `pyo3::ffi` leaves out.

use pyo3::ffi::{self, PyObject, PyTypeObject};

use super::object::{Obj, py, rarely};

unsafe extern "C" {
    pub static mut PyMethod_Type: PyTypeObject;
    pub fn PyMethod_New(function: *mut PyObject, this: *mut PyObject) -> *mut PyObject;
    pub fn PyMethod_Function(method: *mut PyObject) -> *mut PyObject;
    pub fn PyMethod_Self(method: *mut PyObject) -> *mut PyObject;
    pub fn _PyType_Lookup(ty: *mut PyTypeObject, name: *mut PyObject) -> *mut PyObject;
    #[cfg_attr(not(Py_3_13), link_name = "_PyThreadState_UncheckedGet")]
    pub fn PyThreadState_GetUnchecked() -> *mut ffi::PyThreadState;
}

/// The value of an `int` that has at most one digit, which is below 2^30.
///
/// # Safety
/// The object must be a live `int`.
#[inline(always)]
pub unsafe fn small_int(object: *mut PyObject) -> Option<i32> {
    /// As in `longintrepr.h`.
    #[repr(C)]
    struct Int {
        base: PyObject,
        /// The number of digits, and the sign.
        tag: isize,
        digit: i32,
    }
    let int = object.cast::<Int>();
    // SAFETY: the digit is read only where it has this size, and from a number that has one.
    unsafe {
        if cfg!(Py_3_15) || (*ffi::Py_TYPE(object)).tp_itemsize != 4 {
            return None;
        }
        let (zero, positive, negative) = if cfg!(Py_3_12) {
            (1, 8, 10)
        } else {
            (0, 1, -1)
        };
        // From 3.14, this bit marks the small numbers that are never freed.
        let tag = (*int).tag & if cfg!(Py_3_14) { !4 } else { !0 };
        if tag == positive {
            return Some((*int).digit);
        }
        rarely();
        if tag == negative {
            Some(-(*int).digit)
        } else {
            (tag == zero).then_some(0)
        }
    }
}

/// Reads an attribute that is about to be called, and says whether it is a function that still
/// needs `object` as its first argument. `None` means that an exception is set.
#[inline(always)]
pub fn method(object: &Obj, name: &Obj) -> Option<(Obj, bool)> {
    #[cfg(not(Py_3_14))]
    unsafe extern "C" {
        fn _PyObject_GetMethod(
            object: *mut PyObject,
            name: *mut PyObject,
            found: *mut *mut PyObject,
        ) -> std::ffi::c_int;
    }
    let (object, name) = (object.as_ptr(), name.as_ptr());
    // SAFETY: both are alive, and each call gives a new reference or fails.
    unsafe {
        #[cfg(not(Py_3_14))]
        let (found, is_unbound) = {
            let mut found = std::ptr::null_mut();
            let is_unbound = _PyObject_GetMethod(object, name, &raw mut found) != 0;
            (found, is_unbound)
        };
        #[cfg(Py_3_14)]
        let (found, is_unbound) = (ffi::PyObject_GetAttr(object, name), false);
        Some((Obj::from_owned_ptr_or_opt(py(), found)?, is_unbound))
    }
}

/// Takes the exception that is being raised, with its traceback attached.
#[cfg(Py_3_12)]
pub fn take_exception() -> Option<Obj> {
    // SAFETY: it returns a new reference or null.
    unsafe { Obj::from_owned_ptr_or_opt(py(), ffi::PyErr_GetRaisedException()) }
}

/// Takes the exception that is being raised, with its traceback attached.
#[cfg(not(Py_3_12))]
pub fn take_exception() -> Option<Obj> {
    let [mut kind, mut value, mut traceback] = [std::ptr::null_mut(); 3];
    // SAFETY: each of the three is null or a new reference, which is released or returned.
    unsafe {
        ffi::PyErr_Fetch(&raw mut kind, &raw mut value, &raw mut traceback);
        ffi::PyErr_NormalizeException(&raw mut kind, &raw mut value, &raw mut traceback);
        if !value.is_null() && !traceback.is_null() {
            ffi::PyException_SetTraceback(value, traceback);
        }
        ffi::Py_XDECREF(kind);
        ffi::Py_XDECREF(traceback);
        Obj::from_owned_ptr_or_opt(py(), value)
    }
}

/// The inverse of [`take_exception`].
#[cfg(Py_3_12)]
pub fn restore_exception(exception: Obj) {
    // SAFETY: it takes over the reference.
    unsafe { ffi::PyErr_SetRaisedException(exception.into_ptr()) }
}

/// The inverse of [`take_exception`].
#[cfg(not(Py_3_12))]
pub fn restore_exception(exception: Obj) {
    let value = exception.into_ptr();
    // SAFETY: `value` is an exception, and `PyErr_Restore` takes over three new references.
    unsafe {
        let traceback = ffi::PyException_GetTraceback(value);
        ffi::PyErr_Restore(ffi::PyObject_Type(value), value, traceback);
    }
}
