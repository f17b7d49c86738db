//! Instances: their script fields, their methods and `this.base`.

use std::rc::Rc;

use rhai::{Dynamic, FnPtr};

use super::class::Subclass;
use super::member::Name;
use crate::backend::Backend;
use crate::binding::{Class, Field, Function, Native};
use crate::handle::{Raw, SlotMask, State, WeakRaw};
use crate::rhai::eval::Values;
use crate::rhai::input::{Held, with_args};
use crate::rhai::registry::{Entry, Fields, ScriptHalf, Stored};
use crate::rhai::value::Kind;
use crate::rhai::vm::Runtime;
use crate::rhai::{Outcome, RHAI, RawArgs};
use crate::{Error, ErrorKind, Result};

/// A native member of a class or record.
#[derive(Clone, Copy)]
pub(crate) enum Member {
    Field(&'static Field),
    Method(&'static Function),
}

impl Member {
    pub fn among(
        fields: &'static [Field],
        methods: &'static [Function],
        name: &str,
    ) -> Option<Self> {
        let field = fields.iter().find(|it| it.about.name.is(name, RHAI));
        let method = || methods.iter().find(|it| it.about.name.is(name, RHAI));
        (field.map(Self::Field)).or_else(|| method().map(Self::Method))
    }

    pub fn of_class(class: &'static Class, name: &str) -> Option<Self> {
        let mut classes = class.lineage().iter();
        classes.find_map(|it| Self::among(it.fields, it.methods, name))
    }

    #[inline]
    pub fn of_object(object: &Raw, name: &Name) -> Option<Self> {
        let class = object.class()?;
        name.member(std::ptr::from_ref(class).addr(), || {
            Self::of_class(class, &name.text)
        })
    }

    #[cold]
    pub fn not_called(function: &Function) -> Error {
        function.misuse("it is a method, so call it")
    }
}

/// Rejects a script member that could never be used: one named `base`, or data in place of a
/// method.
pub(crate) fn check_script_member(
    owner: &str,
    name: &str,
    hides: Option<Member>,
    value: &Stored,
) -> Result<()> {
    let is_method = name == "init" || matches!(hides, Some(Member::Method(_)));
    let why = match value {
        _ if name == "base" => "the name stands for the base class",
        Stored::Container(_) | Stored::Plain(_) if is_method => {
            "only a function can replace a method"
        }
        _ => return Ok(()),
    };
    let message = format_args!("{owner}.{name}: {why}");
    Err(Error::of(ErrorKind::Member, message))
}

/// A script method that is running, and the class in which `this.base` starts its lookups.
#[derive(Clone)]
pub(crate) struct Running {
    object: WeakRaw,
    pub base: Option<Rc<Subclass>>,
}

/// Takes a method off the list of running ones when it is dropped.
pub(crate) struct Finish<'a>(&'a Runtime);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        let _done = self.0.running.borrow_mut().pop();
    }
}

impl Runtime {
    /// The object's script half, if that is in this VM.
    #[inline]
    pub(crate) fn half_of(&self, object: &Raw) -> Option<Rc<ScriptHalf>> {
        self.half(object.owned_state(self.state.id)?)
    }

    pub(crate) fn add_half(
        &self,
        object: &Raw,
        class: Option<Rc<Subclass>>,
    ) -> Result<Rc<ScriptHalf>> {
        let mut overridden = object.class().map_or(SlotMask::ALL, Class::accessor_slots);
        for class in Subclass::lineage(class.as_ref()) {
            class.has_instances.set(true);
            overridden = overridden.union(class.overridden.get());
        }
        let half = Rc::new(ScriptHalf {
            class,
            fields: Fields::default(),
            object: object.downgrade(),
        });
        let entry = Entry::ScriptHalf(Rc::clone(&half));
        let token = self.registry.borrow_mut().insert(entry);
        object
            .own_state(&self.state.reference, token)
            .inspect_err(|_| self.release(token))?;
        object.set_overridable(overridden);
        Ok(half)
    }

