//! Lua, on the C API. mlua owns the interpreter.
//!
//! Lua raises errors by `longjmp`, which must never cross a Rust frame that owns something.
//! Three files keep that rule for the rest: `stack` has the calls that cannot raise, `protect`
//! runs the others under `lua_pcall`, and `gate` raises a function's error once its body has
//! returned. For speed, `layout`, `inlined` and `shortcut` read the bundled Lua's values in place.

mod call;
mod collect;
mod error;
mod fast;
mod ffi;
mod globals;
mod guest;
mod input;
mod interop;
mod limits;
mod load;
mod output;
mod report;
mod save;
mod table;
mod task;
mod types;
mod vm;

pub use guest::LuaEntry;
pub(crate) use input::{Args, In};
pub(crate) use output::Out;

use crate::{Language, Result, Vm};

const LUA: Option<Language> = Some(Language::Lua);

pub(crate) fn start() -> Result<Vm> {
    let lua = mlua::Lua::new_with(mlua::StdLib::ALL_SAFE, mlua::LuaOptions::default())?;
    lua.load(include_str!("glue/start.lua"))
        .set_name("=[yaga]")
        .exec()?;
    let vm = vm::Interpreter::new(lua.clone())?;
    vm.tap_allocator(&lua)?;
    vm.with(|stack| stack.extend_collectgarbage())?;
    drop(lua);
    Vm::from_backend(vm)
}
