//! The fields, methods and operators of every type that has them.

use std::collections::HashMap;

use yaga_idl::ast::{self, DeclKind, Modifier, OperationKind};
use yaga_idl::{Diagnostic, Span};

use super::classes::Inherited;
use super::names::ScriptNames;
use super::structs::Stored;
use super::{Checker, Entry, Sort, UNKNOWN};
use crate::language::rust::{Case, Identifiers};
use crate::model::{
    Accessors, Constructor, Decl, Direction, Field, ItemId, Members, Method, MethodRole, Name,
    Operator, OperatorForm, OperatorKind, Receiver, Slot, Type,
};

/// The members of one type, as they are gathered.
pub(super) struct Table {
    pub owner: ItemId,
    pub members: Members,
    pub constructors: Vec<(Constructor, Span)>,
    /// The place and the span of each method, by script name.
    pub namesakes: HashMap<String, Vec<(usize, Span)>>,
    pub scripts: ScriptNames,
    /// The Rust names of stored fields.
    pub stored: Identifiers,
    /// The Rust names of methods, getters and setters.
    pub functions: Identifiers,
    /// By script name.
    pub inherited: HashMap<String, Inherited>,
    /// The name of the method that has each role.
    pub roles: HashMap<MethodRole, String>,
    overloads: HashMap<(OperatorKind, OperatorForm, Option<Type>), Span>,
}

impl Table {
    pub fn new(owner: ItemId) -> Self {
        Self {
            owner,
            members: Members::default(),
            constructors: Vec::new(),
            namesakes: HashMap::new(),
            scripts: ScriptNames::default(),
            stored: Identifiers::default(),
            functions: Identifiers::default(),
            inherited: HashMap::new(),
            roles: HashMap::new(),
            overloads: HashMap::new(),
        }
    }
}

/// Whether a declaration in a type's body is a member, as opposed to a nested item.
pub(super) fn is_member(decl: &ast::Decl) -> bool {
    match &decl.kind {
        DeclKind::Operation(it) => it.kind != OperationKind::Callback,
        kind => matches!(kind, DeclKind::Field(_) | DeclKind::Bitfield(..)),
    }
}

/// The Rust function through which a computed field is written.
pub(super) fn setter_name(getter: &str, accessors: &Accessors, names: &mut Identifiers) -> String {
    let stem = getter.trim_start_matches("r#").trim_end_matches('_');
    match (accessors.getter_writes, accessors.lends) {
        (true, _) => getter.to_owned(),
        (false, true) => names.claim(&format!("{stem}_mut")),
        (false, false) => names.claim(&format!("set_{stem}")),
    }
}

pub(super) fn has(modifiers: &[(Modifier, Span)], modifier: Modifier) -> bool {
    modifiers.iter().any(|it| it.0 == modifier)
}

