//! `.d.rhai` files, in the format and order of Rhai's own `Engine::definitions`.
//!
//! That format has no unions and no optional parameters. So a function is listed once for each
//! number of arguments, and a value of several types is `?`.

use std::collections::HashSet;

use minijinja::{Value, context};

use super::notes::{argument_notes, field_notes, hook_note, notes};
use super::outline::{self, Argument, RHAI, sorted};
use super::{Template, fixed};
use crate::backend::File;
use crate::model::{
    Callable, Decl, ItemId, ItemKind, Members, Method, MethodRole, Model, ModuleId, Operator,
    OperatorForm, OperatorKind, Receiver, Type,
};

/// How many `@rest` arguments are listed. Rhai matches no more than this in all.
const MOST_ARGUMENTS: usize = 16;

pub(super) fn files(model: &Model) -> Vec<File> {
    let template = Template::new(include_str!("templates/rhai.jinja"));
    let mut files = vec![fixed("yaga.d.rhai", include_str!("builtin/rhai.jinja"))];
    for &root in &model.roots {
        let (decl, mut nodes) = (&model[root].decl, Vec::new());
        Namespace::of(model, root).flatten(0, &mut nodes);
        let (name, nodes) = (&decl.name.rhai, Value::from(nodes));
        let values = |module: &str| context! { module, nodes => &nodes, doc => outline::lines(&notes(decl)) };
        files.push(template.render(format!("{name}.d.rhai"), values(name)));
        if model[root].is_global {
            files.push(template.render(format!("{name}.static.d.rhai"), values("static")));
        }
    }
    // A kind of script has a file of its own, since its names are globals only in such a script.
    for (index, item) in model.items.iter().enumerate() {
        if let ItemKind::Script(members) = &item.kind {
            let (name, mut nodes) = (model.full_names(ItemId(index), RHAI).join("."), Vec::new());
            Namespace::of_script(model, members).flatten(0, &mut nodes);
            let values =
                context! { module => "static", nodes, doc => outline::lines(&notes(&item.decl)) };
            files.push(template.render(format!("{name}.static.d.rhai"), values));
        }
    }
    files.sort_by(|a, b| a.name.cmp(&b.name));
    files
}

pub(super) fn spell(model: &Model, ty: &Type) -> String {
    match ty {
        Type::Bool => "bool".into(),
        Type::Int(_) | Type::Bits { .. } => "int".into(),
        Type::F32 | Type::F64 => "float".into(),
        Type::Char | Type::String { .. } | Type::Path => "string".into(),
        Type::Bytes { .. } => "blob".into(),
        Type::Range(end) if matches!(end.unlimited(), Type::Int(_)) => "Range<int>".into(),
        Type::Sequence { .. }
        | Type::Array { .. }
        | Type::Set { .. }
        | Type::Buffer { .. }
        | Type::Tuple(_)
        | Type::Range(_) => "array".into(),
        Type::Map { .. } => "map".into(),
        Type::Iterator(ty) => format!("Iterator<{}>", spell(model, ty)),
        Type::Boxed(ty) | Type::Limited { number: ty, .. } => spell(model, ty),
        Type::Optional(_) | Type::Any | Type::Object | Type::Rust(_) => "?".into(),
        Type::Named(id) => match &model[*id].kind {
            ItemKind::Callback(_) => "Fn".into(),
            ItemKind::Struct(it) if it.plain => "map".into(),
            ItemKind::Enum(it) if it.strings => "string".into(),
            ItemKind::DataEnum(it) if it.untagged => "?".into(),
            _ => model[*id].decl.name.rhai.clone(),
        },
    }
}

/// Several results are one array.
pub(super) fn result(model: &Model, callable: &Callable) -> String {
    match outline::results(callable)[..] {
        _ if callable.is_async => "Task".into(),
        [] => "()".into(),
        [(_, ty)] => spell(model, ty),
        _ => "array".into(),
    }
}

/// The methods whose names no subclass has taken. Their names are then added to `taken`.
fn unhidden<'m>(members: &'m Members, taken: &mut HashSet<&'m String>) -> Vec<&'m Method> {
    let mut all = outline::methods(members);
    all.retain(|it| !taken.contains(&it.decl.name.rhai));
    taken.extend(all.iter().map(|it| &it.decl.name.rhai));
    all
}

#[derive(Clone)]
struct Function {
    /// As Rhai registers it: `heal`, `get$hp` or `+`.
    name: String,
    /// Each is `name: type`.
    params: Vec<String>,
    result: String,
    notes: Vec<String>,
}

