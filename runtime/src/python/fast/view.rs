//! Inline views of an object's struct fields. Each holds its object's wrapper.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError};

use pyo3::ffi::{self, PyObject};

use super::free_list;
use crate::binding::{Field, Inline, InlineField};
use crate::python::ffi::{interpreter, layout, payload};
use crate::python::prelude::*;
use crate::sys::catch_panic;

/// The addresses of the dead views that are still listed, since other threads have dropped them.
static PENDING: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// A field that has inline views.
pub struct ViewedField {
    inline: InlineField,
    /// The stamp of a VM, and the type of these views there. That VM holds the type until it closes.
    ty: Cell<(u32, *mut PyObject)>,
}

impl ViewedField {
    pub fn of(field: &'static Field) -> Option<Self> {
        let (inline, ty) = (InlineField::of(field)?, Cell::default());
        Some(Self { inline, ty })
    }

    /// A new reference to the view of this field. `None` falls back to [`prepare`](Self::prepare) and
    /// another try, and then to the slow path. It runs no other code.
    ///
    /// # Safety
    /// `wrapper` must be a native object.
    #[inline(always)]
    pub unsafe fn read(&'static self, wrapper: &Obj) -> Option<*mut PyObject> {
        // SAFETY: promised by the caller. No code runs that could close the VM or free the object.
        unsafe {
            let native = &*wrapper.as_ptr().cast::<NativeObject>();
            let (vm, object) = (Interp::current_uncounted()?, native.instance_uncounted()?);
            let (stamp, ty) = self.ty.get();
            let holder = |it: NonNull<u8>| {
                it.as_ptr()
                    .sub(size_of::<NativeObject>())
                    .cast::<PyObject>()
            };
            let (token, list) = object.view_list(vm.state.id)?;
            if let Some(view) = self.inline.find(list, |it| ffi::Py_REFCNT(holder(it)) > 0) {
                return InlineField::is_readable(object).then(|| ffi::Py_NewRef(holder(view)));
            }
            // The wrapper that the core lists the view under must be the one that it holds.
            if stamp != vm.stamp
                || !self.inline.suits(object)
                || token != native.token.get() as usize
            {
                return None;
            }
            let view = free_list::take_tracked(ty)?;
            (*view.as_ptr().cast::<NativeObject>()).become_inline_view(stamp, native);
            self.inline.write_view(NativeObject::tail(&view), list);
            Some(view.into_ptr())
        }
    }

    /// Looks the type of its views up, and puts an object of that type on the free list, unless `wrapper`
    /// is no wrapper. It may run any code.
    #[inline(always)]
    pub fn prepare(&self, wrapper: &Obj) -> Option<()> {
        let vm = Interp::current()?;
        NativeObject::of(wrapper)?.instance(&vm)?;
        let ty = vm.known_inline_type(self.inline.record)?;
        self.ty.set((vm.stamp, ty.as_ptr()));
        free_list::give_back(NativeObject::empty_tracked(&ty)?, vm.payloads.is_open.get());
        Some(())
    }

    /// Stores a small struct in this field. Returns `None` to fall back to the slow path.
    #[inline(never)]
    pub fn write(&self, wrapper: &Obj, value: &Obj) -> Option<()> {
        // SAFETY: the VM is not used once any other code has run.
        let vm = unsafe { Interp::current_uncounted() }?;
        let object = NativeObject::of(wrapper)?.instance(vm)?;
        let value = NativeObject::inline_struct(value, vm)?;
        // Only a user's `DerefMut` can panic here, and the slow path reports that.
        catch_panic(|| Ok(self.inline.assign(&object, value))).ok()?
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
