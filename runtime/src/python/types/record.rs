//! Structs, enums with data and exceptions as Python types.
//!
//! One type serves for a struct that sits inline and for a view of one.

use std::any::Any;
use std::ffi::c_int;
use std::ptr;

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;

use super::member::Role;
use super::shared::{BASE, INTERNAL, kit};
use super::{builtin, field, operator};
use crate::binding::{
    AnyKind, Field, Inline, Kinds, Native, Op, Record, RecordKind, Variant, View,
};
use crate::python::PYTHON;
use crate::python::error::{entry, entry_status};
use crate::python::fast::record::Plan;
use crate::python::ffi::arguments::Given;
use crate::python::ffi::layout::{Shell, outlived};
use crate::python::ffi::object::{Lent, Obj, py};
use crate::python::ffi::payload::Payload;
use crate::python::ffi::spec::{as_type, define};
use crate::python::ffi::{object, spec};
use crate::python::vm::{Interp, Table};
use crate::{Error, ErrorKind, Language, Result};

/// The base of everything that compares, prints and copies by value.
pub fn base_type(native: &Obj, method: &Obj) -> Result<Obj> {
    let spec = Shell::spec("yaga.Value", 0, BASE | INTERNAL)
        .slot(ffi::Py_tp_richcompare, operator::compare as _)
        .slot(ffi::Py_tp_repr, builtin::repr as _);
    // SAFETY: the slots are a `richcmpfunc` and a `reprfunc`.
    let ty = unsafe { spec.build(Some(native)) }?;
    builtin::add(&ty, method, &builtin::COPYING).map(|()| ty)
}

pub fn exception_base(kinds: &Obj, method: &Obj) -> Result<Obj> {
    let ty = kinds.getattr("Declared")?;
    builtin::add(&ty, method, &builtin::COPYING)?;
    builtin::add(&ty, method, &builtin::PRINTING).map(|()| ty)
}

impl Interp {
    #[inline(always)]
    pub(crate) fn record_type(&self, record: &'static Record) -> Result<Obj> {
        self.known_type(record)
            .map_or_else(|| self.make_record(record), Ok)
    }

    /// A copy of `value`.
    #[inline(always)]
    pub(crate) fn record_value(&self, record: &'static Record, value: &dyn Any) -> Result<Obj> {
        if record.inline.is_none() {
            return self.view_value(View::copy_of(record.ty(), value));
        }
        // SAFETY: only structs can sit inline, and that is the struct's type.
        unsafe { Shell::inline(self, &self.record_type(record)?, record, value) }
    }

    /// An exception is an ordinary one, with its native value in its `__dict__`.
    pub(crate) fn exception_value(&self, record: &'static Record, value: View) -> Result<Obj> {
        let ty = self.record_type(record)?;
        // SAFETY: `Value` is a plain type of shells. `ty` derives from `Exception`, whose
        // `tp_new` returns a new reference or fails.
        let (holder, exception) = unsafe {
            let new = (*ffi::PyExc_Exception.cast::<ffi::PyTypeObject>())
                .tp_new
                .unwrap_unchecked();
            let holder = Shell::holding(self, kit().value(), Payload::View(value), None)?;
            (
                holder,
                object::owned(new(
                    as_type(&ty),
                    kit().no_arguments().as_ptr(),
                    ptr::null_mut(),
                ))?,
            )
        };
        object::own_fields(&exception)?.set_item(kit().value_key(), holder)?;
        Ok(exception)
    }

    #[cold]
    #[inline(never)]
    fn make_record(&self, record: &'static Record) -> Result<Obj> {
        let base = record.base.map(|base| self.record_type(base)).transpose()?;
        // A base's nested items may have needed it already.
        if let Some(ty) = self.known_type(record) {
            return Ok(ty);
        }
        let is_exception = record.kind == RecordKind::Exception;
        let ty = if is_exception {
            let base = base.as_ref().unwrap_or(kit().exception());
            let args = (record.about.name.spelled(PYTHON), base);
            spec::derived(kit().kinds().call_method1("exception", args)?, base)?
        } else {
            value_type(record, base.as_ref().unwrap_or(kit().value()))?
        };
        self.add_type(Table::Record(record), &ty)?;
        spec::describe(&ty, &record.about, record.scope)?;
        for method in record.methods {
            define(
                &ty,
                &method.about.name.spelled(PYTHON),
                &self.member(method, None)?,
            )?;
        }
        if record.kind == RecordKind::Enum {
            record
                .variants
                .iter()
                .try_for_each(|variant| self.add_variant(&ty, record, variant))?;
        } else {
            field::add(&ty, record.default_variant().fields, false)?;
        }
        self.add_nested(&ty, record.nested.items())?;
        self.sign(&ty, record)?;
        if is_exception {
            define(
                &ty,
                "__make__",
                &self.callable(Role::Variant(record, record.default_variant()))?,
            )?;
            self.add_operators(&ty, record.operators)?;
        } else {
            // SAFETY: the type is ours, and the function does what its `tp_new` does.
            unsafe { (*as_type(&ty)).tp_vectorcall = Some(constructor(Plan::for_record(record))) };
            spec::freeze(&ty);
        }
        Ok(ty)
    }

