//! The Rust side of `arena.idl`: ids and functions over the world.

use glam::Vec2;
use yaga::{Error, Result, Save, SaveFields};

pub use crate::enemy::Enemy;
use crate::saved::{Body, Health, Kind, entity};
use crate::world::World;

yaga::include_bindings!("arena");

/// Wrapped so that it can have methods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Actor(pub hecs::Entity);

impl Actor {
    fn body(self, world: &mut World) -> Result<&mut Body> {
        world
            .ecs
            .query_one_mut::<&mut Body>(self.0)
            .map_err(Error::new)
    }

    pub fn position(self, world: &mut World) -> Result<&mut Vec2> {
        Ok(&mut self.body(world)?.position)
    }

    pub fn velocity(self, world: &mut World) -> Result<&mut Vec2> {
        Ok(&mut self.body(world)?.velocity)
    }

    pub fn radius(self, world: &mut World) -> Result<&mut f32> {
        Ok(&mut self.body(world)?.radius)
    }

    pub fn health(self, world: &World) -> Result<i32> {
        Ok(world.get::<&Health>(self)?.points)
    }

    pub fn toward(self, world: &mut World, other: Self) -> Result<Vec2> {
        Ok((*other.position(world)? - *self.position(world)?).normalize_or_zero())
    }

    pub fn shoot(self, world: &mut World, velocity: Vec2) -> Result<()> {
        let position = *self.position(world)?;
        world.add_shot(Kind::Arrow, position, velocity);
        Ok(())
    }
}

/// A loaded world gives each entity the id that it had, so an id is saved as it is.
impl Save for Actor {
    fn save(&self, fields: &mut SaveFields) -> Result<()> {
        fields.set("id", &self.0.to_bits().get())
    }

    fn load(fields: &SaveFields) -> Result<Self> {
        entity(fields.get("id")?).map(Self)
    }
}

pub struct Doorman;

impl Doorman {
    fn new() -> Self {
        Self
    }

    fn blocked(&mut self) {}
}

impl Save for Doorman {
    fn save(&self, _: &mut SaveFields) -> Result<()> {
        Ok(())
    }

    fn load(_: &SaveFields) -> Result<Self> {
        Ok(Self)
    }
}

fn door(world: &mut World) -> &mut Door {
    &mut world.door
}

fn player(world: &World) -> Actor {
    world.player
}

fn time(world: &World) -> f64 {
    world.time()
}

fn random(world: &mut World, low: f32, high: f32) -> f32 {
    low + (high - low) * world.random.f32()
}
