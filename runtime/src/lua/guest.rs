//! A Lua C module: a VM in the Lua of whichever program calls `require`.

use mlua::Table;

use super::prelude::*;
use crate::{Module, Vm};

/// What [`lua_module!`](crate::lua_module) was given.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct LuaEntry {
    pub api: fn() -> Module,
    pub setup: fn(&Rc<Vm>, &Table) -> Result<()>,
}

impl LuaEntry {
    /// The module, which is the same one however often it is required.
    pub(super) fn table(self, host: &HostLua<'_>) -> Result<Table> {
        let (lua, api) = (host.get(), (self.api)());
        let name = api.0.about.name.spelled(LUA).into_owned();
        let key = registry_key(&format!("module.{name}"));
        if let Some(table) = lua.named_registry_value(&key)? {
            return Ok(table);
        }
        let interpreter = Interpreter::new(host.attach()?, Some(name.clone()))?;
        let vm = Rc::new(Vm::from_backend(Rc::clone(&interpreter) as _)?);
        interpreter.guest_vm.set(Some(Rc::clone(&vm)));
        catch_panic(|| {
            vm.install(api)?;
            let loaded: Table = lua.named_registry_value("_LOADED")?;
            let table = loaded.raw_get(name)?;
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
        if let Some(vm) = self.guest_vm.take() {
            vm.evict();
        }
    }
}

impl Stack<'_> {
    /// Installs the table on top as the `yaga` of the C module `guest`. It knows only that
    /// module's types, so it gets the plain name only if that is free.
    pub(super) fn install_yaga(self, loaded: c_int, guest: &str) -> Result<()> {
        if self.get_field(loaded, "yaga")? == api::LUA_TNIL {
            self.copy_to_field(loaded, "yaga", -2)?;
        }
        self.copy_to_field(loaded, &format!("{guest}.yaga"), -2)
    }

    /// Undoes [`install_yaga`](Self::install_yaga), and returns whether this is a C module.
    pub(super) fn uninstall_yaga(self, loaded: c_int) -> Result<bool> {
        let Some(guest) = self.state().guest.get() else {
            return Ok(false);
        };
        let own = format!("{guest}.yaga");
        self.get_field(loaded, &own)?;
        self.get_field(loaded, "yaga")?;
        if self.same(-1, -2) {
            self.clear_field(loaded, "yaga")?;
        }
        self.clear_field(loaded, &own).map(|()| true)
    }
}
