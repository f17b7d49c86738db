//! Calls from Rust: of functions, methods and overrides.

use smallvec::SmallVec;

use super::error;
use super::fast::free_list;
use super::fast::method_cache::Method;
use super::ffi::{descriptor, version};
use super::prelude::*;
use super::types::member;
use crate::backend::Callee;
use crate::binding::{
    Argument, Native, Number, Override, Plain, RootedHalf, Sink, SlotRef, SlotRole,
};
use crate::handle::State;

/// How a script's object provides a virtual member.
enum Lookup {
    /// Its class has it.
    InClass,
    /// The object has this function or value of its own.
    Own(Obj),
    /// It is an attribute that only a script field can hold, and none does yet.
    Unset,
    Native,
}

/// Whether `found` is the native entry of a virtual method, bound to `wrapper`.
#[inline(never)]
fn is_bound_native(found: &Obj, wrapper: &Obj, slot: SlotRef) -> bool {
    version::bound_method(found)
        .is_some_and(|[function, this]| this.is(wrapper) && member::is_native(&function, slot))
}

/// Fails for the result of a function with `yield` or `async`, whose body nothing would run.
#[inline(never)]
fn check_has_run(result: &Obj) -> Result<()> {
    if object::is_suspended(result) {
        glue::TASKS.call("refuse", std::slice::from_ref(result))?;
    }
    Ok(())
}

#[cold]
fn collected() -> Error {
    let message = "Python has already collected its script half";
    Error::of(ErrorKind::Gone, message)
}

impl Interp {
    /// The wrapper `half` and what it has for the slot with this id, if that is cached.
    #[inline(always)]
    pub(super) fn known_method(&self, half: RootedHalf<'_>, slot: usize) -> Option<(Obj, Method)> {
        if !self.is_ready() {
            std::hint::cold_path();
            return None;
        }
        let wrapper = object::rooted_half(self, half);
        let method = self.method_cache.recall(&wrapper, slot)?;
        Some((wrapper, method))
    }

    /// Calls the override that `known_method` has just found.
    #[inline(always)]
    pub(super) fn call_known(
        &self,
        function: Obj,
        wrapper: Obj,
        call: &mut Override<'_, '_>,
    ) -> Result<()> {
        let result = self.call_on(&function, wrapper, call.args)?;
        self.deliver(&result, call.results)
    }

    /// Converts what a script's function returned into Rust's results.
    #[inline(always)]
    pub(super) fn deliver(&self, result: &Obj, results: &mut [&mut dyn Sink]) -> Result<()> {
        match results {
            [] if result.is_none() => Ok(()),
            [] => check_has_run(result),
            _ => <dyn Sink>::unpack(self.input(result), results),
        }
    }

    /// Returns `None`, having run no script, for an override that does not exist.
    pub(super) fn invoke(&self, callee: Callee<'_>, args: &[&dyn Argument]) -> Result<Option<Obj>> {
        let (half, slot) = match callee {
            Callee::Override(half, slot) => (half, slot),
            Callee::Pinned(token) => {
                return self.call_function(&self.pinned(token)?, args).map(Some);
            }
            Callee::Method(token, name) => {
                let (this, name) = (self.pinned(token)?, self.text(name)?);
                return self.call_method(this, &name, args).map(Some);
            }
        };
        let wrapper = self.object(half).ok_or_else(collected)?;
        match self.method_cache.recall(&wrapper, slot.id) {
            Some(Method::Override(function)) => self.call_on(&function, wrapper, args).map(Some),
            Some(Method::Native) => Ok(None),
            None => self.look_up_and_invoke(wrapper, &slot, args),
        }
    }

