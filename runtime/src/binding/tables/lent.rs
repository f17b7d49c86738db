//! Computed fields whose getters lend a reference, so that a view of one copies nothing.

use std::any::Any;
use std::marker::PhantomData;

use super::field::{Access, misapplied};
use super::{About, Field, This};
use crate::Result;
use crate::binding::fast::{Lend, LendMut, Loaned};
use crate::binding::{Convert, In, Native, Out};

/// A field of IDL type `K`, which is an `F` that is stored somewhere else.
pub struct Lending<K, F>(Lend<F>, Option<LendMut<F>>, PhantomData<fn() -> K>);

impl<K, F: 'static> Lending<K, F> {
    pub const fn new(get: Lend<F>, get_mut: Option<LendMut<F>>) -> Self {
        Self(get, get_mut, PhantomData)
    }

    fn read<R>(&self, this: This<'_>, body: impl FnOnce(&F) -> Result<R>) -> Result<R> {
        let loaned = Loaned::shared(this.native()?.clone(), self.0)?;
        let result = body(loaned.get().downcast_ref().ok_or_else(misapplied)?);
        drop(loaned);
        // The getter may have taken `&mut self`.
        this.native()?.abandon_change();
        result
    }

    fn write(&self, this: This<'_>, value: F) -> Result<()> {
        let mut loaned = Loaned::exclusive(this.native()?.clone(), self.1.ok_or_else(misapplied)?)?;
        let place = loaned
            .get_mut()
            .and_then(<dyn Any>::downcast_mut)
            .ok_or_else(misapplied)?;
        // Dropping the old value can run a script, so the loan ends first.
        let _old = std::mem::replace(place, value);
        drop(loaned);
        crate::binding::drop_results();
        this.native()?.commit()
    }
}

impl<K: 'static, F: Convert<K>> Access for Lending<K, F> {
    fn get(&self, this: This<'_>, out: Out<'_>) -> Result<()> {
        self.read(this, |it| it.emit_part(out))
    }

    fn set(&self, this: This<'_>, value: In<'_>) -> Result<()> {
        self.write(this, F::read(value)?)
    }

    fn fetch(&self, this: This<'_>) -> Result<Box<dyn Any>> {
        self.read(this, |it| Ok(Box::new(it.clone()) as _))
    }

    fn store(&self, this: This<'_>, value: Box<dyn Any>) -> Result<()> {
        self.write(this, *value.downcast().map_err(|_| misapplied())?)
    }

    fn lends(&self) -> bool {
        true
    }

    fn lend(&self, owner: Native<'static>, is_exclusive: bool) -> Result<Loaned<'static>> {
        match is_exclusive {
            true => Loaned::exclusive(owner, self.1.ok_or_else(misapplied)?),
            false => Loaned::shared(owner, self.0),
        }
    }
}

impl Field {
    pub const fn lent<K: 'static, F: Convert<K>>(
        about: About,
        access: &'static Lending<K, F>,
    ) -> Self {
        Self::new::<K, F>(about, access, None, access.1.is_none())
    }
}
