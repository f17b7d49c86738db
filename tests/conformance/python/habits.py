# What people write for the language's own objects must work on bound ones, or fail.
import dataclasses
import math
import weakref

# case: held_elements_follow_a_reordering
e.bag = [Item("sword"), Item("axe"), Item("bow")]
sword = e.bag[0]
e.bag[:] = e.bag[::-1]; sword.count = 2; eq(e.bag[2].count, 2)
e.bag[0], e.bag[2] = e.bag[2], e.bag[0]; sword.count = 3; eq(e.bag[0].count, 3)
e.bag.append(e.bag.pop(0)); sword.count = 4; eq(e.bag[2].count, 4)

# case: held_elements_follow_a_filter
e.path = [Vec2(1), Vec2(2), Vec2(3)]
for point in e.path:
    if point.x == 1:
        e.path = [e.path[2], e.path[1]]
    point.x *= 10
eq(xs(e.path), [30, 20])

# case: one_place_is_one_value
e.path = [Vec2(1), Vec2(1)]
second = e.path[1]
eq([it is second for it in e.path], [False, True])

# case: a_float_does_not_overflow
with fails(OverflowError, "float"): e.pos.x = 1e39
with fails(OverflowError, "float"): game.sum([1e39])
e.pos.x = math.inf; eq(e.pos.x, math.inf)

# case: members_given_to_a_subclass
Ghost = type("Ghost", (Entity,), {"draw": lambda _: "boo", "fear": 3})
w.add(Ghost("ghost")); eq(w.draw_all(), ["boo"]); eq(Ghost("ghost").fear, 3)

# case: a_subclass_cannot_hide_a_field
with fails(TypeError, "Troll.hp", "native field"):
    class Troll(Entity):
        hp = 50
with fails(TypeError, "hp"):
    @dataclasses.dataclass
    class Troll(Entity):
        hp: int = 50
with fails(TypeError, "hp"): type("Troll", (type("Stats", (), {"hp": 50}), Entity), {})
with fails(TypeError, "hp"): type("Troll", (Entity,), {"__slots__": ("hp",)})
with fails(TypeError, "hp"): Orc.hp = 50

# case: weak_keys_last_as_long_as_their_object
rage, elf = weakref.WeakKeyDictionary(), Entity("elf")
w.add(elf); rage[elf] = 3; del elf
yaga.collect(); eq(rage[w.find("elf")], 3)
w.clear(); eq(len(rage), 0)

# case: cycles_are_freed_unasked
for _ in range(20000):
    world, elf = World(), Entity("elf")
    world.add(elf); elf.world = world
assert live() < 10000, live()

# case: operators_of_a_subclass
Orc.__eq__, Orc.__add__ = lambda a, b: a.rage == b.rage, lambda a, n: a.rage + n
assert Orc(1) == Orc(1) != Orc(2)
eq(Orc(1) + 2, 3)

# case: a_suspended_override_is_refused
def generator(self, seconds): yield
async def coroutine(self, seconds): pass
for update in generator, coroutine:
    w.clear(); w.add(entity_with(update=update))
    for _ in range(2):
        with fails(TypeError, update.__name__, "yaga.start"): w.tick(1)
w.on_added = lambda who: generator(who, 0)
with fails(TypeError, "generator"): w.add(e)

# case: a_later_mixin_is_initialised
class Tagged:
    def __init__(self):
        super().__init__()
        self.tags = []
class Named:
    def __init__(self, name):
        self.name = name
class Elf(MovableEntity, Tagged):
    pass
class Imp(Entity, Named):
    def __init__(self):
        super().__init__("imp")
        Named.__init__(self, "Pip")
eq(Elf("elf", Vec2()).tags, []); eq(Imp().name, "Pip")
