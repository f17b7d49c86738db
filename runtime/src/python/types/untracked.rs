//! Script fields that `object.__setattr__` put on a wrapper without the runtime seeing it.
//!
//! Such a wrapper becomes its object's script half only when Python is about to free it.

use crate::python::ffi::class::may_have_fields;
use crate::python::ffi::{exception, payload};
use crate::python::prelude::*;

/// The `tp_finalize` of native classes. Rooting the wrapper here brings it back to life.
pub extern "C" fn finalize(wrapper: ObjRef<'_>) {
    if !may_have_fields(&wrapper) {
        return keep_for_weak_references(&wrapper);
    }
    match Interp::current() {
        Some(vm) => rescue(&vm, &wrapper),
        None => payload::defer_wrapper(&wrapper),
    }
}

/// Keeps a wrapper that has weak references alive while the engine points to the object.
fn keep_for_weak_references(wrapper: &Obj) {
    if let Some(vm) = Interp::current()
        && let Some(object) = NativeObject::of(wrapper).and_then(|it| it.instance(&vm))
        && object.foreign_count() > 0
    {
        exception::preserve(vm.py, || {
            let count = glue::KINDS.call("getweakrefcount", std::slice::from_ref(wrapper));
            if count.is_ok_and(|it| it.is_truthy().unwrap_or(false)) {
                object.anchor_wrappers();
            }
        });
    }
}

/// Keeps the fields of a wrapper that is about to be freed. An error goes to `sys.unraisablehook`.
pub fn rescue(vm: &Interp, wrapper: &Obj) {
    if vm.check_open().is_err() || vm.is_home(wrapper) {
        return;
    }
    exception::preserve(vm.py, || {
        if trampoline(|vm| adopt(vm, wrapper)).is_none() {
            exception::write_unraisable(vm.py);
        }
    });
}

/// Makes a wrapper its object's script half now, if it has such fields.
pub fn adopt_any(vm: &Interp, wrapper: &Obj) -> Result<()> {
    if may_have_fields(wrapper) {
        adopt(vm, wrapper)
    } else {
        Ok(())
    }
}

fn adopt(vm: &Interp, wrapper: &Obj) -> Result<()> {
    let Some(cell) = NativeObject::cell_of(wrapper, vm) else {
        return Ok(());
    };
    if object::own_fields(wrapper)?.is_empty()? {
        return Ok(());
    }
    // Python puts off freeing deeply nested objects, and a script may ask for this one meanwhile.
    let is_current = matches!(&*cell.payload(),
        Payload::Instance(link) if link.object().wrapper(vm.state.id) == Some(cell.token()));
    if !is_current {
        return Err(Error::new(
            "the fields that `object.__setattr__` set were lost: use `setattr`",
        ));
    }
    vm.make_home(wrapper)
}
