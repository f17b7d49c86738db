import array
import collections
import pickle

import cards
from cards import Card, Deck, Spot, Suit

deck = Deck(3)

# case: roles
eq(len(deck), 3); eq(list(deck), [1, 2, 3]); eq(deck(), 3); eq(len(deck), 2)
deck[0] = 9; eq(deck[0], 9); assert 9 in deck and 1 not in deck
for twin in copy.copy(deck), copy.deepcopy(deck):
    twin(); eq(len(twin), 1); eq(len(deck), 2)
with fails(TypeError, "rank", "expected uint8_t"): deck[0] = "x"

# case: a_role_reaches_the_override
class Stacked(Deck):
    def draw(self): return 42
stacked = Stacked(2)
eq(stacked(), 42); eq(len(stacked), 2); eq(list(stacked), [1, 2])

# case: the_close_role
with fails(KeyError), deck as held:
    assert held is deck and held.is_open
    raise KeyError
eq(deck.is_open, False)

# case: an_index_alone_is_not_iterable
shoe = cards.Shoe()
eq(shoe[1], 8)
with fails(TypeError, "not iterable"): list(shoe)
with fails(TypeError): _ = 7 in shoe
with fails(TypeError): shoe[1] = 0

# case: operators_on_the_right
eq(10 - Spot(1, 2), Spot(9, 8)); eq(2 * Vec2(1, 2), Vec2(2, 4))
e.pos = (1, 2); eq(3 * e.pos, Vec2(3, 6))
with fails(TypeError, "Spot"): Spot(1, 2) - 10

# case: operators_that_assign
same = deck
deck += 7; assert deck is same; eq(len(same), 4)
spot = Spot(1, 2)
spot += (1, 1); eq(spot, Spot(2, 3))

# case: chains
assert deck.add(4).add(5) is deck; eq(len(deck), 5)
spot = Spot(1, 2)
spot.shift(1).shift(2); eq(spot.x, 4)

# case: a_struct_from_a_list
e.pos = (3, 4); eq(e.pos, Vec2(3, 4))
e.path = [[1, 2], {"x": 5}]; eq(xs(e.path), [1, 5])
eq(Vec2(1, 1) + (1, 2), Vec2(2, 3))  # noqa: RUF005
with fails("Vec2"): e.pos = (1, 2, 3)
with fails("Vec2"): e.pos = (1,)
with fails(TypeError): e.pos = {1, 2}
eq(e.pos, Vec2(3, 4))

# case: a_struct_unpacks
x, y = Vec2(3, 4); eq((x, y), (3, 4))
def describe(value):
    match value:
        case Shape.Circle(radius): return radius
        case Shape.Box(width=width): return width
        case Vec2(x, y): return x + y
eq([describe(it) for it in (Shape.Circle(2), Shape.Box(3, 4), Vec2(1, 4), e.pos)], [2, 3, 5, 0])

# case: a_struct_takes_a_scripts_methods
Vec2.dot = lambda self, other: self.x * other.x + self.y * other.y
e.pos = (1, 2)
eq(Vec2(1, 2).dot(Vec2(3, 4)), 11); eq(e.pos.dot(e.pos), 5)
Vec2.zero = lambda self: setattr(self, "x", 0)
e.pos.zero(); eq(e.pos.x, 0)
with fails("x"): Vec2.x = 5

# case: a_frozen_struct_is_a_key
ace = Card(Suit.Hearts, 1)
eq({ace: "ace"}[Card(Suit.Hearts, 1)], "ace")
deck.scores[ace] = 11; eq(deck.scores[Card(Suit.Hearts, 1)], 11); eq(list(deck.scores), [ace])
with fails(AttributeError, "rank"): ace.rank = 2
eq(yaga.load(yaga.save({ace: 1}))[ace], 1); eq(pickle.loads(pickle.dumps({ace})), {ace})

# case: a_plain_enum_has_methods
assert Suit.Hearts.is_red() and not Suit.Clubs.is_red(); eq(Suit.trumps(), Suit.Hearts)
eq(list(Suit), [Suit.Clubs, Suit.Hearts])

# case: untagged_tries_the_exact_type_first
eq(type(cards.echo(5.0)), float); eq(type(cards.echo(5)), int)

# case: tuples
deck.best = ["ann", 3]; eq(deck.best, ("ann", 3))
with fails("best"): deck.best = ("ann",)
eq(cards.grid([(1, 2)]), {(1, 2): "(1, 2)"})

