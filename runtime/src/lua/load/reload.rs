//! Lua's part in a reload. What walks the whole heap is in `reload.lua`.

use crate::backend::{EachPart, Found, Patched, RESULT, Reloads, Shape, Sort, hash_of};
use crate::lua::prelude::*;

/// Its address is the key under which a table's metatable is one of its parts.
static METATABLE: u8 = 0;

impl Stack<'_> {
    fn push_object(self, value: Option<&Object>) {
        match value.and_then(|it| it.0.as_ref()) {
            Some(pinned) => _ = self.push_root(pinned.token),
            None => self.push_nil(),
        }
    }

    fn pin_unless_nil(self) -> Result<Option<Object>> {
        Ok(Some(self.pin_top()?).filter(|it| !it.is_nil()))
    }

    /// How many elements a table has before its first nil.
    fn count_elements(self, table: c_int) -> usize {
        let is_there = |&at: &usize| self.has_at(table, position(at));
        (1..).take_while(is_there).count()
    }

    /// Takes element `at` of the list on top, and maps each of its keys and values with `read`.
    fn gather<T>(self, at: i64, read: impl Fn(c_int, c_int) -> T) -> Result<Vec<T>> {
        let (list, mut all) = (self.top(), Vec::new());
        self.raw_get_at(list, at);
        self.each_key(list + 1, |key| {
            all.push(read(key, key + 1));
            Ok(())
        })?;
        self.set_top(list);
        Ok(all)
    }
}

impl Reloads for Interpreter {
    fn find(&self, scope: Token, place: &[String], _: bool) -> Result<Found> {
        self.with(|stack| {
            let (scope, root, mut found) = (stack.push_root(scope), &*place[0], Found::default());
            if let Some(module) = root.strip_suffix("#module") {
                stack.push_loaded()?;
                stack.get_field(scope + 1, module)?;
            } else if root == RESULT {
                // A module's result is also what `require` gives.
                stack.get_field(scope, "name")?;
                found.name = stack.text(-1).map(|it| format!("{it}#module"));
                match found.name {
                    Some(_) => stack.push_loaded()?,
                    None => stack.push_copy(scope),
                }
                stack.get_field(scope, "result")?;
            } else if root.contains('#') {
                stack.get_field(scope, "cells")?;
                if stack.get_field(scope + 1, root)? == api::LUA_TFUNCTION {
                    stack.push_first_upvalue();
                    stack.remove(-2);
                }
            } else {
                stack.get_field(scope, "env")?;
                if root == "_ENV" {
                    stack.push_copy(-1);
                } else if stack.get_field(scope + 1, root)? == api::LUA_TNIL {
                    stack.get_field(scope, "globals")?;
                    found.is_inherited = stack.get_field(-1, root)? != api::LUA_TNIL;
                    stack.pop(if found.is_inherited { 0 } else { 2 });
                }
            }
            (found.scope, found.depth, found.value) =
                (stack.address(-2), 1, stack.pin_unless_nil()?);
            Ok(found)
        })
    }

    fn set_top_level(&self, scope: Token, name: &str, value: Option<&Object>) -> Result<()> {
        self.with(|stack| {
            if name != RESULT && name.contains('#') {
                return stack.call_helper("set_local", || {
                    stack.push_root(scope);
                    stack.push_text(name).map(|()| stack.push_object(value))
                });
            }
            let scope = stack.push_root(scope);
            stack.get_field(scope, "env")?;
            stack.push_object(value);
            match name {
                RESULT => stack.set_field(scope, "result"),
                _ => stack.set_field(scope + 1, name),
            }
        })
    }

    fn shape(&self, value: Token) -> Result<Shape> {
        self.with(|stack| {
            let value = stack.push_root(value);
            let (mut tag, mut base) = (0, 0);
            stack.push_globals();
            let sort = match stack.type_at(value) {
                api::LUA_TTABLE if stack.same(value, -1) => Sort::Foreign,
                api::LUA_TTABLE if stack.kind(value).is_none() => Sort::Table,
                api::LUA_TTABLE if stack.is_subclass(value) => {
                    stack.push_meta(value, Meta::Parent);
                    (tag, base) = (hash_of(stack.name_of_type(value)), stack.address(value + 2));
                    Sort::Class
                }
                api::LUA_TFUNCTION if stack.is_lua_function(value) => {
                    stack.call_helper_at("code_of", &[value])?;
                    tag = stack.int(-1).unwrap_or_default().cast_unsigned();
                    Sort::Function
                }
                api::LUA_TTABLE | api::LUA_TLIGHTUSERDATA => Sort::Foreign,
                _ => Sort::Opaque,
            };
            let address = stack.address(value);
            Ok(Shape {
                sort,
                address,
                tag,
                base,
            })
        })
    }