    /// Finds a native member. An interface's attribute does not count if a script in this VM
    /// implements it.
    #[inline]
    pub(crate) fn native_member(&self, object: &Raw, name: &Name) -> Option<Member> {
        Member::of_object(object, name).filter(|member| {
            let scripted = || object.state() == State::Scripted && self.half_of(object).is_some();
            !(matches!(member, Member::Field(_)) && scripted())
        })
    }

    pub(crate) fn script_field(&self, object: &Raw, name: &Name) -> Option<Stored> {
        if let Some(Member::Field(_)) = self.native_member(object, name) {
            return None;
        }
        let own = self.half_of(object).and_then(|half| half.find(&name.text));
        own.or_else(|| self.added_to(object.class()?, &name.text))
    }

    /// Reads a native field or `base`.
    pub(crate) fn get_on_instance(&self, object: &Raw, name: &Name) -> Result<Option<Dynamic>> {
        match self.native_member(object, name) {
            Some(Member::Field(field)) => self
                .make(|out| field.get(&Native::Instance(object.keep()), out))
                .map(Some),
            Some(Member::Method(function)) => Err(Member::not_called(function)),
            None if name.text == "base" => Ok(Some(
                Kind::Base(object.clone(), self.base_of(object)).wrap(),
            )),
            None => object.check_usable().map(|()| None),
        }
    }

    pub(crate) fn set_on_instance(&self, object: &Raw, name: &Name, value: &Dynamic) -> Result<()> {
        let member = self.native_member(object, name);
        if let Some(Member::Field(field)) = member {
            let this = Native::Instance(object.keep());
            return field.set(&this, Held::new(value).input(), &self.state);
        }
        if object.is_gone() {
            object.check_usable()?;
        }
        let value = Stored::new(value);
        check_script_member(object.class_name(), &name.text, member, &value)?;
        let half = self
            .half_of(object)
            .map_or_else(|| self.add_half(object, None), Ok)?;
        let _old = half.set(&name.text, value);
        Ok(())
    }

    /// `this.base`, if `name` is `base`. No script field can have that name.
    #[inline(always)]
    pub(crate) fn base_named(&self, this: &Kind, name: &Name) -> Option<Kind> {
        match this {
            Kind::Instance(object) if name.is_base && Member::of_object(object, name).is_none() => {
                Some(Kind::Base(object.clone(), self.base_of(object)))
            }
            _ => None,
        }
    }

    pub(crate) fn base_of(&self, object: &Raw) -> Option<Rc<Subclass>> {
        let is_own = |it: &&Running| it.object.address() == object.address();
        match self.running.borrow().iter().rfind(is_own) {
            Some(running) => running.base.clone(),
            None => self.half_of(object)?.class.as_ref()?.parent.clone(),
        }
    }

    pub(crate) fn has_method(&self, object: &Raw, name: &Name) -> bool {
        name.text == "init"
            || matches!(Member::of_object(object, name), Some(Member::Method(_)))
            || matches!(self.script_field(object, name), Some(Stored::Function(_)))
    }

