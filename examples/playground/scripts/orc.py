import game


class Orc(game.Entity):
    def __init__(self, rage: int) -> None:
        super().__init__("orc", 64, 64)
        self.rage = rage

    def update(self, seconds: float) -> None:
        super().update(seconds)
        self.rage += 1


world = game.World()
world.add(Orc(3))
world.tick(0.5)
orc = world.find("orc")
assert isinstance(orc, Orc)
print("rage", orc.rage)
