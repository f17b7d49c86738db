"""What the stubs of `cards.idl` must accept. It is also run, to show that all of it works."""

import array
import collections
import copy
import pathlib
import types
from collections.abc import Hashable
from typing import TYPE_CHECKING

import cards
import game
from cards import Card, Deck, Spot, Suit

if TYPE_CHECKING:
    from typing import assert_type
else:

    def assert_type(value: object, kind: object) -> None:
        assert isinstance(value, getattr(kind, "__origin__", kind)), value


deck = Deck(3)
e = game.Entity("orc")

# Roles.
deck[0] = 9
assert len(deck) == 3 and 9 in deck
assert_type(next(iter(deck)), int)
assert_type(deck(), int)
assert_type(copy.copy(deck), Deck)
with copy.deepcopy(deck) as held:
    assert_type(held, Deck)
assert_type(cards.Shoe()[1], int)


# Operators and chains.
class Stacked(Deck):
    pass


assert_type(10 - Spot(1, 2), Spot)
assert_type(2 * game.Vec2(1, 2), game.Vec2)
assert_type(Stacked(1).add(4).add(5), Stacked)
deck += 7
spot = Spot(1, 2)
spot += (1, 1)
assert_type(spot.shift(1).x, float)

# A struct comes from a tuple or a list, and unpacks.
numbers = [1, 2]
e.pos = (3, 4)
e.pos = numbers
e.path = [[1, 2], (3, 4), {"x": 5}]
x, y = spot
assert_type(x + y, float)


def size(value: game.Shape | Spot) -> float:
    match value:
        case game.Shape.Circle(radius):
            assert_type(radius, float)
            return radius
        case game.Shape.Box(width=width):
            return width
        case Spot(_, height):
            assert_type(height, float)
            return height
    return 0


shape = game.Shape.Circle(2)
assert size(shape) == 2 and isinstance(game.Shape.Box(1, 1), game.Shape.Box)
shape = game.Shape.Box(3, 4)
assert size(shape) == 3 and size(Spot(1, 4)) == 4

# Frozen structs, methods of enums, and the base of an exception.
ace = Card(Suit.Hearts, 1)
key: Hashable = ace
deck.scores[ace] = 11
assert_type(deck.scores[Suit.Hearts, 1], int)
assert_type(Suit.trumps().is_red(), bool)
problem: ValueError = cards.Misdeal(wanted=1)

# Tuples, sets, ranges and paths.
deck.best = ("ann", 3)
deck.best = ["bob", 4]
assert_type(deck.best, tuple[str, int])
assert_type(cards.grid([(1, 2), [3, 4]]), dict[tuple[int, int], str])
assert_type(cards.union_of({1}, frozenset([2])), set[int])
cards.union_of([1], range(3))
deck.tags = ["a"]
deck.tags = {"b"}
deck.tags = (it for it in "cd")
deck.tags.add("wild")
deck.tags.update(["old"])
deck.tags |= {"new"}
assert_type(deck.tags & {"wild"}, set[str])
assert_type(deck.tags.union(["x"]), set[str])
deck.tricks = [(1, {Suit.Clubs})]
assert Suit.Clubs in deck.tricks[0][1]
assert_type(cards.widen(range(1, 4)), range)
cards.widen((1, 4))
assert_type(cards.beside(pathlib.PurePath("a.txt")), str)

# Limits and keywords.
deck.players = 4
deck.odds.append(0.5)
assert_type(cards.bet(1, twice=True), int)

# Buffers.
ramp = cards.ramp(3)
cards.double_all(ramp)
cards.double_all([1, 2])
cards.double_all(array.array("f", [1]))
cards.double_all(memoryview(array.array("f", [1])))
deck.weights = array.array("f", [1, 2])
cards.double_all(deck.weights)
assert_type(ramp[0], float)
memoryview(deck.weights).release()
deck.pixels = b"abc"
deck.pixels[0] = 9
assert_type(game.reverse(deck.pixels), bytes)
game.reverse(memoryview(b"ab"))


# Python's protocols.
class Count:
    def __index__(self) -> int:
        return 7


class Real:
    def __float__(self) -> float:
        return 1.5


cards.bet(Count())
spot.x = Real()
assert_type(Spot(Real(), Count()).y, float)
game.sum(range(4))
game.sum(collections.deque([1, 2]))
game.sum(it for it in (1, 2))
e.stats = types.MappingProxyType({"luck": 2})

# What `additions/cards.pyi.extra` declares.
Spot.zoom = lambda self, by: Spot(self.x * by, self.y * by)  # type: ignore[method-assign]
cards.winner = lambda: "ann"
assert_type(spot.zoom(2), Spot)
assert_type(cards.winner(), str)
