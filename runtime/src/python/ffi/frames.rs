//! The frames of the VM's thread, and its trace function.

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::ffi;

use super::object::nullable;
use crate::python::prelude::*;

/// The state of a VM's thread, for any thread that holds the GIL.
#[derive(Default)]
pub struct VmThread(AtomicPtr<ffi::PyThreadState>);

impl VmThread {
    /// The VM must call [`close`](Self::close) before its lease ends.
    pub fn of(vm: &Interp) -> Self {
        Self(AtomicPtr::new(vm.thread.get()))
    }

    pub fn close(&self, _py: Python<'_>) {
        self.0.store(std::ptr::null_mut(), Relaxed);
    }

    pub fn is_open(&self) -> bool {
        !self.0.load(Relaxed).is_null()
    }

    /// Gives `look` the innermost frame. No finalizer runs meanwhile, although CPython makes an
    /// object for each frame that is looked at.
    pub fn with_frame<R>(&self, _py: Python<'_>, look: impl FnOnce(Option<Obj>) -> R) -> R {
        let thread = self.0.load(Relaxed);
        // SAFETY: the GIL is held, so a state that is not null is alive. The frame is a new reference.
        unsafe {
            let was_enabled = ffi::PyGC_Disable() != 0;
            let frame =
                (!thread.is_null()).then(|| nullable(ffi::PyThreadState_GetFrame(thread).cast()));
            let result = look(frame.flatten());
            if was_enabled {
                ffi::PyGC_Enable();
            }
            result
        }
    }

    /// Has the thread call `callback(frame, is_line)` for each call and each line. `None` ends that.
    #[cfg(all(feature = "debugger", not(Py_3_12)))]
    pub fn set_trace(&self, callback: &Bound<'_, PyAny>) {
        use std::ffi::c_int;

        unsafe extern "C" fn trace(
            callback: *mut ffi::PyObject,
            frame: *mut ffi::PyFrameObject,
            event: c_int,
            _: *mut ffi::PyObject,
        ) -> c_int {
            // SAFETY: CPython holds the GIL. The callback may replace itself, so it gets a count.
            unsafe {
                let is_line = match event {
                    ffi::PyTrace_LINE => ffi::Py_True(),
                    ffi::PyTrace_CALL => ffi::Py_False(),
                    _ => return 0,
                };
                let callback = Bound::from_borrowed_ptr(py(), callback);
                let args = [frame.cast(), is_line];
                let result = ffi::PyObject_Vectorcall(
                    callback.as_ptr(),
                    args.as_ptr(),
                    2,
                    std::ptr::null_mut(),
                );
                nullable(result).map_or(-1, |_| 0)
            }
        }

        let (thread, is_on) = (self.0.load(Relaxed), !callback.is_none());
        let argument = if is_on {
            callback.as_ptr()
        } else {
            std::ptr::null_mut()
        };
        // SAFETY: the GIL is held, so a state that is not null is alive. CPython counts the argument.
        unsafe {
            if !thread.is_null()
                && super::version::_PyEval_SetTrace(thread, is_on.then_some(trace), argument) < 0
            {
                ffi::PyErr_Clear();
            }
        }
    }
}

/// Makes the changes to a frame's `f_locals` reach its variables. From CPython 3.13 on they do at once.
#[cfg(all(feature = "debugger", not(Py_3_13)))]
pub fn store_locals(frame: &Bound<'_, PyAny>) {
    // SAFETY: the GIL is held, and the type is checked.
    unsafe {
        if ffi::PyFrame_Check(frame.as_ptr()) != 0 {
            ffi::PyFrame_LocalsToFast(frame.as_ptr().cast(), 0);
        }
    }
}
