//! The save format, which is CBOR. `docs/saves.md` describes it.

use std::convert::Infallible;

use minicbor::data::{Tag, Type};
use minicbor::decode::Error as Malformed;
use minicbor::encode::Error as Unwritten;
use minicbor::{Decoder, Encoder};

use super::form::{Document, Fields, Half, Instance, Item, Name, Record, Subclass};
use crate::convert::DEEPEST_VALUE;
use crate::limits::ensure_room;
use crate::{Error, ErrorKind, Language, Result, Value};

const VERSION: u64 = 1;
/// The tag that marks a file as CBOR, an array of four, and the first of them.
const MAGIC: &[u8] = b"\xd9\xd9\xf7\x84\x69yaga save";
/// An array of a type's name and its parts.
const TYPED: Tag = Tag::new(27);
/// One level of a value can be two items: an `Object` and what it refers to.
const DEEPEST_ITEM: usize = 2 * DEEPEST_VALUE + 4;
const LANGUAGES: [(Language, &str); 3] = [
    (Language::Lua, "lua"),
    (Language::Python, "python"),
    (Language::Rhai, "rhai"),
];

type Written = Result<(), Unwritten<Infallible>>;

pub(super) fn encode(document: &Document) -> Result<Vec<u8>> {
    let write = || {
        let mut body = Writer(Encoder::new(Vec::new()));
        body.0.array(2)?;
        body.item(&document.root)?;
        body.items(&document.nodes)?;
        let (body, mut whole) = (body.0.into_writer(), Encoder::new(MAGIC.to_vec()));
        whole.u64(VERSION)?.bytes(&body)?;
        whole.u32(crc32fast::hash(&body))?;
        Ok::<_, Unwritten<Infallible>>(whole.into_writer())
    };
    write().map_err(Error::new)
}

struct Writer(Encoder<Vec<u8>>);

impl Writer {
    fn typed(&mut self, kind: &str, parts: u64) -> Written {
        self.0.tag(TYPED)?.array(parts + 1)?.str(kind)?.ok()
    }

    fn optional(&mut self, text: Option<&str>) -> Written {
        match text {
            Some(text) => self.0.str(text)?.ok(),
            None => self.0.null()?.ok(),
        }
    }

    fn language(&mut self, language: Language) -> Written {
        self.optional(LANGUAGES.iter().find(|it| it.0 == language).map(|it| it.1))
    }

    fn items(&mut self, items: &[Item]) -> Written {
        self.0.array(items.len() as u64)?;
        items.iter().try_for_each(|it| self.item(it))
    }

    fn entries(&mut self, entries: &[(Item, Item)]) -> Written {
        self.0.map(entries.len() as u64)?;
        let mut parts = entries.iter().flat_map(|(key, value)| [key, value]);
        parts.try_for_each(|it| self.item(it))
    }

    fn fields(&mut self, fields: &Fields) -> Written {
        self.0.map(fields.len() as u64)?;
        fields.iter().try_for_each(|(name, value)| {
            self.0.str(name)?;
            self.item(value)
        })
    }

    fn scalar(&mut self, value: &Value) -> Written {
        match value {
            Value::Bool(it) => self.0.bool(*it),
            Value::Int(it) => self.0.i64(*it),
            Value::UInt(it) => self.0.u64(*it),
            Value::Float(it) if f64::from(*it as f32) == *it => self.0.f32(*it as f32),
            Value::Float(it) => self.0.f64(*it),
            Value::String(it) => self.0.str(it),
            Value::Bytes(it) => self.0.bytes(it),
            _ => self.0.null(),
        }?
        .ok()
    }

