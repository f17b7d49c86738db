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
    /// The key is `Bool`, `Int`, `Char`, `String`, an id, or a generated plain enum or bitmask.
    Map {
        key: Box<Type>,
        value: Box<Type>,
        bound: Option<usize>,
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
    /// value type or an `Array`.
    Boxed(Box<Type>),
    /// From `#[script_export]`, or a `native` type with `@rust`.
    Rust(RustType),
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
    /// For `F32` and `F64`, even when written as an integer. Finite, in an `F32` too.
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
    /// For `Sequence`, `Bytes` (as `Int`s) and `Array` (exactly its length).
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
