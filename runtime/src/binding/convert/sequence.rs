//! Sequences and arrays.

use std::any::Any;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ops::Range;

use super::erased::{Erased, cast, cast_mut, unbox};
use super::{
    Convert, Emit, Fingerprint, SequenceOps, Shape, Type, bound_suffix, check_bound, tag, type_of,
};
use crate::binding::{In, Native, Out, Peek};
use crate::sys::allocator::note_pressure;
use crate::{Error, ErrorKind, Result, Tracer};

/// Reads a list, a table or a view of a sequence.
pub(super) fn read_elements<K, T: Convert<K>>(
    value: In<'_>,
    bound: usize,
    name: fn() -> String,
) -> Result<Vec<T>> {
    if T::HAS_FAST_PATH
        && matches!(value.peek()?, Peek::List | Peek::Table)
        && let Some(elements) = value.items_fast::<K, T>(bound)
    {
        note_pressure(size_of_val(&*elements));
        return Ok(elements);
    }
    let mut elements = Vec::new();
    each_element(value, bound, size_of::<T>(), &name, &mut |len, item| {
        if elements.is_empty() && elements.try_reserve_exact(len).is_err() {
            return Err(no_memory(len));
        }
        elements.push(T::read(item)?);
        Ok(())
    })?;
    note_pressure(size_of_val(&*elements));
    Ok(elements)
}

/// The non-generic part of [`read_elements`]. `each` also gets the length, and `size` is the size
/// of one element.
pub(super) fn each_element(
    value: In<'_>,
    bound: usize,
    size: usize,
    name: &dyn Fn() -> String,
    each: &mut dyn FnMut(usize, In<'_>) -> Result<()>,
) -> Result<()> {
    match value.peek()? {
        Peek::List | Peek::Table => {
            let (first, mut count) = (value.first_index(), 0);
            value.items(|len, item| {
                if count == 0 {
                    check_bound(len, bound, "elements")?;
                    crate::sys::allocator::ensure_room(len.saturating_mul(size))?;
                }
                each(len, item).map_err(|error| error.at_key(count + first))?;
                count += 1;
                Ok(())
            })
        }
        // The view's own Rust type may differ from `Vec<T>`, so it goes through a host value.
        Peek::Native(Native::View(view)) if view.is_sequence() => {
            each_element(In::host(&view.to_value()?), bound, size, name, each)
        }
        _ => Err(value.mismatch(name())),
    }
}

#[cold]
fn no_memory(len: usize) -> Error {
    let message = format_args!("there is no memory for {len} elements");
    Error::of(ErrorKind::Memory, message)
}

pub(super) fn emit_elements<'e, K, T: Emit<K> + ?Sized + 'e>(
    mut elements: impl ExactSizeIterator<Item = &'e T>,
    bound: usize,
    out: Out<'_>,
) -> Result<()> {
    check_bound(elements.len(), bound, "elements")?;
    out.list(elements.len(), &mut |out| match elements.next() {
        Some(element) => element.emit(out),
        None => out.nil(),
    })
}

/// The rules that `Vec`, `VecDeque` and arrays share.
macro_rules! sequence {
    ($tag:ident, $rust:ty, bound: $bound:expr, name: $name:expr, finish: $finish:expr, splice: $splice:expr) => {
        impl<K, T: Emit<K>, const N: usize> Emit<tag::$tag<K, N>> for $rust {
            fn emit(&self, out: Out<'_>) -> Result<()> {
                emit_elements(self.iter(), N, out)
            }
        }

        impl<K: 'static, T: Convert<K>, const N: usize> Convert<tag::$tag<K, N>> for $rust {
            const PLAIN: bool = T::PLAIN;
            const VIEWED: bool = true;

            fn name() -> String {
                $name(T::name(), N)
            }

            fn read(value: In<'_>) -> Result<Self> {
                let bound: Option<usize> = $bound;
                let name = <Self as Convert<tag::$tag<K, N>>>::name;
                $finish(read_elements::<K, T>(value, bound.unwrap_or(0), name)?)
            }

            fn same(&self, other: &Self) -> bool {
                self.len() == other.len() && self.iter().zip(other).all(|(a, b)| a.same(b))
            }

            #[inline]
            fn check_unlocked(&self) -> Result<()> {
                if T::PLAIN {
                    return Ok(());
                }
                self.iter().try_for_each(T::check_unlocked)
            }

            fn trace(&self, tracer: &mut Tracer) {
                self.iter().for_each(|element| element.trace(tracer));
            }

            fn fingerprint(&self, print: &mut Fingerprint) {
                let bound: Option<usize> = $bound;
                // An array holds its elements in place.
                if let Some(first) = self.iter().next().filter(|_| bound.is_some()) {
                    print.add_owned(first);
                }
                print.add_each(self.iter(), T::fingerprint);
            }

            fn shape() -> Shape {
                Shape {
                    sequence: Some(&Erased::<tag::$tag<K, N>, Self>(PhantomData)),
                    ..Shape::OTHER
                }
            }
        }

        impl<K: 'static, T: Convert<K>, const N: usize> SequenceOps
            for Erased<tag::$tag<K, N>, $rust>
        {
            fn element(&self) -> &'static dyn Type {
                type_of::<K, T>()
            }

            fn bound(&self) -> Option<usize> {
                $bound
            }

            fn len(&self, sequence: &dyn Any) -> usize {
                cast::<$rust>(sequence).len()
            }

            fn get<'a>(&self, sequence: &'a dyn Any, index: usize) -> Option<&'a dyn Any> {
                Some(cast::<$rust>(sequence).get(index)?)
            }

            fn get_mut<'a>(
                &self,
                sequence: &'a mut dyn Any,
                index: usize,
            ) -> Option<&'a mut dyn Any> {
                Some(cast_mut::<$rust>(sequence).get_mut(index)?)
            }

            fn swap(&self, sequence: &mut dyn Any, a: usize, b: usize) {
                cast_mut::<$rust>(sequence).swap(a, b);
            }

            fn splice(
                &self,
                sequence: &mut dyn Any,
                range: Range<usize>,
                new: Vec<Box<dyn Any>>,
            ) -> Vec<Box<dyn Any>> {
                $splice(cast_mut::<$rust>(sequence), range, new)
            }
        }
    };
}

