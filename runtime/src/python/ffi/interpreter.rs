//! The process's one interpreter: starting it, taking turns with it, and its GIL.

use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use pyo3::Python;
use pyo3::ffi::{self, PyGILState_STATE};
use pyo3::types::PyList;

use super::object::py;
use super::version;
use crate::python::home;
use crate::{Error, Result};

static TAKEN: Mutex<bool> = Mutex::new(false);
static RETURNED: Condvar = Condvar::new();

thread_local! {
    static TAKEN_HERE: Cell<bool> = const { Cell::new(false) };
}

fn taken() -> MutexGuard<'static, bool> {
    TAKEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether another thread has a VM.
pub fn is_taken_elsewhere() -> bool {
    !TAKEN_HERE.get() && *taken()
}

/// A VM's turn with the interpreter, during which its thread holds the GIL. An extension module's
/// thread had it already, and lets go of it as Python sees fit.
pub struct Lease {
    before: PyGILState_STATE,
}

impl Lease {
    /// Waits until no other thread has a VM.
    pub fn take() -> Result<Self> {
        if TAKEN_HERE.get() {
            return Err(Error::new(
                "this thread already has a Python Vm, and only one can be alive at a time",
            ));
        }
        // SAFETY: both may be called at any time. The state is saved only by the thread that
        // has the GIL, which the VM being waited for needs, and is restored below.
        let saved = unsafe {
            (ffi::Py_IsInitialized() != 0 && has_gil()).then(|| ffi::PyEval_SaveThread())
        };
        *RETURNED
            .wait_while(taken(), |taken| *taken)
            .unwrap_or_else(PoisonError::into_inner) = true;
        if let Some(saved) = saved {
            // SAFETY: this thread saved it above.
            unsafe { ffi::PyEval_RestoreThread(saved) };
        }
        if let Err(error) = initialize() {
            end_turn();
            return Err(error);
        }
        TAKEN_HERE.set(true);
        // SAFETY: the interpreter is running, and `give_back` balances this.
        Ok(Self {
            before: unsafe { ffi::PyGILState_Ensure() },
        })
    }

    /// Ends the turn. A VM need not nest with `Python::attach`, so the GIL stays with whichever
    /// of `gil` and PyO3 still counts on it.
    pub fn give_back(self, gil: &Gil) {
        let needed = gil.0.is_some() || is_pyo3_attached();
        let state = if needed {
            PyGILState_STATE::PyGILState_LOCKED
        } else {
            self.before
        };
        // SAFETY: this balances `take`, on the same thread, which holds the GIL.
        unsafe { ffi::PyGILState_Release(state) };
        TAKEN_HERE.set(false);
        end_turn();
    }
}

/// `PyGILState_Check` always says yes once anything in the process has made a sub-interpreter.
#[inline]
fn has_gil() -> bool {
    // SAFETY: neither needs the GIL, and the states are only compared.
    unsafe {
        let running = version::PyThreadState_GetUnchecked();
        !running.is_null() && running == ffi::PyGILState_GetThisThreadState()
    }
}

fn end_turn() {
    *taken() = false;
    RETURNED.notify_one();
}

/// PyO3 keeps this to itself, but it releases a `Py` at once only inside `Python::attach`.
fn is_pyo3_attached() -> bool {
    let probe = PyList::empty(py());
    drop(probe.clone().unbind());
    // SAFETY: the list is alive.
    let attached = unsafe { ffi::Py_REFCNT(probe.as_ptr()) } == 1;
    Python::attach(|_| attached)
}

/// Holds the GIL. The VM's thread has it already, except inside `allow_threads` or PyO3's `detach`.
pub struct Gil(Option<PyGILState_STATE>);

impl Gil {
    /// The same as [`hold`](Self::hold), for a thread that knows its own state, or else passes null.
    #[inline(always)]
    pub fn hold_as(own: *mut ffi::PyThreadState) -> Self {
        if Self::is_held_by(own) {
            Self(None)
        } else {
            Self::hold()
        }
    }

    #[inline(always)]
    pub fn is_held_by(own: *mut ffi::PyThreadState) -> bool {
        // SAFETY: it does not need the GIL, and the state is only compared.
        !own.is_null() && unsafe { version::PyThreadState_GetUnchecked() } == own
    }

    /// The interpreter must have been started.
    #[inline(never)]
    pub fn hold() -> Self {
        // SAFETY: a VM has started the interpreter, which is never shut down, or is an extension
        // module's, and closes first.
        Self(unsafe { (!has_gil()).then(|| ffi::PyGILState_Ensure()) })
    }
}

impl Drop for Gil {
    #[inline]
    fn drop(&mut self) {
        if let Some(before) = self.0 {
            // SAFETY: this balances `hold`.
            unsafe { ffi::PyGILState_Release(before) };
        }
    }
}

/// Starts CPython, unless the host has. It leaves the host's locale, signals and C streams alone.
fn initialize() -> Result<()> {
    // SAFETY: the holder of the turn runs this alone. CPython fills in each configuration before
    // it is read, and the thread that starts the interpreter has the GIL to release.
    unsafe {
        if ffi::Py_IsInitialized() == 0 {
            let text =
                |path: PathBuf| CString::new(path.into_os_string().into_encoded_bytes()).ok();
            let places = home::find()?;
            // A player's `PYTHONHOME`, `PYTHONPATH` and packages are meant for another Python.
            let isolated = places.is_shipped.into();

            let mut early = MaybeUninit::<ffi::PyPreConfig>::zeroed();
            let early = early.as_mut_ptr();
            ffi::PyPreConfig_InitPythonConfig(early);
            (*early).configure_locale = 0;
            (*early).utf8_mode = 1;
            (*early).isolated = isolated;
            started(ffi::Py_PreInitialize(early))?;

            let mut config = MaybeUninit::<ffi::PyConfig>::zeroed();
            let config = config.as_mut_ptr();
            ffi::PyConfig_InitPythonConfig(config);
            (*config).install_signal_handlers = 0;
            (*config).configure_c_stdio = 0;
            // Output then stays in order with the host's, and survives `process::exit`.
            (*config).buffered_stdio = 0;
            // The cache notices an edited script only by its size and the second it was saved in.
            (*config).write_bytecode = 0;
            (*config).isolated = isolated;
            let paths = [
                (
                    &raw mut (*config).program_name,
                    places.executable.and_then(text),
                ),
                (&raw mut (*config).home, places.home.and_then(text)),
            ];
            let named = paths.into_iter().try_for_each(|(place, path)| {
                path.map_or(Ok(()), |it| {
                    started(ffi::PyConfig_SetBytesString(config, place, it.as_ptr()))
                })
            });
            let result = named.and_then(|()| started(ffi::Py_InitializeFromConfig(config)));
            ffi::PyConfig_Clear(config);
            result?;
            ffi::PyEval_SaveThread();
        }
    }
    Python::initialize();
    Ok(())
}

fn started(status: ffi::PyStatus) -> Result<()> {
    // SAFETY: a status's message is null or a static string.
    let why = unsafe {
        if ffi::PyStatus_Exception(status) == 0 {
            return Ok(());
        }
        if status.err_msg.is_null() {
            c"it exited"
        } else {
            CStr::from_ptr(status.err_msg)
        }
    };
    Err(Error::new(format_args!(
        "cannot start Python: {}",
        why.to_string_lossy()
    )))
}
