//! Numbers with a least or a greatest value.

use std::cmp::Ordering;

use super::{Convert, Emit, is_saving, tag};
use crate::binding::{In, Out};
use crate::{Error, ErrorKind, Result, Value};

/// A const parameter cannot be a float. So a limit is an `i128`: the number itself if it is whole,
/// and else the bits of an `f64` added to this.
const FLOAT: i128 = 1 << 100;

pub const NO_LIMIT: i128 = i128::MIN;

/// Encodes a number of any type as a limit.
#[doc(hidden)]
#[macro_export]
macro_rules! __limit {
    ($number:expr) => {{
        #[allow(overflowing_literals)]
        let real = $number as f64;
        $crate::__private::encode_limit($number as i128, real)
    }};
}

/// The arguments are one number, cast both ways. A literal that is cast to `f64` is an `i32` first,
/// so `real` may have wrapped around.
pub const fn encode_limit(whole: i128, real: f64) -> i128 {
    let has_wrapped = real.abs() <= (1_u32 << 31) as f64 && whole.unsigned_abs() >= 1 << 31;
    match has_wrapped || (whole as f64 == real && whole.unsigned_abs() <= 1 << 64) {
        true => whole,
        false => FLOAT + real.to_bits() as i128,
    }
}

fn real(limit: i128, is_single: bool) -> f64 {
    let number = match limit >= FLOAT {
        true => f64::from_bits(limit as u64),
        false => limit as f64,
    };
    if is_single {
        (number as f32).into()
    } else {
        number
    }
}

/// The annotation for these limits, without its `@`. `is_single` says that they are a `float`'s.
pub(crate) fn spell_limits(limits: [i128; 2], is_single: bool) -> String {
    let [min, max] = limits.map(|limit| match limit {
        NO_LIMIT => None,
        _ if limit < FLOAT => Some(limit.to_string()),
        _ if is_single => Some(format!("{:?}", real(limit, true) as f32)),
        _ => Some(format!("{:?}", real(limit, false))),
    });
    yaga_idl::outline::limits(min, max)
}

fn compare(number: &Value, limit: i128, is_single: bool) -> Option<Ordering> {
    let whole = match *number {
        Value::Int(it) => i128::from(it),
        Value::UInt(it) => it.into(),
        Value::Float(it) => return it.partial_cmp(&real(limit, is_single)),
        _ => return None,
    };
    match limit >= FLOAT {
        true => (whole as f64).partial_cmp(&real(limit, false)),
        false => Some(whole.cmp(&limit)),
    }
}

fn check(number: &Value, [min, max]: [i128; 2], size: usize, name: fn() -> String) -> Result<()> {
    let holds = |limit, wrong| {
        limit == NO_LIMIT || compare(number, limit, size == 4).is_some_and(|it| it != wrong)
    };
    // Rust may have stored any value, and a save must open whole.
    if (holds(min, Ordering::Less) && holds(max, Ordering::Greater)) || is_saving() {
        return Ok(());
    }
    let shown = match *number {
        Value::Float(it) if size == 4 => format!("{:?}", it as f32),
        _ => number.to_string(),
    };
    Err(Error::of(
        ErrorKind::Value,
        format_args!("{shown} is out of range for {}", name()),
    ))
}

/// One impl for any `K` would send the compiler in circles wherever it infers a tag.
macro_rules! limited {
    ($($kind:ty),*) => {$(
        impl<T: Emit<$kind>, const MIN: i128, const MAX: i128> Emit<tag::Limited<$kind, MIN, MAX>> for T {
            fn emit(&self, out: Out<'_>) -> Result<()> {
                Emit::<$kind>::emit(self, out)
            }
        }

        impl<T: Convert<$kind>, const MIN: i128, const MAX: i128> Convert<tag::Limited<$kind, MIN, MAX>> for T {
            fn name() -> String {
                let number = <T as Convert<$kind>>::name();
                format!("@{} {number}", spell_limits([MIN, MAX], number == "float"))
            }

            fn is_exactly(value: In<'_>) -> bool {
                <T as Convert<$kind>>::is_exactly(value)
            }

            fn read(value: In<'_>) -> Result<Self> {
                let number = <T as Convert<$kind>>::read(value)?;
                let copy = Out::capture(|out| Emit::<$kind>::emit(&number, out))?;
                let name = <T as Convert<tag::Limited<$kind, MIN, MAX>>>::name;
                check(&copy, [MIN, MAX], size_of::<$kind>(), name).map(|()| number)
            }

            fn same(&self, other: &Self) -> bool {
                Convert::<$kind>::same(self, other)
            }
        }
    )*};
}

limited!(i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);
