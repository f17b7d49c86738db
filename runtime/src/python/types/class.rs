//! Classes and interfaces as Python classes.
//!
//! They all have one layout, so Python lets a script combine any of them. What an object is
//! natively is settled once, when it is made, and the core checks it on every use.

use std::cmp::Reverse;

use pyo3::types::{PyDict, PyTuple, PyType};

use super::member::CallKind;
use super::{builtin, instance, operator, role};
use crate::binding::{Class, Op, Operator, Role};
use crate::python::ffi::{BASE, class, descriptor, spec};
use crate::python::prelude::*;
use crate::python::vm::Table;

/// The base of all classes. Python itself adds its `__dict__` and weak references, so
/// that we need not know how each version stores them.
pub fn base_type(native: &Obj) -> Result<Obj> {
    let instance = NativeObject::spec("yaga.Instance", 0, BASE)
        .tp_new(instance::new)
        .tp_repr(builtin::repr)
        .build(Some(native))?;
    glue::KINDS
        .load()?
        .setattr("added", wrap_pyfunction!(added, py())?)?;
    builtin::add(&instance, &instance::BUILTINS)?;
    let base = glue::KINDS.call_with("object_base", (instance, class::metaclass()?))?;
    class::set_dealloc(&base)?;
    crate::python::fast::construct::allow(&base.get_type()).map(|()| base)
}

/// Tells the VM about a method that a script has given its class.
#[pyfunction]
fn added(
    ty: &Bound<'_, PyType>,
    name: &str,
    place: (Option<String>, Option<u32>),
    is_complete: bool,
) -> PyResult<()> {
    let Some(vm) = Interp::current() else {
        return Ok(());
    };
    let (members, subclass) = (ty.getattr("__dict__")?, ty.name()?.to_string());
    for class in vm.native_bases(ty) {
        let defines = |name: &str| members.contains(name).unwrap_or(true);
        let origin = || crate::python::report::origin(place.clone());
        vm.state.note_method(
            class,
            (&subclass, ty.as_ptr().addr()),
            name,
            defines,
            origin,
        );
    }
    if is_complete {
        vm.state.report_near_misses();
    }
    Ok(())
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
        let mut interfaces = class.lineage()[1..].to_vec();
        interfaces.retain(|it| it.is_interface());
        interfaces.sort_by_key(|it| (Reverse(it.lineage().len()), it.scope, it.about.name.text));
        let bases = class.base_class().into_iter().chain(interfaces);
        let bases = bases.map(|base| self.class_type(base));
        let mut bases = bases.collect::<Result<Vec<_>>>()?;
        let root = shared_types().object.bind(self.py);
        if bases.is_empty() {
            bases.push(root.clone());
        }
        // Making a base may have made this type too, if the base's nested items refer to it.
        if let Some(ty) = self.known_type(class) {
            return Ok(ty);
        }
        let args = (
            root.get_type(),
            class.about.name.spelled(PYTHON),
            PyTuple::new(py(), bases)?,
            PyDict::new(py()),
        );
        let ty = py().get_type::<PyType>().call_method1("__new__", args)?;
        let ty = spec::derived(ty, root)?;
        class::set_dealloc(&ty)?;
        self.add_type(Table::Class(class), &ty)?;
        spec::describe(&ty, &class.about, class.scope)?;
        if let Some(constructor) = class.constructor {
            self.add_method(&ty, CallKind::Constructor(constructor, class))?;
        }
        self.add_functions(&ty, class.methods, Some(class))?;
        self.add_operators(&ty, class.operators)?;
        descriptor::add(&ty, class.fields, class.is_interface())?;
        self.add_nested(&ty, class.nested.items())?;
        let is_virtual = |name: &str| class.all_slots().any(|it| it.slot.about.name.text == name);
        role::add(&ty, class.methods, is_virtual)?;
        // A class that can be saved is copied with its script half.
        if Role::Clone.among(class.methods).is_some() && class.saving.is_none() {
            role::add_clone(&ty)?;
        }
        let fields = class.lineage().iter().flat_map(|it| it.fields);
        let stored = fields.filter(|it| !class.is_interface() && !is_virtual(it.about.name.text));
        let stored: Vec<_> = stored.map(|it| it.about.name.spelled(PYTHON)).collect();
        let methods = class.methods.iter().map(|it| {
            (
                it.about.name.spelled(PYTHON),
                is_virtual(it.about.name.text),
            )
        });
        glue::KINDS.call_with("seal", (&ty, stored, Vec::from_iter(methods)))?;
        // Python would otherwise count upwards until `operator[]` failed.
        if class.operators.iter().any(|it| it.op == Op::Index) {
            define(&ty, "__reversed__", &self.none())?;
            if class.role(Role::Iterate).is_none() {
                define(&ty, "__iter__", &self.none())?;
            }
        }
        class::set_wrapper_slots(&ty, class.operators).map(|()| ty)
    }

    pub(crate) fn add_operators(&self, ty: &Obj, operators: &'static [Operator]) -> Result<()> {
        let mut methods = (operators.iter()).flat_map(|it| operator::method_names(it.op));
        methods.try_for_each(|&(op, name)| self.add_method(ty, CallKind::Operator(op, name)))
    }
}
