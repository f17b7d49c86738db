//! `Entity`. Its components are added to it as fields when the game starts.

use std::collections::BTreeMap;

use bevy_ecs::entity::Entity as Id;
use bevy_ecs::world::World;
use yaga::{Result, Value, script_export};

use super::custom::{Custom, Named};
use crate::catalog::Types;
use crate::components::{Insertions, check_insert, gone, insert, ordinary};
use crate::host::Host;
use crate::mods::Caller;
use crate::{Script, error};

/// Converts the components that a script passed.
pub(super) fn insertions(types: &Types, values: Vec<Value>) -> Result<Insertions<'_>> {
    let mut all = Insertions::new();
    for value in values {
        let stored = types.component_in(&value)?;
        all.push((stored, stored.ty.read(value)?));
    }
    Ok(all)
}

/// An entity. Each component is a field: assigning one inserts it, and reading a missing one is an error.
#[script_export(opaque, display, remote = Id, module = "bevy")]
pub struct Entity;

#[script_export]
impl Entity {
    /// Whether it has not been despawned.
    pub fn is_alive(this: &Id, #[script(context)] world: &World) -> bool {
        world.get_entity(*this).is_ok()
    }

    /// Whether it is alive, and has the component of this name, such as `"Transform"`.
    pub fn has(
        this: &Id,
        #[script(context)] world: &World,
        #[script(context)] custom: &Custom,
        component: &str,
    ) -> Result<bool> {
        let component = custom.readable(world, component)?;
        Ok(world.get_entity(*this).is_ok_and(|entity| match component {
            Named::Rust(it) => entity.contains_id(it.id),
            Named::Custom(name) => custom.has(*this, name),
        }))
    }

    /// Adds or replaces components, as assigning each does.
    pub fn insert(
        this: &Id,
        #[script(context)] world: &yaga::Handle<World>,
        #[script(rest)] components: Vec<Value>,
    ) -> Result<()> {
        let before = world.borrow()?;
        let types = Types::of(&before);
        let mut components = insertions(&types, components)?;
        check_insert(
            &before,
            Caller::owner(&before),
            Some(*this),
            &mut components,
        )?;
        for (replaced, _) in components
            .iter()
            .filter(|it| before.entity(*this).contains_id(it.0.id))
        {
            yaga::dynamic::detach_views(this, &types.fields[&replaced.id])?;
        }
        drop(before);
        Caller::change(&mut *world.borrow_mut()?, |world| {
            insert(&mut world.entity_mut(*this), components)
        });
        Ok(())
    }

    /// Adds or replaces a component from `define`. The fields that are left out get their defaults.
    pub fn insert_custom(
        this: &Id,
        #[script(context)] world: &World,
        #[script(context)] custom: &mut Custom,
        component: &str,
        fields: Option<BTreeMap<String, Value>>,
    ) -> Result<()> {
        ordinary(world, *this)?;
        custom.insert(*this, component, fields.unwrap_or_default())
    }

    /// Removes the component of this name, if it has one.
    pub fn remove(
        this: &Id,
        #[script(context)] world: &mut World,
        #[script(context)] custom: &yaga::Handle<Custom>,
        component: &str,
    ) -> Result<()> {
        let entity = ordinary(world, *this)?;
        // The game's observers may use the custom components, so this borrow must end first.
        let component = custom.borrow()?.readable(world, component)?;
        match component {
            Named::Custom(name) => _ = custom.borrow_mut()?.of_mut(*this).remove(name),
            Named::Rust(it) => {
                it.check_write(Caller::owner(world))?;
                Caller::check(world, |it| {
                    it.check_control(entity, "remove components from")
                })?;
                Caller::change(world, |world| {
                    _ = world.entity_mut(*this).remove_by_id(it.id)
                });
            }
        }
        Ok(())
    }

    /// Despawns it and its children, which ends their scripts. It does nothing to one that is gone.
    pub fn despawn(this: &Id, #[script(context)] world: &mut World) -> Result<()> {
        if world.get_entity(*this).is_ok() {
            ordinary(world, *this)?;
            Caller::check(world, |it| it.check_despawn(world, *this))?;
            Caller::change(world, |world| world.despawn(*this));
            Host::of(world).end_tasks_of_ended();
        }
        Ok(())
    }

    /// Gives it a script, in place of any other, from the next frame on. A mod's path starts at its own folder.
    pub fn attach(this: &Id, #[script(context)] world: &mut World, path: &str) -> Result<()> {
        let entity = ordinary(world, *this)?;
        Caller::check(world, |it| it.check_control(entity, "attach a script to"))?;
        let owner = Caller::owner(world).cloned();
        let host = Host::of(world);
        let file = host.file_for(owner.as_deref(), path)?;
        host.files
            .read(&file)
            .map_err(|why| error!(Io, "cannot read {file}: {why}"))?;
        Caller::change(world, |world| {
            _ = world
                .entity_mut(*this)
                .insert(Script::new(host.files.handle(&file)))
        });
        host.end_tasks_of_ended();
        Ok(())
    }

    /// Its components from `define`, by name.
    #[script(getter)]
    pub fn custom<'a>(
        this: &Id,
        #[script(context)] world: &World,
        #[script(context)] custom: &'a mut Custom,
    ) -> Result<&'a mut BTreeMap<String, Value>> {
        world.get_entity(*this).map_err(|_| gone(*this))?;
        Ok(custom.of_mut(*this))
    }
}