    fn add_variant(
        &self,
        ty: &Obj,
        record: &'static Record,
        variant: &'static Variant,
    ) -> Result<()> {
        let make = self.callable(Role::Variant(record, variant))?;
        let value = match (
            variant.stored().next(),
            variant
                .about
                .deprecated
                .or(record.about.deprecated)
                .copied(),
        ) {
            (Some(_), _) => super::help::as_static(make)?,
            (None, None) => object::call(&make, &[])?,
            (None, Some(_)) => kit().kinds().call_method1("Deferred", (make,))?,
        };
        // The value and its type hold each other.
        Shell::track(&value);
        define(ty, &variant.about.name.spelled(PYTHON), &value)
    }

    #[inline(never)]
    fn construct(&self, ty: *mut ffi::PyTypeObject, given: &Given<'_>) -> Result<Obj> {
        let Some(Table::Record(record)) = self.table_of(ty) else {
            return Err(outlived());
        };
        given.construct(self, record, record.default_variant())
    }
}

fn value_type(record: &'static Record, base: &Obj) -> Result<Obj> {
    let lineage = std::iter::successors(Some(record), |it| it.base);
    let room = lineage
        .filter_map(Inline::layout)
        .map(|it| it.size())
        .max()
        .unwrap_or(0);
    let mut spec = Shell::spec(
        &format!("{}.{}", record.scope, record.about.name.spelled(PYTHON)),
        room,
        0,
    )
    .slot(ffi::Py_tp_new, new as _)
    .slot(
        ffi::Py_tp_getset,
        ptr::from_ref(Plan::for_record(record)).cast(),
    )
    .slot(ffi::Py_tp_setattro, set_attribute as _);
    for (slot, function) in record
        .operators
        .iter()
        .filter_map(|it| operator::slot(it.op))
    {
        spec = spec.slot(slot, function);
    }
    if record.is_opaque() {
        // CPython inherits the comparison only together with the hash.
        spec = spec
            .slot(ffi::Py_tp_richcompare, operator::compare as _)
            .slot(ffi::Py_tp_hash, hash_id as _);
    }
    if record.kind == RecordKind::Enum {
        spec = spec
            .slot(ffi::Py_tp_getattro, get_from_variant as _)
            .slot(ffi::Py_tp_call, call_variant as _)
            .slot(ffi::Py_tp_richcompare, operator::compare as _)
            .slot(ffi::Py_tp_hash, hash_variant as _);
    }
    // SAFETY: the slots have their proper types, and the room covers the base's. Scripts cannot
    // derive from a struct, so its type accepts a subtype only for this moment.
    unsafe {
        let closed = !(*as_type(base)).tp_flags & BASE;
        (*as_type(base)).tp_flags |= BASE;
        let ty = spec.build(Some(base));
        (*as_type(base)).tp_flags &= !closed;
        ty
    }
}

/// The `tp_vectorcall` of a record's type. Vectors and colours have one of their own.
fn constructor(plan: &Plan) -> ffi::vectorcallfunc {
    if plan.has_only::<f32>() {
        construct::<f32>
    } else {
        construct::<AnyKind>
    }
}

unsafe extern "C" fn construct<K: Kinds>(
    ty: *mut PyObject,
    args: *const *mut PyObject,
    count: usize,
    names: *mut PyObject,
) -> *mut PyObject {
    let made = entry(
        #[inline(always)]
        // SAFETY: CPython passes the arguments of a vectorcall. This slot is never inherited, so
        // the type is one that `value_type` made.
        |vm| unsafe {
            if names.is_null()
                && let Some(made) =
                    Plan::construct::<K>(vm, ty.cast(), Given::vector(args, count, None).positional)
            {
                return made;
            }
            let names = Lent::from_ptr_or_opt(py(), names);
            vm.construct(ty.cast(), &Given::vector(args, count, names.as_deref()))
        },
    );
    made.map_or(ptr::null_mut(), Obj::into_ptr)
}

