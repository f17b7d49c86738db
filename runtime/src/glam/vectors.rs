//! Vectors of floats.

use crate::{Error, ErrorKind, Result, script_export};

/// glam asserts these conditions only with a feature, and a script must not depend on that.
pub(super) fn require(holds: bool, what: &str) -> Result<()> {
    holds
        .then_some(())
        .ok_or_else(|| Error::of(ErrorKind::Value, what))
}

macro_rules! vector {
    ($(#[$doc:meta])* $name:ident { $($field:ident $axis:ident $negative:ident),* } $($own:tt)*) => {
        $(#[$doc])*
        #[script_export(value, remote = ::glam::$name, module = "glam")]
        pub struct $name { $(pub $field: f32),* }

        #[script_export]
        impl $name {
            pub const ZERO: Self;
            pub const ONE: Self;
            $(pub const $axis: Self; pub const $negative: Self;)*

            /// A vector with `value` in every component.
            pub fn splat(value: f32) -> Self;
            pub fn dot(self, other: Self) -> f32;
            pub fn length(self) -> f32;
            pub fn length_squared(self) -> f32;
            pub fn distance(self, other: Self) -> f32;
            pub fn distance_squared(self, other: Self) -> f32;
            /// The same direction with a length of 1. It is an error if the vector has no direction.
            pub fn normalize(this: &::glam::$name) -> Result<::glam::$name> {
                this.try_normalize().ok_or_else(|| Error::of(ErrorKind::Value, "the length is 0 or not finite: use `normalize_or_zero`"))
            }
            pub fn normalize_or_zero(self) -> Self;
            pub fn is_normalized(self) -> bool;
            pub fn is_finite(self) -> bool;
            pub fn lerp(self, other: Self, share: f32) -> Self;
            pub fn midpoint(self, other: Self) -> Self;
            /// Goes at most `distance` towards `target`.
            pub fn move_towards(self, target: Self, distance: f32) -> Self;
            pub fn min(self, other: Self) -> Self;
            pub fn max(self, other: Self) -> Self;
            pub fn clamp(this: &::glam::$name, min: ::glam::$name, max: ::glam::$name) -> Result<::glam::$name> {
                require(min.cmple(max).all(), "`min` is above `max`").map(|()| this.clamp(min, max))
            }
            pub fn clamp_length_max(this: &::glam::$name, max: f32) -> Result<::glam::$name> {
                require(max >= 0.0, "`max` is negative").map(|()| this.clamp_length_max(max))
            }
            pub fn project_onto(this: &::glam::$name, other: ::glam::$name) -> Result<::glam::$name> {
                require(other.length_squared().recip().is_finite(), "`other` has no length").map(|()| this.project_onto(other))
            }
            pub fn reflect(this: &::glam::$name, normal: ::glam::$name) -> Result<::glam::$name> {
                require(normal.is_normalized(), "`normal` is not normalized").map(|()| this.reflect(normal))
            }
            pub fn min_element(self) -> f32;
            pub fn max_element(self) -> f32;
            pub fn abs(self) -> Self;
            pub fn signum(self) -> Self;
            pub fn floor(self) -> Self;
            pub fn ceil(self) -> Self;
            pub fn round(self) -> Self;
            /// Whether no component differs by more than `tolerance`.
            pub fn abs_diff_eq(self, other: Self, tolerance: f32) -> bool;

            #[script(operator = Add)]
            pub fn add(self, other: Self) -> Self;
            #[script(operator = Sub)]
            pub fn sub(self, other: Self) -> Self;
            #[script(operator = Neg)]
            pub fn neg(self) -> Self;
            #[script(operator = Mul)]
            pub fn times(this: &::glam::$name, factor: f32) -> ::glam::$name { *this * factor }
            #[script(operator = Mul, reflected)]
            pub fn times_reflected(this: &::glam::$name, factor: f32) -> ::glam::$name { factor * *this }
            #[script(operator = Mul)]
            pub fn times_each(this: &::glam::$name, other: ::glam::$name) -> ::glam::$name { *this * other }
            #[script(operator = Div)]
            pub fn over(this: &::glam::$name, divisor: f32) -> ::glam::$name { *this / divisor }
            #[script(operator = Div)]
            pub fn over_each(this: &::glam::$name, other: ::glam::$name) -> ::glam::$name { *this / other }

            $($own)*
        }
    };
}

vector! {
    /// A point or a direction in 2D.
    Vec2 { x X NEG_X, y Y NEG_Y }

    /// The direction at this angle from the x axis.
    pub fn from_angle(angle: f32) -> Self;
    pub fn to_angle(self) -> f32;
    /// The angle by which it must turn to point along `other`, from -π to π.
    pub fn angle_to(this: &::glam::Vec2, other: ::glam::Vec2) -> f32 { this.perp_dot(other).atan2(this.dot(other)) }
    /// Turned by a quarter, anticlockwise.
    pub fn perp(self) -> Self;
    pub fn perp_dot(self, other: Self) -> f32;
    /// Turns `other` by the angle of this vector, and scales it by its length.
    pub fn rotate(self, other: Self) -> Self;
    pub fn extend(self, z: f32) -> ::glam::Vec3;
    pub fn as_ivec2(self) -> ::glam::IVec2;
}

vector! {
    /// A point or a direction in 3D.
    Vec3 { x X NEG_X, y Y NEG_Y, z Z NEG_Z }

    pub fn cross(self, other: Self) -> Self;
    pub fn angle_between(this: &::glam::Vec3, other: ::glam::Vec3) -> f32 { this.cross(other).length().atan2(this.dot(other)) }
    pub fn truncate(self) -> ::glam::Vec2;
    pub fn extend(self, w: f32) -> ::glam::Vec4;
    pub fn as_ivec3(self) -> ::glam::IVec3;
}

vector! {
    /// Four floats.
    Vec4 { x X NEG_X, y Y NEG_Y, z Z NEG_Z, w W NEG_W }

    pub fn truncate(self) -> ::glam::Vec3;
}
