//! The names that most files of this folder use.

pub(super) use std::cell::{Cell, RefCell};
pub(super) use std::ffi::c_int;
pub(super) use std::rc::Rc;

pub(super) use super::LUA;
pub(super) use super::ffi::*;
pub(super) use super::input::finalized;
pub(super) use super::types::instance::MEMBERS;
pub(super) use super::types::metatable::{Meta, Tables, Type};
pub(super) use super::vm::Interpreter;
pub(super) use crate::backend::Backend;
pub(super) use crate::binding::{Argument, Class, Enumeration, Field, Native, Record, Sink, View};
pub(super) use crate::handle::Token;
pub(super) use crate::sys::{Origin, catch_panic};
pub(super) use crate::{Error, ErrorKind, Language, Object, Result};
