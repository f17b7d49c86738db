import collections
import enum
import pickle


def again(value):
    return yaga.load(yaga.save(value))


def pickled(value):
    return pickle.loads(pickle.dumps(value))


COPIERS = (again, pickled, copy.deepcopy)

# case: plain_values
for value in (None, False, "é", b"\0\xff", -(2**63), 2**64 - 1, 0.1, 2.0, (), (1, [2]), [], {}, {(1, 2): {"a": [True]}}):
    eq(repr(again(value)), repr(value))
nan = again(float("nan")); assert nan != nan

# case: structs_and_enums
e.path = [Vec2(1, 2)]
for twin_of in COPIERS:
    for value in (Vec2(0.1, 2), Item("axe", 3, ["sharp"]), Layers.Air | Layers.Water, Layers(), Shape.Box(1, 2), Shape.Point):
        eq(twin_of(value), value)
    assert twin_of(Team.Blue) is Team.Blue
    full = twin_of(game.Full(3)); eq([type(full), full.capacity], [game.Full, 3])
    path = twin_of(e.path); path[0].x = 5; eq(xs(e.path), [1])

# case: every_field
e.pos, e.hp, e.team, e.layers, e.shape = Vec2(1, 2), 7, Team.Red, Layers.Air, Shape.Circle(3)
e.tint, e.path, e.bag, e.stats = [1, 2, 3, 4], [Vec2(5, 6)], [Item("axe")], {"str": 9}
e.update(1.5)
for twin_of in (*COPIERS, copy.copy):
    twin = twin_of(e); assert twin is not e
    for name in ("sprite", "pos", "hp", "team", "layers", "shape", "tint", "path", "bag", "stats", "age"):
        eq(getattr(twin, name), getattr(e, name))
    mover = MovableEntity("bat", Vec2(2, 0)); mover.update(1)
    mover = twin_of(mover); mover.update(1); eq([mover.sprite, mover.pos.x, mover.age], ["bat", 4, 2])

# case: subclass_without_its_constructor
made = []
class Chief(Orc):
    __slots__ = ("crown", "unset")
    def __new__(cls): made.append("new"); return super().__new__(cls)
    def __init__(self): made.append("init"); super().__init__(5); self.loot = {"gold": 3}; self.crown = 1
first = Chief(); e.nick = "x"
for twin_of in (*COPIERS, copy.copy):
    chief = twin_of(first)
    eq([made, type(chief), chief.loot, chief.crown, hasattr(chief, "unset")], [["new", "init"], Chief, {"gold": 3}, 1, False])
    w.clear(); w.add(chief); del chief; collect(); w.tick(1); eq(w.find("orc").rage, 6)
    eq(twin_of(e).nick, "x")

# case: sharing_and_cycles
a, b = Orc(1), Entity("b")
a.target, b.target, a.friend, b.me = b, a, b, b
for twin_of in COPIERS:
    x, y, z = twin_of([a, b, a])
    assert x is z and x is not a and x.target is y and y.target is x and x.friend is y and y.me is y
shallow = copy.copy(a); assert shallow.target is b and shallow.friend is b

# case: shared_containers
bag = [1]; bag.append(bag); e.left, e.right, e.by = bag, bag, {e: "me"}
for twin_of in COPIERS:
    twin = twin_of(e)
    assert twin.left is twin.right and twin.left[1] is twin.left and twin.left is not bag; eq(twin.by[twin], "me")

# case: private_state
class Angry(State):
    def enter(self, who): pass
    def leave(self, who): pass
    def execute(self, who): who.hp -= self.harm
state = Angry(); state.harm = 3; e.change_state(state)
for twin_of in COPIERS:
    twin = twin_of(e); twin.think(); eq([twin.hp, e.hp], [7, 10])
e.change_state(game.resting())
with fails(TypeError, "state", "Rust implementation of State"): yaga.save(e)
with fails(TypeError, "Rust implementation of State"): pickle.dumps(e)

# case: long_chain
head = None
for _ in range(300):
    link = Entity("link"); link.target = head; head = link
count, head = 0, again(head)
while head is not None: count, head = count + 1, head.target
eq(count, 300)

# case: what_cannot_be_saved
for twin_of in COPIERS:
    with fails(TypeError, "World", "@save"): twin_of(w)
e.kit = {"tools": [1, print]}
with fails(TypeError, "hero.kit.tools[1]", "function"): yaga.save({"hero": e})
with fails(TypeError, "defaultdict"): yaga.save(collections.defaultdict(int))
with fails(TypeError, "Mood"): yaga.save(enum.IntEnum("Mood", "calm").calm)
with fails(OverflowError): yaga.save(2**64)
dead = Entity("dead"); e.kit = None; e.target = dead; w.kill(dead)
with fails(ReferenceError, "target", "destroyed"): yaga.save(e)

# case: two_classes_of_one_name
first, second = entity_with(), entity_with()
with fails("later class", "Sub"): yaga.save(first)
eq(again(second).sprite, "sub")

# case: damage
data = yaga.save(Orc(1))
for length in range(len(data)):
    with fails(ValueError, "cut short"): yaga.load(data[:length])
with fails(ValueError, "damaged"): yaga.load(data[:40] + b"?" + data[41:])
with fails(ValueError, "damaged"): yaga.load(data + b"x")
with fails(ValueError, "not a save"): yaga.load(b"some other file")
with fails(TypeError, "bytes"): yaga.load(5)

# case: pickle_hooks
class Cached(Entity):
    def __getstate__(self): return {"seed": self.seed}
    def __setstate__(self, state): self.seed, self.cache = state["seed"], self.hp
cached = Cached("c"); cached.seed, cached.cache, cached.hp = {1, 2}, lambda: 0, 4
for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
    twin = pickle.loads(pickle.dumps(cached, protocol)); eq([twin.seed, twin.cache], [{1, 2}, 4])
class Crowded(game.Full): pass
error = Crowded(2); error.where = "gate"; error = pickled(error)
eq([type(error), error.capacity, error.where], [Crowded, 2, "gate"])
for misuse in (lambda: yaga._blank(int), lambda: yaga._blank("game.World"), lambda: yaga._fill(e, e.__reduce__()[2])):
    with fails(): misuse()

# case: pickles_of_each_version
import pathlib
for version in 1, 2:
    orc, team, full = pickle.loads(pathlib.Path(__file__).parents[1].joinpath(f"saves/version-{version}.pickle").read_bytes())
    eq([type(orc), orc.rage, orc.hp, orc.team, orc.bag, orc.home], [Orc, 3, 7, Team.Red, [Item("axe", 2)], Vec2(1, 2)])
    assert orc.target is orc and team is Team.Blue and full.capacity == 3
