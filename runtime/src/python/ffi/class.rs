//! The C slots of native classes and of their metaclass.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ptr;
use std::sync::OnceLock;

use pyo3::exceptions::PyException;
use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::types::PyType;

use super::spec::derived;
use super::{BASE, NativeFunction, Spec, checked_type};
use crate::binding::{Op, Operator};
use crate::python::prelude::*;
use crate::python::types::member::CallKind;
use crate::python::types::{instance, operator, untracked};

/// The native half of the metaclass. `Rules` in `glue/kinds.py` is the other.
pub fn metaclass() -> Result<Obj> {
    // SAFETY: it has the size of `type`, and each slot passes its arguments on to that of `type`.
    let spec = unsafe {
        // A type that has its own `tp_traverse` does not inherit `tp_clear`.
        let clear = ffi::PyType_Type.tp_clear.unwrap_unchecked();
        Spec::new("yaga.Maker", 0, BASE | ffi::Py_TPFLAGS_HAVE_GC)
            .raw_slot(ffi::Py_tp_call, construct as _)
            .raw_slot(ffi::Py_tp_traverse, traverse_class as _)
            .raw_slot(ffi::Py_tp_clear, clear as _)
    };
    spec.build(Some(py().get_type::<PyType>().as_any()))
}

/// The `tp_call` of the metaclass. It is never inlined, so that it can be known by its address.
#[inline(never)]
pub unsafe extern "C" fn construct(
    ty: *mut PyObject,
    args: *mut PyObject,
    keywords: *mut PyObject,
) -> Option<Obj> {
    // SAFETY: it is a class, and `type` has this slot, which takes what this one was given.
    unsafe {
        let class = Obj::from_borrowed_ptr(Python::assume_attached(), ty).cast_into_unchecked();
        let before = super::version::of_type(&class);
        let call = ffi::PyType_Type.tp_call.unwrap_unchecked();
        let made = instance::check_constructed(object::nullable(call(ty, args, keywords))?)?;
        before.inspect(|&it| crate::python::fast::construct::offer(&class, it));
        Some(made)
    }
}

/// Python leaves it to a heap type to show the collector its instances' class, here a metaclass.
unsafe extern "C" fn traverse_class(
    class: *mut PyObject,
    visit: ffi::visitproc,
    arg: *mut c_void,
) -> c_int {
    // SAFETY: CPython passes a live class, and `type` has this slot.
    unsafe {
        match visit(ffi::Py_TYPE(class).cast(), arg) {
            0 => ffi::PyType_Type.tp_traverse.unwrap_unchecked()(class, visit, arg),
            stop => stop,
        }
    }
}

/// Calls the `tp_new` of `base` without arguments, to make an object of type `ty`.
///
/// # Safety
/// `base` must be a live type whose `tp_new` is right for `ty`.
#[inline]
unsafe fn new_as(base: *mut PyTypeObject, ty: &Obj) -> Result<Obj> {
    let args = shared_types().no_arguments.as_ptr();
    // SAFETY: promised by the caller. It returns a new reference or fails.
    unsafe {
        let new = (*base).tp_new.unwrap_unchecked();
        object::owned(new(ty.as_ptr().cast(), args, ptr::null_mut()))
    }
}

/// An empty wrapper. Going through `object.__new__` sets up CPython's fast instance attributes.
#[inline]
pub fn allocate(ty: &Obj) -> Result<Obj> {
    assert!(NativeObject::is_type(ty), "it is not a native class");
    // SAFETY: it zeroes the memory, which makes an empty native object.
    unsafe { new_as(&raw mut ffi::PyBaseObject_Type, ty) }
}

/// An exception of type `ty`, whose `__new__` and `__init__` have not run.
pub fn allocate_exception(ty: Obj) -> Result<Obj> {
    let base = ty.py().get_type::<PyException>();
    // SAFETY: it is checked to derive from `Exception`.
    unsafe { new_as(base.as_type_ptr(), &derived(ty, &base)?) }
}

/// Whether the class has an `__init__` other than that of `object`.
pub fn has_init(ty: &Bound<'_, PyType>) -> bool {
    // SAFETY: both types are alive.
    let [own, plain] = unsafe { [(*ty.as_type_ptr()).tp_init, ffi::PyBaseObject_Type.tp_init] };
    own.map(|it| it as usize) != plain.map(|it| it as usize)
}

/// Python's `object.__setattr__`, or with no value `object.__delattr__`.
pub fn set_script_field(wrapper: &Obj, name: &Obj, value: Option<&Obj>) -> Result<()> {
    assert!(NativeObject::of(wrapper).is_some(), "it is not a wrapper");
    let value = value.map_or(ptr::null_mut(), Obj::as_ptr);
    // SAFETY: the objects are alive, and a null value deletes.
    object::check(unsafe { ffi::PyObject_GenericSetAttr(wrapper.as_ptr(), name.as_ptr(), value) })
}

/// Whether a wrapper refers to more than its class. Asking for its `__dict__` would create one.
pub fn may_have_fields(wrapper: &Obj) -> bool {
    unsafe extern "C" fn differs(object: *mut PyObject, class: *mut c_void) -> c_int {
        c_int::from(object != class.cast())
    }
    let class = wrapper.get_type_ptr();
    // SAFETY: a native object can always be traversed, and the visitor only compares addresses.
    unsafe {
        let traverse = NativeObject::of(wrapper).and((*class).tp_traverse);
        traverse.is_some_and(|it| it(wrapper.as_ptr(), differs, class.cast()) != 0)
    }
}

