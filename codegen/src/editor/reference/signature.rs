//! How each language writes a use of a member.

use crate::editor::outline::{self, Argument, LUA, PYTHON, RHAI, Spelling};
use crate::editor::{Language, lua, python, rhai};
use crate::model::{ItemId, ItemKind, Model, Name, Type, Value};

/// One language's view of the model.
#[derive(Clone, Copy)]
pub(super) struct Voice<'a> {
    pub model: &'a Model,
    pub language: Language,
}

impl Voice<'_> {
    fn spelling(self) -> Spelling {
        match self.language {
            Language::Lua => LUA,
            Language::Python => PYTHON,
            Language::Rhai => RHAI,
        }
    }

    fn separator(self) -> &'static str {
        if self.language == Language::Rhai {
            "::"
        } else {
            "."
        }
    }

    pub fn name(self, name: &Name) -> &str {
        self.spelling()(name)
    }

    pub fn module(self, id: crate::model::ModuleId) -> String {
        self.model
            .module_names(id, self.spelling())
            .join(self.separator())
    }

    pub fn path(self, id: ItemId) -> String {
        self.model
            .full_names(id, self.spelling())
            .join(self.separator())
    }

    /// Something that hangs off a type.
    pub fn on_type(self, id: ItemId, name: &Name) -> String {
        format!("{}{}{}", self.path(id), self.separator(), self.name(name))
    }

    pub fn ty(self, ty: &Type) -> String {
        match (self.language, ty) {
            (Language::Lua, _) => lua::spell(self.model, ty, false),
            (Language::Rhai, Type::Optional(inner)) => self.ty(inner) + " | ()",
            (Language::Rhai, _) => rhai::spell(self.model, ty),
            (Language::Python, _) => self.python(ty),
        }
    }

    fn python(self, ty: &Type) -> String {
        match ty {
            Type::Bool => "bool".into(),
            Type::Int(_) | Type::Bits { .. } => "int".into(),
            Type::F32 | Type::F64 => "float".into(),
            Type::Char | Type::String { .. } => "str".into(),
            Type::Bytes { .. } => "bytes".into(),
            Type::Sequence { element, .. } | Type::Array { element, .. } => {
                format!("list[{}]", self.ty(element))
            }
            Type::Map { key, value, .. } => format!("dict[{}, {}]", self.ty(key), self.ty(value)),
            Type::Optional(inner) => self.ty(inner) + " | None",
            Type::Iterator(inner) => format!("Iterator[{}]", self.ty(inner)),
            Type::Boxed(inner) => self.ty(inner),
            Type::Any | Type::Object | Type::Rust(_) => "Any".into(),
            Type::Named(id) => self.path(*id),
        }
    }

    pub fn string(self, text: &str) -> String {
        match self.language {
            Language::Lua => lua::string(text),
            Language::Python | Language::Rhai => python::string(text),
        }
    }

    pub fn value(self, value: &Value) -> String {
        let model = self.model;
        match (value, self.language) {
            (Value::Bool(true), Language::Python) => "True".into(),
            (Value::Bool(false), Language::Python) => "False".into(),
            (Value::Null, Language::Lua) => "nil".into(),
            (Value::Null, Language::Python) => "None".into(),
            (Value::Null, Language::Rhai) => "()".into(),
            (Value::Native { .. }, _) => "...".into(),
            (Value::Float(it), _) => format!("{it:?}"),
            (Value::Char(it), _) => self.string(&it.to_string()),
            (Value::String(it), _) => self.string(it),
            (Value::Enum { item, index }, _) => match &model[*item].kind {
                ItemKind::Enum(it) if !it.strings => {
                    self.on_type(*item, &it.values[*index].decl.name)
                }
                ItemKind::Enum(it) => self.string(&it.values[*index].decl.name.script),
                _ => model.spell_value(value),
            },
            (Value::Flags { item, bits: 0 }, _) => format!("{}(0)", self.path(*item)),
            (Value::Flags { item, bits }, _) => {
                let flags = outline::values(&model[*item].kind).into_iter();
                let set = flags.filter(|it| i128::from(*bits) & it.1 != 0);
                let names: Vec<_> = set.map(|it| self.on_type(*item, &it.0.name)).collect();
                names.join(" | ")
            }
            (Value::List(values), language) => {
                let values: Vec<_> = values.iter().map(|it| self.value(it)).collect();
                let (open, close) = if language == Language::Lua {
                    ('{', '}')
                } else {
                    ('[', ']')
                };
                format!("{open}{}{close}", values.join(", "))
            }
            _ => model.spell_value(value),
        }
    }

    /// `callee(name: type = default) -> result`
    pub fn call(self, callee: &str, arguments: &[Argument<'_>], results: &[&Type]) -> String {
        let params = arguments.iter().map(|it| {
            let (name, ty) = (self.name(&it.decl.name), self.ty(it.ty));
            match (&it.default, self.language) {
                (_, Language::Python) if it.is_rest => format!("*{name}: {ty}"),
                _ if it.is_rest => format!("...: {ty}"),
                (Some(value), _) => format!("{name}: {ty} = {}", self.value(value)),
                (None, Language::Python) if it.is_optional => format!("{name}: {ty} = ..."),
                (None, _) if it.is_optional => format!("{name}?: {ty}"),
                (None, _) => format!("{name}: {ty}"),
            }
        });
        let params = params.collect::<Vec<_>>().join(", ");
        format!("{callee}({params}){}", self.results(results))
    }

    pub fn results(self, results: &[&Type]) -> String {
        let types: Vec<_> = results.iter().map(|it| self.ty(it)).collect();
        match (types.len(), self.language) {
            (0, _) => String::new(),
            (1, _) | (_, Language::Lua) => format!(" -> {}", types.join(", ")),
            (_, Language::Python) => format!(" -> tuple[{}]", types.join(", ")),
            (_, Language::Rhai) => format!(" -> [{}]", types.join(", ")),
        }
    }
}
