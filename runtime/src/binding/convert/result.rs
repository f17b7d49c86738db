//! Results of the user's Rust functions, and the arguments and results of calls into scripts.
//!
//! The parameter `M` only keeps the implementations apart. Inference finds the one that applies.

use std::any::Any;
use std::cell::Cell;
use std::fmt::Display;
use std::marker::PhantomData;

use super::exported::emit_new_instance;
use super::idl_type::Inside;
use super::sequence::emit_elements;
use super::{Convert, Emit, check_bound, tag, type_of};
use crate::binding::{Argument, ClassTag, Cursor, In, Out, Plain, Sink, View, registry};
use crate::handle::{Handle, Raw};
use crate::{Error, Result};

pub struct Itself;
pub struct Borrowed;
pub struct Fresh;
pub struct Fallible<M>(PhantomData<M>);

#[cold]
pub(crate) fn raise<E: Display + 'static>(error: E) -> Error {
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
        self.emit_owned(out)
    }

    #[inline(always)]
    fn deliver_inline(self, out: Out<'_>) -> Result<()> {
        if T::GIVES_ITSELF {
            self.emit_owned(out)
        } else {
            self.emit_inline(out)
        }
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

#[diagnostic::do_not_recommend]
impl<K, T: Emit<K> + ?Sized, const N: usize> Returned<tag::Sequence<K, N>, Inside<Borrowed>>
    for &[&T]
{
    fn deliver(self, out: Out<'_>) -> Result<()> {
        emit_elements(self.iter().copied(), N, out)
    }
}

impl<E: ClassTag<Rust = T>, T: 'static> Returned<tag::Class<E>, Fresh> for T {
    fn deliver(self, out: Out<'_>) -> Result<()> {
        emit_new_instance(Raw::new(self, None), E::CLASS(), out)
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

/// How many items of an iterator may be read at once.
const MAX_COLLECTED: usize = 1 << 22;

fn read_all<I: Iterator>(items: I) -> Result<Vec<I::Item>> {
    let is_endless = items.size_hint().0 > MAX_COLLECTED;
    let all = Vec::from_iter(items.take(if is_endless { 0 } else { MAX_COLLECTED + 1 }));
    if is_endless || all.len() > MAX_COLLECTED {
        let message = format_args!(
            "an iterator that may borrow is read at once, and this one has over {MAX_COLLECTED} items: \
             return one that owns its data, as `use<>` declares"
        );
        return Err(Error::of(crate::ErrorKind::Memory, message));
    }
    Ok(all)
}

/// An iterator that may borrow from the call, which a script cannot keep. Its items are read at once.
pub struct Collected<I>(pub I);

impl<K, M, I: Iterator<Item: Returned<K, M>>> Returned<tag::Iterator<K>, Collected<M>>
    for Collected<I>
{
    fn deliver(self, out: Out<'_>) -> Result<()> {
        let items = read_all(self.0)?
            .into_iter()
            .map(|it| Out::capture_exact(|out| it.deliver(out)));
        let items = items.collect::<Result<Vec<_>>>()?;
        out.result::<tag::Iterator<crate::Value>, _>(items.into_iter())
    }
}

#[diagnostic::do_not_recommend]
impl<K, M, I: Iterator<Item: Returned<K, M>>, const N: usize>
    Returned<tag::Sequence<K, N>, Collected<M>> for I
{
    fn deliver(self, out: Out<'_>) -> Result<()> {
        let mut items = read_all(self)?.into_iter();
        check_bound(items.len(), N, "elements")?;
        out.list(items.len(), &mut |out| match items.next() {
            Some(item) => item.deliver(out),
            None => out.nil(),
        })
    }
}

/// What a method that returns its own receiver may return.
#[diagnostic::on_unimplemented(message = "a `@chain` method returns `&mut Self`, not `{Self}`")]
pub trait Chained {
    fn address(self) -> Result<usize>;
}

impl<T> Chained for &mut T {
    fn address(self) -> Result<usize> {
        Ok(std::ptr::from_mut(self).addr())
    }
}

impl<T, E: Display + 'static> Chained for Result<&mut T, E> {
    fn address(self) -> Result<usize> {
        self.map_err(raise)?.address()
    }
}

/// The marker of a `Result<T, ()>`.
pub struct Unexplained<M>(PhantomData<M>);

#[cold]
pub(super) fn unexplained((): ()) -> Error {
    Error::new("it failed")
}

#[diagnostic::do_not_recommend]
impl<K, M, T: Returned<K, M>> Returned<K, Unexplained<M>> for Result<T, ()> {
    fn deliver(self, out: Out<'_>) -> Result<()> {
        self.map_err(unexplained)?.deliver(out)
    }
}

#[diagnostic::do_not_recommend]
impl<T, M, R: Owned<T, M>> Owned<T, Unexplained<M>> for Result<R, ()> {
    fn owned(self) -> Result<T> {
        self.map_err(unexplained)?.owned()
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
    fn plain(&self) -> Plain<'_> {
        match (self.0, T::AS_NUMBER, T::AS_TEXT) {
            (Some(it), Some(as_number), _) => Plain::Number(as_number(it)),
            (Some(it), _, Some(as_text)) => Plain::Text(as_text(it)),
            _ => Plain::Other,
        }
    }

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
