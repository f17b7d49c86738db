//! Makes a save.

use std::collections::BTreeSet;
use std::sync::Arc;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Allow;
use yaga::{Object, Result, Value};

use super::{Game, STATE, Saved, SavedEntity, ScriptData, VERSION, ids};
use crate::catalog::Stored;
use crate::host::{Host, ScriptVm};
use crate::mods::{Mod, SpawnedBy};
use crate::{Script, error};

pub(super) fn saved_entities(world: &mut World) -> Vec<Entity> {
    let mut all = Vec::from_iter(
        world
            .query_filtered::<Entity, (With<Saved>, Allow<Disabled>)>()
            .iter(world),
    );
    // A load starts the scripts in this order, which is then that of their hooks.
    all.sort_by_cached_key(|&it| (world.get::<Script>(it).map(|it| it.order), it.index_u32()));
    all
}

/// Those of `types` that an entity has, by name. `keep` sees each one, and may leave it out.
fn components<'a>(
    types: &[Arc<Stored>],
    holder: impl Fn(&Stored) -> Option<EntityRef<'a>>,
    keep: impl Fn(&Result<Value>) -> bool,
) -> Result<Value> {
    let present = types
        .iter()
        .filter(|it| it.is_saved)
        .filter_map(|it| Some((&it.name, it.ty.to_value(it.reflect.reflect(holder(it)?)?))));
    let kept = present
        .filter(|it| keep(&it.1))
        .map(|(name, value)| Ok((name.as_str().into(), value?)));
    kept.collect::<Result<_>>().map(Value::Map)
}

/// With `spares_mods`, it leaves out what cannot be saved of each entity to which a mod may add components.
fn save_components(
    host: &Host,
    world: &World,
    entities: &[Entity],
    spares_mods: bool,
    mentioned: &mut BTreeSet<u64>,
) -> Result<Vec<u8>> {
    let mods = host.sandboxes.mods();
    let each = entities.iter().map(|&id| {
        let entity = world.entity(id);
        let is_spared = spares_mods && mods.iter().any(|it| it.controls(entity));
        let report = |error| {
            host.log.failure(
                Some(id),
                format!("the save lacks a component of an entity that a mod controls: {error}"),
            )
        };
        components(
            &host.types.components,
            |_| Some(entity),
            |it| {
                !is_spared
                    || it
                        .clone()
                        .and_then(|it| yaga::save(&it))
                        .map_err(report)
                        .is_ok()
            },
        )
    });
    let resources = components(
        &host.types.resources,
        |it| world.get_entity(it.resource_entity(world).ok()?).ok(),
        |_| true,
    );
    ids::save(
        &Value::List(each.chain([resources]).collect::<Result<_>>()?),
        mentioned,
    )
}

/// About how many bytes a value takes.
fn size(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(it) => it.len(),
            Value::Bytes(it) => it.len(),
            Value::List(items) => items.iter().map(size).sum(),
            Value::Map(entries) => entries.iter().map(|it| size(&it.0) + size(&it.1)).sum(),
            _ => 0,
        }
}

fn describe(host: &Host, entity: EntityRef<'_>, child_index: u32) -> Result<SavedEntity> {
    let file = entity.get::<Script>().map(Host::file_of).transpose()?;
    let sandbox = file
        .as_ref()
        .map(|it| host.sandboxes.owner_of(it))
        .transpose()?
        .flatten();
    Ok(SavedEntity {
        id: entity.id().to_bits(),
        file,
        sandbox: sandbox.map(|it| it.folder.clone()),
        is_disabled: entity.contains::<Disabled>(),
        child_index,
        has_started: host.instance(entity.id()).is_some(),
        spawned_by: entity.get::<SpawnedBy>().map(|it| it.owner.folder.clone()),
    })
}

