//! The fast path to read and write a field that is a plain number or boolean.

use pyo3::ffi::PyObject;

use super::read::FastValue;
use super::{free_list, small_ints};
use crate::binding::{Field, Guarded, Kinds, Number, Scalar, Specialised};
use crate::python::prelude::*;
use crate::sys::catch_panic;

/// The field as a scalar, unless a use of it must warn.
pub fn of(field: &Field) -> Option<Scalar> {
    let is_quiet = field.about.deprecated.is_none();
    field.access.scalar().filter(|_| is_quiet)
}

/// Runs `body` on the instance or inline struct in `object`, on the VM's thread only.
///
/// # Safety
/// `object` must be a native object.
#[inline(always)]
unsafe fn with_value<T>(
    object: &Obj,
    is_exclusive: bool,
    body: impl FnOnce(Guarded<'_>) -> Option<T>,
) -> Option<T> {
    // SAFETY: the VM is not used once any other code has run.
    let vm = unsafe { Interp::current_uncounted() }?;
    // SAFETY: promised by the caller.
    let native = unsafe { &*object.as_ptr().cast::<NativeObject>() };
    // Only a user's `Deref` can panic here, and the slow path reports that.
    let result = catch_panic(
        #[inline(always)]
        || {
            // SAFETY: this thread has the open VM.
            Ok(match unsafe { native.instance_if(|| true) } {
                Some(object) => body(object.guarded()),
                // SAFETY: promised by the caller.
                None => unsafe { NativeObject::inline_struct_unchecked(object, vm) }.and_then(
                    #[inline(always)]
                    |it| it.with_guarded(is_exclusive, body),
                ),
            })
        },
    );
    result.ok()?
}

/// A new reference, or null with an exception set. `None` falls back to the slow path.
///
/// # Safety
/// `object` must be a native object.
#[inline(always)]
pub unsafe fn read<K: Kinds>(scalar: &Scalar, object: &Obj) -> Option<*mut PyObject> {
    // SAFETY: promised by the caller.
    unsafe {
        with_value(
            object,
            false,
            // Making a number runs no code.
            #[inline(always)]
            |owner| Some(to_object(object.py(), scalar.read::<K>(owner)?)),
        )
    }
}

/// A new reference, or null with an exception set.
#[inline(always)]
pub fn to_object(py: Python<'static>, number: Number) -> *mut PyObject {
    match number {
        Number::Bool(it) => object::boolean(py, it).into_ptr(),
        Number::Int(it) => small_ints::int(py, it).map_or(std::ptr::null_mut(), Obj::into_ptr),
        Number::Float(it) => free_list::float(py, it).map_or(std::ptr::null_mut(), Obj::into_ptr),
    }
}

/// Returns `None` to fall back to the slow path.
pub type Write = fn(&Scalar, ObjRef<'_>, ObjRef<'_>) -> Option<()>;

pub struct Writer;

impl Specialised for Writer {
    type Function = Write;

    fn for_kinds<K: Kinds>() -> Write {
        write::<K>
    }
}

fn write<K: Kinds>(scalar: &Scalar, object: ObjRef<'_>, value: ObjRef<'_>) -> Option<()> {
    let (object, value) = (&*object, &*value);
    NativeObject::of(object)?;
    // SAFETY: it is a native object.
    unsafe {
        with_value(
            object,
            true,
            #[inline(always)]
            |owner| scalar.write::<K>(owner, FastValue::scalar(value)),
        )
    }
}
