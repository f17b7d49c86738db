//! Booleans, integers and floats.

use std::fmt::Display;
use std::num::NonZero;

use super::{Convert, Emit, FastRead, tag};
use crate::binding::{In, Number, NumberKind, Out, Peek, Wanted};
use crate::{Error, ErrorKind, Result};

impl Emit<()> for () {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        out.nothing()
    }

    #[inline(always)]
    fn emit_inline(&self, out: Out<'_>) -> Result<()> {
        out.nothing()
    }
}

/// As a result, `()` ignores whatever the script returned.
impl Convert<()> for () {
    fn name() -> String {
        "void".into()
    }

    fn read(_: In<'_>) -> Result<Self> {
        Ok(())
    }

    fn same(&self, (): &Self) -> bool {
        true
    }
}

impl Emit<bool> for bool {
    const AS_NUMBER: Option<fn(&Self) -> Number> = Some(|it| Number::Bool(*it));

    fn emit(&self, out: Out<'_>) -> Result<()> {
        out.bool(*self)
    }

    #[inline(always)]
    fn emit_inline(&self, out: Out<'_>) -> Result<()> {
        out.bool(*self)
    }
}

impl Convert<bool> for bool {
    const HAS_FAST_PATH: bool = true;

    #[inline(always)]
    fn read_fast(value: impl FastRead) -> Option<Self> {
        value.as_bool()
    }

    fn name() -> String {
        "bool".into()
    }

    fn read(value: In<'_>) -> Result<Self> {
        match value.peek()? {
            Peek::Bool(it) => Ok(it),
            _ => (value.coerced(Wanted::Bool, Convert::<bool>::read))
                .unwrap_or_else(|| value.loose_bool().ok_or_else(|| value.mismatch("bool"))),
        }
    }

    fn same(&self, other: &Self) -> bool {
        self == other
    }
}

fn is_integer(value: In<'_>) -> bool {
    matches!(value.peek(), Ok(Peek::Int(_) | Peek::Big(..)))
}

/// Reads any integer from `min` to `max`.
#[inline(never)]
fn integer(value: In<'_>, name: &str, min: i128, max: i128) -> Result<i128> {
    let out_of_range = |number: &dyn Display| {
        let message = format_args!("{number} is out of range for {name} ({min} to {max})");
        Error::of(ErrorKind::Range, message)
    };
    let keeps_bits = max == i128::from(u64::MAX) && value.conventions().integers_are_signed;
    let number = match value.peek()? {
        Peek::Int(it) if keeps_bits => it.cast_unsigned().into(),
        Peek::Int(it) => it.into(),
        Peek::Big(Some(it), _) => it.into(),
        Peek::Big(None, nearest) => return Err(out_of_range(&format_args!("{nearest:e}"))),
        Peek::Float(it) if it.abs() >= 1e20 => return Err(out_of_range(&format_args!("{it:e}"))),
        Peek::Float(it) if it.fract() == 0.0 => it as i128,
        Peek::Float(it) if !it.is_nan() && value.is_tolerated("a fraction for an integer") => {
            it as i128
        }
        Peek::Float(it) => {
            let message = format!("expected {name}, got {it}, which is not a whole number");
            return Err(Error::of(ErrorKind::Type, message));
        }
        _ => {
            let other = value.coerced(Wanted::Int, |it| integer(it, name, min, max));
            return other.unwrap_or_else(|| match value.loose_number() {
                Some(crate::Value::Float(it)) => {
                    integer(In::host(&it.trunc().into()), name, min, max)
                }
                Some(it) => integer(In::host(&it), name, min, max),
                None => Err(value.mismatch(name)),
            });
        }
    };
    if (min..=max).contains(&number) {
        Ok(number)
    } else {
        Err(out_of_range(&number))
    }
}

#[inline(always)]
fn emit_integer(number: i128, out: Out<'_>) -> Result<()> {
    match i64::try_from(number) {
        Ok(number) => out.int(number),
        Err(_) => out.big(number as u64),
    }
}

