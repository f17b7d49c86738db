//! The frame, hot reload, and saved games.

use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use yaga::{Error, Function, GcStep, Handle, Result, Task, Vm};

use crate::arena::{self, Actor, Enemy, EnemyExt};
use crate::saved::{Body, Kind, SavedGame};
use crate::systems::{self, Input};
use crate::world::{STEP, World};

/// For each VM, in each frame.
const GC_BUDGET: Duration = Duration::from_micros(300);

/// One kind of enemy, and the VM of its language.
struct Side {
    kind: Kind,
    create: Function<(Actor,), Handle<Enemy>>,
    vm: Vm,
}

impl Side {
    fn new(kind: Kind, folder: &Path, file: &str, log: Sender<String>) -> Result<Self> {
        let vm = Vm::for_path(file)?;
        vm.on_report(move |message| drop(log.send(message.to_string())))?;
        vm.install(arena::module())?;
        vm.set_search_path([folder]);
        vm.set_auto_gc(false)?;
        let create = vm.load(file)?.function("create")?;
        Ok(Self {
            kind,
            create: create.ok_or_else(|| Error::new(format!("{file} has no `create`")))?,
            vm,
        })
    }
}

pub struct Game {
    pub world: World,
    /// What scripts print, and their errors. These do not stop the game.
    pub messages: Receiver<String>,
    log: Sender<String>,
    /// Not components, since hecs wants those to be `Send`.
    enemies: Vec<Handle<Enemy>>,
    door: Option<Handle<Task>>,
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
        lua.run_file("door.lua")?;
        let world = World::new(seed, lua.read_parameters("tuning.lua")?);
        let mut game = Self {
            world,
            messages,
            log,
            enemies: Vec::new(),
            door: None,
            sides,
        };
        game.start_door()?;
        Ok(game)
    }

    pub fn restart(&mut self) -> Result<()> {
        self.world = World::new(self.world.random.u64(..), self.world.tuning);
        self.enemies.clear();
        self.start_door()
    }

    /// Plays one frame.
    pub fn step(&mut self, input: Input) -> Result<()> {
        let world = &mut self.world;
        world.frame += 1;
        systems::control(world, input)?;
        systems::movement(world);
        let wounded = systems::combat(world)?;
        if let Some(door) = &self.door
            && systems::is_door_blocked(world)
        {
            door.interrupt(Error::new("something is in the way"))?;
        }
        let arrival = systems::arrival(world);
        self.enemies
            .retain(|it| it.borrow().is_ok_and(|it| world.ecs.contains(it.actor.0)));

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
                let create = |actor| side.create.call((actor,));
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
        let mut has_changed = false;
        for Side { vm, .. } in &self.sides {
            has_changed |= !vm.with(&mut self.world, || vm.reload())?.files.is_empty();
        }
        if let Some(tuning) = logged(&self.log, self.sides[0].vm.read_parameters("tuning.lua")) {
            self.world.tuning = tuning;
        }
        if has_changed {
            self.start_door()?;
        }
        Ok(())
    }

    /// One save has the world, and the enemies of all three VMs with their states.
    pub fn save(&self) -> Result<Vec<u8>> {
        yaga::save(&SavedGame {
            world: self.world.snapshot(),
            enemies: self.enemies.clone(),
        })
    }

    /// If the save is damaged, the game goes on as it was.
    pub fn load(&mut self, bytes: &[u8]) -> Result<()> {
        let vms = self.sides.each_ref().map(|side| &side.vm);
        let saved: SavedGame = yaga::load(bytes, &vms)?;
        self.world = World::restore(saved.world, self.world.tuning)?;
        self.enemies = saved.enemies;
        self.start_door()?;
        self.sides
            .iter()
            .try_for_each(|side| side.vm.collect().map(drop))
    }

    /// A task is neither saved nor reloaded. So the door's keeps its progress in the world, and
    /// starts again from there.
    fn start_door(&mut self) -> Result<()> {
        let lua = &self.sides[0].vm;
        let task = lua.function::<(), ()>("run_door")?.start(())?;
        let old = self.door.replace(task);
        lua.with(&mut self.world, || {
            if let Some(old) = old {
                old.cancel()?;
            }
            // In no time, this brings the task to the wait that the old one was in.
            lua.advance(0.0)
        })
    }
}

fn logged<T>(log: &Sender<String>, result: Result<T>) -> Option<T> {
    result.map_err(|error| log.send(error.to_string())).ok()
}
