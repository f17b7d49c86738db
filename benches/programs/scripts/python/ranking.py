"""Makes 8,000 objects, and sorts them with their class's `<`."""

from rules import Score


def turn() -> float:
    return sorted([Score(i * 7919 % 8000) for i in range(8000)])[1234].points
