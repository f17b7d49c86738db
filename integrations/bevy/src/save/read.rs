//! Loads a save. The entities that it replaces stay until nothing can fail any more.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

use bevy_ecs::entity::{EntityHashMap, EntityHashSet};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use yaga::{Language, Object, Result, Value};

use super::write::saved_entities;
use super::{Game, STATE, Saved, SavedEntity, ScriptData, VERSION, ids};
use crate::api::custom::Fields;
use crate::catalog::Stored;
use crate::components::{Insertion, insert};
use crate::host::{Host, Instance, ScriptVm};
use crate::mods::SpawnedBy;
use crate::{Script, error};

fn damaged() -> yaga::Error {
    error!(Value, "the save is damaged")
}

fn insertions<'a>(types: &'a [Arc<Stored>], saved: Value) -> Result<Vec<Insertion<'a>>> {
    let Value::Map(entries) = saved else {
        return Err(damaged());
    };
    let mut all = Vec::<Insertion<'_>>::new();
    for (name, value) in entries {
        let found = types
            .iter()
            .find(|it| matches!(&name, Value::String(name) if *name == it.name));
        let stored = found
            .ok_or_else(|| error!(Type, "the save has a {name}, which scripts no longer see"))?;
        if all.iter().any(|it| it.0.id == stored.id) {
            return Err(damaged());
        }
        all.extend(
            stored
                .is_saved
                .then(|| stored.ty.read(value))
                .transpose()?
                .map(|it| (&**stored, it)),
        );
    }
    Ok(all)
}

/// For how many frames' time limits a mod's scripts may run in a load.
const FRAMES_IN_A_LOAD: u32 = 20;

/// The entities that a running load will despawn, which scripts' queries pass over.
#[derive(Resource)]
pub(crate) struct Replaced(pub EntityHashSet);

struct Loader<'a> {
    host: &'a Host,
    game: &'a Game,
    /// By their old ids. One that is mentioned but not saved gets the id of a despawned entity.
    new_ids: EntityHashMap<Entity>,
    /// The new entities, in the save's order.
    entities: Vec<Entity>,
    /// The resources that have been replaced, and what they were.
    old_resources: Vec<(&'a Stored, Option<Box<dyn Any>>)>,
    /// The scripts that have their `state` back.
    restored: EntityHashSet,
}

fn check_time(vm: &ScriptVm) -> Result<()> {
    match vm.has_spent(FRAMES_IN_A_LOAD) {
        true => Err(error!(
            Interrupted,
            "its scripts have run for {FRAMES_IN_A_LOAD} times its time limit"
        )),
        false => Ok(()),
    }
}

fn set_resource(world: &mut World, stored: &Stored, value: Box<dyn Any>) {
    let holder = stored
        .resource_entity(world)
        .unwrap_or_else(|_| world.spawn_empty().id());
    insert(&mut world.entity_mut(holder), [(stored, value)]);
}

fn despawn_all(host: &Host, world: &mut World, entities: impl IntoIterator<Item = Entity>) {
    entities
        .into_iter()
        .for_each(|it| _ = world.try_despawn(it));
    host.end_tasks_of_ended();
}

pub(crate) fn load(host: &Host, world: &mut World, bytes: &[u8]) -> Result<EntityHashMap<Entity>> {
    let game: Game = yaga::load(bytes, &[])?;
    if game.version != VERSION {
        return Err(error!(
            Value,
            "the save is of version {}, and this game reads version {VERSION}", game.version
        ));
    }
    host.start_mods(world);
    let before = saved_entities(world);
    // A mod that the save does not know goes on as it is.
    let is_replaced = |it: &Entity| {
        world
            .get::<SpawnedBy>(*it)
            .is_none_or(|it| game.mods.contains(&it.owner.folder))
    };
    let replaced = Vec::from_iter(before.iter().copied().filter(is_replaced));

    let mut loader = Loader {
        host,
        game: &game,
        new_ids: EntityHashMap::new(),
        entities: Vec::new(),
        old_resources: Vec::new(),
        restored: EntityHashSet::new(),
    };
    world.insert_resource(Replaced(replaced.iter().copied().collect()));
    let loaded = loader
        .make_entities(world)
        .and_then(|()| loader.start_scripts(world, false));
    world.remove_resource::<Replaced>();
    if let Err(error) = loaded {
        loader.undo(world, &before.into_iter().collect());
        return Err(error);
    }
    despawn_all(host, world, replaced);
    // Mods run only now, since what they do could not be undone.
    loader.start_scripts(world, true)?;
    loader.call_hooks(world)?;
    Ok(game
        .entities
        .iter()
        .map(|it| Entity::from_bits(it.id))
        .zip(loader.entities)
        .collect())
}

