//! The types of an API as classes of lua-language-server.

use minijinja::{Value, context};

use super::{Form, Stub, TASK, comment, field_type, spell, string};
use crate::editor::notes::{argument_notes, field_notes, notes};
use crate::editor::outline::{self, LUA, distinct, sorted};
use crate::model::{
    Callable, DataEnum, Field, ItemId, ItemKind, Method, MethodRole, OperatorForm, OperatorKind,
    Receiver, Type,
};

impl Stub<'_> {
    fn field(&self, field: &Field, ty: String) -> Value {
        let mut notes = field_notes(field);
        notes.extend(field.readonly.then(|| "Read-only.".to_owned()));
        context! { name => &field.decl.name.lua, doc => comment(&notes), ty }
    }

    pub(super) fn class(&mut self, id: ItemId, path: &str) {
        let (model, item) = (self.model, &self.model[id]);
        let own = self.ty(&Type::Named(id));
        let plain = |name: &str, ty: &str| context! { name, ty };
        let fields = model.fields(id).into_iter();
        let mut fields: Vec<_> = fields
            .map(|it| self.field(it, field_type(model, it)))
            .collect();
        let (mut calls, mut operators) = (Vec::new(), Vec::new());
        // The fields of a struct that a table may leave out, which `@field` would require.
        let mut entries = Vec::new();
        match &item.kind {
            ItemKind::Struct(it) | ItemKind::Exception(it) if !it.opaque => {
                calls.push(self.signature(&outline::positional(it), Form::Accepted, &own));
                calls.push(format!("fun(fields: {own}): {own}"));
                for (field, written) in model
                    .fields(id)
                    .into_iter()
                    .zip(std::mem::take(&mut fields))
                {
                    if outline::is_required(it, field) {
                        fields.push(written);
                    } else {
                        entries.push(written);
                    }
                }
            }
            ItemKind::Class(it) => {
                let arguments = outline::constructors(it)
                    .into_iter()
                    .map(|it| outline::arguments(&it.callable));
                calls.extend(arguments.map(|it| self.signature(&it, Form::Accepted, &own)));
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
        self.operators(id, &mut operators, &mut fields);
        // A call of a value must not be taken for one of the constructor, so the table of such a
        // type is a subclass of its own.
        let call = model.with_role(id, MethodRole::Call).map(|it| &it.callable);
        let call = call
            .map(|it| self.signature(&outline::arguments(it), Form::Accepted, &self.results(it)));
        let holder = call.as_ref().map_or(path, |_| &self.instance).to_owned();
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
            holder => &holder,
            path, fields, entries, call, calls, operators,
        });
        self.members(id, path, &holder, &own);
    }

    /// Adds the `@operator` lines of a type, and the fields that stand for `[]`.
    fn operators(&self, id: ItemId, operators: &mut Vec<String>, fields: &mut Vec<Value>) {
        let model = self.model;
        let accepted = |ty: &Type| spell(model, ty, Form::Accepted);
        let mut indexes = Vec::new();
        for it in model[id]
            .kind
            .members()
            .into_iter()
            .flat_map(outline::operators)
        {
            let operand = it.callable.params.first().map(|it| accepted(&it.ty));
            let (operand, result) = (operand.unwrap_or_default(), self.results(&it.callable));
            // The server tries an operator with its operands either way round, so a reflected one is written the same.
            let name = match it.kind {
                // Lua has no `+=`.
                _ if it.form == OperatorForm::Assigning => continue,
                OperatorKind::Add => "add",
                OperatorKind::Sub => "sub",
                OperatorKind::Mul => "mul",
                OperatorKind::Div => "div",
                OperatorKind::Rem => "mod",
                OperatorKind::Neg => {
                    operators.push(format!("unm: {result}"));
                    continue;
                }
                OperatorKind::Index => {
                    indexes.push((operand, result));
                    continue;
                }
                // The server lets any values be compared.
                OperatorKind::Eq | OperatorKind::Lt | OperatorKind::Le => continue,
            };
            operators.push(format!("{name}({operand}): {result}"));
        }
        if let Some(assign) = model.with_role(id, MethodRole::Assign) {
            let [key, value] = [0, 1].map(|at| accepted(&assign.callable.params[at].ty));
            if indexes.iter().all(|it| it.0 != key) {
                indexes.push((key, value));
            }
        }
        fields.extend(
            indexes
                .into_iter()
                .map(|(key, ty)| context! { name => format!("[{key}]"), ty }),
        );
        if model.with_role(id, MethodRole::Length).is_some() {
            operators.push("len: integer".into());
        }
        operators.push("concat: string".into());
        *operators = distinct(std::mem::take(operators));
    }

    fn results(&self, callable: &Callable) -> String {
        if callable.is_async {
            return TASK.into();
        }
        let results = outline::results(callable).into_iter();
        Vec::from_iter(results.map(|it| self.ty(it.1))).join(", ")
    }

    /// A method of a class that is apart from its table.
    fn method_field(&self, method: &Method, own: &str) -> Value {
        let (decl, callable) = (&method.decl, &method.callable);
        let params = self
            .params(&outline::arguments(callable), Form::Accepted)
            .into_iter();
        let params = String::from_iter(params.map(|[_, name, ty]| format!(", {name}: {ty}")));
        let results = self.results(callable);
        let colon = if results.is_empty() { "" } else { ": " };
        let ty = format!("fun(self: {own}{params}){colon}{results}");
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

    /// `path` is the type's table, and `holder` the table that declares the methods of its values.
    fn members(&mut self, id: ItemId, path: &str, holder: &str, own: &str) {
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
                    let notes = [notes(decl), argument_notes(&stored, LUA)].concat();
                    let params = self.params(&stored, Form::Accepted);
                    self.define(decl, &path, &notes, params, vec![own.to_owned()]);
                }
            }
        }
        if matches!(kind, ItemKind::Class(_) | ItemKind::Interface(_)) {
            self.nodes
                .push(context! { kind => "extend", path => holder, name => own });
        }
        if let ItemKind::Class(class) = kind {
            for it in outline::constructors(class) {
                self.function(
                    &it.decl,
                    &format!("{holder}:init"),
                    &it.callable,
                    Form::Accepted,
                );
            }
        }
        for it in kind.members().into_iter().flat_map(outline::methods) {
            let name = &it.decl.name.lua;
            let path = match (it.receiver, kind) {
                (Receiver::Static, _) => format!("{holder}.{name}"),
                (_, ItemKind::DataEnum(_)) => continue,
                _ => format!("{holder}:{name}"),
            };
            // The server gives an override the types of this method's parameters.
            let form = it.slot.map_or(Form::Accepted, |_| Form::Plain);
            self.function(&it.decl, &path, &it.callable, form);
        }
        for inner in model.inside(id) {
            self.item(inner, path);
        }
    }
}
