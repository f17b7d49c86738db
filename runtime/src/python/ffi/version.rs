//! What differs between versions of CPython, and the functions that `pyo3::ffi` leaves out.

use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::ffi::{self, PyObject, PyTypeObject};

use crate::python::prelude::*;

/// On Windows, PyO3 imports straight from the DLL and links no import library, so these must too.
/// `build.rs` sets the two `pyo3_` conditions, as the build script of `pyo3-ffi` does for itself.
macro_rules! link_to {
    ($($dll:literal)*) => {
        $(
            #[cfg_attr(all(pyo3_dll = $dll, not(target_arch = "x86")), link(name = $dll, kind = "raw-dylib"))]
            #[cfg_attr(
                all(pyo3_dll = $dll, target_arch = "x86"),
                link(name = $dll, kind = "raw-dylib", import_name_type = "undecorated")
            )]
        )*
        unsafe extern "C" {
            static mut PyMethod_Type: PyTypeObject;
            #[cfg(all(feature = "debugger", not(Py_3_12)))]
            #[cfg_attr(all(pyo3_use_raw_dylib, target_arch = "x86"), link_name = "__PyEval_SetTrace")]
            pub fn _PyEval_SetTrace(
                thread: *mut pyo3::ffi::PyThreadState,
                function: Option<pyo3::ffi::Py_tracefunc>,
                argument: *mut PyObject,
            ) -> std::ffi::c_int;
            pub fn PyMethod_New(function: *mut PyObject, this: *mut PyObject) -> *mut PyObject;
            fn PyMethod_Function(method: *mut PyObject) -> *mut PyObject;
            fn PyMethod_Self(method: *mut PyObject) -> *mut PyObject;
            // On x86, `undecorated` strips one leading underscore.
            #[cfg_attr(all(pyo3_use_raw_dylib, target_arch = "x86"), link_name = "__PyType_Lookup")]
            pub fn _PyType_Lookup(ty: *mut PyTypeObject, name: *mut PyObject) -> *mut PyObject;
            #[cfg_attr(all(pyo3_use_raw_dylib, target_arch = "x86"), link_name = "__PyObject_GetDictPtr")]
            pub fn _PyObject_GetDictPtr(of: *mut PyObject) -> *mut *mut PyObject;
            #[cfg(not(Py_3_14))]
            #[cfg_attr(all(pyo3_use_raw_dylib, target_arch = "x86"), link_name = "__PyObject_GetMethod")]
            fn _PyObject_GetMethod(of: *mut PyObject, name: *mut PyObject, found: *mut *mut PyObject) -> i32;
            #[cfg(Py_3_14)]
            fn PyUnstable_ThreadState_SetStackProtection(of: *mut ffi::PyThreadState, bottom: *mut u8, size: usize) -> i32;
            #[cfg(Py_3_14)]
            fn PyUnstable_ThreadState_ResetStackProtection(of: *mut ffi::PyThreadState);
        }
    };
}

link_to!(
    "python310" "python311" "python312" "python313" "python314" "python315"
    "python310_d" "python311_d" "python312_d" "python313_d" "python314_d" "python315_d"
);

