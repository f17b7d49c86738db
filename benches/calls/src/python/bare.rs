//! The floor: a C function that checks nothing.

use pyo3::ffi;
use pyo3::prelude::*;

unsafe extern "C" fn add(
    _module: *mut ffi::PyObject,
    args: *mut *mut ffi::PyObject,
    _count: ffi::Py_ssize_t,
) -> *mut ffi::PyObject {
    // SAFETY: its only caller, in `cases.py`, passes two integers.
    unsafe { ffi::PyLong_FromLong(ffi::PyLong_AsLong(*args) + ffi::PyLong_AsLong(*args.add(1))) }
}

pub fn module(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    let module = PyModule::new(py, "game")?;
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: c"add".as_ptr(),
        ml_meth: ffi::PyMethodDefPointer {
            PyCFunctionFast: add,
        },
        ml_flags: ffi::METH_FASTCALL,
        ml_doc: std::ptr::null(),
    }));
    // SAFETY: the definition is never freed, and the call gives a new reference or an error.
    let add = unsafe {
        Bound::from_owned_ptr_or_err(py, ffi::PyCFunction_New(definition, module.as_ptr()))
    }?;
    module.add("add", add)?;
    Ok(module)
}
