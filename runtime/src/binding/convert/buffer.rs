//! Slices that use a script's numbers in place where they can, and the type `buffer`.

use std::any::Any;
use std::borrow::Cow;

use super::sequence::{emit_elements, read_elements};
use super::text::read_bytes;
use super::{Convert, Emit, Held, Load, Pass, check_bound, send, tag, type_of};
use crate::binding::{In, Memory, Native, NumberKind, Out, Peek, View};
use crate::handle::RefMut;
use crate::sys::allocator::{ensure_room, note_pressure};
use crate::{Error, ErrorKind, Result, Value};

/// The memory of a script's buffer, for reading.
#[inline(never)]
fn shared(value: In<'_>, bound: usize) -> Result<Option<Memory>> {
    let Some(mut memory) = value.memory() else {
        return Ok(None);
    };
    check_bound(memory.len(), bound, "elements")?;
    memory.share().map(|()| Some(memory))
}

/// A fast path from numpy's usual types, which have 64 bits, to ours of 32. Returns `false`, and
/// adds nothing, for other types or if a number does not fit.
fn narrow(memory: &Memory, all: &mut dyn Any) -> bool {
    fn add<W: Copy + 'static, T: 'static>(
        memory: &Memory,
        all: &mut dyn Any,
        fits: impl Fn(W) -> bool,
        cast: impl Fn(W) -> T,
    ) -> Option<()> {
        let (wide, all) = (memory.as_slice::<W>()?, all.downcast_mut::<Vec<T>>()?);
        let do_fit = wide.iter().fold(true, |so_far, it| so_far & fits(*it));
        do_fit.then(|| all.extend(wide.iter().map(|it| cast(*it))))
    }
    add(
        memory,
        all,
        |it: f64| (it as f32).is_finite(),
        |it| it as f32,
    )
    .or_else(|| {
        add(
            memory,
            all,
            |it: i64| i32::try_from(it).is_ok(),
            |it| it as i32,
        )
    })
    .or_else(|| {
        add(
            memory,
            all,
            |it: i64| u32::try_from(it).is_ok(),
            |it| it as u32,
        )
    })
    .is_some()
}

fn convert<K, T: Convert<K>>(memory: &Memory) -> Result<Vec<T>> {
    ensure_room(memory.len().saturating_mul(size_of::<T>()))?;
    let mut all = super::sequence::with_room(memory.len())?;
    match memory.as_slice() {
        Some(same) => all.extend_from_slice(same),
        None if narrow(memory, &mut all) => {}
        None => {
            for number in memory.values() {
                all.push(T::read(In::host(&number)).map_err(|error| error.at_key(all.len()))?);
            }
        }
    }
    Ok(all)
}

/// Copies all the numbers of a buffer or a view at once. Returns `None` for any other value.
pub(super) fn copy_numbers<K, T: Convert<K>>(
    value: In<'_>,
    bound: usize,
) -> Result<Option<Vec<T>>> {
    let all = match shared(value, bound)? {
        Some(memory) => Some(convert(&memory)?),
        None => match value.peek()? {
            Peek::Native(Native::View(view)) => view.lock()?.downcast_ref::<Vec<T>>().cloned(),
            _ => None,
        },
    };
    let len = all.as_ref().map_or(0, Vec::len);
    note_pressure(len * size_of::<T>());
    check_bound(len, bound, "elements").map(|()| all)
}

/// Holds an argument for a `&[T]`.
pub struct Slice<'a, T: Clone>(Cow<'a, [T]>, Option<Box<Memory>>);

impl<'a, T: Clone + 'static> Slice<'a, T> {
    pub(crate) fn of(elements: impl Into<Cow<'a, [T]>>) -> Self {
        Self(elements.into(), None)
    }

    /// Returns `None` unless `value` is a buffer.
    fn lend<K>(value: In<'_>, bound: usize) -> Result<Option<Self>>
    where
        T: Convert<K>,
    {
        Ok(match shared(value, bound)? {
            Some(memory) if memory.as_slice::<T>().is_some() => {
                Some(Self(Cow::Borrowed(&[]), Some(memory.into())))
            }
            Some(memory) => Some(Self::of(convert(&memory)?)),
            None => None,
        })
    }

    #[inline]
    fn get(&self) -> &[T] {
        self.1
            .as_ref()
            .and_then(|it| it.as_slice())
            .unwrap_or(&self.0)
    }
}

