//! The globals that a VM sets, and takes back from a Lua that outlives it.

use std::ffi::c_int;
use std::sync::LazyLock;

use super::ffi::stack::Stack;
use super::ffi::version::ffi;
use super::guest::registry_key;
use super::vm::Interpreter;
use crate::backend::TAKEN;
use crate::backend::{Backend, Globals};
use crate::binding::{Item, ModuleDef};
use crate::{Language, Result};

/// The registry's key for the globals that the VM has set, each with what it was before.
static LENT: LazyLock<String> = LazyLock::new(|| registry_key("globals"));
/// Its key for the function that takes our metatable off the globals.
static FALLBACK: LazyLock<String> = LazyLock::new(|| registry_key("fallback"));

impl Globals for Interpreter {
    fn objection(&self, name: &str, item: &Item) -> Result<Option<&'static str>> {
        self.with(|stack| {
            // An engine's own is meant to replace Lua's.
            let replaces = matches!((name, item), ("print" | "warn", Item::Function(_)));
            stack.push_globals();
            let is_taken = stack.get_field(-1, name)? != ffi::LUA_TNIL && !replaces;
            Ok(is_taken.then_some(TAKEN))
        })
    }

    fn expose(&self, module: &'static ModuleDef) -> Result<()> {
        self.with(|stack| {
            stack.push_loaded()?;
            stack.get_field(-1, &module.about.name.spelled(super::LUA))?;
            let table = stack.top();
            for (name, _) in module.globals(Language::Lua) {
                if stack.get_field(table, &name)? == ffi::LUA_TNIL {
                    stack.pop(1);
                    stack.fall_back()?;
                    continue;
                }
                stack.lend_global(&name)?;
            }
            Ok(())
        })
    }
}

impl Stack<'_> {
    /// The item behind a global that is kept out of the table, so that its use is seen.
    fn deferred(self, name: &str) -> Option<&'static Item> {
        let installed = self.vm.state().installed.borrow();
        let global = installed.iter().filter(|it| it.is_global);
        global.flat_map(|it| it.items).find(|it| {
            let is_deferred = match it {
                Item::Variable(_) => true,
                Item::Function(_) => false,
                _ => it.about().deprecated.is_some() && it.is_visible(),
            };
            is_deferred && it.about().name.is(name, super::LUA)
        })
    }

    /// Gives the globals our metatable, unless they have it. `globals.lua` says how scripts can
    /// still give them their own.
    fn fall_back(self) -> Result<()> {
        let top = self.top();
        if self.get_field(ffi::LUA_REGISTRYINDEX, &FALLBACK)? == ffi::LUA_TNIL {
            self.push_globals();
            let (globals, handler) = (self.top(), self.push_handler());
            self.push_own_chunk(include_str!("glue/globals.lua"))?;
            self.push_libraries()?;
            self.push_copy(globals);
            self.push_function(0, read)?;
            self.push_function(0, write)?;
            self.push_function(0, |stack| {
                stack.push_bool(stack.text(1).is_some_and(|it| stack.deferred(it).is_some()));
                Ok(1)
            })?;
            self.call(handler, 2)?;
            if !self.is_nil(-1) {
                self.lend_global("setmetatable")?;
            }
            self.set_top(handler + 1);
            self.set_field(ffi::LUA_REGISTRYINDEX, &FALLBACK)?;
        }
        self.set_top(top);
        Ok(())
    }

    /// Pops a value into a global, until [`restore_globals`](Self::restore_globals).
    pub(super) fn lend_global(self, name: &str) -> Result<()> {
        let value = self.top();
        let (globals, lent) = (value + 1, value + 2);
        self.push_globals();
        if self.get_field(ffi::LUA_REGISTRYINDEX, &LENT)? == ffi::LUA_TNIL {
            self.pop(1);
            self.push_table()?;
            self.push_copy(lent);
            self.set_field(ffi::LUA_REGISTRYINDEX, &LENT)?;
        }
        if self.get_field(lent, name)? == ffi::LUA_TNIL {
            if self.get_field(globals, name)? == ffi::LUA_TNIL {
                self.push_bool(false);
            }
            self.set_field(lent, name)?;
        }
        self.push_copy(value);
        self.set_field(globals, name)?;
        self.set_top(value - 1);
        Ok(())
    }

    /// Leaves a Lua that outlives its VM with a `print` that works.
    pub(super) fn restore_globals(self) -> Result<()> {
        if self.get_field(ffi::LUA_REGISTRYINDEX, &FALLBACK)? != ffi::LUA_TNIL {
            self.call_at(self.top(), &[], 0)?;
            self.push_nil();
            self.set_field(ffi::LUA_REGISTRYINDEX, &FALLBACK)?;
        }
        self.push_globals();
        let (globals, lent) = (self.top(), self.top() + 1);
        if self.get_field(ffi::LUA_REGISTRYINDEX, &LENT)? == ffi::LUA_TNIL {
            return Ok(());
        }
        self.push_nil();
        while self.next(lent)? {
            self.push_copy(-2);
            self.insert(-2);
            if !self.is_true(-1) {
                self.pop(1);
                self.push_nil();
            }
            self.raw_set(globals)?;
        }
        self.push_nil();
        self.set_field(ffi::LUA_REGISTRYINDEX, &LENT)
    }
}

fn read(stack: Stack<'_>) -> Result<c_int> {
    stack.set_top(2);
    let Some((name, item)) = stack.text(2).and_then(|it| Some((it, stack.deferred(it)?))) else {
        return Ok(0);
    };
    stack.push_item(item)?;
    if !matches!(item, Item::Variable(_)) {
        stack.vm.state().note_use(item.about());
        stack.push_copy(-1);
        stack.lend_global(name)?;
    }
    Ok(1)
}

/// The `__newindex` of the globals, and of each `Script`'s.
pub(super) fn write(stack: Stack<'_>) -> Result<c_int> {
    stack.set_top(3);
    match stack.text(2).and_then(|it| stack.deferred(it)) {
        Some(Item::Variable(variable)) => variable.set(stack.vm.state(), stack.input(3))?,
        // A script can call the metamethod itself, with anything.
        _ if stack.type_at(1) != ffi::LUA_TTABLE => return Err(stack.input(1).mismatch("a table")),
        _ => stack.raw_set(1)?,
    }
    Ok(0)
}
