//! Native fields as getset descriptors.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::{Mutex, PoisonError};

use pyo3::ffi::{self, PyGetSetDef, PyObject};

use super::checked_type;
use super::spec::static_c_str;
use crate::binding::{Field, Kinds, Scalar, Shape, Specialised};
use crate::python::error::ready_trampoline;
use crate::python::fast::record::RecordInfo;
use crate::python::fast::{scalar, view};
use crate::python::prelude::*;

/// The data behind a field's descriptor. The closure of its definition points back to this.
#[repr(C)]
pub struct FieldDescriptor {
    definition: PyGetSetDef,
    pub field: &'static Field,
    /// Whether it is an interface's attribute, which a script's implementation stores itself.
    pub is_attribute: bool,
    pub scalar: Option<Scalar>,
    pub inline: Option<view::ViewedField>,
    /// The shape of its type, if it can have lazy views.
    pub lazy: Option<Shape>,
    /// Whether it is stored, and using it needs no warning.
    pub is_stored: bool,
    /// For a scalar that is not read-only.
    write_scalar: Option<scalar::Write>,
}

// SAFETY: only the holder of the GIL uses its one cell. The rest never changes, and is static data.
unsafe impl Sync for FieldDescriptor {}

/// Adds the descriptors of `fields` to `ty`.
pub fn add(ty: &Obj, fields: &'static [Field], is_attribute: bool) -> Result<()> {
    let (raw, is_native_type) = (checked_type(ty)?, NativeObject::is_type(ty));
    let is_struct = RecordInfo::of_type(ty).is_some();
    for field in fields {
        let data =
            ptr::from_ref(data_for(field, is_attribute, is_native_type, is_struct)).cast_mut();
        // SAFETY: the data starts with the definition, lasts for ever, and is only read.
        let descriptor = unsafe { object::owned(ffi::PyDescr_NewGetSet(raw, data.cast())) }?;
        define(ty, &field.about.name.spelled(PYTHON), &descriptor)?;
    }
    Ok(())
}

/// A descriptor may outlive its VM, so each field's definition is made once and kept.
fn data_for(
    field: &'static Field,
    is_attribute: bool,
    is_native_type: bool,
    is_struct: bool,
) -> &'static FieldDescriptor {
    static MEMBERS: Mutex<BTreeMap<(usize, bool, bool), &'static FieldDescriptor>> =
        Mutex::new(BTreeMap::new());
    let mut members = MEMBERS.lock().unwrap_or_else(PoisonError::into_inner);
    let key = (object::address(field), is_native_type, is_struct);
    members.entry(key).or_insert_with(|| {
        let is_ordinary = is_native_type && !is_attribute;
        let scalar = scalar::of(field).filter(|_| is_ordinary);
        let inline = view::ViewedField::of(field).filter(|_| is_ordinary && !is_struct);
        let unspecialised: ffi::getter = if inline.is_some() { get_view } else { get };
        let doc = Some(field.about.doc).filter(|it| !it.is_empty());
        let definition = PyGetSetDef {
            name: static_c_str(&field.about.name.spelled(PYTHON)).as_ptr(),
            get: Some(scalar.map_or(unspecialised, |it| it.specialise::<Getter>())),
            set: Some(set),
            doc: doc.map_or(ptr::null(), |it| static_c_str(it).as_ptr()),
            closure: ptr::null_mut(),
        };
        let member = Box::into_raw(Box::new(FieldDescriptor {
            definition,
            field,
            is_attribute,
            scalar,
            inline,
            lazy: (is_ordinary && field.can_be_lazy()).then(|| field.ty.shape()),
            is_stored: is_ordinary && field.owner.is_some() && field.about.deprecated.is_none(),
            write_scalar: (scalar.filter(|_| !field.readonly))
                .map(|it| it.specialise::<scalar::Writer>()),
        }));
        // SAFETY: it was just allocated, and is never freed.
        unsafe {
            (*member).definition.closure = member.cast();
            &*member
        }
    })
}

/// The field that `descriptor` stands for, if it is one of ours.
#[inline]
pub fn of(descriptor: &Obj) -> Option<&'static FieldDescriptor> {
    if descriptor.get_type_ptr() != &raw mut ffi::PyGetSetDescr_Type {
        return None;
    }
    // SAFETY: it is a getset descriptor, and only `data_for` makes one whose closure is itself.
    unsafe {
        let definition = (*descriptor.as_ptr().cast::<ffi::PyGetSetDescrObject>()).d_getset;
        ((*definition).closure == definition.cast()).then(|| &*definition.cast())
    }
}

