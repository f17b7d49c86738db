//! Native functions and methods as Python callables.

use super::builtin::Builtin;
use super::help;
use crate::binding::{
    About, Class, Function, Item, Native, Op, Record, SlotRef, Variable, Variant,
};
use crate::python::ffi::{INTERNAL, NativeFunction};
use crate::python::prelude::*;

/// What a callable does.
#[derive(Clone, Copy)]
pub enum CallKind {
    Function(&'static Function),
    /// A method of this class, or of a record.
    Method(&'static Function, Option<&'static Class>),
    /// A class's `__init__`.
    Constructor(&'static Function, &'static Class),
    Variant(&'static Record, &'static Variant),
    /// A class's special method of this name.
    Operator(Op, &'static str),
    /// Gives a variable's value, or a deprecated item with its warning.
    Item(&'static Item),
    Assign(&'static Variable),
    Builtin(&'static Builtin),
}

impl Interp {
    pub(crate) fn callable(&self, kind: CallKind) -> Result<Obj> {
        NativeFunction::create(self.stamp, kind)
    }

    /// Adds a method to `ty`, under the name that `kind` has.
    pub(crate) fn add_method(&self, ty: &Obj, kind: CallKind) -> Result<()> {
        define(ty, &kind.name(), &self.callable(kind)?)
    }

    /// Adds the methods and statics of a class, or of a record.
    pub(crate) fn add_functions(
        &self,
        ty: &Obj,
        functions: &'static [Function],
        class: Option<&'static Class>,
    ) -> Result<()> {
        functions.iter().try_for_each(|function| {
            if function.is_method {
                return self.add_method(ty, CallKind::Method(function, class));
            }
            let value = help::as_static(self.callable(CallKind::Function(function))?)?;
            define(ty, &function.about.name.spelled(PYTHON), &value)
        })
    }
}

/// Whether `member` is the native implementation of a virtual method.
#[inline]
pub fn is_native(member: &Obj, slot: SlotRef) -> bool {
    matches!(NativeFunction::of(member).map(|it| it.kind),
        Some(CallKind::Method(function, _)) if function.about.name.text == slot.slot.about.name.text)
}

impl CallKind {
    pub fn about(self) -> Option<&'static About> {
        match self {
            Self::Function(it) | Self::Method(it, _) | Self::Constructor(it, _) => Some(&it.about),
            Self::Variant(_, it) => Some(&it.about),
            Self::Item(it) => Some(it.about()),
            Self::Assign(it) => Some(&it.field.about),
            Self::Operator(..) | Self::Builtin(_) => None,
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Constructor(..) => "__init__".into(),
            Self::Operator(_, name) | Self::Builtin(&Builtin { name, .. }) => name.into(),
            _ => self
                .about()
                .map(|it| it.name.spelled(PYTHON).into())
                .unwrap_or_default(),
        }
    }

    pub fn qualified_name(self) -> String {
        let owner = match self {
            Self::Function(it) | Self::Method(it, _) => it.label().rsplit_once('.').map(|it| it.0),
            Self::Constructor(_, class) => Some(class.about.name.text),
            Self::Variant(record, _) => Some(record.about.name.text),
            _ => None,
        };
        owner.map_or_else(|| self.name(), |owner| format!("{owner}.{}", self.name()))
    }
}

/// The type of callbacks that wrap a Rust closure, or a function of another VM.
pub fn callback_type(value: &Obj) -> Result<Obj> {
    extern "C" fn call(
        this: ObjRef<'_>,
        args: ObjRef<'_>,
        keywords: Option<ObjRef<'_>>,
    ) -> Option<Obj> {
        trampoline(|vm| {
            let Native::Callable(callable) = vm.this(&this)? else {
                return Err(vm.input(&this).mismatch("a callback"));
            };
            CallArgs::classic(&args, keywords.as_deref(), |args| {
                let keywords = vm.keywords(args.names, args.values)?;
                vm.make(|out| callable.call(vm.args(args.positional), &keywords, out))
            })
        })
    }
    let spec = NativeObject::spec("yaga.Callback", 0, INTERNAL);
    spec.tp_call(call).build(Some(value))
}
