//! Frozen structs, which scripts cannot change and can use as keys.

use yaga_idl::Diagnostic;

use super::graph::components;
use super::{Checker, Sort};
use crate::model::{ItemId, ItemKind, OperatorKind, Struct, Type};

impl Checker<'_> {
    pub(super) fn is_frozen(&self, id: ItemId) -> bool {
        let annotations = &self.entries[id.0].decl.annotations;
        self.sort(id) == Sort::Struct && self.annotation(annotations, "frozen").is_some()
    }

    /// Applies `@frozen` to a struct that has been checked as any other.
    pub(super) fn freeze(&mut self, id: ItemId, it: &mut Struct) {
        let span = self.entries[id.0].decl.name.span;
        it.frozen = self.is_frozen(id);
        if it
            .base
            .is_some_and(|base| it.frozen || self.is_frozen(base))
        {
            self.error(span, "a `@frozen` struct cannot have a base, or be one");
        }
        if it.frozen && it.opaque {
            self.error(span, "an `@opaque` struct is frozen already");
        }
        if it.frozen
            && it
                .members
                .operators
                .iter()
                .any(|it| it.kind == OperatorKind::Eq)
        {
            self.error(
                span,
                "a `@frozen` struct is equal by value, and cannot declare `==`",
            );
        }
    }

    /// Finds the frozen structs that Rust can order, and reports any other that is used as a key.
    pub(super) fn order_keys(&mut self) {
        let layers = |kind: &ItemKind| match kind {
            ItemKind::Struct(it) if it.frozen && it.rust_path.is_none() => {
                let stored = it.members.fields.iter().filter(|it| it.computed.is_none());
                Some(Vec::from_iter(
                    stored.flat_map(|it| it.ty.layers().cloned()),
                ))
            }
            _ => None,
        };
        let layers = Vec::from_iter(self.model.items.iter().map(|it| layers(&it.kind)));
        let named = |ty: &Type| {
            if let Type::Named(id) = ty {
                Some(id.0)
            } else {
                None
            }
        };
        let edges = layers
            .iter()
            .map(|it| it.iter().flatten().filter_map(named).collect());
        for id in components(&Vec::from_iter(edges)).groups.concat() {
            let items = &mut self.model.items;
            let is_ordered = |ty: &Type| match ty {
                Type::Named(id) => {
                    items[id.0].derives.order
                        || matches!(items[id.0].kind, ItemKind::Enum(_) | ItemKind::Bitmask(_))
                }
                ty => !matches!(ty, Type::Range(_)),
            };
            let operators = items[id]
                .kind
                .members()
                .into_iter()
                .flat_map(|it| &it.operators);
            let has_own =
                { operators }.any(|it| matches!(it.kind, OperatorKind::Lt | OperatorKind::Le));
            items[id].derives.order = items[id].derives.hash
                && !has_own
                && layers[id]
                    .as_ref()
                    .is_some_and(|it| it.iter().all(is_ordered));
        }
        for (id, span) in std::mem::take(&mut self.keys) {
            if layers[id.0].is_some() && !self.model[id].derives.order {
                let message = format!(
                    "`{}` cannot be a key here, since Rust cannot order it",
                    self.model.spell_item(id)
                );
                let help = "give it no `<`, and no field but integers, text, enums without data and such structs";
                self.report(Diagnostic::error(span, message).help(help));
            }
        }
    }
}
