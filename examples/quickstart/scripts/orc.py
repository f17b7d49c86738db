import game


class Orc(game.Entity):
    def draw(self) -> str:
        return f"an orc at x = {self.bounds.x}"


def adder(a: int, b: int) -> int:
    return a + b


orc = Orc(game.Rect(0, 0, 64, 64))
difference = game.subber(10, 3)
