//! Allocating and freeing the wrappers of native classes.
//!
//! Most never get an attribute, so they can be in no cycle. Such a wrapper has no dict, and the
//! collector does not track it. It is tracked once it becomes a script half.

use std::ptr;

use pyo3::ffi::{self, PyObject};

use super::{checked_type, layout, version};
use crate::handle::State;
use crate::python::prelude::*;
use crate::python::types::untracked;

/// From 3.14, a wrapper's attributes are stored inside it, and only CPython's own code can free them.
const IS_ON: bool = !cfg!(Py_3_14);

/// An empty wrapper of the native class `ty`.
#[inline(always)]
pub fn allocate(ty: &Obj) -> Result<Obj> {
    if !IS_ON {
        return super::class::allocate(ty);
    }

    let ty = checked_type(ty)?;
    // SAFETY: only a native class has this slot, and all zeroes are an empty native object.
    unsafe {
        assert!(is_native_class(ty), "it is not a native class");
        let wrapper: *mut PyObject = ffi::PyObject_GC_New(ty);
        if !wrapper.is_null() {
            let rest = (*ty).tp_basicsize.cast_unsigned() - size_of::<PyObject>();
            wrapper.add(1).cast::<u8>().write_bytes(0, rest);
        }
        object::owned(wrapper)
    }
}

/// Makes [`dealloc`] free the objects of a native class, or of the root of those.
///
/// # Safety
/// It must be such a type, and have no objects yet.
pub unsafe fn set_dealloc(ty: *mut ffi::PyTypeObject) {
    if IS_ON {
        // SAFETY: promised by the caller.
        unsafe { (*ty).tp_dealloc = Some(dealloc) };
    }
}

/// # Safety
/// The type must be alive.
#[inline(always)]
unsafe fn is_native_class(ty: *mut ffi::PyTypeObject) -> bool {
    // SAFETY: promised by the caller.
    unsafe { (*ty).tp_dealloc }.is_some_and(|it| ptr::fn_addr_eq(it, dealloc as ffi::destructor))
}

/// Does what CPython's own `subtype_dealloc` would. For a script's subclass, that has already run
/// the finalizer and cleared what the subclass added. It is never inlined, so that it has one address.
#[inline(never)]
unsafe extern "C" fn dealloc(wrapper: *mut PyObject) {
    // SAFETY: CPython passes a wrapper that nothing refers to. Its class has a dict and weak references.
    unsafe {
        let ty = ffi::Py_TYPE(wrapper);
        let is_native = is_native_class(ty);
        if is_native && !needs_finalizer(wrapper) {
            if ffi::PyObject_GC_IsTracked(wrapper) == 0 && !may_have_weak_references(wrapper) {
                return layout::free_holder(wrapper);
            }
        } else if is_native {
            if ffi::PyObject_GC_IsTracked(wrapper) == 0 {
                ffi::PyObject_GC_Track(wrapper.cast());
            }
            if ffi::PyObject_CallFinalizerFromDealloc(wrapper) < 0 {
                return;
            }
        }
        ffi::PyObject_GC_UnTrack(wrapper.cast());
        if may_have_weak_references(wrapper) {
            ffi::PyObject_ClearWeakRefs(wrapper);
        }
        // From 3.11, CPython clears a subclass's dict even if its base has one.
        if is_native || !cfg!(Py_3_11) {
            let dict = version::_PyObject_GetDictPtr(wrapper).as_mut();
            ffi::Py_XDECREF(dict.map_or(ptr::null_mut(), std::mem::take));
        }
        layout::free_holder(wrapper);
    }
}

/// # Safety
/// It must be a wrapper whose memory is still there.
#[inline(always)]
unsafe fn may_have_weak_references(wrapper: *mut PyObject) -> bool {
    // SAFETY: the list's head is at this offset, which from 3.12 is before the object.
    unsafe {
        let offset = (*ffi::Py_TYPE(wrapper)).tp_weaklistoffset;
        offset != 0
            && !wrapper
                .byte_offset(offset)
                .cast::<*mut PyObject>()
                .read()
                .is_null()
    }
}

/// Whether the finalizer of a native class could have anything to do. If not, the wrapper has no dict.
///
/// # Safety
/// It must be a wrapper whose memory is still there.
#[inline(always)]
unsafe fn needs_finalizer(wrapper: *mut PyObject) -> bool {
    // SAFETY: promised by the caller. The object is looked at only on its own thread, and at once.
    unsafe {
        let finalizer = (*ffi::Py_TYPE(wrapper))
            .tp_finalize
            .map(|it| it as *const ());
        let native = &*wrapper.cast::<NativeObject>();
        let object = Interp::current_uncounted().and_then(|_| native.instance_uncounted());
        finalizer != Some(untracked::finalize as _)
            || object.is_none_or(|it| it.state() == State::Shared)
            || version::_PyObject_GetDictPtr(wrapper)
                .as_ref()
                .is_none_or(|it| !it.is_null())
    }
}
