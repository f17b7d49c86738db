//! Classes and interfaces.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock};

use super::slot::Linked;
use super::{About, Field, Function, Item, Operator, Slot};
use crate::binding::kept::Keeping;
use crate::binding::{Native, Nested, Saving};
use crate::handle::{Handle, Raw, Ref, RefMut};
use crate::{Error, ErrorKind, Result, Tracer};

/// Stands for one class or interface in generated code.
pub trait ClassTag: 'static {
    /// The user's type, or `dyn Trait`.
    type Rust: ?Sized + 'static;
    /// A function, because a constant cannot lead back to the static that uses it.
    const CLASS: fn() -> &'static Class;
}

/// How to see a `T` as its base class or interface `B`.
pub struct Upcast<T, B: ?Sized>(pub fn(&T) -> &B, pub fn(&mut T) -> &mut B);

/// An `Upcast` to a base class, without its types.
pub(crate) trait BasePart: Sync {
    fn get<'a>(&self, whole: &'a dyn Any) -> Option<&'a dyn Any>;
    fn get_mut<'a>(&self, whole: &'a mut dyn Any) -> Option<&'a mut dyn Any>;
    /// Borrows `whole`, and gives its base.
    fn lock<'a>(&self, whole: &'a Native<'_>) -> Result<Option<RefMut<'a, dyn Any>>>;
}

impl<T: 'static, B: 'static> BasePart for Upcast<T, B> {
    fn get<'a>(&self, whole: &'a dyn Any) -> Option<&'a dyn Any> {
        Some(self.0(whole.downcast_ref()?))
    }

    fn get_mut<'a>(&self, whole: &'a mut dyn Any) -> Option<&'a mut dyn Any> {
        Some(self.1(whole.downcast_mut()?))
    }

    fn lock<'a>(&self, whole: &'a Native<'_>) -> Result<Option<RefMut<'a, dyn Any>>> {
        Ok(RefMut::narrow(whole.borrow_mut::<T>()?, |it| {
            self.get_mut(it)
        }))
    }
}

/// How to see the boxed Rust implementation of some interface as the trait object `I`.
pub struct Ancestor<I: ?Sized>(
    pub fn(&dyn Any) -> Option<&I>,
    pub fn(&mut dyn Any) -> Option<&mut I>,
);

/// The table of one exported class or interface: its members, bases and virtual methods.
pub struct Class {
    pub(crate) about: About,
    /// The module and the types around it, as scripts write them, joined by dots.
    pub(crate) scope: &'static str,
    /// The `T` of its `Handle<T>`.
    pub(crate) id: TypeId,
    /// The type of the value inside an object.
    pub(crate) stored: TypeId,
    pub(crate) blank: fn(&'static Class) -> Raw,
    pub(crate) base: Option<(&'static Class, &'static dyn BasePart)>,
    /// The interfaces that it lists; for an interface, its bases.
    pub(crate) interfaces: &'static [&'static Class],
    /// For an interface, an `Ancestor` for itself and for each interface above it. For a class,
    /// one for each interface that it implements by the trait alone, without slots.
    pub(crate) traits: &'static [&'static (dyn Any + Sync)],
    pub(crate) constructor: Option<&'static Function>,
    pub(crate) fields: &'static [Field],
    /// Its own methods and statics.
    pub(crate) methods: &'static [Function],
    pub(crate) operators: &'static [Operator],
    pub(crate) nested: Nested,
    pub(crate) slots: &'static [Slot],
    pub(crate) trace: Option<fn(&dyn Any, &mut Tracer)>,
    pub(crate) saving: Option<&'static Saving>,
    /// The operations on its handle, and on the engine's own pointers to it.
    pub(crate) keepings: &'static [Keeping],
    pub(crate) linked: OnceLock<Linked>,
}

impl Class {
    pub const fn new<E: ClassTag<Rust: Sized>>(about: About, scope: &'static str) -> Self {
        let keepings = const {
            &[
                Keeping::handle::<E::Rust>(),
                Keeping::pointer::<Rc<RefCell<E::Rust>>>(),
                Keeping::pointer::<Arc<Mutex<E::Rust>>>(),
            ]
        };
        Self::storing::<E, E::Rust>(about, scope, &[], keepings)
    }

