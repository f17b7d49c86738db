//! [`Type`], which says what a field holds.

use std::any::{Any, TypeId, type_name};
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use yaga_idl::outline::{Kind, Node};

use super::containers::{Array, List, Map};
use super::described::{Conversion, Described, Form};
use super::{Accessor, ListAccessor, MapAccessor};
use crate::binding::{
    self, Exported, ExportedKind, In, Item, Out, Spelled, cast, named, registry, tag, type_of,
    unbox,
};
use crate::{Error, ErrorKind, Result, Value};

/// A Rust type, and what scripts see of it.
///
/// Making a container or a converted type keeps a little memory for good, so make each once.
#[derive(Clone)]
pub struct Type {
    pub(super) id: TypeId,
    pub(super) ops: &'static dyn binding::Type,
    /// How the canonical IDL spells it.
    pub(super) node: Node,
}

macro_rules! built_in {
    ($id:expr, $($tag:ty => $rust:ty),*) => {
        $(if $id == TypeId::of::<$rust>() {
            return Some(Type { id: $id, ops: type_of::<$tag, $rust>(), node: <$tag>::TYPE.node() });
        })*
    };
}

fn spelled<'a>(word: &str, inside: impl IntoIterator<Item = &'a Type>) -> Node {
    Node::new(Kind::BuiltIn, word).with(inside.into_iter().map(|it| it.node.clone()))
}

impl Type {
    /// The type that is already bound: a number, `bool`, `char`, `String`, `Vec<u8>`, `Duration`,
    /// `PathBuf` or [`Value`], or a struct or enum that an IDL or an attribute exports.
    #[must_use]
    pub fn find(id: TypeId) -> Option<Self> {
        built_in!(
            id, bool => bool, char => char, f32 => f32, f64 => f64, Value => Value,
            i8 => i8, i16 => i16, i32 => i32, i64 => i64, tag::Mapped<i64> => isize,
            u8 => u8, u16 => u16, u32 => u32, u64 => u64, u64 => usize,
            tag::Text => String, tag::Bytes => Vec<u8>,
            tag::Mapped<f64> => Duration, tag::Mapped<tag::Path> => PathBuf
        );
        let (ops, node) = match registry::value_type(id)? {
            Item::Record(it) => (it.ty, named(it.scope, &it.about)),
            Item::Enumeration(it) => (it.ty, named(it.scope, &it.about)),
            _ => return None,
        };
        Some(Self { id, ops, node })
    }

