//! Tuples: lists of a fixed length, or several results.

use super::idl_type::{IdlTypeOf, Inside};
use super::{Convert, Emit, Returned, returned, send, several, snapshot, tag};
use crate::binding::{Argument, In, Native, Out, Peek};
use crate::{Error, ErrorKind, Result, Tracer, Value};

/// Gives `each` the elements of a list that must have `len` of them.
fn read_parts(
    value: In<'_>,
    len: usize,
    name: fn() -> String,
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
            read_parts(In::host(&view.to_value()?), len, name, each)
        }
        _ => Err(value.mismatch(name())),
    }
}

fn emit_parts(parts: &[&dyn Argument], out: Out<'_>) -> Result<()> {
    let mut rest = parts.iter();
    out.list(parts.len(), &mut |out| match rest.next() {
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
                read_parts(value, [$($at),*].len(), name, &mut |index, item| {
                    $(if index == $at {
                        parts.$at = Some($T::read(item)?);
                    })*
                    Ok(())
                })?;
                Ok(($(parts.$at.ok_or_else(|| value.mismatch(name()))?,)*))
            }

            fn same(&self, other: &Self) -> bool {
                $(self.$at.same(&other.$at))&&*
            }

            fn trace(&self, tracer: &mut Tracer) {
                $(self.$at.trace(tracer);)*
            }

            fn emit_part(&self, out: Out<'_>) -> Result<()> {
                let parts = vec![$(Out::capture(|out| self.$at.emit(out))?),*];
                snapshot::<tag::Sequence<Value>, _>(&parts, out)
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
