//! Operators: C slots for records, and special methods for classes, which scripts can override.

use std::ffi::c_int;
use std::mem::ManuallyDrop;

use pyo3::ffi;

use crate::Result;
use crate::binding::{Native, Op, Peek};
use crate::python::error::entry;
use crate::python::fast::record::Plan;
use crate::python::ffi::layout::Shell;
use crate::python::ffi::object;
use crate::python::ffi::object::{Lent, Obj};
use crate::python::vm::Interp;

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
    }
}

/// The slot for `op`, unless every record has it.
pub fn slot(op: Op) -> Option<(c_int, *const ())> {
    macro_rules! binary {
        ($slot:ident, $op:ident) => {{
            extern "C" fn run(left: Lent<'_>, right: Lent<'_>) -> Option<Obj> {
                binary(left, right, Op::$op)
            }
            (ffi::$slot, run as _)
        }};
    }
    extern "C" fn negate(this: Lent<'_>) -> Option<Obj> {
        entry(|vm| apply(vm, Op::Neg, &this, None))
    }
    Some(match op {
        Op::Add => binary!(Py_nb_add, Add),
        Op::Sub => binary!(Py_nb_subtract, Sub),
        Op::Mul => binary!(Py_nb_multiply, Mul),
        Op::Div => binary!(Py_nb_true_divide, Div),
        Op::Rem => binary!(Py_nb_remainder, Rem),
        Op::Index => binary!(Py_mp_subscript, Index),
        Op::Neg => (ffi::Py_nb_negative, negate as _),
        Op::Eq | Op::Lt | Op::Le | Op::Display => return None,
    })
}

/// The body of the slot of an operator that is not a comparison.
#[inline(never)]
fn binary(left: Lent<'_>, right: Lent<'_>, op: Op) -> Option<Obj> {
    entry(
        #[inline(always)]
        |vm| {
            let Some(flat) = Shell::flat(&left, vm) else {
                return apply(vm, op, &left, Some(&right));
            };
            let this = ManuallyDrop::new(Native::Inline(flat));
            // SAFETY: a flat struct has its record's type.
            let function = match unsafe { Plan::of(object::type_of(&left)) }.only_overload(op) {
                Some(function) => function,
                None => this.overload(op, Some(vm.input(&right)))?,
            };
            vm.call_thunk(function, Some(&this), std::slice::from_ref(&right))
        },
    )
}

/// Python also calls a slot when only the right operand is native.
#[inline(never)]
pub fn apply(vm: &Interp, op: Op, left: &Obj, right: Option<&Obj>) -> Result<Obj> {
    let Some(this) = vm.native(left)? else {
        return Ok(object::not_implemented());
    };
    let right = right.map(|right| vm.input(right));
    match (op, right) {
        (Op::Eq | Op::Lt | Op::Le, Some(right)) => {
            let known =
                op == Op::Eq || this.declares(op) || (op == Op::Le && this.declares(Op::Lt));
            // An object of a script's own class may know how to compare itself with ours.
            if !known || (matches!(right.peek()?, Peek::Other) && !this.takes(op, right)) {
                return Ok(object::not_implemented());
            }
            this.compare(op, right).map(object::boolean)
        }
        _ => vm.make(|out| this.operate(op, right, out)),
    }
}

/// The `tp_richcompare` of records and views.
pub extern "C" fn compare(left: Lent<'_>, right: Lent<'_>, how: c_int) -> Option<Obj> {
    entry(|vm| match how {
        ffi::Py_EQ => apply(vm, Op::Eq, &left, Some(&right)),
        ffi::Py_NE => {
            let equal = apply(vm, Op::Eq, &left, Some(&right))?;
            let verdict = [true, false]
                .into_iter()
                .find(|&it| equal.as_ptr() == object::boolean(it).as_ptr());
            Ok(verdict.map_or(equal, |equal| object::boolean(!equal)))
        }
        ffi::Py_LT => apply(vm, Op::Lt, &left, Some(&right)),
        ffi::Py_LE => apply(vm, Op::Le, &left, Some(&right)),
        _ => Ok(object::not_implemented()),
    })
}
