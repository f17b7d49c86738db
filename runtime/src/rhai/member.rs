//! Properties, methods and indexing on native values.
//!
//! Each name that an API or a script uses is registered once, with `Dynamic` parameters, and
//! what it means is decided here from the receiver. Every such function takes its receiver by
//! value, so that Rhai writes nothing back through the properties that led to it. Only a getter,
//! after which Rhai never does, is spared the copy.

use std::any::TypeId;
use std::cell::Cell;

use rhai::{
    Dynamic, EvalAltResult, FuncRegistration, ImmutableString, Module, NativeCallContext, RhaiFunc,
    Shared,
};

use super::current::native;
use super::input::Held;
use super::instance::Member;
use super::store::{Stored, is_container, same};
use super::value::{Kind, Ours};
use super::vm::Runtime;
use super::{Given, Outcome, enumeration};
use crate::api::{Field, Op, RecordKind};
use crate::handle::thread::ThreadBound;
use crate::script::Native;
use crate::{Error, ErrorKind, Result};

/// Ends the accessor names of a property that more of a chain follows. For such a property,
/// Rhai calls the setter only to write back what the getter gave.
pub(super) const MID_CHAIN: char = '.';

/// A member's name, with what it meant last time.
pub(super) struct Name {
    pub text: ImmutableString,
    last: Cell<(usize, Option<Member>)>,
}

impl Name {
    pub fn new(text: impl Into<ImmutableString>) -> Self {
        Self {
            text: text.into(),
            last: Cell::new((0, None)),
        }
    }

    /// What `find` gives for the table at this address.
    #[inline]
    pub fn member(&self, table: usize, find: impl FnOnce() -> Option<Member>) -> Option<Member> {
        if self.last.get().0 != table {
            self.last.set((table, find()));
        }
        self.last.get().1
    }
}

/// A name as a script uses it: as a property, or as a method with so many arguments.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Usage(pub ImmutableString, pub Option<usize>);

type Body = fn(&Runtime, &NativeCallContext<'_>, &Name, &mut Given<'_>) -> Outcome;

/// Registers a function of a native value and `extra` arguments of any type.
pub(super) fn register(module: &mut Module, function: &str, name: &str, extra: usize, body: Body) {
    let name = ThreadBound::new(Name::new(name));
    let call = move |context: Option<NativeCallContext<'_>>, given: &mut Given<'_>| {
        native(|vm| match (&context, name.get()) {
            (Some(context), Some(name)) => body(vm, context, name, given),
            _ => Err("this function belongs to another thread".into()),
        })
    };
    let mut types = vec![TypeId::of::<Dynamic>(); extra + 1];
    types[0] = TypeId::of::<Ours>();
    let (func, has_context, is_pure, is_volatile) = (Shared::new(call), true, true, true);
    let call = if function.starts_with("get$") {
        RhaiFunc::Method {
            func,
            has_context,
            is_pure,
            is_volatile,
        }
    } else {
        RhaiFunc::Pure {
            func,
            has_context,
            is_pure,
            is_volatile,
        }
    };
    FuncRegistration::new(function).set_into_module_raw(module, types, call);
}

impl Usage {
    pub fn register(&self, module: &mut Module) {
        let Self(name, arguments) = self;
        if let Some(count) = arguments {
            return register(module, name, name, *count, Runtime::method);
        }
        register(
            module,
            &format!("get${name}"),
            name,
            0,
            |vm, context, name, given| {
                let lend = context.fn_name().ends_with(MID_CHAIN);
                Ok(vm.get_member(&Kind::receiver(given[0])?, name, lend)?)
            },
        );
        register(
            module,
            &format!("set${name}"),
            name,
            1,
            |vm, context, name, given| {
                let this = Kind::receiver(given[0])?;
                if context.fn_name().ends_with(MID_CHAIN) {
                    vm.write_back(&this, name, given[1])?;
                } else {
                    vm.set_member(&this, name, given[1])?;
                }
                Ok(Dynamic::UNIT)
            },
        );
    }
}

pub(super) fn register_indexers(module: &mut Module) {
    register(module, "index$get$", "", 1, |vm, _, _, given| {
        Ok(vm.get_index(&Kind::receiver(given[0])?, given[1])?)
    });
    register(module, "index$set$", "", 2, |vm, _, _, given| {
        let this = Kind::receiver(given[0])?;
        // A write-back cannot be told from an assignment here. It is no error if it changes nothing.
        let unchanged = || {
            vm.get_index(&this, given[1])
                .is_ok_and(|old| same(&old, given[2]))
        };
        match vm.set_index(&this, given[1], given[2]) {
            Err(error) if !unchanged() => Err(error.into()),
            _ => Ok(Dynamic::UNIT),
        }
    });
}

pub(super) fn is_not_found(error: &EvalAltResult, name: &str) -> bool {
    matches!(error, EvalAltResult::ErrorFunctionNotFound(signature, _) if signature.split(' ').next() == Some(name))
}

impl Runtime {
    fn stored_member(&self, this: &Kind, name: &Name) -> Option<Stored> {
        match this {
            Kind::Instance(object) | Kind::Base(object, _) => self.script_field(object, name),
            Kind::Type(ty) => self.script_member(ty, &name.text),
            _ => None,
        }
    }

