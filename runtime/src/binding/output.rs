//! Making a script value: [`Argument`] writes one, and [`HostOut`] keeps one in Rust.

use std::any::Any;

use super::{Number, Out, Output, Record};
use crate::{Result, Value};

/// A Rust value that is passed to a script.
pub trait Argument {
    /// Writes the value.
    fn emit(&self, out: Out<'_>) -> Result<()>;

    /// The value, if a language can make it with no `Out`.
    fn plain(&self) -> Plain<'_> {
        Plain::Other
    }
}

/// The commonest kinds of [`Argument`].
pub enum Plain<'a> {
    Number(Number),
    Text(&'a str),
    Other,
}

/// Makes the next part of a list or map. A map's keys and values alternate.
pub(crate) type Fill<'f> = &'f mut dyn FnMut(Out<'_>) -> Result<()>;

/// The place for a value that stays in Rust.
pub(crate) enum HostOut<'a> {
    Value(&'a mut Value),
    /// A value that goes on to a script, and so keeps its tuples, sets and ranges.
    Exact(&'a mut Value),
    /// The double reference is a thin pointer, which keeps this enum small.
    Stream(&'a &'a dyn Stream),
}

/// Takes a value part by part, so that a large one needs no copy.
pub(crate) trait Stream {
    /// Takes a value that is no list, map or record.
    fn value(&self, value: Value) -> Result<()>;
    fn list(&self, len: usize, fill: Fill<'_>) -> Result<()>;
    /// A list that is a `"tuple"` or a `"set"`.
    fn group(&self, kind: &str, len: usize, fill: Fill<'_>) -> Result<()>;
    fn map(&self, len: usize, fill: Fill<'_>) -> Result<()>;
    fn record(&self, record: &'static Record, value: &dyn Any) -> Result<()>;
}

impl<'a> Out<'a> {
    pub(crate) fn stream(stream: &'a &'a dyn Stream) -> Self {
        Self(Output::Host(HostOut::Stream(stream)))
    }

    pub(crate) fn conventions(&self) -> &'static super::Conventions {
        super::Conventions::of(self.vm().map(|vm| vm.language))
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

    /// The same, for a value that is only ever written to a script.
    pub(crate) fn capture_exact(write: impl FnOnce(Out<'_>) -> Result<()>) -> Result<Value> {
        let mut value = Value::Nil;
        write(Out(Output::Host(HostOut::Exact(&mut value))))?;
        Ok(value)
    }
}
