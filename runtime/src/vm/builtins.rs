//! The `yaga` module that every VM has. Its tables are those that the generator would write.

use std::rc::Rc;

use super::open_vms;
use crate::api::{
    Field, Function, Item, Maker, ModuleDef, Record, RecordTag, Stored, Variant, about,
};
use crate::convert::tag;
use crate::script::{Backend, Out, Write};
use crate::{Collected, Error, Result, Tally};

pub(crate) static YAGA: ModuleDef = ModuleDef::new(
    about("yaga").doc("What the bindings' runtime offers to scripts."),
    &[
        Item::Function(&COLLECT),
        Item::Function(&crate::save::SAVE),
        Item::Function(&crate::save::LOAD),
        Item::Record(&COLLECTED),
        Item::Record(&TALLY),
        Item::Function(&crate::task::START),
        Item::Function(&crate::task::START_FOR),
        Item::Function(&crate::task::AFTER),
        Item::Function(&crate::task::EVERY),
        Item::Function(&crate::task::SCRIPT),
        Item::Function(&crate::task::SLEEP),
        Item::Function(&crate::task::NEXT_FRAME),
        Item::Function(&crate::task::WAIT),
        Item::Class(&crate::task::TASK),
        Item::Class(&crate::task::SIGNAL),
        Item::Class(&crate::task::SCRIPT_OWNER),
    ],
);

inventory::submit!(crate::api::registry::Registration::Module(
    &YAGA,
    module_path!()
));

/// The VM of the script that called one of these functions.
pub(crate) fn caller(out: &Out<'_>) -> Result<Rc<dyn Backend>> {
    let mut all = open_vms().into_iter();
    let caller = all.find(|vm| Some(vm.shared().id) == out.vm().map(|it| it.id));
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

macro_rules! record {
    ($table:ident, $tag:ident, $rust:ident, $($field:ident: $kind:ty),*) => {
        struct $tag;

        impl RecordTag for $tag {
            type Rust = $rust;
            const RECORD: fn() -> &'static Record = || &$table;
            const PLAIN: bool = true;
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

type Tallies = tag::Sequence<tag::Record<TallyTag>>;

record!(COLLECTED, CollectedTag, Collected, freed: Tallies, alive: Tallies);
record!(TALLY, TallyTag, Tally, name: tag::Text, count: u64, held_by: tag::Sequence<tag::Text>);
