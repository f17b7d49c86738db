//! The half of the engine that attributes export. The hand-written bindings wrap the same types.

use std::collections::{BTreeMap, HashMap};

use yaga::script_export;

use crate::game::Vec2;

#[script_export(module = "rules")]
pub struct Particle {
    pub pos: Vec2,
    pub vel: Vec2,
    pub life: i32,
}

#[script_export]
impl Particle {
    pub fn new(vel: Vec2, life: i32) -> Self {
        let pos = Vec2::default();
        Self { pos, vel, life }
    }
}

#[script_export(module = "rules")]
#[derive(Clone, PartialEq)]
pub struct Score {
    pub points: i32,
}

#[script_export]
impl Score {
    pub fn new(points: i32) -> Self {
        Self { points }
    }
}

#[script_export]
impl PartialOrd for Score {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        self.points.partial_cmp(&other.points)
    }
}

#[script_export(module = "rules")]
#[derive(Default)]
pub struct Inventory {
    items: HashMap<String, i32>,
}

#[script_export]
impl Inventory {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn count(&self, item: &str) -> i32 {
        self.items.get(item).copied().unwrap_or(0)
    }

    pub fn add(&mut self, item: &str, count: i32) {
        match self.items.get_mut(item) {
            Some(held) => *held += count,
            None => _ = self.items.insert(item.to_owned(), count),
        }
    }
}

/// What it takes to make `item`.
#[script_export(module = "rules")]
pub fn recipe(item: &str) -> BTreeMap<String, i32> {
    let parts = ["wood", "iron", "cloth"].into_iter().zip(1..);
    let size = item.len() as i32;
    (parts.map(|(part, count)| (part.to_owned(), count * size % 4 + 1))).collect()
}

#[script_export(module = "rules", callback)]
pub type Listener = fn(source: &str, amount: i32) -> i32;

#[script_export(module = "rules")]
pub struct Bus {
    listeners: Listeners<Listener>,
}

#[script_export]
impl Bus {
    pub fn new() -> Self {
        let listeners = Listeners::new();
        Self { listeners }
    }

    pub fn on(&mut self, event: String, listener: Listener) {
        self.listeners.entry(event).or_default().push(listener);
    }

    /// Passes `amount` through each listener of `event` in turn.
    pub fn emit(&self, event: &str, source: &str, amount: i32) -> yaga::Result<i32> {
        let mut listeners = self.listeners.get(event).into_iter().flatten();
        listeners.try_fold(amount, |amount, it| it.call(source, amount))
    }
}

pub type Listeners<F> = HashMap<String, Vec<F>>;
