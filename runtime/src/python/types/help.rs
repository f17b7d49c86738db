//! What `help()` and `inspect.signature` ask of native callables. It is worked out when they ask.

use std::ffi::CStr;

use super::member::CallKind;
use crate::Value;
use crate::binding::{Emit, Function, Op, Record, Variant};
use crate::python::error::raise;
use crate::python::ffi::function::Attribute;
use crate::python::ffi::{NativeFunction, spec};
use crate::python::prelude::*;

/// A name, with a `*` if it gathers arguments or a `=` if it is passed only by name, and a list that holds its default if it has one.
type Parameter = (String, Vec<Obj>);

/// The attributes of native functions. All but `__signature__` work on any thread.
pub static ATTRIBUTES: [(&CStr, Attribute); 5] = [
    (c"__name__", |_, it| text(&it.kind.name())),
    (c"__qualname__", |_, it| text(&it.kind.qualified_name())),
    (c"__doc__", |_, it| {
        let doc = it.kind.about().map_or("", |it| it.doc);
        spec::docstring(doc).map_err(raise).ok()
    }),
    (c"__signature__", signature),
    // `help` lists a function under a module only if this names that module.
    (c"__module__", |function, _| {
        let name = glue::KINDS.call_with("module_of", (function,));
        Some(name.unwrap_or_else(|_| object::none(py())))
    }),
];

/// A function is pickled as its name, and copied as itself.
pub fn reduce(function: &Obj) -> Option<Obj> {
    glue::KINDS
        .call("pickled_name", std::slice::from_ref(function))
        .map_err(raise)
        .ok()
}

fn text(text: &str) -> Option<Obj> {
    object::text(py(), text).map_err(raise).ok()
}

pub extern "C" fn repr(function: ObjRef<'_>) -> Option<Obj> {
    let name = match NativeFunction::of(&function)?.kind {
        CallKind::Function(it) | CallKind::Method(it, _) | CallKind::Constructor(it, _) => {
            it.signature().to_string()
        }
        other => other.qualified_name(),
    };
    text(&format!("<native {name}>"))
}

fn signature(_: &Obj, function: &NativeFunction) -> Option<Obj> {
    trampoline(|vm| {
        let (params, receivers) = match function.kind_in(vm)? {
            CallKind::Function(it) => (vm.parameters(it)?, 0),
            CallKind::Method(it, _) | CallKind::Constructor(it, _) => (vm.parameters(it)?, 1),
            CallKind::Variant(_, it) => (vm.stored_fields(it)?, 0),
            CallKind::Operator(Op::Neg, _) => (Vec::new(), 1),
            CallKind::Operator(..) => (Vec::new(), 2),
            CallKind::Builtin(it) => (Vec::new(), it.arity),
            _ => (Vec::new(), 0),
        };
        glue::KINDS.call_with("signature", (receivers, params))
    })
}

/// Wraps a function in `staticmethod`, so that `help` lists it as one.
pub fn as_static(function: Obj) -> Result<Obj> {
    glue::KINDS.call("static", &[function])
}

impl Interp {
    /// Gives a record's type the signature of its constructor.
    pub(crate) fn sign(&self, ty: &Obj, record: &'static Record) -> Result<()> {
        // CPython lists both directions for any arithmetic slot.
        let undeclared = [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem]
            .into_iter()
            .flat_map(|it| [Some(it), it.reflected()]);
        let undeclared = undeclared
            .flatten()
            .filter(|&op| record.operators.iter().all(|it| it.op != op));
        let names = undeclared
            .flat_map(super::operator::method_names)
            .map(|it| it.1);
        spec::unlist(ty, &Vec::from_iter(names))?;
        let make = self.callable(CallKind::Variant(record, record.default_variant()))?;
        let signature = glue::KINDS.call_with("LazySignature", (make,))?;
        define(ty, "__signature__", &signature)
    }

    fn parameters(&self, function: &Function) -> Result<Vec<Parameter>> {
        let params = function.params.iter().enumerate().map(|(index, param)| {
            let star = if param.is_rest {
                "*"
            } else if param.is_keyword {
                "="
            } else {
                ""
            };
            let is_optional = index >= function.required.into() && !param.is_rest;
            let default = param
                .default
                .or(is_optional.then_some(Value::default as fn() -> Value))
                .into_iter();
            let default = default.map(|it| self.make(|out| Emit::<Value>::emit(&it(), out)));
            let name = format!("{star}{}", param.about.name.spelled(PYTHON));
            Ok((name, default.collect::<Result<_>>()?))
        });
        params.collect()
    }

    fn stored_fields(&self, variant: &Variant) -> Result<Vec<Parameter>> {
        if variant.maker.needs_parts() {
            return Ok(variant
                .stored()
                .map(|it| (it.about.name.spelled(PYTHON).into(), Vec::new()))
                .collect());
        }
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
