//! The variables of a module, which stay out of its table so that each use reaches Rust.

use std::ffi::c_int;

use crate::Result;
use crate::backend::Backend;
use crate::binding::{Item, ModuleDef};
use crate::lua::LUA;
use crate::lua::ffi::stack::Stack;

impl Stack<'_> {
    /// Sends assignments to the setters. `table` has a metatable if the module has a variable.
    pub fn guard_variables(self, table: c_int, module: &'static ModuleDef) -> Result<()> {
        if !self.push_metatable(table) {
            return Ok(());
        }
        self.define(-1, "__newindex", move |stack| {
            stack.set_top(3);
            let variable = module.items.iter().find_map(|item| match item {
                Item::Variable(it) if item.about().name.is(stack.text(2)?, LUA) => Some(it),
                _ => None,
            });
            match variable {
                Some(variable) => variable.set(stack.vm.state(), stack.input(3))?,
                // A script can call the metamethod itself, with anything.
                None if stack.type_at(1) != crate::lua::ffi::version::ffi::LUA_TTABLE => {
                    return Err(stack.input(1).mismatch("a module"));
                }
                None => stack.raw_set(1)?,
            }
            Ok(0)
        })?;
        // Another metatable would cut the variables off.
        self.push_text("module")?;
        self.set_field(-2, "__metatable")?;
        self.pop(1);
        Ok(())
    }
}
