//! What is particular to Python: one interpreter for all VMs, its threads, its object model and
//! hand-written PyO3 code.

#![cfg(feature = "python")]

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::{env, fs, thread};

use playground::game::{Entity, EntityExt, Vec2};
use pyo3::prelude::*;
use yaga::{ErrorKind, Handle, Interop, Object, Vm};

const PRELUDE: &str = r#"
import abc, copy, enum, gc, sys, threading
import game
from game import *

def fails(kind, part, action):
    try:
        exec(action, globals())
    except kind as error:
        assert part in str(error), error
    else:
        raise AssertionError(f"no error from {action}")

e, w = Entity("orc"), World()
"#;

fn start() -> Vm {
    let vm = Vm::python().unwrap();
    playground::install(&vm).unwrap();
    vm.run(PRELUDE).unwrap();
    vm
}

#[track_caller]
fn passes(script: &str) {
    start().run(script).unwrap();
}

/// Writes the files into a folder, and gives the path of the first.
fn files(folder: &str, files: &[(&str, &str)]) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR"))
        .join("python")
        .join(folder);
    fs::create_dir_all(&folder).unwrap();
    for (name, text) in files {
        fs::write(folder.join(name), text).unwrap();
    }
    folder.join(files[0].0)
}

#[test]
fn a_second_vm_on_one_thread_is_an_error() {
    let first = start();
    assert!(Vm::python().unwrap_err().to_string().contains("only one"));
    first.run("assert e.hp == 10").unwrap();
}

#[test]
fn a_second_vm_on_another_thread_waits() {
    let (first, dropped) = (start(), AtomicBool::new(false));
    thread::scope(|scope| {
        let (starting, started) = mpsc::channel();
        let dropped = &dropped;
        scope.spawn(move || {
            starting.send(()).unwrap();
            let _second = start();
            assert!(dropped.load(Ordering::SeqCst));
        });
        first.allow_threads(move || started.recv().unwrap());
        first.run("for _ in range(100_000): pass").unwrap();
        dropped.store(true, Ordering::SeqCst);
        drop(first);
    });
}

#[test]
fn each_vm_starts_fresh() {
    passes(
        "import __main__, builtins
assert __name__ == '__main__' and __main__.e is e
left = builtins.left_too = 1
Entity.extra = 1
sys.path.append('/left')
sys.setrecursionlimit(77)",
    );
    passes(
        "fails(NameError, 'left', 'left')
fails(NameError, 'left_too', 'left_too')
assert not hasattr(Entity, 'extra') and '/left' not in sys.path
assert sys.getrecursionlimit() != 77",
    );
    let error = Vm::python().unwrap().run("import game").unwrap_err();
    assert!(error.to_string().contains("ModuleNotFoundError"), "{error}");
}

#[test]
fn sibling_modules_go_with_their_vm() {
    for number in 1..3 {
        let sibling = format!("NUMBER = {number}");
        let main = "import colorsys\nfrom sibling import NUMBER";
        let vm = start();
        vm.run_file(files(
            "siblings",
            &[("main.py", main), ("sibling.py", &sibling)],
        ))
        .unwrap();
        assert_eq!(vm.get::<i32>("NUMBER").unwrap(), number);
    }
    passes("assert 'colorsys' in sys.modules\nfails(ImportError, 'sibling', 'import sibling')");
}

#[test]
fn values_that_outlive_their_vm_are_errors() {
    passes("sys.kept_by_a_test = e, e.pos, Vec2(), subber, Entity, countdown(2), e.path");
    passes(
        "old = sys.__dict__.pop('kept_by_a_test')
for use in ('old[0].hp', 'old[1].x', 'old[2].x', 'old[3](1, 2)', 'next(old[5])', 'len(old[6])', 'w.add(old[0])'):
    fails(ReferenceError, 'closed', use)
fails(TypeError, 'this Vm', 'old[4](\"orc\")')",
    );
}

