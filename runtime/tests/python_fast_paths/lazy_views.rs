//! A lazy view must behave as the ordinary view that it stands for.

use std::cell::Cell;

use yaga::{Handle, Vm, script_export};

#[script_export(module = "lazy", value)]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

#[script_export]
impl Point {
    pub fn sum(&self) -> f32 {
        self.x + self.y
    }

    pub fn double(&mut self) {
        self.x *= 2.0;
    }
}

#[script_export]
impl std::ops::Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (x, y) = (self.x + other.x, self.y + other.y);
        Self { x, y }
    }
}

fn rotate<T>(all: &mut [T]) {
    all.rotate_left(all.len().min(1));
}

/// It changes behind a `&`.
#[script_export(module = "lazy", value)]
#[derive(Clone, Default)]
pub struct Counter {
    calls: Cell<i32>,
}

#[script_export]
impl Counter {
    pub fn next(&self) -> i32 {
        self.calls.replace(self.calls.get() + 1)
    }
}

#[script_export(module = "lazy", value)]
#[derive(Clone, Default)]
pub struct Limb {
    pub name: String,
    pub tip: Point,
    pub joints: Vec<Point>,
    pub counter: Counter,
}

#[script_export]
impl Limb {
    pub fn rotate(&mut self) {
        rotate(&mut self.joints);
    }
}

#[script_export(module = "lazy")]
#[derive(Default)]
pub struct Body {
    pub pos: Point,
    pub arm: Limb,
    pub legs: Vec<Limb>,
    pub path: Vec<Point>,
    #[script(readonly)]
    pub fixed: Limb,
    speed: Point,
    reads: Cell<i32>,
}

#[script_export]
impl Body {
    pub fn new() -> Self {
        Self::default()
    }

    #[script(getter)]
    pub fn speed(&self) -> Result<Point, String> {
        self.reads.update(|it| it + 1);
        let is_known = self.speed.y >= 0.0;
        is_known.then_some(self.speed).ok_or("too slow".to_owned())
    }

    #[script(setter)]
    pub fn set_speed(&mut self, speed: Point) {
        self.speed = speed;
    }

    pub fn reads(&self) -> i32 {
        self.reads.get()
    }

    pub fn stall(&mut self) {
        self.speed.y = -1.0;
    }

    pub fn rotate(&mut self) {
        rotate(&mut self.path);
        rotate(&mut self.legs);
        self.arm.rotate();
    }

    pub fn grow(&mut self) {
        self.path.push(Point::default());
        self.arm.joints.clear();
    }
}

#[script_export(module = "lazy")]
pub fn destroy(body: Handle<Body>) -> yaga::Result<()> {
    Handle::destroy(&body)
}

#[script_export(module = "lazy")]
pub fn left(point: Point) -> f32 {
    point.x
}

const PRELUDE: &str = r#"
import gc, itertools, threading
from lazy import *

def points(first): return [Point(first + n, 1) for n in range(3)]
def limb(first): return Limb(name=f"limb {first}", tip=Point(first, 1), joints=points(first + 1))

def world():
    b, other = Body(), Body()
    b.arm, b.legs, b.path, b.speed = limb(10), [limb(20), limb(30)], points(40), Point(50, 1)
    other.path = points(60)
    names = dict(globals(), b=b, other=other, own=limb(70), path=other.path)
    # A sequence gives lazy elements once it knows its length.
    repr(names["path"][0])
    return names

def outcome(code, names):
    try:
        return repr(eval(code, names))
    except Exception as error:
        return f"{type(error).__name__}: {error}"

def attempt(code, names):
    return outcome(compile(code, "", "exec"), names)

def on_a_thread(work, *args):
    thread = threading.Thread(target=work, args=args)
    thread.start(); thread.join()

def is_lazy(view):
    """Only a lazy view holds the view that it is a part of."""
    return any(not isinstance(it, (type, Body)) for it in gc.get_referents(view))
"#;

fn start() -> Vm {
    let vm = Vm::python().unwrap();
    vm.install(yaga::module!("lazy")).unwrap();
    vm.run(PRELUDE).unwrap();
    vm
}

