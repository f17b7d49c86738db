//! An extension module: a VM in the Python of whichever program imports it.
//!
//! `Guest` in `glue/host.py` places the modules, and decides when the VM closes.

use std::rc::Rc;

use pyo3::exceptions::PyImportError;

use super::ffi::{LOCALS, interpreter, shutdown};
use super::prelude::*;
use super::vm::start_with;
use crate::sys::catch_panic;
use crate::{Module, Vm};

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
        check_place(extension.py(), &extension.name()?.to_cow()?, &name)?;
        let extension = extension.as_any().as_unbound().bind(py()).clone();
        if let Some(vm) = Interp::current().filter(|vm| vm.state.guest.get() == Some(&name)) {
            return Ok(vm.call_session("share", &[extension]).map(drop)?);
        }
        let session = |watcher| glue::HOST.call_with("Guest", (watcher, &extension, &name));
        let (vm, interp) = start_with(session)?;
        let vm = Rc::new(vm);
        interp.state.guest.get_or_init(|| name);
        interp.state.has_foreign_bindings.set(true);
        shutdown::guard_this_thread();
        LOCALS.with(|it| it.extension_vm.set(Some(Rc::clone(&vm))));
        let finish = || {
            let session = interp.session()?;
            vm.install(api)?;
            let module = session.getattr("module")?;
            (self.setup)(&vm, module.cast().map_err(PyErr::from)?)?;
            let close_vm = wrap_pyfunction!(close_vm, py())?;
            session.call_method1("finish_import", (close_vm, interp.stamp))?;
            Ok(())
        };
        // The error becomes an exception first, while its VM still has the script's value.
        (catch_panic(finish).map_err(PyErr::from)).inspect_err(|_| close_vm(interp.stamp))
    }
}

/// Whether the API `name` can be imported here, as the extension module `path`.
fn check_place(py: Python<'_>, path: &str, name: &str) -> PyResult<()> {
    let problem = if let Some(when) = shutdown::obstacle(py) {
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
fn close_vm(stamp: u32) {
    if Interp::current().is_some_and(|vm| vm.stamp == stamp)
        && let Some(vm) = LOCALS.with(|it| it.extension_vm.take())
    {
        vm.evict();
    }
}
