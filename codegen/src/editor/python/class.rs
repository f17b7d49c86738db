//! The types of an API as classes of a `.pyi` file.

use std::collections::HashSet;

use super::special;
use super::types::Form;
use super::{Def, Stub};
use crate::editor::notes::{field_notes, notes};
use crate::editor::outline;
use crate::model::{Decl, Field, ItemId, ItemKind, Members, Method, Model, Receiver};

/// What mypy says about a member that hides an unlike one of a base.
const HIDING: [&str; 3] = ["assignment", "misc", "override"];

impl Stub<'_> {
    pub(super) fn class(&mut self, id: ItemId) {
        let (model, item) = (self.model, &self.model[id]);
        let mut decorators = self.deprecation(&item.decl);
        if matches!(item.kind, ItemKind::Struct(_) | ItemKind::DataEnum(_)) {
            decorators.push(self.names.typing("final"));
        }
        if hides(model, id) {
            self.unchecked.extend(HIDING);
        }
        let (name, bases) = (&item.decl.name.python, self.bases(id));
        let members = member_names(model, id);
        self.body(
            decorators,
            name,
            bases,
            &notes(&item.decl),
            members,
            |stub| {
                stub.items(&model.inside(id));
                for (decl, number) in outline::values(&item.kind) {
                    stub.variable(format!("{} = {number}", decl.name.python), &notes(decl));
                }
                stub.constructor(id);
                if let ItemKind::DataEnum(it) = &item.kind {
                    stub.variants(id, it);
                }
                if let Some(members) = item.kind.members() {
                    stub.members(id, members);
                }
            },
        );
    }

    fn bases(&mut self, id: ItemId) -> Vec<String> {
        let model = self.model;
        let mut bases = model.parents(id);
        if bases.len() > 1 {
            // As at run time: with every interface, in one order, Python can order any hierarchy.
            let is_interface = |it: &ItemId| matches!(model[*it].kind, ItemKind::Interface(_));
            bases.retain(|it| !is_interface(it));
            bases.extend(model.lineage(id).into_iter().filter(is_interface));
        }
        let root = match &model[id].kind {
            ItemKind::Struct(_) if !bases.is_empty() => {
                // The base is final to scripts, though not to the API.
                self.unchecked.insert("misc");
                ""
            }
            ItemKind::Struct(it) if it.frozen || it.opaque => "Key",
            ItemKind::Struct(_) | ItemKind::DataEnum(_) => "Value",
            ItemKind::Exception(_) => "Declared",
            ItemKind::Enum(_) => {
                return vec![
                    self.names.yaga("Ordered"),
                    self.names.qualified("enum", "Enum"),
                ];
            }
            ItemKind::Bitmask(_) => {
                return vec![
                    self.names.yaga("Flags"),
                    self.names.qualified("enum", "Flag"),
                ];
            }
            _ => "Object",
        };
        let mut names: Vec<_> = bases.iter().map(|&it| self.names.item(it)).collect();
        names.extend(bases.is_empty().then(|| self.names.yaga(root)));
        if let ItemKind::Exception(it) = &model[id].kind {
            names.extend(it.built_in_base.map(|it| self.names.builtin(it)));
        }
        // With no abstract method of its own, mypy would take it for an unfinished class.
        if !bases.is_empty()
            && matches!(&model[id].kind, ItemKind::Interface(it) if it.members.methods.is_empty())
        {
            names.push(format!(
                "metaclass={}",
                self.names.library("abc", "ABCMeta")
            ));
        }
        names
    }

    fn constructor(&mut self, id: ItemId) {
        let (name, this, result, owner) = match &self.model[id].kind {
            ItemKind::Class(class) => {
                let all = outline::constructors(class).into_iter().map(|it| {
                    let def = self.function(&it.decl, &it.callable, Some("self"), Form::Accepted);
                    let name = "__init__".into();
                    (&it.callable, Def { name, ..def })
                });
                let all = all.collect();
                return self.overloaded(all);
            }
            ItemKind::Struct(it) if it.opaque => return self.match_args(&[]),
            ItemKind::Struct(it) => {
                let result = self.own_type(id);
                if it.plain {
                    // Calling the class gives a dict, and mypy expects an instance.
                    self.unchecked.insert("misc");
                }
                ("__new__", "cls", result, it)
            }
            ItemKind::Exception(it) => ("__init__", "self", "None".into(), it),
            _ => return,
        };
        let stored = outline::positional(owner);
        if !owner.plain {
            self.match_args(&stored);
        }
        let mut overloads = vec![self.params(Some(this), &stored, Form::Accepted)];
        // By name, a call can also leave out a field that comes before a required one.
        let mut named = outline::stored(&owner.members.fields);
        let fields = owner
            .members
            .fields
            .iter()
            .filter(|it| it.computed.is_none());
        let (mut is_keyword, mut skips) = (false, false);
        for (it, field) in named.iter_mut().zip(fields) {
            it.is_optional = !outline::is_required(owner, field);
            is_keyword |= it.is_optional;
            skips |= is_keyword && !it.is_optional;
            it.is_keyword = is_keyword;
        }
        overloads.extend(skips.then(|| self.params(Some(this), &named, Form::Accepted)));
        if let Some(dict) = (!stored.is_empty()).then(|| self.names.dict(id)).flatten() {
            overloads.push(vec![this.into(), format!("fields: {dict}"), "/".into()]);
            if overloads[0].iter().take(3).any(|it| {
                ["Any", "Like", "Items["]
                    .iter()
                    .any(|wide| it.contains(wide))
            }) {
                self.unchecked.insert("overload-cannot-match");
            }
        }
        let decorator = (overloads.len() > 1).then(|| self.names.typing("overload"));
        for params in overloads {
            self.def(Def {
                decorators: decorator.iter().cloned().collect(),
                name: name.into(),
                result: result.clone(),
                params,
                notes: Vec::new(),
            });
        }
    }

    fn members(&mut self, id: ItemId, members: &Members) {
        let is_abstract = matches!(self.model[id].kind, ItemKind::Interface(_));
        // A plain struct has no instances, so its class has only the static methods.
        let has_instances = !self.model.is_plain_struct(id);
        for field in self.model.fields(id).into_iter().filter(|_| has_instances) {
            self.field(field);
        }
        for namesakes in
            outline::methods(members).chunk_by(|a, b| a.decl.name.script == b.decl.name.script)
        {
            let all = namesakes
                .iter()
                .map(|it| (&it.callable, self.method(it, is_abstract)))
                .collect();
            self.overloaded(all);
        }
        if has_instances {
            self.operators(members);
            self.protocols(id, members);
        }
    }

    fn method(&mut self, method: &Method, is_abstract: bool) -> Def {
        let is_static = method.receiver == Receiver::Static;
        let this = (!is_static).then_some("self");
        let mut def = self.function(&method.decl, &method.callable, this, form_of(method));
        if is_static {
            def.decorators.insert(0, self.names.builtin("staticmethod"));
        } else if is_abstract {
            def.decorators
                .insert(0, self.names.library("abc", "abstractmethod"));
        }
        def
    }

    fn field(&mut self, field: &Field) {
        let (decl, ty) = (&field.decl, &field.ty);
        let view = Form::of_field(field);
        let (read, written) = if field.computed.as_ref().is_some_and(|it| it.slot.is_some()) {
            // A script that implements the interface keeps a plain value there.
            let either = self.names.union([(ty, Form::Plain), (ty, view)]);
            (either.clone(), Some(either))
        } else {
            let written = (!field.readonly).then(|| self.names.ty(ty, Form::Accepted));
            (self.names.ty(ty, view), written)
        };
        let name = &decl.name.python;
        match written.filter(|_| !field.readonly) {
            Some(written) if written == read && decl.deprecated.is_none() => {
                self.variable(format!("{name}: {read}"), &field_notes(field));
            }
            written => {
                self.property(field, read);
                if let Some(written) = written {
                    self.def(Def {
                        decorators: vec![format!("{name}.setter")],
                        name: name.clone(),
                        params: vec!["self".into(), format!("value: {written}")],
                        result: "None".into(),
                        notes: Vec::new(),
                    });
                }
            }
        }
    }

    pub(super) fn property(&mut self, field: &Field, result: String) {
        let decl = &field.decl;
        let mut decorators = vec![self.names.builtin("property")];
        decorators.extend(self.deprecation(decl));
        self.def(Def {
            decorators,
            name: decl.name.python.clone(),
            params: vec!["self".into()],
            result,
            notes: field_notes(field),
        });
    }
}

