//! The globals that a VM sets, and takes back from a Lua that outlives it.

use std::sync::LazyLock;

use super::guest::registry_key;
use super::prelude::*;
use super::types::module::{Declared, Scope};
use crate::backend::{Globals, TAKEN};
use crate::binding::{Item, ModuleDef};

/// The key, in Lua's registry, of the globals that the VM has replaced, with their old values.
static REPLACED: LazyLock<String> = LazyLock::new(|| registry_key("globals"));
/// Its key for the function that takes our metatable off the globals.
static FALLBACK: LazyLock<String> = LazyLock::new(|| registry_key("fallback"));

/// The globals that a module's function may replace. An engine's own `print` is meant to.
const REPLACEABLE: [&str; 2] = ["print", "warn"];

impl Globals for Interpreter {
    fn objection(&self, name: &str, item: &Item) -> Result<Option<&'static str>> {
        self.with(|stack| {
            let replaces = REPLACEABLE.contains(&name) && matches!(item, Item::Function(_));
            stack.push_globals();
            let is_taken = stack.get_field(-1, name)? != api::LUA_TNIL && !replaces;
            Ok(is_taken.then_some(TAKEN))
        })
    }

    fn expose(&self, module: &'static ModuleDef) -> Result<()> {
        self.with(|stack| {
            stack.push_loaded()?;
            stack.get_field(-1, &module.about.name.spelled(LUA))?;
            let table = stack.top();
            for name in REPLACEABLE {
                if stack.get_field(table, name)? != api::LUA_TNIL {
                    stack.replace_global(name)?;
                }
            }
            if Scope::Module(module).has_lazy_items() {
                stack.hook_globals()?;
            }
            stack.push_globals();
            stack.copy_entries(table, -1)
        })
    }
}

impl Stack<'_> {
    /// The item that the value at `key` names, if it is a global that is looked up at each use.
    fn lazy_item(self, key: c_int) -> Option<&'static Item> {
        let installed = self.state().installed();
        let global = installed.iter().filter(|it| it.is_global);
        self.with_bytes([key], |[name]| {
            let name = std::str::from_utf8(name?).ok()?;
            global.flat_map(|it| it.items).find(|it| {
                let is_shown = it.is_visible() || matches!(it, Item::Variable(_));
                Declared::Item(it).is_lazy() && is_shown && it.about().name.is(name, LUA)
            })
        })
    }

    /// Gives the globals our metatable, unless they have it. `globals.lua` says how scripts can
    /// still give them their own.
    fn hook_globals(self) -> Result<()> {
        let _restore = Restore(self, self.top());
        if self.get_field(api::LUA_REGISTRYINDEX, &FALLBACK)? == api::LUA_TNIL {
            let handler = self.start_glue(include_str!("glue/globals.lua"))?;
            self.push_libraries()?;
            self.push_globals();
            self.push_function(0, read)?;
            self.push_function(0, write)?;
            self.push_function(0, |stack| stack.return_bool(stack.lazy_item(1).is_some()))?;
            self.call(handler, 2)?;
            if !self.is_nil(-1) {
                self.replace_global("setmetatable")?;
            }
            self.set_top(handler + 1);
            self.set_field(api::LUA_REGISTRYINDEX, &FALLBACK)?;
        }
        Ok(())
    }

    /// Pops a value into a global, until [`restore_globals`](Self::restore_globals).
    pub(super) fn replace_global(self, name: &str) -> Result<()> {
        let value = self.top();
        let (globals, replaced) = (value + 1, value + 2);
        self.push_globals();
        if self.get_field(api::LUA_REGISTRYINDEX, &REPLACED)? == api::LUA_TNIL {
            self.pop(1);
            self.push_table()?;
            self.copy_to_field(api::LUA_REGISTRYINDEX, &REPLACED, replaced)?;
        }
        if self.get_field(replaced, name)? == api::LUA_TNIL {
            if self.get_field(globals, name)? == api::LUA_TNIL {
                self.push_bool(false);
            }
            self.set_field(replaced, name)?;
        }
        self.copy_to_field(globals, name, value)?;
        self.set_top(value - 1);
        Ok(())
    }

    /// Removes the modules' globals and puts back those that the VM replaced, for a Lua that outlives it.
    pub(super) fn restore_globals(self) -> Result<()> {
        if self.get_field(api::LUA_REGISTRYINDEX, &FALLBACK)? != api::LUA_TNIL {
            self.call_at(self.top(), &[], 0)?;
            self.clear_field(api::LUA_REGISTRYINDEX, &FALLBACK)?;
        }
        self.push_globals();
        let (globals, replaced) = (self.top(), self.top() + 1);
        let installed = self.state().installed().clone();
        for (name, _) in installed.iter().flat_map(|it| it.globals(Language::Lua)) {
            self.clear_field(globals, &name)?;
        }
        if self.get_field(api::LUA_REGISTRYINDEX, &REPLACED)? == api::LUA_TNIL {
            return Ok(());
        }
        self.each_key(replaced, |_| {
            if !self.is_true(-1) {
                self.pop(1);
                self.push_nil();
            }
            self.set_under_key(globals)
        })?;
        self.clear_field(api::LUA_REGISTRYINDEX, &REPLACED)
    }
}

fn read(stack: Stack<'_>) -> Result<c_int> {
    stack.set_top(2);
    let Some(item) = stack.lazy_item(2) else {
        return Ok(0);
    };
    stack.push_declared(Declared::Item(item))?;
    if !matches!(item, Item::Variable(_)) {
        stack.state().note_use(item.about())?;
        stack.push_copy(-1);
        stack.replace_global(&stack.text(2).unwrap_or_default())?;
    }
    Ok(1)
}

/// The `__newindex` of the globals, and of each `Script`'s.
pub(super) fn write(stack: Stack<'_>) -> Result<c_int> {
    stack.assign(stack.lazy_item(2), "a table")
}
