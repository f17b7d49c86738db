//! Mods, and what they may do.

use std::any::TypeId;
use std::collections::HashSet;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bevy_ecs::entity::{EntityHashMap, EntityHashSet};
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::RelationshipAccessor;
use bevy_math::{Quat, Vec4};
use bevy_transform::components::Transform;
use yaga::{Module, Result};

use crate::error;

/// How many messages and events a mod may send in a frame.
const MOST_SENT: usize = 10_000;

/// What each mod in a folder may do. By default it can spawn empty entities and despawn them again, and sees no
/// component, resource or message.
#[derive(Clone, Debug)]
#[must_use]
pub struct Permissions {
    readable: HashSet<TypeId>,
    writable: HashSet<TypeId>,
    markers: Vec<TypeId>,
    pub(crate) modules: Vec<Module>,
    pub(crate) time_limit: Duration,
    pub(crate) memory_limit: usize,
    entity_limit: usize,
}

impl Default for Permissions {
    fn default() -> Self {
        Self {
            readable: HashSet::new(),
            writable: HashSet::new(),
            markers: Vec::new(),
            modules: Vec::new(),
            time_limit: Duration::from_millis(100),
            memory_limit: 64 << 20,
            entity_limit: 10_000,
        }
    }
}

impl Permissions {
    /// It may read this component or resource, query for it, or get this message or event.
    pub fn read<T: 'static>(mut self) -> Self {
        self.readable.insert(TypeId::of::<T>());
        self
    }

    /// It may also change this component or resource, or send this message or event. It may add and remove the
    /// component only on entities that it may despawn.
    pub fn write<T: 'static>(mut self) -> Self {
        self.writable.insert(TypeId::of::<T>());
        self.read::<T>()
    }

    /// It may despawn the entities that have this component, besides those that it spawned.
    pub fn despawn<C: Component>(mut self) -> Self {
        self.markers.push(TypeId::of::<C>());
        self
    }

    /// It may use this module of yours. No permission is checked in its functions.
    pub fn module(mut self, module: Module) -> Self {
        self.modules.push(module);
        self
    }

    /// How long its scripts may run in a frame, before the rest wait for the next. The default is 100 ms.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    /// How much memory it may use, in bytes. The default is 64 MiB.
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.memory_limit = bytes;
        self
    }

    /// How many of the entities that it spawned may exist at once. The default is 10,000.
    pub fn entity_limit(mut self, count: usize) -> Self {
        self.entity_limit = count;
        self
    }
}

pub(crate) struct Mod {
    /// Its folder among the assets, which also names it.
    pub folder: String,
    pub permissions: Permissions,
    /// Each entity that it spawned holds a clone.
    entities: Arc<()>,
    sent: AtomicUsize,
}

/// Marks an entity that a mod spawned.
#[derive(Component, Clone)]
pub(crate) struct SpawnedBy {
    pub owner: Arc<Mod>,
    _counted: Arc<()>,
}

impl Mod {
    pub fn new(folder: String, permissions: Permissions) -> Arc<Self> {
        Arc::new(Self {
            folder,
            permissions,
            entities: Arc::default(),
            sent: AtomicUsize::new(0),
        })
    }

    pub fn mark(self: &Arc<Self>) -> SpawnedBy {
        SpawnedBy {
            owner: Arc::clone(self),
            _counted: Arc::clone(&self.entities),
        }
    }

    #[cold]
    pub fn refusal(&self, what: impl Display) -> yaga::Error {
        error!(Member, "the mod `{}` may not {what}", self.folder)
    }

    fn require(&self, is_allowed: bool, what: impl Display) -> Result<()> {
        is_allowed.then_some(()).ok_or_else(|| self.refusal(what))
    }

    pub fn may_read(&self, id: TypeId) -> bool {
        self.permissions.readable.contains(&id)
    }

    pub fn check_read(&self, id: TypeId, name: &str) -> Result<()> {
        self.require(self.may_read(id), format_args!("read {name}"))
    }

    pub fn check_write(&self, id: TypeId, name: &str) -> Result<()> {
        self.require(
            self.permissions.writable.contains(&id),
            format_args!("write {name}"),
        )
    }

    pub fn check_spawn(&self) -> Result<()> {
        let most = self.permissions.entity_limit;
        self.require(
            Arc::strong_count(&self.entities) <= most,
            format_args!("have more than {most} entities"),
        )
    }

    pub fn check_send(&self, id: TypeId, name: &str) -> Result<()> {
        self.check_write(id, name)?;
        let is_within = self.sent.fetch_add(1, Ordering::Relaxed) < MOST_SENT;
        self.require(
            is_within,
            format_args!("send more than {MOST_SENT} messages and events in a frame"),
        )
    }

    pub fn start_frame(&self) {
        self.sent.store(0, Ordering::Relaxed);
    }

