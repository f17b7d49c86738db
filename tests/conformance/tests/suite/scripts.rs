//! `Script`: one file, many instances.

use std::cell::RefCell;
use std::rc::Rc;

use super::playground::game::{Entity, EntityExt, Listener, World};
use yaga::{ErrorKind, Handle, Result, Script};

use super::files::{Folder, call};
use super::stage::{Stage, drivers, fails};

drivers![
    a_thousand_doors,
    compiled_once,
    two_files_do_not_collide,
    missing_hook,
    reads_fall_back_to_the_vm,
    sees_an_api_in_the_globals,
    result,
    containers_change_in_place,
    callbacks_keep_their_instance,
    classes_outlive_their_script,
    dropping_frees_the_state,
    hooks_reenter,
    loading_during_a_run,
    errors_name_the_file,
    outliving_the_vm,
];

fn door(vm: &Stage) -> &'static str {
    vm.pick(
        "angle, speed = 0, 1
local ticks = 0
local function step(dt) return speed * dt end
function on_update(dt) angle = angle + step(dt); ticks = ticks + 1 end
function tick_count() return ticks end",
        "angle, speed, ticks = 0, 1, 0
def step(dt): return speed * dt
def on_update(dt):
    global angle, ticks
    angle += step(dt)
    ticks += 1
def tick_count(): return ticks",
        "let angle = 0; let speed = 1; let ticks = 0;
fn step(dt) { speed * dt }
fn on_update(dt) { angle += step(dt); ticks += 1; }
fn tick_count() { ticks }",
    )
}

fn a_thousand_doors(vm: Stage) -> Result<()> {
    let file = Folder::new(&vm)?.write("door", door(&vm))?;
    let doors: Vec<_> = (0..1000).map(|_| vm.load(&file)).collect::<Result<_>>()?;
    for (number, door) in (0..).zip(&doors) {
        door.set("speed", number)?;
        let hook = door.function::<(i32,), ()>("on_update")?.unwrap();
        (0..number % 3).try_for_each(|_| hook.call((2,)))?;
    }
    for (number, door) in (0..).zip(&doors) {
        assert_eq!(door.get::<i32>("angle")?, number * 2 * (number % 3));
        assert_eq!(call::<i32>(door, "tick_count")?, number % 3);
    }
    assert_eq!(vm.get::<Option<i32>>("angle")?, None);
    Ok(())
}

/// Lua and Python show the address of a constant in the code. Rhai counts the tokens that it parses.
fn compiled_once(vm: Stage) -> Result<()> {
    #[cfg(feature = "rhai")]
    let tokens = std::sync::Arc::new(std::sync::atomic::AtomicU32::new(0));
    #[cfg(feature = "rhai")]
    if vm.language() == yaga::Language::Rhai {
        let seen = std::sync::Arc::clone(&tokens);
        vm.with_rhai(|engine| {
            #[expect(deprecated, reason = "Rhai marks its volatile API so")]
            engine.on_parse_token(move |token, _, _| {
                seen.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
                token
            });
            engine.register_fn("tokens", move || format!("{tokens:?}"));
        })?;
    }
    let text = vm.pick(
        "function mark() return ('%p'):format('a string so long that Lua does not intern it at all') end",
        "def mark(): return str(id(mark.__code__))",
        "fn mark() { tokens() }",
    );
    let folder = Folder::searched(&vm)?;
    let (file, copy) = (folder.write("door", text)?, folder.write("copy", text)?);
    let first = vm.load(&file)?;
    let mark = call::<String>(&first, "mark")?;
    for path in [file.clone(), folder.name("door").into(), file] {
        assert_eq!(call::<String>(&vm.load(path)?, "mark")?, mark);
    }
    assert_ne!(call::<String>(&vm.load(copy)?, "mark")?, mark);
    Ok(())
}

