//! What a Python script must not be able to crash or leak.

#![cfg(feature = "python")]

use std::cell::RefCell;

use playground::game::{Entity, EntityExt, Listener};
use pyo3::prelude::*;
use yaga::{Handle, Interop, Object, Vm, Weak};

const PRELUDE: &str = r#"
import functools, gc, sys, weakref
import game, yaga
from game import *

def fails(kind, action):
    try:
        action()
    except kind:
        return
    raise AssertionError("no error")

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

#[test]
fn recursion_without_a_python_frame_is_an_error() {
    passes(
        "class Index: pass
Index.__index__ = staticmethod(functools.partial(type(e.path).insert, e.path, Index(), Vec2()))
fails(RecursionError, lambda: e.path[Index()])",
    );
}

#[test]
fn an_error_whose_text_raises_it_again_ends() {
    passes(
        "class Bad(Exception):
    def __str__(self): return str(e.path[Index()])
class Index:
    def __index__(self): raise Bad
limit = sys.getrecursionlimit()
fails(Bad, lambda: e.path[Index()])
assert sys.getrecursionlimit() == limit",
    );
}

#[test]
fn a_claimed_length_reserves_nothing() {
    passes("fails(TypeError, lambda: e.path._permute(range(10**15)))");
}

/// Some distributions leave out `_testcapi`, without which only the first run happens.
#[test]
fn running_out_of_memory_is_an_error() {
    passes(
        "class Orc(Entity):
    def update(self, seconds): raise KeyError(1)
actions = [lambda orc, world: world.add(orc), lambda orc, world: orc.stats['none']]
# Later versions crash by themselves when a `lambda` fails, and formatting a traceback has some.
if sys.version_info < (3, 12):
    actions.append(lambda orc, world: world.tick(1))
def work():
    orc, world = Orc('orc'), World(1)
    orc.path = [Vec2()]; orc.path[::-1]; orc.nick = echo({'a': [1.5, b'bytes']}); world.add(orc)
    for action in actions:
        try:
            action(orc, world)
        except (Full, KeyError):
            pass
def starved(first, count):
    set_nomemory(first, first + count)
    try:
        work()
    except BaseException as error:
        remove_mem_hooks()
        return error
    remove_mem_hooks()
work()
import importlib.util
if importlib.util.find_spec('_testcapi'):
    from _testcapi import remove_mem_hooks, set_nomemory
    for first in range(100):
        for count in (1, 5):
            assert 'panicked' not in repr(starved(first, count)), (first, count)
            # Out of spare MemoryErrors, Python raises a static one, which keeps its frames.
            gc.collect()
gc.collect()
assert Entity.live_count() == 1",
    );
}

/// Making such an instance looks `__setattr__` up by name, and the name needs memory.
#[test]
fn running_out_of_memory_for_a_name_is_an_error() {
    passes(
        "class Orc(Entity):
    def __setattr__(self, name, value): pass
def starved(first):
    set_nomemory(first, first + 1)
    try:
        Orc('orc')
    except BaseException as error:
        remove_mem_hooks()
        return error
    remove_mem_hooks()
Orc('orc')
import importlib.util
if importlib.util.find_spec('_testcapi'):
    from _testcapi import remove_mem_hooks, set_nomemory
    for first in range(20):
        error = starved(first)
        assert error is None or isinstance(error, MemoryError), (first, error)",
    );
}

#[test]
fn a_refused_string_leaks_nothing() {
    passes(
        r"gc.disable()
text = 'lone \ud800'
before = sys.getrefcount(text)
for _ in range(10): fails(Exception, lambda: echo(text))
assert sys.getrefcount(text) == before",
    );
}

#[test]
fn a_name_may_free_the_class_that_is_searched_for_it() {
    passes(
        "class Name(str):
    def __hash__(self):
        object.__dict__['__class__'].__set__(e, Entity); gc.collect()
        alive.append(gone() is not None)
        return 1
e.__class__ = type('Gone', (Entity,), {})
gone, alive = weakref.ref(type(e)), []
Entity.__setattr__(e, Name('x'), 1)
assert alive[0]",
    );
}

#[test]
fn replaced_helpers_cannot_forge_a_type() {
    for (helper, forgery) in [
        ("exception", "5"),
        ("exception", "int"),
        ("enumeration", "5"),
    ] {
        let vm = Vm::python().unwrap();
        vm.run(&format!(
            "declared, = (it for it in Exception.__subclasses__() if it.__module__ == 'yaga')
helpers = declared.__init__.__globals__
real, helpers['{helper}'] = helpers['{helper}'], lambda *args: {forgery}"
        ))
        .unwrap();
        let installed = playground::install(&vm);
        vm.run(&format!("helpers['{helper}'] = real")).unwrap();
        assert!(installed.unwrap_err().to_string().contains("replaced"));
    }
}

#[test]
fn a_cycle_through_a_metaclass_is_freed() {
    passes(
        "def make():
    class Registry(type(Entity)): classes = []
    class Orc(Entity, metaclass=Registry): pass
    Registry.classes.append(Orc); Orc.first = Orc('orc')
make(); gc.collect()
assert Entity.live_count() == 1",
    );
}

#[test]
fn types_go_with_their_vm() {
    passes(
        "sys.old_types = [weakref.ref(it) for it in vars(game).values() if isinstance(it, type)]",
    );
    passes(
        "gc.collect(); gc.collect()
left = [it() for it in sys.__dict__.pop('old_types') if it()]
assert not left, left",
    );
}

