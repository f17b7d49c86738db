//! `Vm::reload`. In a file's text, `$V` stands for its version, and a line that ends in
//! ` @23` is in versions 2 and 3 only.

use std::cell::RefCell;
use std::rc::Rc;

use super::playground::game::{Entity, EntityExt, Listener, World};
use yaga::{ErrorKind, Handle, MessageKind, Result};

use super::files::{Folder, answer_of, answering, call, importing};
use super::stage::{Stage, drivers, fails};

drivers![
    only_changed_content,
    through_a_file_source,
    objects_get_new_methods,
    saves_find_the_class,
    instances_in_a_shared_list,
    plain_classes,
    a_new_base_makes_a_new_class,
    scripts_keep_their_variables,
    untouched_settings_follow_the_file,
    handles_follow,
    a_hook_outlives_its_script,
    a_variable_that_holds_a_state,
    modules,
    syntax_error,
    error_half_way,
    one_instance_fails,
    a_file_waits_for_another,
    missing_file,
    from_a_hook,
];

pub fn version(text: &str, number: u32) -> String {
    let lines = text
        .lines()
        .filter_map(|line| match line.rsplit_once(" @") {
            Some((code, only)) if only.parse::<u32>().is_ok() => {
                only.contains(&number.to_string()).then_some(code)
            }
            _ => Some(line),
        });
    let text: Vec<_> = lines.collect();
    text.join("\n").replace("$V", &number.to_string())
}

/// A file that is edited from version to version.
struct Edited<'a> {
    vm: &'a Stage,
    folder: Folder,
    text: &'a str,
}

impl<'a> Edited<'a> {
    fn new(vm: &'a Stage, text: &'a str) -> Result<(Self, std::path::PathBuf)> {
        let folder = Folder::searched(vm)?;
        let file = folder.write("edited", version(text, 1))?;
        Ok((Self { vm, folder, text }, file))
    }

    fn save(&self, number: u32) -> Result<std::path::PathBuf> {
        self.folder.write("edited", version(self.text, number))
    }

    #[track_caller]
    fn reload(&self, number: u32) -> Result<()> {
        let (file, done) = (self.save(number)?, self.vm.reload()?);
        assert!(done.errors.is_empty(), "{:?}", done.errors);
        assert_eq!(done.files, [file]);
        Ok(())
    }

    /// The one error of a reload, which must also have been reported.
    fn refuse(&self, number: u32) -> Result<yaga::Error> {
        let (sender, heard) = std::sync::mpsc::channel();
        self.vm
            .on_report(move |it| _ = sender.send((it.kind, it.line)))?;
        let (file, mut done) = (self.save(number)?, self.vm.reload()?);
        assert_eq!((done.files.len(), done.errors.len()), (0, 1));
        assert!(self.vm.reload()?.errors.is_empty());
        let error = done.errors.remove(0);
        assert_eq!(error.file(), file.to_str());
        let heard: Vec<_> = heard.try_iter().collect();
        assert_eq!(heard, [(MessageKind::Error, error.line())]);
        Ok(error)
    }
}

fn only_changed_content(vm: Stage) -> Result<()> {
    let (edited, file) = Edited::new(&vm, "e.hp = e.hp + $V;")?;
    vm.run_file(&file)?;
    let time = file.metadata()?.modified()?;
    edited.save(1)?;
    assert!(vm.reload()?.files.is_empty());
    // The same length and the same time.
    edited.save(2)?;
    std::fs::File::options()
        .write(true)
        .open(&file)?
        .set_modified(time)?;
    assert_eq!(vm.reload()?.files, [file]);
    assert!(vm.reload()?.files.is_empty());
    assert_eq!(vm.entity()?.borrow()?.hp, 13);
    Ok(())
}

fn a_hook_outlives_its_script(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "function hook() return $V end",
        "def hook(): return $V",
        "fn hook() { $V }",
    );
    let (edited, file) = Edited::new(&vm, text)?;
    let hook = vm.load(file)?.function::<(), i32>("hook")?.unwrap().clone();
    vm.collect()?;
    edited.reload(2)?;
    assert_eq!(hook.call(())?, 2);
    Ok(())
}

