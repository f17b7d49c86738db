//! Finding the Python type of a class, record or enum without a hash map.

use std::cell::Cell;

use super::record::RecordInfo;
use crate::binding::Record;
use crate::python::prelude::*;

/// Some of a VM's types, by a hash of their table's address.
pub struct TypeCache([Cell<Option<(usize, Obj)>>; 64]);

impl TypeCache {
    pub fn new() -> Self {
        Self([const { Cell::new(None) }; 64])
    }

    pub fn clear(&self) {
        self.0.iter().for_each(|it| it.set(None));
    }

    #[inline(always)]
    fn get(&self, key: usize, find: impl FnOnce() -> Option<Obj>) -> Option<Obj> {
        let place = &self.0[(key as u32).wrapping_mul(0x9e37_79b9) as usize >> 26];
        // SAFETY: nothing writes to the cell while the reference is used.
        match unsafe { &*place.as_ptr() } {
            Some((it, ty)) if *it == key => Some(ty.clone()),
            _ => fill(place, key, find),
        }
    }
}

#[cold]
#[inline(never)]
fn fill(
    place: &Cell<Option<(usize, Obj)>>,
    key: usize,
    find: impl FnOnce() -> Option<Obj>,
) -> Option<Obj> {
    find().inspect(|ty| place.set(Some((key, ty.clone()))))
}

impl Interp {
    /// The type that this VM has made for `table`, if it has made one.
    #[inline(always)]
    pub(crate) fn known_type<T>(&self, table: &'static T) -> Option<Obj> {
        const { assert!(align_of::<T>() > 1) };
        let key = object::address(table);
        (self.type_cache).get(key, move || self.held.borrow().types.get(&key).cloned())
    }

    /// The same, but only if objects of the type have room for `record`.
    #[inline(always)]
    pub(super) fn known_inline_type(&self, record: &'static Record) -> Option<Obj> {
        // The key is odd, so only a type that has passed this check is ever stored under it.
        self.type_cache.get(object::address(record) + 1, move || {
            self.known_type(record)
                .filter(|ty| RecordInfo::has_room(ty, record))
        })
    }
}
