"""What the stubs must reject. `mypy --strict` fails on an `ignore` that is not needed."""

import array
from collections.abc import Hashable

import cards
import engine
import extras
import forms
import game
import members
import pilot
import port

e = game.Entity("orc")

e.heal("a lot")  # type: ignore[arg-type]
e.heal(1.5)  # type: ignore[arg-type]
game.Entity()  # type: ignore[call-arg]
game.sum("12")  # type: ignore[arg-type]
game.Item(tags="ab")  # type: ignore[call-overload]
game.area(game.Team.Red)  # type: ignore[arg-type]
game.with_guest(lambda: None)  # type: ignore[arg-type]
forms.join("-", 1)  # type: ignore[arg-type]
members.Figure.UNIT.area("x")  # type: ignore[arg-type]
members.walk(None)  # type: ignore[arg-type]
e.pos = {"z": 1}  # type: ignore[assignment]
e.pos.z = 1  # type: ignore[attr-defined]
e.path.append(1)  # type: ignore[arg-type]
e.sprite = "elf"  # type: ignore[misc]
e.team = 1  # type: ignore[assignment]
game.World().entities.append(e)  # type: ignore[attr-defined]
game.World().find("orc").heal()  # type: ignore[union-attr]
engine.add_node("a").align = "centre"  # type: ignore[assignment]
engine.describe({1})  # type: ignore[arg-type]
engine.node_count = 1  # type: ignore[misc]
extras.yell("a")  # type: ignore[deprecated]


class WrongResult(game.Entity):
    def armor(self) -> str:  # type: ignore[override]
        return "thick"


class WrongParameter(game.Entity):
    def update(self, seconds: str) -> None:  # type: ignore[override]
        pass


class Incomplete(game.State):
    pass


class Derived(game.Vec2):  # type: ignore[misc]
    pass


Incomplete()  # type: ignore[abstract]


class Real:
    def __float__(self) -> float:
        return 1.5


deck, spot = cards.Deck(3), cards.Spot()
ace = cards.Card(cards.Suit.Hearts, 1)

# Roles and operators.
deck[0] = "x"  # type: ignore[assignment]
deck(1)  # type: ignore[call-arg]
has = "x" in deck  # type: ignore[operator]
list(cards.Shoe())  # type: ignore[call-overload]
len(cards.Shoe())  # type: ignore[arg-type]
cards.Shoe()[1] = 0  # type: ignore[index]
spot - 10  # type: ignore[operator]
"a" - spot  # type: ignore[operator]
deck += "x"  # type: ignore[arg-type]

# Structs, variants and enums.
e.pos = (1, 2, 3)  # type: ignore[assignment]
e.pos = (1,)  # type: ignore[assignment]
e.pos = {1, 2}  # type: ignore[assignment]
e.pos = ["a", 2]  # type: ignore[list-item]
ace.rank = 2  # type: ignore[misc]
key: Hashable = spot  # type: ignore[assignment]
game.Shape.Circle("wide")  # type: ignore[arg-type]
cards.Suit.Clubs.is_red(1)  # type: ignore[call-arg]
problem: KeyError = cards.Misdeal()  # type: ignore[assignment]
match e.shape:
    case game.Shape.Circle(_, _):  # type: ignore[misc]
        pass

# Tuples, sets, ranges and paths.
deck.best = ("ann",)  # type: ignore[assignment]
deck.best = (3, "ann")  # type: ignore[assignment]
deck.tags = "text"  # type: ignore[assignment]
deck.tags.add(1)  # type: ignore[arg-type]
deck.tricks[0][1].add(cards.Suit.Clubs)  # type: ignore[attr-defined]
deck.scores["ace"] = 1  # type: ignore[index]
cards.union_of({"a"}, [])  # type: ignore[arg-type]
cards.widen((1, 2, 3))  # type: ignore[arg-type]
cards.beside(1)  # type: ignore[arg-type]

# Numbers, keywords and buffers.
deck.players = 1.5  # type: ignore[assignment]
cards.bet(Real())  # type: ignore[arg-type]
cards.bet(100, True)  # type: ignore[call-arg]
cards.double_all((1, 2))  # type: ignore[arg-type]
cards.double_all(b"ab")  # type: ignore[arg-type]
cards.double_all(array.array("i", [1]))  # type: ignore[arg-type]
deck.pixels = "abc"  # type: ignore[assignment]
memoryview(e.path)  # type: ignore[arg-type]

# Hand-written additions.
spot.zoom("in")  # type: ignore[arg-type]
cards.winner(1)  # type: ignore[call-arg]

# Overloads, plain structs, required fields, tasks and hooks.
ship = port.Ship(1)  # type: ignore[call-overload]
port.kind(None)  # type: ignore[call-overload]
port.Ship().hail("twice")  # type: ignore[call-overload]
port.grow({})["colour"]  # type: ignore[typeddict-item]
port.Ship().options["size"] = 9  # type: ignore[index]
port.Point(1)  # type: ignore[call-overload]
port.Point({"x": 1})  # type: ignore[call-overload]
height: int = port.tide(1)  # type: ignore[assignment]
no_hooks: port.Pilot = cards  # type: ignore[assignment]
never_hit: port.Pilot_on_hit = pilot  # type: ignore[assignment]
