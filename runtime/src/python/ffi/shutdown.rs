//! The end of a Python that has imported an extension module. An embedded one never ends.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::ffi;

static HAS_ENDED: AtomicBool = AtomicBool::new(false);

/// Why this Python cannot import the extension module, if it cannot.
pub fn obstacle(_py: pyo3::Python<'_>) -> Option<&'static str> {
    static WATCHING: Once = Once::new();
    extern "C" fn note_end() {
        HAS_ENDED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the GIL is held, and the two are only compared.
    if unsafe { ffi::PyInterpreterState_Get() != ffi::PyInterpreterState_Main() } {
        return Some("in a sub-interpreter");
    }
    // SAFETY: it may be called at any time.
    if unsafe { ffi::Py_IsInitialized() } == 0 {
        return Some("while Python is shutting down");
    }
    // SAFETY: the GIL is held, and CPython never unloads an extension module.
    WATCHING.call_once(|| _ = unsafe { ffi::Py_AtExit(Some(note_end)) });
    // The shared types belong to the first interpreter.
    (HAS_ENDED.load(Ordering::Relaxed)).then_some("once Python has been shut down and restarted")
}

/// Before 3.14, CPython ends a daemon thread at exit with `pthread_exit`, which in glibc unwinds
/// its stack. Reaching a frame of ours would abort. So this thread will wait for ever instead, as
/// in later versions.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn guard_this_thread() {
    use std::ffi::c_void;

    unsafe extern "C" {
        fn _pthread_cleanup_push(
            buffer: *mut [usize; 4],
            routine: extern "C" fn(*mut c_void),
            argument: *mut c_void,
        );
    }
    extern "C" fn wait_if_ending(_: *mut c_void) {
        // SAFETY: it may be called at any time.
        while unsafe { ffi::Py_IsInitialized() } == 0 {
            std::thread::sleep(std::time::Duration::from_secs(3600));
        }
    }
    // glibc runs a handler once it has unwound past its buffer. One that is not on the stack counts
    // as passed from the start.
    super::thread::LOCALS.with(|locals| {
        let buffer = locals.cleanup_buffer.as_ptr();
        // SAFETY: the buffer has the size of glibc's, lasts as long as the thread, and is pushed
        // only while its first word, the routine, is unset.
        unsafe {
            if (*buffer)[0] == 0 {
                _pthread_cleanup_push(buffer, wait_if_ending, std::ptr::null_mut());
            }
        }
    });
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn guard_this_thread() {}
