//! The script fields of an object, and the members of a script's class.

use std::collections::BTreeMap;

use rhai::ImmutableString;
use smallvec::SmallVec;

use super::registry::Stored;

/// Up to this many, a search from the start is faster than a tree.
const FEW: usize = 12;

/// Values by name, in no particular order.
#[derive(Clone, Default)]
pub(super) struct FieldMap {
    /// Each has its name's length, so that a search reads few of the names.
    few: SmallVec<[(usize, ImmutableString, Stored); 2]>,
    rest: BTreeMap<ImmutableString, Stored>,
}

impl FieldMap {
    #[inline(always)]
    fn position(&self, name: &str) -> Option<usize> {
        let is = |own: &str| own.as_ptr() == name.as_ptr() || own == name;
        (self.few.iter()).position(|it| it.0 == name.len() && is(&it.1))
    }

    #[inline]
    pub fn get(&self, name: &str) -> Option<&Stored> {
        match self.position(name) {
            Some(at) => Some(&self.few[at].2),
            None => self.rest.get(name),
        }
    }

    #[inline]
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Stored> {
        match self.position(name) {
            Some(at) => Some(&mut self.few[at].2),
            None => self.rest.get_mut(name),
        }
    }

    /// Gives the value that was there before.
    #[inline]
    pub fn insert(&mut self, name: &ImmutableString, value: Stored) -> Option<Stored> {
        let text = name.as_str();
        if let Some(place) = self.get_mut(text) {
            return Some(std::mem::replace(place, value));
        }
        if self.few.len() == FEW {
            return self.rest.insert(name.clone(), value);
        }
        self.few.push((text.len(), name.clone(), value));
        None
    }

    #[cfg(feature = "reload")]
    pub fn remove(&mut self, name: &str) -> Option<Stored> {
        match self.position(name) {
            Some(at) => Some(self.few.remove(at).2),
            None => self.rest.remove(name),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ImmutableString, &Stored)> {
        self.few.iter().map(|it| (&it.1, &it.2)).chain(&self.rest)
    }

    pub fn values(&self) -> impl Iterator<Item = &Stored> {
        self.iter().map(|it| it.1)
    }

    #[cfg(feature = "reload")]
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Stored> {
        (self.few.iter_mut().map(|it| &mut it.2)).chain(self.rest.values_mut())
    }

    pub fn into_values(self) -> impl Iterator<Item = Stored> {
        (self.few.into_iter().map(|it| it.2)).chain(self.rest.into_values())
    }
}
