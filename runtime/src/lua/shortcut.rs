//! The commonest lookups, made in place where the [layout](super::layout) is known.
//!
//! `None` is never a verdict here. It sends the caller the long way, through the stack.

use std::ffi::c_int;

use super::gate::Kind;
use super::instance::MEMBERS;
use super::layout::{Table, Thread, Value};
use super::stack::Stack;
use super::types::Meta;
use super::vault::{Shelf, position};
use super::vm::Interpreter;
use crate::Result;
use crate::api::SlotRef;
use crate::convert::{Form, Glance};
use crate::handle::Inline;
use crate::script::Token;

/// What a script half has for a virtual method.
pub(super) enum Method {
    Native,
    Override { function: Value, receiver: Value },
}

/// A value, and the VM whose natives it may be one of.
#[derive(Clone, Copy)]
struct Seen<'a>(Value, &'a Interpreter);

impl Glance for Seen<'_> {
    #[inline(always)]
    fn as_bool(self) -> Option<bool> {
        self.0.bool()
    }

    #[inline(always)]
    fn as_int(self) -> Option<i64> {
        self.0.int()
    }

    #[inline(always)]
    fn as_float(self) -> Option<f64> {
        self.0.number()
    }

    #[inline(always)]
    fn as_struct<T: Clone + 'static>(self) -> Option<T> {
        self.1.inline_in(self.0)?.copy()
    }
}

impl Interpreter {
    /// The kind that a metatable marks its values as.
    #[inline(always)]
    pub(super) fn kind_under(&self, meta: Table) -> Option<Kind> {
        Kind::of_tag(meta.in_array(Kind::POSITION)?.pointer()?, self)
    }

    #[inline(always)]
    pub(super) fn inline_in(&self, value: Value) -> Option<Inline<'_>> {
        let userdata = value.userdata()?;
        let kind = self.kind_under(userdata.metatable()?)?;
        // SAFETY: `Out::inline` filled it before tagging it, and the caller holds it.
        (kind == Kind::Inline).then(|| unsafe { Inline::at(userdata.memory()) })
    }

    /// What a chain of `__index` tables has for `key`.
    #[inline(always)]
    pub(super) fn inherited_from(&self, table: Value, key: Value) -> Option<Value> {
        let (mut table, name) = (table.table()?, key.name()?);
        loop {
            if let Some(found) = table.get(name) {
                return Some(found);
            }
            let Some(meta) = table.metatable() else {
                return Some(Value::NIL);
            };
            table = meta.get(self.index_name.get()?)?.table()?;
        }
    }

    #[inline(always)]
    pub(super) fn on_shelf(&self, shelf: Shelf, key: usize) -> Option<Value> {
        self.shelves()
            .value(shelf as c_int)?
            .table()?
            .at(position(key))
    }

    #[inline(always)]
    pub(super) fn method_of(&self, half: Token, slot: SlotRef) -> Option<Method> {
        let receiver = self.on_shelf(Shelf::Wrappers, half)?;
        let (wrapper, name) = (
            receiver.userdata()?,
            self.on_shelf(Shelf::Names, slot.id + 1)?,
        );
        let function = self.inherited_from(wrapper.user_value(MEMBERS)?, name)?;
        if function.is_lua_function() {
            return Some(Method::Override { function, receiver });
        }
        let members = wrapper.metatable()?.in_array(Meta::Members as i64)?;
        let native = members.table()?.get(name.name()?)?;
        (native.c_closure()? == function.c_closure()?).then_some(Method::Native)
    }
}

impl Stack<'_> {
    #[inline(always)]
    pub fn direct(self) -> Option<Thread> {
        // SAFETY: a `Stack` may use the C API.
        unsafe { Thread::of(self.state) }
    }

    #[inline(always)]
    pub fn value(self, index: c_int) -> Option<Value> {
        self.direct()?.get(index)
    }

    /// Pushes what another function of this file gave.
    #[inline(always)]
    pub fn push_value(self, value: Value) {
        if let Some(thread) = self.direct() {
            thread.push(value);
        }
    }

    /// The elements of a table that is only an array of at most `bound` simple values.
    pub fn quick_items<K, T: Form<K>>(self, index: c_int, bound: usize) -> Option<Vec<T>> {
        let array = self.value(index)?.table()?.array()?;
        let len = Some(array.len()).filter(|&len| bound == 0 || len <= bound)?;
        let mut elements = Vec::new();
        elements.try_reserve_exact(len).ok()?;
        for value in array {
            elements.push(T::quick(Seen(value, self.vm))?);
        }
        Some(elements)
    }

    /// Finds the string that [`inherited_from`](Interpreter::inherited_from) needs.
    pub fn learn_index_name(self) -> Result<()> {
        // Lua never frees the names of metamethods.
        self.push_text("__index")?;
        self.vm.index_name.set(self.value(-1).and_then(Value::name));
        self.pop(1);
        Ok(())
    }
}
