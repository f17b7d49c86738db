//! Tasks that belong to an object or a `Script`, timers, and what a save does with both.

use std::cell::RefCell;
use std::rc::Rc;

use yaga::{Handle, Result, Task, TaskOwner};

use super::dialect::translate;
use super::files::Folder;
use super::playground::game::Entity;
use super::stage::{Stage, drivers, fails};

drivers![
    a_task_ends_with_its_object,
    an_object_destroys_itself,
    the_host_gives_an_owner,
    a_task_ends_with_its_script,
    tasks_are_listed,
    timers_call_methods,
    bad_owners_and_methods,
    timers_are_saved,
    a_task_starts_again_after_a_load,
    a_task_that_would_be_lost_fails_the_save,
    a_failed_load_starts_nothing,
];

const GUARD: &str = r#"class Guard
    def fire(what): print(what); 0
    def patrol(what): print(what); WAIT yaga::sleep(1); print("back"); 0
    def quit(): w->kill(self); print("gone"); WAIT yaga::sleep(0); print("risen"); 0
    def halt(): self.timer->cancel(); 0
end
let guard = Guard.create("guard")"#;

/// A VM with `guard`, in which a frame lasts a quarter of a second.
struct Game {
    vm: Stage,
    log: Rc<RefCell<Vec<String>>>,
}

impl Game {
    fn new(vm: Stage, text: &str) -> Result<Self> {
        let log = Rc::<RefCell<Vec<_>>>::default();
        let sink = log.clone();
        vm.on_report(move |it| sink.borrow_mut().push(it.text.clone()))?;
        let game = Self { vm, log };
        game.run(&format!("{GUARD}\n{text}"))?;
        Ok(game)
    }

    fn run(&self, text: &str) -> Result<()> {
        self.vm.run(&translate(self.vm.language(), text))
    }

    fn guard(&self) -> Result<Handle<Entity>> {
        self.vm.get("guard")
    }

    /// Each line that is printed, after the number of its frame.
    fn play(&self, frames: u32) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for frame in 1..=frames {
            self.vm.advance(0.25)?;
            lines.extend(self.log.take().iter().map(|it| format!("{frame} {it}")));
        }
        Ok(lines)
    }

    /// Replaces the guard by a copy that has been through a save.
    fn save_and_load(&self) -> Result<()> {
        let bytes = yaga::save(&self.guard()?)?;
        Handle::destroy(&self.guard()?)?;
        let twin: Handle<Entity> = yaga::load(&bytes, &[&self.vm])?;
        self.vm.set("guard", twin)
    }
}

fn a_task_ends_with_its_object(vm: Stage) -> Result<()> {
    let game = Game::new(
        vm,
        r#"def idle(): WAIT yaga::sleep(1); print("unowned"); 0
        yaga::start(idle)
        let task = yaga::start_for(guard, "patrol", "out")
        yaga::start_for(guard, idle)
        yaga::every(0.5, guard, "fire", "shot")"#,
    )?;
    assert_eq!(game.play(2)?, ["1 out", "2 shot"]);
    Handle::destroy(&game.guard()?)?;
    assert!(game.vm.get::<Handle<Task>>("task")?.is_done()?);
    assert_eq!(game.play(9)?, ["3 unowned"]);
    assert_eq!((game.vm.tasks().left, game.vm.tasks().failed), (0, 0));
    Ok(())
}

