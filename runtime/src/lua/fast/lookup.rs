//! The commonest lookups, made in place where the [layout](super::layout) is known.
//!
//! `None` is never a verdict here. It sends the caller the long way, through the stack.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;

use super::layout::{Name, Table, Thread, Value};
use crate::Result;
use crate::binding::{Convert, FastRead, Inline, Record, Scalar, SlotRef, SlotRole};
use crate::handle::{Keep, Token};
use crate::lua::ffi::registry::{Shelf, position};
use crate::lua::ffi::stack::Stack;
use crate::lua::ffi::trampoline::{Kind, Lookup, upvalue};
use crate::lua::types::instance::MEMBERS;
use crate::lua::types::metatable::Meta;
use crate::lua::vm::Interpreter;

/// Things in Lua's memory that the shelves hold for as long as the gate is open.
#[derive(Default)]
pub(crate) struct Landmarks {
    fixed: Cell<Option<Fixed>>,
    /// Those of methods, by their slot's id.
    slot_names: RefCell<Vec<Option<Name>>>,
    /// The metatables of some inline structs, each beside its record's address.
    inline: [Cell<Option<(usize, Table)>>; 16],
}

#[derive(Clone, Copy)]
struct Fixed {
    index_name: Name,
    roots: Table,
    handler: Value,
}

impl Landmarks {
    #[inline(always)]
    fn place_for(&self, record: &Record) -> (usize, &Cell<Option<(usize, Table)>>) {
        let address = std::ptr::from_ref(record).addr();
        let hash = (address as u32).wrapping_mul(0x9e37_79b9) >> 28;
        (address, &self.inline[hash as usize])
    }
}

/// What a script half has for a virtual method.
pub(crate) enum Method {
    Native,
    /// The message handler, the function and its receiver.
    Override([Value; 3]),
}

/// A value, and the VM whose natives it may be one of.
#[derive(Clone, Copy)]
struct Seen<'a>(Value, &'a Interpreter);