    fn item(&mut self, item: &Item) -> Written {
        match item {
            Item::Scalar(value) => self.scalar(value),
            Item::List(items) => self.items(items),
            Item::Map(entries) => self.entries(entries),
            Item::Tuple(items) => {
                self.typed("tuple", 1)?;
                self.items(items)
            }
            Item::Ref(node) => {
                self.typed("ref", 1)?;
                self.0.u64(*node as u64)?.ok()
            }
            Item::Object(language, item) => {
                self.typed("object", 2)?;
                self.language(*language)?;
                self.item(item)
            }
            Item::Enum(ty, names) => {
                self.typed("enum", 2)?;
                self.0.str(ty)?.array(names.len() as u64)?;
                names.iter().try_for_each(|it| self.0.str(it)?.ok())
            }
            Item::Record(record) => {
                self.typed("struct", 3)?;
                self.0.str(&record.ty)?;
                self.optional(record.variant.as_deref())?;
                self.fields(&record.fields)
            }
            Item::Instance(instance) => {
                self.typed("instance", 3)?;
                self.0.str(&instance.class)?;
                self.fields(&instance.fields)?;
                let Some(half) = &instance.half else {
                    return self.optional(None);
                };
                let subclass = half.subclass.as_ref();
                self.0.array(4)?;
                self.language(half.language)?;
                self.optional(subclass.map(|it| &*it.name))?;
                self.optional(subclass.and_then(|it| it.module.as_deref()))?;
                self.entries(&half.fields)
            }
        }
    }
}

#[cold]
pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    let message = format!("the save is damaged: {cause}");
    Error::of(ErrorKind::Value, message)
}

pub(super) fn decode(bytes: &[u8]) -> Result<Document> {
    let refuse = |message: &str| Error::of(ErrorKind::Value, message);
    let cut = || {
        refuse(&format!(
            "the save is cut short after {} bytes",
            bytes.len()
        ))
    };
    let Some(rest) = bytes.strip_prefix(MAGIC) else {
        return Err(match MAGIC.starts_with(bytes) {
            true => cut(),
            false => refuse("this is not a save, or its start is damaged"),
        });
    };
    let failed = |error: Malformed| match error.is_end_of_input() {
        true => cut(),
        false => damaged(error),
    };
    let mut frame = Decoder::new(rest);
    let version = frame.u64().map_err(failed)?;
    if version != VERSION {
        return Err(refuse(&format!(
            "the save has format version {version}, and this program reads version {VERSION}"
        )));
    }
    let body = frame.bytes().map_err(failed)?;
    if frame.u32().map_err(failed)? != crc32fast::hash(body) {
        return Err(damaged("its checksum is wrong"));
    }
    if frame.position() != rest.len() {
        return Err(damaged("other bytes follow its end"));
    }
    let mut reader = Reader(Decoder::new(body), 0, None);
    let document = reader.document();
    document.map_err(|why| reader.2.unwrap_or_else(|| damaged(why)))
}

type Read<T> = Result<T, Malformed>;

/// The decoder, how deep it is, and the error if the VM's memory limit has stopped it.
struct Reader<'a>(Decoder<'a>, usize, Option<Error>);

fn unexpected<T>(what: impl std::fmt::Display) -> Read<T> {
    Err(Malformed::message(what))
}

