//! The base types that all VMs share. They are made once and never freed.

use std::sync::OnceLock;

use super::{class, enumeration, member, record, view};
use crate::python::fast::method_cache;
use crate::python::ffi::{BASE, INTERNAL, spec, version};
use crate::python::prelude::*;

pub struct SharedTypes {
    /// The base of records and views, and itself the holder of an exception's fields.
    pub value: Py<PyAny>,
    pub sequence: Py<PyAny>,
    /// A sequence of numbers, which is also a buffer.
    pub numbers: Py<PyAny>,
    pub map: Py<PyAny>,
    pub set: Py<PyAny>,
    /// The metaclass of structs and of enums with data.
    pub value_type: Py<PyAny>,
    pub iterator: Py<PyAny>,
    pub callback: Py<PyAny>,
    /// The base of all classes and interfaces.
    pub object: Py<PyAny>,
    /// The base of declared exceptions.
    pub exception: Py<PyAny>,
    /// The key, in a declared exception's `__dict__`, of its native value.
    pub value_key: Py<PyAny>,
    /// The key, in a script's class, of the mixin that is initialised after its native base.
    pub mixin_key: Py<PyAny>,
    pub init_key: Py<PyAny>,
    pub no_arguments: Py<PyAny>,
}

static SHARED_TYPES: OnceLock<SharedTypes> = OnceLock::new();

#[inline]
pub fn shared_types() -> &'static SharedTypes {
    SHARED_TYPES.get().expect("a VM has started")
}

pub fn is_ready() -> bool {
    SHARED_TYPES.get().is_some()
}

/// Makes the shared types, the first time. Only the holder of the interpreter's lease calls this.
pub fn prepare() -> Result<()> {
    if is_ready() {
        return Ok(());
    }
    // PyO3 makes this for its first error, and deadlocks if there is no memory then.
    py().get_type::<pyo3::panic::PanicException>();
    // These load now, since a script could later replace what they import.
    glue::HOST.load().and(glue::TASKS.load())?;
    crate::python::limits::prepare()?;
    version::check_int_layout(py())?;
    method_cache::check_layout(py())?;
    let native = NativeObject::spec("yaga.Native", 0, BASE | INTERNAL).build(None)?;
    spec::freeze(&native)?;
    let value = record::base_type(&native)?;
    enumeration::prepare()?;
    let [sequence, numbers] = view::sequence_types(&value)?.map(Obj::unbind);
    let types = SharedTypes {
        sequence,
        numbers,
        set: view::set_type(&value)?.unbind(),
        value_type: crate::python::ffi::value_type::metaclass()?.unbind(),
        map: view::map_type(&value)?.unbind(),
        iterator: view::iterator_type(&native)?.unbind(),
        callback: member::callback_type(&value)?.unbind(),
        object: class::base_type(&native)?.unbind(),
        exception: record::exception_base()?.unbind(),
        value: value.unbind(),
        value_key: object::name("__value__")?.unbind(),
        mixin_key: object::name("__mixin__")?.unbind(),
        init_key: object::name("__init__")?.unbind(),
        no_arguments: pyo3::types::PyTuple::empty(py()).into_any().unbind(),
    };
    crate::python::save::prepare(&types)?;
    spec::freeze(types.value.bind(py()))?;
    spec::freeze(types.callback.bind(py()))?;
    SHARED_TYPES.get_or_init(|| types);
    Ok(())
}
