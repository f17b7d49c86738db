//! Parameters, results and exceptions, for everything that can be called.

use yaga_idl::ast::{self, Modifier, OperationKind, Path, TypeKind};
use yaga_idl::{Diagnostic, Span};

use super::lookup::ScopeId;
use super::names::Namespace;
use super::{Checker, Entry, Sort, UNKNOWN};
use crate::language::Position;
use crate::language::rust::{Case, Identifiers};
use crate::model::{
    Callable, Decl, Derives, Direction, ErrorVariant, Function, Item, ItemId, ItemKind, Name,
    Param, Raises, Type,
};

impl Checker<'_> {
    /// A function or a callback.
    pub(super) fn operation_item(&mut self, id: ItemId, operation: &ast::Operation) -> ItemKind {
        let Entry {
            decl, scope, sort, ..
        } = self.entries[id.0];
        self.expect_modifiers(&operation.modifiers, &[], sort.describe());
        let mut callable = self.callable(
            id,
            &self.model[id].decl.name.script.clone(),
            decl,
            operation,
        );
        if operation.kind != OperationKind::Callback {
            callable.contexts.clone_from(&self.entries[id.0].contexts);
            callable.releases_gil = self.releases_gil(decl, &callable, id);
            callable.is_async = self.is_async(decl, &callable, false, id);
            let rust_path = self.rust_path(&decl.annotations, scope);
            return ItemKind::Function(Function {
                callable,
                rust_path,
            });
        }
        self.refuse_iterator(operation);
        self.refuse_rest(operation, scope);
        self.refuse_native_params(&callable, operation.params.iter().map(|it| it.name.span));
        for (param, written) in callable.params.iter().zip(&operation.params) {
            if param.default.is_some() {
                self.error(
                    written.name.span,
                    "a callback's parameter cannot have a default",
                );
            }
        }
        ItemKind::Callback(callable)
    }

    pub(super) fn expect_modifiers(
        &mut self,
        found: &[(Modifier, Span)],
        allowed: &[Modifier],
        what: &str,
    ) {
        for (modifier, span) in found.iter().filter(|it| !allowed.contains(&it.0)) {
            let word = format!("{modifier:?}").to_lowercase();
            self.error(*span, format!("{what} cannot be `{word}`"));
        }
    }

    /// For what scripts can implement.
    pub(super) fn refuse_iterator(&mut self, operation: &ast::Operation) {
        if let Some(result) = &operation.result
            && matches!(*result.kind, TypeKind::Iterator(_))
        {
            let error = Diagnostic::error(
                result.span,
                "what a script can implement cannot return an `iterator`",
            );
            self.report(error.help("return a `sequence`"));
        }
    }

    /// `user` is the function itself, or the type that it is a member of.
    pub(super) fn callable(
        &mut self,
        user: ItemId,
        name: &str,
        decl: &ast::Decl,
        operation: &ast::Operation,
    ) -> Callable {
        let scope = self.entries[user.0].scope;
        let result = operation
            .result
            .as_ref()
            .map(|written| match &*written.kind {
                TypeKind::Iterator(item) => self
                    .limited_type(item, &decl.annotations, scope)
                    .map(|it| Type::Iterator(Box::new(it))),
                _ => self.limited_type(written, &decl.annotations, scope),
            });
        let mut callable = Callable {
            params: self.params(&operation.params, scope),
            result: result.map(|it| it.unwrap_or(UNKNOWN)),
            raises: self.raises(user, &operation.raises),
            ..Callable::default()
        };
        callable.signature = self.model.spell_signature(name, &callable);
        callable
    }

    fn params(&mut self, written: &[ast::Param], scope: ScopeId) -> Vec<Param> {
        let (mut names, mut params) = (Namespace::default(), Vec::new());
        let (mut first_default, mut keyword) = (None, false);
        for ast::Param {
            name,
            annotations,
            doc,
            direction,
            ty,
            default,
            ..
        } in written
        {
            self.expect_annotations(
                annotations,
                &["optional", "default", "rest", "bits", "range", "keyword"],
            );
            let mut decl = self.describe(name, doc, annotations, Position::Other, scope);
            self.claim(&mut names, &mut decl, name, Case::Snake);
            let direction = match direction {
                ast::Direction::In => Direction::In,
                ast::Direction::Out => Direction::Out,
                ast::Direction::InOut => Direction::InOut,
            };
            let has_default =
                default.is_some() || self.annotation(annotations, "default").is_some();
            let rest = self.flag(annotations, "rest", scope);
            keyword |= self.flag(annotations, "keyword", scope);
            if rest && keyword {
                self.error(name.span, "a `@rest` parameter is passed by position, so it cannot be `@keyword` or follow one");
            }
            let ty = self.member_type(ty, annotations, scope);
            match (direction, has_default, first_default) {
                _ if rest => {}
                (_, false, _) if matches!(ty, Type::Optional(_)) => {}
                (Direction::Out, true, _) => {
                    self.error(name.span, "an `out` parameter cannot have a default")
                }
                (_, true, None) => first_default = Some(name.span),
                (Direction::In | Direction::InOut, false, Some(first)) => {
                    let message = format!(
                        "`{}` needs a default, since an earlier parameter has one",
                        name.text
                    );
                    self.report(
                        Diagnostic::error(name.span, message).note(first, "this has a default"),
                    );
                }
                _ => {}
            }
            let default = self.default_value(default.as_ref(), annotations, &ty, scope);
            let in_place = matches!(ty, Type::Buffer { .. }) && direction == Direction::In;
            params.push(Param {
                default,
                rest,
                keyword: keyword && direction != Direction::Out,
                in_place,
                ..Param::plain(decl, ty, direction)
            });
        }
        self.check_rest(written, &params);
        params
    }

    pub(super) fn raises(&mut self, user: ItemId, paths: &[Path]) -> Raises {
        let mut exceptions = Vec::new();
        for path in paths {
            match self.named_type(path, self.entries[user.0].scope) {
                Some(Type::Named(id)) if self.sort(id) == Sort::Exception => {
                    exceptions.extend((!exceptions.contains(&id)).then_some(id));
                }
                Some(_) => self.error(path.span, format!("`{path}` is not an exception")),
                None => {}
            }
        }
        let written = exceptions.clone();
        exceptions.sort();
        let error = match exceptions[..] {
            [] => None,
            [only] => Some(only),
            _ => self.error_sets.get(&exceptions).copied().or_else(|| {
                let set = self.error_set(user, &written);
                self.error_sets.insert(exceptions.clone(), set);
                Some(set)
            }),
        };
        Raises { exceptions, error }
    }

    fn error_set(&mut self, user: ItemId, exceptions: &[ItemId]) -> ItemId {
        let names = Vec::from_iter(
            exceptions
                .iter()
                .map(|it| Case::Camel.apply(&self.flat_name(*it))),
        );
        let mut taken = Identifiers::default();
        let variant = |(name, &exception): (&String, _)| ErrorVariant {
            rust: taken.claim(name),
            exception,
        };
        let variants = names.iter().zip(exceptions).map(variant).collect();
        let (id, module) = (ItemId(self.model.items.len()), self.model[user].module);
        let name = Name {
            script: names.join("Or"),
            ..Name::default()
        };
        self.model.items.push(Item {
            decl: Decl {
                name,
                location: self.model[user].decl.location.clone(),
                ..Decl::default()
            },
            module,
            owner: None,
            nested: Vec::new(),
            derives: Derives::default(),
            kind: ItemKind::ErrorSet(variants),
        });
        self.model[module].items.push(id);
        id
    }
}
