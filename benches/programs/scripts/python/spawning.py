"""Spawns objects of a script's subclass. Rust updates each for some frames, and then drops it."""

from game import Actor, World


class Orc(Actor):
    def __init__(self, life: float) -> None:
        super().__init__()
        self.life = life

    def update(self, seconds: float) -> bool:
        self.life -= seconds
        return self.life > 0.0


world = World()


def turn() -> float:
    alive = 0
    for _ in range(25):
        for i in range(200):
            world.add(Orc(i % 16 + 1.0))
        alive += world.tick(1.0)
    return alive
