//! Strings, characters and bytes.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use super::{Convert, Emit, Fingerprint, bound_suffix, check_bound, tag};
use crate::binding::{In, Out, Peek};
use crate::sys::allocator::{ensure_room, note_pressure};
use crate::{Error, ErrorKind, Result};

#[inline]
fn check_text(text: &str, bound: usize) -> Result<()> {
    if bound == 0 {
        Ok(())
    } else {
        check_bound(text.chars().count(), bound, "characters")
    }
}

/// Reads a string without copying it.
pub(super) fn read_text(value: In<'_>, bound: usize) -> Result<Cow<'_, str>> {
    let peeked = value
        .text()
        .map_or_else(|| value.peek(), |it| Ok(Peek::Text(it)));
    match peeked? {
        Peek::Text(text) => check_text(text, bound).map(|()| text.into()),
        _ if let Some(text) = value.loose_text() => check_text(&text, bound).map(|()| text.into()),
        Peek::Garbled(_) => Err(Error::of(
            ErrorKind::Value,
            "expected string, got one that is not UTF-8",
        )),
        _ => Err(value.mismatch("string")),
    }
}

/// Reads bytes, if possible without copying them. A list or a buffer of small integers will do too.
pub(super) fn read_bytes(value: In<'_>, bound: usize) -> Result<Cow<'_, [u8]>> {
    let takes_strings = value.conventions().strings_are_bytes;
    let bytes = match value.peek()? {
        Peek::Bytes(bytes) => bytes,
        Peek::Garbled(bytes) if takes_strings => bytes,
        Peek::Text(text) if takes_strings => text.as_bytes().into(),
        _ => {
            super::sequence::read_elements::<u8, u8>(value, 0, || "sequence<octet>".into())?.into()
        }
    };
    check_bound(bytes.len(), bound, "bytes").map(|()| bytes)
}

impl<const BOUND: usize> Emit<tag::Text<BOUND>> for str {
    const AS_TEXT: Option<fn(&Self) -> &str> = if BOUND == 0 { Some(|it| it) } else { None };

    fn emit(&self, out: Out<'_>) -> Result<()> {
        check_text(self, BOUND)?;
        out.text(self)
    }
}

macro_rules! emit_as_str {
    ($($rust:ty),*) => {$(
        impl<const BOUND: usize> Emit<tag::Text<BOUND>> for $rust {
            const AS_TEXT: Option<fn(&Self) -> &str> = if BOUND == 0 { Some(|it| it) } else { None };

            fn emit(&self, out: Out<'_>) -> Result<()> {
                Emit::<tag::Text<BOUND>>::emit(&**self, out)
            }
        }
    )*};
}

emit_as_str!(String, Cow<'_, str>, Rc<str>, Arc<str>);

impl<const BOUND: usize> Convert<tag::Text<BOUND>> for String {
    fn name() -> String {
        if BOUND == 0 {
            "string".into()
        } else {
            format!("string<{BOUND}>")
        }
    }

    fn read(value: In<'_>) -> Result<Self> {
        let text = read_text(value, BOUND)?;
        note_pressure(text.len());
        ensure_room(text.len()).map(|()| text.into_owned())
    }

    fn fingerprint(&self, print: &mut Fingerprint) {
        print.add_owned(self.as_str());
        print.add(self);
    }

    fn same(&self, other: &Self) -> bool {
        self == other
    }
}

macro_rules! other_strings {
    ($($rust:ty),*) => {$(
        impl<const BOUND: usize> Convert<tag::Text<BOUND>> for $rust {
            fn name() -> String {
                <String as Convert<tag::Text<BOUND>>>::name()
            }

            fn read(value: In<'_>) -> Result<Self> {
                <String as Convert<tag::Text<BOUND>>>::read(value).map(Self::from)
            }

            fn same(&self, other: &Self) -> bool {
                self == other
            }
        }
    )*};
}

other_strings!(Cow<'static, str>, Rc<str>, Arc<str>);

impl Emit<char> for char {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        out.text(self.encode_utf8(&mut [0; 4]))
    }
}

impl Convert<char> for char {
    fn name() -> String {
        "char".into()
    }

    fn read(value: In<'_>) -> Result<Self> {
        let text = read_text(value, 0)?;
        text.parse().map_err(|_| {
            let count = text.chars().count();
            let message = format_args!("expected one character, got {count}");
            Error::of(ErrorKind::Value, message)
        })
    }

    fn same(&self, other: &Self) -> bool {
        self == other
    }
}

impl<const BOUND: usize> Emit<tag::Bytes<BOUND>> for [u8] {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        check_bound(self.len(), BOUND, "bytes")?;
        out.bytes(self)
    }
}

impl<const BOUND: usize> Emit<tag::Bytes<BOUND>> for Vec<u8> {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        Emit::<tag::Bytes<BOUND>>::emit(self.as_slice(), out)
    }
}

impl<const BOUND: usize> Convert<tag::Bytes<BOUND>> for Vec<u8> {
    fn name() -> String {
        format!("sequence<octet{}>", bound_suffix(BOUND))
    }

    fn is_exactly(value: In<'_>) -> bool {
        matches!(value.peek(), Ok(Peek::Bytes(_) | Peek::Garbled(_)))
    }

    fn read(value: In<'_>) -> Result<Self> {
        let bytes = read_bytes(value, BOUND)?;
        note_pressure(bytes.len());
        ensure_room(bytes.len()).map(|()| bytes.into_owned())
    }

    fn fingerprint(&self, print: &mut Fingerprint) {
        print.add_owned(self.as_slice());
        print.add(self);
    }

    fn same(&self, other: &Self) -> bool {
        self == other
    }
}
