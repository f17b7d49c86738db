//! Types as lua-language-server writes them.

use crate::editor::outline::{self, LUA};
use crate::model::{Field, Int, Model, Type};

pub(super) const TASK: &str = "yaga.Task";

/// Where a type stands, which decides the Lua types that it has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::editor) enum Form {
    /// All that converts to it.
    Accepted,
    /// What a function returns.
    Plain,
    /// What a field gives and also what it takes, since a field has one type.
    Field,
}

pub(in crate::editor) fn string(text: &str) -> String {
    outline::quoted(text, |it| it.escape_unicode().to_string())
}

pub(super) fn field_type(model: &Model, field: &Field) -> String {
    // A copy is no view, but a set still takes a list.
    let is_plain = outline::is_copied(field) && !matches!(field.ty, Type::Set { .. });
    spell(
        model,
        &field.ty,
        if is_plain { Form::Plain } else { Form::Field },
    )
}

pub(in crate::editor) fn spell(model: &Model, ty: &Type, form: Form) -> String {
    let inner = |ty: &Type, form| {
        let text = spell(model, ty, form);
        let is_compound = text.contains('|') || text.ends_with('?');
        if is_compound {
            format!("({text})")
        } else {
            text
        }
    };
    let taken = if form == Form::Field {
        Form::Accepted
    } else {
        form
    };
    let list = |element: &Type| inner(element, taken) + "[]";
    let view = |element: &Type| {
        format!(
            "{}|yaga.SequenceView<{}>",
            list(element),
            spell(model, element, form)
        )
    };
    match ty {
        Type::Bool => "boolean".into(),
        Type::Int(_) | Type::Bits { .. } => "integer".into(),
        Type::F32 | Type::F64 => "number".into(),
        Type::Bytes { .. } if form == Form::Accepted => "string|integer[]".into(),
        Type::Char | Type::String { .. } | Type::Bytes { .. } | Type::Path => "string".into(),
        Type::Sequence { element, .. } | Type::Array { element, .. } => match form {
            Form::Field => view(element),
            _ => list(element),
        },
        Type::Buffer { element, .. } => {
            let takes_text = **element == Type::Int(Int::U8) && form != Form::Plain;
            let numbers = if form == Form::Accepted {
                list(element)
            } else {
                view(element)
            };
            numbers + if takes_text { "|string" } else { "" }
        }
        Type::Set { element, .. } => {
            let flags = format!("table<{}, boolean>", inner(element, taken));
            match form {
                Form::Plain => flags,
                _ => format!("{flags}|{}", list(element)),
            }
        }
        Type::Tuple(parts) => {
            let parts = Vec::from_iter(parts.iter().map(|it| inner(it, taken)));
            format!("[{}]", parts.join(", "))
        }
        Type::Range(end) => format!("[{0}, {0}]", inner(end, form)),
        Type::Map { key, value, .. } => {
            format!("table<{}, {}>", inner(key, taken), inner(value, form))
        }
        Type::Optional(ty) => spell(model, ty, form) + "|nil",
        Type::Iterator(ty) => format!("(fun(): {})", inner(ty, form)),
        Type::Boxed(ty) | Type::Limited { number: ty, .. } => spell(model, ty, form),
        Type::Any | Type::Object | Type::Rust(_) => "any".into(),
        Type::Named(id) => model.full_names(*id, LUA).join("."),
    }
}
