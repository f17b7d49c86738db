//! `.pyi` files.

mod class;
mod hooks;
mod names;
mod overloads;
mod special;
mod stand_ins;
mod types;
mod variants;

use std::collections::{BTreeSet, HashSet};

use minijinja::{Value, context};

use self::names::Names;
use self::types::Form;
#[cfg(feature = "cli")]
pub(super) use self::types::string;
use super::notes::{field_notes, notes};
use super::outline::{self, Argument, PYTHON, free_name};
use super::{Template, fixed};
use crate::backend::File;
use crate::model::{Callable, Decl, ItemId, ItemKind, Model, ModuleId, Type};

const WIDTH: usize = 88;

/// With `as_packages`, each top-level module is a package that needs no other stubs.
pub(super) fn files(model: &Model, as_packages: bool) -> Vec<File> {
    let template = Template::new(include_str!("../templates/python.jinja"));
    let stand_ins = stand_ins::names(model);
    let roots = model.roots.iter().map(|&it| PYTHON(&model[it].decl.name));
    let roots: HashSet<_> = roots.collect();
    let yaga = |name: &str| fixed(name, include_str!("../builtin/python.jinja"));
    let mut files = Vec::from_iter((!as_packages).then(|| yaga("yaga.pyi")));
    let mut globals = Vec::new();
    for module in model.sorted_modules() {
        let mut stub = Stub {
            model,
            names: Names::new(model, module, &stand_ins, &roots),
            nodes: Vec::new(),
            depth: 0,
            unchecked: BTreeSet::new(),
        };
        let path = model.module_names(module, PYTHON).join("/");
        let is_wheel = as_packages && model.roots.contains(&module);
        if as_packages {
            stub.names.package = path.split('/').next().map(str::to_owned);
        }
        if is_wheel {
            files.push(yaga(&format!("{path}/yaga.pyi")));
            files.push(fixed(&format!("{path}/py.typed"), "# {{ banner }}\n"));
        }
        let is_package = is_wheel || !model[module].children.is_empty();
        let tail = if is_package { "/__init__" } else { "" };
        files.push(template.render(format!("{path}{tail}.pyi"), stub.module(module)));
        if model[module].is_global {
            let items = model.contents(module).into_iter();
            // A variable keeps its prefix, since Python does not show when a global is used.
            let is_variable = |it: ItemId| matches!(model[it].kind, ItemKind::Variable(_));
            let items = items.filter(|&it| model.has_value(it) && !is_variable(it));
            let modules = model.submodules(module).into_iter();
            let decls = items.map(|it| &model[it].decl);
            let names = decls.chain(modules.map(|it| &model[it].decl));
            let names = names.map(|it| &it.name.python);
            let imports = names.map(|it| format!("from {path} import {it} as {it}"));
            globals.extend(outline::distinct(imports.collect()));
        }
    }
    if !globals.is_empty() && !as_packages {
        // Pyright reads extra builtins from a file of this name.
        files.push(template.render("__builtins__.pyi", context! { imports => globals }));
    }
    files
}

/// One file in the making.
struct Stub<'a> {
    model: &'a Model,
    names: Names<'a>,
    /// Classes, functions and variables, each with its indent.
    nodes: Vec<Value>,
    depth: usize,
    /// mypy's codes for what an API may do and a Python class may not, such as hide a base's member.
    unchecked: BTreeSet<&'static str>,
}

/// A `def`.
#[derive(Default)]
struct Def {
    decorators: Vec<String>,
    name: String,
    params: Vec<String>,
    result: String,
    notes: Vec<String>,
}