sequence!(Sequence, Vec<T>, bound: Some(N), name: sequence_name, finish: into_vec, splice: splice_vec);
sequence!(Sequence, VecDeque<T>, bound: Some(N), name: sequence_name, finish: into_deque, splice: splice_deque);
sequence!(Array, [T; N], bound: None, name: array_name, finish: into_array, splice: splice_array);

impl<K, T: Emit<K>, const N: usize> Emit<tag::Sequence<K, N>> for [T] {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        emit_elements(self.iter(), N, out)
    }
}

pub(super) fn sequence_name(element: String, bound: usize) -> String {
    format!("sequence<{element}{}>", bound_suffix(bound))
}

/// The outermost length comes first, as in `float[2][3]`.
fn array_name(mut element: String, len: usize) -> String {
    let base = element.rfind('>').unwrap_or(0);
    let lengths = element[base..]
        .find('[')
        .map_or(element.len(), |at| base + at);
    element.insert_str(lengths, &format!("[{len}]"));
    element
}

fn into_vec<T>(elements: Vec<T>) -> Result<Vec<T>> {
    Ok(elements)
}

fn into_deque<T>(elements: Vec<T>) -> Result<VecDeque<T>> {
    Ok(elements.into())
}

fn into_array<T, const N: usize>(elements: Vec<T>) -> Result<[T; N]> {
    let len = elements.len();
    elements.try_into().map_err(|_| {
        let message = format_args!("expected {N} elements, got {len}");
        Error::of(ErrorKind::Value, message)
    })
}

type Boxes = Vec<Box<dyn Any>>;

fn boxed<T: 'static>(value: T) -> Box<dyn Any> {
    Box::new(value)
}

fn splice_vec<T: 'static>(sequence: &mut Vec<T>, range: Range<usize>, new: Boxes) -> Boxes {
    sequence
        .splice(range, new.into_iter().map(unbox))
        .map(boxed)
        .collect()
}

fn splice_deque<T: 'static>(sequence: &mut VecDeque<T>, range: Range<usize>, new: Boxes) -> Boxes {
    let start = range.start;
    let old = sequence.drain(range).map(boxed).collect();
    for (offset, element) in new.into_iter().enumerate() {
        sequence.insert(start + offset, unbox(element));
    }
    old
}

fn splice_array<T: 'static>(array: &mut [T], range: Range<usize>, mut new: Boxes) -> Boxes {
    for (place, element) in array[range].iter_mut().zip(&mut new) {
        std::mem::swap(place, cast_mut(&mut **element));
    }
    new
}