    /// Finds a script method, and the class that defines it. The class is `None` for an object's
    /// own method.
    #[inline]
    pub(crate) fn find_method<'a>(
        half: &'a ScriptHalf,
        name: &str,
    ) -> Option<(Rc<FnPtr>, Option<&'a Rc<Subclass>>)> {
        let own = half.fields.borrow().get(name).cloned();
        let inherited = || Subclass::find(half.class.as_ref(), name).map(|it| (it.0, Some(it.1)));
        match own.map(|it| (it, None)).or_else(inherited)? {
            (Stored::Function(function), owner) => Some((function, owner)),
            _ => None,
        }
    }

    /// Makes `this.base` in a closure mean what it did in the method that made the closure. Does
    /// nothing if the closure is itself running as a method of `this`.
    pub(crate) fn resume_method(
        &self,
        method: &Running,
        this: Option<&Dynamic>,
    ) -> Option<Finish<'_>> {
        let mut running = self.running.borrow_mut();
        let is_method = |kind: &Kind| match kind {
            Kind::Instance(object) => {
                (running.last()?.object.address() == object.address()).then_some(())
            }
            _ => None,
        };
        if this.and_then(|it| Kind::with(it, is_method)).is_some() {
            return None;
        }
        running.push(method.clone());
        Some(Finish(self))
    }

    /// Runs a script's method with `this.base` starting at `base`.
    pub(crate) fn run_method(
        &self,
        object: &Raw,
        function: &FnPtr,
        (owner, base): (Option<&Rc<Subclass>>, Option<&Rc<Subclass>>),
        name: &str,
        args: Values,
    ) -> Outcome {
        let base = owner.map_or(base, |owner| owner.parent.as_ref()).cloned();
        self.running.borrow_mut().push(Running {
            object: object.downgrade(),
            base,
        });
        let _finish = Finish(self);
        let class = || owner.map_or(object.class_name(), |it| &it.name);
        let label = || Some(format!("{}.{name}", class()));
        let mut this = Kind::Instance(object.clone()).wrap();
        self.invoke(function, Some(&mut this), args, label)
    }

    /// Calls the method that the script classes from `first` up define, if they do.
    pub(crate) fn call_in_class(
        &self,
        object: &Raw,
        first: Option<&Rc<Subclass>>,
        name: &str,
        args: &RawArgs<'_>,
    ) -> Outcome<Option<Dynamic>> {
        let Some((Stored::Function(function), owner)) = Subclass::find(first, name) else {
            return Ok(None);
        };
        self.run_method(object, &function, (Some(owner), None), name, values(args))
            .map(Some)
    }

    #[inline]
    pub(crate) fn call_on_instance(
        &self,
        object: &Raw,
        name: &Name,
        args: &RawArgs<'_>,
    ) -> Outcome<Option<Dynamic>> {
        if let Some(half) = self.half_of(object)
            && let Some((function, owner)) = Self::find_method(&half, &name.text)
        {
            let classes = (owner, half.class.as_ref());
            return self
                .run_method(object, &function, classes, &name.text, values(args))
                .map(Some);
        }
        self.call_on_base(object, None, name, args)
    }

    pub(crate) fn call_on_base(
        &self,
        object: &Raw,
        first: Option<&Rc<Subclass>>,
        name: &Name,
        args: &RawArgs<'_>,
    ) -> Outcome<Option<Dynamic>> {
        if let Some(result) = self.call_in_class(object, first, &name.text, args)? {
            return Ok(Some(result));
        }
        let this = Native::Instance(object.keep());
        Ok(Some(match Member::of_object(object, name) {
            Some(Member::Method(function)) => self.call_native(function, Some(&this), args)?,
            Some(Member::Field(field)) => return self.call_field(field, &this, args),
            None if name.text == "init" => self.init_native(object, args)?,
            None => match object
                .class()
                .and_then(|class| self.added_to(class, &name.text))
            {
                Some(Stored::Function(function)) => {
                    self.run_method(object, &function, (None, None), &name.text, values(args))?
                }
                _ => return Ok(None),
            },
        }))
    }

    #[inline]
    pub(crate) fn call_native(
        &self,
        function: &'static Function,
        this: Option<&Native<'_>>,
        args: &RawArgs<'_>,
    ) -> Result<Dynamic> {
        with_args(args, |args| self.make(|out| function.call(this, args, out)))
    }

    /// Calls the callback that a field holds.
    pub(crate) fn call_field(
        &self,
        field: &'static Field,
        this: &Native<'_>,
        args: &RawArgs<'_>,
    ) -> Outcome<Option<Dynamic>> {
        match self.make(|out| field.get(this, out))?.try_cast::<FnPtr>() {
            Some(function) => self
                .invoke(&function, None, values(args), || None)
                .map(Some),
            None => Ok(None),
        }
    }
}

fn values(args: &RawArgs<'_>) -> Values {
    args.iter().map(|it| Dynamic::clone(it)).collect()
}
