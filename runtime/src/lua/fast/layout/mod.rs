//! The memory of the bundled Lua, as its `lobject.h` and `lstate.h` lay it out.
//!
//! A call of the C API costs about as much as a script's own instruction, and a method call needs
//! a dozen. So where we know which Lua this is, we read values in place. Nothing here allocates,
//! and only stack slots and plain numbers are written, which needs no write barrier. Any other Lua goes
//! through the C API alone, and each `Vm` [checks](check) the layout.
//!
//! A [`Value`] is a raw copy, valid only while Lua keeps its object alive. So each function that
//! takes one from a stack is `unsafe`, and the methods on it rely on that function's contract.

mod table;
mod thread;
mod value;

pub(crate) use table::Table;
pub(crate) use thread::Thread;
pub(crate) use value::{Name, Value};

use crate::Result;
use crate::lua::ffi::{IS_5_5, RawState, plain_api as api};

/// Whether the rest of this folder may be used. Lua 5.5 aligns user values as a `long double`.
const KNOWN: bool = cfg!(all(
    any(feature = "lua", feature = "lua55"),
    any(target_arch = "x86_64", target_arch = "aarch64"),
    target_pointer_width = "64",
    target_endian = "little"
)) && (!IS_5_5 || cfg!(target_os = "linux"));

/// Compares the layout with what the C API says, each step before the next relies on it.
///
/// # Safety
/// It may raise, and needs an empty frame, which it leaves empty.
pub(crate) unsafe fn check(state: RawState) -> Result<()> {
    // SAFETY: promised by the caller.
    let (agrees, ()) = unsafe { (agrees(state), api::lua_settop(state, 0)) };
    if agrees.is_some() || !KNOWN {
        return Ok(());
    }
    let advice = "switch on yaga-runtime's `mlua` feature in place of `lua` or `lua55`";
    let message = format!("this Lua is newer than yagagen knows: {advice}");
    Err(crate::Error::new(message))
}

/// # Safety
/// It may raise, and needs an empty frame.
unsafe fn agrees(state: RawState) -> Option<()> {
    /// Returns whether its upvalues, a userdata and the number 9, are where they are expected.
    unsafe extern "C-unwind" fn check_closure(state: RawState) -> std::ffi::c_int {
        // SAFETY: this is a C closure, and its first upvalue has no user values.
        unsafe {
            let memory = api::lua_touserdata(state, api::lua_upvalueindex(1));
            let fits = Thread::of(state).is_some_and(|thread| {
                let upvalue = |number| thread.get(api::lua_upvalueindex(number));
                thread.room() == api::LUA_MINSTACK as isize
                    && upvalue(2).and_then(Value::int) == Some(9)
                    && upvalue(3).is_none()
                    && thread.first_upvalue() == memory.cast()
            });
            api::lua_pushboolean(state, fits.into());
        }
        1
    }
    let check = |fits: bool| fits.then_some(());
    // SAFETY: promised by the caller.
    unsafe {
        let thread = Thread::of(state)?;
        api::lua_pushinteger(state, -7);
        check(thread.height() == 1 && thread.get(1)?.int()? == -7)?;
        api::lua_pushstring(state, c"key".as_ptr());
        let name = thread.get(2)?.name()?;
        check(name.bytes().as_ptr() == api::lua_tostring(state, 2).cast())?;
        check(name.bytes() == b"key")?;

        api::lua_createtable(state, 3, 64);
        for position in [1, 2] {
            api::lua_pushnumber(state, position as f64 / 4.0);
            api::lua_rawseti(state, 3, position);
        }
        let table = thread.get(3)?.table()?;
        check(table.metatable().is_none())?;
        let elements = table.array()?.map(Value::number);
        check(elements.eq([Some(0.25), Some(0.5)]))?;
        api::lua_pushboolean(state, 1);
        api::lua_setfield(state, 3, c"key".as_ptr());
        check(table.get(name)?.bool()? && table.array().is_none())?;
        api::lua_pushvalue(state, 3);
        api::lua_setmetatable(state, 3);
        table.metatable()?.get(name)?;

        for user_values in [0, 2] {
            let memory = api::lua_newuserdatauv(state, 8, user_values);
            api::lua_pushvalue(state, 3);
            api::lua_setmetatable(state, -2);
            let userdata = thread.get(-1)?.userdata()?;
            check(userdata.memory().as_ptr() == memory.cast())?;
            userdata.metatable()?.get(name)?;
        }
        api::lua_pushinteger(state, 9);
        api::lua_setiuservalue(state, -2, 2);
        check(thread.get(-1)?.userdata()?.user_value(2)?.int()? == 9)?;

        api::lua_newuserdatauv(state, 8, 0);
        api::lua_pushinteger(state, 9);
        api::lua_pushcclosure(state, check_closure, 2);
        api::lua_call(state, 0, 1);
        check(thread.get(-1)?.bool()?)?;
        if api::luaL_loadstring(state, c"".as_ptr()) != api::LUA_OK {
            api::lua_error(state);
        }
        check(thread.get(-1)?.is_lua_function())
    }
}
