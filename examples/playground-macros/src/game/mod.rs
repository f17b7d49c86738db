//! The module `game`.

mod entity;
mod values;
mod vec2;
mod world;

pub use entity::{Entity, EntityExt, MovableEntity};
pub use values::{Full, Item, Layers, Shape, Team};
pub use vec2::Vec2;
pub use world::World;

use yaga::{Error, Handle, Result, Value, script_export};

#[script_export(module = "game")]
pub const MAX_HP: i32 = 10 * 10;

#[script_export(callback, module = "game")]
pub type Listener = fn(who: &Handle<Entity>);

/// One state of an entity's state machine.
#[script_export(module = "game")]
pub trait State {
    fn enter(&mut self, who: &Handle<Entity>) -> Result<()>;
    fn execute(&mut self, who: &Handle<Entity>) -> Result<()>;
    fn leave(&mut self, who: &Handle<Entity>) -> Result<()>;
}

struct Resting;

impl State for Resting {
    fn enter(&mut self, _who: &Handle<Entity>) -> Result<()> {
        Ok(())
    }

    fn execute(&mut self, who: &Handle<Entity>) -> Result<()> {
        who.borrow_mut()?.heal(1);
        Ok(())
    }

    fn leave(&mut self, _who: &Handle<Entity>) -> Result<()> {
        Ok(())
    }
}

/// A state written in Rust, whose `execute` heals by 1.
#[script_export(module = "game")]
pub fn resting() -> Handle<dyn State> {
    <dyn State>::new(Resting)
}

#[script_export(module = "game")]
pub fn subber(a: i32, b: i32) -> Result<i32> {
    a.checked_sub(b)
        .ok_or_else(|| Error::new(format!("{a} - {b} overflows int32_t")))
}

/// Rust takes `&[f32]`.
#[script_export(module = "game")]
pub fn sum(values: &[f32]) -> f32 {
    // `Iterator::sum` would give -0.0 for no values.
    values.iter().fold(0.0, |total, value| total + value)
}

/// Truncating division. Panics when `b` is zero.
#[script_export(module = "game")]
#[script(results = (quotient, remainder))]
pub fn divide(a: i32, b: i32) -> Result<(i32, i32)> {
    if (a, b) == (i32::MIN, -1) {
        return Err(Error::new(format!("{a} / {b} overflows int32_t")));
    }
    Ok((a / b, a % b))
}

#[script_export(module = "game")]
pub fn area(shape: Shape) -> f32 {
    match shape {
        Shape::Point => 0.0,
        Shape::Circle { radius } => std::f32::consts::PI * radius * radius,
        Shape::Box { width, height } => width * height,
    }
}

/// The bytes in reverse order.
#[script_export(module = "game")]
pub fn reverse(mut data: Vec<u8>) -> Vec<u8> {
    data.reverse();
    data
}

#[script_export(module = "game")]
pub fn echo_id(id: u64) -> u64 {
    id
}

#[script_export(module = "game")]
pub fn echo(value: Value) -> Value {
    value
}

/// Counts down to 1.
#[script_export(module = "game")]
pub fn countdown(from: i32) -> impl Iterator<Item = i32> {
    (1..=from).rev()
}

/// Lends the visitor an entity named "guest" that lives on the Rust stack.
/// Returns its hit points afterwards.
#[script_export(module = "game")]
pub fn with_guest(visitor: &Listener) -> Result<i32> {
    let mut guest = Entity::new("guest", 0.0, 0.0);
    Handle::lend(&mut guest, |guest| visitor.call(guest))?;
    Ok(guest.hp)
}
