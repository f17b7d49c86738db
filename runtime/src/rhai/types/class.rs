//! Classes as values, and the subclasses that scripts make of them.

use std::cell::Cell;
use std::rc::Rc;

use rhai::{Dynamic, ImmutableString};

use super::instance::{Member, check_script_member};
use crate::binding::{Class, Container, Item, Native, SlotRef};
use crate::handle::{Population, Raw, SlotMask};
use crate::rhai::eval::Closure;
use crate::rhai::input::with_args;
use crate::rhai::registry::{Fields, Stored};
use crate::rhai::value::{Kind, Type};
use crate::rhai::vm::Runtime;
use crate::rhai::{Outcome, RHAI, RawArgs};
use crate::{Error, ErrorKind, Language, Result, Tracer};

/// How many script classes one chain may have. Dropping a class drops its bases by recursion.
const MAX_BASES: usize = 200;

pub(crate) struct Subclass {
    pub name: ImmutableString,
    pub parent: Option<Rc<Subclass>>,
    pub native: &'static Class,
    pub members: Fields,
    /// The slots that its own members have overridden.
    pub overridden: Cell<SlotMask>,
    /// Whether it or a class below it has ever had an instance.
    pub has_instances: Cell<bool>,
    _counted: Population,
}

impl Container for Subclass {
    fn trace(&self, tracer: &mut Tracer) {
        self.parent.iter().for_each(|it| tracer.container(it));
        let members = self.members.borrow();
        members.values().for_each(|it| it.trace(tracer));
    }

    fn clear(&self) {
        self.members.take().into_values().for_each(Stored::release);
    }
}

impl Drop for Subclass {
    fn drop(&mut self) {
        self.clear();
    }
}

impl Subclass {
    pub fn lineage(first: Option<&Rc<Self>>) -> impl Iterator<Item = &Rc<Self>> {
        std::iter::successors(first, |class| class.parent.as_ref())
    }

    /// The nearest member of this name from `first` up, and the class that defines it.
    #[inline]
    pub fn find<'a>(first: Option<&'a Rc<Self>>, name: &str) -> Option<(Stored, &'a Rc<Self>)> {
        let mut class = first?;
        loop {
            if let Some(found) = class.members.borrow().get(name) {
                return Some((found.clone(), class));
            }
            class = class.parent.as_ref()?;
        }
    }
}

/// The subclass that a script value is.
pub(crate) fn class_of(value: &Dynamic) -> Option<Rc<Subclass>> {
    match Kind::of(value) {
        Ok(Some(Kind::Type(Type::Subclass(class)))) => Some(class),
        _ => None,
    }
}

impl Type {
    /// The native class, and the script class on top of it.
    fn class(&self) -> Option<(&'static Class, Option<&Rc<Subclass>>)> {
        match self {
            Self::Class(class) => Some((class, None)),
            Self::Subclass(class) => Some((class.native, Some(class))),
            Self::Record(_) | Self::Enumeration(_) => None,
        }
    }
}

impl Runtime {
    /// `Base.extend(name)` or `Base.extend(name, members)`.
    pub(crate) fn extend(&self, base: &Type, args: &RawArgs<'_>) -> Result<Dynamic> {
        let refuse = |why: &str| {
            let message = format_args!("{}.extend: {why}", base.name());
            Error::of(ErrorKind::Type, message)
        };
        let (native, parent) = base
            .class()
            .ok_or_else(|| refuse("only a class can be extended"))?;
        let usage = |_| refuse("expected a name and an object map of methods");
        let (name, members) = match args {
            [name] => (name, None),
            [name, members] => (name, Some(members.as_map_ref().map_err(usage)?)),
            _ => return Err(usage("")),
        };
        if Subclass::lineage(parent).count() >= MAX_BASES {
            return Err(refuse(&format!(
                "a class can have at most {MAX_BASES} bases"
            )));
        }
        let name = name.as_immutable_string_ref().map_err(usage)?.clone();
        let class = Subclass {
            name,
            parent: parent.cloned(),
            native,
            members: Fields::default(),
            overridden: Cell::default(),
            has_instances: Cell::new(false),
            _counted: Population::one(),
        };
        let class = Rc::new(class);
        let ty = Type::Subclass(Rc::clone(&class));
        for (name, value) in members.iter().flat_map(|members| members.iter()) {
            self.set_on_type(&ty, name, value)?;
        }
        self.candidates.add(&class);
        let (address, value) = (ty.address(), Kind::Type(ty).wrap());
        (self.state).define_subclass(native, (&class.name, None), || {
            Ok((self.pin(&value), address))
        })?;
        Ok(value)
    }

