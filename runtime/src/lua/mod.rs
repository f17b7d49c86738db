//! Lua, on the C API. mlua owns the interpreter.
//!
//! All `unsafe` code is in two folders. [`ffi`] wraps the C API in checked functions, and [`fast`]
//! reads the bundled Lua's memory directly, to speed up calls and field access.

#![deny(unsafe_code)]

/// An error with an [`ErrorKind`](crate::ErrorKind) and a formatted message.
macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        crate::Error::of(crate::ErrorKind::$kind, format_args!($($message)*))
    };
}

mod call;
mod collect;
#[cfg(feature = "debugger")]
mod debugger;
mod error;
#[allow(unsafe_code)]
mod fast;
#[allow(unsafe_code)]
mod ffi;
mod globals;
mod guest;
mod input;
mod interop;
mod limits;
mod load;
#[cfg(observable)]
mod observe;
mod output;
mod prelude;
mod report;
mod save;
mod table;
mod task;
mod types;
mod vm;

pub(crate) use ffi::{LuaArgs as Args, LuaIn as In, LuaOut as Out};
pub use guest::LuaEntry;

use crate::{Language, Result, Vm};

const LUA: Option<Language> = Some(Language::Lua);

pub(crate) fn start() -> Result<Vm> {
    let lua = mlua::Lua::new_with(mlua::StdLib::ALL_SAFE, mlua::LuaOptions::default())?;
    let vm = vm::Interpreter::new(ffi::Attachment::new(lua)?, None)?;
    vm.count_allocations()?;
    vm.with(|stack| {
        let handler = stack.push_handler();
        stack.push_glue(include_str!("glue/start.lua"), false)?;
        stack.call(handler, 0)?;
        stack.extend_collectgarbage()
    })?;
    Vm::from_backend(vm)
}
