//! Sequences and arrays.

use std::any::Any;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ops::Range;

use super::buffer::{copy_numbers, read_buffer};
use super::erased::{Erased, cast, cast_mut, unbox};
use super::{
    Convert, Emit, Fingerprint, SequenceOps, Shape, Type, bound_suffix, check_bound, tag, type_of,
};
use crate::binding::{In, Native, NumberKind, Numbers, Out, Peek, Wanted};
use crate::sys::allocator::note_pressure;
use crate::{Error, ErrorKind, Result, Tracer};

/// Reads a list, a table or a view of a sequence.
pub(super) fn read_elements<K, T: Convert<K>>(
    value: In<'_>,
    bound: usize,
    name: fn() -> String,
) -> Result<Vec<T>> {
    if const { T::NUMBER.is_some() }
        && let Some(numbers) = copy_numbers(value, bound)?
    {
        return Ok(numbers);
    }
    if T::HAS_FAST_PATH
        && matches!(value.peek()?, Peek::List | Peek::Table)
        && let Some(elements) = value.items_fast::<K, T>(bound)
    {
        note_pressure(size_of_val(&*elements));
        return Ok(elements);
    }
    let mut elements = Vec::new();
    each_element(value, bound, size_of::<T>(), &name, &mut |len, item| {
        if elements.is_empty() {
            elements = with_room(len)?;
        }
        elements.push(T::read(item)?);
        Ok(())
    })?;
    note_pressure(size_of_val(&*elements));
    Ok(elements)
}

/// The non-generic part of [`read_elements`]. `each` also gets the length, and `size` is the size
/// of one element.
pub(crate) fn each_element(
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
        Peek::Native(Native::View(view)) if view.is_sequence() || view.is_set() => {
            each_element(In::host(&view.to_list()?), bound, size, name, each)
        }
        _ => (value.coerced(Wanted::List, |list| {
            each_element(list, bound, size, name, each)
        }))
        .unwrap_or_else(|| Err(value.mismatch(name()))),
    }
}

/// Whether `value` is a list by nature, and not a table of named fields.
pub(crate) fn is_list(value: In<'_>) -> bool {
    match value.peek() {
        Ok(Peek::List) => true,
        Ok(Peek::Table) => value.is_list(),
        Ok(Peek::Native(Native::View(view))) => view.is_sequence(),
        _ => false,
    }
}

/// Whether `value` is a list whose elements all pass `is_exactly`, which also gets their index.
pub(super) fn is_list_of(value: In<'_>, is_exactly: &dyn Fn(usize, In<'_>) -> bool) -> bool {
    if !is_list(value) && !matches!(value.peek(), Ok(Peek::Table)) {
        return false;
    }
    let mut count = 0..;
    let mut check = |_, it: In<'_>| match is_exactly(count.next().unwrap_or(0), it) {
        true => Ok(()),
        false => Err(Error::new("")),
    };
    each_element(value, 0, 0, &String::new, &mut check).is_ok()
}

#[inline]
pub(super) fn with_room<T>(len: usize) -> Result<Vec<T>> {
    let mut all = Vec::new();
    all.try_reserve_exact(len).map_err(|_| no_memory(len))?;
    Ok(all)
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
    if let Some(as_number) = T::AS_NUMBER {
        return out.numbers(&mut elements.map(as_number));
    }
    out.list(elements.len(), &mut |out| match elements.next() {
        Some(element) => element.emit(out),
        None => out.nil(),
    })
}

/// The rules that `Vec`, `VecDeque`, arrays and buffers share.
macro_rules! sequence {
    ($tag:ident, $rust:ty, bound: $bound:expr, name: $name:expr, read: $read:ident, finish: $finish:expr,
     splice: $splice:expr, start: $start:expr) => {
        impl<K: 'static, T: Convert<K>, const N: usize> Convert<tag::$tag<K, N>> for $rust {
            const PLAIN: bool = T::PLAIN;
            const VIEWED: bool = true;

            fn name() -> String {
                $name(T::name(), N)
            }

            fn read(value: In<'_>) -> Result<Self> {
                let bound: Option<usize> = $bound;
                let name = <Self as Convert<tag::$tag<K, N>>>::name;
                $finish($read::<K, T>(value, bound.unwrap_or(0), name)?)
            }

            fn is_exactly(value: In<'_>) -> bool {
                is_list_of(value, &|_, it| T::is_exactly(it))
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

            fn number_kind(&self) -> Option<NumberKind> {
                T::NUMBER
            }

            fn numbers(&self, sequence: &dyn Any) -> Option<Numbers> {
                if const { T::NUMBER.is_none() } {
                    return None;
                }
                let (sequence, start): (_, fn(&$rust) -> Option<*const T>) =
                    (cast::<$rust>(sequence), $start);
                Numbers::at(start(sequence)?, sequence.len(), T::NUMBER)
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

sequence!(Sequence, Vec<T>, bound: Some(N), name: sequence_name, read: read_elements, finish: into_vec,
    splice: splice_vec, start: |it| Some(it.as_ptr()));
sequence!(Buffer, Vec<T>, bound: Some(N), name: buffer_name, read: read_buffer, finish: into_vec,
    splice: splice_vec, start: |it| Some(it.as_ptr()));
sequence!(Sequence, VecDeque<T>, bound: Some(N), name: sequence_name, read: read_elements, finish: into_deque,
    splice: splice_deque, start: |it| it.as_slices().1.is_empty().then_some(it.as_slices().0.as_ptr()));
sequence!(Array, [T; N], bound: None, name: array_name, read: read_elements, finish: into_array,
    splice: splice_array, start: |it| Some(it.as_ptr()));

macro_rules! emit_as_list {
    ($($tag:ident: $rust:ty),*) => {$(
        impl<K, T: Emit<K>, const N: usize> Emit<tag::$tag<K, N>> for $rust {
            fn emit(&self, out: Out<'_>) -> Result<()> {
                emit_elements(self.iter(), N, out)
            }
        }
    )*};
}

emit_as_list!(Sequence: Vec<T>, Sequence: VecDeque<T>, Sequence: [T], Array: [T; N]);

fn buffer_name(element: String, bound: usize) -> String {
    format!("buffer<{element}{}>", bound_suffix(bound))
}

pub(super) fn sequence_name(element: String, bound: usize) -> String {
    format!("sequence<{element}{}>", bound_suffix(bound))
}

/// The outermost length comes first, as in `float[2][3]`.
pub(crate) fn array_name(mut element: String, len: usize) -> String {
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
