"""Choosing the collection that fits a budget, and the exceptions that stop a script."""

import gc
import sys
import time
from _thread import get_ident  # noqa: F401  (Rust calls it)
from collections.abc import Callable
from typing import ClassVar

# How many objects make it worth collecting each generation. The oldest also waits for
# a quarter of its size.
WORTHWHILE = (700, 5_000, 10_000)
# What an object is taken to cost, in seconds, until that has been measured.
FIRST_GUESS = 200e-9
# On Windows a thread's CPU time advances in steps of 15.6 ms, too coarse for a budget.
clock = time.perf_counter if sys.platform == "win32" else time.thread_time


class Interrupted(BaseException):
    """The host has stopped the script. `except Exception` does not catch it."""


class ForcedInterrupt(Interrupted):
    """For a script that caught `Interrupted`. Python creates it on the script's thread."""

    fail_every_line: ClassVar[Callable[[type[BaseException]], None]]

    def __init__(self) -> None:
        # A debugger switches line events off in the frames that it does not watch.
        frame = sys._getframe().f_back
        while frame:
            frame.f_trace_lines, frame = True, frame.f_back
        ForcedInterrupt.fail_every_line(Interrupted)


def idle() -> None:
    """A place where an exception from another thread can arrive."""
    for _ in (0, 1):
        pass


def is_tracing() -> bool:
    import tracemalloc

    return tracemalloc.is_tracing()


class Pacer:
    """A collection cannot be divided, so each is timed, and run only if it will fit."""

    def __init__(self) -> None:
        # The objects in the middle generation, and in the oldest: those that its last
        # collection left, and those that came since.
        self.middle = self.promoted = 0
        self.old = len(gc.get_objects())
        self.cost = [FIRST_GUESS] * 3
        self.started, self.examined = 0.0, 0
        gc.callbacks.append(self.observe)

    def set_automatic(self, on: bool) -> None:
        (gc.enable if on else gc.disable)()

    def sizes(self) -> tuple[int, int, int]:
        """About how many objects a collection of each generation would examine."""
        young = gc.get_count()[0]
        middle = young + self.middle
        return young, middle, middle + self.promoted + self.old

    def observe(self, phase: str, details: dict[str, int]) -> None:
        generation = details["generation"]
        if phase == "start":
            self.started, self.examined = clock(), self.sizes()[generation]
            return
        left = max(self.examined - details["collected"], 0)
        if generation == 0:
            self.middle += left
        elif generation == 1:
            self.middle, self.promoted = 0, self.promoted + left
        else:
            self.middle, self.promoted, self.old = 0, 0, len(gc.get_objects())
        if self.examined >= WORTHWHILE[0]:
            cost = (clock() - self.started) / self.examined
            # One slow run, as with a cold cache, must not rule out the next.
            known = self.cost[generation]
            self.cost[generation] = (3 * known + min(cost, 2 * known)) / 4

    def overdue(self, budget: float) -> list[float]:
        """For each generation, how many times over a collection has been called for."""
        young, middle, _ = self.sizes()
        # The middle generation goes before it has outgrown the budget.
        fitting = max(budget / self.cost[1] / 2, WORTHWHILE[0])
        return [
            young / WORTHWHILE[0],
            middle / min(WORTHWHILE[1], fitting) if self.middle else 0,
            self.promoted / max(WORTHWHILE[2], self.old / 4),
        ]

    def step(self, budget: float) -> int:
        """Returns 0 if nothing is left to do, 1 if something is, and 2 if too much is."""
        sizes, overdue = self.sizes(), self.overdue(budget)
        for generation in (2, 1, 0):
            fits = sizes[generation] * self.cost[generation] <= budget
            if overdue[generation] >= 1 and fits:
                gc.collect(generation)
                overdue = self.overdue(budget)
                break
        # What is too young to matter is no reason to ask for a full collection.
        if self.sizes()[1] >= 4 * WORTHWHILE[1] or overdue[2] >= 4:
            return 2
        return int(max(overdue) >= 1)
