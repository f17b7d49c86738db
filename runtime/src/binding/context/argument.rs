//! Passes a context to the user's Rust function, as `&T`, `&mut T` or `&Handle<T>`.

use std::any::{Any, TypeId, type_name};

use crate::binding::BindingState;
use crate::handle::{Handle, Keep, Raw, Ref, RefMut};
use crate::{Error, ErrorKind, Result};

/// Holds a context, and then the borrow of it or its handle.
pub struct Context<T> {
    /// `None` if the host has not provided it.
    object: Option<Keep>,
    shared: Option<Ref<'static, T>>,
    exclusive: Option<RefMut<'static, T>>,
    handle: Option<Handle<T>>,
}

/// A type that a Rust function may take for the context `T`.
#[diagnostic::on_unimplemented(
    message = "the Rust function takes `{Self}` where it is given the context `{T}`",
    label = "a context is taken as `&T`, `&mut T` or `&Handle<T>`, or as an `Option` of one",
    note = "in an IDL, contexts come after `self` and before the other parameters",
    note = "`@context()` frees a declaration from the context of its type or module"
)]
pub trait Supplied<'h, T>: Sized {
    fn supply(context: &'h mut Context<T>) -> Result<Self>;
}

impl<T: 'static> Context<T> {
    pub(crate) fn find(vm: Option<&BindingState>, object: Option<&Raw>) -> Result<Self> {
        Ok(Self {
            object: super::find_context(TypeId::of::<T>(), type_name::<T>(), vm, object)?,
            shared: None,
            exclusive: None,
            handle: None,
        })
    }

    fn object(&self) -> Result<Keep> {
        self.object
            .clone()
            .ok_or_else(|| super::missing(type_name::<T>()))
    }

    pub(crate) fn lock(&self) -> Result<Ref<'static, dyn Any>> {
        self.object()?
            .lock(Some(TypeId::of::<T>()))
            .map_err(refusal::<T>)
    }

    pub(crate) fn lock_mut(&self) -> Result<RefMut<'static, dyn Any>> {
        self.object()?
            .lock_mut(Some(TypeId::of::<T>()))
            .map_err(refusal::<T>)
    }

    /// Hands the context over. It is called once.
    #[inline]
    pub fn pass<'h, P: Supplied<'h, T>>(&'h mut self) -> Result<P> {
        P::supply(self)
    }
}

/// Rewords the error of a borrow, which speaks of a class.
#[cold]
fn refusal<T>(error: Error) -> Error {
    let state = match error.kind() {
        ErrorKind::Borrow => {
            "is already borrowed by Rust code that is still running, or was lent only for reading"
                .to_owned()
        }
        ErrorKind::Gone => "was destroyed, or its loan has ended".to_owned(),
        _ => format!("cannot be used: {error}"),
    };
    let message = format!("the context `{}` {state}", type_name::<T>());
    Error::of(error.kind(), message)
}

fn unrelated<T>() -> Error {
    refusal::<T>(Error::new("it is of another type"))
}

impl<'h, T: 'static> Supplied<'h, T> for &'h T {
    fn supply(context: &'h mut Context<T>) -> Result<Self> {
        let value = Ref::narrow(context.lock()?, <dyn Any>::downcast_ref);
        let value = value.ok_or_else(unrelated::<T>)?;
        Ok(context.shared.insert(value))
    }
}

impl<'h, T: 'static> Supplied<'h, T> for &'h mut T {
    fn supply(context: &'h mut Context<T>) -> Result<Self> {
        let value = RefMut::narrow(context.lock_mut()?, <dyn Any>::downcast_mut);
        let value = value.ok_or_else(unrelated::<T>)?;
        Ok(context.exclusive.insert(value))
    }
}

impl<'h, T: 'static> Supplied<'h, T> for &'h Handle<T> {
    fn supply(context: &'h mut Context<T>) -> Result<Self> {
        let handle = Handle::from_raw(Raw::clone(&*context.object()?));
        Ok(context.handle.insert(handle))
    }
}

#[diagnostic::do_not_recommend]
impl<'h, T: 'static, P: Supplied<'h, T>> Supplied<'h, T> for Option<P> {
    fn supply(context: &'h mut Context<T>) -> Result<Self> {
        let is_there = context.object.as_ref().is_some_and(|it| !it.is_gone());
        is_there.then(|| P::supply(context)).transpose()
    }
}
