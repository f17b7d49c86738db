//! The metamethods that stand for methods with roles, and `pairs` on a record.

use crate::binding::{Function, Role};
use crate::lua::prelude::*;

impl Stack<'_> {
    /// Gives a metatable the metamethods for the roles that `find` has a method for.
    pub fn define_roles(
        self,
        meta: c_int,
        find: impl Fn(Role) -> Option<&'static Function>,
    ) -> Result<()> {
        let methods = [Role::Length, Role::Call, Role::Close].map(&find);
        if methods.iter().any(Option::is_some) {
            let _restore = Restore(self, self.top());
            let handler = self.start_glue(include_str!("../glue/roles.lua"))?;
            self.push_copy(meta);
            for method in methods {
                match method {
                    Some(it) => self.push_text(&it.about.name.spelled(LUA))?,
                    None => self.push_nil(),
                }
            }
            self.call(handler, 0)?;
        }
        let Some(iterate) = find(Role::Iterate) else {
            return Ok(());
        };
        self.define(meta, "__pairs", move |stack| {
            stack.set_top(1);
            stack.call_by_name(iterate, &[1], 1)?;
            stack.keep_above(0);
            if stack.push_metafield(1, "__pairs")? != api::LUA_TNIL {
                return stack.call_at(stack.top(), &[1], 1).map(|()| 1);
            }
            stack.push_copy(1);
            stack.push_function(1, |stack| {
                let position = stack.int(2).unwrap_or(0).wrapping_add(1);
                stack.push_int(position);
                stack.raw_get_at(upvalue(1), position);
                Ok(if position <= stack.raw_len(upvalue(1)) as i64 {
                    2
                } else {
                    0
                })
            })?;
            Ok(1)
        })
    }

    /// Calls what the first argument has under the name of `method`.
    fn call_by_name(self, method: &Function, args: &[c_int], results: c_int) -> Result<()> {
        self.push_text(&method.about.name.spelled(LUA))?;
        self.index(1)?;
        self.call_at(self.top(), args, results)
    }

    /// The part of `__newindex` for a key that is an index. Returns `false` for a member's name.
    pub fn assign_subscript(self, this: &Native<'_>) -> Result<bool> {
        let is_name = self.type_at(2) == api::LUA_TSTRING;
        match this.role(Role::Assign) {
            Some(assign) if !is_name || assign.takes_text() => {
                self.call_by_name(assign, &[1, 2, 3], 0).map(|()| true)
            }
            // A write to what `operator[]` gives would be lost.
            None if !is_name && this.declares(crate::binding::Op::Index) => Err(error!(
                Member,
                "{}'s operator[] is read-only",
                this.type_name()
            )),
            _ => Ok(false),
        }
    }

    /// Fails if `ipairs` is asking for a first element. It would go on until `operator[]` failed.
    pub fn refuse_ipairs(self, this: &Native<'_>) -> Result<()> {
        let (_restore, caller) = (Restore(self, self.top()), self.top() + 1);
        // Its frame holds the value, the last index and the next.
        if self.int(2) != Some(1)
            || self.push_callers_frame() != Some(3)
            || !self.same(caller + 1, 1)
            || self.int(caller + 2) != Some(0)
        {
            return Ok(());
        }
        Err(match (this.type_name(), this.role(Role::Iterate)) {
            (name, Some(_)) => error!(Type, "ipairs cannot tell where a {name} ends: use pairs"),
            (name, None) => error!(Type, "{name} is not iterable: it has only operator[]"),
        })
    }

    /// The `__pairs` of a record, which gives its fields as a table of them would.
    pub fn pairs_of_record(self) -> Result<c_int> {
        self.set_top(1);
        self.push_int(0);
        self.push_function(2, |stack| {
            stack.set_top(0);
            stack.push_copy(upvalue(1));
            let (this, first) = (stack.receiver()?, stack.int(upvalue(2)).unwrap_or(0));
            for (next, field) in (1..).zip(this.stored_fields()?).skip(first as usize) {
                stack.set_top(1);
                stack.push_int(next);
                stack.replace(upvalue(2));
                stack.push_text(&field.about.name.spelled(LUA))?;
                stack.push_copy(2);
                stack.index(1)?;
                if !stack.is_nil(-1) {
                    stack.keep_above(2);
                    return Ok(2);
                }
            }
            Ok(0)
        })?;
        Ok(1)
    }
}