impl FastRead for Seen<'_> {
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
    pub(crate) fn kind_under(&self, meta: Table) -> Option<Kind> {
        Kind::of_tag(meta.in_array(Kind::POSITION)?.pointer()?, self)
    }

    #[inline(always)]
    pub(crate) fn inline_in(&self, value: Value) -> Option<Inline<'_>> {
        let userdata = value.userdata()?;
        let kind = self.kind_under(userdata.metatable()?)?;
        // SAFETY: `Out::inline` filled it before tagging it, and the caller holds it.
        (kind == Kind::Inline).then(|| unsafe { Inline::at(userdata.memory()) })
    }

    /// What a chain of `__index` tables has for `name`.
    #[inline(always)]
    pub(crate) fn inherited_from(&self, table: Value, name: Name) -> Option<Value> {
        let mut table = table.table()?;
        loop {
            if let Some(found) = table.get(name) {
                return Some(found);
            }
            let Some(meta) = table.metatable() else {
                return Some(Value::NIL);
            };
            table = meta.get(self.landmarks.fixed.get()?.index_name)?.table()?;
        }
    }

    #[inline(always)]
    pub(crate) fn on_shelf(&self, shelf: Shelf, key: usize) -> Option<Value> {
        self.shelves()
            .value(shelf as c_int)?
            .table()?
            .at(position(key))
    }

    #[inline(never)]
    fn has_wrapper(&self, token: Token) -> bool {
        self.on_shelf(Shelf::Wrappers, token)
            .is_some_and(|it| !it.is_nil())
    }

    /// It needs mlua's lock, and the gate open.
    #[inline(always)]
    pub(crate) fn method_of(&self, half: Token, slot: usize) -> Option<Method> {
        let fixed = self.landmarks.fixed.get()?;
        // Rust holds the object, so its wrapper is among the roots, which are one array.
        let receiver = fixed.roots.in_array(position(half))?;
        let wrapper = receiver.userdata()?;
        // SAFETY: nothing else runs while the reference exists.
        let names = unsafe { self.landmarks.slot_names.try_borrow_unguarded() }.ok()?;
        let name = (*names.get(slot)?)?;
        let fields = wrapper.user_value(MEMBERS)?.table()?;
        let function = match fields.get(name) {
            Some(own) => own,
            None => {
                self.inherited_from(fields.metatable()?.in_array(Meta::Members as i64)?, name)?
            }
        };
        if function.is_lua_function() {
            return Some(Method::Override([fixed.handler, function, receiver]));
        }
        let members = wrapper.metatable()?.in_array(Meta::Members as i64)?;
        let native = members.table()?.get(name)?;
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

    /// The object in a wrapper, unless the wrapper may need rescuing.
    #[inline(always)]
    pub fn instance(self, index: c_int) -> Option<Keep> {
        let wrapper = self.value(index)?.userdata()?;
        if self.vm.kind_under(wrapper.metatable()?)? != Kind::Held {
            return None;
        }
        // SAFETY: `push_held` made it.
        let token = unsafe { wrapper.memory().cast::<Token>().read() };
        let object = self.vm.vault.object(token)?;
        let is_safe = object.is_rooted() != Some(false) || self.vm.has_wrapper(token);
        is_safe.then_some(object)
    }

    /// What the table of an `__index` function has for its second argument.
    #[inline(always)]
    pub fn look_in_type(self) -> Option<(Name, Option<Value>)> {
        let name = self.value(2)?.name()?;
        Some((name, self.value(upvalue(1))?.table()?.get(name)))
    }

    /// Pushes what [`look_in_type`](Self::look_in_type) found, unless it stands for a field.
    #[inline(always)]
    pub fn settle(self, found: Value) -> Lookup {
        match found.pointer() {
            // SAFETY: the caller found it in a table in which only `list_field` puts pointers.
            Some(field) => Lookup::Field(unsafe { &*field.cast() }),
            None => {
                self.push_value(found);
                Lookup::Done
            }
        }
    }

    /// The elements of a table that is only an array of at most `bound` simple values.
    pub fn items_fast<K, T: Convert<K>>(self, index: c_int, bound: usize) -> Option<Vec<T>> {
        let table = self
            .value(index)?
            .table()
            .filter(|it| it.metatable().is_none())?;
        let len = Some(table.array()?.len()).filter(|&len| bound == 0 || len <= bound)?;
        crate::sys::allocator::ensure_room(len.saturating_mul(size_of::<T>())).ok()?;
        let mut elements = Vec::new();
        elements.try_reserve_exact(len).ok()?;
        let places = &mut elements.spare_capacity_mut()[..len];
        if Scalar::is::<T>() {
            for (place, value) in places.iter_mut().zip(table.array()?) {
                place.write(T::read_fast(Seen(value, self.vm))?);
            }
        } else {
            // A struct's `Clone` may run a script that changes the table, so each element is found
            // afresh, and the stack holds it.
            for (place, at) in places.iter_mut().zip(1..) {
                let value = table.at(at)?;
                self.push_value(value);
                let element = T::read_fast(Seen(value, self.vm));
                self.pop(1);
                place.write(element?);
            }
        }
        // SAFETY: there was room for all of them. A quick type has no destructor to miss.
        unsafe { elements.set_len(len) };
        Some(elements)
    }

    /// Pushes the metatable of an inline struct, if it has been noted lately.
    #[inline(always)]
    pub fn push_noted_metatable(self, record: &Record) -> bool {
        let (address, place) = self.vm.landmarks.place_for(record);
        let noted = place.get().filter(|it| it.0 == address);
        noted
            .inspect(|it| self.push_value(Value::of_table(it.1)))
            .is_some()
    }

    /// Notes the metatable on top, which must be on a shelf for good.
    pub fn note_metatable(self, record: &Record) {
        let (address, place) = self.vm.landmarks.place_for(record);
        place.set(
            self.value(-1)
                .and_then(Value::table)
                .map(|it| (address, it)),
        );
    }

    /// Notes the name on top, which must be on a shelf for good.
    pub fn note_slot_name(self, slot: SlotRef) {
        if slot.slot.role != SlotRole::Method {
            return;
        }
        let mut names = self.vm.landmarks.slot_names.borrow_mut();
        if names.len() <= slot.id {
            names.resize(slot.id + 1, None);
        }
        names[slot.id] = self.value(-1).and_then(Value::name);
    }

    /// Notes the landmarks that never change, once the shelves are stocked.
    pub fn note_landmarks(self) -> Result<()> {
        // Lua never frees the names of metamethods.
        self.push_text("__index")?;
        let shelves = self.vm.shelves();
        let find = || {
            Some(Fixed {
                index_name: self.value(-1)?.name()?,
                roots: shelves.value(Shelf::Roots as c_int)?.table()?,
                handler: shelves.value(Shelf::Handler as c_int)?,
            })
        };
        self.vm.landmarks.fixed.set(find());
        self.pop(1);
        Ok(())
    }
}
