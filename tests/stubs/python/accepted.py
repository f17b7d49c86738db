"""What the stubs must accept. It is also run, to show that all of it works."""

import copy
from typing import TYPE_CHECKING

import engine
import extras
import extras.geometry
import forms
import game
import members
import yaga
import yagagraphics

if TYPE_CHECKING:
    from typing import assert_type
else:

    def assert_type(value: object, kind: object) -> None:
        assert isinstance(value, getattr(kind, "__origin__", kind)), value


e = game.Entity("orc", y=2)

# Arguments take what converts.
rects = [yagagraphics.Rect(1, 2), yagagraphics.Rect({"width": 3})]
yagagraphics.bounds(rects)
yagagraphics.bounds([{"x": 1}, rects[0]])
game.sum((1, 2.5))
game.sum(e.tint)
game.reverse(bytearray(b"ab"))
extras.total({"value": 1, "next": {"value": 2}, "children": [{}]})
extras.geometry.widen({"width": 1}, extras.Point3())

# Fields take the same, and give views.
e.pos = {"y": 2}
e.pos.x = 1
e.path = [{"x": 1}]
e.path.append({"x": 2})
e.path.append(e.pos)
e.path += [game.Vec2()]
e.path[0] = {"y": 1}
e.path.sort(key=lambda it: it.x)
e.bag = [{"tags": ["a"]}]
e.bag[0].tags.append("b")
e.stats = {"luck": 1}
e.stats["luck"] += 1
assert e.bag[0].tags == ["a", "b"]
assert_type(e.path[0].x, float)
assert_type(copy.copy(e.pos), game.Vec2)

# Results, operators, enums and flags.
assert_type(game.divide(7, 2), tuple[int, int])
assert_type(next(game.countdown(from_=1)), int)
assert_type(-(e.pos + {"x": 1}) * 2, game.Vec2)
assert_type(extras.Money(1) + "memo" + extras.Money(2), extras.Money)
assert extras.Money(1) <= extras.Money(2)
assert_type(extras.Route([{}])[0], extras.Point)
e.layers = game.Layers.Air | game.Layers.Water
assert e.layers.contains(game.Layers.Air) and game.Team.Red < game.Team.Blue
e.shape = game.Shape.Circle(2)
if e.shape.kind == "Circle":
    assert_type(e.shape.radius, float)
assert_type(extras.Reply.text("a").text, str)
extras.Store().mode = extras.Store.Mode.Open
assert_type(extras.Position.diagonal(1), extras.Point)
assert_type(extras.Words(from_=1, self=2).None_, int)
assert_type(forms.join("-", "a", "b"), str)
assert_type((members.Figure.UNIT * 2).area(), int)
assert_type(members.Jam.worst().explain(), str)
assert_type(members.Step.UP, members.Step)
assert_type(members.PRICES, dict[str, int])
assert all(it.count > 0 for it in yaga.collect().alive)
assert yaga.load(yaga.save([1])) == [1]

# Callbacks and exceptions.
world = game.World(1)
world.on_added = lambda entity: entity.hp
assert_type(extras.adder(1)(2), int)
extras.join(lambda value: (value, 1), 2)
try:
    world.add(e)
    world.add(e)
except game.Full as error:
    assert_type(error.capacity, int)
assert world.entities == [e]


class Bat(game.MovableEntity):
    def __init__(self) -> None:
        super().__init__("bat", {"x": 1})

    def update(self, seconds: float) -> None:
        super().update(seconds)

    def armor(self) -> int:
        return 1


class Sundial(extras.Clock):
    name = "sundial"

    def __init__(self) -> None:
        self.count = 0

    def step(self, by: int) -> int:
        return by

    def split(self) -> tuple[int, int]:
        return 1, 2


game.World().add(Bat())
extras.wind(Sundial())
extras.wind(extras.Watch())

# Ids, string enums, untagged enums and module variables.
node = engine.add_node("lamp")
node.position = {"x": 1}
node.align = "center"
assert {node: 1}[node] == engine.node_count
assert [engine.describe(it) for it in (1, "red")] and engine.describe({"x": 1})


async def patrol(signal: yaga.Signal) -> None:
    await yaga.sleep(await yaga.next_frame())
    await yaga.wait(signal)


assert yaga.start(patrol, yaga.Signal()).cancel()
