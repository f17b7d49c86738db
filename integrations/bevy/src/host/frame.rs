//! What the plugin's systems do in each frame.

use std::rc::Rc;

use bevy_asset::AssetEvent;
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use yaga::{Language, Value};

use super::Host;
use crate::Script;

fn seconds(world: &World) -> f64 {
    crate::api::input::time(world).delta
}

fn disabled(world: &mut World) -> EntityHashSet {
    let list = |all: Query<Entity, (With<Script>, With<Disabled>)>| EntityHashSet::from_iter(&all);
    world
        .run_system_cached(list)
        .expect("a query is always valid")
}

/// In the order in which their components were made.
fn unstarted(world: &mut World) -> Vec<Entity> {
    let list = |all: Query<(Entity, &Script)>| {
        Vec::from_iter(
            all.iter()
                .filter(|it| it.1.run.is_none())
                .map(|it| (it.1.order, it.0)),
        )
    };
    let mut all = world
        .run_system_cached(list)
        .expect("a query is always valid");
    all.sort_unstable();
    all.into_iter().map(|it| it.1).collect()
}

impl Host {
    /// Drops the scripts that have ended, applies edits, and starts the new scripts.
    pub fn prepare_frame(&self, world: &mut World) {
        self.log.start_frame();
        self.sandboxes.mods().iter().for_each(|it| it.start_frame());
        self.end_tasks_of_ended();
        self.failed.borrow_mut().retain(|it| !it.is_over());
        for (_, custom) in self.all_custom() {
            let _despawned = custom.borrow_mut().map(|mut it| it.take_despawned(world));
        }
        self.vms().iter().for_each(|it| it.start_frame(world));
        self.start_mods(world);
        self.reload(world);
        for entity in unstarted(world) {
            // An earlier script may have changed it.
            let Some(script) = world.get::<Script>(entity).filter(|it| it.run.is_none()) else {
                continue;
            };
            let vm = Self::file_of(script).and_then(|file| Ok((self.vm_for(&file)?, file)));
            if vm.as_ref().is_ok_and(|it| it.0.has_spent(1)) {
                continue;
            }
            let home = vm.as_ref().ok().map(|it| Rc::clone(&it.0));
            match (self.start(world, entity, vm), home) {
                (Ok(instance), Some(vm)) => {
                    _ = vm.enter(world, || vm.call(&instance, "on_start", ()))
                }
                (result, vm) => {
                    let owner = vm.as_ref().and_then(|it| it.owner.as_deref());
                    result
                        .err()
                        .iter()
                        .for_each(|error| self.log.script_error(owner, entity, error));
                }
            }
        }
        self.log.flush(world);
    }

    /// Spawns an entity for the main file of each mod, the first time.
    pub fn start_mods(&self, world: &mut World) {
        if self.has_started_mods.replace(true) {
            return;
        }
        for (parent, _) in &self.sandboxes.folders {
            let names = match self.files.folders_in(parent) {
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                    self.log
                        .failure(None, format!("cannot list the mods in `{parent}`: {error}"));
                    continue;
                }
                names => names.unwrap_or_default(),
            };
            for name in names.iter().filter(|it| !it.starts_with('.')) {
                let folder = format!("{}/{name}", parent.trim_end_matches('/'));
                let mains = [Language::Lua, Language::Rhai, Language::Python]
                    .map(|it| format!("{folder}/main.{}", it.extension()));
                let main = mains.iter().find(|it| {
                    crate::asset::file_name(it).as_ref() == Some(it) && self.files.read(it).is_ok()
                });
                match (main, self.sandboxes.named(&folder)) {
                    (Some(main), Some(owner)) => {
                        _ = world.spawn((
                            Script::new(self.files.handle(main)),
                            owner.mark(),
                            Name::new(folder),
                        ))
                    }
                    _ => self.log.failure(
                        None,
                        format!("the mod `{folder}` has no main.lua or main.rhai that can be read"),
                    ),
                }
            }
        }
    }

    /// Applies the edits that the asset server has seen.
    fn reload(&self, world: &mut World) {
        let (mut is_changed, mut appeared) = (false, Vec::new());
        for event in self.asset_events.borrow_mut().read(world.resource()) {
            if let AssetEvent::Added { id } | AssetEvent::Modified { id } = *event {
                match self.files.update(id) {
                    Some(differs) => is_changed |= differs,
                    None => appeared.push(id),
                }
            }
        }
        if is_changed {
            self.log.forget_errors();
            self.vms().iter().for_each(|it| it.reload(world));
        } else if appeared.is_empty() {
            return;
        }
        self.failed
            .borrow_mut()
            .retain(|run| match world.get_mut::<Script>(run.entity) {
                Some(mut script)
                    if !run.is_over()
                        && (is_changed || appeared.contains(&script.asset().id())) =>
                {
                    script.run.take().is_none()
                }
                _ => true,
            });
    }

    /// Delivers messages and events, calls `on_update`, and lets tasks go on.
    pub fn update(&self, world: &mut World) {
        self.deliver(world);
        self.run_hook(world, "on_update");
        let seconds = seconds(world);
        for it in self.vms() {
            self.end_tasks_of_ended();
            if let Err(error) = it.enter(world, || it.vm.advance(seconds)) {
                self.log.error(None, &error);
            }
        }
        self.log.flush(world);
    }

    pub fn run_hook(&self, world: &mut World, hook: &str) {
        let (seconds, disabled) = (seconds(world), disabled(world));
        for vm in self.vms() {
            vm.each(world, &disabled, |instance, _| {
                _ = vm.call(instance, hook, (seconds,))
            });
        }
        self.log.flush(world);
    }

    fn deliver(&self, world: &mut World) {
        let received = Vec::from_iter(
            self.receivers
                .borrow_mut()
                .iter_mut()
                .map(|(id, receive)| (*id, receive(world))),
        );
        for (id, batch) in received.into_iter().filter(|it| !it.1.is_empty()) {
            let Some(sent) = self.types.sent.get(&id) else {
                continue;
            };
            let values = batch.iter().filter_map(|it| {
                sent.ty
                    .to_value(it.as_any())
                    .inspect_err(|error| self.log.error(None, error))
                    .ok()
            });
            let (values, disabled): (Vec<Value>, _) = (values.collect(), disabled(world));
            for vm in self
                .vms()
                .iter()
                .filter(|vm| vm.owner.as_ref().is_none_or(|it| it.may_read(id)))
            {
                vm.each(world, &disabled, |instance, is_late| {
                    _ = values
                        .iter()
                        .all(|it| vm.call(instance, &sent.hook, (it.clone(),)) && !is_late())
                });
            }
        }
    }
}
