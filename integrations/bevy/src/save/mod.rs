//! Saves of scripted entities.
//!
//! A save is a [`Game`] in the runtime's format. What may hold an entity's id is in saves of its own inside that,
//! since it can be read only once the new entities exist. Scripts' data is apart from the components again,
//! since it can be read only once the scripts have defined their classes.

mod ids;
mod read;
mod write;

use bevy_ecs::component::Component;
use yaga::script_export;

pub(crate) use read::{Replaced, load};
pub(crate) use write::save;

const VERSION: u32 = 1;
/// The top-level variable that is saved.
const STATE: &str = "state";

/// Puts an entity in [saves](crate::ScriptWorld::save_scripted). Each that has a [`Script`](crate::Script), or
/// that a script spawned, gets it by itself.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Saved;

#[script_export(value, module = "yaga_bevy_save")]
#[derive(Clone, Default)]
pub struct Game {
    pub version: u32,
    pub entities: Vec<SavedEntity>,
    /// Each id that is mentioned anywhere, saved or not.
    pub mentioned: Vec<u64>,
    /// The folders of the mods that were there.
    pub mods: Vec<String>,
    /// A list of maps by type name: the components of each entity, and then the resources.
    pub components: Vec<u8>,
    pub parts: Vec<ScriptData>,
}

#[script_export(value, module = "yaga_bevy_save")]
#[derive(Clone, Default)]
pub struct SavedEntity {
    pub id: u64,
    pub file: Option<String>,
    /// The mod whose file that is.
    pub sandbox: Option<String>,
    pub has_started: bool,
    pub spawned_by: Option<String>,
    pub is_disabled: bool,
    /// Its place among its parent's children.
    pub child_index: u32,
}

/// The `state` of the scripts in one VM, or the custom components of the game or of one mod.
#[script_export(value, module = "yaga_bevy_save")]
#[derive(Clone, Default)]
pub struct ScriptData {
    pub owner: Option<String>,
    pub is_custom: bool,
    pub entities: Vec<u64>,
    /// A list, with an item for each of those entities.
    pub items: Vec<u8>,
}
