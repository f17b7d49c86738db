//! Types and values in a `.pyi` file.

use super::names::Names;
use crate::editor::outline::{self, distinct};
use crate::model::{Field, Int, ItemKind, Model, Type, Value};

/// Where a type stands, which decides the Python types that it has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// All that converts to it.
    Accepted,
    /// A copy, as a function returns.
    Plain,
    View,
    ReadOnlyView,
}

impl Form {
    /// What reading the field gives.
    pub fn of_field(field: &Field) -> Self {
        match (outline::is_copied(field), field.readonly) {
            (true, _) => Self::Plain,
            (false, true) => Self::ReadOnlyView,
            (false, false) => Self::View,
        }
    }
}

/// An untagged enum is written out where it is used. Inside this many others, it is `Any`.
const DEEPEST_UNION: usize = 2;

impl Names<'_> {
    pub fn ty(&mut self, ty: &Type, form: Form) -> String {
        self.union([(ty, form)])
    }

    pub fn union<'t>(&mut self, types: impl IntoIterator<Item = (&'t Type, Form)>) -> String {
        let (mut all, mut literals) = (Vec::new(), Vec::new());
        for (ty, form) in types {
            self.add(ty, form, &mut all, &mut literals);
        }
        if !literals.is_empty() {
            let literals = distinct(literals).join(", ");
            all.insert(0, format!("{}[{literals}]", self.typing("Literal")));
        }
        // To a type checker, `float` includes `int`.
        if all.iter().any(|it| it == "float") {
            all.retain(|it| it != "int");
        }
        all.sort_by_key(|it| it == "None");
        distinct(all).join(" | ")
    }

    fn add(&mut self, ty: &Type, form: Form, all: &mut Vec<String>, literals: &mut Vec<String>) {
        let (model, is_accepted) = (self.model, form == Form::Accepted);
        let text = match ty {
            Type::Bool => self.builtin("bool"),
            Type::Int(_) | Type::Bits { .. } if is_accepted => self.typing("SupportsIndex"),
            Type::Int(_) | Type::Bits { .. } => self.builtin("int"),
            Type::F32 | Type::F64 if is_accepted => {
                all.push(self.typing("SupportsFloat"));
                self.typing("SupportsIndex")
            }
            Type::F32 | Type::F64 => self.builtin("float"),
            Type::Path if is_accepted => {
                all.push(self.builtin("str"));
                format!(
                    "{}[{}]",
                    self.qualified("os", "PathLike"),
                    self.typing("Any")
                )
            }
            Type::Char | Type::String { .. } | Type::Path => self.builtin("str"),
            Type::Bytes { .. } if is_accepted => return self.items(&Type::Int(Int::U8), true, all),
            Type::Bytes { .. } => self.builtin("bytes"),
            Type::Sequence { element, .. }
            | Type::Array { element, .. }
            | Type::Set { element, .. }
            | Type::Buffer { element, .. }
                if is_accepted =>
            {
                let takes_buffer = element.is_number() && !matches!(ty, Type::Set { .. });
                return self.items(element, takes_buffer, all);
            }
            Type::Sequence { element, .. } | Type::Array { element, .. } => match form {
                Form::Plain => format!("{}[{}]", self.builtin("list"), self.ty(element, form)),
                _ if element.is_number() => self.view("BufferView", element, form),
                _ => self.view("SequenceView", element, form),
            },
            Type::Set { element, .. } if form == Form::Plain => {
                format!("{}[{}]", self.builtin("set"), self.ty(element, form))
            }
            Type::Set { element, .. } => self.view("SetView", element, form),
            Type::Buffer { element, .. } => self.view("BufferView", element, form),
            Type::Tuple(parts) => return self.tuple(&Vec::from_iter(parts), form, all),
            Type::Range(end) => {
                let is_range = matches!(end.unlimited(), Type::Int(_));
                if is_range || is_accepted {
                    all.push(self.builtin("range"));
                }
                if !is_range || is_accepted {
                    self.tuple(&[end, end], form, all);
                }
                return;
            }
            Type::Map { key, value, .. } => self.map(key, value, form),
            Type::Optional(inner) => {
                self.add(inner, form, all, literals);
                "None".into()
            }
            Type::Boxed(inner) | Type::Limited { number: inner, .. } => {
                return self.add(inner, form, all, literals);
            }
            Type::Iterator(inner) => {
                let iterator = self.library("collections.abc", "Iterator");
                format!("{iterator}[{}]", self.ty(inner, Form::Plain))
            }
            Type::Any | Type::Object | Type::Rust(_) => self.typing("Any"),
            Type::Named(id) => match &model[*id].kind {
                kind @ ItemKind::Enum(it) if it.strings => {
                    let values = outline::values(kind).into_iter();
                    return literals.extend(values.map(|it| string(&it.0.name.script)));
                }
                ItemKind::DataEnum(it) if it.untagged && self.unions < DEEPEST_UNION => {
                    let form = if is_accepted { form } else { Form::Plain };
                    self.unions += 1;
                    for field in it.variants.iter().flat_map(|it| &it.fields) {
                        self.add(&field.ty, form, all, literals);
                    }
                    self.unions -= 1;
                    return;
                }
                ItemKind::DataEnum(it) if it.untagged => self.typing("Any"),
                _ if is_accepted => self.accepted(*id),
                ItemKind::Struct(it) if it.plain && form != Form::Plain => self.plain_view(),
                ItemKind::Struct(it) if it.plain => self.data(*id),
                _ => self.item(*id),
            },
        };
        all.push(text);
    }

    /// What converts to a sequence or a set: any iterable but a `str`.
    fn items(&mut self, element: &Type, takes_buffer: bool, all: &mut Vec<String>) {
        let each = self.ty(element, Form::Accepted);
        // An untagged enum may read a value several times, so it refuses an iterator.
        let is_read_once = self.unions == 0;
        if is_read_once && !takes_text(self.model, element) {
            all.push(format!(
                "{}[{each}]",
                self.library("collections.abc", "Iterable")
            ));
        } else {
            all.push(format!("{}[{each}]", self.yaga("Items")));
            if is_read_once {
                all.push(format!(
                    "{}[{each}]",
                    self.library("collections.abc", "Iterator")
                ));
            }
        }
        if takes_buffer {
            all.push(self.qualified("typing_extensions", "Buffer"));
        }
    }

    /// What a plain struct is when it is read from a field.
    pub fn plain_view(&mut self) -> String {
        let (key, value) = (self.builtin("str"), self.typing("Any"));
        format!("{}[{key}, {value}]", self.yaga("ReadOnlyMapView"))
    }

    /// What a function can change in place.
    pub fn in_place(&mut self, buffer: &Type) -> String {
        let each = self.union(buffer.parts().into_iter().map(|it| (it, Form::Plain)));
        // To a checker, a `memoryview` has integers until it is cast.
        let (view, any) = (self.builtin("memoryview"), self.typing("Any"));
        format!("{}[{each}] | {view}[{any}]", self.yaga("InPlace"))
    }

    fn view(&mut self, class: &str, element: &Type, form: Form) -> String {
        let each = self.ty(element, form);
        if form == Form::ReadOnlyView {
            return format!("{}[{each}]", self.yaga(&format!("ReadOnly{class}")));
        }
        let accepted = self.ty(element, Form::Accepted);
        format!("{}[{each}, {accepted}]", self.yaga(class))
    }

    fn tuple(&mut self, parts: &[&Type], form: Form, all: &mut Vec<String>) {
        // A tuple in a field is a copy, so its parts are read-only.
        let form = if form == Form::View {
            Form::ReadOnlyView
        } else {
            form
        };
        all.push(self.tuple_of(parts, form));
        if form == Form::Accepted {
            all.push(self.row(parts));
        }
    }

    pub fn tuple_of(&mut self, parts: &[&Type], form: Form) -> String {
        let parts = Vec::from_iter(parts.iter().map(|it| self.ty(it, form)));
        let parts = if parts.is_empty() {
            "()".into()
        } else {
            parts.join(", ")
        };
        format!("{}[{parts}]", self.builtin("tuple"))
    }

    /// A list of these parts. A checker knows neither its length nor its order.
    pub fn row(&mut self, parts: &[&Type]) -> String {
        let each = self.union(parts.iter().map(|it| (*it, Form::Accepted)));
        format!("{}[{each}]", self.yaga("Row"))
    }

    fn map(&mut self, key: &Type, value: &Type, form: Form) -> String {
        let pair = format!("{}, {}", self.ty(key, Form::Plain), self.ty(value, form));
        let (class, mut accepted) = match form {
            Form::Accepted => {
                return format!("{}[{pair}]", self.library("collections.abc", "Mapping"));
            }
            Form::Plain => return format!("{}[{pair}]", self.builtin("dict")),
            Form::ReadOnlyView => (self.yaga("ReadOnlyMapView"), Vec::new()),
            Form::View => (self.yaga("MapView"), vec![self.ty(value, Form::Accepted)]),
        };
        let (plain, wide) = (self.ty(key, Form::Plain), self.ty(key, Form::Accepted));
        accepted.extend((wide != plain).then_some(wide));
        let accepted = String::from_iter(accepted.iter().map(|it| format!(", {it}")));
        format!("{class}[{pair}{accepted}]")
    }
}

