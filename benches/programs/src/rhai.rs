//! The API by hand in Rhai. An object that scripts change is an `Rc<RefCell<T>>`.

use std::cell::RefCell;
use std::rc::Rc;

use yaga::rhai::{
    Array, Dynamic, Engine, EvalAltResult, FnPtr, Map, Module, NativeCallContext, Scope,
};

use crate::game::{Boid, Grid, Vec2, keep_updated};
use crate::rules::{self, Inventory, Listeners, Particle, Score};
use crate::{Result, Turn};

type Fallible<T> = std::result::Result<T, Box<EvalAltResult>>;
type Shared<T> = Rc<RefCell<T>>;
/// Each actor's object map and its `update`, which is looked up only once.
type World = Shared<Vec<(Dynamic, FnPtr)>>;
type Bus = Shared<Listeners<FnPtr>>;

/// The one thing that the two sides write differently.
pub const OUR_SUBCLASSES: &str = "
fn subclass(update) { game::Actor::extend(\"Orc\", #{ init: |life| { this.base.init(); this.life = life; }, update: update }) }
fn create_actor(class, life) { class.create(life) }";
/// Rhai has no subclasses, so an actor is an object map that holds the native object.
const SUBCLASSES: &str = "
fn subclass(update) { update }
fn create_actor(class, life) { #{ native: game::Actor(), life: life, update: class } }";

fn shared<T>(value: T) -> Fallible<Shared<T>> {
    Ok(Rc::new(RefCell::new(value)))
}

fn narrow(number: i64) -> Fallible<i32> {
    i32::try_from(number).map_err(|error| error.to_string().into())
}

/// Adds a getter and a setter for each `Vec2` field.
macro_rules! vector_fields {
    ($engine:ident, $class:ty: $($name:ident)*) => {$(
        $engine.register_get_set(
            stringify!($name),
            |it: &mut Shared<$class>| it.borrow().$name,
            |it: &mut Shared<$class>, value: Vec2| it.borrow_mut().$name = value,
        );
    )*};
}

fn functions() -> Module {
    let mut module = Module::new();
    module.set_native_fn("Vec2", |x: f64, y: f64| {
        Ok(Vec2 {
            x: x as f32,
            y: y as f32,
        })
    });
    module.set_native_fn("Boid", |pos, vel| shared(Boid::new(pos, vel)));
    module.set_native_fn("Actor", || shared(crate::game::Actor));
    module.set_native_fn("World", || Ok(World::default()));
    module.set_native_fn("Grid", |size| narrow(size).map(Grid::new));
    module.set_native_fn("Particle", |vel, life| {
        shared(Particle::new(vel, narrow(life)?))
    });
    module.set_native_fn("Score", |points| narrow(points).map(Score::new));
    module.set_native_fn("Inventory", || shared(Inventory::new()));
    module.set_native_fn("Bus", || Ok(Bus::default()));
    module.set_native_fn("recipe", |item: &str| {
        let parts = rules::recipe(item).into_iter();
        Ok(Map::from_iter(parts.map(|(part, count)| {
            (part.into(), i64::from(count).into())
        })))
    });
    module
}

fn add_actor(world: &mut World, actor: Map) -> Fallible<()> {
    let update = actor.get("update").and_then(|it| it.clone().try_cast());
    let update = update.ok_or("it has no `update`")?;
    world.borrow_mut().push((actor.into(), update));
    Ok(())
}

fn tick(context: NativeCallContext, world: &mut World, seconds: f64) -> Fallible<i64> {
    let count = keep_updated(&mut world.borrow_mut(), |(actor, update)| {
        Ok(update
            .call_raw(&context, Some(actor), [seconds.into()])?
            .as_bool()?)
    });
    count.map(i64::from)
}

fn emit(
    context: NativeCallContext,
    bus: &mut Bus,
    event: &str,
    source: &str,
    amount: i64,
) -> Fallible<i64> {
    let bus = bus.borrow();
    let mut listeners = bus.get(event).into_iter().flatten();
    listeners.try_fold(amount, |amount, it| {
        it.call_within_context(&context, (Dynamic::from(source.to_owned()), amount))
    })
}

fn engine() -> Engine {
    let mut engine = Engine::new();
    // A debug build's limits are too low for the scripts.
    engine.set_max_expr_depths(128, 128);
    engine.set_max_call_levels(64);
    let module = Rc::new(functions());
    engine.register_static_module("game", Rc::clone(&module));
    engine.register_static_module("rules", module);
    vector_fields!(engine, Boid: pos vel);
    vector_fields!(engine, Particle: pos vel);
    engine
        .register_get("x", |it: &mut Vec2| f64::from(it.x))
        .register_get("y", |it: &mut Vec2| f64::from(it.y))
        .register_fn("length", |it: &mut Vec2| f64::from(it.length()))
        .register_fn("+", |a: Vec2, b: Vec2| a + b)
        .register_fn("-", |a: Vec2, b: Vec2| a - b)
        .register_fn("*", |it: Vec2, factor: f64| it * factor as f32)
        .register_get("life", |it: &mut Shared<Particle>| {
            i64::from(it.borrow().life)
        })
        .register_set("life", |it: &mut Shared<Particle>, life| {
            narrow(life).map(|life| it.borrow_mut().life = life)
        })
        .register_get("points", |it: &mut Score| i64::from(it.points))
        .register_fn("<", |a: &mut Score, b: Score| *a < b)
        .register_fn("neighbours", |it: &mut Grid, cell| -> Fallible<Array> {
            let cells = it.neighbours(narrow(cell)?).into_iter();
            Ok(cells.map(|it| i64::from(it).into()).collect())
        })
        .register_fn("cost", |it: &mut Grid, cell| {
            narrow(cell).map(|cell| i64::from(it.cost(cell)))
        })
        .register_fn("count", |it: &mut Shared<Inventory>, item: &str| {
            i64::from(it.borrow().count(item))
        })
        .register_fn("add", |it: &mut Shared<Inventory>, item: &str, count| {
            narrow(count).map(|count| it.borrow_mut().add(item, count))
        })
        .register_fn("add", add_actor)
        .register_fn("tick", tick)
        .register_fn("on", |it: &mut Bus, event: String, listener: FnPtr| {
            it.borrow_mut().entry(event).or_default().push(listener);
        })
        .register_fn("emit", emit);
    engine
}

pub fn by_hand(script: &str) -> Result<Turn> {
    let (engine, mut scope) = (engine(), Scope::new());
    let ast = engine.compile([script, SUBCLASSES].concat())?;
    engine.run_ast_with_scope(&mut scope, &ast)?;
    let turn: FnPtr = scope.get_value("turn").ok_or("the script has no `turn`")?;
    Ok(Box::new(move || Ok(turn.call(&engine, &ast, ())?)))
}
