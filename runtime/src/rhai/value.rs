//! The one Rust type that stands for every native value in Rhai.
//!
//! Rhai finds a function by the types of its arguments. With one type, a member's name is
//! registered once for all classes, and a value works whether or not its module was installed.

use std::rc::Rc;

use rhai::{Dynamic, FnPtr};

use super::class::Subclass;
use crate::api::{Class, Enumeration, Record};
use crate::handle::thread::ThreadBound;
use crate::handle::{CountedInline, Raw};
use crate::script::{Callable, Cursor, Native};
use crate::view::View;
use crate::{Error, ErrorKind, Result};

/// The name under which Rhai's own messages, and methods with a `this` type, know [`Ours`].
pub(super) const TYPE_NAME: &str = "native value";

/// The name of the function pointer that is curried with a [`Kind::Callable`].
pub(super) const CALLBACK: &str = "native_callback";

/// Whether a copy of `value` is as good as the value, so that a call on it need lock no variable.
pub(super) fn is_handle(value: &Dynamic) -> bool {
    value.read_lock::<Ours>().is_some() || value.is_fnptr()
}

/// A clone made on another thread is empty.
pub(super) struct Ours(Option<ThreadBound<Kind>>);

impl Ours {
    /// Unlike Rhai's own test, this is no panic if `value` is locked.
    pub fn is_in(value: &Dynamic) -> bool {
        value.read_lock::<Self>().is_some()
    }

    #[inline]
    fn kind(&self) -> Option<&Kind> {
        self.0.as_ref()?.get()
    }
}

// Each clone takes its own count, so that the collector can tell who holds what.
impl Clone for Ours {
    fn clone(&self) -> Self {
        Self(self.kind().cloned().map(ThreadBound::new))
    }
}

#[derive(Clone)]
pub(super) enum Kind {
    Instance(Raw),
    /// `this.base`: an instance whose methods are looked up from this class on.
    Base(Raw, Option<Rc<Subclass>>),
    /// A small struct that a script owns.
    Struct(CountedInline),
    /// With a count on the object that it is a part of.
    View(View, Option<Raw>),
    Enumerator(&'static Enumeration, i64),
    Callable(Callable),
    Cursor(Cursor),
    Type(Type),
}

#[derive(Clone)]
pub(super) enum Type {
    Class(&'static Class),
    Subclass(Rc<Subclass>),
    Record(&'static Record),
    Enumeration(&'static Enumeration),
}

impl Type {
    pub fn name(&self) -> &str {
        match self {
            Self::Class(class) => class.about.name.text,
            Self::Subclass(class) => &class.name,
            Self::Record(record) => record.about.name.text,
            Self::Enumeration(enumeration) => enumeration.about.name.text,
        }
    }

    pub fn address(&self) -> usize {
        match self {
            Self::Class(class) => std::ptr::from_ref(*class).addr(),
            Self::Subclass(class) => Rc::as_ptr(class).addr(),
            Self::Record(record) => std::ptr::from_ref(*record).addr(),
            Self::Enumeration(enumeration) => std::ptr::from_ref(*enumeration).addr(),
        }
    }
}

impl Kind {
    pub fn view(view: View) -> Self {
        let owner = view.owner().map(|owner| Raw::clone(&owner));
        Self::View(view, owner)
    }

    /// The native value in `value`, if it holds one.
    #[inline(always)]
    pub fn of(value: &Dynamic) -> Result<Option<Self>> {
        let Some(ours) = value.read_lock::<Ours>() else {
            return Ok(None);
        };
        let elsewhere = || Error::of(ErrorKind::Gone, "this value belongs to another thread");
        ours.kind().cloned().map(Some).ok_or_else(elsewhere)
    }

    /// The first argument of a function that was registered for [`Ours`].
    #[inline]
    pub fn receiver(value: &Dynamic) -> Result<Self> {
        Self::of(value)?.ok_or_else(|| Error::of(ErrorKind::Type, "expected a native value"))
    }

    /// Runs `body`, which may run scripts, on the native value in `value`.
    #[inline(always)]
    pub fn with<R>(value: &Dynamic, body: impl FnOnce(&Self) -> Option<R>) -> Option<R> {
        let (ours, copy) = (value.read_lock::<Ours>()?, &mut None);
        body(if value.is_shared() {
            // Those scripts may use the variable, so it must not stay locked.
            let copy = copy.insert(ours.kind()?.clone());
            drop(ours);
            copy
        } else {
            ours.kind()?
        })
    }

    /// Looks at the native value in `value` without taking a count on it.
    pub fn inspect(value: &Dynamic, look: impl FnOnce(&Self)) {
        if let Some(kind) = value.read_lock::<Ours>().as_deref().and_then(Ours::kind) {
            look(kind);
        }
    }

    /// The native callback that a function pointer stands for.
    pub fn of_function(function: &FnPtr) -> Option<Self> {
        match function.curry() {
            [only] if function.fn_name() == CALLBACK => Self::of(only).ok()?,
            _ => None,
        }
    }

    #[inline]
    pub fn wrap(self) -> Dynamic {
        Dynamic::from(Ours(Some(ThreadBound::new(self))))
    }

    /// What the core's rules apply to.
    #[inline(always)]
    pub fn native(&self) -> Option<Native<'_>> {
        match self {
            Self::Struct(value) => Some(Native::Inline(value.get())),
            Self::Instance(object) => Some(Native::Instance(object.keep())),
            _ => self.lasting(),
        }
    }

    /// The same, for the kinds that it need not borrow from.
    pub fn lasting(&self) -> Option<Native<'static>> {
        Some(match self {
            Self::Instance(object) | Self::Base(object, _) => Native::Instance(object.keep()),
            Self::View(view, _) => Native::View(view.clone()),
            Self::Enumerator(enumeration, number) => Native::Enumerator(enumeration, *number),
            Self::Callable(callable) => Native::Callable(callable.clone()),
            Self::Struct(_) | Self::Cursor(_) | Self::Type(_) => return None,
        })
    }

    pub fn type_name(&self) -> String {
        match (self.native(), self) {
            (Some(native), _) => native.type_name(),
            (None, Self::Type(ty)) => format!("type {}", ty.name()),
            (None, _) => "iterator".to_owned(),
        }
    }

    #[cold]
    pub fn no_member(&self, name: &str) -> Error {
        match self.native() {
            Some(native) => native.no_member(name, crate::Language::Rhai),
            None => {
                let owner = self.type_name();
                Error::of(
                    ErrorKind::Member,
                    format_args!("{owner} has no member `{name}`"),
                )
            }
        }
    }
}
