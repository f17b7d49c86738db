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
        let (token, found) =
            field.find(&object, vm.state.id, |it| ffi::Py_REFCNT(holder(it)) > 0)?;
        if let Some(view) = found {
            return Some(ffi::Py_NewRef(holder(view)));
        }
        // The wrapper that the core lists the view under must be the one that it holds.
        if !field.suits(&object) || token != native.token.get() as usize {
            return None;
        }
        let (ty, id) = (vm.known_inline_type(field.record)?, vm.state.id);
        let view = NativeObject::inline_view(vm.stamp, &ty, wrapper)?;
        field.write_view(NativeObject::tail(&view), &object, id);
        Some(view.into_ptr())
    }
}

/// # Safety
/// The object must be a dead inline struct that has an owner.
#[inline(always)]
pub unsafe fn dealloc(object: *mut PyObject) {
    // SAFETY: promised by the caller. The VM is not used once any other code has run.
    unsafe {
        match Interp::current_uncounted() {
            Some(vm) => unlist_and_free(object, vm.payloads.is_calm()),
            None => dealloc_elsewhere(object),
        }
    }
}

/// # Safety
/// As for [`dealloc`].
#[cold]
#[inline(never)]
unsafe fn dealloc_elsewhere(object: *mut PyObject) {
    // SAFETY: promised by the caller.
    unsafe {
        if !interpreter::is_taken_elsewhere() {
            return unlist_and_free(object, false);
        }
        ffi::PyObject_GC_UnTrack(object.cast());
    }
    PENDING
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .push(object.expose_provenance());
    payload::note_pending();
}

/// # Safety
/// As for [`dealloc`], and no other thread may have a VM.
#[inline(always)]
unsafe fn unlist_and_free(object: *mut PyObject, may_keep: bool) {
    // SAFETY: promised by the caller.
    unsafe {
        let tail = object.byte_add(size_of::<NativeObject>()).cast();
        Inline::at(NonNull::new_unchecked(tail)).unlist();
        layout::free_view(object, may_keep);
    }
}

/// Frees the views that other threads have dropped.
pub fn free_pending(_py: Python<'_>) {
    let dead = std::mem::take(&mut *PENDING.lock().unwrap_or_else(PoisonError::into_inner));
    for address in dead {
        // SAFETY: only `dealloc` adds to the list, and the VM's own thread calls this.
        unsafe { unlist_and_free(std::ptr::with_exposed_provenance_mut(address), false) };
    }
}
