//! The borrow of an object that is passed to a function by reference.

use std::any::TypeId;
use std::ptr::NonNull;

use crate::Result;
use crate::handle::{Claim, Keep, Ref, RefMut};

/// Holds an object, and then the borrow of it.
pub struct Loan {
    /// It is dropped before the object, whose flag it may point to.
    claim: Option<Claim<'static>>,
    object: Keep,
}

impl Loan {
    #[inline(always)]
    pub(crate) fn new(object: Keep) -> Self {
        let claim = None;
        Self { claim, object }
    }

    #[inline(always)]
    pub(crate) fn share<T: 'static>(&mut self) -> Result<&T> {
        let value = self.claim(const { &TypeId::of::<T>() }, false)?;
        // SAFETY: it is a `T`, and the claim lasts for as long as `self` is borrowed.
        Ok(unsafe { value.cast().as_ref() })
    }

    #[inline(always)]
    pub(crate) fn exclude<T: 'static>(&mut self) -> Result<&mut T> {
        let value = self.claim(const { &TypeId::of::<T>() }, true)?;
        // SAFETY: as above, and the claim is exclusive.
        Ok(unsafe { value.cast().as_mut() })
    }

    /// Borrows the value, or its base of type `id`, and gives its address.
    #[inline(never)]
    fn claim(&mut self, id: &TypeId, is_exclusive: bool) -> Result<NonNull<()>> {
        if is_exclusive {
            self.object.before_change();
        }
        let Some((value, claim)) = self.object.claim(id, is_exclusive) else {
            return self.claim_slow(*id, is_exclusive);
        };
        // SAFETY: `self` holds the object, and so the flag, for longer than the claim.
        self.claim = Some(unsafe { std::mem::transmute::<Claim<'_>, Claim<'static>>(claim) });
        Ok(value)
    }

    #[cold]
    fn claim_slow(&mut self, id: TypeId, is_exclusive: bool) -> Result<NonNull<()>> {
        let found = match is_exclusive {
            true => RefMut::erase(self.object.lock_mut(Some(id))?, id),
            false => Ref::erase(self.object.lock(Some(id))?, id),
        };
        let (value, claim) = found.ok_or_else(|| self.object.unrelated())?;
        self.claim = Some(claim);
        Ok(value)
    }
}
