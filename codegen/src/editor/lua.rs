//! `---@meta` files for lua-language-server.
//!
//! It has one class for a type's table and its values, and one type for reading and writing a field.

use minijinja::{Value, context};

use super::outline::{self, Argument, LUA, distinct, free_name, notes, sorted};
use super::{Template, fixed};
use crate::backend::File;
use crate::model::{
    Callable, DataEnum, Decl, Field, ItemId, ItemKind, Method, Model, ModuleId, OperatorKind,
    Receiver, Type,
};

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
    let template = Template::new(include_str!("templates/lua.jinja"));
    let modules = model.sorted_modules().into_iter().map(|module| {
        let (decl, names) = (&model[module].decl, model.module_names(module, LUA));
        let local = free_name(&decl.name.lua, |it| it == "require" || it == "_G");
        let mut stub = Stub {
            model,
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
    let yaga = fixed("yaga.lua", include_str!("builtin/lua.jinja"));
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
    decls.map(|it| it.name.lua.clone()).collect()
}

pub(super) fn string(text: &str) -> String {
    outline::quoted(text, |it| it.escape_unicode().to_string())
}

/// The type of a value, or with `is_view` of a field that holds one.
pub(super) fn spell(model: &Model, ty: &Type, is_view: bool) -> String {
    let inner = |ty: &Type| {
        let text = spell(model, ty, is_view);
        let is_compound = text.contains('|') || text.ends_with('?');
        if is_compound {
            format!("({text})")
        } else {
            text
        }
    };
    match ty {
        Type::Bool => "boolean".into(),
        Type::Int(_) | Type::Bits { .. } => "integer".into(),
        Type::F32 | Type::F64 => "number".into(),
        Type::Char | Type::String { .. } | Type::Bytes { .. } => "string".into(),
        Type::Sequence { element, .. } | Type::Array { element, .. } if is_view => {
            let plain = spell(model, ty, false);
            format!("{plain}|yaga.SequenceView<{}>", spell(model, element, true))
        }
        Type::Sequence { element, .. } | Type::Array { element, .. } => inner(element) + "[]",
        Type::Map { key, value, .. } => format!("table<{}, {}>", inner(key), inner(value)),
        Type::Optional(ty) => spell(model, ty, is_view) + "|nil",
        Type::Iterator(ty) => format!("(fun(): {})", inner(ty)),
        Type::Boxed(ty) => spell(model, ty, is_view),
        Type::Any | Type::Object | Type::Rust(_) => "any".into(),
        Type::Named(id) => model.full_names(*id, LUA).join("."),
    }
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
    nodes: Vec<Value>,
}

impl Stub<'_> {
    fn ty(&self, ty: &Type) -> String {
        spell(self.model, ty, false)
    }

    /// `table` is the expression for the table that holds it.
    fn item(&mut self, id: ItemId, table: &str) {
        let (model, item) = (self.model, &self.model[id]);
        let (decl, path) = (&item.decl, format!("{table}.{}", item.decl.name.lua));
        match &item.kind {
            ItemKind::Const { ty, .. } => self.value(decl, &path, &self.ty(ty)),
            ItemKind::Variable(it) => self.value(decl, &path, &spell(model, &it.ty, true)),
            ItemKind::Typedef(ty) => self.value(decl, &path, &self.ty(ty)),
            ItemKind::Function(it) => self.function(decl, &path, &it.callable),
            ItemKind::Callback(it) => {
                let results = outline::results(it).into_iter();
                let results: Vec<_> = results.map(|it| self.ty(it.1)).collect();
                // The result of a `void` one is ignored, so it may be anything.
                let result = if results.is_empty() {
                    "any".into()
                } else {
                    results.join(", ")
                };
                self.alias(id, self.signature(&outline::arguments(it), &result));
            }
            ItemKind::Enum(it) if it.strings => {
                let values = outline::values(&item.kind).into_iter();
                let values: Vec<_> = values.map(|it| string(&it.0.name.script)).collect();
                self.alias(id, values.join("|"));
            }
            ItemKind::DataEnum(it) if it.untagged => {
                let fields = it.variants.iter().flat_map(|it| &it.fields);
                self.alias(
                    id,
                    distinct(fields.map(|it| self.ty(&it.ty)).collect()).join("|"),
                );
            }
            _ => self.class(id, &path),
        }
    }

    fn alias(&mut self, id: ItemId, ty: String) {
        let (name, doc) = (
            self.ty(&Type::Named(id)),
            comment(&notes(&self.model[id].decl)),
        );
        self.nodes.push(context! { kind => "alias", name, ty, doc });
    }

    fn value(&mut self, decl: &Decl, path: &str, ty: &str) {
        let (doc, deprecated) = (comment(&notes(decl)), decl.deprecated.is_some());
        self.nodes
            .push(context! { kind => "value", doc, deprecated, path, ty });
    }

    /// Each argument's name, its name in an annotation, and its type.
    fn params(&self, arguments: &[Argument<'_>]) -> Vec<[String; 3]> {
        let is_taken = |name: &str| arguments.iter().any(|it| it.decl.name.lua == name);
        let params = arguments.iter().map(|it| {
            let name = match it.decl.name.lua.as_str() {
                _ if it.is_rest => "...".into(),
                "self" => free_name("self", is_taken),
                name => name.into(),
            };
            let marked = format!("{name}{}", if it.is_optional { "?" } else { "" });
            [name, marked, self.ty(it.ty)]
        });
        params.collect()
    }

    fn signature(&self, arguments: &[Argument<'_>], result: &str) -> String {
        let params = self.params(arguments).into_iter();
        let params: Vec<_> = params
            .map(|[_, name, ty]| format!("{name}: {ty}"))
            .collect();
        format!("fun({}): {result}", params.join(", "))
    }

    fn function(&mut self, decl: &Decl, path: &str, callable: &Callable) {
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
        self.define(decl, path, &notes, &arguments, results.collect());
    }

    fn define(
        &mut self,
        decl: &Decl,
        path: &str,
        notes: &[String],
        arguments: &[Argument<'_>],
        results: Vec<String>,
    ) {
        let params = self.params(arguments).into_iter();
        let params = params.map(|[name, marked, ty]| context! { name, marked, ty });
        self.nodes.push(context! {
            kind => "function",
            doc => comment(notes),
            deprecated => decl.deprecated.is_some(),
            params => Value::from_iter(params),
            path, results,
        });
    }

    fn field(&self, field: &Field, ty: String) -> Value {
        let mut notes = notes(&field.decl);
        notes.extend(field.readonly.then(|| "Read-only.".to_owned()));
        context! { name => &field.decl.name.lua, doc => comment(&notes), ty }
    }

    fn class(&mut self, id: ItemId, path: &str) {
        let (model, item) = (self.model, &self.model[id]);
        let own = self.ty(&Type::Named(id));
        let plain = |name: &str, ty: &str| context! { name, ty };
        let fields = model.fields(id).into_iter();
        let mut fields: Vec<_> = fields
            .map(|it| self.field(it, spell(model, &it.ty, true)))
            .collect();
        let (mut calls, mut operators) = (Vec::new(), Vec::new());
        // A table may leave out any field of a struct, which only `@field` would require.
        let mut entries = Vec::new();
        match &item.kind {
            ItemKind::Struct(it) | ItemKind::Exception(it) if !it.opaque => {
                calls.push(self.signature(&outline::stored(&it.members.fields), &own));
                calls.push(format!("fun(fields: {own}): {own}"));
                entries = std::mem::take(&mut fields);
            }
            ItemKind::Class(it) => {
                let arguments = it
                    .constructor
                    .iter()
                    .map(|it| outline::arguments(&it.callable));
                calls.extend(arguments.map(|it| self.signature(&it, &own)));
            }
            ItemKind::Enum(_) | ItemKind::Bitmask(_) => {
                calls.push(format!("fun(value?: integer): {own}"));
                let values = outline::values(&item.kind);
                for (name, ty) in [("name", "string"), ("value", "integer")] {
                    let is_free = values.iter().all(|it| it.0.name.lua != name);
                    fields.extend(is_free.then(|| plain(name, ty)));
                }
            }
            ItemKind::DataEnum(it) => {
                fields = self.variant_fields(it);
                let mut methods = outline::methods(&it.members);
                methods.retain(|it| it.receiver != Receiver::Static);
                fields.extend(methods.into_iter().map(|it| self.method_field(it, &own)));
            }
            _ => {}
        }
        if let ItemKind::Bitmask(_) = item.kind {
            operators.extend(["band", "bor", "bxor"].map(|it| format!("{it}({own}): {own}")));
            operators.push(format!("bnot: {own}"));
            fields.push(plain(
                "contains",
                &format!("fun(self: {own}, other: {own}): boolean"),
            ));
        }
        for it in item.kind.members().into_iter().flat_map(outline::operators) {
            let operand = it.callable.params.first().map(|it| self.ty(&it.ty));
            let result = it.callable.result.as_ref().map(|it| self.ty(it));
            let (operand, result) = (operand.unwrap_or_default(), result.unwrap_or_default());
            match it.kind {
                OperatorKind::Add => operators.push(format!("add({operand}): {result}")),
                OperatorKind::Sub => operators.push(format!("sub({operand}): {result}")),
                OperatorKind::Mul => operators.push(format!("mul({operand}): {result}")),
                OperatorKind::Div => operators.push(format!("div({operand}): {result}")),
                OperatorKind::Rem => operators.push(format!("mod({operand}): {result}")),
                OperatorKind::Neg => operators.push(format!("unm: {result}")),
                OperatorKind::Index => fields.push(plain(&format!("[{operand}]"), &result)),
                // The server lets any values be compared.
                OperatorKind::Eq | OperatorKind::Lt | OperatorKind::Le => {}
            }
        }
        let bases = model
            .parents(id)
            .into_iter()
            .map(|it| self.ty(&Type::Named(it)));
        self.nodes.push(context! {
            kind => "class",
            doc => comment(&notes(&item.decl)),
            deprecated => item.decl.deprecated.is_some(),
            bases => Value::from_iter(bases),
            name => &own,
            // A union's constructors have the names of its values' fields.
            is_apart => matches!(item.kind, ItemKind::DataEnum(_)),
            path, fields, entries, calls, operators,
        });
        self.members(id, path, &own);
    }

    /// A method of a class that is apart from its table.
    fn method_field(&self, method: &Method, own: &str) -> Value {
        let (decl, callable) = (&method.decl, &method.callable);
        let params = self.params(&outline::arguments(callable)).into_iter();
        let params = String::from_iter(params.map(|[_, name, ty]| format!(", {name}: {ty}")));
        let results = Vec::from_iter(outline::results(callable).iter().map(|it| self.ty(it.1)));
        let colon = if results.is_empty() { "" } else { ": " };
        let ty = format!("fun(self: {own}{params}){colon}{}", results.join(", "));
        let doc = comment(&self.model.call_notes(decl, callable, LUA));
        context! { name => &decl.name.lua, doc, ty }
    }

    fn variant_fields(&self, choice: &DataEnum) -> Vec<Value> {
        let variants = sorted(&choice.variants, |it| &it.decl);
        let kinds: Vec<_> = variants
            .iter()
            .map(|it| string(&it.decl.name.script))
            .collect();
        let fields = outline::variant_fields(&choice.variants)
            .into_iter()
            .map(|group| {
                let types = group.iter().map(|it| self.ty(&it.ty));
                self.field(group[0], distinct(types.collect()).join("|"))
            });
        let kind = context! { name => "kind", ty => kinds.join("|") };
        [kind].into_iter().chain(fields).collect()
    }

    fn members(&mut self, id: ItemId, path: &str, own: &str) {
        let (model, kind) = (self.model, &self.model[id].kind);
        for (decl, _) in outline::values(kind) {
            self.value(decl, &format!("{path}.{}", decl.name.lua), own);
        }
        if let ItemKind::DataEnum(it) = kind {
            for variant in sorted(&it.variants, |it| &it.decl) {
                let (decl, stored) = (&variant.decl, outline::stored(&variant.fields));
                let path = format!("{path}.{}", decl.name.lua);
                if stored.is_empty() {
                    self.value(decl, &path, own);
                } else {
                    self.define(decl, &path, &notes(decl), &stored, vec![own.to_owned()]);
                }
            }
        }
        if matches!(kind, ItemKind::Class(_) | ItemKind::Interface(_)) {
            self.nodes
                .push(context! { kind => "extend", path, name => own });
        }
        if let ItemKind::Class(class) = kind
            && let Some(it) = &class.constructor
        {
            self.function(&it.decl, &format!("{path}:init"), &it.callable);
        }
        for it in kind.members().into_iter().flat_map(outline::methods) {
            let mark = if it.receiver == Receiver::Static {
                '.'
            } else if let ItemKind::DataEnum(_) = kind {
                continue;
            } else {
                ':'
            };
            self.function(
                &it.decl,
                &format!("{path}{mark}{}", it.decl.name.lua),
                &it.callable,
            );
        }
        for inner in model.inside(id) {
            self.item(inner, path);
        }
    }
}
