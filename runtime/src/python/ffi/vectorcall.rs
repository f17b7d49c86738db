//! What Python runs when it calls a native function or method.

use pyo3::ffi::PyObject;
use pyo3::prelude::*;

use super::arguments::Given;
use super::layout::{Shell, outlived};
use super::object;
use super::object::{Lent, Obj};
use crate::binding::{Class, Function, Item, Native};
use crate::python::error::entry;
use crate::python::input::release;
use crate::python::types::member::{Callable, Role, Target, parts, target};
use crate::python::types::operator;
use crate::python::types::shared::kit;
use crate::python::vm::Interp;
use crate::{Error, ErrorKind, Result};

#[inline(always)]
fn admit(vm: &Interp, target: &Target) -> Result<()> {
    if target.stamp != vm.stamp {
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
    if names.is_some() {
        // SAFETY: CPython passes the arguments of a vectorcall.
        return unsafe { any(callable, args, count, names) };
    }
    // SAFETY: as above, and `function::new` gives this entry only to a function.
    let (args, target) = unsafe {
        (
            Given::vector(args, count, None).positional,
            target(callable),
        )
    };
    entry(
        #[inline(always)]
        |vm| {
            admit(vm, target)?;
            vm.call_thunk(target.function, None, args)
        },
    )
}

/// The entry of a class's method, which leaves all that is odd to [`call_role`].
pub unsafe extern "C" fn class_method(
    callable: *const Callable,
    args: *const *mut PyObject,
    count: usize,
    names: Option<Lent<'_>>,
) -> Option<Obj> {
    // SAFETY: CPython passes the arguments of a vectorcall, and the callable is a method.
    unsafe {
        method(
            callable,
            args,
            count,
            names,
            #[inline(always)]
            |vm, target, receiver| {
                let object = Shell::of(receiver)?.instance(vm)?;
                object.is_a(target.class?).then(|| Native::Instance(object))
            },
        )
    }
}

/// The entry of a class's `__init__`, which goes on to that of a mixin as Python's own classes do.
pub unsafe extern "C" fn constructor(
    callable: *const Callable,
    args: *const *mut PyObject,
    count: usize,
    names: Option<Lent<'_>>,
) -> Option<Obj> {
    // SAFETY: CPython passes the arguments of a vectorcall, and the callable is a method.
    let (result, this) = unsafe {
        let result = class_method(callable, args, count, names)?;
        (result, Given::vector(args, count, None).positional.first()?)
    };
    match object::class_member(this, kit().mixin_key()).filter(|it| !it.is_none()) {
        Some(mixin) => entry(|_| {
            let init = object::member(kit().kinds(), "init_mixin")?;
            object::call(&init, &[this.clone(), mixin])
        }),
        None => Some(result),
    }
}

/// The entry of a record's method.
pub unsafe extern "C" fn record_method(
    callable: *const Callable,
    args: *const *mut PyObject,
    count: usize,
    names: Option<Lent<'_>>,
) -> Option<Obj> {
    // SAFETY: as above.
    unsafe {
        method(
            callable,
            args,
            count,
            names,
            #[inline(always)]
            |vm, _, receiver| Shell::common(receiver, vm),
        )
    }
}

/// # Safety
/// The first four must be those of a vectorcall of a method.
#[inline(always)]
unsafe fn method(
    callable: *const Callable,
    args: *const *mut PyObject,
    count: usize,
    names: Option<Lent<'_>>,
    find: impl for<'a> FnOnce(&Interp, &Target, &'a Obj) -> Option<Native<'a>>,
) -> Option<Obj> {
    // SAFETY: promised by the caller.
    let (all, target) = unsafe {
        (
            Given::vector(args, count, None).positional,
            target(callable),
        )
    };
    let ([receiver, rest @ ..], None) = (all, &names) else {
        // SAFETY: as above.
        return unsafe { any(callable, args, count, names) };
    };
    entry(
        #[inline(always)]
        |vm| {
            admit(vm, target)?;
            let Some(this) = find(vm, target, receiver) else {
                object::rarely();
                return call_role(vm, parts(callable).1, &Given::positional(all));
            };
            let result = vm.call_thunk(target.function, Some(&this), rest);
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
    entry(|vm| {
        if stamp != vm.stamp && stamp != 0 {
            return Err(outlived());
        }
        vm.nodes.adopt_orphans();
        call_role(vm, role, &given)
    })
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
