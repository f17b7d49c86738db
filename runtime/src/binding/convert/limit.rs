//! The type-level side of the options of `#[script]` that change an IDL type: `bound`, `bits`, `min`,
//! `max` and `buffer`.

use std::marker::PhantomData;

use super::{IdlTypeOf, NO_LIMIT, tag};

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
    message = "only a string, a sequence, a set or a map can have a `bound`",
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

impl<K, const N: usize> Bounded<N> for tag::Set<K> {
    type Kind = tag::Set<K, N>;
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

/// A sequence's tag as that of a buffer.
#[diagnostic::on_unimplemented(
    message = "only a `Vec` or a slice of plain numbers can be a buffer",
    note = "to change other values, mark a `&mut Vec<T>` parameter `#[script(inout)]`"
)]
pub trait Buffered<const YES: bool> {
    type Kind;
}

impl<const N: usize> Buffered<true> for tag::Bytes<N> {
    type Kind = tag::Buffer<u8, N>;
}

impl<K: Buffered<true>> Buffered<true> for tag::Optional<K> {
    type Kind = tag::Optional<K::Kind>;
}

/// Defines the trait that gives a number's tag one limit. A container passes it on to its numbers.
macro_rules! limit {
    ($name:ident, $min:tt, $max:tt) => {
        #[diagnostic::on_unimplemented(message = "only numbers can have a `min` or a `max`")]
        pub trait $name<const LIMIT: i128> {
            type Kind;
        }

        limit!($name, $min, $max: i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);
        limit!($name: [] Optional<K>, [const N: usize] Sequence<K, N>, [const N: usize] Array<K, N>, [const N: usize] Set<K, N>);

        impl<J, K: $name<LIMIT>, const LIMIT: i128, const N: usize> $name<LIMIT> for tag::Map<J, K, N> {
            type Kind = tag::Map<J, K::Kind, N>;
        }

        impl<const LIMIT: i128, const N: usize> $name<LIMIT> for tag::Bytes<N> {
            type Kind = tag::Sequence<tag::Limited<u8, $min, $max>, N>;
        }
    };
    ($name:ident, $min:tt, $max:tt: $($number:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<const LIMIT: i128> $name<LIMIT> for $number {
            type Kind = tag::Limited<$number, $min, $max>;
        }
    )*};
    ($name:ident: $([$($extra:tt)*] $tag:ident<K $(, $n:ident)?>),*) => {$(
        impl<K: $name<LIMIT>, const LIMIT: i128, $($extra)*> $name<LIMIT> for tag::$tag<K $(, $n)?> {
            type Kind = tag::$tag<K::Kind $(, $n)?>;
        }
    )*};
}

limit!(AtLeast, LIMIT, NO_LIMIT);
limit!(AtMost, NO_LIMIT, LIMIT);

impl<K, const MIN: i128, const LIMIT: i128> AtMost<LIMIT> for tag::Limited<K, MIN, NO_LIMIT> {
    type Kind = tag::Limited<K, MIN, LIMIT>;
}

macro_rules! buffers {
    ($($number:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<const N: usize> Buffered<true> for tag::Sequence<$number, N> {
            type Kind = tag::Buffer<$number, N>;
        }
    )*};
}

buffers!(i8, i16, i32, i64, u16, u32, u64, f32, f64);
