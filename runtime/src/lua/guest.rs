//! A Lua C module: a VM in the Lua of whichever program calls `require`.

use std::ffi::c_int;
use std::rc::Rc;

use mlua::{Either, Lua, Table};

use super::LUA;
use super::ffi::protect::State;
use super::ffi::stack::Stack;
use super::ffi::version::ffi;
use super::vm::Interpreter;
use crate::backend::Backend;
use crate::sys::catch_panic;
use crate::{Module, Result, Vm};

/// Makes this `cdylib` a Lua C module, which `require "name"` loads.
///
/// The arguments are the name, the API, and optionally a function that runs once the API is
/// installed. That is given the [`Vm`], in an `Rc` that it may keep, and the module's table.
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

/// What [`lua_module!`] was given.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct LuaEntry {
    pub api: fn() -> Module,
    pub setup: fn(&Rc<Vm>, &Table) -> Result<()>,
}

impl LuaEntry {
    /// The body of a `luaopen_` function.
    ///
    /// # Safety
    /// `state` must be running that function. It may raise.
    pub unsafe fn open(self, state: State) -> c_int {
        // SAFETY: a C function has headroom, and this frame owns nothing. The main thread is
        // running or has resumed a coroutine, so it may make calls.
        unsafe {
            // Only a finalizer is refused this, and it may be one of `lua_close`. A VM made then
            // would never close, and mlua may already have freed what it knows of this Lua.
            if ffi::lua_gc(state, ffi::LUA_GCISRUNNING) < 0 {
                return ffi::luaL_error(state, c"a finalizer cannot load this module".as_ptr());
            }
            ffi::lua_rawgeti(state, ffi::LUA_REGISTRYINDEX, ffi::LUA_RIDX_MAINTHREAD);
            let main = ffi::lua_tothread(state, -1);
            ffi::lua_pop(state, 1);
            if ffi::lua_checkstack(main, 2 * ffi::LUA_MINSTACK) == 0 {
                return ffi::luaL_error(state, c"not enough memory".as_ptr());
            }
            // mlua keeps the first thread that it sees for good, and a coroutine would not last.
            Lua::get_or_init_from_ptr(main);
            let results = Lua::entrypoint1(state, move |lua| {
                Ok(match catch_panic(|| self.table(lua)) {
                    Ok(table) => Either::Left(table),
                    Err(error) => Either::Right(error.to_string()),
                })
            });
            // mlua would raise a userdata, where callers of `require` expect a string.
            if ffi::lua_type(state, -1) == ffi::LUA_TSTRING {
                ffi::lua_error(state);
            }
            results
        }
    }

    /// The module, which is the same one however often it is required. `lua` is mlua's own handle.
    fn table(self, lua: &Lua) -> Result<Table> {
        let api = (self.api)();
        let name = api.0.about.name.spelled(LUA).into_owned();
        let key = registry_key(&format!("module.{name}"));
        if let Some(table) = lua.named_registry_value(&key)? {
            return Ok(table);
        }
        let interpreter = Interpreter::start(lua.clone(), Some(name.clone()))?;
        interpreter.landlord.set(lua);
        let vm = Rc::new(Vm::from_backend(Rc::clone(&interpreter) as _)?);
        interpreter.tenant.set(Some(Rc::clone(&vm)));
        catch_panic(|| {
            vm.install(api)?;
            let table = lua
                .named_registry_value::<Table>("_LOADED")?
                .raw_get(name)?;
            (self.setup)(&vm, &table)?;
            lua.set_named_registry_value(&key, &table)?;
            Ok(table)
        })
        .inspect_err(|_| interpreter.evict_guest())
    }
}

/// A key for Lua's registry. Each C module has a copy of the runtime, and so keys of its own.
pub(super) fn registry_key(name: &str) -> String {
    static COPY: u8 = 0;
    format!("yaga.{name}.{:p}", &raw const COPY)
}

impl Interpreter {
    /// Closes the VM, if it is a C module's.
    pub(super) fn evict_guest(&self) {
        if let Some(vm) = self.tenant.take() {
            vm.evict();
        }
    }
}

impl Stack<'_> {
    /// Installs the table on top as the `yaga` of the C module `guest`. It knows only that
    /// module's types, so it gets the plain name only if that is free.
    pub(super) fn offer_yaga(self, loaded: c_int, guest: &str) -> Result<()> {
        let table = self.top();
        if self.get_field(loaded, "yaga")? == ffi::LUA_TNIL {
            self.push_copy(table);
            self.set_field(loaded, "yaga")?;
        }
        self.push_copy(table);
        self.set_field(loaded, &format!("{guest}.yaga"))
    }

    /// Undoes [`offer_yaga`](Self::offer_yaga), and says whether this is a C module.
    pub(super) fn withdraw_yaga(self, loaded: c_int) -> Result<bool> {
        let Some(guest) = self.vm.state().guest.get() else {
            return Ok(false);
        };
        let own = format!("{guest}.yaga");
        self.get_field(loaded, &own)?;
        self.get_field(loaded, "yaga")?;
        if self.same(-1, -2) {
            self.push_nil();
            self.set_field(loaded, "yaga")?;
        }
        self.push_nil();
        self.set_field(loaded, &own).map(|()| true)
    }
}
