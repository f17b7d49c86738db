//! Methods that the runtime itself gives to its types.

use super::member::CallKind;
use crate::python::ffi::NativeFunction;
use crate::python::prelude::*;

pub struct Builtin {
    pub name: &'static str,
    /// The number of arguments, the receiver included.
    pub arity: usize,
    pub run: fn(&Interp, &[Obj]) -> Result<Obj>,
}

impl Builtin {
    pub const fn new(
        name: &'static str,
        arity: usize,
        run: fn(&Interp, &[Obj]) -> Result<Obj>,
    ) -> Self {
        Self { name, arity, run }
    }
}

pub fn add(ty: &Obj, builtins: &'static [Builtin]) -> Result<()> {
    let method = |it| NativeFunction::create(0, CallKind::Builtin(it));
    (builtins.iter()).try_for_each(|it| define(ty, it.name, &method(it)?))
}

pub static COPYING: [Builtin; 2] = [
    Builtin::new("__copy__", 1, copy),
    Builtin::new("__deepcopy__", 2, copy),
];

pub static PRINTING: [Builtin; 1] = [Builtin::new("__str__", 1, |vm, args| text_of(vm, &args[0]))];

fn copy(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    vm.make(|out| vm.this(&args[0])?.copy(out))
}

fn text_of(vm: &Interp, this: &Obj) -> Result<Obj> {
    let is_native = vm.table_of(this.get_type_ptr()).is_some();
    let subclass = (!is_native).then(|| super::instance::class_name(this));
    vm.text(&vm.this(this)?.display_as(subclass.as_deref())?)
}

/// The `tp_repr` of native objects.
pub extern "C" fn repr(this: ObjRef<'_>) -> Option<Obj> {
    trampoline(|vm| text_of(vm, &this))
}
