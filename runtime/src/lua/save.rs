//! Lua's part in saved games.

use super::prelude::*;
use crate::backend::{Saves, Target, merged_keys};
use crate::handle::Raw;

impl Saves for Interpreter {
    fn identity(&self, pinned: Token) -> Result<usize> {
        self.with(|stack| {
            stack.push_root(pinned);
            if stack.push_metatable(-1) {
                return Err(error!(Type, "cannot save a table that has a metatable"));
            }
            Ok(stack.address(-1))
        })
    }

    fn describe(&self, half: Token, sink: &mut dyn Sink) -> Result<Option<usize>> {
        self.with(|stack| {
            let fields = stack.push_script_half(half)?;
            // A copy, since the fields inherit from their class.
            stack.push_table()?;
            stack.each_key(fields, |_| stack.set_under_key(fields + 1))?;
            sink.accept(stack.input(fields + 1))?;
            stack.push_meta(fields, Meta::Parent);
            Ok(stack.is_subclass(-1).then(|| stack.address(-1)))
        })
    }

    fn revive(&self, class: &'static Class, subclass: Option<Token>) -> Result<Raw> {
        self.with(|stack| {
            let object = class.blank();
            stack.push_instance(&object, class)?;
            let wrapper = stack.top();
            match subclass {
                Some(subclass) => _ = stack.push_root(subclass),
                None => _ = stack.push_meta(wrapper, Meta::Parent),
            }
            stack.make_home(wrapper, stack.top()).map(|()| object)
        })
    }

    fn make_pinned(&self, value: &dyn Argument) -> Result<Object> {
        self.with(|stack| value.emit(stack.out()).and_then(|()| stack.pin_top()))
    }

    fn put(&self, target: Target<'_>, value: &dyn Argument) -> Result<()> {
        self.with(|stack| {
            let table = match target {
                Target::Field(half, _) => stack.push_script_half(half)?,
                Target::Entry(table, _) | Target::Element(table, _) => stack.push_root(table),
            };
            match target {
                Target::Field(_, key) | Target::Entry(_, key) => key.emit(stack.out())?,
                Target::Element(_, index) => stack.push_int(position(index + 1)),
            }
            stack.push_copy(-1);
            if stack.raw_get(table) != api::LUA_TNIL && matches!(target, Target::Entry(..)) {
                return Err(merged_keys(Language::Lua));
            }
            stack.pop(1);
            value.emit(stack.out())?;
            stack.raw_set(table)
        })
    }
}
