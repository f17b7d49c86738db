//! The Rust side of `ecs.idl`.

use std::collections::HashMap;
use std::fmt;

use hecs::{ComponentError, Entity, World};
use yaga::{Error, Handle, Result, Value};

yaga::include_bindings!("ecs");

#[derive(Default)]
pub struct Weather {
    wind: Point,
    last_wind: Point,
}

impl Point {
    fn sum(self) -> f32 {
        self.x + self.y
    }
}

/// A foreign type's members are a trait's.
trait Placed {
    fn place(self, world: &World) -> Result<Point, ComponentError>;
    fn set_place(self, world: &mut World, place: Point) -> Result<(), ComponentError>;
    fn drift(self, world: &mut World, weather: &Weather) -> Result<(), ComponentError>;
}

impl Placed for Entity {
    fn place(self, world: &World) -> Result<Point, ComponentError> {
        Ok(*world.get::<&Point>(self)?)
    }

    fn set_place(self, world: &mut World, place: Point) -> Result<(), ComponentError> {
        *world.get::<&mut Point>(self)? = place;
        Ok(())
    }

    fn drift(self, world: &mut World, weather: &Weather) -> Result<(), ComponentError> {
        world.get::<&mut Point>(self)?.x += weather.wind.x;
        Ok(())
    }
}

impl Sound {
    fn load(slot: u32) -> Self {
        Self { slot }
    }
}

impl fmt::Display for Sound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.slot.fmt(f)
    }
}

fn spawn_at(world: &mut World, place: Point) -> Entity {
    world.spawn((place,))
}

fn all(world: &World) -> Vec<Entity> {
    world.iter().map(|it| it.entity()).collect()
}

fn heights(world: &mut World) -> HashMap<Entity, f32> {
    let places = world.query_mut::<(Entity, &Point)>().into_iter();
    places.map(|(entity, place)| (entity, place.y)).collect()
}

fn pick_holding(_world: &mut World, pick: &Pick, first: Entity, second: Entity) -> Result<Entity> {
    pick.call(first, second)
}

fn pick_place(world: &Handle<World>, pick: &Pick, first: Entity, second: Entity) -> Result<Point> {
    let picked = pick.call(first, second)?;
    picked.place(&*world.borrow()?).map_err(Error::new)
}

fn explode(_world: &mut World) {
    panic!("boom");
}

fn echo(value: Value) -> Value {
    value
}

fn population(world: &World) -> u32 {
    world.len()
}

fn wind(weather: &Weather) -> Point {
    weather.wind
}

fn set_wind(weather: &mut Weather, wind: Point) {
    weather.last_wind = std::mem::replace(&mut weather.wind, wind);
}

fn last_wind(weather: &Weather) -> Point {
    weather.last_wind
}

pub struct Mover {
    pub entity: Entity,
    speed: f32,
}

impl Mover {
    fn new(world: &mut World, speed: f32) -> Self {
        let entity = spawn_at(world, Point::default());
        Self { entity, speed }
    }

    fn update(&mut self, world: &mut World, seconds: f32) -> Result<(), ComponentError> {
        world.get::<&mut Point>(self.entity)?.x += self.speed * seconds;
        Ok(())
    }
}

struct Census;

impl System for Census {
    fn run(&mut self, world: &mut World, bonus: u32) -> Result<u32> {
        Ok(world.len() + bonus)
    }
}

fn census() -> Handle<dyn System> {
    <dyn System>::new(Census)
}

/// The entities of a level, in the order of its file. A save knows each by its place here.
pub struct Roster(pub Vec<Entity>);

impl yaga::Save<Roster> for Entity {
    fn save(&self, fields: &mut yaga::SaveFields) -> Result<()> {
        let index = (fields.context::<Roster>()?.borrow()?.0.iter()).position(|it| it == self);
        fields.set("index", &index.map(|it| it as u32))
    }

    fn load(fields: &yaga::SaveFields) -> Result<Self> {
        let (roster, index) = (
            fields.context::<Roster>()?,
            fields.get::<Option<u32>>("index")?,
        );
        let found = index.and_then(|it| roster.borrow().ok()?.0.get(it as usize).copied());
        Ok(found.unwrap_or(Self::DANGLING))
    }
}
