//! What `help()` and `inspect.signature` ask of native callables. It is worked out when they ask.

use std::ffi::c_void;
use std::ptr;

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;

use super::member::{Role, role_in};
use super::shared::kit;
use crate::binding::{Emit, Function, Op, Record, Variant};
use crate::python::PYTHON;
use crate::python::error::entry;
use crate::python::ffi::object;
use crate::python::ffi::object::{Lent, Obj, py};
use crate::python::ffi::spec::{as_type, define};
use crate::python::vm::Interp;
use crate::{Result, Value};

/// A name, with a `*` if it gathers arguments, and a list that holds its default if it has one.
type Parameter = (String, Vec<Obj>);

/// The getter of `__signature__`.
pub unsafe extern "C" fn signature(callable: *mut PyObject, _: *mut c_void) -> *mut PyObject {
    // SAFETY: CPython passes a live object.
    let callable = unsafe { Lent::from_ptr(py(), callable) };
    let signature = entry(|vm| {
        let (params, receivers) = match role_in(vm, &callable)? {
            Role::Function(it) => (vm.parameters(it)?, 0),
            Role::Method(it, _) | Role::Constructor(it, _) => (vm.parameters(it)?, 1),
            Role::Variant(_, it) => (vm.stored_fields(it)?, 0),
            Role::Operator(Op::Neg, _) => (Vec::new(), 1),
            Role::Operator(..) => (Vec::new(), 2),
            Role::Builtin(it) => (Vec::new(), it.arity),
            _ => (Vec::new(), 0),
        };
        Ok(kit()
            .kinds()
            .call_method1("signature", (receivers, params))?)
    });
    signature.map_or(ptr::null_mut(), Obj::into_ptr)
}

/// The getter of `__module__`, by which `help` knows a module's own functions.
pub unsafe extern "C" fn module(callable: *mut PyObject, _: *mut c_void) -> *mut PyObject {
    // SAFETY: CPython passes a live object, on a thread that holds the GIL.
    let callable = unsafe { Lent::from_ptr(py(), callable) };
    let name = kit().kinds().call_method1("home", (callable,));
    name.unwrap_or_else(|_| object::none()).into_ptr()
}

/// A function's `tp_descr_get`. It binds nothing, but `inspect` knows a routine by it.
pub extern "C" fn unbound(
    function: Lent<'_>,
    _this: Option<Lent<'_>>,
    _class: Option<Lent<'_>>,
) -> *mut PyObject {
    function.to_owned().into_ptr()
}

/// Marks a function that hangs off a type as what it is.
pub fn as_static(function: Obj) -> Result<Obj> {
    Ok(kit().kinds().call_method1("static", (function,))?)
}

/// CPython lists a reflected method for each arithmetic slot, but ours need the native operand on
/// the left. This leaves the slots as they are.
fn unlist_reflected(ty: &Obj) -> Result<()> {
    // SAFETY: the caller passes a heap type, which has a dict.
    let members = unsafe { Lent::from_ptr(py(), (*as_type(ty)).tp_dict) };
    for name in [
        "__radd__",
        "__rsub__",
        "__rmul__",
        "__rtruediv__",
        "__rmod__",
    ] {
        if members.contains(name)? {
            members.del_item(name)?;
        }
    }
    // SAFETY: as above.
    unsafe { ffi::PyType_Modified(as_type(ty)) };
    Ok(())
}

impl Interp {
    /// Gives a record's type the signature of its constructor.
    pub(crate) fn sign(&self, ty: &Obj, record: &'static Record) -> Result<()> {
        unlist_reflected(ty)?;
        let make = self.callable(Role::Variant(record, record.default_variant()))?;
        define(
            ty,
            "__signature__",
            &kit().kinds().call_method1("Signed", (make,))?,
        )
    }

    fn parameters(&self, function: &Function) -> Result<Vec<Parameter>> {
        let params = function.params.iter().map(|param| {
            let star = if param.is_rest { "*" } else { "" };
            let default = param.default.iter();
            let default = default.map(|it| self.make(|out| Emit::<Value>::emit(&it(), out)));
            let name = format!("{star}{}", param.about.name.spelled(PYTHON));
            Ok((name, default.collect::<Result<_>>()?))
        });
        params.collect()
    }

    fn stored_fields(&self, variant: &Variant) -> Result<Vec<Parameter>> {
        let mut params = Vec::new();
        variant.with_default(&mut |value| {
            for field in variant.stored() {
                let default = self.make(|out| Record::emit_field(field, value, out))?;
                params.push((field.about.name.spelled(PYTHON).into(), vec![default]));
            }
            Ok(())
        })?;
        Ok(params)
    }
}
