//! Errors in both directions, and the trampoline through which Python enters the runtime.

use std::ffi::c_int;

use pyo3::exceptions::{
    PyAttributeError, PyIndexError, PyKeyError, PyMemoryError, PyOverflowError, PyRecursionError,
    PyReferenceError, PyRuntimeError, PySyntaxError, PyTypeError, PyValueError,
};

use super::ffi::exception::with_headroom;
use super::ffi::thread::Entered;
use super::ffi::{LOCALS, exception};
use super::prelude::*;
use super::types::shared;
use crate::binding::View;
use crate::sys::{Origin, catch_panic};

/// Runs the body of a slot. `None` means that an exception is set.
#[inline(always)]
pub fn trampoline<T>(body: impl FnOnce(&Interp) -> Result<T>) -> Option<T> {
    let Some(vm) = Entered::new() else {
        raise(outlived());
        return None;
    };
    // Python counts only its own frames, and recursion through native code may have none.
    if !vm.is_visit() && vm.state.stack_guard.is_nearly_gone() {
        raise(crate::sys::stack::too_deep());
        return None;
    }
    let result = catch_panic(
        #[inline(always)]
        || Ok(body(&vm).map_err(raise).ok()),
    );
    result.map_err(raise).ok()?
}

/// The fast path of [`trampoline`], for a call on the VM's own thread that needs no preparing.
/// In any other case, or if `body` returns `None` having done nothing, `slow` runs instead.
#[inline(always)]
pub fn ready_trampoline<T>(
    body: impl FnOnce(&Interp) -> Option<Result<T>>,
    slow: impl FnOnce() -> Option<T>,
) -> Option<T> {
    #[cold]
    #[inline(never)]
    fn fall_back<T>(slow: impl FnOnce() -> T) -> T {
        slow()
    }
    let Some(vm) = Interp::current() else {
        return fall_back(slow);
    };
    if super::ffi::payload::has_pending() || vm.state.stack_guard.is_nearly_gone() {
        return fall_back(slow);
    }
    let result = catch_panic(
        #[inline(always)]
        || {
            Ok(match body(&vm) {
                Some(outcome) => outcome.map_err(raise).ok(),
                None => fall_back(slow),
            })
        },
    );
    result.map_err(raise).ok()?
}

/// Like [`trampoline`], for a slot that returns a status.
#[inline(always)]
pub fn trampoline_status(body: impl FnOnce(&Interp) -> Result<()>) -> c_int {
    trampoline(body).map_or(-1, |()| 0)
}

/// Warns of a deprecation, at the line of the script that is running.
pub(crate) fn deprecate(text: &str) -> Result<()> {
    Python::attach(|_| {
        glue::KINDS
            .call("deprecated", &[object::text(py(), text)?])
            .map(drop)
    })
}

pub(crate) fn copy_error(error: &PyErr) -> Error {
    let copy = Python::try_attach(|py| error.clone_ref(py).into());
    copy.unwrap_or_else(|| Error::new("a Python error arose while Python was not running"))
}

#[cold]
#[inline(never)]
pub fn raise(error: Error) {
    // If the conversion fails, as when memory has run out, that failure is raised instead.
    let made =
        catch_panic(|| to_exception(&error)).or_else(|why| catch_panic(|| to_exception(&why)));
    drop(error);
    match made {
        Ok(made) => exception::set(made),
        Err(_) => exception::set_no_memory(py()),
    }
}

/// The exception that scripts see for `error`.
pub fn to_exception(error: &Error) -> Result<Obj> {
    let vm = Entered::new();
    if let Some(vm) = &vm
        && let Some(token) = error.value().and_then(|value| value.token_in(&vm.state))
    {
        return vm.pinned(token);
    }
    if let Some(exception) = error.attached::<Py<PyAny>>() {
        return Ok(exception.bind(py()).clone());
    }
    let exception = match vm.zip(error.thrown()) {
        Some((vm, thrown)) => {
            vm.make(|out| out.view(View::copy_of(thrown.record.ty(), &*thrown.value)))?
        }
        None => built_in(error)?,
    };
    if let Some(cause) = error.cause() {
        object::set_attribute(
            &exception,
            &object::name("__cause__")?,
            &to_exception(cause)?,
        )?;
    }
    Ok(exception)
}

