//! Lua's bindings. Each case of each gets a fresh interpreter, built from the same source.

mod bare;
mod by_hand;

use mlua::{Function, Lua, Table};

use crate::Options;
use crate::case::{Binding, OURS, Result, Run};
use crate::measure::{Row, measure};

const CASES: &str = include_str!("../../scripts/cases.lua");

pub fn run(options: &Options) -> Result<Vec<Row>> {
    let mlua = include_str!("../../scripts/mlua.lua");
    let bindings = [
        Binding::new(OURS, ours),
        Binding::new("mlua", |case| peer(by_hand::module, mlua, case)),
        #[cfg(feature = "swig")]
        Binding {
            // SWIG has no subclasses in Lua.
            has: |case| !matches!(case, "override" | "subclass" | "virtual" | "frame"),
            ..Binding::new("swig", |case| peer(swig, "", case))
        },
        Binding {
            has: |case| case == "function",
            ..Binding::new("c-api", |case| peer(bare::module, "", case))
        },
    ];
    measure("lua", &bindings, options)
}

fn ours(case: &str) -> Result<Run<'static>> {
    let vm = yaga::Vm::lua()?;
    vm.install(crate::game::module())?;
    vm.run(CASES)?;
    vm.function::<(String,), ()>("prepare")?
        .call((case.into(),))?;
    let run = vm.function::<(u32,), f64>("run")?;
    Ok(Box::new(move |n| {
        let _open = &vm;
        Ok(run.call((n,))?)
    }))
}

fn peer(
    module: fn(&Lua) -> mlua::Result<Table>,
    changes: &str,
    case: &str,
) -> Result<Run<'static>> {
    let lua = Lua::new();
    lua.register_module("game", module(&lua)?)?;
    lua.load(CASES).exec()?;
    lua.load(changes).exec()?;
    lua.globals().get::<Function>("prepare")?.call::<()>(case)?;
    let run: Function = lua.globals().get("run")?;
    Ok(Box::new(move |n| {
        let _open = &lua;
        Ok(run.call(n)?)
    }))
}

#[cfg(feature = "swig")]
fn swig(lua: &Lua) -> mlua::Result<Table> {
    unsafe extern "C-unwind" {
        fn luaopen_game(state: *mut mlua::lua_State) -> std::ffi::c_int;
    }
    // SAFETY: it is a Lua module's entry point, compiled against this Lua's headers.
    unsafe { lua.create_c_function(luaopen_game) }?.call(())
}
