//! The commonest values, read in place.

use pyo3::ffi;
use pyo3::types::{PyBool, PyFloat, PyList};

use crate::binding::{Convert, FastRead, Scalar};
use crate::python::ffi::version;
use crate::python::prelude::*;

/// A borrowed value, and the VM whose inline structs it may be read as.
#[derive(Clone, Copy)]
pub struct FastValue<'a>(ObjRef<'a>, Option<&'a Interp>);

impl<'a> FastValue<'a> {
    #[inline(always)]
    pub fn new(object: &'a Obj, vm: &'a Interp) -> Self {
        Self(object.as_borrowed(), Some(vm))
    }

    /// For a reader that wants no struct.
    #[inline(always)]
    pub fn scalar(object: &'a Obj) -> Self {
        Self(object.as_borrowed(), None)
    }
}

impl FastRead for FastValue<'_> {
    #[inline(always)]
    fn as_bool(self) -> Option<bool> {
        Some(self.0.cast_exact::<PyBool>().ok()?.is_true())
    }

    #[inline(always)]
    fn as_int(self) -> Option<i64> {
        version::small_int(&self.0).map(i64::from)
    }

    #[inline(always)]
    fn as_float(self) -> Option<f64> {
        if self.0.is_exact_instance_of::<PyFloat>() {
            // SAFETY: it is a `float`.
            return Some(unsafe { ffi::PyFloat_AS_DOUBLE(self.0.as_ptr()) });
        }
        std::hint::cold_path();
        version::small_int(&self.0).map(f64::from)
    }

    #[inline(always)]
    fn as_struct<T: Clone + 'static>(self) -> Option<T> {
        // The new reference outlasts whatever the user's `clone` does.
        NativeObject::inline_struct(&self.0.to_owned(), self.1?)?.copy()
    }
}

/// The elements of a list or tuple of at most `bound` simple values.
pub fn items<K, T: Convert<K>>(sequence: &Obj, vm: &Interp, bound: usize) -> Option<Vec<T>> {
    let list = sequence.as_ptr();
    if !sequence.is_instance_of::<PyList>() {
        let items = object::tuple_items(sequence);
        return gather(items.len(), bound, |at| {
            T::read_fast(FastValue::new(&items[at], vm))
        });
    }
    // SAFETY: it is a list.
    let size = || unsafe { ffi::PyList_GET_SIZE(list) }.cast_unsigned();
    let len = size();
    if Scalar::is::<T>() {
        // SAFETY: nothing that could change the list runs meanwhile.
        let items = unsafe { object::slice((*list.cast::<ffi::PyListObject>()).ob_item, len) };
        return gather(len, bound, |at| {
            T::read_fast(FastValue::new(&items[at], vm))
        });
    }
    gather(len, bound, |at| {
        // SAFETY: the list still has `len` items, unless a user's `clone` has changed it.
        let item = (size() == len).then(|| unsafe {
            ObjRef::from_ptr(sequence.py(), ffi::PyList_GET_ITEM(list, at.cast_signed()))
        });
        T::read_fast(FastValue(item?, Some(vm)))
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
        // A value that has a fast path has no destructor, so giving up leaks nothing.
        place.write(read(at)?);
    }
    // SAFETY: that many have just been written.
    unsafe { elements.set_len(len) };
    Some(elements)
}
