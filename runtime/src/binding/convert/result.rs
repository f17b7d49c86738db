//! Results of the user's Rust functions, and the arguments and results of calls into scripts.
//!
//! The parameter `M` only keeps the implementations apart. Inference finds the one that applies.

use std::any::Any;
use std::cell::Cell;
use std::fmt::Display;
use std::marker::PhantomData;

use super::exported::emit_instance;
use super::idl_type::Inside;
use super::sequence::emit_elements;
use super::{Convert, Emit, check_bound, tag, type_of};
use crate::binding::{Argument, ClassTag, Cursor, In, Out, Sink, View, registry};
use crate::handle::{Handle, Raw};
use crate::{Error, Result};

pub struct Itself;
pub struct Borrowed;
pub struct Fresh;
pub struct Fallible<M>(PhantomData<M>);

#[cold]
pub(super) fn raise<E: Display + 'static>(error: E) -> Error {
    let message = error.to_string();
    registry::raise(Box::new(error) as Box<dyn Any>, message)
}

/// What a Rust function may return for the IDL type `K`.
#[diagnostic::on_unimplemented(
    message = "the Rust function returns `{Self}`, which does not match the IDL declaration",
    label = "declared at the IDL line in this comment",
    note = "the IDL type is `{K}`"
)]
pub trait Returned<K, M>: Sized {
    fn deliver(self, out: Out<'_>) -> Result<()>;

    /// Like [`deliver`](Self::deliver), but inlined for numbers.
    #[inline(always)]
    fn deliver_inline(self, out: Out<'_>) -> Result<()> {
        self.deliver(out)
    }
}

impl<K, T: Emit<K>> Returned<K, Itself> for T {
    #[inline]
    fn deliver(self, out: Out<'_>) -> Result<()> {
        self.emit(out)
    }

    #[inline(always)]
    fn deliver_inline(self, out: Out<'_>) -> Result<()> {
        self.emit_inline(out)
    }
}

impl<K, T: Emit<K> + ?Sized> Returned<K, Borrowed> for &T {
    #[inline]
    fn deliver(self, out: Out<'_>) -> Result<()> {
        T::emit(self, out)
    }
}

impl<K, T: Emit<K> + ?Sized> Returned<tag::Optional<K>, Borrowed> for Option<&T> {
    fn deliver(self, out: Out<'_>) -> Result<()> {
        match self {
            Some(value) => T::emit(value, out),
            None => out.nil(),
        }
    }
}

impl<K, T: Emit<K> + ?Sized, const N: usize> Returned<tag::Sequence<K, N>, Borrowed> for Vec<&T> {
    fn deliver(self, out: Out<'_>) -> Result<()> {
        emit_elements(self.into_iter(), N, out)
    }
}

impl<E: ClassTag<Rust = T>, T: 'static> Returned<tag::Class<E>, Fresh> for T {
    fn deliver(self, out: Out<'_>) -> Result<()> {
        emit_instance(&Raw::new(self, None), E::CLASS(), out)
    }
}

impl<E: ClassTag<Rust = T>, T: 'static> Returned<tag::Optional<tag::Class<E>>, Fresh>
    for Option<T>
{
    fn deliver(self, out: Out<'_>) -> Result<()> {
        Emit::<tag::Optional<tag::Class<E>>>::emit(&self.map(Handle::new), out)
    }
}

impl<E: ClassTag<Rust = T>, T: 'static, const N: usize>
    Returned<tag::Sequence<tag::Class<E>, N>, Fresh> for Vec<T>
{
    fn deliver(self, out: Out<'_>) -> Result<()> {
        check_bound(self.len(), N, "elements")?;
        let handles: Vec<_> = self.into_iter().map(Handle::new).collect();
        emit_elements::<tag::Class<E>, _>(handles.iter(), N, out)
    }
}

impl<K, M, I: Iterator<Item: Returned<K, M>> + 'static> Returned<tag::Iterator<K>, Inside<M>>
    for I
{
    fn deliver(mut self, out: Out<'_>) -> Result<()> {
        out.iterator(Cursor::new(Box::new(move |out| match self.next() {
            Some(item) => item.deliver(out).map(|()| true),
            None => Ok(false),
        })))
    }
}

impl<K, M, T: Returned<K, M>, E: Display + 'static> Returned<K, Fallible<M>> for Result<T, E> {
    #[inline]
    fn deliver(self, out: Out<'_>) -> Result<()> {
        self.map_err(raise)?.deliver(out)
    }
}

/// What a Rust function may return where exactly a `T` is needed.
#[diagnostic::on_unimplemented(
    message = "the Rust function returns `{Self}`, where the IDL declaration needs `{T}`",
    label = "declared at the IDL line in this comment"
)]
pub trait Owned<T, M> {
    fn owned(self) -> Result<T>;
}

