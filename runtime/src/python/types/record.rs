//! Structs, enums with data and exceptions as Python types.
//!
//! One type serves for a struct that is stored inline and for a view of one.

use std::any::Any;
use std::ffi::c_int;

use pyo3::ffi;

use super::member::CallKind;
use super::{builtin, operator};
use crate::Language;
use crate::binding::{Field, Native, Op, Record, RecordKind, Variant, View};
use crate::python::fast::record::RecordInfo;
use crate::python::ffi::{BASE, INTERNAL, class, descriptor, spec};
use crate::python::prelude::*;
use crate::python::vm::Table;

/// The base of everything that compares, prints and copies by value.
pub fn base_type(native: &Obj) -> Result<Obj> {
    let ty = NativeObject::spec("yaga.Value", 0, BASE | INTERNAL)
        .tp_richcompare(operator::compare)
        .tp_repr(builtin::repr)
        .build(Some(native))?;
    builtin::add(&ty, &builtin::COPYING).map(|()| ty)
}

pub fn exception_base() -> Result<Obj> {
    let ty = glue::KINDS.get("Declared")?;
    builtin::add(&ty, &builtin::COPYING)?;
    builtin::add(&ty, &builtin::PRINTING).map(|()| ty)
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
        self.inline_value(record, value)
    }

    /// An exception is an ordinary one, with its native value in its `__dict__`.
    pub(crate) fn exception_value(&self, record: &'static Record, value: View) -> Result<Obj> {
        let ty = self.record_type(record)?;
        let holder_type = shared_types().value.bind(self.py);
        let holder = NativeObject::holding(self, holder_type, Payload::View(value), None)?;
        let exception = class::allocate_exception(ty)?;
        object::own_fields(&exception)?.set_item(&shared_types().value_key, holder)?;
        Ok(exception)
    }

    #[cold]
    #[inline(never)]
    fn make_record(&self, record: &'static Record) -> Result<Obj> {
        let base = record.base.map(|base| self.record_type(base)).transpose()?;
        // Making the base may have made this type too, if the base's nested items refer to it.
        if let Some(ty) = self.known_type(record) {
            return Ok(ty);
        }
        let is_exception = record.kind == RecordKind::Exception;
        let types = shared_types();
        let root = if is_exception {
            &types.exception
        } else {
            &types.value
        };
        let base = base.as_ref().unwrap_or(root.bind(self.py));
        let ty = if is_exception {
            let args = (
                record.about.name.spelled(PYTHON),
                base,
                record.built_in_base,
            );
            spec::derived(glue::KINDS.call_with("exception", args)?, base)?
        } else {
            value_type(record, base)?
        };
        self.add_type(Table::Record(record), &ty)?;
        spec::describe(&ty, &record.about, record.scope)?;
        self.add_functions(&ty, record.methods, None)?;
        if record.kind == RecordKind::Enum {
            for variant in record.variants {
                self.add_variant(&ty, record, variant)?;
            }
        } else {
            descriptor::add(&ty, record.default_variant().fields, false)?;
            define(
                &ty,
                "__match_args__",
                &field_names(record.default_variant())?,
            )?;
        }
        self.add_nested(&ty, record.nested.items())?;
        self.sign(&ty, record)?;
        if is_exception {
            let make = self.callable(CallKind::Variant(record, record.default_variant()))?;
            define(&ty, "__make__", &make)?;
            self.add_operators(&ty, record.operators)?;
        } else {
            if record.kind == RecordKind::Struct && !record.is_opaque() {
                builtin::add(&ty, &UNPACKING)?;
            }
            for it in record.operators.iter().filter(|it| it.op.is_assigning()) {
                self.add_operators(&ty, std::slice::from_ref(it))?;
            }
            super::role::add(&ty, record.methods, |_| false)?;
            RecordInfo::add_constructor(&ty);
            crate::python::ffi::value_type::finish(&ty)?;
        }
        Ok(ty)
    }

    fn add_variant(
        &self,
        ty: &Obj,
        record: &'static Record,
        variant: &'static Variant,
    ) -> Result<()> {
        let make = self.callable(CallKind::Variant(record, variant))?;
        let deprecated = variant.about.deprecated.or(record.about.deprecated);
        let value = match (variant.stored().next(), deprecated) {
            (Some(_), _) => glue::KINDS.call_with(
                "variant",
                (ty, variant.about.name.text, make, field_names(variant)?),
            )?,
            (None, None) => object::call(&make, &[])?,
            (None, Some(_)) => glue::KINDS.call_with("Deferred", (make,))?,
        };
        // The value and its type refer to each other, so the collector must see the value.
        NativeObject::track(&value);
        define(ty, &variant.about.name.spelled(PYTHON), &value)
    }

    #[inline(never)]
    pub(crate) fn construct(&self, ty: *mut ffi::PyTypeObject, args: &CallArgs<'_>) -> Result<Obj> {
        let Some(Table::Record(record)) = self.table_of(ty) else {
            return Err(outlived());
        };
        args.construct(self, record, record.default_variant())
    }
}

