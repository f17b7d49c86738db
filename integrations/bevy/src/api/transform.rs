//! `Transform`, with its methods.

use bevy_math::{Quat, Vec3};
use bevy_transform::components::Transform as Real;
use yaga::script_export;

/// An entity's position, rotation and scale, relative to its parent.
#[script_export(value, remote = Real, module = "bevy")]
pub struct Transform {
    pub translation: Vec3,
    pub rotation: Quat,
    pub scale: Vec3,
}

#[script_export]
impl Transform {
    pub const IDENTITY: Self;

    pub fn from_xyz(x: f32, y: f32, z: f32) -> Self;
    pub fn from_translation(translation: Vec3) -> Self;
    pub fn from_rotation(rotation: Quat) -> Self;
    pub fn from_scale(scale: Vec3) -> Self;

    /// Its own negative z axis.
    pub fn forward(this: &Real) -> Vec3 {
        this.rotation * Vec3::NEG_Z
    }
    /// Its own x axis.
    pub fn right(this: &Real) -> Vec3 {
        this.rotation * Vec3::X
    }
    /// Its own y axis.
    pub fn up(this: &Real) -> Vec3 {
        this.rotation * Vec3::Y
    }

    /// Turns it so that `forward` points at `target`. `up` is the y axis unless it is given.
    pub fn look_at(this: &mut Real, target: Vec3, up: Option<Vec3>) {
        this.look_at(target, up.unwrap_or(Vec3::Y));
    }
    /// Turns it about its parent's axes.
    pub fn rotate(&mut self, rotation: Quat);
    pub fn rotate_x(&mut self, angle: f32);
    pub fn rotate_y(&mut self, angle: f32);
    pub fn rotate_z(&mut self, angle: f32);
    /// Turns it about its own axes.
    pub fn rotate_local(&mut self, rotation: Quat);
    /// Moves and turns it around `point`.
    pub fn rotate_around(&mut self, point: Vec3, rotation: Quat);
    pub fn transform_point(&self, point: Vec3) -> Vec3;
    #[script(operator = Mul)]
    pub fn mul_transform(&self, other: Self) -> Self;
}
