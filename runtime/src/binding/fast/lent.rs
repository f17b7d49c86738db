//! Keeps what a getter has borrowed for as long as the reference that it returned is in use.

use std::any::Any;
use std::cell::RefCell;
use std::fmt::Display;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::Result;
use crate::binding::{Native, This, raise};

trait Guard {}

impl<T> Guard for T {}

/// Borrows, each of which may depend on those before it.
#[derive(Default)]
struct Guards(RefCell<Vec<NonNull<dyn Guard>>>);

impl Drop for Guards {
    fn drop(&mut self) {
        while let Some(guard) = self.0.get_mut().pop() {
            // SAFETY: `keep` leaked it, and all that was made from it has been dropped.
            drop(unsafe { Box::from_raw(guard.as_ptr()) });
        }
    }
}

/// Where a getter's thunk puts its borrows. A thunk must work for any `'l`, so what it puts here
/// can borrow only from its receiver and from what is here already.
#[derive(Clone, Copy)]
pub struct Loans<'l>(&'l Guards, PhantomData<fn(&'l ()) -> &'l ()>);

/// A reference or a guard, by itself or in a `Result`.
#[diagnostic::on_unimplemented(
    message = "a getter that lends returns a reference or a guard, not `{Self}`"
)]
pub trait Lendable<M> {
    type Guard;

    fn guard(self) -> Result<Self::Guard>;
}

impl<G: Deref> Lendable<()> for G {
    type Guard = G;

    fn guard(self) -> Result<G> {
        Ok(self)
    }
}

impl<G: Deref, E: Display + 'static> Lendable<(E,)> for Result<G, E> {
    type Guard = G;

    fn guard(self) -> Result<G> {
        self.map_err(raise)
    }
}

#[allow(clippy::mut_from_ref, reason = "each is a new allocation")]
impl<'l> Loans<'l> {
    pub fn keep<G: 'l>(self, guard: G) -> &'l mut G {
        let mut kept = NonNull::from(Box::leak(Box::new(guard)));
        // SAFETY: only the lifetime changes. What the guard borrows is dropped after it.
        let erased =
            unsafe { std::mem::transmute::<NonNull<dyn Guard + 'l>, NonNull<dyn Guard>>(kept) };
        self.0.0.borrow_mut().push(erased);
        // SAFETY: nothing else uses it until it is dropped, which is after `'l`.
        unsafe { kept.as_mut() }
    }

    pub fn lend<F, M>(
        self,
        result: impl Lendable<M, Guard: Deref<Target = F> + 'l>,
    ) -> Result<&'l F> {
        let guard: &'l _ = self.keep(result.guard()?);
        Ok(&**guard)
    }

    pub fn lend_mut<F, M>(
        self,
        result: impl Lendable<M, Guard: DerefMut<Target = F> + 'l>,
    ) -> Result<&'l mut F> {
        Ok(&mut **self.keep(result.guard()?))
    }
}

pub(crate) type Lend<F> = for<'l> fn(This<'l>, Loans<'l>) -> Result<&'l F>;
pub(crate) type LendMut<F> = for<'l> fn(This<'l>, Loans<'l>) -> Result<&'l mut F>;

/// A value that a getter has lent, with the borrows that keep it valid.
pub(crate) struct Loaned<'a> {
    value: NonNull<dyn Any>,
    is_exclusive: bool,
    _guards: Guards,
    receiver: PhantomData<&'a ()>,
}

impl<'a> Loaned<'a> {
    fn new(
        native: Native<'a>,
        is_exclusive: bool,
        get: impl for<'l> FnOnce(&'l Native<'l>, Loans<'l>) -> Result<NonNull<dyn Any>>,
    ) -> Result<Self> {
        let guards = Guards::default();
        let loans = Loans(&guards, PhantomData);
        let value = get(loans.keep(native), loans)?;
        Ok(Self {
            value,
            is_exclusive,
            _guards: guards,
            receiver: PhantomData,
        })
    }

    pub fn shared<F: 'static>(native: Native<'a>, lend: Lend<F>) -> Result<Self> {
        Self::new(native, false, |it, loans| {
            Ok(NonNull::from(lend(
                This {
                    native: Some(it),
                    vm: None,
                },
                loans,
            )? as &dyn Any))
        })
    }

    pub fn exclusive<F: 'static>(native: Native<'a>, lend: LendMut<F>) -> Result<Self> {
        Self::new(native, true, |it, loans| {
            Ok(NonNull::from(lend(
                This {
                    native: Some(it),
                    vm: None,
                },
                loans,
            )? as &mut dyn Any))
        })
    }

    pub fn get(&self) -> &dyn Any {
        // SAFETY: the guards keep it valid.
        unsafe { self.value.as_ref() }
    }

    pub fn get_mut(&mut self) -> Option<&mut dyn Any> {
        if !self.is_exclusive {
            return None;
        }
        // SAFETY: as above, and it came from a `&mut`.
        Some(unsafe { self.value.as_mut() })
    }
}
