//! Native fields as getset descriptors.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::{Mutex, PoisonError};

use pyo3::ffi::{self, PyGetSetDef, PyObject};
use pyo3::prelude::*;

use crate::binding::{Field, Kinds, Native, Scalar, Specialised};
use crate::handle::State;
use crate::python::PYTHON;
use crate::python::error::{closure, entry, entry_status};
use crate::python::fast::scalar;
use crate::python::ffi::layout::Shell;
use crate::python::ffi::object;
use crate::python::ffi::object::{Lent, Obj, py};
use crate::python::ffi::spec::{as_type, define, lasting};
use crate::python::vm::Interp;
use crate::{Error, ErrorKind, Result};

/// A definition, and what its closure points to.
#[repr(C)]
pub struct Member {
    definition: PyGetSetDef,
    field: &'static Field,
    /// Whether it is an interface's attribute, which a script's implementation stores itself.
    is_attribute: bool,
    scalar: Option<Scalar>,
    /// For a scalar that is not read-only.
    write_scalar: Option<scalar::Write>,
}

// SAFETY: it never changes once made, and points only to static data.
unsafe impl Sync for Member {}

/// Adds the descriptors of `fields` to `ty`.
pub fn add(ty: &Obj, fields: &'static [Field], is_attribute: bool) -> Result<()> {
    let has_shells = Shell::is_type(ty);
    for field in fields {
        let definition = ptr::from_ref(member(field, is_attribute, has_shells))
            .cast::<PyGetSetDef>()
            .cast_mut();
        // SAFETY: the definition lasts for ever, and CPython only reads it.
        let descriptor = unsafe { object::owned(ffi::PyDescr_NewGetSet(as_type(ty), definition)) }?;
        define(ty, &field.about.name.spelled(PYTHON), &descriptor)?;
    }
    Ok(())
}