    /// Whether it may despawn `entity`, and add and remove its components.
    pub fn controls(&self, entity: EntityRef<'_>) -> bool {
        let is_own = entity
            .get::<SpawnedBy>()
            .is_some_and(|it| std::ptr::eq(&*it.owner, self));
        is_own
            || self
                .permissions
                .markers
                .iter()
                .any(|&it| entity.contains_type_id(it))
    }

    pub fn check_control(&self, entity: EntityRef<'_>, what: &str) -> Result<()> {
        self.require(
            self.controls(entity),
            format_args!("{what} the entity {}", entity.id()),
        )
    }

    /// Despawning an entity takes its children with it, so each of those is checked too.
    #[expect(
        unsafe_code,
        reason = "Bevy lists a relationship of any type only through a pointer"
    )]
    pub fn check_despawn(&self, world: &World, entity: Entity) -> Result<()> {
        let (mut pending, mut seen) = (vec![entity], EntityHashSet::new());
        while let Some(next) = pending.pop() {
            let Some(entity) = world.get_entity(next).ok().filter(|_| seen.insert(next)) else {
                continue;
            };
            self.check_control(entity, "despawn")?;
            for &id in entity.archetype().components() {
                let accessor = world
                    .components()
                    .get_info(id)
                    .and_then(|it| it.relationship_accessor());
                if let Some(RelationshipAccessor::RelationshipTarget {
                    iter,
                    linked_spawn: true,
                    ..
                }) = accessor
                    && let Ok(component) = entity.get_by_id(id)
                {
                    // SAFETY: the accessor is that of this component.
                    pending.extend(unsafe { iter(component) });
                }
            }
        }
        Ok(())
    }
}

/// Bevy asserts that rotations have a length of 1, so a mod's are normalized.
pub(crate) fn usable_transform(transform: &Transform) -> Result<Transform> {
    let rotation = match transform.rotation {
        it if (it.length_squared() - 1.0).abs() < 1e-5 => Some(it),
        it => Vec4::from(it).try_normalize().map(Quat::from_vec4),
    };
    let usable = rotation
        .map(|it| transform.with_rotation(it))
        .filter(Transform::is_finite);
    usable.ok_or_else(|| {
        error!(
            Value,
            "a Transform must be finite, and its rotation must not be zero"
        )
    })
}

/// A fast path to [`Caller::owner`], which a game with no mods need not look up at each use of a component.
#[derive(Clone, Copy)]
pub(crate) struct Callers {
    pub has_mods: bool,
}

impl Callers {
    pub fn owner(self, world: &World) -> Option<&Arc<Mod>> {
        self.has_mods.then(|| Caller::owner(world))?
    }
}

/// Whose script is running.
#[derive(Resource, Default)]
pub(crate) struct Caller {
    /// `None` for the game's own scripts.
    pub owner: Option<Arc<Mod>>,
    /// The transforms that the mod has changed in place, as they were before.
    pub changed_transforms: EntityHashMap<Transform>,
    /// Why one of those was put back.
    pub undone: Option<yaga::Error>,
}

impl Caller {
    pub fn owner(world: &World) -> Option<&Arc<Mod>> {
        world.resource::<Self>().owner.as_ref()
    }

    /// Applies a rule that only mods have.
    #[inline]
    pub fn check(world: &World, rule: impl FnOnce(&Mod) -> Result<()>) -> Result<()> {
        Self::owner(world).map_or(Ok(()), |it| rule(it))
    }

    pub fn note_transform(world: &mut World, entity: Entity) {
        if let Some(&before) = Self::owner(world).and_then(|_| world.get::<Transform>(entity)) {
            yaga::unmetered(|| {
                _ = world
                    .resource_mut::<Self>()
                    .changed_transforms
                    .entry(entity)
                    .or_insert(before)
            });
        }
    }

    /// Normalizes those transforms, and puts back each that is unusable. It must run before any of the game's
    /// code does, which includes the observers of a change to the world.
    pub fn repair_transforms(world: &mut World) {
        if world.resource::<Self>().changed_transforms.is_empty() {
            return;
        }
        for (entity, before) in std::mem::take(&mut world.resource_mut::<Self>().changed_transforms)
        {
            let Some(mut transform) = world.get_mut::<Transform>(entity) else {
                continue;
            };
            let usable = usable_transform(&transform);
            transform.set_if_neq(*usable.as_ref().unwrap_or(&before));
            if let Err(error) = usable {
                world.resource_mut::<Self>().undone = Some(error);
            }
        }
    }

    /// Makes a change for the running script, which may run the game's observers.
    pub fn change<T>(world: &mut World, change: impl FnOnce(&mut World) -> T) -> T {
        Self::repair_transforms(world);
        yaga::unmetered(|| change(world))
    }
}
