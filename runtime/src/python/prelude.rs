//! The names that nearly every file of the Python backend uses.

pub(super) use pyo3::prelude::*;

pub(super) use super::error::{trampoline, trampoline_status};
pub(super) use super::ffi::{
    CallArgs, NativeObject, Obj, ObjRef, Payload, define, object, outlived, py,
};
pub(super) use super::glue;
pub(super) use super::types::shared::shared_types;
pub(super) use super::vm::Interp;
pub(super) use crate::{Error, ErrorKind, Result};

pub const PYTHON: Option<crate::Language> = Some(crate::Language::Python);
