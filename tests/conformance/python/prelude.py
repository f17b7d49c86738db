# Runs before every case.
import copy
import gc

import game
import yaga
import yagagraphics
from game import Entity, Item, Layers, MovableEntity, Shape, State, Team, Vec2, World
from yagagraphics import Rect

live, collect = Entity.live_count, gc.collect
e, w = Entity("orc"), World()


def eq(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


def has(text, *parts):
    for part in parts:
        assert part in str(text), f"no `{part}` in: {text}"


class fails:
    """The block must raise an error that is of each class, and has each text, in `parts`."""

    def __init__(self, *parts):
        self.parts = parts

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        assert error is not None, "it did not fail"
        assert "panicked" in self.parts or "panicked" not in str(error), error
        for part in self.parts:
            if isinstance(part, str):
                has(error, part)
            else:
                assert isinstance(error, part), f"got {error!r}, want {part}"
        self.error = error
        return True


def xs(path):
    return [point.x for point in path]


def holders(tallies):
    """The fields that a report's tallies name."""
    return " ".join(field for tally in tallies for field in tally.held_by)


class Orc(Entity):
    def __init__(self, rage):
        super().__init__("orc", 64, 64)
        self.rage = rage

    def update(self, dt):
        super().update(dt)
        self.rage += 1


def entity_with(**methods):
    """An instance of a new subclass of Entity with these methods."""
    return type("Sub", (Entity,), methods)("sub")