fn through_a_file_source(vm: Stage) -> Result<()> {
    let text = Rc::new(RefCell::new(answering(&vm, "\"old\"")));
    let (pak, name) = (
        Rc::clone(&text),
        format!("util.{}", vm.language().extension()),
    );
    vm.set_file_source(move |path| match path == name {
        true => Ok(pak.borrow().clone().into()),
        false => Err(std::io::ErrorKind::NotFound.into()),
    });
    assert_eq!(answer_of(&vm, "util")?, "old");
    text.replace(answering(&vm, "\"new\""));
    assert_eq!(vm.reload()?.files.len(), 1);
    assert_eq!(answer_of(&vm, "util")?, "new");
    Ok(())
}

fn objects_get_new_methods(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "Elf = Entity:extend('Elf')
function Elf:draw() return 'elf' end @1
function Elf:draw() return Entity.draw(self) .. self.mood .. $V end @23
function Elf:armor() return 9 end @1
function Elf:sing() return $V end @23
elf = Elf('x'); elf.mood = 'calm'
late = Elf('y'); late.mood = '' @23",
        "class Elf(Entity):
    def draw(self): return 'elf' @1
    def draw(self): return super().draw() + self.mood + '$V' @23
    def armor(self): return 9 @1
    def sing(self): return $V @23
elf = Elf('x'); elf.mood = 'calm'
late = Elf('y'); late.mood = '' @23",
        "let Elf = game::Entity::extend(\"Elf\", #{
    draw: || \"elf\", armor: || 9, @1
    draw: || this.base.draw() + this.mood + $V, sing: || $V, @23
});
let elf = Elf.create(\"x\"); elf.mood = \"calm\";
let late = Elf.create(\"y\"); late.mood = \"\"; @23",
    );
    let (edited, file) = Edited::new(&vm, text)?;
    vm.run_file(file)?;
    vm.run(vm.pick(
        "Old, Lord = Elf, Elf:extend('Lord')\nfunction Elf:bow() return 1 end\nlord = Lord('z'); lord.mood = 'proud'; elf.mood = 'glad'",
        "Old = Elf\nclass Lord(Elf): pass\nElf.bow = lambda self: 1\nlord = Lord('z'); lord.mood = 'proud'; elf.mood = 'glad'",
        "let Old = Elf; let Lord = Elf.extend(\"Lord\"); Elf.bow = || 1;\nlet lord = Lord.create(\"z\"); lord.mood = \"proud\"; elf.mood = \"glad\";",
    ))?;
    let (elf, lord): (Handle<Entity>, Handle<Entity>) = (vm.get("elf")?, vm.get("lord")?);
    assert_eq!((&*lord.draw()?, lord.armor()?), ("elf", 9));
    for number in [2, 3] {
        edited.reload(number)?;
        assert_eq!(vm.get::<Handle<Entity>>("elf")?, elf);
        let native = |it: &Handle<Entity>| it.borrow().map(|it| Entity::draw(&it));
        assert_eq!(elf.draw()?, format!("{}glad{number}", native(&elf)?));
        assert_eq!(lord.draw()?, format!("{}proud{number}", native(&lord)?));
        assert_eq!(lord.armor()?, vm.entity()?.armor()?);
        let sum = vm.pick(
            "late:sing() + lord:bow()",
            "late.sing() + lord.bow()",
            "late.sing() + lord.bow()",
        );
        assert_eq!(vm.eval::<u32>(sum)?, number + 1);
        assert!(vm.eval::<bool>(vm.pick(
            "Old == Elf and yaga.is_a(late, Old) and yaga.is_a(lord, Elf)",
            "Old is Elf and isinstance(late, Old) and isinstance(lord, Elf)",
            "yaga::is_a(late, Old) && yaga::is_a(lord, Elf)",
        ))?);
    }
    Ok(())
}

fn saves_find_the_class(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "Elf = Entity:extend('Elf')\nfunction Elf:draw() return '$V' end\nelf = Elf('x')",
        "class Elf(Entity):\n    def draw(self): return '$V'\nelf = Elf('x')",
        "let Elf = game::Entity::extend(\"Elf\", #{ draw: || \"$V\" });\nlet elf = Elf.create(\"x\");",
    );
    let (edited, file) = Edited::new(&vm, text)?;
    let script = vm.load(file)?;
    let elf: Handle<Entity> = script.get("elf")?;
    let before = yaga::save(&elf)?;
    edited.reload(2)?;
    for bytes in [before, yaga::save(&elf)?] {
        assert_eq!(yaga::load::<Handle<Entity>>(&bytes, &[&vm])?.draw()?, "2");
    }
    Ok(())
}

