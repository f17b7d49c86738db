//! The tables of types that are not set up yet.
//!
//! A module has a table for each of its types from the start, so `pairs` and `rawget` find them
//! all. Until a type is used, its table's metamethods only set the type up and try again. That
//! gives the same table its real metatable.

use super::metatable::Builtin;
use crate::lua::prelude::*;

const METAMETHODS: [&str; 5] = ["__index", "__newindex", "__call", "__pairs", "__tostring"];

impl Stack<'_> {
    /// Pushes the table that stands for a type, without setting the type up.
    pub fn push_type(self, ty: Type) -> Result<()> {
        // A type's own key is an aligned address, so the next number is free.
        let (key, table) = (ty.key() + 1, self.top() + 1);
        if self.fetch(Types, key) {
            return Ok(());
        }
        self.pop(1);
        self.reserve(4)?;
        self.push_table()?;
        let meta = self.push_metatable_of_type(ty, &ty.about().name.spelled(LUA))?;
        self.push_builtin(Builtin::Deferred)?;
        self.copy_entries(meta + 1, meta)?;
        self.pop(1);
        self.set_metatable(table);
        // A finalizer may have needed it meanwhile.
        if self.fetch(Types, key) {
            self.keep_above(table - 1);
            return Ok(());
        }
        self.pop(1);
        self.store(Types, key, table)
    }

    /// Sets up the type that the value at `index` stands for, and returns it.
    pub fn require_type(self, index: c_int) -> Result<Option<Type>> {
        let ty = self.type_at_index(index);
        if let Some(ty) = ty {
            self.push_metatable_for(ty)?;
            self.pop(1);
        }
        Ok(ty)
    }

    /// Pushes a table with a function for each of [`METAMETHODS`].
    pub(super) fn push_deferred_metamethods(self) -> Result<()> {
        self.push_sized_table(0, METAMETHODS.len())?;
        let define = |name| self.define(-1, name, move |stack| stack.set_up_and_retry(name));
        METAMETHODS.into_iter().try_for_each(define)
    }

    fn set_up_and_retry(self, metamethod: &str) -> Result<c_int> {
        let args = Vec::from_iter(1..=self.top());
        self.reserve(args.len())?;
        if args.is_empty() || self.require_type(1)?.is_none() {
            return Err(self.input(1).mismatch("a type"));
        }
        // Only `__index` may be a table.
        if self.push_metafield(1, metamethod)? == api::LUA_TTABLE {
            self.push_accessor();
        }
        self.call_at(self.top(), &args, 1).map(|()| 1)
    }
}
