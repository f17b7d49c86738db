//! A native value inside a [`Value`](super::Value).

use std::any::Any;
use std::fmt;
use std::rc::Rc;

use crate::binding::{
    Callable, Class, Emit, Enumeration, Fill, In, Native, Out, Peek, Record, View,
};
use crate::handle::Raw;
use crate::{Object, Result, Trace, Tracer};

/// A struct, an enum value or a handle inside a [`Value`](super::Value).
#[derive(Clone)]
pub struct Exported(pub(crate) ExportedKind);

pub(crate) enum ExportedKind {
    Instance(Raw, &'static Class),
    Record(&'static Record, Box<dyn Any>),
    Enumerator(&'static Enumeration, i64),
    Callable(Callable),
    /// Only from a container of `object`s. A script cannot put one into an `any`.
    Object(Object),
    /// Only during a load, on its way to a conversion.
    Lazy(Rc<dyn Lazy>),
    /// Only from [`Out::capture_exact`], on its way to a script.
    Group(Box<Group>),
}

/// What an ordinary [`Value`](super::Value) has as a list.
#[derive(Clone)]
pub(crate) enum Group {
    Tuple(Vec<super::Value>),
    Set(Vec<super::Value>),
    Range(i64, i64),
}

impl Group {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        let (parts, write): (_, fn(Out<'_>, usize, Fill<'_>) -> _) = match self {
            Self::Tuple(parts) => (parts, |out, len, fill| out.tuple(len, fill)),
            Self::Set(parts) => (parts, |out, len, fill| out.set(len, fill)),
            Self::Range(start, end) => return out.range(*start, *end),
        };
        let mut rest = parts.iter();
        write(out, parts.len(), &mut |out| {
            Emit::<super::Value>::emit(rest.next().unwrap_or(&super::Value::Nil), out)
        })
    }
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
        Self::Exported(Exported(ExportedKind::Lazy(value)))
    }

    pub(crate) fn as_lazy(&self) -> Option<&dyn Lazy> {
        match self {
            Self::Exported(Exported(ExportedKind::Lazy(lazy))) => Some(&**lazy),
            _ => None,
        }
    }
}

impl Clone for ExportedKind {
    fn clone(&self) -> Self {
        match self {
            Self::Instance(object, class) => Self::Instance(object.clone(), class),
            Self::Record(record, value) => Self::Record(record, record.ty().copy(&**value)),
            Self::Enumerator(enumeration, number) => Self::Enumerator(enumeration, *number),
            Self::Callable(callable) => Self::Callable(callable.clone()),
            Self::Object(object) => Self::Object(object.clone()),
            Self::Lazy(lazy) => Self::Lazy(Rc::clone(lazy)),
            Self::Group(group) => Self::Group(group.clone()),
        }
    }
}

impl Enumeration {
    /// One of its values, as a parameter's default.
    pub fn value(&'static self, number: i64) -> super::Value {
        super::Value::Exported(Exported(ExportedKind::Enumerator(self, number)))
    }
}

impl Exported {
    pub(crate) fn enumerator(&self) -> Option<(&'static Enumeration, i64)> {
        match self.0 {
            ExportedKind::Enumerator(enumeration, number) => Some((enumeration, number)),
            _ => None,
        }
    }

    pub(crate) fn native(&self) -> Option<Native<'static>> {
        Some(match &self.0 {
            ExportedKind::Instance(object, _) => Native::Instance(object.keep()),
            ExportedKind::Record(record, value) => {
                Native::View(View::copy_of(record.ty(), &**value))
            }
            ExportedKind::Enumerator(enumeration, number) => {
                Native::Enumerator(enumeration, *number)
            }
            ExportedKind::Callable(callable) => Native::Callable(callable.clone()),
            ExportedKind::Object(_) | ExportedKind::Lazy(_) | ExportedKind::Group(_) => {
                return None;
            }
        })
    }

    pub(crate) fn emit(&self, out: Out<'_>) -> Result<()> {
        match &self.0 {
            ExportedKind::Instance(object, class) => out.instance(object, class),
            ExportedKind::Record(record, value) => Record::emit(record, &**value, out),
            ExportedKind::Enumerator(enumeration, number) => out.enumerator(enumeration, *number),
            ExportedKind::Callable(callable) => out.callable(callable.clone()),
            ExportedKind::Object(object) => Emit::<Object>::emit(object, out),
            ExportedKind::Group(group) => Group::emit(group, out),
            ExportedKind::Lazy(_) => Err(crate::Error::new("this value is still being loaded")),
        }
    }

    pub(crate) fn trace(&self, tracer: &mut Tracer) {
        match &self.0 {
            ExportedKind::Instance(object, _) => tracer.object(object),
            ExportedKind::Record(record, value) => record.ty().trace(&**value, tracer),
            ExportedKind::Callable(callable) => callable.value.trace(tracer),
            ExportedKind::Object(object) => object.trace(tracer),
            ExportedKind::Enumerator(..) | ExportedKind::Lazy(_) | ExportedKind::Group(_) => {}
        }
    }
}

impl PartialEq for Exported {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (ExportedKind::Instance(a, _), ExportedKind::Instance(b, _)) => {
                a.address() == b.address()
            }
            (ExportedKind::Record(record, a), ExportedKind::Record(_, b)) => {
                record.ty().same(&**a, &**b)
            }
            (ExportedKind::Enumerator(a, x), ExportedKind::Enumerator(b, y)) => {
                std::ptr::eq(*a, *b) && x == y
            }
            (ExportedKind::Callable(a), ExportedKind::Callable(b)) => {
                a.value.address() == b.value.address()
            }
            (ExportedKind::Object(a), ExportedKind::Object(b)) => a == b,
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
