//! The borrow flag and its guards.

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use super::raw::Keep;

/// Counts the shared borrows of a value, or marks it as exclusively borrowed or absent.
#[derive(Default)]
pub(crate) struct Flag(Cell<i32>);

impl Flag {
    const EXCLUSIVE: i32 = -1;
    const ABSENT: i32 = i32::MIN;

    pub(crate) const fn absent() -> Self {
        Self(Cell::new(Self::ABSENT))
    }

    pub(crate) fn is_borrowed(&self) -> bool {
        !matches!(self.0.get(), 0 | Self::ABSENT)
    }

    #[inline(always)]
    pub(crate) fn is_absent(&self) -> bool {
        self.0.get() == Self::ABSENT
    }

    pub(crate) fn is_exclusive(&self) -> bool {
        self.0.get() == Self::EXCLUSIVE
    }

    /// Says whether there is a value to borrow. The flag must not be borrowed.
    pub(super) fn set_present(&self, present: bool) {
        debug_assert!(!self.is_borrowed());
        self.0.set(if present { 0 } else { Self::ABSENT });
    }

    #[inline]
    pub(crate) fn share(&self) -> Option<Claim<'_>> {
        let count = self.0.get().wrapping_add(1);
        (count > 0).then(|| self.claim(count))
    }

    #[inline]
    pub(crate) fn exclude(&self) -> Option<Claim<'_>> {
        (self.0.get() == 0).then(|| self.claim(Self::EXCLUSIVE))
    }

    #[inline(always)]
    pub(crate) fn take(&self, is_exclusive: bool) -> Option<Claim<'_>> {
        if is_exclusive {
            self.exclude()
        } else {
            self.share()
        }
    }

    #[inline]
    fn claim(&self, state: i32) -> Claim<'_> {
        self.0.set(state);
        Claim {
            flag: NonNull::from(self),
            keep: ManuallyDrop::new(None),
            life: PhantomData,
        }
    }
}

/// One borrow of a [`Flag`].
pub(crate) struct Claim<'a> {
    flag: NonNull<Flag>,
    /// Holds the flag's memory when `'a` does not.
    keep: ManuallyDrop<Option<Keep>>,
    life: PhantomData<&'a Flag>,
}

impl Claim<'_> {
    /// # Safety
    /// The flag must be that of the object that `keep` holds.
    pub(crate) unsafe fn kept_by(self, keep: Keep) -> Claim<'static> {
        debug_assert!(self.keep.is_none());
        let flag = self.flag;
        std::mem::forget(self);
        Claim {
            flag,
            keep: ManuallyDrop::new(Some(keep)),
            life: PhantomData,
        }
    }
}

impl Drop for Claim<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the lifetime or `keep`, which is dropped after this, holds the flag.
        let flag = unsafe { &self.flag.as_ref().0 };
        flag.set((flag.get() - 1).max(0));
        // Every generated method ends a borrow, so this rarer part stays out of line.
        #[inline(never)]
        fn release(_: Keep) {}
        if let Some(keep) = self.keep.take() {
            release(keep);
        }
    }
}

/// A shared borrow of the value behind a [`Handle`](crate::Handle).
pub struct Ref<'a, T: ?Sized> {
    value: NonNull<T>,
    claim: Claim<'a>,
}

/// An exclusive borrow of the value behind a [`Handle`](crate::Handle).
pub struct RefMut<'a, T: ?Sized> {
    value: NonNull<T>,
    claim: Claim<'a>,
    invariant: PhantomData<*mut T>,
}

impl<'a, T: ?Sized> Ref<'a, T> {
    /// # Safety
    /// `claim` must be a shared claim on the flag that guards the valid `value`.
    #[inline]
    pub(crate) unsafe fn new(value: NonNull<T>, claim: Claim<'a>) -> Self {
        Self { value, claim }
    }

    /// Narrows the borrow to a part of the value.
    #[inline]
    pub(crate) fn narrow<U: ?Sized>(
        this: Self,
        part: impl FnOnce(&T) -> Option<&U>,
    ) -> Option<Ref<'a, U>> {
        let value = NonNull::from(part(&this)?);
        Some(Ref {
            value,
            claim: this.claim,
        })
    }
}

impl<'a, T: ?Sized> RefMut<'a, T> {
    /// # Safety
    /// `claim` must be the exclusive claim on the flag that guards the valid `value`.
    #[inline]
    pub(crate) unsafe fn new(value: NonNull<T>, claim: Claim<'a>) -> Self {
        Self {
            value,
            claim,
            invariant: PhantomData,
        }
    }

    /// Narrows the borrow to a part of the value.
    #[inline]
    pub(crate) fn narrow<U: ?Sized>(
        mut this: Self,
        part: impl FnOnce(&mut T) -> Option<&mut U>,
    ) -> Option<RefMut<'a, U>> {
        let value = NonNull::from(part(&mut this)?);
        Some(RefMut {
            value,
            claim: this.claim,
            invariant: PhantomData,
        })
    }
}

impl<'a> Ref<'a, dyn Any> {
    /// The value's address and its claim, if it is of the type `id`.
    pub(crate) fn erase(this: Self, id: TypeId) -> Option<(NonNull<()>, Claim<'a>)> {
        (<dyn Any>::type_id(&*this) == id).then(|| (this.value.cast(), this.claim))
    }
}

impl<'a> RefMut<'a, dyn Any> {
    /// The value's address and its claim, if it is of the type `id`.
    pub(crate) fn erase(this: Self, id: TypeId) -> Option<(NonNull<()>, Claim<'a>)> {
        (<dyn Any>::type_id(&*this) == id).then(|| (this.value.cast(), this.claim))
    }
}

impl<T: ?Sized> Deref for Ref<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the shared claim keeps the value valid and unchanged.
        unsafe { self.value.as_ref() }
    }
}

impl<T: ?Sized> Deref for RefMut<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the exclusive claim keeps the value valid and unaliased.
        unsafe { self.value.as_ref() }
    }
}

impl<T: ?Sized> DerefMut for RefMut<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the exclusive claim keeps the value valid and unaliased.
        unsafe { self.value.as_mut() }
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Ref<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for RefMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
