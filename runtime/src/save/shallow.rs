//! Saves of one native value, for a caller that follows references itself, as `pickle` does.
//!
//! Such a save has no nodes: a reference is an index into a list that goes beside the bytes.

use std::rc::Rc;

use super::encoding::{damaged, decode, encode};
use super::form::{Document, Item};
use super::restore::Restorer;
use super::take::Taker;
use crate::handle::Raw;
use crate::script::{Backend, Native, Out, Write};
use crate::{Object, Result, Value};

/// The save of a value without its script half, and the references in it.
pub(crate) fn take(native: &Native<'_>) -> Result<(Vec<u8>, Vec<Value>)> {
    let mut taker = Taker::default();
    taker.outside = Some(Vec::new());
    let root = match native {
        Native::Instance(object) => Item::Instance(Box::new(taker.native_half(object)?)),
        _ => taker.native(native)?,
    };
    let nodes = Vec::new();
    let bytes = encode(&Document { root, nodes })?;
    Ok((bytes, taker.outside.unwrap_or_default()))
}

/// Writes a blank object of the class of this name.
pub(crate) fn blank(vm: Rc<dyn Backend>, class: &str, out: Out<'_>) -> Result<()> {
    let vms = [vm];
    let class = Restorer::new(&[], &vms, 0).class(class)?;
    class.layers()?;
    out.instance(&class.blank(), class)
}

/// Writes the value, or with `blank` puts an instance's native half into that.
pub(crate) fn make(
    vm: Rc<dyn Backend>,
    bytes: &[u8],
    references: &[Object],
    blank: Option<&Raw>,
    out: Out<'_>,
) -> Result<()> {
    let (root, vms) = (decode(bytes)?.root, [vm]);
    let mut restorer = Restorer::new(&[], &vms, bytes.len());
    restorer.outside = references;
    match (&root, blank) {
        (Item::Instance(instance), Some(object)) => {
            let mut waiting = Vec::new();
            restorer.fill(object, instance, &mut waiting)?;
            restorer.finish(waiting).and_then(|()| out.nil())
        }
        (_, Some(_)) => Err(damaged("expected an instance")),
        (_, None) => restorer.emit(&root, out),
    }?;
    restorer.warn();
    Ok(())
}
