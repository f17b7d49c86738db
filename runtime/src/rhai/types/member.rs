//! Properties, methods and indexing on native values.

use std::any::TypeId;
use std::cell::Cell;

use std::rc::Rc;

use rhai::{
    Dynamic, FuncRegistration, ImmutableString, Module, NativeCallContext, RhaiFunc, Shared,
};

use super::enumeration;
use super::instance::Member;
use crate::binding::{Field, Native, Op, RecordKind, Role};
use crate::rhai::current::native;
use crate::rhai::global_scope::SharedVariable;
use crate::rhai::input::Held;
use crate::rhai::registry::{Stored, same};
use crate::rhai::value::{Kind, NativeValue};
use crate::rhai::vm::Runtime;
use crate::rhai::{Outcome, RawArgs};
use crate::sys::thread::ThreadBound;
use crate::{Error, ErrorKind, Result};

/// Selects a part of a native value: `.name` or `[index]`.
#[derive(Clone, Copy)]
pub(crate) enum Key<'a> {
    Name(&'a Name),
    Index(&'a Dynamic),
}

impl Key<'_> {
    pub fn text(self) -> ImmutableString {
        match self {
            Self::Name(name) => name.text.clone(),
            Self::Index(index) => index.to_string().into(),
        }
    }
}

/// A part of a native value, for the rest of a chain to work on.
pub(crate) enum Lent {
    /// A native value, or a copy of anything else.
    Value(Dynamic),
    /// A script's own array or map, which can be changed in place.
    Variable(Rc<SharedVariable>),
    /// Like `Variable`, but it belongs to the object's class and not to the object.
    Inherited(Rc<SharedVariable>),
}

/// A member's name at one place in a script, with a cache of the last lookup.
pub(crate) struct Name {
    pub text: ImmutableString,
    pub is_base: bool,
    last: Cell<(usize, Option<Member>)>,
}

impl Name {
    pub fn new(text: impl Into<ImmutableString>) -> Self {
        let text = text.into();
        Self {
            is_base: text == "base",
            text,
            last: Cell::new((0, None)),
        }
    }

    /// Returns the cached member if `table` is the address of the last table searched, and else
    /// calls `find`.
    #[inline]
    pub fn member(&self, table: usize, find: impl FnOnce() -> Option<Member>) -> Option<Member> {
        if self.last.get().0 != table {
            self.last.set((table, find()));
        }
        self.last.get().1
    }
}

/// One way to use a member's name: as a property (`None`), or as a method with this many arguments.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct MemberUse(pub ImmutableString, pub Option<usize>);