impl Reader<'_> {
    fn document(&mut self) -> Read<Document> {
        self.parts(2)?;
        let (root, nodes) = (self.item()?, self.list(Self::item)?);
        if self.0.position() != self.0.input().len() {
            return unexpected("other bytes follow its last node");
        }
        Ok(Document { root, nodes })
    }

    fn parts(&mut self, count: u64) -> Read<()> {
        match self.0.array()? {
            Some(len) if len == count => Ok(()),
            _ => unexpected(format_args!("expected an array of {count}")),
        }
    }

    /// Makes no room ahead, since the length is only a claim.
    fn repeat<T>(&mut self, len: Option<u64>, one: impl Fn(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let Some(len) = len else {
            return unexpected("an array or map has no length");
        };
        let mut all = Vec::new();
        for _ in 0..len {
            let is_full = all.len() == all.capacity();
            if let Err(error) = ensure_room(usize::from(is_full) * size_of_val(&*all)) {
                self.2 = Some(error);
                return unexpected("it is too large");
            }
            all.push(one(self)?);
        }
        Ok(all)
    }

    fn list<T>(&mut self, one: fn(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let len = self.0.array()?;
        self.repeat(len, one)
    }

    fn map<K>(&mut self, key: fn(&mut Self) -> Read<K>) -> Read<Vec<(K, Item)>> {
        let len = self.0.map()?;
        self.repeat(len, |this| Ok((key(this)?, this.item()?)))
    }

    fn name(&mut self) -> Read<Name> {
        Ok(self.0.str()?.to_owned().into())
    }

    fn optional<T>(&mut self, one: fn(&mut Self) -> Read<T>) -> Read<Option<T>> {
        match self.0.datatype()? {
            Type::Null => self.0.null().map(|()| None),
            _ => one(self).map(Some),
        }
    }

    fn language(&mut self) -> Read<Language> {
        let name = self.0.str()?;
        match LANGUAGES.iter().find(|it| it.1 == name) {
            Some(found) => Ok(found.0),
            None => unexpected(format_args!("`{name}` is not a language")),
        }
    }

    fn item(&mut self) -> Read<Item> {
        if self.1 >= DEEPEST_ITEM || crate::vm::stack::is_low() {
            return unexpected("it is nested too deeply");
        }
        self.1 += 1;
        let item = match self.0.datatype()? {
            Type::Array => self.list(Self::item).map(Item::List),
            Type::Map => self.map(Self::item).map(Item::Map),
            Type::Tag => self.typed(),
            other => self.scalar(other).map(Item::Scalar),
        };
        self.1 -= 1;
        item
    }

    fn scalar(&mut self, ty: Type) -> Read<Value> {
        Ok(match ty {
            Type::Null => self.0.null().map(|()| Value::Nil)?,
            Type::Bool => self.0.bool()?.into(),
            Type::U8 | Type::U16 | Type::U32 | Type::U64 => self.0.u64()?.into(),
            Type::I8 | Type::I16 | Type::I32 | Type::I64 => self.0.i64()?.into(),
            Type::F32 | Type::F64 => self.0.f64()?.into(),
            Type::String => self.0.str()?.into(),
            Type::Bytes => Value::Bytes(self.0.bytes()?.to_vec()),
            other => return unexpected(format_args!("it holds an item of type {other}")),
        })
    }

    fn typed(&mut self) -> Read<Item> {
        if self.0.tag()? != TYPED {
            return unexpected("it holds an unknown tag");
        }
        Ok(match (self.0.array()?, self.0.str()?) {
            (Some(2), "tuple") => Item::Tuple(self.list(Self::item)?),
            (Some(2), "ref") => Item::Ref(self.0.u32()? as usize),
            (Some(3), "object") => Item::Object(self.language()?, Box::new(self.item()?)),
            (Some(3), "enum") => Item::Enum(self.name()?, self.list(Self::name)?),
            (Some(4), "struct") => Item::Record(Box::new(Record {
                ty: self.name()?,
                variant: self.optional(Self::name)?,
                fields: self.map(Self::name)?,
            })),
            (Some(4), "instance") => Item::Instance(Box::new(Instance {
                class: self.name()?,
                fields: self.map(Self::name)?,
                half: self.optional(Self::half)?,
            })),
            (_, kind) => return unexpected(format_args!("it holds a malformed `{kind}`")),
        })
    }

    fn half(&mut self) -> Read<Half> {
        self.parts(4)?;
        let language = self.language()?;
        let name = self.optional(Self::name)?.map(Name::into_owned);
        let module = self.optional(Self::name)?.map(Name::into_owned);
        Ok(Half {
            language,
            subclass: name.map(|name| Subclass { name, module }),
            fields: self.map(Self::item)?,
        })
    }
}
