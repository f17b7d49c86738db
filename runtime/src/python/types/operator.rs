//! Operators: C slots for records, and special methods for classes, which scripts can override.

use std::ffi::c_int;
use std::mem::ManuallyDrop;

use pyo3::ffi;
use pyo3::types::PyBool;

use crate::binding::{Native, Op, Peek};
use crate::python::error::ready_trampoline;
use crate::python::fast::record::RecordInfo;
use crate::python::ffi::Spec;
use crate::python::prelude::*;

/// Python derives `!=`, `>` and `>=` from these.
pub fn method_names(op: Op) -> &'static [(Op, &'static str)] {
    match op {
        Op::Add => &[(Op::Add, "__add__")],
        Op::Sub => &[(Op::Sub, "__sub__")],
        Op::Mul => &[(Op::Mul, "__mul__")],
        Op::Div => &[(Op::Div, "__truediv__")],
        Op::Rem => &[(Op::Rem, "__mod__")],
        Op::Neg => &[(Op::Neg, "__neg__")],
        Op::Eq => &[(Op::Eq, "__eq__")],
        Op::Lt => &[(Op::Lt, "__lt__"), (Op::Le, "__le__")],
        Op::Le => &[(Op::Le, "__le__")],
        Op::Index => &[(Op::Index, "__getitem__")],
        Op::Display => &[],
        Op::AddReflected => &[(Op::AddReflected, "__radd__")],
        Op::SubReflected => &[(Op::SubReflected, "__rsub__")],
        Op::MulReflected => &[(Op::MulReflected, "__rmul__")],
        Op::DivReflected => &[(Op::DivReflected, "__rtruediv__")],
        Op::RemReflected => &[(Op::RemReflected, "__rmod__")],
        Op::AddAssign => &[(Op::AddAssign, "__iadd__")],
        Op::SubAssign => &[(Op::SubAssign, "__isub__")],
        Op::MulAssign => &[(Op::MulAssign, "__imul__")],
        Op::DivAssign => &[(Op::DivAssign, "__itruediv__")],
        Op::RemAssign => &[(Op::RemAssign, "__imod__")],
    }
}

/// Adds the slot for `op`, unless every record has it or it is a compound assignment.
pub fn add_slot(spec: Spec, op: Op) -> Spec {
    macro_rules! binary {
        ($op:ident) => {{
            extern "C" fn run(left: ObjRef<'_>, right: ObjRef<'_>) -> Option<Obj> {
                binary(left, right, Op::$op)
            }
            run
        }};
    }
    extern "C" fn negate(this: ObjRef<'_>) -> Option<Obj> {
        trampoline(|vm| apply(vm, Op::Neg, &this, None))
    }
    match op {
        Op::Add | Op::AddReflected => spec.nb_add(binary!(Add)),
        Op::Sub | Op::SubReflected => spec.nb_subtract(binary!(Sub)),
        Op::Mul | Op::MulReflected => spec.nb_multiply(binary!(Mul)),
        Op::Div | Op::DivReflected => spec.nb_true_divide(binary!(Div)),
        Op::Rem | Op::RemReflected => spec.nb_remainder(binary!(Rem)),
        Op::Index => spec.mp_subscript(binary!(Index)),
        Op::Neg => spec.nb_negative(negate),
        _ => spec,
    }
}

/// The body of the slot of an operator that is not a comparison.
#[inline(never)]
fn binary(left: ObjRef<'_>, right: ObjRef<'_>, op: Op) -> Option<Obj> {
    ready_trampoline(
        #[inline(always)]
        |vm| {
            let (value, info) = RecordInfo::with_struct(&left, vm)?;
            let this = ManuallyDrop::new(Native::Inline(value));
            let Some(function) = info.only_overload(op) else {
                return Some(apply_overloaded(vm, op, &this, [&left, &right]));
            };
            Some(
                match vm.call_thunk_here(function, Some(&this), std::slice::from_ref(&right)) {
                    Ok(result) => Ok(result),
                    Err(error) => leave_to_right(vm, op, [&left, &right], error),
                },
            )
        },
        move || binary_slow(left, right, op),
    )
}

#[inline(never)]
fn binary_slow(left: ObjRef<'_>, right: ObjRef<'_>, op: Op) -> Option<Obj> {
    trampoline(|vm| {
        let function =
            RecordInfo::of_type(left.get_type().as_any()).and_then(|it| it.only_overload(op));
        let copy = function.and_then(|it| {
            Some((
                it,
                NativeObject::copy_receiver(&left, std::slice::from_ref(&right), vm)?,
            ))
        });
        let Some((function, copy)) = copy else {
            return apply(vm, op, &left, Some(&right));
        };
        let copy = copy.map_err(|error| function.named(error))?;
        let call =
            |this: &Native<'_>| vm.call_thunk(function, Some(this), std::slice::from_ref(&right));
        (vm.with_this(&copy, call)).or_else(|error| leave_to_right(vm, op, [&copy, &right], error))
    })
}

