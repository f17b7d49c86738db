//! The half of the engine that an IDL exports. The hand-written bindings wrap the same types.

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
        self + other * -1.0
    }
}

impl Mul<f32> for Vec2 {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        let (x, y) = (self.x * factor, self.y * factor);
        Self { x, y }
    }
}

pub struct Boid {
    pub pos: Vec2,
    pub vel: Vec2,
}

impl Boid {
    pub fn new(pos: Vec2, vel: Vec2) -> Self {
        Self { pos, vel }
    }
}

pub struct Actor;

impl Actor {
    fn new() -> Self {
        Self
    }

    fn update(&mut self, _seconds: f64) -> bool {
        false
    }
}

pub struct World(Vec<Handle<Actor>>);

impl World {
    fn new() -> Self {
        Self(Vec::new())
    }

    fn add(&mut self, actor: Handle<Actor>) {
        self.0.push(actor);
    }

    fn tick(&mut self, seconds: f64) -> yaga::Result<i32> {
        keep_updated(&mut self.0, |it| it.update(seconds))
    }
}

/// Keeps the actors for which `update` gives `true`, and counts them.
pub fn keep_updated<T, E>(
    actors: &mut Vec<T>,
    mut update: impl FnMut(&mut T) -> Result<bool, E>,
) -> Result<i32, E> {
    let mut outcome = Ok(());
    actors.retain_mut(|it| update(it).map_err(|error| outcome = Err(error)) == Ok(true));
    outcome.map(|()| actors.len() as i32)
}

#[derive(Clone)]
pub struct Grid {
    size: i32,
}

impl Grid {
    pub fn new(size: i32) -> Self {
        Self { size }
    }

    pub fn neighbours(&self, cell: i32) -> Vec<i32> {
        let (x, y, inside) = (cell % self.size, cell / self.size, 0..self.size);
        let is_open = |(x, y): &(i32, i32)| {
            inside.contains(x) && inside.contains(y) && (x % 6 != 3 || (x + y) % 7 == 0)
        };
        let beside = [(x + 1, y), (x, y + 1), (x - 1, y), (x, y - 1)].into_iter();
        let open = beside.filter(is_open);
        open.map(|(x, y)| y * self.size + x).collect()
    }

    pub fn cost(&self, cell: i32) -> i32 {
        1 + i32::from(cell % 11 == 0)
    }
}
