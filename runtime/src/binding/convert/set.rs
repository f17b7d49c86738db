//! Sets. A view of one is a view of a map whose values are all `true`.

use std::any::Any;
use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;

use super::erased::{Erased, cast, cast_mut, unbox};
use super::map::read_key;
use super::sequence::{each_element, is_list};
use super::{
    Convert, Emit, Fingerprint, MapOps, Shape, Type, bound_suffix, check_bound, read_entries, tag,
    type_of,
};
use crate::binding::{In, Out, Peek};
use crate::{Error, Result, Tracer};

/// Whether `value` is written as Lua writes a set, with its members as the keys of booleans.
fn has_flags(value: In<'_>, is_member: &dyn Fn(In<'_>) -> bool) -> bool {
    let mut answer = false;
    if matches!(value.peek(), Ok(Peek::Table | Peek::Map)) {
        // The first entry settles it, and the error ends the visit.
        let _ = value.entries(&mut |key, flag| {
            answer = matches!(flag.peek()?, Peek::Bool(_)) && is_member(key);
            Err(Error::new(""))
        });
    }
    answer
}

pub(crate) fn each_member(
    value: In<'_>,
    name: &dyn Fn() -> String,
    is_member: &dyn Fn(In<'_>) -> bool,
    each: &mut dyn FnMut(In<'_>) -> Result<()>,
) -> Result<()> {
    if !has_flags(value, is_member) {
        return each_element(value, 0, 0, name, &mut |_, it| each(it));
    }
    read_entries(
        value,
        name,
        &mut |key, flag| match Convert::<bool>::read(flag)? {
            true => each(key),
            false => Ok(()),
        },
    )
}

/// The rules that `BTreeSet` and `HashSet` share.
macro_rules! set {
    ($rust:ty, [$($extra:tt)*], $($member:tt)*) => {
        impl<K, T: Emit<K>, $($extra)* const N: usize> Emit<tag::Set<K, N>> for $rust {
            fn emit(&self, out: Out<'_>) -> Result<()> {
                check_bound(self.len(), N, "elements")?;
                let mut members = self.iter();
                out.set(self.len(), &mut |out| match members.next() {
                    Some(member) => member.emit(out),
                    None => out.nil(),
                })
            }
        }

        impl<K: 'static, T: Convert<K> + $($member)*, $($extra)* const N: usize> Convert<tag::Set<K, N>> for $rust {
            const PLAIN: bool = T::PLAIN;
            const VIEWED: bool = true;

            fn name() -> String {
                format!("set<{}{}>", T::name(), bound_suffix(N))
            }

            fn is_exactly(value: In<'_>) -> bool {
                !is_list(value)
            }

            fn read(value: In<'_>) -> Result<Self> {
                let (mut set, name) = (Self::default(), <Self as Convert<tag::Set<K, N>>>::name);
                each_member(value, &name, &|it| read_key::<K, T>(it).is_ok(), &mut |member| {
                    set.insert(read_key::<K, T>(member)?);
                    crate::sys::allocator::ensure_room(0)
                })?;
                check_bound(set.len(), N, "elements").map(|()| set)
            }

            fn same(&self, other: &Self) -> bool {
                self == other
            }

            fn trace(&self, tracer: &mut Tracer) {
                self.iter().for_each(|member| member.trace(tracer));
            }

            fn fingerprint(&self, print: &mut Fingerprint) {
                self.iter().take(1).for_each(|first| print.add_owned(first));
                print.add_unordered(self.iter(), T::fingerprint);
            }

            fn shape() -> Shape {
                Shape { map: Some(&Erased::<tag::Set<K, N>, Self>(PhantomData)), ..Shape::OTHER }
            }
        }

        impl<K: 'static, T: Convert<K> + $($member)*, $($extra)* const N: usize> MapOps
            for Erased<tag::Set<K, N>, $rust>
        {
            fn is_set(&self) -> bool {
                true
            }

            fn key(&self) -> &'static dyn Type {
                type_of::<K, T>()
            }

            fn read_key(&self, key: In<'_>) -> Result<Box<dyn Any>> {
                Ok(Box::new(read_key::<K, T>(key)?))
            }

            fn value(&self) -> &'static dyn Type {
                type_of::<bool, bool>()
            }

            fn bound(&self) -> usize {
                N
            }

            fn len(&self, set: &dyn Any) -> usize {
                cast::<$rust>(set).len()
            }

            fn keys(&self, set: &dyn Any) -> Vec<Box<dyn Any>> {
                cast::<$rust>(set).iter().map(|it| Box::new(it.clone()) as _).collect()
            }

            fn get<'a>(&self, set: &'a dyn Any, member: &dyn Any) -> Option<&'a dyn Any> {
                cast::<$rust>(set).contains(cast::<T>(member)).then_some(&true)
            }

            fn get_mut<'a>(&self, _: &'a mut dyn Any, _: &dyn Any) -> Option<&'a mut dyn Any> {
                None
            }

            fn put(&self, set: &mut dyn Any, member: &dyn Any, flag: Option<Box<dyn Any>>) -> Option<Box<dyn Any>> {
                let (set, member) = (cast_mut::<$rust>(set), cast::<T>(member));
                let was_there = match flag.is_some_and(unbox) {
                    true => !set.insert(member.clone()),
                    false => set.remove(member),
                };
                was_there.then(|| Box::new(true) as _)
            }
        }
    };
}

set!(BTreeSet<T>, [], Ord);
set!(HashSet<T, S>, [S: BuildHasher + Default + Clone + 'static,], Eq + Hash);
