//! Several results of one script function, as a tuple.

use super::Arguments;
use crate::binding::{Codec, In, Sink};
use crate::{Error, Result};

/// Runs a script function, and gives each of its results to a sink.
type RunCall<'a> = &'a mut dyn FnMut(&mut [&mut dyn Sink]) -> Result<()>;

/// Makes a call, and reads its results with these codecs.
pub(super) type Gather<R> = fn(&[&'static Codec], RunCall<'_>) -> Result<R>;

mod sealed {
    pub trait Gathered: Sized {
        #[doc(hidden)]
        fn gather(
            codecs: &[&'static super::Codec],
            call: super::RunCall<'_>,
        ) -> crate::Result<Self>;
    }
}

/// The results of a script function, for [`Function::returning`](crate::Function::returning): a
/// tuple of 2 to 8 types that have script bindings.
pub trait Results: Arguments + sealed::Gathered + 'static {}

struct Numbered<S>(usize, S);

impl<S: Sink> Sink for Numbered<S> {
    fn accept(&mut self, value: In<'_>) -> Result<()> {
        let place = |error: Error| error.at_name(format_args!("result {}", self.0 + 1));
        self.1.accept(value).map_err(place)
    }
}

macro_rules! tuples {
    ($(($($at:tt $T:ident),*))*) => {$(
        impl<$($T: 'static),*> Results for ($($T,)*) {}

        impl<$($T: 'static),*> sealed::Gathered for ($($T,)*) {
            fn gather(codecs: &[&'static Codec], call: RunCall<'_>) -> Result<Self> {
                let mut parts = ($(None::<$T>,)*);
                call(&mut [$(&mut Numbered($at, codecs[$at].decode(&mut parts.$at))),*])?;
                Ok(($(parts.$at.ok_or_else(|| Error::new("the script gave no value"))?,)*))
            }
        }
    )*};
}

tuples! {
    (0 A, 1 B)
    (0 A, 1 B, 2 C)
    (0 A, 1 B, 2 C, 3 D)
    (0 A, 1 B, 2 C, 3 D, 4 E)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G, 7 H)
}