fn two_files_do_not_collide(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "function kind() return 'KIND' end function on_update() return kind() .. common() end",
        "def kind(): return 'KIND'\ndef on_update(): return kind() + common()",
        "fn kind() { \"KIND\" } fn on_update() { kind() + common() }",
    );
    vm.run(&text.replace("KIND", "vm"))?;
    vm.run(vm.pick(
        "function common() return kind() end",
        "def common(): return kind()",
        "fn common() { kind() }",
    ))?;
    let folder = Folder::new(&vm)?;
    let door = vm.load(folder.write("door", text.replace("KIND", "door"))?)?;
    let lamp = vm.load(folder.write("lamp", text.replace("KIND", "lamp"))?)?;
    for _ in 0..2 {
        assert_eq!(call::<String>(&door, "on_update")?, "doorvm");
        assert_eq!(call::<String>(&lamp, "on_update")?, "lampvm");
        assert_eq!(vm.eval::<String>("on_update()")?, "vmvm");
    }
    Ok(())
}

fn missing_hook(vm: Stage) -> Result<()> {
    let script = vm.load(Folder::new(&vm)?.write("door", door(&vm))?)?;
    assert!(script.function::<(), ()>("on_open")?.is_none());
    // The prelude's function is no hook of this file.
    assert!(script.function::<(), ()>("eq")?.is_none());
    fails(
        script.function::<(), ()>("angle"),
        &["door", "angle", "expected a function"],
    );
    assert_eq!(script.get::<Option<i32>>("absent")?, None);
    fails(script.get::<i32>("absent"), &["door", "`absent`"]);
    Ok(())
}

fn reads_fall_back_to_the_vm(vm: Stage) -> Result<()> {
    vm.set("gravity", 10)?;
    vm.set("score", 1)?;
    let text = vm.pick(
        "function weigh() return e.hp * gravity end function win() score = score + 1 end",
        "def weigh(): return e.hp * gravity\ndef win():\n global score\n score += 1",
        "fn weigh() { e.hp * gravity } fn win() { score += 1; }",
    );
    let script = vm.load(Folder::new(&vm)?.write("scale", text)?)?;
    assert_eq!(call::<i32>(&script, "weigh")?, 100);
    vm.set("gravity", 2)?;
    assert_eq!(call::<i32>(&script, "weigh")?, 20);
    assert_eq!(script.get::<i32>("gravity")?, 2);
    script.set("gravity", 3)?;
    call::<()>(&script, "win")?;
    assert_eq!(call::<i32>(&script, "weigh")?, 30);
    assert_eq!((script.get("score")?, vm.get("score")?), (2, 1));
    assert_eq!(vm.get::<i32>("gravity")?, 2);
    Ok(())
}

fn sees_an_api_in_the_globals(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "left = MAX_HP\nfunction hit() left = subber(left, (function() return MAX_HP // 10 end)()) end",
        "left = MAX_HP\ndef hit():\n global left\n left = subber(left, (lambda: MAX_HP // 10)())",
        "let left = MAX_HP;\nfn hit() { let tenth = || MAX_HP / 10; left = subber(left, tenth.call()); }",
    );
    let (language, file) = (vm.language(), Folder::new(&vm)?.write("target", text)?);
    drop(vm);
    let vm = yaga::Vm::new(language)?;
    vm.install(super::playground::game::module().global())?;
    let script = vm.load(file)?;
    call::<()>(&script, "hit")?;
    assert_eq!(script.get::<i32>("left")?, 90);
    Ok(())
}

fn result(vm: Stage) -> Result<()> {
    let folder = Folder::new(&vm)?;
    let text = vm.pick("x = 6\nreturn x * 7", "x = 6\nx * 7", "let x = 6;\nx * 7");
    let script = vm.load(folder.write("sum", text)?)?;
    assert_eq!(script.result::<i32>()?, 42);
    fails(script.result::<String>(), &["sum", "result", "string"]);
    for text in [door(&vm), ""] {
        let script = vm.load(folder.write(&format!("none{}", text.len()), text)?)?;
        assert_eq!(script.result::<Option<i32>>()?, None);
    }
    Ok(())
}