fn instances_in_a_shared_list(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "local hooks, calls = hooks, 0\nfunction bump() calls = calls + $V; return calls end\nfunction size() return #hooks end\nhooks[#hooks + 1] = bump @1",
        "calls = 0\ndef bump(): global calls; calls += $V; return calls\nhooks.append(bump) @1",
        "let calls = 0;\nfn bump() { calls += $V; calls }\nhooks.push(bump); @1",
    );
    vm.run(vm.pick("hooks = {}", "hooks = []", "let hooks = [];"))?;
    let (edited, file) = Edited::new(&vm, text)?;
    let scripts = [vm.load(&file)?, vm.load(&file)?, vm.load(&file)?];
    for (script, calls) in scripts.iter().zip(1..) {
        (0..calls).try_for_each(|_| call::<()>(script, "bump"))?;
    }
    edited.reload(2)?;
    let hooks: Vec<yaga::Object> = vm.get("hooks")?;
    let calls: Result<Vec<i32>> = hooks.iter().map(|it| it.call(())).collect();
    assert_eq!(calls?, [3, 4, 5]);
    assert_eq!(call::<i32>(&scripts[1], "bump")?, 6);
    Ok(())
}

fn plain_classes(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "local Bag = {}
Bag.__index = Bag
function Bag:weigh() return self.load * $V end
function Bag:old() end @1
function make() return setmetatable({ load = 1 }, Bag) end
bag = make()
late = make() @23",
        "import dataclasses
@dataclasses.dataclass
class Bag:
    load: int = 1
    def weigh(self): return self.load * self.factor
    @property
    def factor(self): return $V
    def old(self): pass @1
def make(): return Bag()
bag = make()
late = make() @23",
        "let Bag = #{ load: 1,
    weigh: || this.load * $V,
    old: || (), @1
};
let make = || Bag;
let bag = Bag;
let late = Bag; @23",
    );
    let (edited, file) = Edited::new(&vm, text)?;
    vm.run_file(file)?;
    vm.run(vm.pick(
        "bag.load = 5; w.kept = make(); w.kept.load = 7",
        "bag.load = 5; w.kept = make(); w.kept.load = 7",
        "bag.load = 5; w.kept = make.call(); w.kept.load = 7;",
    ))?;
    for number in [2, 3] {
        edited.reload(number)?;
        let sum =
            "bag:weigh() + w.kept:weigh() + late:weigh()".replace(':', vm.pick(":", ".", "."));
        assert_eq!(vm.eval::<u32>(&sum)?, 13 * number);
        let is_gone = vm.pick(
            "bag.old == nil",
            "not hasattr(bag, 'old')",
            "\"old\" !in bag",
        );
        assert!(vm.eval::<bool>(is_gone)?);
    }
    Ok(())
}

fn a_new_base_makes_a_new_class(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "Elf = Entity:extend('Elf') @1\nElf = Orc:extend('Elf') @2\nfunction Elf:draw() return '$V' end",
        "class Elf(Entity): @1\nclass Elf(Orc): @2\n    def draw(self): return '$V'",
        "let Elf = game::Entity::extend( @1\nlet Elf = Orc.extend( @2\n\"Elf\", #{ draw: || \"$V\" });",
    );
    let (edited, file) = Edited::new(&vm, text)?;
    vm.run_file(file)?;
    let make =
        |arg| vm.eval::<Handle<Entity>>(&format!("Elf{}({arg})", vm.pick("", "", ".create")));
    let old = make("\"x\"")?;
    edited.reload(2)?;
    assert_eq!([old.draw()?, make("3")?.draw()?], ["2", "2"]);
    vm.set("old", old)?;
    assert!(!vm.eval::<bool>(vm.pick(
        "yaga.is_a(old, Elf)",
        "isinstance(old, Elf)",
        "yaga::is_a(old, Elf)"
    ))?);
    Ok(())
}

