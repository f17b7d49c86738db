//! Types as written to types of the model.

use yaga_idl::ast::{Decl, DeclKind, Expr, Path, TypeExpr, TypeKind};
use yaga_idl::{Diagnostic, Span, limits};

use super::lookup::{ScopeId, Symbol, Want};
use super::{ARRAY_ELEMENTS, Checker, Entry, Sort};
use crate::model::{Int, ItemId, ItemKind, Place, RustType, Tokens, Type};

/// What a misspelled type may have meant.
pub(super) const BUILT_IN: &[&str] = &[
    "int8_t", "int16_t", "int32_t", "int64_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t",
    "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "bool", "boolean",
    "octet", "short", "long", "float", "double", "char", "wchar", "string", "wstring", "any",
    "object", "void",
];

/// Our name for a type that C or Rust spells another way.
pub(super) fn foreign_spelling(name: &str) -> Option<&'static str> {
    Some(match name {
        "i8" => "int8_t",
        "i16" => "int16_t",
        "int" | "i32" => "int32_t",
        "i64" | "isize" => "int64_t",
        "u8" | "byte" => "uint8_t",
        "u16" => "uint16_t",
        "uint" | "u32" => "uint32_t",
        "u64" | "usize" | "size_t" => "uint64_t",
        "f32" | "float32" => "float",
        "f64" | "float64" => "double",
        "str" => "string",
        _ => return None,
    })
}

fn built_in(name: &str) -> Option<Type> {
    Some(match name {
        "int8" | "int8_t" => Type::Int(Int::I8),
        "int16" | "int16_t" | "short" => Type::Int(Int::I16),
        "int32" | "int32_t" | "long" => Type::Int(Int::I32),
        "int64" | "int64_t" | "long long" => Type::Int(Int::I64),
        "uint8" | "uint8_t" | "octet" => Type::Int(Int::U8),
        "uint16" | "uint16_t" | "unsigned short" => Type::Int(Int::U16),
        "uint32" | "uint32_t" | "unsigned long" => Type::Int(Int::U32),
        "uint64" | "uint64_t" | "unsigned long long" => Type::Int(Int::U64),
        "bool" | "boolean" => Type::Bool,
        "float" => Type::F32,
        "double" | "long double" => Type::F64,
        "char" | "wchar" => Type::Char,
        "string" => Type::String { bound: None },
        "any" => Type::Any,
        "object" | "Object" | "ValueBase" => Type::Object,
        _ => return None,
    })
}

/// The names in `CORBA::` that an ORB's compiler knows without being told.
fn corba(name: &str) -> Option<Type> {
    if let Some(element) = name.strip_suffix("Seq") {
        return corba(element).map(|element| sequence(element, None));
    }
    built_in(match name {
        "Object" | "TypeCode" | "ValueBase" | "AbstractBase" | "Principal" | "InterfaceDef"
        | "NamedValue" | "Request" | "Context" => "object",
        "String" | "WString" | "Identifier" | "RepositoryId" | "ScopedName" | "ObjectId" => {
            "string"
        }
        "Any" => "any",
        "Boolean" => "bool",
        "Char" | "WChar" => "char",
        "Octet" => "octet",
        "Short" => "int16",
        "UShort" | "ServiceType" => "uint16",
        "Long" => "int32",
        "ULong" | "Flags" | "PolicyType" | "ServiceOption" | "ServiceDetailType" => "uint32",
        "LongLong" => "int64",
        "ULongLong" => "uint64",
        "Float" => "float",
        "Double" | "LongDouble" => "double",
        _ => return None,
    })
}

fn sequence(element: Type, bound: Option<usize>) -> Type {
    match element {
        Type::Int(Int::U8) => Type::Bytes { bound },
        element => Type::Sequence {
            element: Box::new(element),
            bound,
        },
    }
}

/// Scripts have one empty value, so an optional of an optional is a single one.
pub(super) fn optional(ty: Type) -> Type {
    if matches!(ty, Type::Optional(_)) {
        ty
    } else {
        Type::Optional(Box::new(ty))
    }
}

