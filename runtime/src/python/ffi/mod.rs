//! Safe wrappers of the C API, and the memory layout of native objects.

pub(super) mod arena;
pub(super) mod arguments;
pub(super) mod class;
pub(super) mod descriptor;
pub(super) mod exception;
pub(super) mod function;
pub(super) mod interpreter;
pub(super) mod layout;
pub(super) mod object;
pub(super) mod payload;
pub(super) mod shutdown;
pub(super) mod spec;
pub(super) mod thread;
pub(super) mod vectorcall;
pub(super) mod version;

pub(super) use arguments::CallArgs;
pub(super) use function::NativeFunction;
pub(super) use interpreter::Gil;
pub(super) use layout::{NativeObject, outlived};
pub(super) use object::{ByAddress, Obj, ObjRef, py};
pub(super) use payload::Payload;
pub(super) use spec::{BASE, INTERNAL, Spec, checked_type, define};
pub(super) use thread::LOCALS;
