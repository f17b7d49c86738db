//! Where two features meet.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use conformance::audio::Sound;
use yaga::{Handle, Language, Object, Result, Vm};

use super::files::{Folder, call};
use super::playground::game::{self, Entity, EntityExt};
use super::sandbox::sandbox;
use super::stage::{Driver, Stage, fails};

/// Each case, with the languages in which those features can meet.
macro_rules! cases {
    ($($driver:ident: $($language:ident)|+,)*) => {
        pub const DRIVERS: &[(&str, Driver)] = &[$((stringify!($driver), |vm| match vm.language() {
            $(Language::$language)|+ => $driver(vm),
            _ => Ok(()),
        })),*];
    };
}

cases! {
    an_assignment_detaches_the_view_in_another_vm: Lua | Python | Rhai,
    a_clone_may_change_the_list_that_it_is_in: Lua | Python | Rhai,
    saves_after_a_failed_reload: Lua | Python | Rhai,
    a_reload_is_not_cut_short_by_the_memory_limit: Lua,
    a_reload_beside_a_sleeping_task: Lua | Python | Rhai,
    a_loaded_script_sets_a_global_module_variable: Lua | Python | Rhai,
    gc_step_frees_what_the_engine_dropped: Lua | Python | Rhai,
    pickle_under_another_name: Python,
    python_recurses_safely_under_a_rhai_task: Python,
    a_method_cannot_wait_under_the_languages_own_callback: Rhai,
    later_runs_reach_a_task_that_waited_in_a_method: Rhai,
    a_sandbox_limits_saving: Lua,
    a_sandbox_limits_loading: Lua,
    the_memory_limit_covers_a_list_of_one_list: Lua | Python,
    a_sandbox_loads_only_installed_types: Lua | Rhai,
    a_sandbox_counts_the_stacks_of_tasks: Rhai,
}

const MEMORY: usize = 4 << 20;

fn listen(vm: &Vm) -> Result<Receiver<String>> {
    let (sender, heard) = channel();
    vm.on_report(move |it| _ = sender.send(it.text.clone()))?;
    Ok(heard)
}

fn frames(vm: &Vm, count: usize) -> Result<()> {
    (0..count).try_for_each(|_| vm.advance(1.0))
}

fn saves_after_a_failed_reload(vm: Stage) -> Result<()> {
    let text = |base| {
        let text = vm.pick(
            "Elf = BASE:extend('Elf')\nfunction Elf:draw() return 'elf' end\n",
            "class Elf(BASE):\n    def draw(self): return 'elf'\n",
            "let Elf = BASE.extend(\"Elf\", #{ draw: || \"elf\" });\n",
        );
        text.replace("BASE", base)
    };
    let good = text(vm.pick("Entity", "Entity", "game::Entity"))
        + vm.pick(
            "elf = Elf('x')",
            "elf = Elf('x')",
            "let elf = Elf.create(\"x\");",
        );
    let (folder, _heard) = (Folder::searched(&vm)?, listen(&vm)?);
    vm.set_auto_gc(false)?;
    let script = vm.load(folder.write("elf", &good)?)?;
    let elf: Handle<Entity> = script.get("elf")?;
    for (text, errors) in [(text("Orc") + "missing();", 1), (good + "\n", 0)] {
        folder.write("elf", text)?;
        assert_eq!(vm.reload()?.errors.len(), errors);
        assert_eq!(
            yaga::load::<Handle<Entity>>(&yaga::save(&elf)?, &[&vm])?.draw()?,
            "elf"
        );
    }
    Ok(())
}

fn a_reload_is_not_cut_short_by_the_memory_limit(vm: Stage) -> Result<()> {
    let folder = Folder::searched(&vm)?;
    let script = vm.load(folder.write("hook", "function answer() return 1 end")?)?;
    vm.run("heap = {}; for i = 1, 10000 do heap[i] = {} end")?;
    folder.write("hook", "function answer() return 2 end")?;
    vm.collect()?;
    vm.set_memory_limit(vm.memory().unwrap().used * 4 / 3)?;
    let done = vm.reload()?;
    assert!(done.errors.is_empty(), "{:?}", done.errors);
    assert_eq!(call::<i32>(&script, "answer")?, 2);
    Ok(())
}

