//! `yaga.save` and `yaga.load`.

use super::read::Reader;
use super::{ARE_ON, revive, switched_off, write};
use crate::binding::{Call, Emit, Function, Out, Slice, about, param, tag};
use crate::{Object, Result};

pub(crate) static SAVE: Function = Function::new(
    about("save").doc("Writes a value, and all that it leads to, as bytes for `load`."),
    "save(object value)",
    &[param(about("value"))],
    save,
);

pub(crate) static LOAD: Function = Function::new(
    about("load").doc("Makes again the value that `save` wrote. It runs no script's constructor."),
    "load(sequence<octet> bytes)",
    &[param(about("bytes"))],
    load,
);

// Inlining would make the compiler keep all that these two mention.
#[inline(never)]
fn save(call: &Call<'_>, out: Out<'_>) -> Result<()> {
    if !ARE_ON {
        return Err(switched_off());
    }
    let value: Object = call.arg::<Object, _>(0)?.pass()?;
    let first = out.conventions().first_index;
    let root = |writer: &_| Emit::<Object>::emit(&value, Out::stream(&(writer as _)));
    out.bytes(&write::whole(first, &root)?)
}

#[inline(never)]
fn load(call: &Call<'_>, out: Out<'_>) -> Result<()> {
    if !ARE_ON {
        return Err(switched_off());
    }
    let mut bytes = call.arg::<tag::Bytes, Slice<'_, u8>>(0)?;
    let mut reader = Reader::new(bytes.pass()?, vec![crate::vm::caller(&out)?])?;
    reader.for_script = true;
    Emit::<Object>::emit(
        &reader.run(|it| revive::whole(it, |root| it.root_object(root)))?,
        out,
    )
}
