//! Types and values as the IDL writes them, for messages.

use super::{Callable, Direction, ItemId, ItemKind, Model, Type, Value};

impl Model {
    /// An item's script name behind those of its owners, without its module: `Outer::Inner`.
    pub fn spell_item(&self, id: ItemId) -> String {
        let name = &self[id].decl.name.script;
        match self[id].owner {
            Some(owner) => format!("{}::{name}", self.spell_item(owner)),
            None => name.clone(),
        }
    }

    /// A type's IDL spelling: `sequence<int32_t, 4>`, `float[2][3]`.
    pub fn spell_type(&self, ty: &Type) -> String {
        let tail = |bound: &Option<usize>| bound.map(|n| format!(", {n}")).unwrap_or_default();
        match ty {
            Type::Bool => "bool".into(),
            Type::Int(int) => {
                let sign = if int.is_signed() { "" } else { "u" };
                format!("{sign}int{}_t", int.bits())
            }
            Type::F32 => "float".into(),
            Type::F64 => "double".into(),
            Type::Char => "char".into(),
            Type::Bits { width, storage } => {
                format!(
                    "bitfield<{width}, {}>",
                    self.spell_type(&Type::Int(*storage))
                )
            }
            Type::String { bound: None } => "string".into(),
            Type::String { bound: Some(n) } => format!("string<{n}>"),
            Type::Bytes { bound } => format!("sequence<octet{}>", tail(bound)),
            Type::Sequence { element, bound } => {
                format!("sequence<{}{}>", self.spell_type(element), tail(bound))
            }
            Type::Array { .. } => {
                let (mut inner, mut lengths) = (ty, String::new());
                while let Type::Array { element, len } = inner {
                    lengths += &format!("[{len}]");
                    inner = element;
                }
                self.spell_type(inner) + &lengths
            }
            Type::Map { key, value, bound } => {
                let (key, value) = (self.spell_type(key), self.spell_type(value));
                format!("map<{key}, {value}{}>", tail(bound))
            }
            Type::Set { element, bound } => {
                format!("set<{}{}>", self.spell_type(element), tail(bound))
            }
            Type::Buffer { element, bound } => {
                format!("buffer<{}{}>", self.spell_type(element), tail(bound))
            }
            Type::Tuple(parts) => {
                let parts = Vec::from_iter(parts.iter().map(|it| self.spell_type(it)));
                format!("tuple<{}>", parts.join(", "))
            }
            Type::Range(inner) => format!("range<{}>", self.spell_type(inner)),
            Type::Limited { number, min, max } => {
                format!(
                    "@{} {}",
                    yaga_idl::outline::limits(*min, *max),
                    self.spell_type(number)
                )
            }
            Type::Optional(inner) => format!("optional<{}>", self.spell_type(inner)),
            Type::Iterator(inner) => format!("iterator<{}>", self.spell_type(inner)),
            Type::Rust(it) => it.name.clone(),
            Type::Path => "path".into(),
            Type::Any => "any".into(),
            Type::Object => "object".into(),
            Type::Named(id) => self.spell_item(*id),
            Type::Boxed(inner) => self.spell_type(inner),
        }
    }

    /// A value's IDL spelling.
    pub fn spell_value(&self, value: &Value) -> String {
        match value {
            Value::Bool(it) => it.to_string(),
            Value::Int(it) => it.to_string(),
            Value::Float(it) if it.is_nan() => "nan".into(),
            Value::Float(it) => format!("{it:?}").trim_end_matches(".0").to_owned(),
            Value::Char(it) => format!("{it:?}"),
            Value::String(it) => format!("{it:?}"),
            Value::Enum { item, index } => match &self[*item].kind {
                ItemKind::Enum(it) if it.strings => {
                    format!("{:?}", it.values[*index].decl.name.script)
                }
                ItemKind::Enum(it) => it.values[*index].decl.name.script.clone(),
                _ => index.to_string(),
            },
            Value::Flags { item, bits } => match &self[*item].kind {
                ItemKind::Bitmask(it) if *bits != 0 => {
                    let set = it
                        .flags
                        .iter()
                        .filter(|flag| bits >> flag.position & 1 == 1);
                    let names: Vec<_> = set.map(|flag| flag.decl.name.script.as_str()).collect();
                    names.join(" | ")
                }
                _ => bits.to_string(),
            },
            Value::List(values) => {
                let values: Vec<_> = values.iter().map(|it| self.spell_value(it)).collect();
                format!("{{{}}}", values.join(", "))
            }
            Value::Rust { expression, .. } => expression.0.to_string(),
            Value::Native { .. } => "native".into(),
            Value::Null => "null".into(),
        }
    }

    /// The text of [`Callable::signature`].
    pub fn spell_signature(&self, name: &str, callable: &Callable) -> String {
        let passed = callable
            .params
            .iter()
            .filter(|it| it.direction != Direction::Out);
        let params: Vec<_> = passed
            .map(|param| {
                let note = if param.keyword { "@keyword " } else { "" };
                let head = format!(
                    "{note}{} {}",
                    self.spell_type(&param.ty),
                    param.decl.name.script
                );
                match &param.default {
                    Some(value) => format!("{head} = {}", self.spell_value(value)),
                    None if param.rest => format!("@rest {head}"),
                    None => head,
                }
            })
            .collect();
        format!("{name}({})", params.join(", "))
    }
}
