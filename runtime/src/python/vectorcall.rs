//! What Python runs when it calls a native function or method.

use pyo3::ffi::PyObject;

use super::error::entry;
use super::function::{Callable, Role, parts};
use super::given::Given;
use super::input::release;
use super::object::{self, Lent, Obj};
use super::operator;
use super::shell::{Shell, outlived};
use super::vm::Interp;
use crate::api::{Class, Function, Item};
use crate::{Error, ErrorKind, Result};

/// Starts the call of something that has this stamp.
#[inline(always)]
fn admit(vm: &Interp, stamp: u64) -> Result<()> {
    if stamp != vm.stamp && stamp != 0 {
        return Err(outlived());
    }
    vm.nodes.adopt_orphans();
    Ok(())
}

/// A function's entry, which leaves keywords to [`any`].
pub unsafe extern "C" fn function(
    callable: *const Callable,
    args: *const *mut PyObject,
    count: usize,
    names: Option<Lent<'_>>,
) -> Option<Obj> {
    let ((stamp, Role::Function(function)), None) = (parts(callable), &names) else {
        // SAFETY: CPython passes the arguments of a vectorcall.
        return unsafe { any(callable, args, count, names) };
    };
    // SAFETY: as above.
    let args = unsafe { Given::vector(args, count, None) }.positional;
    entry(
        #[inline(always)]
        |vm| {
            admit(vm, stamp)?;
            vm.make(
                #[inline(always)]
                |out| function.call(None, vm.args(args), out),
            )
        },
    )
}

/// A method's or constructor's entry, which leaves keywords and odd receivers to [`call_role`].
pub unsafe extern "C" fn method(
    callable: *const Callable,
    args: *const *mut PyObject,
    count: usize,
    names: Option<Lent<'_>>,
) -> Option<Obj> {
    // SAFETY: CPython passes the arguments of a vectorcall.
    let all = unsafe { Given::vector(args, count, None) }.positional;
    let (stamp, role) = parts(callable);
    let (function, class, receiver, rest) = match (role, all, &names) {
        (Role::Method(it, class), [this, rest @ ..], None) => (it, class, this, rest),
        (Role::Constructor(it, class), [this, rest @ ..], None) => (it, Some(class), this, rest),
        // SAFETY: as above.
        _ => return unsafe { any(callable, args, count, names) },
    };
    entry(
        #[inline(always)]
        |vm| {
            admit(vm, stamp)?;
            let Some(this) = Shell::common(receiver, vm) else {
                return call_role(vm, parts(callable).1, &Given::positional(all));
            };
            let result = if class.is_none_or(|class| class.accepts(&this)) {
                vm.make(
                    #[inline(always)]
                    |out| function.call(Some(&this), vm.args(rest), out),
                )
            } else {
                Err(wrong_receiver(vm, function, class, Some(receiver)))
            };
            release(this);
            result
        },
    )
}

#[inline(never)]
pub unsafe extern "C" fn any(
    callable: *const Callable,
    args: *const *mut PyObject,
    count: usize,
    names: Option<Lent<'_>>,
) -> Option<Obj> {
    let (stamp, role) = parts(callable);
    // SAFETY: CPython passes the arguments of a vectorcall.
    let given = unsafe { Given::vector(args, count, names.as_deref()) };
    entry(|vm| admit(vm, stamp).and_then(|()| call_role(vm, role, &given)))
}

#[inline(never)]
fn call_role(vm: &Interp, role: Role, given: &Given<'_>) -> Result<Obj> {
    let as_method = |function, class: Option<&'static Class>| {
        let this = given.positional.first();
        match this.map_or(Ok(None), |this| vm.native(this))? {
            Some(this) if class.is_none_or(|class| class.accepts(&this)) => {
                given.call(vm, function, Some(&this))
            }
            _ => Err(wrong_receiver(vm, function, class, this)),
        }
    };
    match (role, given.positional) {
        (Role::Function(function), _) => given.call(vm, function, None),
        (Role::Method(function, class), _) => as_method(function, class),
        (Role::Constructor(function, class), _) => as_method(function, Some(class)),
        (Role::Variant(record, variant), _) => given.construct(vm, record, variant),
        (Role::Item(item), _) => {
            vm.shared.note_use(item.about());
            match item {
                Item::Module(_) => Ok(object::none()),
                _ => vm.item(item),
            }
        }
        (Role::Assign(variable), [value]) => variable
            .set(&vm.shared, vm.input(value))
            .map(|()| object::none()),
        (Role::Operator(op, _), [this]) if given.names.is_empty() => {
            operator::apply(vm, op, this, None)
        }
        (Role::Operator(op, _), [this, other]) if given.names.is_empty() => {
            operator::apply(vm, op, this, Some(other))
        }
        (Role::Builtin(builtin), args) if given.names.is_empty() && args.len() == builtin.arity => {
            (builtin.run)(vm, args)
        }
        _ => Err(Error::of(
            ErrorKind::Type,
            format_args!("wrong arguments for `{}`", role.name()),
        )),
    }
}

#[cold]
#[inline(never)]
fn wrong_receiver(
    vm: &Interp,
    function: &Function,
    class: Option<&Class>,
    this: Option<&Obj>,
) -> Error {
    let label = function.label();
    let owner = class.map_or_else(
        || label.rsplit_once('.').map_or(label, |it| it.0),
        |it| it.about.name.text,
    );
    match this {
        Some(this) => vm
            .input(this)
            .mismatch(owner)
            .at_name("self")
            .in_member(label),
        None => function.misuse(&format!("it must be called on an object of type {owner}")),
    }
}
