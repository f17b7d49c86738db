"""Each case sets itself up, and gives a function that does its work `n` times.

src/case.rs says what that function must return.
"""

from collections.abc import Callable
from itertools import repeat

import game

Run = Callable[[int], float]

CROWD = 10_000


def case_empty() -> Run:
    def run(n: int) -> float:
        for _ in repeat(None, n):
            pass
        return n

    return run


def case_function() -> Run:
    def run(n: int) -> float:
        add, total = game.add, 0
        for _ in repeat(None, n):
            total = add(3, 4)
        return n * total / 7

    return run


def case_method() -> Run:
    def run(n: int) -> float:
        e = game.Entity()
        for _ in repeat(None, n):
            e.heal(1)
        return e.hp

    return run


def case_get() -> Run:
    def run(n: int) -> float:
        e, hp = game.Entity(), 0
        e.hp = 7
        for _ in repeat(None, n):
            hp = e.hp
        return n * hp / 7

    return run


def case_set() -> Run:
    def run(n: int) -> float:
        e = game.Entity()
        for _ in repeat(None, n):
            e.hp = 7
        return n * e.hp / 7

    return run


def case_construct() -> Run:
    def run(n: int) -> float:
        vec2 = game.Vec2
        for _ in repeat(None, n):
            v = vec2(1.0, 2.0)
        return n * (v.y - v.x)

    return run


def case_operator() -> Run:
    def run(n: int) -> float:
        v, step = game.Vec2(0.0, 0.0), game.Vec2(1.0, 2.0)
        for _ in repeat(None, n):
            v = v + step
        return v.x

    return run


def case_list() -> Run:
    values = [0.5] * 1000

    def run(n: int) -> float:
        add_up, total = game.sum, 0.0
        for _ in repeat(None, n):
            total = add_up(values)
        return n * total / 500

    return run


def case_override() -> Run:
    elapsed = 0.0

    class Orc(game.Entity):
        def update(self, seconds: float) -> None:
            nonlocal elapsed
            elapsed += seconds

    world = game.World()
    world.add(Orc())

    def run(n: int) -> float:
        start = elapsed
        world.run(n, 1.0)
        return elapsed - start

    return run


def case_nested() -> Run:
    def run(n: int) -> float:
        e = game.Entity()
        for _ in repeat(None, n):
            e.pos.x = 2.0
        return n * e.pos.x / 2

    return run


def case_nested_by_copy() -> Run:
    """For PyO3, where `e.pos.x = 2.0` would change a copy."""

    def run(n: int) -> float:
        e = game.Entity()
        for _ in repeat(None, n):
            pos = e.pos
            pos.x = 2.0
            e.pos = pos
        return n * e.pos.x / 2

    return run


def case_string() -> Run:
    def run(n: int) -> float:
        measure, length = game.measure, 0
        for _ in repeat(None, n):
            length = measure("sprites/orc/idle")
        return n * length / 16

    return run


def case_existing() -> Run:
    world, e = game.World(), game.Entity()
    world.add(e)

    def run(n: int) -> float:
        e.hp, held = n, world
        for _ in repeat(None, n):
            found = held.first()
        return found.hp

    return run


def case_subclass() -> Run:
    class Orc(game.Entity):
        def __init__(self) -> None:
            super().__init__()
            self.rage = 3

    def run(n: int) -> float:
        for _ in repeat(None, n):
            orc = Orc()
        return n * orc.rage / 3

    return run


def case_virtual() -> Run:
    class Idler(game.Entity):
        pass

    world, idler = game.World(), Idler()
    world.add(idler)

    def run(n: int) -> float:
        idler.age = 0.0
        world.run(n, 1.0)
        return idler.age

    return run


def case_frame() -> Run:
    target = game.Vec2(1048576.0, 0.0)

    class Seeker(game.Entity):
        def update(self, seconds: float) -> None:
            pos = self.pos
            ahead = target - pos
            self.pos = pos + ahead * (seconds / ahead.length())

    world = game.World()
    for _ in range(CROWD):
        last = Seeker()
        world.add(last)

    def run(n: int) -> float:
        start = last.pos.x
        world.run(n, 1.0)
        return last.pos.x - start

    return run


def case_sort() -> Run:
    crowd = [game.Entity() for _ in range(CROWD)]
    for index, e in enumerate(crowd):
        e.hp = index * 7919 % CROWD

    def run(n: int) -> float:
        done = 0
        for _ in range(n):
            order = sorted(crowd, key=lambda e: e.hp)
            done += order[0].hp == 0 and order[1234].hp == 1234
        return done

    return run