    #[inline(never)]
    fn look_up_and_invoke(
        &self,
        wrapper: Obj,
        &slot: &SlotRef,
        args: &[&dyn Argument],
    ) -> Result<Option<Obj>> {
        if slot.slot.role != SlotRole::Method || !object::has_plain_lookup(&wrapper) {
            return self.invoke_slow(wrapper, slot, args);
        }
        let name = self.slot_name(slot)?;
        match version::method(&wrapper, &name) {
            Some((found, true)) => {
                let is_native = member::is_native(&found, slot);
                self.method_cache
                    .note(&wrapper, &name, slot.id, &found, is_native);
                (!is_native)
                    .then(|| self.call_on(&found, wrapper, args))
                    .transpose()
            }
            Some((found, false)) if is_bound_native(&found, &wrapper, slot) => Ok(None),
            Some((found, false)) => self.call_function(&found, args).map(Some),
            None => self.after_failed_lookup(&wrapper, slot),
        }
    }

    /// An object whose `__class__` has been changed may lack the method altogether.
    #[cold]
    #[inline(never)]
    fn after_failed_lookup(&self, wrapper: &Obj, slot: SlotRef) -> Result<Option<Obj>> {
        let failure = error::fetch();
        object::class_member(wrapper, &self.slot_name(slot)?).map_or(Ok(None), |_| Err(failure))
    }

    #[inline(never)]
    fn invoke_slow(
        &self,
        wrapper: Obj,
        slot: SlotRef,
        args: &[&dyn Argument],
    ) -> Result<Option<Obj>> {
        let name = self.slot_name(slot)?;
        Ok(match (slot.slot.role, self.find(&wrapper, &name, slot)?) {
            (_, Lookup::Native) | (SlotRole::Method | SlotRole::Getter, Lookup::Unset) => None,
            (SlotRole::Method, Lookup::InClass) => Some(self.call_method(wrapper, &name, args)?),
            (SlotRole::Method, Lookup::Own(function)) => Some(self.call_function(&function, args)?),
            (SlotRole::Getter, Lookup::Own(value)) => Some(value),
            (SlotRole::Getter, Lookup::InClass) => Some(object::get_attribute(&wrapper, &name)?),
            (SlotRole::Setter, _) => {
                let value =
                    self.make(|out| args.first().map_or(Ok(()), |value| value.emit(out)))?;
                object::set_attribute(&wrapper, &name, &value)?;
                Some(self.none())
            }
        })
    }

    #[inline(always)]
    fn argument(&self, argument: &dyn Argument) -> Result<Obj> {
        match argument.plain() {
            Plain::Number(Number::Float(it)) => {
                free_list::float(self.py, it).ok_or_else(error::fetch)
            }
            Plain::Number(Number::Int(it)) => object::int(self.py, it),
            Plain::Text(it) => self.text_cache.get(self.py, it),
            _ => self.other_argument(argument),
        }
    }

    #[inline(never)]
    fn other_argument(&self, argument: &dyn Argument) -> Result<Obj> {
        self.make_fast(|out| argument.emit(out))
    }

    #[inline(never)]
    fn arguments(&self, this: Option<Obj>, args: &[&dyn Argument]) -> Result<SmallVec<[Obj; 8]>> {
        let mut objects = SmallVec::new();
        objects.extend(this);
        for &argument in args {
            objects.push(self.argument(argument)?);
        }
        Ok(objects)
    }

    #[inline(always)]
    pub(super) fn call_by_token(
        &self,
        function: crate::handle::Token,
        args: &[&dyn Argument],
    ) -> Result<Obj> {
        self.call_objects(&self.pinned(function)?, args)
    }

    #[inline(never)]
    fn call_function(&self, function: &Obj, args: &[&dyn Argument]) -> Result<Obj> {
        self.call_objects(function, args)
    }

    #[inline(always)]
    fn call_objects(&self, function: &Obj, args: &[&dyn Argument]) -> Result<Obj> {
        match *args {
            [] => object::call(function, &[]),
            [a] => object::call(function, &[self.argument(a)?]),
            [a, b] => {
                let objects = [self.argument(a)?, self.argument(b)?];
                let result = object::call(function, &objects);
                // One by one, so that neither needs a call.
                let [_a, _b] = objects;
                result
            }
            _ => object::call(function, &self.arguments(None, args)?),
        }
    }

