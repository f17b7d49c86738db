//! `@range`, `@min` and `@max`.

use std::cmp::Ordering;

use yaga_idl::ast::{Annotation, Expr, TypeExpr};
use yaga_idl::constant::Constant;
use yaga_idl::{Diagnostic, Span};

use super::Checker;
use super::annotations::LIMITS;
use super::lookup::ScopeId;
use super::tuple_text::{self, Spelled};
use super::values::range;
use crate::model::{Int, Limit, Type, Value};

impl Checker<'_> {
    /// A type with the limits among `annotations`. Those of a container apply to its numbers.
    pub(super) fn limited_type(
        &mut self,
        written: &TypeExpr,
        annotations: &[Annotation],
        scope: ScopeId,
    ) -> Option<Type> {
        let ty = self.ty(written, scope)?;
        let Some(first) = LIMITS
            .iter()
            .find_map(|it| self.annotation(annotations, it))
        else {
            return Some(ty);
        };
        let mut ends = [
            self.argument(annotations, "min"),
            self.argument(annotations, "max"),
        ];
        if let Some(range) = self.annotation(annotations, "range") {
            const USAGE: &str = "write `@range(min = 1, max = 10)`";
            if range.args.is_empty() {
                return self.fail(range.name.span, USAGE);
            }
            for (index, (key, value)) in range.args.iter().enumerate() {
                let end = match (key.as_ref().map(|it| &*it.text), index) {
                    (Some("min"), _) | (None, 0) => 0,
                    (Some("max"), _) | (None, 1) => 1,
                    _ => return self.fail(value.span, USAGE),
                };
                if ends[end].replace(value).is_some() {
                    return self.fail(value.span, "this limit is given twice");
                }
            }
        }
        self.deeper(|it| it.limit(ty, ends, first.name.span, scope))
    }

    fn limit(
        &mut self,
        mut ty: Type,
        ends: [Option<&Expr>; 2],
        span: Span,
        scope: ScopeId,
    ) -> Option<Type> {
        match &mut ty {
            Type::Sequence { element: inner, .. }
            | Type::Array { element: inner, .. }
            | Type::Set { element: inner, .. }
            | Type::Map { value: inner, .. }
            | Type::Optional(inner) => {
                **inner = self.deeper(|it| it.limit((**inner).clone(), ends, span, scope))?
            }
            &mut Type::Bytes { bound } => {
                let element = Box::new(Type::Int(Int::U8));
                return self.limit(Type::Sequence { element, bound }, ends, span, scope);
            }
            Type::Int(_) | Type::F32 | Type::F64 => {
                let (number, min, max) = (Box::new(ty), None, None);
                let limited = self.limit(Type::Limited { number, min, max }, ends, span, scope)?;
                let has_none = matches!(
                    limited,
                    Type::Limited {
                        min: None,
                        max: None,
                        ..
                    }
                );
                return Some(if has_none {
                    limited.unlimited().clone()
                } else {
                    limited
                });
            }
            Type::Limited { number, min, max } => {
                if let Some(written) = ends[0] {
                    *min = Some(self.end(written, number, Ordering::Less, scope)?);
                }
                if let Some(written) = ends[1] {
                    *max = Some(self.end(written, number, Ordering::Greater, scope)?);
                }
                if min.is_some_and(|it| !it.value().is_within(None, *max)) {
                    return self.fail(span, "the least value is above the greatest");
                }
            }
            other => {
                let message = format!(
                    "limits have no effect on `{}`",
                    self.model.spell_type(other)
                );
                self.report(Diagnostic::warning(span, message));
            }
        }
        Some(ty)
    }

    /// One limit of a `number`. The values that it refuses lie to its `outside`.
    ///
    /// Other tools check little here, so their IDL may have `"10"` or `10.0` for `10`.
    fn end(
        &mut self,
        written: &Expr,
        number: &Type,
        outside: Ordering,
        scope: ScopeId,
    ) -> Option<Limit> {
        let mut found = self.evaluate(written, Some(number), scope)?;
        if let Constant::String(text) = &found
            && let Some(Spelled::One(spelled)) = tuple_text::parse(text)
        {
            found = spelled;
        }
        if let Some(all) = range(number) {
            if let Constant::Float(it) = found
                && it.fract() == 0.0
            {
                found = Constant::Int(it as i128);
            }
            let last = if outside.is_lt() {
                *all.start()
            } else {
                *all.end()
            };
            if let Constant::Int(it) = found
                && it.cmp(&last) == outside
            {
                let ty = self.model.spell_type(number);
                let message = format!("`{ty}` ends at {last}, so that is the limit");
                self.report(Diagnostic::warning(written.span, message));
                found = Constant::Int(last);
            }
        }
        match self.fit(found, number, written.span)? {
            Value::Int(it) => Some(Limit::Int(it)),
            Value::Float(it) if !it.is_nan() => Some(Limit::Float(it.to_bits())),
            _ => self.fail(written.span, "a limit cannot be `nan`"),
        }
    }
}
