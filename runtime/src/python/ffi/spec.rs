//! Making Python types.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_int, c_ulong, c_void};
use std::ptr;
use std::sync::{Mutex, PoisonError};

use pyo3::ffi::{self, PyTypeObject};
use pyo3::types::PyTuple;

use super::object;
use super::object::{Obj, py};
use crate::Result;
use crate::binding::About;
use crate::python::PYTHON;

/// A C string for CPython to point at. Each is kept once, however many VMs ask for it.
pub fn lasting(text: &str) -> &'static CStr {
    static STRINGS: Mutex<BTreeSet<&'static CStr>> = Mutex::new(BTreeSet::new());
    let text = CString::new(text.replace('\0', " ")).unwrap_or_default();
    let mut strings = STRINGS.lock().unwrap_or_else(PoisonError::into_inner);
    strings.get(text.as_c_str()).copied().unwrap_or_else(|| {
        let kept = &*Box::leak(text.into_boxed_c_str());
        strings.insert(kept);
        kept
    })
}

/// A type with C slots, in the making.
pub struct Spec {
    name: &'static CStr,
    size: usize,
    flags: c_ulong,
    slots: Vec<ffi::PyType_Slot>,
}

impl Spec {
    /// A `size` of 0 is the base's.
    pub fn new(name: &str, size: usize, flags: c_ulong) -> Self {
        Self {
            name: lasting(name),
            size,
            flags,
            slots: Vec::new(),
        }
    }

    pub fn slot(mut self, slot: c_int, function: *const ()) -> Self {
        self.slots.push(ffi::PyType_Slot {
            slot,
            pfunc: function.cast::<c_void>().cast_mut(),
        });
        self
    }

    /// # Safety
    /// Each slot must have the signature that CPython expects, and the size must be that of the
    /// objects that the slots work on, and no less than the base's.
    pub unsafe fn build(self, base: Option<&Obj>) -> Result<Obj> {
        let mut this = self.slot(0, ptr::null());
        let mut spec = ffi::PyType_Spec {
            name: this.name.as_ptr(),
            basicsize: c_int::try_from(this.size).map_err(crate::Error::new)?,
            itemsize: 0,
            flags: this.flags as _,
            slots: this.slots.as_mut_ptr(),
        };
        let bases = base.map(|base| PyTuple::new(py(), [base])).transpose()?;
        let bases = bases.as_ref().map_or(ptr::null_mut(), |it| it.as_ptr());
        // SAFETY: the slots end with a null one, the name is static, and the rest is promised.
        unsafe { object::owned(ffi::PyType_FromSpecWithBases(&raw mut spec, bases)) }
    }
}

pub fn as_type(ty: &Obj) -> *mut PyTypeObject {
    ty.as_ptr().cast()
}

/// Makes a finished type immutable. From 3.12, the bases of an immutable type must be so too.
pub fn freeze(ty: &Obj) {
    // SAFETY: every caller passes a type that `Spec::build` made.
    unsafe {
        (*as_type(ty)).tp_flags |= ffi::Py_TPFLAGS_IMMUTABLETYPE;
        ffi::PyType_Modified(as_type(ty));
    }
}

/// Checks a class that Python code made, since a script can replace that code.
pub fn derived(ty: Obj, base: &Obj) -> Result<Obj> {
    // SAFETY: both are alive, and are compared only if both are types.
    let fits = unsafe {
        ffi::PyType_Check(ty.as_ptr()) != 0
            && ffi::PyType_Check(base.as_ptr()) != 0
            && ffi::PyType_IsSubtype(as_type(&ty), as_type(base)) != 0
    };
    fits.then_some(ty)
        .ok_or_else(|| crate::Error::new("a script has replaced the code that makes native types"))
}

/// Sets a class attribute, past any rule of its metaclass.
pub fn define(ty: &Obj, name: &str, value: &Obj) -> Result<()> {
    let name = object::name(name);
    // SAFETY: every caller passes a type, and `type` has this slot.
    object::check(unsafe {
        let set = ffi::PyType_Type.tp_setattro.unwrap_unchecked();
        set(ty.as_ptr(), name.as_ptr(), value.as_ptr())
    })
}

/// Gives a type the module, name and documentation from its table.
pub fn describe(ty: &Obj, about: &About, scope: &str) -> Result<()> {
    let name = about.name.spelled(PYTHON);
    define(ty, "__module__", &object::text(scope)?)?;
    define(ty, "__qualname__", &object::text(&name)?)?;
    let doc = if about.doc.is_empty() {
        object::none()
    } else {
        object::text(about.doc)?
    };
    define(ty, "__doc__", &doc)
}
