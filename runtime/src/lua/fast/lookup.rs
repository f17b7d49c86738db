//! Fast paths for finding objects, methods and overrides, and for reading arrays.

use super::layout::{Name, Table, Value};
use crate::binding::{Convert, FastRead, Inline, Override, Scalar, SlotRef, SlotRole};
use crate::handle::Keep;
use crate::lua::ffi::EntryData;
use crate::lua::prelude::*;
use crate::lua::types::class::has_native_member;
use crate::lua::types::instance::FIRST_SLOT;
use crate::sys::out_of_line;
use crate::vm::enter_fast;

/// Pointers to Lua objects that the private thread and its sealed tables keep alive until the VM closes.
#[derive(Default)]
pub(crate) struct LookupCache {
    fixed: Cell<Option<Fixed>>,
    /// The names of virtual methods, by slot id. Each is also a native member of its class.
    slot_names: RefCell<Vec<Option<Name>>>,
    /// The metatables of some inline structs, each beside its record's address.
    inline: [Cell<Option<(usize, Table)>>; 16],
    /// By a hash of a subclass's address, how many script fields its last instance started with.
    field_counts: [Cell<u8>; 32],
}

/// What never changes once the VM has started.
#[derive(Clone, Copy)]
struct Fixed {
    roots: Table,
    handler: Value,
}

impl LookupCache {
    #[inline(always)]
    fn place_for(&self, record: &Record) -> (usize, &Cell<Option<(usize, Table)>>) {
        let address = std::ptr::from_ref(record).addr();
        let hash = (address as u32).wrapping_mul(0x9e37_79b9) >> 28;
        (address, &self.inline[hash as usize])
    }
}

/// What a chain of `__index` tables has for `name`.
#[inline(always)]
pub(crate) fn inherited_from(table: Value, name: Name) -> Option<Value> {
    let mut table = table.table()?;
    loop {
        if let Some(found) = table.get(name) {
            return Some(found);
        }
        let Some(meta) = table.metatable() else {
            return Some(Value::NIL);
        };
        table = meta.in_array(Meta::Inherited as i64)?.table()?;
    }
}

/// What a script half has for a virtual method.
enum Resolved {
    Native,
    Override { function: Value, receiver: Value },
}

/// An element of a table that is on the stack.
#[derive(Clone, Copy)]
struct FastValue<'a>(Value, &'a Interpreter);

impl FastRead for FastValue<'_> {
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
        // SAFETY: `items_fast` keeps the value on the stack meanwhile.
        unsafe { self.1.inline_in(self.0) }?.copy()
    }
}

impl Interpreter {
    /// The kind that a metatable marks its values as.
    #[inline(always)]
    pub(crate) fn kind_under(&self, meta: Table) -> Option<Kind> {
        Kind::of_tag(meta.in_array(Kind::POSITION)?.pointer()?, self)
    }

    /// # Safety
    /// Lua must keep `value` alive while the result is used.
    #[inline(always)]
    pub unsafe fn inline_in(&self, value: Value) -> Option<Inline<'_>> {
        let userdata = value.userdata()?;
        let kind = self.kind_under(userdata.metatable()?)?;
        // SAFETY: `push_inline` filled it before tagging it, and the caller holds it.
        (kind == Kind::Inline).then(|| unsafe { Inline::at(userdata.memory()) })
    }

    /// Finds what a script half has for the slot with this id.
    ///
    /// # Safety
    /// The Lua must be open and locked, and no script may run before the result is used.
    #[inline(always)]
    unsafe fn resolve(&self, half: Token, slot: usize) -> Option<Resolved> {
        let fixed = self.lookups.fixed.get()?;
        // Rust holds the object, so its wrapper is among the roots, which are one array.
        let receiver = fixed.roots.in_array(position(half))?;
        let wrapper = receiver.userdata()?;
        // SAFETY: nothing else runs while the reference exists.
        let names = unsafe { self.lookups.slot_names.try_borrow_unguarded() }.ok()?;
        let name = (*names.get(slot)?)?;
        let mut table = wrapper.user_value(MEMBERS)?.table()?;
        // The last table has the members of the native class, which scripts cannot replace.
        while let Some(meta) = table.metatable() {
            if let Some(function) = table.get(name) {
                let found = Resolved::Override { function, receiver };
                return function.is_lua_function().then_some(found);
            }
            table = meta.in_array(Meta::Inherited as i64)?.table()?;
        }
        Some(Resolved::Native)
    }

    /// Calls a script's override of a virtual method. `Ok(false)` means that it has none.
    #[inline(always)]
    pub fn run_override_fast(
        self: Rc<Self>,
        half: Token,
        slot: usize,
        call: &mut Override<'_, '_>,
    ) -> Result<bool> {
        let is_ready = !SEND && self.lua.is_open() && !self.lifted.get();
        // SAFETY: the Lua is open, without `send` it needs no lock, and the result is used at once.
        unsafe {
            match is_ready.then(|| self.resolve(half, slot)).flatten() {
                Some(Resolved::Native) => Ok(false),
                Some(Resolved::Override { function, receiver }) => {
                    self.enter_override(function, receiver, call)
                }
                None => {
                    std::hint::cold_path();
                    call.run_slow()
                }
            }
        }
    }

    /// # Safety
    /// Both values must have just come from `resolve`.
    #[inline(never)]
    unsafe fn enter_override(
        self: Rc<Self>,
        function: Value,
        receiver: Value,
        call: &mut Override<'_, '_>,
    ) -> Result<bool> {
        let handler = self.lookups.fixed.get().map(|it| it.handler);
        let outcome = handler.and_then(
            #[inline(always)]
            |handler| {
                enter_fast(
                    &self,
                    #[inline(always)]
                    // SAFETY: entering runs no script.
                    || unsafe { self.call_resolved([handler, function, receiver], call) },
                )
            },
        );
        match outcome {
            Some(outcome) => outcome.map(|()| true).map_err(|error| call.failed(error)),
            None => call.run_slow(),
        }
    }

    /// # Safety
    /// `values` must be the message handler, and what `resolve` has just found.
    #[inline(always)]
    unsafe fn call_resolved(&self, values: [Value; 3], call: &mut Override<'_, '_>) -> Result<()> {
        // SAFETY: `reserve` makes room. It runs no finalizer, so the three values stay alive.
        unsafe {
            let stack = Stack::new(self, self.running_thread());
            stack.reserve(0)?;
            let restore = Restore(stack, stack.top());
            stack.push_value(values[0]);
            stack.push_value(values[1]);
            stack.push_value(values[2]);
            let ([only], ..=1) = (call.args, call.results.len()) else {
                return out_of_line(|| stack.call_with(restore.1 + 1, call.args, call.results));
            };
            // The commonest case, as in `update(seconds)`.
            // It pushes one value, under rule 1 in the docs of `ffi`.
            stack.push_argument(*only)?;
            let results = call.results.len() as c_int;
            stack.call_unchecked(restore.1 + 1, 2, results)?;
            if let [result] = call.results {
                result.accept(stack.input(restore.1 + 2))?;
            }
            std::mem::forget(restore);
            stack.direct().inspect(|it| it.pop(1 + results));
        }
        Ok(())
    }
}

