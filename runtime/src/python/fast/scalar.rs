//! The short way to read and write a field that is a plain number or boolean.

use pyo3::ffi::{self, PyObject};

use super::free_list as spare;
use super::read::Seen;
use crate::binding::{Field, Guarded, Kinds, Number, Scalar, Specialised};
use crate::python::ffi::layout::Shell;
use crate::python::ffi::object;
use crate::python::ffi::object::{Lent, Obj};
use crate::python::vm::Interp;
use crate::sys::catch_panic;

/// The field as a scalar, unless a use of it must warn.
pub fn of(field: &Field) -> Option<Scalar> {
    let is_quiet = field.about.deprecated.is_none();
    field.access.scalar().filter(|_| is_quiet)
}

/// Runs `body` on the instance or flat struct in `object`, on the VM's thread only.
///
/// # Safety
/// `object` must be a shell.
#[inline(always)]
unsafe fn with_value<T>(object: &Obj, body: impl FnOnce(Guarded<'_>) -> Option<T>) -> Option<T> {
    // SAFETY: the VM is not used once any other code has run, and the rest is promised.
    let (vm, shell) = unsafe {
        (
            Interp::current_briefly()?,
            &*object.as_ptr().cast::<Shell>(),
        )
    };
    // Only a user's `Deref` can panic here, and the long way reports that.
    let result = catch_panic(
        #[inline(always)]
        || {
            Ok(match shell.instance(vm) {
                Some(object) => body(object.guarded()),
                // SAFETY: promised by the caller.
                None => unsafe { Shell::own_struct(object, vm) }.and_then(|it| body(it.guarded()?)),
            })
        },
    );
    result.ok()?
}

/// A new reference, or null with an exception set. `None` leaves the read to the long way.
///
/// # Safety
/// `object` must be a shell.
#[inline(always)]
pub unsafe fn read<K: Kinds>(scalar: &Scalar, object: &Obj) -> Option<*mut PyObject> {
    // SAFETY: promised by the caller.
    let number = unsafe {
        with_value(
            object,
            #[inline(always)]
            |owner| scalar.read::<K>(owner),
        )
    }?;
    Some(match number {
        Number::Bool(it) => object::boolean(it).into_ptr(),
        // SAFETY: the GIL is held.
        Number::Int(it) => unsafe { ffi::PyLong_FromLongLong(it) },
        Number::Float(it) => spare::float(it),
    })
}

/// `None` leaves the write to the long way.
pub type Write = fn(&Scalar, Lent<'_>, Lent<'_>) -> Option<()>;

pub struct Writer;

impl Specialised for Writer {
    type Function = Write;

    fn for_kinds<K: Kinds>() -> Write {
        write::<K>
    }
}

fn write<K: Kinds>(scalar: &Scalar, object: Lent<'_>, value: Lent<'_>) -> Option<()> {
    let (object, value) = (&*object, &*value);
    Shell::of(object)?;
    // SAFETY: it is a shell.
    unsafe {
        with_value(
            object,
            #[inline(always)]
            |owner| scalar.write::<K>(owner, Seen::scalar(value)),
        )
    }
}