impl<T> Owned<T, Itself> for T {
    #[inline]
    fn owned(self) -> Result<T> {
        Ok(self)
    }
}

impl<T: ToOwned + ?Sized> Owned<T::Owned, Borrowed> for &T {
    fn owned(self) -> Result<T::Owned> {
        Ok(self.to_owned())
    }
}

impl<T: ToOwned + ?Sized> Owned<Option<T::Owned>, Inside<Borrowed>> for Option<&T> {
    fn owned(self) -> Result<Option<T::Owned>> {
        Ok(self.map(T::to_owned))
    }
}

impl<T: 'static> Owned<Handle<T>, Fresh> for T {
    fn owned(self) -> Result<Handle<T>> {
        Ok(Handle::new(self))
    }
}

impl<T: 'static> Owned<Option<Handle<T>>, Inside<Fresh>> for Option<T> {
    fn owned(self) -> Result<Option<Handle<T>>> {
        Ok(self.map(Handle::new))
    }
}

macro_rules! sizes {
    ($($int:ty),*) => {$(
        impl Owned<$int, Fresh> for usize {
            fn owned(self) -> Result<$int> {
                <$int as Convert<$int>>::read(In::host(&crate::Value::from(self as u64)))
            }
        }
    )*};
}

sizes!(i32, i64, u32, u64);

impl<T, M, R: Owned<T, M>, E: Display + 'static> Owned<T, Fallible<M>> for Result<R, E> {
    #[inline]
    fn owned(self) -> Result<T> {
        self.map_err(raise)?.owned()
    }
}

/// Turns what a Rust function returned into a `T`.
#[inline]
pub fn owned<T, M>(value: impl Owned<T, M>) -> Result<T> {
    value.owned()
}

struct Sent<'a, K, T: ?Sized>(Option<&'a T>, PhantomData<K>);

impl<K, T: Emit<K> + ?Sized> Argument for Sent<'_, K, T> {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        match self.0 {
            Some(value) => T::emit_inline(value, out),
            None => out.nil(),
        }
    }
}

/// `value`, or nil, as an argument of IDL type `K`.
#[inline]
pub fn send<K, T: Emit<K> + ?Sized>(value: Option<&T>) -> impl Argument {
    Sent(value, PhantomData::<K>)
}

struct Pending<K, M, T>(Cell<Option<T>>, PhantomData<(K, M)>);

impl<K, M, T: Returned<K, M>> Argument for Pending<K, M, T> {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        match self.0.take() {
            Some(value) => value.deliver(out),
            None => Err(Error::new("a result was written twice")),
        }
    }
}

/// Wraps one of [`several`] results, of any type that a lone result may have. It can be written
/// once.
pub fn returned<K, M>(value: impl Returned<K, M>) -> impl Argument {
    Pending(Cell::new(Some(value)), PhantomData::<(K, M)>)
}

/// A parameter's default. One that cannot be converted is nil, which the call then refuses.
pub fn captured<K, M>(value: impl Returned<K, M>) -> crate::Value {
    Out::capture(|out| value.deliver(out)).unwrap_or_default()
}

/// Writes two or more results.
pub fn several(values: &[&dyn Argument], out: Out<'_>) -> Result<()> {
    if values.is_empty() {
        return out.nothing();
    }
    let mut rest = values.iter();
    out.several(values.len(), &mut |out| match rest.next() {
        Some(value) => Argument::emit(*value, out),
        None => out.nil(),
    })
}

/// Writes the result of `operator[]`. It looks like a part of its owner but is a copy, so it is
/// read-only: a write to it would be lost.
pub fn snapshot<K: 'static, T: Convert<K>>(value: &T, out: Out<'_>) -> Result<()> {
    match value.content() {
        Some(content) if T::VIEWED => out.view(View::snapshot(
            type_of::<K, T>().content_type(value),
            content,
        )),
        _ => value.emit_part(out),
    }
}

/// Receives a script's result of IDL type `K`.
pub struct Receive<K, T>(Option<T>, &'static str, PhantomData<K>);

impl<K, T: Convert<K>> Receive<K, T> {
    /// `name` is what errors call it.
    #[inline]
    pub fn new(name: &'static str) -> Self {
        Self(None, name, PhantomData)
    }

    #[inline]
    pub fn take(self) -> Result<T> {
        self.0
            .ok_or_else(|| Error::new("the script gave no value").at_name(self.1))
    }
}

impl<K, T: Convert<K>> Sink for Receive<K, T> {
    fn accept(&mut self, value: In<'_>) -> Result<()> {
        self.0 = T::read_fast(value);
        if self.0.is_none() {
            self.0 = Some(T::read(value).map_err(|error| error.at_name(self.1))?);
        }
        Ok(())
    }
}