extern "C" fn new(ty: Lent<'_>, args: Lent<'_>, keywords: Option<Lent<'_>>) -> Option<Obj> {
    entry(|vm| {
        Given::classic(&args, keywords.as_deref(), |given| {
            vm.construct(as_type(&ty), &given)
        })
    })
}

fn variant_field(this: &Native<'_>, name: &str) -> Result<Option<&'static Field>> {
    Ok(this.variant()?.and_then(|variant| {
        variant
            .fields
            .iter()
            .find(|it| it.about.name.is(name, PYTHON))
    }))
}

extern "C" fn set_attribute(object: Lent<'_>, name: Lent<'_>, value: Option<Lent<'_>>) -> c_int {
    match field::named(&object, &name) {
        Some(member) => member.store(object, value),
        None => set_other(object, name, value),
    }
}

#[inline(never)]
fn set_other(object: Lent<'_>, name: Lent<'_>, value: Option<Lent<'_>>) -> c_int {
    entry_status(|vm| {
        let member = object::class_member(&object, &name);
        if let Some(member) = member.as_ref().and_then(field::of) {
            return member.write(vm, &object, value.as_deref());
        }
        let (this, name) = (
            vm.this(&object)?,
            object::as_text(&name).unwrap_or_default(),
        );
        match (variant_field(&this, name)?, value) {
            (Some(field), Some(value)) => field.set(&this, vm.input(&value), &vm.shared),
            (None, _) if member.is_none() && !is_kind(&this, name) => {
                Err(this.no_member(name, Language::Python))
            }
            _ => Err(Error::of(ErrorKind::Member, "it is read-only")
                .at_name(name)
                .in_place_of(&this.type_name())),
        }
    })
}

fn is_kind(this: &Native<'_>, name: &str) -> bool {
    name == "kind" && this.record().is_some_and(|it| it.kind == RecordKind::Enum)
}

/// The fields of an enum depend on its variant, so they cannot be descriptors.
extern "C" fn get_from_variant(object: Lent<'_>, name: Lent<'_>) -> Option<Obj> {
    // SAFETY: both are alive, and the result is a new reference or null with an exception set.
    let from_type = || unsafe {
        Obj::from_owned_ptr_or_opt(
            py(),
            ffi::PyObject_GenericGetAttr(object.as_ptr(), name.as_ptr()),
        )
    };
    let Some(text) = object::as_text(&name).filter(|it| !it.starts_with("__")) else {
        return from_type();
    };
    let own = entry(|vm| {
        let this = vm.this(&object)?;
        let is_variant = || {
            this.record()
                .is_some_and(|it| it.variants.iter().any(|it| it.about.name.is(text, PYTHON)))
        };
        match (variant_field(&this, text)?, this.variant()?) {
            (Some(field), _) => vm.make(|out| field.get(&this, out)).map(Some),
            (None, Some(variant)) if is_kind(&this, text) => {
                vm.make(|out| out.text(variant.about.name.text)).map(Some)
            }
            // A union's member has its variant's name, and must not read as the constructor.
            _ if is_variant() || object::class_member(&object, &name).is_none() => {
                Err(this.no_member(text, Language::Python))
            }
            _ => Ok(None),
        }
    })?;
    own.or_else(from_type)
}

/// Makes `Shape.Point()` the same as `Shape.Point`.
extern "C" fn call_variant(
    object: Lent<'_>,
    args: Lent<'_>,
    keywords: Option<Lent<'_>>,
) -> Option<Obj> {
    entry(|vm| {
        let this = vm.this(&object)?;
        match (this.record(), this.variant()?) {
            (Some(record), Some(variant)) if variant.stored().next().is_none() => {
                Given::classic(&args, keywords.as_deref(), |given| {
                    given.construct(vm, record, variant)
                })
            }
            _ => Err(Error::of(
                ErrorKind::Type,
                format_args!("{} is not callable", this.show()?),
            )),
        }
    })
}

extern "C" fn hash_id(object: Lent<'_>) -> ffi::Py_hash_t {
    let hash = entry(|vm| vm.this(&object)?.id_hash());
    // Without its sign it is never -1, which means an error.
    hash.map_or(-1, |it| (it.unwrap_or(0) as usize >> 1).cast_signed())
}

/// Equal values have one variant, unless the type has its own idea of equality.
extern "C" fn hash_variant(object: Lent<'_>) -> ffi::Py_hash_t {
    let hash = entry(|vm| {
        let this = vm.this(&object)?;
        let variant = this.variant()?.filter(|_| !this.declares(Op::Eq));
        Ok(variant.map_or(0, |it| (object::address(it) >> 3).cast_signed()))
    });
    hash.unwrap_or(-1)
}
