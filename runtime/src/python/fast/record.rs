//! The short way to construct a struct that sits inline, and to find its operators.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use pyo3::ffi::{self, PyTypeObject};

use super::read::Seen;
use super::scalar;
use crate::Result;
use crate::binding::{Function, Kinds, Op, Record, Scalar};
use crate::python::ffi::layout::Shell;
use crate::python::ffi::object;
use crate::python::ffi::object::Obj;
use crate::python::ffi::spec::as_type;
use crate::python::vm::Interp;
use crate::sys::catch_panic;

/// What a record's type knows of itself. The type points to it as its empty table of getters.
#[repr(C)]
pub struct Plan {
    end: ffi::PyGetSetDef,
    record: &'static Record,
    /// Its first fields, as far as they are scalars. `None` if it must go the long way.
    scalars: Option<Box<[Scalar]>>,
    /// By operator, its overload if it has just one.
    overloads: [Option<&'static Function>; 5],
}

// SAFETY: it never changes once made, and points only to static data.
unsafe impl Sync for Plan {}

impl Plan {
    /// A type may outlive its VM, so each record's plan is made once and kept.
    pub fn for_record(record: &'static Record) -> &'static Self {
        static PLANS: Mutex<BTreeMap<usize, &'static Plan>> = Mutex::new(BTreeMap::new());
        let mut plans = PLANS.lock().unwrap_or_else(PoisonError::into_inner);
        plans.entry(object::address(record)).or_insert_with(|| {
            let variant = record.default_variant();
            let warns = record.about.deprecated.or(variant.about.deprecated);
            let is_plain = record.inline.is_some() && warns.is_none();
            Box::leak(Box::new(Self {
                end: ffi::PyGetSetDef {
                    name: ptr::null(),
                    get: None,
                    set: None,
                    doc: ptr::null(),
                    closure: ptr::null_mut(),
                },
                record,
                overloads: [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem].map(|op| {
                    let mut overloads = record.operators.iter().filter(|it| it.op == op);
                    let only = overloads.next().filter(|_| overloads.next().is_none());
                    only.map(|it| &it.function)
                }),
                scalars: is_plain.then(|| variant.stored().map_while(scalar::of).collect()),
            }))
        })
    }

    /// # Safety
    /// `ty` must be a live type whose `tp_getset` is a plan.
    #[inline(always)]
    pub unsafe fn of(ty: *mut PyTypeObject) -> &'static Self {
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

    /// Whether all the fields that the short way sets are of the kinds `K`.
    pub fn has_only<K: Kinds>(&self) -> bool {
        self.scalars.iter().flatten().all(Scalar::is_of::<K>)
    }

    /// Gives `None`, having done nothing, for a call that must go the long way.
    ///
    /// # Safety
    /// `ty` must be a live type whose `tp_getset` is a plan.
    #[inline(always)]
    pub unsafe fn construct<K: Kinds>(
        vm: &Interp,
        ty: *mut PyTypeObject,
        args: &[Obj],
    ) -> Option<Result<Obj>> {
        // SAFETY: promised by the caller.
        let plan = unsafe { Self::of(ty) };
        let fields = plan.scalars.as_deref()?.get(..args.len())?;
        // A type from a VM that has closed is not the one that this VM has.
        let ty = vm.known_type(plan.record).filter(|it| as_type(it) == ty)?;
        let pairs = || fields.iter().zip(args);
        if !pairs().all(|(field, it)| field.accepts::<K>(Seen::scalar(it))) {
            return None;
        }
        let mut made = None;
        let outcome = catch_panic(
            #[inline(always)]
            || {
                plan.record.default_variant().with_default(&mut |value| {
                    // SAFETY: it is the record's type, and the record can sit inline.
                    made = Some(unsafe { Shell::inline(vm, &ty, plan.record, value) }?);
                    Ok(())
                })
            },
        );
        if let Err(error) = outcome {
            return Some(Err(error.in_member(plan.record.about.name.text)));
        }
        let made = made?;
        let value = Shell::flat(&made, vm)?.guarded()?;
        for (field, it) in pairs() {
            field.write::<K>(value, Seen::scalar(it))?;
        }
        Some(Ok(made))
    }
}
