//! The fields and methods of every type.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Comparison;
use super::calls::Use;
use super::types::{Flow, ancestors, seen, stored_fields};
use super::values::{shown, zero};
use crate::model::{
    Class, Field, ItemId, ItemKind, Method, MethodRole, Model, Receiver, Source, Struct, Type,
    Value,
};

#[derive(Clone, Copy)]
enum Member<'m> {
    Field(&'m Field),
    Method(&'m Method),
}

impl Member<'_> {
    fn noun(self) -> &'static str {
        match self {
            Self::Field(_) => "field",
            Self::Method(it) if it.receiver == Receiver::Static => "static method",
            Self::Method(_) => "method",
        }
    }

    /// Whether it has a say in what `x, y = value` gives for a struct.
    fn decides_unpacking(self) -> bool {
        match self {
            Self::Field(it) => it.computed.is_none(),
            Self::Method(it) => it.callable.role == Some(MethodRole::Iterate),
        }
    }
}

fn is_plain(model: &Model, id: ItemId) -> bool {
    matches!(&model[id].kind, ItemKind::Struct(it) if it.plain)
}

/// The fields that scripts must give when they make the struct.
fn required_fields(owner: &Struct) -> impl Iterator<Item = &str> {
    let fields = owner.members.fields.iter().filter(|it| {
        owner.required
            && it.computed.is_none()
            && it.default.is_none()
            && !matches!(seen(&it.ty), Type::Optional(_))
    });
    fields.map(|it| &*it.decl.name.script)
}

/// Whether `x, y = value` gives the type's stored fields. One without any has nothing to give.
fn unpacks(model: &Model, id: ItemId) -> bool {
    let mut methods = model[id]
        .kind
        .members()
        .into_iter()
        .flat_map(|it| &it.methods);
    !is_plain(model, id)
        && stored_fields(model, id).is_some_and(|it| !it.is_empty())
        && !methods.any(|it| Member::Method(it).decides_unpacking())
}

/// Whether scripts get the same from a view of such a value as from a copy.
fn is_scalar(model: &Model, ty: &Type) -> bool {
    match seen(ty) {
        Type::Optional(inner) | Type::Limited { number: inner, .. } => is_scalar(model, inner),
        Type::Named(id) => {
            stored_fields(model, *id).is_none() && !matches!(model[*id].kind, ItemKind::DataEnum(_))
        }
        ty => ty.parts().is_empty(),
    }
}

/// Python's own base of one of the classes that an exception may derive from.
fn python_base(name: &str) -> Option<&'static str> {
    Some(match name {
        "OverflowError" | "ZeroDivisionError" => "ArithmeticError",
        "IndexError" | "KeyError" => "LookupError",
        "NotImplementedError" => "RuntimeError",
        "ConnectionError" | "FileExistsError" | "FileNotFoundError" | "PermissionError"
        | "TimeoutError" => "OSError",
        _ => return None,
    })
}

/// The types whose members scripts find on `id`, which comes last.
pub(super) fn lineage(model: &Model, id: ItemId) -> Vec<ItemId> {
    match model[id].kind {
        // It has copies of its base's fields, and nothing else of it.
        ItemKind::Struct(_) => vec![id],
        _ => [ancestors(model, id), vec![id]].concat(),
    }
}

/// Each member by name, with the type that declares it.
fn members(model: &Model, id: ItemId) -> BTreeMap<&str, (ItemId, Member<'_>)> {
    let mut all = BTreeMap::new();
    for owner in lineage(model, id) {
        for it in model[owner].kind.members().into_iter() {
            let fields = it.fields.iter().map(|it| (&it.decl, Member::Field(it)));
            // The last of its overloads stands for a name, so that must be the one with a role.
            let mut methods = Vec::from_iter(&it.methods);
            methods.sort_by_key(|it| it.callable.role.is_some());
            let methods = methods.into_iter().map(|it| (&it.decl, Member::Method(it)));
            all.extend(
                fields
                    .chain(methods)
                    .map(|(decl, it)| (&*decl.name.script, (owner, it))),
            );
        }
    }
    all
}

