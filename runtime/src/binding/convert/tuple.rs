//! Tuples: lists of a fixed length, or several results.

use std::marker::PhantomData;

use super::idl_type::{IdlTypeOf, Inside};
use super::sequence::is_list_of;
use super::{Convert, Emit, Piece, Returned, returned, send, several, snapshot, tag, type_of};
use crate::binding::{Argument, In, Native, Out, Peek, Wanted};
use crate::{Error, ErrorKind, Result, Tracer};

/// Gives `each` the elements of a list that must have `len` of them.
pub(crate) fn read_parts(
    value: In<'_>,
    len: usize,
    name: &dyn Fn() -> String,
    each: &mut dyn FnMut(usize, In<'_>) -> Result<()>,
) -> Result<()> {
    let miscounted = |got| {
        let message = format!("expected {len} elements, got {got}");
        Error::of(ErrorKind::Value, message)
    };
    match value.peek()? {
        Peek::List | Peek::Table => {
            let (first, mut index) = (value.first_index(), 0);
            value.items(|got, item| {
                if got != len {
                    return Err(miscounted(got));
                }
                each(index, item).map_err(|error| error.at_key(index + first))?;
                index += 1;
                Ok(())
            })?;
            if index == len {
                Ok(())
            } else {
                Err(miscounted(index))
            }
        }
        Peek::Native(Native::View(view)) if view.is_sequence() => {
            read_parts(In::host(&view.to_list()?), len, name, each)
        }
        _ => (value.coerced(Wanted::Tuple, |parts| read_parts(parts, len, name, each)))
            .unwrap_or_else(|| Err(value.mismatch(name()))),
    }
}

/// A part of a tuple that is itself a part of something, and so must be read-only.
struct Snapshot<'a, K, T>(&'a T, PhantomData<K>);

impl<K: 'static, T: Convert<K>> Argument for Snapshot<'_, K, T> {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        snapshot(self.0, out)
    }
}

fn emit_parts(parts: &[&dyn Argument], out: Out<'_>) -> Result<()> {
    let mut rest = parts.iter();
    out.tuple(parts.len(), &mut |out| match rest.next() {
        Some(part) => Argument::emit(*part, out),
        None => out.nil(),
    })
}

macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $next:tt $($rest:tt)*) => {
        tuples!(@one $($done)* $next);
        tuples!([$($done)* $next] $($rest)*);
    };
    (@one $(($at:tt $T:ident $K:ident $M:ident))*) => {
        impl<$($K, $T: Emit<$K>),*> Emit<tag::Tuple<($($K,)*)>> for ($($T,)*) {
            fn emit(&self, out: Out<'_>) -> Result<()> {
                emit_parts(&[$(&send::<$K, $T>(Some(&self.$at))),*], out)
            }
        }

        impl<$($K: 'static, $T: Convert<$K>),*> Convert<tag::Tuple<($($K,)*)>> for ($($T,)*) {
            const PLAIN: bool = $($T::PLAIN)&&*;

            fn name() -> String {
                format!("tuple<{}>", [$($T::name()),*].join(", "))
            }

            fn read(value: In<'_>) -> Result<Self> {
                let name = <Self as Convert<tag::Tuple<($($K,)*)>>>::name;
                let mut parts = ($(None::<$T>,)*);
                read_parts(value, [$($at),*].len(), &name, &mut |index, item| {
                    $(if index == $at {
                        parts.$at = Some($T::read(item)?);
                    })*
                    Ok(())
                })?;
                Ok(($(parts.$at.ok_or_else(|| value.mismatch(name()))?,)*))
            }

            fn is_exactly(value: In<'_>) -> bool {
                is_list_of(value, &|index, it| $((index == $at && $T::is_exactly(it)))||*)
            }

            fn same(&self, other: &Self) -> bool {
                $(self.$at.same(&other.$at))&&*
            }

            fn trace(&self, tracer: &mut Tracer) {
                $(self.$at.trace(tracer);)*
            }

            fn emit_part(&self, out: Out<'_>) -> Result<()> {
                if out.conventions().has_tuples {
                    return emit_parts(&[$(&Snapshot::<$K, $T>(&self.$at, PhantomData)),*], out);
                }
                let parts = vec![$(Piece::copy_of(type_of::<$K, $T>(), &self.$at)),*];
                snapshot::<tag::Sequence<Piece>, _>(&parts, out)
            }
        }

        impl<$($K, $M, $T: Returned<$K, $M>),*> Returned<tag::Several<($($K,)*)>, ($($M,)*)>
            for ($($T,)*)
        {
            fn deliver(self, out: Out<'_>) -> Result<()> {
                several(&[$(&returned::<$K, $M>(self.$at)),*], out)
            }
        }

        impl<$($M, $T: IdlTypeOf<$M>),*> IdlTypeOf<Inside<($($M,)*)>> for ($($T,)*) {
            type Kind = tag::Tuple<($($T::Kind,)*)>;
            type Owned = ($($T::Owned,)*);
            type List = tag::Sequence<Self::Kind>;
            type Results = tag::Several<($($T::Kind,)*)>;
        }
    };
}

tuples!(
    [(0 T0 K0 M0)] (1 T1 K1 M1) (2 T2 K2 M2) (3 T3 K3 M3)
    (4 T4 K4 M4) (5 T5 K5 M5) (6 T6 K6 M6) (7 T7 K7 M7)
);