#[test]
fn a_long_chain_of_values_is_dropped_in_a_loop() {
    #[pyfunction]
    fn holding(next: Object) -> Interop<Listener> {
        Interop(Listener::new(move |_| next.call(())))
    }
    let vm = start();
    vm.with_python(|main| main.add_function(wrap_pyfunction!(holding, main)?))
        .unwrap();
    vm.run(
        "chain = Entity('last')
for _ in range(20_000): chain = holding(chain)
del chain
assert Entity.live_count() == 1",
    )
    .unwrap();
}

/// A finalizer that only Rust holds runs when the collector is already taking garbage apart.
const LATE_FINALIZER: &str = "
gc.collect(); gc.disable()
class Late:
    def __init__(self, action): self.action = action
    def __call__(self, who): pass
    def __del__(self): self.action()
def finalize_late(action):
    cycle = [World()]; cycle[0].on_added = Late(action); cycle.append(cycle)
";

#[test]
fn a_late_finalizer_keeps_its_writes() {
    let vm = start();
    vm.run(LATE_FINALIZER).unwrap();
    vm.run(
        "def name_it(): w.find('kept').nick = 'x'
w.add(Entity('kept'))
finalize_late(name_it)
cycle = [w.find('kept')]; cycle.append(cycle); del cycle
gc.collect()
assert w.find('kept').nick == 'x'",
    )
    .unwrap();
}

#[test]
fn a_weak_handle_does_not_reach_what_is_being_collected() {
    thread_local! {
        static OBSERVER: RefCell<Option<Weak<Entity>>> = const { RefCell::new(None) };
    }
    #[pyfunction]
    fn notify() -> bool {
        let observer = OBSERVER.take().and_then(|it| it.upgrade());
        observer.is_some_and(|it| it.update(1.0).is_ok())
    }
    let vm = start();
    vm.with_python(|main| main.add_function(wrap_pyfunction!(notify, main)?))
        .unwrap();
    vm.run(LATE_FINALIZER).unwrap();
    vm.run(
        "reached = []
def update(seconds): return len(reached)
finalize_late(lambda: reached.append(notify()))
doomed = Entity('doomed'); doomed.update, doomed.me = update, doomed",
    )
    .unwrap();
    OBSERVER.set(Some(Handle::downgrade(&vm.get("doomed").unwrap())));
    vm.run("del doomed, update; gc.collect(); assert reached == [False], reached")
        .unwrap();
}

/// Before 3.13, Python allows `object.__setattr__` only once a subclass has needed it.
const UNSEEN_WRITE: &str = "
class Guarded(Entity):
    def __setattr__(self, name, value): object.__setattr__(self, name, value)
Guarded('guarded')
def marked(name):
    w.add(Entity(name))
    object.__setattr__(w.find(name), 'mark', name)
";

#[test]
fn a_field_set_past_the_engine_is_kept() {
    let vm = start();
    vm.run(UNSEEN_WRITE).unwrap();
    vm.run(
        "import threading
marked('dropped')
def held(name):
    it = Entity(name); w.add(it); object.__setattr__(it, 'mark', name)
    return it
cycle = [held('collected')]; cycle.append(cycle); del cycle; gc.collect()
fails(ZeroDivisionError, lambda: (held('raising'), 1 / 0))
thread = threading.Thread(target=[held('elsewhere')].clear); thread.start(); thread.join()
for name in ('dropped', 'collected', 'raising', 'elsewhere'):
    assert w.find(name).mark == name
object.__setattr__(Entity('unheld'), 'mark', 1)
del w; gc.collect()
assert Entity.live_count() == 1",
    )
    .unwrap();
}

#[test]
fn a_mixin_keeps_its_finalizer() {
    passes(
        "ended = []
class Mixin:
    def __del__(self): ended.append(self.sprite)
class Orc(Entity, Mixin): pass
Orc('mixed')
assert ended == ['mixed']",
    );
}

#[test]
fn an_exception_keeps_its_context_through_rust() {
    passes(
        "class Orc(Entity):
    def update(self, seconds):
        try: {}['cause']
        except KeyError: raise ValueError
w.add(Orc('orc'))
try: 1 / 0
except ZeroDivisionError:
    try: w.tick(1)
    except ValueError as error: context = error.__context__
assert type(context) is KeyError, repr(context)",
    );
}

#[test]
fn the_bases_of_values_are_immutable() {
    passes("for base in Vec2.__mro__[1:]: fails(TypeError, lambda: setattr(base, 'extra', 1))");
}

/// Some distributions leave out `_testcapi`, without which no sub-interpreter is made.
#[test]
fn the_gil_is_taken_after_a_library_has_used_a_sub_interpreter() {
    thread_local! {
        static ANSWER: RefCell<Object> = RefCell::default();
    }
    let vm = start();
    vm.run(
        "import importlib.util
if importlib.util.find_spec('_testcapi'):
    import _testcapi
    assert _testcapi.run_in_subinterp('pass') == 0",
    )
    .unwrap();
    vm.run("def answer(): return 6 * 7").unwrap();
    ANSWER.set(vm.get("answer").unwrap());
    let answer = vm.allow_threads(|| ANSWER.take().call::<_, i32>(()).unwrap());
    assert_eq!(answer, 42);
}

#[test]
fn a_native_hook_of_the_glue_checks_that_it_is_given_a_class() {
    passes(
        "defined = type(Entity).__init__.__globals__['defined']
fails(TypeError, lambda: defined(5, 'Five', None))
defined(int, 'int', None)",
    );
}
