//! Constants and defaults: evaluated, then checked against their type.

use std::ops::RangeInclusive;

use yaga_idl::ast::{self, Expr, ExprKind, Path, TypeExpr};
use yaga_idl::constant::{self, Constant};
use yaga_idl::{Diagnostic, Span};

use super::lookup::{ScopeId, Symbol, Want};
use super::{Checker, Sort, State, UNKNOWN, tuple_text};
use crate::model::{Int, ItemId, ItemKind, Type, Value};

/// Where the names in an expression are looked up.
struct Evaluation<'c, 'a> {
    checker: &'c mut Checker<'a>,
    scope: ScopeId,
    /// The enum or bitmask that the result is for. Its entries need no qualifier.
    target: Option<ItemId>,
}

impl constant::Scope for Evaluation<'_, '_> {
    fn value(&mut self, path: &Path) -> Option<Constant> {
        let checker = &mut *self.checker;
        let entry = self.target.zip(path.single()).and_then(|(target, name)| {
            checker.find_in(checker.entries[target.0].scope, name, Want::Value)
        });
        match entry.or_else(|| checker.find(path, self.scope, Want::Value)) {
            Some(symbol) => checker.symbol_value(symbol, path),
            None => match path.single() {
                Some("TRUE" | "True" | "true") => Some(Constant::Bool(true)),
                Some("FALSE" | "False" | "false") => Some(Constant::Bool(false)),
                Some("null") => Some(Constant::Null),
                Some("nan" | "NaN") => Some(Constant::Float(f64::NAN)),
                Some("inf" | "Infinity") => Some(Constant::Float(f64::INFINITY)),
                _ => checker.unknown(path, self.scope, Want::Value),
            },
        }
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.checker.report(diagnostic);
    }
}

/// The values of an integer type.
pub(super) fn range(ty: &Type) -> Option<RangeInclusive<i128>> {
    let (bits, signed) = match ty {
        Type::Int(int) => (int.bits(), int.is_signed()),
        Type::Bits { width, storage } => (*width, storage.is_signed()),
        _ => return None,
    };
    Some(if signed {
        -(1 << (bits - 1))..=(1 << (bits - 1)) - 1
    } else {
        0..=(1 << bits) - 1
    })
}