    fn parts(&self, container: Token, visit: EachPart<'_>) -> Result<()> {
        self.with(|stack| {
            let mut table = stack.push_root(container);
            if stack.type_at(table) == api::LUA_TFUNCTION {
                stack.call_helper_at("captured", &[table])?;
                table += 1;
            }
            let count = stack.count_elements(table);
            for at in 1..=count {
                stack.raw_get_at(table, position(at));
                visit(None, stack.input(table + 1))?;
                stack.set_top(table);
            }
            stack.each_key(table, |key| match stack.int(key) {
                Some(at) if (1..=position(count)).contains(&at) => Ok(()),
                _ => visit(Some(stack.input(key)), stack.input(key + 1)),
            })?;
            if stack.kind(table).is_none() && stack.push_metatable(table) {
                stack.push_static(&METATABLE);
                visit(Some(stack.input(table + 2)), stack.input(table + 1))?;
            }
            Ok(())
        })
    }

    fn entry(&self, container: Token, key: &str) -> Result<Option<Object>> {
        self.with(|stack| {
            let owner = stack.push_root(container);
            match stack.kind(owner) {
                Some(Kind::Type) => {
                    stack.require_type(owner)?;
                    stack.push_meta(owner, Meta::Members);
                }
                _ if stack.is_home(stack.token(owner)) => _ = stack.push_user_value(owner, MEMBERS),
                _ => {}
            }
            if !stack.is_table(-1) {
                return Ok(None);
            }
            stack.get_field(-1, key)?;
            stack.pin_unless_nil()
        })
    }

    fn set_entry(
        &self,
        container: Token,
        key: &dyn Argument,
        value: Option<&Object>,
    ) -> Result<()> {
        self.with(|stack| {
            let owner = stack.push_root(container);
            key.emit(stack.out())?;
            stack.push_object(value);
            let all = [owner, owner + 1, owner + 2];
            if stack.type_at(owner) == api::LUA_TFUNCTION {
                stack.call_helper_at("set_captured", &all)
            } else if stack.kind(owner).is_some() {
                // A class checks what it is given, and prepares for metamethods.
                stack.push_accessor();
                stack.call_at(owner + 3, &all, 0)
            } else if stack.address(owner + 1) == (&raw const METATABLE).addr() {
                if matches!(stack.type_at(-1), api::LUA_TNIL | api::LUA_TTABLE) {
                    stack.set_metatable(owner);
                }
                Ok(())
            } else {
                stack.raw_set(owner)
            }
        })
    }

    fn with_items(&self, container: Token, items: &[Object]) -> Result<Object> {
        self.with(|stack| {
            let table = stack.push_root(container);
            for at in 0..stack.count_elements(table).max(items.len()) {
                stack.push_object(items.get(at));
                stack.raw_set_at(table, position(at + 1))?;
            }
            stack.pin_top()
        })
    }

    fn begin_reload(&self, old: Token, new: Token) -> Result<Object> {
        self.with(|stack| {
            stack.call_helper_on("begin_reload", &[old, new])?;
            stack.pin_top()
        })
    }

    fn addresses(&self, reload: Token) -> Result<Vec<usize>> {
        self.with(|stack| {
            stack.push_table()?;
            stack.call_helper_on("census", &[reload])?;
            stack.raw_set_at(-2, 1)?;
            stack.gather(1, |value, _| stack.address(value))
        })
    }

    fn patch(&self, reload: Token, scopes: &[Token], pairs: &[(usize, usize)]) -> Result<Patched> {
        self.with(|stack| {
            stack.call_helper("patch", || {
                stack.push_root(reload);
                stack.push_table()?;
                for (&scope, at) in scopes.iter().zip(1..) {
                    stack.push_root(scope);
                    stack.raw_set_at(-2, at)?;
                }
                stack.push_table()?;
                pairs.iter().try_for_each(|&(old, new)| {
                    stack.push_int(position(new));
                    stack.raw_set_at(-2, position(old))
                })
            })?;
            let number = |index| stack.int(index).unwrap_or_default().cast_unsigned();
            Ok(Patched {
                moved: stack.gather(1, |old, new| (stack.address(old), stack.address(new)))?,
                recoded: stack.gather(2, |old, new| (number(old), number(new)))?,
                unpatched: stack.gather(3, |_, index| number(index) as usize)?,
                running: stack.gather(4, |_, index| number(index) as usize)?,
            })
        })
    }

    fn end_reload(&self, reload: Token, twins: &[(Object, Object)], succeeded: bool) -> Result<()> {
        self.with(|stack| {
            stack.call_helper("end_reload", || {
                stack.push_root(reload);
                stack.push_table()?;
                for (twin, original) in twins {
                    stack.push_object(Some(twin));
                    stack.push_object(Some(original));
                    stack.raw_set(-3)?;
                }
                stack.push_bool(succeeded);
                Ok(())
            })
        })
    }
}
