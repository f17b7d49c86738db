//! Errors in both directions, and the gate through which Python enters the runtime.

use std::cell::Cell;
use std::ffi::{c_int, c_void};

use pyo3::ffi;
use pyo3::prelude::*;

use super::ffi::object::{Obj, py};
use super::ffi::{interpreter, layout as shell, object, version};
use super::types::shared as kit;
use super::vm::Interp;
use crate::binding::View;
use crate::sys::{Origin, catch_panic};
use crate::{Error, ErrorKind, Result};

/// Runs the body of a slot, on the VM's thread only. `None` means that an exception is set.
#[inline(always)]
pub fn entry<T>(body: impl FnOnce(&Interp) -> Result<T>) -> Option<T> {
    let Some(vm) = Interp::current() else {
        raise(no_vm());
        return None;
    };
    // Python counts only its own frames, and a loop through ours need have none.
    if vm.shared.stack_guard.is_nearly_gone() {
        raise(crate::sys::stack::too_deep());
        return None;
    }
    let result = catch_panic(
        #[inline(always)]
        || Ok(body(&vm).map_err(raise).ok()),
    );
    result.map_err(raise).ok()?
}

/// The same, for a slot that returns a status.
#[inline(always)]
pub fn entry_status(body: impl FnOnce(&Interp) -> Result<()>) -> c_int {
    entry(body).map_or(-1, |()| 0)
}

/// Runs a destructor or finalizer, which must neither see nor change an exception on its way out.
#[inline]
pub fn aside(body: impl FnOnce()) {
    // SAFETY: the GIL is held.
    let raising = !unsafe { ffi::PyErr_Occurred() }.is_null();
    let raised = raising.then(version::take_exception).flatten();
    body();
    if let Some(raised) = raised {
        version::restore_exception(raised);
    }
}

/// The closure of a getter or setter.
///
/// # Safety
/// It must have been made from a `&'static T`.
#[inline]
pub unsafe fn closure<T>(closure: *mut c_void) -> &'static T {
    // SAFETY: promised by the caller.
    unsafe { &*closure.cast() }
}

#[cold]
pub fn no_vm() -> Error {
    if !interpreter::is_taken_elsewhere() {
        shell::outlived()
    } else if super::guest::is_extension() {
        Error::new(
            "native objects and functions work only on the thread that first imported their module",
        )
    } else {
        Error::new("native objects and functions work only on the thread that made their Vm")
    }
}

#[cold]
#[inline(never)]
fn raise(error: Error) {
    // Should that fail, the reason is the better error, as when memory has run out.
    match catch_panic(|| to_exception(&error)).or_else(|why| catch_panic(|| to_exception(&why))) {
        Ok(exception) => {
            drop(error);
            // Raising it anew would replace its `__context__` with what the caller is handling.
            if was_raised(&exception) {
                return version::restore_exception(exception);
            }
            // SAFETY: both are alive, and it checks that the type is an exception's.
            unsafe { ffi::PyErr_SetObject(object::type_of(&exception).cast(), exception.as_ptr()) };
        }
        // SAFETY: the GIL is held.
        Err(_) => drop(unsafe { ffi::PyErr_NoMemory() }),
    }
}

fn was_raised(exception: &Obj) -> bool {
    // SAFETY: only an exception is asked for its traceback, which is a new reference or null.
    unsafe {
        let exception = exception.as_ptr();
        ffi::PyExceptionInstance_Check(exception) != 0
            && Obj::from_owned_ptr_or_opt(py(), ffi::PyException_GetTraceback(exception))
                .is_some_and(|traceback| !traceback.is_none())
    }
}

/// The exception that scripts see for `error`.
pub fn to_exception(error: &Error) -> Result<Obj> {
    if let Some(vm) = Interp::current() {
        if let Some(token) = error.value().and_then(|value| value.token_in(&vm.shared)) {
            return vm.pinned(token);
        }
        if let Some(thrown) = error.thrown() {
            return vm.make(|out| out.view(View::copy_of(thrown.record.ty(), &*thrown.value)));
        }
    }
    // SAFETY: these never change once the interpreter has started.
    let class = unsafe {
        Obj::from_borrowed_ptr(
            py(),
            match error.kind() {
                ErrorKind::Type => ffi::PyExc_TypeError,
                ErrorKind::Range => ffi::PyExc_OverflowError,
                ErrorKind::Value => ffi::PyExc_ValueError,
                ErrorKind::Index => ffi::PyExc_IndexError,
                ErrorKind::Key => ffi::PyExc_KeyError,
                ErrorKind::Member => ffi::PyExc_AttributeError,
                ErrorKind::Gone => ffi::PyExc_ReferenceError,
                ErrorKind::Recursion => ffi::PyExc_RecursionError,
                ErrorKind::Memory => ffi::PyExc_MemoryError,
                _ => ffi::PyExc_RuntimeError,
            },
        )
    };
    // Only an error from another VM has an origin here, which the text keeps.
    with_headroom(|| object::call(&class, &[object::text(&error.to_string())?]))
}

