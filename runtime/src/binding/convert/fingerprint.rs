//! Fingerprints: short hashes, with which a view detects that Rust has moved or replaced its
//! element.

use std::hash::{DefaultHasher, Hash, Hasher};

/// A hash of a value's content, or else the address of the first block of memory that it owns.
///
/// A value keeps its heap blocks when it moves, and no two values own the same block. So an address
/// tells equal values apart, and stays the same when the rest of the value changes.
pub struct Fingerprint {
    content: DefaultHasher,
    takes_addresses: bool,
    address: Option<usize>,
}

impl Fingerprint {
    pub(crate) fn new(takes_addresses: bool) -> Self {
        Self {
            content: DefaultHasher::new(),
            takes_addresses,
            address: None,
        }
    }

    /// Whether it has found an address, after which all further input is ignored.
    pub(crate) fn is_complete(&self) -> bool {
        self.address.is_some()
    }

    pub(crate) fn add(&mut self, content: impl Hash) {
        if !self.is_complete() {
            content.hash(&mut self.content);
        }
    }

    /// Adds something that is in a block which the value owns.
    pub(crate) fn add_owned<T: ?Sized>(&mut self, part: &T) {
        if self.takes_addresses && !self.is_complete() && size_of_val(part) > 0 {
            self.address = Some(std::ptr::from_ref(part).addr());
        }
    }

    /// Adds each of `parts`, stopping once an address is found.
    pub(crate) fn add_each<T>(
        &mut self,
        parts: impl ExactSizeIterator<Item = T>,
        add: impl Fn(T, &mut Self),
    ) {
        self.add(parts.len());
        for part in parts {
            if self.is_complete() {
                break;
            }
            add(part, self);
        }
    }

    /// The same, for parts whose order means nothing, as in a hash map.
    pub(crate) fn add_unordered<T>(
        &mut self,
        parts: impl Iterator<Item = T>,
        add: impl Fn(T, &mut Self),
    ) {
        if self.is_complete() {
            return;
        }
        self.add(parts.fold(0_u64, |sum, part| {
            let mut own = Self::new(false);
            add(part, &mut own);
            sum.wrapping_add(own.finish())
        }));
    }

    pub(crate) fn finish(&self) -> u64 {
        (self.address).map_or_else(|| self.content.finish(), |it| it as u64)
    }
}
