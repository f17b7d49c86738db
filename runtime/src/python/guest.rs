//! An extension module: a VM in the Python of whichever program imports it.
//!
//! `Guest` in `glue/host.py` places the modules, and decides when the VM closes.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::exceptions::PyImportError;
use pyo3::ffi;
use pyo3::prelude::*;

use super::PYTHON;
use super::ffi::object::Obj;
use super::ffi::{interpreter, object, shutdown as ending};
use super::types::shared::kit;
use super::vm::{Interp, start_with};
use crate::sys::catch_panic;
use crate::{Module, Result, Vm};

/// Makes this `cdylib` a Python extension module, which `import name` loads.
///
/// The arguments are the name, the API, and optionally a function that runs once the API is
/// installed. That is given the [`Vm`], in an `Rc` that it may keep, and the module, to which it
/// may add PyO3's functions and classes. The extension, or its top package, must have the API's name.
///
/// The `Vm` belongs to the thread that imports the module. It closes when that thread or Python
/// ends, which drops the values that scripts hold. A library has one such entry point.
///
/// ```
/// # #[cfg(feature = "macros")]
/// # mod library {
/// use yaga::pyo3::types::PyModuleMethods;
///
/// #[yaga::script_export(module = "dice")]
/// pub fn roll() -> u8 {
///     4
/// }
///
/// yaga::python_module!(dice, yaga::module!("dice"), |_vm, module| {
///     Ok(module.add("version", "1.0")?)
/// });
/// # }
/// ```
#[macro_export]
macro_rules! python_module {
    ($name:ident, $api:expr $(,)?) => {
        $crate::python_module!($name, $api, |_, _| ::core::result::Result::Ok(()));
    };
    ($name:ident, $api:expr, $setup:expr $(,)?) => {
        const _: () = {
            const __YAGA_ENTRY: $crate::__private::PythonEntry = $crate::__private::PythonEntry {
                api: || $api,
                setup: $setup,
            };
            // PyO3 declares a `mod` of this name, which must not hide the user's.
            {
                #[$crate::pyo3::pymodule(crate = "::yaga::pyo3", gil_used = true)]
                fn $name(
                    module: &$crate::pyo3::Bound<'_, $crate::pyo3::types::PyModule>,
                ) -> $crate::pyo3::PyResult<()> {
                    __YAGA_ENTRY.open(module)
                }
            }
        };
    };
}

thread_local! {
    /// The thread's own destructors come too late to use Python.
    static TENANT: ManuallyDrop<RefCell<Option<Rc<Vm>>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

static WAS_IMPORTED: AtomicBool = AtomicBool::new(false);

/// Whether this copy of the runtime is an extension module.
pub(super) fn is_extension() -> bool {
    WAS_IMPORTED.load(Ordering::Relaxed)
}

/// What [`python_module!`] was given.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct PythonEntry {
    pub api: fn() -> Module,
    pub setup: fn(&Rc<Vm>, &Bound<'_, PyModule>) -> Result<()>,
}

impl PythonEntry {
    /// The body of a `#[pymodule]` function.
    ///
    /// # Errors
    /// If the VM cannot start, or the API cannot be installed or set up.
    pub fn open(self, extension: &Bound<'_, PyModule>) -> PyResult<()> {
        let api = (self.api)();
        let name = api.0.about.name.spelled(PYTHON).into_owned();
        check_place(&extension.name()?.to_cow()?, &name)?;
        let extension: Obj = extension
            .clone()
            .into_any()
            .unbind()
            .into_bound(object::py());
        if let Some(vm) = Interp::current().filter(|vm| vm.shared.guest.get() == Some(&name)) {
            return Ok(vm.ask("share", &[extension]).map(drop)?);
        }
        let (vm, interp) = start_with(|watcher| {
            let guest = kit().host().getattr("Guest")?;
            Ok(guest.call1((watcher, &extension, &name))?)
        })?;
        let vm = Rc::new(vm);
        interp.shared.guest.get_or_init(|| name);
        interp.shared.has_foreign_bindings.set(true);
        ending::guard_this_thread();
        WAS_IMPORTED.store(true, Ordering::Relaxed);
        TENANT.with(|it| it.replace(Some(Rc::clone(&vm))));
        let finish = || {
            let session = interp.session()?;
            vm.install(api)?;
            let module = session.getattr("module")?;
            (self.setup)(&vm, module.cast().map_err(PyErr::from)?)?;
            let evict = wrap_pyfunction!(evict, object::py())?;
            session.call_method1("settle", (evict, interp.stamp))?;
            Ok(())
        };
        // The error becomes an exception first, while its VM still has the script's value.
        (catch_panic(finish).map_err(PyErr::from)).inspect_err(|_| evict(interp.stamp))
    }
}

/// Whether the API `name` can be imported here, as the extension module `path`.
fn check_place(path: &str, name: &str) -> PyResult<()> {
    // SAFETY: the GIL is held, and the two are only compared.
    let is_main = unsafe { ffi::PyInterpreterState_Get() == ffi::PyInterpreterState_Main() };
    let problem = if !is_main {
        format!("`{name}` cannot be imported in a sub-interpreter")
    } else if let Some(when) = ending::obstacle() {
        format!("`{name}` cannot be imported {when}")
    } else if path.split('.').next() != Some(name) {
        let advice = "give that name to the module, or to its top package";
        format!("the extension module `{path}` holds the API `{name}`: {advice}")
    } else if interpreter::is_taken_elsewhere() {
        // Waiting for its VM to close, as an embedded one does, could take for ever.
        format!("`{name}` is in use on the thread that first imported it")
    } else {
        return Ok(());
    };
    Err(PyImportError::new_err(problem))
}

/// Closes the VM with this stamp, if this is its thread.
#[pyfunction]
fn evict(stamp: u64) {
    if Interp::current().is_some_and(|vm| vm.stamp == stamp)
        && let Some(vm) = TENANT.with(|it| it.take())
    {
        vm.evict();
    }
}