struct Namespace<'a> {
    model: &'a Model,
    modules: Vec<(&'a Decl, Namespace<'a>)>,
    constants: Vec<(&'a Decl, String)>,
    functions: Vec<Function>,
}

impl<'a> Namespace<'a> {
    fn new(model: &'a Model) -> Self {
        Self {
            model,
            modules: Vec::new(),
            constants: Vec::new(),
            functions: Vec::new(),
        }
    }

    fn of(model: &'a Model, module: ModuleId) -> Self {
        let mut this = Self::new(model);
        for &child in &model[module].children {
            this.modules
                .push((&model[child].decl, Self::of(model, child)));
        }
        for id in model.contents(module) {
            this.item(id);
        }
        let mut types = model[module].items.clone();
        types.sort_by_cached_key(|&it| model.local_names(it, RHAI));
        for id in types
            .into_iter()
            .filter(|&it| model.has_value(it) && !model.is_plain_struct(it))
        {
            this.members(id);
        }
        this
    }

    fn of_script(model: &'a Model, members: &'a Members) -> Self {
        let mut this = Self::new(model);
        let variables = members
            .fields
            .iter()
            .map(|it| (&it.decl, spell(model, &it.ty)));
        this.constants.extend(variables);
        for it in &members.methods {
            let (call, mut notes) = (&it.callable, model.call_notes(&it.decl, &it.callable, RHAI));
            notes.push(hook_note(call));
            this.overloads(
                &it.decl.name.rhai,
                None,
                &outline::arguments(call),
                &result(model, call),
                &notes,
            );
        }
        this
    }

    fn add(&mut self, name: &str, params: &[String], result: &str, notes: &[String]) {
        self.functions.push(Function {
            name: name.into(),
            params: params.to_vec(),
            result: result.into(),
            notes: notes.to_vec(),
        });
    }

