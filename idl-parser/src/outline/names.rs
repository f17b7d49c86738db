//! Names and paths that read back as what they were written for.

use std::collections::{HashMap, HashSet};

use super::{Kind, Node};

/// Words that need OMG's escaping underscore wherever they are a name.
const RESERVED: &str = "attribute boolean case char const default double enum exception float in \
    inout interface long module octet operator out raises readonly sequence short string struct \
    switch typedef union unsigned void wchar wstring";

/// Words that need it where they could start a statement.
const LEADING: &str = "abstract alias bitfield bitmask bitset callback class component connector \
    custom eventtype fixed home import local native oneway override porttype private public static \
    typeid typeprefix valuetype virtual";

/// Built-in names that a type would hide, and those that a value would.
const TYPES: &str =
    "any bool int16_t int32_t int64_t int8_t object path uint16_t uint32_t uint64_t uint8_t";
const VALUES: &str = "false inf nan native null true";

/// How a name is used.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// A type or a module.
    Type,
    Value,
    Other,
}

impl Role {
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::Const | Kind::Entry => Self::Value,
            Kind::Function | Kind::Method | Kind::Operator | Kind::Field | Kind::Param => {
                Self::Other
            }
            _ => Self::Type,
        }
    }
}

fn lists(words: &str, name: &str) -> bool {
    words.split(' ').any(|it| it == name)
}

/// Whether `name` is of no identifier's shape, as a value of a `@strings` enum may be.
fn is_text(name: &str) -> bool {
    let is_plain = |it: u8| it.is_ascii_alphanumeric() || it == b'_';
    let starts_well = |it: char| it.is_ascii_alphabetic();
    !(name.bytes().all(is_plain) && name.trim_start_matches('_').starts_with(starts_well))
        || name.starts_with("__")
}

/// Whether no identifier stands for `name`, so that its declaration needs `@name`.
pub(super) fn needs_alias(name: &str, role: Role) -> bool {
    name.starts_with('_')
        || (role == Role::Value && is_text(name))
        || (role == Role::Type && lists(TYPES, name))
        || (role == Role::Value && lists(VALUES, name))
}

pub(super) fn identifier(name: &str, role: Role) -> String {
    if role == Role::Value && is_text(name) {
        let spell = |it: char| match it {
            _ if it.is_ascii_alphanumeric() => it.to_string(),
            _ => format!("_{:02x}_", u32::from(it)),
        };
        return format!("text_{}", String::from_iter(name.chars().map(spell)));
    }
    match name.strip_prefix('_') {
        Some(rest) => format!("{rest}___"),
        None if needs_alias(name, role) => format!("{name}__"),
        None if lists(RESERVED, name) || (role == Role::Type && lists(LEADING, name)) => {
            format!("_{name}")
        }
        None => name.to_owned(),
    }
}

/// What one top-level module declares, and the place in it that is being written.
pub(super) struct Scopes<'a> {
    /// By the path of a module or type: the names of the types and modules in it, and its bases.
    declared: HashMap<String, (HashSet<&'a str>, Vec<&'a str>)>,
    open: Vec<Open<'a>>,
}

struct Open<'a> {
    name: &'a str,
    /// Its path and those of its ancestors. `None` when one is in another top-level module, and
    /// so may declare anything.
    sources: Option<Vec<String>>,
}

impl<'a> Scopes<'a> {
    pub fn new(root: &'a Node) -> Self {
        let mut declared = HashMap::new();
        let mut pending = vec![(root.text.clone(), root)];
        while let Some((path, node)) = pending.pop() {
            let inner = || node.children.iter().filter(|it| it.kind.is_scope());
            pending.extend(inner().map(|it| (format!("{path}.{}", it.text), it)));
            let bases = node.held(Kind::Base).chain(node.held(Kind::Implements));
            let names = inner().map(|it| &*it.text).collect();
            declared.insert(path, (names, bases.map(|it| &*it.text).collect()));
        }
        Self {
            declared,
            open: Vec::new(),
        }
    }

    pub fn enter(&mut self, name: &'a str) {
        let path: Vec<_> = self.open.iter().map(|it| it.name).chain([name]).collect();
        let sources = self.lineage(path.join("."));
        self.open.push(Open { name, sources });
    }

    pub fn leave(&mut self) {
        self.open.pop();
    }

    fn lineage(&self, path: String) -> Option<Vec<String>> {
        let (mut all, mut next) = (vec![path], 0);
        while let Some(path) = all.get(next) {
            for &base in &self.declared.get(path)?.1 {
                if all.iter().all(|it| it != base) {
                    all.push(base.to_owned());
                }
            }
            next += 1;
        }
        Some(all)
    }

    /// How to write the dotted `path` here: from the nearest scope around both, unless something
    /// nearer has that name.
    pub fn reference(&self, path: &str) -> String {
        let segments: Vec<_> = path.split('.').collect();
        let around = segments[..segments.len() - 1].iter().zip(&self.open);
        let shared = around.take_while(|(a, b)| **a == b.name).count();
        let declares = |it: &String| self.declared[it].0.contains(segments[shared]);
        let hides = |it: &Open<'_>| it.sources.as_ref().is_none_or(|it| it.iter().any(declares));
        let is_hidden = self.open[shared..].iter().any(hides);
        let written = &segments[if is_hidden { 0 } else { shared }..];
        let written: Vec<_> = written
            .iter()
            .map(|it| identifier(it, Role::Type))
            .collect();
        let prefix = if is_hidden { "::" } else { "" };
        format!("{prefix}{}", written.join("::"))
    }
}
