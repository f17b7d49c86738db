import game


class Orc(game.Entity):
    def __init__(self, rage):
        super().__init__("orc", 64, 64)
        self.rage = rage

    def update(self, dt):
        super().update(dt)
        self.rage += 1


world = game.World()
world.add(Orc(3))
world.tick(0.5)
print("rage", world.find("orc").rage)
