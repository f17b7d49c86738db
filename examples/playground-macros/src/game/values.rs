//! The small types that scripts copy.

use std::fmt;

use yaga::script_export;

#[script_export(module = "game")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Team {
    #[default]
    Neutral,
    Red,
    Blue,
}

#[script_export(flags, module = "game")]
bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Layers: u32 {
        const Ground = 1;
        const Air = 1 << 1;
        const Water = 1 << 2;
    }
}

#[script_export(module = "game")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Point,
    Circle { radius: f32 },
    Box { width: f32, height: f32 },
}

/// The world has no room for another entity.
#[script_export(error, module = "game")]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Full {
    pub capacity: u32,
}

impl fmt::Display for Full {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the world holds only {} entities", self.capacity)
    }
}

#[script_export(value, module = "game")]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Item {
    pub name: String,
    #[script(default = 1)]
    pub count: u8,
    pub tags: Vec<String>,
}
