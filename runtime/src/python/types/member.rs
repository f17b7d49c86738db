//! Native functions and methods as Python callables.

use std::ffi::c_void;
use std::ptr;

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;

use super::builtin::Builtin;
use super::help;
use super::shared::{INTERNAL, kit};
use crate::binding::{
    About, Class, Function, Item, Native, Op, Record, SlotRef, Variable, Variant,
};
use crate::python::PYTHON;
use crate::python::error::entry;
use crate::python::ffi::arguments::Given;
use crate::python::ffi::layout::{Shell, outlived};
use crate::python::ffi::object::{Lent, Obj};
use crate::python::ffi::spec::{Spec, as_type};
use crate::python::ffi::{object, vectorcall, version};
use crate::python::vm::Interp;
use crate::{Error, Result};

/// What a callable does.
#[derive(Clone, Copy)]
pub enum Role {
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

type Vectorcall = unsafe extern "C" fn(
    *const Callable,
    *const *mut PyObject,
    usize,
    Option<Lent<'_>>,
) -> Option<Obj>;

#[repr(C)]
pub struct Callable {
    base: PyObject,
    vectorcall: Vectorcall,
    /// That of its VM, or 0 for the kit's.
    stamp: u64,
    role: Role,
    target: Option<Target>,
}

/// What the call of a function, method or constructor needs, without a look at its role.
pub struct Target {
    pub stamp: u64,
    pub function: &'static Function,
    pub class: Option<&'static Class>,
}

/// # Safety
/// It must be a function, method or constructor that stays alive for `'a`.
#[inline(always)]
pub unsafe fn target<'a>(callable: *const Callable) -> &'a Target {
    // SAFETY: `new` gives those a target, which never changes.
    unsafe { (*callable).target.as_ref().unwrap_unchecked() }
}

/// The part of a `Callable` that never changes, unlike its count.
#[inline(always)]
pub fn parts(callable: *const Callable) -> (u64, Role) {
    // SAFETY: every caller passes a live one.
    unsafe { ((*callable).stamp, (*callable).role) }
}

/// The role of a native function or method, unless its VM has closed.
pub fn role_in(vm: &Interp, callable: &Obj) -> Result<Role> {
    let (stamp, role) = parts(callable.as_ptr().cast());
    let is_live = stamp == vm.stamp || stamp == 0;
    is_live.then_some(role).ok_or_else(outlived)
}

/// The types of functions and of methods. Only methods bind to an instance.
pub fn base_types() -> Result<(Obj, Obj)> {
    struct Attributes([ffi::PyGetSetDef; 6]);
    // SAFETY: nothing writes to it.
    unsafe impl Sync for Attributes {}
    const fn attribute(name: &'static std::ffi::CStr, which: usize) -> ffi::PyGetSetDef {
        let closure = ptr::without_provenance_mut(which);
        ffi::PyGetSetDef {
            name: name.as_ptr(),
            get: Some(get_text),
            set: None,
            doc: ptr::null(),
            closure,
        }
    }
    static ATTRIBUTES: Attributes = Attributes([
        attribute(c"__name__", 0),
        attribute(c"__qualname__", 1),
        attribute(c"__doc__", 2),
        ffi::PyGetSetDef {
            get: Some(help::signature),
            ..attribute(c"__signature__", 0)
        },
        ffi::PyGetSetDef {
            get: Some(help::module),
            ..attribute(c"__module__", 0)
        },
        ffi::PyGetSetDef {
            name: ptr::null(),
            get: None,
            set: None,
            doc: ptr::null(),
            closure: ptr::null_mut(),
        },
    ]);
    let start = |name, flags| {
        Spec::new(
            name,
            size_of::<Callable>(),
            flags | INTERNAL | ffi::Py_TPFLAGS_IMMUTABLETYPE,
        )
        .slot(ffi::Py_tp_call, ffi::PyVectorcall_Call as _)
        .slot(ffi::Py_tp_repr, repr as _)
        .slot(ffi::Py_tp_getset, ATTRIBUTES.0.as_ptr().cast())
    };
    let finish = |spec: Spec| {
        // SAFETY: the slots, the size and the offset are those of a `Callable`.
        unsafe {
            let ty = spec.build(None)?;
            (*as_type(&ty)).tp_vectorcall_offset =
                std::mem::offset_of!(Callable, vectorcall).cast_signed();
            (*as_type(&ty)).tp_flags |= ffi::Py_TPFLAGS_HAVE_VECTORCALL;
            Ok::<_, Error>(ty)
        }
    };
    let method = start("yaga.method", ffi::Py_TPFLAGS_METHOD_DESCRIPTOR)
        .slot(ffi::Py_tp_descr_get, bind as _);
    let function = start("yaga.function", 0).slot(ffi::Py_tp_descr_get, help::unbound as _);
    Ok((finish(function)?, finish(method)?))
}

/// `ty` is one of [`base_types`].
pub fn new(ty: &Obj, stamp: u64, role: Role) -> Result<Obj> {
    let (vectorcall, callee): (Vectorcall, _) = match role {
        Role::Function(it) => (vectorcall::function, Some((it, None))),
        Role::Method(it, None) => (vectorcall::record_method, Some((it, None))),
        Role::Method(it, Some(class)) => (vectorcall::class_method, Some((it, Some(class)))),
        Role::Constructor(it, class) => (vectorcall::constructor, Some((it, Some(class)))),
        _ => (vectorcall::any, None),
    };
    let target = callee.map(|(function, class)| Target {
        stamp,
        function,
        class,
    });
    // SAFETY: the type's objects are `Callable`s, and this one is filled in before anything sees it.
    unsafe {
        let object = object::owned(ffi::PyType_GenericAlloc(as_type(ty), 0))?;
        let callable = object.as_ptr().cast::<Callable>();
        (&raw mut (*callable).vectorcall).write(vectorcall);
        (&raw mut (*callable).stamp).write(stamp);
        (&raw mut (*callable).role).write(role);
        (&raw mut (*callable).target).write(target);
        Ok(object)
    }
}

impl Interp {
    pub(crate) fn callable(&self, role: Role) -> Result<Obj> {
        let binds = matches!(
            role,
            Role::Method(..) | Role::Constructor(..) | Role::Operator(..)
        );
        new(
            if binds {
                kit().method()
            } else {
                kit().function()
            },
            self.stamp,
            role,
        )
    }