fn containers_change_in_place(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "keys, ENOUGH = {}, 3\nfunction add() keys[#keys + 1] = 1; table.insert(keys, 2); keys[1] = ENOUGH end",
        "keys, ENOUGH = [], 3\ndef add(): keys.append(1); list.append(keys, 2); keys[0] = ENOUGH",
        "let keys = []; const ENOUGH = 3;\nfn add() { keys.push(1); push(keys, 2); keys[0] = ENOUGH; }",
    );
    let file = Folder::new(&vm)?.write("ring", text)?;
    let (ring, other) = (vm.load(&file)?, vm.load(&file)?);
    call::<()>(&ring, "add")?;
    assert_eq!(ring.get::<Vec<i32>>("keys")?, [3, 2]);
    assert!(other.get::<Vec<i32>>("keys")?.is_empty());
    Ok(())
}

fn callbacks_keep_their_instance(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "seen = 0
function note(who) seen = seen + 1 end
named, inline = World(), World()
named.on_added = note
inline.on_added = function(who) note(who); note(who) end
function doubled() return seen * 2 end",
        "seen = 0
def note(who):
    global seen
    seen += 1
named, inline = World(), World()
named.on_added = note
inline.on_added = lambda who: [note(who), note(who)]
def doubled(): return seen * 2",
        "let seen = 0;
fn note(who) { seen += 1; }
let named = game::World(); let inline = game::World();
named.on_added = note;
inline.on_added = |who| { note(who); Fn(\"note\").call(who); };
fn doubled() { [1, 1].map(|it| it * seen).reduce(|sum, it| sum + it, 0) }",
    );
    let file = Folder::new(&vm)?.write("bell", text)?;
    let (first, second) = (vm.load(&file)?, vm.load(&file)?);
    World::add(&first.get("named")?, &vm.entity()?)?;
    World::add(&second.get("inline")?, &vm.entity()?)?;
    assert_eq!((first.get("seen")?, second.get("seen")?), (1, 2));
    assert_eq!(call::<i32>(&second, "doubled")?, 4);
    Ok(())
}

fn classes_outlive_their_script(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "word = 'elf'\nElf = Entity:extend('Elf')\nfunction Elf:draw() return word end\nreturn Elf('x')",
        "word = 'elf'\nclass Elf(Entity):\n    def draw(self): return word\nElf('x')",
        "let word = \"elf\"; fn say() { word }\nlet Elf = game::Entity::extend(\"Elf\", #{ draw: || say() });\nElf.create(\"x\")",
    );
    let elf: Handle<Entity> = vm.load(Folder::new(&vm)?.write("elf", text)?)?.result()?;
    vm.collect()?;
    assert_eq!(elf.draw()?, "elf");
    Ok(())
}

fn dropping_frees_the_state(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "held = Entity('x')\nfunction hp() return held.hp end\nagain = function() return hp() end",
        "held = Entity('x')\ndef hp(): return held.hp\nagain = lambda: hp()",
        "let held = game::Entity(\"x\");\nfn hp() { held.hp }\nlet again = || hp();",
    );
    let (file, before) = (Folder::new(&vm)?.write("a", text)?, Entity::live_count());
    let (first, second) = (vm.load(&file)?, vm.load(&file)?);
    let hook = second.function::<(), i32>("again")?.unwrap();
    drop((first, second));
    vm.collect()?;
    assert_eq!((Entity::live_count(), hook.call(())?), (before + 1, 10));
    drop(hook);
    vm.collect()?;
    assert_eq!(Entity::live_count(), before);
    Ok(())
}

/// Gives scripts `engine`, a Rust function that can use the VM.
fn with_engine(vm: Stage, body: impl Fn(&Stage) -> Result<()> + 'static) -> Result<Rc<Stage>> {
    let vm = Rc::new(vm);
    let weak = Rc::downgrade(&vm);
    vm.set(
        "engine",
        Listener::new(move |_| body(&weak.upgrade().unwrap())),
    )?;
    Ok(vm)
}

