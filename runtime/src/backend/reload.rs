//! What a language implements for hot reload: access to its variables, containers and functions.

use crate::binding::{Argument, In};
use crate::handle::Token;
use crate::{Object, Result};

/// The kinds of script value that a reload treats differently.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Sort {
    /// A table, list, dict or plain object, which is changed in place.
    Table,
    /// A container that is passed by value, or never changes.
    Copied,
    /// A class that a script has defined.
    Class,
    /// A script's function. Its parts are the variables that it captures, other than top-level ones.
    Function,
    /// A native struct that a script owns.
    Struct,
    /// An object of a native class.
    Instance,
    /// A value that never changes. Its tag is a hash of it.
    Constant,
    /// A value that cannot be looked into.
    Opaque,
    /// A module, a native type or something else that no top-level statement owns.
    Foreign,
}

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub sort: Sort,
    /// Identifies the value among all live ones. It is 0 for a value that has no identity.
    pub address: usize,
    /// One value can replace another only if their tags are equal. For a function, the tag
    /// identifies its code.
    pub tag: u64,
    /// The address of a class's base, or of an object's class. This must be equal too.
    pub base: usize,
}

impl Shape {
    /// The address that identifies the value. `None` if any equal value would do as well.
    pub fn identity(self) -> Option<usize> {
        (self.sort != Sort::Copied && self.address != 0).then_some(self.address)
    }
}

/// The result of [`Reloads::find`].
#[derive(Default)]
pub(crate) struct Found {
    /// Whether a `Script` has no such variable, and this is the VM's global.
    pub is_inherited: bool,
    /// The address of what holds the variable. A module's variables have the module's.
    pub scope: usize,
    /// The variable's name in there, if that is not the name in the place.
    pub name: Option<String>,
    /// How many parts of the place it has followed, which is at least one.
    pub depth: usize,
    pub value: Option<Object>,
}

/// What [`Reloads::patch`] has done.
#[derive(Default)]
pub(crate) struct Patched {
    /// The old and the new address of each function that was replaced.
    pub moved: Vec<(usize, usize)>,
    /// The old and the new [`Shape::tag`] of each function's code.
    pub recoded: Vec<(u64, u64)>,
    /// The indexes of the old functions that have a closure which could not take the new code.
    pub unpatched: Vec<usize>,
    /// The indexes of the old functions that have a call in progress.
    pub running: Vec<usize>,
}

/// Visits an element of a container, or with a key one of its entries.
pub(crate) type EachPart<'a> = &'a mut dyn FnMut(Option<In<'_>>, In<'_>) -> Result<()>;

/// Lets a reload inspect and change one language's values. Each token is that of a pinned value. No
/// method runs a script's getters or metamethods.
pub(crate) trait Reloads {
    /// Reads a top-level variable. Without `wants_value`, a container that is passed by value may
    /// be given empty.
    fn find(&self, scope: Token, place: &[String], wants_value: bool) -> Result<Found>;

    /// Writes a top-level variable, even a constant. `None` removes it.
    fn set_top_level(&self, scope: Token, name: &str, value: Option<&Object>) -> Result<()>;

    /// Describes a value. For a native value, only the address in the result is used.
    fn shape(&self, value: Token) -> Result<Shape>;

    fn parts(&self, container: Token, visit: EachPart<'_>) -> Result<()>;

    /// Reads an entry, an attribute or a script field.
    fn entry(&self, container: Token, key: &str) -> Result<Option<Object>>;

    /// `None` removes the entry.
    fn set_entry(&self, container: Token, key: &dyn Argument, value: Option<&Object>)
    -> Result<()>;

    /// Replaces a container's elements and returns it, or for [`Sort::Copied`] returns a new one.
    fn with_items(&self, container: Token, items: &[Object]) -> Result<Object>;

    /// Starts reloading one file, and returns the language's own state for that. `old` and `new`
    /// are the same code if only other files have changed.
    fn begin_reload(&self, old: Token, new: Token) -> Result<Object>;

    /// The address of every existing container and function. They are kept alive until
    /// `end_reload`.
    fn addresses(&self, reload: Token) -> Result<Vec<usize>>;

    /// Gives the functions of these scopes their new code. `pairs` has their old and new indexes.
    fn patch(&self, reload: Token, scopes: &[Token], pairs: &[(usize, usize)]) -> Result<Patched>;

    /// Finishes reloading one file. Each of `twins` is a value that the reload made again and the
    /// live value that it duplicates: the first is replaced by the second wherever it is held. If
    /// the reload failed, this also restores the old code.
    fn end_reload(&self, reload: Token, twins: &[(Object, Object)], succeeded: bool) -> Result<()>;
}