    /// The same as [`find`](Self::find), for a type that you can name.
    ///
    /// # Errors
    /// If it is not one of those.
    pub fn of<T: 'static>() -> Result<Self> {
        Self::find(TypeId::of::<T>()).ok_or_else(|| {
            let message = format!(
                "`{}` is neither a built-in type nor an exported struct or enum",
                type_name::<T>()
            );
            Error::of(ErrorKind::Type, message)
        })
    }

    pub(super) fn described(id: TypeId, name: String, node: Node, form: Form) -> Self {
        Self {
            id,
            ops: Described::new(id, name, form),
            node,
        }
    }

    /// The Rust type `id`, which holds a `content` or nothing.
    pub fn optional(id: TypeId, content: &Self, accessor: impl Accessor) -> Self {
        let form = Form::Optional(content.ops, Box::new(accessor));
        Self::described(
            id,
            format!("optional<{content}>"),
            spelled("optional", [content]),
            form,
        )
    }

    /// The Rust type `id`, as a tuple of `parts`.
    ///
    /// # Errors
    /// Unless there are 2 to 8 of them.
    pub fn tuple(id: TypeId, parts: &[Self], accessor: impl Accessor) -> Result<Self> {
        if !(2..=8).contains(&parts.len()) {
            return Err(Error::of(ErrorKind::Type, "a tuple has 2 to 8 parts"));
        }
        let name = format!(
            "tuple<{}>",
            Vec::from_iter(parts.iter().map(Self::to_string)).join(", ")
        );
        let form = Form::Tuple(parts.iter().map(|it| it.ops).collect(), Box::new(accessor));
        Ok(Self::described(id, name, spelled("tuple", parts), form))
    }

    /// The Rust type `id`, as an array of `len` elements.
    ///
    /// # Errors
    /// If `len` is 0.
    pub fn array(id: TypeId, element: &Self, len: usize, accessor: impl Accessor) -> Result<Self> {
        if len == 0 {
            return Err(Error::of(
                ErrorKind::Type,
                "an array has at least one element",
            ));
        }
        let node = Node::new(Kind::Array, len).with([element.node.clone()]);
        let form = Form::Array(Array {
            element: element.ops,
            len,
            accessor: Box::new(accessor),
        });
        Ok(Self::described(
            id,
            binding::array_name(element.to_string(), len),
            node,
            form,
        ))
    }

    /// The Rust type `id`, as a sequence.
    pub fn sequence(id: TypeId, element: &Self, accessor: impl ListAccessor) -> Self {
        let form = Form::List(List {
            element: element.ops,
            accessor: Box::new(accessor),
        });
        Self::described(
            id,
            format!("sequence<{element}>"),
            spelled("sequence", [element]),
            form,
        )
    }

    /// The Rust type `id`, as a map. With no `value` it is a set.
    ///
    /// # Errors
    /// If `key` is a float, a container or a struct that scripts can change.
    pub fn map(
        id: TypeId,
        key: &Self,
        value: Option<&Self>,
        accessor: impl MapAccessor,
    ) -> Result<Self> {
        let is_float = [TypeId::of::<f32>(), TypeId::of::<f64>()].contains(&key.id);
        if is_float
            || key.ops.is_viewed()
            || (key.node.kind != Kind::Named && !key.node.children.is_empty())
        {
            return Err(Error::of(
                ErrorKind::Type,
                format_args!("{key} cannot be a key"),
            ));
        }
        let (name, node) = match value {
            Some(value) => (format!("map<{key}, {value}>"), spelled("map", [key, value])),
            None => (format!("set<{key}>"), spelled("set", [key])),
        };
        let form = Form::Map(Map {
            key: key.ops,
            value: value.map(|it| it.ops),
            accessor: Box::new(accessor),
        });
        Ok(Self::described(id, name, node, form))
    }

    /// Shows a `T` as an `R`, as [`ScriptValue`](crate::ScriptValue) does for a type of your own crate.
    ///
    /// # Errors
    /// As [`of`](Self::of) for `R`.
    pub fn converted<T: Clone + 'static, R: 'static>(
        to_script: fn(&T) -> R,
        from_script: fn(R) -> Result<T>,
    ) -> Result<Self> {
        let repr = Self::of::<R>()?;
        let form = Form::Converted(Conversion {
            repr: repr.ops,
            copy: Box::new(|it| Box::new(cast::<T>(it).clone())),
            to_script: Box::new(move |it| Box::new(to_script(cast(it)))),
            from_script: Box::new(move |it| Ok(Box::new(from_script(unbox(it))?))),
        });
        Ok(Self::described(
            TypeId::of::<T>(),
            repr.to_string(),
            repr.node,
            form,
        ))
    }

    /// The same type, of which scripts read a read-only copy and not a view. So a loop over it is not upset when
    /// the value changes.
    #[must_use]
    pub fn copied(&self) -> Self {
        let repr = self.ops;
        let copy = move |it: &dyn Any| repr.copy(it);
        let form = Form::Converted(Conversion {
            repr,
            copy: Box::new(copy),
            to_script: Box::new(copy),
            from_script: Box::new(Ok),
        });
        Self::described(self.id, self.to_string(), self.node.clone(), form)
    }

    /// The id of the Rust type.
    #[must_use]
    pub fn id(&self) -> TypeId {
        self.id
    }

    /// The id of the Rust type of the struct or enum that `value` holds.
    #[must_use]
    pub fn id_in(value: &Value) -> Option<TypeId> {
        match value {
            Value::Exported(Exported(ExportedKind::Record(record, _))) => Some(record.id),
            Value::Exported(Exported(ExportedKind::Enumerator(of, _))) => Some(of.id),
            _ => None,
        }
    }

    /// Copies a Rust value of this type, so that it can be passed to a script or saved.
    ///
    /// # Errors
    /// If it is of another type, or is a variant that was not declared.
    pub fn to_value(&self, value: &dyn Any) -> Result<Value> {
        if value.type_id() != self.id {
            return Err(Error::of(
                ErrorKind::Type,
                format_args!("the value is not a {self}"),
            ));
        }
        crate::sys::catch_panic(|| Out::capture(|out| self.ops.emit(value, out)))
    }

    /// Converts `value` to this type's Rust value, by the rules for a script's value.
    ///
    /// # Errors
    /// If it does not fit.
    pub fn read(&self, value: Value) -> Result<Box<dyn Any>> {
        match value {
            Value::Exported(Exported(ExportedKind::Record(record, content)))
                if record.id == self.id =>
            {
                Ok(content)
            }
            // What a script passes is checked as it becomes a `Value`, and one from a save may be deeper.
            value => binding::with_save_limits(|| self.ops.read(In::host(&value))),
        }
    }
}

/// Its name in the IDL, such as `sequence<Item>`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.ops.name())
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Type({self})")
    }
}