impl Checker<'_> {
    pub(super) fn constant_item(
        &mut self,
        id: ItemId,
        written: &TypeExpr,
        value: &Expr,
    ) -> Option<ItemKind> {
        let scope = self.entries[id.0].scope;
        let limited = self.ty(written, scope)?;
        let ty = limited.unlimited().clone();
        if self.is_native_value(value, &ty, scope) {
            return self.native_constant(id, ty, value);
        }
        if !self.is_discrete(&ty) && !matches!(ty, Type::F32 | Type::F64 | Type::String { .. }) {
            let message = format!(
                "the IDL cannot write a constant of the type `{}`",
                self.model.spell_type(&ty)
            );
            let help = "write `= native`, and give it its value in Rust";
            self.report(Diagnostic::error(written.span, message).help(help));
            return None;
        }
        Some(ItemKind::Const {
            value: self.value(value, &limited, scope)?,
            ty,
        })
    }

    /// Whether a union can switch on it.
    pub(super) fn is_discrete(&self, ty: &Type) -> bool {
        matches!(ty, Type::Bool | Type::Int(_) | Type::Char) || self.enumeration(ty).is_some()
    }

    pub(super) fn enumeration(&self, ty: &Type) -> Option<ItemId> {
        match *ty {
            Type::Named(id) if matches!(self.sort(id), Sort::Enum | Sort::Bitmask) => Some(id),
            _ => None,
        }
    }

    /// The numbers of an enum's entries, or those so far while it is being defined.
    fn numbers(&mut self, id: ItemId, used_at: Span) -> Option<&[Option<i128>]> {
        if self.entries[id.0].state != State::Active {
            self.define(id, used_at)?;
        }
        Some(&self.entries[id.0].numbers)
    }

    fn all_flags(&mut self, id: ItemId, used_at: Span) -> Option<i128> {
        self.numbers(id, used_at)?
            .iter()
            .try_fold(0, |all, flag| Some(all | (*flag)?))
    }

    fn symbol_value(&mut self, symbol: Symbol, path: &Path) -> Option<Constant> {
        match symbol {
            Symbol::Item(id) => {
                self.define(id, path.span)?;
                let ItemKind::Const { value, .. } = &self.model[id].kind else {
                    return None;
                };
                Some(match value.clone() {
                    Value::Bool(it) => Constant::Bool(it),
                    Value::Int(it) => Constant::Int(it),
                    Value::Float(it) => Constant::Float(it),
                    Value::Char(it) => Constant::Char(it),
                    Value::String(it) => Constant::String(it),
                    Value::Enum { item, index } => Constant::Enumerator {
                        of: item.0,
                        value: self.entries[item.0].numbers[index]?,
                    },
                    Value::Flags { item, bits } => Constant::Enumerator {
                        of: item.0,
                        value: bits.into(),
                    },
                    Value::Native { .. } => {
                        let message = format!(
                            "only Rust knows the value of `{path}`, so it can only be a whole default"
                        );
                        return self.fail(path.span, message);
                    }
                    Value::List(_) | Value::Rust { .. } | Value::Null => Constant::Null,
                })
            }
            Symbol::Enumerator(id, _) if self.sort(id) == Sort::DataEnum => self.fail(
                path.span,
                format!("`{path}` is a variant of an enum with data, not a constant"),
            ),
            Symbol::Enumerator(id, index) => match self.numbers(id, path.span)?.get(index) {
                Some(number) => Some(Constant::Enumerator {
                    of: id.0,
                    value: (*number)?,
                }),
                None => self.fail(path.span, format!("`{path}` is used before it has a value")),
            },
            Symbol::Unsupported(index) => self.refuse_use(path, index),
            Symbol::Ambiguous(first, second) => {
                let [first, second] = [first, second].map(|it| &self.entries[it.0].decl.name.text);
                let name = &path.last().text;
                self.fail(
                    path.span,
                    format!("`{name}` could be `{first}::{name}` or `{second}::{name}`"),
                )
            }
            _ => None,
        }
    }

    /// Evaluates an expression that is meant for `ty`, without checking that it fits.
    pub(super) fn evaluate(
        &mut self,
        expr: &Expr,
        ty: Option<&Type>,
        scope: ScopeId,
    ) -> Option<Constant> {
        let ExprKind::Postfix(terms) = &expr.kind else {
            return self.fail(expr.span, "expected a single value, found a list");
        };
        let target = ty.and_then(|it| self.enumeration(it));
        let mask = match target {
            Some(id) if self.sort(id) == Sort::Bitmask => Some(self.all_flags(id, expr.span)?),
            _ => ty
                .and_then(|it| range(it.unlimited()))
                .filter(|it| *it.start() == 0)
                .map(|it| *it.end()),
        };
        let mask = mask.and_then(|it| u64::try_from(it).ok());
        constant::evaluate(
            terms,
            mask,
            &mut Evaluation {
                checker: self,
                scope,
                target,
            },
        )
    }

    /// An integer that the language itself needs, such as a length.
    pub(super) fn integer(
        &mut self,
        expr: &Expr,
        what: &str,
        allowed: RangeInclusive<i128>,
        scope: ScopeId,
    ) -> Option<i128> {
        let found = self.evaluate(expr, None, scope)?;
        let (low, high) = (allowed.start(), allowed.end());
        match found.as_int() {
            Some(value) if allowed.contains(&value) => Some(value),
            Some(value) => self.fail(
                expr.span,
                format!("{what} must be from {low} to {high}, not {value}"),
            ),
            None => self.fail(
                expr.span,
                format!("{what} must be an integer, not {}", found.describe()),
            ),
        }
    }

    /// A default given by `=` or by `@default`.
    pub(super) fn default_value(
        &mut self,
        assigned: Option<&Expr>,
        annotations: &[ast::Annotation],
        ty: &Type,
        scope: ScopeId,
    ) -> Option<Value> {
        match (assigned, self.argument(annotations, "default")) {
            (Some(assigned), Some(annotated)) => {
                let error = Diagnostic::error(assigned.span, "this has two defaults");
                self.report(error.note(annotated.span, "the other is here"));
                None
            }
            (Some(assigned), None) => self.assigned_default(assigned, ty, scope),
            (None, annotated) => self.read_value(annotated?, ty, scope, true),
        }
    }

    pub(super) fn value(&mut self, expr: &Expr, ty: &Type, scope: ScopeId) -> Option<Value> {
        self.read_value(expr, ty, scope, false)
    }

    /// With `quoted`, a string may spell a value of another type, as other tools' `@default`s do.
    fn read_value(
        &mut self,
        expr: &Expr,
        ty: &Type,
        scope: ScopeId,
        quoted: bool,
    ) -> Option<Value> {
        let plain = if let Type::Optional(inner) = ty {
            inner
        } else {
            ty
        };
        if *plain == UNKNOWN {
            return None;
        }
        if let ExprKind::List(items) = &expr.kind {
            let elements = self.element_types(plain, items.len(), expr.span)?;
            let values: Vec<_> = items
                .iter()
                .zip(elements.iter().cycle())
                .map(|(it, ty)| self.value(it, ty, scope))
                .collect();
            return values.into_iter().collect::<Option<_>>().map(Value::List);
        }
        let found = self.evaluate(expr, Some(plain), scope)?;
        if let Constant::String(text) = &found
            && quoted
            && !matches!(plain, Type::String { .. } | Type::Path)
            && let Some(spelled) = tuple_text::parse(text)
        {
            return self.fit_spelled(spelled, plain, expr.span);
        }
        self.fit(found, ty, expr.span)
    }

    fn fit_spelled(
        &mut self,
        spelled: tuple_text::Spelled,
        ty: &Type,
        span: Span,
    ) -> Option<Value> {
        match spelled {
            tuple_text::Spelled::One(value) => self.fit(value, ty, span),
            tuple_text::Spelled::Many(values) => {
                let elements = self.element_types(ty, values.len(), span)?;
                let values = values.into_iter().zip(elements.iter().cycle());
                let values = values.map(|(it, ty)| self.fit(it, ty, span));
                values.collect::<Option<_>>().map(Value::List)
            }
        }
    }

    /// The type of each element, or the one type of all, if a list of `count` fits `ty`.
    fn element_types(&mut self, ty: &Type, count: usize, span: Span) -> Option<Vec<Type>> {
        let spelled = self.model.spell_type(ty);
        let (element, fits) = match ty {
            Type::Array { element, len } => (vec![(**element).clone()], count == *len),
            Type::Sequence { element, bound }
            | Type::Set { element, bound }
            | Type::Buffer { element, bound } => (
                vec![(**element).clone()],
                bound.is_none_or(|it| count <= it),
            ),
            Type::Bytes { bound } => (vec![Type::Int(Int::U8)], bound.is_none_or(|it| count <= it)),
            Type::Tuple(parts) => (parts.clone(), count == parts.len()),
            Type::Range(number) => (vec![(**number).clone()], count == 2),
            _ => return self.fail(span, format!("expected `{spelled}`, found a list")),
        };
        if fits {
            Some(element)
        } else {
            self.fail(span, format!("a list of {count} does not fit `{spelled}`"))
        }
    }

    pub(super) fn fit(&mut self, found: Constant, ty: &Type, span: Span) -> Option<Value> {
        let spelled = self.model.spell_type(ty);
        if let Some(range) = range(ty)
            && let Some(value) = found.as_int()
        {
            if range.contains(&value) {
                return Some(Value::Int(value));
            }
            let (low, high) = range.into_inner();
            return self.fail(
                span,
                format!("{value} is out of range for `{spelled}`, which holds {low} to {high}"),
            );
        }
        match (ty, found) {
            (Type::Optional(_), Constant::Null) => Some(Value::Null),
            (Type::Optional(inner), found) => self.fit(found, inner, span),
            (Type::Limited { number, min, max }, found) => {
                let value = self.fit(found, number, span)?;
                if !value.is_within(*min, *max) {
                    let value = self.model.spell_value(&value);
                    return self.fail(span, format!("{value} is out of range for `{spelled}`"));
                }
                Some(value)
            }
            (Type::Bool, Constant::Bool(it)) => Some(Value::Bool(it)),
            (Type::Char, Constant::Char(it)) => Some(Value::Char(it)),
            (Type::Char, Constant::String(it)) if it.chars().count() == 1 => {
                it.chars().next().map(Value::Char)
            }
            (Type::F32, Constant::Float(it)) if it.is_finite() && (it as f32).is_infinite() => {
                self.fail(span, format!("{it:e} is out of range for `float`"))
            }
            (Type::F32 | Type::F64, found @ (Constant::Float(_) | Constant::Int(_))) => {
                found.as_float().map(Value::Float)
            }
            (Type::Path, Constant::String(it)) => Some(Value::String(it)),
            (Type::String { bound }, Constant::String(it)) => match it.chars().count() {
                len if bound.is_some_and(|it| len > it) => self.fail(
                    span,
                    format!("a string of {len} characters does not fit `{spelled}`"),
                ),
                _ => Some(Value::String(it)),
            },
            (_, Constant::Enumerator { of, value }) if self.enumeration(ty) == Some(ItemId(of)) => {
                self.fit_number(ItemId(of), value, span)
            }
            (Type::Named(id), Constant::String(text)) if self.sort(*id) == Sort::Enum => {
                self.fit_string(*id, &text, span)
            }
            (Type::Named(id), Constant::Int(value)) if self.sort(*id) == Sort::Bitmask => {
                self.fit_number(*id, value, span)
            }
            (_, Constant::Enumerator { of, .. }) => {
                let other = self.model.spell_item(ItemId(of));
                self.fail(
                    span,
                    format!("expected `{spelled}`, found a value of `{other}`"),
                )
            }
            (_, found) => self.fail(
                span,
                format!("expected `{spelled}`, found {}", found.describe()),
            ),
        }
    }

    fn fit_number(&mut self, item: ItemId, number: i128, span: Span) -> Option<Value> {
        let value = if self.sort(item) == Sort::Bitmask {
            let all = self.all_flags(item, span)?;
            u64::try_from(number)
                .ok()
                .filter(|_| number & !all == 0)
                .map(|bits| Value::Flags { item, bits })
        } else {
            let index = self
                .numbers(item, span)?
                .iter()
                .position(|it| *it == Some(number));
            index.map(|index| Value::Enum { item, index })
        };
        let name = self.model.spell_item(item);
        value.or_else(|| self.fail(span, format!("{number} is not a value of `{name}`")))
    }
}