impl Checker<'_> {
    /// Adds all that the owner declares.
    pub(super) fn fill(&mut self, table: &mut Table) {
        self.claim_nested(table.owner, &mut table.scripts);
        let sort = self.sort(table.owner);
        for member in self.entries[table.owner.0]
            .body()
            .iter()
            .filter(|it| is_member(it))
        {
            let what = match (&member.kind, sort) {
                (DeclKind::Bitfield(..), Sort::Bitset) => {
                    self.bitfield(member, table);
                    continue;
                }
                (
                    DeclKind::Field(it),
                    Sort::Struct | Sort::Class | Sort::Interface | Sort::Exception,
                ) => {
                    self.field(member, it, table);
                    continue;
                }
                (DeclKind::Operation(it), _) if sort != Sort::Bitset => {
                    match it.kind {
                        OperationKind::Constructor => self.constructor(member, it, table),
                        OperationKind::Operator => self.operator(member, it, table),
                        _ => self.method(member, it, table),
                    }
                    continue;
                }
                (DeclKind::Operation(_), _) => "a method",
                (DeclKind::Field(_), Sort::DataEnum) => "a field outside its variants",
                (DeclKind::Field(it), _) if it.attribute => "an attribute",
                (DeclKind::Field(_), _) => "a plain field",
                _ => "a bitfield",
            };
            self.error(
                member.name.span,
                format!("{} cannot have {what}", sort.describe()),
            );
        }
    }

    /// Names setters last, so that a declared `set_x` keeps its name.
    pub(super) fn finish(&mut self, mut table: Table) -> Members {
        for field in table.members.fields.iter_mut().filter(|it| !it.readonly) {
            if let Some(accessors) = field.computed.as_mut().filter(|it| it.setter.is_none()) {
                accessors.setter = Some(setter_name(
                    &field.decl.name.rust,
                    accessors,
                    &mut table.functions,
                ));
            }
        }
        table.members
    }

    /// Takes a new member's script names; false when they are taken.
    pub(super) fn enter_member(&mut self, table: &mut Table, decl: &Decl, span: Span) -> bool {
        let claimed = table
            .scripts
            .claim(&decl.name, span)
            .map_err(|it| self.report(it))
            .is_ok();
        if claimed {
            self.entries[table.owner.0]
                .member_spans
                .insert(decl.name.script.clone(), span);
        }
        claimed
    }

    fn field(&mut self, member: &ast::Decl, written: &ast::Field, table: &mut Table) {
        let (owner, span, annotations) = (table.owner, member.name.span, &member.annotations);
        let Entry { scope, sort, .. } = self.entries[owner.0];
        self.expect_modifiers(&written.modifiers, &[Modifier::Readonly], "a field");
        if let Some((_, label)) = written.labels.first() {
            self.error(*label, "only a union has case labels");
        }
        if sort == Sort::Interface && !written.attribute {
            let error = Diagnostic::error(span, "an interface cannot have a plain field");
            self.report(error.help("declare it as an `attribute`"));
        }
        let access = self.lending(annotations, &member.name, owner);
        let computed = written.attribute
            || access.lends
            || access.copies
            || self.flag(annotations, "computed", scope);
        let allowed = [
            "computed", "optional", "default", "external", "bits", "range", "context", "lent",
            "lent_mut", "copied",
        ];
        self.expect_annotations(
            annotations,
            &allowed[..allowed.len() - 4 * usize::from(!computed)],
        );
        let contexts = self.member_contexts(annotations, owner);
        let Stored { ty, default } = if computed || sort == Sort::Class {
            if written.default.is_some() || self.annotation(annotations, "default").is_some() {
                let what = if computed {
                    "a computed field"
                } else {
                    "a class's field"
                };
                self.error(
                    span,
                    format!("{what} gets its value from Rust, so it cannot have a default"),
                );
            }
            Stored {
                ty: self.member_type(&written.ty, annotations, scope),
                default: None,
            }
        } else {
            self.stored(&written.ty, written.default.as_ref(), annotations, scope)
        };
        let index = table.members.fields.len();
        let mut field = Field {
            decl: self.describe_decl(member, self.member_position(owner), scope),
            ty,
            default,
            readonly: has(&written.modifiers, Modifier::Readonly) || self.is_frozen(owner),
            computed: computed.then(|| Accessors {
                get_raises: self.raises(owner, &written.get_raises),
                set_raises: self.raises(owner, &written.set_raises),
                slot: (sort == Sort::Interface).then_some(Slot { owner, index }),
                setter_contexts: contexts.clone(),
                contexts,
                setter_is_const: self.is_opaque(owner),
                ..access
            }),
        };
        if let Some(path) = written.set_raises.first().filter(|_| field.readonly) {
            self.error(
                path.span,
                "a `readonly` attribute has no setter to raise this",
            );
        }
        if table.inherited.contains_key(&field.decl.name.script) {
            self.redeclare_field(field, span, table);
        } else if self.enter_member(table, &field.decl, span) {
            let names = if computed {
                &mut table.functions
            } else {
                &mut table.stored
            };
            field.decl.name.rust = names.claim(&Case::Snake.apply(&member.name.text));
            table.members.fields.push(field);
        }
    }

    fn method(&mut self, member: &ast::Decl, written: &ast::Operation, table: &mut Table) {
        let (owner, span, annotations) = (table.owner, member.name.span, &member.annotations);
        let Entry { scope, sort, .. } = self.entries[owner.0];
        let is = |modifier| has(&written.modifiers, modifier);
        let is_static = is(Modifier::Static) && sort != Sort::Interface;
        let (what, modifiers, allowed): (_, &[_], &[_]) = match sort {
            _ if is_static => (
                "a static method",
                &[Modifier::Static],
                &["rust", "release_gil"],
            ),
            Sort::Interface => (
                "an interface's method",
                &[Modifier::Const, Modifier::Virtual],
                &["role"],
            ),
            Sort::Struct => (
                "a struct's method",
                &[Modifier::Const],
                &["rust", "release_gil", "role", "chain"],
            ),
            Sort::Enum | Sort::DataEnum | Sort::Exception => (
                "a value's method",
                &[Modifier::Const],
                &["rust", "release_gil"],
            ),
            _ if is(Modifier::Virtual) => (
                "a method",
                &[Modifier::Const, Modifier::Virtual, Modifier::Override],
                &["rust", "reentrant", "role", "chain"],
            ),
            _ => (
                "a method",
                &[Modifier::Const, Modifier::Override],
                &["rust", "reentrant", "release_gil", "role", "chain"],
            ),
        };
        self.expect_modifiers(&written.modifiers, modifiers, what);
        self.expect_annotations(
            annotations,
            &[
                allowed,
                &["context", "range", "async"],
                &["optional"][..usize::from(self.is_script(owner))],
            ]
            .concat(),
        );
        let decl = self.describe_decl(member, self.member_position(owner), scope);
        let overridable = sort == Sort::Interface || (sort == Sort::Class && is(Modifier::Virtual));
        if overridable {
            self.refuse_iterator(written);
            self.refuse_rest(written, scope);
        }
        let mut method = Method {
            callable: self.callable(owner, &decl.name.script, member, written),
            decl,
            receiver: match (is_static, is(Modifier::Const)) {
                (true, _) => Receiver::Static,
                (false, true) => Receiver::Shared,
                (false, false) => Receiver::Exclusive,
            },
            reentrant: allowed.contains(&"reentrant") && self.flag(annotations, "reentrant", scope),
            slot: overridable.then_some(Slot {
                owner,
                index: table.members.methods.len(),
            }),
            rust_path: allowed
                .contains(&"rust")
                .then(|| self.rust_path(annotations, scope))
                .flatten(),
        };
        method.callable.contexts = self.member_contexts(annotations, owner);
        // No script can change one of these, so each of its methods is `const`.
        if !is_static && self.is_immutable(owner) {
            method.receiver = Receiver::Shared;
        }
        if overridable {
            self.refuse_native_params(
                &method.callable,
                written.params.iter().map(|it| it.name.span),
            );
        }
        if allowed.contains(&"role") {
            method.callable.role = self.role(annotations, &method, table);
        }
        method.callable.chains = self.chains(member, &method, owner);
        method.callable.is_async = self.is_async(
            member,
            &method.callable,
            overridable || is(Modifier::Override),
            owner,
        );
        method.callable.is_optional =
            self.is_script(owner) && self.flag(annotations, "optional", scope);
        method.callable.releases_gil =
            allowed.contains(&"release_gil") && self.releases_gil(member, &method.callable, owner);
        if table.inherited.contains_key(&method.decl.name.script) {
            return self.redeclare_method(method, span, table);
        }
        if is(Modifier::Override) && modifiers.contains(&Modifier::Override) {
            self.overrides_nothing(&method.decl.name.script, span, table);
        }
        if self.overload_method(&mut method, span, table)
            || self.enter_member(table, &method.decl, span)
        {
            table
                .namesakes
                .entry(method.decl.name.script.clone())
                .or_default()
                .push((table.members.methods.len(), span));
            method.decl.name.rust = table.functions.claim(&Case::Snake.apply(&member.name.text));
            table.members.methods.push(method);
        }
    }

    /// Whether scripts can change no value of this type.
    fn is_immutable(&self, id: ItemId) -> bool {
        self.is_opaque(id)
            || self.is_frozen(id)
            || matches!(self.sort(id), Sort::Enum | Sort::DataEnum | Sort::Exception)
    }

    fn operator(&mut self, member: &ast::Decl, written: &ast::Operation, table: &mut Table) {
        let (owner, span, symbol) = (table.owner, member.name.span, member.name.text.as_str());
        if self.sort(owner) == Sort::Interface {
            return self.error(span, "an interface cannot have an operator");
        }
        let name = format!("operator{symbol}");
        self.expect_modifiers(&written.modifiers, &[Modifier::Const], "an operator");
        self.expect_annotations(&member.annotations, &["reflected", "range"]);
        let callable = self.callable(owner, &name, member, written);
        let is_reflected = self.flag(
            &member.annotations,
            "reflected",
            self.entries[owner.0].scope,
        );
        let assigned = symbol
            .strip_suffix('=')
            .filter(|it| ["+", "-", "*", "/", "%"].contains(it));
        let Some((kind, rust)) = operator_kind(
            assigned.unwrap_or(symbol),
            callable.params.len() + usize::from(assigned.is_some()),
        ) else {
            let help = match symbol {
                "!=" | ">" | ">=" => "scripts derive it from `==`, `<` or `<=`; declare that",
                "()" => "give a method `@role(call)`",
                _ => {
                    "the operators are `+`, `-`, `*`, `/`, `%`, `+=` and its like, `==`, `<`, `<=` and `[]`"
                }
            };
            return self
                .report(Diagnostic::error(span, format!("`{name}` is not supported")).help(help));
        };
        let (form, rust) = match assigned {
            Some(_) => (OperatorForm::Assigning, format!("{rust}_assign")),
            None if is_reflected => (OperatorForm::Reflected, rust.to_owned()),
            None => (OperatorForm::Plain, rust.to_owned()),
        };
        let compares = matches!(kind, OperatorKind::Eq | OperatorKind::Lt | OperatorKind::Le);
        let problem = match (&callable.params[..], &callable.result) {
            ([], _) if kind != OperatorKind::Neg => Some("takes one parameter"),
            ([_, _, ..], _) => Some("takes one parameter"),
            ([it], _) if it.direction != Direction::In || it.default.is_some() => {
                Some("takes an `in` parameter without a default")
            }
            ([it], _) if it.rest => Some("takes one operand, so it cannot have `@rest`"),
            ([it], _) if it.in_place || it.keyword => {
                Some("takes a plain operand, so not a `buffer` or a `@keyword`")
            }
            _ if is_reflected && (assigned.is_some() || !kind.is_arithmetic()) => {
                Some("cannot be `@reflected`: only arithmetic on two operands can")
            }
            _ if assigned.is_some() && self.is_immutable(owner) => {
                Some("would change a value that scripts cannot change")
            }
            _ if assigned.is_some() && has(&written.modifiers, Modifier::Const) => {
                Some("changes its value, so it cannot be `const`")
            }
            (_, Some(_)) if assigned.is_some() => Some("must return `void`"),
            (_, Some(ty)) if compares && ![&Type::Bool, &UNKNOWN].contains(&ty) => {
                Some("must return `bool`")
            }
            (_, None | Some(Type::Iterator(_))) if assigned.is_none() => {
                Some("must return a value")
            }
            _ if !written.raises.is_empty() => Some("cannot have `raises`"),
            _ => None,
        };
        if let Some(problem) = problem {
            return self.error(span, format!("`{name}` {problem}"));
        }
        let operand = callable.params.first().map(|it| it.ty.clone());
        if operand != Some(UNKNOWN)
            && let Some(first) = table.overloads.insert((kind, form, operand), span)
        {
            let error =
                Diagnostic::error(span, format!("`{}` is declared twice", callable.signature));
            return self.report(error.note(first, "first declared here"));
        }
        let mut decl = self.describe_unnamed(
            span,
            &member.doc,
            &member.annotations,
            self.entries[owner.0].scope,
        );
        let [script, lua, python, rhai] = std::array::from_fn(|_| name.clone());
        decl.name = Name {
            script,
            lua,
            python,
            rhai,
            rust,
        };
        table.members.operators.push(Operator {
            kind,
            form,
            decl,
            callable,
        });
    }
}

/// An operator, and the method of Rust's trait for it.
fn operator_kind(symbol: &str, params: usize) -> Option<(OperatorKind, &'static str)> {
    Some(match symbol {
        "+" => (OperatorKind::Add, "add"),
        "-" if params == 0 => (OperatorKind::Neg, "neg"),
        "-" => (OperatorKind::Sub, "sub"),
        "*" => (OperatorKind::Mul, "mul"),
        "/" => (OperatorKind::Div, "div"),
        "%" => (OperatorKind::Rem, "rem"),
        "==" => (OperatorKind::Eq, "eq"),
        "<" => (OperatorKind::Lt, "lt"),
        "<=" => (OperatorKind::Le, "le"),
        "[]" => (OperatorKind::Index, "index"),
        _ => return None,
    })
}
