//! References to Python objects, and the few operations on them that calls depend on.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ptr;

use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::types::{PyAnyMethods, PyTypeMethods};
use pyo3::{Borrowed, Bound, PyAny, Python};

use super::version;
use crate::Result;
use crate::python::error;

/// An owned reference. It has the layout of a pointer, and `Option<Obj>` of a nullable one.
pub type Obj = Bound<'static, PyAny>;

/// A borrowed reference, as CPython passes to a slot.
pub type Lent<'a> = Borrowed<'a, 'static, PyAny>;

#[inline]
pub fn py() -> Python<'static> {
    // SAFETY: all of this module's code runs with the GIL held, and the token never leaves it.
    unsafe { Python::assume_attached() }
}

/// Tells the compiler that the path which calls this is not the usual one.
#[cold]
#[inline(always)]
pub fn rarely() {}

#[inline]
pub fn none() -> Obj {
    pyo3::types::PyNone::get(py()).to_owned().into_any()
}

pub fn not_implemented() -> Obj {
    pyo3::types::PyNotImplemented::get(py())
        .to_owned()
        .into_any()
}

#[inline]
pub fn boolean(value: bool) -> Obj {
    pyo3::types::PyBool::new(py(), value).to_owned().into_any()
}

/// Takes over the result of a C API function.
///
/// # Safety
/// `result` must be a new reference, or null with an exception set.
#[inline]
pub unsafe fn owned(result: *mut PyObject) -> Result<Obj> {
    // SAFETY: promised by the caller.
    unsafe { Obj::from_owned_ptr_or_opt(py(), result) }.ok_or_else(error::fetch)
}

/// Checks the status that a C API function returned.
#[inline]
pub fn check(status: std::ffi::c_int) -> Result<()> {
    if status < 0 {
        Err(error::fetch())
    } else {
        Ok(())
    }
}

/// # Safety
/// `first` must point to `len` objects that stay alive and in place for `'a`.
#[inline]
pub unsafe fn slice<'a>(first: *const *mut PyObject, len: usize) -> &'a [Obj] {
    // CPython may pass null for no objects.
    let first = if first.is_null() {
        ptr::dangling()
    } else {
        first
    };
    // SAFETY: an `Obj` is a transparent pointer.
    unsafe { std::slice::from_raw_parts(first.cast(), len) }
}

/// The items of a tuple. Anything else has none.
#[inline]
pub fn tuple_items(tuple: &Obj) -> &[Obj] {
    // SAFETY: a tuple never changes, and holds its items.
    unsafe {
        if ffi::PyTuple_Check(tuple.as_ptr()) == 0 {
            return &[];
        }
        let items = &raw const (*tuple.as_ptr().cast::<ffi::PyTupleObject>()).ob_item;
        slice(
            items.cast(),
            ffi::PyTuple_GET_SIZE(tuple.as_ptr()).cast_unsigned(),
        )
    }
}

#[inline]
pub fn text(value: &str) -> Result<Obj> {
    // SAFETY: the pointer and length are those of valid UTF-8.
    unsafe {
        owned(ffi::PyUnicode_FromStringAndSize(
            value.as_ptr().cast(),
            value.len().cast_signed(),
        ))
    }
}

/// A string that CPython's attribute cache accepts.
pub fn name(value: &str) -> Obj {
    pyo3::types::PyString::intern(py(), value).into_any()
}

/// The contents of a `str`. `None` for anything else, and for one with lone surrogates.
#[inline]
pub fn as_text(object: &Obj) -> Option<&str> {
    let mut len = 0;
    // SAFETY: the string keeps its UTF-8 form for as long as it lives.
    unsafe {
        if ffi::PyUnicode_Check(object.as_ptr()) == 0 {
            return None;
        }
        let bytes = ffi::PyUnicode_AsUTF8AndSize(object.as_ptr(), &raw mut len);
        if bytes.is_null() {
            ffi::PyErr_Clear();
            return None;
        }
        let bytes = std::slice::from_raw_parts(bytes.cast(), len.cast_unsigned());
        Some(std::str::from_utf8_unchecked(bytes))
    }
}

/// How many references it has.
#[inline]
pub fn count(object: &Obj) -> isize {
    // SAFETY: the object is alive.
    unsafe { ffi::Py_REFCNT(object.as_ptr()) }
}

#[inline]
pub fn type_of(object: &Obj) -> *mut PyTypeObject {
    // SAFETY: the object is alive.
    unsafe { ffi::Py_TYPE(object.as_ptr()) }
}