type MemberFn = fn(&Runtime, &Name, &mut RawArgs<'_>) -> Outcome;

/// Registers a function of a native value and `extra` arguments of any type.
pub(crate) fn register(
    module: &mut Module,
    function: &str,
    name: &str,
    extra: usize,
    body: MemberFn,
) {
    let name = ThreadBound::new(Name::new(name));
    let call = move |_: Option<NativeCallContext<'_>>, given: &mut RawArgs<'_>| {
        let name = name
            .get()
            .ok_or("this function belongs to another thread")?;
        native(|vm| body(vm, name, given))
    };
    let mut types = vec![TypeId::of::<Dynamic>(); extra + 1];
    types[0] = TypeId::of::<NativeValue>();
    // `Pure` takes the receiver by value, so Rhai writes nothing back through the properties before
    // it.
    let call = RhaiFunc::Pure {
        func: Shared::new(call),
        has_context: false,
        is_pure: true,
        is_volatile: true,
    };
    FuncRegistration::new(function).set_into_module_raw(module, types, call);
}

impl MemberUse {
    /// Registers the member with Rhai, for scripts that the host runs with Rhai's own evaluator.
    pub fn register(&self, module: &mut Module) {
        let Self(name, arguments) = self;
        if let Some(count) = arguments {
            return register(module, name, name, *count, |vm, name, given| {
                let this = Kind::receiver(given[0])?;
                let result = vm.call_member(&this, name, &given[1..])?;
                result.ok_or_else(|| this.no_member(&name.text).into())
            });
        }
        let (getter, setter) = (format!("get${name}"), format!("set${name}"));
        register(module, &getter, name, 0, |vm, name, given| {
            Ok(vm.copy_part(&Kind::receiver(given[0])?, Key::Name(name))?)
        });
        register(module, &setter, name, 1, |vm, name, given| {
            vm.set_or_write_back(&Kind::receiver(given[0])?, Key::Name(name), given[1])
        });
    }
}

/// Registers indexing, for scripts that the host runs with Rhai's own evaluator. Rhai also falls
/// back on these for a property that has no accessor.
pub(crate) fn register_indexers(module: &mut Module) {
    register(module, "index$get$", "", 1, |vm, _, given| {
        Ok(vm.copy_part(&Kind::receiver(given[0])?, Key::Index(given[1]))?)
    });
    register(module, "index$set$", "", 2, |vm, _, given| {
        vm.set_or_write_back(&Kind::receiver(given[0])?, Key::Index(given[1]), given[2])
    });
}

impl Runtime {
    fn stored_member(&self, this: &Kind, name: &Name) -> Option<Stored> {
        match this {
            Kind::Instance(object) | Kind::Base(object, _) => self.script_field(object, name),
            Kind::Type(ty) => self.script_member(ty, &name.text),
            _ => None,
        }
    }

    pub(crate) fn find_member(&self, this: &Kind, name: &Name) -> Result<Option<Dynamic>> {
        if let Some(stored) = self.stored_member(this, name) {
            let value = stored.copy().map_err(|error| error.at_name(&name.text))?;
            return Ok(Some(value));
        }
        match this {
            Kind::Instance(object) | Kind::Base(object, _) => self.get_on_instance(object, name),
            Kind::View(view, _) if view.is_sequence() => Self::get_on_sequence(view, &name.text),
            Kind::View(view, _) if view.is_map() => {
                self.get_item(view, &name.text.clone().into()).map(Some)
            }
            Kind::Struct(value) => self.get_on_record(&Native::Inline(value.get()), name),
            Kind::View(view, _) => self.get_on_record(&Native::View(view.clone()), name),
            Kind::Enumerator(ty, number) => Ok(enumeration::get(ty, *number, &name.text)),
            Kind::Type(ty) => self.get_on_type(ty, &name.text),
            Kind::Callable(_) | Kind::Cursor(_) | Kind::Closure(_) => Ok(None),
        }
    }

    /// The native field that `name` stands for, and what to read it from.
    #[inline(always)]
    pub(crate) fn field_of<'a>(
        &self,
        this: &'a Kind,
        name: &Name,
    ) -> Option<(&'static Field, Native<'a>)> {
        let native = this.native()?;
        let member = match this {
            Kind::Instance(object) | Kind::Base(object, _) => self.native_member(object, name),
            // Finding an enum's variant reads the value, which may run a getter.
            _ if native.record()?.kind != RecordKind::Struct => None,
            _ => Member::of_value(&native, name).ok()?,
        };
        match member? {
            Member::Field(field) => Some((field, native)),
            Member::Method(_) => None,
        }
    }

    #[inline]
    fn lend_member(&self, this: &Kind, name: &Name) -> Result<Lent> {
        if let Some((field, this)) = self.field_of(this, name) {
            return self.lend(|out| field.get(&this, out));
        }
        match (self.stored_member(this, name), this) {
            (Some(Stored::Container(variable)), Kind::Instance(object) | Kind::Base(object, _)) => {
                let half = self.half_of(object);
                if half.is_some_and(|it| it.fields.borrow().get(&name.text).is_some()) {
                    return Ok(Lent::Variable(variable));
                }
                let text = variable
                    .inspect(|it| it.is_string().then(|| it.clone()))
                    .flatten();
                Ok(text.map_or(Lent::Inherited(variable), Lent::Value))
            }
            (Some(Stored::Container(variable)), _) => Ok(Lent::Variable(variable)),
            (Some(other), _) => other.copy().map(Lent::Value),
            (None, Kind::View(view, _)) if view.is_map() => {
                self.lend_item(view, &name.text.clone().into())
            }
            (None, _) => match self.find_member(this, name)? {
                Some(value) => Ok(Lent::Value(value)),
                None => (self
                    .call_by_usual_name(this, &name.text, &[])?
                    .map(Lent::Value))
                .ok_or_else(|| this.no_member(&name.text)),
            },
        }
    }

    #[inline]
    pub(crate) fn lend_part(&self, this: &Kind, key: Key<'_>) -> Result<Lent> {
        match key {
            Key::Name(name) => self.lend_member(this, name),
            Key::Index(index) => self.lend_at(this, index),
        }
    }

    fn copy_part(&self, this: &Kind, key: Key<'_>) -> Result<Dynamic> {
        match self.lend_part(this, key)? {
            Lent::Value(value) => Ok(value),
            Lent::Variable(variable) | Lent::Inherited(variable) => {
                Stored::Container(variable).copy()
            }
        }
    }

    #[inline]
    pub(crate) fn set_part(&self, this: &Kind, key: Key<'_>, value: &Dynamic) -> Result<()> {
        match key {
            Key::Name(name) => self.set_member(this, name, value),
            Key::Index(index) => self.set_index(this, index, value),
        }
    }

    /// Sets a part for Rhai's own evaluator. That writes back every part that a chain went through,
    /// even a read-only one, so a failure is ignored if the value is unchanged.
    fn set_or_write_back(&self, this: &Kind, key: Key<'_>, value: &Dynamic) -> Outcome {
        match self.set_part(this, key, value) {
            Err(error) if !self.copy_part(this, key).is_ok_and(|old| same(&old, value)) => {
                Err(error.into())
            }
            _ => Ok(Dynamic::UNIT),
        }
    }

    /// Whether `name` is a field of `this` and not a method. A field may still hold a function.
    pub(crate) fn is_field(&self, this: &Kind, name: &Name) -> bool {
        match this {
            Kind::Instance(object) | Kind::Base(object, _) => !self.has_method(object, name),
            _ => matches!(
                this.native().map(|it| Member::of_value(&it, name)),
                Some(Ok(Some(Member::Field(_))))
            ),
        }
    }

    #[inline]
    pub(crate) fn set_member(&self, this: &Kind, name: &Name, value: &Dynamic) -> Result<()> {
        match self.field_of(this, name) {
            Some((field, this)) => field.set(&this, Held::new(value).input(), &self.state),
            None => self.set_other_member(this, name, value),
        }
    }

    #[inline(never)]
    fn set_other_member(&self, this: &Kind, name: &Name, value: &Dynamic) -> Result<()> {
        match this {
            Kind::Instance(object) | Kind::Base(object, _) => {
                self.set_on_instance(object, name, value)
            }
            Kind::View(view, _) if view.is_map() => {
                Self::set_item(view, &name.text.clone().into(), value)
            }
            Kind::View(view, _) if !view.is_sequence() => {
                self.set_on_record(&Native::View(view.clone()), name, value)
            }
            Kind::Struct(it) => self.set_on_record(&Native::Inline(it.get()), name, value),
            Kind::Type(ty) => self.set_on_type(ty, &name.text, value),
            _ => Err(Error::of(
                ErrorKind::Member,
                format_args!(
                    "{} has no member `{}` that can be set",
                    this.type_name(),
                    name.text
                ),
            )),
        }
    }

    fn lend_at(&self, this: &Kind, key: &Dynamic) -> Result<Lent> {
        if let Kind::View(view, _) = this
            && view.record().is_none()
        {
            return self.lend_item(view, key);
        }
        let key_in = Held::new(key);
        match (this.native(), key.as_immutable_string_ref()) {
            (native, Ok(name))
                if native
                    .as_ref()
                    .is_none_or(|it| !it.takes(Op::Index, key_in.input())) =>
            {
                self.lend_member(this, &Name::new(name.clone()))
            }
            (Some(native), _) => {
                self.lend(|out| native.operate(Op::Index, Some(key_in.input()), out))
            }
            (None, _) => Err(key_in.input().mismatch("a member's name")),
        }
    }

    fn set_index(&self, this: &Kind, key: &Dynamic, value: &Dynamic) -> Result<()> {
        let assign = this.native().and_then(|it| it.role(Role::Assign));
        let indexes = || {
            this.native()
                .is_some_and(|it| it.takes(Op::Index, Held::new(key).input()))
        };
        match (this, key.as_immutable_string_ref()) {
            (Kind::View(view, _), _) if view.record().is_none() => Self::set_item(view, key, value),
            (_, name) if assign.is_some_and(|it| name.is_err() || it.takes_text()) => {
                let args = [&mut key.clone(), &mut value.clone()];
                Ok(self.call_role(this, Role::Assign, &args).map(drop)?)
            }
            (_, Ok(name)) if !indexes() => self.set_member(this, &Name::new(name.clone()), value),
            _ => Err(Error::of(
                ErrorKind::Type,
                format_args!("{} cannot be written through an index", this.type_name()),
            )),
        }
    }

    /// Calls the receiver's method of this name, or the one whose role that name stands for.
    #[inline]
    pub(crate) fn call_member(
        &self,
        this: &Kind,
        name: &Name,
        args: &RawArgs<'_>,
    ) -> Outcome<Option<Dynamic>> {
        match self.call_own(this, name, args)? {
            None => self.call_by_usual_name(this, &name.text, args),
            result => Ok(result),
        }
    }

    /// Calls the receiver's own method of this name, if it has one.
    #[inline]
    pub(super) fn call_own(
        &self,
        this: &Kind,
        name: &Name,
        args: &RawArgs<'_>,
    ) -> Outcome<Option<Dynamic>> {
        match this {
            Kind::Instance(object) => self.call_on_instance(object, name, args),
            Kind::Base(object, first) => self.call_on_base(object, first.as_ref(), name, args),
            Kind::View(view, _) if view.record().is_none() => {
                Ok(self.call_on_view(view, &name.text, args)?)
            }
            Kind::Struct(value) => self.call_on_record(&Native::Inline(value.get()), name, args),
            Kind::View(view, _) => self.call_on_record(&Native::View(view.clone()), name, args),
            Kind::Enumerator(ty, number)
                if let Some(method) = ty.method(&name.text, crate::Language::Rhai) =>
            {
                let this = Native::Enumerator(ty, *number).into_receiver();
                Ok(Some(self.call_native(method, Some(&this), args)?))
            }
            Kind::Enumerator(ty, number) => Ok(enumeration::call(ty, *number, &name.text, args)?),
            Kind::Type(ty) => self.call_on_type(ty, &name.text, args),
            Kind::Callable(_) | Kind::Cursor(_) | Kind::Closure(_) => Ok(None),
        }
    }
}
