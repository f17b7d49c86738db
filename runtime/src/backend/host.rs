//! Reads and writes the host's own [`Value`] as if it were a fourth language, so every conversion
//! works on it.

use std::any::Any;

use super::{Arguments, Read, Write};
use crate::binding::*;
use crate::handle::{Raw, Upper};
use crate::{Error, ErrorKind, Result};

impl<'a> Arguments<'a> for &'a [Option<In<'a>>] {
    #[inline(always)]
    fn count(self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn at(self, index: usize) -> Option<In<'a>> {
        *self.get(index)?
    }
}

impl<'a> Read<'a> for &'a Value {
    const LANGUAGE: Option<Language> = None;

    fn peek(self) -> Result<Peek<'a>> {
        Ok(match self {
            Value::Nil => Peek::Nil,
            Value::Bool(it) => Peek::Bool(*it),
            Value::Int(it) => Peek::Int(*it),
            Value::UInt(it) => Peek::Big(Some(*it), *it as f64),
            Value::Float(it) => Peek::Float(*it),
            Value::String(it) => Peek::Text(it),
            Value::Bytes(it) => Peek::Bytes(it.into()),
            // It may have been an empty Lua table that was meant as a map.
            Value::List(items) if items.is_empty() => Peek::Table,
            Value::List(_) => Peek::List,
            Value::Map(_) => Peek::Map,
            _ if let Some(lazy) = self.as_lazy() => lazy.peek(),
            Value::Exported(it) => it.native().map_or(Peek::Other, Peek::Native),
        })
    }

    fn int(self) -> Option<i64> {
        match *self {
            Value::Int(it) => Some(it),
            _ => None,
        }
    }

    fn float(self) -> Option<f64> {
        match *self {
            Value::Float(it) => Some(it),
            _ => None,
        }
    }

    fn items(self, each: &mut dyn FnMut(usize, In<'_>) -> Result<()>) -> Result<()> {
        let Value::List(items) = self else {
            return self.as_lazy().map_or(Ok(()), |it| it.items(each));
        };
        items
            .iter()
            .try_for_each(|item| each(items.len(), In::host(item)))
    }

    fn entries(self, each: &mut dyn FnMut(In<'_>, In<'_>) -> Result<()>) -> Result<()> {
        let Value::Map(entries) = self else {
            return self.as_lazy().map_or(Ok(()), |it| it.entries(each));
        };
        entries
            .iter()
            .try_for_each(|(key, value)| each(In::host(key), In::host(value)))
    }

    fn type_name(self) -> String {
        match self {
            Value::Nil => "nil",
            Value::Bool(_) => "bool",
            Value::Int(_) | Value::UInt(_) => "integer",
            Value::Float(_) => "float",
            Value::String(_) => "string",
            Value::Bytes(_) => "bytes",
            Value::List(_) => "list",
            Value::Map(_) => "map",
            Value::Exported(_) => match self.as_lazy().map(Lazy::peek) {
                Some(Peek::Map) => "map",
                Some(_) => "list",
                None => "object",
            },
        }
        .to_owned()
    }

    fn is_callable(self) -> bool {
        matches!(self, Value::Exported(Exported(ExportedKind::Object(it))) if Upper::is_callable(it))
    }

    fn pin(self) -> Result<Object> {
        match self {
            Value::Exported(Exported(ExportedKind::Object(object))) => Ok(object.clone()),
            _ => Err(In::host(self).mismatch("a value that lives in a VM")),
        }
    }
}

impl HostOut<'_> {
    fn put(self, value: impl Into<Value>) -> Result<()> {
        match self {
            Self::Value(place) | Self::Exact(place) => *place = value.into(),
            Self::Stream(stream) => stream.value(value.into())?,
        }
        Ok(())
    }

    fn part(&self, fill: Fill<'_>) -> Result<Value> {
        match self {
            Self::Exact(_) => Out::capture_exact(fill),
            _ => Out::capture(fill),
        }
    }

    fn parts(&self, len: usize, fill: Fill<'_>) -> Result<Vec<Value>> {
        (0..len).map(|_| self.part(fill)).collect()
    }

    fn group(self, group: fn(Vec<Value>) -> Group, len: usize, fill: Fill<'_>) -> Result<()> {
        if !matches!(self, Self::Exact(_)) {
            return self.list(len, fill);
        }
        let parts = self.parts(len, fill)?;
        self.put_native(ExportedKind::Group(Box::new(group(parts))))
    }

    fn put_native(self, content: ExportedKind) -> Result<()> {
        self.put(Value::Exported(Exported(content)))
    }
}

