//! Saved games.
//!
//! `write` turns values straight into bytes, and `read` and `revive` make values from the bytes in
//! place, so that neither holds a second copy of the game. Objects, tables and tasks are numbered
//! nodes, so sharing and cycles survive, and a long chain needs no recursion.

mod builtins;
mod document;
mod encoder;
mod fields;
mod format;
mod hidden;
mod names;
mod read;
mod revive;
#[cfg(feature = "python")]
pub(crate) mod shallow;
mod subclasses;
mod write;

use std::any::TypeId;
use std::rc::Rc;

pub(crate) use builtins::{LOAD, SAVE};
pub use fields::{Save, SaveFields};
pub use hidden::{CompareNone, CompareOwn, SaveNone, SaveOwn};
use subclasses::Subclass;
pub(crate) use subclasses::Subclasses;

use crate::binding::registry::codec;
use crate::binding::{Argument, In, Out};
use crate::sys::catch_panic;
use crate::{Object, Result, Value, Vm};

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
    let saved = catch_panic(|| {
        let codec = codec::<T>(None)?;
        write::whole(0, &|writer| {
            codec.encode(value).emit(Out::stream(&(writer as _)))
        })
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
    let loaded = catch_panic(|| {
        let codec = codec::<T>(vms.first().map(|vm| &**vm.state()))?;
        read::Reader::new(bytes, vms)?.run(|reader| {
            revive::whole(reader, |root| {
                let is_object = by_reference.contains(&TypeId::of::<T>());
                let root = match (is_object, reader.document.item(root)?) {
                    (true, _) => Value::new(reader.root_object(root)?)?,
                    (false, document::Item::Object(_, inner)) => reader.value(inner)?,
                    (false, _) => reader.value(root)?,
                };
                crate::binding::receive(codec, |sink| sink.accept(In::host(&root)))
            })
        })
    });
    loaded.map_err(|error| error.in_member("load"))
}
