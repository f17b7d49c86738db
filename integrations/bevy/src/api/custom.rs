//! The components that scripts define.

use std::collections::BTreeMap;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use yaga::{Result, Value, script_export};

use crate::catalog::{Catalog, Stored};
use crate::mods::Caller;
use crate::{error, suggestion};

pub(crate) type Fields = BTreeMap<String, Value>;

/// The game's scripts share one of these, and each mod has its own.
///
/// A `Value` may hold an object of a VM, so it is not `Send`, and cannot be stored in the `World`'s tables.
#[derive(Default)]
pub struct Custom {
    defaults: BTreeMap<String, Fields>,
    /// Each entity's components, by name.
    pub(crate) entities: BTreeMap<Entity, Fields>,
}

/// The component that a script has named.
pub(super) enum Named<'a> {
    Rust(Arc<Stored>),
    Custom(&'a str),
}

impl Custom {
    /// Fails if no component has this name, or the running script may not read it.
    pub(super) fn readable<'a>(&self, world: &World, name: &'a str) -> Result<Named<'a>> {
        let types = &world.resource::<Catalog>().0;
        match types.component_named(name) {
            Some(it) => Caller::check(world, |caller| caller.check_read(it.ty.id(), name))
                .map(|()| Named::Rust(Arc::clone(it))),
            None if self.defaults.contains_key(name) => Ok(Named::Custom(name)),
            None => Err(types.no_component(name, self.defaults.keys().map(String::as_str))),
        }
    }

    pub(super) fn has(&self, entity: Entity, name: &str) -> bool {
        self.entities
            .get(&entity)
            .and_then(|it| it.get(name))
            .is_some_and(|it| *it != Value::Nil)
    }

    pub(super) fn of_mut(&mut self, entity: Entity) -> &mut Fields {
        self.entities.entry(entity).or_default()
    }

    pub(super) fn insert(&mut self, entity: Entity, name: &str, given: Fields) -> Result<()> {
        let mut fields = self.defaults.get(name).cloned().ok_or_else(|| {
            error!(
                Key,
                "no script has defined a component `{name}`{}",
                suggestion(name, self.defaults.keys().map(String::as_str))
            )
        })?;
        if let Some(unknown) = given.keys().find(|it| !fields.contains_key(*it)) {
            return Err(error!(
                Key,
                "{name} has no field `{unknown}`{}",
                suggestion(unknown, fields.keys().map(String::as_str))
            ));
        }
        fields.extend(given);
        let value = Value::Map(
            fields
                .into_iter()
                .map(|(name, value)| (name.into(), value))
                .collect(),
        );
        self.of_mut(entity).insert(name.to_owned(), value);
        Ok(())
    }

    /// Takes out those of despawned entities.
    pub(crate) fn take_despawned(&mut self, world: &World) -> Vec<(Entity, Fields)> {
        self.entities
            .extract_if(.., |&entity, _| world.get_entity(entity).is_err())
            .collect()
    }
}

/// Defines a component, by its fields and their defaults. Defining it again replaces the defaults.
#[script_export(module = "bevy")]
pub fn define(
    #[script(context)] world: &World,
    #[script(context)] custom: &mut Custom,
    name: String,
    fields: Option<BTreeMap<String, Value>>,
) -> Result<()> {
    if world
        .resource::<Catalog>()
        .0
        .component_named(&name)
        .is_some()
    {
        return Err(error!(Value, "the game has a component named `{name}`"));
    }
    if name.is_empty()
        || !name
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'_')
    {
        return Err(error!(
            Value,
            "a component's name is made of ASCII letters, digits and `_`"
        ));
    }
    custom.defaults.insert(name, fields.unwrap_or_default());
    Ok(())
}
