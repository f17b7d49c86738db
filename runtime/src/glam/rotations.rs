//! Quaternions and matrices.

use ::glam::{EulerRot, Vec2, Vec3, Vec4};

use super::vectors::require;
use crate::{Error, ErrorKind, Result, script_export};

/// Scripts can write a quaternion's fields, and glam's results mean nothing unless its length is 1.
fn unit(rotation: &::glam::Quat) -> Result<::glam::Quat> {
    let normalized = Vec4::from(*rotation)
        .try_normalize()
        .map(::glam::Quat::from_vec4);
    normalized.ok_or_else(|| {
        Error::of(
            ErrorKind::Value,
            "the quaternion's length is 0 or not finite",
        )
    })
}

fn direction(vector: Vec3) -> Result<Vec3> {
    vector
        .try_normalize()
        .ok_or_else(|| Error::of(ErrorKind::Value, "the vector has no direction"))
}

/// A rotation in 3D. By default it is none. Methods and operators normalize it first, so rounding does not add up.
#[script_export(value, remote = ::glam::Quat, module = "glam")]
pub struct Quat {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub w: f32,
}

#[script_export]
impl Quat {
    pub const IDENTITY: Self;

    pub fn from_rotation_x(angle: f32) -> Self;
    pub fn from_rotation_y(angle: f32) -> Self;
    pub fn from_rotation_z(angle: f32) -> Self;
    pub fn from_axis_angle(axis: Vec3, angle: f32) -> Result<::glam::Quat> {
        Ok(::glam::Quat::from_axis_angle(direction(axis)?, angle))
    }
    /// The shortest turn from one direction to another.
    pub fn from_rotation_arc(start: Vec3, end: Vec3) -> Result<::glam::Quat> {
        Ok(::glam::Quat::from_rotation_arc(
            direction(start)?,
            direction(end)?,
        ))
    }
    /// Turns about y, then about its own x, and then about its own z.
    pub fn from_euler(yaw: f32, pitch: f32, roll: f32) -> ::glam::Quat {
        ::glam::Quat::from_euler(EulerRot::YXZ, yaw, pitch, roll)
    }
    #[script(results = (yaw, pitch, roll))]
    pub fn to_euler(this: &::glam::Quat) -> Result<(f32, f32, f32)> {
        Ok(unit(this)?.to_euler(EulerRot::YXZ))
    }
    #[script(results = (axis, angle))]
    pub fn to_axis_angle(self) -> (Vec3, f32);
    pub fn dot(self, other: Self) -> f32;
    pub fn length(self) -> f32;
    pub fn is_normalized(self) -> bool;
    pub fn normalize(this: &::glam::Quat) -> Result<::glam::Quat> {
        unit(this)
    }
    pub fn inverse(this: &::glam::Quat) -> Result<::glam::Quat> {
        Ok(unit(this)?.inverse())
    }
    pub fn angle_between(this: &::glam::Quat, other: ::glam::Quat) -> Result<f32> {
        Ok(unit(this)?.angle_between(unit(&other)?))
    }
    pub fn slerp(this: &::glam::Quat, other: ::glam::Quat, share: f32) -> Result<::glam::Quat> {
        Ok(unit(this)?.slerp(unit(&other)?, share))
    }
    /// Turns by at most `angle` towards `target`.
    pub fn rotate_towards(
        this: &::glam::Quat,
        target: ::glam::Quat,
        angle: f32,
    ) -> Result<::glam::Quat> {
        Ok(unit(this)?.rotate_towards(unit(&target)?, angle))
    }
    pub fn abs_diff_eq(self, other: Self, tolerance: f32) -> bool;

    #[script(operator = Mul)]
    pub fn after(this: &::glam::Quat, other: ::glam::Quat) -> Result<::glam::Quat> {
        Ok(unit(this)? * unit(&other)?)
    }
    #[script(operator = Mul)]
    pub fn rotate(this: &::glam::Quat, vector: Vec3) -> Result<Vec3> {
        Ok(unit(this)? * vector)
    }
}

