//! Lua's part in a reload. What walks the whole heap is in `reload.lua`.

use std::ffi::c_int;

use crate::backend::{EachPart, Found, Patched, RESULT, Reloads, Shape, Sort, hash_of};
use crate::binding::Argument;
use crate::handle::Token;
use crate::lua::ffi::registry::{Shelf, position};
use crate::lua::ffi::stack::Stack;
use crate::lua::ffi::trampoline::Kind;
use crate::lua::ffi::version::ffi;
use crate::lua::types::instance::MEMBERS;
use crate::lua::types::metatable::Meta;
use crate::lua::vm::Interpreter;
use crate::{Object, Result};

/// Its address is the key under which a table's metatable is one of its parts.
static METATABLE: u8 = 0;

impl Stack<'_> {
    /// Pushes a pinned value, and gives its index.
    fn push_token(self, token: Token) -> c_int {
        self.fetch(Shelf::Roots, token);
        self.top()
    }

    fn push_object(self, value: Option<&Object>) {
        match value.and_then(|it| it.0.as_ref()) {
            Some(pinned) => _ = self.push_token(pinned.token),
            None => self.push_nil(),
        }
    }

    fn pin_unless_nil(self) -> Result<Option<Object>> {
        Ok(Some(self.pin_top()?).filter(|it| !it.is_nil()))
    }

    fn address(self, index: c_int) -> usize {
        self.identity(index).addr()
    }

    /// How many elements a table has before its first nil.
    fn count_elements(self, table: c_int) -> usize {
        let is_there =
            |&at: &usize| (self.raw_get_at(table, position(at)), self.pop(1)).0 != ffi::LUA_TNIL;
        (1..).take_while(is_there).count()
    }

    /// Reads each entry of the table at an index in a list on top.
    fn gather<T>(self, at: i64, read: impl Fn(c_int, c_int) -> T) -> Result<Vec<T>> {
        let (list, mut all) = (self.top(), Vec::new());
        self.raw_get_at(list, at);
        self.push_nil();
        while self.next(list + 1)? {
            all.push(read(list + 2, list + 3));
            self.pop(1);
        }
        self.set_top(list);
        Ok(all)
    }
}

