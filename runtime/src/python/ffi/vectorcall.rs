//! What Python runs when it calls a native function or method.
//!
//! # Safety
//! Each entry point must be given the arguments of a vectorcall. All but [`any`] must also be given
//! a `callee` that has a target, as [`NativeFunction::create`] arranges.

use std::mem::ManuallyDrop;

use pyo3::ffi::PyObject;

use super::NativeFunction;
use crate::binding::{Class, Function, Item, Native};
use crate::python::error::ready_trampoline;
use crate::python::prelude::*;
use crate::python::types::member::CallKind;
use crate::python::types::operator;

pub type Argv = *const *mut PyObject;
pub type Names<'a> = Option<ObjRef<'a>>;

/// The entry point of a function. Calls with keywords go to [`any`].
pub unsafe extern "C" fn function(
    callee: &NativeFunction,
    args: Argv,
    count: usize,
    names: Names<'_>,
) -> Option<Obj> {
    // SAFETY: promised by the caller.
    let (all, (function, _)) = unsafe {
        (
            CallArgs::vector(args, count, None).positional,
            callee.target.unwrap_unchecked(),
        )
    };
    ready_trampoline(
        #[inline(always)]
        |vm| {
            if names.is_some() || callee.stamp != vm.stamp {
                return None;
            }
            Some(vm.call_thunk_here(function, None, all))
        },
        // SAFETY: as above.
        move || unsafe { any(callee, args, count, names) },
    )
}

/// The entry point of a method. Calls with keywords or an unusual receiver go to [`any`].
pub unsafe extern "C" fn method<const OF_CLASS: bool>(
    callee: &NativeFunction,
    args: Argv,
    count: usize,
    names: Names<'_>,
) -> Option<Obj> {
    // SAFETY: promised by the caller.
    let (all, (function, class)) = unsafe {
        (
            CallArgs::vector(args, count, None).positional,
            callee.target.unwrap_unchecked(),
        )
    };
    ready_trampoline(
        #[inline(always)]
        |vm| {
            let (receiver, rest) = all.split_first()?;
            if names.is_some() || callee.stamp != vm.stamp {
                return None;
            }
            if OF_CLASS {
                // SAFETY: this is the open VM's thread.
                let (object, class) = (
                    unsafe { NativeObject::of(receiver)?.instance_if(|| true) }?,
                    class?,
                );
                if !object.is_a(class) {
                    return None;
                }
                return Some(object.as_native(
                    #[inline(always)]
                    |this| vm.call_thunk_here(function, Some(this), rest),
                ));
            }
            let Some(value) = NativeObject::inline_struct(receiver, vm) else {
                return call_on_view(vm, function, receiver, rest);
            };
            let this = ManuallyDrop::new(Native::Inline(value));
            Some(vm.call_thunk_here(function, Some(&this), rest))
        },
        // SAFETY: as above.
        move || unsafe { any(callee, args, count, names) },
    )
}

#[inline(never)]
fn call_on_view(
    vm: &Interp,
    function: &'static Function,
    receiver: &Obj,
    args: &[Obj],
) -> Option<Result<Obj>> {
    let only_reads = !function.mutates && function.overloads.is_empty();
    let copy = match only_reads
        .then(|| NativeObject::copy_receiver(receiver, args, vm))
        .flatten()
        .transpose()
    {
        Ok(copy) => copy,
        Err(error) => return Some(Err(function.named(error))),
    };
    let this = NativeObject::native_fast(copy.as_ref().unwrap_or(receiver), vm)?;
    Some(vm.call_thunk_here(function, Some(&this), args))
}

/// The entry point of a class's `__init__`. It goes on to call a mixin's, as Python's classes do.
pub unsafe extern "C" fn constructor<const HAS_KEYWORDS: bool>(
    callee: &NativeFunction,
    args: Argv,
    count: usize,
    names: Names<'_>,
) -> Option<Obj> {
    let entry = if HAS_KEYWORDS { any } else { method::<true> };
    // SAFETY: promised by the caller.
    let result = unsafe { entry(callee, args, count, names) }?;
    // SAFETY: as above.
    let this = unsafe { CallArgs::vector(args, count, None) }
        .positional
        .first()?;
    let key = shared_types().mixin_key.bind(this.py());
    match object::class_member(this, key).filter(|it| !it.is_none()) {
        Some(mixin) => trampoline(|_| glue::KINDS.call("init_mixin", &[this.clone(), mixin])),
        None => Some(result),
    }
}

/// The slow path, which handles every kind of callee and of argument.
#[inline(never)]
pub unsafe extern "C" fn any(
    callee: &NativeFunction,
    args: Argv,
    count: usize,
    names: Names<'_>,
) -> Option<Obj> {
    // SAFETY: promised by the caller.
    let args = unsafe { CallArgs::vector(args, count, names.as_deref()) };
    trampoline(|vm| {
        let kind = callee.kind_in(vm)?;
        vm.payloads.drop_pending();
        call_by_kind(vm, kind, &args)
    })
}

#[inline(never)]
fn call_by_kind(vm: &Interp, kind: CallKind, args: &CallArgs<'_>) -> Result<Obj> {
    let as_method = |function, class: Option<&'static Class>| {
        let this = args.positional.first();
        match this.map_or(Ok(None), |this| vm.native(this))? {
            Some(this) if class.is_none_or(|class| class.accepts(&this)) => {
                args.call(vm, function, Some(&this.into_receiver()))
            }
            _ => Err(wrong_receiver(vm, function, class, this)),
        }
    };
    let has_no_keywords = args.names.is_empty();
    match (kind, args.positional) {
        (CallKind::Function(function), _) => args.call(vm, function, None),
        (CallKind::Method(function, class), _) => as_method(function, class),
        (CallKind::Constructor(function, class), _) => as_method(function, Some(class)),
        (CallKind::Variant(record, variant), _) => args.construct(vm, record, variant),
        (CallKind::Item(item), _) => {
            vm.state.note_use(item.about())?;
            match item {
                Item::Module(_) => Ok(vm.none()),
                _ => vm.item(item),
            }
        }
        (CallKind::Assign(variable), [value]) => {
            variable.set(&vm.state, vm.input(value)).map(|()| vm.none())
        }
        (CallKind::Operator(op, _), [this, rest @ ..]) if has_no_keywords && rest.len() < 2 => {
            operator::apply(vm, op, this, rest.first())
        }
        (CallKind::Builtin(builtin), all) if has_no_keywords && all.len() == builtin.arity => {
            (builtin.run)(vm, all)
        }
        _ => Err(Error::of(
            ErrorKind::Type,
            format_args!("wrong arguments for `{}`", kind.name()),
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
    let Some(this) = this else {
        return function.misuse(&format!("it must be called on an object of type {owner}"));
    };
    let error = vm.input(this).mismatch(owner);
    error.at_name("self").in_member(label)
}
