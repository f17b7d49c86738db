//! How each language writes a use of a member.

use crate::editor::outline::{self, Argument, LUA, PYTHON, RHAI, Spelling};
use crate::editor::{Language, lua, python, rhai};
use crate::model::{
    Callable, ItemId, ItemKind, MethodRole, Model, Name, Operator, OperatorForm, OperatorKind,
    Type, Value,
};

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
            (Language::Lua, _) => lua::spell(self.model, ty, lua::Form::Plain),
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
            Type::Char | Type::String { .. } | Type::Path => "str".into(),
            Type::Bytes { .. } => "bytes".into(),
            Type::Sequence { element, .. } | Type::Array { element, .. } => {
                format!("list[{}]", self.ty(element))
            }
            Type::Set { element, .. } => format!("set[{}]", self.ty(element)),
            Type::Buffer { element, .. } => format!("yaga.BufferView[{}]", self.ty(element)),
            Type::Tuple(parts) => {
                let parts = Vec::from_iter(parts.iter().map(|it| self.ty(it)));
                format!("tuple[{}]", parts.join(", "))
            }
            Type::Range(end) if matches!(end.unlimited(), Type::Int(_)) => "range".into(),
            Type::Range(end) => format!("tuple[{0}, {0}]", self.ty(end)),
            Type::Map { key, value, .. } => format!("dict[{}, {}]", self.ty(key), self.ty(value)),
            Type::Optional(inner) => self.ty(inner) + " | None",
            Type::Iterator(inner) => format!("Iterator[{}]", self.ty(inner)),
            Type::Boxed(inner) | Type::Limited { number: inner, .. } => self.ty(inner),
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

    pub fn value(self, ty: &Type, value: &Value) -> String {
        let model = self.model;
        match (value, self.language) {
            (Value::Bool(true), Language::Python) => "True".into(),
            (Value::Bool(false), Language::Python) => "False".into(),
            (Value::Null, Language::Lua) => "nil".into(),
            (Value::Null, Language::Python) => "None".into(),
            (Value::Null, Language::Rhai) => "()".into(),
            (Value::Native { .. }, _) => "...".into(),
            (Value::Float(it), _) => self.float(*it),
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
            (Value::List(values), _) => self.list(ty, values),
            _ => model.spell_value(value),
        }
    }

    fn float(self, number: f64) -> String {
        let (nan, infinity) = match self.language {
            Language::Lua => ("0/0", "math.huge"),
            Language::Python => ("math.nan", "math.inf"),
            Language::Rhai => ("0.0/0.0", "1.0/0.0"),
        };
        match number {
            _ if number.is_nan() => nan.into(),
            f64::INFINITY => infinity.into(),
            f64::NEG_INFINITY => format!("-{infinity}"),
            _ => format!("{number:?}"),
        }
    }

    fn list(self, ty: &Type, values: &[Value]) -> String {
        if let Type::Optional(ty) | Type::Boxed(ty) = ty {
            return self.list(ty, values);
        }
        let values = values.iter().zip(outline::element_types(ty));
        let values = Vec::from_iter(values.map(|(it, ty)| self.value(ty, it)));
        let all = values.join(", ");
        let is_range = matches!(ty, Type::Range(end) if matches!(end.unlimited(), Type::Int(_)));
        match (self.language, ty) {
            (Language::Lua, Type::Set { .. }) => {
                let flags = Vec::from_iter(values.iter().map(|it| format!("[{it}] = true")));
                format!("{{{}}}", flags.join(", "))
            }
            (Language::Lua, _) => format!("{{{all}}}"),
            (Language::Python, _) if is_range => format!("range({all})"),
            (Language::Python, Type::Tuple(_) | Type::Range(_)) => format!("({all})"),
            (Language::Python, Type::Set { .. }) if values.is_empty() => "set()".into(),
            (Language::Python, Type::Set { .. }) => format!("{{{all}}}"),
            (Language::Rhai, _) if is_range => values.join(".."),
            _ => format!("[{all}]"),
        }
    }

    /// `callee(name: type = default) -> result`
    pub fn call(self, callee: &str, arguments: &[Argument<'_>], results: &[&Type]) -> String {
        let params = arguments.iter().map(|it| {
            let (name, ty) = (self.name(&it.decl.name), self.argument_type(it));
            match (&it.default, self.language) {
                (_, Language::Python) if it.is_rest => format!("*{name}: {ty}"),
                _ if it.is_rest => format!("...: {ty}"),
                (Some(value), _) => format!("{name}: {ty} = {}", self.value(it.ty, value)),
                (None, Language::Python) if it.is_optional => format!("{name}: {ty} = ..."),
                (None, _) if it.is_optional => format!("{name}?: {ty}"),
                (None, _) => format!("{name}: {ty}"),
            }
        });
        let mut params: Vec<_> = params.collect();
        let starred = arguments.iter().position(|it| it.is_keyword || it.is_rest);
        if let Some(at) =
            starred.filter(|&at| self.language == Language::Python && !arguments[at].is_rest)
        {
            params.insert(at, "*".into());
        }
        format!("{callee}({}){}", params.join(", "), self.results(results))
    }

    fn argument_type(self, argument: &Argument<'_>) -> String {
        match (self.language, argument.ty) {
            (Language::Python, Type::Path) => "str | os.PathLike".into(),
            (Language::Python, Type::Buffer { element, .. }) => {
                format!("list[{}] | Buffer", self.ty(element))
            }
            (Language::Lua, ty) => lua::spell(self.model, ty, lua::Form::Accepted),
            (_, ty) => self.ty(ty),
        }
    }

    /// A use of an operator on the variable `this`.
    pub fn operator(self, operator: &Operator, this: &str) -> Option<String> {
        let (call, symbol) = (&operator.callable, outline::symbol(operator.kind));
        let operand = call.params.first();
        let operand =
            operand.map(|it| format!("{}: {}", self.name(&it.decl.name), self.ty(&it.ty)));
        let head = match (operator.form, operand) {
            (OperatorForm::Assigning, _) if self.language == Language::Lua => return None,
            (_, None) => format!("{symbol}{this}"),
            (_, Some(operand)) if operator.kind == OperatorKind::Index => {
                format!("{this}[{operand}]")
            }
            (OperatorForm::Plain, Some(operand)) => format!("{this} {symbol} ({operand})"),
            (OperatorForm::Reflected, Some(operand)) => format!("({operand}) {symbol} {this}"),
            (OperatorForm::Assigning, Some(operand)) => format!("{this} {symbol}= ({operand})"),
        };
        Some(head + &self.results(&Vec::from_iter(&call.result)))
    }

    /// The language's own syntax for a method with a role, if it has any.
    pub fn role(self, call: &Callable, this: &str) -> Option<String> {
        use Language::{Lua, Python, Rhai};
        let names = Vec::from_iter(
            outline::arguments(call)
                .iter()
                .map(|it| self.name(&it.decl.name).to_owned()),
        );
        Some(match (call.role?, self.language) {
            (MethodRole::Length, Lua) => format!("#{this}"),
            (MethodRole::Length, Python) => format!("len({this})"),
            (MethodRole::Length, Rhai) => format!("{this}.len()"),
            (MethodRole::Iterate, Lua) => format!("for _, item in pairs({this})"),
            (MethodRole::Iterate, _) => format!("for item in {this}"),
            (MethodRole::Contains, Lua) | (MethodRole::Close, Rhai) => return None,
            (MethodRole::Contains, _) => format!("{} in {this}", names[0]),
            (MethodRole::Assign, _) => format!("{this}[{}] = {}", names[0], names[1]),
            (MethodRole::Call, _) => {
                let (dot, args) = (
                    if self.language == Rhai { ".call" } else { "" },
                    if names.is_empty() { "" } else { "..." },
                );
                format!("{this}{dot}({args})")
            }
            (MethodRole::Close, Lua) => format!("local held <close> = {this}"),
            (MethodRole::Close, Python) => format!("with {this}:"),
            (MethodRole::Clone, Lua) => format!("yaga.copy({this})"),
            (MethodRole::Clone, Python) => format!("copy.copy({this})"),
            (MethodRole::Clone, Rhai) => format!("yaga::copy({this})"),
        })
    }

    /// What follows the call of an `@async` function.
    pub fn task(self) -> String {
        format!(" -> yaga{}Task", self.separator())
    }

    /// The start of a script's own definition of a function.
    pub fn definition(self, name: &Name) -> String {
        let keyword = match self.language {
            Language::Lua => "function",
            Language::Python => "def",
            Language::Rhai => "fn",
        };
        format!("{keyword} {}", self.name(name))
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
