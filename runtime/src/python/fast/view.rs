//! Inline views of an object's struct fields. Each holds its object's wrapper.

use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError};

use pyo3::ffi::{self, PyObject};

use crate::binding::{Inline, InlineField};
use crate::python::ffi::{interpreter, layout, payload};
use crate::python::prelude::*;

/// The addresses of the dead views that are still listed, since other threads have dropped them.
static PENDING: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// A new reference to the view of `field`, or null with an exception set. `None` falls back to the
/// slow path.
///
/// # Safety
/// `wrapper` must be a native object.
#[inline(always)]
pub unsafe fn read(field: &'static InlineField, wrapper: &Obj) -> Option<*mut PyObject> {
    // SAFETY: promised by the caller. The VM is not used once any other code has run.
    unsafe {
        let native = &*wrapper.as_ptr().cast::<NativeObject>();
        let vm = Interp::current_uncounted()?;
        let object = native
            .instance_if(|| true)
            .filter(|it| InlineField::is_readable(it))?;
        let holder = |it: NonNull<u8>| {
            it.as_ptr()
                .sub(size_of::<NativeObject>())
                .cast::<PyObject>()
        };
        if let Some(view) = field.find(&object, vm.state.id, |it| ffi::Py_REFCNT(holder(it)) > 0) {
            return Some(ffi::Py_NewRef(holder(view)));
        }
        // The wrapper that the core lists the view under must be the one that it holds.
        if !field.suits(&object) || object.wrapper(vm.state.id) != Some(native.cell(vm)?.token) {
            return None;
        }
        let (ty, id) = (vm.known_inline_type(field.record)?, vm.state.id);
        let view = NativeObject::inline_view(vm.stamp, &ty, wrapper)?;
        field.write_view(NativeObject::tail(&view), &object, id);
        ffi::PyObject_GC_Track(view.as_ptr().cast());
        Some(view.into_ptr())
    }
}

/// # Safety
/// The object must be a dead inline struct that has an owner.
#[inline(never)]
pub unsafe fn dealloc(object: *mut PyObject) {
    // SAFETY: promised by the caller.
    unsafe {
        ffi::PyObject_GC_UnTrack(object.cast());
        if interpreter::is_taken_elsewhere() {
            PENDING
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(object.expose_provenance());
            return payload::note_pending();
        }
        Inline::at(NonNull::new_unchecked(
            object.byte_add(size_of::<NativeObject>()).cast(),
        ))
        .unlist();
        layout::free_with_owner(object);
    }
}

/// Frees the views that other threads have dropped.
pub fn free_pending(_py: Python<'_>) {
    let dead = std::mem::take(&mut *PENDING.lock().unwrap_or_else(PoisonError::into_inner));
    for address in dead {
        // SAFETY: only `dealloc` adds to the list.
        unsafe { dealloc(std::ptr::with_exposed_provenance_mut(address)) };
    }
}
