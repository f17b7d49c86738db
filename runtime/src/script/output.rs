//! Making a script value.

use std::any::Any;

use super::{Callable, Cursor, Shared, each_language, quickest_first};
use crate::api::{Class, Enumeration, Record};
use crate::handle::Raw;
use crate::view::View;
use crate::{Object, Result, Value};

/// Makes the next part of a list or map. A map's keys and values alternate.
pub(crate) type Fill<'f> = &'f mut dyn FnMut(Out<'_>) -> Result<()>;

/// One language's place for exactly one value.
pub(crate) trait Write<'a>: Sized {
    /// The VM that the value is for. `None` for a [`Value`] of the host's.
    fn vm(&self) -> Option<&'a Shared>;

    fn nil(self) -> Result<()>;
    fn bool(self, value: bool) -> Result<()>;
    fn int(self, value: i64) -> Result<()>;
    /// An integer above `i64::MAX`.
    fn big(self, value: u64) -> Result<()>;
    fn float(self, value: f64) -> Result<()>;
    fn text(self, value: &str) -> Result<()>;
    fn bytes(self, value: &[u8]) -> Result<()>;

    /// A character, in a language that tells one from a string.
    fn character(self, value: char) -> Result<()> {
        self.text(value.encode_utf8(&mut [0; 4]))
    }

    /// A plain table, list or array. Calls `fill` `len` times.
    fn list(self, len: usize, fill: Fill<'_>) -> Result<()>;
    /// A plain table, dict or object map. Calls `fill` twice for each of `len` entries.
    fn map(self, len: usize, fill: Fill<'_>) -> Result<()>;
    /// Two or more results of one call.
    fn several(self, len: usize, fill: Fill<'_>) -> Result<()>;
    /// The result of a function that has none.
    fn nothing(self) -> Result<()> {
        self.nil()
    }

    /// The object's one wrapper, made now if need be. `class` is its most derived native class.
    fn instance(self, object: &Raw, class: &'static Class) -> Result<()>;
    /// A value of a plain enum, or a set of flags.
    fn enumerator(self, enumeration: &'static Enumeration, number: i64) -> Result<()>;
    /// A copy of a record that [`Inline::layout`](crate::handle::Inline::layout) accepts.
    fn inline(self, record: &'static Record, value: &dyn Any) -> Result<()> {
        self.view(View::copy_of(record.ty(), value))
    }
    /// A record, sequence or map. The script value must keep the wrapper of
    /// [`View::owner`] alive, or where wrappers are counted, a count on it.
    fn view(self, view: View) -> Result<()>;
    fn iterator(self, cursor: Cursor) -> Result<()>;
    /// A callback that is not a function of this VM.
    fn callable(self, callable: Callable) -> Result<()>;
    /// A value that this VM pinned.
    fn pinned(self, object: &Object) -> Result<()>;
}

/// Its tag has a place of its own, which is quicker to test than a niche.
#[repr(usize)]
pub(crate) enum Output<'a> {
    #[cfg(feature = "mlua")]
    Lua(crate::lua::Out<'a>),
    #[cfg(feature = "python")]
    Python(crate::python::Out<'a>),
    #[cfg(feature = "rhai")]
    Rhai(crate::rhai::Out<'a>),
    Host(HostOut<'a>),
}

/// The place for a value that stays in Rust.
pub(crate) enum HostOut<'a> {
    Value(&'a mut Value),
    /// The second reference keeps this small.
    Stream(&'a &'a dyn Stream),
}

/// Takes a value part by part, so that a large one needs no copy.
pub(crate) trait Stream {
    /// Takes a value that is no list, map or record.
    fn value(&self, value: Value) -> Result<()>;
    fn list(&self, len: usize, fill: Fill<'_>) -> Result<()>;
    fn map(&self, len: usize, fill: Fill<'_>) -> Result<()>;
    fn record(&self, record: &'static Record, value: &dyn Any) -> Result<()>;
}

/// The place for one value on its way to a script, in any language.
pub struct Out<'a>(pub(crate) Output<'a>);

macro_rules! forward {
    ($each:ident: $(fn $name:ident($($arg:ident: $ty:ty),*);)*) => {$(
        #[inline(always)]
        fn $name(self, $($arg: $ty),*) -> Result<()> {
            $each!(self.0, Output, it => it.$name($($arg),*))
        }
    )*};
}

impl<'a> Write<'a> for Out<'a> {
    #[inline(always)]
    fn vm(&self) -> Option<&'a Shared> {
        each_language!(&self.0, Output, it => it.vm())
    }

    forward! {
        quickest_first:
        fn bool(value: bool);
        fn int(value: i64);
        fn float(value: f64);
        fn nothing();
    }

    forward! {
        each_language:
        fn nil();
        fn big(value: u64);
        fn text(value: &str);
        fn bytes(value: &[u8]);
        fn character(value: char);
        fn list(len: usize, fill: Fill<'_>);
        fn map(len: usize, fill: Fill<'_>);
        fn several(len: usize, fill: Fill<'_>);
        fn instance(object: &Raw, class: &'static Class);
        fn enumerator(enumeration: &'static Enumeration, number: i64);
        fn inline(record: &'static Record, value: &dyn Any);
        fn view(view: View);
        fn iterator(cursor: Cursor);
        fn callable(callable: Callable);
        fn pinned(object: &Object);
    }
}

impl<'a> Out<'a> {
    pub(crate) fn stream(stream: &'a &'a dyn Stream) -> Self {
        Self(Output::Host(HostOut::Stream(stream)))
    }

    pub(crate) fn is_stream(&self) -> bool {
        matches!(self.0, Output::Host(HostOut::Stream(_)))
    }

    /// Runs `write` and gives what it wrote as a host value.
    pub(crate) fn capture(write: impl FnOnce(Out<'_>) -> Result<()>) -> Result<Value> {
        let mut value = Value::Nil;
        write(Out(Output::Host(HostOut::Value(&mut value))))?;
        Ok(value)
    }
}
