//! `yaga.save` and `yaga.load`.

use std::borrow::Cow;

use super::restore::{self, Wanted};
use super::take;
use crate::api::{Function, about, param};
use crate::convert::{Emit, tag};
use crate::script::Write;
use crate::{Object, Value};

pub(crate) static SAVE: Function = Function::new(
    about("save").doc("Writes a value, and all that it leads to, as bytes for `load`."),
    "save(object value)",
    &[param(about("value"))],
    |call, out| {
        let value: Object = call.arg::<Object, _>(0)?.pass()?;
        out.bytes(&take::pinned(&value)?)
    },
);

pub(crate) static LOAD: Function = Function::new(
    about("load").doc("Makes again the value that `save` wrote. It runs no script's constructor."),
    "load(sequence<octet> bytes)",
    &[param(about("bytes"))],
    |call, out| {
        let vms = [crate::vm::caller(&out)?];
        let mut bytes = call.arg::<tag::Bytes, Cow<'_, [u8]>>(0)?;
        restore::whole(bytes.pass()?, &vms, Wanted::Script, |root| {
            Emit::<Value>::emit(&root, out)
        })
    },
);
