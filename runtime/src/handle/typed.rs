//! The public, typed handles.

#![deny(unsafe_code)]

use std::any::TypeId;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use super::hooks::{Hooks, Upper};
use super::{Raw, Ref, RefMut, WeakRaw};
use crate::{Error, ErrorKind, Result};

/// A counted, single-threaded reference to an instance of a class or an interface.
///
/// The object may be of a class derived from `T`, in Rust or in a script. It lives, with all
/// that a script stored on it, for as long as either side holds it. Handles are equal when they
/// refer to the same object.
///
/// As on `Rc`, the operations are associated functions, so that they never hide a method of `T`.
///
/// ```
/// use yaga::Handle;
///
/// let hp = Handle::new(10);
/// let same = hp.clone();
/// *hp.borrow_mut()? += 1;
/// assert_eq!(*same.borrow()?, 11);
///
/// Handle::destroy(&hp)?;
/// assert!(same.borrow().is_err());
/// # Ok::<(), yaga::Error>(())
/// ```
#[repr(transparent)]
pub struct Handle<T: ?Sized> {
    // Every borrow checks the value's real type, so `T` is a convenience and not a safety claim.
    pub(crate) raw: Raw,
    class: PhantomData<fn(&T) -> &T>,
}

impl<T: 'static> Handle<T> {
    /// Moves `value` into a new object.
    pub fn new(value: T) -> Self {
        Self::from_raw(Raw::new(value, None))
    }

    /// Exposes a value that Rust keeps owning, until `body` returns. Any later use of the
    /// handle, from a script or from Rust, is an error.
    ///
    /// The process aborts if Rust code still holds a borrow when the loan ends.
    pub fn lend<R>(value: &mut T, body: impl FnOnce(&Self) -> R) -> R {
        Raw::lend(value, |raw| body(&Self::from_raw(raw)))
    }

    /// Borrows the value.
    ///
    /// # Errors
    /// If it is borrowed exclusively, or gone.
    #[inline]
    pub fn borrow(&self) -> Result<Ref<'_, T>> {
        self.raw.borrow()
    }

    /// Borrows the value exclusively.
    ///
    /// # Errors
    /// If it is borrowed, or gone.
    #[inline]
    pub fn borrow_mut(&self) -> Result<RefMut<'_, T>> {
        self.raw.borrow_mut()
    }

    /// Moves the value out. To everyone else who holds it, the object is destroyed.
    ///
    /// # Errors
    /// If it is borrowed, lent or gone, or is of a native class derived from `T`.
    pub fn take(this: &Self) -> Result<T> {
        this.raw.take()
    }
}

impl<T: ?Sized + 'static> Handle<T> {
    #[inline]
    pub(crate) fn from_raw(raw: Raw) -> Self {
        Self {
            raw,
            class: PhantomData,
        }
    }

    /// Drops the value now, whoever else holds the object. Doing it again does nothing.
    ///
    /// # Errors
    /// If it is borrowed.
    pub fn destroy(this: &Self) -> Result<()> {
        this.raw.destroy()
    }

    /// Whether the object is still usable: not destroyed, taken, or at the end of a loan.
    #[must_use]
    pub fn is_alive(this: &Self) -> bool {
        !this.raw.is_gone()
    }

    /// A reference that does not keep the object alive.
    #[must_use]
    pub fn downgrade(this: &Self) -> Weak<T> {
        Weak {
            raw: Some(this.raw.downgrade()),
            class: PhantomData,
        }
    }

    /// The same object as one of its base classes or interfaces.
    ///
    /// # Errors
    /// If the API gives the object's class no such base.
    pub fn upcast<U: ?Sized + 'static>(this: &Self) -> Result<Handle<U>> {
        Self::downcast(this).ok_or_else(|| {
            let (name, base) = (this.raw.class_name(), std::any::type_name::<U>());
            let message = format_args!("{name} does not derive from `{base}`");
            Error::of(ErrorKind::Type, message)
        })
    }

    /// The same object as a `U`, if it is one.
    #[must_use]
    pub fn downcast<U: ?Sized + 'static>(this: &Self) -> Option<Handle<U>> {
        let raw = &this.raw;
        let fits = raw.holds::<U>() || Upper::classes(TypeId::of::<U>()).any(|it| raw.is_a(it));
        fits.then(|| Handle::from_raw(raw.clone()))
    }
}

impl<T: 'static> From<T> for Handle<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized> Clone for Handle<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            raw: self.raw.clone(),
            class: PhantomData,
        }
    }
}

impl<T: ?Sized, U: ?Sized> PartialEq<Handle<U>> for Handle<T> {
    fn eq(&self, other: &Handle<U>) -> bool {
        self.raw.address() == other.raw.address()
    }
}

impl<T: ?Sized> Eq for Handle<T> {}

impl<T: ?Sized> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.raw.address().hash(state);
    }
}

impl<T: ?Sized> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, address) = (self.raw.class_name(), self.raw.address());
        write!(f, "Handle<{name}>({address:#x})")
    }
}

/// A reference that does not keep its object alive. The default one refers to nothing.
pub struct Weak<T: ?Sized> {
    raw: Option<WeakRaw>,
    class: PhantomData<fn(&T) -> &T>,
}

impl<T: ?Sized + 'static> Weak<T> {
    /// The object, unless it has been freed or destroyed.
    #[must_use]
    pub fn upgrade(&self) -> Option<Handle<T>> {
        let keep = self.raw.as_ref()?.keep().filter(|keep| !keep.is_gone())?;
        let raw = Raw::clone(&keep);
        // A script half that cannot be rooted is one that its collector has condemned.
        (raw.is_rooted() != Some(false)).then(|| Handle::from_raw(raw))
    }
}

impl<T: ?Sized> Default for Weak<T> {
    fn default() -> Self {
        Self {
            raw: None,
            class: PhantomData,
        }
    }
}

impl<T: ?Sized> Clone for Weak<T> {
    fn clone(&self) -> Self {
        Self {
            raw: self.raw.clone(),
            class: PhantomData,
        }
    }
}

impl<T: ?Sized> fmt::Debug for Weak<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(Weak)")
    }
}
