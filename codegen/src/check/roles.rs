//! The annotations that change how a function or a method is called.

use yaga_idl::ast::{self, Annotation, ExprKind, Term};
use yaga_idl::constant::Constant;
use yaga_idl::{Diagnostic, Span};

use super::members::Table;
use super::{Checker, Sort, UNKNOWN};
use crate::model::{Callable, Direction, ItemId, Method, MethodRole, Receiver, Type};

impl Checker<'_> {
    /// Reads a method's `@role`.
    pub(super) fn role(
        &mut self,
        annotations: &[Annotation],
        method: &Method,
        table: &mut Table,
    ) -> Option<MethodRole> {
        let argument = self.argument(annotations, "role")?;
        let name = match &argument.kind {
            ExprKind::Postfix(terms) => match &terms[..] {
                [(Term::Name(path), _)] => path.to_string(),
                [(Term::Literal(Constant::String(text)), _)] => text.clone(),
                _ => String::new(),
            },
            ExprKind::List(_) => String::new(),
        };
        let span = argument.span;
        let role = MethodRole::named(&name)
            .map_err(|it| self.error(span, it))
            .ok()?;
        let returns_well = match (role, method.callable.result.as_ref().map(Type::unlimited)) {
            (_, Some(&UNKNOWN)) => true,
            (MethodRole::Length, result) => matches!(result, Some(Type::Int(_))),
            (MethodRole::Iterate, result) => {
                matches!(result, Some(Type::Iterator(_) | Type::Sequence { .. }))
            }
            (MethodRole::Contains, result) => result == Some(&Type::Bool),
            (MethodRole::Clone, result) => result == Some(&Type::Named(table.owner)),
            _ => true,
        };
        if !returns_well || !role.suits(&method.callable) {
            return self.fail(span, role.misfit());
        }
        if let Some(other) = table.roles.get(&role) {
            return self.fail(span, format!("`{other}` has this role already"));
        }
        table.roles.insert(role, method.decl.name.script.clone());
        Some(role)
    }

    /// Reads a method's `@chain`.
    pub(super) fn chains(&mut self, member: &ast::Decl, method: &Method, owner: ItemId) -> bool {
        if !matches!(self.sort(owner), Sort::Class | Sort::Struct)
            || !self.flag(&member.annotations, "chain", self.entries[owner.0].scope)
        {
            return false;
        }
        let callable = &method.callable;
        let is_fit = method.receiver == Receiver::Exclusive
            && !method.reentrant
            && method.slot.is_none()
            && callable.result == Some(Type::Named(owner))
            && callable
                .params
                .iter()
                .all(|it| it.direction == Direction::In);
        if !is_fit {
            let message = "a `@chain` method returns only its own type, and is not `const`, `virtual` or `@reentrant`";
            self.error(member.name.span, message);
        }
        is_fit
    }

    /// Reads `@release_gil`, once the contexts are known.
    pub(super) fn releases_gil(
        &mut self,
        decl: &ast::Decl,
        callable: &Callable,
        user: ItemId,
    ) -> bool {
        let releases = self.flag(&decl.annotations, "release_gil", self.entries[user.0].scope);
        if releases && !callable.contexts.is_empty() {
            let error = Diagnostic::error(
                decl.name.span,
                "a function with a context cannot release the GIL",
            );
            self.report(error.help("write `@context()` on it for none"));
        }
        releases
    }

    /// Refuses the parameters that only Rust could receive, for what scripts can implement.
    pub(super) fn refuse_native_params(
        &mut self,
        callable: &Callable,
        spans: impl Iterator<Item = Span>,
    ) {
        for (param, span) in callable.params.iter().zip(spans) {
            if param.in_place {
                let message = "what a script can implement cannot take a `buffer`, since it would change a copy";
                self.report(Diagnostic::error(span, message).help("take an `inout sequence`"));
            } else if param.keyword {
                let message = "what a script can implement cannot have a `@keyword` parameter, since Rust passes all by position";
                return self.error(span, message);
            }
        }
    }
}