macro_rules! integers {
    ($($int:ty = $name:literal $kind:ident),*) => {$(
        impl Emit<$int> for $int {
            const AS_NUMBER: Option<fn(&Self) -> Number> = match <$int>::MAX as i128 <= i64::MAX as i128 {
                true => Some(|it| Number::Int(*it as i64)),
                false => None,
            };

            fn emit(&self, out: Out<'_>) -> Result<()> {
                Emit::<$int>::emit_inline(self, out)
            }

            #[inline(always)]
            fn emit_inline(&self, out: Out<'_>) -> Result<()> {
                emit_integer((*self).into(), out)
            }
        }

        impl Convert<$int> for $int {
            const HAS_FAST_PATH: bool = true;
            const NUMBER: Option<NumberKind> = Some(NumberKind::$kind);

            fn is_exactly(value: In<'_>) -> bool {
                is_integer(value)
            }

            #[inline(always)]
            fn read_fast(value: impl FastRead) -> Option<Self> {
                Self::try_from(i128::from(value.as_int()?)).ok()
            }

            fn name() -> String {
                $name.into()
            }

            #[inline]
            fn read(value: In<'_>) -> Result<Self> {
                match <Self as Convert<$int>>::read_fast(value) {
                    Some(it) => Ok(it),
                    None => integer(value, $name, Self::MIN.into(), Self::MAX.into()).map(|it| it as Self),
                }
            }

            fn same(&self, other: &Self) -> bool {
                self == other
            }
        }

        impl<const WIDTH: u32> Emit<tag::Bits<$int, WIDTH>> for $int {
            fn emit(&self, out: Out<'_>) -> Result<()> {
                emit_integer((*self).into(), out)
            }
        }

        impl<const WIDTH: u32> Convert<tag::Bits<$int, WIDTH>> for $int {
            fn is_exactly(value: In<'_>) -> bool {
                is_integer(value)
            }

            fn name() -> String {
                format!("bitfield<{WIDTH}, {}>", $name)
            }

            fn read(value: In<'_>) -> Result<Self> {
                let unused = Self::BITS - WIDTH;
                let name = <Self as Convert<tag::Bits<$int, WIDTH>>>::name();
                let (min, max) = (Self::MIN >> unused, Self::MAX >> unused);
                integer(value, &name, min.into(), max.into()).map(|it| it as Self)
            }

            fn same(&self, other: &Self) -> bool {
                self == other
            }
        }
    )*};
}

integers!(
    i8 = "int8_t" I8, i16 = "int16_t" I16, i32 = "int32_t" I32, i64 = "int64_t" I64,
    u8 = "uint8_t" U8, u16 = "uint16_t" U16, u32 = "uint32_t" U32, u64 = "uint64_t" U64
);

/// Rust's lengths and indexes stand for any of the wider integers, checked against both ranges.
macro_rules! sizes {
    ($($int:ty),*) => {$(
        impl Emit<$int> for usize {
            fn emit(&self, out: Out<'_>) -> Result<()> {
                let number = <$int>::try_from(*self).map_err(|_| {
                    let name = <$int as Convert<$int>>::name();
                    Error::of(ErrorKind::Range, format_args!("{self} is out of range for {name}"))
                })?;
                Emit::<$int>::emit(&number, out)
            }
        }

        impl Convert<$int> for usize {
            const HAS_FAST_PATH: bool = true;

            fn is_exactly(value: In<'_>) -> bool {
                is_integer(value)
            }

            #[inline(always)]
            fn read_fast(value: impl FastRead) -> Option<Self> {
                <$int as Convert<$int>>::read_fast(value)?.try_into().ok()
            }

            fn name() -> String {
                <$int as Convert<$int>>::name()
            }

            fn read(value: In<'_>) -> Result<Self> {
                let number = <$int as Convert<$int>>::read(value)?;
                Self::try_from(number).map_err(|_| {
                    let message = format!("{number} is out of range for a size or index");
                    Error::of(ErrorKind::Range, message)
                })
            }

            fn same(&self, other: &Self) -> bool {
                self == other
            }
        }
    )*};
}