fn a_reload_beside_a_sleeping_task(vm: Stage) -> Result<()> {
    let (folder, heard) = (Folder::searched(&vm)?, listen(&vm)?);
    let text = vm.pick(
        "say = function() print('V') end",
        "def say(): print('V')",
        "let say = || print(\"V\");",
    );
    vm.run_file(folder.write("say", text.replace('V', "old"))?)?;
    vm.run(vm.pick(
        "yaga.start(function() say(); yaga.sleep(0); say() end)",
        "async def shut(): say(); await yaga.sleep(0); say()\nyaga.start(shut)",
        "let door = #{ shut: || yaga::sleep(0) }; yaga::start(|| { say.call(); door.shut(); say.call(); });",
    ))?;
    frames(&vm, 1)?;
    folder.write("say", text.replace('V', "new"))?;
    assert_eq!(vm.reload()?.files.len(), 1);
    vm.collect()?;
    if vm.language() == Language::Rhai {
        let outcome = vm.load(folder.write("peek", "let copy = door;")?);
        assert!(!outcome.is_err_and(|it| it.to_string().contains("panicked")));
    }
    frames(&vm, 1)?;
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), ["old", "new"]);
    Ok(())
}

fn a_loaded_script_sets_a_global_module_variable(vm: Stage) -> Result<()> {
    vm.install(conformance::kit::module())?;
    let text = vm.pick(
        "volume = 3; own = 1; function louder() volume = volume + LIMIT end",
        "import tools\ntools.volume = 3\nown = 1\ndef louder(): tools.volume += LIMIT",
        "set_volume(3); let own = 1; fn louder() { set_volume(volume() + LIMIT); }",
    );
    let script = vm.load(Folder::new(&vm)?.write("knob", text)?)?;
    call::<()>(&script, "louder")?;
    let volume = vm.pick(
        "require('tools').volume",
        "__import__('tools').volume",
        "tools::volume()",
    );
    assert_eq!(
        (vm.eval::<i32>(volume)?, script.get::<i32>("own")?),
        (10, 1)
    );
    fails(vm.get::<i32>("own"), &["own"]);
    Ok(())
}

fn gc_step_frees_what_the_engine_dropped(vm: Stage) -> Result<()> {
    vm.install(conformance::audio::module())?;
    let sound = Rc::new(RefCell::new(Sound::new(vec![7])));
    vm.set("sound", Rc::clone(&sound))?;
    vm.run("sound.mood = 1;")?;
    vm.forget("sound")?;
    let weak = Rc::downgrade(&sound);
    drop(sound);
    vm.gc_step(Duration::from_millis(1))?;
    vm.run(vm.pick("collect()", "", ""))?;
    assert_eq!(weak.strong_count(), 0);
    Ok(())
}

fn pickle_under_another_name(stage: Stage) -> Result<()> {
    drop(stage);
    let vm = Vm::new(Language::Python)?;
    vm.install(game::module().named("g"))?;
    vm.run(
        "import copy, g, pickle
class Elf(g.Entity): pass
class Crowded(g.Full): pass
for it in g.Entity('a'), Elf('b'), g.Vec2(1, 2), g.Team.Red, g.Layers.Air, g.Shape.Circle(1), g.Full(3), Crowded(4):
    for twin in pickle.loads(pickle.dumps(it)), copy.copy(it), copy.deepcopy(it):
        assert type(twin) is type(it) and getattr(twin, 'capacity', 0) == getattr(it, 'capacity', 0)",
    )
}