/// A type, then the one that it holds, and so on. A map's key holds nothing further.
pub(super) fn layers(ty: &Type) -> impl Iterator<Item = &Type> {
    std::iter::successors(Some(ty), |ty| match ty {
        Type::Sequence { element: inner, .. }
        | Type::Array { element: inner, .. }
        | Type::Map { value: inner, .. }
        | Type::Optional(inner)
        | Type::Iterator(inner)
        | Type::Boxed(inner) => Some(inner),
        _ => None,
    })
}

pub(super) fn is_native(decl: &Decl) -> bool {
    matches!(&decl.kind, DeclKind::Typedef(ty) if matches!(*ty.kind, TypeKind::Native))
}

impl Checker<'_> {
    /// With `@rust`, a type that has a binding of its own. Without, any script value.
    pub(super) fn native(&mut self, id: ItemId) -> Type {
        let Entry { decl, scope, .. } = self.entries[id.0];
        let path = self.rust_path(&decl.annotations, scope);
        let Some(tokens) = path.and_then(|it| it.parse().ok()) else {
            return Type::Object;
        };
        Type::Rust(RustType {
            name: self.model[id].decl.name.script.clone(),
            tokens: Tokens(tokens),
            place: Place::Stored,
            is_reference: false,
            limits: Vec::new(),
        })
    }

    pub(super) fn ty(&mut self, written: &TypeExpr, scope: ScopeId) -> Option<Type> {
        let span = written.span;
        let ty = match &*written.kind {
            TypeKind::Primitive(name) => {
                return built_in(name).or_else(|| self.fail(span, "only a result can be `void`"));
            }
            TypeKind::Named(path) => return self.named_type(path, scope),
            TypeKind::Native => Type::Object,
            TypeKind::String(bound) => Type::String {
                bound: self.bound(bound.as_ref(), scope)?,
            },
            TypeKind::Sequence(element, bound) => {
                let (element, bound) = (
                    self.inner(element, scope),
                    self.bound(bound.as_ref(), scope),
                );
                sequence(element?, bound?)
            }
            TypeKind::Array(element, len) => self.array(element, len, scope)?,
            TypeKind::Map(key, value, bound) => {
                let (key, value) = (self.key(key, scope), self.inner(value, scope));
                let bound = self.bound(bound.as_ref(), scope)?;
                Type::Map {
                    key: Box::new(key?),
                    value: Box::new(value?),
                    bound,
                }
            }
            TypeKind::Optional(inner) => optional(self.inner(inner, scope)?),
            TypeKind::Iterator(_) => {
                return self.fail(
                    span,
                    "`iterator` can only be the whole result of a function or method",
                );
            }
            TypeKind::Fixed => return self.refuse_fixed(span),
            TypeKind::Annotated(annotations, inner) => {
                self.expect_annotations(annotations, &["optional", "external", "default"]);
                let inner = self.ty(inner, scope)?;
                if self.flag(annotations, "optional", scope) {
                    optional(inner)
                } else {
                    inner
                }
            }
        };
        if layers(&ty).count() > limits::NESTING + 1 {
            let limit = limits::NESTING;
            return self.fail(
                span,
                format!("this type nests deeper than the limit of {limit}"),
            );
        }
        Some(ty)
    }

    fn inner(&mut self, written: &TypeExpr, scope: ScopeId) -> Option<Type> {
        self.depth += 1;
        let ty = self.ty(written, scope);
        self.depth -= 1;
        ty
    }

    fn refuse_fixed(&mut self, span: Span) -> Option<Type> {
        let error = Diagnostic::error(span, "`fixed` is not supported");
        self.report(error.help("use `double`, or an integer count of the smallest unit"));
        None
    }

    pub(super) fn named_type(&mut self, path: &Path, scope: ScopeId) -> Option<Type> {
        match self.find(path, scope, Want::Type) {
            Some(Symbol::Item(id)) if self.sort(id) == Sort::Typedef => {
                self.define(id, path.span)?;
                let ItemKind::Typedef(ty) = &self.model[id].kind else {
                    return None;
                };
                Some(ty.clone())
            }
            Some(Symbol::Item(id)) => Some(Type::Named(id)),
            Some(Symbol::Undefined(forward)) => {
                if !self.parsed.incomplete && !self.parsed.skipped_names.contains(&path.last().text)
                {
                    let error = Diagnostic::error(path.span, format!("`{path}` is never defined"));
                    self.report(error.note(forward, "only declared here"));
                }
                None
            }
            Some(_) => None,
            None => match (&path.segments[..], path.single()) {
                (_, Some("fixed")) => self.refuse_fixed(path.span),
                (_, Some("TypeCode")) => Some(Type::Object),
                (_, Some(name)) => built_in(name).or_else(|| self.unknown(path, scope, Want::Type)),
                ([module, name], _) if module.text == "CORBA" => {
                    corba(&name.text).or_else(|| self.unknown_corba(path))
                }
                _ => self.unknown(path, scope, Want::Type),
            },
        }
    }

    fn unknown_corba(&mut self, path: &Path) -> Option<Type> {
        if !self.parsed.incomplete {
            let help = match path.last().text.as_str() {
                "Current" | "Policy" | "PolicyList" => "add `#include <orb.idl>`",
                _ => "include your ORB's `orb.idl`, naming its directory with `-I`",
            };
            self.report(
                Diagnostic::error(path.span, format!("`{path}` is not built in")).help(help),
            );
        }
        None
    }

    /// The inner `None` is no bound.
    #[expect(
        clippy::option_option,
        reason = "the outer one means an error, as everywhere here"
    )]
    fn bound(&mut self, bound: Option<&Expr>, scope: ScopeId) -> Option<Option<usize>> {
        let Some(bound) = bound else {
            return Some(None);
        };
        let bound = self.integer(bound, "a bound", 0..=u32::MAX.into(), scope)?;
        // DDS tools write zero for no bound.
        Some(usize::try_from(bound).ok().filter(|it| *it > 0))
    }

    fn array(&mut self, element: &TypeExpr, written: &Expr, scope: ScopeId) -> Option<Type> {
        let element = self.inner(element, scope);
        let len = self.integer(written, "an array's length", 1..=u32::MAX.into(), scope)?;
        let (element, len) = (element?, usize::try_from(len).ok()?);
        let lengths = layers(&element).map_while(|it| match it {
            Type::Array { len, .. } => Some(*len),
            Type::Optional(_) => Some(1),
            _ => None,
        });
        if lengths.fold(len, usize::saturating_mul) <= ARRAY_ELEMENTS {
            return Some(Type::Array {
                element: Box::new(element),
                len,
            });
        }
        // Rust builds an array on the stack, which one this large would overflow.
        let ty = sequence(element, Some(len));
        let message = format!("this array passes the limit of {ARRAY_ELEMENTS} elements");
        let help = format!(
            "it is bound as `{}`, which starts empty",
            self.model.spell_type(&ty)
        );
        self.report(Diagnostic::warning(written.span, message).help(help));
        Some(ty)
    }

    fn key(&mut self, written: &TypeExpr, scope: ScopeId) -> Option<Type> {
        let key = self.inner(written, scope)?;
        let allowed = match key {
            Type::Bool | Type::Int(_) | Type::Char | Type::String { .. } => true,
            Type::Named(id) => {
                let foreign = self
                    .annotation(&self.entries[id.0].decl.annotations, "rust")
                    .is_some();
                matches!(self.sort(id), Sort::Enum | Sort::Bitmask) && !foreign
                    || self.is_opaque(id)
            }
            _ => false,
        };
        if !allowed {
            let message = format!("`{}` cannot be a map's key", self.model.spell_type(&key));
            let help = "a key is an integer, bool, char, string, bitmask, `@opaque` struct, or enum without data or `@rust`";
            self.report(Diagnostic::error(written.span, message).help(help));
        }
        allowed.then_some(key)
    }
}
