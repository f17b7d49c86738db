//! What a language implements so that its objects, lists and maps can be saved and loaded.

use crate::binding::{Argument, Class, Sink};
use crate::handle::{Raw, Token};
use crate::{Object, Result};

/// Where [`Saves::put`] writes.
#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    /// A field of a script half.
    Field(Token, &'a dyn Argument),
    /// An entry of a pinned map.
    Entry(Token, &'a dyn Argument),
    /// The next element of a pinned list, and its index from 0.
    Element(Token, usize),
}

/// What saving asks of a language. None of it runs a script's constructor.
pub(crate) trait Saves {
    /// A number that identifies a list or map for as long as it is pinned. Fails if the value has
    /// more state than its contents.
    fn identity(&self, pinned: Token) -> Result<usize>;

    /// Gives an object a script half, if its wrapper has fields that the runtime has not seen set.
    fn find_script_half(&self, _object: &Raw) -> Result<()> {
        Ok(())
    }

    /// Gives a script half's fields to `fields` as one map. Returns the address of its subclass, if
    /// it has one.
    fn describe(&self, half: Token, fields: &mut dyn Sink) -> Result<Option<usize>>;

    /// A blank object with a script half, of a pinned subclass or of none.
    fn revive(&self, class: &'static Class, subclass: Option<Token>) -> Result<Raw>;

    /// Makes a value and pins it.
    fn make_pinned(&self, value: &dyn Argument) -> Result<Object>;

    /// Stores a value in a script half, a map or a list. Fails if the map already has the key.
    fn put(&self, target: Target<'_>, value: &dyn Argument) -> Result<()>;
}

#[cfg(any(feature = "mlua", feature = "python"))]
#[cold]
pub(crate) fn merged_keys(language: crate::Language) -> crate::Error {
    let message = format!("a map has two keys that {language} takes for the same one");
    crate::Error::of(crate::ErrorKind::Value, message)
}
