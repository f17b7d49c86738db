//! What views do with described sequences, arrays, maps and sets.

use std::any::Any;
use std::ops::Range;

use super::{Accessor, ListAccessor, MapAccessor};
use crate::binding::{
    Fingerprint, In, MapOps, Out, Peek, SequenceOps, Type, each_element, each_member, misapplied,
    read_entries, swap_any, type_of,
};
use crate::sys::allocator::{ensure_room, note_pressure};
use crate::{Error, ErrorKind, Result, Tracer, Value};

type Boxed = Box<dyn Any>;

pub(super) fn elements<'a>(
    ops: &dyn SequenceOps,
    sequence: &'a dyn Any,
) -> impl Iterator<Item = &'a dyn Any> {
    (0..ops.len(sequence)).filter_map(move |at| ops.get(sequence, at))
}

pub(super) fn read_elements(
    element: &dyn Type,
    value: In<'_>,
    name: &dyn Fn() -> String,
) -> Result<Vec<Boxed>> {
    let mut all = Vec::new();
    each_element(value, 0, size_of::<Boxed>(), name, &mut |_, it| {
        all.push(element.read(it)?);
        ensure_room(0)
    })?;
    note_pressure(all.first().map_or(0, |it| size_of_val(&**it)) * all.len());
    Ok(all)
}

/// An accessor lends one element at a time, so a copy stands in while the two are moved.
fn swap_elements(ops: &dyn SequenceOps, sequence: &mut dyn Any, a: usize, b: usize) {
    let Some(mut carried) = ops
        .get(sequence, a)
        .filter(|_| a != b)
        .map(|it| ops.element().copy(it))
    else {
        return;
    };
    for at in [a, b, a] {
        if let Some(element) = ops.get_mut(sequence, at) {
            swap_any(element, &mut *carried);
        }
    }
}

pub(super) struct List {
    pub element: &'static dyn Type,
    pub accessor: Box<dyn ListAccessor>,
}

impl List {
    pub fn make(&self, elements: Vec<Boxed>) -> Boxed {
        let mut list = self.accessor.empty();
        self.accessor.splice(&mut *list, 0..0, elements);
        list
    }
}

impl SequenceOps for List {
    fn element(&self) -> &'static dyn Type {
        self.element
    }

    fn bound(&self) -> Option<usize> {
        Some(0)
    }

    fn len(&self, list: &dyn Any) -> usize {
        self.accessor.len(list)
    }

    fn get<'a>(&self, list: &'a dyn Any, index: usize) -> Option<&'a dyn Any> {
        self.accessor.get(list, index)
    }

    fn get_mut<'a>(&self, list: &'a mut dyn Any, index: usize) -> Option<&'a mut dyn Any> {
        self.accessor.get_mut(list, index)
    }

    fn swap(&self, list: &mut dyn Any, a: usize, b: usize) {
        swap_elements(self, list, a, b);
    }

    fn splice(&self, list: &mut dyn Any, range: Range<usize>, new: Vec<Boxed>) -> Vec<Boxed> {
        self.accessor.splice(list, range, new)
    }
}

pub(super) struct Array {
    pub element: &'static dyn Type,
    pub len: usize,
    pub accessor: Box<dyn Accessor>,
}

impl Array {
    pub fn make(&self, elements: Vec<Boxed>) -> Result<Boxed> {
        if elements.len() != self.len {
            let message = format!("expected {} elements, got {}", self.len, elements.len());
            return Err(Error::of(ErrorKind::Value, message));
        }
        self.accessor.make(0, elements)
    }
}

impl SequenceOps for Array {
    fn element(&self) -> &'static dyn Type {
        self.element
    }

    fn bound(&self) -> Option<usize> {
        None
    }

    fn len(&self, _: &dyn Any) -> usize {
        self.len
    }

    fn get<'a>(&self, array: &'a dyn Any, index: usize) -> Option<&'a dyn Any> {
        (index < self.len).then(|| self.accessor.part(array, index))?
    }

    fn get_mut<'a>(&self, array: &'a mut dyn Any, index: usize) -> Option<&'a mut dyn Any> {
        (index < self.len).then(|| self.accessor.part_mut(array, index))?
    }

    fn swap(&self, array: &mut dyn Any, a: usize, b: usize) {
        swap_elements(self, array, a, b);
    }

    fn splice(&self, array: &mut dyn Any, range: Range<usize>, mut new: Vec<Boxed>) -> Vec<Boxed> {
        for (at, element) in range.zip(&mut new) {
            if let Some(place) = self.get_mut(array, at) {
                swap_any(place, &mut **element);
            }
        }
        new
    }
}

