//! Which of CPython's protocols a value's type has. Asking runs no script.

use std::ffi::CStr;

use pyo3::ffi;

use crate::python::prelude::*;

#[derive(Clone, Copy)]
pub enum Protocol {
    Index,
    Float,
    Iterable,
    Iterator,
    Sequence,
    /// It is a `collections.abc.Mapping`.
    Mapping,
}

pub fn has(object: &Obj, protocol: Protocol) -> bool {
    // A class says that it is not iterable by setting this to `None`, which still fills the slot.
    let refuses = || {
        object::class_member(object, pyo3::intern!(object.py(), "__iter__"))
            .is_some_and(|it| it.is_none())
    };
    let (it, ty) = (object.as_ptr(), object.get_type_ptr());
    // SAFETY: the object keeps its type alive, and these only read the type's slots.
    unsafe {
        match protocol {
            Protocol::Index => ffi::PyIndex_Check(it) != 0,
            Protocol::Float => (*ty)
                .tp_as_number
                .as_ref()
                .is_some_and(|it| it.nb_float.is_some()),
            Protocol::Iterable => {
                ((*ty).tp_iter.is_some() || ffi::PySequence_Check(it) != 0) && !refuses()
            }
            Protocol::Iterator => ffi::PyIter_Check(it) != 0,
            Protocol::Sequence => ffi::PySequence_Check(it) != 0 && !refuses(),
            Protocol::Mapping => (*ty).tp_flags & ffi::Py_TPFLAGS_MAPPING != 0,
        }
    }
}

/// The name of the value's type, if that is one of numpy's.
pub fn numpy_type(object: &Obj) -> Option<String> {
    // SAFETY: the object keeps its type alive, and every type has a name.
    let name = unsafe { CStr::from_ptr((*object.get_type_ptr()).tp_name) };
    Some(name.to_str().ok()?.strip_prefix("numpy.")?.to_owned())
}
