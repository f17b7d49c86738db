//! The changes from one API to another, judged as a script would.
//!
//! A change is compatible when every script that worked still does the same, and every save loads.

mod calls;
mod enums;
mod hooks;
mod members;
mod numbers;
mod operators;
mod overloads;
mod review;
#[cfg(test)]
mod tests;
mod types;
mod values;

use std::collections::{BTreeMap, HashMap};
use std::fmt;

pub use review::assert_compatible;

use crate::model::{Decl, ItemId, ItemKind, Model, ModuleId, Type, Value};
use types::Flow;
use values::shown;

/// One difference. Breaking ones sort first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Change {
    pub verdict: Verdict,
    /// What changed, as scripts write it: `game.Entity.heal`.
    pub path: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Breaking,
    Compatible,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.verdict {
            Verdict::Breaking => "breaking",
            Verdict::Compatible => "compatible",
        };
        write!(f, "{verdict}: {}: {}", self.path, self.message)
    }
}

/// Every change, in order.
pub(crate) fn compare(old: &Model, new: &Model) -> Vec<Change> {
    let mut comparison = Comparison {
        old,
        new,
        functions: [old, new].map(overloads::functions),
        counterparts: HashMap::new(),
        pairs: Vec::new(),
        flows: BTreeMap::new(),
        pending: Vec::new(),
        assumed: HashMap::new(),
        depth: 0,
        changes: Vec::new(),
    };
    comparison.pair_up("", roots(old), roots(new));
    for (path, old, new) in std::mem::take(&mut comparison.pairs) {
        comparison.item(&path, old, new);
    }
    comparison.unnamed_types();
    let mut changes = comparison.changes;
    changes.sort();
    changes.dedup();
    changes
}

struct Comparison<'m> {
    old: &'m Model,
    new: &'m Model,
    /// The old functions, and the new.
    functions: [overloads::Functions<'m>; 2],
    /// For each old item, what its name now leads to.
    counterparts: HashMap<ItemId, ItemId>,
    pairs: Vec<(String, ItemId, ItemId)>,
    /// An old and a new type whose names scripts never see, and the ways that their values go.
    flows: BTreeMap<(ItemId, ItemId), Vec<Flow>>,
    /// Those of `flows` that are still to be judged.
    pending: Vec<(ItemId, ItemId, Flow)>,
    /// Answers of `fits` for `@untagged` enums, which may hold themselves.
    assumed: HashMap<(Type, Type, Flow), bool>,
    depth: usize,
    changes: Vec<Change>,
}

#[derive(Clone, Copy)]
enum Named {
    Module(ModuleId),
    Item(ItemId),
}

type Scope<'m> = BTreeMap<&'m str, Named>;

fn scope<'m>(model: &'m Model, modules: &[ModuleId], items: &[ItemId]) -> Scope<'m> {
    let is_listed = |id: &&ItemId| match model[**id].kind {
        ItemKind::Typedef(Type::Named(target)) => model.is_named_type(target),
        ItemKind::Typedef(_) | ItemKind::ErrorSet(_) => false,
        _ => true,
    };
    let items = items.iter().filter(is_listed);
    let items = items.map(|&it| (&*model[it].decl.name.script, Named::Item(it)));
    let modules = (modules.iter()).map(|&it| (&*model[it].decl.name.script, Named::Module(it)));
    items.chain(modules).collect()
}

fn roots(model: &Model) -> Scope<'_> {
    scope(model, &model.roots, &[])
}

fn contents(model: &Model, id: ModuleId) -> Scope<'_> {
    let mut items = model[id].items.clone();
    items.retain(|&it| model[it].owner.is_none());
    scope(model, &model[id].children, &items)
}

fn target(model: &Model, id: ItemId) -> ItemId {
    match model[id].kind {
        ItemKind::Typedef(Type::Named(target)) => target,
        _ => id,
    }
}

fn is_unnamed(model: &Model, id: ItemId) -> bool {
    let is_enum = matches!(model[id].kind, ItemKind::Enum(_) | ItemKind::DataEnum(_));
    matches!(model[id].kind, ItemKind::Callback(_)) || (is_enum && !model.is_named_type(id))
}