impl<'a> Write<'a> for HostOut<'a> {
    fn vm(&self) -> Option<&'a BindingState> {
        None
    }

    #[inline(never)]
    fn nil(self) -> Result<()> {
        self.put(Value::Nil)
    }

    #[inline(never)]
    fn bool(self, value: bool) -> Result<()> {
        self.put(value)
    }

    #[inline(never)]
    fn int(self, value: i64) -> Result<()> {
        self.put(value)
    }

    fn big(self, value: u64) -> Result<()> {
        self.put(value)
    }

    #[inline(never)]
    fn float(self, value: f64) -> Result<()> {
        self.put(value)
    }

    fn text(self, value: &str) -> Result<()> {
        self.put(value)
    }

    fn bytes(self, value: &[u8]) -> Result<()> {
        self.put(Value::Bytes(value.to_vec()))
    }

    fn list(self, len: usize, fill: Fill<'_>) -> Result<()> {
        if let Self::Stream(stream) = self {
            return stream.list(len, fill);
        }
        let parts = self.parts(len, fill)?;
        self.put(parts)
    }

    fn tuple(self, len: usize, fill: Fill<'_>) -> Result<()> {
        if let Self::Stream(stream) = self {
            return stream.group("tuple", len, fill);
        }
        self.group(Group::Tuple, len, fill)
    }

    fn set(self, len: usize, fill: Fill<'_>) -> Result<()> {
        if let Self::Stream(stream) = self {
            return stream.group("set", len, fill);
        }
        self.group(Group::Set, len, fill)
    }

    fn range(self, start: i64, end: i64) -> Result<()> {
        if matches!(self, Self::Exact(_)) {
            return self.put_native(ExportedKind::Group(Box::new(Group::Range(start, end))));
        }
        let mut ends = [start, end].into_iter();
        self.list(2, &mut |out| out.int(ends.next().unwrap_or(end)))
    }

    fn map(self, len: usize, fill: Fill<'_>) -> Result<()> {
        if let Self::Stream(stream) = self {
            return stream.map(len, fill);
        }
        let entries = (0..len).map(|_| Ok((self.part(fill)?, self.part(fill)?)));
        let entries = entries.collect::<Result<_>>()?;
        self.put(Value::Map(entries))
    }

    fn several(self, len: usize, fill: Fill<'_>) -> Result<()> {
        self.list(len, fill)
    }

    fn instance(self, object: &Raw, class: &'static Class) -> Result<()> {
        self.put_native(ExportedKind::Instance(object.clone(), class))
    }

    fn enumerator(self, enumeration: &'static Enumeration, number: i64) -> Result<()> {
        self.put_native(ExportedKind::Enumerator(enumeration, number))
    }

    fn inline(self, record: &'static Record, value: &dyn Any) -> Result<()> {
        match self {
            Self::Stream(stream) => stream.record(record, value),
            Self::Value(_) | Self::Exact(_) => {
                self.put_native(ExportedKind::Record(record, record.ty().copy(value)))
            }
        }
    }

    fn view(self, view: View) -> Result<()> {
        match view.record() {
            Some(record) => self.inline(record, &*view.lock()?),
            None => self.put(view.to_value()?),
        }
    }

    fn iterator(self, _: Cursor) -> Result<()> {
        Err(Error::of(ErrorKind::Type, "an iterator cannot be copied"))
    }

    fn callable(self, callable: Callable) -> Result<()> {
        self.put_native(ExportedKind::Callable(callable))
    }

    fn pinned(self, object: &Object) -> Result<()> {
        self.put_native(ExportedKind::Object(object.clone()))
    }
}
