//! What a Python script must not be able to crash or leak.

#![cfg(feature = "python")]

use yaga::Vm;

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
