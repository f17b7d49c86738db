//! Python's protocols, by which a value of one type stands for another.

use pyo3::types::{PyBool, PyByteArray, PyBytes, PyRange, PyString};

use super::ffi::protocol::{self, Protocol};
use super::prelude::*;
use crate::binding::Wanted;

/// The built-in value that `object` gives as a `wanted` one, if it has the protocol for that.
pub fn coerce(object: &Obj, wanted: Wanted) -> Result<Option<Obj>> {
    let has = |it| protocol::has(object, it);
    let is_bool = || {
        object.is_instance_of::<PyBool>()
            || protocol::numpy_type(object).is_some_and(|it| it.starts_with("bool"))
    };
    // Its `__float__` drops the imaginary part.
    let is_complex = || {
        protocol::numpy_type(object)
            .is_some_and(|it| it.starts_with("complex") || it.starts_with("clong"))
    };
    let is_text = object.is_instance_of::<PyString>();
    let is_bytes = || object.is_instance_of::<PyBytes>() || object.is_instance_of::<PyByteArray>();
    let is_range = object.is_instance_of::<PyRange>();
    let glue = |name| glue::KINDS.call(name, std::slice::from_ref(object));
    Ok(Some(match wanted {
        _ if is_text => return Ok(None),
        Wanted::Bool if is_bool() => object::boolean(object.py(), object.is_truthy()?),
        Wanted::Int if has(Protocol::Index) && !is_bool() => object::to_int(object)?,
        Wanted::Float
            if (has(Protocol::Float) || has(Protocol::Index)) && !is_bool() && !is_complex() =>
        {
            object::to_float(object)?
        }
        Wanted::Path if object::class_member(object, &object::name("__fspath__")?).is_some() => {
            glue("path_text")?
        }
        Wanted::List if has(Protocol::Iterable) => object::to_tuple(object)?,
        Wanted::Tuple
            if has(Protocol::Sequence) && !has(Protocol::Mapping) && !is_range && !is_bytes() =>
        {
            object::to_tuple(object)?
        }
        Wanted::Range if is_range => glue("ends_of")?,
        Wanted::Map if has(Protocol::Mapping) => glue("to_dict")?,
        _ => return Ok(None),
    }))
}