impl<K: 'static, T: Convert<K>, const N: usize> Load<'_, tag::Sequence<K, N>> for Slice<'_, T> {
    fn load(value: In<'_>) -> Result<Self> {
        if const { T::NUMBER.is_some() }
            && let Some(lent) = Self::lend(value, N)?
        {
            return Ok(lent);
        }
        <Vec<T> as Convert<tag::Sequence<K, N>>>::read(value).map(Self::of)
    }

    fn load_default(value: &Value) -> Result<Self> {
        Load::<tag::Sequence<K, N>>::load(In::host(value))
    }
}

impl<'h, K: 'static, T: Convert<K>, const N: usize> Pass<'h, tag::Sequence<K, N>, Slice<'_, T>>
    for &'h [T]
{
    fn pass(holder: &'h mut Slice<'_, T>) -> Result<Self> {
        if !T::PLAIN {
            holder.0.iter().try_for_each(T::check_unlocked)?;
        }
        Ok(if const { T::NUMBER.is_some() } {
            holder.get()
        } else {
            &holder.0
        })
    }
}

impl<'a, const N: usize> Load<'a, tag::Bytes<N>> for Slice<'a, u8> {
    fn load(value: In<'a>) -> Result<Self> {
        Self::lend::<u8>(value, N)?.map_or_else(|| read_bytes(value, N).map(Self::of), Ok)
    }

    fn load_default(value: &Value) -> Result<Self> {
        read_bytes(In::host(value), N).map(|bytes| Self::of(bytes.into_owned()))
    }
}

impl<'h, const N: usize> Pass<'h, tag::Bytes<N>, Slice<'_, u8>> for &'h [u8] {
    #[inline]
    fn pass(holder: &'h mut Slice<'_, u8>) -> Result<Self> {
        Ok(holder.get())
    }
}

/// Holds an argument for a `&mut [T]`.
pub struct InPlace<'a, T>(Place<'a, T>);

enum Place<'a, T> {
    Memory(Memory),
    /// A view of a `Vec<T>`. It is borrowed only once every argument has been read.
    View(View, Option<RefMut<'static, dyn Any>>),
    /// What the function changes of `now` is written back to `origin`.
    Copy {
        origin: Option<In<'a>>,
        before: Vec<T>,
        now: Vec<T>,
    },
}

/// Fails if the changes to a copy of `value` could not be written back to it whole.
fn check_writable(value: In<'_>, kind: Option<NumberKind>, own: Option<NumberKind>) -> Result<()> {
    let outcome = match value.peek()? {
        _ if own.is_some_and(|it| !it.is_float()) && kind.is_some_and(NumberKind::is_float) => {
            Err(Error::new("it holds only integers"))
        }
        Peek::Native(Native::View(view)) if view.is_sequence() => view.lock_mut().map(drop),
        _ => value.check_mutable(),
    };
    outcome.map_err(|why| {
        let (ty, why) = (value.type_name(), why.message());
        Error::of(
            ErrorKind::Type,
            format_args!("the function changes this {ty} in place, but {why}"),
        )
    })
}

impl<'a, K: 'static, T: Convert<K>, const N: usize> Load<'a, tag::Buffer<K, N>> for InPlace<'a, T> {
    fn load(value: In<'a>) -> Result<Self> {
        let mut own = None;
        if let Some(mut memory) = value.memory() {
            check_bound(memory.len(), N, "elements")?;
            if memory.exclude::<T>()? {
                return Ok(Self(Place::Memory(memory)));
            }
            own = Some(memory.kind());
        } else if let Peek::Native(Native::View(view)) = value.peek()? {
            own = view.number_kind();
            if own.is_some() && view.lock()?.is::<Vec<T>>() {
                check_bound(view.len()?, N, "elements")?;
                return Ok(Self(Place::View(view, None)));
            }
        }
        let before = <Vec<T> as Convert<tag::Buffer<K, N>>>::read(value)?;
        check_writable(value, T::NUMBER, own)?;
        Ok(Self(Place::Copy {
            origin: Some(value),
            now: before.clone(),
            before,
        }))
    }

