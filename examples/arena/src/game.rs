//! The frame, hot reload, and saved games.

use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use yaga::{GcStep, Handle, Parameters, Result, Vm};

use crate::arena::{self, DoorScript, Doorman, DoormanExt, Enemy, EnemyExt, EnemyScript, Tuning};
use crate::saved::{Body, Kind, SavedGame};
use crate::systems::{self, Input};
use crate::world::{STEP, World};

/// For each VM, in each frame.
const GC_BUDGET: Duration = Duration::from_micros(300);

/// One kind of enemy, and the VM of its language.
struct Side {
    kind: Kind,
    script: EnemyScript,
    vm: Vm,
}

impl Side {
    fn new(kind: Kind, folder: &Path, file: &str, log: Sender<String>) -> Result<Self> {
        let vm = Vm::for_path(file)?;
        vm.on_report(move |message| drop(log.send(message.to_string())))?;
        vm.install(arena::module())?;
        vm.set_search_path([folder]);
        vm.set_auto_gc(false)?;
        let script = EnemyScript::load(&vm, file)?;
        Ok(Self { kind, script, vm })
    }
}

pub struct Game {
    pub world: World,
    /// What scripts print, and their errors. These do not stop the game.
    pub messages: Receiver<String>,
    log: Sender<String>,
    /// Not components, since hecs wants those to be `Send`.
    enemies: Vec<Handle<Enemy>>,
    doorman: Option<Handle<Doorman>>,
    door: DoorScript,
    tuning: Parameters<Tuning>,
    sides: [Side; 3],
}

impl Game {
    pub fn new(scripts: &Path, seed: u64) -> Result<Self> {
        let (log, messages) = channel();
        let sides = [
            Side::new(Kind::Brute, scripts, "brute.lua", log.clone())?,
            Side::new(Kind::Archer, scripts, "archer.py", log.clone())?,
            Side::new(Kind::Slime, scripts, "slime.rhai", log.clone())?,
        ];
        let lua = &sides[0].vm;
        let tuning = lua.watch_parameters::<Tuning>("tuning.lua")?;
        let mut game = Self {
            world: World::new(seed, *tuning.get()),
            messages,
            log,
            enemies: Vec::new(),
            doorman: None,
            door: DoorScript::load(lua, "door.lua")?,
            tuning,
            sides,
        };
        game.replace_objects(Vec::new(), None)?;
        Ok(game)
    }

    pub fn restart(&mut self) -> Result<()> {
        self.world = World::new(self.world.random.u64(..), self.world.tuning);
        self.replace_objects(Vec::new(), None)
    }

    /// Plays one frame.
    pub fn step(&mut self, input: Input) -> Result<()> {
        let world = &mut self.world;
        world.frame += 1;
        systems::control(world, input)?;
        systems::movement(world);
        let wounded = systems::combat(world)?;
        if let Some(doorman) = self
            .doorman
            .as_ref()
            .filter(|_| systems::is_door_blocked(world))
        {
            logged(&self.log, doorman.blocked());
        }
        let arrival = systems::arrival(world);
        let is_dead =
            |it: &mut Handle<Enemy>| !it.borrow().is_ok_and(|it| world.ecs.contains(it.actor.0));
        for dead in self.enemies.extract_if(.., is_dead) {
            // This ends its timers and tasks.
            Handle::destroy(&dead)?;
        }

        for side in &self.sides {
            let newcomer = (arrival == Some(side.kind)).then(|| world.add_enemy(side.kind));
            let mut own = Vec::new();
            for enemy in &self.enemies {
                let actor = enemy.borrow()?.actor;
                if world.get::<&Body>(actor)?.kind == side.kind {
                    own.push((enemy.clone(), wounded.contains(&actor)));
                }
            }

            // Scripts have the world until this closure returns.
            side.vm.with(world, || {
                let create = |actor| side.script.create(actor);
                self.enemies
                    .extend(newcomer.and_then(|it| logged(&self.log, create(it))));
                for (enemy, is_wounded) in own {
                    if is_wounded {
                        logged(&self.log, enemy.wounded());
                    }
                    logged(&self.log, Enemy::think(&enemy));
                }
                side.vm.advance(STEP)
            })?;

            if side.vm.gc_step(GC_BUDGET)? == GcStep::Behind {
                side.vm.collect()?;
            }
        }
        Ok(())
    }

    /// Takes up edits to the scripts and the parameters. A broken file keeps its old version.
    pub fn reload(&mut self) -> Result<()> {
        for Side { vm, .. } in &self.sides {
            vm.with(&mut self.world, || vm.reload())?;
        }
        self.world.tuning = *self.tuning.get();
        Ok(())
    }

    /// One save has the world, and the enemies of all three VMs with their states and timers.
    pub fn save(&self) -> Result<Vec<u8>> {
        yaga::save(&SavedGame {
            world: self.world.snapshot(),
            enemies: self.enemies.clone(),
            doorman: self.doorman.clone(),
        })
    }

    /// If the save is damaged, the game goes on as it was.
    pub fn load(&mut self, bytes: &[u8]) -> Result<()> {
        let vms = self.sides.each_ref().map(|side| &side.vm);
        let saved: SavedGame = yaga::load(bytes, &vms)?;
        self.world = World::restore(saved.world, self.world.tuning)?;
        self.replace_objects(saved.enemies, saved.doorman)?;
        self.sides
            .iter()
            .try_for_each(|side| side.vm.collect().map(drop))
    }

    /// Timers and tasks keep their owners alive, so the old objects must be destroyed.
    fn replace_objects(
        &mut self,
        enemies: Vec<Handle<Enemy>>,
        doorman: Option<Handle<Doorman>>,
    ) -> Result<()> {
        let old = std::mem::replace(&mut self.enemies, enemies);
        old.iter().try_for_each(Handle::destroy)?;
        let doorman = doorman.map_or_else(|| self.door.create(), Ok)?;
        (self.doorman.replace(doorman).iter()).try_for_each(Handle::destroy)?;
        // In no time, this brings the door's task to the wait that it was saved in.
        let lua = &self.sides[0].vm;
        lua.with(&mut self.world, || lua.advance(0.0))
    }
}

fn logged<T>(log: &Sender<String>, result: Result<T>) -> Option<T> {
    result.map_err(|error| log.send(error.to_string())).ok()
}
