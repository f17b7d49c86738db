//! Copying a [`Value`] in and out of scripts.

use std::any::Any;

use super::entries::{AnyMap, Entries};
use super::exported::ExportedKind;
use super::{Exported, Value};
use crate::binding::{
    Convert, Emit, Fingerprint, In, Native, Out, Peek, Record, Type, Wanted, nested, tag, type_of,
};
use crate::handle::Raw;
use crate::{Result, Tracer};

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
    crate::sys::allocator::ensure_room(0)?;
    <Value as Convert<Value>>::read(value)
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

impl Convert<Self> for Value {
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
            Peek::Big(..) => Self::UInt(Convert::<u64>::read(value)?),
            Peek::Float(it) => Self::Float(it),
            Peek::Text(it) => it.into(),
            Peek::Garbled(_) if !value.conventions().strings_are_bytes => {
                Self::String(Convert::<tag::Text>::read(value)?)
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
                Self::Exported(Exported(ExportedKind::Instance(Raw::clone(&object), class)))
            }
            Peek::Native(native) => match native.record() {
                Some(record) => Self::Exported(Exported(ExportedKind::Record(
                    record,
                    record.ty().read(value)?,
                ))),
                None => Out::capture(|out| native.copy(out))?,
            },
            Peek::Other if value.language().is_none() => {
                Self::Exported(Exported(ExportedKind::Object(value.pin()?)))
            }
            Peek::Other => {
                let mut scalars = [Wanted::Bool, Wanted::Int, Wanted::Float].into_iter();
                // An array has `__index__` too, which fails unless it has one element.
                let scalar = scalars.find_map(|it| value.coerced(it, read)?.ok());
                scalar.ok_or_else(|| {
                    value.mismatch("a value that can be copied (`object` takes any other)")
                })?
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
            Self::Exported(Exported(ExportedKind::Record(record, value))) if is_struct(record) => {
                Some(&**value)
            }
            _ => None,
        }
    }

    fn content_mut(&mut self) -> Option<&mut dyn Any> {
        match self {
            Self::List(items) => Some(items),
            Self::Map(entries) => Some(entries),
            Self::Exported(Exported(ExportedKind::Record(record, value))) if is_struct(record) => {
                Some(&mut **value)
            }
            _ => None,
        }
    }

    fn into_content(self) -> Option<Box<dyn Any>> {
        match self {
            Self::List(items) => Some(Box::new(items)),
            Self::Map(entries) => Some(Box::new(entries)),
            Self::Exported(Exported(ExportedKind::Record(record, value))) if is_struct(record) => {
                Some(value)
            }
            _ => None,
        }
    }

    fn content_type(&self) -> Option<&'static dyn Type> {
        match self {
            Self::List(_) => Some(type_of::<tag::Sequence<Self>, Vec<Self>>()),
            Self::Map(_) => Some(type_of::<AnyMap, Entries>()),
            Self::Exported(Exported(ExportedKind::Record(record, _))) => Some(record.ty()),
            _ => None,
        }
    }

    fn trace(&self, tracer: &mut Tracer) {
        let trace = <Self as Convert<Self>>::trace;
        match self {
            Self::List(items) => {
                tracer.nest(|tracer| items.iter().for_each(|it| trace(it, tracer)))
            }
            Self::Map(entries) => tracer.nest(|tracer| {
                let parts = entries.iter().flat_map(|(key, value)| [key, value]);
                parts.for_each(|it| trace(it, tracer));
            }),
            Self::Exported(it) => it.trace(tracer),
            _ => {}
        }
    }
}

fn is_struct(record: &Record) -> bool {
    record.kind == crate::binding::RecordKind::Struct && record.identity.is_none()
}

impl Value {
    pub(crate) fn add_content(&self, print: &mut Fingerprint) {
        print.add(std::mem::discriminant(self));
        match self {
            Self::Nil => {}
            Self::Bool(it) => print.add(it),
            Self::Int(it) => print.add(it),
            Self::UInt(it) => print.add(it),
            // Adding zero makes -0.0, which equals 0.0, into that.
            Self::Float(it) => print.add((it + 0.0).to_bits()),
            Self::String(it) => print.add(it),
            Self::Bytes(it) => print.add(it),
            Self::List(items) => print.add_each(items.iter(), Self::add_content),
            Self::Map(entries) => print.add_each(entries.iter(), |(key, value), print| {
                key.add_content(print);
                value.add_content(print);
            }),
            Self::Exported(Exported(content)) => match content {
                ExportedKind::Instance(object, _) => print.add(object.address()),
                ExportedKind::Record(record, value) => Record::fingerprint(record, &**value, print),
                ExportedKind::Enumerator(_, number) => print.add(number),
                ExportedKind::Object(object) => print.add(object.0.as_ref().map(|it| it.token)),
                ExportedKind::Callable(_) | ExportedKind::Lazy(_) | ExportedKind::Group(_) => {}
            },
        }
    }
}