    /// A method or static of a class, or of a record.
    pub(crate) fn member(
        &self,
        function: &'static Function,
        class: Option<&'static Class>,
    ) -> Result<Obj> {
        if function.is_method {
            self.callable(Role::Method(function, class))
        } else {
            help::as_static(self.callable(Role::Function(function))?)
        }
    }
}

#[inline]
pub fn method_role(member: &Obj) -> Option<Role> {
    (object::type_of(member) == as_type(kit().method())).then(|| parts(member.as_ptr().cast()).1)
}

/// Whether `member` is the native entry of a virtual method.
#[inline]
pub fn is_native(member: &Obj, slot: SlotRef) -> bool {
    matches!(method_role(member), Some(Role::Method(function, _)) if function.about.name.text == slot.slot.about.name.text)
}

impl Role {
    fn about(self) -> Option<&'static About> {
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

    fn qualified_name(self) -> String {
        let owner = match self {
            Self::Function(it) | Self::Method(it, _) => it.label().rsplit_once('.').map(|it| it.0),
            Self::Constructor(_, class) => Some(class.about.name.text),
            Self::Variant(record, _) => Some(record.about.name.text),
            _ => None,
        };
        owner.map_or_else(|| self.name(), |owner| format!("{owner}.{}", self.name()))
    }
}

/// These read only static tables, so they work on any thread.
unsafe extern "C" fn get_text(callable: *mut PyObject, which: *mut c_void) -> *mut PyObject {
    let role = parts(callable.cast()).1;
    let text = match which.addr() {
        0 => role.name(),
        1 => role.qualified_name(),
        _ => match role.about().map(|it| it.doc).filter(|doc| !doc.is_empty()) {
            Some(doc) => doc.to_owned(),
            None => return object::none().into_ptr(),
        },
    };
    new_text(&text)
}

extern "C" fn repr(callable: *const Callable) -> *mut PyObject {
    new_text(&match parts(callable).1 {
        Role::Function(it) | Role::Method(it, _) | Role::Constructor(it, _) => {
            format!("<native {}>", it.signature())
        }
        other => format!("<native {}>", other.qualified_name()),
    })
}

fn new_text(text: &str) -> *mut PyObject {
    // SAFETY: the pointer and length are those of valid UTF-8.
    unsafe { ffi::PyUnicode_FromStringAndSize(text.as_ptr().cast(), text.len().cast_signed()) }
}

extern "C" fn bind(
    method: Lent<'_>,
    this: Option<Lent<'_>>,
    _class: Option<Lent<'_>>,
) -> *mut PyObject {
    match this.filter(|this| !this.is_none()) {
        // SAFETY: both are alive.
        Some(this) => unsafe { version::PyMethod_New(method.as_ptr(), this.as_ptr()) },
        None => method.to_owned().into_ptr(),
    }
}

/// The type of callbacks that wrap a Rust closure, or a function of another VM.
pub fn callback_type(value: &Obj) -> Result<Obj> {
    extern "C" fn call(this: Lent<'_>, args: Lent<'_>, keywords: Option<Lent<'_>>) -> Option<Obj> {
        entry(|vm| {
            let Native::Callable(callable) = vm.this(&this)? else {
                return Err(vm.input(&this).mismatch("a callback"));
            };
            Given::classic(&args, keywords.as_deref(), |given| {
                let keywords = vm.keywords(given.names, given.values)?;
                vm.make(|out| callable.call(vm.args(given.positional), &keywords, out))
            })
        })
    }
    let spec = Shell::spec("yaga.Callback", 0, INTERNAL);
    // SAFETY: the slot is a `ternaryfunc`.
    unsafe { spec.slot(ffi::Py_tp_call, call as _).build(Some(value)) }
}
