//! What `tostring` gives for modules, types and values.

use std::ffi::c_int;

use super::instance::MEMBERS;
use crate::Result;
use crate::binding::{ModuleDef, Native};
use crate::lua::ffi::stack::Stack;
use crate::lua::ffi::trampoline::Kind;

impl Stack<'_> {
    /// Makes the module's table print as `<module game>`.
    pub fn label_module(self, table: c_int, module: &'static ModuleDef) -> Result<()> {
        self.reserve(4)?;
        let top = self.top();
        if !self.push_metatable(table) {
            self.push_table()?;
            self.push_copy(-1);
            self.set_metatable(table);
        }
        self.define(top + 1, "__tostring", move |stack| {
            let name = module.about.name.spelled(crate::lua::LUA);
            stack.push_text(&format!("<module {name}>")).map(|()| 1)
        })?;
        self.set_top(top);
        Ok(())
    }

    /// The `__tostring` of a type or a subclass.
    pub fn print_type(self) -> Result<c_int> {
        self.set_top(1);
        let text = format!("<type {}>", self.name_of_type(1));
        self.push_text(&text).map(|()| 1)
    }

    /// The `__tostring` of a value.
    pub fn print_value(self, kind: Kind) -> Result<c_int> {
        let this = self.receiver(kind)?;
        let mut subclass = None;
        if let Native::Instance(_) = this {
            self.push_user_value(1, MEMBERS);
            if self.ascend() && self.is_subclass(-1) {
                subclass = Some(self.name_of_type(-1));
            }
        }
        self.push_text(&this.display_as(subclass.as_deref())?)
            .map(|()| 1)
    }
}
