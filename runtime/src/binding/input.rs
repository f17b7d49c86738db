//! Reading a script value: [`Peek`] says what it is, and a [`Sink`] receives it.

use std::borrow::Cow;
use std::fmt::Display;

use super::{Codec, Conventions, In, LOCAL, Native};
use crate::{Error, ErrorKind, Result};

/// What a script value is. Looking runs no script code.
pub(crate) enum Peek<'a> {
    Nil,
    Bool(bool),
    Int(i64),
    /// An integer outside `i64`: exactly if it fits `u64`, and as the nearest float.
    Big(Option<u64>, f64),
    Float(f64),
    Text(&'a str),
    /// Bytes that are not text in their language.
    Bytes(Cow<'a, [u8]>),
    /// A string that is not valid UTF-8.
    Garbled(Cow<'a, [u8]>),
    /// Something for [`In::items`].
    List,
    /// Something for [`In::entries`].
    Map,
    /// A Lua table, which can be read as a list or as a map.
    Table,
    Native(Native<'a>),
    Other,
}

/// What a value of another type may be able to stand for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Bool,
    Int,
    Float,
    /// The text of a file's path.
    Path,
    /// Any items.
    List,
    /// Items that have positions, as those of a tuple or a struct do.
    Tuple,
    /// The two ends of a range.
    Range,
    Map,
}

/// Runs a conversion whose failure leads to another of the same value.
pub(crate) fn trying<T>(attempt: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            LOCAL.with(|it| it.is_trying.set(self.0));
        }
    }
    let _outer = Restore(LOCAL.with(|it| it.is_trying.replace(true)));
    attempt()
}

impl<'a> Peek<'a> {
    /// Gives an ordinary view in place of an inline one, so that general code has one kind to handle.
    #[inline(always)]
    pub fn native(native: Native<'a>) -> Self {
        match native {
            Native::Inline(it) if it.is_view() => {
                Self::Native(it.to_view().map_or(Native::Inline(it), Native::View))
            }
            _ => Self::Native(native),
        }
    }
}

impl In<'_> {
    #[inline]
    pub(crate) fn conventions(self) -> &'static Conventions {
        Conventions::of(self.language())
    }

    pub(crate) fn is_nil(self) -> bool {
        matches!(self.peek(), Ok(Peek::Nil))
    }

    /// Whether this stands for an argument that was left out, as `nil` does in Lua.
    pub(crate) fn is_omitted(self) -> bool {
        self.conventions().nil_is_omitted && self.is_nil()
    }

    /// The index of a sequence's first element in this value's language.
    pub(crate) fn first_index(self) -> usize {
        self.conventions().first_index
    }

    /// The error for a value that is not the `expected` type.
    #[cold]
    pub(crate) fn mismatch(self, expected: impl Display) -> Error {
        let (expected, mut got) = (expected.to_string(), self.type_name());
        if let (true, Ok(Peek::Native(native))) = (got == expected, self.peek()) {
            got = format!("{}.{got}", native.scope());
        }
        Error::of(
            ErrorKind::Type,
            format_args!("expected {expected}, got {got}"),
        )
    }

    /// Reads what this value gives when it is asked to stand for a `wanted` one. `None` if it cannot.
    pub(crate) fn coerced<T>(
        self,
        wanted: Wanted,
        read: impl FnOnce(In<'_>) -> Result<T>,
    ) -> Option<Result<T>> {
        let (mut read, mut made) = (Some(read), None);
        let outcome = self.coerce_with(wanted, &mut |value| {
            made = read.take().map(|read| read(value)).transpose()?;
            Ok(())
        });
        outcome.map(|_| made).transpose()
    }

    fn coerce_with(
        self,
        wanted: Wanted,
        read: &mut dyn FnMut(In<'_>) -> Result<()>,
    ) -> Result<bool> {
        if wanted == Wanted::List && LOCAL.with(|it| it.is_trying.get()) && self.is_read_once() {
            let message =
                "an iterator can be read only once, and here several types are tried: pass a list";
            return Err(Error::of(ErrorKind::Type, message));
        }
        self.coerce(wanted, read)
    }
}

/// Receives one value from a script, such as a function's result. Any closure that takes an [`In`]
/// is one.
pub trait Sink {
    /// Converts and keeps the value.
    fn accept(&mut self, value: In<'_>) -> Result<()>;
}

impl<F: FnMut(In<'_>) -> Result<()>> Sink for F {
    fn accept(&mut self, value: In<'_>) -> Result<()> {
        self(value)
    }
}

impl dyn Sink + '_ {
    /// Hands out what a function returned, in a language where several results are one list.
    #[inline(always)]
    pub(crate) fn unpack(value: In<'_>, results: &mut [&mut dyn Sink]) -> Result<()> {
        match results {
            [] => Ok(()),
            [only] => only.accept(value),
            _ => Self::unpack_several(value, results),
        }
    }

    fn unpack_several(value: In<'_>, results: &mut [&mut dyn Sink]) -> Result<()> {
        let wanted = results.len();
        if !matches!(value.peek()?, Peek::List) {
            return Err(value.mismatch(format_args!("{wanted} results")));
        }
        let wrong = |got| {
            let message = format_args!("expected {wanted} results, got {got}");
            Error::of(ErrorKind::Type, message)
        };
        let mut rest = results.iter_mut();
        value.items(|len, item| match rest.next() {
            Some(result) if len == wanted => result.accept(item),
            _ => Err(wrong(len)),
        })?;
        if rest.len() == 0 {
            Ok(())
        } else {
            Err(wrong(wanted - rest.len()))
        }
    }
}

/// Gives the `T` that `read` puts into a sink. `codec` must be `T`'s.
#[inline]
pub(crate) fn receive<T: 'static>(
    codec: &'static Codec,
    read: impl FnOnce(&mut dyn Sink) -> Result<()>,
) -> Result<T> {
    let mut value = None::<T>;
    read(&mut codec.decode(&mut value))?;
    value.ok_or_else(|| Error::new("the script gave no value"))
}
