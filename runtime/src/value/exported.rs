//! A native value inside a [`Value`](super::Value).

use std::any::Any;
use std::fmt;
use std::rc::Rc;

use crate::api::{Class, Enumeration, Record};
use crate::convert::Emit;
use crate::handle::Raw;
use crate::script::{Callable, In, Native, Out, Peek, Write};
use crate::view::View;
use crate::{Object, Result, Trace, Tracer};

/// A struct, an enum value or a handle inside a [`Value`](super::Value).
#[derive(Clone)]
pub struct Exported(pub(super) Content);

pub(super) enum Content {
    Instance(Raw, &'static Class),
    Record(&'static Record, Box<dyn Any>),
    Enumerator(&'static Enumeration, i64),
    Callable(Callable),
    /// Only from a container of `object`s. A script cannot put one into an `any`.
    Object(Object),
    /// Only during a load, on its way to a conversion.
    Lazy(Rc<dyn Lazy>),
}

/// A value whose parts are made as they are read.
pub(crate) trait Lazy {
    fn peek(&self) -> Peek<'_>;

    fn items(&self, _each: &mut dyn FnMut(usize, In<'_>) -> Result<()>) -> Result<()> {
        Ok(())
    }

    fn entries(&self, _each: &mut dyn FnMut(In<'_>, In<'_>) -> Result<()>) -> Result<()> {
        Ok(())
    }
}

impl super::Value {
    pub(crate) fn lazy(value: Rc<dyn Lazy>) -> Self {
        Self::Exported(Exported(Content::Lazy(value)))
    }

    pub(super) fn as_lazy(&self) -> Option<&dyn Lazy> {
        match self {
            Self::Exported(Exported(Content::Lazy(lazy))) => Some(&**lazy),
            _ => None,
        }
    }
}

impl Clone for Content {
    fn clone(&self) -> Self {
        match self {
            Self::Instance(object, class) => Self::Instance(object.clone(), class),
            Self::Record(record, value) => Self::Record(record, record.ty().copy(&**value)),
            Self::Enumerator(enumeration, number) => Self::Enumerator(enumeration, *number),
            Self::Callable(callable) => Self::Callable(callable.clone()),
            Self::Object(object) => Self::Object(object.clone()),
            Self::Lazy(lazy) => Self::Lazy(Rc::clone(lazy)),
        }
    }
}

impl Enumeration {
    /// One of its values, as a parameter's default.
    pub fn value(&'static self, number: i64) -> super::Value {
        super::Value::Exported(Exported(Content::Enumerator(self, number)))
    }
}

impl Exported {
    pub(crate) fn enumerator(&self) -> Option<(&'static Enumeration, i64)> {
        match self.0 {
            Content::Enumerator(enumeration, number) => Some((enumeration, number)),
            _ => None,
        }
    }

    pub(super) fn native(&self) -> Option<Native<'static>> {
        Some(match &self.0 {
            Content::Instance(object, _) => Native::Instance(object.keep()),
            Content::Record(record, value) => Native::View(View::copy_of(record.ty(), &**value)),
            Content::Enumerator(enumeration, number) => Native::Enumerator(enumeration, *number),
            Content::Callable(callable) => Native::Callable(callable.clone()),
            Content::Object(_) | Content::Lazy(_) => return None,
        })
    }

    pub(super) fn emit(&self, out: Out<'_>) -> Result<()> {
        match &self.0 {
            Content::Instance(object, class) => out.instance(object, class),
            Content::Record(record, value) => Record::emit(record, &**value, out),
            Content::Enumerator(enumeration, number) => out.enumerator(enumeration, *number),
            Content::Callable(callable) => out.callable(callable.clone()),
            Content::Object(object) => Emit::<Object>::emit(object, out),
            Content::Lazy(_) => Err(crate::Error::new("this value is still being loaded")),
        }
    }

    pub(super) fn trace(&self, tracer: &mut Tracer) {
        match &self.0 {
            Content::Instance(object, _) => tracer.object(object),
            Content::Record(record, value) => record.ty().trace(&**value, tracer),
            Content::Callable(callable) => callable.value.trace(tracer),
            Content::Object(object) => object.trace(tracer),
            Content::Enumerator(..) | Content::Lazy(_) => {}
        }
    }
}

impl PartialEq for Exported {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Content::Instance(a, _), Content::Instance(b, _)) => a.address() == b.address(),
            (Content::Record(record, a), Content::Record(_, b)) => record.ty().same(&**a, &**b),
            (Content::Enumerator(a, x), Content::Enumerator(b, y)) => {
                std::ptr::eq(*a, *b) && x == y
            }
            (Content::Callable(a), Content::Callable(b)) => a.value.address() == b.value.address(),
            (Content::Object(a), Content::Object(b)) => a == b,
            _ => false,
        }
    }
}

impl fmt::Debug for Exported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.native().map(|native| native.show()) {
            Some(Ok(text)) => f.write_str(&text),
            Some(Err(error)) => write!(f, "<{error}>"),
            None => f.write_str("<object>"),
        }
    }
}
