//! Converts arguments for the user's Rust function.
//!
//! There are two steps. Each argument is first converted into a holder ([`Load`]). When all have
//! been, each is passed as the type that the function takes ([`Pass`]), and only then are objects
//! borrowed. Type inference works back from the parameter's type to the holder's.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use super::exported::{read_instance, read_instance_fast};
use super::shared::{PointerSlot, Reentrant};
use super::text::read_text;
use super::{Convert, tag};
use crate::binding::fast::{Loan, Texts};
use crate::binding::{Call, ClassTag, In};
use crate::handle::{Handle, Keep, Ref, RefMut};
use crate::{Error, Result, Value};

/// A holder for an argument of IDL type `K`, which may borrow from the script value for `'a`.
pub trait Load<'a, K>: Sized {
    fn load(value: In<'a>) -> Result<Self>;

    /// A fast path for `load`. Returns `None` to fall back to it.
    #[inline(always)]
    fn read_fast(_value: In<'a>) -> Option<Self> {
        None
    }

    fn load_default(value: &Value) -> Result<Self>;

    /// Converts an argument of `call`, out of line.
    #[inline(always)]
    fn argument(call: &Call<'a>, index: usize) -> Result<Self> {
        call.load(index)
    }

    /// Like [`argument`](Self::argument), with the fast path inlined.
    #[inline(always)]
    fn argument_inline(call: &Call<'a>, index: usize) -> Result<Self> {
        Self::argument(call, index)
    }
}

/// A type that a Rust function may take for the IDL type `K`, out of the holder `H`.
#[diagnostic::on_unimplemented(
    message = "the Rust function takes `{Self}`, which does not match the IDL declaration",
    label = "declared at the IDL line in this comment",
    note = "the IDL type is `{K}`",
    note = "`&mut` is only for classes, `inout` parameters and methods that are not `const`"
)]
pub trait Pass<'h, K, H>: Sized {
    fn pass(holder: &'h mut H) -> Result<Self>;
}

/// A converted argument.
pub struct Held<K, H>(pub(super) H, PhantomData<fn() -> K>);

impl<K, H> Held<K, H> {
    #[inline]
    pub(crate) fn new(holder: H) -> Self {
        Self(holder, PhantomData)
    }

    /// Hands the argument over. It is called once.
    #[inline]
    pub fn pass<'h, P: Pass<'h, K, H>>(&'h mut self) -> Result<P> {
        P::pass(&mut self.0)
    }
}

impl<T: 'static> Held<Subject, RefMut<'_, T>> {
    /// Where the receiver is, to compare with a result that should be the receiver itself.
    pub fn address(&self) -> usize {
        std::ptr::from_ref::<T>(&self.0).addr()
    }
}

impl<K, T> Held<K, Own<T>> {
    /// The argument as exactly the type `T`.
    #[inline]
    pub fn into_value(self) -> Result<T> {
        self.0.0.ok_or_else(passed_twice)
    }
}

#[cold]
fn passed_twice() -> Error {
    Error::new("an argument was handed over twice")
}

/// Holds an owned value.
pub struct Own<T>(Option<T>);

impl<T> Own<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Some(value))
    }

    #[inline]
    fn get(&self) -> Result<&T> {
        self.0.as_ref().ok_or_else(passed_twice)
    }
}

/// An [`Own`] that is sure to be full, so that a thunk needs no code for an empty one.
struct Full<T>(T);

impl<K, T: Convert<K>> Load<'_, K> for Full<T> {
    #[inline]
    fn load(value: In<'_>) -> Result<Self> {
        T::read(value).map(Self)
    }

    #[inline(always)]
    fn read_fast(value: In<'_>) -> Option<Self> {
        T::read_fast(value).map(Self)
    }

    fn load_default(value: &Value) -> Result<Self> {
        Self::load(In::host(value))
    }
}

impl<'a, K, T: Convert<K>> Load<'a, K> for Own<T> {
    #[inline]
    fn load(value: In<'_>) -> Result<Self> {
        T::read(value).map(Self::new)
    }

    fn load_default(value: &Value) -> Result<Self> {
        Self::load(In::host(value))
    }

