//! Parses the body of a save without copying its values. An item is identified by its byte offset.

use std::collections::HashSet;
use std::rc::Rc;

use minicbor::Decoder;
use minicbor::data::Type;

use super::format::{NODE, SHAREABLE, SHARED, TYPED, damaged, language_named};
use super::{Subclass, format};
use crate::sys::allocator::ensure_room;
use crate::{Error, Language, Result, Value};

pub(super) type At = usize;
pub(super) type Fields = Vec<(Rc<str>, At)>;

struct SavedLayout {
    kind: String,
    ty: Rc<str>,
    variant: Option<Rc<str>>,
    names: Vec<Rc<str>>,
}

pub(super) struct Document {
    bytes: Box<[u8]>,
    pub root: At,
    /// Instances, tasks, and the lists and maps that have an identity.
    pub nodes: Vec<At>,
    views: Vec<At>,
    shareables: Vec<At>,
    /// The items that are mentioned more than once.
    pub shared: HashSet<At>,
    layouts: Vec<SavedLayout>,
    subclasses: Vec<(Language, Option<Rc<Subclass>>)>,
}

/// One item, decoded one level deep. Each offset is that of its first part.
pub(super) enum Item<'d> {
    /// Nil, a boolean or a number.
    Scalar(Value),
    Text(&'d str),
    Bytes(&'d [u8]),
    Char(&'d str),
    List(usize, At),
    Tuple(usize, At),
    Set(usize, At),
    Map(usize, At),
    Node(usize),
    /// The item at this offset, which is written here.
    Shareable(At),
    /// The item at this offset, which is written elsewhere.
    Shared(At),
    /// What Rust held as an `Object`, and where that lived.
    Object(Language, At),
    /// A plain enum's type and value, or the flags that are set.
    Enum(Rc<str>, Vec<Rc<str>>),
    Record(Record),
    /// A view: what it starts from, and a list of steps.
    Part(At, At),
    /// Only as a node.
    Instance(SavedInstance),
    /// Only as a node. `None` for one that is not running.
    Task(Option<SavedTask<'d>>),
}

/// A struct, an exception, or an enum with data.
pub(super) struct Record {
    pub ty: Rc<str>,
    pub variant: Option<Rc<str>>,
    pub fields: Fields,
}

pub(super) struct SavedInstance {
    pub class: Rc<str>,
    pub fields: Fields,
    pub half: Option<Half>,
}

pub(super) struct Half {
    pub language: Language,
    pub subclass: Option<Rc<Subclass>>,
    /// A map.
    pub fields: At,
}

pub(super) struct SavedTask<'d> {
    /// A later task has a higher one.
    pub order: u64,
    pub language: Language,
    pub owner: At,
    pub method: &'d str,
    pub args: At,
    pub timer: Option<(Option<u128>, Option<f64>)>,
}

/// A place in the bytes. Its errors say that the save is damaged.
struct Cursor<'d>(Decoder<'d>);

impl<'d> Cursor<'d> {
    fn read<T: minicbor::Decode<'d, ()>>(&mut self) -> Result<T> {
        self.0.decode().map_err(damaged)
    }

    fn kind(&self) -> Result<Type> {
        self.0.datatype().map_err(damaged)
    }

    fn length(&mut self, is_map: bool) -> Result<usize> {
        let len = if is_map { self.0.map() } else { self.0.array() }.map_err(damaged)?;
        len.and_then(|it| it.try_into().ok())
            .ok_or_else(|| damaged("an array or map has no length"))
    }

    fn parts(&mut self, count: usize) -> Result<()> {
        match self.length(false)? == count {
            true => Ok(()),
            false => Err(damaged(format_args!("expected an array of {count}"))),
        }
    }

    /// Passes over an item, and returns its offset.
    fn skip(&mut self) -> Result<At> {
        let at = self.0.position();
        self.0.skip().map(|()| at).map_err(damaged)
    }

    fn name(&mut self) -> Result<Rc<str>> {
        self.read::<&str>().map(Into::into)
    }

    fn language(&mut self) -> Result<Language> {
        language_named(self.read()?)
    }

    fn is_null(&mut self) -> Result<bool> {
        let is_null = self.kind()? == Type::Null;
        is_null.then(|| self.skip()).transpose().map(|_| is_null)
    }

    /// Version 1 has the names beside the values.
    fn named_fields(&mut self) -> Result<Fields> {
        (0..self.length(true)?)
            .map(|_| Ok((self.name()?, self.skip()?)))
            .collect()
    }

    /// An instance's script half in version 1, which names the subclass in place.
    fn named_half(&mut self) -> Result<Option<Half>> {
        if self.is_null()? {
            return Ok(None);
        }
        self.parts(4)?;
        let language = self.language()?;
        let (name, module) = (self.read::<Option<String>>()?, self.read()?);
        Ok(Some(Half {
            language,
            subclass: subclass(name, module, None),
            fields: self.0.position(),
        }))
    }

    /// Visits each tag up to `end`, with the cursor just after it.
    fn each_tag(
        &mut self,
        end: At,
        mut visit: impl FnMut(minicbor::data::Tag, &mut Self) -> Result<()>,
    ) -> Result<()> {
        while self.0.position() < end {
            match self.kind()? {
                Type::Array => _ = self.length(false)?,
                Type::Map => _ = self.length(true)?,
                Type::Tag => visit(self.0.tag().map_err(damaged)?, self)?,
                _ => _ = self.skip()?,
            }
        }
        Ok(())
    }
}

