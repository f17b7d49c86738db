//! Vectors of integers. Overflow is an error, where glam would panic or wrap.

use crate::{Error, ErrorKind, Result, script_export};

fn checked<T>(result: Option<T>) -> Result<T> {
    result.ok_or_else(|| {
        Error::of(
            ErrorKind::Range,
            "the result is out of range, or divided by zero",
        )
    })
}

macro_rules! vector {
    ($(#[$doc:meta])* $name:ident of $number:ident { $($field:ident $axis:ident),* } $as_floats:ident -> $floats:ident) => {
        $(#[$doc])*
        #[script_export(value, remote = ::glam::$name, module = "glam")]
        pub struct $name { $(pub $field: $number),* }

        #[script_export]
        impl $name {
            pub const ZERO: Self;
            pub const ONE: Self;
            $(pub const $axis: Self;)*

            /// A vector with `value` in every component.
            pub fn splat(value: $number) -> Self;
            pub fn min(self, other: Self) -> Self;
            pub fn max(self, other: Self) -> Self;
            pub fn $as_floats(self) -> ::glam::$floats;

            #[script(operator = Add)]
            pub fn plus(this: &::glam::$name, other: ::glam::$name) -> Result<::glam::$name> { checked(this.checked_add(other)) }
            #[script(operator = Sub)]
            pub fn minus(this: &::glam::$name, other: ::glam::$name) -> Result<::glam::$name> { checked(this.checked_sub(other)) }
            #[script(operator = Mul)]
            pub fn times(this: &::glam::$name, factor: $number) -> Result<::glam::$name> {
                checked(this.checked_mul(::glam::$name::splat(factor)))
            }
            #[script(operator = Mul, reflected)]
            pub fn times_reflected(this: &::glam::$name, factor: $number) -> Result<::glam::$name> {
                checked(this.checked_mul(::glam::$name::splat(factor)))
            }
            /// Rounds towards zero.
            #[script(operator = Div)]
            pub fn over(this: &::glam::$name, divisor: $number) -> Result<::glam::$name> {
                checked(this.checked_div(::glam::$name::splat(divisor)))
            }
        }
    };
}

vector! {
    /// Two integers, such as a cell of a grid.
    IVec2 of i32 { x X, y Y } as_vec2 -> Vec2
}
vector! {
    /// Three integers.
    IVec3 of i32 { x X, y Y, z Z } as_vec3 -> Vec3
}
vector! {
    /// Two integers that are not negative, such as a size.
    UVec2 of u32 { x X, y Y } as_vec2 -> Vec2
}
vector! {
    /// Three integers that are not negative.
    UVec3 of u32 { x X, y Y, z Z } as_vec3 -> Vec3
}
