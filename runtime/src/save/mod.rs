//! Saved games.
//!
//! `take` turns values into a tree of [`form::Item`]s, `encoding` turns that into bytes and
//! back, and `restore` makes values again. Whatever has an identity is a numbered node, so that
//! sharing and cycles survive, and a long chain needs no recursion.

mod builtins;
mod encoding;
mod form;
mod names;
mod private;
mod restore;
mod revive;
#[cfg(feature = "python")]
pub(crate) mod shallow;
mod take;

use std::any::TypeId;
use std::rc::Rc;

pub(crate) use builtins::{LOAD, SAVE};
pub(crate) use form::Subclass;
pub(crate) use private::is_capturing;
pub use private::{CompareNone, CompareOwn, Hidden, Save, SaveFields, SaveNone, SaveOwn, Saving};
pub(crate) use restore::is_loading;

use crate::api::Class;
use crate::api::registry::codec;
use crate::error::contain;
use crate::handle::Raw;
use crate::script::{Argument, In, Sink, Token};
use crate::{Object, Result, Vm};

/// Writes a value, and all that it leads to, as a saved game.
///
/// Script subclasses and script fields are included, whichever VMs they are in.
///
/// ```
/// let bytes = yaga::save(&vec![1, 2, 3])?;
/// assert_eq!(yaga::load::<Vec<i32>>(&bytes, &[])?, [1, 2, 3]);
/// # Ok::<(), yaga::Error>(())
/// ```
///
/// # Errors
/// If some part cannot be saved, such as a function or a class that is not `@save`. The error
/// says where that part is.
pub fn save<T: 'static>(value: &T) -> Result<Vec<u8>> {
    let saved = contain(|| {
        let value = private::capture(|out| codec::<T>(None)?.encode(value).emit(out))?;
        take::copy(&value)
    });
    saved.map_err(|error| error.in_member("save"))
}

/// Reads a saved game that [`save`] or a script's `yaga.save` wrote.
///
/// Script subclasses and values go to those of `vms` that run the language that they came from,
/// or else to the others. A save that has none needs no VM.
///
/// # Errors
/// If the bytes are cut or damaged, name a type or a subclass that is not there, or do not fit `T`.
pub fn load<T: 'static>(bytes: &[u8], vms: &[&Vm]) -> Result<T> {
    let vms: Vec<_> = vms.iter().map(|vm| Rc::clone(vm.backend())).collect();
    let by_reference = [TypeId::of::<Object>(), TypeId::of::<Option<Object>>()];
    let loaded = contain(|| {
        let codec = codec::<T>(vms.first().map(|vm| vm.shared()))?;
        let wanted = match by_reference.contains(&TypeId::of::<T>()) {
            true => restore::Wanted::Object,
            false => restore::Wanted::Copy,
        };
        restore::whole(bytes, &vms, wanted, |root| {
            crate::vm::receive(codec, |sink| sink.accept(In::host(&root)))
        })
    });
    loaded.map_err(|error| error.in_member("load"))
}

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
    /// Tells a pinned list or map from any other, for as long as it is pinned. It fails for one
    /// that is more than its contents.
    fn identity(&self, pinned: Token) -> Result<usize>;

    /// Gives a script half's fields to `fields` as one map, and names its class. It fails if that
    /// name would lead to another class.
    fn describe(
        &self,
        object: &Raw,
        half: Token,
        fields: &mut dyn Sink,
    ) -> Result<Option<Subclass>>;

    /// A blank object with a script half, or `None` if no script has defined that subclass.
    fn revive(&self, class: &'static Class, subclass: Option<&Subclass>) -> Result<Option<Raw>>;

    /// Makes a value and pins it.
    fn make_pinned(&self, value: &dyn Argument) -> Result<Object>;

    fn put(&self, target: Target<'_>, value: &dyn Argument) -> Result<()>;
}

/// The error for an instance whose class has lost its name to another.
#[cold]
pub(crate) fn displaced(name: &str) -> crate::Error {
    let message = format!(
        "this {name} cannot be saved, since a later class is also named `{name}`, and a load would find that one: give each its own name, or make the class once, in a module"
    );
    crate::Error::of(crate::ErrorKind::Value, message)
}
