//! Python's fast paths must give what the slow paths do, also once their caches are warm.

#![cfg(feature = "python")]

mod lazy_views;
mod threads;

use yaga::Vm;

const PRELUDE: &str = r#"
import sys, threading
from game import *

def fails(kind, action):
    try:
        action()
    except kind:
        return
    raise AssertionError("no error")

log, w = [], World()

def ran():
    """What the overrides logged in each of three ticks, which must agree."""
    ticks = []
    for _ in range(3):
        log.clear(); w.tick(1.0); ticks.append(log[:])
    assert ticks[0] == ticks[1] == ticks[2], ticks
    return ticks[0]

class Base(Entity): pass
class Orc(Base):
    def __init__(self, name): super().__init__(name); self.rage = 0
a, b = Orc("a"), Orc("b")
w.add(a); w.add(b)
"#;

#[track_caller]
fn passes(script: &str) {
    let vm = Vm::python().unwrap();
    playground::install(&vm).unwrap();
    vm.run(PRELUDE).unwrap();
    vm.run(script).unwrap();
}

#[test]
fn a_change_to_any_class_above_is_seen() {
    passes(
        "assert ran() == []
Base.update = lambda self, seconds: log.append('base')
assert ran() == ['base', 'base']
Orc.update = lambda self, seconds: log.append('orc')
assert ran() == ['orc', 'orc']
sys._clear_type_cache()
b.__class__ = Base
assert ran() == ['orc', 'base']
Orc.update = staticmethod(lambda seconds: log.append('static'))
assert ran() == ['static', 'base']
del Orc.update, Base.update
assert ran() == []
def look(self, name):
    if name == 'update': return lambda seconds: log.append('looked')
    return object.__getattribute__(self, name)
Orc.update, Orc.__getattribute__ = (lambda self, seconds: log.append('orc')), look
assert ran() == ['looked']",
    );
}

#[test]
fn a_method_of_one_instance_is_seen_however_it_is_set() {
    for (class, others) in [
        ("pass", "[]"),
        ("Orc.update = lambda *_: log.append(0)", "[0]"),
    ] {
        for set in [
            "b.update = own",
            "vars(b)['update'] = own",
            "vars(b); ran(); b.update = own",
            "vars(b)[1] = 1; ran(); vars(b)['update'] = own",
            "[setattr(b, f'n{n}', n) for n in range(50)]; ran(); b.update = own",
            "b.update = own; del b.update; ran(); b.update = own",
            "Orc('c').update = own; ran(); b.update = own",
        ] {
            passes(&format!(
                "{class}
def own(seconds): log.append('own')
assert ran() == {others} * 2
{set}
assert ran() == {others} + ['own']
del b.update
assert ran() == {others} * 2"
            ));
        }
    }
}

#[test]
fn an_argument_that_a_script_keeps_never_changes() {
    passes(
        "kept = []
Orc.update = lambda self, seconds: kept.append(seconds) if self is b else None
for n in range(5): w.tick(n + 0.5); a.pos.x
assert kept == [0.5, 1.5, 2.5, 3.5, 4.5]",
    );
}

#[test]
fn integers_are_read_alike_on_both_sides_of_one_digit() {
    passes(
        "for n in (0, 1, -1, 257, 2**30 - 1, 2**30, 1 - 2**30, -2**30, 2**31 - 1, -2**31):
    a.hp = n
    assert a.hp == subber(n, 0) == n
    assert Vec2(n, 0).x == Vec2(float(n), 0.0).x
fails(OverflowError, lambda: setattr(a, 'hp', 2**31))
fails(TypeError, lambda: setattr(a, 'hp', True))
fails(TypeError, lambda: Vec2(1.0, True))
assert a.hp == -2**31",
    );
}

#[test]
fn structs_that_reuse_memory_start_afresh() {
    passes(
        "for _ in range(3):
    many = [Vec2(n, n) for n in range(100)] + [a.pos]
    assert [it.y for it in many[:100]] == list(range(100))
    thread = threading.Thread(target=many.clear); thread.start(); thread.join()
    assert Vec2(1.0) == Vec2(1, 0) and Vec2() == Vec2(0, 0)",
    );
}

#[test]
fn a_scalar_field_checks_its_thread_and_its_vm() {
    passes(
        "v, refused = Vec2(1, 2), []
uses = [lambda a=a: a.hp, lambda v=v: v.x, lambda a=a, set=setattr: set(a, 'hp', 1),
        lambda v=v, set=setattr: set(v, 'x', 1), lambda make=Vec2: make(1.0, 2.0), lambda v=v: v + v]
def elsewhere():
    for use in uses[0], uses[2]: fails(RuntimeError, use); refused.append(use)
    assert [use() for use in uses[1::2] + [uses[4]]] == [1, None, Vec2(2, 4), Vec2(1, 2)]; refused.append(None)
thread = threading.Thread(target=elsewhere); thread.start(); thread.join()
assert len(refused) == 3
sys.old_uses = uses",
    );
    passes("for use in sys.__dict__.pop('old_uses'): fails(ReferenceError, use)");
}

