//! The API by hand in Rhai. What the host shares with scripts is an `Rc<RefCell<T>>`.

use std::cell::RefCell;
use std::rc::Rc;

use rhai::{Array, Dynamic, Engine, EvalAltResult, FnPtr, Map, Module, NativeCallContext};

use crate::game::{self, Vec2};

type Fallible<T> = Result<T, Box<EvalAltResult>>;
type Entity = Rc<RefCell<game::Entity>>;
type World = Rc<RefCell<Vec<Member>>>;

/// An entity, and the script's object map and its `update`, which is looked up only once.
struct Member(Entity, Option<(Dynamic, FnPtr)>);

fn narrow(number: i64) -> Fallible<i32> {
    i32::try_from(number).map_err(|error| error.to_string().into())
}

pub fn engine() -> Engine {
    let mut engine = Engine::new();
    // A debug build's limits are too low for the cases.
    engine.set_max_expr_depths(128, 128);
    engine.register_static_module("game", functions().into());
    register_vec2(&mut engine);
    register_entity(&mut engine);
    register_world(&mut engine);
    engine
}

fn functions() -> Module {
    let mut module = Module::new();
    module.set_native_fn("Vec2", |x: f64, y: f64| {
        Ok(Vec2 {
            x: x as f32,
            y: y as f32,
        })
    });
    module.set_native_fn("Entity", || Ok(Entity::default()));
    module.set_native_fn("World", || Ok(World::default()));
    module.set_native_fn("add", |a: i64, b: i64| {
        Ok(i64::from(game::add(narrow(a)?, narrow(b)?)))
    });
    module.set_native_fn("measure", |text: &str| Ok(i64::from(game::measure(text))));
    module.set_native_fn("sum", |values: &mut Array| {
        let mut floats = Vec::with_capacity(values.len());
        for value in values {
            floats.push(value.as_float()? as f32);
        }
        Ok(f64::from(game::sum(&floats)))
    });
    module
}

fn register_vec2(engine: &mut Engine) {
    engine
        .register_type_with_name::<Vec2>("Vec2")
        .register_get_set(
            "x",
            |v: &mut Vec2| f64::from(v.x),
            |v: &mut Vec2, x: f64| v.x = x as f32,
        )
        .register_get_set(
            "y",
            |v: &mut Vec2| f64::from(v.y),
            |v: &mut Vec2, y: f64| v.y = y as f32,
        )
        .register_fn("length", |v: &mut Vec2| f64::from(v.length()))
        .register_fn("+", |a: Vec2, b: Vec2| a + b)
        .register_fn("-", |a: Vec2, b: Vec2| a - b)
        .register_fn("*", |v: Vec2, factor: f64| v * factor as f32);
}

fn register_entity(engine: &mut Engine) {
    engine
        .register_type_with_name::<Entity>("Entity")
        .register_get("hp", |e: &mut Entity| i64::from(e.borrow().hp))
        .register_set("hp", |e: &mut Entity, hp: i64| {
            narrow(hp).map(|hp| e.borrow_mut().hp = hp)
        })
        .register_get("pos", |e: &mut Entity| e.borrow().pos)
        .register_set("pos", |e: &mut Entity, pos: Vec2| e.borrow_mut().pos = pos)
        .register_get("age", |e: &mut Entity| e.borrow().age)
        .register_set("age", |e: &mut Entity, age: f64| e.borrow_mut().age = age)
        .register_fn("heal", |e: &mut Entity, amount: i64| {
            narrow(amount).map(|amount| e.borrow_mut().heal(amount))
        })
        .register_fn("update", |e: &mut Entity, seconds: f64| {
            e.borrow_mut().update(seconds)
        });
}

fn register_world(engine: &mut Engine) {
    engine
        .register_type_with_name::<World>("World")
        .register_fn("add", |world: &mut World, e: Entity| {
            world.borrow_mut().push(Member(e, None))
        })
        .register_fn("add", add_scripted)
        .register_fn("first", |world: &mut World| world.borrow()[0].0.clone())
        .register_fn("run", run);
}

fn add_scripted(world: &mut World, half: Map) -> Fallible<()> {
    let entity = half.get("entity").and_then(|it| it.clone().try_cast());
    let update = half.get("update").and_then(|it| it.clone().try_cast());
    let member = Member(
        entity.ok_or("it has no entity")?,
        update.map(|it| (half.into(), it)),
    );
    world.borrow_mut().push(member);
    Ok(())
}

fn run(context: NativeCallContext, world: &mut World, frames: i64, seconds: f64) -> Fallible<()> {
    for _ in 0..frames {
        for Member(entity, script) in world.borrow_mut().iter_mut() {
            match script {
                Some((half, update)) => {
                    _ = update.call_raw(&context, Some(half), [seconds.into()])?
                }
                None => entity.borrow_mut().update(seconds),
            }
        }
    }
    Ok(())
}