/// Whether a checker may let any `str` stand for this type.
fn takes_text(model: &Model, ty: &Type) -> bool {
    match ty {
        Type::Char | Type::String { .. } | Type::Path => true,
        Type::Any | Type::Object | Type::Rust(_) => true,
        Type::Optional(inner) | Type::Boxed(inner) => takes_text(model, inner),
        Type::Named(id) => matches!(&model[*id].kind, ItemKind::DataEnum(it) if it.untagged),
        _ => false,
    }
}

pub(super) fn escape(it: char) -> String {
    match u32::from(it) {
        code @ ..=0xffff => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

pub(in crate::editor) fn string(text: &str) -> String {
    outline::quoted(text, escape)
}

/// A value that is simple enough for a stub to show.
pub(super) fn literal(model: &Model, value: &Value) -> Option<String> {
    Some(match value {
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Int(it) => it.to_string(),
        Value::Float(it) if it.is_finite() => format!("{it:?}"),
        Value::Char(it) => string(&it.to_string()),
        Value::String(it) => string(it),
        Value::Null => "None".into(),
        Value::Enum { item, index } => match &model[*item].kind {
            ItemKind::Enum(it) if it.strings => string(&it.values[*index].decl.name.script),
            _ => return None,
        },
        _ => return None,
    })
}
