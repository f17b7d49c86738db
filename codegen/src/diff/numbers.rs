//! Whether one type of number holds every value of another.

use super::types::Flow;
use crate::model::{Limit, Type};

fn limits(ty: &Type) -> (Option<Limit>, Option<Limit>) {
    match *ty {
        Type::Limited { min, max, .. } => (min, max),
        _ => (None, None),
    }
}

/// The least and the greatest value of an integer type.
fn integers(ty: &Type) -> Option<(i128, i128)> {
    let (bits, is_signed) = match ty.unlimited() {
        Type::Int(it) => (it.bits(), it.is_signed()),
        Type::Bits { width, storage } => (*width, storage.is_signed()),
        _ => return None,
    };
    let (least, greatest) = match is_signed {
        true => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
        false => (0, (1 << bits) - 1),
    };
    let or = |limit, end| match limit {
        Some(Limit::Int(it)) => it,
        _ => end,
    };
    let (min, max) = limits(ty);
    Some((or(min, least), or(max, greatest)))
}

/// The same for a floating-point type.
fn floats(ty: &Type) -> Option<(f64, f64)> {
    let or = |limit, end| match limit {
        Some(Limit::Float(bits)) => f64::from_bits(bits),
        _ => end,
    };
    let (min, max) = limits(ty);
    matches!(ty.unlimited(), Type::F32 | Type::F64)
        .then(|| (or(min, f64::NEG_INFINITY), or(max, f64::INFINITY)))
}

/// Whether every value of `from` is one of `to`. Returns `None` unless both are numbers.
pub(super) fn fits(from: &Type, to: &Type, flow: Flow) -> Option<bool> {
    let is_limited = |ty: &Type| matches!(ty, Type::Limited { .. });
    Some(match (integers(from), integers(to)) {
        (Some(a), Some(b)) => b.0 <= a.0 && a.1 <= b.1,
        // An integer converts to a float on its way in, but scripts tell the two apart.
        (Some(a), None) => {
            let b = floats(to)?;
            flow == Flow::ToRust && b.0 <= a.0 as f64 && a.1 as f64 <= b.1
        }
        (None, Some(_)) => floats(from).map(|_| false)?,
        (None, None) => {
            let (a, b) = (floats(from)?, floats(to)?);
            let loses_digits = (from.unlimited(), to.unlimited()) == (&Type::F64, &Type::F32);
            let loses_nan = is_limited(to) && !is_limited(from);
            !loses_digits && !loses_nan && b.0 <= a.0 && a.1 <= b.1
        }
    })
}