#[inline(never)]
fn apply_overloaded(
    vm: &Interp,
    op: Op,
    this: &Native<'_>,
    [left, right]: [&Obj; 2],
) -> Result<Obj> {
    let function = this.overload(op, Some(vm.input(right)));
    let result = function.and_then(|it| vm.call_thunk(it, Some(this), std::slice::from_ref(right)));
    result.or_else(|error| leave_to_right(vm, op, [left, right], error))
}

/// After `left op right` has failed with `error`, lets the right operand try, if it might know how.
#[cold]
#[inline(never)]
fn leave_to_right(vm: &Interp, op: Op, [left, right]: [&Obj; 2], error: Error) -> Result<Obj> {
    let operands = [left, right].map(|it| vm.input(it));
    if let Some(result) = vm.make_some(|out| Native::reflect(op, operands, || out).transpose())? {
        return Ok(result);
    }
    let name = op.reflected().and_then(|it| method_names(it).first());
    let is_foreign = matches!(
        operands[1].peek()?,
        Peek::Other | Peek::Native(Native::Instance(_))
    );
    match (name, vm.native(left)?) {
        (_, None) => Ok(not_implemented(vm)),
        (Some(name), Some(this))
            if is_foreign
                && !this.takes(op, operands[1])
                && object::class_member(right, &object::name(name.1)?).is_some() =>
        {
            Ok(not_implemented(vm))
        }
        _ => Err(error),
    }
}

fn not_implemented(vm: &Interp) -> Obj {
    vm.py.NotImplemented().into_bound(vm.py)
}

/// The slow path. `left` may not be native, since Python also tries the right operand's slot.
#[inline(never)]
pub fn apply(vm: &Interp, op: Op, left: &Obj, right: Option<&Obj>) -> Result<Obj> {
    let Some(this) = vm.native(left)? else {
        return match right {
            Some(right) => leave_to_right(vm, op, [left, right], outlived()),
            None => Ok(not_implemented(vm)),
        };
    };
    let (operand, right) = (right, right.map(|right| vm.input(right)));
    match (op, right) {
        (_, Some(right)) if op.is_assigning() => match this.assigns(op, right) {
            true => vm
                .make(|out| this.operate(op, Some(right), out))
                .map(|_| left.clone()),
            false => Ok(not_implemented(vm)),
        },
        (Op::Eq | Op::Lt | Op::Le, Some(right)) => {
            let known =
                op == Op::Eq || this.declares(op) || (op == Op::Le && this.declares(Op::Lt));
            // An object of a script's own class may know how to compare itself with ours.
            let is_foreign = right.inline().is_none() && matches!(right.peek()?, Peek::Other);
            if !known || (is_foreign && !this.takes(op, right)) {
                return Ok(not_implemented(vm));
            }
            this.compare(op, right).map(|it| vm.boolean(it))
        }
        _ => vm
            .make(|out| this.operate(op, right, out))
            .or_else(|error| match operand {
                Some(right) => leave_to_right(vm, op, [left, right], error),
                None => Err(error),
            }),
    }
}

/// The `tp_richcompare` of records and views.
pub extern "C" fn compare(left: ObjRef<'_>, right: ObjRef<'_>, how: c_int) -> Option<Obj> {
    trampoline(|vm| match how {
        ffi::Py_EQ => apply(vm, Op::Eq, &left, Some(&right)),
        ffi::Py_NE => {
            let equal = apply(vm, Op::Eq, &left, Some(&right))?;
            let flag = equal.cast_exact::<PyBool>().map(|it| it.is_true()).ok();
            Ok(flag.map_or(equal, |it| vm.boolean(!it)))
        }
        ffi::Py_LT => apply(vm, Op::Lt, &left, Some(&right)),
        ffi::Py_LE => apply(vm, Op::Le, &left, Some(&right)),
        _ => Ok(not_implemented(vm)),
    })
}

/// The operator for a comparison of CPython's, if it is `<` or `<=`.
#[inline(always)]
pub fn order(how: c_int) -> Option<Op> {
    match how {
        ffi::Py_LT => Some(Op::Lt),
        ffi::Py_LE => Some(Op::Le),
        _ => None,
    }
}

/// Calls the thunk of `<` or `<=` for two instances of a native class. `slow` calls the class's special method.
#[inline(always)]
pub fn order_instances(
    left: &Obj,
    right: &Obj,
    how: c_int,
    slow: impl FnOnce() -> Option<Obj>,
) -> Option<Obj> {
    let by_thunk = |vm: &Interp| {
        let op = order(how).filter(|_| left.get_type_ptr() == right.get_type_ptr())?;
        let object = NativeObject::of(left)?.instance(vm)?;
        NativeObject::of(right)?.instance(vm)?;
        object.as_native(|this| {
            Some(vm.call_thunk_here(
                this.only_overload(op)?,
                Some(this),
                std::slice::from_ref(right),
            ))
        })
    };
    ready_trampoline(by_thunk, slow)
}
