//! `module game`.

mod entity;
mod vec2;
mod world;

pub use entity::{Entity, MovableEntity};
pub use world::World;

use yaga::{Error, Handle, Result, Value};

yaga::include_bindings!("game");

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

pub fn resting() -> Handle<dyn State> {
    <dyn State>::new(Resting)
}

pub fn subber(a: i32, b: i32) -> Result<i32> {
    a.checked_sub(b)
        .ok_or_else(|| Error::new(format!("{a} - {b} overflows int32_t")))
}

pub fn sum(values: &[f32]) -> f32 {
    // `Iterator::sum` would give -0.0 for no values.
    values.iter().fold(0.0, |total, value| total + value)
}

pub fn divide(a: i32, b: i32) -> Result<(i32, i32)> {
    if (a, b) == (i32::MIN, -1) {
        return Err(Error::new(format!("{a} / {b} overflows int32_t")));
    }
    Ok((a / b, a % b))
}

pub fn area(shape: Shape) -> f32 {
    match shape {
        Shape::Point => 0.0,
        Shape::Circle { radius } => std::f32::consts::PI * radius * radius,
        Shape::Box { width, height } => width * height,
    }
}

pub fn reverse(mut data: Vec<u8>) -> Vec<u8> {
    data.reverse();
    data
}

pub fn echo_id(id: u64) -> u64 {
    id
}

pub fn echo(value: Value) -> Value {
    value
}

pub fn countdown(from: i32) -> impl Iterator<Item = i32> {
    (1..=from).rev()
}

pub fn with_guest(visitor: &Listener) -> Result<i32> {
    let mut guest = Entity::new("guest", 0.0, 0.0);
    Handle::lend(&mut guest, |guest| visitor.call(guest))?;
    Ok(guest.hp)
}
