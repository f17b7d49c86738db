//! `---@meta` files for lua-language-server.
//!
//! It has one class for a type's table and its values, and one type for reading and writing a field.

mod class;
mod hooks;
mod types;

use minijinja::{Value, context};

pub(super) use self::types::{Form, spell, string};
use self::types::{TASK, field_type};
use super::notes::{field_notes, notes};
use super::outline::{self, Argument, LUA, distinct, free_name};
use super::{Template, fixed};
use crate::backend::File;
use crate::model::{Callable, Decl, ItemId, ItemKind, Model, ModuleId, Type};

/// A class of one of these names would add the module's members to the server's own type.
const BUILT_IN: &[&str] = &[
    "any",
    "boolean",
    "file",
    "integer",
    "lightuserdata",
    "number",
    "self",
    "string",
    "table",
    "thread",
    "unknown",
    "userdata",
];

pub(super) fn files(model: &Model) -> Vec<File> {
    let template = Template::new(include_str!("../templates/lua.jinja"));
    let modules = model.sorted_modules().into_iter().map(|module| {
        let (decl, names) = (&model[module].decl, model.module_names(module, LUA));
        let local = free_name(&decl.name.lua, |it| it == "require" || it == "_G");
        let mut stub = Stub {
            model,
            instance: free_name("instance", |it| it == local),
            nodes: Vec::new(),
        };
        for id in model.contents(module) {
            stub.item(id, &local);
        }
        let children = model.submodules(module).into_iter();
        let values = context! {
            module => names.join("."),
            class => free_name(&names.join("."), |it| BUILT_IN.contains(&it)),
            doc => comment(&notes(decl)),
            children => Value::from_iter(children.map(|it| &model[it].decl.name.lua)),
            globals => globals(model, module),
            nodes => stub.nodes,
            local,
        };
        template.render(names.join("/") + ".lua", values)
    });
    let yaga = fixed("yaga.lua", include_str!("../builtin/lua.jinja"));
    modules.chain([yaga]).collect()
}

fn globals(model: &Model, module: ModuleId) -> Vec<String> {
    let items = model.contents(module).into_iter();
    let items = items
        .filter(|&it| model.has_value(it))
        .map(|it| &model[it].decl);
    let modules = model
        .submodules(module)
        .into_iter()
        .map(|it| &model[it].decl);
    let decls = items.chain(modules).filter(|_| model[module].is_global);
    distinct(decls.map(|it| it.name.lua.clone()).collect())
}

/// Lines that the server reads as text: `@` would start an annotation, and `|` continue one.
fn comment(notes: &[String]) -> Vec<String> {
    let lines = outline::lines(notes).into_iter().map(|line| {
        let text = line.trim_start();
        let indent = &line[..line.len() - text.len()];
        match text.chars().next() {
            None => String::new(),
            Some('@' | '|') => format!(" {indent}\\{text}"),
            Some(_) => format!(" {line}"),
        }
    });
    lines.collect()
}

struct Stub<'a> {
    model: &'a Model,
    /// The local that declares the methods of callable values.
    instance: String,
    nodes: Vec<Value>,
}