#[test]
fn no_change_tells_a_lazy_view_from_an_ordinary_one() {
    let script = r#"
PLACES = """b.arm.tip  b.arm.joints[1]  b.legs[1].tip  b.legs[0].joints[2]  b.path[1]  b.speed  b.fixed.tip
    own.tip  own.joints[0]  path[1]""".split()
CHANGES = """pass
b.arm = limb(0)
b.arm.tip = Point(1, 1)
b.arm.tip = b.arm.tip
b.arm.tip = b.path[0]
b.arm.joints = points(0)
b.path = Point(1, 1)
b.path[1] = Point(1, 1)
b.path.insert(0, Point())
b.path[0], b.path[1] = b.path[1], b.path[0]
b.path.reverse()
del b.legs[0]
b.legs = [b.legs[1], b.legs[0]]
other.legs.append(b.legs.pop())
b.speed = Point(1, 1)
b.speed = b.speed
b.stall()
b.rotate()
b.grow()
b.arm.rotate()
own.rotate()
own.tip = Point(1, 1)
del path[0]
path.clear()
other.rotate()
destroy(b)
kept = [*b.path, *b.legs[0].joints, *b.legs[1].joints, *b.arm.joints, *own.joints, *path]""".splitlines()
USES = """view.x
view.sum()
view + path[0]
Point(1, 1) + view
left(view)
view.x = 7
view.double()
other.pos = view
other.arm.tip = view""".splitlines()

def run(place, change, use, is_joined):
    names = world()
    names["view"] = view = eval(place, names)
    if is_joined:
        # It reads no value, and so runs no getter.
        view == None
    assert is_lazy(view) != is_joined or place == "b.speed"
    changed = attempt(change, names)
    used = attempt(use, names) if "=" in use else outcome(use, names)
    after = ["b.reads()", f"view is {place}", "view", place, "(b.arm, b.legs, b.path)", "(other.pos, other.arm, path, own)"]
    return [changed, used, *(outcome(it, names) for it in after)]

for place, change, use in itertools.product(PLACES, CHANGES, USES):
    lazy, ordinary = run(place, change, use, False), run(place, change, use, True)
    assert lazy == ordinary, (place, change, use, [it for it in zip(lazy, ordinary) if it[0] != it[1]])
"#;
    start().run(script).unwrap();
}

#[test]
fn a_change_behind_a_reference_is_kept() {
    let script = "b = Body()
assert [b.arm.counter.next() for _ in range(3)] == [0, 1, 2]";
    start().run(script).unwrap();
}

#[test]
fn another_thread_joins_the_views_that_it_could_move() {
    let script = "own = limb(0)
joints = own.joints; repr(joints[0])
last = joints[2]
assert is_lazy(last)
on_a_thread(joints.insert, 0, Point())
last.x = 9
assert [it.x for it in own.joints] == [0, 1, 2, 9]";
    start().run(script).unwrap();
}

#[test]
fn a_view_that_is_dropped_on_another_thread_frees_its_row() {
    let script = "b = Body()
for _ in range(40):
    held = [b.arm.tip]
    assert is_lazy(held[0])
    on_a_thread(held.clear)
    b = Body()";
    start().run(script).unwrap();
}

#[test]
fn the_host_joins_the_views_before_it_moves_elements() {
    let vm = start();
    vm.run("b = Body(); b.path = points(0); first = b.path[0]; assert is_lazy(first)")
        .unwrap();
    let body: Handle<Body> = vm.get("b").unwrap();
    Handle::borrow_mut(&body).unwrap().path.swap(0, 2);
    let error = vm.run("first.x").unwrap_err();
    assert!(error.to_string().contains("stale"), "{error}");
}

#[test]
fn views_that_outlive_their_vm_are_errors_and_keep_no_rows() {
    let first = "import sys
sys.lazy_tips = [Body().arm.tip for _ in range(8)]
assert all(map(is_lazy, sys.lazy_tips))";
    let second = "import sys
assert is_lazy(Body().arm.tip)
text = outcome('sys.lazy_tips[0].x', globals()); del sys.lazy_tips
assert 'has closed' in text, text";
    start().run(first).unwrap();
    start().run(second).unwrap();
}

#[test]
fn joining_keeps_a_temporary_view_that_steps_start_from() {
    let script = "def tip(b):
    arm = b.arm
    repr(arm)
    return arm.joints[0]
b = Body(); b.arm = limb(0)
point = MAKE
assert is_lazy(point)
JOIN
point.y = 5
assert point == Point(1, 5), point";
    for make in ["limb(0).joints[0]", "tip(b)"] {
        for join in ["repr(point)", "on_a_thread(lambda: repr(Point()))"] {
            let script = script.replace("MAKE", make).replace("JOIN", join);
            start().run(&script).unwrap();
        }
    }
}

#[test]
fn a_view_is_known_in_its_field_through_any_view_of_the_whole() {
    let script = "b, other = Body(), Body()
b.legs = [limb(0)]
old = b.legs[0]
other.legs.append(old)
new = other.legs[0]
del b.legs[0]
for first, second in [(old, new), (new, old)]:
    tip = first.tip
    second.tip = tip
    tip.x += 1
    del tip
assert other.legs[0].tip.x == 2";
    start().run(script).unwrap();
}

#[test]
fn a_view_that_waits_to_be_freed_is_not_handed_out() {
    // From 3.14, CPython puts off freeing any object while its stack is nearly full.
    let script = "import sys
b = Body(); b.arm = limb(0)
class Diver:
    def __neg__(self):
        global tip
        try:
            -self
        except RecursionError:
            tip = None

diver, limit = Diver(), sys.getrecursionlimit()
sys.setrecursionlimit(10**6 if sys.version_info >= (3, 14) else limit)
tip = b.arm.tip
gc.disable()
-diver
again = b.arm.tip
gc.enable()
sys.setrecursionlimit(limit)
gc.collect()
assert again.y == 1";
    start().run(script).unwrap();
}
