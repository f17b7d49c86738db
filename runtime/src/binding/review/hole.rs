//! Holes: the parts of an item's outline that the generator cannot know, and that are filled at run
//! time.

use std::any::TypeId;

use yaga_idl::outline::{Kind, Node};

use super::spelled::{Spelling, named};
use super::{Failure, Outline};
use crate::binding::{Enumeration, Enumerator, registry};
use crate::{Error, Value};

pub enum Hole {
    Type(&'static Spelling),
    /// A constant or a default.
    Computed(fn() -> Value),
    /// The Rust type of an error, which may be an exception.
    Error(Failure),
    Entries(fn() -> &'static Enumeration),
    /// Whether a struct has no default, so that its fields are required.
    Required(bool),
}

impl Hole {
    pub const fn exception<E: Into<Error> + 'static>() -> Self {
        Self::Error(Failure {
            id: Some(TypeId::of::<E>()),
            as_std: [None; 2],
        })
    }

    pub(super) fn nodes(&self) -> Vec<Node> {
        match *self {
            Self::Type(it) => vec![it.node()],
            Self::Required(it) => {
                Vec::from_iter(it.then(|| Node::new(Kind::Note, "required_fields")))
            }
            Self::Computed(it) => vec![value(&it())],
            Self::Error(it) => it.id.and_then(exception).into_iter().collect(),
            Self::Entries(it) => it().values.iter().map(|value| entry(it(), value)).collect(),
        }
    }
}

fn exception(id: TypeId) -> Option<Node> {
    let direct = registry::exception(id).map(|it| named(it.scope, &it.about));
    let mut errors = inventory::iter::<Outline>
        .into_iter()
        .filter_map(|it| it.error);
    direct.or_else(|| Some(errors.find(|it| it.0 == id)?.1.node()))
}

fn entry(owner: &Enumeration, &Enumerator(about, number): &Enumerator) -> Node {
    let is_marked = !owner.is_flags && number == owner.default && number != owner.values[0].1;
    let number = match owner.is_flags {
        true => Node::new(Kind::Literal, number.cast_unsigned()),
        false => Node::new(Kind::Literal, number),
    };
    Node::declaration(
        Kind::Entry,
        about.name.text,
        about.doc,
        about.deprecated.copied(),
    )
    .with_if(is_marked, Kind::Note, "default_literal")
    .with([number.inside(Kind::Value)])
}

fn value(it: &Value) -> Node {
    let list = Node::new(Kind::List, "");
    match it {
        Value::Nil => Node::new(Kind::Literal, "null"),
        Value::Bool(_) | Value::Int(_) | Value::UInt(_) => Node::new(Kind::Literal, it),
        Value::Float(number) => Node::new(Kind::Literal, format!("{number:?}")),
        Value::String(text) => Node::new(Kind::Text, text),
        Value::Bytes(bytes) => list.with(bytes.iter().map(|it| Node::new(Kind::Literal, it))),
        Value::List(items) => list.with(items.iter().map(value)),
        Value::Map(entries) => {
            // A `HashMap` has another order in each run.
            let mut all = Vec::from_iter(entries.iter().map(|it| format!("{}: {}", it.0, it.1)));
            all.sort();
            Node::new(Kind::Shown, format!("{{{}}}", all.join(", ")))
        }
        Value::Exported(exported) => match exported.enumerator() {
            Some((owner, number)) => {
                let is_set = |it: &&Enumerator| match owner.is_flags {
                    true => it.1 & number != 0,
                    false => it.1 == number,
                };
                let set = owner.values.iter().filter(is_set);
                Node::new(Kind::Entries, "")
                    .with(set.map(|it| Node::new(Kind::Entry, it.0.name.text)))
            }
            None => Node::new(Kind::Shown, it),
        },
    }
}
