//! `Option` and `Box`, which views see through.

use std::any::Any;

use super::{Convert, Emit, Fingerprint, Type, tag, type_of};
use crate::binding::{In, Out};
use crate::{Result, Tracer};

impl<K, T: Emit<K>> Emit<tag::Optional<K>> for Option<T> {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        match self {
            Some(value) => value.emit(out),
            None => out.nil(),
        }
    }
}

impl<K: 'static, T: Convert<K>> Convert<tag::Optional<K>> for Option<T> {
    const IS_OPTIONAL: bool = true;
    const PLAIN: bool = T::PLAIN;
    const VIEWED: bool = T::VIEWED;

    fn name() -> String {
        format!("optional<{}>", T::name())
    }

    fn is_exactly(value: In<'_>) -> bool {
        value.is_nil() || T::is_exactly(value)
    }

    fn read(value: In<'_>) -> Result<Self> {
        if value.is_nil() {
            Ok(None)
        } else {
            T::read(value).map(Some)
        }
    }

    fn same(&self, other: &Self) -> bool {
        match (self, other) {
            (Some(a), Some(b)) => a.same(b),
            (a, b) => a.is_none() && b.is_none(),
        }
    }

    fn emit_part(&self, out: Out<'_>) -> Result<()> {
        match self {
            Some(value) => value.emit_part(out),
            None => out.nil(),
        }
    }

    #[inline]
    fn check_unlocked(&self) -> Result<()> {
        self.as_ref().map_or(Ok(()), T::check_unlocked)
    }

    fn trace(&self, tracer: &mut Tracer) {
        if let Some(value) = self {
            value.trace(tracer);
        }
    }

    fn content(&self) -> Option<&dyn Any> {
        self.as_ref()?.content()
    }

    fn content_mut(&mut self) -> Option<&mut dyn Any> {
        self.as_mut()?.content_mut()
    }

    fn into_content(self) -> Option<Box<dyn Any>> {
        self?.into_content()
    }

    fn content_type(&self) -> Option<&'static dyn Type> {
        Some(type_of::<K, T>().content_type(self.as_ref()?))
    }

    fn fingerprint(&self, print: &mut Fingerprint) {
        print.add_each(self.iter(), T::fingerprint);
    }
}

impl<K, T: Emit<K>> Emit<tag::Boxed<K>> for Box<T> {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        T::emit(self, out)
    }
}

impl<K: 'static, T: Convert<K>> Convert<tag::Boxed<K>> for Box<T> {
    const PLAIN: bool = T::PLAIN;
    const VIEWED: bool = T::VIEWED;

    fn name() -> String {
        T::name()
    }

    fn is_exactly(value: In<'_>) -> bool {
        T::is_exactly(value)
    }

    fn read(value: In<'_>) -> Result<Self> {
        T::read(value).map(Self::new)
    }

    fn same(&self, other: &Self) -> bool {
        T::same(self, other)
    }

    fn emit_part(&self, out: Out<'_>) -> Result<()> {
        T::emit_part(self, out)
    }

    fn trace(&self, tracer: &mut Tracer) {
        T::trace(self, tracer);
    }

    fn content(&self) -> Option<&dyn Any> {
        T::content(self)
    }

    fn content_mut(&mut self) -> Option<&mut dyn Any> {
        T::content_mut(self)
    }

    fn into_content(self) -> Option<Box<dyn Any>> {
        T::into_content(*self)
    }

    fn content_type(&self) -> Option<&'static dyn Type> {
        Some(type_of::<K, T>().content_type(&**self))
    }

    fn fingerprint(&self, print: &mut Fingerprint) {
        print.add_owned::<T>(self);
        T::fingerprint(self, print);
    }
}
