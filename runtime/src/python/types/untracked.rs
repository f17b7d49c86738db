//! Script fields that `object.__setattr__` put on a wrapper unseen.
//!
//! Such a wrapper becomes its object's home at the last moment, when Python is about to free it.

use std::ffi::{c_int, c_void};
use std::ptr;

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;

use crate::python::error;
use crate::python::error::entry;
use crate::python::ffi::layout::Shell;
use crate::python::ffi::object::{Lent, Obj};
use crate::python::ffi::payload::Payload;
use crate::python::ffi::{object, payload as node};
use crate::python::vm::Interp;
use crate::{Error, Result};

/// The `tp_finalize` of native classes. Rooting the wrapper here brings it back to life.
pub unsafe extern "C" fn finalize(wrapper: *mut PyObject) {
    // SAFETY: CPython passes a whole object, with a count for the length of the call.
    let wrapper = unsafe { Lent::from_ptr(object::py(), wrapper) };
    if !may_have_fields(&wrapper) {
        return keep_for_weak_references(&wrapper);
    }
    match Interp::current() {
        Some(vm) => rescue(&vm, &wrapper),
        None => node::leave_stray(&wrapper),
    }
}

/// A wrapper with weak references lasts while the engine has its own pointer to the object.
fn keep_for_weak_references(wrapper: &Obj) {
    if let Some(vm) = Interp::current()
        && let Some(object) = Shell::of(wrapper).and_then(|it| it.instance(&vm))
        && object.foreign_count() > 0
    {
        error::aside(|| {
            let count = object::member(super::shared::kit().kinds(), "getweakrefcount");
            let count = count.and_then(|it| object::call(&it, std::slice::from_ref(wrapper)));
            if count.is_ok_and(|it| it.is_truthy().unwrap_or(false)) {
                object.anchor_wrappers();
            }
        });
    }
}

/// Whether it refers to more than its class. Asking for `__dict__` would make one each time.
fn may_have_fields(wrapper: &Obj) -> bool {
    unsafe extern "C" fn differs(object: *mut PyObject, class: *mut c_void) -> c_int {
        c_int::from(object != class.cast())
    }
    let class = object::type_of(wrapper);
    // SAFETY: the object is whole, and the visitor only compares addresses.
    unsafe {
        let traverse = (*class).tp_traverse;
        traverse.is_some_and(|it| it(wrapper.as_ptr(), differs, class.cast()) != 0)
    }
}

/// No caller is there to hear of a failure, so it goes to `sys.unraisablehook`.
pub fn rescue(vm: &Interp, wrapper: &Obj) {
    if vm.check_open().is_err() || vm.is_home(wrapper) {
        return;
    }
    error::aside(|| {
        if entry(|vm| adopt(vm, wrapper)).is_none() {
            // SAFETY: an exception is set.
            unsafe { ffi::PyErr_WriteUnraisable(ptr::null_mut()) };
        }
    });
}

/// Makes a wrapper its object's home now, if it has such fields.
pub fn adopt_any(vm: &Interp, wrapper: &Obj) -> Result<()> {
    if may_have_fields(wrapper) {
        adopt(vm, wrapper)
    } else {
        Ok(())
    }
}

fn adopt(vm: &Interp, wrapper: &Obj) -> Result<()> {
    let Some(node) = Shell::of(wrapper).and_then(|shell| shell.node(vm)) else {
        return Ok(());
    };
    if object::own_fields(wrapper)?.is_empty()? {
        return Ok(());
    }
    // Python puts off freeing deeply nested objects, and a script may ask for this one meanwhile.
    let is_current = matches!(&*node.payload.borrow(),
        Payload::Instance(link) if link.object().wrapper(vm.shared.id) == Some(node.token()));
    if !is_current {
        return Err(Error::new(
            "the fields that `object.__setattr__` set were lost: use `setattr`",
        ));
    }
    vm.make_home(wrapper)
}