/// The field that `object` has under `name`, which is looked for only if it is a plain `str`.
#[inline(always)]
pub fn named(object: &Obj, name: &Obj) -> Option<&'static FieldDescriptor> {
    let is_plain = name.is_exact_instance_of::<pyo3::types::PyString>();
    of(&is_plain.then(|| object::class_member(object, name))??)
}

impl FieldDescriptor {
    /// Returns `None` to fall back to the slow path.
    #[inline(always)]
    pub fn write_fast(&self, object: ObjRef<'_>, value: ObjRef<'_>) -> Option<()> {
        match self.write_scalar {
            Some(write) => write(self.scalar.as_ref()?, object, value),
            None => self.inline.as_ref()?.write(&object, &value),
        }
    }
}

struct Getter;

impl Specialised for Getter {
    type Function = ffi::getter;

    fn for_kinds<K: Kinds>() -> ffi::getter {
        get_scalar::<K>
    }
}

/// # Safety
/// The arguments must be those that CPython passes to one of the functions below.
#[inline(always)]
unsafe fn unpack<'a>(
    this: *mut PyObject,
    closure: *mut c_void,
) -> (ObjRef<'a>, &'static FieldDescriptor) {
    // SAFETY: the GIL is held, the object is alive, and the closure is the descriptor's data.
    unsafe {
        let this = ObjRef::from_ptr_or_opt(Python::assume_attached(), this);
        (this.unwrap_unchecked(), &*closure.cast())
    }
}

unsafe extern "C" fn get_scalar<K: Kinds>(this: *mut PyObject, data: *mut c_void) -> *mut PyObject {
    // SAFETY: CPython has checked that the object is of the descriptor's type, and this getter is
    // given only to a scalar field of a native type.
    unsafe {
        let (object, field) = unpack(this, data);
        let scalar = field.scalar.as_ref().unwrap_unchecked();
        scalar::read::<K>(scalar, &object).unwrap_or_else(|| {
            std::hint::cold_path();
            get_scalar_inside(this, data)
        })
    }
}

#[inline(never)]
unsafe extern "C" fn get_scalar_inside(this: *mut PyObject, data: *mut c_void) -> *mut PyObject {
    // SAFETY: `get_scalar` passes its own arguments on.
    let (object, field) = unsafe { unpack(this, data) };
    let made = ready_trampoline(
        #[inline(always)]
        |vm| {
            Some(
                field
                    .read_scalar(vm, &object)?
                    .map(|it| scalar::to_object(vm.py, it)),
            )
        },
        || field.read_slow(&object).map(Obj::into_ptr),
    );
    made.unwrap_or(ptr::null_mut())
}

unsafe extern "C" fn get_view(this: *mut PyObject, data: *mut c_void) -> *mut PyObject {
    // SAFETY: as for `get_scalar`, with a field that can have inline views.
    unsafe {
        let (object, field) = unpack(this, data);
        let inline = field.inline.as_ref().unwrap_unchecked();
        inline.read(&object).unwrap_or_else(|| {
            std::hint::cold_path();
            get_view_again(this, data)
        })
    }
}

#[inline(never)]
unsafe extern "C" fn get_view_again(this: *mut PyObject, data: *mut c_void) -> *mut PyObject {
    // SAFETY: `get_view` passes its own arguments on.
    unsafe {
        let (object, field) = unpack(this, data);
        let inline = field.inline.as_ref().unwrap_unchecked();
        let view = inline.prepare(&object).and_then(|()| inline.read(&object));
        view.unwrap_or_else(|| get(this, data))
    }
}

#[inline(never)]
unsafe extern "C" fn get(this: *mut PyObject, data: *mut c_void) -> *mut PyObject {
    // SAFETY: only CPython calls this.
    let (this, field) = unsafe { unpack(this, data) };
    let may_be_lazy =
        field.lazy.is_some() || NativeObject::of(&this).is_some_and(NativeObject::is_lazy);
    let made = match may_be_lazy {
        true => field.read_lazy(&this),
        false => field.read_slow(&this),
    };
    made.map_or(ptr::null_mut(), Obj::into_ptr)
}

unsafe extern "C" fn set(this: *mut PyObject, value: *mut PyObject, data: *mut c_void) -> c_int {
    // SAFETY: only CPython calls this. The value is alive, or null to delete.
    unsafe {
        let (this, field) = unpack(this, data);
        field.store(this, ObjRef::from_ptr_or_opt(this.py(), value))
    }
}