/// The slot that CPython gives every class that has a comparison method. It looks the method up.
static GENERAL_COMPARE: OnceLock<ffi::richcmpfunc> = OnceLock::new();

/// The `tp_richcompare` of a native class that declares an order. A subclass, or a class whose
/// method a script replaces, gets the general one back from CPython.
unsafe extern "C" fn compare(
    left: *mut PyObject,
    right: *mut PyObject,
    how: c_int,
) -> *mut PyObject {
    /// # Safety
    /// As for the slot.
    #[cold]
    #[inline(never)]
    unsafe fn slow(left: *mut PyObject, right: *mut PyObject, how: c_int) -> *mut PyObject {
        // SAFETY: CPython passes live objects and holds the GIL. The other slot takes the same.
        unsafe {
            let [a, b] = [left, right].map(|it| ObjRef::from_ptr(Python::assume_attached(), it));
            let general = move || object::nullable(GENERAL_COMPARE.wait()(left, right, how));
            operator::order_instances(&a, &b, how, general).map_or(ptr::null_mut(), Obj::into_ptr)
        }
    }
    // SAFETY: both are alive. The left one has this slot, so it is a native object, and so is one of its type.
    unsafe {
        let fast = || {
            let op = operator::order(how).filter(|_| ffi::Py_TYPE(left) == ffi::Py_TYPE(right))?;
            let vm = Interp::current()?;
            let object = (*left.cast::<NativeObject>()).instance_if(|| true)?;
            let other = (*right.cast::<NativeObject>()).instance_if(|| true)?;
            Some(match object.compare_fast(op, &other, &vm.state)? {
                Ok(answer) => vm.boolean(answer).into_ptr(),
                Err(error) => (crate::python::error::raise(error), ptr::null_mut()).1,
            })
        };
        fast().unwrap_or_else(|| slow(left, right, how))
    }
}

/// Gives a finished native class a slot that does what its `__setattr__` does, only faster. The
/// finalizer is a slot too, since a `__del__` would hide that of a script's mixin.
pub fn set_wrapper_slots(ty: &Obj, operators: &[Operator]) -> Result<()> {
    let ty = checked_type(ty)?;
    // SAFETY: it is a type, and the functions take transparent wrappers of these slots' pointers.
    unsafe {
        let finalize = transmute::<*const (), ffi::destructor>(untracked::finalize as _);
        let set = transmute::<*const (), ffi::setattrofunc>(instance::set_attribute as _);
        (*ty).tp_finalize.get_or_insert(finalize);
        (*ty).tp_setattro = Some(set);

        let is_ordered = |it: &&Operator| matches!(it.op, Op::Lt | Op::Le);
        if let (Some(_), Some(general)) = (operators.iter().find(is_ordered), (*ty).tp_richcompare)
        {
            GENERAL_COMPARE.get_or_init(|| general);
            (*ty).tp_richcompare = Some(compare);
        }
        ffi::PyType_Modified(ty);
    }
    Ok(())
}

/// Gives a new native class its `tp_dealloc`. Their root has it too, so that an object can change its class.
pub fn set_dealloc(ty: &Obj) -> Result<()> {
    assert!(NativeObject::is_type(ty), "it is not a native class");
    // SAFETY: it is such a class, which has only just been made.
    unsafe { super::wrapper::set_dealloc(checked_type(ty)?) };
    Ok(())
}

/// Gives a script's subclass the `__setattr__` of `object`, which CPython optimises. Its instances
/// are script halves from the start, so the runtime need not see their assignments.
pub fn use_plain_attributes(wrapper: &Obj) -> Result<()> {
    let class = wrapper.get_type();
    let ty = class.as_type_ptr();
    let inherits = |name| {
        let member = object::class_member(wrapper, &object::name(name)?);
        let function = member.as_ref().and_then(NativeFunction::of);
        Ok::<_, Error>(function.is_some_and(|it| matches!(it.kind, CallKind::Builtin(_))))
    };
    // SAFETY: the types are alive, and each slot is replaced by one that does the same. If a
    // script defines either method later, Python resets the slot.
    unsafe {
        let slot = |ty: *mut PyTypeObject| (*ty).tp_setattro.map(|it| it as *const ());
        if slot(ty) == Some(ffi::PyObject_GenericSetAttr as _)
            || NativeObject::of(wrapper).is_none()
        {
            return Ok(());
        }
        if inherits("__setattr__")? && inherits("__delattr__")? {
            (*ty).tp_setattro = Some(ffi::PyObject_GenericSetAttr);
            ffi::PyType_Modified(ty);
            return Ok(());
        }
        // The script's own `__setattr__` may call `object.__setattr__`, which CPython refuses
        // below a type that has a slot in C. So its native bases give up their fast path.
        let root = checked_type(shared_types().object.bind(wrapper.py()));
        let mut base = (*ty).tp_base;
        while let (false, Ok(root)) = (base.is_null(), &root) {
            if slot(base) == Some(instance::set_attribute as _) {
                (*base).tp_setattro = (**root).tp_setattro;
            }
            base = (*base).tp_base;
        }
    }
    Ok(())
}