/// Scripts can save any value, so this holds whether or not a `@save` class has such a field.
fn is_named_in_saves(model: &Model, id: ItemId) -> bool {
    use ItemKind::*;
    match &model[id].kind {
        Class(it) => it.save,
        Struct(_) | Exception(_) | Bitmask(_) | Interface(_) => true,
        Enum(_) | DataEnum(_) => model.is_named_type(id),
        _ => false,
    }
}

fn noun(model: &Model, named: Named) -> &'static str {
    let Named::Item(id) = named else {
        return "module";
    };
    match &model[target(model, id)].kind {
        ItemKind::Const { .. } => "constant",
        ItemKind::Variable(_) => "attribute",
        ItemKind::Script(_) => "kind of script",
        ItemKind::Struct(it) if it.opaque => "`@opaque` struct",
        ItemKind::Struct(it) if it.plain => "`@plain` struct",
        ItemKind::Struct(_) => "struct",
        ItemKind::Exception(_) => "exception",
        ItemKind::Enum(it) if it.strings => "`@strings` enum",
        ItemKind::Enum(_) => "enum",
        ItemKind::Bitmask(_) => "bitmask",
        ItemKind::DataEnum(it) if it.untagged => "`@untagged` enum",
        ItemKind::DataEnum(_) => "enum with data",
        ItemKind::Class(_) => "class",
        ItemKind::Interface(_) => "interface",
        ItemKind::Callback(_) => "callback",
        ItemKind::Function(_) => "function",
        ItemKind::Typedef(_) | ItemKind::ErrorSet(_) => "type",
    }
}

impl<'m> Comparison<'m> {
    fn note(&mut self, breaks: bool, path: &str, message: impl Into<String>) {
        self.changes.push(Change {
            verdict: if breaks {
                Verdict::Breaking
            } else {
                Verdict::Compatible
            },
            path: path.to_owned(),
            message: message.into(),
        });
    }

    /// An annotation that gives scripts something.
    fn ability(&mut self, path: &str, name: &str, had: bool, has: bool, is_relied_on: bool) {
        if had != has {
            let what = if has { "added" } else { "removed" };
            self.note(had && is_relied_on, path, format!("`@{name}` {what}"));
        }
    }

    fn described(&mut self, path: &str, old: &Decl, new: &Decl) {
        if !old.doc.split_whitespace().eq(new.doc.split_whitespace()) {
            self.note(false, path, "documentation changed");
        }
        match (&old.deprecated, &new.deprecated) {
            (None, Some(_)) => self.note(false, path, "now deprecated"),
            (Some(_), None) => self.note(false, path, "no longer deprecated"),
            (a, b) if a != b => self.note(false, path, "deprecation advice changed"),
            _ => {}
        }
    }

    /// Matches names. Types are compared afterwards, when every counterpart is known.
    fn pair_up(&mut self, prefix: &str, before: Scope<'m>, mut after: Scope<'m>) {
        let (old, new) = (self.old, self.new);
        // Where such a type is used, the change is judged.
        let is_seen = |it| !matches!(it, Named::Item(id) if is_unnamed(old, id));
        for (name, was) in before {
            let (path, old_noun) = (format!("{prefix}{name}"), noun(old, was));
            match (was, after.remove(name)) {
                (_, None) => self.note(is_seen(was), &path, format!("{old_noun} removed")),
                (Named::Module(a), Some(Named::Module(b))) => {
                    self.described(&path, &old[a].decl, &new[b].decl);
                    self.ability(&path, "global", old[a].is_global, new[b].is_global, true);
                    self.pair_up(&format!("{path}."), contents(old, a), contents(new, b));
                }
                (Named::Item(a), Some(is @ Named::Item(b))) if old_noun == noun(new, is) => {
                    // Each overload of a function has its own description.
                    if !matches!(old[a].kind, ItemKind::Function(_)) {
                        self.described(&path, &old[a].decl, &new[b].decl);
                    }
                    let b = target(new, b);
                    if target(old, a) == a {
                        self.counterparts.insert(a, b);
                        if is_named_in_saves(old, a) && old.dotted(a) != new.dotted(b) {
                            let message = format!(
                                "now `{}`, so saves that have one do not load",
                                new.dotted(b)
                            );
                            self.note(true, &path, message);
                        }
                        let (was, is) = (&old[a].nested, &new[b].nested);
                        self.pair_up(
                            &format!("{path}."),
                            scope(old, &[], was),
                            scope(new, &[], is),
                        );
                    }
                    self.pairs.push((path, a, b));
                }
                (_, Some(is)) => {
                    let message = format!("changed from {old_noun} to {}", noun(new, is));
                    self.note(is_seen(was), &path, message);
                }
            }
        }
        for (name, is) in after {
            let message = format!("{} added", noun(new, is));
            self.note(false, &format!("{prefix}{name}"), message);
        }
    }

