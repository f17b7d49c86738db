//! The base types and Python helpers that all VMs share. They are made once and never freed.

use std::sync::OnceLock;

use pyo3::ffi;
use pyo3::prelude::*;

use super::{class, enumeration, member as function, record, view};
use crate::Result;
use crate::python::ffi::layout::Shell;
use crate::python::ffi::object::{Obj, py};
use crate::python::ffi::{object, spec};

pub const BASE: std::ffi::c_ulong = ffi::Py_TPFLAGS_BASETYPE;
pub const INTERNAL: std::ffi::c_ulong = ffi::Py_TPFLAGS_DISALLOW_INSTANTIATION;

macro_rules! kit {
    ($($(#[$doc:meta])* $part:ident,)*) => {
        pub struct Kit {
            $($part: Py<PyAny>,)*
        }

        impl Kit {
            $(
                $(#[$doc])*
                #[inline]
                pub fn $part(&self) -> &Obj {
                    self.$part.bind(py())
                }
            )*
        }
    };
}

kit! {
    /// The base of records and views, and itself the holder of an exception's fields.
    value,
    sequence,
    map,
    iterator,
    callback,
    function,
    method,
    /// The base of all classes and interfaces.
    object,
    /// The base of declared exceptions.
    exception,
    /// The module `glue/kinds.py`.
    kinds,
    /// The module `glue/host.py`.
    host,
    /// The module `glue/tasks.py`.
    tasks,
    /// The module `glue/saves.py`.
    saves,
    /// The module `glue/limits.py`.
    limits,
    /// The key, in a declared exception's `__dict__`, of its native value.
    value_key,
    /// The key, in a script's class, of the mixin that is initialised after its native base.
    mixin_key,
    no_arguments,
}

static KIT: OnceLock<Kit> = OnceLock::new();

#[inline]
pub fn kit() -> &'static Kit {
    KIT.get()
        .expect("a VM makes the kit before any of its objects")
}

pub fn is_ready() -> bool {
    KIT.get().is_some()
}

/// Makes the kit, the first time. Only the holder of the interpreter's lease calls this.
pub fn prepare() -> Result<()> {
    if is_ready() {
        return Ok(());
    }
    // PyO3 makes this for its first error, and deadlocks if there is no memory then.
    py().get_type::<pyo3::panic::PanicException>();
    let kinds = load("<yaga kinds>", include_str!("../glue/kinds.py"))?;
    let views = load("<yaga views>", include_str!("../glue/views.py"))?;
    let host = load("<yaga host>", include_str!("../glue/host.py"))?;
    // SAFETY: the slots and the size are those of a shell.
    let native = unsafe { Shell::spec("yaga.Native", 0, BASE | INTERNAL).build(None) }?;
    spec::freeze(&native);
    let (function, method) = function::base_types()?;
    let value = record::base_type(&native, &method)?;
    enumeration::prepare(&kinds, &method)?;
    let kit = Kit {
        sequence: view::sequence_type(&value, &views, &method)?.unbind(),
        map: view::map_type(&value, &views, &method)?.unbind(),
        iterator: view::iterator_type(&native)?.unbind(),
        callback: function::callback_type(&value)?.unbind(),
        object: class::base_type(&native, &kinds, &method)?.unbind(),
        exception: record::exception_base(&kinds, &method)?.unbind(),
        value: value.unbind(),
        function: function.unbind(),
        method: method.unbind(),
        kinds: kinds.unbind(),
        host: host.unbind(),
        tasks: load("<yaga tasks>", include_str!("../glue/tasks.py"))?.unbind(),
        saves: load("<yaga saves>", include_str!("../glue/saves.py"))?.unbind(),
        limits: crate::python::limits::load_glue()?.unbind(),
        value_key: object::name("__value__").unbind(),
        mixin_key: object::name("__mixin__").unbind(),
        no_arguments: pyo3::types::PyTuple::empty(py()).into_any().unbind(),
    };
    crate::python::save::prepare(&kit)?;
    spec::freeze(kit.value());
    spec::freeze(kit.callback());
    KIT.get_or_init(|| kit);
    Ok(())
}

/// Runs a helper module, which stays out of `sys.modules`.
pub fn load(file: &str, source: &str) -> Result<Obj> {
    let builtins = py().import("builtins")?;
    let module = PyModule::new(py(), "yaga")?;
    let code = builtins.call_method1("compile", (source, file, "exec"))?;
    builtins.call_method1("exec", (code, module.dict()))?;
    Ok(module.into_any())
}