    /// Calls a function with `this` before its arguments.
    #[inline(always)]
    fn call_on(&self, function: &Obj, this: Obj, args: &[&dyn Argument]) -> Result<Obj> {
        match *args {
            [] => object::call(function, &[this]),
            [only] => {
                let objects = [this, self.argument(only)?];
                let result = object::call(function, &objects);
                let [_this, argument] = objects;
                free_list::release(argument);
                result
            }
            _ => self.call_with_several(function, this, args),
        }
    }

    #[inline(never)]
    fn call_with_several(&self, function: &Obj, this: Obj, args: &[&dyn Argument]) -> Result<Obj> {
        object::call(function, &self.arguments(Some(this), args)?)
    }

    #[inline(never)]
    fn call_method(&self, this: Obj, name: &Obj, args: &[&dyn Argument]) -> Result<Obj> {
        object::call_method(name, &self.arguments(Some(this), args)?)
    }

    #[inline(always)]
    fn slot_name(&self, slot: SlotRef) -> Result<Obj> {
        #[cold]
        #[inline(never)]
        fn first_use(vm: &Interp, slot: SlotRef) -> Result<Obj> {
            let name = object::name(&slot.slot.about.name.spelled(PYTHON))?;
            if vm.check_open().is_ok() {
                let names = &mut vm.held.borrow_mut().slot_names;
                names.resize(names.len().max(slot.id + 1), None);
                names[slot.id] = Some(name.clone());
            }
            Ok(name)
        }
        let known = self.held.borrow().slot_names.get(slot.id).cloned();
        known.flatten().map_or_else(|| first_use(self, slot), Ok)
    }

    /// Looks the member up each time, to see methods added later. CPython caches the lookup.
    #[inline]
    fn find(&self, wrapper: &Obj, name: &Obj, slot: SlotRef) -> Result<Lookup> {
        match object::class_member(wrapper, name) {
            Some(member)
                if slot.slot.role == SlotRole::Method && member::is_native(&member, slot) =>
            {
                Self::find_own_method(wrapper, name, &member)
            }
            Some(member)
                if slot.slot.role == SlotRole::Method || descriptor::of(&member).is_none() =>
            {
                Ok(Lookup::InClass)
            }
            _ => self.find_own_field(wrapper, name, slot),
        }
    }

    /// Asking for `__dict__` would make every later attribute access on the object slower.
    fn find_own_method(wrapper: &Obj, name: &Obj, native: &Obj) -> Result<Lookup> {
        let found = object::plain_attribute(wrapper, name).ok_or_else(error::fetch)?;
        match version::bound_method(&found) {
            Some([function, this]) if function.is(native) && this.is(wrapper) => Ok(Lookup::Native),
            _ => Ok(Lookup::Own(found)),
        }
    }

    fn find_own_field(&self, wrapper: &Obj, name: &Obj, slot: SlotRef) -> Result<Lookup> {
        if let Native::Instance(object) = self.this(wrapper)?
            && object.state() != State::Scripted
            && object
                .class()
                .is_some_and(|class| class.derives_from(slot.class))
        {
            return Ok(Lookup::Native);
        }
        Ok(
            object::entry_of(&object::own_fields(wrapper)?, name)
                .map_or(Lookup::Unset, Lookup::Own),
        )
    }

    pub(super) fn has_override(&self, wrapper: &Obj, slot: SlotRef) -> bool {
        match (self.slot_name(slot)).and_then(|name| self.find(wrapper, &name, slot)) {
            Ok(Lookup::Native) => false,
            Ok(Lookup::Unset) => slot.slot.role == SlotRole::Setter,
            _ => true,
        }
    }
}
