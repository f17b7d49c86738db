//! Makes a save.

use std::collections::BTreeSet;
use std::sync::Arc;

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

/// Those of `types` that an entity has, by name.
fn components<'a>(
    types: &[Arc<Stored>],
    holder: impl Fn(&Stored) -> Option<EntityRef<'a>>,
) -> Result<Value> {
    let present = types
        .iter()
        .filter(|it| it.is_saved)
        .filter_map(|it| Some((it, it.reflect.reflect(holder(it)?)?)));
    let entry = |(it, value): (&Arc<Stored>, &dyn bevy_reflect::Reflect)| {
        Ok((it.name.as_str().into(), it.ty.to_value(value.as_any())?))
    };
    present.map(entry).collect::<Result<_>>().map(Value::Map)
}

fn describe(host: &Host, entity: EntityRef<'_>) -> Result<SavedEntity> {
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
    let each = entities
        .iter()
        .map(|&it| components(&host.types.components, |_| world.get_entity(it).ok()));
    let resources = components(&host.types.resources, |it| {
        world.get_entity(it.resource_entity(world).ok()?).ok()
    });
    let all = each
        .chain([resources])
        .collect::<Result<_>>()
        .and_then(|it| ids::save(&Value::List(it), &mut mentioned));
    let components = all.map_err(|error| {
        error!(
            Type,
            "{error} (`script_unsaved` leaves a type out of saves)"
        )
    })?;
    let described = entities
        .iter()
        .map(|&it| describe(host, world.entity(it)))
        .collect::<Result<_>>()?;

    let mut parts = Vec::new();
    // A mod must not be able to stop the player from saving.
    let mut add = |owner: Option<&Arc<Mod>>, part: Result<ScriptData>| match (part, owner) {
        (Err(error), Some(it)) => Ok(host.log.failure(
            None,
            format!("the save lacks data of the mod `{}`: {error}", it.folder),
        )),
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
        let folder = owner.as_ref().map(|it| it.folder.clone());
        add(
            owner.as_ref(),
            ids::save(&Value::List(maps), &mut mentioned).map(|items| ScriptData {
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
