//! `yaga.save` and `yaga.load`.

use super::read::Reader;
use super::{revive, write};
use crate::Object;
use crate::binding::{Emit, Function, Out, Slice, about, param, tag};

pub(crate) static SAVE: Function = Function::new(
    about("save").doc("Writes a value, and all that it leads to, as bytes for `load`."),
    "save(object value)",
    &[param(about("value"))],
    |call, out| {
        let value: Object = call.arg::<Object, _>(0)?.pass()?;
        let first = out.conventions().first_index;
        let root = |writer: &_| Emit::<Object>::emit(&value, Out::stream(&(writer as _)));
        out.bytes(&write::whole(first, &root)?)
    },
);

pub(crate) static LOAD: Function = Function::new(
    about("load").doc("Makes again the value that `save` wrote. It runs no script's constructor."),
    "load(sequence<octet> bytes)",
    &[param(about("bytes"))],
    |call, out| {
        let mut bytes = call.arg::<tag::Bytes, Slice<'_, u8>>(0)?;
        let mut reader = Reader::new(bytes.pass()?, vec![crate::vm::caller(&out)?])?;
        reader.for_script = true;
        Emit::<Object>::emit(
            &reader.run(|it| revive::whole(it, |root| it.root_object(root)))?,
            out,
        )
    },
);
