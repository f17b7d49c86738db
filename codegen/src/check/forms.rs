//! The forms that change what scripts see of a type: `@strings`, `@untagged` and `@rest`.

use yaga_idl::{Diagnostic, Span, ast, closest};

use super::graph::components;
use super::lookup::ScopeId;
use super::{Checker, Entry, Sort, UNKNOWN};
use crate::model::{Direction, ItemId, ItemKind, Param, Type, Value};

/// Whether a value of `ty` must come from somewhere, having no default.
pub(super) fn is_reference(ty: &Type, lacks_default: &[bool]) -> bool {
    match ty {
        Type::Named(id) => lacks_default[id.0],
        Type::Boxed(inner) => is_reference(inner, lacks_default),
        _ => *ty == Type::Object,
    }
}

impl Checker<'_> {
    pub(super) fn check_rest(&mut self, written: &[ast::Param], params: &[Param]) {
        for (index, (param, written)) in params.iter().zip(written).enumerate() {
            if !param.rest {
                continue;
            }
            let (name, span) = (&written.name.text, written.name.span);
            let is_passed = |it: &Param| it.direction != Direction::Out;
            let error = if param.direction != Direction::In {
                Diagnostic::error(span, "a `@rest` parameter cannot be `out` or `inout`")
            } else if params[index + 1..].iter().any(is_passed) {
                let message = format!("`{name}` takes the remaining arguments, so it must be last");
                Diagnostic::error(span, message)
            } else if !matches!(param.ty, Type::Sequence { .. } | Type::Bytes { .. })
                && param.ty != UNKNOWN
            {
                let ty = self.model.spell_type(&param.ty);
                let message = format!("a `@rest` parameter is a sequence, not `{ty}`");
                Diagnostic::error(written.ty.span, message)
                    .help("write `sequence<T>`, where each argument is a `T`")
            } else if param.default.is_some() {
                Diagnostic::error(span, "a `@rest` parameter cannot have a default")
                    .help("with no arguments it is empty")
            } else {
                continue;
            };
            self.report(error);
        }
    }

    /// For what scripts can implement.
    pub(super) fn refuse_rest(&mut self, operation: &ast::Operation, scope: ScopeId) {
        for param in &operation.params {
            if self.flag(&param.annotations, "rest", scope) {
                let message = "what a script can implement cannot have a `@rest` parameter";
                let help = "a Rhai function takes a fixed number of arguments: pass the sequence";
                self.report(Diagnostic::error(param.name.span, message).help(help));
            }
        }
    }

    /// Adds the `@untagged` enums all of whose forms lack a default. Scripts must not be able to
    /// pass nil for such a form, so unlike other fields it cannot be made optional.
    pub(super) fn add_bare_references(&mut self, lacks_default: &mut [bool]) {
        let ids = (0..self.entries.len()).map(ItemId);
        let tried: Vec<_> = ids.map(|id| self.tried_with_the_same_value(id)).collect();
        for id in components(&tried).groups.concat() {
            if let ItemKind::DataEnum(it) = &mut self.model.items[id].kind
                && it.untagged
            {
                let mut fields = it.variants.iter().flat_map(|it| &it.fields);
                it.lacks_default = fields.all(|it| is_reference(&it.ty, lacks_default));
                lacks_default[id] = it.lacks_default;
            }
        }
    }

    /// A value of a `@strings` enum, written as scripts write it.
    pub(super) fn fit_string(&mut self, item: ItemId, text: &str, span: Span) -> Option<Value> {
        self.define(item, span)?;
        let name = self.model.spell_item(item);
        let values = match &self.model[item].kind {
            ItemKind::Enum(it) if it.strings => &it.values,
            _ => return self.fail(span, format!("expected `{name}`, found a string")),
        };
        let names = || values.iter().map(|it| it.decl.name.script.as_str());
        if let Some(index) = names().position(|it| it == text) {
            return Some(Value::Enum { item, index });
        }
        let error = Diagnostic::error(span, format!("{text:?} is not a value of `{name}`"));
        self.report(error.suggest(closest(text, names())));
        None
    }

    pub(super) fn check_forms(&mut self) {
        let ids = (0..self.entries.len()).map(ItemId);
        for id in ids.clone() {
            match &self.model[id].kind {
                ItemKind::Enum(it) if it.strings => self.check_bare(id, "strings", it.display),
                ItemKind::DataEnum(it) if it.untagged => {
                    self.check_bare(id, "untagged", it.display);
                    self.check_variants(id);
                }
                _ => self.check_misplaced(id),
            }
        }
        // Such a variant would try the same script value against the same type for ever.
        let tried: Vec<_> = ids.map(|id| self.tried_with_the_same_value(id)).collect();
        let group_of = components(&tried).group_of;
        for (id, tried) in tried.iter().enumerate() {
            if tried.iter().any(|&it| group_of[it] == group_of[id]) {
                let name = &self.entries[id].decl.name;
                let message = format!("`{}` is one of its own forms", name.text);
                let help = "an `@untagged` enum can hold itself in a sequence, map or struct";
                self.report(Diagnostic::error(name.span, message).help(help));
            }
        }
    }

    fn tried_with_the_same_value(&self, id: ItemId) -> Vec<usize> {
        let variants = match &self.model[id].kind {
            ItemKind::DataEnum(it) if it.untagged => &it.variants[..],
            _ => &[],
        };
        let is_unseen = |it: &&Type| matches!(it, Type::Optional(_) | Type::Boxed(_));
        let fields = variants.iter().flat_map(|it| &it.fields);
        let named = fields.filter_map(|it| match it.ty.layers().find(|it| !is_unseen(it)) {
            Some(Type::Named(id)) => Some(id.0),
            _ => None,
        });
        named.collect()
    }

    /// Scripts never see the type, so nothing can hang off it.
    fn check_bare(&mut self, id: ItemId, form: &str, display: bool) {
        let annotations = &self.entries[id.0].decl.annotations;
        if let Some(annotation) = self.annotation(annotations, "display").filter(|_| display) {
            let message = format!("`@display` has no effect: scripts get `@{form}` values bare");
            self.report(Diagnostic::warning(annotation.name.span, message));
        }
        let entry = &self.entries[id.0];
        let nested = self.model[id]
            .nested
            .first()
            .map(|it| self.entries[it.0].decl);
        let member = entry
            .split_body()
            .1
            .first()
            .filter(|_| matches!(entry.sort, Sort::Enum | Sort::DataEnum));
        if let Some(ast::Decl { name, .. }) = member.or(nested) {
            let message = format!(
                "scripts could not reach `{}` in an `@{form}` type",
                name.text
            );
            self.report(Diagnostic::error(name.span, message).help("declare it outside"));
        }
    }

    fn check_variants(&mut self, id: ItemId) {
        for entry in self.entries[id.0].body() {
            let help = match &entry.kind {
                ast::DeclKind::Enumerator(fields, _) if fields.is_empty() => {
                    "give it a field, or for no value use `optional<...>` around the enum"
                }
                ast::DeclKind::Enumerator(fields, _) if fields.len() > 1 => {
                    "put the fields in a struct, which scripts can pass as a table"
                }
                _ => continue,
            };
            let message = "a variant of an `@untagged` enum has exactly one field";
            self.report(Diagnostic::error(entry.name.span, message).help(help));
        }
    }

    /// Each form on the other's kind of enum. Ignoring it would change what scripts see.
    fn check_misplaced(&mut self, id: ItemId) {
        let Entry { decl, sort, .. } = self.entries[id.0];
        let (form, message, help) = match sort {
            Sort::DataEnum | Sort::Union => (
                "strings",
                "`@strings` is for an enum without data",
                "for a value that is one of several types, use `@untagged`",
            ),
            Sort::Enum => (
                "untagged",
                "`@untagged` is for an enum with data",
                "for names that scripts pass as strings, use `@strings`",
            ),
            _ => return,
        };
        if let Some(annotation) = self.annotation(&decl.annotations, form) {
            self.report(Diagnostic::error(annotation.name.span, message).help(help));
        }
    }
}
