//! The API's Rust, and its bindings: ours, and by hand in mlua and in Rhai.

use yaga::mlua::{self, Lua, UserData, UserDataFields, UserDataMethods};
use yaga::rhai::{Engine, Module};

yaga::include_bindings!("game");

macro_rules! class {
    ($class:ident) => {
        #[derive(Clone, Default)]
        pub struct $class {
            x: f64,
            y: f64,
            hp: i64,
            name: String,
        }

        impl $class {
            fn new() -> Self {
                Self::default()
            }

            fn heal(&mut self, amount: i64) {
                self.hp += amount;
            }

            fn hurt(&mut self, amount: i64) {
                self.hp -= amount;
            }

            fn shift(&mut self, x: f64, y: f64) {
                (self.x, self.y) = (self.x + x, self.y + y);
            }

            fn rename(&mut self, name: String) {
                self.name = name;
            }

            fn is_alive(&self) -> bool {
                self.hp > 0
            }

            fn distance(&self, x: f64, y: f64) -> f64 {
                (self.x - x).hypot(self.y - y)
            }

            fn label(&self) -> String {
                self.name.clone()
            }

            fn reset(&mut self) {
                *self = Self::new();
            }

            fn register(engine: &mut Engine) {
                engine
                    .register_type_with_name::<Self>(stringify!($class))
                    .register_fn(stringify!($class), Self::new)
                    .register_fn("heal", Self::heal)
                    .register_fn("hurt", Self::hurt)
                    .register_fn("shift", Self::shift)
                    .register_fn("rename", Self::rename)
                    .register_fn("is_alive", |it: &mut Self| it.is_alive())
                    .register_fn("distance", |it: &mut Self, x, y| it.distance(x, y))
                    .register_fn("label", |it: &mut Self| it.label())
                    .register_fn("reset", Self::reset);
                rhai_fields!(engine, $class, x y hp name);
            }
        }

        impl UserData for $class {
            fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
                lua_fields!(fields, x y hp name);
            }

            fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
                methods.add_method_mut("heal", |_, it, amount| Ok(it.heal(amount)));
                methods.add_method_mut("hurt", |_, it, amount| Ok(it.hurt(amount)));
                methods.add_method_mut("shift", |_, it, (x, y)| Ok(it.shift(x, y)));
                methods.add_method_mut("rename", |_, it, name| Ok(it.rename(name)));
                methods.add_method("is_alive", |_, it, ()| Ok(it.is_alive()));
                methods.add_method("distance", |_, it, (x, y)| Ok(it.distance(x, y)));
                methods.add_method("label", |_, it, ()| Ok(it.label()));
                methods.add_method_mut("reset", |_, it, ()| Ok(it.reset()));
            }
        }
    };
}

macro_rules! lua_fields {
    ($fields:ident, $($name:ident)*) => {$(
        $fields.add_field_method_get(stringify!($name), |_, it| Ok(it.$name.clone()));
        $fields.add_field_method_set(stringify!($name), |_, it, value| Ok(it.$name = value));
    )*};
}

macro_rules! rhai_fields {
    ($engine:ident, $owner:ident, $($name:ident)*) => {$(
        $engine.register_get_set(
            stringify!($name),
            |it: &mut $owner| it.$name.clone(),
            |it: &mut $owner, value| it.$name = value,
        );
    )*};
}

const SIDES: [&str; 4] = ["North", "East", "South", "West"];

macro_rules! api {
    ($($class:ident)*; $($point:ident)*; $($side:ident)*; $($function:ident)*) => {
        $(class!($class);)*

        $(impl UserData for $point {
            fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
                lua_fields!(fields, x y z);
            }
        })*

        $(fn $function(value: f64) -> f64 {
            value * 2.0
        })*

        /// A type is a function that constructs it, and an enum is a table of numbers.
        pub fn lua_by_hand() -> mlua::Result<Lua> {
            let lua = Lua::new();
            let globals = lua.globals();
            $(globals.set(stringify!($class), lua.create_function(|_, ()| Ok($class::new()))?)?;)*
            $(globals.set(stringify!($point), lua.create_function(|_, (x, y, z)| Ok($point { x, y, z }))?)?;)*
            $(globals.set(stringify!($side), lua.create_table_from(SIDES.into_iter().zip(0..))?)?;)*
            $(globals.set(stringify!($function), lua.create_function(|_, it| Ok($function(it)))?)?;)*
            Ok(lua)
        }

        /// An enum is a module of numbers.
        pub fn rhai_by_hand() -> Engine {
            let mut engine = Engine::new();
            $($class::register(&mut engine);)*
            $(
                engine.register_type_with_name::<$point>(stringify!($point));
                engine.register_fn(stringify!($point), |x, y, z| $point { x, y, z });
                rhai_fields!(engine, $point, x y z);
            )*
            for name in [$(stringify!($side)),*] {
                let mut module = Module::new();
                for (side, number) in SIDES.into_iter().zip(0_i64..) {
                    module.set_var(side, number);
                }
                engine.register_static_module(name, module.into());
            }
            $(engine.register_fn(stringify!($function), $function);)*
            engine
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/names.rs"));