fn a_method_cannot_wait_under_the_languages_own_callback(vm: Stage) -> Result<()> {
    let heard = listen(&vm)?;
    vm.run(
        r#"let it = entity_with(#{ rest: || yaga::sleep(0) });
        yaga::start(|| {
            fails(|| [1].for_each(|| it.rest()), "native code called");
            fails(|| [1].for_each(|| eval("yaga::sleep(0)")), "native code called");
            it.rest();
            print("rested");
        });"#,
    )?;
    frames(&vm, 2)?;
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), ["rested"]);
    Ok(())
}

fn later_runs_reach_a_task_that_waited_in_a_method(vm: Stage) -> Result<()> {
    let heard = listen(&vm)?;
    vm.run("let next = (); let later = (); let it = entity_with(#{ rest: || yaga::sleep(0) }); yaga::start(|| { it.rest(); next.call(); [1].for_each(later); });")?;
    frames(&vm, 1)?;
    vm.run(
        "next = || { it.novel = 3; yaga::sleep(0); print(it.novel); }; later = || print(this);",
    )?;
    frames(&vm, 2)?;
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), ["3", "1"]);
    Ok(())
}

fn small_sandbox(stage: &Stage) -> Result<Stage> {
    let vm = sandbox(stage.language(), "")?.expect("it is not Python");
    vm.set_memory_limit(MEMORY)?;
    Ok(vm)
}

#[track_caller]
fn runs_out_of_memory(vm: &Stage, script: &str) {
    fails(vm.run(script), &["not enough memory"]);
    let peak = vm.memory().unwrap().peak;
    assert!(peak < 3 * MEMORY, "{peak} bytes for {script}");
}

fn a_sandbox_limits_saving(stage: Stage) -> Result<()> {
    let vm = small_sandbox(&stage)?;
    vm.run("t = {}; for i = 1, 8 do t[i] = ('x'):rep(100000) .. i end")?;
    runs_out_of_memory(
        &vm,
        "local saves = {}; for i = 1, 100 do saves[i] = yaga.save(t) end",
    );
    Ok(())
}

fn a_sandbox_limits_loading(stage: Stage) -> Result<()> {
    let vm = small_sandbox(&stage)?;
    // Each byte is one value.
    let bytes = yaga::save(&yaga::Value::List(vec![yaga::Value::Nil; 600_000]))?;
    vm.set("bytes", yaga::Value::Bytes(bytes))?;
    runs_out_of_memory(&vm, "yaga.load(bytes)");
    Ok(())
}

fn the_memory_limit_covers_a_list_of_one_list(vm: Stage) -> Result<()> {
    vm.install(conformance::extras::module())?;
    vm.set_memory_limit(MEMORY)?;
    let script = vm.pick(
        "local grid, row = {}, {}; for i = 1, 3000 do grid[i], row[i] = row, i end; require('extras').transpose(grid)",
        "import extras; extras.transpose([[1] * 3000] * 3000)",
        "",
    );
    runs_out_of_memory(&vm, script);
    Ok(())
}

fn a_sandbox_loads_only_installed_types(stage: Stage) -> Result<()> {
    let vm = Vm::builder(stage.language())
        .sandbox()
        .time_limit(Duration::from_secs(600))
        .start()?;
    let bytes = yaga::save(&super::globals::HOME)?;
    vm.set("bytes", yaga::Value::Bytes(bytes.clone()))?;
    let load = stage.pick("require('yaga').load(bytes)", "", "yaga::load(bytes)");
    fails(vm.run(load), &[".Cell`", "module is installed"]);
    yaga::load::<Object>(&bytes, &[&vm])?;
    vm.install(yaga::module!("console"))?;
    vm.run(load)
}

fn a_sandbox_counts_the_stacks_of_tasks(stage: Stage) -> Result<()> {
    let vm = small_sandbox(&stage)?;
    let heard = listen(&vm)?;
    vm.run("fn dive(n) { if n == 0 { yaga::sleep(99); 0 } else { 1 + dive(n - 1) } } for i in 0..20 { yaga::start(dive, 400); }")?;
    frames(&vm, 1)?;
    assert!(vm.tasks().left < 15, "{:?}", vm.tasks());
    assert!(heard.try_iter().all(|it| it.contains("not enough memory")));
    Ok(())
}

