//! Constants and defaults.

use std::collections::BTreeSet;

use super::Comparison;
use super::types::seen;
use crate::model::{ItemKind, Model, Type, Value};

impl Comparison<'_> {
    pub(super) fn same_value(&self, old: (&Type, &Value), new: (&Type, &Value)) -> bool {
        if let (Value::Native { remark: was, .. }, Value::Native { remark: is, .. }) =
            (old.1, new.1)
        {
            // Attributes show a value, and an IDL file only where it is from.
            let is_value = |it: &str| !it.is_empty() && !it.starts_with("from ");
            return was == is || is_value(was) != is_value(is);
        }
        let is_single = |ty: &Type| self.old.spell_type(ty).contains("float");
        let is_single = is_single(old.0) || self.new.spell_type(new.0).contains("float");
        if let ((Type::Set { .. }, Value::List(was)), Value::List(is)) = (old, new.1) {
            let members = |model, all: &[Value]| {
                BTreeSet::from_iter(all.iter().map(|it| plain(model, it, is_single)))
            };
            return members(self.old, was) == members(self.new, is);
        }
        plain(self.old, old.1, is_single) == plain(self.new, new.1, is_single)
    }
}

/// A value for a message.
pub(super) fn shown(model: &Model, value: &Value) -> String {
    match value {
        Value::Native { remark, .. } if !remark.is_empty() => format!("native ({remark})"),
        _ => model.spell_value(value),
    }
}

/// A text that is equal for values that scripts cannot tell apart.
fn plain(model: &Model, value: &Value, is_single: bool) -> String {
    match value {
        Value::Float(it) if is_single => (*it as f32).to_string(),
        Value::Float(it) => it.to_string(),
        Value::Char(it) => format!("{:?}", it.to_string()),
        Value::Enum { .. } => format!("{:?}", model.spell_value(value)),
        Value::Flags { bits, .. } => bits.to_string(),
        Value::List(all) => {
            let all = Vec::from_iter(all.iter().map(|it| plain(model, it, is_single)));
            format!("{{{}}}", all.join(", "))
        }
        _ => model.spell_value(value),
    }
}

/// What a stored field of this type starts as, where the IDL can write that.
pub(super) fn zero(model: &Model, ty: &Type) -> Option<Value> {
    Some(match seen(ty) {
        Type::Bool => Value::Bool(false),
        Type::Int(_) | Type::Bits { .. } => Value::Int(0),
        Type::F32 | Type::F64 => Value::Float(0.0),
        Type::Char => Value::Char('\0'),
        Type::String { .. } | Type::Path => Value::String(String::new()),
        Type::Bytes { .. } | Type::Sequence { .. } | Type::Set { .. } | Type::Buffer { .. } => {
            Value::List(Vec::new())
        }
        Type::Limited { number, .. } => zero(model, number)?,
        Type::Range(number) => Value::List(vec![zero(model, number)?; 2]),
        Type::Tuple(parts) => Value::List(
            parts
                .iter()
                .map(|it| zero(model, it))
                .collect::<Option<_>>()?,
        ),
        Type::Array { element, len } => Value::List(vec![zero(model, element)?; *len]),
        Type::Optional(_) => Value::Null,
        &Type::Named(item) => match &model[item].kind {
            ItemKind::Enum(it) => Value::Enum {
                item,
                index: it.default,
            },
            ItemKind::Bitmask(_) => Value::Flags { item, bits: 0 },
            _ => return None,
        },
        _ => return None,
    })
}