/// Takes the exception that is being raised.
#[cold]
pub fn fetch() -> Error {
    match version::take_exception() {
        Some(exception) => from_exception(&exception),
        None => Error::new("Python failed without raising an exception"),
    }
}

pub fn from_exception(exception: &Obj) -> Error {
    let vm = Interp::current();
    // Runaway recursion would format a growing traceback at every level on its way out.
    let brief = vm.as_ref().is_some_and(|vm| vm.shared.running.get() > 8);
    let describe = || describe_once(exception, brief);
    let described = vm
        .as_ref()
        .map_or_else(describe, |vm| vm.shared.limits.lifted(describe));
    let (text, origin) = described.unwrap_or_else(|| {
        let name = exception.get_type().name().map(|name| name.to_string());
        (
            name.unwrap_or_else(|_| "an exception".to_owned()),
            Origin::default(),
        )
    });
    let is_syntax = exception.is_instance_of::<pyo3::exceptions::PySyntaxError>();
    let plain = Error::of(
        if is_syntax {
            ErrorKind::Syntax
        } else if exception.is_instance_of::<pyo3::exceptions::PyMemoryError>() {
            ErrorKind::Memory
        } else {
            ErrorKind::Script
        },
        text,
    );
    let Some(vm) = vm else {
        return plain.with_origin(origin);
    };
    let declared = vm
        .native(exception)
        .ok()
        .flatten()
        .and_then(|it| it.as_exception());
    let error = declared.unwrap_or(plain).with_origin(origin);
    match vm.pin(exception) {
        Ok(value) => error.raised_as(value),
        Err(_) => error,
    }
}

/// Describing runs the exception's `__str__`, whose own errors must not be described in turn.
fn describe_once(exception: &Obj, brief: bool) -> Option<(String, Origin)> {
    thread_local! {
        static BUSY: Cell<bool> = const { Cell::new(false) };
    }
    if BUSY.replace(true) {
        return None;
    }
    let parts = with_headroom(|| catch_panic(|| Ok(describe(exception, brief))));
    BUSY.set(false);
    parts.ok().flatten()
}

fn describe(exception: &Obj, brief: bool) -> Option<(String, Origin)> {
    if !kit::is_ready() {
        return Some((format!("{exception:?}"), Origin::default()));
    }
    let describe = object::member(kit::kit().host(), "describe").ok()?;
    let (brief, end) = (
        object::boolean(brief),
        std::ptr::null_mut::<ffi::PyObject>(),
    );
    // SAFETY: the arguments are alive and end with null. A failure is dropped, not fetched,
    // because fetching is what led here.
    let parts = unsafe {
        let parts = ffi::PyObject_CallFunctionObjArgs(
            describe.as_ptr(),
            exception.as_ptr(),
            brief.as_ptr(),
            end,
        );
        ffi::PyErr_Clear();
        Obj::from_owned_ptr_or_opt(py(), parts)
    };
    let (text, file, line, traceback) = parts?.extract().ok()?;
    Some((
        text,
        Origin {
            file,
            line,
            traceback,
        },
    ))
}

/// Lets `body` run Python even when a script has just hit the recursion limit.
fn with_headroom<T>(body: impl FnOnce() -> T) -> T {
    const HEADROOM: c_int = 50;
    // SAFETY: the GIL is held.
    let limit = unsafe { ffi::Py_GetRecursionLimit() };
    // SAFETY: as above.
    unsafe { ffi::Py_SetRecursionLimit(limit.saturating_add(HEADROOM)) };
    let result = body();
    // SAFETY: as above.
    unsafe { ffi::Py_SetRecursionLimit(limit) };
    result
}