thread_local!(static HOOK: std::cell::RefCell<Option<yaga::Function<(), ()>>> = Default::default());

#[yaga::script_export(module = "meddling", value)]
#[derive(Default)]
pub struct Meddler {
    pub x: f32,
}

impl Clone for Meddler {
    fn clone(&self) -> Self {
        HOOK.take().iter().for_each(|it| it.call(()).unwrap());
        Self { x: self.x }
    }
}

#[yaga::script_export(module = "meddling")]
pub fn count(all: Vec<Meddler>) -> usize {
    all.len()
}

fn a_clone_may_change_the_list_that_it_is_in(vm: Stage) -> Result<()> {
    vm.install(yaga::module!("meddling"))?;
    vm.run(vm.pick(
        "m = require 'meddling'; all = {}; for i = 1, 500 do all[i] = m.Meddler() end
        function shrink() for i = 1, 500 do all[i] = nil end; all.a = 1; collect() end",
        "import meddling as m; all = [m.Meddler() for _ in range(500)]; shrink = all.clear",
        "let all = []; all.pad(500, meddling::Meddler()); let shrink = || all.clear();",
    ))?;
    HOOK.set(Some(vm.function("shrink")?));
    let count = vm.eval::<u32>(vm.pick("m.count(all)", "m.count(all)", "meddling::count(all)"));
    assert!(HOOK.take().is_none());
    match count {
        Ok(count) => assert!(count == 0 || count == 500),
        Err(error) => assert!(!error.to_string().contains("panic"), "{error}"),
    }
    Ok(())
}

/// The task has a small stack of its own, and CPython must measure its recursion against the right one.
fn python_recurses_safely_under_a_rhai_task(python: Stage) -> Result<()> {
    if !cfg!(feature = "rhai-tasks") {
        return Ok(());
    }
    python.run(
        "def nested(depth):
    it = []
    for _ in range(depth): it = [it]
    return it
def probe():
    eq(len(repr(nested(200))), 402)
    try: repr(nested(400_000))
    except RecursionError: return True",
    )?;
    let (rhai, probe) = (
        Stage::new(Language::Rhai, "seams::none")?,
        python.function::<(), bool>("probe")?,
    );
    let (sender, answers) = channel();
    let listener = game::Listener::new(move |_| probe.call(()).map(|it| sender.send(it).unwrap()));
    rhai.world()?.borrow_mut()?.on_added = Some(listener);
    rhai.run(
        "yaga::start(|| for i in 0..2 { w.add(game::Entity(\"elf\")); yaga::next_frame(); });",
    )?;
    for _ in 0..2 {
        rhai.advance(0.1)?;
        assert_eq!(answers.try_recv(), Ok(true));
        python.run("eq(probe(), True)")?;
    }
    Ok(())
}

fn an_assignment_detaches_the_view_in_another_vm(vm: Stage) -> Result<()> {
    let others = Language::enabled().filter(|it| *it != Language::Python);
    for (round, language) in (1..).zip(others) {
        let other = Stage::new(language, "seams::other")?;
        other.set("e", vm.entity()?)?;
        let start = 10.0 * round as f32;
        vm.entity()?.borrow_mut()?.pos.x = start;
        for (reader, writer) in [(&vm, &other), (&other, &vm)] {
            reader.run(reader.pick("old = e.pos", "old = e.pos", "let old = e.pos;"))?;
            writer.run("e.pos = e.pos * 2")?;
        }
        assert_eq!(vm.eval::<f32>("old.x")?, start);
        assert_eq!(other.eval::<f32>("old.x")?, 2.0 * start);
        assert_eq!(vm.eval::<f32>("e.pos.x")?, 4.0 * start);
    }
    Ok(())
}