    #[inline(always)]
    fn argument(call: &Call<'a>, index: usize) -> Result<Self> {
        call.load::<K, Full<T>>(index).map(|it| Self(Some(it.0)))
    }

    #[inline(always)]
    fn argument_inline(call: &Call<'a>, index: usize) -> Result<Self> {
        match call.load_fast::<K, Full<T>>(index) {
            Some(Full(value)) => Ok(Self(Some(value))),
            None => Self::argument(call, index),
        }
    }
}

impl<K, T: Convert<K>> Pass<'_, K, Own<T>> for T {
    #[inline]
    fn pass(holder: &mut Own<T>) -> Result<Self> {
        holder.0.as_ref().map_or(Ok(()), T::check_unlocked)?;
        holder.0.take().ok_or_else(passed_twice)
    }
}

impl<'h, K, T: Convert<K>> Pass<'h, K, Own<T>> for &'h T {
    #[inline]
    fn pass(holder: &'h mut Own<T>) -> Result<Self> {
        holder.0.as_ref().map_or(Ok(()), T::check_unlocked)?;
        holder.get()
    }
}

impl<'h, const N: usize> Pass<'h, tag::Sequence<tag::Text, N>, Own<Vec<String>>> for Vec<&'h str> {
    fn pass(holder: &'h mut Own<Vec<String>>) -> Result<Self> {
        Ok(holder.get()?.iter().map(String::as_str).collect())
    }
}

impl<const N: usize> Load<'_, tag::Sequence<tag::Text, N>> for Texts {
    fn load(value: In<'_>) -> Result<Self> {
        Convert::<tag::Sequence<tag::Text, N>>::read(value).map(Self::new)
    }

    fn load_default(value: &Value) -> Result<Self> {
        Load::<tag::Sequence<tag::Text, N>>::load(In::host(value))
    }
}

impl<'h, const N: usize> Pass<'h, tag::Sequence<tag::Text, N>, Texts> for &'h [&'h str] {
    fn pass(holder: &'h mut Texts) -> Result<Self> {
        Ok(holder.as_slice())
    }
}

impl<'h, K, T: Convert<K>, const N: usize> Pass<'h, tag::Array<K, N>, Own<[T; N]>> for &'h [T] {
    fn pass(holder: &'h mut Own<[T; N]>) -> Result<Self> {
        holder.get().map(<[T; N]>::as_slice)
    }
}

impl<'h> Pass<'h, tag::Mapped<tag::Path>, Own<PathBuf>> for &'h Path {
    fn pass(holder: &'h mut Own<PathBuf>) -> Result<Self> {
        holder.get().map(PathBuf::as_path)
    }
}

impl<'a, const N: usize> Load<'a, tag::Text<N>> for Cow<'a, str> {
    fn load(value: In<'a>) -> Result<Self> {
        read_text(value, N)
    }

    #[inline(always)]
    fn read_fast(value: In<'a>) -> Option<Self> {
        let text = value.text()?;
        (N == 0 || text.len() <= N).then_some(Cow::Borrowed(text))
    }

    fn load_default(value: &Value) -> Result<Self> {
        read_text(In::host(value), N).map(|text| text.into_owned().into())
    }

    #[inline(always)]
    fn argument_inline(call: &Call<'a>, index: usize) -> Result<Self> {
        call.load_fast::<tag::Text<N>, _>(index)
            .map_or_else(|| call.load::<tag::Text<N>, _>(index), Ok)
    }
}

impl<'h, const N: usize> Pass<'h, tag::Text<N>, Cow<'_, str>> for &'h str {
    #[inline]
    fn pass(holder: &'h mut Cow<'_, str>) -> Result<Self> {
        Ok(holder)
    }
}

/// A [`Loan`] that has no borrow yet, and so is returned in a register.
struct Unborrowed(Keep);

impl<E: ClassTag> Load<'_, tag::Class<E>> for Unborrowed {
    fn load(value: In<'_>) -> Result<Self> {
        read_instance(value, E::CLASS()).map(Self)
    }

    #[inline(always)]
    fn read_fast(value: In<'_>) -> Option<Self> {
        read_instance_fast(value, E::CLASS()).map(Self)
    }

    fn load_default(value: &Value) -> Result<Self> {
        Load::<tag::Class<E>>::load(In::host(value))
    }
}

