//! Classes and interfaces as Python classes.
//!
//! They all have one layout, so Python lets a script combine any of them. What an object is
//! natively is settled once, when it is made, and the core checks it on every use.

use std::cmp::Reverse;
use std::ffi::{c_int, c_void};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple, PyType};

use super::member::Role;
use super::shared::{BASE, kit};
use super::{builtin, field, instance, operator, untracked as stray};
use crate::Result;
use crate::binding::{Class, Operator};
use crate::python::PYTHON;
use crate::python::ffi::layout::Shell;
use crate::python::ffi::object::{Obj, py};
use crate::python::ffi::spec;
use crate::python::ffi::spec::{Spec, as_type, define};
use crate::python::vm::{Interp, Table};

/// The base of all classes. Python itself adds its `__dict__` and weak references, and so
/// takes care of them in whichever way its version has.
pub fn base_type(native: &Obj, kinds: &Obj, method: &Obj) -> Result<Obj> {
    let instance = Shell::spec("yaga.Instance", 0, BASE)
        .slot(ffi::Py_tp_new, instance::new as _)
        .slot(ffi::Py_tp_repr, builtin::repr as _);
    let maker = Spec::new("yaga.Maker", 0, BASE | ffi::Py_TPFLAGS_HAVE_GC)
        .slot(ffi::Py_tp_call, instance::construct as _)
        .slot(ffi::Py_tp_traverse, traverse_class as _)
        .slot(ffi::Py_tp_clear, clear_class as _);
    // SAFETY: each slot has the type that its name calls for.
    let (instance, maker) = unsafe {
        (
            instance.build(Some(native))?,
            maker.build(Some(py().get_type::<PyType>().as_any()))?,
        )
    };
    builtin::add(&instance, method, &instance::BUILTINS)?;
    Ok(kinds.call_method1("object_base", (instance, maker))?)
}

/// Python leaves it to a heap type to show the collector its instances' class, here a metaclass.
unsafe extern "C" fn traverse_class(
    class: *mut ffi::PyObject,
    visit: ffi::visitproc,
    arg: *mut c_void,
) -> c_int {
    // SAFETY: CPython passes a live class, and `type` has this slot.
    unsafe {
        match visit(ffi::Py_TYPE(class).cast(), arg) {
            0 => ffi::PyType_Type.tp_traverse.unwrap_unchecked()(class, visit, arg),
            stop => stop,
        }
    }
}

/// A type that has its own `tp_traverse` does not inherit this.
unsafe extern "C" fn clear_class(class: *mut ffi::PyObject) -> c_int {
    // SAFETY: as above.
    unsafe { ffi::PyType_Type.tp_clear.unwrap_unchecked()(class) }
}

impl Interp {
    #[inline]
    pub(crate) fn class_type(&self, class: &'static Class) -> Result<Obj> {
        self.known_type(class)
            .map_or_else(|| self.make_class(class), Ok)
    }

    #[cold]
    fn make_class(&self, class: &'static Class) -> Result<Obj> {
        // With all interfaces listed, always in one order, Python can order any native hierarchy.
        let mut interfaces: Vec<_> = class.lineage()[1..]
            .iter()
            .copied()
            .filter(|it| it.is_interface())
            .collect();
        interfaces.sort_by_key(|it| (Reverse(it.lineage().len()), it.scope, it.about.name.text));
        let bases = class
            .base_class()
            .into_iter()
            .chain(interfaces)
            .map(|base| self.class_type(base));
        let mut bases = bases.collect::<Result<Vec<_>>>()?;
        if bases.is_empty() {
            bases.push(kit().object().clone());
        }
        // A base's nested items may have needed it already.
        if let Some(ty) = self.known_type(class) {
            return Ok(ty);
        }
        let args = (
            kit().object().get_type(),
            class.about.name.spelled(PYTHON),
            PyTuple::new(py(), bases)?,
            PyDict::new(py()),
        );
        let ty = py().get_type::<PyType>().call_method1("__new__", args)?;
        let ty = spec::derived(ty, kit().object())?;
        self.add_type(Table::Class(class), &ty)?;
        spec::describe(&ty, &class.about, class.scope)?;
        if let Some(constructor) = class.constructor {
            define(
                &ty,
                "__init__",
                &self.callable(Role::Constructor(constructor, class))?,
            )?;
        }
        for method in class.methods {
            define(
                &ty,
                &method.about.name.spelled(PYTHON),
                &self.member(method, Some(class))?,
            )?;
        }
        self.add_operators(&ty, class.operators)?;
        field::add(&ty, class.fields, class.is_interface())?;
        self.add_nested(&ty, class.nested.items())?;
        let is_virtual = |name| class.all_slots().any(|it| it.slot.about.name.text == name);
        let fields = class.lineage().iter().flat_map(|it| it.fields);
        let stored = fields.filter(|it| !class.is_interface() && !is_virtual(it.about.name.text));
        let stored: Vec<_> = stored.map(|it| it.about.name.spelled(PYTHON)).collect();
        kit().kinds().call_method1("seal", (&ty, stored))?;
        // SAFETY: this does what the type's `__setattr__` and `__delattr__` do, without the detour.
        // The finalizer is a bare slot, since a `__del__` would hide that of a script's mixin.
        unsafe {
            (*as_type(&ty)).tp_finalize.get_or_insert(stray::finalize);
            (*as_type(&ty)).tp_setattro = Some(instance::set_attribute);
            ffi::PyType_Modified(as_type(&ty));
        }
        Ok(ty)
    }

    pub(crate) fn add_operators(&self, ty: &Obj, operators: &'static [Operator]) -> Result<()> {
        for &(op, name) in operators
            .iter()
            .flat_map(|it| operator::method_names(it.op))
        {
            define(ty, name, &self.callable(Role::Operator(op, name))?)?;
        }
        Ok(())
    }
}