#[test]
fn a_class_that_changes_is_called_in_its_new_way() {
    passes(
        "class Imp(Entity):
    def __init__(self, *names, hp=1): super().__init__('+'.join(names)); self.hp = hp
def make(): return [(it.sprite, it.hp) for it in (Imp(*'abcdefghi', hp=2), Imp('a'), Imp(hp=3))]
assert make() == make() == [('a+b+c+d+e+f+g+h+i', 2), ('a', 1), ('', 3)]
Imp.__init__ = lambda self: 5
for _ in range(3): fails(TypeError, Imp)
Imp.__init__ = lambda self: None
for _ in range(3): fails(RuntimeError, Imp)
Imp.__init__ = staticmethod(lambda: log.append('static'))
fails(RuntimeError, Imp); assert log == ['static']
del Imp.__init__
assert Imp('a').sprite == Imp(sprite='a').sprite == 'a'
Imp.__new__ = lambda cls, name: name
assert Imp('a') == Imp('a') == 'a'

class Once(type(Entity)):
    def __call__(cls): return a
class Only(Entity, metaclass=Once): pass
assert Only() is Only() is a",
    );
}

#[test]
fn short_texts_that_look_alike_stay_apart() {
    passes(
        "texts = ['', '\\0', '\\0a', 'a', 'a\\0', 'é', 'x' * 16, 'x' * 17, *map(str, range(300))]
for text in texts * 2:
    grown = Entity(text).sprite
    grown += '!'
    assert Entity(text).sprite == text",
    );
}

#[test]
fn a_class_that_is_made_where_a_freed_one_was_has_its_own_init() {
    passes(
        "import gc
for n in range(80):
    Made = type('Made', (Entity,), {'__init__': lambda self, n=n: Entity.__init__(self, str(n))})
    assert [Made().sprite for _ in range(3)] == [str(n)] * 3
    del Made; gc.collect()
class Middle(Entity): pass
class Leaf(Middle): pass
assert [Leaf('a').hp for _ in range(3)] == [10] * 3
def init(self, name): Entity.__init__(self, name); self.hp = 3
Middle.__init__ = init
assert [Leaf('a').hp for _ in range(3)] == [3] * 3",
    );
}

#[test]
fn a_cycle_through_a_plain_wrapper_is_freed_however_its_field_was_set() {
    for set in [
        "it.me = it",
        "object.__setattr__(it, 'me', it)",
        "vars(it)['me'] = it",
        "it.place = it.pos",
        "it.__class__ = Base; it.me = it",
    ] {
        passes(&format!(
            "import gc, weakref
# From here on, CPython allows `object.__setattr__` on an `Entity`.
class Hooked(Entity):
    def __setattr__(self, name, value): object.__setattr__(self, name, value)
hooked = Hooked('hooked')
before, seen = Entity.live_count(), []
for _ in range(5):
    it = Entity('loop'); {set}; seen.append(weakref.ref(it))
del it; gc.collect(); gc.collect()
assert [it() for it in seen] == [None] * 5
assert Entity.live_count() == before"
        ));
    }
}

#[test]
fn enums_compare_as_pythons_own_do() {
    passes(
        "import enum
from unittest.mock import ANY
Plain = enum.Enum('Plain', 'Neutral Red Blue')
for ours, plain in zip(Team, Plain):
    assert [ours == it for it in Team] == [plain == it for it in Plain]
    assert [ours != it for it in Team] == [plain != it for it in Plain]
    assert ours == ANY and ours != plain and ours != ours.value and ours != Layers.Air
assert Layers.Air | Layers.Water == Layers.Water | Layers.Air != Layers.Air
assert Team.Red < Team.Blue and Team.Blue >= Team.Red and not Team.Red > Team.Red
fails(TypeError, lambda: Team.Red < Layers.Air)
Team.__eq__ = lambda self, other: True
assert Team.Red == Team.Blue",
    );
}

#[test]
fn a_loop_over_a_view_sees_what_a_loop_over_a_list_does() {
    passes(
        "def walk(tags):
    seen, rest = [], iter(tags)
    for tag in rest:
        seen.append(tag)
        if tag == 'a': tags.append('d'); tags[1] = 'B'
    tags.append('late')
    return seen, list(rest), list(reversed(tags))
item = Item(tags=['a', 'b', 'c'])
assert walk(item.tags) == walk(['a', 'b', 'c'])",
    );
}

#[test]
fn the_fields_of_a_plain_wrapper_go_with_it_or_with_their_dict() {
    passes(
        "import weakref
class Big: pass
for _ in range(3):
    it = Entity('plain'); it.big = Big(); seen = weakref.ref(it.big)
    del it
    assert seen() is None
    it = Entity('plain'); it.rage = [1]; fields = vars(it)
    del it
    others = [Entity('other') for _ in range(9)]
    fields['more'] = 2
    assert fields == {'rage': [1], 'more': 2}",
    );
}

#[test]
fn script_fields_take_no_more_room_than_on_a_plain_object() {
    passes(
        "class Plain: pass
def room(make):
    for n in range(100): it = make(); it.id = n; it.tag = 'x'
    assert vars(it) == {'id': 99, 'tag': 'x'}
    return sys.getsizeof(vars(it))
assert room(lambda: Entity('orc')) <= room(Plain)",
    );
}