/// The exception of one of Python's own classes for `error`.
fn built_in(error: &Error) -> Result<Obj> {
    if let Some((kind, number)) = error.io() {
        return glue::KINDS.call_with("os_error", (format!("{kind:?}"), number, error.to_string()));
    }
    let py = py();
    let class = match error.kind() {
        ErrorKind::Type => py.get_type::<PyTypeError>(),
        ErrorKind::Range => py.get_type::<PyOverflowError>(),
        ErrorKind::Value => py.get_type::<PyValueError>(),
        ErrorKind::Index => py.get_type::<PyIndexError>(),
        ErrorKind::Key => py.get_type::<PyKeyError>(),
        ErrorKind::Member => py.get_type::<PyAttributeError>(),
        ErrorKind::Gone => py.get_type::<PyReferenceError>(),
        ErrorKind::Recursion => py.get_type::<PyRecursionError>(),
        ErrorKind::Memory => py.get_type::<PyMemoryError>(),
        ErrorKind::Io => py.get_type::<pyo3::exceptions::PyOSError>(),
        _ => py.get_type::<PyRuntimeError>(),
    };
    // If the error came from another VM, its text includes the file and line.
    let message = object::text(py, &error.to_string())?;
    with_headroom(py, || object::call(&class, &[message]))
}

/// Takes the exception that is being raised.
#[cold]
pub fn fetch() -> Error {
    match exception::take(py()) {
        Some(exception) => from_exception(&exception),
        None => Error::new("Python failed without raising an exception"),
    }
}

pub fn from_exception(exception: &Obj) -> Error {
    let vm = Interp::current();
    #[cfg(feature = "debugger")]
    vm.as_ref().inspect(|vm| vm.report_error(exception));
    // Runaway recursion would format a growing traceback at every level on its way out.
    let brief = vm.as_ref().is_some_and(|vm| vm.state.running.get() > 8);
    let describe = || describe_once(exception, brief);
    let described = vm
        .as_ref()
        .map_or_else(describe, |vm| vm.state.limits.lifted(describe));
    let (text, origin) = described.unwrap_or_else(|| {
        let name = exception.get_type().name().map(|name| name.to_string());
        let name = name.unwrap_or_else(|_| "an exception".to_owned());
        (name, Origin::default())
    });
    let kind = if exception.is_instance_of::<PySyntaxError>() {
        ErrorKind::Syntax
    } else if exception.is_instance_of::<PyMemoryError>() {
        ErrorKind::Memory
    } else {
        ErrorKind::Script
    };
    let plain = Error::of(kind, text);
    let Some(vm) = vm else {
        // Another thread cannot pin it.
        return plain
            .with_origin(origin)
            .raised_as(exception.clone().unbind());
    };
    let native = vm.native(exception).ok().flatten();
    let declared = native.and_then(|it| it.as_exception());
    let error = declared.unwrap_or(plain).with_origin(origin);
    match vm.pin(exception) {
        Ok(value) => error.raised_as(value),
        Err(_) => error,
    }
}

/// Describing runs the exception's `__str__`, whose own errors must not be described in turn.
fn describe_once(exception: &Obj, brief: bool) -> Option<(String, Origin)> {
    if LOCALS.with(|it| it.is_describing.replace(true)) {
        return None;
    }
    let parts = with_headroom(py(), || catch_panic(|| Ok(describe(exception, brief))));
    LOCALS.with(|it| it.is_describing.set(false));
    parts.ok().flatten()
}

fn describe(exception: &Obj, brief: bool) -> Option<(String, Origin)> {
    if !shared::is_ready() {
        return Some((format!("{exception:?}"), Origin::default()));
    }
    let describe = glue::HOST.get("describe").ok()?;
    // An exception here is discarded, because converting one is what led here.
    let args = [exception.clone(), object::boolean(py(), brief)];
    let parts = object::try_call(&describe, &args)?;
    let (text, file, line, traceback) = parts.extract().ok()?;
    let origin = Origin {
        file,
        line,
        traceback,
    };
    Some((text, origin))
}
