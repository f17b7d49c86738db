//! Ids. Lua compares keys by address, so equal ids are one userdata for as long as it is held.

use super::metatable::{Meta, Type};
use crate::Result;
use crate::binding::{Record, View};
use crate::lua::ffi::registry::{Entry, position};
use crate::lua::ffi::stack::Stack;
use crate::lua::ffi::version::ffi;

impl Stack<'_> {
    /// `id` is the VM's one view of that value. Its userdata holds it, so its address is not
    /// used again before the weak table has lost the entry.
    pub fn push_id(self, record: &'static Record, id: View) -> Result<()> {
        self.push_metatable_for(Type::Record(record))?;
        let (meta, key) = (self.top(), position(id.address()));
        self.raw_get_at(meta, Meta::Extra as i64);
        if self.raw_get_at(meta + 1, key) == ffi::LUA_TNIL {
            self.push_copy(meta);
            self.push_carrying(0, |_| Entry::View(id))?;
            // Allocating can run a finalizer, which may have asked for the same id.
            if self.raw_get_at(meta + 1, key) == ffi::LUA_TNIL {
                self.pop(1);
                self.push_copy(-1);
                self.raw_set_at(meta + 1, key)?;
            }
        }
        self.keep_above(meta - 1);
        Ok(())
    }
}
