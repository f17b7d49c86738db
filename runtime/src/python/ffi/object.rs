//! References to Python objects, and the few operations on them that calls depend on.

use std::collections::HashMap;
use std::ffi::{c_int, c_void};
use std::hash::{BuildHasherDefault, Hasher};
use std::ptr::{self, null_mut};

use pyo3::ffi::{self, PyObject};
use pyo3::types::{PyBool, PyDict, PyFunction, PyNone, PyTuple};

use super::{interpreter, version};
use crate::binding::{Number, Peek};
use crate::python::error;
use crate::python::prelude::*;

/// An owned reference. It has the layout of a pointer, and `Option<Obj>` of a nullable one.
///
/// Its lifetime does not tie it to the GIL, so one that a VM stores must be used only while that
/// is held.
pub type Obj = Bound<'static, PyAny>;

/// A borrowed reference, as CPython passes to a slot.
pub type ObjRef<'a> = Borrowed<'a, 'static, PyAny>;

/// Checks that this thread holds the GIL. Hot paths take the token from an object or the VM instead.
pub fn py() -> Python<'static> {
    assert!(interpreter::has_gil(), "Python was used without the GIL");
    // SAFETY: it has just been checked.
    unsafe { Python::assume_attached() }
}

#[inline]
pub fn none(py: Python<'static>) -> Obj {
    PyNone::get(py).to_owned().into_any()
}

#[inline]
pub fn boolean(py: Python<'static>, value: bool) -> Obj {
    PyBool::new(py, value).to_owned().into_any()
}

/// # Safety
/// The GIL must be held, and `object` must be a new reference or null.
#[inline(always)]
pub unsafe fn nullable(object: *mut PyObject) -> Option<Obj> {
    // SAFETY: promised by the caller.
    unsafe { Obj::from_owned_ptr_or_opt(Python::assume_attached(), object) }
}

/// Takes over the result of a C API function, or the exception that it has set.
///
/// # Safety
/// The same as for [`nullable`].
#[inline]
pub unsafe fn owned(result: *mut PyObject) -> Result<Obj> {
    // SAFETY: promised by the caller.
    unsafe { nullable(result) }.ok_or_else(error::fetch)
}

/// Checks the status that a C API function returned.
#[inline]
pub fn check(status: c_int) -> Result<()> {
    (status >= 0).then_some(()).ok_or_else(error::fetch)
}

/// Wraps C API calls. PyO3's own wrappers panic when memory runs out, or when they find a Rust
/// panic as the exception. These return an error.
macro_rules! wrap {
    ($($(#[$doc:meta])* fn $name:ident($($arg:ident: $ty:ty),*) = $call:expr;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name($($arg: $ty),*) -> Result<Obj> {
            // SAFETY: each call accepts any such arguments, one of which shows that the GIL is
            // held. It returns a new reference or fails.
            unsafe { owned($call) }
        }
    )*};
}

