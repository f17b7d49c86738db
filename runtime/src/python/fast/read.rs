//! The commonest values, read in place.

use pyo3::ffi::{self, PyObject};

use crate::binding::{Convert, FastRead, Scalar};
use crate::python::ffi::layout::Shell;
use crate::python::ffi::object::{Obj, py};
use crate::python::ffi::{object, version};
use crate::python::vm::Interp;

/// A value that something else keeps alive, and the VM whose natives it may be one of.
#[derive(Clone, Copy)]
pub struct Seen<'a>(*mut PyObject, Option<&'a Interp>);

impl<'a> Seen<'a> {
    #[inline(always)]
    pub fn new(object: &'a Obj, vm: &'a Interp) -> Self {
        Self(object.as_ptr(), Some(vm))
    }

    /// For a reader that wants no struct.
    #[inline(always)]
    pub fn scalar(object: &'a Obj) -> Self {
        Self(object.as_ptr(), None)
    }

    #[inline(always)]
    fn small_int(self) -> Option<i32> {
        // SAFETY: the object is alive, and is read only if it is an `int`.
        unsafe { (ffi::PyLong_CheckExact(self.0) != 0).then(|| version::small_int(self.0))? }
    }
}

impl FastRead for Seen<'_> {
    #[inline(always)]
    fn as_bool(self) -> Option<bool> {
        // SAFETY: the object is alive.
        unsafe { (ffi::PyBool_Check(self.0) != 0).then(|| self.0 == ffi::Py_True()) }
    }

    #[inline(always)]
    fn as_int(self) -> Option<i64> {
        self.small_int().map(i64::from)
    }

    #[inline(always)]
    fn as_float(self) -> Option<f64> {
        // SAFETY: the object is alive, and is read only if it is a `float`.
        if unsafe { ffi::PyFloat_CheckExact(self.0) } != 0 {
            // SAFETY: as above.
            return Some(unsafe { ffi::PyFloat_AS_DOUBLE(self.0) });
        }
        object::rarely();
        self.small_int().map(f64::from)
    }

    #[inline(always)]
    fn as_struct<T: Clone + 'static>(self) -> Option<T> {
        // SAFETY: the object is alive. The count outlasts whatever the user's `clone` does.
        let object = unsafe { Obj::from_borrowed_ptr(py(), self.0) };
        Shell::flat(&object, self.1?)?.copy()
    }
}

/// The elements of a list or tuple of at most `bound` simple values.
pub fn items<K, T: Convert<K>>(sequence: &Obj, vm: &Interp, bound: usize) -> Option<Vec<T>> {
    let list = sequence.as_ptr();
    // SAFETY: the object is alive.
    if unsafe { ffi::PyList_Check(list) } == 0 {
        let items = object::tuple_items(sequence);
        return gather(items.len(), bound, |at| {
            T::read_fast(Seen::new(&items[at], vm))
        });
    }
    // SAFETY: it is a list.
    let size = || unsafe { ffi::PyList_GET_SIZE(list) }.cast_unsigned();
    let len = size();
    if Scalar::is::<T>() {
        // SAFETY: nothing that could change the list runs meanwhile.
        let items = unsafe { object::slice((*list.cast::<ffi::PyListObject>()).ob_item, len) };
        return gather(len, bound, |at| T::read_fast(Seen::new(&items[at], vm)));
    }
    gather(len, bound, |at| {
        // SAFETY: the list still has `len` items, unless a user's `clone` has changed it.
        let item = (size() == len).then(|| unsafe { ffi::PyList_GET_ITEM(list, at.cast_signed()) });
        T::read_fast(Seen(item?, Some(vm)))
    })
}

#[inline(always)]
fn gather<T>(len: usize, bound: usize, read: impl Fn(usize) -> Option<T>) -> Option<Vec<T>> {
    if bound != 0 && len > bound {
        return None;
    }
    crate::sys::allocator::ensure_room(len.saturating_mul(size_of::<T>())).ok()?;
    let mut elements = Vec::new();
    elements.try_reserve_exact(len).ok()?;
    for (at, place) in elements.spare_capacity_mut()[..len].iter_mut().enumerate() {
        // What is quick to read has no destructor, so giving up here leaks nothing.
        place.write(read(at)?);
    }
    // SAFETY: that many have just been written.
    unsafe { elements.set_len(len) };
    Some(elements)
}