impl<'a> Stack<'a> {
    /// # Safety
    /// The result, and whatever is read from it, may be used only while Lua keeps it alive.
    #[inline(always)]
    pub unsafe fn value(self, index: c_int) -> Option<Value> {
        // SAFETY: promised by the caller.
        unsafe { self.direct()?.get(index) }
    }

    /// # Safety
    /// As for [`value`](Self::value).
    #[inline(always)]
    pub unsafe fn registry_value(self, table: RegistryTable, key: usize) -> Option<Value> {
        // SAFETY: promised by the caller, and the private stack is only read.
        let table = unsafe { self.tables().value(table as c_int) }?;
        table.table()?.at(position(key))
    }

    #[inline(always)]
    pub fn bool_fast(self, index: c_int) -> Option<bool> {
        // SAFETY: the value is used at once.
        unsafe { self.value(index) }?.bool()
    }

    /// Pushes what a value's metatable has at a position of its array, and returns its type.
    #[inline(always)]
    pub fn push_from_metatable_fast(self, index: c_int, position: i64) -> Option<c_int> {
        self.direct().filter(|it| it.room() > 0)?;
        // SAFETY: there is room, and the value keeps its metatable alive.
        unsafe {
            let found = self.value(index)?.metatable()??.in_array(position)?;
            self.push_value(found);
            Some(found.kind())
        }
    }

    /// The fast path of [`inherited`](Self::inherited).
    #[inline(always)]
    pub fn inherited_fast(self, table: c_int) -> Option<c_int> {
        // SAFETY: nothing runs before the value that is found is on the stack.
        unsafe {
            let name = self.value(-1)?.name()?;
            let found = inherited_from(self.value(table)?, name)?;
            self.direct()?.set(-1, found).map(|()| found.kind())
        }
    }

    /// # Safety
    /// There must be room, and `value` must be alive in this Lua.
    #[inline(always)]
    pub unsafe fn push_value(self, value: Value) {
        // SAFETY: promised by the caller.
        self.direct().inspect(|it| unsafe { it.push(value) });
    }

    /// The object in a wrapper, unless the collector has marked the wrapper for finalization.
    #[inline(always)]
    pub fn instance(self, index: c_int) -> Option<Keep> {
        // SAFETY: the value is used at once.
        let wrapper = unsafe { self.value(index) }?.userdata()?;
        if self.vm().kind_under(wrapper.metatable()?)? != Kind::Entry {
            return None;
        }
        // SAFETY: this is the kind's payload, and only an open VM has a stack.
        let (token, object) = unsafe {
            let data = wrapper.memory().cast::<EntryData>().read();
            (data.token, data.object()?)
        };
        let is_safe =
            object.is_rooted() != Some(false) || out_of_line(move || self.is_cached(token));
        is_safe.then_some(object)
    }

