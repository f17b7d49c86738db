//! The process's one interpreter: starting it, taking turns with it, and its GIL.

use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};

use pyo3::Python;
use pyo3::ffi::{self, PyGILState_STATE};
use pyo3::types::PyList;

use super::LOCALS;
use super::version::OuterStack;
use crate::python::home;
use crate::python::prelude::*;

static TAKEN: Mutex<bool> = Mutex::new(false);
static RETURNED: Condvar = Condvar::new();
static STARTED: Once = Once::new();

fn taken() -> MutexGuard<'static, bool> {
    TAKEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether another thread has a VM.
pub fn is_taken_elsewhere() -> bool {
    !LOCALS.with(|it| it.has_lease.get()) && *taken()
}

/// A VM's turn with the interpreter, during which its thread holds the GIL. An extension module's
/// thread had it already, and releases it whenever Python chooses to.
pub struct Lease {
    before: PyGILState_STATE,
    /// CPython's state for the thread, which lives at least as long as the lease.
    pub thread: *mut ffi::PyThreadState,
}

impl Lease {
    /// Waits until no other thread has a VM.
    pub fn take() -> Result<Self> {
        if LOCALS.with(|it| it.has_lease.get()) {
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
        // SAFETY: it is now this thread's turn.
        unsafe { initialize() }.inspect_err(|_| end_turn())?;
        STARTED.call_once(Python::initialize);
        LOCALS.with(|it| it.has_lease.set(true));
        // SAFETY: the interpreter is running, and `give_back` balances this.
        let before = unsafe { ffi::PyGILState_Ensure() };
        // SAFETY: the interpreter is running.
        let thread = unsafe { ffi::PyGILState_GetThisThreadState() };
        Ok(Self { before, thread })
    }

    /// Runs `last` with the GIL, and ends the turn. A VM need not nest with `Python::attach`, so
    /// the GIL stays with this thread if PyO3 still relies on it.
    pub fn give_back(self, last: impl FnOnce()) {
        let gil = Gil::hold();
        last();
        assert!(Interp::current().is_none(), "the VM is still open");
        let needed = gil.before.is_some() || is_pyo3_attached();
        let state = if needed {
            PyGILState_STATE::PyGILState_LOCKED
        } else {
            self.before
        };
        // SAFETY: this balances `take`, on the same thread, which holds the GIL.
        unsafe { ffi::PyGILState_Release(state) };
        LOCALS.with(|it| it.has_lease.set(false));
        end_turn();
    }
}

/// Whether this thread holds the GIL. `PyGILState_Check` will not do, since it always says yes
/// once the process has made a sub-interpreter.
#[inline]
pub fn has_gil() -> bool {
    // SAFETY: neither needs the GIL, and the states are only compared.
    unsafe {
        let running = ffi::compat::PyThreadState_GetUnchecked();
        !running.is_null() && running == ffi::PyGILState_GetThisThreadState()
    }
}

fn end_turn() {
    *taken() = false;
    RETURNED.notify_one();
}

/// Whether this is inside `Python::attach`. PyO3 does not say, but only there does it release a
/// dropped `Py` at once.
fn is_pyo3_attached() -> bool {
    let probe = PyList::empty(py());
    drop(probe.clone().unbind());
    let attached = super::object::count(&probe) == 1;
    Python::attach(|_| attached)
}

/// Runs `body` with the GIL. The VM's thread has it already, except inside `allow_threads` or PyO3's
/// `detach`. `own` is this thread's state, or null if that is not known.
#[inline(always)]
pub fn with_gil<T>(own: *mut ffi::PyThreadState, body: impl FnOnce() -> T) -> T {
    let _gil = match has_gil_as(own) {
        true => Gil::held(None),
        false => Gil::hold(),
    };
    body()
}

/// A faster [`has_gil`], for a thread that knows its own state.
#[inline(always)]
pub fn has_gil_as(own: *mut ffi::PyThreadState) -> bool {
    // SAFETY: it does not need the GIL, and the state is only compared.
    !own.is_null() && unsafe { ffi::compat::PyThreadState_GetUnchecked() } == own
}

/// Holds the GIL. It is private, so that guards are always dropped in the right order.
struct Gil {
    /// What to pass to `PyGILState_Release`, if the thread did not have the GIL.
    before: Option<PyGILState_STATE>,
    outer_stack: OuterStack,
}

impl Gil {
    #[inline(never)]
    fn hold() -> Self {
        assert!(STARTED.is_completed(), "no Vm has started Python");
        // SAFETY: a VM has started the interpreter, which is never shut down, or is an extension
        // module's, and closes first.
        let before = (!has_gil()).then(|| unsafe { ffi::PyGILState_Ensure() });
        Self::held(before)
    }

    #[inline(always)]
    fn held(before: Option<PyGILState_STATE>) -> Self {
        Self {
            before,
            outer_stack: OuterStack::enter(),
        }
    }
}

impl Drop for Gil {
    #[inline]
    fn drop(&mut self) {
        self.outer_stack.restore();
        if let Some(before) = self.before {
            // SAFETY: this balances `hold`.
            unsafe { ffi::PyGILState_Release(before) };
        }
    }
}

/// Starts CPython, unless the host has. It leaves the host's locale, signals and C streams alone.
///
/// # Safety
/// Only the thread whose turn it is may call this.
unsafe fn initialize() -> Result<()> {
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
            let set = move |field, path: Option<PathBuf>| match path.and_then(text) {
                Some(path) => started(ffi::PyConfig_SetBytesString(config, field, path.as_ptr())),
                None => Ok(()),
            };
            let result = set(&raw mut (*config).program_name, places.executable)
                .and_then(|()| set(&raw mut (*config).home, places.home))
                .and_then(|()| started(ffi::Py_InitializeFromConfig(config)));
            ffi::PyConfig_Clear(config);
            result?;
            ffi::PyEval_SaveThread();
        }
    }
    Ok(())
}

/// # Safety
/// The status must be one that CPython returned.
unsafe fn started(status: ffi::PyStatus) -> Result<()> {
    // SAFETY: a status's message is null or a static string.
    let why = match unsafe { ffi::PyStatus_Exception(status) } {
        0 => return Ok(()),
        _ if status.err_msg.is_null() => "it exited".into(),
        _ => unsafe { CStr::from_ptr(status.err_msg) }.to_string_lossy(),
    };
    Err(Error::new(format_args!("cannot start Python: {why}")))
}

/// The version of the libpython that is linked, such as `3.11.7`.
pub fn version() -> String {
    // SAFETY: it may be called before the interpreter starts, and gives a static string.
    let text = unsafe { CStr::from_ptr(ffi::Py_GetVersion()) }.to_string_lossy();
    text.split(' ').next().unwrap_or_default().to_owned()
}

/// The path of the libpython that is linked.
#[cfg(unix)]
pub fn linked_library() -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: zeroes are a valid record, and on success it holds the library's path.
    let path = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        // The string is in the library's own data, where a function may be reached by a stub.
        let is_found = libc::dladdr(ffi::Py_GetVersion().cast(), &raw mut found) != 0;
        (is_found && !found.dli_fname.is_null()).then(|| CStr::from_ptr(found.dli_fname))?
    };
    std::fs::canonicalize(std::ffi::OsStr::from_bytes(path.to_bytes())).ok()
}

#[cfg(not(unix))]
pub fn linked_library() -> Option<PathBuf> {
    None
}
