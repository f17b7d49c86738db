//! The calls that a game makes thousands of times a frame must not touch the Rust heap.

#![cfg(any(feature = "mlua", feature = "python"))]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use playground::game::{Entity, EntityExt};
use yaga::{Handle, Vm};

struct Counting;

thread_local! {
    static COUNT: Cell<usize> = const { Cell::new(0) };
    static BYTES: Cell<isize> = const { Cell::new(0) };
}

// SAFETY: the system's allocator does all the work, and the counters need no memory.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        COUNT.set(COUNT.get() + 1);
        BYTES.set(BYTES.get() + layout.size().cast_signed());
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, place: *mut u8, layout: Layout) {
        BYTES.set(BYTES.get() - layout.size().cast_signed());
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(place, layout) };
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// How often a hundred runs allocate, once a first run has set up whatever is kept.
fn allocations(mut work: impl FnMut()) -> usize {
    work();
    let before = COUNT.get();
    (0..100).for_each(|_| work());
    COUNT.get() - before
}

fn check(vm: &Vm, script: &str) {
    playground::install(vm).unwrap();
    vm.run(script).unwrap();
    let in_script = |name: &str, expected: i32| {
        let function = vm.function::<(i32,), i32>(name).unwrap();
        allocations(|| assert_eq!(function.call((7,)).unwrap(), expected, "{name}"))
    };
    for (name, expected) in [
        ("call", 4),
        ("method", 8),
        ("field", 7),
        ("subclass", 7),
        ("part", 7),
        ("view", 7),
    ] {
        // A Lua other than the bundled one has ordinary views.
        if name == "view" && vm.language() == yaga::Language::Lua && !cfg!(feature = "lua") {
            continue;
        }
        assert_eq!(in_script(name, expected), 0, "{name}");
    }

    let orc: Handle<Entity> = vm.get("orc").unwrap();
    assert_eq!(allocations(|| orc.on_hurt(2).unwrap()), 0, "an override");
    assert_eq!(vm.get::<i32>("hurt").unwrap(), 202);
    let armor = || assert_eq!(orc.armor().unwrap(), 20);
    assert_eq!(allocations(armor), 0, "an override's result");
    assert_eq!(allocations(|| orc.update(1.0).unwrap()), 0, "no override");

    assert!(
        in_script("make", 10) >= 100,
        "the counter must see an object"
    );
}

#[cfg(feature = "mlua")]
#[test]
fn the_memory_of_objects_is_reused_until_a_collection_or_the_last_vm_frees_it() {
    const MIB: isize = 1 << 20;
    let growth = |work: &mut dyn FnMut()| {
        let before = BYTES.get();
        work();
        BYTES.get() - before
    };
    let kept = || growth(&mut || drop(Vec::from_iter((0..50_000).map(Handle::new))));

    let mut vm = Some(Vm::lua().unwrap());
    let bytes = kept();
    assert!((MIB..2 * MIB + MIB / 50).contains(&bytes), "{bytes}");
    assert_eq!(kept(), 0);
    assert!(growth(&mut || drop(vm.as_ref().unwrap().collect().unwrap())) < -MIB);
    assert_eq!(kept(), bytes);
    assert!(growth(&mut || vm = None) <= -bytes);
    assert_eq!(kept(), 0);
}

#[cfg(feature = "mlua")]
#[test]
fn lua() {
    let script = r#"
        local game = require "game"
        local Orc = game.Entity:extend("Orc")
        function Orc:on_hurt(amount) hurt = hurt + amount end
        function Orc:armor() return 20 end
        orc, hurt = Orc("orc"), 0
        local e, v = game.Entity("elf"), game.Vec2()

        function call(n) return game.subber(n, 3) end
        function method(n) e.hp = 1; e:heal(n); return e.hp end
        function field(n) e.hp = n; return e.hp end
        function subclass(n) orc.hp = n; return orc.hp end
        function part(n) v.x = n; return v.x end
        function view(n) e.pos.x = n; return e.pos.x end
        function make() return game.Entity("imp").hp end
    "#;
    check(&Vm::lua().unwrap(), script);
}

#[cfg(feature = "python")]
#[test]
fn python() {
    let script = r#"
import game

class Orc(game.Entity):
    def on_hurt(self, amount):
        global hurt
        hurt += amount

    def armor(self):
        return 20

orc, hurt = Orc("orc"), 0
e, v = game.Entity("elf"), game.Vec2()

def call(n): return game.subber(n, 3)
def method(n): e.hp = 1; e.heal(n); return e.hp
def field(n): e.hp = n; return e.hp
def subclass(n): orc.hp = n; return orc.hp
def part(n): v.x = n; return v.x
def view(n): v.x = n; old = e.pos; e.pos = v; e.pos.y = old.x; return e.pos.x
def make(n): return game.Entity("imp").hp
"#;
    check(&Vm::python().unwrap(), script);
}
