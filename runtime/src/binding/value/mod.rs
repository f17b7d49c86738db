//! The IDL's `any`: a copy of a script value.

mod convert;
mod entries;
mod exported;

use std::fmt;

pub use exported::Exported;
pub(crate) use exported::{ExportedKind, Group, Lazy};

use super::{Argument, In, Out, Sink, registry};
use crate::Result;

/// A copy of a script value, which belongs to no VM.
///
/// ```
/// use yaga::Value;
///
/// let list = Value::List(vec![1.into(), 2.5.into()]);
/// assert_eq!(list.to::<Vec<f32>>()?, [1.0, 2.5]);
/// assert!(list.to::<Vec<i32>>().is_err());
/// # Ok::<(), yaga::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `nil`, `None` or `()`.
    #[default]
    Nil,
    /// A boolean.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// An integer above `i64::MAX`.
    UInt(u64),
    /// A float.
    Float(f64),
    /// A string.
    String(String),
    /// Bytes, or a Lua string that is not UTF-8.
    Bytes(Vec<u8>),
    /// A list. An empty Lua table is one too.
    List(Vec<Value>),
    /// A map's keys and values.
    Map(Vec<(Value, Value)>),
    /// A struct, an enum value or a handle. [`Value::to`] gets it out.
    Exported(Exported),
}

impl Value {
    /// Converts any type that has a script binding.
    ///
    /// # Errors
    /// If `T` has none.
    pub fn new<T: 'static>(value: T) -> Result<Self> {
        let codec = registry::codec::<T>(None)?;
        Out::capture(|out| codec.encode(&value).emit(out))
    }

    /// Converts to `T` by the rules for a script's value.
    ///
    /// # Errors
    /// If `T` has no script binding, or the value does not fit it.
    pub fn to<T: 'static>(&self) -> Result<T> {
        super::receive(registry::codec::<T>(None)?, |sink: &mut dyn Sink| {
            sink.accept(In::host(self))
        })
    }
}

impl Value {
    /// Its text, where an id that has a `Display` uses that.
    pub(crate) fn displayed(&self) -> String {
        let id = match self {
            Self::Exported(it) => it
                .native()
                .filter(|it| it.record().is_some_and(super::Record::is_opaque)),
            _ => None,
        };
        id.and_then(|it| it.display_as(None).ok())
            .unwrap_or_else(|| self.to_string())
    }

    /// The integer or boolean that is shown as `text`.
    pub(crate) fn parse_key(text: &str) -> Option<Self> {
        (text.parse().map(Self::Int).ok())
            .or_else(|| text.parse().map(Self::UInt).ok())
            .or_else(|| text.parse().map(Self::Bool).ok())
    }
}

macro_rules! from {
    ($($rust:ty => $variant:ident),*) => {$(
        impl From<$rust> for Value {
            fn from(value: $rust) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

from!(
    bool => Bool, i8 => Int, i16 => Int, i32 => Int, i64 => Int, u8 => Int, u16 => Int, u32 => Int,
    f32 => Float, f64 => Float, char => String, &str => String, String => String, Vec<Value> => List
);

impl From<u64> for Value {
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or(Self::UInt(value), Self::Int)
    }
}

/// The same in every language: `[1, 2.5, "three", {"four": nil}]`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { ", " };
        match self {
            Self::Nil => f.write_str("nil"),
            Self::Bool(it) => it.fmt(f),
            Self::Int(it) => it.fmt(f),
            Self::UInt(it) => it.fmt(f),
            // Most of a game's floats are `f32`s, which would show 0.1 as 0.10000000149011612.
            Self::Float(it) if f64::from(*it as f32) == *it => write!(f, "{:?}", *it as f32),
            Self::Float(it) => write!(f, "{it:?}"),
            Self::String(it) => write!(f, "{it:?}"),
            Self::Bytes(it) => write!(f, "b\"{}\"", it.escape_ascii()),
            Self::List(items) => {
                f.write_str("[")?;
                items
                    .iter()
                    .enumerate()
                    .try_for_each(|(index, it)| write!(f, "{}{it}", comma(index)))?;
                f.write_str("]")
            }
            Self::Map(entries) => {
                f.write_str("{")?;
                for (index, (key, value)) in entries.iter().enumerate() {
                    write!(f, "{}{key}: {value}", comma(index))?;
                }
                f.write_str("}")
            }
            Self::Exported(it) => write!(f, "{it:?}"),
        }
    }
}