impl Stub<'_> {
    fn module(mut self, module: ModuleId) -> Value {
        let model = self.model;
        self.items(&model.contents(module));
        let items = model[module].items.iter().copied();
        let mut structs: Vec<_> = items
            .filter(|it| self.names.stand_ins.contains_key(it))
            .collect();
        structs.sort_by_key(|it| &self.names.stand_ins[it].dict);
        for &id in &structs {
            self.data(id);
            self.dict(id);
            self.any_form(id);
        }
        for (name, path) in std::mem::take(&mut self.names.aliases) {
            let alias = self.names.typing("TypeAlias");
            self.variable(format!("{name}: {alias} = {path}"), &[]);
        }
        let mut imports = self.names.imports();
        let children = model.submodules(module).into_iter();
        let children = children.map(|it| &model[it].decl.name.python);
        imports.extend(children.map(|it| format!("from . import {it} as {it}")));
        let is_wheel = self.names.package.is_some() && model.roots.contains(&module);
        if is_wheel && !names::declared(model, module).contains("yaga") {
            imports.push("from . import yaga as yaga".into());
        }
        context! {
            doc => docstring(&notes(&model[module].decl)),
            has_unused_alias => structs.iter().any(|it| !self.names.used.contains(it)),
            imports,
            nodes => self.nodes,
            unchecked => Value::from_iter(self.unchecked),
        }
    }

    fn items(&mut self, items: &[ItemId]) {
        let model = self.model;
        for namesakes in
            items.chunk_by(|&a, &b| model[a].decl.name.script == model[b].decl.name.script)
        {
            let mut functions = Vec::new();
            for &id in namesakes {
                if let ItemKind::Function(it) = &model[id].kind {
                    let def = self.function(&model[id].decl, &it.callable, None, Form::Accepted);
                    functions.push((&it.callable, def));
                } else {
                    self.item(id);
                }
            }
            self.overloaded(functions);
        }
    }

    /// Anything but a function.
    fn item(&mut self, id: ItemId) {
        let model = self.model;
        let (decl, name) = (&model[id].decl, &model[id].decl.name.python);
        match &model[id].kind {
            ItemKind::Const { ty, value } => {
                // A `float` has other digits in Python, and a string enum's type lists its values.
                let is_shown = !matches!(ty, Type::F32 | Type::Named(_));
                let (last, ty) = (self.names.typing("Final"), self.names.ty(ty, Form::Plain));
                let value = types::literal(model, value).filter(|_| is_shown);
                let value = value.map(|it| format!(" = {it}")).unwrap_or_default();
                self.variable(format!("{name}: {last}[{ty}]{value}"), &notes(decl));
            }
            ItemKind::Variable(field) if field.readonly => {
                let ty = self.names.ty(&field.ty, Form::of_field(field));
                let last = self.names.typing("Final");
                self.variable(format!("{name}: {last}[{ty}]"), &field_notes(field));
            }
            ItemKind::Variable(field) => {
                let forms = [(&field.ty, Form::of_field(field)), (&field.ty, Form::Plain)];
                let ty = self.names.union(forms);
                self.variable(format!("{name}: {ty}"), &field_notes(field));
            }
            ItemKind::Typedef(ty) => {
                let (alias, ty) = (
                    self.names.typing("TypeAlias"),
                    self.names.ty(ty, Form::Plain),
                );
                self.variable(format!("{name}: {alias} = {ty}"), &notes(decl));
            }
            ItemKind::Function(_) => {}
            ItemKind::Script(it) => self.script_kind(id, it),
            ItemKind::Callback(it) => self.callback(id, it),
            _ if model.has_value(id) => self.class(id),
            _ => {}
        }
    }

    fn function(&mut self, decl: &Decl, call: &Callable, this: Option<&str>, form: Form) -> Def {
        Def {
            decorators: self.deprecation(decl),
            name: decl.name.python.clone(),
            params: self.params(this, &outline::arguments(call), form),
            result: if call.chains {
                self.names.qualified("typing_extensions", "Self")
            } else if call.is_async {
                self.names.yaga("Task")
            } else {
                self.result(call, Form::Plain)
            },
            notes: self.model.call_notes(decl, call, PYTHON),
        }
    }

    fn params(
        &mut self,
        this: Option<&str>,
        arguments: &[Argument<'_>],
        form: Form,
    ) -> Vec<String> {
        let mut params = Vec::new();
        if let Some(this) = this {
            let is_taken = |name: &str| arguments.iter().any(|it| it.decl.name.python == name);
            params.push(free_name(this, is_taken));
            params.extend(is_taken(this).then(|| "/".to_owned()));
        }
        let mut has_star = false;
        for it in arguments {
            params.extend((it.is_keyword && !has_star).then(|| "*".to_owned()));
            has_star |= it.is_keyword || it.is_rest;
            let star = if it.is_rest { "*" } else { "" };
            let ty = if it.is_in_place && form == Form::Accepted {
                self.names.in_place(it.ty)
            } else {
                self.names.ty(it.ty, form)
            };
            let head = format!("{star}{}: {ty}", it.decl.name.python);
            params.push(
                match it
                    .default
                    .as_ref()
                    .and_then(|it| types::literal(self.model, it))
                {
                    Some(value) => format!("{head} = {value}"),
                    None if it.is_optional => format!("{head} = ..."),
                    None => head,
                },
            );
        }
        params
    }

    fn result(&mut self, callable: &Callable, form: Form) -> String {
        let results = outline::results(callable).into_iter();
        let types = results.map(|(_, ty)| {
            // A script also calls callbacks, and could not compute with a `SupportsIndex`.
            let mut layers = ty.walk(|it| matches!(it, Type::Optional(_) | Type::Limited { .. }));
            let is_number = layers.any(Type::is_number);
            self.names
                .ty(ty, if is_number { Form::Plain } else { form })
        });
        let types: Vec<_> = types.collect();
        match &types[..] {
            [] => "None".into(),
            [only] => only.clone(),
            _ => format!("{}[{}]", self.names.builtin("tuple"), types.join(", ")),
        }
    }

    fn deprecation(&mut self, decl: &Decl) -> Vec<String> {
        let decorators = decl.deprecated.iter().map(|advice| {
            let decorator = self.names.qualified("typing_extensions", "deprecated");
            format!("{decorator}({})", types::string(advice))
        });
        decorators.collect()
    }

    /// A protocol, which unlike `Callable` can have a name, docs, and itself as a parameter.
    fn callback(&mut self, id: ItemId, callable: &Callable) {
        let decl = &self.model[id].decl;
        let decorators = vec![self.names.typing("type_check_only")];
        let bases = vec![self.names.typing("Protocol")];
        let notes = self.model.call_notes(decl, callable, PYTHON);
        let name = &decl.name.python;
        self.body(decorators, name, bases, &notes, HashSet::new(), |stub| {
            let def = stub.implemented("__call__", callable);
            stub.def(def);
        });
    }

    /// The method of a protocol that stands for a script's own function.
    fn implemented(&mut self, name: &str, callable: &Callable) -> Def {
        let arguments = outline::arguments(callable);
        let mut params = self.params(Some("self"), &arguments, Form::Plain);
        // A script's function may name its parameters as it likes.
        make_positional(&mut params);
        let result = if outline::results(callable).is_empty() {
            self.names.builtin("object")
        } else {
            self.result(callable, Form::Accepted)
        };
        Def {
            name: name.into(),
            params,
            result,
            ..Def::default()
        }
    }

    /// Writes a class, whose `members` hide other names while `fill` writes them.
    fn body(
        &mut self,
        decorators: Vec<String>,
        name: &str,
        bases: Vec<String>,
        notes: &[String],
        members: HashSet<String>,
        fill: impl FnOnce(&mut Self),
    ) {
        let at = self.nodes.len();
        self.nodes.push(Value::UNDEFINED);
        let outer = std::mem::replace(&mut self.names.members, members);
        self.depth += 1;
        fill(self);
        self.depth -= 1;
        self.names.members = outer;
        self.nodes[at] = context! {
            kind => "class",
            indent => self.indent(),
            doc => docstring(notes),
            is_empty => self.nodes.len() == at + 1,
            decorators, name, bases,
        };
    }

    fn def(&mut self, def: Def) {
        let (indent, params) = (self.indent(), def.params.join(", "));
        let line = format!("{indent}def {}({params}) -> {}: ...", def.name, def.result);
        self.nodes.push(context! {
            kind => "def",
            wraps => line.len() > WIDTH && !def.params.is_empty(),
            doc => docstring(&def.notes),
            decorators => def.decorators,
            name => def.name,
            params => def.params,
            result => def.result,
            indent,
        });
    }

    fn variable(&mut self, text: String, notes: &[String]) {
        let (indent, doc) = (self.indent(), docstring(notes));
        self.nodes
            .push(context! { kind => "variable", indent, text, doc });
    }

    fn indent(&self) -> String {
        "    ".repeat(self.depth)
    }

    fn own_type(&mut self, id: ItemId) -> String {
        self.names.ty(&Type::Named(id), Form::Plain)
    }
}

/// Makes every parameter positional-only.
fn make_positional(params: &mut Vec<String>) {
    params.retain(|it| it != "/" && it != "*");
    let rest = params.iter().position(|it| it.starts_with('*'));
    params.insert(rest.unwrap_or(params.len()), "/".into());
}

/// The lines of a docstring, with its quotes.
fn docstring(notes: &[String]) -> Vec<String> {
    let mut lines = outline::lines(notes);
    for line in &mut lines {
        let is_risky = line.contains("\"\"") || line.starts_with('"') || line.ends_with('"');
        let chars = line.chars().map(|it| match it {
            '\\' => "\\\\".into(),
            '"' if is_risky => "\\\"".into(),
            _ if outline::is_visible(it) => it.into(),
            _ => types::escape(it),
        });
        *line = chars.collect::<String>();
    }
    match &mut lines[..] {
        [] => {}
        [only] => *only = format!("\"\"\"{only}\"\"\""),
        [first, ..] => {
            first.insert_str(0, "\"\"\"");
            lines.push("\"\"\"".into());
        }
    }
    lines
}
