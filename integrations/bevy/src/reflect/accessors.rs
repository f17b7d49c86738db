//! The runtime's accessors, for any `Reflect` type.

use std::any::Any;
use std::ops::Range;

use bevy_reflect::std_traits::ReflectDefault;
use bevy_reflect::{PartialReflect, ReflectMut, ReflectRef, TypeInfo};
use yaga::Result;
use yaga::dynamic::{Accessor, ListAccessor, MapAccessor};

use super::reflector::Reflector;
use super::sample::{assemble, part, part_mut};
use crate::error;

type Boxed = Box<dyn Any>;

/// One type, and its parts.
#[derive(Clone)]
pub(super) struct Reflected {
    pub info: &'static TypeInfo,
    pub own: Reflector,
    pub default: Option<ReflectDefault>,
    /// For each variant, those of its `parts`. A type that is not an enum has one variant.
    pub parts: Vec<Vec<Option<Reflector>>>,
}

/// Reflection's own `as_any` would not do: for a `#[reflect(remote = ..)]` field it gives another type than the
/// field's `TypeInfo` names.
fn any(value: &dyn PartialReflect) -> Option<&dyn Any> {
    Some(value.try_as_reflect()?)
}

fn any_mut(value: &mut dyn PartialReflect) -> Option<&mut dyn Any> {
    Some(value.try_as_reflect_mut()?)
}

fn into_any(value: Box<dyn PartialReflect>) -> Boxed {
    value
        .try_into_reflect()
        .expect("a real container holds no dynamic value")
}

impl Reflected {
    /// That of a container's element, key or value.
    fn content(&self, index: usize) -> &Reflector {
        self.parts[0][index]
            .as_ref()
            .expect("a container is described only if its content is")
    }

    fn empty_container(&self) -> Boxed {
        let empty = assemble(self.info, 0, Vec::new()).and_then(|it| self.own.build(&*it));
        empty.expect("every container can be empty")
    }
}

impl Accessor for Reflected {
    fn copy(&self, value: &dyn Any) -> Boxed {
        self.own.copy(value)
    }

    fn make(&self, variant: usize, parts: Vec<Boxed>) -> Result<Boxed> {
        let reflectors = &self.parts[variant];
        let is_whole = parts.len() == reflectors.len() || matches!(self.info, TypeInfo::Array(_));
        let make = || {
            let parts = parts.into_iter().zip(reflectors.iter().cycle());
            let parts = parts
                .map(|(it, reflector)| Some(reflector.as_ref()?.take(it).into_partial_reflect()));
            self.own.build(&*assemble(
                self.info,
                variant,
                parts.collect::<Option<_>>()?,
            )?)
        };
        let made = is_whole.then(make).flatten();
        made.map(|it| it as _).ok_or_else(|| {
            error!(
                Type,
                "it has fields that scripts do not see, so making one needs `#[reflect(Default)]`"
            )
        })
    }

    fn make_default(&self) -> Option<Boxed> {
        Some(self.default.as_ref()?.default())
    }

    fn variant(&self, value: &dyn Any) -> usize {
        match self.info {
            TypeInfo::Enum(_) => self
                .own
                .get(value)
                .reflect_ref()
                .as_enum()
                .map_or(0, |it| it.variant_index()),
            _ => 0,
        }
    }

    fn part<'a>(&self, value: &'a dyn Any, index: usize) -> Option<&'a dyn Any> {
        any(part(self.own.get(value).reflect_ref(), index)?)
    }

    fn part_mut<'a>(&self, value: &'a mut dyn Any, index: usize) -> Option<&'a mut dyn Any> {
        any_mut(part_mut(self.own.get_mut(value).reflect_mut(), index)?)
    }
}

impl ListAccessor for Reflected {
    fn empty(&self) -> Boxed {
        self.empty_container()
    }

    fn len(&self, list: &dyn Any) -> usize {
        self.own
            .get(list)
            .reflect_ref()
            .as_list()
            .map_or(0, |it| it.len())
    }

    fn get<'a>(&self, list: &'a dyn Any, index: usize) -> Option<&'a dyn Any> {
        self.part(list, index)
    }

    fn get_mut<'a>(&self, list: &'a mut dyn Any, index: usize) -> Option<&'a mut dyn Any> {
        self.part_mut(list, index)
    }

    fn splice(&self, list: &mut dyn Any, range: Range<usize>, new: Vec<Boxed>) -> Vec<Boxed> {
        /// Each insertion or removal shifts the rest, so for more than this many the rest is taken off once.
        const FEW: usize = 16;
        let list = self
            .own
            .get_mut(list)
            .reflect_mut()
            .as_list()
            .expect("it was described as a list");
        let mut rest = Vec::new();
        while range.len() + new.len() > FEW && list.len() > range.end {
            rest.extend(list.pop());
        }
        let mut old = Vec::from_iter(range.clone().rev().map(|at| into_any(list.remove(at))));
        old.reverse();
        for (at, element) in (range.start..).zip(new) {
            list.insert(at, self.content(0).take(element));
        }
        rest.into_iter().rev().for_each(|it| list.push(it));
        old
    }
}

impl MapAccessor for Reflected {
    fn empty(&self) -> Boxed {
        self.empty_container()
    }

    fn len(&self, map: &dyn Any) -> usize {
        match self.own.get(map).reflect_ref() {
            ReflectRef::Map(it) => it.len(),
            ReflectRef::Set(it) => it.len(),
            _ => 0,
        }
    }

    fn keys<'a>(&self, map: &'a dyn Any) -> Vec<&'a dyn Any> {
        match self.own.get(map).reflect_ref() {
            ReflectRef::Map(it) => it.iter().filter_map(|it| any(it.0)).collect(),
            ReflectRef::Set(it) => it.iter().filter_map(any).collect(),
            _ => Vec::new(),
        }
    }

    fn get<'a>(&self, map: &'a dyn Any, key: &dyn Any) -> Option<&'a dyn Any> {
        let key = self.content(0).get(key);
        match self.own.get(map).reflect_ref() {
            ReflectRef::Map(it) => any(it.get(key)?),
            ReflectRef::Set(it) => it.contains(key).then_some(&true),
            _ => None,
        }
    }

    fn get_mut<'a>(&self, map: &'a mut dyn Any, key: &dyn Any) -> Option<&'a mut dyn Any> {
        any_mut(
            self.own
                .get_mut(map)
                .reflect_mut()
                .as_map()
                .ok()?
                .get_mut(self.content(0).get(key))?,
        )
    }

    fn insert(&self, map: &mut dyn Any, key: Boxed, value: Boxed) -> Option<Boxed> {
        let key = self.content(0).take(key);
        match self.own.get_mut(map).reflect_mut() {
            ReflectMut::Map(it) => it
                .insert_boxed(key, self.content(1).take(value))
                .map(into_any),
            ReflectMut::Set(it) => (!it.insert_boxed(key)).then_some(value),
            _ => None,
        }
    }

    fn remove(&self, map: &mut dyn Any, key: &dyn Any) -> Option<Boxed> {
        let key = self.content(0).get(key);
        match self.own.get_mut(map).reflect_mut() {
            ReflectMut::Map(it) => it.remove(key).map(into_any),
            ReflectMut::Set(it) => it.remove(key).then(|| Box::new(true) as _),
            _ => None,
        }
    }
}