impl<'a, E: ClassTag> Load<'a, tag::Class<E>> for Loan {
    fn load(value: In<'_>) -> Result<Self> {
        read_instance(value, E::CLASS()).map(Self::new)
    }

    fn load_default(value: &Value) -> Result<Self> {
        Load::<tag::Class<E>>::load(In::host(value))
    }

    #[inline(always)]
    fn argument(call: &Call<'a>, index: usize) -> Result<Self> {
        let Unborrowed(object) = call.load::<tag::Class<E>, _>(index)?;
        Ok(Self::new(object))
    }

    #[inline(always)]
    fn argument_inline(call: &Call<'a>, index: usize) -> Result<Self> {
        match call.load_fast::<tag::Class<E>, _>(index) {
            Some(Unborrowed(object)) => Ok(Self::new(object)),
            None => <Self as Load<'a, tag::Class<E>>>::argument(call, index),
        }
    }
}

impl<'h, E: ClassTag<Rust = T>, T: 'static> Pass<'h, tag::Class<E>, Loan> for &'h T {
    #[inline(always)]
    fn pass(holder: &'h mut Loan) -> Result<Self> {
        holder.share()
    }
}

impl<'h, E: ClassTag<Rust = T>, T: 'static> Pass<'h, tag::Class<E>, Loan> for &'h mut T {
    #[inline(always)]
    fn pass(holder: &'h mut Loan) -> Result<Self> {
        holder.exclude()
    }
}

/// Holds an optional argument that is passed by reference.
pub struct Maybe<H>(Option<H>);

impl<'a, K, H: Load<'a, K>> Load<'a, tag::Optional<K>> for Maybe<H> {
    fn load(value: In<'a>) -> Result<Self> {
        (!value.is_nil())
            .then(|| H::load(value))
            .transpose()
            .map(Self)
    }

    fn load_default(value: &Value) -> Result<Self> {
        (*value != Value::Nil)
            .then(|| H::load_default(value))
            .transpose()
            .map(Self)
    }
}

impl<'h, K, H, T: ?Sized> Pass<'h, tag::Optional<K>, Maybe<H>> for Option<&'h T>
where
    &'h T: Pass<'h, K, H>,
{
    fn pass(holder: &'h mut Maybe<H>) -> Result<Self> {
        holder.0.as_mut().map(Pass::pass).transpose()
    }
}

impl<'h, K, H, T: ?Sized> Pass<'h, tag::Optional<K>, Maybe<H>> for Option<&'h mut T>
where
    &'h mut T: Pass<'h, K, H>,
{
    fn pass(holder: &'h mut Maybe<H>) -> Result<Self> {
        holder.0.as_mut().map(Pass::pass).transpose()
    }
}

/// The tag of a method's receiver.
pub struct Subject;

impl<'h, T> Pass<'h, Subject, Ref<'_, T>> for &'h T {
    #[inline]
    fn pass(holder: &'h mut Ref<'_, T>) -> Result<Self> {
        Ok(holder)
    }
}

impl<T: Clone> Pass<'_, Subject, Ref<'_, T>> for T {
    #[inline]
    fn pass(holder: &mut Ref<'_, T>) -> Result<Self> {
        Ok(T::clone(holder))
    }
}

impl<'h, T> Pass<'h, Subject, RefMut<'_, T>> for &'h T {
    #[inline]
    fn pass(holder: &'h mut RefMut<'_, T>) -> Result<Self> {
        Ok(holder)
    }
}

impl<'h, T> Pass<'h, Subject, RefMut<'_, T>> for &'h mut T {
    #[inline]
    fn pass(holder: &'h mut RefMut<'_, T>) -> Result<Self> {
        Ok(holder)
    }
}

impl<'h, T> Pass<'h, Subject, Reentrant<T>> for &'h Handle<T> {
    #[inline]
    fn pass(holder: &'h mut Reentrant<T>) -> Result<Self> {
        Ok(&holder.0)
    }
}

impl<T> Pass<'_, Subject, Reentrant<T>> for Handle<T> {
    #[inline]
    fn pass(holder: &mut Reentrant<T>) -> Result<Self> {
        Ok(holder.0.clone())
    }
}

