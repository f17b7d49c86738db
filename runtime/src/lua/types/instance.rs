//! The wrappers of objects, their script fields and their overrides.

use std::ffi::c_int;

use super::metatable::{Meta, Type};
use crate::Result;
use crate::backend::Backend;
use crate::binding::{Argument, Class, Field, Native, Sink, SlotRef, SlotRole, weight};
use crate::handle::{Keep, Link, Raw, State, Token};
use crate::lua::LUA;
use crate::lua::ffi::registry::{Entry, NO_TOKEN, Shelf};
use crate::lua::ffi::stack::Stack;
use crate::lua::ffi::trampoline::{Kind, Lookup, upvalue};
use crate::lua::ffi::version::ffi;
use crate::lua::input::finalized;

/// The user value where a lookup starts: the script fields, or else the class's members.
pub(crate) const MEMBERS: c_int = 1;
/// The user value that is set only during a search for cycles.
pub(crate) const EDGES: c_int = 2;

impl Stack<'_> {
    /// Pushes the object's one wrapper, made now if need be.
    #[inline]
    pub fn push_instance(self, object: &Raw, class: &'static Class) -> Result<()> {
        if self.push_wrapper(object)? {
            Ok(())
        } else {
            self.push_new_wrapper(object, class)
        }
    }

    /// Pushes the wrapper that the object has, or nothing if it needs a new one.
    #[inline]
    fn push_wrapper(self, object: &Raw) -> Result<bool> {
        let Some(token) = object.wrapper(self.vm.state().id) else {
            return Ok(false);
        };
        if self.fetch(Shelf::Wrappers, token) {
            return Ok(true);
        }
        self.pop(1);
        // It awaits its finalizer. Another can take its place, unless it has the script half.
        if self.is_home(token) {
            Err(finalized())
        } else {
            Ok(false)
        }
    }

    fn push_new_wrapper(self, object: &Raw, class: &'static Class) -> Result<()> {
        // The caller's count may be in a field, which a finalizer could overwrite.
        let (object, base) = (object.clone(), self.top());
        self.vm
            .governing
            .scale
            .weigh(|| weight::weight_of_object(&object.keep()));
        self.push_metatable_for(Type::Class(class))?;
        let token = self.push_held(EDGES, |_| Entry::Empty)?;
        self.push_meta(-1, Meta::Members);
        self.set_user_value(-2, MEMBERS);
        self.store(Shelf::Wrappers, token, -1)?;
        // A finalizer may also have wrapped the object meanwhile.
        if self.push_wrapper(&object)? {
            self.keep_above(base);
        } else {
            let link = Link::new(&object, self.vm.rc(), token);
            self.vm.vault.swap(token, Entry::Instance(link));
            object.settle_roots();
            object.anchor_wrappers();
        }
        Ok(())
    }

    #[inline]
    fn is_home(self, token: Token) -> bool {
        self.vm.vault.peek(
            token,
            |entry| matches!(entry, Entry::Instance(link) if link.is_home()),
        )
    }

    /// Whether the wrapper is a script's implementation of an interface, in its own VM.
    fn is_scripted(self, token: Token) -> bool {
        self.vm.vault.link(token, |link| {
            link.is_home() && link.object().state() == State::Scripted
        }) == Some(true)
    }

    /// Takes back a wrapper that the collector had condemned, and that a finalizer is using.
    #[inline(never)]
    pub fn rescue(self, wrapper: c_int, token: Token, object: &Raw) -> Result<()> {
        if !self.vm.is_cached(token) {
            self.store(Shelf::Wrappers, token, wrapper)?;
            object.settle_roots();
        }
        Ok(())
    }

    /// Gives a wrapper script fields that inherit from the class at index `class`.
    pub fn make_home(self, wrapper: c_int, class: c_int) -> Result<()> {
        self.push_table()?;
        self.push_meta(class, Meta::Extra);
        self.set_metatable(-2);
        let token = self.token(wrapper);
        let object = self.vm.vault.link(token, |link| link.object().keep());
        let object = object
            .filter(|it| it.wrapper(self.vm.state().id) == Some(token))
            .ok_or_else(finalized)?;
        self.rescue(wrapper, token, &object)?;
        if self.is_home(token) {
            self.pop(1);
            return Ok(());
        }
        self.vm
            .vault
            .link(token, |link| link.make_home(self.vm.rc()))
            .ok_or_else(finalized)??;
        self.set_user_value(wrapper, MEMBERS);
        Ok(())
    }

    /// `__gc` of everything that has a token.
    pub fn finalize(self) -> Result<c_int> {
        let token = self.token(1);
        if token == NO_TOKEN {
            return Ok(0);
        }
        let object = self.vm.vault.link(token, |link| link.object().keep());
        if let Some(object) = &object {
            // The engine may have upgraded a weak pointer.
            object.anchor_wrappers();
        }
        let needs_root = || self.vm.vault.link(token, |link| link.needs_root()) == Some(true);
        let mut outcome = Ok(0);
        if self.vm.has_finalizers.get() && self.is_home(token) && !needs_root() {
            outcome = self.run_script_finalizer().map(|()| 0);
        }
        if let Some(object) = object.filter(|_| needs_root()) {
            // Setting the metatable again asks for another finalization.
            self.push_metatable(1);
            self.set_metatable(1);
            return self.rescue(1, token, &object).and(outcome);
        }
        self.set_token(1, NO_TOKEN);
        self.vm.uncache(token);
        drop(self.vm.vault.remove(token));
        outcome
    }

    pub fn define_instance_access(
        self,
        class: &'static Class,
        meta: c_int,
        fields: c_int,
    ) -> Result<()> {
        let is_interface = class.is_interface();
        let has_operators = class.lineage().iter().any(|it| !it.operators.is_empty());
        self.push_copy(fields);
        self.push_index(
            #[inline(always)]
            move |stack| match is_interface {
                true => Lookup::Open,
                false => stack.look_in_instance().unwrap_or(Lookup::Open),
            },
            #[inline(always)]
            move |stack, field| match stack.with_instance(field) {
                Some((field, object)) => object.as_native(
                    #[inline(always)]
                    |this| field.get(this, stack.out()),
                ),
                _ => stack.read_member(is_interface, has_operators),
            },
        )?;
        self.set_field(meta, "__index")?;
        self.push_copy(fields);
        self.push_function(
            1,
            #[inline(always)]
            move |stack| {
                let field = stack.native_field(is_interface);
                match stack.with_instance(field) {
                    Some((field, object)) => object.as_native(
                        #[inline(always)]
                        |this| field.set(this, stack.input(3), stack.vm.state()),
                    ),
                    _ => stack.write_member(field),
                }
                .map(|()| 0)
            },
        )?;
        self.set_field(meta, "__newindex")
    }

    /// Finds a field, or pushes what the instance's script fields and classes have.
    #[inline(always)]
    fn look_in_instance(self) -> Option<Lookup> {
        let (name, field) = self.look_in_type()?;
        if let Some(field) = field {
            return Some(self.settle(field));
        }
        let members = self.value(1)?.userdata()?.user_value(MEMBERS)?;
        let found = self.vm.inherited_from(members, name)?;
        // A name that nothing has may still be one for `operator[]`.
        if found.is_nil() {
            return None;
        }
        self.push_value(found);
        Some(Lookup::Done)
    }

    #[inline(always)]
    fn with_instance(self, field: Option<&'static Field>) -> Option<(&'static Field, Keep)> {
        Some((field?, self.instance(1)?))
    }

    #[inline(never)]
    fn read_member(self, is_interface: bool, has_operators: bool) -> Result<()> {
        if let Some(field) = self.native_field(is_interface) {
            return field.get(&self.receiver(Kind::Held)?, self.out());
        }
        self.push_user_value(1, MEMBERS);
        self.push_copy(2);
        if self.inherited(-2) != ffi::LUA_TNIL
            || (has_operators && self.subscript(&self.receiver(Kind::Held)?)?)
            || !self.vm.has_fallbacks.get()
        {
            return Ok(());
        }
        self.run_script_index()
    }

    #[inline(never)]
    fn write_member(self, field: Option<&'static Field>) -> Result<()> {
        let this = self.receiver(Kind::Held)?;
        match field {
            Some(field) => field.set(&this, self.input(3), self.vm.state()),
            None => self.set_script_field(&this),
        }
    }

    /// The field that the second argument names. An interface's are a script's own to provide.
    #[inline(always)]
    fn native_field(self, is_interface: bool) -> Option<&'static Field> {
        let field = self.look_up_field(upvalue(1))?;
        (!(is_interface && self.is_scripted(self.token(1)))).then_some(field)
    }

    fn set_script_field(self, this: &Native<'_>) -> Result<()> {
        self.refuse_subscript(this)?;
        if let Native::Instance(object) = this
            && object.is_gone()
        {
            object.check_usable()?;
        }
        if !self.is_home(self.token(1)) {
            self.push_meta(1, Meta::Parent);
            self.make_home(1, self.top())?;
        }
        self.push_user_value(1, MEMBERS);
        let fields = self.top();
        self.push_copy(2);
        let is_new = self.raw_get(fields) == ffi::LUA_TNIL;
        if is_new && self.vm.has_fallbacks.get() && self.run_script_newindex()? {
            return Ok(());
        }
        self.push_copy(2);
        self.push_copy(3);
        if is_new {
            return self.raw_set(fields);
        }
        self.overwrite(fields);
        Ok(())
    }

    #[inline]
    fn push_slot_name(self, slot: SlotRef) -> Result<()> {
        if self.fetch(Shelf::Names, slot.id + 1) {
            return Ok(());
        }
        self.pop(1);
        self.push_text(&slot.slot.about.name.spelled(LUA))?;
        self.store(Shelf::Names, slot.id + 1, -1)?;
        self.note_slot_name(slot);
        Ok(())
    }

    /// Pushes what `chain` has for a slot, and says whether that is a script's rather than the
    /// native method. `native` is an instance of the class, or the metatable of those.
    #[inline]
    pub fn push_if_overridden(self, chain: c_int, native: c_int, slot: SlotRef) -> Result<bool> {
        self.push_slot_name(slot)?;
        if self.inherited(chain) == ffi::LUA_TNIL {
            return Ok(false);
        }
        if self.is_lua_function(-1) {
            return Ok(true);
        }
        match self.type_at(native) {
            ffi::LUA_TTABLE => self.raw_get_at(native, Meta::Members as i64),
            _ => self.push_meta(native, Meta::Members),
        };
        self.push_slot_name(slot)?;
        self.raw_get(-2);
        let is_native = self.same(-1, -3);
        self.pop(2);
        Ok(!is_native)
    }

    /// Pushes a script half's wrapper, and above it its script fields.
    #[inline]
    fn push_half(self, half: Token) -> Result<c_int> {
        if !self.fetch(Shelf::Wrappers, half) {
            return Err(finalized());
        }
        self.push_user_value(-1, MEMBERS);
        Ok(self.top())
    }

    /// Pushes the override of a method and its receiver, if there is one.
    #[inline]
    pub fn push_override(self, half: Token, slot: SlotRef) -> Result<bool> {
        let fields = self.push_half(half)?;
        let found = self.push_if_overridden(fields, fields - 1, slot)?;
        self.replace(fields);
        self.insert(fields - 1);
        Ok(found)
    }

    pub fn overrides(self, half: Token, slot: SlotRef) -> Result<bool> {
        if slot.slot.role == SlotRole::Method {
            self.push_override(half, slot)
        } else {
            Ok(self.is_scripted(half))
        }
    }

    /// Reads or writes the script field that stands for an interface's attribute.
    pub fn access_attribute(
        self,
        half: Token,
        slot: SlotRef,
        args: &[&dyn Argument],
        results: &mut [&mut dyn Sink],
    ) -> Result<bool> {
        if !self.is_scripted(half) {
            return Ok(false);
        }
        let fields = self.push_half(half)?;
        self.push_slot_name(slot)?;
        if let [value] = args {
            value.emit(self.out())?;
            self.raw_set(fields)?;
        } else if let [result] = results {
            self.inherited(fields);
            result.accept(self.input(fields + 1))?;
        }
        Ok(true)
    }
}