/// The methods of a type and its ancestors, by the type that declares them and their name.
fn namesakes(model: &Model, id: ItemId) -> HashMap<(ItemId, &str), Vec<&Method>> {
    let mut all = HashMap::<_, Vec<_>>::new();
    for owner in lineage(model, id) {
        for it in model[owner]
            .kind
            .members()
            .into_iter()
            .flat_map(|it| &it.methods)
        {
            all.entry((owner, &*it.decl.name.script))
                .or_default()
                .push(it);
        }
    }
    all
}

impl Comparison<'_> {
    pub(super) fn with_members(&mut self, path: &str, a: ItemId, b: ItemId) {
        let (old, new) = (self.old, self.new);
        // What both versions inherit from one of these is reported there.
        let (mut kept, mut gained) = (HashMap::new(), ancestors(new, b));
        for base in ancestors(old, a) {
            let now = self.counterparts.get(&base);
            match gained.iter().position(|it| Some(it) == now) {
                Some(at) => drop(kept.insert(base, gained.remove(at))),
                None => self.note(
                    true,
                    path,
                    format!("no longer derives from `{}`", old.dotted(base)),
                ),
            }
        }
        for &base in &gained {
            self.note(
                false,
                path,
                format!("now derives from `{}`", new.dotted(base)),
            );
        }
        let mut is_value = true;
        match (&old[a].kind, &new[b].kind) {
            (ItemKind::Struct(was), ItemKind::Struct(is))
            | (ItemKind::Exception(was), ItemKind::Exception(is)) => {
                self.ability(path, "display", was.display, is.display, false);
                self.ability(path, "frozen", was.frozen, is.frozen, true);
                self.required_fields(path, was, is);
                self.built_in_base(path, was.built_in_base, is.built_in_base);
                self.positions(path, &was.members.fields, &is.members.fields);
            }
            (ItemKind::Class(was), ItemKind::Class(is)) => {
                self.class(path, was, is);
                is_value = false;
            }
            _ => is_value = false,
        }
        let is_interface = matches!(new[b].kind, ItemKind::Interface(_));
        let (unpacks, is_listed) = (unpacks(old, a), stored_fields(old, a).is_some());
        let (before, mut after) = (members(old, a), members(new, b));
        let (old_methods, new_methods) = (namesakes(old, a), namesakes(new, b));
        let had_length = before.values().any(
            |it| matches!(it.1, Member::Method(it) if it.callable.role == Some(MethodRole::Length)),
        );
        for (name, (owner, was)) in before {
            let path = format!("{path}.{name}");
            match after.remove(name) {
                None if kept.contains_key(&owner) => {}
                None => self.note(true, &path, format!("{} removed", was.noun())),
                Some((now, _)) if kept.get(&owner) == Some(&now) => {}
                Some((now, is)) => {
                    match (
                        old_methods.get(&(owner, name)),
                        new_methods.get(&(now, name)),
                    ) {
                        (Some(before), Some(after)) if was.noun() == is.noun() => {
                            self.methods(&path, before, after, is_value)
                        }
                        _ => self.member(&path, was, is, is_value),
                    }
                    if unpacks && is.decides_unpacking() && !was.decides_unpacking() {
                        self.note(true, &path, "changes what the struct unpacks into");
                    }
                    if let (ItemKind::Struct(_), Member::Field(was), Member::Field(is)) =
                        (&old[a].kind, was, is)
                        && was.default.is_some()
                        && is.default.is_none()
                    {
                        self.note(
                            true,
                            &path,
                            "lost its default, so a list cannot leave it out",
                        );
                    }
                    if let (ItemKind::Class(class), Member::Field(was), Member::Field(is)) =
                        (&old[a].kind, was, is)
                        && class.save
                    {
                        self.saved_field(&path, was, is);
                    }
                }
            }
        }
        for (name, (owner, is)) in after {
            if owner == b || gained.contains(&owner) {
                let why = if is_interface {
                    ", which existing implementations lack"
                } else if unpacks && is.decides_unpacking() {
                    ", which changes what the struct unpacks into"
                } else if is_listed
                    && matches!(is, Member::Field(it) if it.computed.is_none() && it.default.is_none())
                {
                    ", which a list must now give"
                } else {
                    ""
                };
                let message = format!("{} added{why}", is.noun());
                if let Member::Method(it) = is
                    && it.callable.role == Some(MethodRole::Length)
                    && !had_length
                {
                    self.role(&format!("{path}.{name}"), None, it.callable.role);
                }
                self.note(!why.is_empty(), &format!("{path}.{name}"), message);
            }
        }
        self.operators(path, (a, b), &kept);
    }

    fn required_fields(&mut self, path: &str, old: &Struct, new: &Struct) {
        if old.required != new.required {
            let what = if new.required { "added" } else { "removed" };
            self.note(false, path, format!("`@required_fields` {what}"));
        }
        let before: HashSet<_> = required_fields(old).collect();
        for name in required_fields(new).filter(|it| !before.contains(it)) {
            self.note(true, &format!("{path}.{name}"), "scripts must now give it");
        }
    }

    /// Scripts may catch an exception by its base.
    fn built_in_base(&mut self, path: &str, old: Option<&str>, new: Option<&str>) {
        if old == new {
            return;
        }
        if let Some(was) = old.filter(|_| new.and_then(python_base) != old) {
            self.note(true, path, format!("no longer derives from `{was}`"));
        }
        if let Some(is) = new {
            self.note(false, path, format!("now derives from `{is}`"));
        }
    }

    /// A load gives a field its old values, even if scripts cannot.
    fn saved_field(&mut self, path: &str, old: &Field, new: &Field) {
        let is_stored = old.computed.is_none() && new.computed.is_none();
        if is_stored && old.readonly && !self.serves(&old.ty, &new.ty, Flow::ToRust) {
            self.note(
                true,
                path,
                "its new type refuses values that old saves may have",
            );
        }
    }

    fn class(&mut self, path: &str, old: &Class, new: &Class) {
        self.ability(path, "display", old.display, new.display, false);
        self.ability(path, "save", old.save, new.save, true);
        let [was, is] = [old, new].map(|class| {
            Vec::from_iter(class.constructors.iter().map(|it| (&it.decl, &it.callable)))
        });
        self.overloads(path, "constructor", &was, &is);
    }

    /// Compares the overloads of one method.
    fn methods(&mut self, path: &str, old: &[&Method], new: &[&Method], is_value: bool) {
        let [was, is] = [old, new].map(|all| Vec::from_iter(all.iter().map(|it| &it.callable)));
        let pairs = self.match_overloads(path, "method", &was, &is);
        for &(a, b) in &pairs {
            self.member(
                path,
                Member::Method(old[a]),
                Member::Method(new[b]),
                is_value,
            );
        }
        for (_, added) in is
            .iter()
            .enumerate()
            .filter(|(at, _)| pairs.iter().all(|it| it.1 != *at))
        {
            self.role(path, None, added.role);
        }
    }

    fn member(&mut self, path: &str, old: Member<'_>, new: Member<'_>, is_value: bool) {
        match (old, new) {
            (Member::Field(was), Member::Field(is)) => {
                self.described(path, &was.decl, &is.decl);
                self.field(path, was, is, is_value);
            }
            (Member::Method(was), Member::Method(is)) if old.noun() == new.noun() => {
                self.described(path, &was.decl, &is.decl);
                match (was.slot.is_some(), is.slot.is_some()) {
                    (true, false) => {
                        self.note(true, path, "no longer virtual, so overrides never run")
                    }
                    (false, true) => self.note(false, path, "now virtual"),
                    _ => {}
                }
                if is_value && was.receiver != is.receiver {
                    let breaks = is.receiver == Receiver::Exclusive;
                    let message = match breaks {
                        true => "no longer `const`, so it fails on a read-only value",
                        false => "now `const`",
                    };
                    self.note(breaks, path, message);
                }
                self.role(path, was.callable.role, is.callable.role);
                let used = was.slot.map_or(Use::Called, |_| Use::Both);
                self.call(path, &was.callable, &is.callable, used);
            }
            _ => self.note(
                true,
                path,
                format!("changed from {} to {}", old.noun(), new.noun()),
            ),
        }
    }

    fn role(&mut self, path: &str, old: Option<MethodRole>, new: Option<MethodRole>) {
        for role in old.into_iter().chain(new) {
            let name = format!("role({})", role.name());
            if role == MethodRole::Length && old != Some(role) {
                self.note(
                    true,
                    path,
                    format!("`@{name}` added, so an empty value is now false in Python"),
                );
                continue;
            }
            self.ability(path, &name, old == Some(role), new == Some(role), true);
        }
    }

    /// `is_value` says that its owner is built from its stored fields.
    pub(super) fn field(&mut self, path: &str, old: &Field, new: &Field, is_value: bool) {
        let is_argument = |it: &Field| is_value && it.computed.is_none();
        let is_implemented = old.computed.as_ref().is_some_and(|it| it.slot.is_some());
        match (old.readonly, new.readonly) {
            (false, true) => self.note(true, path, "now read-only"),
            (true, false) => self.note(is_implemented, path, "now writable"),
            _ => {}
        }
        let flows: &[_] = match !old.readonly || is_argument(old) || is_implemented {
            true => &[Flow::ToRust, Flow::FromRust],
            false => &[Flow::FromRust],
        };
        self.retyped(path, "type", (&old.ty, &new.ty), flows);
        let (was, is) = (old.computed.clone(), new.computed.clone());
        let (was, is) = (was.unwrap_or_default(), is.unwrap_or_default());
        // Either way, a script's write to what it has read would have another effect.
        if was.copies != is.copies && !is_scalar(self.old, &old.ty) {
            let now = if is.copies { "now" } else { "no longer" };
            self.note(
                true,
                path,
                format!("{now} `@copied`, so reading it {now} gives a copy"),
            );
        }
        let used = if is_implemented {
            Use::Both
        } else {
            Use::Called
        };
        self.raises(path, &was.get_raises, &is.get_raises, used);
        self.raises(path, &was.set_raises, &is.set_raises, used);
        match (is_argument(old), is_argument(new)) {
            (true, false) => self.note(true, path, "now computed, so the constructor refuses it"),
            (false, true) => self.note(false, path, "now stored"),
            (true, true) => self.initial_value(path, old, new),
            (false, false) => {}
        }
    }

    fn initial_value(&mut self, path: &str, old: &Field, new: &Field) {
        let is_given = old.default.is_some() || new.default.is_some();
        let is_enum = matches!(old.ty, Type::Named(id) if !self.old.is_named_type(id));
        if !is_given && !is_enum {
            return;
        }
        let was = old.default.clone().or_else(|| zero(self.old, &old.ty));
        let is = new.default.clone().or_else(|| zero(self.new, &new.ty));
        let own = |ty: &Type| Value::Native {
            ty: ty.clone(),
            source: Source::Default,
            remark: String::new(),
        };
        let (was, is) = (
            was.unwrap_or_else(|| own(&old.ty)),
            is.unwrap_or_else(|| own(&new.ty)),
        );
        if !self.same_value((&old.ty, &was), (&new.ty, &is)) {
            let (was, is) = (shown(self.old, &was), shown(self.new, &is));
            self.note(
                true,
                path,
                format!("the default changed from {was} to {is}"),
            );
        }
    }

    /// A value's stored fields are the positional arguments of its constructor.
    pub(super) fn positions(&mut self, path: &str, old: &[Field], new: &[Field]) {
        fn stored(fields: &[Field]) -> impl Iterator<Item = (&String, usize)> {
            let stored = fields.iter().filter(|it| it.computed.is_none());
            stored.map(|it| &it.decl.name.script).zip(1..)
        }
        let now: HashMap<_, _> = stored(new).collect();
        for (name, was) in stored(old) {
            if let Some(is) = now.get(name).filter(|it| **it != was) {
                let message = format!("moved from position {was} to {is} of the constructor");
                self.note(true, &format!("{path}.{name}"), message);
            }
        }
    }
}
