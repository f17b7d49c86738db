//! Constants and defaults whose value is in Rust: `const Vec2 ZERO = native;`.

use yaga_idl::Diagnostic;
use yaga_idl::ast::{self, DeclKind, Expr, ExprKind, Path, Term};

use super::annotations::parse_path;
use super::lookup::{ScopeId, Symbol, Want};
use super::{Checker, Entry, Sort, UNKNOWN};
use crate::language::rust::Case;
use crate::model::{ItemId, ItemKind, Source, Type, Value};

fn lone_name(expr: &Expr) -> Option<&Path> {
    match &expr.kind {
        ExprKind::Postfix(terms) if let [(Term::Name(path), _)] = &terms[..] => Some(path),
        _ => None,
    }
}

fn word(expr: &Expr) -> Option<&Path> {
    lone_name(expr).filter(|it| it.single() == Some("native"))
}

/// Whether it is a constant that is written as `native`.
pub(super) fn is_declared(decl: &ast::Decl) -> bool {
    matches!(&decl.kind, DeclKind::Const(_, value) if word(value).is_some())
}

impl Checker<'_> {
    /// The word gives way to a constant of that name, and to an entry that `ty` could hold.
    pub(super) fn is_native_value(&mut self, expr: &Expr, ty: &Type, scope: ScopeId) -> bool {
        word(expr).is_some_and(|path| match self.find(path, scope, Want::Value) {
            _ if self.is_entry_of(ty, path) => false,
            Some(Symbol::Item(_)) => false,
            Some(_) => !matches!(content(ty), Type::Int(_) | Type::Bits { .. }),
            None => true,
        })
    }

    /// The entries of the expected enum come before any other name.
    fn is_entry_of(&self, ty: &Type, path: &Path) -> bool {
        let place = self.enumeration(content(ty)).zip(path.single());
        place.is_some_and(|(id, name)| {
            self.find_in(self.entries[id.0].scope, name, Want::Value)
                .is_some()
        })
    }

    /// The comment that follows `native`, in which canonical IDL keeps a value that it cannot write.
    fn remark(&self, word: &Expr) -> Option<String> {
        let rest = self.parsed.sources[word.span.file()]
            .text()
            .get(word.span.range().end..)?;
        let (text, _) = rest.strip_prefix(" /* ")?.split_once(" */")?;
        Some(text.to_owned())
    }

    pub(super) fn native_constant(
        &mut self,
        id: ItemId,
        ty: Type,
        word: &Expr,
    ) -> Option<ItemKind> {
        let mut remark = self.remark(word);
        let Entry { decl, scope, .. } = self.entries[id.0];
        let root = self.model.module_path(self.model[id].module)[0];
        let owner = self.model[id]
            .owner
            .filter(|&it| self.sort(it) != Sort::Interface);
        let source = if let Some(argument) = self.argument(&decl.annotations, "rust") {
            let text = self.text(argument, scope)?;
            let path = text.strip_suffix("()").unwrap_or(&text).to_owned();
            if parse_path(&path).is_none() {
                let help = "write `@rust(\"Vec2::ZERO\")`, or `@rust(\"prices()\")` for a function";
                self.report(Diagnostic::error(argument.span, "this is not a Rust path").help(help));
                return None;
            }
            remark.get_or_insert_with(|| format!("from {text}"));
            let is_called = path != text;
            Source::Path {
                root,
                path,
                is_called,
            }
        } else if let Some(owner) = owner {
            let name = Case::Shouty.apply(&decl.name.text);
            Source::Member { owner, name }
        } else {
            let path = format!("self::{}", Case::Shouty.apply(&self.flat_name(id)));
            Source::Path {
                root,
                path,
                is_called: false,
            }
        };
        let value = Value::Native {
            ty: ty.clone(),
            source,
            remark: remark.unwrap_or_default(),
        };
        Some(ItemKind::Const { ty, value })
    }

    /// What follows the `=` of a field or a parameter.
    pub(super) fn assigned_default(
        &mut self,
        expr: &Expr,
        ty: &Type,
        scope: ScopeId,
    ) -> Option<Value> {
        if self.is_native_value(expr, ty, scope) {
            let (ty, source) = (ty.clone(), Source::Default);
            let remark = self.remark(expr).unwrap_or_default();
            return Some(Value::Native { ty, source, remark });
        }
        if let Some(path) = lone_name(expr).filter(|it| !self.is_entry_of(ty, it) && *ty != UNKNOWN)
            && let Some(Symbol::Item(id)) = self.find(path, scope, Want::Value)
            && is_declared(self.entries[id.0].decl)
        {
            self.define(id, path.span)?;
            if let ItemKind::Const {
                ty: found,
                value: Value::Native { source, .. },
            } = &self.model[id].kind
            {
                if found == ty || found == content(ty) {
                    return Some(Value::Native {
                        ty: found.clone(),
                        source: source.clone(),
                        remark: format!("from {}", self.model.spell_item(id)),
                    });
                }
                let [ty, found] = [ty, found].map(|it| self.model.spell_type(it));
                return self.fail(
                    path.span,
                    format!("expected `{ty}`, found a constant of `{found}`"),
                );
            }
        }
        self.value(expr, ty, scope)
    }
}

fn content(ty: &Type) -> &Type {
    match ty {
        Type::Optional(inner) => inner,
        ty => ty,
    }
}
