//! The metaclass of structs and of enums with data.
//!
//! Their types are immutable to CPython, which then calls them faster and lets no script change an
//! object's class. This metaclass still lets scripts give them methods.

use std::ffi::c_int;
use std::ptr;

use pyo3::ffi;
use pyo3::types::PyType;

use super::{Spec, checked_type, spec};
use crate::Language;
use crate::python::prelude::*;
use crate::python::vm::Table;

pub fn metaclass() -> Result<Obj> {
    // SAFETY: it has the size of `type`, and inherits all its slots but this one.
    let spec = unsafe { Spec::new("yaga.ValueType", 0, 0) }.tp_setattro(set_member);
    let ty = spec.build(Some(py().get_type::<PyType>().as_any()))?;
    // SAFETY: it has the `tp_call` and the vectorcall offset of `type`.
    unsafe { (*checked_type(&ty)?).tp_flags |= ffi::Py_TPFLAGS_HAVE_VECTORCALL };
    spec::freeze(&ty).map(|()| ty)
}

/// Makes a finished type immutable, and gives it this metaclass.
pub fn finish(ty: &Obj) -> Result<()> {
    if ty.get_type_ptr() == &raw mut ffi::PyType_Type {
        let metaclass = shared_types().value_type.bind(ty.py()).clone();
        // SAFETY: the two metaclasses have one layout. A heap type's instance holds a reference to it.
        unsafe { (*ty.as_ptr()).ob_type = metaclass.into_ptr().cast() };
    }
    spec::freeze(ty)
}

extern "C" fn set_member(ty: ObjRef<'_>, name: ObjRef<'_>, value: Option<ObjRef<'_>>) -> c_int {
    trampoline_status(|vm| {
        let Some(Table::Record(record)) = vm.table_of(ty.as_ptr().cast()) else {
            return Err(outlived());
        };
        let text = object::as_text(&name).unwrap_or("__");
        // A test may replace a method for a while.
        let is_replaced = value.is_some()
            && record
                .methods
                .iter()
                .any(|it| it.about.name.is(text, PYTHON));
        if text.starts_with("__") || (record.has_member(text, Language::Python) && !is_replaced) {
            let message = format_args!(
                "{}.{text} is a native member, so it cannot be replaced",
                record.about.name.text
            );
            return Err(Error::of(ErrorKind::Member, message));
        }
        // Dropping the old member may run a script, which must not find the type mutable.
        let (raw, name) = (checked_type(&ty)?, object::name(text)?);
        let _old = object::attribute(&ty, &object::name("__dict__")?)?
            .and_then(|it| it.get_item(&name).ok());
        // SAFETY: it is a type, and the name is a plain `str` that affects no slot.
        unsafe {
            (*raw).tp_flags &= !ffi::Py_TPFLAGS_IMMUTABLETYPE;
            let set = ffi::PyType_Type.tp_setattro.unwrap_unchecked();
            let status = set(
                raw.cast(),
                name.as_ptr(),
                value.map_or(ptr::null_mut(), |it| it.as_ptr()),
            );
            (*raw).tp_flags |= ffi::Py_TPFLAGS_IMMUTABLETYPE;
            object::check(status)
        }
    })
}
