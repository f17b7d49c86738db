"""The archer circles the player at a distance, and stops to shoot twice."""

import arena
import yaga

WALK_SPEED = 90
ARROW_SPEED = 220
DISTANCE = 220


class Circle(arena.State):
    def enter(self, who: arena.Enemy) -> None:
        self.turn = 1 if arena.random(0, 1) < 0.5 else -1

    def update(self, who: arena.Enemy) -> arena.State | None:
        gap = arena.player.position - who.actor.position
        ahead = gap.normalize_or_zero()
        way = ahead * ((gap.length() - DISTANCE) / 50) + ahead.perp() * self.turn
        who.actor.velocity = way.normalize_or_zero() * WALK_SPEED
        return Aim() if who.state_time > 1.5 else None


class Aim(arena.State):
    def enter(self, who: arena.Enemy) -> None:
        who.actor.velocity = arena.Vec2()

    def update(self, who: arena.Enemy) -> arena.State | None:
        if who.state_time < 0.4:
            return None
        yaga.after(0, who, "shoot")
        yaga.after(0.25, who, "shoot")
        return Circle()


class Archer(arena.Enemy):
    def __init__(self, actor: arena.Actor) -> None:
        super().__init__(actor)
        self.change_state(Circle())

    def shoot(self) -> None:
        self.actor.shoot(self.actor.toward(arena.player) * ARROW_SPEED)

    def wounded(self) -> None:
        """A hit spoils its aim."""
        super().wounded()
        self.change_state(Circle())


def create(actor: arena.Actor) -> arena.Enemy:
    return Archer(actor)