    /// Calls a type as a constructor: a class, a subclass, a struct or an enum.
    pub(crate) fn create(&self, ty: &Type, args: &RawArgs<'_>) -> Outcome {
        crate::vm::when_due(self);
        match ty {
            Type::Class(class) => {
                self.state.note_use(&class.about)?;
                class.require_constructor()?;
                let object = class.blank();
                let _nothing = self.init_native(&object, args)?;
                Ok(Kind::Instance(object).wrap())
            }
            Type::Subclass(class) => self.create_subclassed(class, args),
            Type::Record(record) => Ok(self.construct(record, record.default_variant(), args)?),
            Type::Enumeration(enumeration) => Ok(self.enumerator(enumeration, args)?),
        }
    }

    fn create_subclassed(&self, class: &Rc<Subclass>, args: &RawArgs<'_>) -> Outcome {
        self.state.report_near_misses();
        let defines = |slot: SlotRef| {
            let found = Subclass::find(Some(class), &slot.slot.about.name.spelled(RHAI));
            matches!(found, Some((Stored::Function(_), _)))
        };
        class
            .native
            .check_abstract(&class.name, Language::Rhai, defines)?;
        let object = class.native.blank();
        self.add_half(&object, Some(Rc::clone(class)))?;
        let scripted = self.call_in_class(&object, Some(class), "init", args)?;
        if scripted.is_none() {
            let _nothing = self.init_native(&object, args)?;
        }
        object
            .check_usable()
            .map_err(|error| error.in_member(format_args!("{}.init", class.name)))?;
        Ok(Kind::Instance(object).wrap())
    }

    /// Runs the native constructor on a blank object.
    pub(crate) fn init_native(&self, object: &Raw, args: &RawArgs<'_>) -> Result<Dynamic> {
        let class = object
            .class()
            .ok_or_else(|| Error::new("this object's class is not exported"))?;
        if class.is_interface() {
            let name = class.about.name.text;
            return match args {
                [] => Ok(Dynamic::UNIT),
                _ => Err(Error::of(
                    ErrorKind::Type,
                    format_args!("{name}.init takes no arguments"),
                )),
            };
        }
        let constructor = class.require_constructor()?;
        let this = Native::Instance(object.keep());
        with_args(args, |args| {
            self.make(|out| constructor.call(Some(&this), args, out))
        })
    }

    /// Finds a member that scripts have added to a native class or to one of its bases.
    pub(crate) fn added_to(&self, class: &'static Class, name: &str) -> Option<Stored> {
        let additions = self.additions.borrow();
        let classes = class.lineage().iter();
        let mut tables = classes.filter_map(|it| additions.get(&Type::Class(it).address()));
        tables.find_map(|table| table.get(name).cloned())
    }

    /// A member that a script gave a class.
    pub(crate) fn script_member(&self, ty: &Type, name: &str) -> Option<Stored> {
        let (native, class) = ty.class()?;
        Subclass::find(class, name)
            .map(|it| it.0)
            .or_else(|| self.added_to(native, name))
    }

    /// An enum's value, a variant without fields, a constant or a nested type.
    pub(crate) fn get_on_type(&self, ty: &Type, name: &str) -> Result<Option<Dynamic>> {
        let nested: &[Item] = match ty {
            Type::Class(class) => class.nested.items(),
            Type::Subclass(class) => class.native.nested.items(),
            Type::Record(record) => match record.named_variant(name) {
                Some(variant) if variant.fields.is_empty() => {
                    return self.construct(record, variant, &[]).map(Some);
                }
                _ => record.nested.items(),
            },
            Type::Enumeration(enumeration) => {
                let mut values = enumeration.values.iter();
                let value = values.find(|it| it.0.name.is(name, RHAI));
                value.map_or(Ok(()), |it| self.state.note_use(&it.0))?;
                return Ok(value.map(|it| Kind::Enumerator(enumeration, it.1).wrap()));
            }
        };
        match nested.iter().find(|it| it.about().name.is(name, RHAI)) {
            Some(Item::Constant(constant)) => self.make(|out| constant.get(out)).map(Some),
            item => Ok(item.and_then(Type::of).map(|ty| Kind::Type(ty).wrap())),
        }
    }

