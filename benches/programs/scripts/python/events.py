"""Sends events through a native bus, which calls the script's listeners."""

from collections.abc import Callable

from rules import Bus

EVENTS = ["hit", "heal", "burn"]


def listener(bonus: int) -> Callable[[str, int], int]:
    return lambda source, amount: amount if source == "trap" else amount + bonus


bus = Bus()
for event in EVENTS:
    for bonus in range(1, 5):
        bus.on(event, listener(bonus))


def turn() -> float:
    total = 0
    for i in range(8000):
        total += bus.emit(EVENTS[i % 3], "orc", i % 50)
    return total