/// The form of a method's parameters. An override must take all that its base does, and Rust gives
/// it only the plain type.
pub(super) fn form_of(method: &Method) -> Form {
    method.slot.map_or(Form::Accepted, |_| Form::Plain)
}

/// What a type declares, without the overrides and the fields that repeat its base's.
fn introduced(model: &Model, id: ItemId) -> Vec<&Decl> {
    let kind = &model[id].kind;
    let mut all: Vec<_> = model
        .inside(id)
        .into_iter()
        .map(|it| &model[it].decl)
        .collect();
    all.extend(outline::values(kind).into_iter().map(|it| it.0));
    if let ItemKind::DataEnum(it) = kind {
        all.extend(it.variants.iter().map(|it| &it.decl));
        all.extend(
            it.variants
                .iter()
                .flat_map(|it| &it.fields)
                .map(|it| &it.decl),
        );
    }
    if let Some(members) = kind.members() {
        let is_derived = matches!(kind, ItemKind::Struct(it) if it.base.is_some());
        let is_new = |it: &&Field| match &it.computed {
            Some(accessors) => accessors.slot.is_none_or(|it| it.owner == id),
            None => !is_derived,
        };
        all.extend(members.fields.iter().filter(is_new).map(|it| &it.decl));
        let methods = members.methods.iter();
        all.extend(
            methods
                .filter(|it| it.slot.is_none_or(|it| it.owner == id))
                .map(|it| &it.decl),
        );
        all.extend(members.operators.iter().map(|it| &it.decl));
    }
    all
}

