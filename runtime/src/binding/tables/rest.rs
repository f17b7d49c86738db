//! A last parameter that takes any number of arguments.

use super::{Call, Function, Param};
use crate::Result;
use crate::binding::{Args, Convert, Held, Own, Slice, Texts, check_bound, tag};

impl Param {
    pub const fn rest(mut self) -> Self {
        self.is_rest = true;
        self
    }
}

impl Function {
    pub(crate) fn has_rest(&self) -> bool {
        self.most() > self.params.len()
    }
}

/// The arguments from one position on.
#[derive(Clone, Copy)]
pub struct Remaining<'a>(Args<'a>, usize);

impl Remaining<'_> {
    fn read<K, T: Convert<K>>(self, bound: usize) -> Result<Vec<T>> {
        let Self(args, first) = self;
        check_bound(args.count().saturating_sub(first), bound, "arguments")?;
        let given = (first..args.count()).filter_map(|index| args.at(index));
        let elements = given.enumerate().map(|(index, value)| {
            T::read(value).map_err(|error| error.at_key(index + value.first_index()))
        });
        elements.collect()
    }
}

/// A holder that can gather arguments into the IDL type `K`.
#[diagnostic::on_unimplemented(
    message = "a `rest` parameter is a `Vec` or a slice",
    label = "each of the remaining arguments becomes one of its elements"
)]
pub trait Gather<K>: Sized {
    fn gather(remaining: Remaining<'_>) -> Result<Self>;
}

#[diagnostic::do_not_recommend]
impl<K, T: Convert<K>, const N: usize> Gather<tag::Sequence<K, N>> for Own<Vec<T>> {
    fn gather(remaining: Remaining<'_>) -> Result<Self> {
        remaining.read::<K, T>(N).map(Self::new)
    }
}

#[diagnostic::do_not_recommend]
impl<const N: usize> Gather<tag::Bytes<N>> for Own<Vec<u8>> {
    fn gather(remaining: Remaining<'_>) -> Result<Self> {
        remaining.read::<u8, u8>(N).map(Self::new)
    }
}

#[diagnostic::do_not_recommend]
impl<const N: usize> Gather<tag::Bytes<N>> for Slice<'_, u8> {
    fn gather(remaining: Remaining<'_>) -> Result<Self> {
        remaining.read::<u8, u8>(N).map(Self::of)
    }
}

#[diagnostic::do_not_recommend]
impl<K, T: Convert<K>, const N: usize> Gather<tag::Sequence<K, N>> for Slice<'_, T> {
    fn gather(remaining: Remaining<'_>) -> Result<Self> {
        remaining.read::<K, T>(N).map(Self::of)
    }
}

#[diagnostic::do_not_recommend]
impl<const N: usize> Gather<tag::Sequence<tag::Text, N>> for Texts {
    fn gather(remaining: Remaining<'_>) -> Result<Self> {
        remaining.read::<tag::Text, String>(N).map(Self::new)
    }
}

impl Call<'_> {
    /// Converts the arguments from `index` on, into one of the IDL's sequence type `K`.
    pub fn rest<K, H: Gather<K>>(&self, index: usize) -> Result<Held<K, H>> {
        H::gather(Remaining(self.args, index))
            .map(Held::new)
            .map_err(|error| self.rejected(index, Some(error)))
    }
}
