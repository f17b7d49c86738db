//! Spawning, queries, messages and events.

use bevy_ecs::archetype::Archetype;
use bevy_ecs::entity_disabling::DefaultQueryFilters;
use bevy_ecs::prelude::*;
use bevy_ecs::resource::IS_RESOURCE;
use yaga::dynamic::Type;
use yaga::{Result, Value, script_export};

use super::custom::{Custom, Named};
use super::entity::insertions;
use crate::catalog::{Sent, Types};
use crate::components::check_insert;
use crate::mods::Caller;
use crate::save::Replaced;
use crate::settings::Sender;
use crate::{Saved, error};

const MOST_TERMS: usize = 32;

/// Spawns an entity with these components. A string is its name.
#[script_export(module = "bevy")]
pub fn spawn(
    #[script(context)] world: &mut World,
    #[script(rest)] components: Vec<Value>,
) -> Result<Entity> {
    let types = Types::of(world);
    let mut components = insertions(&types, components)?;
    let caller = types.callers.owner(world);
    check_insert(world, caller, None, &mut components)?;
    let ([saved, spawned_by], mark) = (types.markers, caller.map(|it| it.mark()));
    if mark.is_some() {
        Caller::repair_transforms(world);
    }
    let markers = [(saved, Box::new(Saved) as _)]
        .into_iter()
        .chain(mark.map(|it| (spawned_by, Box::new(it) as _)));
    let mut entity = yaga::unmetered(|| world.spawn_empty());
    types.bundles.insert(
        &mut entity,
        components
            .into_iter()
            .map(|it| (it.0.id, it.1))
            .chain(markers),
    );
    Ok(entity.id())
}

/// The entities that have all these components, and none of those after a `!`: `query("Health", "!Frozen")`.
#[script_export(module = "bevy")]
pub fn query(
    #[script(context)] world: &World,
    #[script(context)] custom: &Custom,
    #[script(rest)] components: &[String],
) -> Result<Vec<Entity>> {
    if components.iter().all(|it| it.starts_with('!')) {
        return Err(error!(
            Value,
            "name at least one component that the entities must have"
        ));
    }
    if components.len() > MOST_TERMS {
        return Err(error!(
            Value,
            "a query names at most {MOST_TERMS} components"
        ));
    }
    let (mut ids, mut names) = (vec![(IS_RESOURCE, false)], Vec::new());
    for term in components {
        let is_wanted = !term.starts_with('!');
        match custom.readable(world, term.strip_prefix('!').unwrap_or(term))? {
            Named::Rust(it) => ids.push((it.id, is_wanted)),
            Named::Custom(name) => names.push((name, is_wanted)),
        }
    }
    let disabling = world
        .get_resource::<DefaultQueryFilters>()
        .into_iter()
        .flat_map(|it| it.disabling_ids());
    let unnamed = Vec::from_iter(disabling.filter(|id| ids.iter().all(|it| it.0 != *id)));
    ids.extend(unnamed.into_iter().map(|it| (it, false)));

    let fits = |archetype: &Archetype| {
        ids.iter()
            .all(|&(id, is_wanted)| archetype.contains(id) == is_wanted)
    };
    let mut found = match names.iter().any(|it| it.1) {
        true => Vec::from_iter(
            custom
                .entities
                .keys()
                .copied()
                .filter(|&it| world.get_entity(it).is_ok_and(|it| fits(it.archetype()))),
        ),
        false => world
            .archetypes()
            .iter()
            .filter(|it| fits(it))
            .flat_map(|it| it.entities())
            .map(|it| it.id())
            .collect(),
    };
    found.retain(|&entity| {
        names
            .iter()
            .all(|&(name, is_wanted)| custom.has(entity, name) == is_wanted)
    });
    if let Some(Replaced(hidden)) = world.get_resource() {
        found.retain(|it| !hidden.contains(it));
    }
    Ok(found)
}

fn deliver(
    world: &mut World,
    value: Value,
    kind: &str,
    way: fn(&Sent) -> Option<Sender>,
) -> Result<()> {
    let types = Types::of(world);
    let found = Type::id_in(&value)
        .and_then(|it| types.sent.get(&it))
        .and_then(|it| Some((it, way(it)?)));
    let (sent, deliver) = found.ok_or_else(|| error!(Type, "expected {kind}, got {value}"))?;
    Caller::check(world, |it| it.check_send(sent.ty.id(), &sent.name))?;
    let value = sent.ty.read(value)?;
    Caller::change(world, |world| {
        deliver(world, value);
        world.flush();
    });
    Ok(())
}

/// Writes a message, for the game's systems and for scripts.
#[script_export(module = "bevy")]
pub fn send(#[script(context)] world: &mut World, message: Value) -> Result<()> {
    deliver(world, message, "a message", |it| it.write)
}

/// Runs an event's observers now. Scripts get it with their next messages.
#[script_export(module = "bevy")]
pub fn trigger(#[script(context)] world: &mut World, event: Value) -> Result<()> {
    deliver(world, event, "an event", |it| it.trigger)
}