impl<'a> Loader<'a> {
    /// Also replaces the resources.
    fn make_entities(&mut self, world: &mut World) -> Result<()> {
        let (host, game) = (self.host, self.game);
        for saved in &game.entities {
            let (old, new) = (ids::from_bits(saved.id)?, world.spawn(Saved).id());
            self.entities.push(new);
            self.new_ids.insert(old, new);
        }
        for &bits in &game.mentioned {
            self.new_ids
                .entry(ids::from_bits(bits)?)
                .or_insert_with(|| {
                    let gone = world.spawn_empty().id();
                    world.despawn(gone);
                    gone
                });
        }
        // Any VM knows the described types.
        let any = host.vms().into_iter().find(|it| it.owner.is_none());
        let language = Language::enabled()
            .next()
            .ok_or_else(|| error!(Other, "yaga-bevy has no language's feature"))?;
        let vm = any.map_or_else(|| host.vm(None, language), Ok)?;
        let Value::List(mut maps) = ids::load(&game.components, &[&vm.vm], &mut self.new_ids)?
        else {
            return Err(damaged());
        };
        let resources = maps
            .pop()
            .filter(|_| maps.len() == game.entities.len())
            .ok_or_else(damaged)?;
        let resources = insertions(&host.types.resources, resources)?;
        let components = maps
            .into_iter()
            .map(|it| insertions(&host.types.components, it))
            .collect::<Result<Vec<_>>>()?;

        for (stored, value) in resources {
            let old = stored
                .resource_entity(world)
                .ok()
                .and_then(|it| stored.reflect.reflect(world.entity(it)));
            let old = old
                .map(|it| stored.ty.read(stored.ty.to_value(it)?))
                .transpose()?;
            self.old_resources.push((stored, old));
            set_resource(world, stored, value);
        }
        let mut all = Vec::from_iter(self.entities.iter().zip(components).zip(&game.entities));
        all.sort_by_key(|it| it.1.child_index);
        for ((&entity, components), saved) in all {
            let Ok(mut entity) = world.get_entity_mut(entity) else {
                continue;
            };
            if let Some(owner) = saved
                .spawned_by
                .as_ref()
                .and_then(|it| host.sandboxes.named(it))
            {
                entity.insert(owner.mark());
            }
            if saved.is_disabled {
                entity.insert(Disabled);
            }
            insert(&mut entity, components);
        }
        Ok(())
    }

    fn undo(self, world: &mut World, before: &EntityHashSet) {
        // The scripts' top levels may have spawned some too.
        let new = saved_entities(world)
            .into_iter()
            .filter(|it| !before.contains(it));
        despawn_all(self.host, world, new);
        for (stored, old) in self.old_resources {
            match old {
                Some(value) => set_resource(world, stored, value),
                None => _ = world.remove_resource_by_id(stored.id),
            }
        }
    }

    /// Runs the top levels of the mods' scripts or of the game's own, and gives them their data.
    fn start_scripts(&mut self, world: &mut World, of_mods: bool) -> Result<()> {
        let game = self.game;
        let parts = game.parts.iter().filter(|it| it.owner.is_some() == of_mods);
        // A top level may read custom components. One that holds an object of a script's class has to wait.
        let waiting =
            Vec::from_iter(parts.filter(|it| !it.is_custom || self.restore(world, it).is_err()));
        for (&entity, saved) in self
            .entities
            .iter()
            .zip(&game.entities)
            .filter(|it| it.1.sandbox.is_some() == of_mods)
        {
            self.tolerate(saved.sandbox.as_deref(), self.start(world, entity, saved))?;
        }
        for part in waiting {
            let restored = self.restore(world, part);
            self.tolerate(part.owner.as_deref(), restored)?;
        }
        Ok(())
    }

