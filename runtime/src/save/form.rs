//! What a save holds, apart from its encoding.

use std::borrow::Cow;

use crate::{Language, Value};

pub(super) type Name = Cow<'static, str>;
pub(super) type Fields = Vec<(Name, Item)>;

pub(super) struct Document {
    pub root: Item,
    /// Instances, and the lists and maps that have an identity.
    pub nodes: Vec<Item>,
}

pub(super) enum Item {
    /// Nil, a boolean, a number, text or bytes.
    Scalar(Value),
    List(Vec<Item>),
    Tuple(Vec<Item>),
    Map(Vec<(Item, Item)>),
    /// The node with this index.
    Ref(usize),
    /// What Rust held as an `Object`, and where that lived.
    Object(Language, Box<Item>),
    /// A plain enum's type and value, or the flags that are set.
    Enum(Name, Vec<Name>),
    Record(Box<Record>),
    /// Only as a node.
    Instance(Box<Instance>),
}

/// A struct, an exception, or an enum with data.
pub(super) struct Record {
    pub ty: Name,
    pub variant: Option<Name>,
    pub fields: Fields,
}

pub(super) struct Instance {
    pub class: Name,
    pub fields: Fields,
    pub half: Option<Half>,
}

pub(super) struct Half {
    pub language: Language,
    pub subclass: Option<Subclass>,
    pub fields: Vec<(Item, Item)>,
}

/// A script's class.
pub(crate) struct Subclass {
    pub name: String,
    /// Its Python module, which settles a tie between classes of one name.
    pub module: Option<String>,
}

/// The indexes of the nodes, each after those that its native fields hold, except round a cycle.
pub(super) fn held_first(nodes: &[Item]) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; nodes.len()]);
    let mut pending: Vec<_> = (0..nodes.len()).rev().map(|it| (it, false)).collect();
    while let Some((node, is_done)) = pending.pop() {
        if is_done {
            order.push(node);
        } else if seen
            .get_mut(node)
            .is_some_and(|it| !std::mem::replace(it, true))
        {
            pending.push((node, true));
            nodes[node].each_held(&mut |held| pending.push((held, false)));
        }
    }
    order
}

impl Item {
    fn each_held(&self, visit: &mut dyn FnMut(usize)) {
        match self {
            Self::Ref(node) => visit(*node),
            Self::List(items) | Self::Tuple(items) => {
                items.iter().for_each(|it| it.each_held(visit))
            }
            Self::Map(entries) => entries.iter().for_each(|it| it.1.each_held(visit)),
            Self::Record(it) => it.fields.iter().for_each(|it| it.1.each_held(visit)),
            Self::Instance(it) => it.fields.iter().for_each(|it| it.1.each_held(visit)),
            Self::Scalar(_) | Self::Object(..) | Self::Enum(..) => {}
        }
    }

    /// The steps from here down to the first mention of a node, the last one first.
    pub fn path_to(&self, node: usize) -> Option<Vec<Step>> {
        let through = |item: &Self, step: &dyn Fn() -> Step| {
            let mut path = item.path_to(node)?;
            path.push(step());
            Some(path)
        };
        let in_fields = |fields: &Fields| {
            let mut all = fields.iter();
            all.find_map(|(name, it)| through(it, &|| Step::Name(name.to_string())))
        };
        let in_entries = |entries: &[(Self, Self)]| {
            entries.iter().find_map(|(key, it)| {
                through(it, &|| key.step()).or_else(|| through(key, &|| Step::Key("a key".into())))
            })
        };
        match self {
            Self::Scalar(_) | Self::Enum(..) => None,
            Self::Ref(index) => (*index == node).then(Vec::new),
            Self::Object(_, item) => item.path_to(node),
            Self::List(items) | Self::Tuple(items) => (items.iter().enumerate())
                .find_map(|(index, it)| through(it, &|| Step::Index(index))),
            Self::Map(entries) => in_entries(entries),
            Self::Record(record) => in_fields(&record.fields),
            Self::Instance(it) => {
                in_fields(&it.fields).or_else(|| in_entries(&it.half.as_ref()?.fields))
            }
        }
    }

    /// This key as a step of a path.
    pub fn step(&self) -> Step {
        let is_word = |text: &str| text.chars().all(|it| it.is_alphanumeric() || it == '_');
        match self {
            Self::Scalar(Value::String(text)) if is_word(text) && !text.is_empty() => {
                Step::Name(text.clone())
            }
            Self::Scalar(value) => Step::Key(value.to_string()),
            _ => Step::Key("...".into()),
        }
    }
}

pub(super) enum Step {
    Name(String),
    Key(String),
    /// From 0.
    Index(usize),
}

impl Step {
    /// Puts itself in front of an error's place. `first` is the index of a list's first element.
    pub fn mark(&self, error: crate::Error, first: usize) -> crate::Error {
        match self {
            Self::Name(name) => error.at_name(name),
            Self::Key(key) => error.at_key(key),
            Self::Index(index) => error.at_key(index + first),
        }
    }
}