impl Reloads for Interpreter {
    fn find(&self, scope: Token, place: &[String], _: bool) -> Result<Found> {
        self.with(|stack| {
            let (scope, root, mut found) = (stack.push_token(scope), &*place[0], Found::default());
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
                if stack.get_field(scope + 1, root)? == ffi::LUA_TFUNCTION {
                    // SAFETY: it never raises, and the closure has one upvalue.
                    unsafe { ffi::lua_getupvalue(stack.state, -1, 1) };
                    stack.remove(-2);
                }
            } else {
                stack.get_field(scope, "env")?;
                if root == "_ENV" {
                    stack.push_copy(-1);
                } else if stack.get_field(scope + 1, root)? == ffi::LUA_TNIL {
                    stack.get_field(scope, "globals")?;
                    found.is_inherited = stack.get_field(-1, root)? != ffi::LUA_TNIL;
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
                return stack.help("set_local", || {
                    stack.push_token(scope);
                    stack.push_text(name).map(|()| stack.push_object(value))
                });
            }
            let scope = stack.push_token(scope);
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
            let value = stack.push_token(value);
            let (mut tag, mut base) = (0, 0);
            stack.push_globals();
            let sort = match stack.type_at(value) {
                ffi::LUA_TTABLE if stack.same(value, -1) => Sort::Foreign,
                ffi::LUA_TTABLE if stack.kind(value).is_none() => Sort::Table,
                ffi::LUA_TTABLE if stack.is_subclass(value) => {
                    stack.push_meta(value, Meta::Parent);
                    (tag, base) = (hash_of(stack.name_of_type(value)), stack.address(value + 2));
                    Sort::Class
                }
                ffi::LUA_TFUNCTION if stack.is_lua_function(value) => {
                    stack.help("code_of", || {
                        stack.push_copy(value);
                        Ok(())
                    })?;
                    tag = stack.int(-1).unwrap_or_default().cast_unsigned();
                    Sort::Function
                }
                ffi::LUA_TTABLE | ffi::LUA_TLIGHTUSERDATA => Sort::Foreign,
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
            let mut table = stack.push_token(container);
            if stack.type_at(table) == ffi::LUA_TFUNCTION {
                stack.help("captured", || {
                    stack.push_copy(table);
                    Ok(())
                })?;
                table += 1;
            }
            let count = stack.count_elements(table);
            for at in 1..=count {
                stack.raw_get_at(table, position(at));
                visit(None, stack.input(table + 1))?;
                stack.set_top(table);
            }
            stack.push_nil();
            while stack.next(table)? {
                if !stack
                    .int(table + 1)
                    .is_some_and(|it| (1..=position(count)).contains(&it))
                {
                    visit(Some(stack.input(table + 1)), stack.input(table + 2))?;
                }
                stack.set_top(table + 1);
            }
            if stack.kind(table).is_none() && stack.push_metatable(table) {
                stack.push_static(&METATABLE);
                visit(Some(stack.input(table + 2)), stack.input(table + 1))?;
            }
            Ok(())
        })
    }

    fn entry(&self, container: Token, key: &str) -> Result<Option<Object>> {
        self.with(|stack| {
            let owner = stack.push_token(container);
            match stack.kind(owner) {
                Some(Kind::Type) => _ = stack.push_meta(owner, Meta::Members),
                Some(Kind::Held)
                    if self.vault.link(stack.token(owner), |it| it.is_home()) == Some(true) =>
                {
                    stack.push_user_value(owner, MEMBERS);
                }
                _ => {}
            }
            if stack.type_at(-1) != ffi::LUA_TTABLE {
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
            let owner = stack.push_token(container);
            key.emit(stack.out())?;
            stack.push_object(value);
            let all = [owner, owner + 1, owner + 2];
            if stack.type_at(owner) == ffi::LUA_TFUNCTION {
                stack.help("set_captured", || {
                    all.iter().for_each(|&it| stack.push_copy(it));
                    Ok(())
                })
            } else if stack.kind(owner).is_some() {
                // A class checks what it is given, and prepares for metamethods.
                stack.push_accessor();
                stack.call_at(owner + 3, &all, 0)
            } else if stack.address(owner + 1) == (&raw const METATABLE).addr() {
                if matches!(stack.type_at(-1), ffi::LUA_TNIL | ffi::LUA_TTABLE) {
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
            let table = stack.push_token(container);
            for at in 0..stack.count_elements(table).max(items.len()) {
                stack.push_object(items.get(at));
                stack.raw_set_at(table, position(at + 1))?;
            }
            stack.pin_top()
        })
    }

    fn begin_reload(&self, old: Token, new: Token) -> Result<Object> {
        self.with(|stack| {
            stack.help("begin_reload", || {
                stack.push_root(old).and(stack.push_root(new))
            })?;
            stack.pin_top()
        })
    }

    fn addresses(&self, reload: Token) -> Result<Vec<usize>> {
        self.with(|stack| {
            stack.push_table()?;
            stack.help("census", || stack.push_root(reload))?;
            stack.raw_set_at(-2, 1)?;
            stack.gather(1, |value, _| stack.address(value))
        })
    }

    fn patch(&self, reload: Token, scopes: &[Token], pairs: &[(usize, usize)]) -> Result<Patched> {
        self.with(|stack| {
            stack.help("patch", || {
                stack.push_token(reload);
                stack.push_table()?;
                for (&scope, at) in scopes.iter().zip(1..) {
                    stack.push_token(scope);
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
            stack.help("end_reload", || {
                stack.push_token(reload);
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
