//! Making Python types.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_int, c_ulong, c_void};
use std::sync::{Mutex, PoisonError};

use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::types::{PyTuple, PyType};

use super::layout;
use crate::binding::About;
use crate::python::prelude::*;

/// Lets scripts derive from the type.
pub const BASE: c_ulong = ffi::Py_TPFLAGS_BASETYPE;
/// Keeps scripts from making instances of the type.
pub const INTERNAL: c_ulong = ffi::Py_TPFLAGS_DISALLOW_INSTANTIATION;

/// A C string for CPython to point at. Each is kept once, however many VMs ask for it.
pub fn static_c_str(text: &str) -> &'static CStr {
    static STRINGS: Mutex<BTreeSet<&'static CStr>> = Mutex::new(BTreeSet::new());
    let text = CString::new(text.replace('\0', " ")).unwrap_or_default();
    let mut strings = STRINGS.lock().unwrap_or_else(PoisonError::into_inner);
    strings.get(text.as_c_str()).copied().unwrap_or_else(|| {
        let kept = &*Box::leak(text.into_boxed_c_str());
        strings.insert(kept);
        kept
    })
}

// The signatures of slots. A result of `None` or -1 means that an exception is set.
pub type Unary<R = Option<Obj>> = extern "C" fn(ObjRef<'_>) -> R;
pub type Binary<R = Option<Obj>> = extern "C" fn(ObjRef<'_>, ObjRef<'_>) -> R;
pub type Item = extern "C" fn(ObjRef<'_>, isize) -> Option<Obj>;
pub type Ternary<R = Option<Obj>> = extern "C" fn(ObjRef<'_>, ObjRef<'_>, Option<ObjRef<'_>>) -> R;

/// Declares a method of [`Spec`] for each slot, which takes a function of the right signature.
macro_rules! slots {
    ($($name:ident: $signature:ty = $slot:ident;)*) => {$(
        pub fn $name(self, function: $signature) -> Self {
            // SAFETY: the signature is the slot's, with transparent wrappers for its pointers.
            unsafe { self.raw_slot(ffi::$slot, function as _) }
        }
    )*};
}

/// A builder for a type with C slots.
pub struct Spec {
    name: &'static CStr,
    size: usize,
    flags: c_ulong,
    slots: Vec<ffi::PyType_Slot>,
}

impl Spec {
    slots! {
        tp_new: Ternary = Py_tp_new;
        tp_call: Ternary = Py_tp_call;
        tp_repr: Unary = Py_tp_repr;
        tp_hash: Unary<isize> = Py_tp_hash;
        tp_iter: Unary = Py_tp_iter;
        tp_iternext: Unary = Py_tp_iternext;
        tp_getattro: Binary = Py_tp_getattro;
        tp_setattro: Ternary<c_int> = Py_tp_setattro;
        tp_richcompare: extern "C" fn(ObjRef<'_>, ObjRef<'_>, c_int) -> Option<Obj> = Py_tp_richcompare;
        nb_add: Binary = Py_nb_add;
        nb_subtract: Binary = Py_nb_subtract;
        nb_multiply: Binary = Py_nb_multiply;
        nb_true_divide: Binary = Py_nb_true_divide;
        nb_remainder: Binary = Py_nb_remainder;
        nb_negative: Unary = Py_nb_negative;
        sq_length: Unary<isize> = Py_sq_length;
        sq_item: Item = Py_sq_item;
        sq_contains: Binary<c_int> = Py_sq_contains;
        mp_length: Unary<isize> = Py_mp_length;
        mp_subscript: Binary = Py_mp_subscript;
        mp_ass_subscript: Ternary<c_int> = Py_mp_ass_subscript;
    }

    /// A `size` of 0 means the base's.
    ///
    /// # Safety
    /// The size and flags must be right for the type's objects, and for its slots.
    pub unsafe fn new(name: &str, size: usize, flags: c_ulong) -> Self {
        Self {
            name: static_c_str(name),
            size,
            flags,
            slots: Vec::new(),
        }
    }

    /// # Safety
    /// `function` must be what CPython expects in that slot, and must never be freed.
    pub unsafe fn raw_slot(mut self, slot: c_int, function: *const ()) -> Self {
        self.slots.push(ffi::PyType_Slot {
            slot,
            pfunc: function.cast::<c_void>().cast_mut(),
        });
        self
    }

    /// Makes the type. A type that has its own size can only extend a native one that is no larger.
    pub fn build(mut self, base: Option<&Obj>) -> Result<Obj> {
        self.slots.push(ffi::PyType_Slot::default());
        let mut spec = ffi::PyType_Spec {
            name: self.name.as_ptr(),
            basicsize: c_int::try_from(self.size).map_err(Error::new)?,
            itemsize: 0,
            flags: self.flags as _,
            slots: self.slots.as_mut_ptr(),
        };
        let py = py();
        let Some(base) = base else {
            // SAFETY: the slots end with a null one, and the name is static.
            return unsafe { object::owned(ffi::PyType_FromSpec(&raw mut spec)) };
        };
        let (bases, base) = (PyTuple::new(py, [base])?, checked_type(base)?);
        // SAFETY: as above, and the base's layout is checked.
        unsafe {
            let fits = layout::is_plain(base) && (*base).tp_basicsize.cast_unsigned() <= self.size;
            assert!(self.size == 0 || fits, "the base has another layout");
            // Scripts cannot derive from a struct, so its type accepts a subtype only here.
            let closed = !(*base).tp_flags & BASE;
            (*base).tp_flags |= BASE;
            let ty = ffi::PyType_FromSpecWithBases(&raw mut spec, bases.as_ptr());
            (*base).tp_flags &= !closed;
            object::owned(ty)
        }
    }
}

#[cold]
fn wrong_type() -> Error {
    Error::new("a script has replaced the code that makes native types")
}

/// The pointer to `ty`, if it is a type.
#[inline]
pub fn checked_type(ty: &Obj) -> Result<*mut PyTypeObject> {
    Ok(ty.cast::<PyType>().map_err(|_| wrong_type())?.as_type_ptr())
}

/// Makes a finished type immutable. From 3.12, the bases of an immutable type must be so too.
pub fn freeze(ty: &Obj) -> Result<()> {
    let ty = checked_type(ty)?;
    // SAFETY: it is a type.
    unsafe {
        (*ty).tp_flags |= ffi::Py_TPFLAGS_IMMUTABLETYPE;
        ffi::PyType_Modified(ty);
    }
    Ok(())
}

/// Sets `sq_item` in a class that Python code made. CPython would call `__getitem__` from there,
/// if the class has `mp_subscript` too.
pub fn set_item_slot(ty: &Obj, function: Item) -> Result<()> {
    // SAFETY: it is a type, and a heap type has its own table of these slots. The signature is the
    // slot's, with transparent wrappers for its pointers.
    unsafe {
        let slots = (*own_slots(ty)?).tp_as_sequence;
        (*slots).sq_item = Some(std::mem::transmute::<Item, ffi::ssizeargfunc>(function));
    }
    Ok(())
}

/// Has `==` and `!=` compare two objects of this class by identity, without looking for `__eq__`.
/// CPython puts its own slot back if a script later gives the class a comparison.
pub fn compare_by_identity(ty: &Obj) -> Result<()> {
    unsafe extern "C" fn compare(a: *mut PyObject, b: *mut PyObject, op: c_int) -> *mut PyObject {
        // SAFETY: CPython passes live objects. Some base of the first has another slot, as `object` has.
        unsafe {
            if matches!(op, ffi::Py_EQ | ffi::Py_NE) && ffi::Py_TYPE(a) == ffi::Py_TYPE(b) {
                return ffi::PyBool_FromLong(((a == b) == (op == ffi::Py_EQ)).into());
            }
            let bases = std::iter::successors(ffi::Py_TYPE(a).as_ref(), |it| it.tp_base.as_ref());
            let mut slots = bases.filter_map(|it| it.tp_richcompare);
            let general = slots.find(|&it| !std::ptr::fn_addr_eq(it, OWN));
            general.unwrap_unchecked()(a, b, op)
        }
    }
    static OWN: ffi::richcmpfunc = compare;
    // SAFETY: it is a type.
    unsafe { (*own_slots(ty)?).tp_richcompare = Some(OWN) };
    Ok(())
}

/// The pointer to `ty`, if it is a class whose slots may change.
fn own_slots(ty: &Obj) -> Result<*mut PyTypeObject> {
    let ty = checked_type(ty)?;
    // SAFETY: it is a type.
    let is_heap_type = unsafe { (*ty).tp_flags } & ffi::Py_TPFLAGS_HEAPTYPE != 0;
    is_heap_type.then_some(ty).ok_or_else(wrong_type)
}

/// Whether the type of `object` derives from `base`. It runs no `__instancecheck__`.
pub fn is_instance(object: &Obj, base: &Obj) -> bool {
    // SAFETY: both are types.
    checked_type(base)
        .is_ok_and(|it| unsafe { ffi::PyType_IsSubtype(object.get_type_ptr(), it) } != 0)
}

/// Checks a class that Python code made, since a script can replace that code.
pub fn derived(ty: Obj, base: &Obj) -> Result<Obj> {
    // SAFETY: both are types.
    let fits = unsafe { ffi::PyType_IsSubtype(checked_type(&ty)?, checked_type(base)?) } != 0;
    fits.then_some(ty).ok_or_else(wrong_type)
}

/// Sets a class attribute, bypassing the `__setattr__` of its metaclass.
pub fn define(ty: &Obj, name: &str, value: &Obj) -> Result<()> {
    let (ty, name) = (checked_type(ty)?, object::name(name)?);
    // SAFETY: it is a type, and `type` has this slot.
    object::check(unsafe {
        let set = ffi::PyType_Type.tp_setattro.unwrap_unchecked();
        set(ty.cast(), name.as_ptr(), value.as_ptr())
    })
}

/// Removes those of `names` that the type has. Unlike `del`, this leaves its slots as they are.
pub fn unlist(ty: &Obj, names: &[&str]) -> Result<()> {
    let ty = checked_type(ty)?;
    // SAFETY: it is a type. Its cache is emptied before any member that it points to is freed.
    unsafe {
        let members = object::nullable(ffi::Py_XNewRef((*ty).tp_dict)).ok_or_else(wrong_type)?;
        for name in names {
            if let Some(_member) = object::entry_of(&members, &object::name(name)?) {
                members.del_item(name)?;
                ffi::PyType_Modified(ty);
            }
        }
    }
    Ok(())
}

/// Gives a type the module, name and documentation from its table.
pub fn describe(ty: &Obj, about: &About, scope: &str) -> Result<()> {
    let name = about.name.spelled(PYTHON);
    define(ty, "__module__", &object::text(py(), scope)?)?;
    define(ty, "__qualname__", &object::text(py(), &name)?)?;
    define(ty, "__doc__", &docstring(about.doc)?)
}

/// The value of `__doc__`, which is `None` rather than empty.
pub fn docstring(doc: &str) -> Result<Obj> {
    match doc {
        "" => Ok(object::none(py())),
        _ => object::text(py(), doc),
    }
}
