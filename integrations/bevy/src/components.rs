//! Reads and changes components for the script that is running, with the checks that keep Bevy sound.

use std::any::Any;

use std::sync::Arc;

use bevy_ecs::prelude::*;

use bevy_ecs::resource::IsResource;
use bevy_transform::components::Transform;

use yaga::Result;
use yaga::dynamic::Place;

use crate::catalog::{Stored, Types};
use crate::error;
use crate::mods::{Caller, Mod, usable_transform};

/// A new value for a component.
pub(crate) type Insertion<'a> = (&'a Stored, Box<dyn Any>);

pub(crate) type Insertions<'a> = smallvec::SmallVec<[Insertion<'a>; 4]>;

#[cold]
pub(crate) fn gone(entity: Entity) -> yaga::Error {
    error!(Gone, "the entity {entity} has been despawned")
}

/// An entity that scripts may change the make-up of. Bevy panics if a resource's entity is tampered with.
pub(crate) fn ordinary(world: &World, entity: Entity) -> Result<EntityRef<'_>> {
    let found = world.get_entity(entity).map_err(|_| gone(entity))?;
    match found.contains::<IsResource>() {
        true => Err(error!(
            Member,
            "the entity {entity} holds a resource, and is Bevy's own"
        )),
        false => Ok(found),
    }
}

impl Stored {
    #[cold]
    fn missing(&self, entity: Entity) -> yaga::Error {
        error!(Member, "the entity {entity} has no {}", self.name)
    }

    pub fn get<'a>(&self, world: &'a World, entity: Entity) -> Result<&'a dyn Any> {
        if let Some(caller) = self.callers.owner(world) {
            caller.check_read(self.ty.id(), &self.name)?;
        }
        let found = self
            .reflect
            .reflect(world.get_entity(entity).map_err(|_| gone(entity))?);
        found
            .map(|it| it.as_any())
            .ok_or_else(|| self.missing(entity))
    }

    pub fn check_write(&self, caller: Option<&Arc<Mod>>) -> Result<()> {
        if self.is_derived {
            return Err(error!(
                Member,
                "Bevy keeps {} up to date itself: change the relationship on the other entity",
                self.name
            ));
        }
        caller.map_or(Ok(()), |it| match self.is_relationship {
            true => Err(it.refusal(format_args!("change the relationship {}", self.name))),
            false => it.check_write(self.ty.id(), &self.name),
        })
    }

    /// Marks the component as changed.
    fn get_mut<'a>(&self, world: &'a mut World, entity: Entity) -> Result<&'a mut dyn Any> {
        let caller = self.callers.owner(world);
        self.check_write(caller)?;
        if !self.is_mutable {
            return Err(error!(
                Member,
                "{} is an immutable component: assign a whole new one", self.name
            ));
        }
        if caller.is_some() && self.ty.id() == std::any::TypeId::of::<Transform>() {
            Caller::note_transform(world, entity);
        }
        let found = self
            .reflect
            .reflect_mut(world.get_entity_mut(entity).map_err(|_| gone(entity))?);
        found
            .map(|it| it.into_inner().as_any_mut())
            .ok_or_else(|| self.missing(entity))
    }

    pub fn resource_entity(&self, world: &World) -> Result<Entity> {
        world
            .resource_entities()
            .get(self.id)
            .ok_or_else(|| error!(Member, "the world has no {} resource", self.name))
    }
}

/// Fails unless the running script may give these components to an entity, which is `None` if it is new.
pub(crate) fn check_insert(
    world: &World,
    caller: Option<&Arc<Mod>>,
    entity: Option<Entity>,
    components: &mut [Insertion<'_>],
) -> Result<()> {
    if let (None, Some(caller)) = (entity, caller) {
        caller.check_spawn()?;
    }
    let existing = entity.map(|it| ordinary(world, it)).transpose()?;
    for at in 0..components.len() {
        if components[..at]
            .iter()
            .any(|it| it.0.id == components[at].0.id)
        {
            return Err(error!(Value, "{} is given twice", components[at].0.name));
        }
        let (stored, value) = &mut components[at];
        stored.check_write(caller)?;
        if let (Some(caller), Some(entity)) = (caller, existing)
            && !entity.contains_id(stored.id)
        {
            caller.check_control(entity, "add components to")?;
        }
        if let (Some(_), Some(transform)) = (caller, value.downcast_mut::<Transform>()) {
            *transform = usable_transform(transform)?;
        }
        if let Some(&ChildOf(parent)) = value.downcast_ref() {
            ordinary(world, parent)?;
            let mut above =
                std::iter::successors(Some(parent), |&it| Some(world.get::<ChildOf>(it)?.0));
            if above.any(|it| Some(it) == entity) {
                return Err(error!(Value, "an entity cannot be its own ancestor"));
            }
        }
    }
    Ok(())
}

pub(crate) fn insert<'a>(
    entity: &mut EntityWorldMut<'_>,
    components: impl IntoIterator<Item = Insertion<'a>>,
) {
    Types::of(entity.world())
        .bundles
        .insert(entity, components.into_iter().map(|it| (it.0.id, it.1)));
}

/// A component, as a field of `Entity`.
pub(crate) struct OnEntity(pub Arc<Stored>);

impl Place<Entity> for OnEntity {
    type Context = World;

    fn get<'a>(&self, world: &'a World, entity: &Entity) -> Result<&'a dyn Any> {
        self.0.get(world, *entity)
    }

    fn get_mut<'a>(&self, world: &'a mut World, entity: &Entity) -> Result<&'a mut dyn Any> {
        self.0.get_mut(world, *entity)
    }

    fn set(&self, world: &mut World, entity: &Entity, value: Box<dyn Any>) -> Result<()> {
        let mut only = [(&*self.0, value)];
        check_insert(world, Caller::owner(world), Some(*entity), &mut only)?;
        Caller::change(world, |world| insert(&mut world.entity_mut(*entity), only));
        Ok(())
    }
}

/// A resource, as a variable of the module.
pub(crate) struct AsResource(pub Arc<Stored>);

impl Place for AsResource {
    type Context = World;

    fn get<'a>(&self, world: &'a World, (): &()) -> Result<&'a dyn Any> {
        self.0.get(world, self.0.resource_entity(world)?)
    }

    fn get_mut<'a>(&self, world: &'a mut World, (): &()) -> Result<&'a mut dyn Any> {
        self.0.get_mut(world, self.0.resource_entity(world)?)
    }

    fn set(&self, world: &mut World, (): &(), value: Box<dyn Any>) -> Result<()> {
        self.0.check_write(Caller::owner(world))?;
        // Whether a resource exists is the game's decision.
        let entity = self.0.resource_entity(world)?;
        self.0.get(world, entity)?;
        Caller::change(world, |world| {
            insert(&mut world.entity_mut(entity), [(&*self.0, value)])
        });
        Ok(())
    }
}
