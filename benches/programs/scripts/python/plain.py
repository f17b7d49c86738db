"""Calls, loops, lists, maps and strings, with no use of the API."""

from typing import Any


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def turn() -> float:
    total = fibonacci(22)
    units: list[Any] = [{"name": f"unit{i}", "hp": i % 100} for i in range(5000)]
    for _ in range(10):
        for unit in units:
            if unit["hp"] > 50:
                total += len(unit["name"])
    return total