fn member_names(model: &Model, id: ItemId) -> HashSet<String> {
    let mut decls = introduced(model, id);
    if let Some(members) = model[id].kind.members() {
        decls.extend(members.fields.iter().map(|it| &it.decl));
        decls.extend(members.methods.iter().map(|it| &it.decl));
    }
    decls.into_iter().map(|it| it.name.python.clone()).collect()
}

/// What one of Python's exception classes adds to `Exception`.
fn built_in_members(class: &str) -> &'static [&'static str] {
    match class {
        "AttributeError" => &["name", "obj"],
        "ConnectionError" | "FileExistsError" | "FileNotFoundError" | "OSError"
        | "PermissionError" | "TimeoutError" => {
            &["errno", "filename", "filename2", "strerror", "winerror"]
        }
        _ => &[],
    }
}

/// Whether two of the type, its ancestors and Python's own base have a member of one name.
fn hides(model: &Model, id: ItemId) -> bool {
    let mut seen: HashSet<&str> = match model[id].kind {
        ItemKind::Enum(_) | ItemKind::Bitmask(_) => ["name", "value"].into(),
        ItemKind::Exception(_) => ["add_note", "args", "with_traceback"].into(),
        _ => HashSet::new(),
    };
    if let ItemKind::Exception(it) = &model[id].kind {
        seen.extend(it.built_in_base.map_or(&[][..], built_in_members));
    }
    model.lineage(id).into_iter().chain([id]).any(|it| {
        let names: Vec<_> = introduced(model, it)
            .into_iter()
            .map(|it| &*it.name.python)
            .chain(special::protocol_names(model, it))
            .collect();
        let clashes = names.iter().any(|it| seen.contains(it));
        seen.extend(names);
        clashes
    })
}