    fn item(&mut self, path: &str, a: ItemId, b: ItemId) {
        use ItemKind::*;
        let (old, new) = (self.old, self.new);
        match (&old[a].kind, &new[b].kind) {
            (Typedef(Type::Named(was)), _) if self.counterparts.get(was) != Some(&b) => {
                let (was, is) = (old.dotted(*was), new.dotted(b));
                self.note(true, path, format!("now names `{is}`, not `{was}`"));
            }
            (Typedef(_), _) => {}
            _ if is_unnamed(old, a) => drop(self.flows.entry((a, b)).or_default()),
            (Const { ty, value }, Const { ty: is, value: now }) => {
                self.retyped(path, "type", (ty, is), &[Flow::FromRust]);
                if !self.same_value((ty, value), (is, now)) {
                    let (was, is) = (shown(old, value), shown(new, now));
                    let breaks = matches!(value, Value::Native { .. });
                    self.note(breaks, path, format!("value changed from {was} to {is}"));
                }
            }
            (Variable(was), Variable(is)) => self.field(path, was, is, false),
            (Function(_), Function(_)) => {
                let was = self.functions[0][&(old[a].module, &*old[a].decl.name.script)].clone();
                let is = self.functions[1][&(new[b].module, &*new[b].decl.name.script)].clone();
                self.overloads(path, "function", &was, &is);
            }
            (Script(was), Script(is)) => self.script_kind(path, was, is),
            (Enum(was), Enum(is)) => {
                self.plain_enum(path, was, is, true);
                self.with_members(path, a, b);
            }
            (Bitmask(was), Bitmask(is)) => self.bitmask(path, was, is),
            (DataEnum(was), DataEnum(is)) => {
                self.data_enum(path, was, is);
                self.with_members(path, a, b);
            }
            _ => self.with_members(path, a, b),
        }
    }

    /// Judges callbacks and `@strings` and `@untagged` enums by the ways in which they are used.
    fn unnamed_types(&mut self) {
        let mut declared = Vec::from_iter(self.flows.keys().copied());
        loop {
            while let Some((a, b, flow)) = self.pending.pop() {
                self.unnamed(a, b, flow);
            }
            let Some(pair) = declared.pop() else { break };
            // What no signature mentions is for the host to read from scripts.
            if self.flows[&pair].is_empty() {
                self.flows_as(pair, Flow::ToRust);
            }
        }
        // A type that goes both ways was judged twice, and the worse verdict stands.
        let key = |it: &Change| (it.path.clone(), it.message.clone());
        self.changes.sort_by_cached_key(|it| (key(it), it.verdict));
        self.changes.dedup_by_key(|it| key(it));
    }

    fn unnamed(&mut self, a: ItemId, b: ItemId, flow: Flow) {
        let (old, new, path) = (self.old, self.new, self.old.dotted(a));
        match (&old[a].kind, &new[b].kind) {
            (ItemKind::Callback(was), ItemKind::Callback(is)) => {
                let used = match flow {
                    Flow::ToRust => calls::Use::Implemented,
                    Flow::FromRust => calls::Use::Called,
                };
                self.call(&path, was, is, used);
            }
            (ItemKind::Enum(was), ItemKind::Enum(is)) => {
                self.plain_enum(&path, was, is, flow == Flow::ToRust)
            }
            (ItemKind::DataEnum(was), ItemKind::DataEnum(is)) => {
                self.untagged(&path, was, is, flow)
            }
            _ => {}
        }
    }
}