fn counter(vm: &Stage) -> &'static str {
    vm.pick(
        "angle, log = $V - 1, {}
local ticks, hidden = 0, 0
extra = 5 @23
local fresh = 7 @23
function on_update() angle = angle + $V; ticks = ticks + 1; log[#log + 1] = $V end
function count() return ticks end
function on_old() hidden = hidden + 4 end @1
function on_new() return hidden + fresh end @23",
        "angle, log = $V - 1, []
ticks, hidden = 0, 0
extra, fresh = 5, 7 @23
def on_update(): global angle, ticks; angle += $V; ticks += 1; log.append($V)
def count(): return ticks
def on_old(): global hidden; hidden += 4 @1
def on_new(): return hidden + fresh @23",
        "let angle = $V - 1; let log = [];
let ticks = 0; let hidden = 0;
let extra = 5; let fresh = 7; @23
fn on_update() { angle += $V; ticks += 1; log.push($V); }
fn count() { ticks }
fn on_old() { hidden += 4; } @1
fn on_new() { hidden + fresh } @23",
    )
}

fn scripts_keep_their_variables(vm: Stage) -> Result<()> {
    let (edited, file) = Edited::new(&vm, counter(&vm))?;
    let (busy, idle) = (vm.load(&file)?, vm.load(&file)?);
    for hook in ["on_update", "on_update", "on_old"] {
        call::<()>(&busy, hook)?;
    }
    call::<()>(&idle, "on_update")?;
    busy.set("owner", 9)?;
    for number in [2, 3] {
        edited.reload(number)?;
        call::<()>(&busy, "on_update")?;
    }
    assert_eq!((busy.get("angle")?, call(&busy, "count")?), (7, 4));
    assert_eq!(busy.get::<Vec<i32>>("log")?, [1, 1, 2, 3]);
    assert_eq!((busy.get("extra")?, busy.get("owner")?), (5, 9));
    assert_eq!((call(&busy, "on_new")?, call(&idle, "on_new")?), (11, 7));
    assert_eq!((idle.get("angle")?, call(&idle, "count")?), (1, 1));
    assert!(busy.function::<(), ()>("on_old")?.is_none());
    assert_eq!(vm.load(&file)?.get::<i32>("angle")?, 2);
    Ok(())
}

fn untouched_settings_follow_the_file(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "local damage = $V\nspeed, waves, score, bag = $V, { $V }, $V, { $V }\nfunction hit() return damage end",
        "damage = $V\nspeed, waves, score, bag = $V, [$V], $V, [$V]\ndef hit(): return damage",
        "const DAMAGE = $V;\nlet speed = $V; let waves = [$V]; let score = $V; let bag = [$V];\nfn hit() { global::DAMAGE }",
    );
    let (edited, file) = Edited::new(&vm, text)?;
    vm.run_file(file)?;
    vm.run(vm.pick(
        "score = 50; bag[1] = nil",
        "score = 50; bag.pop()",
        "score = 50; bag.pop();",
    ))?;
    for number in [2, 3] {
        edited.reload(number)?;
        assert_eq!((vm.get("speed")?, vm.eval("hit()")?), (number, number));
        assert_eq!(vm.get::<Vec<u32>>("waves")?, [number]);
        assert_eq!((vm.get("score")?, vm.get::<Vec<u32>>("bag")?), (50, vec![]));
    }
    Ok(())
}

fn handles_follow(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "function answer() return $V end\nlocal calls = 0\ngreet = function(who) calls = calls + 1; who.hp = calls * $V end",
        "def answer(): return $V\ncalls = []\ngreet = lambda who: [calls.append(1), setattr(who, 'hp', len(calls) * $V)]",
        "fn answer() { $V }\nlet calls = 0;\nlet greet = |who| { calls += 1; who.hp = calls * $V; };",
    );
    let (edited, file) = Edited::new(&vm, text)?;
    vm.run_file(&file)?;
    let script = vm.load(&file)?;
    let global = vm.function::<(), i32>("answer")?;
    let hook = script.function::<(), i32>("answer")?.unwrap();
    let listener: Listener = script.get("greet")?;
    vm.run("w.on_added = greet;")?;
    let (entity, world) = (vm.entity()?, vm.world()?);
    for number in 1..=3_i32 {
        if number > 1 {
            edited.reload(number.cast_unsigned())?;
        }
        assert_eq!((global.call(())?, hook.call(())?), (number, number));
        World::add(&world, &entity)?;
        assert_eq!(
            std::mem::take(&mut entity.borrow_mut()?.hp),
            number * number
        );
        listener.call(&entity)?;
        assert_eq!(entity.borrow()?.hp, number * number);
    }
    Ok(())
}

