//! Classes that the engine keeps in an `Rc<RefCell<T>>` or an `Arc<Mutex<T>>`.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use super::argument::{Given, Lent, Pass};
use super::erased::cast;
use super::exported::{emit_instance, read_instance};
use super::idl_type::{IdlTypeOf, Inside};
use super::result::{Fallible, Unexplained, raise, unexplained};
use super::{Convert, Emit, Owned, Subject, tag};
use crate::binding::{ClassTag, In, Out};
use crate::handle::pointer::{AnyPointer, Pointer};
use crate::handle::{Handle, Raw, identity};
use crate::{Result, Tracer};

#[warn(missing_docs)]
impl<T: 'static> Handle<T> {
    /// The object that scripts see for `pointer`. Calls of virtual methods on it run a script's
    /// overrides, which calls through the pointer itself cannot.
    ///
    /// ```
    /// use std::{cell::RefCell, rc::Rc};
    /// use yaga::Handle;
    ///
    /// let volume = Rc::new(RefCell::new(3));
    /// let handle = Handle::from_rc(&volume);
    /// *handle.borrow_mut()? += 1;
    /// assert_eq!(*volume.borrow(), 4);
    /// assert!(handle == Handle::from_rc(&volume));
    /// assert!(Rc::ptr_eq(&Handle::to_rc(&handle)?, &volume));
    /// # Ok::<(), yaga::Error>(())
    /// ```
    #[must_use]
    pub fn from_rc(pointer: &Rc<RefCell<T>>) -> Self {
        handle(pointer)
    }

    /// The same as [`from_rc`](Self::from_rc), for a value behind a mutex.
    #[must_use]
    pub fn from_arc(pointer: &Arc<Mutex<T>>) -> Self {
        handle(pointer)
    }

    /// The pointer that holds the value. An object that has none moves its value into a new one,
    /// and stays the same object.
    ///
    /// # Errors
    /// If it is gone, lent, in an `Arc` or of a native class derived from `T`, or is borrowed
    /// when it has to move.
    pub fn to_rc(this: &Self) -> Result<Rc<RefCell<T>>> {
        pointer(&this.raw)
    }

    /// The same as [`to_rc`](Self::to_rc), for a value behind a mutex.
    ///
    /// # Errors
    /// If it is gone, lent, in an `Rc` or of a native class derived from `T`, or is borrowed
    /// when it has to move.
    pub fn to_arc(this: &Self) -> Result<Arc<Mutex<T>>> {
        pointer(&this.raw)
    }
}

fn handle<P: Pointer>(pointer: &P) -> Handle<P::Value> {
    let allocate = &Raw::unbuilt::<P::Value>;
    Handle::from_raw(Raw::anchored(pointer.clone().erase(), allocate))
}

fn pointer<P: Pointer>(object: &Raw) -> Result<P> {
    identity::sweep_when_due();
    object.pointer()
}

/// The pointer for a Rust function that is about to run, and may lock it.
fn argument<P: Pointer>(handle: &Handle<P::Value>) -> Result<P> {
    let pointer = pointer(&handle.raw)?;
    Raw::check_unlocked(&pointer).map(|()| pointer)
}

/// Holds a pointer that is passed by reference.
#[derive(Default)]
pub(super) struct PointerSlot(Option<Box<dyn Any>>);

impl PointerSlot {
    fn hold<T: 'static>(&mut self, value: T) -> &T {
        cast(&**self.0.insert(Box::new(value)))
    }
}

/// Holds the receiver of a `@reentrant` method.
pub struct Reentrant<T>(pub(super) Handle<T>, PointerSlot);

impl<T> Reentrant<T> {
    #[inline]
    pub(crate) fn new(handle: Handle<T>) -> Self {
        Self(handle, PointerSlot::default())
    }
}

/// What a constructor of `T` made.
pub enum Made<T> {
    Value(T),
    Shared(AnyPointer),
}

/// What a constructor of `T` may return.
#[diagnostic::on_unimplemented(
    message = "the constructor returns `{Self}`, where `{T}` is needed",
    label = "this makes no `{T}`"
)]
pub trait Makes<T, M> {
    fn made(self) -> Result<Made<T>>;
}

/// Turns what a constructor returned into what it made.
#[inline]
pub fn made<T, M>(value: impl Makes<T, M>) -> Result<Made<T>> {
    value.made()
}

pub struct ByValue;
pub struct ByPointer;

