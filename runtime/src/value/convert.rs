//! Copying a [`Value`] in and out of scripts, and treating one as a script value itself.

use std::any::Any;

use super::entries::{AnyMap, Entries};
use super::exported::Content;
use super::{Exported, Lazy, Value};
use crate::api::{Class, Enumeration, Record};
use crate::convert::{Emit, Fingerprint, Form, Type, nested, tag, type_of};
use crate::handle::Raw;
use crate::script::{Callable, Cursor, Fill, HostOut, In, Native, Out, Peek, Read, Shared, Write};
use crate::view::View;
use crate::{Error, ErrorKind, Language, Object, Result, Tracer};

impl Emit<Self> for Value {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        let each = |parts: &mut dyn Iterator<Item = &Self>, out: Out<'_>| {
            Emit::<Self>::emit(parts.next().unwrap_or(&Self::Nil), out)
        };
        match self {
            Self::Nil => out.nil(),
            Self::Bool(it) => out.bool(*it),
            Self::Int(it) => out.int(*it),
            Self::UInt(it) => Emit::<u64>::emit(it, out),
            Self::Float(it) => out.float(*it),
            Self::String(it) => out.text(it),
            Self::Bytes(it) => out.bytes(it),
            Self::List(items) => {
                let mut parts = items.iter();
                nested(|| out.list(items.len(), &mut |out| each(&mut parts, out)))
            }
            Self::Map(entries) => {
                let mut parts = entries.iter().flat_map(|(key, value)| [key, value]);
                nested(|| out.map(entries.len(), &mut |out| each(&mut parts, out)))
            }
            Self::Exported(it) => it.emit(out),
        }
    }
}

fn read(value: In<'_>) -> Result<Value> {
    crate::limits::ensure_room(0)?;
    <Value as Form<Value>>::read(value)
}

fn read_list(list: In<'_>) -> Result<Value> {
    let (mut items, first) = (Vec::new(), list.first_index());
    list.items(|_, item| {
        items.push(read(item).map_err(|error| error.at_key(items.len() + first))?);
        Ok(())
    })?;
    Ok(Value::List(items))
}

fn read_map(map: In<'_>) -> Result<Value> {
    let mut entries = Vec::new();
    map.entries(&mut |key, value| {
        let key = read(key)?;
        let value = read(value).map_err(|error| error.at_key(&key))?;
        entries.push((key, value));
        Ok(())
    })?;
    Ok(Value::Map(entries))
}

impl Form<Self> for Value {
    const PLAIN: bool = false;
    const VIEWED: bool = true;

    fn name() -> String {
        "any".into()
    }

    fn read(value: In<'_>) -> Result<Self> {
        Ok(match value.peek()? {
            Peek::Nil => Self::Nil,
            Peek::Bool(it) => Self::Bool(it),
            Peek::Int(it) => Self::Int(it),
            Peek::Big(..) => Self::UInt(Form::<u64>::read(value)?),
            Peek::Float(it) => Self::Float(it),
            Peek::Text(it) => it.into(),
            Peek::Garbled(_) if value.language() != Some(Language::Lua) => {
                Self::String(Form::<tag::Text>::read(value)?)
            }
            Peek::Bytes(it) | Peek::Garbled(it) => Self::Bytes(it.into_owned()),
            Peek::List => nested(|| read_list(value))?,
            Peek::Table if value.items(|_, _| Ok(())).is_ok() => nested(|| read_list(value))?,
            Peek::Map | Peek::Table => nested(|| read_map(value))?,
            Peek::Native(Native::Instance(object)) => {
                object.check_usable()?;
                let class = object
                    .class()
                    .ok_or_else(|| value.mismatch("an exported class"))?;
                Self::Exported(Exported(Content::Instance(Raw::clone(&object), class)))
            }
            Peek::Native(native) => match native.record() {
                Some(record) => {
                    Self::Exported(Exported(Content::Record(record, record.ty().read(value)?)))
                }
                None => Out::capture(|out| native.copy(out))?,
            },
            Peek::Other if value.language().is_none() => {
                Self::Exported(Exported(Content::Object(value.pin()?)))
            }
            Peek::Other => {
                return Err(value.mismatch("a value that can be copied (`object` takes any other)"));
            }
        })
    }

    fn same(&self, other: &Self) -> bool {
        self == other
    }

    fn fingerprint(&self, print: &mut Fingerprint) {
        match self {
            Self::List(items) => print.add_owned(items.as_slice()),
            Self::Map(entries) => print.add_owned(entries.as_slice()),
            _ => {}
        }
        self.add_content(print);
    }

    fn content(&self) -> Option<&dyn Any> {
        match self {
            Self::List(items) => Some(items),
            Self::Map(entries) => Some(entries),
            Self::Exported(Exported(Content::Record(record, value))) if is_struct(record) => {
                Some(&**value)
            }
            _ => None,
        }
    }

    fn content_mut(&mut self) -> Option<&mut dyn Any> {
        match self {
            Self::List(items) => Some(items),
            Self::Map(entries) => Some(entries),
            Self::Exported(Exported(Content::Record(record, value))) if is_struct(record) => {
                Some(&mut **value)
            }
            _ => None,
        }
    }

