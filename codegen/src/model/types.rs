//! Types and constant values.

use super::{ItemId, ModuleId, RustType, Tokens};

/// A type, with every typedef resolved.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Bool,
    Int(Int),
    F32,
    /// `double` and `long double`.
    F64,
    /// `char` and `wchar`; Rust's `char`.
    Char,
    /// A bitset's field: stored as `storage`, and limited to what `width` bits hold (in two's
    /// complement when `storage` is signed). `width` is from 1 to the size of `storage`.
    Bits {
        width: u32,
        storage: Int,
    },
    /// `string` and `wstring`. The bound counts characters. No bound is zero.
    String {
        bound: Option<usize>,
    },
    /// A file's path: a string, for which Python may also pass an `os.PathLike`.
    Path,
    /// A sequence of `octet` or `uint8`. An array of them is an [`Type::Array`].
    Bytes {
        bound: Option<usize>,
    },
    Sequence {
        element: Box<Type>,
        bound: Option<usize>,
    },
    /// `len` is at least 1, and may be above the 32 for which Rust's arrays have `Default`.
    /// Directly nested arrays hold at most 65,536 elements in all.
    Array {
        element: Box<Type>,
        len: usize,
    },
    /// The key is `Bool`, `Int`, `Char`, `String`, an id, a frozen struct, a generated
    /// plain enum or bitmask, or a tuple of those.
    Map {
        key: Box<Type>,
        value: Box<Type>,
        bound: Option<usize>,
    },
    /// The element is a type that a map's key could be.
    Set {
        element: Box<Type>,
        bound: Option<usize>,
    },
    /// Numbers that scripts use in place. The element is an `Int`, `F32` or `F64`. As the whole type
    /// of an `in` parameter, it is one that the function may change.
    Buffer {
        element: Box<Type>,
        bound: Option<usize>,
    },
    /// It has from 2 to 8 parts.
    Tuple(Vec<Type>),
    /// From a start up to an end, which is left out. It holds an `Int`, `F32` or `F64`.
    Range(Box<Type>),
    /// An `Int`, `F32` or `F64` under `@range`, `@min` or `@max`. It has at least one limit.
    Limited {
        number: Box<Type>,
        min: Option<Limit>,
        max: Option<Limit>,
    },
    /// Never directly holds another `Optional`.
    Optional(Box<Type>),
    /// Only as the whole result of a function, or of a method without a [`super::Slot`].
    Iterator(Box<Type>),
    Any,
    Object,
    /// A struct, exception, enum, bitmask, data enum, class, interface or callback.
    Named(ItemId),
    /// Rust's `Box`, invisible to scripts. Only in a stored field of a generated struct,
    /// exception or variant: as its whole type, or as `Optional(Boxed(_))`. It holds a `Named`
    /// value type, an `Array` or a `Tuple`.
    Boxed(Box<Type>),
    /// From `#[script_export]`, or a `native` type with `@rust`.
    Rust(RustType),
}

impl Type {
    /// The types that it directly holds.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Sequence { element: inner, .. }
            | Self::Array { element: inner, .. }
            | Self::Set { element: inner, .. }
            | Self::Buffer { element: inner, .. }
            | Self::Limited { number: inner, .. }
            | Self::Range(inner)
            | Self::Optional(inner)
            | Self::Iterator(inner)
            | Self::Boxed(inner) => vec![inner],
            Self::Map { key, value, .. } => vec![key, value],
            Self::Tuple(parts) => parts.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Itself and the types inside it, looking only into those that `through` accepts.
    pub fn walk(&self, through: impl Fn(&Self) -> bool) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            if through(next) {
                pending.extend(next.parts().into_iter().rev());
            }
            Some(next)
        })
    }

    /// Itself and all the types inside it.
    pub fn layers(&self) -> impl Iterator<Item = &Self> {
        self.walk(|_| true)
    }

    /// The same type with no `@range`.
    pub fn unlimited(&self) -> &Self {
        match self {
            Self::Limited { number, .. } => number,
            _ => self,
        }
    }

    /// What a number must start as if its limits leave out zero: the limit that is nearest to it.
    pub fn nearest_to_zero(&self) -> Option<Value> {
        let Self::Limited { number, min, max } = self else {
            return None;
        };
        let zero = match **number {
            Self::Int(_) => Value::Int(0),
            _ => Value::Float(0.0),
        };
        let above = min.filter(|_| !zero.is_within(*min, None));
        above
            .or(max.filter(|_| !zero.is_within(None, *max)))
            .map(Limit::value)
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int(_) | Self::F32 | Self::F64)
    }
}

/// The least or the greatest value of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Limit {
    Int(i128),
    /// The bits of an `f64` that is not NaN. Only a float has such a limit.
    Float(u64),
}

impl Limit {
    pub fn value(self) -> Value {
        match self {
            Self::Int(it) => Value::Int(it),
            Self::Float(bits) => Value::Float(f64::from_bits(bits)),
        }
    }

    /// How it compares with a number of its type. `None` for NaN.
    fn compare(self, value: &Value) -> Option<std::cmp::Ordering> {
        match (self, value) {
            (Self::Int(it), Value::Int(value)) => it.partial_cmp(value),
            (Self::Float(bits), Value::Float(value)) => f64::from_bits(bits).partial_cmp(value),
            _ => None,
        }
    }
}

impl std::fmt::Display for Limit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Int(it) => it.fmt(f),
            Self::Float(bits) => {
                f.write_str(format!("{:?}", f64::from_bits(bits)).trim_end_matches(".0"))
            }
        }
    }
}

/// An integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Int {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
}

impl Int {
    pub fn bits(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 => 16,
            Self::I32 | Self::U32 => 32,
            Self::I64 | Self::U64 => 64,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }
}

/// A constant or a default, already checked against its type.
///
/// The type says how to wrap it: any value but `Null` for an `Optional` means `Some(value)`, and
/// a value for a `Boxed` is that of its content.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Bool(bool),
    /// For `Int` and `Bits`.
    Int(i128),
    /// For `F32` and `F64`, even when written as an integer. One that is finite is so in an
    /// `F32` too.
    Float(f64),
    Char(char),
    String(String),
    /// An index into the [`super::Enum::values`] of `item`.
    Enum {
        item: ItemId,
        index: usize,
    },
    /// Any set of the flags of the bitmask `item`.
    Flags {
        item: ItemId,
        bits: u64,
    },
    /// For `Sequence`, `Set`, `Buffer` and `Bytes` (as `Int`s), and with exactly their length for
    /// `Array`, `Tuple` and `Range`.
    List(Vec<Value>),
    /// From `#[script_export]`.
    Rust {
        ty: RustType,
        expression: Tokens,
    },
    /// `native`: a value of `ty` that only Rust knows. Never inside a list.
    Native {
        ty: Type,
        source: Source,
        /// What a review knows of it: the comment after the word, or else `from` and its constant.
        remark: String,
    },
    /// An empty `Optional`.
    Null,
}

impl Value {
    /// Whether this number is within the limits, which NaN never is.
    pub fn is_within(&self, min: Option<Limit>, max: Option<Limit>) -> bool {
        min.is_none_or(|it| it.compare(self).is_some_and(|it| it.is_le()))
            && max.is_none_or(|it| it.compare(self).is_some_and(|it| it.is_ge()))
    }
}

/// Where Rust has a [`Value::Native`].
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    /// What a field of the type starts as.
    Default,
    /// An associated constant.
    Member { owner: ItemId, name: String },
    /// A constant or a function, by a `syn::Path` that is read in the top-level module `root`.
    Path {
        root: ModuleId,
        path: String,
        is_called: bool,
    },
}
