//! The VMs, and the script instances in them.
//!
//! All of it is non-send data of the `World`, made by the first system that needs it. So it stays on the thread
//! that runs the schedule.

mod frame;
mod log;
mod sandboxes;
mod tools;
mod vm;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, PoisonError};

use bevy_asset::{AssetEvent, AssetServer};
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use yaga::{Handle, Language, Module, Result};

pub(crate) use self::log::Log;
pub use self::log::ScriptReport;
use self::sandboxes::Sandboxes;
use self::tools::Tools;
pub(crate) use self::vm::{Instance, ScriptVm};
use crate::api::custom::Custom;
use crate::asset::{Files, file_name, name_of};
use crate::catalog::{Catalog, Types};
use crate::mods::{Caller, Mod};
use crate::script::{Ended, Run};
use crate::settings::{Receiver, Settings};
use crate::{Script, ScriptAsset, error};

/// Components that scripts have defined, and the mod whose they are.
type OwnedCustom = (Option<Arc<Mod>>, Handle<Custom>);

pub(crate) struct Host {
    /// They are dropped before the VMs that they are in.
    instances: RefCell<EntityHashMap<Rc<Instance>>>,
    /// For the game's scripts, and for each mod.
    custom: RefCell<Vec<OwnedCustom>>,
    tools: Tools,
    vms: RefCell<Vec<Rc<ScriptVm>>>,
    ended: Ended,
    /// The scripts that did not start, which are tried again when a file changes.
    failed: RefCell<Vec<Arc<Run>>>,
    pub sandboxes: Rc<Sandboxes>,
    has_started_mods: Cell<bool>,
    pub files: Rc<Files>,
    pub log: Rc<Log>,
    pub types: Arc<Types>,
    /// The game's own, which only its own scripts get.
    modules: Vec<Module>,
    receivers: RefCell<Vec<(std::any::TypeId, Receiver)>>,
    asset_events: RefCell<MessageCursor<AssetEvent<ScriptAsset>>>,
}

fn language_of(file: &str) -> Result<Language> {
    let extension = file.rsplit_once('.').map_or("", |it| it.1);
    let found = [Language::Lua, Language::Python, Language::Rhai]
        .into_iter()
        .find(|it| it.extension() == extension);
    match found {
        Some(it) if Language::enabled().any(|enabled| enabled == it) => Ok(it),
        Some(it) => Err(error!(
            Other,
            "{file} needs yaga-bevy's `{}` feature",
            it.to_string().to_lowercase()
        )),
        None => Err(error!(Value, "{file} is not a .lua, .py or .rhai file")),
    }
}

impl Host {
    pub fn of(world: &mut World) -> Rc<Self> {
        if !world.contains_non_send::<Rc<Self>>() {
            let host = Self::new(world);
            world.insert_non_send(Rc::new(host));
        }
        Rc::clone(world.non_send())
    }

    fn new(world: &mut World) -> Self {
        let settings = world
            .remove_resource::<Settings>()
            .expect("the app needs `YagaPlugin`");
        let mut problems = Vec::new();
        let types = Types::build(world, &settings, &mut problems)
            .unwrap_or_else(|error| panic!("cannot describe the game's types to scripts: {error}"));
        let types = Arc::new(types);
        world.insert_resource(Catalog(Arc::clone(&types)));
        world.init_resource::<Caller>();

        let hooks = types
            .sent
            .values()
            .map(|it| it.hook.clone())
            .chain(settings.hooks.iter().map(|&it| it.to_owned()));
        let log = Rc::new(Log::new(hooks.collect()));
        let sandboxes = Rc::new(Sandboxes::new(settings.mod_folders, &mut problems));
        let api = || api_of(&types, &settings.modules, &sandboxes);
        let tools = Tools::start(&settings.plugin, api, &mut problems);
        problems.into_iter().for_each(|it| log.failure(None, it));
        Self {
            instances: RefCell::default(),
            custom: RefCell::default(),
            tools,
            vms: RefCell::default(),
            ended: Ended::default(),
            failed: RefCell::default(),
            sandboxes,
            has_started_mods: Cell::new(false),
            files: Rc::new(Files::new(world.resource::<AssetServer>().clone())),
            log,
            types,
            modules: settings.modules,
            receivers: settings.receivers.into(),
            asset_events: RefCell::default(),
        }
    }

    pub fn api(&self) -> String {
        api_of(&self.types, &self.modules, &self.sandboxes)
    }

    pub fn vms(&self) -> Vec<Rc<ScriptVm>> {
        self.vms.borrow().clone()
    }