    fn into_content(self) -> Option<Box<dyn Any>> {
        match self {
            Self::List(items) => Some(Box::new(items)),
            Self::Map(entries) => Some(Box::new(entries)),
            Self::Exported(Exported(Content::Record(record, value))) if is_struct(record) => {
                Some(value)
            }
            _ => None,
        }
    }

    fn content_type(&self) -> Option<&'static dyn Type> {
        match self {
            Self::List(_) => Some(type_of::<tag::Sequence<Self>, Vec<Self>>()),
            Self::Map(_) => Some(type_of::<AnyMap, Entries>()),
            Self::Exported(Exported(Content::Record(record, _))) => Some(record.ty()),
            _ => None,
        }
    }

    fn trace(&self, tracer: &mut Tracer) {
        let trace = <Self as Form<Self>>::trace;
        match self {
            Self::List(items) => {
                tracer.nest(|tracer| items.iter().for_each(|it| trace(it, tracer)))
            }
            Self::Map(entries) => tracer.nest(|tracer| {
                entries
                    .iter()
                    .flat_map(|(key, value)| [key, value])
                    .for_each(|it| trace(it, tracer));
            }),
            Self::Exported(it) => it.trace(tracer),
            _ => {}
        }
    }
}

fn is_struct(record: &Record) -> bool {
    record.kind == crate::api::RecordKind::Struct && !record.is_opaque()
}

impl Value {
    pub(crate) fn add_content(&self, print: &mut Fingerprint) {
        print.add(std::mem::discriminant(self));
        match self {
            Self::Nil => {}
            Self::Bool(it) => print.add(it),
            Self::Int(it) => print.add(it),
            Self::UInt(it) => print.add(it),
            Self::Float(it) => print.add(it.to_bits()),
            Self::String(it) => print.add(it),
            Self::Bytes(it) => print.add(it),
            Self::List(items) => print.add_each(items.iter(), Self::add_content),
            Self::Map(entries) => print.add_each(entries.iter(), |(key, value), print| {
                key.add_content(print);
                value.add_content(print);
            }),
            Self::Exported(Exported(content)) => match content {
                Content::Instance(object, _) => print.add(object.address()),
                Content::Record(record, value) => Record::fingerprint(record, &**value, print),
                Content::Enumerator(_, number) => print.add(number),
                Content::Object(object) => print.add(object.0.as_ref().map(|it| it.token)),
                Content::Callable(_) | Content::Lazy(_) => {}
            },
        }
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
        None
    }

    fn float(self) -> Option<f64> {
        None
    }

    fn items(self, mut each: impl FnMut(usize, In<'_>) -> Result<()>) -> Result<()> {
        let Value::List(items) = self else {
            return self.as_lazy().map_or(Ok(()), |it| it.items(&mut each));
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
        matches!(self, Value::Exported(Exported(Content::Object(it))) if it.is_callable())
    }

    fn pin(self) -> Result<Object> {
        match self {
            Value::Exported(Exported(Content::Object(object))) => Ok(object.clone()),
            _ => Err(In::host(self).mismatch("a value that lives in a VM")),
        }
    }
}

impl HostOut<'_> {
    fn put(self, value: impl Into<Value>) -> Result<()> {
        match self {
            Self::Value(place) => *place = value.into(),
            Self::Stream(stream) => stream.value(value.into())?,
        }
        Ok(())
    }

    fn put_native(self, content: Content) -> Result<()> {
        self.put(Value::Exported(Exported(content)))
    }
}

impl<'a> Write<'a> for HostOut<'a> {
    fn vm(&self) -> Option<&'a Shared> {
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
        self.put(
            (0..len)
                .map(|_| Out::capture(&mut *fill))
                .collect::<Result<Vec<_>>>()?,
        )
    }

    fn map(self, len: usize, fill: Fill<'_>) -> Result<()> {
        if let Self::Stream(stream) = self {
            return stream.map(len, fill);
        }
        let entries = (0..len).map(|_| Ok((Out::capture(&mut *fill)?, Out::capture(&mut *fill)?)));
        self.put(Value::Map(entries.collect::<Result<_>>()?))
    }

    fn several(self, len: usize, fill: Fill<'_>) -> Result<()> {
        self.list(len, fill)
    }

    fn instance(self, object: &Raw, class: &'static Class) -> Result<()> {
        self.put_native(Content::Instance(object.clone(), class))
    }

    fn enumerator(self, enumeration: &'static Enumeration, number: i64) -> Result<()> {
        self.put_native(Content::Enumerator(enumeration, number))
    }

    fn inline(self, record: &'static Record, value: &dyn Any) -> Result<()> {
        match self {
            Self::Stream(stream) => stream.record(record, value),
            Self::Value(_) => self.put_native(Content::Record(record, record.ty().copy(value))),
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
        self.put_native(Content::Callable(callable))
    }

    fn pinned(self, object: &Object) -> Result<()> {
        self.put_native(Content::Object(object.clone()))
    }
}
