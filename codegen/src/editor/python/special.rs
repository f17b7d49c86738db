//! The special methods of a class in a `.pyi` file: operators, roles and unpacking.

use super::class::form_of;
use super::types::{Form, string};
use super::{Def, Stub, make_positional};
use crate::editor::notes::notes;
use crate::editor::outline::{self, Argument, distinct};
use crate::model::{
    ItemId, ItemKind, Members, Method, MethodRole, Model, Operator, OperatorForm, OperatorKind,
};

impl Stub<'_> {
    pub(super) fn operators(&mut self, members: &Members) {
        let operators = outline::operators(members);
        let declares = |kind| operators.iter().any(|it| it.kind == kind);
        for overloads in operators.chunk_by(|a, b| (a.kind, a.form) == (b.kind, b.form)) {
            let (kind, form) = (overloads[0].kind, overloads[0].form);
            let stems: &[&str] = match kind {
                OperatorKind::Add => &["add"],
                OperatorKind::Sub => &["sub"],
                OperatorKind::Mul => &["mul"],
                OperatorKind::Div => &["truediv"],
                OperatorKind::Rem => &["mod"],
                OperatorKind::Neg => &["neg"],
                OperatorKind::Lt if !declares(OperatorKind::Le) => &["lt", "le"],
                OperatorKind::Lt => &["lt"],
                OperatorKind::Le => &["le"],
                OperatorKind::Index => &["getitem"],
                OperatorKind::Eq => {
                    let other = format!("other: {}", self.names.builtin("object"));
                    let result = self.names.builtin("bool");
                    self.def(Def {
                        notes: notes(&overloads[0].decl),
                        ..special("__eq__", &[&other, "/"], result)
                    });
                    continue;
                }
            };
            let mut overloads = overloads.to_vec();
            let is_plain = |it: &&&Operator| it.kind == kind && it.form == OperatorForm::Plain;
            let plain = Vec::from_iter(operators.iter().filter(is_plain).copied());
            let prefix = match form {
                OperatorForm::Plain => "",
                OperatorForm::Reflected => "r",
                OperatorForm::Assigning => {
                    // Python falls back to `+` for an operand that `+=` does not take. mypy does not.
                    let operand = |it: &Operator| it.callable.params[0].ty.clone();
                    let taken = Vec::from_iter(overloads.iter().map(|it| operand(it)));
                    overloads.extend(plain.iter().filter(|it| !taken.contains(&operand(it))));
                    "i"
                }
            };
            // mypy wants the forms of an operator to agree, and an API's need not.
            if form == OperatorForm::Reflected
                || (form == OperatorForm::Assigning && !plain.is_empty())
            {
                self.unchecked.insert("misc");
            }
            for stem in stems {
                self.overloads(&format!("__{prefix}{stem}__"), &overloads);
            }
        }
    }

    fn overloads(&mut self, name: &str, overloads: &[&Operator]) {
        for it in overloads {
            let mut def = self.function(&it.decl, &it.callable, Some("self"), Form::Accepted);
            def.name = name.into();
            make_positional(&mut def.params);
            if it.form == OperatorForm::Assigning {
                def.result = self.names.qualified("typing_extensions", "Self");
            }
            if overloads.len() > 1 {
                def.decorators.insert(0, self.names.typing("overload"));
                self.unchecked
                    .extend(["overload-cannot-match", "overload-overlap"]);
            }
            self.def(def);
        }
    }

    /// What makes `len`, `for`, `in`, `with` and the like work on a type, or fail.
    pub(super) fn protocols(&mut self, id: ItemId, members: &Members) {
        for method in outline::methods(members) {
            if let Some(role) = method.callable.role {
                self.role(method, role);
            }
        }
        if unpacks(self.model, id) {
            let stored = members.fields.iter().filter(|it| it.computed.is_none());
            let types = stored.map(|it| {
                let form = if it.readonly {
                    Form::ReadOnlyView
                } else {
                    Form::View
                };
                self.names.ty(&it.ty, form)
            });
            // With a union, no use of an unpacked name would pass.
            let each = match &distinct(types.collect())[..] {
                [only] => only.clone(),
                _ => self.names.typing("Any"),
            };
            self.iterator(&each);
        }
        for name in switched_off(self.model, id) {
            let shared = self.names.typing("ClassVar");
            self.variable(format!("{name}: {shared}[None]"), &[]);
        }
    }

    fn role(&mut self, method: &Method, role: MethodRole) {
        let (name, call) = (role_name(role), &method.callable);
        match role {
            MethodRole::Length | MethodRole::Contains | MethodRole::Assign | MethodRole::Call => {
                let mut def = self.function(&method.decl, call, Some("self"), form_of(method));
                def.name = name.into();
                if matches!(role, MethodRole::Contains | MethodRole::Assign) {
                    make_positional(&mut def.params);
                }
                if role == MethodRole::Assign {
                    def.result = "None".into();
                }
                self.def(def);
            }
            MethodRole::Iterate => {
                let each = self.names.ty(outline::iterated(call), Form::Plain);
                self.iterator(&each);
            }
            MethodRole::Close => {
                let this = self.names.qualified("typing_extensions", "Self");
                let exception = format!("*exception: {}", self.names.builtin("object"));
                self.def(special("__enter__", &[], this));
                self.def(special(name, &[&exception], "None".into()));
            }
            MethodRole::Clone => {
                let own = self.result(call, Form::Plain);
                let memo = format!("memo: {}", self.names.builtin("object"));
                self.def(special(name, &[], own.clone()));
                self.def(special("__deepcopy__", &[&memo, "/"], own));
            }
        }
    }

    fn iterator(&mut self, each: &str) {
        let iterator = self.names.library("collections.abc", "Iterator");
        self.def(special("__iter__", &[], format!("{iterator}[{each}]")));
    }

    /// Lets a class pattern take the fields by position.
    pub(super) fn match_args(&mut self, fields: &[Argument<'_>]) {
        let names = Vec::from_iter(fields.iter().map(|it| string(&it.decl.name.python)));
        let comma = if names.len() == 1 { "," } else { "" };
        self.variable(
            format!("__match_args__ = ({}{comma})", names.join(", ")),
            &[],
        );
    }
}

