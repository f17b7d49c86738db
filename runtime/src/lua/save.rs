//! Lua's part in saved games.

use std::ffi::c_int;

use super::instance::MEMBERS;
use super::stack::Stack;
use super::types::{Meta, Type};
use super::vault::{Shelf, position};
use super::version::ffi;
use super::vm::Interpreter;
use crate::api::Class;
use crate::handle::Raw;
use crate::save::{Saves, Subclass, Target, displaced};
use crate::script::{Argument, Sink, Token};
use crate::{Error, ErrorKind, Object, Result};

impl Stack<'_> {
    /// Pushes the table of a class's subclasses by name. Its key is no table's address.
    pub fn push_subclasses(self, class: &'static Class) -> Result<c_int> {
        let key = Type::Class(class).key() + 1;
        if !self.fetch(Shelf::Types, key) {
            self.pop(1);
            self.push_table()?;
            self.store(Shelf::Types, key, -1)?;
        }
        Ok(self.top())
    }

    /// Keeps a subclass under its name, since a load may want it when no script still has it.
    pub fn name_subclass(self, class: &'static Class, name: &str, subclass: c_int) -> Result<()> {
        if class.is_saved() {
            let names = self.push_subclasses(class)?;
            self.push_copy(subclass);
            self.set_field(names, name)?;
            self.pop(1);
        }
        Ok(())
    }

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

    fn describe(&self, object: &Raw, half: Token, sink: &mut dyn Sink) -> Result<Option<Subclass>> {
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
            let subclass = stack.top();
            let Some(class) = object.class().filter(|_| stack.is_subclass(subclass)) else {
                return Ok(None);
            };
            let name = stack.name_of_type(subclass);
            stack.get_field(stack.push_subclasses(class)?, &name)?;
            match stack.same(-1, subclass) {
                true => Ok(Some(Subclass { name, module: None })),
                false => Err(displaced(&name)),
            }
        })
    }

    fn revive(&self, class: &'static Class, subclass: Option<&Subclass>) -> Result<Option<Raw>> {
        self.with(|stack| {
            let object = class.blank();
            stack.push_instance(&object, class)?;
            let wrapper = stack.top();
            let found = match subclass {
                Some(subclass) => stack.get_field(stack.push_subclasses(class)?, &subclass.name)?,
                None => stack.push_meta(wrapper, Meta::Parent),
            };
            if found == ffi::LUA_TNIL {
                return Ok(None);
            }
            stack.make_home(wrapper, stack.top()).map(|()| Some(object))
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
            value.emit(stack.out())?;
            stack.raw_set(table)
        })
    }
}