    fn overloads(
        &mut self,
        name: &str,
        this: Option<&str>,
        arguments: &[Argument<'_>],
        result: &str,
        notes: &[String],
    ) {
        let mut params: Vec<_> = this.iter().map(|it| format!("_: {it}")).collect();
        for it in arguments {
            let (param, ty) = (&it.decl.name.rhai, spell(self.model, it.ty));
            // Calls with some fields of a wide struct would fill the file.
            if it.is_optional && params.len() <= MOST_ARGUMENTS {
                self.add(name, &params, result, notes);
            }
            if !it.is_rest {
                params.push(format!("{param}: {ty}"));
                continue;
            }
            for index in 1..=MOST_ARGUMENTS.saturating_sub(params.len()) {
                self.add(name, &params, result, notes);
                params.push(format!("{param}_{index}: {ty}"));
            }
        }
        self.add(name, &params, result, notes);
    }

    fn function(&mut self, decl: &Decl, this: Option<&str>, callable: &Callable) {
        self.function_named(&decl.name.rhai, decl, this, callable);
    }

    fn function_named(&mut self, name: &str, decl: &Decl, this: Option<&str>, callable: &Callable) {
        let mut notes = self.model.call_notes(decl, callable, RHAI);
        if callable.params.iter().any(|it| it.in_place) {
            notes.push("To be changed, an array must be a field or a `buffer`.".into());
        }
        let (arguments, result) = (outline::arguments(callable), result(self.model, callable));
        self.overloads(name, this, &arguments, &result, &notes);
    }

    fn item(&mut self, id: ItemId) {
        let model = self.model;
        let decl = &model[id].decl;
        match &model[id].kind {
            ItemKind::Const { ty, .. } => self.constants.push((decl, spell(model, ty))),
            ItemKind::Function(it) => self.function(decl, None, &it.callable),
            ItemKind::Variable(it) => {
                let (ty, notes) = (spell(model, &it.ty), field_notes(it));
                self.add(&decl.name.rhai, &[], &ty, &notes);
                if !it.readonly {
                    let setter = format!("set_{}", decl.name.script);
                    self.add(&setter, &[format!("value: {ty}")], "()", &notes);
                }
            }
            ItemKind::Typedef(Type::Named(target)) => self.ty(decl, *target, false),
            _ if model.has_value(id) => self.ty(decl, id, true),
            _ => {}
        }
    }

    /// A type is a constant, a function and a namespace. An alias can lead back to what holds it,
    /// so it leaves out what is declared inside.
    fn ty(&mut self, decl: &'a Decl, id: ItemId, with_inside: bool) {
        let (model, name) = (self.model, &decl.name.rhai);
        let (kind, own, doc) = (&model[id].kind, spell(model, &Type::Named(id)), notes(decl));
        let mut inner = Self::new(model);
        self.constants.push((decl, "?".into()));
        match kind {
            ItemKind::Struct(it) | ItemKind::Exception(it) if !it.opaque => {
                self.overloads(name, None, &outline::positional(it), &own, &doc);
                self.add(name, &["fields: map".into()], &own, &doc);
            }
            ItemKind::Class(class) => {
                for it in outline::constructors(class) {
                    let notes =
                        [doc.clone(), model.call_notes(&it.decl, &it.callable, RHAI)].concat();
                    let arguments = outline::arguments(&it.callable);
                    self.overloads(name, None, &arguments, &own, &notes);
                    inner.overloads("create", None, &arguments, &own, &notes);
                }
            }
            ItemKind::Enum(_) | ItemKind::Bitmask(_) => {
                self.add(name, &[], &own, &doc);
                self.add(name, &["value: int".into()], &own, &doc);
                let values = outline::values(kind).into_iter();
                inner.constants.extend(values.map(|it| (it.0, own.clone())));
            }
            ItemKind::DataEnum(it) => {
                for variant in sorted(&it.variants, |it| &it.decl) {
                    let (decl, stored) = (&variant.decl, outline::stored(&variant.fields));
                    let notes = [notes(decl), argument_notes(&stored, RHAI)].concat();
                    inner.overloads(&decl.name.rhai, None, &stored, &own, &notes);
                    inner
                        .constants
                        .extend(stored.is_empty().then(|| (decl, own.clone())));
                }
            }
            _ => {}
        }
        if matches!(kind, ItemKind::Class(_) | ItemKind::Interface(_)) {
            let params = ["name: string".into(), "members: map".into()];
            inner.add("extend", &params, "?", &["Makes a subclass.".into()]);
        }
        let mut seen = HashSet::new();
        let members = self
            .sources(id)
            .into_iter()
            .filter_map(|it| model[it].kind.members());
        for it in members.flat_map(|it| unhidden(it, &mut seen)) {
            if it.receiver == Receiver::Static {
                inner.function(&it.decl, None, &it.callable);
            }
        }
        for nested in model.inside(id).into_iter().filter(|_| with_inside) {
            inner.item(nested);
        }
        if !(inner.constants.is_empty() && inner.functions.is_empty()) {
            self.modules.push((decl, inner));
        }
    }

    /// A type, and those whose members it has.
    fn sources(&self, id: ItemId) -> Vec<ItemId> {
        match self.model[id].kind {
            ItemKind::Struct(_) => vec![id],
            _ => [vec![id], self.model.lineage(id)].concat(),
        }
    }

    /// What values of a type have. Rhai knows no inheritance, so inherited members are repeated.
    fn members(&mut self, id: ItemId) {
        let (model, kind) = (self.model, &self.model[id].kind);
        let own = spell(model, &Type::Named(id));
        let this = [format!("_: {own}")];
        let (mut seen, mut kinds) = (HashSet::new(), HashSet::new());
        for members in self
            .sources(id)
            .into_iter()
            .filter_map(|it| model[it].kind.members())
        {
            for it in members
                .fields
                .iter()
                .filter(|it| seen.insert(&it.decl.name.rhai))
            {
                let (name, ty, notes) = (&it.decl.name.rhai, spell(model, &it.ty), field_notes(it));
                self.add(&format!("get${name}"), &this, &ty, &notes);
                if !it.readonly {
                    let params = [this[0].clone(), format!("value: {ty}")];
                    self.add(&format!("set${name}"), &params, "()", &notes);
                }
            }
            for it in unhidden(members, &mut seen) {
                if it.receiver != Receiver::Static {
                    self.function(&it.decl, Some(&own), &it.callable);
                }
            }
            for it in members
                .operators
                .iter()
                .filter(|it| !kinds.contains(&(it.kind, it.form)))
            {
                self.operator(it, &own);
            }
            kinds.extend(members.operators.iter().map(|it| (it.kind, it.form)));
        }
        self.roles(id, &own);
        let pair = [this[0].clone(), format!("other: {own}")];
        if let ItemKind::Struct(_)
        | ItemKind::DataEnum(_)
        | ItemKind::Enum(_)
        | ItemKind::Bitmask(_) = kind
        {
            self.add("==", &pair, "bool", &[]);
            self.add("!=", &pair, "bool", &[]);
        }
        if let ItemKind::Enum(_) | ItemKind::Bitmask(_) = kind {
            self.add("get$name", &this, "string", &[]);
            self.add("get$value", &this, "int", &[]);
        }
        if let ItemKind::Bitmask(_) = kind {
            self.add("contains", &pair, "bool", &[]);
            for symbol in ["&", "^", "|"] {
                self.add(symbol, &pair, &own, &[]);
            }
        }
        if let ItemKind::DataEnum(it) = kind {
            self.add("get$kind", &this, "string", &[]);
            for group in outline::variant_fields(&it.variants) {
                let types =
                    outline::distinct(group.iter().map(|it| spell(model, &it.ty)).collect());
                let (decl, ty) = (
                    &group[0].decl,
                    if types.len() == 1 { &types[0] } else { "?" },
                );
                self.add(&format!("get${}", decl.name.rhai), &this, ty, &notes(decl));
            }
        }
    }

    fn operator(&mut self, operator: &Operator, own: &str) {
        let (call, symbol) = (&operator.callable, outline::symbol(operator.kind));
        let (arguments, result) = (outline::arguments(call), result(self.model, call));
        let (notes, assignment) = (notes(&operator.decl), format!("{symbol}="));
        let names: &[&str] = match (operator.form, operator.kind) {
            (OperatorForm::Reflected, _) => {
                let params = [spell(self.model, arguments[0].ty), own.to_owned()];
                return self.add(
                    symbol,
                    &params.map(|it| format!("_: {it}")),
                    &result,
                    &notes,
                );
            }
            (OperatorForm::Assigning, _) => &[&assignment],
            (_, OperatorKind::Index) => &["index$get$"],
            (_, OperatorKind::Eq) => &["==", "!="],
            (_, OperatorKind::Lt) => &["<", ">", "<=", ">="],
            (_, OperatorKind::Le) => &["<=", ">="],
            _ => &[symbol],
        };
        for name in names {
            self.overloads(name, Some(own), &arguments, &result, &notes);
        }
    }

    /// Methods with roles also have the names that Rhai's own types use.
    fn roles(&mut self, id: ItemId, own: &str) {
        let model = self.model;
        for (role, name) in [
            (MethodRole::Length, "len"),
            (MethodRole::Length, "get$len"),
            (MethodRole::Contains, "contains"),
            (MethodRole::Assign, "index$set$"),
            (MethodRole::Call, "call"),
        ] {
            if let Some(it) = model.with_role(id, role) {
                self.function_named(name, &it.decl, Some(own), &it.callable);
            }
        }
        if model.with_role(id, MethodRole::Length).is_some() {
            for name in ["is_empty", "get$is_empty"] {
                self.add(name, &[format!("_: {own}")], "bool", &[]);
            }
        }
    }

    /// Namespaces, then constants, then functions.
    fn flatten(mut self, depth: usize, nodes: &mut Vec<Value>) {
        let indent = "    ".repeat(depth);
        self.modules.sort_by_key(|it| &it.0.name.rhai);
        for (decl, inner) in self.modules {
            let (name, doc) = (&decl.name.rhai, outline::lines(&notes(decl)));
            nodes.push(context! { kind => "module", indent => &indent, name, doc });
            inner.flatten(depth + 1, nodes);
            nodes.push(context! { kind => "end", indent => &indent });
        }
        self.constants.sort_by_key(|it| &it.0.name.rhai);
        for (decl, ty) in self.constants {
            let (name, doc) = (&decl.name.rhai, outline::lines(&notes(decl)));
            nodes.push(context! { kind => "const", indent => &indent, name, ty, doc });
        }
        // Rhai writes `op` for whatever cannot name a function, and `call` is a keyword.
        let is_operator = |name: &str| name == "call" || !name.contains(char::is_alphabetic);
        let types = |it: &Function| -> Vec<String> {
            let types = it.params.iter().filter_map(|it| it.rsplit(' ').next());
            types.map(str::to_owned).collect()
        };
        // Rhai keeps one function for each name and list of types.
        let mut seen = HashSet::new();
        self.functions
            .retain(|it| seen.insert((it.name.clone(), types(it))));
        for it in self.functions.iter_mut().filter(|it| is_operator(&it.name)) {
            it.params = types(it).iter().map(|it| format!("_: {it}")).collect();
        }
        let key = |it: &Function| {
            (
                it.name.clone(),
                it.params.len(),
                it.params.concat() + &it.result,
            )
        };
        self.functions.sort_by_cached_key(key);
        nodes.extend(self.functions.into_iter().map(|mut it| {
            if is_operator(&it.name) {
                it.params = types(&it);
            }
            let name = match it.name.split_once('$') {
                Some((verb @ ("get" | "set"), field)) => format!("{verb} {field}"),
                _ => it.name,
            };
            context! {
                kind => if is_operator(&name) { "op" } else { "fn" },
                indent => &indent,
                params => it.params,
                result => it.result,
                doc => outline::lines(&it.notes),
                name,
            }
        }));
    }
}
