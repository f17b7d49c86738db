//! The API by hand in mlua.

use yaga::mlua::prelude::*;

use crate::game::{Actor, Boid, Grid, Vec2, keep_updated};
use crate::rules::{self, Inventory, Listeners, Particle, Score};
use crate::{Result, Turn};

type Vector = LuaUserDataRef<Vec2>;

/// Adds a getter and a setter for each `Vec2` field.
macro_rules! vector_fields {
    ($fields:ident: $($name:ident)*) => {$(
        $fields.add_field_method_get(stringify!($name), |_, this| Ok(this.$name));
        $fields.add_field_method_set(stringify!($name), |_, this, value: Vector| {
            this.$name = *value;
            Ok(())
        });
    )*};
}

impl LuaUserData for Vec2 {
    fn add_fields<F: LuaUserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("x", |_, this| Ok(this.x));
        fields.add_field_method_get("y", |_, this| Ok(this.y));
    }

    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("length", |_, this, ()| Ok(this.length()));
        methods.add_meta_method("__add", |_, this, other: Vector| Ok(*this + *other));
        methods.add_meta_method("__sub", |_, this, other: Vector| Ok(*this - *other));
        methods.add_meta_method("__mul", |_, this, factor: f32| Ok(*this * factor));
    }
}

impl LuaUserData for Boid {
    fn add_fields<F: LuaUserDataFields<Self>>(fields: &mut F) {
        vector_fields!(fields: pos vel);
    }
}

impl LuaUserData for Particle {
    fn add_fields<F: LuaUserDataFields<Self>>(fields: &mut F) {
        vector_fields!(fields: pos vel);
        fields.add_field_method_get("life", |_, this| Ok(this.life));
        fields.add_field_method_set("life", |_, this, life| {
            this.life = life;
            Ok(())
        });
    }
}

impl LuaUserData for Score {
    fn add_fields<F: LuaUserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("points", |_, this| Ok(this.points));
    }

    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method("__lt", |_, this, other: LuaUserDataRef<Self>| {
            Ok(*this < *other)
        });
    }
}

impl LuaUserData for Grid {
    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("neighbours", |_, this, cell| Ok(this.neighbours(cell)));
        methods.add_method("cost", |_, this, cell| Ok(this.cost(cell)));
    }
}

impl LuaUserData for Inventory {
    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("count", |_, this, item: LuaBorrowedStr| {
            Ok(this.count(&item))
        });
        methods.add_method_mut("add", |_, this, (item, count): (LuaBorrowedStr, _)| {
            this.add(&item, count);
            Ok(())
        });
    }
}

impl LuaUserData for Actor {}

/// Each actor's table and its `update`, which is looked up only once.
struct World(Vec<(LuaTable, LuaFunction)>);

impl LuaUserData for World {
    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
        methods.add_method_mut("add", |_, this, actor: LuaTable| {
            let update = actor.get("update")?;
            this.0.push((actor, update));
            Ok(())
        });
        methods.add_method_mut("tick", |_, this, seconds: f64| {
            keep_updated(&mut this.0, |(actor, update)| {
                update.call((&*actor, seconds))
            })
        });
    }
}

struct Bus(Listeners<LuaFunction>);

impl LuaUserData for Bus {
    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
        methods.add_method_mut("on", |_, this, (event, listener): (String, LuaFunction)| {
            this.0.entry(event).or_default().push(listener);
            Ok(())
        });
        type Event = (LuaBorrowedStr, LuaBorrowedStr, i32);
        methods.add_method("emit", |_, this, (event, source, amount): Event| {
            let mut listeners = this.0.get(&*event).into_iter().flatten();
            listeners.try_fold(amount, |amount, it| it.call((&*source, amount)))
        });
    }
}

/// mlua has no subclasses, so an actor is a table that holds the native object.
const SUBCLASSES: &str = r#"
local game = require "game"
local new_native = game.Actor
game.Actor = { init = function(self) self.native = new_native() end }
function game.Actor:extend()
  local class = {}
  class.__index = class
  return setmetatable(class, { __call = function(_, ...)
    local actor = setmetatable({}, class)
    actor:init(...)
    return actor
  end })
end"#;

pub fn by_hand(script: &str) -> Result<Turn> {
    let lua = Lua::new();
    let (game, rules) = (lua.create_table()?, lua.create_table()?);
    game.set("Vec2", LuaFunction::wrap_raw(|x, y| Vec2 { x, y }))?;
    game.set(
        "Boid",
        LuaFunction::wrap_raw(|pos: Vector, vel: Vector| Boid::new(*pos, *vel)),
    )?;
    game.set("Actor", LuaFunction::wrap_raw(|| Actor))?;
    game.set("World", LuaFunction::wrap_raw(|| World(Vec::new())))?;
    game.set("Grid", LuaFunction::wrap_raw(Grid::new))?;
    rules.set(
        "Particle",
        LuaFunction::wrap_raw(|vel: Vector, life| Particle::new(*vel, life)),
    )?;
    rules.set("Score", LuaFunction::wrap_raw(Score::new))?;
    rules.set("Inventory", LuaFunction::wrap_raw(Inventory::new))?;
    rules.set(
        "recipe",
        LuaFunction::wrap_raw(|item: LuaBorrowedStr| rules::recipe(&item)),
    )?;
    rules.set("Bus", LuaFunction::wrap_raw(|| Bus(Listeners::new())))?;
    lua.register_module("game", game)?;
    lua.register_module("rules", rules)?;
    lua.load(SUBCLASSES).exec()?;
    lua.load(script).exec()?;
    let turn: LuaFunction = lua.globals().get("turn")?;
    Ok(Box::new(move || {
        let _open = &lua;
        Ok(turn.call(())?)
    }))
}
