//! Runs `scopes.lua` and `reload.lua`, with a debug library that scripts do not have.

use std::ffi::c_int;
use std::sync::LazyLock;

use crate::lua::ffi::protect::protected;
use crate::lua::ffi::registry::Shelf;
use crate::lua::ffi::stack::Stack;
use crate::lua::ffi::version::ffi;
use crate::lua::guest::registry_key;
use crate::{Error, ErrorKind, Result};

/// The registry's key for the helpers' globals.
static HELPERS: LazyLock<String> = LazyLock::new(|| registry_key("helpers"));

impl Stack<'_> {
    /// Makes room for the helpers of a later VM around the same Lua.
    pub fn drop_helpers(self) -> Result<()> {
        self.push_nil();
        self.set_field(ffi::LUA_REGISTRYINDEX, &HELPERS)
    }

    /// Pushes a fresh copy of one of Lua's libraries.
    pub fn open_library(self, library: ffi::lua_CFunction) -> Result<()> {
        // SAFETY: the stack has headroom, and the closure owns nothing.
        let status = unsafe {
            protected(self.state, 0, 1, |state| {
                ffi::lua_pushcfunction(state, library);
                ffi::lua_call(state, 0, 1);
            })
        };
        match status {
            ffi::LUA_OK => Ok(()),
            _ => Err(Error::of(ErrorKind::Memory, "not enough memory")),
        }
    }

    /// Pushes a table with fresh copies of Lua's libraries, which no script has changed or removed.
    pub fn push_libraries(self) -> Result<()> {
        self.push_table()?;
        let table = self.top();
        self.push_globals();
        // The base library writes to whatever the registry has as the globals.
        self.push_copy(table);
        self.overwrite_at(ffi::LUA_REGISTRYINDEX, ffi::LUA_RIDX_GLOBALS);
        let opened = self.open_library(ffi::luaopen_base);
        self.set_top(table + 1);
        self.overwrite_at(ffi::LUA_REGISTRYINDEX, ffi::LUA_RIDX_GLOBALS);
        opened?;
        self.open_library(ffi::luaopen_debug)?;
        self.set_field(table, "debug")?;
        self.open_library(ffi::luaopen_table)?;
        self.set_field(table, "table")?;
        self.push_function(0, |stack| {
            stack.push_bool(stack.bytes(1).is_some_and(|it| it.starts_with(b"_")));
            Ok(1)
        })?;
        self.set_field(table, "is_private")?;
        self.define(table, "is_type", |stack| {
            stack.push_bool(stack.kind(1) == Some(crate::lua::ffi::trampoline::Kind::Type));
            Ok(1)
        })?;
        self.define(table, "index_in_dump", |stack| {
            stack.set_top(1);
            let dump = stack.pop_bytecode(false)?;
            // A function's own names come after those of the functions in it.
            let marker = super::rewrite::MARKER.as_bytes();
            let at = dump.windows(marker.len()).rposition(|it| it == marker);
            let digits = at
                .iter()
                .flat_map(|at| &dump[at + marker.len()..])
                .take_while(|it| it.is_ascii_digit());
            stack.push_int(digits.fold(0, |all, it| all * 10 + i64::from(it - b'0')));
            Ok(1)
        })?;
        self.define(table, "assign", crate::lua::globals::write)
    }

    fn run_helpers(self, globals: c_int, text: &str) -> Result<()> {
        let handler = self.push_handler();
        self.push_chunk(c"=[yaga]", "[yaga]", text.as_bytes(), false)?;
        self.push_copy(globals);
        // SAFETY: it never raises, and a chunk has one upvalue.
        unsafe { ffi::lua_setupvalue(self.state, -2, 1) };
        self.push_loaded()?;
        self.push_shelf(Shelf::Roots);
        self.push_shelf(Shelf::Wrappers);
        self.push_shelf(Shelf::Types);
        self.call_unhooked(handler, 0)?;
        self.pop(1);
        Ok(())
    }

    /// Pushes the result of a helper function. The helpers are compiled when they are first needed.
    pub fn help(self, name: &str, push_args: impl FnOnce() -> Result<()>) -> Result<()> {
        self.reserve(8)?;
        let (handler, globals) = (self.push_handler(), self.top() + 1);
        if self.get_field(ffi::LUA_REGISTRYINDEX, &HELPERS)? != ffi::LUA_TTABLE {
            self.pop(1);
            self.push_libraries()?;
            self.run_helpers(globals, include_str!("../glue/scopes.lua"))?;
            self.push_copy(globals);
            self.set_field(ffi::LUA_REGISTRYINDEX, &HELPERS)?;
        }
        if self.get_field(globals, name)? == ffi::LUA_TNIL {
            self.pop(1);
            self.run_helpers(globals, include_str!("../glue/reload.lua"))?;
            self.get_field(globals, name)?;
        }
        self.replace(globals);
        push_args()?;
        self.call_unhooked(handler, 1)?;
        self.remove(handler);
        Ok(())
    }

    /// A hook that counts a script's instructions must not stop our own code half way.
    fn call_unhooked(self, handler: c_int, results: c_int) -> Result<()> {
        let state = self.state;
        // SAFETY: none of these raises, and `call` is protected.
        unsafe {
            let hook = ffi::lua_gethook(state);
            let (mask, count) = (ffi::lua_gethookmask(state), ffi::lua_gethookcount(state));
            ffi::lua_sethook(state, None, 0, 0);
            let result = self.call(handler, results);
            if ffi::lua_gethook(state).is_none() {
                ffi::lua_sethook(state, hook, mask, count);
            }
            result
        }
    }
}