pub(super) struct Map {
    pub key: &'static dyn Type,
    /// `None` for a set.
    pub value: Option<&'static dyn Type>,
    pub accessor: Box<dyn MapAccessor>,
}

impl Map {
    fn entries<'a>(&self, map: &'a dyn Any) -> impl Iterator<Item = (&'a dyn Any, &'a dyn Any)> {
        self.accessor
            .keys(map)
            .into_iter()
            .filter_map(move |key| Some((key, self.accessor.get(map, key)?)))
    }

    pub fn read(&self, from: In<'_>, name: &dyn Fn() -> String) -> Result<Boxed> {
        let mut map = self.accessor.empty();
        let mut add = |key: In<'_>, value: Boxed| {
            self.accessor.insert(&mut *map, self.read_key(key)?, value);
            ensure_room(0)
        };
        match self.value {
            Some(ty) => read_entries(from, name, &mut |key, value| add(key, ty.read(value)?))?,
            None => each_member(from, name, &|it| self.read_key(it).is_ok(), &mut |it| {
                add(it, Box::new(true))
            })?,
        }
        Ok(map)
    }

    pub fn emit(&self, map: &dyn Any, out: Out<'_>) -> Result<()> {
        let halves = |(key, value)| [Some((self.key, key)), self.value.map(|ty| (ty, value))];
        let mut parts = self.entries(map).flat_map(halves).flatten();
        let mut next = |out: Out<'_>| {
            parts
                .next()
                .ok_or_else(misapplied)
                .and_then(|(ty, it)| ty.emit(it, out))
        };
        match self.value {
            Some(_) => out.map(self.len(map), &mut next),
            None => out.set(self.len(map), &mut next),
        }
    }

    pub fn copy(&self, map: &dyn Any) -> Boxed {
        let mut copy = self.accessor.empty();
        for (key, value) in self.entries(map) {
            self.accessor
                .insert(&mut *copy, self.key.copy(key), self.value().copy(value));
        }
        copy
    }

    pub fn same(&self, a: &dyn Any, b: &dyn Any) -> bool {
        self.len(a) == self.len(b)
            && self
                .entries(a)
                .all(|(key, a)| self.get(b, key).is_some_and(|b| self.value().same(a, b)))
    }

    pub fn trace(&self, map: &dyn Any, tracer: &mut Tracer) {
        self.entries(map)
            .for_each(|(_, value)| self.value().trace(value, tracer));
    }

    pub fn fingerprint(&self, map: &dyn Any, print: &mut Fingerprint) {
        self.entries(map)
            .take(1)
            .for_each(|(first, _)| print.add_owned(first));
        print.add_unordered(self.entries(map), |(key, value), entry| {
            self.key.fingerprint(key, entry);
            self.value().fingerprint(value, entry);
        });
    }
}

impl MapOps for Map {
    fn is_set(&self) -> bool {
        self.value.is_none()
    }

    fn key(&self) -> &'static dyn Type {
        self.key
    }

    fn read_key(&self, key: In<'_>) -> Result<Boxed> {
        self.key.read(key).or_else(|error| {
            let parsed = match key.peek()? {
                Peek::Text(text) if key.conventions().keys_are_text => {
                    let enumeration = self.key.shape().enumeration;
                    enumeration.map_or_else(
                        || Value::parse_key(text),
                        |it| Some(it.value(it.parse(text)?)),
                    )
                }
                _ => None,
            };
            parsed
                .and_then(|it| self.key.read(In::host(&it)).ok())
                .ok_or(error)
        })
    }

    fn value(&self) -> &'static dyn Type {
        self.value.unwrap_or(type_of::<bool, bool>())
    }

    fn bound(&self) -> usize {
        0
    }

    fn len(&self, map: &dyn Any) -> usize {
        self.accessor.len(map)
    }

    fn keys(&self, map: &dyn Any) -> Vec<Boxed> {
        self.accessor
            .keys(map)
            .into_iter()
            .map(|it| self.key.copy(it))
            .collect()
    }

    fn get<'a>(&self, map: &'a dyn Any, key: &dyn Any) -> Option<&'a dyn Any> {
        self.accessor.get(map, key)
    }

    fn get_mut<'a>(&self, map: &'a mut dyn Any, key: &dyn Any) -> Option<&'a mut dyn Any> {
        self.value.and_then(|_| self.accessor.get_mut(map, key))
    }

    fn put(&self, map: &mut dyn Any, key: &dyn Any, value: Option<Boxed>) -> Option<Boxed> {
        match value.filter(|it| !self.is_set() || it.downcast_ref() == Some(&true)) {
            Some(value) => self.accessor.insert(map, self.key.copy(key), value),
            None => self.accessor.remove(map, key),
        }
    }
}
