//! The API of `ecs.idl`, in attributes. Some contexts come last, as an IDL's cannot.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::num::Wrapping;

use hecs::{ComponentError, World};
use yaga::{Error, Handle, Result, Value, script_export};

pub fn module() -> yaga::Module {
    yaga::module!("ecs")
}

#[derive(Default)]
pub struct Weather {
    wind: Point,
    last_wind: Point,
}

#[script_export(value, module = "ecs")]
#[derive(Clone, Copy, Default)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

#[script_export]
impl Point {
    pub fn sum(self) -> f32 {
        self.x + self.y
    }
}

/// A wrapper, since `ecs.idl` has bound `hecs::Entity` itself.
#[script_export(opaque, module = "ecs")]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Entity(pub hecs::Entity);

impl From<Entity> for hecs::Entity {
    fn from(entity: Entity) -> Self {
        entity.0
    }
}

#[script_export]
impl Entity {
    #[script(getter)]
    pub fn place(self, #[script(context)] world: &World) -> Result<Point, ComponentError> {
        Ok(*world.get::<&Point>(self.0)?)
    }

    #[script(setter)]
    pub fn set_place(
        self,
        place: Point,
        #[script(context)] world: &mut World,
    ) -> Result<(), ComponentError> {
        *world.get::<&mut Point>(self.0)? = place;
        Ok(())
    }

    pub fn drift(
        self,
        #[script(context)] world: &mut World,
        #[script(context)] weather: &Weather,
    ) -> Result<(), ComponentError> {
        world.get::<&mut Point>(self.0)?.x += weather.wind.x;
        Ok(())
    }
}

#[script_export(opaque, display, remote = Wrapping<u32>, module = "ecs")]
pub struct Sound;

#[script_export]
impl Sound {
    pub fn load(slot: u32) -> Wrapping<u32> {
        Wrapping(slot)
    }
}

#[script_export(value, module = "ecs")]
#[derive(Clone, Default)]
pub struct Link {
    pub target: Option<Entity>,
    pub others: Vec<Entity>,
    pub offsets: HashMap<Entity, Point>,
    pub plays: BTreeMap<Wrapping<u32>, i32>,
}

#[script_export(callback, module = "ecs")]
pub type Pick = fn(first: Entity, second: Entity) -> Entity;

#[script_export(module = "ecs")]
fn spawn_at(place: Point, #[script(context)] world: &mut World) -> Entity {
    Entity(world.spawn((place,)))
}

#[script_export(module = "ecs")]
fn all(#[script(context)] world: &World) -> Vec<Entity> {
    world.iter().map(|it| Entity(it.entity())).collect()
}

#[script_export(module = "ecs")]
fn heights(#[script(context)] world: &mut World) -> HashMap<Entity, f32> {
    let places = world.query_mut::<(hecs::Entity, &Point)>().into_iter();
    places
        .map(|(entity, place)| (Entity(entity), place.y))
        .collect()
}

#[script_export(module = "ecs")]
fn pick_holding(
    pick: &Pick,
    #[script(context)] _world: &mut World,
    first: Entity,
    second: Entity,
) -> Result<Entity> {
    pick.call(first, second)
}

#[script_export(module = "ecs")]
fn pick_place(
    #[script(context)] world: &Handle<World>,
    pick: &Pick,
    first: Entity,
    second: Entity,
) -> Result<Point> {
    let picked = pick.call(first, second)?;
    Entity::place(picked, &*world.borrow()?).map_err(Error::new)
}

#[script_export(module = "ecs")]
fn explode(#[script(context)] _world: &mut World) {
    panic!("boom");
}

#[script_export(module = "ecs")]
fn echo(value: Value) -> Value {
    value
}

#[script_export(getter, module = "ecs")]
fn population(#[script(context)] world: &World) -> u32 {
    world.len()
}

#[script_export(getter, module = "ecs")]
fn wind(#[script(context)] weather: &Weather) -> &Point {
    &weather.wind
}

#[script_export(setter, module = "ecs")]
fn set_wind(#[script(context)] weather: &mut Weather, wind: Point) {
    weather.last_wind = std::mem::replace(&mut weather.wind, wind);
}

#[script_export(getter, module = "ecs")]
fn last_wind(#[script(context)] weather: &Weather) -> Point {
    weather.last_wind
}

#[script_export(module = "ecs")]
pub struct Mover {
    #[script(readonly)]
    pub entity: Entity,
    speed: f32,
}

#[script_export]
impl Mover {
    pub fn new(#[script(context)] world: &mut World, speed: f32) -> Self {
        let entity = spawn_at(Point::default(), world);
        Self { entity, speed }
    }

    #[script(virtual)]
    pub fn update(
        &mut self,
        seconds: f32,
        #[script(context)] world: &mut World,
    ) -> Result<(), ComponentError> {
        world.get::<&mut Point>(self.entity.0)?.x += self.speed * seconds;
        Ok(())
    }
}

#[script_export(module = "ecs")]
pub trait System {
    fn run(&mut self, #[script(context)] world: &mut World, bonus: u32) -> Result<u32>;
}

struct Census;

impl System for Census {
    fn run(&mut self, world: &mut World, bonus: u32) -> Result<u32> {
        Ok(world.len() + bonus)
    }
}

#[script_export(module = "ecs")]
fn census() -> Handle<dyn System> {
    <dyn System>::new(Census)
}

thread_local! {
    pub static KEPT: RefCell<Option<Handle<World>>> = const { RefCell::new(None) };
}

/// Holds on to its context, as a careless engine might.
#[script_export(module = "keeper")]
fn keep(#[script(context)] world: &Handle<World>) {
    KEPT.set(Some(world.clone()));
}
