//! The entry point of a Lua C module.

use mlua::{Either, Lua};

use super::version::detects_finalizers;
use crate::lua::LuaEntry;
use crate::lua::prelude::*;

/// Makes this `cdylib` a Lua C module, which `require "name"` loads.
///
/// The arguments are the name, the API, and optionally a function that runs once the API is
/// installed. That is given the [`Vm`](crate::Vm), in an `Rc` that it may keep, and the module's table.
/// The `Vm` closes with the Lua, which drops the values that scripts hold.
///
/// It needs this crate's feature `mlua`, and mlua's `module`. A library has one such entry point.
///
/// ```
/// # #[cfg(all(feature = "macros", not(any(feature = "lua", feature = "lua55"))))]
/// # mod library {
/// #[yaga::script_export(module = "dice")]
/// pub fn roll() -> u8 {
///     4
/// }
///
/// yaga::lua_module!(dice, yaga::module!("dice"), |_vm, module| {
///     Ok(module.set("version", "1.0")?)
/// });
/// # }
/// ```
#[macro_export]
macro_rules! lua_module {
    ($name:ident, $api:expr $(,)?) => {
        $crate::lua_module!($name, $api, |_, _| ::core::result::Result::Ok(()));
    };
    ($name:ident, $api:expr, $setup:expr $(,)?) => {
        $crate::__refuse_bundled_lua!();
        const _: () = {
            #[unsafe(export_name = ::core::concat!("luaopen_", ::core::stringify!($name)))]
            unsafe extern "C-unwind" fn __yaga_open(
                state: *mut $crate::mlua::lua_State,
            ) -> ::core::ffi::c_int {
                let entry = $crate::__private::LuaEntry {
                    api: || $api,
                    setup: $setup,
                };
                // SAFETY: Lua calls this as a C function, and this frame owns nothing.
                unsafe { entry.open(state) }
            }
        };
    };
}

/// Two copies of Lua must not work on one state.
#[cfg(any(feature = "lua", feature = "lua55"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __refuse_bundled_lua {
    () => {
        ::core::compile_error!(
            "a Lua C module uses the Lua that loads it: switch on yaga-runtime's feature `mlua` in place of `lua` or `lua55`, and mlua's `module` with `lua54` or `lua55`"
        );
    };
}

#[cfg(not(any(feature = "lua", feature = "lua55")))]
#[doc(hidden)]
#[macro_export]
macro_rules! __refuse_bundled_lua {
    () => {};
}

/// mlua's own handle to the Lua that has loaded this module. It lasts as long as that Lua.
pub(crate) struct HostLua<'a>(&'a Lua);

impl HostLua<'_> {
    pub fn get(&self) -> &Lua {
        self.0
    }

    pub fn attach(&self) -> Result<Attachment> {
        let mut attachment = Attachment::new(self.0.clone())?;
        attachment.host = Some(self.0);
        Ok(attachment)
    }
}

impl LuaEntry {
    /// The body of a `luaopen_` function.
    ///
    /// # Safety
    /// `state` must be running that function. It may raise.
    pub unsafe fn open(self, state: RawState) -> c_int {
        // SAFETY: a C function has headroom, and this frame owns nothing. The main thread is
        // running or has resumed a coroutine, so it may make calls.
        unsafe {
            if !detects_finalizers() {
                return api::luaL_error(state, c"this module needs Lua 5.4.4 or later".as_ptr());
            }
            // `lua_gc` fails only in a finalizer, which may be run by `lua_close`. A VM made then
            // would never close, and mlua may already have freed what it knows of this Lua.
            if api::lua_gc(state, api::LUA_GCISRUNNING) < 0 {
                return api::luaL_error(state, c"a finalizer cannot load this module".as_ptr());
            }
            api::lua_rawgeti(state, api::LUA_REGISTRYINDEX, api::LUA_RIDX_MAINTHREAD);
            let main = api::lua_tothread(state, -1);
            api::lua_pop(state, 1);
            if api::lua_checkstack(main, 2 * api::LUA_MINSTACK) == 0 {
                return api::luaL_error(state, c"not enough memory".as_ptr());
            }
            // mlua keeps the first thread that it sees for good, and a coroutine would not last.
            Lua::get_or_init_from_ptr(main);
            let results = Lua::entrypoint1(state, move |lua| {
                Ok(match catch_panic(|| self.table(&HostLua(lua))) {
                    Ok(table) => Either::Left(table),
                    Err(error) => Either::Right(error.to_string()),
                })
            });
            // mlua would raise a userdata, where callers of `require` expect a string.
            if api::lua_type(state, -1) == api::LUA_TSTRING {
                api::lua_error(state);
            }
            results
        }
    }
}
