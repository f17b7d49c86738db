//! The wrappers of objects, their script fields and their overrides.

use std::borrow::Cow;

use crate::binding::{SlotRef, SlotRole, weight};
use crate::handle::{Keep, Link, Raw, State};
use crate::lua::prelude::*;

/// The user value where a lookup starts: the script fields, or else the class's members.
pub(crate) const MEMBERS: c_int = 1;
/// The user value that is set only during a search for cycles.
pub(crate) const EDGES: c_int = 2;
/// The key of `init` in [`Names`].
const INIT: usize = 1;
/// The key there of the slot whose id is 0.
pub(crate) const FIRST_SLOT: usize = 2;

impl Stack<'_> {
    /// Pushes the object's one wrapper, made now if need be.
    #[inline]
    pub fn push_instance(self, object: &Raw, class: &'static Class) -> Result<()> {
        match self.push_wrapper(object)? {
            true => Ok(()),
            false => self.push_new_wrapper(object, class),
        }
    }

    /// Pushes the wrapper that the object has, or nothing if it needs a new one.
    #[inline]
    fn push_wrapper(self, object: &Raw) -> Result<bool> {
        let Some(token) = object.wrapper(self.state().id) else {
            return Ok(false);
        };
        if self.fetch(Wrappers, token) {
            return Ok(true);
        }
        self.pop(1);
        // The old wrapper awaits its finalizer. It can be replaced, unless it has the script half.
        if self.is_home(token) {
            return Err(finalized());
        }
        Ok(false)
    }

    /// How many user values the wrappers of a class have.
    pub fn user_values_of(self, class: &'static Class) -> u8 {
        EDGES as u8 + self.inline_fields(class).len() as u8
    }

    /// Makes the empty wrapper on top the script half of a new, uninitialised object.
    #[inline(always)]
    pub fn link_blank(self, class: &'static Class) -> Result<Keep> {
        // With no handle, the new wrapper is never rooted.
        let (object, vm) = (class.blank().into_keep(), &self.state().reference);
        self.weigh(&object);
        self.link_wrapper(|token| Some(Link::new_home(&object, vm, token)))?;
        Ok(object)
    }

    #[inline(always)]
    fn weigh(self, object: &Keep) {
        let pressure = &self.vm().limits.pressure;
        pressure
            .has_destructor
            .update(|it| it | object.needs_drop());
        pressure.weigh(|| weight::weight_of_object(object));
    }

    #[inline(never)]
    fn push_new_wrapper(self, object: &Raw, class: &'static Class) -> Result<()> {
        // Take our own reference: the caller's may be in a field that a finalizer overwrites.
        let object = object.keep();
        self.push_metatable_for(Type::Class(class))?;
        self.raw_get_at(-1, Meta::Members as i64);
        self.push_empty_wrapper(self.user_values_of(class))?;
        self.link_instance(&object)
    }

    /// Makes the empty wrapper on top the object's. If it has one already, that goes there instead.
    pub fn link_instance(self, object: &Keep) -> Result<()> {
        let (base, vm) = (self.top() - 1, &self.state().reference);
        self.weigh(object);
        // A finalizer, or the object's constructor, may have wrapped it meanwhile.
        let mut has_wrapper = Ok(false);
        let is_linked = self.link_wrapper(|token| {
            has_wrapper = self.push_wrapper(object);
            matches!(has_wrapper, Ok(false)).then(|| Link::new(object, vm, token))
        })?;
        if !is_linked {
            return has_wrapper.map(|_| self.keep_above(base));
        }
        if object.handle_count() > 0 || object.keep_count() > 2 {
            object.settle_roots();
        }
        object.anchor_wrappers();
        Ok(())
    }

    /// Whether this wrapper holds its object's script half.
    #[inline]
    pub fn is_home(self, token: Token) -> bool {
        let is_home = |it: &Entry| matches!(it, Entry::Instance(link) if link.is_home());
        self.vm().registry.peek(token, is_home)
    }

    /// Whether the wrapper is a script's implementation of an interface, in its own VM.
    pub fn is_scripted(self, token: Token) -> bool {
        self.vm().registry.link(token, |link| {
            link.is_home() && link.object().state() == State::Scripted
        }) == Some(true)
    }

    /// Caches a wrapper again that the collector had found dead, because a finalizer is using it.
    #[inline(never)]
    pub fn rescue(self, wrapper: c_int, token: Token, object: &Raw) -> Result<()> {
        if !self.is_cached(token) {
            self.store(Wrappers, token, wrapper)?;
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
        let object = self.vm().registry.object(token);
        let object = object.filter(|it| it.wrapper(self.state().id) == Some(token));
        let object = object.ok_or_else(finalized)?;
        self.rescue(wrapper, token, &object)?;
        if self.is_home(token) {
            self.pop(1);
            return Ok(());
        }
        let made = self.vm().registry.link(token, Link::make_home);
        made.ok_or_else(finalized)??;
        self.set_user_value(wrapper, MEMBERS);
        Ok(())
    }

    /// `__gc` of everything that has a token.
    pub fn finalize(self) -> Result<c_int> {
        // With neither a handle nor another wrapper, only the engine's own pointer could keep it.
        let may_stay = |it: &Keep| {
            it.handle_count() > 0
                || it.keep_count() > 2
                || it.state() == State::Shared
                || self.vm().has_finalizers.get()
        };
        match self.take_token(1, |it| !may_stay(it)) {
            Some(token) => self.release_token(token),
            None => self.finalize_or_rescue()?,
        }
        Ok(0)
    }

    #[inline(always)]
    fn release_token(self, token: Token) {
        if token != NO_TOKEN {
            self.uncache(token);
            drop(self.vm().registry.remove(token));
        }
    }

    #[inline(never)]
    fn finalize_or_rescue(self) -> Result<()> {
        let (token, mut outcome) = (self.token(1), Ok(()));
        if let Some(object) = self.vm().registry.object(token) {
            // The engine may have upgraded a weak pointer.
            object.anchor_wrappers();
            let needs_root =
                || self.vm().registry.link(token, |link| link.needs_root()) == Some(true);
            if self.vm().has_finalizers.get() && self.is_home(token) && !needs_root() {
                outcome = self.run_script_finalizer();
            }
            if needs_root() {
                self.finalize_again();
                return self.rescue(1, token, &object).and(outcome);
            }
        }
        self.release_token(self.take_token(1, |_| true).unwrap_or(NO_TOKEN));
        outcome
    }

    /// The end of `__index`, for a key that is no field, script field or method.
    pub fn read_missing(self, has_operators: bool) -> Result<()> {
        if (has_operators && self.subscript(&self.receiver()?)?) || !self.vm().has_fallbacks.get() {
            return Ok(());
        }
        self.run_script_index()
    }

    /// The slow path of `__newindex`.
    #[inline(never)]
    pub fn write_member(self, field: Option<&'static Field>) -> Result<()> {
        let this = self.receiver()?;
        match field {
            Some(field) => field.set(&this, self.input(3), self.state()),
            None => self.set_script_field(&this),
        }
    }

    fn set_script_field(self, this: &Native<'_>) -> Result<()> {
        if self.assign_subscript(this)? {
            return Ok(());
        }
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
        self.push_copy(3);
        let has_fallbacks = self.vm().has_fallbacks.get();
        if self.overwrite(fields) || (has_fallbacks && self.run_script_newindex()?) {
            return Ok(());
        }
        self.set_top(fields + 2);
        self.raw_set(fields)
    }

    /// Pushes the name of a subclass's constructor.
    #[inline]
    pub fn push_init_name(self) -> Result<()> {
        self.push_kept_name(INIT, || "init".into()).map(drop)
    }

    #[inline]
    fn push_slot_name(self, slot: SlotRef) -> Result<()> {
        if self.push_kept_name(slot.id + FIRST_SLOT, || slot.slot.about.name.spelled(LUA))? {
            self.cache_slot_name(slot);
        }
        Ok(())
    }

    /// Pushes a string that [`Names`] keeps, and returns whether it is new there.
    #[inline(always)]
    fn push_kept_name(self, key: usize, text: impl FnOnce() -> Cow<'static, str>) -> Result<bool> {
        if self.fetch(Names, key) {
            return Ok(false);
        }
        self.pop(1);
        self.push_text(&text())?;
        self.store(Names, key, -1).map(|()| true)
    }

    /// Pushes what `chain` has for a slot, and returns whether that is a script's rather than the
    /// native method. `native` is an instance of the class, or the metatable of those.
    #[inline]
    pub fn push_if_overridden(self, chain: c_int, native: c_int, slot: SlotRef) -> Result<bool> {
        self.push_slot_name(slot)?;
        if self.inherited(chain)? == api::LUA_TNIL {
            return Ok(false);
        }
        if self.is_lua_function(-1) {
            return Ok(true);
        }
        match self.type_at(native) {
            api::LUA_TTABLE => self.raw_get_at(native, Meta::Members as i64),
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
    pub fn push_script_half(self, half: Token) -> Result<c_int> {
        if !self.fetch(Wrappers, half) {
            return Err(finalized());
        }
        self.push_user_value(-1, MEMBERS);
        Ok(self.top())
    }

    /// Pushes the override of a method and its receiver, if there is one.
    #[inline]
    pub fn push_override(self, half: Token, slot: SlotRef) -> Result<bool> {
        let fields = self.push_script_half(half)?;
        let found = self.push_if_overridden(fields, fields - 1, slot)?;
        self.replace(fields);
        self.insert(fields - 1);
        Ok(found)
    }

    pub fn overrides(self, half: Token, slot: SlotRef) -> Result<bool> {
        match slot.slot.role {
            SlotRole::Method => self.push_override(half, slot),
            _ => Ok(self.is_scripted(half)),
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
        let fields = self.push_script_half(half)?;
        self.push_slot_name(slot)?;
        if let [value] = args {
            value.emit(self.out())?;
            self.raw_set(fields)?;
        } else if let [result] = results {
            self.inherited(fields)?;
            result.accept(self.input(fields + 1))?;
        }
        Ok(true)
    }
}
