//! The memory of the bundled Lua, as its `lobject.h` and `lstate.h` lay it out.
//!
//! A call of the C API costs about as much as a script's own instruction, and a method call needs
//! a dozen. So where we know which Lua this is, we read values in place. Nothing here allocates,
//! and only stack slots are written, which the collector needs no notice of. Any other Lua goes
//! through the C API alone, and each `Vm` [checks](check) the layout.
//!
//! What these types point at is valid only while Lua holds the value, as with the C API's pointers.

mod table;
mod thread;
mod value;

pub(crate) use table::Table;
pub(crate) use thread::Thread;
pub(crate) use value::{Name, Value};

use crate::lua::ffi::protect::State;
use crate::lua::ffi::version::{IS_5_5, ffi};
use crate::{Error, Result};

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
pub(crate) unsafe fn check(state: State) -> Result<()> {
    // SAFETY: promised by the caller.
    let (agrees, ()) = unsafe { (agrees(state), ffi::lua_settop(state, 0)) };
    if agrees.is_some() || !KNOWN {
        return Ok(());
    }
    let advice = "switch on yaga-runtime's `mlua` feature in place of `lua` or `lua55`";
    Err(Error::new(format_args!(
        "this Lua is newer than yagagen knows: {advice}"
    )))
}

/// # Safety
/// It may raise, and needs an empty frame.
unsafe fn agrees(state: State) -> Option<()> {
    let check = |fits: bool| fits.then_some(());
    // SAFETY: promised by the caller.
    unsafe {
        let thread = Thread::of(state)?;
        ffi::lua_pushinteger(state, -7);
        check(thread.height() == 1 && thread.get(1)?.int()? == -7)?;
        ffi::lua_pushstring(state, c"key".as_ptr());
        let name = thread.get(2)?.name()?;
        check(
            name.bytes().as_ptr() == ffi::lua_tostring(state, 2).cast() && name.bytes() == b"key",
        )?;

        ffi::lua_createtable(state, 3, 64);
        for position in [1, 2] {
            ffi::lua_pushnumber(state, position as f64 / 4.0);
            ffi::lua_rawseti(state, 3, position);
        }
        let table = thread.get(3)?.table()?;
        check(table.metatable().is_none())?;
        check(
            table
                .array()?
                .map(Value::number)
                .eq([Some(0.25), Some(0.5)]),
        )?;
        ffi::lua_pushboolean(state, 1);
        ffi::lua_setfield(state, 3, c"key".as_ptr());
        check(table.get(name)?.bool()? && table.array().is_none())?;
        ffi::lua_pushvalue(state, 3);
        ffi::lua_setmetatable(state, 3);
        table.metatable()?.get(name)?;

        for user_values in [0, 2] {
            let memory = ffi::lua_newuserdatauv(state, 8, user_values);
            ffi::lua_pushvalue(state, 3);
            ffi::lua_setmetatable(state, -2);
            let userdata = thread.get(-1)?.userdata()?;
            check(userdata.memory().as_ptr() == memory.cast())?;
            userdata.metatable()?.get(name)?;
        }
        ffi::lua_pushinteger(state, 9);
        ffi::lua_setiuservalue(state, -2, 2);
        check(thread.get(-1)?.userdata()?.user_value(2)?.int()? == 9)
    }
}