/// What the object's class has under `name`. It runs no descriptor.
#[inline]
pub fn class_member(object: &Obj, name: &Obj) -> Option<Obj> {
    // Hashing or comparing a name can run a script, which may give the object another class.
    let class = object.get_type();
    // SAFETY: it returns a borrowed reference or null, and sets no exception.
    unsafe {
        let found = version::_PyType_Lookup(class.as_type_ptr(), name.as_ptr());
        Obj::from_borrowed_ptr_or_opt(py(), found)
    }
}

/// Whether its class has neither `__getattr__` nor `__getattribute__`.
#[inline(always)]
pub fn has_plain_lookup(object: &Obj) -> bool {
    let plain: ffi::getattrofunc = ffi::PyObject_GenericGetAttr;
    // SAFETY: an object keeps its type alive.
    let lookup = unsafe { (*type_of(object)).tp_getattro };
    lookup.is_some_and(|it| ptr::fn_addr_eq(it, plain))
}

/// The object's own `__dict__`, whatever its class says about that name.
pub fn own_fields(object: &Obj) -> Result<Obj> {
    // SAFETY: it returns a new reference, or fails for an object without a dict.
    unsafe {
        owned(ffi::PyObject_GenericGetDict(
            object.as_ptr(),
            ptr::null_mut(),
        ))
    }
}

/// The value under `key` in a dict.
pub fn entry_of(dict: &Obj, key: &Obj) -> Option<Obj> {
    // SAFETY: it checks for a dict, returns a borrowed reference or null, and sets no exception.
    unsafe { Obj::from_borrowed_ptr_or_opt(py(), ffi::PyDict_GetItem(dict.as_ptr(), key.as_ptr())) }
}

/// Reads an attribute, or gives `None` for an `AttributeError`.
#[inline]
pub fn attribute(object: &Obj, name: &Obj) -> Result<Option<Obj>> {
    // SAFETY: both are alive, and the result is a new reference or null with an exception set.
    unsafe {
        let value = ffi::PyObject_GetAttr(object.as_ptr(), name.as_ptr());
        if value.is_null() && ffi::PyErr_ExceptionMatches(ffi::PyExc_AttributeError) != 0 {
            ffi::PyErr_Clear();
            return Ok(None);
        }
        owned(value).map(Some)
    }
}

/// Reads an attribute. PyO3's `getattr` panics when there is no memory for the name.
pub fn member(object: &Obj, name: &str) -> Result<Obj> {
    let name = text(name)?;
    // SAFETY: both are alive, and it returns a new reference or fails.
    unsafe { owned(ffi::PyObject_GetAttr(object.as_ptr(), name.as_ptr())) }
}

pub fn set_attribute(object: &Obj, name: &Obj, value: &Obj) -> Result<()> {
    // SAFETY: all three are alive.
    check(unsafe { ffi::PyObject_SetAttr(object.as_ptr(), name.as_ptr(), value.as_ptr()) })
}

/// Calls a function. Unlike PyO3's `call`, it treats a hand-written function's panic as an error.
#[inline(always)]
pub fn call(function: &Obj, args: &[Obj]) -> Result<Obj> {
    let (function, first) = (function.as_ptr(), args.as_ptr().cast());
    // SAFETY: an `Obj` is a transparent pointer, and the callee leaves the array alone.
    unsafe {
        // The result of a script's function needs none of the checks that `PyObject_Vectorcall` adds.
        let own = (ffi::PyFunction_Check(function) != 0)
            .then(|| (*function.cast::<ffi::PyFunctionObject>()).vectorcall);
        owned(match own.flatten() {
            Some(entry) => entry(function, first, args.len(), ptr::null_mut()),
            None => {
                rarely();
                ffi::PyObject_Vectorcall(function, first, args.len(), ptr::null_mut())
            }
        })
    }
}

/// Calls the method `name` of `this`, whose place is at the start of `args`.
#[inline]
pub fn call_method(name: &Obj, args: &[Obj]) -> Result<Obj> {
    assert!(!args.is_empty(), "a method has a receiver");
    let (name, first) = (name.as_ptr(), args.as_ptr().cast());
    // SAFETY: as in `call`.
    unsafe {
        owned(ffi::PyObject_VectorcallMethod(
            name,
            first,
            args.len(),
            ptr::null_mut(),
        ))
    }
}

/// A map whose keys are addresses.
pub type ByAddress<V> = HashMap<usize, V, BuildHasherDefault<AddressHasher>>;

#[inline]
pub fn address<T>(table: &T) -> usize {
    ptr::from_ref(table).addr()
}

#[derive(Default)]
pub struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes
            .iter()
            .for_each(|&byte| self.write_usize(self.0 as usize ^ usize::from(byte)));
    }

    #[inline]
    fn write_usize(&mut self, address: usize) {
        self.0 = (address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0.rotate_left(26)
    }
}
