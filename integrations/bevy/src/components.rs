//! Reads and changes components for the script that is running, with the checks that keep Bevy sound.

use std::alloc::Layout;
use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::ptr::OwningPtr;
use bevy_ecs::resource::IsResource;
use bevy_transform::components::Transform;
use yaga::Result;
use yaga::dynamic::Place;

use crate::catalog::Stored;
use crate::error;
use crate::mods::{Caller, usable_transform};

/// A new value for a component.
pub(crate) type Insertion<'a> = (&'a Stored, Box<dyn Any>);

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
        Caller::check(world, |it| it.check_read(self.ty.id(), &self.name))?;
        let found = self
            .reflect
            .reflect(world.get_entity(entity).map_err(|_| gone(entity))?);
        found
            .map(|it| it.as_any())
            .ok_or_else(|| self.missing(entity))
    }

    pub fn check_write(&self, world: &World) -> Result<()> {
        if self.is_derived {
            return Err(error!(
                Member,
                "Bevy keeps {} up to date itself: change the relationship on the other entity",
                self.name
            ));
        }
        Caller::check(world, |it| match self.is_relationship {
            true => Err(it.refusal(format_args!("change the relationship {}", self.name))),
            false => it.check_write(self.ty.id(), &self.name),
        })
    }

    /// Marks the component as changed.
    fn get_mut<'a>(&self, world: &'a mut World, entity: Entity) -> Result<&'a mut dyn Any> {
        self.check_write(world)?;
        if !self.is_mutable {
            return Err(error!(
                Member,
                "{} is an immutable component: assign a whole new one", self.name
            ));
        }
        if self.ty.id() == std::any::TypeId::of::<Transform>() {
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
    entity: Option<Entity>,
    components: &mut [Insertion<'_>],
) -> Result<()> {
    let existing = entity.map(|it| ordinary(world, it)).transpose()?;
    for at in 0..components.len() {
        if components[..at]
            .iter()
            .any(|it| it.0.id == components[at].0.id)
        {
            return Err(error!(Value, "{} is given twice", components[at].0.name));
        }
        let (stored, value) = &mut components[at];
        stored.check_write(world)?;
        if let Some(entity) = existing.filter(|it| !it.contains_id(stored.id)) {
            Caller::check(world, |it| it.check_control(entity, "add components to"))?;
        }
        if let Some(transform) = value.downcast_mut::<Transform>() {
            Caller::check(world, |_| {
                usable_transform(transform).map(|it| *transform = it)
            })?;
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

/// The bundles whose insertion has begun and not ended.
///
/// `insert_by_ids` takes a part of a bundle's description out, and does not put it back if an observer panics. It
/// would write nothing the next time, so such a bundle's components are from then on inserted one by one.
#[derive(Resource, Default)]
pub(crate) struct OpenBundles(Vec<Vec<bevy_ecs::component::ComponentId>>);

/// Inserts distinct components as one bundle, so that hooks and observers find all of them.
#[expect(
    unsafe_code,
    reason = "reflection would copy each value, and insert it by itself"
)]
pub(crate) fn insert(entity: &mut EntityWorldMut<'_>, mut components: Vec<Insertion<'_>>) {
    /// The memory of a box whose value Bevy takes.
    struct Emptied(NonNull<u8>, Layout);
    impl Drop for Emptied {
        fn drop(&mut self) {
            if self.1.size() > 0 {
                // SAFETY: a box was allocated with this layout.
                unsafe { std::alloc::dealloc(self.0.as_ptr(), self.1) };
            }
        }
    }
    // Bevy keeps a bundle for good for each order of ids.
    components.sort_by_key(|it| it.0.id);
    let (mut ids, mut values) = (Vec::new(), Vec::new());
    for (stored, value) in components {
        let declared = entity
            .world()
            .components()
            .get_info(stored.id)
            .and_then(|it| it.type_id());
        assert!(
            declared == Some((*value).type_id()),
            "a component is given its own type"
        );
        ids.push(stored.id);
        let layout = Layout::for_value(&*value);
        values.push(Emptied(NonNull::from(Box::leak(value)).cast(), layout));
    }
    // SAFETY: nothing else drops the values, and the boxes outlast the calls below.
    let pointers = values.iter().map(|it| unsafe { OwningPtr::new(it.0) });
    yaga::unmetered(|| {
        if ids.len() < 2 || entity.resource::<OpenBundles>().0.contains(&ids) {
            // SAFETY: each id is this world's for its value's type.
            return ids
                .iter()
                .zip(pointers)
                .for_each(|(&id, value)| _ = unsafe { entity.insert_by_id(id, value) });
        }
        entity.resource_mut::<OpenBundles>().0.push(ids.clone());
        // SAFETY: as above, and no insertion of this bundle is unfinished.
        unsafe { entity.insert_by_ids(&ids, pointers) };
        entity
            .resource_mut::<OpenBundles>()
            .0
            .retain(|it| *it != ids);
    });
}

pub(crate) fn checked_insert(
    world: &mut World,
    entity: Entity,
    mut components: Vec<Insertion<'_>>,
) -> Result<()> {
    check_insert(world, Some(entity), &mut components)?;
    Caller::change(world, |world| {
        insert(&mut world.entity_mut(entity), components)
    });
    Ok(())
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
        checked_insert(world, *entity, vec![(&self.0, value)])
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
        self.0.check_write(world)?;
        // Whether a resource exists is the game's decision.
        let entity = self.0.resource_entity(world)?;
        self.0.get(world, entity)?;
        Caller::change(world, |world| {
            insert(&mut world.entity_mut(entity), vec![(&self.0, value)])
        });
        Ok(())
    }
}
