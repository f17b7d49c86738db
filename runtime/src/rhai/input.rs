//! Reading Rhai values.

use std::borrow::Cow;

use rhai::{Dynamic, FnPtr, ImmutableString};
use smallvec::SmallVec;

use super::current::current;
use super::value::Kind;
use super::{Given, RHAI};
use crate::script::{self, Arguments, Input, Peek, Read};
use crate::{Language, Object, Result};

/// A value that is ready to be read. Rhai lends a string only behind a guard, so this holds a
/// count on it for [`Peek::Text`] to borrow from.
pub(super) struct Held<'a> {
    value: &'a Dynamic,
    text: Option<ImmutableString>,
}

impl<'a> Held<'a> {
    #[inline]
    pub fn new(value: &'a Dynamic) -> Self {
        let text = match value.as_immutable_string_ref() {
            Ok(text) => Some(text.clone()),
            Err(_) => value.as_char().ok().map(|it| it.to_string().into()),
        };
        Self { value, text }
    }

    #[inline]
    pub fn input(&self) -> script::In<'_> {
        script::In(Input::Rhai(In(self)))
    }
}

/// Runs `body` on the arguments of a call.
#[inline]
pub(super) fn with_args<R>(given: &Given<'_>, body: impl FnOnce(script::Args<'_>) -> R) -> R {
    let held: SmallVec<[_; 6]> = given.iter().map(|it| Held::new(it)).collect();
    body(script::Args::Rhai(Args(&held)))
}

#[derive(Clone, Copy)]
pub(crate) struct In<'a>(&'a Held<'a>);

impl<'a> Read<'a> for In<'a> {
    const LANGUAGE: Option<Language> = RHAI;

    fn peek(self) -> Result<Peek<'a>> {
        let value = self.0.value;
        let native = |kind: Option<Kind>| kind.and_then(|it| it.native());
        Ok(if let Some(text) = &self.0.text {
            Peek::Text(text)
        } else if let Some(native) = native(Kind::of(value)?) {
            Peek::Native(native)
        } else if let Some(number) = self.int() {
            Peek::Int(number)
        } else if let Some(number) = self.float() {
            Peek::Float(number)
        } else if let Ok(flag) = value.as_bool() {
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
        self.0.value.as_int().ok()
    }

    #[inline]
    fn float(self) -> Option<f64> {
        self.0.value.as_float().ok()
    }

    fn items(self, mut each: impl FnMut(usize, script::In<'_>) -> Result<()>) -> Result<()> {
        let items = self
            .0
            .value
            .as_array_ref()
            .map_err(|_| self.0.input().mismatch("an array"))?;
        items
            .iter()
            .try_for_each(|item| each(items.len(), Held::new(item).input()))
    }

    fn entries(
        self,
        each: &mut dyn FnMut(script::In<'_>, script::In<'_>) -> Result<()>,
    ) -> Result<()> {
        let map = self
            .0
            .value
            .as_map_ref()
            .map_err(|_| self.0.input().mismatch("a map"))?;
        map.iter().try_for_each(|(key, value)| {
            each(
                Held::new(&key.as_str().into()).input(),
                Held::new(value).input(),
            )
        })
    }

    fn type_name(self) -> String {
        match current() {
            Ok(vm) => vm.type_of(self.0.value),
            Err(_) => self.0.value.type_name().to_owned(),
        }
    }

    fn is_callable(self) -> bool {
        self.0.value.is_fnptr()
    }

    fn pin(self) -> Result<Object> {
        Ok(current()?.pin(self.0.value))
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
    fn at(self, index: usize) -> Option<script::In<'a>> {
        self.0.get(index).map(Held::input)
    }
}