wrap! {

    fn unsigned(_py: Python<'_>, value: u64) = ffi::PyLong_FromUnsignedLongLong(value);
    fn text(_py: Python<'_>, value: &str) =
        ffi::PyUnicode_FromStringAndSize(value.as_ptr().cast(), value.len().cast_signed());
    fn bytes(_py: Python<'_>, value: &[u8]) =
        ffi::PyBytes_FromStringAndSize(value.as_ptr().cast(), value.len().cast_signed());
    fn new_dict(_py: Python<'_>) = ffi::PyDict_New();
    fn to_tuple(iterable: &Obj) = ffi::PySequence_Tuple(iterable.as_ptr());
    fn to_int(number: &Obj) = ffi::PyNumber_Index(number.as_ptr());
    fn to_float(number: &Obj) = ffi::PyNumber_Float(number.as_ptr());
    fn to_set(iterable: &Obj) = ffi::PySet_New(iterable.as_ptr());
    fn iterate(iterable: &Obj) = ffi::PyObject_GetIter(iterable.as_ptr());
    fn read_only(dict: &Obj) = ffi::PyDictProxy_New(dict.as_ptr());
    fn iterate_by_index(sequence: &Obj) = ffi::PySeqIter_New(sequence.as_ptr());
    fn get_attribute(object: &Obj, name: &Obj) = ffi::PyObject_GetAttr(object.as_ptr(), name.as_ptr());
    /// The object's own `__dict__`, whatever its class says about that name.
    fn own_fields(object: &Obj) = ffi::PyObject_GenericGetDict(object.as_ptr(), null_mut());
}

#[inline(always)]
pub fn int(py: Python<'_>, value: i64) -> Result<Obj> {
    crate::python::fast::small_ints::int(py, value).ok_or_else(error::fetch)
}

/// A list, or with `IS_TUPLE` a tuple, of the next `len` results of `item`.
#[inline]
pub fn array<const IS_TUPLE: bool>(
    py: Python<'static>,
    len: usize,
    mut item: impl FnMut() -> Result<Obj>,
) -> Result<Obj> {
    if IS_TUPLE && len == 0 {
        return Ok(PyTuple::empty(py).into_any());
    }
    let len = isize::try_from(len).map_err(crate::Error::new)?;
    let new = if IS_TUPLE {
        ffi::PyTuple_New
    } else {
        ffi::PyList_New
    };
    let set = if IS_TUPLE {
        ffi::PyTuple_SET_ITEM
    } else {
        ffi::PyList_SET_ITEM
    };
    // SAFETY: each item is set once. The object is hidden from the collector meanwhile, so no
    // finalizer can find it unfinished. Freeing it unfinished is allowed.
    unsafe {
        let array = owned(new(len))?;
        ffi::PyObject_GC_UnTrack(array.as_ptr().cast());
        for index in 0..len {
            set(array.as_ptr(), index, item()?.into_ptr());
        }
        ffi::PyObject_GC_Track(array.as_ptr().cast());
        Ok(array)
    }
}

/// A list of numbers. Making one runs no collection, so nothing can find the list unfinished.
#[inline]
pub fn numbers(py: Python<'static>, mut all: impl ExactSizeIterator<Item = Number>) -> Result<Obj> {
    let len = all.len().cast_signed();
    // SAFETY: each item is set once. Freeing the list unfinished is allowed.
    unsafe {
        let list = owned(ffi::PyList_New(len))?;
        for index in 0..len {
            let item = match all.next() {
                Some(Number::Bool(it)) => boolean(py, it),
                Some(Number::Int(it)) => int(py, it)?,
                Some(Number::Float(it)) => owned(ffi::PyFloat_FromDouble(it))?,
                None => none(py),
            };
            ffi::PyList_SET_ITEM(list.as_ptr(), index, item.into_ptr());
        }
        Ok(list)
    }
}

/// The value of an `int` of any size.
pub fn integer(int: &Obj) -> Peek<'static> {
    let (int, mut overflow) = (int.as_ptr(), 0);
    // SAFETY: these accept any live object.
    unsafe {
        let number = ffi::PyLong_AsLongLongAndOverflow(int, &raw mut overflow);
        if overflow == 0 {
            return Peek::Int(number);
        }
        let succeeded = || {
            let fine = ffi::PyErr_Occurred().is_null();
            ffi::PyErr_Clear();
            fine
        };
        let exact = Some(ffi::PyLong_AsUnsignedLongLong(int)).filter(|_| succeeded());
        let nearest = Some(ffi::PyLong_AsDouble(int)).filter(|_| succeeded());
        let infinity = f64::INFINITY * f64::from(overflow);
        Peek::Big(exact, nearest.unwrap_or(infinity))
    }
}

/// The lowest 64 bits of an `int`, or `None` for anything else.
pub fn low_bits(object: &Obj) -> Option<u64> {
    let int = object.cast::<pyo3::types::PyInt>().ok()?;
    // SAFETY: this cannot fail for an `int`.
    Some(unsafe { ffi::PyLong_AsUnsignedLongLongMask(int.as_ptr()) })
}

/// The result of `__index__`, clamped to the range of `isize`. `None` if there is no such method.
pub fn as_index(object: &Obj) -> Option<Result<isize>> {
    // SAFETY: the object is alive, and -1 is an error only with an exception set.
    (unsafe { ffi::PyIndex_Check(object.as_ptr()) } != 0).then(|| unsafe {
        match ffi::PyNumber_AsSsize_t(object.as_ptr(), null_mut()) {
            -1 if !ffi::PyErr_Occurred().is_null() => Err(error::fetch()),
            number => Ok(number),
        }
    })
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
    tuple.cast::<PyTuple>().map_or(&[], |it| it.as_slice())
}

/// An interned string, which CPython's attribute cache needs.
pub fn name(value: &str) -> Result<Obj> {
    let mut name = text(py(), value)?.into_ptr();
    // SAFETY: it is a plain `str`, and the call leaves an owned reference in its place.
    unsafe {
        ffi::PyUnicode_InternInPlace(&raw mut name);
        owned(name)
    }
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
        #[cfg(not(Py_3_14))]
        if ffi::PyUnicode_IS_COMPACT_ASCII(object.as_ptr()) != 0 {
            let (text, len) = (
                ffi::PyUnicode_DATA(object.as_ptr()),
                ffi::PyUnicode_GET_LENGTH(object.as_ptr()),
            );
            let bytes = std::slice::from_raw_parts(text.cast(), len.cast_unsigned());
            return Some(std::str::from_utf8_unchecked(bytes));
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

/// The wrapper of `object` in `vm`, if that is rooted.
#[inline(always)]
pub fn rooted_wrapper(vm: &Interp, object: &crate::handle::Raw) -> Option<Obj> {
    let wrapper = object.rooted_wrapper(vm.state.id)?;
    // SAFETY: this VM gave the address as it rooted the wrapper, and the root is a reference.
    Some(unsafe { Obj::from_borrowed_ptr(vm.py, wrapper.as_ptr().cast()) })
}

/// The same, for the script half that the core has just passed to `vm`.
#[inline(always)]
pub(in crate::python) fn rooted_half(vm: &Interp, half: crate::binding::RootedHalf<'_>) -> Obj {
    // SAFETY: as above.
    unsafe { Obj::from_borrowed_ptr(vm.py, half.address().as_ptr().cast()) }
}

/// How many references it has.
#[inline]
pub fn count(object: &Obj) -> isize {
    // SAFETY: the object is alive.
    unsafe { ffi::Py_REFCNT(object.as_ptr()) }
}

/// What the object's class has under `name`. It runs no descriptor.
#[inline]
pub fn class_member(object: &Obj, name: &Obj) -> Option<Obj> {
    // Hashing or comparing a name can run a script, which may give the object another class.
    let class = object.get_type();
    // SAFETY: it returns a borrowed reference or null, and sets no exception.
    unsafe {
        let found = version::_PyType_Lookup(class.as_type_ptr(), name.as_ptr());
        Obj::from_borrowed_ptr_or_opt(object.py(), found)
    }
}

/// Whether its class has neither `__getattr__` nor `__getattribute__`.
#[inline(always)]
pub fn has_plain_lookup(object: &Obj) -> bool {
    let plain: ffi::getattrofunc = ffi::PyObject_GenericGetAttr;
    // SAFETY: an object keeps its type alive.
    let lookup = unsafe { (*object.get_type_ptr()).tp_getattro };
    lookup.is_some_and(|it| ptr::fn_addr_eq(it, plain))
}

/// The value under `key` in a dict.
pub fn entry_of(dict: &Obj, key: &Obj) -> Option<Obj> {
    let (dict, key) = (dict.as_ptr(), key.as_ptr());
    // SAFETY: it checks for a dict, returns a borrowed reference or null, and sets no exception.
    unsafe { nullable(ffi::Py_XNewRef(ffi::PyDict_GetItem(dict, key))) }
}

pub fn set_entry(dict: &Obj, key: &Obj, value: &Obj) -> Result<()> {
    // SAFETY: all three are alive, and it checks for a dict.
    check(unsafe { ffi::PyDict_SetItem(dict.as_ptr(), key.as_ptr(), value.as_ptr()) })
}

/// The keys and values of a dict. Unlike PyO3's iterator, it does not panic if the dict changes.
pub fn entries(dict: &Bound<'static, PyDict>) -> impl Iterator<Item = [Obj; 2]> {
    let (mut at, mut key, mut value) = (0, null_mut(), null_mut());
    // SAFETY: it checks the position against the dict as it is now, and gives borrowed references.
    std::iter::from_fn(move || unsafe {
        (ffi::PyDict_Next(dict.as_ptr(), &raw mut at, &raw mut key, &raw mut value) != 0)
            .then(|| [key, value].map(|it| Obj::from_borrowed_ptr(dict.py(), it)))
    })
}

/// Python's `object.__getattribute__`. `None` means that an exception is set.
pub fn plain_attribute(object: &Obj, name: &Obj) -> Option<Obj> {
    // SAFETY: both are alive, and it returns a new reference or fails.
    unsafe { nullable(ffi::PyObject_GenericGetAttr(object.as_ptr(), name.as_ptr())) }
}

/// Reads an attribute, or returns `None` for an `AttributeError`.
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
    get_attribute(object, &text(object.py(), name)?)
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
        // A script's function needs none of the checks that `PyObject_Vectorcall` adds.
        let own = (ffi::PyFunction_Check(function) != 0)
            .then(|| (*function.cast::<ffi::PyFunctionObject>()).vectorcall);
        owned(match own.flatten() {
            Some(entry) => entry(function, first, args.len(), null_mut()),
            None => {
                std::hint::cold_path();
                ffi::PyObject_Vectorcall(function, first, args.len(), null_mut())
            }
        })
    }
}

/// The same as [`call`], but it discards any exception without looking at it.
pub fn try_call(function: &Obj, args: &[Obj]) -> Option<Obj> {
    let (function, first) = (function.as_ptr(), args.as_ptr().cast());
    // SAFETY: as in `call`.
    unsafe {
        let result = ffi::PyObject_Vectorcall(function, first, args.len(), null_mut());
        ffi::PyErr_Clear();
        nullable(result)
    }
}

/// Calls the attribute `name` of `object`.
pub fn call_member(object: &Obj, name: &str, args: &[Obj]) -> Result<Obj> {
    call(&member(object, name)?, args)
}

/// Calls the method `name` of `args[0]`, without making a bound method.
#[inline]
pub fn call_method(name: &Obj, args: &[Obj]) -> Result<Obj> {
    assert!(!args.is_empty(), "a method has a receiver");
    let (name, first, len) = (name.as_ptr(), args.as_ptr().cast(), args.len());
    // SAFETY: as in `call`.
    unsafe { owned(ffi::PyObject_VectorcallMethod(name, first, len, null_mut())) }
}

/// Whether it is a generator, a coroutine or an async generator.
pub fn is_suspended(object: &Obj) -> bool {
    let it = object.as_ptr();
    // SAFETY: the object is alive.
    unsafe {
        ffi::PyGen_CheckExact(it) + ffi::PyCoro_CheckExact(it) + ffi::PyAsyncGen_CheckExact(it) != 0
    }
}

/// Gives a function other cells, which Python code cannot do.
///
/// # Safety
/// The function must not run until it has code whose free variables match the cells. Its only
/// caller, `Reload.give` in `glue/reload.py`, sets that code next.
#[pyfunction]
pub unsafe fn set_closure(
    function: &Bound<'_, PyFunction>,
    cells: &Bound<'_, PyAny>,
) -> PyResult<()> {
    // SAFETY: it checks that `cells` is a tuple or `None`, and the caller promises the rest.
    let status = unsafe { ffi::PyFunction_SetClosure(function.as_ptr(), cells.as_ptr()) };
    Ok(check(status)?)
}

/// Whether Python's collector tracks the object. One that it does not track is in no cycle.
pub fn is_tracked(object: &Obj) -> bool {
    // SAFETY: the object is alive.
    unsafe { ffi::PyObject_GC_IsTracked(object.as_ptr()) != 0 }
}

/// Adds all that a tracked object refers to, as `gc.get_referents` does. It runs no script.
pub fn push_referents(object: &Obj, found: &mut Vec<Obj>) {
    unsafe extern "C" fn push(object: *mut PyObject, found: *mut c_void) -> c_int {
        // SAFETY: `found` is the vector below, and the object is alive or null.
        unsafe { (*found.cast::<Vec<Obj>>()).extend(nullable(ffi::Py_XNewRef(object))) };
        0
    }
    // SAFETY: a tracked object may be traversed at any time.
    unsafe {
        if let Some(traverse) = (*object.get_type_ptr())
            .tp_traverse
            .filter(|_| is_tracked(object))
        {
            traverse(object.as_ptr(), push, ptr::from_mut(found).cast());
        }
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