fn subclass(
    name: Option<String>,
    module: Option<String>,
    script: Option<u64>,
) -> Option<Rc<Subclass>> {
    let name = name?;
    Some(Rc::new(Subclass {
        name,
        module,
        script,
    }))
}

fn entry<T: Clone>(table: &[T], index: usize, what: &str) -> Result<T> {
    let missing = || damaged(format_args!("it has no {what} {index}"));
    table.get(index).cloned().ok_or_else(missing)
}

impl Document {
    /// Opens a save, and checks that each item is complete, so that later code can trust its
    /// lengths.
    pub fn open(save: &[u8]) -> Result<Self> {
        let (version, body) = format::open(save)?;
        ensure_room(body.len())?;
        let mut this = Self {
            bytes: body.into(),
            root: 0,
            nodes: Vec::new(),
            views: Vec::new(),
            shareables: Vec::new(),
            shared: HashSet::new(),
            layouts: Vec::new(),
            subclasses: Vec::new(),
        };
        let mut cursor = Cursor(Decoder::new(body));
        cursor.parts(usize::from(version) + 1)?;
        let count;
        if version == 1 {
            this.root = cursor.skip()?;
            count = cursor.length(false)?;
        } else {
            count = cursor.length(false)?.saturating_sub(1);
            this.root = cursor.skip()?;
        }
        for _ in 0..count {
            ensure_room(0)?;
            let at = cursor.skip()?;
            match body[at..].strip_prefix(b"\xd8\x1b\x82\x66viewed") {
                Some(rest) => this.views.push(body.len() - rest.len()),
                None => this.nodes.push(at),
            }
        }
        this.shared.extend(&this.views);
        let end = cursor.0.position();
        if version > 1 {
            this.read_tables(&mut cursor)?;
        }
        if cursor.0.position() != body.len() {
            return Err(damaged("other bytes follow its last node"));
        }
        cursor.0.set_position(0);
        cursor.each_tag(end, |tag, cursor| {
            if tag == SHAREABLE {
                ensure_room(0)?;
                this.shareables.push(cursor.0.position());
            } else if tag == SHARED {
                this.shared
                    .insert(entry(&this.shareables, cursor.read()?, "shared value")?);
            }
            Ok(())
        })?;
        Ok(this)
    }

    fn read_tables(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        for _ in 0..cursor.length(false)? {
            ensure_room(0)?;
            let (kind, ty, variant, names): (&str, &str, Option<&str>, Vec<&str>) =
                cursor.read()?;
            self.layouts.push(SavedLayout {
                kind: kind.into(),
                ty: ty.into(),
                variant: variant.map(Into::into),
                names: names.into_iter().map(Into::into).collect(),
            });
        }
        for _ in 0..cursor.length(false)? {
            ensure_room(0)?;
            let (language, name, module, script): (&str, Option<String>, _, _) = cursor.read()?;
            let subclass = subclass(name, module, script);
            self.subclasses.push((language_named(language)?, subclass));
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    fn cursor(&self, at: At) -> Cursor<'_> {
        let mut decoder = Decoder::new(&self.bytes);
        decoder.set_position(at);
        Cursor(decoder)
    }

    /// The offset of the next item.
    pub fn after(&self, at: At) -> Result<At> {
        let mut cursor = self.cursor(at);
        cursor.skip().map(|_| cursor.0.position())
    }

    /// The offsets of `count` items in a row.
    pub fn each(&self, count: usize, first: At) -> impl Iterator<Item = Result<At>> {
        let mut cursor = self.cursor(first);
        (0..count).map(move |_| cursor.skip())
    }

    /// The offsets of the keys and values of the map at `at`.
    pub fn entries(&self, at: At) -> Result<impl Iterator<Item = Result<(At, At)>>> {
        let mut cursor = self.cursor(at);
        Ok((0..cursor.length(true)?).map(move |_| Ok((cursor.skip()?, cursor.skip()?))))
    }

    pub fn node(&self, index: usize) -> Result<At> {
        entry(&self.nodes, index, "node")
    }

    /// The nodes that the item at `at` mentions, at any depth.
    pub fn nodes_in(&self, at: At, visit: &mut dyn FnMut(usize)) -> Result<()> {
        self.cursor(at).each_tag(self.after(at)?, |tag, cursor| {
            let is_reference =
                tag == TYPED && self.bytes[cursor.0.position()..].starts_with(b"\x82\x63ref");
            if is_reference {
                cursor.0.set_position(cursor.0.position() + 5);
            }
            if is_reference || tag == NODE {
                visit(cursor.read()?);
            }
            Ok(())
        })
    }

    pub fn item(&self, at: At) -> Result<Item<'_>> {
        let mut cursor = self.cursor(at);
        Ok(match cursor.kind()? {
            Type::Null => Item::Scalar(Value::Nil),
            Type::Bool => Item::Scalar(cursor.read::<bool>()?.into()),
            Type::U8 | Type::U16 | Type::U32 | Type::U64 => {
                Item::Scalar(cursor.read::<u64>()?.into())
            }
            Type::I8 | Type::I16 | Type::I32 | Type::I64 => {
                Item::Scalar(cursor.read::<i64>()?.into())
            }
            Type::F32 | Type::F64 => Item::Scalar(cursor.read::<f64>()?.into()),
            Type::String => Item::Text(cursor.read()?),
            Type::Bytes => Item::Bytes(cursor.0.bytes().map_err(damaged)?),
            Type::Array => Item::List(cursor.length(false)?, cursor.0.position()),
            Type::Map => Item::Map(cursor.length(true)?, cursor.0.position()),
            Type::Tag => match cursor.0.tag().map_err(damaged)? {
                TYPED => self.typed(cursor)?,
                NODE => Item::Node(cursor.read()?),
                SHAREABLE => Item::Shareable(cursor.0.position()),
                SHARED => Item::Shared(entry(&self.shareables, cursor.read()?, "shared value")?),
                _ => return Err(damaged("it holds an unknown tag")),
            },
            other => return Err(damaged(format_args!("it holds an item of type {other}"))),
        })
    }

