//! Conversions of the API's own types: records, enums and classes.

use std::any::Any;
use std::cell::Cell;

use super::erased::cast;
use super::{Convert, Emit, FastRead, Fingerprint, Shape, tag};
use crate::binding::{Class, ClassTag, EnumTag, Enumeration, In, Native, Out, Peek, RecordTag};
use crate::handle::{Handle, Keep, Raw, State};
use crate::{Error, ErrorKind, Result, Tracer};

impl<E: RecordTag<Rust = T>, T: Clone + 'static> Emit<tag::Record<E>> for T {
    #[inline]
    fn emit(&self, out: Out<'_>) -> Result<()> {
        if E::UNTAGGED {
            return E::RECORD().emit_bare(self, false, out);
        }
        E::RECORD().emit(self, out)
    }

    #[inline(always)]
    fn emit_inline(&self, out: Out<'_>) -> Result<()> {
        match E::RECORD() {
            record if !E::UNTAGGED && !std::mem::needs_drop::<T>() && record.inline.is_some() => {
                out.inline_for_script(record, self)
            }
            _ => Emit::<tag::Record<E>>::emit(self, out),
        }
    }
}

impl<E: RecordTag<Rust = T>, T: Clone + 'static> Convert<tag::Record<E>> for T {
    const PLAIN: bool = E::PLAIN;
    const VIEWED: bool = E::STRUCT;
    const HAS_FAST_PATH: bool = E::PLAIN && !std::mem::needs_drop::<T>();

    #[inline(always)]
    fn read_fast(value: impl FastRead) -> Option<Self> {
        if <T as Convert<tag::Record<E>>>::HAS_FAST_PATH {
            value.as_struct()
        } else {
            None
        }
    }

    fn name() -> String {
        E::RECORD().about.name.text.to_owned()
    }

    fn is_exactly(value: In<'_>) -> bool {
        E::RECORD().is_exactly(value)
    }

    fn read(value: In<'_>) -> Result<Self> {
        let record = E::RECORD();
        // Only a save gives an untagged enum with its tag.
        let is_tagged = || matches!(value.peek(), Ok(Peek::Native(it)) if it.record().is_some_and(|it| std::ptr::eq(it, record)));
        if E::UNTAGGED && !is_tagged() {
            let mut made = None;
            record.read_bare(value, &mut made)?;
            return made.ok_or_else(|| value.mismatch(record.about.name.text));
        }
        let made = Cell::new(None);
        let copy = |it: &dyn Any| made.set(Some(cast::<T>(it).clone()));
        record.read(value, E::PLAIN, &copy)?;
        (made.into_inner()).ok_or_else(|| value.mismatch(record.about.name.text))
    }

    fn same(&self, other: &Self) -> bool {
        E::RECORD().same(self, other)
    }

    #[inline]
    fn emit_part(&self, out: Out<'_>) -> Result<()> {
        if E::UNTAGGED {
            return E::RECORD().emit_bare(self, true, out);
        }
        if !E::STRUCT && E::RECORD().is_plain_data() {
            return E::RECORD().emit_plain_part(self, out);
        }
        Emit::<tag::Record<E>>::emit(self, out)
    }

    fn trace(&self, tracer: &mut Tracer) {
        if !E::PLAIN {
            E::RECORD().trace(self, tracer);
        }
    }

    fn fingerprint(&self, print: &mut Fingerprint) {
        E::RECORD().fingerprint(self, print);
    }

    fn shape() -> Shape {
        Shape {
            record: Some(E::RECORD()),
            ..Shape::OTHER
        }
    }
}

impl<E: EnumTag<Rust = T>, T> Emit<tag::Enum<E>> for T {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        let enumeration = E::ENUMERATION();
        let known = if enumeration.is_flags {
            enumeration.all_bits()
        } else {
            !0
        };
        let number = E::number(self) & known;
        if E::value(number).is_none() {
            let name = enumeration.about.name.text;
            let message = format_args!("this {name} is a variant that is not exported");
            return Err(Error::of(ErrorKind::Value, message));
        }
        if enumeration.is_strings {
            return enumeration.emit_string(number, out);
        }
        out.enumerator(enumeration, number)
    }
}

pub(crate) fn read_number(value: In<'_>, enumeration: &'static Enumeration) -> Result<i64> {
    match value.peek()? {
        Peek::Native(Native::Enumerator(of, number)) if std::ptr::eq(of, enumeration) => Ok(number),
        _ if enumeration.is_strings => enumeration.read_string(value),
        _ => Err(value.mismatch(enumeration.about.name.text)),
    }
}

impl<E: EnumTag<Rust = T>, T: Clone + 'static> Convert<tag::Enum<E>> for T {
    fn name() -> String {
        E::ENUMERATION().about.name.text.to_owned()
    }

    fn read(value: In<'_>) -> Result<Self> {
        let number = read_number(value, E::ENUMERATION())?;
        E::value(number).ok_or_else(|| {
            let name = E::ENUMERATION().about.name.text;
            let message = format_args!("{number} is not a value of {name}");
            Error::of(ErrorKind::Value, message)
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let enumeration = Some(E::ENUMERATION()).filter(|it| !it.is_strings)?;
        E::value(enumeration.parse(text)?)
    }

    fn same(&self, other: &Self) -> bool {
        E::number(self) == E::number(other)
    }

    fn shape() -> Shape {
        Shape {
            enumeration: Some(E::ENUMERATION()),
            ..Shape::OTHER
        }
    }
}

/// The fast path of [`read_instance`], for an object that has its own value.
#[inline(always)]
pub(super) fn read_instance_fast(value: In<'_>, class: &'static Class) -> Option<Keep> {
    value
        .instance()
        .filter(|it| it.state() == State::Owned && it.is_a(class))
}

/// Reads a usable instance of `class`.
pub(super) fn read_instance(value: In<'_>, class: &'static Class) -> Result<Keep> {
    if let Some(object) = read_instance_fast(value, class) {
        return Ok(object);
    }
    match value.peek()? {
        Peek::Native(Native::Instance(object)) if object.is_a(class) => {
            object.check_usable().map(|()| object)
        }
        _ => Err(value.mismatch(class.about.name.text)),
    }
}

#[inline(never)]
pub(super) fn emit_instance(object: &Raw, class: &'static Class, out: Out<'_>) -> Result<()> {
    out.instance(object, object.class_or(class))
}

/// The same for an object that nothing else holds. With no handle, its wrapper is never rooted.
#[inline(never)]
pub(super) fn emit_new_instance(object: Raw, class: &'static Class, out: Out<'_>) -> Result<()> {
    emit_instance(&object.into_keep(), class, out)
}

impl<E: ClassTag<Rust = T>, T: ?Sized + 'static> Emit<tag::Class<E>> for Handle<T> {
    #[inline]
    fn emit(&self, out: Out<'_>) -> Result<()> {
        emit_instance(&self.raw, E::CLASS(), out)
    }
}

impl<E: ClassTag<Rust = T>, T: ?Sized + 'static> Convert<tag::Class<E>> for Handle<T> {
    const PLAIN: bool = false;

    fn name() -> String {
        E::CLASS().about.name.text.to_owned()
    }

    fn read(value: In<'_>) -> Result<Self> {
        read_instance(value, E::CLASS()).map(|object| Self::from_raw(Raw::clone(&object)))
    }

    fn same(&self, other: &Self) -> bool {
        self == other
    }

    fn trace(&self, tracer: &mut Tracer) {
        tracer.object(&self.raw);
    }
}
