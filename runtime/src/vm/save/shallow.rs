//! Saves of one native value, for a caller that follows references itself, as `pickle` does.
//!
//! Such a save has no nodes: a reference is an index into a list that goes beside the bytes.

use std::rc::Rc;

use super::document::Item;
use super::format::damaged;
use super::names;
use super::read::{ItemArgument, Reader};
use super::write::Writer;
use crate::backend::Backend;
use crate::binding::{self, Argument, Native, Out};
use crate::handle::Raw;
use crate::{Object, Result, Value};

/// The save of a value without its script half, and the references in it.
pub(crate) fn take(native: &Native<'_>) -> Result<(Vec<u8>, Vec<Value>)> {
    let writer = Rc::new(Writer::new(0, true));
    crate::binding::with_save_limits(|| match native {
        Native::Instance(object) => writer.instance(object, false),
        _ => writer.native(native, false),
    })?;
    let references = writer.outside.as_ref().map(|it| it.take());
    Ok((writer.finish(1)?, references.unwrap_or_default()))
}

/// Writes a blank object of the class of this name.
pub(crate) fn blank(vm: Rc<dyn Backend>, name: &str, out: Out<'_>) -> Result<()> {
    let binding::Item::Class(class) = names::find(name, &vm.state().installed().clone(), false)?
    else {
        return Err(super::revive::changed(name, "a class"));
    };
    class.layers()?;
    out.instance(&class.blank(), class)
}

/// Writes the value, or with `blank` puts an instance's native half into that. Without `vm`, it
/// makes only plain data.
pub(crate) fn make(
    vm: Option<Rc<dyn Backend>>,
    bytes: &[u8],
    references: Vec<Object>,
    blank: Option<&Raw>,
    out: Out<'_>,
) -> Result<()> {
    let mut reader = Reader::new(bytes, Vec::from_iter(vm))?;
    reader.modules = out
        .vm()
        .map(|it| it.installed().clone())
        .unwrap_or_default();
    reader.outside = references;
    reader.run(
        |reader| match (reader.document.item(reader.document.root)?, blank) {
            (Item::Instance(instance), Some(object)) => {
                let mut waiting = Vec::new();
                reader.fill_native_half(object, &instance, &mut waiting)?;
                reader.finish(waiting).and_then(|()| out.nil())
            }
            (_, Some(_)) => Err(damaged("expected an instance")),
            (_, None) => ItemArgument(reader, reader.document.root).emit(out),
        },
    )
}