    fn load_default(value: &Value) -> Result<Self> {
        let now = <Vec<T> as Convert<tag::Buffer<K, N>>>::read(In::host(value))?;
        Ok(Self(Place::Copy {
            origin: None,
            before: Vec::new(),
            now,
        }))
    }
}

impl<'h, K, T: Convert<K>, const N: usize> Pass<'h, tag::Buffer<K, N>, InPlace<'_, T>>
    for &'h mut [T]
{
    fn pass(holder: &'h mut InPlace<'_, T>) -> Result<Self> {
        let slice = match &mut holder.0 {
            Place::Memory(memory) => memory.as_mut_slice(),
            Place::View(view, lock) => lock
                .insert(view.lock_mut()?)
                .downcast_mut::<Vec<T>>()
                .map(Vec::as_mut_slice),
            Place::Copy { now, .. } => Some(&mut now[..]),
        };
        slice.ok_or_else(|| Error::new("the buffer changed its type"))
    }
}

impl<K, T: Convert<K>, const N: usize> Held<tag::Buffer<K, N>, InPlace<'_, T>> {
    /// Makes the function's changes reach the script.
    pub fn finish(self) -> Result<()> {
        let (origin, before, now) = match self.0.0 {
            Place::Copy {
                origin: Some(origin),
                before,
                now,
            } => (origin, before, now),
            Place::View(view, lock) => return (drop(lock), view.commit()).1,
            _ => return Ok(()),
        };
        let view = match origin.peek()? {
            Peek::Native(Native::View(view)) => Some(view),
            _ => None,
        };
        // An element that was left alone may be more precise than `T`, so it is not written.
        let mut changed = now
            .iter()
            .enumerate()
            .filter(|&(at, it)| !it.same(&before[at]));
        changed.try_for_each(|(at, number)| match &view {
            Some(view) => view.set(at, In::host(&Out::capture(|out| number.emit(out))?)),
            None => origin.set_item(at, &send::<K, T>(Some(number))),
        })
    }
}

pub(super) fn read_buffer<K, T: Convert<K>>(
    value: In<'_>,
    bound: usize,
    name: fn() -> String,
) -> Result<Vec<T>> {
    if T::NUMBER == Some(NumberKind::U8) {
        let bytes: Box<dyn Any> = Box::new(read_bytes(value, bound)?.into_owned());
        return Ok(super::unbox(bytes));
    }
    read_elements(value, bound, name)
}

/// A script gets a buffer of its own. The host, and so a save, gets a list or bytes.
pub(super) fn emit_buffer<K: 'static, T: Convert<K>, const N: usize>(
    numbers: &[T],
    out: Out<'_>,
) -> Result<()> {
    check_bound(numbers.len(), N, "elements")?;
    if out.vm().is_none() && T::NUMBER != Some(NumberKind::U8) {
        return emit_elements(numbers.iter(), N, out);
    }
    let copy: Box<dyn Any> = Box::new(numbers.to_vec());
    match copy
        .downcast_ref::<Vec<u8>>()
        .filter(|_| out.vm().is_none())
    {
        Some(bytes) => out.bytes(bytes),
        None => out.view(View::owned(type_of::<tag::Buffer<K, N>, Vec<T>>(), copy)),
    }
}

impl<K: 'static, T: Convert<K>, const N: usize> Emit<tag::Buffer<K, N>> for [T] {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        emit_buffer::<K, T, N>(self, out)
    }
}

impl<K: 'static, T: Convert<K>, const N: usize> Emit<tag::Buffer<K, N>> for Vec<T> {
    const GIVES_ITSELF: bool = true;

    fn emit(&self, out: Out<'_>) -> Result<()> {
        emit_buffer::<K, T, N>(self, out)
    }

    fn emit_owned(self, out: Out<'_>) -> Result<()> {
        if out.vm().is_none() {
            return emit_buffer::<K, T, N>(&self, out);
        }
        check_bound(self.len(), N, "elements")?;
        out.view(View::owned(
            type_of::<tag::Buffer<K, N>, Self>(),
            Box::new(self),
        ))
    }
}