    /// The elements of a table that is only an array of at most `bound` simple values.
    pub fn items_fast<K, T: Convert<K>>(self, index: c_int, bound: usize) -> Option<Vec<T>> {
        self.reserve(1).ok()?;
        // SAFETY: the table is on the stack.
        let table = unsafe { self.value(index) }?.table();
        let table = table.filter(|it| it.metatable().is_none())?;
        // SAFETY: no script runs while either result of this is in use.
        let array = || unsafe { table.array() };
        let len = Some(array()?.len()).filter(|&len| bound == 0 || len <= bound)?;
        crate::sys::allocator::ensure_room(len.saturating_mul(size_of::<T>())).ok()?;
        let mut elements = Vec::new();
        elements.try_reserve_exact(len).ok()?;
        let places = &mut elements.spare_capacity_mut()[..len];
        if Scalar::is::<T>() {
            for (place, value) in places.iter_mut().zip(array()?) {
                place.write(T::read_fast(FastValue(value, self.vm()))?);
            }
        } else {
            // A struct's `Clone` may run a script that changes the table, so each element is found
            // afresh, and the stack holds it.
            for (place, at) in places.iter_mut().zip(1..) {
                let value = table.at(at)?;
                // SAFETY: room was reserved, and the table holds the value.
                unsafe { self.push_value(value) };
                let element = T::read_fast(FastValue(value, self.vm()));
                self.pop(1);
                place.write(element?);
            }
        }
        // SAFETY: all `len` elements have been written.
        unsafe { elements.set_len(len) };
        Some(elements)
    }

    /// The metatable of an inline struct whose type has been set up.
    #[inline(always)]
    pub(super) fn inline_metatable(self, record: &'static Record) -> Option<Value> {
        match self.vm().lookups.place_for(record) {
            (address, place) if place.get().is_some_and(|it| it.0 == address) => {
                Some(Value::of_table(place.get()?.1))
            }
            // SAFETY: the registry keeps the table alive.
            (address, _) => {
                unsafe { self.registry_value(Inlines, address) }.filter(|it| it.table().is_some())
            }
        }
    }

    /// Pushes the metatable of an inline struct.
    #[inline(always)]
    pub fn push_inline_metatable(self, record: &'static Record) -> Result<()> {
        let (address, place) = self.vm().lookups.place_for(record);
        if let Some((_, table)) = place.get().filter(|it| it.0 == address)
            && self.direct().is_some_and(|it| it.room() > 0)
        {
            // SAFETY: there is room, and the registry keeps the table alive.
            unsafe { self.push_value(Value::of_table(table)) };
            return Ok(());
        }
        out_of_line(move || {
            if !self.fetch(Inlines, address) {
                self.push_metatable_for(Type::Record(record))?;
                self.pop(2);
                assert!(self.fetch(Inlines, address), "the struct can be inline");
            }
            // SAFETY: the registry keeps the table alive.
            let table = unsafe { self.value(-1) }.and_then(Value::table);
            place.set(table.map(|it| (address, it)));
            Ok(())
        })
    }

    /// Remembers where the string is that the registry has for a slot's name.
    pub fn cache_slot_name(self, slot: SlotRef) {
        let name = slot.slot.about.name.spelled(LUA);
        if slot.slot.role != SlotRole::Method || !has_native_member(slot.class, &name) {
            return;
        }
        let mut names = self.vm().lookups.slot_names.borrow_mut();
        if names.len() <= slot.id {
            names.resize(slot.id + 1, None);
        }
        // SAFETY: the registry keeps the string alive.
        names[slot.id] =
            unsafe { self.registry_value(Names, slot.id + FIRST_SLOT) }.and_then(Value::name);
    }

    /// Caches what never changes, once the registry tables exist.
    pub fn fill_lookup_cache(self) {
        // SAFETY: the private stack keeps both.
        let find = || unsafe {
            Some(Fixed {
                roots: self.tables().value(Roots as c_int)?.table()?,
                handler: self.tables().value(Handler as c_int)?,
            })
        };
        self.vm().lookups.fixed.set(find());
    }

    fn field_count_of(self, subclass: c_int) -> &'a Cell<u8> {
        // SAFETY: only the table's address is used.
        let address = unsafe { self.value(subclass) }
            .and_then(Value::table)
            .map_or(0, Table::address);
        &self.vm().lookups.field_counts[(address as u32).wrapping_mul(0x9e37_79b9) as usize >> 27]
    }

    /// How many script fields to make room for in a new instance of a subclass.
    #[inline]
    pub fn expected_fields(self, subclass: c_int) -> u8 {
        if self.direct().is_some() {
            self.field_count_of(subclass).get()
        } else {
            4
        }
    }

    /// Notes how many script fields a subclass's `init` has given an instance.
    #[inline]
    pub fn note_field_count(self, subclass: c_int, instance: c_int) {
        // SAFETY: the value is used at once.
        let count = || {
            Some(
                unsafe { self.value(instance) }?
                    .userdata()?
                    .user_value(MEMBERS)?
                    .table()?
                    .count_names(),
            )
        };
        count().inspect(|&it| {
            self.field_count_of(subclass)
                .set(it.try_into().unwrap_or(u8::MAX))
        });
    }
}
