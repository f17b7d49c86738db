//! The floor: a C function that checks nothing.

use std::ffi::c_int;

use mlua::{Lua, Table, ffi};

unsafe extern "C-unwind" fn add(state: *mut ffi::lua_State) -> c_int {
    // SAFETY: Lua gives a C function room for a result, and these calls take any value.
    unsafe {
        let (a, b) = (ffi::lua_tointeger(state, 1), ffi::lua_tointeger(state, 2));
        ffi::lua_pushinteger(state, a + b);
    }
    1
}

pub fn module(lua: &Lua) -> mlua::Result<Table> {
    // SAFETY: `add` keeps the rules of a C function.
    lua.create_table_from([("add", unsafe { lua.create_c_function(add) }?)])
}