impl Stub<'_> {
    fn ty(&self, ty: &Type) -> String {
        spell(self.model, ty, Form::Plain)
    }

    /// `table` is the expression for the table that holds it.
    fn item(&mut self, id: ItemId, table: &str) {
        let (model, item) = (self.model, &self.model[id]);
        let (decl, path) = (&item.decl, format!("{table}.{}", item.decl.name.lua));
        match &item.kind {
            ItemKind::Const { ty, .. } => self.value(decl, &path, &self.ty(ty)),
            ItemKind::Variable(it) => {
                let ty = field_type(model, it);
                self.noted_value(decl, &field_notes(it), &path, &ty);
            }
            ItemKind::Typedef(ty) => self.value(decl, &path, &self.ty(ty)),
            ItemKind::Function(it) => self.function(decl, &path, &it.callable, Form::Accepted),
            ItemKind::Callback(it) => self.alias(id, self.implemented(it)),
            ItemKind::Script(it) => self.script_kind(id, it),
            ItemKind::Enum(it) if it.strings => {
                let values = outline::values(&item.kind).into_iter();
                let values: Vec<_> = values.map(|it| string(&it.0.name.script)).collect();
                self.alias(id, values.join("|"));
            }
            ItemKind::DataEnum(it) if it.untagged => {
                let fields = it.variants.iter().flat_map(|it| &it.fields);
                self.alias(
                    id,
                    distinct(
                        fields
                            .map(|it| spell(model, &it.ty, Form::Accepted))
                            .collect(),
                    )
                    .join("|"),
                );
            }
            _ => self.class(id, &path),
        }
    }

    /// The type of a script's own function.
    fn implemented(&self, callable: &Callable) -> String {
        let results = outline::results(callable).into_iter();
        let results: Vec<_> = results
            .map(|it| spell(self.model, it.1, Form::Accepted))
            .collect();
        // The result of a `void` one is ignored, so it may be anything.
        let result = if results.is_empty() {
            "any".into()
        } else {
            results.join(", ")
        };
        self.signature(&outline::arguments(callable), Form::Plain, &result)
    }

    fn alias(&mut self, id: ItemId, ty: String) {
        let (name, doc) = (
            self.ty(&Type::Named(id)),
            comment(&notes(&self.model[id].decl)),
        );
        self.nodes.push(context! { kind => "alias", name, ty, doc });
    }

    fn value(&mut self, decl: &Decl, path: &str, ty: &str) {
        self.noted_value(decl, &notes(decl), path, ty);
    }

    fn noted_value(&mut self, decl: &Decl, notes: &[String], path: &str, ty: &str) {
        let (doc, deprecated) = (comment(notes), decl.deprecated.is_some());
        self.nodes
            .push(context! { kind => "value", doc, deprecated, path, ty });
    }

    /// Each argument's name, its name in an annotation, and its type.
    fn params(&self, arguments: &[Argument<'_>], form: Form) -> Vec<[String; 3]> {
        let is_taken = |name: &str| arguments.iter().any(|it| it.decl.name.lua == name);
        let params = arguments.iter().map(|it| {
            let name = match it.decl.name.lua.as_str() {
                _ if it.is_rest => "...".into(),
                "self" => free_name("self", is_taken),
                name => name.into(),
            };
            let marked = format!("{name}{}", if it.is_optional { "?" } else { "" });
            [name, marked, spell(self.model, it.ty, form)]
        });
        params.collect()
    }

    fn signature(&self, arguments: &[Argument<'_>], form: Form, result: &str) -> String {
        let params = self.params(arguments, form).into_iter();
        let params: Vec<_> = params
            .map(|[_, name, ty]| format!("{name}: {ty}"))
            .collect();
        let colon = if result.is_empty() { "" } else { ": " };
        format!("fun({}){colon}{result}", params.join(", "))
    }

    /// The server takes several definitions of one name as overloads, each with its own doc.
    fn function(&mut self, decl: &Decl, path: &str, callable: &Callable, form: Form) {
        let mut notes = self.model.call_notes(decl, callable, LUA);
        let arguments = outline::arguments(callable);
        let defaults = arguments.iter().filter_map(|it| {
            let is_known = |it: &&_| !matches!(it, crate::model::Value::Native { .. });
            let value = self
                .model
                .spell_value(it.default.as_ref().filter(is_known)?);
            Some(format!("`{}` is {value} by default.", it.decl.name.lua))
        });
        notes.push(defaults.collect::<Vec<_>>().join("\n"));
        let results = outline::results(callable).into_iter().map(|(decl, ty)| {
            let name = decl.map(|it| format!(" {}", it.name.lua));
            self.ty(ty) + &name.unwrap_or_default()
        });
        let results = if callable.is_async {
            vec![TASK.into()]
        } else {
            results.collect()
        };
        let params = self.params(&arguments, form);
        self.define(decl, path, &notes, params, results);
    }

    fn define(
        &mut self,
        decl: &Decl,
        path: &str,
        notes: &[String],
        params: Vec<[String; 3]>,
        results: Vec<String>,
    ) {
        let params = params.into_iter();
        let params = params.map(|[name, marked, ty]| context! { name, marked, ty });
        self.nodes.push(context! {
            kind => "function",
            doc => comment(notes),
            deprecated => decl.deprecated.is_some(),
            params => Value::from_iter(params),
            path, results,
        });
    }
}
