//! The entries of a [`Value::Map`], as a map that a view can show.

use std::any::Any;
use std::marker::PhantomData;

use super::Value;
use crate::binding::{
    Convert, Emit, Erased, In, LOCAL, MapOps, Out, Shape, Type, cast, cast_mut, nested,
    read_entries, type_of, unbox,
};
use crate::{Result, Tracer};

/// The tag of a map from `any` to `any`.
pub(super) struct AnyMap;

pub(super) type Entries = Vec<(Value, Value)>;

/// `Value::Map` is a public list of pairs, which Rust may change at any time, so it has no index.
fn position(entries: &Entries, key: &Value) -> Option<usize> {
    // A loop asks for the same key again, or for the next one.
    let start = LOCAL.with(|it| it.last_entry.get()).min(entries.len());
    let found = (start..entries.len())
        .chain(0..start)
        .find(|&it| entries[it].0 == *key)?;
    LOCAL.with(|it| it.last_entry.set(found));
    Some(found)
}

impl Emit<AnyMap> for Entries {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        let mut parts = self.iter().flat_map(|(key, value)| [key, value]);
        nested(|| {
            out.map(self.len(), &mut |out| {
                Emit::<Value>::emit(parts.next().unwrap_or(&Value::Nil), out)
            })
        })
    }
}

impl Convert<AnyMap> for Entries {
    const PLAIN: bool = false;
    const VIEWED: bool = true;

    fn name() -> String {
        "map<any, any>".into()
    }

    fn read(value: In<'_>) -> Result<Self> {
        let mut entries = Self::new();
        read_entries(
            value,
            &<Self as Convert<AnyMap>>::name,
            &mut |key, value| {
                entries.push((Convert::<Value>::read(key)?, Convert::<Value>::read(value)?));
                Ok(())
            },
        )?;
        Ok(entries)
    }

    fn same(&self, other: &Self) -> bool {
        let is_in_other = |(key, value): &(Value, Value)| {
            position(other, key).is_some_and(|it| other[it].1 == *value)
        };
        self.len() == other.len() && (self == other || self.iter().all(is_in_other))
    }

    fn trace(&self, tracer: &mut Tracer) {
        for part in self.iter().flat_map(|(key, value)| [key, value]) {
            Convert::<Value>::trace(part, tracer);
        }
    }

    fn shape() -> Shape {
        Shape {
            map: Some(&Erased::<AnyMap, Self>(PhantomData)),
            ..Shape::OTHER
        }
    }
}

impl MapOps for Erased<AnyMap, Entries> {
    fn key(&self) -> &'static dyn Type {
        type_of::<Value, Value>()
    }

    fn read_key(&self, key: In<'_>) -> Result<Box<dyn Any>> {
        self.key().read(key)
    }

    fn value(&self) -> &'static dyn Type {
        type_of::<Value, Value>()
    }

    fn bound(&self) -> usize {
        0
    }

    fn len(&self, map: &dyn Any) -> usize {
        cast::<Entries>(map).len()
    }

    fn keys(&self, map: &dyn Any) -> Vec<Box<dyn Any>> {
        let entries = cast::<Entries>(map).iter();
        entries.map(|it| Box::new(it.0.clone()) as _).collect()
    }

    fn get<'a>(&self, map: &'a dyn Any, key: &dyn Any) -> Option<&'a dyn Any> {
        let entries = cast::<Entries>(map);
        Some(&entries[position(entries, cast(key))?].1)
    }

    fn get_mut<'a>(&self, map: &'a mut dyn Any, key: &dyn Any) -> Option<&'a mut dyn Any> {
        let entries = cast_mut::<Entries>(map);
        let at = position(entries, cast(key))?;
        Some(&mut entries[at].1)
    }

    fn put(
        &self,
        map: &mut dyn Any,
        key: &dyn Any,
        value: Option<Box<dyn Any>>,
    ) -> Option<Box<dyn Any>> {
        let (entries, key) = (cast_mut::<Entries>(map), cast::<Value>(key));
        Some(Box::new(match (position(entries, key), value) {
            (Some(at), Some(value)) => std::mem::replace(&mut entries[at].1, unbox(value)),
            (Some(at), None) => entries.remove(at).1,
            (None, value) => {
                entries.extend(value.map(|it| (key.clone(), unbox(it))));
                return None;
            }
        }))
    }
}
