//! The one Rust type that stands for every native value in Rhai.
//!
//! Rhai finds a function by the types of its arguments. With one type, a member's name is
//! registered once for all classes, and a value works whether or not its module was installed.

use std::rc::Rc;

use rhai::{Array, Dynamic, FnPtr, Map};

use super::eval::Closure;
use super::types::class::Subclass;
use super::vm::Runtime;
use crate::binding::{
    Callable, Class, CountedInline, Cursor, Enumeration, Native, Record, RecordKind, View, Whole,
};
use crate::handle::Raw;
use crate::sys::thread::ThreadBound;
use crate::{Error, ErrorKind, Result};

/// The name of [`NativeValue`] in Rhai's own messages, and in methods with a `this` type.
pub(super) const TYPE_NAME: &str = "native value";

/// The name of the function pointer that is curried with a [`Kind::Callable`].
pub(super) const CALLBACK: &str = "native_callback";

/// A native value inside a `Dynamic`. It works only on its own thread, and a clone made elsewhere
/// is empty.
pub(super) struct NativeValue {
    kind: Option<ThreadBound<Kind>>,
    /// Whether it is a struct in a `const`. That is read-only, and a clone of it is a copy.
    is_constant: bool,
}

impl NativeValue {
    #[inline]
    pub fn is_in(value: &Dynamic) -> bool {
        value.is_variant() && value.read_lock::<Self>().is_some()
    }

    #[inline]
    fn kind(&self) -> Option<&Kind> {
        self.kind.as_ref()?.get()
    }
}

// Each clone holds its own reference, so that the cycle collector can tell who holds what.
impl Clone for NativeValue {
    fn clone(&self) -> Self {
        let kind = self.kind().map(|kind| match kind {
            Kind::View(view, _) if self.is_constant => {
                mutable_copy(view).unwrap_or_else(|| kind.clone())
            }
            _ => kind.clone(),
        });
        Self {
            kind: kind.map(ThreadBound::new),
            is_constant: false,
        }
    }
}

#[cold]
fn mutable_copy(constant: &View) -> Option<Kind> {
    let (record, value) = (constant.record()?, constant.lock().ok()?);
    Some(match CountedInline::new(record, &*value) {
        Some(inline) => Kind::Struct(inline),
        None => Kind::view(View::copy_of(record.ty(), &*value)),
    })
}

impl Runtime {
    /// Prepares `value` for a `const`, by replacing each struct in it with a read-only copy.
    pub(super) fn freeze(&self, value: &mut Dynamic) -> Result<()> {
        self.expand_view(value)?;
        if let Some(kind) = Kind::of(value)?
            && let Some(native) = kind.native()
            && let Some(record) = native.record()
            && record.kind == RecordKind::Struct
            && record.identity.is_none()
        {
            let kind = Kind::view(View::snapshot(record.ty(), &*native.lock()?));
            *value = Dynamic::from(NativeValue {
                kind: Some(ThreadBound::new(kind)),
                is_constant: true,
            });
        }
        if let Some(mut items) = value.write_lock::<Array>() {
            return items.iter_mut().try_for_each(|it| self.freeze(it));
        }
        let map = value.write_lock::<Map>();
        map.map_or(Ok(()), |mut it| {
            it.values_mut().try_for_each(|it| self.freeze(it))
        })
    }
}

/// What a [`NativeValue`] holds.
#[derive(Clone)]
pub(super) enum Kind {
    Instance(Raw),
    /// `this.base`: an instance whose methods are looked up from this class on.
    Base(Raw, Option<Rc<Subclass>>),
    /// A small struct that a script owns.
    Struct(CountedInline),
    /// A view, with a reference that keeps the object that it is a part of alive.
    View(View, Option<Raw>),
    Enumerator(&'static Enumeration, i64),
    Callable(Callable),
    Cursor(Cursor),
    Type(Type),
    /// The first curried argument of one of our function pointers, which no script sees.
    Closure(Rc<Closure>),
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
        let ours = value.is_variant().then(|| value.read_lock::<NativeValue>());
        let Some(Some(ours)) = ours else {
            return Ok(None);
        };
        let elsewhere = || Error::of(ErrorKind::Gone, "this value belongs to another thread");
        ours.kind().cloned().map(Some).ok_or_else(elsewhere)
    }

    /// Reads the first argument of a function that was registered for [`NativeValue`].
    #[inline]
    pub fn receiver(value: &Dynamic) -> Result<Self> {
        Self::of(value)?.ok_or_else(|| Error::of(ErrorKind::Type, "expected a native value"))
    }

    /// Runs `body` on the native value in `value`, without cloning it.
    #[inline(always)]
    pub fn with<R>(value: &Dynamic, body: impl FnOnce(&Self) -> Option<R>) -> Option<R> {
        body(value.read_lock::<NativeValue>()?.kind()?)
    }

    /// Whether both are one value, and not merely equal ones.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Instance(a), Self::Instance(b)) | (Self::Base(a, _), Self::Base(b, _)) => {
                a.address() == b.address()
            }
            (Self::Struct(a), Self::Struct(b)) => a.is(b),
            (Self::View(a, _), Self::View(b, _)) => a.address() == b.address(),
            (Self::Enumerator(a, x), Self::Enumerator(b, y)) => std::ptr::eq(*a, *b) && x == y,
            (Self::Callable(a), Self::Callable(b)) => a.value.address() == b.value.address(),
            (Self::Cursor(a), Self::Cursor(b)) => a.is(b),
            (Self::Type(a), Self::Type(b)) => a.address() == b.address(),
            (Self::Closure(a), Self::Closure(b)) => Rc::ptr_eq(a, b) || a.is_same(b),
            _ => false,
        }
    }

    /// Like [`with`](Self::with), for a closure that returns nothing.
    pub fn inspect(value: &Dynamic, look: impl FnOnce(&Self)) {
        if let Some(kind) = value
            .read_lock::<NativeValue>()
            .as_deref()
            .and_then(NativeValue::kind)
        {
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
        Dynamic::from(NativeValue {
            kind: Some(ThreadBound::new(self)),
            is_constant: false,
        })
    }

    /// This value in the language-neutral type that `binding` works with. `None` for types,
    /// iterators and closures.
    #[inline(always)]
    pub fn native(&self) -> Option<Native<'_>> {
        match self {
            Self::Struct(value) => Some(Native::Inline(value.get())),
            Self::Instance(object) => Some(Native::Instance(object.keep())),
            _ => self.owned_native(),
        }
    }

    /// Like [`native`](Self::native), but only for the kinds whose result does not borrow from
    /// `self`.
    pub fn owned_native(&self) -> Option<Native<'static>> {
        Some(match self {
            Self::Instance(object) | Self::Base(object, _) => Native::Instance(object.keep()),
            Self::View(view, _) => Native::View(view.clone()),
            Self::Enumerator(enumeration, number) => Native::Enumerator(enumeration, *number),
            Self::Callable(callable) => Native::Callable(callable.clone()),
            Self::Struct(_) | Self::Cursor(_) | Self::Type(_) | Self::Closure(_) => return None,
        })
    }

    /// The object or the view that it is.
    #[inline(always)]
    pub fn whole(&self) -> Option<Whole> {
        match self {
            Self::Instance(object) => Some(Whole::Object(object.keep())),
            Self::View(view, _) => Some(Whole::View(view.clone())),
            _ => None,
        }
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
                let message = format_args!("{owner} has no member `{name}`");
                Error::of(ErrorKind::Member, message)
            }
        }
    }
}