/// A method that takes `self` and then `params`.
fn special(name: &str, params: &[&str], result: String) -> Def {
    Def {
        name: name.into(),
        params: ["self"].iter().chain(params).map(|&it| it.into()).collect(),
        result,
        ..Def::default()
    }
}

fn role_name(role: MethodRole) -> &'static str {
    match role {
        MethodRole::Length => "__len__",
        MethodRole::Iterate => "__iter__",
        MethodRole::Contains => "__contains__",
        MethodRole::Assign => "__setitem__",
        MethodRole::Call => "__call__",
        MethodRole::Close => "__exit__",
        MethodRole::Clone => "__copy__",
    }
}

/// Whether a loop over a value of this type gives its fields.
fn unpacks(model: &Model, id: ItemId) -> bool {
    let iterates = |it: &Method| it.callable.role == Some(MethodRole::Iterate);
    matches!(&model[id].kind, ItemKind::Struct(it) if !it.opaque && !it.members.methods.iter().any(iterates))
}

/// The methods that a class with `operator[]` sets to `None`, so that Python does not loop by index.
fn switched_off(model: &Model, id: ItemId) -> &'static [&'static str] {
    let kind = &model[id].kind;
    let mut operators = kind.members().into_iter().flat_map(|it| &it.operators);
    let is_class = matches!(kind, ItemKind::Class(_));
    if !is_class || !operators.any(|it| it.kind == OperatorKind::Index) {
        return &[];
    }
    match model.with_role(id, MethodRole::Iterate) {
        Some(_) => &["__reversed__"],
        None => &["__iter__", "__reversed__"],
    }
}

/// The names by which [`Stub::protocols`] can hide those of a base.
pub(super) fn protocol_names(model: &Model, id: ItemId) -> Vec<&'static str> {
    let methods = model[id]
        .kind
        .members()
        .into_iter()
        .flat_map(|it| &it.methods);
    let mut all = Vec::from_iter(methods.filter_map(|it| it.callable.role.map(role_name)));
    all.extend(unpacks(model, id).then_some("__iter__"));
    all.extend(switched_off(model, id));
    all
}
