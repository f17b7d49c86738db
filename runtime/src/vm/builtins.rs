//! The `yaga` module that every VM has. Its tables are those that the generator would write.

use std::rc::Rc;

use super::open_vms;
use crate::backend::Backend;
use crate::binding::{
    Field, Function, In, Item, Maker, ModuleDef, Out, Record, RecordTag, Stored, Variant, about,
    param, tag,
};
use crate::{Collected, Error, Result, Tally, Value};

pub(crate) static YAGA: ModuleDef = ModuleDef::new(
    about("yaga").doc("What the bindings' runtime offers to scripts."),
    &[
        Item::Function(&COLLECT),
        Item::Function(&INSPECT),
        Item::Function(&TRACEBACK),
        Item::Function(&super::SAVE),
        Item::Function(&super::LOAD),
        Item::Record(&COLLECTED),
        Item::Record(&TALLY),
        Item::Function(&super::START),
        Item::Function(&super::START_FOR),
        Item::Function(&super::AFTER),
        Item::Function(&super::EVERY),
        Item::Function(&super::SCRIPT),
        Item::Function(&super::SLEEP),
        Item::Function(&super::NEXT_FRAME),
        Item::Function(&super::WAIT),
        Item::Class(&super::TASK),
        Item::Class(&super::SIGNAL),
        Item::Class(&super::SCRIPT_OWNER),
    ],
);

inventory::submit!(crate::binding::registry::Registration::Module(
    &YAGA,
    module_path!()
));

/// The VM of the script that called one of these functions.
pub(crate) fn caller(out: &Out<'_>) -> Result<Rc<dyn Backend>> {
    let mut all = open_vms().into_iter();
    let caller = all.find(|vm| Some(vm.state().id) == out.vm().map(|it| it.id));
    caller.ok_or_else(|| Error::of(crate::ErrorKind::Gone, "its VM has closed"))
}

static COLLECT: Function = Function::new(
    about("collect").doc("Frees unreachable objects, cycles included, and returns a report."),
    "collect()",
    &[],
    |_, out| {
        let vm = caller(&out)?;
        out.result::<tag::Record<CollectedTag>, _>(super::collect(&vm))
    },
);

static INSPECT: Function = Function::new(
    about("inspect").doc("Readable text for any value, with its contents and its native fields."),
    "inspect(object value)",
    &[param(about("value"))],
    |call, out| {
        let value = call.given(0).unwrap_or(In::host(&Value::Nil));
        let text = super::inspect::inspect(&*caller(&out)?, value)?;
        out.text(&text)
    },
);

pub(crate) static TRACEBACK: Function = Function::new(
    about("traceback").doc("The file and line of each call that led here, as text."),
    "traceback()",
    &[],
    |_, out| {
        let text = caller(&out)?.console().traceback()?;
        out.text(text.trim_end())
    },
);

macro_rules! record {
    ($table:ident, $tag:ident, $rust:ident, $($field:ident: $kind:ty),*) => {
        struct $tag;

        impl RecordTag for $tag {
            type Rust = $rust;
            const RECORD: fn() -> &'static Record = || &$table;
            const PLAIN: bool = true;
            const SEND: bool = false;
            const COPY: bool = true;
            const STRUCT: bool = true;
        }

        static $table: Record = Record::structure::<$tag>(
            about(stringify!($rust)),
            "yaga",
            &Variant::new(about(stringify!($rust)), &Maker($rust::default, |_| true), &[$(
                Field::stored(
                    about(stringify!($field)),
                    &Stored::<$rust, $kind, _>::new(|it| &it.$field, |it| &mut it.$field),
                ),
            )*]),
        );
    };
}

type TallyList = tag::Sequence<tag::Record<TallyTag>>;

record!(COLLECTED, CollectedTag, Collected, freed: TallyList, alive: TallyList);
record!(TALLY, TallyTag, Tally, name: tag::Text, count: u64, held_by: tag::Sequence<tag::Text>);
