//! The Python objects that stand for native functions and methods.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::sync::OnceLock;

use pyo3::ffi::{self, PyGetSetDef, PyObject};

use super::spec::freeze;
use super::vectorcall::{Argv, Names};
use super::{INTERNAL, Spec, checked_type, vectorcall, version};
use crate::binding::{Class, Function};
use crate::python::prelude::*;
use crate::python::types::help;
use crate::python::types::member::CallKind;

type Vectorcall = unsafe extern "C" fn(&NativeFunction, Argv, usize, Names<'_>) -> Option<Obj>;

#[repr(C)]
pub struct NativeFunction {
    base: UnsafeCell<PyObject>,
    vectorcall: Vectorcall,
    /// The list of its weak references, which CPython keeps.
    weak_references: UnsafeCell<*mut PyObject>,
    /// The stamp of its VM, or 0 if all VMs share it.
    pub stamp: u32,
    pub kind: CallKind,
    /// A copy of what the kind has, so that a call need not match on that.
    pub(super) target: Option<(&'static Function, Option<&'static Class>)>,
}

/// The type of functions, and the type of methods. Only methods bind to an instance.
static TYPES: OnceLock<[Py<PyAny>; 2]> = OnceLock::new();

impl NativeFunction {
    #[inline]
    pub fn of(object: &Obj) -> Option<&Self> {
        let is_its_type = |ty: &Py<PyAny>| ty.as_ptr() == object.get_type_ptr().cast();
        // SAFETY: only `create` makes objects of those types.
        (TYPES.get()?.iter().any(is_its_type)).then(|| unsafe { &*object.as_ptr().cast() })
    }

    /// Its kind, unless it belongs to a VM that has closed.
    pub fn kind_in(&self, vm: &Interp) -> Result<CallKind> {
        let is_live = self.stamp == vm.stamp || self.stamp == 0;
        is_live.then_some(self.kind).ok_or_else(outlived)
    }

    pub fn create(stamp: u32, kind: CallKind) -> Result<Obj> {
        let has_keywords = |it: &Function| it.params.iter().any(|it| it.is_keyword);
        let (vectorcall, target): (Vectorcall, _) = match kind {
            CallKind::Function(it) | CallKind::Method(it, _) if has_keywords(it) => {
                (vectorcall::any, None)
            }
            CallKind::Constructor(it, _) if has_keywords(it) => {
                (vectorcall::constructor::<true>, None)
            }
            CallKind::Function(it) => (vectorcall::function, Some((it, None))),
            CallKind::Method(it, None) => (vectorcall::method::<false>, Some((it, None))),
            CallKind::Method(it, class) => (vectorcall::method::<true>, Some((it, class))),
            CallKind::Constructor(it, class) => {
                (vectorcall::constructor::<false>, Some((it, Some(class))))
            }
            _ => (vectorcall::any, None),
        };
        if TYPES.get().is_none() {
            let function = make_type("yaga.function", 0, unbound)?;
            let method = make_type("yaga.method", ffi::Py_TPFLAGS_METHOD_DESCRIPTOR, bind)?;
            TYPES.get_or_init(|| [function, method].map(Obj::unbind));
        }
        let is_special = matches!(kind, CallKind::Operator(..) | CallKind::Builtin(_));
        let binds = is_special || matches!(kind, CallKind::Method(..) | CallKind::Constructor(..));
        let ty = TYPES.wait()[usize::from(binds)].bind(py());
        // SAFETY: the type's objects have this layout, and this one is filled in before it is seen.
        unsafe {
            let object = object::owned(ffi::PyType_GenericAlloc(ty.as_ptr().cast(), 0))?;
            let this = object.as_ptr().cast::<Self>();
            (&raw mut (*this).vectorcall).write(vectorcall);
            (&raw mut (*this).stamp).write(stamp);
            (&raw mut (*this).kind).write(kind);
            (&raw mut (*this).target).write(target);
            Ok(object)
        }
    }
}

/// Computes an attribute of a native function. `None` means that an exception is set.
pub type Attribute = fn(&Obj, &NativeFunction) -> Option<Obj>;

/// `get` is its `tp_descr_get`, whose last argument, the class, is not needed.
fn make_type(name: &str, flags: std::ffi::c_ulong, get: DescriptorGet) -> Result<Obj> {
    unsafe extern "C" fn attribute(this: *mut PyObject, compute: *mut c_void) -> *mut PyObject {
        // SAFETY: CPython has checked the object's type, and passes the closure from below.
        unsafe {
            let compute = std::mem::transmute::<*mut c_void, Attribute>(compute);
            let object = ObjRef::from_ptr(Python::assume_attached(), this);
            compute(&object, &*this.cast()).map_or(std::ptr::null_mut(), Obj::into_ptr)
        }
    }
    unsafe extern "C" fn dealloc(this: *mut PyObject) {
        // SAFETY: it is one of ours, which has nothing else to drop, and holds a reference to its type.
        unsafe {
            let ty = ffi::Py_TYPE(this);
            ffi::PyObject_ClearWeakRefs(this);
            ffi::PyObject_Free(this.cast());
            ffi::Py_DECREF(ty.cast());
        }
    }

    unsafe extern "C" fn reduce(this: *mut PyObject, _: *mut PyObject) -> *mut PyObject {
        // SAFETY: CPython passes a live object, and holds the GIL.
        let function = unsafe { ObjRef::from_ptr(Python::assume_attached(), this) };
        help::reduce(&function).map_or(std::ptr::null_mut(), Obj::into_ptr)
    }

    let reduce = ffi::PyMethodDef {
        ml_name: c"__reduce__".as_ptr(),
        ml_meth: ffi::PyMethodDefPointer {
            PyCFunction: reduce,
        },
        ml_flags: ffi::METH_NOARGS,
        ml_doc: std::ptr::null(),
    };
    let methods = vec![reduce, ffi::PyMethodDef::zeroed()];
    let attributes = help::ATTRIBUTES.iter().map(|&(name, compute)| PyGetSetDef {
        name: name.as_ptr(),
        get: Some(attribute),
        closure: compute as _,
        ..PyGetSetDef::default()
    });
    let attributes: Vec<_> = attributes.chain([PyGetSetDef::default()]).collect();
    // SAFETY: the slots, the size and the offset are those of a `NativeFunction`.
    unsafe {
        let ty = Spec::new(name, size_of::<NativeFunction>(), flags | INTERNAL)
            .raw_slot(ffi::Py_tp_call, ffi::PyVectorcall_Call as _)
            .raw_slot(ffi::Py_tp_getset, attributes.leak().as_ptr().cast())
            .raw_slot(ffi::Py_tp_descr_get, get as _)
            .raw_slot(ffi::Py_tp_dealloc, dealloc as _)
            .raw_slot(ffi::Py_tp_methods, methods.leak().as_ptr().cast())
            .tp_repr(help::repr)
            .build(None)?;
        let raw = checked_type(&ty)?;
        (*raw).tp_vectorcall_offset =
            std::mem::offset_of!(NativeFunction, vectorcall).cast_signed();
        (*raw).tp_weaklistoffset =
            std::mem::offset_of!(NativeFunction, weak_references).cast_signed();
        (*raw).tp_flags |= ffi::Py_TPFLAGS_HAVE_VECTORCALL;
        freeze(&ty).map(|()| ty)
    }
}

/// An argument that CPython may leave null.
type Optional<'a> = Option<ObjRef<'a>>;
type DescriptorGet = extern "C" fn(ObjRef<'_>, Optional<'_>, Optional<'_>) -> Option<Obj>;

/// It binds nothing, but `inspect` recognises a routine by this slot.
extern "C" fn unbound(function: ObjRef<'_>, _: Optional<'_>, _: Optional<'_>) -> Option<Obj> {
    Some(function.to_owned())
}

extern "C" fn bind(method: ObjRef<'_>, this: Optional<'_>, _: Optional<'_>) -> Option<Obj> {
    match this.filter(|this| !this.is_none()) {
        // SAFETY: both are alive, and it returns a new reference or fails.
        Some(this) => unsafe {
            object::nullable(version::PyMethod_New(method.as_ptr(), this.as_ptr()))
        },
        None => Some(method.to_owned()),
    }
}