    /// The VM of a mod or of the game, which is started if need be.
    pub fn vm(&self, owner: Option<&Arc<Mod>>, language: Language) -> Result<Rc<ScriptVm>> {
        if let Some(found) = self
            .vms()
            .into_iter()
            .find(|it| it.is_for(owner) && it.vm.language() == language)
        {
            return Ok(found);
        }
        let started = Rc::new(ScriptVm::start(self, owner, language)?);
        self.vms.borrow_mut().push(Rc::clone(&started));
        Ok(started)
    }

    pub fn custom(&self, owner: Option<&Arc<Mod>>) -> Handle<Custom> {
        let mut all = self.custom.borrow_mut();
        let at = all
            .iter()
            .position(|it| it.0.as_ref().map(Arc::as_ptr) == owner.map(Arc::as_ptr));
        let at = at.unwrap_or_else(|| {
            all.push((owner.cloned(), Handle::new(Custom::default())));
            all.len() - 1
        });
        all[at].1.clone()
    }

    pub fn all_custom(&self) -> Vec<OwnedCustom> {
        self.custom.borrow().clone()
    }

    pub fn instance(&self, entity: Entity) -> Option<Rc<Instance>> {
        self.instances
            .borrow()
            .get(&entity)
            .filter(|it| !it.run.is_over())
            .cloned()
    }

    /// The file that a script means by `path`.
    pub fn file_for(&self, owner: Option<&Mod>, path: &str) -> Result<String> {
        let file = match owner {
            None => file_name(path),
            Some(it) => file_name(path)
                .filter(|it| !it.contains(':'))
                .map(|inside| format!("{}/{inside}", it.folder)),
        };
        let file = file.ok_or_else(|| match owner {
            Some(it) => it.refusal(format_args!("use {path}, which is outside its folder")),
            None => error!(Value, "{path} is outside the assets"),
        })?;
        language_of(&file).map(|_| file)
    }

    /// The file of an entity's script.
    pub fn file_of(script: &Script) -> Result<String> {
        let path = script.asset().path().ok_or_else(|| {
            error!(
                Value,
                "a script's handle must come from `AssetServer::load`"
            )
        })?;
        name_of(path).ok_or_else(|| error!(Value, "{path} is outside the assets"))
    }

    /// The VM that runs a file. Only the file's folder decides whether that is a sandbox.
    pub fn vm_for(&self, file: &str) -> Result<Rc<ScriptVm>> {
        self.vm(self.sandboxes.owner_of(file)?.as_ref(), language_of(file)?)
    }

    /// Runs the top level of an entity's script, in the VM for its file.
    pub fn start(
        &self,
        world: &mut World,
        entity: Entity,
        vm: Result<(Rc<ScriptVm>, String)>,
    ) -> Result<Rc<Instance>> {
        let run = Run::new(entity, &self.ended);
        let mut script = world
            .get_mut::<Script>(entity)
            .ok_or_else(|| crate::components::gone(entity))?;
        script.bypass_change_detection().run = Some(Arc::clone(&run));
        let instance = vm.and_then(|(vm, file)| vm.load(world, &file, Arc::clone(&run)));
        match &instance {
            // Its top level has removed it.
            Ok(it) if run.is_over() => it.script.end_tasks(),
            Ok(it) => {
                _ = self
                    .instances
                    .borrow_mut()
                    .insert(entity, Rc::clone(it))
                    .inspect(|old| old.script.end_tasks())
            }
            Err(_) => self.failed.borrow_mut().push(run),
        }
        instance
    }

    /// Ends the tasks of the scripts that have been removed. It runs no script, so it may be called from one.
    pub fn end_tasks_of_ended(&self) {
        let ended = std::mem::take(&mut *self.ended.lock().unwrap_or_else(PoisonError::into_inner));
        for run in ended {
            let mut instances = self.instances.borrow_mut();
            if instances
                .get(&run.entity)
                .is_some_and(|it| Arc::ptr_eq(&it.run, &run))
            {
                // Its VM's list still holds it.
                instances
                    .remove(&run.entity)
                    .inspect(|it| it.script.end_tasks());
            }
        }
    }
}

fn api_of(types: &Types, modules: &[Module], sandboxes: &Sandboxes) -> String {
    let mut all = Vec::from_iter(
        types
            .modules
            .iter()
            .chain(modules)
            .chain(sandboxes.modules())
            .cloned(),
    );
    all.sort_by(|a, b| a.name().cmp(b.name()));
    all.dedup_by(|a, b| a.name() == b.name());
    yaga::api(all)
}