    fn typed<'d>(&'d self, mut cursor: Cursor<'d>) -> Result<Item<'d>> {
        let parts = cursor.length(false)?;
        if cursor.kind()? != Type::String {
            return self.with_layout(cursor, parts);
        }
        Ok(match (parts, cursor.read()?) {
            (2, "tuple") => Item::Tuple(cursor.length(false)?, cursor.0.position()),
            (2, "set") => Item::Set(cursor.length(false)?, cursor.0.position()),
            (2, "char") => Item::Char(cursor.read()?),
            (2, "view") => Item::Shared(entry(&self.views, cursor.read()?, "view")?),
            (3, "object") => Item::Object(cursor.language()?, cursor.0.position()),
            (3, "part") => Item::Part(cursor.skip()?, cursor.0.position()),
            (1, "task") => Item::Task(None),
            (7, "task") => Item::Task(Some(SavedTask {
                order: cursor.read()?,
                language: cursor.language()?,
                owner: cursor.skip()?,
                method: cursor.read()?,
                args: cursor.skip()?,
                timer: (cursor.read::<Option<(Option<(u64, u64)>, _)>>()?).map(|(left, period)| {
                    let left = left.map(|it| u128::from(it.0) << 64 | u128::from(it.1));
                    (left, period)
                }),
            })),
            // The rest are version 1's.
            (2, "ref") => Item::Node(cursor.read()?),
            (3, "enum") => Item::Enum(
                cursor.name()?,
                (0..cursor.length(false)?)
                    .map(|_| cursor.name())
                    .collect::<Result<_>>()?,
            ),
            (4, "struct") => Item::Record(Record {
                ty: cursor.name()?,
                variant: cursor.read::<Option<&str>>()?.map(Into::into),
                fields: cursor.named_fields()?,
            }),
            (4, "instance") => Item::Instance(SavedInstance {
                class: cursor.name()?,
                fields: cursor.named_fields()?,
                half: cursor.named_half()?,
            }),
            (_, kind) => return Err(malformed(kind)),
        })
    }

    fn with_layout(&self, mut cursor: Cursor<'_>, parts: usize) -> Result<Item<'_>> {
        let layout = self.layouts.get(cursor.read::<usize>()?);
        let layout = layout.ok_or_else(|| malformed("layout"))?;
        let (ty, kind) = (layout.ty.clone(), layout.kind.as_str());
        if kind == "enum" {
            return Ok(Item::Enum(ty, layout.names.clone()));
        }
        if parts != layout.names.len() + 1 + usize::from(kind == "instance") {
            return Err(malformed(kind));
        }
        let names = layout.names.iter();
        let fields = names.map(|it| Ok((it.clone(), cursor.skip()?)));
        let (fields, variant) = (fields.collect::<Result<_>>()?, layout.variant.clone());
        if kind != "instance" {
            return Ok(Item::Record(Record {
                ty,
                variant,
                fields,
            }));
        }
        let half = (!cursor.is_null()?).then(|| {
            cursor.parts(2)?;
            let fields = cursor.skip()?;
            let (language, subclass) = entry(&self.subclasses, cursor.read()?, "subclass")?;
            Ok::<_, Error>(Half {
                language,
                subclass,
                fields,
            })
        });
        Ok(Item::Instance(SavedInstance {
            class: ty,
            fields,
            half: half.transpose()?,
        }))
    }
}

#[cold]
fn malformed(kind: &str) -> Error {
    damaged(format_args!("it holds a malformed `{kind}`"))
}
