//! Runs `scopes.lua`, `reload.lua` and `debugger.lua`, with a debug library that scripts do not have.

use std::sync::LazyLock;

use crate::lua::guest::registry_key;
use crate::lua::prelude::*;

/// The key, in Lua's registry, of the helpers' globals.
static HELPERS: LazyLock<String> = LazyLock::new(|| registry_key("helpers"));

impl Stack<'_> {
    /// Removes the helpers, so that a later VM on the same Lua loads its own.
    pub fn drop_helpers(self) -> Result<()> {
        self.clear_field(api::LUA_REGISTRYINDEX, &HELPERS)
    }

    /// Pushes a table with fresh copies of Lua's libraries, which no script has changed or removed.
    pub fn push_libraries(self) -> Result<()> {
        self.push_table()?;
        let table = self.top();
        self.push_globals();
        // The base library writes to whatever Lua's registry has as the globals.
        self.push_copy(table);
        self.overwrite_at(api::LUA_REGISTRYINDEX, api::LUA_RIDX_GLOBALS);
        let opened = self.open_library(Library::Base);
        self.set_top(table + 1);
        self.overwrite_at(api::LUA_REGISTRYINDEX, api::LUA_RIDX_GLOBALS);
        opened?;
        self.open_library(Library::Debug)?;
        self.set_field(table, "debug")?;
        self.open_library(Library::Table)?;
        self.set_field(table, "table")?;
        self.define(table, "is_private", |stack| {
            stack.return_bool(stack.bytes(1).is_some_and(|it| it.starts_with(b"_")))
        })?;
        #[cfg(feature = "debugger")]
        self.define(table, "is_reserved", |stack| {
            // Lua's own temporary values have names in brackets.
            let name = stack.bytes(1).unwrap_or_default();
            stack.return_bool(name.starts_with(b"__yaga_") || name.starts_with(b"("))
        })?;
        self.define(table, "is_type", |stack| {
            stack.return_bool(stack.kind(1) == Some(Kind::Type))
        })?;
        self.define(table, "index_in_dump", |stack| {
            stack.set_top(1);
            let dump = stack.pop_bytecode(false)?;
            // A function's own names come after those of the functions in it.
            let marker = super::rewrite::MARKER.as_bytes();
            let at = dump.windows(marker.len()).rposition(|it| it == marker);
            let rest = at.map_or(&[][..], |at| &dump[at + marker.len()..]);
            let digits = rest.iter().take_while(|it| it.is_ascii_digit());
            stack.push_int(digits.fold(0, |all, it| all * 10 + i64::from(it - b'0')));
            Ok(1)
        })?;
        self.define(table, "assign", crate::lua::globals::write)
    }

    fn run_helpers(self, globals: c_int, text: &'static str) -> Result<()> {
        let handler = self.push_handler();
        self.push_glue(text, false)?;
        self.push_copy(globals);
        self.set_environment();
        self.push_loaded()?;
        self.push_registry_table(Roots);
        self.push_registry_table(Wrappers);
        self.push_registry_table(Types);
        self.call_unhooked(handler, 0)?;
        self.pop(1);
        Ok(())
    }

    /// Calls a helper whose arguments are pinned values.
    pub fn call_helper_on(self, name: &str, args: &[Token]) -> Result<()> {
        self.call_helper(name, || {
            args.iter().for_each(|&it| _ = self.push_root(it));
            Ok(())
        })
    }

    /// Calls a helper whose arguments are the values at these absolute indexes.
    pub fn call_helper_at(self, name: &str, args: &[c_int]) -> Result<()> {
        self.call_helper(name, || {
            args.iter().for_each(|&it| self.push_copy(it));
            Ok(())
        })
    }

    /// Pushes the result of a helper function. The helpers are compiled when they are first needed.
    pub fn call_helper(self, name: &str, push_args: impl FnOnce() -> Result<()>) -> Result<()> {
        let handler = self.push_helper(name)?;
        push_args()?;
        self.call_unhooked(handler, 1)?;
        self.remove(handler);
        Ok(())
    }

    /// Pushes the message handler, whose index it gives, and then a helper.
    fn push_helper(self, name: &str) -> Result<c_int> {
        self.reserve(8)?;
        let (handler, globals) = (self.push_handler(), self.top() + 1);
        if self.get_field(api::LUA_REGISTRYINDEX, &HELPERS)? != api::LUA_TTABLE {
            self.pop(1);
            self.push_libraries()?;
            self.run_helpers(globals, include_str!("../glue/scopes.lua"))?;
            self.copy_to_field(api::LUA_REGISTRYINDEX, &HELPERS, globals)?;
        }
        if self.get_field(globals, name)? == api::LUA_TNIL {
            self.pop(1);
            let text = match name {
                #[cfg(feature = "debugger")]
                _ if name.starts_with("debugger_") => include_str!("../glue/debugger.lua"),
                _ => include_str!("../glue/reload.lua"),
            };
            self.run_helpers(globals, text)?;
            self.get_field(globals, name)?;
        }
        self.replace(globals);
        Ok(handler)
    }
}
