//! What the game asks of its scripts, through the `World`.

use std::fmt;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;

use crate::error;
use crate::host::Host;

/// Why a call of [`ScriptWorld`] failed. Unlike `yaga::Error` it is `Send`, so a system can return it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<yaga::Error> for Error {
    fn from(error: yaga::Error) -> Self {
        Self(error.to_string())
    }
}

/// Call these from an exclusive system or a command.
pub trait ScriptWorld {
    /// Saves each [`Saved`](crate::Saved) entity, and the resources that scripts see.
    ///
    /// # Errors
    /// If a component, or the `state` or a task of one of the game's own scripts, would be lost. The error names it.
    fn save_scripted(&mut self) -> Result<Vec<u8>, Error>;

    /// Replaces the [`Saved`](crate::Saved) entities by those of a save. Returns each one's new id, by its old one.
    ///
    /// # Errors
    /// If the save is damaged, or one of the game's own types or scripts no longer fits it. The entities that
    /// were there then stay.
    fn load_scripted(&mut self, save: &[u8]) -> Result<EntityHashMap<Entity>, Error>;

    /// Reads a top-level variable of an entity's script.
    ///
    /// # Errors
    /// If no script is running there, or the value does not fit `T`.
    fn script_variable<T: 'static>(&mut self, entity: Entity, name: &str) -> Result<T, Error>;

    /// A copy of a component that the game's own scripts have defined.
    fn custom_component(&mut self, entity: Entity, name: &str) -> Option<yaga::Value>;

    /// The canonical IDL of all that scripts see, for a snapshot test or for the `yagagen` command.
    fn script_api(&mut self) -> String;
}

impl ScriptWorld for World {
    fn save_scripted(&mut self) -> Result<Vec<u8>, Error> {
        let host = Host::of(self);
        let saved = crate::save::save(&host, self);
        host.log.flush(self);
        Ok(saved?)
    }

    fn load_scripted(&mut self, save: &[u8]) -> Result<EntityHashMap<Entity>, Error> {
        let host = Host::of(self);
        let loaded = crate::save::load(&host, self, save);
        host.log.flush(self);
        Ok(loaded?)
    }

    fn script_variable<T: 'static>(&mut self, entity: Entity, name: &str) -> Result<T, Error> {
        let host = Host::of(self);
        let instance = host
            .instance(entity)
            .ok_or_else(|| error!(Gone, "the entity {entity} has no script that is running"))?;
        let vm = host.vm(instance.owner.as_ref(), instance.language)?;
        Ok(vm.enter(self, || instance.script.get(name))?)
    }

    fn custom_component(&mut self, entity: Entity, name: &str) -> Option<yaga::Value> {
        self.get_entity(entity).ok()?;
        Host::of(self)
            .custom(None)
            .borrow()
            .ok()?
            .entities
            .get(&entity)?
            .get(name)
            .cloned()
    }

    fn script_api(&mut self) -> String {
        Host::of(self).api()
    }
}
