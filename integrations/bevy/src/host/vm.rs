//! One VM, which is the game's or a mod's, and how scripts are called in it.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;
use yaga::{ErrorKind, Language, Result, Vm};

use super::{Host, Log};
use crate::api::EntityScript;
use crate::asset::file_name;
use crate::error;
use crate::mods::{Caller, Mod};
use crate::script::Run;

/// One entity's script.
pub(crate) struct Instance {
    pub script: EntityScript,
    pub run: Arc<Run>,
    pub owner: Option<Arc<Mod>>,
    pub language: Language,
    /// Whether it ran out of time, after which its hooks wait for a reload.
    is_suspended: Cell<bool>,
}

pub(crate) struct ScriptVm {
    /// In the order in which they started.
    instances: RefCell<Vec<Rc<Instance>>>,
    pub vm: Vm,
    pub owner: Option<Arc<Mod>>,
    /// How long it has run in this frame.
    spent: Cell<Duration>,
    /// The index of the first instance that the last hook had no time for.
    next: Cell<usize>,
    log: Rc<Log>,
}

impl ScriptVm {
    pub fn start(host: &Host, owner: Option<&Arc<Mod>>, language: Language) -> Result<Self> {
        let builder = Vm::builder(language).scripts_own_tasks();
        let vm = match owner.map(|it| &it.permissions) {
            Some(it) => builder
                .sandbox()
                .memory_limit(it.memory_limit)
                .time_limit(it.time_limit)
                .start()?,
            None => builder.start()?,
        };
        let (log, speaker) = (Rc::clone(&host.log), owner.cloned());
        vm.on_report(move |message| log.message(speaker.as_deref(), message))?;

        let (files, sandboxes, reader) = (
            Rc::clone(&host.files),
            Rc::clone(&host.sandboxes),
            owner.cloned(),
        );
        vm.set_file_source(move |path| {
            let file = file_name(path).ok_or(io::ErrorKind::NotFound)?;
            let is_inside = |it: &Mod| {
                file.strip_prefix(&it.folder)
                    .is_some_and(|it| it.starts_with('/'))
            };
            match &reader {
                Some(reader) if is_inside(reader) => files.read(&file),
                Some(_) => Err(io::ErrorKind::NotFound.into()),
                None if matches!(sandboxes.owner_of(&file), Ok(None)) => files.read(&file),
                None => Err(io::Error::other(
                    "it is a mod's file, which runs only in that mod's sandbox",
                )),
            }
        });
        vm.set_search_path(owner.map(|it| &it.folder));

        for module in host
            .types
            .modules
            .iter()
            .chain(owner.map_or(&host.modules, |it| &it.permissions.modules))
        {
            vm.install(module.clone())?;
        }
        vm.provide(host.custom(owner));
        host.tools.join(
            &vm,
            &owner.map_or(language.to_string(), |it| {
                format!("{} ({language})", it.folder)
            }),
        )?;
        let (instances, log) = (RefCell::default(), Rc::clone(&host.log));
        Ok(Self {
            instances,
            vm,
            owner: owner.cloned(),
            spent: Cell::default(),
            next: Cell::new(0),
            log,
        })
    }

    pub fn is_for(&self, owner: Option<&Arc<Mod>>) -> bool {
        self.owner.as_ref().map(Arc::as_ptr) == owner.map(Arc::as_ptr)
    }

    /// Lends the world to this VM's scripts, under its owner's permissions.
    pub fn enter<T>(&self, world: &mut World, body: impl FnOnce() -> T) -> T {
        let caller = Caller {
            owner: self.owner.clone(),
            ..Caller::default()
        };
        let (outer, started) = (
            std::mem::replace(&mut *world.resource_mut::<Caller>(), caller),
            Instant::now(),
        );
        let result = self.vm.with(world, body);
        self.spent.set(self.spent.get() + started.elapsed());
        Caller::repair_transforms(world);
        if let Some(error) = std::mem::replace(&mut *world.resource_mut::<Caller>(), outer).undone {
            let folder = self.owner.as_ref().map_or("", |it| &it.folder);
            self.log.failure(
                None,
                format!("a change that the mod `{folder}` made was undone: {error}"),
            );
        }
        world.flush();
        result
    }

