"""Gathers materials, and crafts items by recipes that arrive as maps."""

from rules import Inventory, recipe

MATERIALS = ["wood", "iron", "cloth"]
GOODS = ["axe", "shield", "tent", "cauldron"]


def craft(bag: Inventory, item: str) -> None:
    parts = recipe(item)
    for part, count in parts.items():
        if bag.count(part) < count:
            return
    for part, count in parts.items():
        bag.add(part, -count)
    bag.add("fine " + item, 1)


def turn() -> float:
    bag = Inventory()
    for i in range(5000):
        bag.add(MATERIALS[i % 3], 5)
        craft(bag, GOODS[i % 4])
    return bag.count("fine axe") + bag.count("fine tent")
