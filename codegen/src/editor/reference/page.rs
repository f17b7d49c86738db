//! The contents of one page.

use heck::ToSnakeCase;
use minijinja::{Value, context};

use super::markdown::{cell, code, inline, prose, summary, text};
use super::signature::Voice;
use super::{Book, kind_of};
use crate::editor::Language;
use crate::editor::notes::{COPIED, hook_note};
use crate::editor::outline::{self, Argument, WRITTEN, free_name, sorted};
use crate::language::{Position, script_names};
use crate::model::{
    Callable, Decl, Field, ItemId, ItemKind, Members, Model, ModuleId, OperatorForm, Receiver, Type,
};

pub(super) struct Page<'a> {
    book: &'a Book<'a>,
    model: &'a Model,
    path: &'a str,
    /// Each heading, and the entries under it.
    sections: Vec<(&'static str, Vec<Value>)>,
}

impl<'a> Page<'a> {
    pub fn new(book: &'a Book<'a>, path: &'a str) -> Self {
        Self {
            book,
            model: book.model,
            path,
            sections: Vec::new(),
        }
    }

    fn link_to(&self, name: &str, target: &str) -> String {
        let folder = |path: &'a str| path.rsplit_once('/').map_or("", |it| it.0);
        let beside = target
            .strip_prefix(folder(self.path))
            .and_then(|it| it.strip_prefix('/'));
        let up = || "../".repeat(self.path.matches('/').count()) + target;
        format!(
            "[{}]({})",
            code(name),
            beside.map_or_else(up, str::to_owned)
        )
    }

    fn link(&self, id: ItemId) -> String {
        self.link_to(
            &self.model.local_names(id, WRITTEN).join("."),
            &self.book.types[&id],
        )
    }

    /// A sentence that links each item, unless there is none.
    fn links(&self, label: &str, items: impl IntoIterator<Item = ItemId>) -> Option<String> {
        let links = outline::distinct(items.into_iter().map(|it| self.link(it)).collect());
        (!links.is_empty()).then(|| format!("{label} {}.", links.join(", ")))
    }

    /// A type as the IDL writes it, which shows ranges and bounds, and the pages that it names.
    fn described(&self, ty: &Type) -> String {
        let links = ty.layers().filter_map(|it| match it {
            Type::Named(id) => Some(self.link(*id)),
            _ => None,
        });
        let links = outline::distinct(links.collect());
        let spelled = code(&self.model.spell_type(ty));
        match (ty, &links[..]) {
            (_, []) => spelled,
            (Type::Named(_), [link]) => link.clone(),
            (Type::Boxed(it), [link]) if matches!(**it, Type::Named(_)) => link.clone(),
            _ => format!("{spelled} (see {})", links.join(", ")),
        }
    }