#[test]
fn exiting_is_an_error() {
    let vm = start();
    for (script, text) in [
        ("sys.exit(3)", "SystemExit: 3"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
    ] {
        let error = vm.run(script).unwrap_err();
        assert_eq!(
            (error.kind(), error.to_string()),
            (ErrorKind::Script, format!("<string>:1: {text}"))
        );
    }
}

#[test]
fn an_error_in_a_library_names_the_scripts_line() {
    let error = start().run("import json\njson.loads('{')").unwrap_err();
    assert_eq!((error.file(), error.line()), (Some("<string>"), Some(2)));
    assert!(error.traceback().unwrap().contains("decoder.py"));
}

/// The test runs itself again, as the host.
#[test]
fn a_bare_environment_works_and_output_survives_an_exit() {
    const NAME: &str = "a_bare_environment_works_and_output_survives_an_exit";
    const VERSION: &str = "import ssl, sys; found = f'{sys.version} é {ssl.__file__}'";
    if env::var_os("YAGA_TEST_HOST").is_some() {
        let vm = start();
        vm.run(&format!("{VERSION}; print(found, end='')")).unwrap();
        std::process::exit(0);
    }
    let mut host = Command::new(env::current_exe().unwrap());
    host.args(["--exact", NAME])
        .env_clear()
        .env("PATH", "/usr/bin")
        .env("YAGA_TEST_HOST", "1");
    let output = host.output().unwrap();
    let vm = start();
    vm.run(VERSION).unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(
        printed.ends_with(&vm.get::<String>("found").unwrap()),
        "{output:?}"
    );
}

#[test]
fn other_threads_run_while_the_gil_is_released() {
    static RAN: AtomicBool = AtomicBool::new(false);
    static MAY_RUN: AtomicBool = AtomicBool::new(false);
    #[pyfunction]
    fn try_to_run() -> bool {
        RAN.store(MAY_RUN.load(Ordering::SeqCst), Ordering::SeqCst);
        RAN.load(Ordering::SeqCst)
    }
    let vm = start();
    vm.with_python(|main| main.add_function(wrap_pyfunction!(try_to_run, main)?))
        .unwrap();
    vm.run(
        "def work():
    while not try_to_run(): pass
worker = threading.Thread(target=work); worker.start()",
    )
    .unwrap();
    vm.allow_threads(|| {
        MAY_RUN.store(true, Ordering::SeqCst);
        while !RAN.load(Ordering::SeqCst) {
            thread::yield_now();
        }
    });
    vm.run("worker.join(); assert e.hp == 10").unwrap();
}

#[test]
fn a_collection_on_another_thread_passes_objects_back() {
    passes(
        "class Orc(Entity): pass
before = Entity.live_count()
gc.disable()
for _ in range(100):
    orc = Orc('orc'); orc.me, orc.place = orc, orc.pos
del orc
worker = threading.Thread(target=gc.collect); worker.start(); worker.join()
assert Entity.live_count() == before",
    );
}

#[test]
fn a_wrapper_freed_on_another_thread_is_made_again() {
    let vm = start();
    let entity: Handle<Entity> = vm.get("e").unwrap();
    vm.run("box = [e]; del e\nworker = threading.Thread(target=box.clear); worker.start(); worker.join()").unwrap();
    vm.set("again", entity).unwrap();
    vm.run("assert again.sprite == 'orc'").unwrap();
}

#[test]
fn a_vm_need_not_nest_with_attach() {
    let vm = start();
    Python::attach(|py| {
        drop(vm);
        assert_eq!(
            py.eval(c"1 + 1", None, None)
                .unwrap()
                .extract::<i32>()
                .unwrap(),
            2
        );
    });
    let vm = Python::attach(|_| start());
    vm.run("assert e.hp == 10").unwrap();
}

#[test]
fn a_class_combines_one_native_class_with_interfaces() {
    passes(
        "class Both(State, Entity):
    def enter(self, who): who.heal(self.hp)
    execute = leave = enter
both = Both('both'); w.add(both); e.change_state(both)
assert e.hp == 20 and w.find('both') is both
class Two(Entity, World): pass
fails(TypeError, 'both Entity and World', 'Two(\"two\")')
class Abstract(Entity, abc.ABC):
    @abc.abstractmethod
    def growl(self): ...
fails(TypeError, 'growl', 'Abstract(\"a\")')",
    );
}

#[test]
fn changing_an_objects_class_changes_nothing_native() {
    passes(
        "e.__class__ = World
fails(TypeError, 'expected World, got Entity', 'e.clear()')
fails(TypeError, 'Entity', 'e.entities')
w.add(e)
fails(AttributeError, '__class__', 'Vec2().__class__ = Item')
fails(TypeError, 'not safe', 'object.__new__(Entity)')
fails(TypeError, 'base type', 'class Mine(Vec2): pass')",
    );
}

#[test]
fn every_way_to_set_a_script_field_keeps_it() {
    passes(
        "class Watched(Entity):
    def __setattr__(self, name, value): object.__setattr__(self, name, value + 1)
class Chained(Entity):
    def __setattr__(self, name, value): super().__setattr__(name, value + 1)
vars(e)['rage'] = 2; w.add(e)
for kind in (Watched, Chained, Entity):
    e = kind(kind.__name__); e.rage = e.hp = 2 if kind is Entity else 1; w.add(e)
    assert e.hp == 2
del e; gc.collect()
assert [it.rage for it in w.entities] == [2] * 4",
    );
}

#[test]
fn functions_describe_themselves() {
    passes(
        "assert (Entity.heal.__name__, Entity.heal.__qualname__) == ('heal', 'Entity.heal')
assert Entity.heal.__doc__.startswith('Adds') and Entity.age.__doc__.startswith('The sum')
assert subber.__doc__ is None and 'subber(int32_t a, int32_t b)' in repr(subber)
assert Entity.__module__ == Vec2.__module__ == Team.__module__ == Full.__module__ == 'game'
fails(TypeError, 'self: expected Entity, got int', 'Entity.heal(5)')",
    );
}

#[test]
fn stepped_slices_behave_as_a_lists() {
    passes(
        "e.path = model = [Vec2(x, 0) for x in range(7)]
for it in (e.path, model):
    it[::2] = it[::-2]; del it[1::3]; it.insert(-99, Vec2(9, 9))
assert e.path == model and e.path[::-1] == model[::-1]
fails(ValueError, '3 elements', 'e.path[::2] = []')
fails(TypeError, 'expected Vec2', 'e.path[::2] = [Vec2(), Vec2(), 1]')
assert e.path == model",
    );
}

#[pyfunction]
fn nudge(entity: Handle<Entity>, by: Interop<Vec2>) -> PyResult<(Handle<Entity>, Interop<Vec2>)> {
    entity.borrow_mut()?.pos.x += by.0.x;
    entity.update(1.0)?;
    let pos = entity.borrow()?.pos;
    Ok((entity, Interop(pos)))
}

#[pyfunction]
fn call_it(function: Object) -> yaga::Result<i32> {
    function.call(())
}

#[test]
fn hand_written_functions_take_and_return_native_values() {
    let vm = start();
    vm.with_python(|main| {
        let game = main.py().import("game")?;
        game.add_function(wrap_pyfunction!(nudge, &game)?)?;
        main.add_function(wrap_pyfunction!(call_it, main)?)
    })
    .unwrap();
    vm.run(
        "same, pos = game.nudge(e, {'x': 2})
assert same is e and pos == Vec2(2, 0) and e.age == 1
fails(TypeError, 'expected Entity', 'game.nudge(w, pos)')
assert call_it(lambda: 7) == 7
mine = KeyError('mine')
class Failing(Entity):
    def update(self, seconds): raise mine
try:
    game.nudge(Failing('f'), pos)
except KeyError as error:
    caught = error
assert caught is mine",
    )
    .unwrap();
}

#[test]
fn a_pyo3_error_keeps_its_exception() {
    let vm = start();
    vm.run("def fail():\n    raise Full(3)").unwrap();
    let error = vm
        .with_python(|main| main.call_method0("fail").map(drop))
        .unwrap_err();
    assert_eq!(
        (error.kind(), error.line()),
        (ErrorKind::Exception, Some(2))
    );
    assert_eq!(error.value().unwrap().get::<u32>("capacity").unwrap(), 3);
}