#[diagnostic::do_not_recommend]
impl<T> Makes<T, ByValue> for T {
    #[inline]
    fn made(self) -> Result<Made<T>> {
        Ok(Made::Value(self))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone> Makes<T, Inside<ByValue>> for &T {
    fn made(self) -> Result<Made<T>> {
        Ok(Made::Value(self.clone()))
    }
}

#[diagnostic::do_not_recommend]
impl<T, M, R: Makes<T, M>, E: std::fmt::Display + 'static> Makes<T, Fallible<M>> for Result<R, E> {
    #[inline]
    fn made(self) -> Result<Made<T>> {
        self.map_err(raise)?.made()
    }
}

#[diagnostic::do_not_recommend]
impl<T, M, R: Makes<T, M>> Makes<T, Unexplained<M>> for Result<R, ()> {
    fn made(self) -> Result<Made<T>> {
        self.map_err(unexplained)?.made()
    }
}

/// Declares that the handles in `$from` can be passed as the pointers in `$to`, or a reference.
macro_rules! lend {
    ($($from:ty => $to:ty, $reference:ty, |$value:ident| $convert:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: 'static> Pass<'_, Lent, Given<$from>> for $to {
            fn pass(holder: &mut Given<$from>) -> Result<Self> {
                holder.get().and_then(|$value| $convert)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'h, T: 'static> Pass<'h, Lent, Given<$from>> for &'h $reference {
            fn pass(holder: &'h mut Given<$from>) -> Result<Self> {
                let value: $to = holder.get().and_then(|$value| $convert)?;
                Ok(holder.pointer_slot().hold::<$to>(value))
            }
        }
    )*};
}

/// Declares that the pointers in `$from` can be returned as the handles in `$to`.
macro_rules! give {
    ($($from:ty => $to:ty, |$value:ident| $convert:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: 'static> Owned<$to, ByPointer> for $from {
            fn owned(self) -> Result<$to> {
                let $value = self;
                Ok($convert)
            }
        }
    )*};
}

// One implementation for any `Pointer` would hide the others from rustc's messages.
macro_rules! pointer_impls {
    ($($pointer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<E: ClassTag<Rust = T>, T: 'static> Emit<tag::Class<E>> for $pointer {
            fn emit(&self, out: Out<'_>) -> Result<()> {
                emit_instance(&handle(self).raw, E::CLASS(), out)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<E: ClassTag<Rust = T>, T: 'static> Convert<tag::Class<E>> for $pointer {
            const PLAIN: bool = false;

            fn name() -> String {
                E::CLASS().about.name.text.to_owned()
            }

            fn read(value: In<'_>) -> Result<Self> {
                pointer(&*read_instance(value, E::CLASS())?)
            }

            fn same(&self, other: &Self) -> bool {
                self.address() == other.address()
            }

            fn check_unlocked(&self) -> Result<()> {
                Raw::check_unlocked(self)
            }

            fn trace(&self, tracer: &mut Tracer) {
                tracer.pointer(self);
            }
        }

        #[diagnostic::do_not_recommend]
        impl<M, T: IdlTypeOf<M>> IdlTypeOf<Inside<M>> for $pointer {
            type Kind = T::Kind;
            type Owned = Self;
            type List = tag::Sequence<T::Kind>;
            type Results = T::Kind;
        }

        #[diagnostic::do_not_recommend]
        impl<T: 'static> Makes<T, ByPointer> for $pointer {
            fn made(self) -> Result<Made<T>> {
                identity::sweep_when_due();
                Ok(Made::Shared(self.erase()))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: 'static> Pass<'_, Subject, Reentrant<T>> for $pointer {
            fn pass(holder: &mut Reentrant<T>) -> Result<Self> {
                argument(&holder.0)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'h, T: 'static> Pass<'h, Subject, Reentrant<T>> for &'h $pointer {
            fn pass(holder: &'h mut Reentrant<T>) -> Result<Self> {
                Ok(holder.1.hold(argument(&holder.0)?))
            }
        }

        lend! {
            Handle<T> => $pointer, $pointer, |it| argument(it);
            &Handle<T> => $pointer, $pointer, |it| argument(it);
            Option<Handle<T>> => Option<$pointer>, Option<$pointer>, |it| it.as_ref().map(argument).transpose();
            Option<&Handle<T>> => Option<$pointer>, Option<$pointer>, |it| it.map(argument).transpose();
            Vec<Handle<T>> => Vec<$pointer>, [$pointer], |it| it.iter().map(argument).collect();
            &[Handle<T>] => Vec<$pointer>, [$pointer], |it| it.iter().map(argument).collect();
        }

        give! {
            $pointer => Handle<T>, |it| handle(&it);
            &$pointer => Handle<T>, |it| handle(it);
            Option<$pointer> => Option<Handle<T>>, |it| it.as_ref().map(handle);
            Option<&$pointer> => Option<Handle<T>>, |it| it.map(handle);
            Vec<$pointer> => Vec<Handle<T>>, |it| it.iter().map(handle).collect();
            &[$pointer] => Vec<Handle<T>>, |it| it.iter().map(handle).collect();
        }
    )*};
}

pointer_impls!(Rc<RefCell<T>>, Arc<Mutex<T>>);
