//! What the host implements, so that the runtime can reach into its values.

use std::any::Any;
use std::ops::Range;

use crate::Result;

/// Reaches the parts of a struct, an enum, a tuple, an array or an optional.
///
/// Each `value` is of the Rust type that it was given for, and each part must be of the type that was
/// declared for it. A mistake in that is a panic, which scripts get as an error.
pub trait Accessor: Send + Sync + 'static {
    /// Clones a value.
    fn copy(&self, value: &dyn Any) -> Box<dyn Any>;

    /// Makes a value from all the declared parts of one variant, in order.
    ///
    /// # Errors
    /// If they do not make a valid value.
    fn make(&self, variant: usize, parts: Vec<Box<dyn Any>>) -> Result<Box<dyn Any>>;

    /// A struct's default. With one, scripts may leave fields out, and `make` is not called.
    fn make_default(&self) -> Option<Box<dyn Any>> {
        None
    }

    /// The index of an enum's variant. For an optional, 0 is none and 1 is some.
    fn variant(&self, _value: &dyn Any) -> usize {
        0
    }

    /// The part at `index` in the value's present variant.
    fn part<'a>(&self, value: &'a dyn Any, index: usize) -> Option<&'a dyn Any>;

    /// The same, to change it.
    fn part_mut<'a>(&self, value: &'a mut dyn Any, index: usize) -> Option<&'a mut dyn Any>;
}

/// Reaches the elements of a sequence.
pub trait ListAccessor: Send + Sync + 'static {
    /// A sequence with no elements.
    fn empty(&self) -> Box<dyn Any>;

    /// The number of elements.
    fn len(&self, list: &dyn Any) -> usize;

    /// The element at `index`.
    fn get<'a>(&self, list: &'a dyn Any, index: usize) -> Option<&'a dyn Any>;

    /// The same, to change it.
    fn get_mut<'a>(&self, list: &'a mut dyn Any, index: usize) -> Option<&'a mut dyn Any>;

    /// Replaces `range`, which is in bounds, by `new`. Returns what was there.
    fn splice(
        &self,
        list: &mut dyn Any,
        range: Range<usize>,
        new: Vec<Box<dyn Any>>,
    ) -> Vec<Box<dyn Any>>;
}

/// Reaches the entries of a map, or of a set, which is a map whose values are all `true`.
pub trait MapAccessor: Send + Sync + 'static {
    /// A map with no entries.
    fn empty(&self) -> Box<dyn Any>;

    /// The number of entries.
    fn len(&self, map: &dyn Any) -> usize;

    /// Each key.
    fn keys<'a>(&self, map: &'a dyn Any) -> Vec<&'a dyn Any>;

    /// The value for `key`.
    fn get<'a>(&self, map: &'a dyn Any, key: &dyn Any) -> Option<&'a dyn Any>;

    /// The same, to change it. It is not called for a set.
    fn get_mut<'a>(&self, map: &'a mut dyn Any, key: &dyn Any) -> Option<&'a mut dyn Any>;

    /// Adds or replaces an entry, and returns the old value.
    fn insert(
        &self,
        map: &mut dyn Any,
        key: Box<dyn Any>,
        value: Box<dyn Any>,
    ) -> Option<Box<dyn Any>>;

    /// Removes an entry, and returns its value.
    fn remove(&self, map: &mut dyn Any, key: &dyn Any) -> Option<Box<dyn Any>>;
}