    fn call_hooks(&self, world: &mut World) -> Result<()> {
        for instance in self
            .entities
            .iter()
            .filter_map(|&it| self.host.instance(it))
        {
            let vm = self.host.vm(instance.owner.as_ref(), instance.language)?;
            let hook = if self.restored.contains(&instance.run.entity) {
                "on_load"
            } else {
                "on_start"
            };
            let called =
                check_time(&vm).map(|()| _ = vm.enter(world, || vm.call(&instance, hook, ())));
            self.tolerate(vm.owner.as_ref().map(|it| &*it.folder), called)?;
        }
        Ok(())
    }

    /// A mod that has changed or gone must not stop the player from loading.
    fn tolerate(&self, owner: Option<&str>, result: Result<()>) -> Result<()> {
        if let (Some(folder), Err(error)) = (owner, &result) {
            self.host.log.failure(
                None,
                format!("a part of the mod `{folder}` was not loaded: {error}"),
            );
            return Ok(());
        }
        result
    }

    fn start(&self, world: &mut World, entity: Entity, saved: &SavedEntity) -> Result<()> {
        let (host, Some(file), Ok(mut holder)) =
            (self.host, &saved.file, world.get_entity_mut(entity))
        else {
            return Ok(());
        };
        let file = host.file_for(None, file)?;
        if host.sandboxes.owner_of(&file)?.map(|it| it.folder.clone()) != saved.sandbox {
            return Err(error!(
                Other,
                "{file} was saved with other rights than it has now"
            ));
        }
        holder.insert(Script::new(host.files.handle(&file)));
        if !saved.has_started {
            return Ok(());
        }
        let vm = host.vm_for(&file);
        vm.as_deref().map_or(Ok(()), check_time)?;
        host.start(world, entity, vm.map(|vm| (vm, file))).map(drop)
    }

    fn restore(&mut self, world: &mut World, part: &ScriptData) -> Result<()> {
        let host = self.host;
        let owner = part
            .owner
            .as_ref()
            .map(|it| {
                host.sandboxes
                    .named(it)
                    .ok_or_else(|| error!(Other, "the game has no such mod"))
            })
            .transpose()?;
        let new_id = |&bits| {
            self.new_ids
                .get(&ids::from_bits(bits)?)
                .copied()
                .ok_or_else(damaged)
        };
        let entities = part
            .entities
            .iter()
            .map(new_id)
            .collect::<Result<Vec<_>>>()?;
        if part.is_custom {
            let mut vms = host.vms();
            vms.retain(|it| it.is_for(owner.as_ref()));
            let maps: Vec<Value> = ids::load(
                &part.items,
                &Vec::from_iter(vms.iter().map(|it| &it.vm)),
                &mut self.new_ids,
            )?;
            let maps = maps
                .iter()
                .map(Value::to::<Fields>)
                .collect::<Result<Vec<_>>>()?;
            host.custom(owner.as_ref())
                .borrow_mut()?
                .entities
                .extend(entities.into_iter().zip(maps));
            return Ok(());
        }
        let is_own = |it: &Rc<Instance>| {
            it.owner.as_ref().map(Arc::as_ptr) == owner.as_ref().map(Arc::as_ptr)
        };
        let instances = Vec::from_iter(entities.iter().map(|&it| host.instance(it).filter(is_own)));
        let Some(first) = instances.iter().flatten().next() else {
            return Ok(());
        };
        let vm = host.vm(owner.as_ref(), first.language)?;
        vm.enter(world, || {
            let states: Vec<Object> = ids::load(&part.items, &[&vm.vm], &mut self.new_ids)?;
            for (instance, state) in instances.iter().zip(states) {
                let Some(instance) = instance else { continue };
                if !state.is_nil() {
                    instance.script.set(STATE, state)?;
                }
                self.restored.insert(instance.run.entity);
            }
            Ok(())
        })
    }
}
