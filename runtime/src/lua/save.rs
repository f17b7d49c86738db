//! Lua's part in saved games.

use std::ffi::c_int;

use super::ffi::registry::{Shelf, position};
use super::ffi::stack::Stack;
use super::ffi::version::ffi;
use super::types::instance::MEMBERS;
use super::types::metatable::Meta;
use super::vm::Interpreter;
use crate::backend::{Saves, Target, merged_keys};
use crate::binding::{Argument, Class, Sink};
use crate::handle::{Raw, Token};
use crate::{Error, ErrorKind, Object, Result};

impl Stack<'_> {
    /// Pushes a script half's fields.
    fn push_fields(self, half: Token) -> Result<c_int> {
        if !self.fetch(Shelf::Wrappers, half) {
            return Err(super::input::finalized());
        }
        self.push_user_value(-1, MEMBERS);
        Ok(self.top())
    }
}

impl Saves for Interpreter {
    fn identity(&self, pinned: Token) -> Result<usize> {
        self.with(|stack| {
            stack.fetch(Shelf::Roots, pinned);
            if stack.push_metatable(-1) {
                let message = "cannot save a table that has a metatable";
                return Err(Error::of(ErrorKind::Type, message));
            }
            Ok(stack.identity(-1).addr())
        })
    }

    fn describe(&self, half: Token, sink: &mut dyn Sink) -> Result<Option<usize>> {
        self.with(|stack| {
            let fields = stack.push_fields(half)?;
            // A copy, since the fields inherit from their class.
            stack.push_table()?;
            stack.push_nil();
            while stack.next(fields)? {
                stack.push_copy(-2);
                stack.insert(-2);
                stack.raw_set(fields + 1)?;
            }
            sink.accept(stack.input(fields + 1))?;
            stack.push_meta(fields, Meta::Parent);
            Ok(stack
                .is_subclass(stack.top())
                .then(|| stack.identity(-1).addr()))
        })
    }

    fn revive(&self, class: &'static Class, subclass: Option<Token>) -> Result<Raw> {
        self.with(|stack| {
            let object = class.blank();
            stack.push_instance(&object, class)?;
            let wrapper = stack.top();
            match subclass {
                Some(subclass) => _ = stack.fetch(Shelf::Roots, subclass),
                None => _ = stack.push_meta(wrapper, Meta::Parent),
            }
            stack.make_home(wrapper, stack.top()).map(|()| object)
        })
    }

    fn make_pinned(&self, value: &dyn Argument) -> Result<Object> {
        self.with(|stack| {
            value.emit(stack.out())?;
            stack.input(stack.top()).pin()
        })
    }

    fn put(&self, target: Target<'_>, value: &dyn Argument) -> Result<()> {
        self.with(|stack| {
            match target {
                Target::Field(half, _) => _ = stack.push_fields(half)?,
                Target::Entry(table, _) | Target::Element(table, _) => {
                    stack.fetch(Shelf::Roots, table);
                }
            }
            let table = stack.top();
            match target {
                Target::Field(_, key) | Target::Entry(_, key) => key.emit(stack.out())?,
                Target::Element(_, index) => stack.push_int(position(index + 1)),
            }
            stack.push_copy(-1);
            if stack.raw_get(table) != ffi::LUA_TNIL && matches!(target, Target::Entry(..)) {
                return Err(merged_keys(crate::Language::Lua));
            }
            stack.pop(1);
            value.emit(stack.out())?;
            stack.raw_set(table)
        })
    }
}