# case: sets
eq(cards.union_of({1, 2}, frozenset([2, 5])), {1, 2, 5}); eq(type(cards.union_of([], ())), set)
deck.tags.add("wild"); deck.tags |= {"old"}; deck.tags.remove("old")
eq(deck.tags, {"wild"}); eq(deck.tags & {"wild", "x"}, {"wild"}); assert "old" not in deck.tags and 5 not in deck.tags
deck.tricks = [(1, {Suit.Clubs})]; eq(deck.tricks[0], (1, {Suit.Clubs}))
with fails(TypeError, "tags"): deck.tags = {1}
with fails(TypeError, "tags"): deck.tags = "text"
tags = deck.tags
deck.tags = set(); eq(yaga.load(yaga.save(tags)), {"wild"}); eq(pickle.loads(pickle.dumps(tags)), {"wild"})
crowd = {e}; e.crowd = crowd
crowd, again = yaga.load(yaga.save((crowd, crowd))); assert crowd is again and next(iter(crowd)).crowd is crowd
tricks = deck.tricks
deck.tricks = []; eq(yaga.load(yaga.save(tricks)), [(1, {Suit.Clubs})])

# case: ranges_and_paths
import pathlib
eq(cards.widen(range(1, 4)), range(5)); eq(cards.widen((1, 4)), range(5))
with fails(ValueError, "step"): cards.widen(range(1, 9, 2))
eq(cards.beside(pathlib.PurePath("a.txt")), "a.bak")

# case: limits
with fails(ValueError, "players", "9 is out of range"): deck.players = 9
with fails(ValueError, "out of range"): deck.odds.append(-0.5)
with fails(ValueError, "out of range"): deck.odds = array.array("d", [float("nan")])
eq(deck.players, 2); eq(len(deck.odds), 0)
with fails(ValueError, "chips", "out of range"): cards.bet(0)
eq(cards.bet(100, twice=True), 200)
with fails(TypeError): cards.bet(100, True)

# case: buffers
ramp = cards.ramp(3)
cards.double_all(ramp); eq(ramp, [0, 2, 4]); eq(cards.total(ramp), 6)
for numbers in [1, 2], array.array("f", [1, 2]), array.array("d", [1, 2]), memoryview(array.array("f", [1, 0, 2]))[::2]:
    cards.double_all(numbers); eq(list(numbers), [2, 4]); eq(cards.total(numbers), 6)
with fails(TypeError, "in place"): cards.double_all((1, 2))
with fails(TypeError, "in place"): cards.double_all(array.array("i", [1]))
deck.weights = [1, 2]; cards.double_all(deck.weights); eq(deck.weights, [2, 4])
eq(yaga.load(yaga.save(ramp)), [0, 2, 4]); eq(pickle.loads(pickle.dumps(ramp)), [0, 2, 4])

# case: a_matching_buffer_is_not_copied
numbers = array.array("f", [1, 2])
eq(cards.address_of(numbers), numbers.buffer_info()[0])
deck.weights = numbers
with memoryview(deck.weights) as lent:
    eq((lent.format, lent.shape), ("f", (2,)))
    lent[0] = 9; eq(deck.weights[0], 9)
    with fails("buffer"): deck.clear_weights()
    with fails("buffer"): deck.weights.append(1)
    eq(deck.loads[1], 2); lent[1] = 3; eq(deck.loads[1], 3); lent[1] = 4
deck.loads[0] = 1; eq(deck.weights, [1, 4])
deck.clear_weights(); eq(deck.weights, [])
orphan = memoryview(cards.ramp(3)); collect(); eq(orphan.tolist(), [0, 1, 2])

# case: a_byte_field_is_live
deck.pixels = b"abc"
pixels = deck.pixels
pixels[0] = 9; eq(deck.pixels[0], 9); eq(game.reverse(pixels), b"cb\x09"); eq(bytes(pixels), b"\x09bc")

# case: errors_keep_their_class
import errno
with fails(cards.Misdeal, ValueError) as caught: deck.deal(9)
eq(caught.error.wanted, 9)
with fails(KeyError, "no such seat"): cards.refuse("key")
with fails(ValueError, "a bad hand") as caught: cards.refuse("value")
eq(type(caught.error.__cause__), TimeoutError)
with fails(FileNotFoundError) as caught: cards.read_rules("no such file")
eq(caught.error.errno, errno.ENOENT)
token = LookupError()
def throw(): raise token
with fails() as caught: cards.relay(throw)
assert caught.error is token

