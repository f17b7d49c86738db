//! The bytes of a save that is being written.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::convert::Infallible;

use minicbor::Encoder;

use super::format::TYPED;
use super::{Subclass, format};
use crate::sys::allocator::ensure_room;
use crate::{Error, Language, Result, Value};

pub(super) type Name = Cow<'static, str>;
type Encoded<'e, W> = Result<&'e mut Encoder<W>, minicbor::encode::Error<Infallible>>;

/// The names that go with the values of one type.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Layout {
    /// `struct`, `enum` or `instance`.
    pub kind: &'static str,
    pub scope: &'static str,
    pub name: &'static str,
    pub variant: Option<&'static str>,
    /// Of the fields, or of an enum's value or flags.
    pub names: smallvec::SmallVec<[Name; 4]>,
}

/// Numbers each value in the order in which it is first seen.
struct Table<T>(RefCell<HashMap<T, usize>>);

impl<T: Eq + std::hash::Hash> Table<T> {
    fn index(&self, value: T) -> usize {
        let mut all = self.0.borrow_mut();
        let next = all.len();
        *all.entry(value).or_insert(next)
    }

    fn in_order(&self) -> Vec<T> {
        let mut all: Vec<_> = self.0.take().into_iter().collect();
        all.sort_unstable_by_key(|it| it.1);
        all.into_iter().map(|it| it.0).collect()
    }
}

pub(super) struct Output {
    bytes: RefCell<Vec<u8>>,
    layouts: Table<Layout>,
    subclasses: Table<(Language, Option<Subclass>)>,
}

impl Output {
    pub fn new() -> Self {
        Self {
            bytes: format::begin().into(),
            layouts: Table(RefCell::default()),
            subclasses: Table(RefCell::default()),
        }
    }

    /// Makes room. Doubling could take more memory than the values themselves.
    fn reserve(&self, more: usize) -> Result<()> {
        let mut bytes = self.bytes.borrow_mut();
        if bytes.capacity() - bytes.len() < more {
            let more = more.max(bytes.len() / 8).max(256);
            ensure_room(more)?;
            bytes.reserve_exact(more);
        }
        Ok(())
    }

    /// Writes something short.
    pub fn write(
        &self,
        body: impl for<'e, 'b> FnOnce(&'e mut Encoder<&'b mut Vec<u8>>) -> Encoded<'e, &'b mut Vec<u8>>,
    ) -> Result<()> {
        self.reserve(64)?;
        body(&mut Encoder::new(&mut self.bytes.borrow_mut()))
            .map(drop)
            .map_err(Error::new)
    }

    pub fn text(&self, text: &str) -> Result<()> {
        self.reserve(text.len() + 64)?;
        self.write(|it| it.str(text))
    }

    pub fn bytes(&self, bytes: &[u8]) -> Result<()> {
        self.reserve(bytes.len() + 64)?;
        self.write(|it| it.bytes(bytes))
    }

    /// Starts an item of this kind.
    pub fn typed(&self, kind: &str, parts: u64) -> Result<()> {
        self.write(|it| it.tag(TYPED)?.array(parts + 1)?.str(kind))
    }

    pub fn scalar(&self, value: &Value) -> Result<()> {
        match *value {
            Value::String(ref it) => self.text(it),
            Value::Bytes(ref it) => self.bytes(it),
            Value::Bool(value) => self.write(|it| it.bool(value)),
            Value::Int(value) => self.write(|it| it.i64(value)),
            Value::UInt(value) => self.write(|it| it.u64(value)),
            Value::Float(value) if f64::from(value as f32) == value => {
                self.write(|it| it.f32(value as f32))
            }
            Value::Float(value) => self.write(|it| it.f64(value)),
            _ => self.write(|it| it.null()),
        }
    }

    pub fn position(&self) -> usize {
        self.bytes.borrow().len()
    }

    /// Puts a header in front of what has been written since `start`.
    fn insert(
        &self,
        start: usize,
        header: impl for<'e, 'b> FnOnce(
            &'e mut Encoder<&'b mut Vec<u8>>,
        ) -> Encoded<'e, &'b mut Vec<u8>>,
    ) -> Result<()> {
        let end = self.position();
        self.write(header)?;
        let bytes = &mut self.bytes.borrow_mut()[start..];
        bytes.rotate_left(end - start);
        Ok(())
    }

    pub fn end_list(&self, start: usize, len: usize) -> Result<()> {
        self.insert(start, |it| it.array(len as u64))
    }

    pub fn end_map(&self, start: usize, len: usize) -> Result<()> {
        self.insert(start, |it| it.map(len as u64))
    }

    /// Ends a value that has a layout, and this many parts.
    pub fn end_typed(&self, start: usize, layout: Layout, parts: usize) -> Result<()> {
        let index = self.layouts.index(layout) as u64;
        self.insert(start, |it| {
            it.tag(TYPED)?.array(parts as u64 + 1)?.u64(index)
        })
    }

    pub fn subclass(&self, language: Language, subclass: Option<Subclass>) -> Result<()> {
        let index = self.subclasses.index((language, subclass)) as u64;
        self.write(|it| it.u64(index))
    }

    pub fn finish(&self, item_count: usize) -> Result<Vec<u8>> {
        let layouts = self.layouts.in_order().into_iter().map(|it| {
            let names: Vec<_> = it.names.into_iter().map(Cow::into_owned).collect();
            let ty = format!("{}.{}", it.scope, it.name);
            (it.kind, ty, it.variant, names)
        });
        let subclasses = self.subclasses.in_order().into_iter();
        let subclasses = subclasses.map(|(language, class)| {
            let (name, module, script) = class
                .map(|it| (Some(it.name), it.module, it.script))
                .unwrap_or_default();
            (format::name_of(language), name, module, script)
        });
        let (layouts, subclasses): (Vec<_>, Vec<_>) = (layouts.collect(), subclasses.collect());
        self.write(|it| it.encode(layouts)?.encode(subclasses))?;
        let mut bytes = self.bytes.take();
        format::end(&mut bytes, item_count);
        Ok(bytes)
    }
}
