//! Plain enums and bitmasks.

use rhai::Dynamic;

use crate::binding::Enumeration;
use crate::rhai::RawArgs;
use crate::rhai::input::Held;
use crate::rhai::value::Kind;
use crate::rhai::vm::Runtime;
use crate::{Error, ErrorKind, Result};

impl Runtime {
    /// The default value, or the one with the given number.
    pub(crate) fn enumerator(
        &self,
        enumeration: &'static Enumeration,
        args: &RawArgs<'_>,
    ) -> Result<Dynamic> {
        self.state.note_use(&enumeration.about)?;
        let name = enumeration.about.name.text;
        let number = match args {
            [] => Ok(enumeration.default),
            [number] => <i64 as crate::binding::Convert<i64>>::read(Held::new(number).input()),
            _ => Err(Error::of(
                ErrorKind::Type,
                format_args!("expected 0 to 1 arguments, got {}", args.len()),
            )),
        };
        match number.map_err(|error| error.in_member(name))? {
            number if enumeration.is_valid(number) => {
                Ok(Kind::Enumerator(enumeration, number).wrap())
            }
            number => Err(Error::of(
                ErrorKind::Value,
                format_args!("{number} is not a value of {name}"),
            )),
        }
    }
}

/// Reads the property `name` or `value` of an enum value.
pub(crate) fn get(enumeration: &Enumeration, number: i64, name: &str) -> Option<Dynamic> {
    match name {
        "value" => Some(number.into()),
        "name" => {
            let shown = enumeration.show(number);
            Some(shown.split_once('.').map_or("", |it| it.1).into())
        }
        _ => None,
    }
}

/// The number of `operand`, which must be of the same enumeration.
pub(crate) fn operand(enumeration: &'static Enumeration, operand: &Dynamic) -> Result<i64> {
    match Kind::of(operand)? {
        Some(Kind::Enumerator(other, number)) if std::ptr::eq(enumeration, other) => Ok(number),
        _ => Err(Held::new(operand)
            .input()
            .mismatch(enumeration.about.name.text)),
    }
}

/// Calls a method of an enum value. The only one is `contains`, on flags.
pub(crate) fn call(
    enumeration: &'static Enumeration,
    bits: i64,
    name: &str,
    args: &RawArgs<'_>,
) -> Result<Option<Dynamic>> {
    match (name, args) {
        ("contains", [other]) if enumeration.is_flags => {
            let other = operand(enumeration, other)?;
            Ok(Some((bits & other == other).into()))
        }
        _ => Ok(None),
    }
}
