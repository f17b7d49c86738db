//! Fields and module variables whose values are in a context, as an entity's components are.

use std::any::Any;

use crate::binding::{
    Access, Context, Hooks, In, InContext, Native, Out, This, Type, View, drop_results, innermost,
    misapplied,
};
use crate::handle::{Ref, RefMut, Upper};
use crate::{Error, ErrorKind, Result};

/// Where a [context](crate::Vm::with) has a value for each `Owner`, which is an id, or `()` for a module's
/// variable.
///
/// A script's view asks again at each use, so nothing is copied, and the value may move between uses.
pub trait Place<Owner = ()>: Send + Sync + 'static {
    /// What the host gives the VM, such as its world.
    type Context: 'static;

    /// The value, for a read.
    ///
    /// # Errors
    /// If there is none, or the script may not read it. Scripts get the error.
    fn get<'a>(&self, context: &'a Self::Context, owner: &Owner) -> Result<&'a dyn Any>;

    /// The value, for a write to a part of it. A read never calls this.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    fn get_mut<'a>(&self, context: &'a mut Self::Context, owner: &Owner)
    -> Result<&'a mut dyn Any>;

    /// Assigns the whole value, which need not exist yet.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    fn set(&self, context: &mut Self::Context, owner: &Owner, value: Box<dyn Any>) -> Result<()>;
}

/// Call this just before a function of yours replaces the value of an [added field](super::ModuleBuilder::add_id_field).
/// The calling script's views of it then keep the old value, as they do when the script assigns the field.
///
/// # Errors
/// If `id` has no such field, or its value cannot be read, as when you have the context borrowed exclusively.
pub fn detach_views<I: 'static>(id: &I, field: &str) -> Result<()> {
    let (Some(running), mut owner) = (innermost(), None) else {
        return Ok(());
    };
    Upper::each_open(Some(running), |vm| owner = vm.ids.extended_view(id));
    let record = owner.as_ref().and_then(View::record);
    let found = record.and_then(|it| {
        it.default_variant()
            .fields
            .iter()
            .find(|it| it.about.name.text == field)
    });
    match owner.zip(found) {
        Some((owner, field)) => View::detach_field(&Native::View(owner), field),
        None => Err(Error::of(
            ErrorKind::Member,
            format_args!(
                "`{}` has no added field `{field}`",
                std::any::type_name::<I>()
            ),
        )),
    }
}

pub(super) struct Placed<O, P> {
    pub place: P,
    pub owner: fn(&Native<'_>) -> Result<O>,
    pub ty: &'static dyn Type,
}

impl<O: 'static, P: Place<O>> InContext for Placed<O, P> {
    fn lock(&self, owner: &Native<'_>) -> Result<Ref<'static, dyn Any>> {
        let (owner, mut failure) = ((self.owner)(owner)?, None::<Error>);
        Ref::narrow(Context::<P::Context>::find(None, None)?.lock()?, |it| {
            self.place
                .get(it.downcast_ref()?, &owner)
                .map_err(|error| failure = Some(error))
                .ok()
        })
        .ok_or_else(|| failure.unwrap_or_else(misapplied))
    }

    fn edit(&self, owner: &Native<'_>) -> Result<RefMut<'static, dyn Any>> {
        let (owner, mut failure) = ((self.owner)(owner)?, None::<Error>);
        RefMut::narrow(Context::<P::Context>::find(None, None)?.lock_mut()?, |it| {
            self.place
                .get_mut(it.downcast_mut()?, &owner)
                .map_err(|error| failure = Some(error))
                .ok()
        })
        .ok_or_else(|| failure.unwrap_or_else(misapplied))
    }
}

impl<O: 'static, P: Place<O>> Access for Placed<O, P> {
    fn get(&self, this: This<'_>, out: Out<'_>) -> Result<()> {
        self.ty.emit_part(&*self.lock(this.native()?)?, out)
    }

    fn set(&self, this: This<'_>, value: In<'_>) -> Result<()> {
        self.store(this, self.ty.read(value)?)
    }

    fn fetch(&self, this: This<'_>) -> Result<Box<dyn Any>> {
        Ok(self.ty.copy(&*self.lock(this.native()?)?))
    }

    fn store(&self, this: This<'_>, value: Box<dyn Any>) -> Result<()> {
        let owner = (self.owner)(this.native()?)?;
        let mut context = Context::<P::Context>::find(None, None)?.lock_mut()?;
        let result = self.place.set(
            context.downcast_mut().ok_or_else(misapplied)?,
            &owner,
            value,
        );
        drop(context);
        drop_results();
        result
    }

    fn lends(&self) -> bool {
        true
    }

    fn in_context(&self) -> Option<&dyn InContext> {
        Some(self)
    }
}
