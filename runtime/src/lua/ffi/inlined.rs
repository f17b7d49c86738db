//! Lua's C API, with its smallest functions done in place where the [layout](crate::lua::fast::layout) is
//! known. Each has the rules of the function that it stands for, and leaves the rest to it.

use std::ffi::{c_int, c_void};

use super::protect::State;
use super::version::ffi;
pub(crate) use super::version::ffi::*;
use crate::lua::fast::layout::{Thread, Value};

macro_rules! inlined {
    ($(fn $name:ident($thread:ident $(, $arg:ident: $ty:ty)*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(always)]
        pub(crate) unsafe fn $name(state: State $(, $arg: $ty)*) $(-> $result)? {
            #[inline(always)]
            fn attempt($thread: Thread $(, $arg: $ty)*) -> Option<inlined!(@type $($result)?)> $body

            // SAFETY: the caller keeps the rules of the C API.
            unsafe {
                if let Some(thread) = Thread::of(state)
                    && let Some(result) = attempt(thread $(, $arg)*)
                {
                    return result;
                }
                ffi::$name(state $(, $arg)*)
            }
        }
    )*};
    (@type) => { () };
    (@type $result:ty) => { $result };
}

#[inline(always)]
fn push(thread: Thread, value: Value) -> Option<()> {
    thread.push(value);
    Some(())
}

#[inline(always)]
fn push_and_tell(thread: Thread, value: Value) -> Option<c_int> {
    push(thread, value).map(|()| value.kind())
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
        thread.pop(count);
        Some(())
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

    fn lua_xmove(thread, to: State, count: c_int) {
        // SAFETY: the caller vouches for both threads.
        let to = unsafe { Thread::of(to) }.filter(|_| count == 1)?;
        let value = thread.get(-1)?;
        thread.pop(1);
        push(to, value)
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
        push(thread, Value::NIL)
    }

    fn lua_pushboolean(thread, value: c_int) {
        push(thread, Value::of_bool(value != 0))
    }

    fn lua_pushinteger(thread, value: i64) {
        push(thread, Value::of_int(value))
    }

    fn lua_pushnumber(thread, value: f64) {
        push(thread, Value::of_float(value))
    }

    fn lua_pushvalue(thread, index: c_int) {
        push(thread, thread.get(index)?)
    }

    fn lua_rawget(thread, table: c_int) -> c_int {
        let (table, name) = (thread.get(table)?.table()?, thread.get(-1)?.name()?);
        let value = table.get(name).unwrap_or(Value::NIL);
        thread.set(-1, value).map(|()| value.kind())
    }

    fn lua_rawgeti(thread, table: c_int, position: i64) -> c_int {
        push_and_tell(thread, thread.get(table)?.table()?.at(position)?)
    }

    fn lua_getiuservalue(thread, userdata: c_int, which: c_int) -> c_int {
        push_and_tell(thread, thread.get(userdata)?.userdata()?.user_value(which)?)
    }

    fn lua_getmetatable(thread, index: c_int) -> c_int {
        let value = thread.get(index)?;
        let meta = match value.userdata() {
            Some(userdata) => userdata.metatable(),
            None => value.table()?.metatable(),
        };
        Some(meta.and_then(|it| push(thread, Value::of_table(it))).is_some().into())
    }
}
