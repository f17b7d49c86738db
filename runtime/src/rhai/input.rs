//! Reads Rhai values, on their way to Rust.

use std::borrow::Cow;
use std::cell::OnceCell;

use rhai::{Dynamic, FnPtr, ImmutableString};
use smallvec::SmallVec;

use super::current::current;
use super::value::Kind;
use super::{RHAI, RawArgs};
use crate::backend::{Arguments, Read};
use crate::binding::{Convert, CountedInline, FastRead, Inline, Input, Native, Peek};
use crate::{Language, Object, Result, binding};

/// A Rhai value that is being read, with room for whatever a [`Peek`] of it must borrow from.
pub(super) struct Held<'a> {
    value: &'a Dynamic,
    kept: OnceCell<Kept>,
}

/// Rhai exposes a value's content only behind a guard, so a [`Peek`] borrows from this cheap clone.
enum Kept {
    Text(ImmutableString),
    Struct(CountedInline),
}

impl<'a> Held<'a> {
    #[inline(always)]
    pub fn new(value: &'a Dynamic) -> Self {
        let kept = OnceCell::new();
        Self { value, kept }
    }

    /// Holds a struct that is in no `Dynamic`.
    #[inline(always)]
    pub fn of_struct(value: CountedInline) -> Self {
        let kept = Kept::Struct(value).into();
        Self {
            value: const { &Dynamic::UNIT },
            kept,
        }
    }

    #[inline(always)]
    pub fn is_string(&self) -> bool {
        self.value.is_string()
    }

    /// This value as the only argument of a call.
    #[inline(always)]
    pub fn as_args(&'a self) -> binding::Args<'a> {
        binding::Args::Rhai(Args(std::slice::from_ref(self)))
    }

    fn kept(&self) -> Option<&Kept> {
        if let Some(kept) = self.kept.get() {
            return Some(kept);
        }
        let mut found = None;
        if let Some(text) = self.value.read_lock::<ImmutableString>() {
            found = Some(Kept::Text(text.clone()));
        } else if let Some(letter) = self.value.read_lock::<char>() {
            found = Some(Kept::Text(letter.to_string().into()));
        } else {
            Kind::inspect(self.value, |kind| {
                if let Kind::Struct(value) = kind {
                    found = Some(Kept::Struct(value.clone()));
                }
            });
        }
        found.map(|it| self.kept.get_or_init(|| it))
    }

    #[inline]
    pub fn input(&self) -> binding::In<'_> {
        crate::binding::In(Input::Rhai(In(self)))
    }
}

/// Runs `body` on the arguments of a call.
#[inline]
pub(super) fn with_args<R>(given: &RawArgs<'_>, body: impl FnOnce(binding::Args<'_>) -> R) -> R {
    with_values(given.iter().map(|it| &**it), body)
}

#[inline(always)]
pub(super) fn with_values<'a, R>(
    values: impl Iterator<Item = &'a Dynamic>,
    body: impl FnOnce(binding::Args<'_>) -> R,
) -> R {
    let mut held = SmallVec::<[_; 6]>::new();
    for value in values {
        held.push(Held::new(value));
    }
    body(crate::binding::Args::Rhai(Args(&held)))
}

// Test the type first: on a mismatch, Rhai's `as_*` methods spend time on the type's name.
impl FastRead for &Dynamic {
    #[inline(always)]
    fn as_bool(self) -> Option<bool> {
        self.is_bool().then(|| Dynamic::as_bool(self).ok())?
    }

    #[inline(always)]
    fn as_int(self) -> Option<i64> {
        self.is_int().then(|| Dynamic::as_int(self).ok())?
    }

    #[inline(always)]
    fn as_float(self) -> Option<f64> {
        self.is_float().then(|| Dynamic::as_float(self).ok())?
    }

    fn as_struct<T: Clone + 'static>(self) -> Option<T> {
        In(&Held::new(self)).inline()?.copy()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct In<'a>(&'a Held<'a>);

impl<'a> Read<'a> for In<'a> {
    const LANGUAGE: Option<Language> = RHAI;

