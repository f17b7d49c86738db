//! Types as written to types of the model.

use yaga_idl::ast::{Decl, DeclKind, Expr, Path, TypeExpr, TypeKind};
use yaga_idl::{Diagnostic, limits};

use super::lookup::{ScopeId, Symbol, Want};
use super::{ARRAY_ELEMENTS, Checker, Entry, Sort};
use crate::model::{Int, ItemId, ItemKind, Place, RustType, Tokens, Type};

/// How many types one type may be made of. Typedefs of tuples could otherwise double it at each step.
const TYPE_PARTS: usize = 128;
/// The runtime converts no longer tuple.
const TUPLE_PARTS: usize = 8;
/// The decimal digits that a `double` keeps.
const DOUBLE_DIGITS: i128 = 15;

/// What a misspelled type may have meant.
pub(super) const BUILT_IN: &[&str] = &[
    "int8_t", "int16_t", "int32_t", "int64_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t",
    "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "bool", "boolean",
    "octet", "short", "long", "float", "double", "char", "wchar", "string", "wstring", "any",
    "object", "void", "path",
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
        "path" => Type::Path,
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
        "Object" | "TypeCode" | "ValueBase" | "AbstractBase" | "LocalObject" | "Principal"
        | "ORB" | "NamedValue" | "NVList" | "Request" | "ServerRequest" | "Context"
        | "ContextList" | "Environment" | "ExceptionList" | "ValueFactory" | "PollableSet"
        | "Repository" | "Exception" | "SystemException" | "UserException" | "OpaqueValue"
        | "ValueMember" | "Initializer" => "object",
        // The interface repository's entries, and what they say of themselves.
        _ if name.ends_with("Def") || name.ends_with("Description") => "object",
        "String" | "WString" | "Identifier" | "RepositoryId" | "ScopedName" | "ObjectId"
        | "ORBid" | "VersionSpec" | "ContextIdentifier" | "ContextId" | "EnumMember" => "string",
        "ObjectIdList" => return corba("ObjectIdSeq"),
        "PolicyErrorCode" | "Visibility" | "ValueModifier" => "int16",
        "Any" => "any",
        "Boolean" => "bool",
        "Char" | "WChar" => "char",
        "Octet" => "octet",
        "Short" => "int16",
        "UShort" | "ServiceType" => "uint16",
        "Long" => "int32",
        "ULong" | "Flags" | "Status" | "PolicyType" | "ServiceOption" | "ServiceDetailType" => {
            "uint32"
        }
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

/// How many types lie one inside another.
fn depth(ty: &Type) -> usize {
    1 + ty.parts().into_iter().map(depth).max().unwrap_or(0)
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

    /// A chain of typedefs recurses through here, so this keeps a small stack frame.
    pub(super) fn ty(&mut self, written: &TypeExpr, scope: ScopeId) -> Option<Type> {
        match &*written.kind {
            TypeKind::Named(path) => self.named_type(path, scope),
            _ => self.deeper(|it| it.spelled_type(written, scope)),
        }
    }

    #[inline(never)]
    fn spelled_type(&mut self, written: &TypeExpr, scope: ScopeId) -> Option<Type> {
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
                let (element, bound) = (self.ty(element, scope), self.bound(bound.as_ref(), scope));
                sequence(element?, bound?)
            }
            TypeKind::Array(element, len) => self.array(element, len, scope)?,
            TypeKind::Map(key, value, bound) => {
                let (key, value) = (self.key(key, "a map's key", scope), self.ty(value, scope));
                let bound = self.bound(bound.as_ref(), scope)?;
                Type::Map {
                    key: Box::new(key?),
                    value: Box::new(value?),
                    bound,
                }
            }
            TypeKind::Optional(inner) => optional(self.ty(inner, scope)?),
            TypeKind::Iterator(_) => {
                return self.fail(
                    span,
                    "`iterator` can only be the whole result of a function or method",
                );
            }
            TypeKind::Set(element, bound) => {
                let (element, bound) = (
                    self.key(element, "a set's element", scope),
                    self.bound(bound.as_ref(), scope),
                );
                Type::Set {
                    element: Box::new(element?),
                    bound: bound?,
                }
            }
            TypeKind::Buffer(element, bound) => {
                let (element, bound) = (
                    self.plain_number(element, "buffer", scope),
                    self.bound(bound.as_ref(), scope),
                );
                Type::Buffer {
                    element: element?,
                    bound: bound?,
                }
            }
            TypeKind::Range(inner) => Type::Range(self.plain_number(inner, "range", scope)?),
            TypeKind::Tuple(parts) if !(2..=TUPLE_PARTS).contains(&parts.len()) => {
                return self.fail(span, format!("a tuple has from 2 to {TUPLE_PARTS} parts"));
            }
            TypeKind::Tuple(parts) => {
                let parts = Vec::from_iter(parts.iter().map(|it| self.ty(it, scope)));
                Type::Tuple(parts.into_iter().collect::<Option<_>>()?)
            }
            TypeKind::Fixed(sizes) => self.fixed(sizes.first()?, sizes.get(1)?, scope)?,
            TypeKind::Annotated(annotations, inner) => {
                self.expect_annotations(annotations, &["optional", "external", "default", "range"]);
                let inner = self.limited_type(inner, annotations, scope)?;
                if self.flag(annotations, "optional", scope) {
                    optional(inner)
                } else {
                    inner
                }
            }
        };
        if ty.layers().nth(TYPE_PARTS).is_some() {
            return self.fail(
                span,
                format!("this type has more parts than the limit of {TYPE_PARTS}"),
            );
        }
        if depth(&ty) > limits::NESTING + 1 {
            let limit = limits::NESTING;
            return self.fail(
                span,
                format!("this type nests deeper than the limit of {limit}"),
            );
        }
        Some(ty)
    }

    fn plain_number(
        &mut self,
        written: &TypeExpr,
        holder: &str,
        scope: ScopeId,
    ) -> Option<Box<Type>> {
        let ty = self.ty(written, scope)?;
        if ty.is_number() {
            return Some(Box::new(ty));
        }
        let ty = self.model.spell_type(&ty);
        self.fail(
            written.span,
            format!("a `{holder}` holds plain numbers, not `{ty}`"),
        )
    }

    fn fixed(&mut self, digits: &Expr, scale: &Expr, scope: ScopeId) -> Option<Type> {
        let count = self.integer(digits, "the number of digits", 1..=31, scope)?;
        // Before CORBA 2.3, a scale could be negative or above the number of digits.
        self.integer(scale, "the scale", -31..=31, scope)?;
        if count > DOUBLE_DIGITS {
            let message =
                format!("this is bound as a `double`, which keeps only {DOUBLE_DIGITS} digits");
            let help = "for exact values, use an integer count of the smallest unit";
            self.report(Diagnostic::warning(digits.span, message).help(help));
        }
        Some(Type::F64)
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
            Some(Symbol::Item(id)) if self.is_script(id) => self.fail(
                path.span,
                format!("`{path}` is a kind of script, which is not a type"),
            ),
            Some(Symbol::Item(id)) => Some(Type::Named(id)),
            Some(Symbol::Undefined(forward)) => {
                if !self.parsed.incomplete && !self.parsed.skipped_names.contains(&path.last().text)
                {
                    let error = Diagnostic::error(path.span, format!("`{path}` is never defined"));
                    self.report(error.note(forward, "only declared here"));
                }
                None
            }
            Some(Symbol::Unsupported(index)) => self.refuse_use(path, index),
            Some(_) => None,
            None => match (&path.segments[..], path.single()) {
                (_, Some("fixed")) => Some(Type::F64),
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
            let help = "include your ORB's `orb.idl`, naming its directory with `-I`";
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
        let element = self.ty(element, scope);
        let len = self.integer(written, "an array's length", 1..=u32::MAX.into(), scope)?;
        let (element, len) = (element?, usize::try_from(len).ok()?);
        let lengths = element.layers().map_while(|it| match it {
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

    /// A type that Rust can order and every language can compare, to be `what`.
    fn key(&mut self, written: &TypeExpr, what: &str, scope: ScopeId) -> Option<Type> {
        let key = self.ty(written, scope)?;
        let allowed = key.layers().all(|part| match *part {
            Type::Bool
            | Type::Int(_)
            | Type::Char
            | Type::String { .. }
            | Type::Tuple(_)
            | Type::Limited { .. } => true,
            Type::Named(id) if self.is_frozen(id) => {
                self.keys.push((id, written.span));
                true
            }
            Type::Named(id) => {
                let foreign = self
                    .annotation(&self.entries[id.0].decl.annotations, "rust")
                    .is_some();
                matches!(self.sort(id), Sort::Enum | Sort::Bitmask) && !foreign
                    || self.is_opaque(id)
            }
            _ => false,
        });
        if !allowed {
            let message = format!("`{}` cannot be {what}", self.model.spell_type(&key));
            let help = "use an integer, bool, char, string, bitmask, `@frozen` or `@opaque` struct, \
                        enum without data or `@rust`, or a tuple of those";
            self.report(Diagnostic::error(written.span, message).help(help));
        }
        allowed.then_some(key)
    }
}
