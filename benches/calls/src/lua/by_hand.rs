//! The API by hand in mlua.

use mlua::prelude::*;

use crate::game::{self, Entity, Vec2};

impl LuaUserData for Vec2 {
    fn add_fields<F: LuaUserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("x", |_, this| Ok(this.x));
        fields.add_field_method_get("y", |_, this| Ok(this.y));
        fields.add_field_method_set("x", |_, this, x| {
            this.x = x;
            Ok(())
        });
        fields.add_field_method_set("y", |_, this, y| {
            this.y = y;
            Ok(())
        });
    }

    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
        type Other = LuaUserDataRef<Vec2>;
        methods.add_method("length", |_, this, ()| Ok(this.length()));
        methods.add_meta_method(LuaMetaMethod::Add, |_, this, other: Other| {
            Ok(*this + *other)
        });
        methods.add_meta_method(LuaMetaMethod::Sub, |_, this, other: Other| {
            Ok(*this - *other)
        });
        methods.add_meta_method(
            LuaMetaMethod::Mul,
            |_, this, factor: f32| Ok(*this * factor),
        );
    }
}

impl LuaUserData for Entity {
    fn add_fields<F: LuaUserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("hp", |_, this| Ok(this.hp));
        fields.add_field_method_get("pos", |_, this| Ok(this.pos));
        fields.add_field_method_get("age", |_, this| Ok(this.age));
        fields.add_field_method_set("hp", |_, this, hp| {
            this.hp = hp;
            Ok(())
        });
        fields.add_field_method_set("pos", |_, this, pos: LuaUserDataRef<Vec2>| {
            this.pos = *pos;
            Ok(())
        });
        fields.add_field_method_set("age", |_, this, age| {
            this.age = age;
            Ok(())
        });
    }

    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
        methods.add_method_mut("heal", |_, this, amount| {
            this.heal(amount);
            Ok(())
        });
        methods.add_method_mut("update", |_, this, seconds| {
            this.update(seconds);
            Ok(())
        });
    }
}

/// An entity, and the script's table and its `update`. That is looked up only once, which is the
/// fastest way but misses a method that is added later.
struct Member(LuaAnyUserData, Option<(LuaTable, LuaFunction)>);

struct World(Vec<Member>);

impl LuaUserData for World {
    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
        methods.add_method_mut("add", |_, this, (entity, half): (_, Option<LuaTable>)| {
            let update = half.as_ref().map_or(Ok(None), |it| it.get("update"))?;
            this.0.push(Member(entity, half.zip(update)));
            Ok(())
        });
        methods.add_method("first", |_, this, ()| Ok(this.0[0].0.clone()));
        methods.add_method("run", |_, this, (frames, seconds): (i32, f64)| {
            for _ in 0..frames {
                for Member(entity, script) in &this.0 {
                    match script {
                        Some((half, update)) => update.call::<()>((half, seconds))?,
                        None => entity.borrow_mut::<Entity>()?.update(seconds),
                    }
                }
            }
            Ok(())
        });
    }
}

pub fn module(lua: &Lua) -> LuaResult<LuaTable> {
    lua.create_table_from([
        ("Vec2", lua.create_function(|_, (x, y)| Ok(Vec2 { x, y }))?),
        (
            "Entity",
            lua.create_function(|_, ()| Ok(Entity::default()))?,
        ),
        ("World", lua.create_function(|_, ()| Ok(World(Vec::new())))?),
        ("add", lua.create_function(|_, (a, b)| Ok(game::add(a, b)))?),
        (
            "sum",
            lua.create_function(|_, values: Vec<f32>| Ok(game::sum(&values)))?,
        ),
        (
            "measure",
            lua.create_function(|_, text: LuaBorrowedStr| Ok(game::measure(&text)))?,
        ),
    ])
}