/// A descriptor may outlive its VM, so each field's definition is made once and kept.
fn member(field: &'static Field, is_attribute: bool, has_shells: bool) -> &'static Member {
    static MEMBERS: Mutex<BTreeMap<(usize, bool), &'static Member>> = Mutex::new(BTreeMap::new());
    let mut members = MEMBERS.lock().unwrap_or_else(PoisonError::into_inner);
    members
        .entry((object::address(field), has_shells))
        .or_insert_with(|| {
            let scalar = scalar::of(field).filter(|_| has_shells && !is_attribute);
            let doc = field.about.doc;
            let definition = PyGetSetDef {
                name: lasting(&field.about.name.spelled(PYTHON)).as_ptr(),
                get: Some(scalar.map_or(get, |it| it.specialise::<Getter>())),
                set: Some(set),
                doc: if doc.is_empty() {
                    ptr::null()
                } else {
                    lasting(doc).as_ptr()
                },
                closure: ptr::null_mut(),
            };
            let member = Box::into_raw(Box::new(Member {
                definition,
                field,
                is_attribute,
                scalar,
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
pub fn of(descriptor: &Obj) -> Option<&'static Member> {
    if object::type_of(descriptor) != &raw mut ffi::PyGetSetDescr_Type {
        return None;
    }
    // SAFETY: it is a getset descriptor, and only `member` makes one whose closure is itself.
    unsafe {
        let definition = (*descriptor.as_ptr().cast::<ffi::PyGetSetDescrObject>()).d_getset;
        ((*definition).closure == definition.cast()).then(|| closure(definition.cast()))
    }
}

/// The field that `object` has under `name`, which is looked for only if it is a plain `str`.
#[inline(always)]
pub fn named(object: &Obj, name: &Obj) -> Option<&'static Member> {
    // SAFETY: the object is alive.
    let is_plain = unsafe { ffi::PyUnicode_CheckExact(name.as_ptr()) } != 0;
    of(&is_plain.then(|| object::class_member(object, name))??)
}

impl Member {
    /// Whether `wrapper` keeps this attribute among its script fields.
    #[inline(never)]
    fn is_script_field(&self, vm: &Interp, wrapper: &Obj, this: &Native<'_>) -> bool {
        let Native::Instance(object) = this else {
            return false;
        };
        let mut native_fields = object
            .class()
            .into_iter()
            .flat_map(|it| it.lineage())
            .flat_map(|it| it.fields);
        vm.is_home(wrapper)
            && (object.state() == State::Scripted
                || !native_fields.any(|it| ptr::eq(it, self.field)))
    }

    fn name(&self) -> Obj {
        object::name(&self.field.about.name.spelled(PYTHON))
    }

    #[cold]
    fn error(&self, this: &Native<'_>, why: &str) -> Error {
        Error::of(ErrorKind::Member, why)
            .at_name(self.field.about.name.text)
            .in_place_of(&this.type_name())
    }

    #[inline(always)]
    fn read(&self, vm: &Interp, object: &Obj) -> Result<Obj> {
        vm.with_this(
            object,
            #[inline(always)]
            |this| {
                if self.is_attribute && self.is_script_field(vm, object, this) {
                    return self.read_script_field(object, this);
                }
                vm.make(
                    #[inline(always)]
                    |out| self.field.get(this, out),
                )
            },
        )
    }

    #[inline(never)]
    fn read_script_field(&self, object: &Obj, this: &Native<'_>) -> Result<Obj> {
        let value = object::entry_of(&object::own_fields(object)?, &self.name());
        value.ok_or_else(|| self.error(this, "the script has not set it"))
    }

    /// With no `value`, a script is deleting it.
    #[inline(always)]
    pub fn write(&self, vm: &Interp, object: &Obj, value: Option<&Obj>) -> Result<()> {
        vm.with_this(
            object,
            #[inline(always)]
            |this| {
                let Some(value) = value else {
                    return Err(self.error(this, "a native field cannot be deleted"));
                };
                if self.is_attribute && self.is_script_field(vm, object, this) {
                    return self.write_script_field(object, value);
                }
                self.field.set(this, vm.input(value), &vm.shared)
            },
        )
    }

    #[inline(never)]
    fn write_script_field(&self, object: &Obj, value: &Obj) -> Result<()> {
        Ok(object::own_fields(object)?.set_item(self.name(), value)?)
    }

    /// The same as [`write`](Self::write), as the whole of a slot.
    #[inline(always)]
    pub fn store(&self, object: Lent<'_>, value: Option<Lent<'_>>) -> c_int {
        if let (Some(scalar), Some(write), Some(value)) = (&self.scalar, self.write_scalar, value)
            && write(scalar, object, value).is_some()
        {
            return 0;
        }
        self.store_slow(object, value)
    }

    #[inline(never)]
    fn store_slow(&self, object: Lent<'_>, value: Option<Lent<'_>>) -> c_int {
        entry_status(
            #[inline(always)]
            |vm| self.write(vm, &object, value.as_deref()),
        )
    }
}

struct Getter;

impl Specialised for Getter {
    type Function = ffi::getter;

    fn for_kinds<K: Kinds>() -> ffi::getter {
        get_scalar::<K>
    }
}

unsafe extern "C" fn get_scalar<K: Kinds>(
    this: *mut PyObject,
    member: *mut c_void,
) -> *mut PyObject {
    // SAFETY: as in `get`. The descriptor has checked that the object is of its type, and `member`
    // gives this getter only to the scalar of a type of shells.
    unsafe {
        let object = Lent::from_ptr_or_opt(py(), this).unwrap_unchecked();
        let scalar = closure::<Member>(member).scalar.as_ref().unwrap_unchecked();
        scalar::read::<K>(scalar, &object).unwrap_or_else(|| get(this, member))
    }
}

#[inline(never)]
unsafe extern "C" fn get(this: *mut PyObject, member: *mut c_void) -> *mut PyObject {
    // SAFETY: CPython passes a live object, and the closure from `member`.
    let (this, member) = unsafe { (Lent::from_ptr(py(), this), closure::<Member>(member)) };
    entry(
        #[inline(always)]
        |vm| member.read(vm, &this),
    )
    .map_or(ptr::null_mut(), Obj::into_ptr)
}

unsafe extern "C" fn set(this: *mut PyObject, value: *mut PyObject, member: *mut c_void) -> c_int {
    // SAFETY: as in `get`. The value is live or null.
    let (this, value, member) = unsafe {
        (
            Lent::from_ptr(py(), this),
            Lent::from_ptr_or_opt(py(), value),
            closure::<Member>(member),
        )
    };
    member.store(this, value)
}