sizes!(i32, i64, u32, u64);

#[cold]
fn too_large(number: f64, name: &str, most: f64) -> Error {
    // A Python integer can be too large for any float.
    let number = match number.is_finite() {
        true => format!("{number:e}"),
        false => "the number".to_owned(),
    };
    let message = format!(
        "{number} is out of range for {name} ({:.1e} to {most:.1e})",
        -most
    );
    Error::of(ErrorKind::Range, message)
}

macro_rules! floats {
    ($($float:ty = $name:literal $kind:ident),*) => {$(
        impl Emit<$float> for $float {
            const AS_NUMBER: Option<fn(&Self) -> Number> = Some(|it| Number::Float((*it).into()));

            fn emit(&self, out: Out<'_>) -> Result<()> {
                Emit::<$float>::emit_inline(self, out)
            }

            #[inline(always)]
            fn emit_inline(&self, out: Out<'_>) -> Result<()> {
                out.float((*self).into())
            }
        }

        impl Convert<$float> for $float {
            const HAS_FAST_PATH: bool = true;
            const NUMBER: Option<NumberKind> = Some(NumberKind::$kind);

            fn is_exactly(value: In<'_>) -> bool {
                matches!(value.peek(), Ok(Peek::Float(_)))
            }

            #[inline(always)]
            fn read_fast(value: impl FastRead) -> Option<Self> {
                let number = value.as_float()?;
                if number.abs() <= Self::MAX.into() {
                    return Some(number as Self);
                }
                std::hint::cold_path();
                Some(number as Self).filter(|it| it.is_finite() == number.is_finite())
            }

            fn name() -> String {
                $name.into()
            }

            #[inline]
            fn read(value: In<'_>) -> Result<Self> {
                #[inline(never)]
                fn other(value: In<'_>) -> Result<$float> {
                    match value.peek()? {
                        Peek::Int(it) => Ok(it as $float),
                        Peek::Big(Some(it), _) => Ok(it as $float),
                        Peek::Float(it) if !it.is_finite() => Ok(it as $float),
                        Peek::Float(it) | Peek::Big(None, it) => Some(it as $float)
                            .filter(|it| it.is_finite())
                            .ok_or_else(|| too_large(it, $name, <$float>::MAX.into())),
                        _ => (value.coerced(Wanted::Float, Convert::<$float>::read))
                            .or_else(|| Some(other(In::host(&value.loose_number()?))))
                            .unwrap_or_else(|| Err(value.mismatch($name))),
                    }
                }
                <Self as Convert<$float>>::read_fast(value).map_or_else(|| other(value), Ok)
            }

            fn same(&self, other: &Self) -> bool {
                self == other
            }
        }
    )*};
}

floats!(f32 = "float" F32, f64 = "double" F64);

/// A `NonZero` stands for the same IDL type as its integer.
macro_rules! non_zero {
    ($($int:ty: $tag:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Emit<$tag> for NonZero<$int> {
            fn emit(&self, out: Out<'_>) -> Result<()> {
                Emit::<$tag>::emit(&self.get(), out)
            }
        }

        #[diagnostic::do_not_recommend]
        impl Convert<$tag> for NonZero<$int> {
            fn name() -> String {
                <$int as Convert<$tag>>::name()
            }

            fn is_exactly(value: In<'_>) -> bool {
                is_integer(value)
            }

            #[inline]
            fn read(value: In<'_>) -> Result<Self> {
                Self::new(Convert::<$tag>::read(value)?).ok_or_else(zero)
            }

            fn same(&self, other: &Self) -> bool {
                self == other
            }
        }
    )*};
}

#[cold]
fn zero() -> Error {
    Error::of(ErrorKind::Value, "it cannot be 0")
}

non_zero!(i8: i8, i16: i16, i32: i32, i64: i64, u8: u8, u16: u16, u32: u32, u64: u64);
non_zero!(usize: i32, usize: i64, usize: u32, usize: u64);
