//! The type-level side of `#[script(bound = ..)]` and `#[script(bits = ..)]`, which narrow an IDL
//! type.

use std::marker::PhantomData;

use super::{IdlTypeOf, tag};

/// Stands in for the alias [`crate::Bounded`] where the glue works out a tag.
pub struct Limit<T, const N: usize>(PhantomData<T>);

pub struct ByLimit<M>(PhantomData<M>);

#[diagnostic::do_not_recommend]
impl<M, T: IdlTypeOf<M, Kind: Bounded<N>>, const N: usize> IdlTypeOf<ByLimit<M>> for Limit<T, N> {
    type Kind = <T::Kind as Bounded<N>>::Kind;
    type Owned = T::Owned;
    type List = tag::Sequence<Self::Kind>;
    type Results = Self::Kind;
}

/// A tag with the bound `N`.
#[diagnostic::on_unimplemented(
    message = "only a string, a sequence or a map can have a `bound`",
    note = "remove the option, or check the value in a setter"
)]
pub trait Bounded<const N: usize> {
    type Kind;
}

impl<const N: usize> Bounded<N> for tag::Text {
    type Kind = tag::Text<N>;
}

impl<const N: usize> Bounded<N> for tag::Bytes {
    type Kind = tag::Bytes<N>;
}

impl<K, const N: usize> Bounded<N> for tag::Sequence<K> {
    type Kind = tag::Sequence<K, N>;
}

impl<K, V, const N: usize> Bounded<N> for tag::Map<K, V> {
    type Kind = tag::Map<K, V, N>;
}

impl<K: Bounded<N>, const N: usize> Bounded<N> for tag::Optional<K> {
    type Kind = tag::Optional<K::Kind>;
}

/// An integer's tag with `WIDTH` bits.
#[diagnostic::on_unimplemented(
    message = "this field cannot have `bits = {WIDTH}`",
    note = "`bits` goes on an integer of a fixed size, and is from 1 to that size"
)]
pub trait Narrowed<const WIDTH: u32> {
    type Kind;
}

macro_rules! widths {
    ([$($int:ty),*]: $widths:tt) => { $(widths!($int: $widths);)* };
    ($int:ty: [$($width:literal)*]) => {$(
        #[diagnostic::do_not_recommend]
        impl Narrowed<$width> for $int {
            type Kind = tag::Bits<$int, $width>;
        }
    )*};
}

widths!([i8, u8, i16, u16, i32, u32, i64, u64]: [1 2 3 4 5 6 7 8]);
widths!([i16, u16, i32, u32, i64, u64]: [9 10 11 12 13 14 15 16]);
widths!([i32, u32, i64, u64]: [17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32]);
widths!([i64, u64]: [33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48]);
widths!([i64, u64]: [49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64]);