fn states(
    host: &Host,
    vm: &ScriptVm,
    entities: &[Entity],
    mentioned: &mut BTreeSet<u64>,
) -> Result<ScriptData> {
    let instances = entities.iter().filter_map(|&it| host.instance(it));
    let (mut entities, mut states) = (Vec::new(), Vec::<Object>::new());
    for it in instances.filter(|it| vm.is_for(it.owner.as_ref()) && it.language == vm.vm.language())
    {
        if it.script.task_count() > 0 && it.script.function::<(), ()>("on_load")?.is_none() {
            let (entity, file) = (it.run.entity, it.script.path().display());
            let error = error!(
                Other,
                "{file} has tasks for the entity {entity}, which a save cannot hold: define `on_load`, to start them again"
            );
            match vm.owner {
                Some(_) => host.log.error(Some(entity), &error),
                None => return Err(error),
            }
        }
        entities.push(it.run.entity.to_bits());
        states.push(it.script.get(STATE)?);
    }
    let items = ids::save(&states, mentioned).map_err(|error| {
        // One save keeps what the scripts share. Saving each again finds the one to blame.
        let failures = entities
            .iter()
            .zip(&states)
            .filter_map(|(&id, state)| Some((Entity::from_bits(id), yaga::save(state).err()?)));
        failures
            .map(|(entity, error)| error!(Type, "the `{STATE}` of the entity {entity}: {error}"))
            .next()
            .unwrap_or(error)
    })?;
    Ok(ScriptData {
        owner: vm.owner.as_ref().map(|it| it.folder.clone()),
        is_custom: false,
        entities,
        items,
    })
}

pub(crate) fn save(host: &Host, world: &mut World) -> Result<Vec<u8>> {
    host.start_mods(world);
    let (entities, mut mentioned) = (saved_entities(world), BTreeSet::new());
    let components = save_components(host, world, &entities, false, &mut mentioned)
        .or_else(|_| save_components(host, world, &entities, true, &mut mentioned))
        .map_err(|error| {
            error!(
                Type,
                "{error} (`script_unsaved` leaves a type out of saves)"
            )
        })?;
    let children = entities.iter().filter_map(|&it| world.get::<Children>(it));
    let places = EntityHashMap::from_iter(children.flat_map(|it| it.iter().zip(0..)));
    let described = entities
        .iter()
        .map(|it| {
            describe(
                host,
                world.entity(*it),
                places.get(it).copied().unwrap_or(0),
            )
        })
        .collect::<Result<_>>()?;

    let mut parts = Vec::new();
    // A mod must not be able to stop the player from saving.
    let mut add = |owner: Option<&Arc<Mod>>, part: Result<ScriptData>| match (part, owner) {
        (Err(error), Some(it)) => {
            host.log.failure(
                None,
                format!("the save lacks data of the mod `{}`: {error}", it.folder),
            );
            Ok(())
        }
        (part, _) => part.map(|it| parts.extend(Some(it).filter(|it| !it.entities.is_empty()))),
    };
    for vm in host.vms() {
        add(
            vm.owner.as_ref(),
            vm.enter(world, || states(host, &vm, &entities, &mut mentioned)),
        )?;
    }
    for (owner, custom) in host.all_custom() {
        let custom = custom.borrow()?;
        let own = entities.iter().filter_map(|it| {
            Some((
                it.to_bits(),
                custom.entities.get(it).filter(|it| !it.is_empty())?,
            ))
        });
        let (entities, maps): (_, Vec<_>) = own
            .map(|(id, it)| {
                (
                    id,
                    Value::Map(
                        it.iter()
                            .map(|it| (it.0.as_str().into(), it.1.clone()))
                            .collect(),
                    ),
                )
            })
            .unzip();
        let (folder, maps) = (
            owner.as_ref().map(|it| it.folder.clone()),
            Value::List(maps),
        );
        // What a load makes does not count towards a mod's memory, so each load would let it hold more.
        let items = match &owner {
            Some(it) if size(&maps) > it.permissions.memory_limit => Err(error!(
                Memory,
                "its components are larger than its memory limit"
            )),
            _ => ids::save(&maps, &mut mentioned),
        };
        add(
            owner.as_ref(),
            items.map(|items| ScriptData {
                owner: folder,
                is_custom: true,
                entities,
                items,
            }),
        )?;
    }
    let mods = host
        .sandboxes
        .mods()
        .iter()
        .map(|it| it.folder.clone())
        .collect();
    yaga::save(&Game {
        version: VERSION,
        entities: described,
        mentioned: mentioned.into_iter().collect(),
        mods,
        components,
        parts,
    })
}
