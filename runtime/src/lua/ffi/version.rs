//! Everything that differs between Lua versions, and between mlua's `send` being on and off.

#![allow(ambiguous_glob_imports)]

use std::ffi::c_int;
use std::marker::PhantomData;

use mlua::{Lua, Table};

use super::RawState;

pub(crate) use supported::lua51::yaga_needs_lua_5_4_or_5_5 as api;

/// A path to Lua's C API that breaks for a version that is not supported.
///
/// Cargo does not tell a crate which features its dependency has. But `mlua::ffi` has a module
/// for the chosen version, which clashes with the stand-in of the same name. The import that
/// then fails says why, and the compiler reports nothing about the code that uses `api`.
#[rustfmt::skip]
#[allow(unused_imports)]
mod supported {
    pub use mlua::ffi::*;
    pub use stand_ins::*;

    mod stand_ins {
        pub mod lua51 { pub use super::super::lua52::yaga_needs_lua_5_4_or_5_5; }
        pub mod lua52 { pub use super::super::lua53::yaga_needs_lua_5_4_or_5_5; }
        pub mod lua53 { pub use super::super::luau::yaga_needs_lua_5_4_or_5_5; }
        pub mod luau { pub use mlua::ffi as yaga_needs_lua_5_4_or_5_5; }
    }
}

/// Lua 5.5 moved the main thread in the registry.
pub(crate) const IS_5_5: bool = api::LUA_RIDX_MAINTHREAD == 3;

pub(crate) const VERSION_NAME: &str = if IS_5_5 { "Lua 5.5" } else { "Lua 5.4" };

/// Whether an `mlua::Lua` can reach another thread.
pub(crate) const SEND: bool = {
    struct Probe<T>(PhantomData<T>);
    // An inherent constant wins over a trait's where its bound holds, so one is always unused.
    #[allow(dead_code)]
    trait Otherwise {
        const SEND: bool = false;
    }
    impl<T> Otherwise for Probe<T> {}
    #[allow(dead_code)]
    impl<T: Send> Probe<T> {
        const SEND: bool = true;
    }
    Probe::<Lua>::SEND
};

/// Keeps Lua 5.5's `coroutine.close` from jumping over Rust frames.
pub(crate) fn patch_coroutine_close(lua: &Lua) -> mlua::Result<()> {
    if IS_5_5
        && let Some(loaded) = lua.named_registry_value::<Option<Table>>("_LOADED")?
        && let Some(library) = loaded.raw_get::<Option<Table>>("coroutine")?
        && library.contains_key("close")?
    {
        let patch = lua.load(include_str!("../glue/close.lua"));
        patch.set_name("=[yaga]").call::<()>(library)?;
    }
    Ok(())
}

/// Makes the collector work as if `kibibytes` had just been allocated.
///
/// # Safety
/// `state` must be a thread that may run finalizers now.
pub(crate) unsafe fn step_collector(state: RawState, kibibytes: u16) {
    // SAFETY: each version gets the type of argument that it reads.
    unsafe {
        if IS_5_5 {
            api::lua_gc(state, api::LUA_GCSTEP, usize::from(kibibytes) * 1024);
        } else {
            api::lua_gc(state, api::LUA_GCSTEP, c_int::from(kibibytes));
        }
    }
}

/// `lua_closethread`. Someone else's Lua 5.4 may be older than 5.4.6, and have only `lua_resetthread`.
///
/// # Safety
/// `thread` must not be running, and `from` must be the thread that is.
pub(crate) unsafe fn close_thread(thread: RawState, from: RawState) -> c_int {
    unsafe extern "C-unwind" {
        fn lua_resetthread(thread: RawState, from: RawState) -> c_int;
        fn lua_closethread(thread: RawState, from: RawState) -> c_int;
    }
    const HAS_CLOSETHREAD: bool = IS_5_5 || cfg!(feature = "lua");
    // SAFETY: promised by the caller. Only Lua 5.4.5 reads a second argument of `lua_resetthread`,
    // and C's calling conventions let the others ignore it.
    unsafe {
        if HAS_CLOSETHREAD {
            lua_closethread(thread, from)
        } else {
            lua_resetthread(thread, from)
        }
    }
}

/// Takes the collector's smallest steps while `go_on` agrees. Returns whether a cycle ended.
///
/// # Safety
/// As for [`step_collector`].
pub(crate) unsafe fn step_collector_while(
    state: RawState,
    mut go_on: impl FnMut() -> bool,
) -> bool {
    /// Lua 5.4's `LUA_GCSETSTEPMUL`. Its usual step can take most of a millisecond.
    const SET_STEP_MULTIPLIER: c_int = 7;
    // SAFETY: each version gets the types of arguments that it reads, and none of these raises.
    unsafe {
        // A generational collector's steps cannot be divided.
        api::lua_gc(state, api::LUA_GCINC, 0, 0, 0);
        let multiplier = (!IS_5_5).then(|| api::lua_gc(state, SET_STEP_MULTIPLIER, 0));
        let mut ended = false;
        while !ended && go_on() {
            ended = if IS_5_5 {
                api::lua_gc(state, api::LUA_GCSTEP, 0_usize)
            } else {
                api::lua_gc(state, api::LUA_GCSTEP, 0)
            } != 0;
        }
        if let Some(multiplier) = multiplier {
            api::lua_gc(state, SET_STEP_MULTIPLIER, multiplier);
        }
        ended
    }
}

/// Whether `lua_gc` fails inside a finalizer, as it does from Lua 5.4.4 on. The C API does not
/// give the patch level, so this tries it in a Lua of its own.
pub(crate) fn detects_finalizers() -> bool {
    let probe =
        c"setmetatable({}, { __gc = function() fails = collectgarbage 'isrunning' == nil end })
        collectgarbage(); assert(fails)";
    // SAFETY: the Lua is new, and is closed here. It aborts if memory runs out, as Rust does.
    unsafe {
        let state = api::luaL_newstate();
        if state.is_null() {
            std::process::abort();
        }
        api::luaopen_base(state);
        let status = api::luaL_dostring(state, probe.as_ptr());
        api::lua_close(state);
        status == api::LUA_OK
    }
}