/// From 3.14, CPython stops runaway recursion by the stack's address, so it must be told when it
/// runs on one of our stacks. This holds what it had been told before, if that has changed.
pub struct OuterStack(#[cfg(Py_3_14)] Option<Option<(usize, usize)>>);

impl OuterStack {
    #[inline(always)]
    pub(super) fn enter() -> Self {
        Self(
            #[cfg(Py_3_14)]
            tell_stack(crate::sys::stack::own_bounds()),
        )
    }

    #[inline(always)]
    pub(super) fn restore(&self) {
        #[cfg(Py_3_14)]
        self.0.map(tell_stack);
    }
}

/// `None` stands for the thread's own stack. Returns the earlier bounds if they were different.
#[cfg(Py_3_14)]
#[inline]
fn tell_stack(bounds: Option<(usize, usize)>) -> Option<Option<(usize, usize)>> {
    let earlier = super::LOCALS.with(|it| it.stack_bounds.replace(bounds));
    (earlier != bounds).then(|| {
        // SAFETY: the state is this thread's own, and every stack of ours is above the least size.
        unsafe {
            match (ffi::PyGILState_GetThisThreadState(), bounds) {
                (thread, _) if thread.is_null() => {}
                (thread, Some((bottom, size))) => {
                    _ = PyUnstable_ThreadState_SetStackProtection(thread, bottom as _, size)
                }
                (thread, None) => PyUnstable_ThreadState_ResetStackProtection(thread),
            }
        }
        earlier
    })
}

/// The number that CPython renews whenever the type or a base changes, if it has one.
#[inline(always)]
pub fn of_type(ty: &Bound<'_, pyo3::types::PyType>) -> Option<std::ffi::c_uint> {
    let ty = ty.as_type_ptr();
    // SAFETY: it is a live type.
    let (version, flags) = unsafe { ((*ty).tp_version_tag, (*ty).tp_flags) };
    let is_valid = cfg!(Py_3_13) || flags & ffi::Py_TPFLAGS_VALID_VERSION_TAG != 0;
    // In 3.10, `sys._clear_type_cache()` starts the numbers again.
    (cfg!(Py_3_11) && is_valid && version != 0).then_some(version)
}

/// The function and the receiver of a bound method.
pub fn bound_method(object: &Obj) -> Option<[ObjRef<'_>; 2]> {
    // SAFETY: the parts are read only from a method, which holds them and never changes.
    (object.get_type_ptr() == &raw mut PyMethod_Type).then(|| unsafe {
        [PyMethod_Function, PyMethod_Self]
            .map(|part| ObjRef::from_ptr(object.py(), part(object.as_ptr())))
    })
}

/// Whether `int`s have the private layout that [`read_digit`] expects.
static INT_LAYOUT_IS_KNOWN: AtomicBool = AtomicBool::new(false);

/// Turns [`small_int`] on if it reads some sample numbers correctly, and says whether it did.
pub fn check_int_layout(py: Python<'static>) -> Result<bool> {
    // SAFETY: the type is static.
    let mut is_known = !cfg!(Py_3_15) && unsafe { ffi::PyLong_Type.tp_itemsize } == 4;
    const LIMIT: i32 = 1 << 30;
    for number in [0, 1, -1, 1000, LIMIT - 1, 1 - LIMIT, LIMIT, -LIMIT] {
        let int = object::int(py, number.into())?;
        let expected = (number.abs() < LIMIT).then_some(number);
        // SAFETY: it is an `int`, and its digits have four bytes.
        is_known = is_known && unsafe { read_digit(int.as_ptr()) } == expected;
    }
    INT_LAYOUT_IS_KNOWN.store(is_known, Ordering::Relaxed);
    Ok(is_known)
}

/// The value of an `int` that has at most one digit, which is below 2^30.
#[inline(always)]
pub fn small_int(object: &Obj) -> Option<i32> {
    let is_int = object.is_exact_instance_of::<pyo3::types::PyInt>();
    // SAFETY: its type and the layout have been checked.
    (is_int && INT_LAYOUT_IS_KNOWN.load(Ordering::Relaxed))
        .then(|| unsafe { read_digit(object.as_ptr()) })?
}

/// # Safety
/// The object must be a live `int`, whose digits have four bytes.
#[inline(always)]
unsafe fn read_digit(object: *mut PyObject) -> Option<i32> {
    /// As in `longintrepr.h`.
    #[repr(C)]
    struct Int {
        base: PyObject,
        /// The number of digits, and the sign.
        tag: isize,
        digit: i32,
    }
    let int = object.cast::<Int>();
    // SAFETY: the digit is read only from a number that has one.
    unsafe {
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
        std::hint::cold_path();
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
        Some((object::nullable(found)?, is_unbound))
    }
}
