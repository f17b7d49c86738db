//! Maps.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;

use super::erased::{Erased, cast, cast_mut, unbox};
use super::{
    Convert, Emit, Fingerprint, MapOps, Shape, Type, bound_suffix, check_bound, tag, type_of,
};
use crate::binding::{In, Native, Out, Peek, Wanted};
use crate::{Result, Tracer, Value};

/// Visits the entries of a table, dict, object map or view of a map.
pub(crate) fn read_entries(
    value: In<'_>,
    name: &dyn Fn() -> String,
    each: &mut dyn FnMut(In<'_>, In<'_>) -> Result<()>,
) -> Result<()> {
    match value.peek()? {
        Peek::Map | Peek::Table => value.entries(&mut |key, value| {
            crate::sys::allocator::ensure_room(0)?;
            each(key, value).map_err(|error| match <Value as Convert<Value>>::read(key) {
                Ok(key) => error.at_key(key),
                Err(_) => error,
            })
        }),
        Peek::Native(Native::View(view)) if view.is_map() && !view.is_set() => {
            read_entries(In::host(&view.to_value()?), name, each)
        }
        _ => (value.coerced(Wanted::Map, |map| read_entries(map, name, each)))
            .unwrap_or_else(|| Err(value.mismatch(name()))),
    }
}

/// Reads a key. Those of Rhai's object maps are always text, so there a key may also be the
/// text that [`Value`] shows for it: `"3"`, `"true"` or `"Team.Red"`.
pub(super) fn read_key<K, T: Convert<K>>(key: In<'_>) -> Result<T> {
    T::read(key).or_else(|error| match key.peek()? {
        Peek::Text(text) if key.conventions().keys_are_text => T::parse(text).ok_or(error),
        _ => Err(error),
    })
}

/// The rules that `BTreeMap` and `HashMap` share.
macro_rules! map {
    ($rust:ty, [$($extra:tt)*], $($key:tt)*) => {
        impl<KK, KV, K: Emit<KK>, V: Emit<KV>, $($extra)* const N: usize> Emit<tag::Map<KK, KV, N>> for $rust {
            fn emit(&self, out: Out<'_>) -> Result<()> {
                check_bound(self.len(), N, "entries")?;
                let (mut entries, mut value) = (self.iter(), None::<&V>);
                out.map(self.len(), &mut |out| match (value.take(), out) {
                    (Some(value), out) => value.emit(out),
                    (None, out) => match entries.next() {
                        Some(entry) => {
                            value = Some(entry.1);
                            entry.0.emit(out)
                        }
                        None => out.nil(),
                    },
                })
            }
        }

        impl<KK: 'static, KV: 'static, K: Convert<KK> + $($key)*, V: Convert<KV>, $($extra)* const N: usize>
            Convert<tag::Map<KK, KV, N>> for $rust
        {
            const PLAIN: bool = V::PLAIN;
            const VIEWED: bool = true;

            fn name() -> String {
                format!("map<{}, {}{}>", K::name(), V::name(), bound_suffix(N))
            }

            fn read(value: In<'_>) -> Result<Self> {
                let mut map = Self::default();
                read_entries(value, &<Self as Convert<tag::Map<KK, KV, N>>>::name, &mut |key, value| {
                    map.insert(read_key::<KK, K>(key)?, V::read(value)?);
                    Ok(())
                })?;
                check_bound(map.len(), N, "entries").map(|()| map)
            }

            fn same(&self, other: &Self) -> bool {
                self.len() == other.len() && self.iter().all(|(key, a)| other.get(key).is_some_and(|b| a.same(b)))
            }

            fn trace(&self, tracer: &mut Tracer) {
                self.values().for_each(|value| value.trace(tracer));
            }

            fn fingerprint(&self, print: &mut Fingerprint) {
                self.keys().take(1).for_each(|first| print.add_owned(first));
                print.add_unordered(self.iter(), |(key, value), entry| {
                    key.fingerprint(entry);
                    value.fingerprint(entry);
                });
            }

            fn shape() -> Shape {
                Shape { map: Some(&Erased::<tag::Map<KK, KV, N>, Self>(PhantomData)), ..Shape::OTHER }
            }
        }

        impl<KK: 'static, KV: 'static, K: Convert<KK> + $($key)*, V: Convert<KV>, $($extra)* const N: usize> MapOps
            for Erased<tag::Map<KK, KV, N>, $rust>
        {
            fn key(&self) -> &'static dyn Type {
                type_of::<KK, K>()
            }

            fn read_key(&self, key: In<'_>) -> Result<Box<dyn Any>> {
                Ok(Box::new(read_key::<KK, K>(key)?))
            }

            fn value(&self) -> &'static dyn Type {
                type_of::<KV, V>()
            }

            fn bound(&self) -> usize {
                N
            }

            fn len(&self, map: &dyn Any) -> usize {
                cast::<$rust>(map).len()
            }

            fn keys(&self, map: &dyn Any) -> Vec<Box<dyn Any>> {
                cast::<$rust>(map).keys().map(|key| Box::new(key.clone()) as _).collect()
            }

            fn get<'a>(&self, map: &'a dyn Any, key: &dyn Any) -> Option<&'a dyn Any> {
                Some(cast::<$rust>(map).get(cast::<K>(key))?)
            }

            fn get_mut<'a>(&self, map: &'a mut dyn Any, key: &dyn Any) -> Option<&'a mut dyn Any> {
                Some(cast_mut::<$rust>(map).get_mut(cast::<K>(key))?)
            }

            fn put(&self, map: &mut dyn Any, key: &dyn Any, value: Option<Box<dyn Any>>) -> Option<Box<dyn Any>> {
                let (map, key) = (cast_mut::<$rust>(map), cast::<K>(key));
                Some(Box::new(match value {
                    Some(value) => map.insert(key.clone(), unbox(value)),
                    None => map.remove(key),
                }?))
            }
        }
    };
}

map!(BTreeMap<K, V>, [], Ord);
map!(HashMap<K, V, S>, [S: BuildHasher + Default + Clone + 'static,], Eq + Hash);
