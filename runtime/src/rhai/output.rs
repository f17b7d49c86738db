//! Makes Rhai values from Rust ones.

use std::any::Any;

use rhai::{Dynamic, FnPtr, Map, NativeCallContext};

use super::current::native;
use super::input::with_args;
use super::registry::Stored;
use super::types::member::Lent;
use super::value::{CALLBACK, Kind};
use super::vm::Runtime;
use super::{Outcome, RawArgs};
use crate::backend::Write;
use crate::binding::{
    BindingState, Callable, Class, CountedInline, Cursor, Enumeration, Fill, Output, Record, View,
};
use crate::handle::Raw;
use crate::{Error, ErrorKind, Object, Result, Value, binding};

pub(crate) struct Out<'a> {
    place: &'a mut Dynamic,
    vm: &'a Runtime,
    mode: Mode,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Usual,
    /// Hides the VM from conversions, so that they do not warn about deprecated names.
    Quiet,
    /// An array or map that Rust holds as an `Object` is passed through `Runtime::lent`, and not
    /// copied.
    Lending,
}

impl Runtime {
    /// Runs `write`, which stores one value in `place`.
    #[inline(always)]
    fn write_to<T>(
        &self,
        place: &mut Dynamic,
        mode: Mode,
        write: impl FnOnce(binding::Out<'_>) -> T,
    ) -> T {
        let vm = self;
        write(binding::Out(Output::Rhai(Out { place, vm, mode })))
    }

    /// Runs `write` and returns the value that it wrote.
    #[inline(always)]
    pub(super) fn make(
        &self,
        write: impl FnOnce(binding::Out<'_>) -> Result<()>,
    ) -> Result<Dynamic> {
        let mut place = Dynamic::UNIT;
        self.write_to(&mut place, Mode::Usual, write)?;
        Ok(place)
    }

    /// Like [`make`](Self::make), but also returns the result of `write`.
    #[inline]
    pub(super) fn make_with<T>(
        &self,
        write: impl FnOnce(binding::Out<'_>) -> Result<T>,
    ) -> Result<(Dynamic, T)> {
        let mut place = Dynamic::UNIT;
        let returned = self.write_to(&mut place, Mode::Usual, write)?;
        Ok((place, returned))
    }

    /// Like [`make`](Self::make), for a member that the rest of a chain may change in place.
    #[inline(always)]
    pub(super) fn lend(&self, write: impl FnOnce(binding::Out<'_>) -> Result<()>) -> Result<Lent> {
        let mut place = Dynamic::UNIT;
        let result = self.write_to(&mut place, Mode::Lending, write);
        let lent = self.lent.take();
        result.map(|()| lent.map_or(Lent::Value(place), Lent::Variable))
    }

    /// Like [`make`](Self::make), without deprecation warnings, for a value that no script asked for.
    pub(super) fn make_quietly(
        &self,
        write: impl FnOnce(binding::Out<'_>) -> Result<()>,
    ) -> Result<Dynamic> {
        let mut place = Dynamic::UNIT;
        self.write_to(&mut place, Mode::Quiet, write)?;
        Ok(place)
    }
}

impl Out<'_> {
    #[inline]
    fn put(self, value: impl Into<Dynamic>) -> Result<()> {
        // The old value is always `()`, and forgetting it saves a call of `Dynamic`'s destructor.
        std::mem::forget(std::mem::replace(self.place, value.into()));
        Ok(())
    }
}

impl<'a> Write<'a> for Out<'a> {
    #[inline]
    fn vm(&self) -> Option<&'a BindingState> {
        (self.mode != Mode::Quiet).then_some(&self.vm.state)
    }

    #[inline]
    fn nil(self) -> Result<()> {
        self.put(())
    }

    #[inline]
    fn bool(self, value: bool) -> Result<()> {
        self.put(value)
    }

    #[inline]
    fn int(self, value: i64) -> Result<()> {
        self.put(value)
    }

    fn big(self, value: u64) -> Result<()> {
        self.put(value.cast_signed())
    }

    #[inline]
    fn float(self, value: f64) -> Result<()> {
        self.put(value)
    }

    fn text(self, value: &str) -> Result<()> {
        self.put(value)
    }

    fn character(self, value: char) -> Result<()> {
        self.put(value)
    }

    fn bytes(self, value: &[u8]) -> Result<()> {
        self.put(Dynamic::from_blob(value.to_vec()))
    }

    fn list(self, len: usize, fill: Fill<'_>) -> Result<()> {
        let mut items = Vec::with_capacity(len);
        for _ in 0..len {
            items.push(self.vm.make(&mut *fill)?);
        }
        self.put(Dynamic::from_array(items))
    }

    fn numbers(self, all: &mut dyn ExactSizeIterator<Item = binding::Number>) -> Result<()> {
        self.put(Dynamic::from_array(
            all.map(super::fast::number::to_dynamic).collect(),
        ))
    }

    fn map(self, len: usize, fill: Fill<'_>) -> Result<()> {
        let mut map = Map::new();
        for _ in 0..len {
            let key = match binding::Out::capture(&mut *fill)? {
                Value::String(text) => text,
                other => other.to_string(),
            };
            let value = self.vm.make(&mut *fill)?;
            if map.insert(key.as_str().into(), value).is_some() {
                let message = format!("two keys are both `{key}` in a Rhai object map");
                return Err(Error::of(ErrorKind::Value, message));
            }
        }
        self.put(Dynamic::from_map(map))
    }

    fn several(self, len: usize, fill: Fill<'_>) -> Result<()> {
        self.list(len, fill)
    }

    fn instance(self, object: &Raw, _: &'static Class) -> Result<()> {
        self.put(Kind::Instance(object.clone()).wrap())
    }

    fn enumerator(self, enumeration: &'static Enumeration, number: i64) -> Result<()> {
        self.put(Kind::Enumerator(enumeration, number).wrap())
    }

    fn inline(self, record: &'static Record, value: &dyn Any) -> Result<()> {
        match CountedInline::new(record, value) {
            Some(value) => self.put(Kind::Struct(value).wrap()),
            None => self.view(View::copy_of(record.ty(), value)),
        }
    }

    fn view(self, view: View) -> Result<()> {
        self.put(Kind::view(view).wrap())
    }

    fn iterator(self, cursor: Cursor) -> Result<()> {
        self.put(Kind::Cursor(cursor).wrap())
    }

    fn range(self, start: i64, end: i64) -> Result<()> {
        self.put(start..end)
    }

    fn callable(self, callable: Callable) -> Result<()> {
        #[expect(deprecated, reason = "Rhai marks its volatile API so")]
        let mut function = FnPtr::from_fn(CALLBACK, call_native).map_err(Error::from)?;
        function.add_curry(Kind::Callable(callable).wrap());
        self.put(function)
    }

    fn pinned(self, object: &Object) -> Result<()> {
        let token = object.token_in(&self.vm.state);
        let foreign = || Error::of(ErrorKind::Type, "this value belongs to another VM");
        match self.vm.pinned(token.ok_or_else(foreign)?)? {
            // Strings are immutable in the other languages, so a changed string goes through the
            // setter.
            Stored::Container(variable)
                if self.mode == Mode::Lending
                    && variable.inspect(Dynamic::is_string) != Some(true) =>
            {
                self.vm.lent.set(Some(variable));
                Ok(())
            }
            other => self.put(other.copy()?),
        }
    }
}

fn call_native(_: NativeCallContext<'_>, given: &mut RawArgs<'_>) -> Outcome {
    native(|vm| {
        // When it is called as a method of an object map, the map comes before the callback.
        for (index, value) in given.iter().enumerate().take(2) {
            if let Some(Kind::Callable(callable)) = Kind::of(value)? {
                let call = |args: binding::Args<'_>| vm.make(|out| callable.call(args, &[], out));
                return Ok(with_args(&given[index + 1..], call)?);
            }
        }
        Err("this native callback has lost its function".into())
    })
}
