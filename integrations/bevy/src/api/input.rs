//! The clock and the keyboard.

use std::any::TypeId;

use bevy_ecs::world::World;
use bevy_input::ButtonInput;
use bevy_input::keyboard::KeyCode;
use bevy_reflect::enums::DynamicEnum;
use bevy_reflect::{FromReflect, Typed};
use yaga::{Result, script_export};

use crate::mods::Caller;
use crate::{error, suggestion};

/// The clock of the schedule that is running, in seconds.
#[script_export(value, module = "bevy")]
#[derive(Clone, Copy, Default)]
pub struct Time {
    /// Since the last frame or step.
    pub delta: f64,
    /// Since the game started.
    pub elapsed: f64,
}

#[script_export(getter, module = "bevy")]
pub fn time(#[script(context)] world: &World) -> Time {
    let time = world.get_resource::<bevy_time::Time>();
    time.map(|it| Time {
        delta: it.delta_secs_f64(),
        elapsed: it.elapsed_secs_f64(),
    })
    .unwrap_or_default()
}

fn ask(
    world: &World,
    name: &str,
    question: fn(&ButtonInput<KeyCode>, KeyCode) -> bool,
) -> Result<bool> {
    Caller::check(world, |it| {
        it.check_read(TypeId::of::<ButtonInput<KeyCode>>(), "the keyboard")
    })?;
    let keys = KeyCode::type_info().as_enum().expect("it is an enum");
    let is_known = keys
        .variant(name)
        .is_some_and(|it| it.as_unit_variant().is_ok());
    let key = is_known
        .then(|| KeyCode::from_reflect(&DynamicEnum::new(name, ())))
        .flatten();
    let key = key.ok_or_else(|| {
        error!(
            Value,
            "no key is named `{name}`{}",
            suggestion(name, keys.variant_names().iter().copied())
        )
    })?;
    Ok(world
        .get_resource()
        .is_some_and(|keyboard| question(keyboard, key)))
}

/// Whether a key is down. Its name is that of Bevy's `KeyCode`, such as `"KeyW"` or `"Space"`.
#[script_export(module = "bevy")]
pub fn key_pressed(#[script(context)] world: &World, key: &str) -> Result<bool> {
    ask(world, key, ButtonInput::pressed)
}

/// Whether a key went down in this frame.
#[script_export(module = "bevy")]
pub fn key_just_pressed(#[script(context)] world: &World, key: &str) -> Result<bool> {
    ask(world, key, ButtonInput::just_pressed)
}

/// Whether a key came up in this frame.
#[script_export(module = "bevy")]
pub fn key_just_released(#[script(context)] world: &World, key: &str) -> Result<bool> {
    ask(world, key, ButtonInput::just_released)
}