fn a_variable_that_holds_a_state(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "function idle() return 'idle$V' end function chase() return 'chase$V' end
state = idle @12
state = chase @3
function alarm() state = chase end function think() return state() end",
        "def idle(): return 'idle$V'\ndef chase(): return 'chase$V'
state = idle @12
state = chase @3
def alarm(): global state; state = chase\ndef think(): return state()",
        "fn idle() { \"idle$V\" } fn chase() { \"chase$V\" }
let state = idle; @12
let state = chase; @3
fn alarm() { state = chase; } fn think() { state.call() }",
    );
    let (edited, file) = Edited::new(&vm, text)?;
    let (calm, alarmed) = (vm.load(&file)?, vm.load(&file)?);
    let idle = calm.function::<(), String>("idle")?.unwrap();
    call::<()>(&alarmed, "alarm")?;
    let thoughts = || [&calm, &alarmed].map(|it| call::<String>(it, "think").unwrap());
    edited.reload(2)?;
    assert_eq!(thoughts(), ["idle2", "chase2"]);
    edited.reload(3)?;
    assert_eq!(thoughts(), ["chase3", "chase3"]);
    assert_eq!(idle.call(())?, "idle3");
    Ok(())
}

fn modules(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "local M, calls = { speed = $V }, 0
function M.next() calls = calls + 1; return calls * $V end
function M.old() end @1
M.Elf = Entity:extend('Elf')
function M.Elf:draw() return '$V' end
return M",
        "import game
speed, calls = $V, 0
def next(): global calls; calls += 1; return calls * $V
def old(): pass @1
class Elf(game.Entity):
    def draw(self): return '$V'",
        "export let speed = $V; let calls = 0;
export let next = || { calls += 1; calls * $V };
fn old() {} @1
export let Elf = game::Entity::extend(\"Elf\", #{ draw: || \"$V\" });",
    );
    let (edited, _) = Edited::new(&vm, text)?;
    let user = vm.pick(
        "local next = lib.next\nfunction sum() return next() + lib.speed end function old() lib.old() end\nreturn lib.Elf('x')",
        "from edited import next\ndef sum(): return next() + lib.speed\ndef old(): lib.old()\nlib.Elf('x')",
        "let next = lib::next;\nfn sum() { next.call() + lib::speed } fn old() { lib::old() }\nlib::Elf.create(\"x\")",
    );
    let user = vm.load(
        edited
            .folder
            .write("user", importing(&vm, "edited") + user)?,
    )?;
    let elf: Handle<Entity> = user.result()?;
    assert_eq!(call::<u32>(&user, "sum")?, 2);
    call::<()>(&user, "old")?;
    for number in [2, 3] {
        edited.reload(number)?;
        assert_eq!(call::<u32>(&user, "sum")?, number * number + number);
        assert_eq!(elf.draw()?, number.to_string());
    }
    fails(call::<()>(&user, "old"), &["old"]);
    Ok(())
}

fn syntax_error(vm: Stage) -> Result<()> {
    let text = format!("x = = 1 @2\n{}", counter(&vm));
    let (edited, file) = Edited::new(&vm, &text)?;
    let script = vm.load(&file)?;
    let error = edited.refuse(2)?;
    assert_eq!((error.kind(), error.line()), (ErrorKind::Syntax, Some(1)));
    for script in [&script, &vm.load(&file)?] {
        call::<()>(script, "on_update")?;
        assert_eq!(script.get::<Vec<i32>>("log")?, [1]);
    }
    edited.reload(3)?;
    assert_eq!(call::<i32>(&script, "count")?, 1);
    Ok(())
}

