//! Methods that the runtime itself gives to its types.

use super::member as function;
use super::member::Role;
use crate::Result;
use crate::python::error::entry;
use crate::python::ffi::object;
use crate::python::ffi::object::{Lent, Obj};
use crate::python::ffi::spec::define;
use crate::python::vm::Interp;

pub struct Builtin {
    pub name: &'static str,
    /// The number of arguments, the receiver included.
    pub arity: usize,
    pub run: fn(&Interp, &[Obj]) -> Result<Obj>,
}

/// Adds them to `ty`. `method` is the type of native methods.
pub fn add(ty: &Obj, method: &Obj, builtins: &'static [Builtin]) -> Result<()> {
    builtins
        .iter()
        .try_for_each(|it| define(ty, it.name, &function::new(method, 0, Role::Builtin(it))?))
}

pub static COPYING: [Builtin; 2] = [
    Builtin {
        name: "__copy__",
        arity: 1,
        run: copy,
    },
    Builtin {
        name: "__deepcopy__",
        arity: 2,
        run: copy,
    },
];

pub static PRINTING: [Builtin; 1] = [Builtin {
    name: "__str__",
    arity: 1,
    run: |vm, args| text_of(vm, &args[0]),
}];

fn copy(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    vm.make(|out| vm.this(&args[0])?.copy(out))
}

fn text_of(vm: &Interp, this: &Obj) -> Result<Obj> {
    let is_native = vm.table_of(object::type_of(this)).is_some();
    let subclass = (!is_native).then(|| super::instance::class_name(this));
    object::text(&vm.this(this)?.display_as(subclass.as_deref())?)
}

/// The `tp_repr` of shells.
pub extern "C" fn repr(this: Lent<'_>) -> Option<Obj> {
    entry(|vm| text_of(vm, &this))
}