    /// How each language writes something. `write` gives no text for a language that cannot.
    fn signatures(&self, write: impl Fn(Voice<'_>) -> String) -> Value {
        let model = self.model;
        let [lua, python, rhai] =
            Language::ALL.map(|language| match &*write(Voice { model, language }) {
                "" => "Not available".to_owned(),
                text => cell(text),
            });
        context! { lua, python, rhai }
    }

    fn add(
        &mut self,
        section: &'static str,
        name: &str,
        decl: &Decl,
        signatures: Value,
        facts: Vec<String>,
    ) {
        let entry = context! { name => code(name), signatures, facts, ..about(decl) };
        match self.sections.iter_mut().find(|it| it.0 == section) {
            Some(known) => known.1.push(entry),
            None => self.sections.push((section, vec![entry])),
        }
    }

    fn argument_facts(&self, arguments: &[Argument<'_>]) -> Vec<String> {
        let facts = arguments.iter().map(|it| {
            let count = if it.is_rest { "any number of " } else { "" };
            let change = if it.is_in_place {
                ", changed in place"
            } else {
                ""
            };
            self.fact(
                &code(&it.decl.name.script),
                &format!("{count}{}{change}", self.described(it.ty)),
                Some(it.decl),
            )
        });
        facts.collect()
    }

    fn fact(&self, label: &str, ty: &str, decl: Option<&Decl>) -> String {
        let doc = decl
            .map(|it| inline(it.doc.replace('\n', " ").trim()))
            .unwrap_or_default();
        format!("{label}: {ty}. {doc}").trim_end().to_owned()
    }

    fn call(&self, call: &Callable, callee: impl Fn(Voice<'_>) -> String) -> (Value, Vec<String>) {
        let (arguments, results) = (outline::arguments(call), outline::results(call));
        let types: Vec<_> = results.iter().map(|it| it.1).collect();
        let mut facts = self.argument_facts(&arguments);
        let verb = if call.is_async {
            "Waiting for the task gives"
        } else {
            "Returns"
        };
        facts.extend(results.iter().map(|&(decl, ty)| {
            let name = decl.map(|it| format!(" {}", code(&it.name.script)));
            self.fact(
                &format!("{verb}{}", name.unwrap_or_default()),
                &self.described(ty),
                decl,
            )
        }));
        facts.extend(
            call.chains
                .then(|| "The result is the receiver itself, so calls can be chained.".into()),
        );
        facts.extend(self.links("Raises", self.model.raised(call)));
        facts.extend(
            call.releases_gil
                .then(|| "Other Python threads run while it does.".into()),
        );
        (
            self.signatures(|it| {
                if call.is_async {
                    it.call(&callee(it), &arguments, &[]) + &it.task()
                } else {
                    it.call(&callee(it), &arguments, &types)
                }
            }),
            facts,
        )
    }

    fn field_facts(&self, field: &Field) -> Vec<String> {
        let access = if field.readonly { ", read-only" } else { "" };
        let mut facts = vec![format!("Type: {}{access}.", self.described(&field.ty))];
        facts.extend(outline::is_copied(field).then(|| COPIED.to_owned()));
        facts
    }

    /// The items that have no page of their own.
    fn items(&mut self, items: &[ItemId]) {
        let model = self.model;
        for &id in items {
            let decl = &model[id].decl;
            let (section, (signatures, facts)) = match &model[id].kind {
                ItemKind::Const { ty, value } => {
                    let value = &outline::rounded(ty, value);
                    let write = |it: Voice<'_>| match value {
                        crate::model::Value::Native { .. } => {
                            format!("{}: {}", it.path(id), it.ty(ty))
                        }
                        _ => format!("{} = {}", it.path(id), it.value(ty, value)),
                    };
                    (
                        "Constants",
                        (
                            self.signatures(write),
                            vec![self.fact("Type", &self.described(ty), None)],
                        ),
                    )
                }
                ItemKind::Variable(field) => {
                    let write = |it: Voice<'_>| match (it.language, it.ty(&field.ty)) {
                        (Language::Rhai, ty) if field.readonly => {
                            format!("{}() -> {ty}", it.path(id))
                        }
                        (Language::Rhai, ty) => {
                            let setter = format!(
                                "{}::set_{}",
                                it.module(model[id].module),
                                decl.name.script
                            );
                            format!("{}() -> {ty}, {setter}(value: {ty})", it.path(id))
                        }
                        (_, ty) => format!("{}: {ty}", it.path(id)),
                    };
                    (
                        "Variables",
                        (self.signatures(write), self.field_facts(field)),
                    )
                }
                ItemKind::Function(it) => ("Functions", self.call(&it.callable, |it| it.path(id))),
                ItemKind::Typedef(Type::Named(target)) => {
                    let facts = self
                        .links("Another name for", [*target])
                        .into_iter()
                        .collect();
                    ("Aliases", (self.signatures(|it| it.path(id)), facts))
                }
                _ => continue,
            };
            self.add(section, &decl.name.script, decl, signatures, facts);
        }
    }

    pub fn module_row(&self, id: ModuleId) -> Value {
        let decl = &self.model[id].decl;
        let link = self.link_to(&decl.name.script, &self.book.modules[&id]);
        context! { link, kind => "Module", summary => summary(&decl.doc) }
    }

    fn type_rows(&self, items: &[ItemId]) -> Vec<Value> {
        let rows = items.iter().filter_map(|&id| {
            let (kind, doc) = (kind_of(&self.model[id].kind)?, &self.model[id].decl.doc);
            Some(context! { link => self.link(id), kind, summary => summary(doc) })
        });
        rows.collect()
    }

    fn finish(
        self,
        title: String,
        decl: &Decl,
        signatures: Value,
        facts: Vec<String>,
        rows: Vec<Value>,
    ) -> Value {
        let sections = self
            .sections
            .into_iter()
            .map(|(title, entries)| context! { title, entries });
        context! { title, signatures, facts, rows, sections => Value::from_iter(sections), ..about(decl) }
    }

    pub fn module(mut self, id: ModuleId) -> Value {
        let (model, items) = (self.model, self.model.contents(id));
        self.items(&items);
        self.sections.sort_by_key(|it| it.0);
        let mut rows: Vec<_> = model
            .submodules(id)
            .into_iter()
            .map(|it| self.module_row(it))
            .collect();
        rows.extend(self.type_rows(&items));
        let signatures = self.signatures(|it| match (it.language, it.module(id)) {
            (Language::Lua, path) => {
                format!("local {} = require \"{path}\"", model[id].decl.name.lua)
            }
            (Language::Python, path) => format!("import {path}"),
            (Language::Rhai, path) => format!("{path}::"),
        });
        let global = model[id]
            .is_global
            .then(|| "Its contents are also globals.".to_owned());
        let title = format!(
            "Module {}",
            text(&model.module_names(id, WRITTEN).join("."))
        );
        self.finish(
            title,
            &model[id].decl,
            signatures,
            global.into_iter().collect(),
            rows,
        )
    }

    pub fn ty(mut self, id: ItemId) -> Value {
        let (model, item) = (self.model, &self.model[id]);
        let module = model.module_names(item.module, WRITTEN).join(".");
        let mut facts = vec![format!(
            "In {}.",
            self.link_to(&module, &self.book.modules[&item.module])
        )];
        facts.extend(self.links("Derives from", model.lineage(id)));
        facts.extend(self.links(
            "Base of",
            self.book.heirs.get(&id).into_iter().flatten().copied(),
        ));
        if let ItemKind::Struct(it) | ItemKind::Exception(it) = &item.kind {
            facts.extend(
                it.built_in_base
                    .map(|it| format!("In Python, it also derives from {}.", code(it))),
            );
            facts.extend(it.plain.then(|| "It is an ordinary table, dict or object map, in which other keys are ignored. Read from a field, it is a read-only map.".into()));
            let required = it
                .members
                .fields
                .iter()
                .filter(|field| outline::is_required(it, field));
            let required = Vec::from_iter(required.map(|it| code(&it.decl.name.script)));
            facts.extend(
                (!required.is_empty())
                    .then(|| format!("Scripts must give {}.", required.join(", "))),
            );
            facts.extend(it.frozen.then(|| {
                "It cannot be changed, so it can be a key of a map or a member of a set.".into()
            }));
        }
        let mut signatures = Value::UNDEFINED;
        match &item.kind {
            ItemKind::Callback(call) => {
                let (written, more) = self.call(call, |it| match it.language {
                    Language::Lua => "function".into(),
                    Language::Python => "def callback".into(),
                    Language::Rhai => "fn callback".into(),
                });
                signatures = written;
                facts.extend(more);
            }
            ItemKind::DataEnum(it) if it.untagged => {
                facts.push("A value is of the first of these types that fits.".into());
                let fields = it
                    .variants
                    .iter()
                    .flat_map(|it| it.fields.iter().map(|field| (&it.decl, field)));
                facts.extend(fields.map(|(decl, it)| {
                    self.fact(
                        &code(&decl.name.script),
                        &self.described(&it.ty),
                        Some(decl),
                    )
                }));
            }
            ItemKind::DataEnum(it) => {
                facts.push(
                    "A value's `kind` is its variant's name, and it has that variant's fields."
                        .into(),
                );
                for variant in sorted(&it.variants, |it| &it.decl) {
                    let (decl, stored) = (&variant.decl, outline::stored(&variant.fields));
                    let written = self.signatures(|it| match it.on_type(id, &decl.name) {
                        path if stored.is_empty() => path,
                        path => it.call(&path, &stored, &[]),
                    });
                    self.add(
                        "Variants",
                        &decl.name.script,
                        decl,
                        written,
                        self.argument_facts(&stored),
                    );
                }
            }
            ItemKind::Struct(it) | ItemKind::Exception(it) if !it.opaque => {
                let stored = outline::positional(it);
                let written = self.signatures(|it| it.call(&it.path(id), &stored, &[]));
                let notes = [
                    "It also takes one table, dict or object map of fields.",
                    "A list of the fields, in this order, converts to this type.",
                ];
                self.add(
                    "Constructor",
                    &item.decl.name.script,
                    &Decl::default(),
                    written,
                    notes.map(str::to_owned).into(),
                );
            }
            ItemKind::Script(members) => self.script_kind(members),
            ItemKind::Class(class) if !class.constructors.is_empty() => {
                for it in outline::constructors(class) {
                    let (written, facts) = self.call(&it.callable, |it| it.path(id));
                    self.add(
                        "Constructor",
                        &item.decl.name.script,
                        &it.decl,
                        written,
                        facts,
                    );
                }
            }
            ItemKind::Class(_) | ItemKind::Struct(_) => {
                facts.push("Scripts cannot make one.".into())
            }
            _ => {}
        }
        for (decl, number) in outline::values(&item.kind) {
            let (written, facts) = if model.has_value(id) {
                (
                    self.signatures(|it| it.on_type(id, &decl.name)),
                    vec![format!("Value: {number}.")],
                )
            } else {
                (
                    self.signatures(|it| it.string(&decl.name.script)),
                    Vec::new(),
                )
            };
            self.add("Values", &decl.name.script, decl, written, facts);
        }
        if let Some(members) = item.kind.members() {
            self.members(id, members);
        }
        let inside = model.inside(id);
        self.items(&inside);
        let (kind, name) = (
            kind_of(&item.kind).unwrap_or_default(),
            model.local_names(id, WRITTEN),
        );
        let rows = self.type_rows(&inside);
        self.finish(
            format!("{kind} {}", text(&name.join("."))),
            &item.decl,
            signatures,
            facts,
            rows,
        )
    }

    fn script_kind(&mut self, members: &Members) {
        for field in sorted(&members.fields, |it| &it.decl) {
            let name = &field.decl.name;
            let written = self.signatures(|it| format!("{}: {}", it.name(name), it.ty(&field.ty)));
            let facts = vec![
                self.fact("Type", &self.described(&field.ty), None),
                "The host sets it before the file runs.".into(),
            ];
            self.add("Variables", &name.script, &field.decl, written, facts);
        }
        for hook in outline::methods(members) {
            let name = &hook.decl.name;
            let (written, mut facts) = self.call(&hook.callable, |it| it.definition(name));
            facts.push(hook_note(&hook.callable));
            self.add("Hooks", &name.script, &hook.decl, written, facts);
        }
    }

    /// The other ways to call a method that has a role.
    fn role_fact(&self, call: &Callable, this: &str) -> Option<String> {
        let model = self.model;
        let ways = Language::ALL.into_iter().filter_map(|language| {
            let written = Voice { model, language }.role(call, this)?;
            Some(format!("{} in {language:?}", code(&written)))
        });
        let ways = Vec::from_iter(ways);
        (!ways.is_empty()).then(|| format!("Also called by {}.", ways.join(", ")))
    }

    fn members(&mut self, id: ItemId, members: &Members) {
        let item = &self.model[id];
        // A variable named after the type stands for the receiver.
        let this = free_name(&item.decl.name.script.to_snake_case(), |it| {
            let name = script_names(it, Position::Other);
            [name.lua, name.python, name.rhai]
                .iter()
                .any(|spelled| spelled != it)
        });
        for field in self.model.fields(id) {
            let name = &field.decl.name;
            let written = self.signatures(|it| {
                let (name, ty) = (it.name(name), it.ty(&field.ty));
                if it.language == Language::Python && self.model.is_plain_struct(id) {
                    format!("{this}[{}]: {ty}", it.string(name))
                } else {
                    format!("{this}.{name}: {ty}")
                }
            });
            self.add(
                "Fields",
                &name.script,
                &field.decl,
                written,
                self.field_facts(field),
            );
        }
        for method in outline::methods(members) {
            let name = &method.decl.name;
            let (written, mut facts) = self.call(&method.callable, |it| {
                match (method.receiver, it.language) {
                    (Receiver::Static, _) => it.on_type(id, name),
                    (_, Language::Lua) => format!("{this}:{}", name.lua),
                    _ => format!("{this}.{}", it.name(name)),
                }
            });
            facts.extend(method.slot.and_then(|slot| match item.kind {
                ItemKind::Interface(_) => Some("An implementation must have it.".into()),
                _ if slot.owner == id => Some("A subclass can override it.".into()),
                _ => self.links(
                    "A subclass can override it. First declared in",
                    [slot.owner],
                ),
            }));
            facts.extend(self.role_fact(&method.callable, &this));
            self.add("Methods", &name.script, &method.decl, written, facts);
        }
        for operator in outline::operators(members) {
            let written = self.signatures(|it| it.operator(operator, &this).unwrap_or_default());
            let facts = self.call(&operator.callable, |_| String::new()).1;
            let sign = if operator.form == OperatorForm::Assigning {
                "="
            } else {
                ""
            };
            let name = format!("{}{sign}", outline::symbol(operator.kind));
            self.add("Operators", &name, &operator.decl, written, facts);
        }
    }
}

fn about(decl: &Decl) -> Value {
    let advice = decl
        .deprecated
        .as_ref()
        .map(|it| inline(it.replace('\n', " ").trim()));
    context! { doc => prose(&decl.doc), is_deprecated => advice.is_some(), advice }
}