macro_rules! matrix {
    ($(#[$doc:meta])* $name:ident of $column:ident { $($field:ident),* } $($own:tt)*) => {
        $(#[$doc])*
        #[script_export(value, remote = ::glam::$name, module = "glam")]
        pub struct $name { $(pub $field: $column),* }

        #[script_export]
        impl $name {
            pub const IDENTITY: Self;
            pub const ZERO: Self;

            pub fn from_diagonal(diagonal: $column) -> Self;
            pub fn transpose(&self) -> Self;
            pub fn determinant(&self) -> f32;
            pub fn inverse(this: &::glam::$name) -> Result<::glam::$name> {
                require(this.determinant() != 0.0, "the matrix has no inverse").map(|()| this.inverse())
            }
            pub fn abs_diff_eq(&self, other: Self, tolerance: f32) -> bool;

            #[script(operator = Add)]
            pub fn plus(this: &::glam::$name, other: ::glam::$name) -> ::glam::$name { *this + other }
            #[script(operator = Sub)]
            pub fn minus(this: &::glam::$name, other: ::glam::$name) -> ::glam::$name { *this - other }
            #[script(operator = Mul)]
            pub fn after(this: &::glam::$name, other: ::glam::$name) -> ::glam::$name { *this * other }
            #[script(operator = Mul)]
            pub fn apply(this: &::glam::$name, vector: $column) -> $column { *this * vector }
            #[script(operator = Mul)]
            pub fn times(this: &::glam::$name, factor: f32) -> ::glam::$name { *this * factor }

            $($own)*
        }
    };
}

matrix! {
    /// A 2×2 matrix, by columns. By default it is the identity.
    Mat2 of Vec2 { x_axis, y_axis }

    pub fn from_angle(angle: f32) -> Self;
}

matrix! {
    /// A 3×3 matrix, by columns. By default it is the identity.
    Mat3 of Vec3 { x_axis, y_axis, z_axis }

    pub fn from_quat(rotation: ::glam::Quat) -> Result<::glam::Mat3> { Ok(::glam::Mat3::from_quat(unit(&rotation)?)) }
    pub fn from_scale_angle_translation(scale: Vec2, angle: f32, translation: Vec2) -> Self;
    pub fn transform_point2(this: &::glam::Mat3, point: Vec2) -> Vec2 { (*this * point.extend(1.0)).truncate() }
    pub fn transform_vector2(this: &::glam::Mat3, vector: Vec2) -> Vec2 { (*this * vector.extend(0.0)).truncate() }
}

matrix! {
    /// A 4×4 matrix, by columns. By default it is the identity.
    Mat4 of Vec4 { x_axis, y_axis, z_axis, w_axis }

    pub fn from_translation(translation: Vec3) -> Self;
    pub fn from_scale(scale: Vec3) -> ::glam::Mat4 { ::glam::Mat4::from_diagonal(scale.extend(1.0)) }
    pub fn from_quat(rotation: ::glam::Quat) -> Result<::glam::Mat4> { Ok(::glam::Mat4::from_quat(unit(&rotation)?)) }
    pub fn from_scale_rotation_translation(scale: Vec3, rotation: ::glam::Quat, translation: Vec3) -> Result<::glam::Mat4> {
        Ok(::glam::Mat4::from_scale_rotation_translation(scale, unit(&rotation)?, translation))
    }
    pub fn transform_point3(this: &::glam::Mat4, point: Vec3) -> Vec3 { (*this * point.extend(1.0)).truncate() }
    pub fn transform_vector3(this: &::glam::Mat4, vector: Vec3) -> Vec3 { (*this * vector.extend(0.0)).truncate() }
    /// Transforms a point, and divides by its w.
    pub fn project_point3(&self, point: Vec3) -> Vec3;
}
