//! The fast path to construct a struct that is stored inline, and to find its operators.

use std::any::Any;
use std::collections::BTreeMap;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use pyo3::ffi::{self, PyObject, PyTypeObject};

use super::read::FastValue;
use super::scalar;
use crate::binding::{AnyKind, Function, Inline, InlineField, Kinds, Op, Record, Scalar};
use crate::python::ffi::layout::is_plain;
use crate::python::ffi::{Spec, checked_type};
use crate::python::prelude::*;
use crate::sys::catch_panic;

/// What the fast paths need to know about a record. Its type's `tp_getset` points here, which
/// CPython reads as an empty table of getters.
#[repr(C)]
pub struct RecordInfo {
    end: ffi::PyGetSetDef,
    record: &'static Record,
    /// Its first fields, as far as they are scalars. `None` if it has no fast constructor.
    scalars: Option<Box<[Scalar]>>,
    /// By operator, its overload if it has just one.
    overloads: [Option<&'static Function>; 5],
}

// SAFETY: it never changes once made, and points only to static data.
unsafe impl Sync for RecordInfo {}

impl RecordInfo {
    /// A type may outlive its VM, so each record's `RecordInfo` is made once and kept.
    fn for_record(record: &'static Record) -> &'static Self {
        static INFOS: Mutex<BTreeMap<usize, &'static RecordInfo>> = Mutex::new(BTreeMap::new());
        let mut infos = INFOS.lock().unwrap_or_else(PoisonError::into_inner);
        infos.entry(object::address(record)).or_insert_with(|| {
            let variant = record.default_variant();
            let warns = record.about.deprecated.or(variant.about.deprecated);
            let is_fast = record.inline.is_some() && warns.is_none();
            Box::leak(Box::new(Self {
                end: ffi::PyGetSetDef::default(),
                record,
                overloads: [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem].map(|op| {
                    let mut overloads = record.operators.iter().filter(|it| it.op == op);
                    let only = overloads.next().filter(|_| overloads.next().is_none());
                    only.map(|it| &it.function)
                }),
                scalars: is_fast.then(|| variant.stored().map_while(scalar::of).collect()),
            }))
        })
    }

    /// Starts the type of `record`, whose objects have room for it and for its bases.
    pub fn spec(name: &str, record: &'static Record) -> Spec {
        let lineage = std::iter::successors(Some(record), |it| it.base);
        let room = lineage
            .filter_map(InlineField::layout)
            .map(|it| it.size())
            .max();
        let spec = NativeObject::spec(name, room.unwrap_or(0), 0);
        let info = Self::for_record(record);
        // SAFETY: it is never freed, and starts with the entry that ends a table of getters.
        unsafe { spec.raw_slot(ffi::Py_tp_getset, ptr::from_ref(info).cast()) }
    }

    /// The `RecordInfo` of a type that [`spec`](Self::spec) started.
    pub fn of_type(ty: &Obj) -> Option<&'static Self> {
        let ty = checked_type(ty).ok()?;
        // SAFETY: no other plain native type has a `tp_getset`.
        unsafe { (is_plain(ty) && !(*ty).tp_getset.is_null()).then(|| Self::of(ty)) }
    }

    /// Whether `record` can be stored inline in objects of type `ty`.
    pub(super) fn has_room(ty: &Obj, record: &Record) -> bool {
        record.inline.is_some() && Self::of_type(ty).is_some_and(|it| ptr::eq(it.record, record))
    }

    /// Gives a record's type a `tp_vectorcall` that does what its `tp_new` does. Vectors and
    /// colours, whose fields are all `f32`, get a specialised one.
    pub fn add_constructor(ty: &Obj) {
        let Some(info) = Self::of_type(ty) else {
            return;
        };
        let is_vector = info.scalars.iter().flatten().all(Scalar::is_of::<f32>);
        let call = if is_vector {
            construct::<f32>
        } else {
            construct::<AnyKind>
        };
        // SAFETY: it is a type, and has the `RecordInfo` that the function needs.
        unsafe { (*ty.as_ptr().cast::<PyTypeObject>()).tp_vectorcall = Some(call) };
    }

