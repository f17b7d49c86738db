//! Evaluates constant expressions.

use crate::ast::{Path, Term};
use crate::{Diagnostic, Span};

/// The value of an expression.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    /// `TRUE` or `FALSE`.
    Bool(bool),
    /// An integer. Arithmetic is exact, and the caller checks the range of the result.
    Int(i128),
    /// A floating-point number. Arithmetic never makes one that is not finite.
    Float(f64),
    /// A character.
    Char(char),
    /// A string.
    String(String),
    /// An enumerator or a set of flags. It counts as its number in arithmetic, except that `|`,
    /// `&` and `^` between two of one type give that type.
    Enumerator {
        /// The caller's number for the type.
        of: usize,
        /// Its number.
        value: i128,
    },
    /// `null`.
    Null,
}

impl Constant {
    /// What sort of value it is, for a message: "a string".
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Bool(_) => "a boolean",
            Self::Int(_) => "an integer",
            Self::Float(_) => "a floating-point number",
            Self::Char(_) => "a character",
            Self::String(_) => "a string",
            Self::Enumerator { .. } => "an enum value",
            Self::Null => "`null`",
        }
    }

    /// Its value, if it is an integer or an enumerator.
    pub fn as_int(&self) -> Option<i128> {
        match self {
            Self::Int(value) | Self::Enumerator { value, .. } => Some(*value),
            _ => None,
        }
    }

    /// Its value, if it is any kind of number.
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(*value),
            _ => self.as_int().map(|value| value as f64),
        }
    }
}

/// What an expression is evaluated in.
pub trait Scope {
    /// The value of a name. `None` means that an error has been reported.
    fn value(&mut self, path: &Path) -> Option<Constant>;

    /// Reports an error.
    fn report(&mut self, diagnostic: Diagnostic);
}

/// Evaluates the terms of an expression. `None` means that an error has been reported.
///
/// When the result is meant for an unsigned type, `mask` has that type's bits, which are the ones
/// that `~` flips.
pub fn evaluate(
    terms: &[(Term, Span)],
    mask: Option<u64>,
    scope: &mut dyn Scope,
) -> Option<Constant> {
    let mut stack = Vec::new();
    for (term, span) in terms {
        let result = match term {
            Term::Literal(value) => Ok(value.clone()),
            Term::Name(path) => Ok(scope.value(path)?),
            Term::Unary(op) => unary(*op, &stack.pop()?, mask),
            Term::Binary(op) => {
                let right = stack.pop()?;
                binary(*op, &stack.pop()?, &right)
            }
            Term::Invalid => return None,
        };
        stack.push(
            result
                .map_err(|why| scope.report(Diagnostic::error(*span, why)))
                .ok()?,
        );
    }
    stack.pop()
}

const OVERFLOW: &str = "the result of this is too large for any type";

fn unary(op: char, operand: &Constant, mask: Option<u64>) -> Result<Constant, String> {
    match (op, operand, operand.as_int()) {
        ('+', Constant::Float(value), _) => Ok(Constant::Float(*value)),
        ('-', Constant::Float(value), _) => Ok(Constant::Float(-value)),
        ('+', _, Some(value)) => Ok(Constant::Int(value)),
        ('-', _, Some(value)) => value
            .checked_neg()
            .map(Constant::Int)
            .ok_or(OVERFLOW.into()),
        ('~', _, Some(value)) => Ok(Constant::Int(match mask {
            Some(mask) if value >= 0 => value ^ i128::from(mask),
            _ => !value,
        })),
        _ => Err(format!(
            "`{op}` cannot be applied to {}",
            operand.describe()
        )),
    }
}

fn binary(op: char, left: &Constant, right: &Constant) -> Result<Constant, String> {
    if matches!(op, '/' | '%') && right.as_float() == Some(0.0) {
        return Err("division by zero".into());
    }
    if let (Some(a), Some(b)) = (left.as_int(), right.as_int()) {
        let value = integer(op, a, b)?;
        return Ok(match (op, left, right) {
            (
                '|' | '&' | '^',
                Constant::Enumerator { of, .. },
                Constant::Enumerator { of: other, .. },
            ) if of == other => Constant::Enumerator { of: *of, value },
            _ => Constant::Int(value),
        });
    }
    let value = match (op, left.as_float(), right.as_float()) {
        ('+', Some(a), Some(b)) => a + b,
        ('-', Some(a), Some(b)) => a - b,
        ('*', Some(a), Some(b)) => a * b,
        ('/', Some(a), Some(b)) => a / b,
        _ => {
            let symbol = op
                .to_string()
                .repeat(if matches!(op, '<' | '>') { 2 } else { 1 });
            let (left, right) = (left.describe(), right.describe());
            return Err(format!(
                "`{symbol}` cannot be applied to {left} and {right}"
            ));
        }
    };
    if value.is_finite() {
        Ok(Constant::Float(value))
    } else {
        Err(OVERFLOW.into())
    }
}

/// Applies one of [`Term::Binary`]'s operators.
pub(crate) fn integer(op: char, a: i128, b: i128) -> Result<i128, String> {
    let result = match op {
        '/' | '%' if b == 0 => return Err("division by zero".into()),
        '<' | '>' if !(0..64).contains(&b) => {
            return Err(format!(
                "cannot shift by {b}: the count must be from 0 to 63"
            ));
        }
        '<' => a.checked_mul(1 << b),
        '>' => Some(a >> b),
        '|' => Some(a | b),
        '^' => Some(a ^ b),
        '&' => Some(a & b),
        '+' => a.checked_add(b),
        '-' => a.checked_sub(b),
        '*' => a.checked_mul(b),
        '/' => a.checked_div(b),
        _ => a.checked_rem(b),
    };
    result.ok_or_else(|| OVERFLOW.into())
}