    /// How much of this frame's time a mod has left. The game's own scripts have no limit.
    fn time_left(&self) -> Option<Duration> {
        Some(
            self.owner
                .as_ref()?
                .permissions
                .time_limit
                .saturating_sub(self.spent.get()),
        )
    }

    /// Whether it is a mod's, and has run for this many times its limit in this frame.
    pub fn has_spent(&self, limits: u32) -> bool {
        self.owner
            .as_ref()
            .is_some_and(|it| self.spent.get() >= it.permissions.time_limit.saturating_mul(limits))
    }

    /// Drops the instances that have ended, which can run finalizers.
    pub fn start_frame(&self, world: &mut World) {
        let ended = Vec::from_iter(
            self.instances
                .borrow_mut()
                .extract_if(.., |it| it.run.is_over()),
        );
        ended.iter().for_each(|it| self.log.forget(it.script.id()));
        self.enter(world, || drop(ended));
        self.spent.take();
    }

    pub fn load(&self, world: &mut World, file: &str, run: Arc<Run>) -> Result<Rc<Instance>> {
        let script = self.log.loading(run.entity, || {
            self.enter(world, || EntityScript::load(&self.vm, file, run.entity))
        })?;
        self.log.note(script.id(), run.entity);
        let (owner, language) = (self.owner.clone(), self.vm.language());
        let instance = Rc::new(Instance {
            script,
            run,
            owner,
            language,
            is_suspended: Cell::new(false),
        });
        self.instances.borrow_mut().push(Rc::clone(&instance));
        Ok(instance)
    }

    pub fn reload(&self, world: &mut World) {
        // What goes wrong in a file is reported, and so is logged already.
        if let Err(error) = self.enter(world, || self.vm.reload()) {
            self.log.error(None, &error);
        }
        self.instances
            .borrow()
            .iter()
            .for_each(|it| it.is_suspended.set(false));
    }

    /// Calls a hook, inside [`enter`](Self::enter). Returns whether the script has it, and can go on.
    pub fn call<A: yaga::Arguments>(&self, instance: &Instance, hook: &str, args: A) -> bool {
        if instance.run.is_over() || instance.is_suspended.get() {
            return false;
        }
        instance.script.call(hook, args).unwrap_or_else(|error| {
            instance
                .is_suspended
                .set(error.kind() == ErrorKind::Interrupted);
            self.log
                .script_error(self.owner.as_deref(), instance.run.entity, &error);
            true
        })
    }

    /// Visits each instance but those of `disabled` entities, for as long as there is time.
    ///
    /// `visit` gets a function that tells whether the time is up.
    pub fn each(
        &self,
        world: &mut World,
        disabled: &EntityHashSet,
        mut visit: impl FnMut(&Instance, &dyn Fn() -> bool),
    ) {
        let all = self.instances.borrow().clone();
        let deadline = self
            .time_left()
            .and_then(|it| Instant::now().checked_add(it));
        let is_late = || deadline.is_some_and(|it| Instant::now() >= it);
        let first = self.next.get().min(all.len());
        let skipped = self.enter(world, || {
            (first..all.len())
                .chain(0..first)
                .filter(|&at| !disabled.contains(&all[at].run.entity))
                .find(|&at| {
                    let is_skipped = is_late();
                    if !is_skipped {
                        visit(&all[at], &is_late);
                    }
                    is_skipped
                })
        });
        self.next.set(skipped.unwrap_or(0));
        if let Some(owner) = skipped.and(self.owner.as_ref()) {
            let limit = owner.permissions.time_limit;
            self.log.error(None, &error!(Other, "the mod `{}` needs over {limit:?} in a frame, so some of its scripts were not called", owner.folder));
        }
    }
}
