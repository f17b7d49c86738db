//! The end of a Python that has imported an extension module. An embedded one never ends.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::ffi::{self, PyObject};

static HAS_ENDED: AtomicBool = AtomicBool::new(false);

/// Why no VM can start any more, if that is so. The GIL must be held.
pub fn obstacle() -> Option<&'static str> {
    static WATCHING: Once = Once::new();
    extern "C" fn note_end() {
        HAS_ENDED.store(true, Ordering::Relaxed);
    }
    // SAFETY: it may be called at any time.
    if unsafe { ffi::Py_IsInitialized() } == 0 {
        return Some("while Python is shutting down");
    }
    // SAFETY: the GIL is held, and CPython never unloads an extension module.
    WATCHING.call_once(|| _ = unsafe { ffi::Py_AtExit(Some(note_end)) });
    // The kit belongs to the first interpreter.
    (HAS_ENDED.load(Ordering::Relaxed)).then_some("once Python has been shut down and restarted")
}

/// Before 3.14, CPython may end a daemon thread at exit by unwinding its stack. That would run our
/// destructors without the GIL, and then abort. So the thread waits for ever, as in later versions.
struct Hang;

impl Drop for Hang {
    #[cold]
    #[inline(never)]
    fn drop(&mut self) {
        loop {
            std::thread::park();
        }
    }
}

/// Calls a script's function. The guard is only a landing pad, and so costs nothing.
///
/// # Safety
/// As for calling `entry`.
#[inline(always)]
pub unsafe fn call_entry(
    entry: ffi::vectorcallfunc,
    callee: *mut PyObject,
    args: *const *mut PyObject,
    count: usize,
) -> *mut PyObject {
    // Where panics abort there is nothing to run on the way, and this type would abort too.
    #[cfg(panic = "unwind")]
    // SAFETY: it is the same calling convention.
    let entry = unsafe {
        type Object = *mut PyObject;
        type Entry = unsafe extern "C-unwind" fn(Object, *const Object, usize, Object) -> Object;
        std::mem::transmute::<ffi::vectorcallfunc, Entry>(entry)
    };
    let hang = Hang;
    // SAFETY: promised by the caller.
    let result = unsafe { entry(callee, args, count, std::ptr::null_mut()) };
    std::mem::forget(hang);
    result
}

/// The same for a call of the C API, which the compiler must not see, as it takes that not to unwind.
///
/// # Safety
/// As for calling `api`.
#[inline(always)]
pub unsafe fn call_api(
    api: unsafe fn(*mut PyObject, *const *mut PyObject, usize) -> *mut PyObject,
    callee: *mut PyObject,
    args: *const *mut PyObject,
    count: usize,
) -> *mut PyObject {
    let hang = Hang;
    // SAFETY: promised by the caller.
    let result = unsafe { std::hint::black_box(api)(callee, args, count) };
    std::mem::forget(hang);
    result
}