    pub(crate) fn set_on_type(&self, ty: &Type, name: &str, value: &Dynamic) -> Result<()> {
        let refuse = |why| {
            let message = format_args!("{}.{name}: {why}", ty.name());
            Error::of(ErrorKind::Member, message)
        };
        let (native, class) = ty.class().ok_or_else(|| {
            refuse("only a class takes new members; give a value methods with `fn Type.name()`")
        })?;
        let member = Member::of_class(native, name);
        let value = Stored::new(value);
        let _old = match (class, member) {
            (None, Some(_)) => {
                return Err(refuse(
                    "a native member cannot be replaced; extend the class",
                ));
            }
            (None, None) if name == "init" => return Err(refuse("only a subclass can define it")),
            (Some(_), Some(Member::Field(_))) if !native.is_interface() => {
                return Err(refuse("it is a native field; set it in `init`"));
            }
            _ => {
                check_script_member(ty.name(), name, member, &value)?;
                if let (Some(class), Stored::Function(function)) = (class, &value) {
                    let defines = |name: &str| class.members.borrow().get(name).is_some();
                    let origin = || {
                        Closure::of(function)
                            .map(|it| it.origin())
                            .unwrap_or_default()
                    };
                    self.state.note_method(
                        native,
                        (&class.name, ty.address()),
                        name,
                        defines,
                        origin,
                    );
                }
                match class {
                    Some(class) => {
                        self.note_override(class, name);
                        class.members.borrow_mut().insert(&name.into(), value)
                    }
                    None => self
                        .additions
                        .borrow_mut()
                        .entry(ty.address())
                        .or_default()
                        .insert(name.into(), value),
                }
            }
        };
        Ok(())
    }

    /// Tells `class` and its instances that it is getting a member of this name.
    fn note_override(&self, class: &Rc<Subclass>, name: &str) {
        let before = class.overridden.get();
        class
            .overridden
            .set(before.union(class.native.slots_named(name, Language::Rhai)));
        if class.has_instances.get() && class.overridden.get() != before {
            for half in self.registry.borrow().halves() {
                if Subclass::lineage(half.class.as_ref()).any(|it| Rc::ptr_eq(it, class)) {
                    half.may_override(name);
                }
            }
        }
    }

    /// Calls `create`, `extend`, a static function, a variant or a script's function.
    pub(crate) fn call_on_type(
        &self,
        ty: &Type,
        name: &str,
        args: &RawArgs<'_>,
    ) -> Outcome<Option<Dynamic>> {
        if let Some(Stored::Function(function)) = self.script_member(ty, name) {
            let values = args.iter().map(|it| Dynamic::clone(it)).collect();
            let mut this = Kind::Type(ty.clone()).wrap();
            let label = || Some(format!("{}.{name}", ty.name()));
            let result = self.invoke(&function, Some(&mut this), values, label);
            return result.map(Some);
        }
        let member = match (name, ty) {
            ("create", _) => return self.create(ty, args).map(Some),
            ("extend", _) => return Ok(Some(self.extend(ty, args)?)),
            (_, Type::Record(record)) => match record.named_variant(name) {
                Some(variant) => return Ok(Some(self.construct(record, variant, args)?)),
                None => Member::of_record(record, record.default_variant(), name),
            },
            (_, Type::Enumeration(of)) => {
                of.method(name, crate::Language::Rhai).map(Member::Method)
            }
            _ => ty
                .class()
                .and_then(|(class, _)| Member::of_class(class, name)),
        };
        match member {
            Some(Member::Method(function)) => Ok(Some(self.call_native(function, None, args)?)),
            _ => Ok(None),
        }
    }

    pub(crate) fn is_a(&self, value: &Dynamic, ty: &Dynamic) -> Result<bool> {
        let Some(Kind::Type(ty)) = Kind::of(ty)? else {
            let message = format!(
                "is_a: class: expected a class or type, got {}",
                self.type_of(ty)
            );
            return Err(Error::of(ErrorKind::Type, message));
        };
        Ok(match (Kind::of(value)?, ty) {
            (Some(Kind::Instance(object)), Type::Class(class)) => object.is_a(class),
            (Some(Kind::Instance(object)), Type::Subclass(class)) => {
                self.half_of(&object).is_some_and(|half| {
                    Subclass::lineage(half.class.as_ref()).any(|it| Rc::ptr_eq(it, &class))
                })
            }
            (Some(Kind::Struct(value)), Type::Record(record)) => {
                value.get().record().derives_from(record)
            }
            (Some(Kind::View(view, _)), Type::Record(record)) => {
                view.record().is_some_and(|it| it.derives_from(record))
            }
            (Some(Kind::Enumerator(own, _)), Type::Enumeration(other)) => std::ptr::eq(own, other),
            _ => false,
        })
    }
}
