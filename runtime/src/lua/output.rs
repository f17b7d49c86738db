//! Making Lua values.

use std::any::Any;

use super::prelude::*;
use super::types::metatable::Builtin;
use crate::backend::Write;
use crate::binding::{BindingState, Callable, Cursor, Fill, Inline, Number, weight};
use crate::handle::Raw;

impl<'a> Write<'a> for LuaOut<'a> {
    #[inline(always)]
    fn vm(&self) -> Option<&'a BindingState> {
        Some(self.stack.state())
    }

    #[inline(always)]
    fn nil(self) -> Result<()> {
        self.stack.push_nil();
        Ok(())
    }

    #[inline(always)]
    fn bool(self, value: bool) -> Result<()> {
        self.stack.push_bool(value);
        Ok(())
    }

    #[inline(always)]
    fn int(self, value: i64) -> Result<()> {
        self.stack.push_int(value);
        Ok(())
    }

    fn big(self, value: u64) -> Result<()> {
        self.int(value.cast_signed())
    }

    #[inline(always)]
    fn float(self, value: f64) -> Result<()> {
        self.stack.push_float(value);
        Ok(())
    }

    fn text(self, value: &str) -> Result<()> {
        self.stack.push_text(value)
    }

    fn bytes(self, value: &[u8]) -> Result<()> {
        self.stack.push_bytes(value)
    }

    fn list(self, len: usize, fill: Fill<'_>) -> Result<()> {
        self.stack.push_list(len, fill)
    }

    fn numbers(self, all: &mut dyn ExactSizeIterator<Item = Number>) -> Result<()> {
        self.stack.push_numbers(all)
    }

    fn map(self, len: usize, fill: Fill<'_>) -> Result<()> {
        let stack = self.stack;
        stack.reserve(2)?;
        stack.push_sized_table(0, len)?;
        let table = stack.top();
        (0..len).try_for_each(|_| {
            fill(stack.out())?;
            fill(stack.out())?;
            stack.raw_set(table)
        })
    }

    fn set(self, len: usize, fill: Fill<'_>) -> Result<()> {
        let mut is_member = false;
        self.map(len, &mut |out| {
            is_member = !is_member;
            if is_member { fill(out) } else { out.bool(true) }
        })
    }

    fn several(self, len: usize, fill: Fill<'_>) -> Result<()> {
        if self.is_single() {
            return self.list(len, fill);
        }
        self.stack.reserve(len)?;
        (0..len).try_for_each(|_| fill(self.stack.out()))
    }

    #[inline(always)]
    fn nothing(self) -> Result<()> {
        if self.is_single() { self.nil() } else { Ok(()) }
    }

    fn instance(self, object: &Raw, class: &'static Class) -> Result<()> {
        self.stack.push_instance(object, class)
    }

    fn enumerator(self, enumeration: &'static Enumeration, number: i64) -> Result<()> {
        self.stack.push_enumerator(enumeration, number)
    }

    #[inline]
    fn inline(self, record: &'static Record, value: &dyn Any) -> Result<()> {
        match Inline::layout(record) {
            Some(_) => self.push_inline(record, value),
            None => self.view(View::copy_of(record.ty(), value)),
        }
    }

    fn view(self, view: View) -> Result<()> {
        let stack = self.stack;
        // Views of the same data share a userdata while a script holds it, so it works as a key.
        // Equal ids are one view in a VM, so that holds for them too.
        if !view.is_unique() && stack.push_carrier(&view) {
            return Ok(());
        }
        match view.record() {
            Some(record) => stack.push_metatable_for(Type::Record(record))?,
            None if view.is_sequence() => stack.push_builtin(Builtin::Sequence)?,
            None if view.is_map() => stack.push_builtin(Builtin::Map)?,
            None => return view.ty().emit(&*view.lock()?, stack.out()),
        }
        let owner = view.owner();
        if view.is_owned() {
            let weight = || view.lock().map_or(0, |it| weight::weight(view.ty(), &*it));
            stack.vm().limits.pressure.weigh(weight);
        }
        let mut own = NO_TOKEN;
        stack.push_findable_entry(owner.is_some().into(), |token| {
            own = token;
            Entry::View(view.clone())
        })?;
        // Allocating can run a finalizer, which may have asked for the same view.
        if view.carrier().get() != own && stack.push_carrier(&view) {
            stack.remove(-2);
            return Ok(());
        }
        view.carrier().set(own);
        if let Some(owner) = owner
            && let Some(class) = owner.class()
        {
            stack.push_instance(&owner, class)?;
            stack.set_user_value(-2, 1);
        }
        Ok(())
    }

    fn iterator(self, cursor: Cursor) -> Result<()> {
        self.stack.push_builtin(Builtin::Iterator)?;
        self.stack.push_entry(0, |_| Entry::Cursor(cursor))?;
        Ok(())
    }

    fn callable(self, callable: Callable) -> Result<()> {
        self.stack.push_builtin(Builtin::Callable)?;
        self.stack
            .push_findable_entry(0, |_| Entry::Callable(callable))
    }

    fn pinned(self, object: &Object) -> Result<()> {
        let foreign = || error!(Value, "this value belongs to another VM");
        let token = object.token_in(self.stack.state()).ok_or_else(foreign)?;
        self.stack.push_root(token);
        Ok(())
    }
}
