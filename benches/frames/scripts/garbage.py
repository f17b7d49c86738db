import game

world: list[object] = []
oldest = 0


class Plain:
    def __init__(self, number: int) -> None:
        self.id, self.x, self.y = number, 0.5, 1.5


def make(number: int) -> object:
    if not native:
        return Plain(number)
    entity = game.Entity("orc")
    entity.id = number
    return entity


def populate(count: int, is_native: bool) -> None:
    global native
    native = is_native
    world.extend(make(number) for number in range(count))


def frame() -> None:
    """Ten old objects die, and two hundred new cycles."""
    global oldest
    for _ in range(10):
        oldest = (oldest + 1) % len(world)
        world[oldest] = make(oldest)
    for _ in range(200):
        cycle: list[object] = []
        cycle.append(cycle)