static UNPACKING: [builtin::Builtin; 1] = [builtin::Builtin::new("__iter__", 1, unpack)];

fn unpack(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    let fields = vm.this(&args[0])?.stored_fields()?;
    let mut names = fields.iter().map(|it| it.about.name.spelled(PYTHON));
    let mut next = || object::member(&args[0], &names.next().unwrap_or_default());
    object::iterate(&object::array::<true>(vm.py, fields.len(), &mut next)?)
}

/// The `__match_args__` of a variant.
fn field_names(variant: &Variant) -> Result<Obj> {
    let names = Vec::from_iter(variant.stored().map(|it| it.about.name.spelled(PYTHON)));
    Ok(pyo3::types::PyTuple::new(py(), names)?.into_any())
}

fn value_type(record: &'static Record, base: &Obj) -> Result<Obj> {
    let name = format!("{}.{}", record.scope, record.about.name.spelled(PYTHON));
    let mut spec = RecordInfo::spec(&name, record)
        .tp_new(new)
        .tp_setattro(set_attribute);
    for it in record.operators {
        spec = operator::add_slot(spec, it.op);
    }
    if record.identity.is_some() {
        // CPython inherits the comparison only together with the hash.
        spec = spec.tp_richcompare(operator::compare).tp_hash(hash_id);
    }
    if record.kind == RecordKind::Enum {
        spec = spec.tp_richcompare(operator::compare).tp_hash(hash_variant);
        spec = spec.tp_getattro(get_from_variant).tp_call(call_variant);
    }
    spec.build(Some(base))
}

extern "C" fn new(ty: ObjRef<'_>, args: ObjRef<'_>, keywords: Option<ObjRef<'_>>) -> Option<Obj> {
    trampoline(|vm| {
        CallArgs::classic(&args, keywords.as_deref(), |args| {
            vm.construct(ty.as_ptr().cast(), &args)
        })
    })
}

fn variant_field(this: &Native<'_>, name: &str) -> Result<Option<&'static Field>> {
    let fields = this.variant()?.map_or(&[][..], |it| it.fields);
    Ok(fields.iter().find(|it| it.about.name.is(name, PYTHON)))
}

extern "C" fn set_attribute(
    object: ObjRef<'_>,
    name: ObjRef<'_>,
    value: Option<ObjRef<'_>>,
) -> c_int {
    match descriptor::named(&object, &name) {
        Some(member) => member.store(object, value),
        None => set_other(object, name, value),
    }
}

#[inline(never)]
fn set_other(object: ObjRef<'_>, name: ObjRef<'_>, value: Option<ObjRef<'_>>) -> c_int {
    trampoline_status(|vm| {
        let member = object::class_member(&object, &name);
        if let Some(member) = member.as_ref().and_then(descriptor::of) {
            return member.write(vm, &object, value.as_deref());
        }
        let this = vm.this(&object)?;
        let name = object::as_text(&name).unwrap_or_default();
        match (variant_field(&this, name)?, value) {
            (Some(field), Some(value)) => field.set(&this, vm.input(&value), &vm.state),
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
extern "C" fn get_from_variant(object: ObjRef<'_>, name: ObjRef<'_>) -> Option<Obj> {
    let from_type = || object::plain_attribute(&object, &name);
    let Some(text) = object::as_text(&name).filter(|it| !it.starts_with("__")) else {
        return from_type();
    };
    let own = trampoline(|vm| {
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
    object: ObjRef<'_>,
    args: ObjRef<'_>,
    keywords: Option<ObjRef<'_>>,
) -> Option<Obj> {
    trampoline(|vm| {
        let this = vm.this(&object)?;
        match (this.record(), this.variant()?) {
            (Some(record), Some(variant)) if variant.stored().next().is_none() => {
                CallArgs::classic(&args, keywords.as_deref(), |args| {
                    args.construct(vm, record, variant)
                })
            }
            _ => Err(Error::of(
                ErrorKind::Type,
                format_args!("{} is not callable", this.show()?),
            )),
        }
    })
}

extern "C" fn hash_id(object: ObjRef<'_>) -> ffi::Py_hash_t {
    let hash = trampoline(|vm| vm.this(&object)?.id_hash());
    // Without its sign it is never -1, which means an error.
    hash.map_or(-1, |it| (it.unwrap_or(0) as usize >> 1).cast_signed())
}

/// Hashes only the variant. With a custom `==` even that may differ, so the hash is then 0.
extern "C" fn hash_variant(object: ObjRef<'_>) -> ffi::Py_hash_t {
    let hash = trampoline(|vm| {
        let this = vm.this(&object)?;
        let variant = this.variant()?.filter(|_| !this.declares(Op::Eq));
        Ok(variant.map_or(0, |it| (object::address(it) >> 3).cast_signed()))
    });
    hash.unwrap_or(-1)
}