# case: a_function_is_a_value
import weakref
eq(copy.deepcopy({"rule": game.subber})["rule"](3, 1), 2)
for function in game.subber, Entity.live_count, Deck.size:
    assert pickle.loads(pickle.dumps(function)) is function
brief = Deck(3); weak = weakref.WeakMethod(brief.size)
eq(weak()(), 3); del brief; eq(weak(), None)

# case: protocols
import types
class Count:
    def __index__(self): return 7
class Real:
    def __float__(self): return 1.5
eq(game.subber(Count(), 2), 5); eq(Vec2(Real(), Count()), Vec2(1.5, 7))
with fails(TypeError, "got collections.deque"): game.subber(collections.deque(), 2)
eq(game.sum(range(4)), 6); eq(game.sum(collections.deque([1, 2])), 3); eq(game.sum(it for it in (1, 2)), 3)
with fails(TypeError): game.sum("12")
e.stats = types.MappingProxyType({"luck": 2}); eq(e.stats["luck"], 2)

# case: bases_and_patches
import typing
from unittest import mock
class Sized(typing.Protocol):
    def size(self) -> int: ...
class Pile(Deck, Sized): pass
eq(Pile(2).size(), 2)
with mock.patch.object(Deck, "size", return_value=50), mock.patch("cards.bet", return_value=-1):
    eq(deck.size(), 50); eq(cards.bet(1), -1)
eq(deck.size(), 3); eq(cards.bet(1), 1)

# case: a_deprecation_is_a_warning
import warnings
with warnings.catch_warnings():
    warnings.simplefilter("error")
    with fails(DeprecationWarning, "use bet"): cards.wager()

# case: plain_data_works_on_any_thread
from concurrent.futures import ThreadPoolExecutor
def work(n):
    spot = 10 - pickle.loads(pickle.dumps(Spot(n, 0)))
    return cards.bet(n), spot.x, Suit.trumps(), {Card(rank=n)}, cards.total(cards.ramp(n)), copy.copy(Shape.Circle(n))
with ThreadPoolExecutor(2) as pool:
    eq(list(pool.map(work, range(1, 9))), [work(n) for n in range(1, 9)])
    eq(list(pool.map(lambda _: cards.meet(), range(2))), [None, None])
    with fails("only on the thread"): pool.submit(deck.size).result()
    with fails("only on the thread"): pool.submit(Deck, 1).result()
    with fails("only on the thread"): pool.submit(Vec2.length, e.pos).result()
    with fails("only on the thread"): pool.submit(getattr, e.pos, "x").result()
    with fails("only on the thread"): pool.submit(len, deck.weights).result()

# case: with_numpy
import os
import sys
sys.path.append(os.environ["CONFORMANCE_NUMPY"])
import numpy as np
eq(game.subber(np.int64(3), np.uint8(1)), 2); eq(cards.negate(np.bool_(True)), False)
eq(Vec2(np.float32(1.5), np.int8(2)), Vec2(1.5, 2)); e.pos = np.array([3, 4]); eq(e.pos, Vec2(3, 4))
e.path = np.arange(4.0).reshape(2, 2); eq(xs(e.path), [0, 2])
with fails(TypeError, "got numpy.bool"): game.subber(np.True_, 1)
with fails(TypeError): Vec2(np.complex64(1j), 0)
with fails("int32_t"): game.subber(np.int64(1 << 40), 1)
eq(type(cards.echo(np.float32(5))), float); eq(type(cards.echo(np.int32(5))), int)
numbers = np.arange(6, dtype=np.float32)
eq(cards.address_of(numbers), numbers.ctypes.data)
for part in numbers, numbers[::2], numbers.astype(float), numbers.astype(">f4"), numbers.astype(np.float16):
    want = part * 2
    cards.double_all(part); eq(part.tolist(), want.tolist()); eq(cards.total(part), want.sum())
with fails(OverflowError, "numbers[1]"): cards.total(np.array([1, 1e300]))
numbers.flags.writeable = False
with fails(TypeError, "in place"): cards.double_all(numbers)
deck.weights = np.ones(3)
np.asarray(deck.weights)[0] = 9; eq(deck.weights, [9, 1, 1])
for lend in np.asarray, lambda it: np.frombuffer(it, np.float32):
    lent = lend(deck.weights)
    with fails("buffer"): deck.weights.extend([0] * 1000)
    del lent
deck.weights.append(1)
eq(np.asarray(cards.ramp(3)).dtype, np.float32); eq(np.asarray(deck.pixels).dtype, np.uint8)
