//! The part of the script module `bevy` that is the same in every game.

#![allow(missing_docs, reason = "only scripts see these items")]

pub mod custom;
pub mod entity;
pub mod input;
pub mod transform;
pub mod world;

use bevy_ecs::entity::Entity;
use yaga::script_export;

/// The game's entities, components, resources and messages.
#[script_export(module = "bevy")]
mod docs {}

/// The hooks that are not a message's or an event's.
pub(crate) const HOOKS: [&str; 4] = ["on_start", "on_load", "on_update", "on_fixed_update"];

/// A file that runs for one entity.
#[script_export(script, module = "bevy")]
pub trait EntityScript {
    /// The entity that has this script.
    #[script(getter)]
    fn me(&self) -> Entity;

    /// Called once, after the top level has run.
    #[script(optional)]
    fn on_start(&self);
    /// Called in place of `on_start` when a save is loaded, once `state` is restored.
    #[script(optional)]
    fn on_load(&self);
    /// Called in each frame.
    #[script(optional)]
    fn on_update(&self, seconds: f64);
    /// Called at each step of `FixedUpdate`.
    #[script(optional)]
    fn on_fixed_update(&self, seconds: f64);
}

pub(crate) fn module() -> yaga::Module {
    yaga::module!("bevy")
}
