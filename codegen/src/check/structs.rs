//! Structs, exceptions and bitsets, and the fields that values store.

use yaga_idl::ast::{self, Annotation, DeclKind, Expr, TypeExpr, TypeKind};

use super::enums::unsigned;
use super::lookup::{ScopeId, Symbol, Want};
use super::members::Table;
use super::types::optional;
use super::{Checker, Entry, Sort, UNKNOWN};
use crate::language::Position;
use crate::language::rust::Case;
use crate::model::{Field, ItemId, Struct, Type, Value, built_in_error};

/// The type and default of a stored field.
pub(super) struct Stored {
    pub ty: Type,
    pub default: Option<Value>,
}

/// Puts a field's content on the heap.
pub(super) fn boxed(ty: Type) -> Type {
    match ty {
        Type::Optional(inner) => Type::Optional(Box::new(Type::Boxed(inner))),
        ty => Type::Boxed(Box::new(ty)),
    }
}

impl Checker<'_> {
    pub(super) fn structure(&mut self, id: ItemId) -> Struct {
        let Entry {
            decl, scope, sort, ..
        } = self.entries[id.0];
        let base = self.entries[id.0].bases.first().copied();
        let mut table = Table::new(id);
        if let Some(base) = base {
            self.copy_fields(base, &mut table);
        }
        self.fill(&mut table);
        let plain = sort == Sort::Struct;
        let mut it = Struct {
            base,
            opaque: false,
            frozen: false,
            plain: plain && self.flag(&decl.annotations, "plain", scope),
            required: plain && self.flag(&decl.annotations, "required_fields", scope),
            lacks_default: false,
            built_in_base: self.built_in_base(id),
            hidden: Vec::new(),
            members: self.finish(table),
            display: plain && self.flag(&decl.annotations, "display", scope),
            rust_path: plain
                .then(|| self.rust_path(&decl.annotations, scope))
                .flatten(),
        };
        self.make_opaque(id, &mut it);
        self.freeze(id, &mut it);
        it
    }

    fn built_in_base(&mut self, id: ItemId) -> Option<&'static str> {
        let (DeclKind::Type(it), Sort::Exception) = (&self.entries[id.0].decl.kind, self.sort(id))
        else {
            return None;
        };
        if let Some(second) = it.bases.get(1) {
            return self.fail(second.span, "an exception has only one base");
        }
        let base = it.bases.first()?;
        built_in_error(&base.to_string())
            .map_err(|it| self.error(base.span, it))
            .ok()
    }

    fn copy_fields(&mut self, base: ItemId, table: &mut Table) {
        let fields = self.model[base]
            .kind
            .members()
            .into_iter()
            .flat_map(|it| &it.fields);
        for field in fields.filter(|it| it.computed.is_none()) {
            let name = &field.decl.name;
            let span = self.entries[base.0].member_spans[&name.script];
            if table.scripts.claim(name, span).is_ok() {
                table.stored.reserve(&name.rust);
                table.members.fields.push(field.clone());
                self.entries[table.owner.0]
                    .member_spans
                    .insert(name.script.clone(), span);
            }
        }
    }

    /// The type of a field or parameter, with its `@optional`.
    pub(super) fn member_type(
        &mut self,
        written: &TypeExpr,
        annotations: &[Annotation],
        scope: ScopeId,
    ) -> Type {
        let ty = self.limited_type(written, annotations, scope);
        match ty.and_then(|it| self.narrowed(it, annotations, scope)) {
            Some(ty) if self.flag(annotations, "optional", scope) => optional(ty),
            ty => ty.unwrap_or(UNKNOWN),
        }
    }

    /// `ty` with its `@bits`.
    fn narrowed(&mut self, ty: Type, annotations: &[Annotation], scope: ScopeId) -> Option<Type> {
        let Some(width) = self.argument(annotations, "bits") else {
            return Some(ty);
        };
        if matches!(ty, Type::Limited { .. }) {
            return self.fail(width.span, "a number with limits cannot have `@bits` too");
        }
        let Type::Int(storage) = ty else {
            return self.fail(width.span, "only an integer can have `@bits`");
        };
        let width = self.integer(width, "`@bits`", 1..=storage.bits().into(), scope)?;
        let width = width.try_into().ok()?;
        Some(Type::Bits { width, storage })
    }

    pub(super) fn stored(
        &mut self,
        written: &TypeExpr,
        assigned: Option<&Expr>,
        annotations: &[Annotation],
        scope: ScopeId,
    ) -> Stored {
        let ty = self.member_type(written, annotations, scope);
        let default = self.default_value(assigned, annotations, &ty, scope);
        let default = default.or_else(|| self.typedef_default(written, &ty, scope));
        let default = default.or_else(|| ty.nearest_to_zero());
        // Anything else is small or on the heap already.
        let worth_boxing = match if let Type::Optional(inner) = &ty {
            inner
        } else {
            &ty
        } {
            Type::Named(id) => matches!(
                self.sort(*id),
                Sort::Struct | Sort::Exception | Sort::Union | Sort::DataEnum
            ),
            ty => matches!(ty, Type::Array { .. }),
        };
        let external = self.flag(annotations, "external", scope) && worth_boxing;
        Stored {
            ty: if external { boxed(ty) } else { ty },
            default,
        }
    }

    /// The `@default` of the typedef that a field names.
    fn typedef_default(&mut self, written: &TypeExpr, ty: &Type, scope: ScopeId) -> Option<Value> {
        let TypeKind::Named(path) = &*written.kind else {
            return None;
        };
        let Symbol::Item(id) = self.find(path, scope, Want::Type)? else {
            return None;
        };
        let Entry {
            decl,
            scope,
            sort: Sort::Typedef,
            ..
        } = self.entries[id.0]
        else {
            return None;
        };
        self.default_value(None, &decl.annotations, ty, scope)
    }

    pub(super) fn bitfield(&mut self, member: &ast::Decl, table: &mut Table) {
        let DeclKind::Bitfield(width, written) = &member.kind else {
            return;
        };
        let scope = self.entries[table.owner.0].scope;
        let ty = self
            .bitfield_type(width, written.as_ref(), scope)
            .unwrap_or(UNKNOWN);
        // One without a name is padding.
        if member.name.text.is_empty() {
            return;
        }
        self.expect_annotations(&member.annotations, &["default"]);
        let mut decl = self.describe_decl(member, Position::Other, scope);
        let default = self.default_value(None, &member.annotations, &ty, scope);
        if self.enter_member(table, &decl, member.name.span) {
            decl.name.rust = table.stored.claim(&Case::Snake.apply(&member.name.text));
            table.members.fields.push(Field {
                decl,
                ty,
                default,
                readonly: false,
                computed: None,
            });
        }
    }

    fn bitfield_type(
        &mut self,
        width: &Expr,
        written: Option<&TypeExpr>,
        scope: ScopeId,
    ) -> Option<Type> {
        let (storage, most) = match written
            .map(|it| (self.ty(it, scope).map(|it| it.unlimited().clone()), it.span))
        {
            None => (None, 64),
            Some((Some(Type::Bool), _)) => (None, 1),
            Some((Some(Type::Int(int)), _)) => (Some(int), int.bits()),
            Some((Some(_), span)) => {
                return self.fail(span, "a bitfield is an integer or a boolean");
            }
            Some((None, _)) => return None,
        };
        let width = self
            .integer(width, "this bitfield's width", 1..=most.into(), scope)?
            .try_into()
            .ok()?;
        Some(match storage {
            None if width == 1 => Type::Bool,
            _ => Type::Bits {
                width,
                storage: storage.unwrap_or(unsigned(width)),
            },
        })
    }
}