    /// The inline struct in `object`, and the `RecordInfo` of its type.
    #[inline(always)]
    pub fn with_struct<'a>(object: &'a Obj, vm: &Interp) -> Option<(Inline<'a>, &'static Self)> {
        // SAFETY: an inline struct has its record's type.
        NativeObject::inline_struct(object, vm)
            .map(|it| (it, unsafe { Self::of(object.get_type_ptr()) }))
    }

    /// # Safety
    /// `ty` must be a live type whose `tp_getset` is a `RecordInfo`.
    #[inline(always)]
    unsafe fn of(ty: *mut PyTypeObject) -> &'static Self {
        // SAFETY: promised by the caller.
        unsafe { &*(*ty).tp_getset.cast() }
    }

    #[inline(always)]
    pub fn only_overload(&self, op: Op) -> Option<&'static Function> {
        self.overloads[match op {
            Op::Add => 0,
            Op::Sub => 1,
            Op::Mul => 2,
            Op::Div => 3,
            Op::Rem => 4,
            _ => return None,
        }]
    }

    /// Returns `None`, having done nothing, to fall back to the slow path.
    ///
    /// # Safety
    /// `ty` must be a live type whose `tp_getset` is a `RecordInfo`.
    #[inline(always)]
    unsafe fn construct<K: Kinds>(
        vm: &Interp,
        ty: *mut PyTypeObject,
        args: &[Obj],
    ) -> Option<Result<Obj>> {
        // SAFETY: promised by the caller.
        let info = unsafe { Self::of(ty) };
        let fields = info.scalars.as_deref()?.get(..args.len())?;
        // A type from a VM that has closed is not the one that this VM has.
        let ty = vm
            .known_inline_type(info.record)
            .filter(|it| it.as_ptr() == ty.cast())?;
        let pairs = || fields.iter().zip(args);
        if !pairs().all(|(field, it)| field.accepts::<K>(FastValue::scalar(it))) {
            return None;
        }
        if info.record.default_variant().maker.needs_parts() {
            return None;
        }
        let mut made = None;
        let outcome = catch_panic(
            #[inline(always)]
            || {
                info.record.default_variant().with_default(&mut |value| {
                    // SAFETY: it is the record's type, and the record can be stored inline.
                    made = Some(unsafe { NativeObject::inline(vm, &ty, info.record, value) }?);
                    Ok(())
                })
            },
        );
        if let Err(error) = outcome {
            return Some(Err(error.in_member(info.record.about.name.text)));
        }
        let made = made?;
        NativeObject::inline_struct(&made, vm)?.with_guarded(
            true,
            #[inline(always)]
            |value| {
                pairs().try_for_each(
                    #[inline(always)]
                    |(field, it)| field.write::<K>(value, FastValue::scalar(it)),
                )
            },
        )?;
        Some(Ok(made))
    }
}

unsafe extern "C" fn construct<K: Kinds>(
    ty: *mut PyObject,
    args: *const *mut PyObject,
    count: usize,
    names: *mut PyObject,
) -> *mut PyObject {
    let made = trampoline(
        #[inline(always)]
        // SAFETY: CPython passes the arguments of a vectorcall. This slot is never inherited, so
        // the type is one that `add_constructor` checked.
        |vm| unsafe {
            let positional = CallArgs::vector(args, count, None).positional;
            if names.is_null()
                && let Some(made) = RecordInfo::construct::<K>(vm, ty.cast(), positional)
            {
                return made;
            }
            let names = ObjRef::from_ptr_or_opt(vm.py, names);
            vm.construct(ty.cast(), &CallArgs::vector(args, count, names.as_deref()))
        },
    );
    made.map_or(ptr::null_mut(), Obj::into_ptr)
}

impl Interp {
    /// A copy of a struct that can be stored inline.
    #[inline(always)]
    pub(crate) fn inline_value(&self, record: &'static Record, value: &dyn Any) -> Result<Obj> {
        let ty = match self.known_inline_type(record) {
            Some(ty) => ty,
            None => {
                std::hint::cold_path();
                self.record_type(record)?;
                self.known_inline_type(record).ok_or_else(outlived)?
            }
        };
        // SAFETY: the type has room for the record.
        unsafe { NativeObject::inline(self, &ty, record, value) }
    }
}