    pub const fn interface<E: ClassTag>(
        about: About,
        scope: &'static str,
        traits: &'static [&'static (dyn Any + Sync)],
    ) -> Self {
        let keepings = const { &[Keeping::handle::<E::Rust>()] };
        Self::storing::<E, Box<E::Rust>>(about, scope, traits, keepings)
    }

    const fn storing<E: ClassTag, T: 'static>(
        about: About,
        scope: &'static str,
        traits: &'static [&'static (dyn Any + Sync)],
        keepings: &'static [Keeping],
    ) -> Self {
        Self {
            about,
            scope,
            id: TypeId::of::<E::Rust>(),
            stored: TypeId::of::<T>(),
            blank: Raw::blank::<T>,
            base: None,
            interfaces: &[],
            traits,
            constructor: None,
            fields: &[],
            methods: &[],
            operators: &[],
            nested: Nested::new(&[]),
            slots: &[],
            trace: None,
            saving: None,
            keepings,
            linked: OnceLock::new(),
        }
    }

    pub const fn base<T: 'static, B: 'static>(
        mut self,
        base: &'static Class,
        part: &'static Upcast<T, B>,
    ) -> Self {
        self.base = Some((base, part));
        self
    }

    setters! {
        fn interfaces(interfaces: &'static [&'static Class]);
        fn constructor(constructor: &'static Function) = Some(constructor);
        fn fields(fields: &'static [Field]);
        fn methods(methods: &'static [Function]);
        fn operators(operators: &'static [Operator]);
        fn nested(nested: &'static [Item]) = Nested::new(nested);
        /// The virtual members that it declares or overrides.
        fn slots(slots: &'static [Slot]);
        /// How to trace what the exported fields do not show.
        fn trace(trace: fn(&dyn Any, &mut Tracer)) = Some(trace);
        fn saved(saving: &'static Saving) = Some(saving);
    }

    /// Makes a handle from a Rust implementation of the interface `E`.
    pub fn implement<E: ClassTag>(value: Box<E::Rust>) -> Handle<E::Rust> {
        Handle::from_raw(Raw::new(value, Some(E::CLASS())))
    }

    pub(crate) fn is_interface(&self) -> bool {
        self.id != self.stored
    }

    pub(crate) fn base_class(&self) -> Option<&'static Class> {
        self.base.map(|it| it.0)
    }

    /// Itself, its base classes from the nearest, then every interface above it. A member of an
    /// earlier one hides a member of the same name in a later one.
    #[inline]
    pub(crate) fn lineage(&'static self) -> &'static [&'static Class] {
        &self.linked().lineage
    }

    #[inline]
    pub(crate) fn derives_from(&'static self, other: &'static Class) -> bool {
        std::ptr::eq(self, other) || self.lineage().iter().any(|it| std::ptr::eq(*it, other))
    }

    /// Allocates an object for a script. For a class, the constructor must then be called with the
    /// object as its receiver. For an interface, the object is complete.
    pub(crate) fn blank(&'static self) -> Raw {
        (self.blank)(self)
    }

    /// The constructor, or the error for a script that tries to make one without it.
    pub(crate) fn require_constructor(&self) -> Result<&'static Function> {
        let name = self.about.name.text;
        self.constructor.ok_or_else(|| {
            let why = if self.is_interface() {
                "is an interface: subclass it, and make the subclass"
            } else {
                "has no constructor, so scripts cannot make one"
            };
            Error::of(ErrorKind::Type, format_args!("{name} {why}"))
        })
    }

    /// Whether a method of this class may be called on `this`.
    #[inline]
    pub(crate) fn accepts(&'static self, this: &Native<'_>) -> bool {
        matches!(this, Native::Instance(object) if object.is_a(self))
    }

    /// The part of `value` that is the base class of type `id`.
    pub(crate) fn base_part<'a>(&self, value: &'a dyn Any, id: TypeId) -> Option<&'a dyn Any> {
        let (base, part) = self.base?;
        let value = part.get(value)?;
        if base.stored == id {
            Some(value)
        } else {
            base.base_part(value, id)
        }
    }

    pub(crate) fn base_part_mut<'a>(
        &self,
        value: &'a mut dyn Any,
        id: TypeId,
    ) -> Option<&'a mut dyn Any> {
        let (base, part) = self.base?;
        let value = part.get_mut(value)?;
        if base.stored == id {
            Some(value)
        } else {
            base.base_part_mut(value, id)
        }
    }

    /// Reports the references in `value` to the cycle collector, including those in its base
    /// classes.
    pub(crate) fn trace_value(&self, value: &dyn Any, tracer: &mut Tracer) {
        for field in self.fields {
            tracer.label(field.about.name.text);
            field.trace(value, tracer);
        }
        if let Some((base, part)) = self.base
            && let Some(value) = part.get(value)
        {
            base.trace_value(value, tracer);
        }
        if let Some(trace) = self.trace {
            tracer.label("(private)");
            trace(value, tracer);
        }
    }
}

impl Class {
    fn ancestor<I: ?Sized + 'static>(&self) -> Option<&'static Ancestor<I>> {
        self.traits
            .iter()
            .find_map(|&it| (it as &dyn Any).downcast_ref())
    }

    /// `value` as the trait object `I`, by its own implementation or the nearest base's.
    fn as_trait<'a, I: ?Sized + 'static>(&self, value: &'a dyn Any) -> Option<&'a I> {
        if let Some(ancestor) = self.ancestor::<I>() {
            return ancestor.0(value);
        }
        let (base, part) = self.base?;
        base.as_trait(part.get(value)?)
    }

    fn as_trait_mut<'a, I: ?Sized + 'static>(&self, value: &'a mut dyn Any) -> Option<&'a mut I> {
        if let Some(ancestor) = self.ancestor::<I>() {
            return ancestor.1(value);
        }
        let (base, part) = self.base?;
        base.as_trait_mut(part.get_mut(value)?)
    }
}

impl Raw {
    fn unimplemented(&self) -> Error {
        Error::new(format_args!(
            "{} has no Rust implementation of it",
            self.class_name()
        ))
    }

    /// Borrows the Rust implementation of the interface `I`.
    pub(super) fn implementation<I: ?Sized + 'static>(&self) -> Result<Ref<'_, I>> {
        let whole = self.keep().lock(None)?;
        Ref::narrow(whole, |it| self.class()?.as_trait::<I>(it)).ok_or_else(|| self.unimplemented())
    }

    /// Borrows it exclusively.
    pub(super) fn implementation_mut<I: ?Sized + 'static>(&self) -> Result<RefMut<'_, I>> {
        let whole = self.keep().lock_mut(None)?;
        RefMut::narrow(whole, |it| self.class()?.as_trait_mut::<I>(it))
            .ok_or_else(|| self.unimplemented())
    }
}