fn error_half_way(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "speed = $V
function answer() return $V end
Elf = Entity:extend('Elf')
function Elf:draw() return '$V' end
function Elf:armor() return 9 end function added() end extra = 1 @2
e.hp = 'x' @2
elf = Elf('x')",
        "speed = $V
def answer(): return $V
class Elf(Entity):
    def draw(self): return '$V'
    def armor(self): return 9 @2
def added(): pass @2
extra = 1; e.hp = 'x' @2
elf = Elf('x')",
        "let speed = $V;
fn answer() { $V }
let Elf = game::Entity::extend(\"Elf\", #{ draw: || \"$V\" });
Elf.armor = || 9; fn added() {} let extra = 1; @2
e.hp = \"x\"; @2
let elf = Elf.create(\"x\");",
    );
    let (edited, file) = Edited::new(&vm, text)?;
    vm.run_file(file)?;
    let elf: Handle<Entity> = vm.get("elf")?;
    let answer = vm.function::<(), u32>("answer")?;
    let runs = |number: u32| {
        assert_eq!(
            [vm.get("speed")?, vm.eval("answer()")?, answer.call(())?],
            [number; 3]
        );
        assert_eq!(
            (elf.draw()?, elf.armor()?),
            (number.to_string(), vm.entity()?.armor()?)
        );
        assert_eq!(vm.get::<Option<i32>>("extra")?, None);
        fails(vm.function::<(), ()>("added"), &["added"]);
        Ok(())
    };
    assert!(edited.refuse(2)?.to_string().contains("Entity.hp"));
    runs(1)?;
    edited.reload(3)?;
    runs(3)
}

fn one_instance_fails(vm: Stage) -> Result<()> {
    let text = format!("{}\ne.hp = health; @2", counter(&vm));
    let (edited, file) = Edited::new(&vm, &text)?;
    let scripts = [vm.load(&file)?, vm.load(&file)?];
    scripts[0].set("health", 5)?;
    scripts[1].set("health", "x".to_owned())?;
    edited.refuse(2)?;
    for script in &scripts {
        call::<()>(script, "on_update")?;
        assert_eq!(script.get::<i32>("angle")?, 1);
        assert!(script.function::<(), ()>("on_new")?.is_none());
    }
    Ok(())
}

/// A file that failed for want of another's new version is tried again once that is saved.
fn a_file_waits_for_another(vm: Stage) -> Result<()> {
    let use_it = vm.pick(
        "e.hp = lib.answer() @2",
        "e.hp = lib.answer() @2",
        "e.hp = lib::answer(); @2",
    );
    let text = importing(&vm, "util") + use_it;
    let (edited, file) = Edited::new(&vm, &text)?;
    let util = edited.folder.write("util", answering(&vm, "\"x\""))?;
    vm.run_file(&file)?;
    edited.refuse(2)?;
    edited.folder.write("util", answering(&vm, "4"))?;
    assert_eq!(vm.reload()?.files, [util, file]);
    assert_eq!(vm.entity()?.borrow()?.hp, 4);
    Ok(())
}

fn missing_file(vm: Stage) -> Result<()> {
    let (edited, file) = Edited::new(&vm, counter(&vm))?;
    let script = vm.load(&file)?;
    vm.on_report(|_| ())?;
    std::fs::remove_file(&file)?;
    assert!(vm.reload()?.errors[0].to_string().contains("no such file"));
    assert!(vm.reload()?.errors.is_empty());
    call::<()>(&script, "on_update")?;
    edited.reload(2)?;
    assert_eq!(script.get::<i32>("angle")?, 1);
    Ok(())
}

fn from_a_hook(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "function answer() return $V end\nfunction on_key() engine(e) end\nengine(e) @3",
        "def answer(): return $V\ndef on_key(): engine(e)\nengine(e) @3",
        "fn answer() { $V }\nfn on_key() { engine.call(e); }\nengine.call(e); @3",
    );
    let vm = Rc::new(vm);
    let weak = Rc::downgrade(&vm);
    vm.set(
        "engine",
        Listener::new(move |_| weak.upgrade().unwrap().reload().map(drop)),
    )?;
    let (edited, file) = Edited::new(&vm, text)?;
    let script = vm.load(file)?;
    edited.save(2)?;
    call::<()>(&script, "on_key")?;
    assert_eq!(call::<i32>(&script, "answer")?, 2);
    assert!(edited.refuse(3)?.to_string().contains("during a reload"));
    Ok(())
}