/// The tag of an argument that Rust passes to a native virtual method or a setter.
pub struct Lent;

/// Holds such an argument, as the type that the generated trait takes.
pub struct Given<T>(Option<T>, Option<Loan>, PointerSlot);

/// Wraps `value`, so that it can be passed as whichever type the user's function takes.
#[inline]
pub fn lent<T>(value: T) -> Held<Lent, Given<T>> {
    Held::new(Given(Some(value), None, PointerSlot::default()))
}

impl<T> Given<T> {
    pub(super) fn pointer_slot(&mut self) -> &mut PointerSlot {
        &mut self.2
    }

    #[inline]
    pub(super) fn get(&self) -> Result<&T> {
        self.0.as_ref().ok_or_else(passed_twice)
    }
}

impl<T> Pass<'_, Lent, Given<T>> for T {
    #[inline]
    fn pass(holder: &mut Given<T>) -> Result<Self> {
        holder.0.take().ok_or_else(passed_twice)
    }
}

impl<'h, T> Pass<'h, Lent, Given<T>> for &'h T {
    #[inline]
    fn pass(holder: &'h mut Given<T>) -> Result<Self> {
        holder.get()
    }
}

/// Declares that `$from` can be passed as `$to`.
macro_rules! adapt {
    ($([$($generics:tt)*] $from:ty => $to:ty, |$value:ident| $convert:expr;)*) => {$(
        impl<'h, $($generics)*> Pass<'h, Lent, Given<$from>> for $to {
            fn pass(holder: &'h mut Given<$from>) -> Result<Self> {
                holder.get().map(|$value| $convert)
            }
        }
    )*};
}

adapt! {
    [] &str => String, |text| (*text).to_owned();
    [] String => &'h str, |text| text.as_str();
    [T: Clone] &[T] => Vec<T>, |list| list.to_vec();
    [T] Vec<T> => &'h [T], |list| list.as_slice();
    [T: ?Sized] &Handle<T> => Handle<T>, |handle| (*handle).clone();
    [T] Option<T> => Option<&'h T>, |value| value.as_ref();
    [] Option<&str> => Option<String>, |text| text.map(str::to_owned);
    [] Option<String> => Option<&'h str>, |text| text.as_deref();
    [T] Option<Vec<T>> => Option<&'h [T]>, |list| list.as_deref();
    [T: Clone] Option<&[T]> => Option<Vec<T>>, |list| list.map(<[T]>::to_vec);
    [T: ?Sized] Option<&Handle<T>> => Option<Handle<T>>, |handle| handle.cloned();
}

/// Declares that the handle `$from` can be passed as a borrow of its object.
macro_rules! adapt_handle {
    ($($from:ty),*) => {$(
        impl<'h, T: 'static> Pass<'h, Lent, Given<$from>> for &'h T {
            fn pass(holder: &'h mut Given<$from>) -> Result<Self> {
                let loan = Loan::new(holder.get()?.raw.keep());
                holder.1.insert(loan).share()
            }
        }

        impl<'h, T: 'static> Pass<'h, Lent, Given<$from>> for &'h mut T {
            fn pass(holder: &'h mut Given<$from>) -> Result<Self> {
                let loan = Loan::new(holder.get()?.raw.keep());
                holder.1.insert(loan).exclude()
            }
        }
    )*};
}

adapt_handle!(Handle<T>, &Handle<T>);

impl<'h, T: 'static> Pass<'h, Lent, Given<Option<&Handle<T>>>> for Option<&'h T> {
    fn pass(holder: &'h mut Given<Option<&Handle<T>>>) -> Result<Self> {
        let loan = holder.get()?.map(|it| Loan::new(it.raw.keep()));
        loan.map(|it| holder.1.insert(it).share()).transpose()
    }
}

impl<'h, T: 'static> Pass<'h, Lent, Given<Option<&Handle<T>>>> for Option<&'h mut T> {
    fn pass(holder: &'h mut Given<Option<&Handle<T>>>) -> Result<Self> {
        let loan = holder.get()?.map(|it| Loan::new(it.raw.keep()));
        loan.map(|it| holder.1.insert(it).exclude()).transpose()
    }
}