    fn peek(self) -> Result<Peek<'a>> {
        let value = self.0.value;
        let native = |kind: Option<Kind>| kind.and_then(|it| it.owned_native());
        Ok(if let Some(kept) = self.0.kept() {
            match kept {
                Kept::Text(text) => Peek::Text(text),
                Kept::Struct(value) => Peek::Native(Native::Inline(value.get())),
            }
        } else if let Some(native) = native(Kind::of(value)?) {
            Peek::Native(native)
        } else if let Some(number) = self.int() {
            Peek::Int(number)
        } else if let Some(number) = self.float() {
            Peek::Float(number)
        } else if let Some(flag) = self.bool() {
            Peek::Bool(flag)
        } else if value.is_unit() {
            Peek::Nil
        } else if value.is_array() {
            Peek::List
        } else if value.is_map() {
            Peek::Map
        } else if let Ok(bytes) = value.as_blob_ref() {
            Peek::Bytes(Cow::Owned(bytes.clone()))
        } else {
            let callback = value
                .read_lock::<FnPtr>()
                .and_then(|it| Kind::of_function(&it));
            native(callback).map_or(Peek::Other, Peek::Native)
        })
    }

    #[inline]
    fn int(self) -> Option<i64> {
        FastRead::as_int(self.0.value)
    }

    #[inline]
    fn float(self) -> Option<f64> {
        FastRead::as_float(self.0.value)
    }

    #[inline]
    fn bool(self) -> Option<bool> {
        FastRead::as_bool(self.0.value)
    }

    #[inline]
    fn text(self) -> Option<&'a str> {
        match self.0.kept()? {
            Kept::Text(text) => Some(text),
            Kept::Struct(_) => None,
        }
    }

    #[inline]
    fn instance(self) -> Option<crate::handle::Keep> {
        Kind::with(self.0.value, |kind| match kind {
            Kind::Instance(object) => Some(object.keep()),
            _ => None,
        })
    }

    #[inline]
    fn inline(self) -> Option<Inline<'a>> {
        match self.0.kept()? {
            Kept::Struct(value) => Some(value.get()),
            Kept::Text(_) => None,
        }
    }

    fn items_fast<K, T: Convert<K>>(self, bound: usize) -> Option<Vec<T>> {
        let items = self.0.value.as_array_ref().ok()?;
        let len = Some(items.len()).filter(|&len| bound == 0 || len <= bound)?;
        crate::sys::allocator::ensure_room(len.saturating_mul(size_of::<T>())).ok()?;
        let mut elements = Vec::new();
        elements.try_reserve_exact(len).ok()?;
        let Some(first) = items.first() else {
            return Some(elements);
        };
        // A loop with no early exit needs no check for room at each element.
        let (filler, mut are_all_read) = (T::read_fast(first)?, true);
        elements.extend(items.iter().map(|item| {
            T::read_fast(item).unwrap_or_else(|| {
                are_all_read = false;
                filler.clone()
            })
        }));
        are_all_read.then_some(elements)
    }

    fn items(self, each: &mut dyn FnMut(usize, binding::In<'_>) -> Result<()>) -> Result<()> {
        let mismatch = |_| self.0.input().mismatch("an array");
        let items = self.0.value.as_array_ref().map_err(mismatch)?;
        let mut all = items.iter();
        all.try_for_each(|item| each(items.len(), Held::new(item).input()))
    }

    fn entries(
        self,
        each: &mut dyn FnMut(binding::In<'_>, binding::In<'_>) -> Result<()>,
    ) -> Result<()> {
        let mismatch = |_| self.0.input().mismatch("a map");
        let map = self.0.value.as_map_ref().map_err(mismatch)?;
        map.iter().try_for_each(|(key, value)| {
            let key = key.as_str().into();
            each(Held::new(&key).input(), Held::new(value).input())
        })
    }

    fn type_name(self) -> String {
        match current() {
            Ok(vm) => vm.type_of(self.0.value),
            Err(_) => self.0.value.type_name().to_owned(),
        }
    }

    fn coerce(
        self,
        wanted: binding::Wanted,
        read: &mut dyn FnMut(binding::In<'_>) -> Result<()>,
    ) -> Result<bool> {
        let value = self.0.value;
        let inclusive = || {
            let range = value.read_lock::<std::ops::RangeInclusive<i64>>()?;
            Some(*range.start()..range.end().checked_add(1)?)
        };
        let range = || {
            value
                .read_lock::<std::ops::Range<i64>>()
                .map(|it| it.clone())
                .or_else(inclusive)
        };
        let Some(range) = (wanted == binding::Wanted::Range).then(range).flatten() else {
            return Ok(false);
        };
        let ends = crate::Value::List(vec![range.start.into(), range.end.into()]);
        read(binding::In::host(&ends)).map(|()| true)
    }

    fn check_mutable(self) -> Result<()> {
        Err(crate::Error::new(
            "Rhai passes a copy of it: pass a field or a `buffer`",
        ))
    }

    fn is_char(self) -> bool {
        self.0.value.is_char()
    }

    fn is_callable(self) -> bool {
        self.0.value.is_fnptr()
    }

    fn pin(self) -> Result<Object> {
        Ok(match self.0.kept.get() {
            Some(Kept::Struct(it)) if self.0.value.is_unit() => {
                current()?.pin(&Kind::Struct(it.clone()).wrap())
            }
            _ => current()?.pin(self.0.value),
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Args<'a>(&'a [Held<'a>]);

impl<'a> Arguments<'a> for Args<'a> {
    #[inline]
    fn count(self) -> usize {
        self.0.len()
    }

    #[inline]
    fn at(self, index: usize) -> Option<crate::binding::In<'a>> {
        self.0.get(index).map(Held::input)
    }
}
