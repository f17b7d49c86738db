//! Lua's C API, with its smallest functions inlined where the memory layout is known. Each has the
//! same requirements as the C function, and calls that for any case that it does not handle.

#![allow(clippy::unit_arg, reason = "`Some(())` marks a handled case")]

use std::ffi::{c_int, c_void};

use super::RawState;
use super::version::api;
pub(crate) use super::version::api::*;
use crate::lua::fast::layout::{Thread, Value};

macro_rules! inlined {
    ($(fn $name:ident($thread:ident $(, $arg:ident: $ty:ty)*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(always)]
        pub(crate) unsafe fn $name(state: RawState $(, $arg: $ty)*) $(-> $result)? {
            // SAFETY: the caller keeps the rules of the C API.
            unsafe {
                if let Some($thread) = Thread::of(state)
                    && let Some(result) = attempt(#[inline(always)] || $body)
                {
                    return result;
                }
                api::$name(state $(, $arg)*)
            }
        }
    )*};
}

/// Gives `?` a function to return from.
#[inline(always)]
fn attempt<T>(body: impl FnOnce() -> Option<T>) -> Option<T> {
    body()
}

inlined! {
    fn lua_gettop(thread) -> c_int {
        Some(thread.height())
    }

    fn lua_settop(thread, top: c_int) {
        let excess = thread.height() - top;
        (top >= 0 && excess >= 0).then(|| thread.pop(excess))
    }

    fn lua_pop(thread, count: c_int) {
        Some(thread.pop(count))
    }

    fn lua_checkstack(thread, count: c_int) -> c_int {
        (thread.room() >= count as isize).then_some(1)
    }

    fn lua_absindex(thread, index: c_int) -> c_int {
        let is_relative = (LUA_REGISTRYINDEX + 1..0).contains(&index);
        Some(if is_relative { thread.height() + 1 + index } else { index })
    }

    fn lua_copy(thread, from: c_int, to: c_int) {
        thread.set(to, thread.get(from)?)
    }

    fn lua_replace(thread, index: c_int) {
        thread.set(index, thread.get(-1)?).map(|()| thread.pop(1))
    }

    fn lua_xmove(thread, to: RawState, count: c_int) {
        let to = Thread::of(to).filter(|_| count == 1)?;
        let value = thread.get(-1)?;
        thread.pop(1);
        Some(to.push(value))
    }

    fn lua_type(thread, index: c_int) -> c_int {
        Some(thread.get(index)?.kind())
    }

    fn lua_touserdata(thread, index: c_int) -> *mut c_void {
        let value = thread.get(index)?;
        match value.userdata() {
            Some(userdata) => Some(userdata.memory().as_ptr().cast()),
            None => value.pointer(),
        }
    }

    fn lua_pushnil(thread) {
        Some(thread.push(Value::NIL))
    }

    fn lua_pushboolean(thread, value: c_int) {
        Some(thread.push(Value::of_bool(value != 0)))
    }

    fn lua_pushinteger(thread, value: i64) {
        Some(thread.push(Value::of_int(value)))
    }

    fn lua_pushnumber(thread, value: f64) {
        Some(thread.push(Value::of_float(value)))
    }

    fn lua_pushvalue(thread, index: c_int) {
        Some(thread.push(thread.get(index)?))
    }

    fn lua_rawget(thread, table: c_int) -> c_int {
        let (table, name) = (thread.get(table)?.table()?, thread.get(-1)?.name()?);
        let value = table.get(name).unwrap_or(Value::NIL);
        thread.set(-1, value).map(|()| value.kind())
    }

    fn lua_rawgeti(thread, table: c_int, position: i64) -> c_int {
        let value = thread.get(table)?.table()?.at(position)?;
        thread.push(value);
        Some(value.kind())
    }

    fn lua_getiuservalue(thread, userdata: c_int, which: c_int) -> c_int {
        let value = thread.get(userdata)?.userdata()?.user_value(which)?;
        thread.push(value);
        Some(value.kind())
    }

    fn lua_getmetatable(thread, index: c_int) -> c_int {
        let meta = thread.get(index)?.metatable()?;
        Some(meta.map(|it| thread.push(Value::of_table(it))).is_some().into())
    }
}