/// Each hook calls the engine, which loads one more instance and calls its hook, and the first's.
fn hooks_reenter(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "calls = 0\nfunction count() calls = calls + 1 end\nfunction on_use() count(); engine(e); count() end",
        "calls = 0\ndef count():\n global calls\n calls += 1\ndef on_use(): count(); engine(e); count()",
        "let calls = 0;\nfn count() { calls += 1; }\nfn on_use() { count(); engine.call(e); count(); }",
    );
    let file = Folder::new(&vm)?.write("switch", text)?;
    let scripts = Rc::new(RefCell::new(vec![Rc::new(vm.load(&file)?)]));
    let all = Rc::downgrade(&scripts);
    let _vm = with_engine(vm, move |vm| {
        let all = all.upgrade().unwrap();
        let (first, count) = (Rc::clone(&all.borrow()[0]), all.borrow().len());
        call::<()>(&first, "count")?;
        if count == 3 {
            return Ok(());
        }
        let next = Rc::new(vm.load(&file)?);
        all.borrow_mut().push(Rc::clone(&next));
        call(&next, "on_use")
    })?;
    let first = Rc::clone(&scripts.borrow()[0]);
    call::<()>(&first, "on_use")?;
    let calls: Result<Vec<i32>> = scripts.take().iter().map(|it| it.get("calls")).collect();
    assert_eq!(calls?, [5, 2, 2]);
    Ok(())
}

fn loading_during_a_run(vm: Stage) -> Result<()> {
    let text = vm.pick(
        "return function() return level * 10 end",
        "lambda: level * 10",
        "fn ten(n) { n * 10 } || ten(level)",
    );
    let file = Folder::new(&vm)?.write("door", text)?;
    let vm = with_engine(vm, move |vm| {
        assert_eq!(vm.get::<i32>("level")?, 3);
        vm.set("made", vm.load(&file)?.result::<yaga::Object>()?)?;
        vm.run("level = level + 1;")
    })?;
    vm.run(vm.pick(
        "level, made = 3, nil\nengine(e)\neq(level, 4); eq(made(), 40)",
        "level, made = 3, None\nengine(e)\neq(level, 4); eq(made(), 40)",
        "let level = 3; let made = ();\nengine.call(e);\neq(level, 4); eq(made.call(), 40);",
    ))
}

fn errors_name_the_file(vm: Stage) -> Result<()> {
    let folder = Folder::new(&vm)?;
    let text = vm.pick(
        "\nfunction on_hit()\n e.hp = 'x' end",
        "\ndef on_hit():\n e.hp = 'x'",
        "\nfn on_hit() {\n e.hp = \"x\"; }",
    );
    let file = folder.write("hook", text)?;
    let error = fails(call::<()>(&vm.load(&file)?, "on_hit"), &["Entity.hp"]);
    assert_eq!((error.file(), error.line()), (file.to_str(), Some(3)));
    assert!(error.traceback().unwrap().contains(&folder.name("hook")));

    let file = folder.write("broken", "\nx = = 1")?;
    let error = fails(vm.load(&file), &[]);
    assert_eq!(
        (error.kind(), error.file(), error.line()),
        (ErrorKind::Syntax, file.to_str(), Some(2))
    );
    fails(
        vm.load(folder.write("fails", "\ne.hp = 0.5;")?),
        &[":2", "hp"],
    );
    fails(vm.load("absent door"), &["absent door", "no such file"]);
    Ok(())
}

fn outliving_the_vm(vm: Stage) -> Result<()> {
    let script: Script = vm.load(Folder::new(&vm)?.write("door", door(&vm))?)?;
    let hook = script.function::<(i32,), ()>("on_update")?.unwrap();
    drop(vm);
    for result in [script.get::<i32>("angle").map(drop), hook.call((1,))] {
        assert_eq!(fails(result, &["closed"]).kind(), ErrorKind::Gone);
    }
    Ok(())
}
