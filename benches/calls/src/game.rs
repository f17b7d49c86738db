//! The engine, with our bindings. The hand-written Rust peers wrap the same types and functions.

use std::ops::{Add, Mul, Sub};

use yaga::Handle;

yaga::include_bindings!("game");

impl Vec2 {
    pub fn length(&self) -> f32 {
        (self.x * self.x + self.y * self.y).sqrt()
    }
}

impl Add for Vec2 {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (x, y) = (self.x + other.x, self.y + other.y);
        Self { x, y }
    }
}

impl Sub for Vec2 {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        let (x, y) = (self.x - other.x, self.y - other.y);
        Self { x, y }
    }
}

impl Mul<f32> for Vec2 {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        let (x, y) = (self.x * factor, self.y * factor);
        Self { x, y }
    }
}

#[derive(Default)]
pub struct Entity {
    pub hp: i32,
    pub pos: Vec2,
    pub age: f64,
}

impl Entity {
    fn new() -> Self {
        Self::default()
    }

    pub fn heal(&mut self, amount: i32) {
        self.hp += amount;
    }

    pub fn update(&mut self, seconds: f64) {
        self.age += seconds;
    }
}

#[derive(Default)]
pub struct World {
    entities: Vec<Handle<Entity>>,
}

impl World {
    fn new() -> Self {
        Self::default()
    }

    fn add(&mut self, entity: Handle<Entity>) {
        self.entities.push(entity);
    }

    fn first(&self) -> Handle<Entity> {
        self.entities[0].clone()
    }

    fn run(&self, frames: i32, seconds: f64) -> yaga::Result<()> {
        for _ in 0..frames {
            for entity in &self.entities {
                entity.update(seconds)?;
            }
        }
        Ok(())
    }
}

pub fn add(a: i32, b: i32) -> i32 {
    a + b
}

pub fn sum(values: &[f32]) -> f32 {
    values.iter().sum()
}

pub fn measure(text: &str) -> u32 {
    text.len() as u32
}