fn an_object_destroys_itself(vm: Stage) -> Result<()> {
    let game = Game::new(vm, r#"yaga::start_for(guard, "quit")"#)?;
    assert_eq!(game.play(4)?, ["1 gone"]);
    assert_eq!(game.vm.tasks().left, 0);
    Ok(())
}

fn the_host_gives_an_owner(vm: Stage) -> Result<()> {
    let game = Game::new(vm, "def idle(): print(1); WAIT yaga::sleep(1); print(2); 0")?;
    let (idle, guard) = (game.vm.function::<(), ()>("idle")?, game.guard()?);
    let task = idle.start_for(&guard, ())?;
    assert_eq!(game.play(1)?, ["1 1"]);
    Handle::destroy(&guard)?;
    assert!(task.is_done()? && game.play(9)?.is_empty());
    fails(idle.start_for(&guard, ()), &["destroyed"]);
    Ok(())
}

fn a_task_ends_with_its_script(vm: Stage) -> Result<()> {
    let (folder, language) = (Folder::searched(&vm)?, vm.language());
    let door = r#"def creak(): print("creak"); 0
        def swing(name): WAIT yaga::sleep(1); print(name); 0
        yaga::every(0.75, yaga::script(), "creak")"#;
    let file = folder.write("door", translate(language, door))?;
    let game = Game::new(vm, "")?;
    let doors = [
        game.vm.load(&file)?,
        game.vm.load(&file)?,
        game.vm.load(&file)?,
    ];
    for (door, name) in doors.iter().zip(["kept", "unloaded", "dropped"]) {
        door.start("swing", (name.to_owned(),))?;
    }
    assert!(game.play(1)?.is_empty());
    let owners = game.vm.tasks().list().into_iter().map(|it| it.owner);
    assert!(owners.eq(vec![Some(TaskOwner::Script(file)); 6]));
    let [_kept, unloaded, dropped] = doors;
    unloaded.unload();
    drop(dropped);
    assert_eq!(game.play(4)?, ["2 creak", "4 kept"]);
    fails(game.run("yaga::script()"), &["top-level code", "Script"]);
    Ok(())
}

fn tasks_are_listed(vm: Stage) -> Result<()> {
    let game = Game::new(
        vm,
        r#"def idle(): WAIT yaga::sleep(9); 0
        yaga::start(idle)
        yaga::start_for(guard, "patrol", "out")
        yaga::after(5, guard, "fire", "shot")"#,
    )?;
    game.play(1)?;
    let all = game.vm.tasks().list();
    let places: Vec<_> = all.iter().map(|it| (&*it.name, it.line)).collect();
    assert_eq!(
        places,
        [("idle", Some(8)), ("patrol", Some(3)), ("fire", Some(11))]
    );
    let (None, Some(TaskOwner::Object(owner))) = (&all[0].owner, &all[1].owner) else {
        panic!("the owners are wrong: {all:?}");
    };
    assert!(owner.to::<Handle<Entity>>()? == game.guard()?);
    all[1].task.cancel()?;
    assert_eq!(game.vm.tasks().list().len(), 2);
    Ok(())
}

fn timers_call_methods(vm: Stage) -> Result<()> {
    let game = Game::new(
        vm,
        r#"guard.timer = yaga::every(0.6, guard, "fire", "again")
        yaga::after(1, guard, "fire", "once")
        yaga::after(2, guard, "halt")"#,
    )?;
    // A period is counted from when the timer was due, and not from the frame that noticed.
    assert_eq!(game.play(20)?, ["3 again", "4 once", "5 again", "8 again"]);
    assert_eq!(game.vm.tasks().left, 0);
    game.run(r#"yaga::every(0, guard, "fire", "each")"#)?;
    assert_eq!(game.play(2)?, ["1 each", "2 each"]);
    Ok(())
}

fn bad_owners_and_methods(vm: Stage) -> Result<()> {
    let game = Game::new(vm, "")?;
    fails(
        game.run(r#"yaga::after(1, 5, "fire")"#),
        &["owner", "native class"],
    );
    fails(
        game.run(r#"yaga::after(1, guard.pos, "fire")"#),
        &["owner", "native class"],
    );
    fails(
        game.run("yaga::after(1, guard, (| 1 |))"),
        &["method's name"],
    );
    fails(game.run(r#"yaga::every(-1, guard, "fire")"#), &["seconds"]);
    fails(
        game.run("yaga::start_for(guard, (| 1 |))->restart_after_load()"),
        &["method's name"],
    );
    game.run(r#"yaga::every(0, guard, "fyre")"#)?;
    let lines = game.play(3)?;
    assert!(lines.len() == 1 && lines[0].contains("fyre"), "{lines:?}");
    Handle::destroy(&game.guard()?)?;
    fails(game.run(r#"yaga::after(1, guard, "fire")"#), &["destroyed"]);
    Ok(())
}

fn timers_are_saved(vm: Stage) -> Result<()> {
    let game = Game::new(
        vm,
        r#"guard.timer = yaga::every(0.6, guard, "fire", "again")
        yaga::after(1, guard, "fire", game::Vec2(1, 2))
        yaga::after(2, guard, "halt")"#,
    )?;
    let mut lines = Vec::new();
    for frame in 1..=20 {
        game.save_and_load()?;
        lines.extend(
            game.play(1)?
                .iter()
                .map(|it| format!("{frame}{}", &it[1..])),
        );
    }
    assert_eq!(
        lines,
        ["3 again", "4 Vec2(x=1.0, y=2.0)", "5 again", "8 again"]
    );
    Ok(())
}

fn a_task_starts_again_after_a_load(vm: Stage) -> Result<()> {
    let game = Game::new(
        vm,
        r#"yaga::start_for(guard, "patrol", "out")->restart_after_load()"#,
    )?;
    assert_eq!(game.play(2)?, ["1 out"]);
    game.save_and_load()?;
    game.save_and_load()?;
    assert_eq!(game.play(9)?, ["1 out", "5 back"]);
    game.save_and_load()?;
    assert!(game.play(9)?.is_empty());
    Ok(())
}

fn a_task_that_would_be_lost_fails_the_save(vm: Stage) -> Result<()> {
    let game = Game::new(vm, r#"let task = yaga::start_for(guard, "patrol", "out")"#)?;
    game.play(1)?;
    let remedies = [
        "`patrol`",
        ":3",
        "yaga.after",
        "restart_after_load",
        "leave_unsaved",
    ];
    fails(yaga::save(&game.guard()?), &remedies);
    game.run("task->leave_unsaved()")?;
    game.save_and_load()?;
    assert!(game.play(9)?.is_empty());
    game.run(r#"yaga::after(1, guard, "fire", (| 1 |))"#)?;
    fails(yaga::save(&game.guard()?), &["fire()", "cannot save"]);
    Ok(())
}

fn a_failed_load_starts_nothing(vm: Stage) -> Result<()> {
    let game = Game::new(vm, r#"yaga::every(0, guard, "fire", "shot")"#)?;
    let bytes = yaga::save(&game.guard()?)?;
    Handle::destroy(&game.guard()?)?;
    fails(yaga::load::<i32>(&bytes, &[&game.vm]), &["expected"]);
    assert!(game.play(2)?.is_empty());
    Ok(())
}