    /// With `lend`, a script's array or map is given itself rather than a copy.
    pub(super) fn find_member(
        &self,
        this: &Kind,
        name: &Name,
        lend: bool,
    ) -> Result<Option<Dynamic>> {
        if let Some(stored) = self.stored_member(this, name) {
            let value = if lend { stored.lend() } else { stored.copy() };
            return value.map(Some).map_err(|error| error.at_name(&name.text));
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
            Kind::Callable(_) | Kind::Cursor(_) => Ok(None),
        }
    }

    /// The native field that `name` stands for, and what to read it from.
    #[inline(always)]
    pub(super) fn field_of<'a>(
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
    pub(super) fn get_member(&self, this: &Kind, name: &Name, lend: bool) -> Result<Dynamic> {
        if let Some((field, this)) = self.field_of(this, name) {
            return self.make(|out| field.get(&this, out));
        }
        self.find_member(this, name, lend)?
            .ok_or_else(|| this.no_member(&name.text))
    }

    #[inline]
    pub(super) fn set_member(&self, this: &Kind, name: &Name, value: &Dynamic) -> Result<()> {
        match self.field_of(this, name) {
            Some((field, this)) => field.set(&this, Held::new(value).input(), &self.shared),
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

    /// Stores a copy that the rest of a chain may have changed, such as a string or a blob.
    fn write_back(&self, this: &Kind, name: &Name, value: &Dynamic) -> Result<()> {
        let was_lent = is_container(value) && self.stored_member(this, name).is_some();
        if was_lent || value.is::<Ours>() || same(&self.get_member(this, name, false)?, value) {
            return Ok(());
        }
        self.set_member(this, name, value)
    }

    fn get_index(&self, this: &Kind, key: &Dynamic) -> Result<Dynamic> {
        if let Kind::View(view, _) = this
            && view.record().is_none()
        {
            return self.get_item(view, key);
        }
        let key_in = Held::new(key);
        match (this.native(), key.as_immutable_string_ref()) {
            (native, Ok(name))
                if native
                    .as_ref()
                    .is_none_or(|it| !it.takes(Op::Index, key_in.input())) =>
            {
                self.get_member(this, &Name::new(name.clone()), false)
            }
            (Some(native), _) => {
                self.make(|out| native.operate(Op::Index, Some(key_in.input()), out))
            }
            (None, _) => Err(key_in.input().mismatch("a member's name")),
        }
    }

    fn set_index(&self, this: &Kind, key: &Dynamic, value: &Dynamic) -> Result<()> {
        let indexes = || {
            this.native()
                .is_some_and(|it| it.takes(Op::Index, Held::new(key).input()))
        };
        match (this, key.as_immutable_string_ref()) {
            (Kind::View(view, _), _) if view.record().is_none() => Self::set_item(view, key, value),
            (_, Ok(name)) if !indexes() => self.set_member(this, &Name::new(name.clone()), value),
            _ => Err(Error::of(
                ErrorKind::Type,
                format_args!("{} cannot be written through an index", this.type_name()),
            )),
        }
    }

    /// Calls the receiver's own method of this name, if it has one.
    #[inline]
    pub(super) fn call_member(
        &self,
        this: &Kind,
        name: &Name,
        args: &Given<'_>,
    ) -> Outcome<Option<Dynamic>> {
        match this {
            Kind::Instance(object) => self.call_on_instance(object, name, args),
            Kind::Base(object, first) => self.call_on_base(object, first.as_ref(), name, args),
            Kind::View(view, _) if view.record().is_none() => {
                Ok(self.call_on_view(view, &name.text, args)?)
            }
            Kind::Struct(value) => self.call_on_record(&Native::Inline(value.get()), name, args),
            Kind::View(view, _) => self.call_on_record(&Native::View(view.clone()), name, args),
            Kind::Enumerator(ty, number) => Ok(enumeration::call(ty, *number, &name.text, args)?),
            Kind::Type(ty) => self.call_on_type(ty, &name.text, args),
            Kind::Callable(_) | Kind::Cursor(_) => Ok(None),
        }
    }

    fn method(
        &self,
        context: &NativeCallContext<'_>,
        name: &Name,
        given: &mut Given<'_>,
    ) -> Outcome {
        let this = Kind::receiver(given[0])?;
        match self.call_member(&this, name, &given[1..])? {
            Some(result) => Ok(result),
            None => self.other_method(context, &this, name, given),
        }
    }

    /// A call of a name that is no member: one of Rhai's own functions, or a hand-written one.
    fn other_method(
        &self,
        context: &NativeCallContext<'_>,
        this: &Kind,
        name: &Name,
        given: &mut Given<'_>,
    ) -> Outcome {
        let text = name.text.as_str();
        match (this, text, &given[1..]) {
            (_, "to_string" | "to_debug", []) => return Ok(self.display(this)?.into()),
            (Kind::Instance(object), "contains", [field]) if field.is_string() => {
                let field = Name::new(field.to_string());
                return Ok(self.script_field(object, &field).is_some().into());
            }
            (Kind::View(view, _), ..) if view.is_sequence() => {
                if let Some(result) = self.call_as_array(context, view, text, &mut given[1..])? {
                    return Ok(result);
                }
            }
            _ => {}
        }
        // Our registration of the name is the closer match, so Rhai has to look without it.
        let mut global = context.global_runtime_state().clone();
        global.lib[1] = self.library.borrow_mut().members_without(&name.text);
        let context = NativeCallContext::from((
            context.engine(),
            text,
            None,
            &global,
            context.call_position(),
        ));
        context
            .call_native_fn_raw(text, false, given)
            .map_err(|error| {
                if is_not_found(&error, text) {
                    this.no_member(text).into()
                } else {
                    error
                }
            })
    }
}
