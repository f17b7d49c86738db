"""Drops a ball on a floor."""

from physics import BodyType, Collider, ContactListener, Shape, Vec2, World

world = World()
ground = world.add_body(BodyType.Fixed, Vec2(0, 0))
ball = world.add_body(BodyType.Dynamic, Vec2(0, 5))
world.set_velocity(ball, Vec2(1, 0))
names = {
    world.add_collider(ground, Shape.Box(40, 1)): "floor",
    world.add_collider(ball, Shape.Ball(0.5), {"restitution": 0.8}): "ball",
}


class Narrator(ContactListener):
    frame = 0

    def started(self, a: Collider, b: Collider) -> None:
        print(f"frame {self.frame}: {names[a]} meets {names[b]}")

    def stopped(self, a: Collider, b: Collider) -> None:
        print(f"frame {self.frame}: {names[a]} leaves {names[b]}")


world.listener = narrator = Narrator()
while narrator.frame < 240:
    narrator.frame += 1
    world.step(1 / 60)

position = world.position(ball)
print(f"position {position.x:.9f} {position.y:.9f}")
if hit := world.cast_ray(position + Vec2(0.25, 4), Vec2(0, -1), 10):
    print(f"ray hits {names[hit.collider]} after {hit.distance:.9f}")
    print(f"normal {hit.normal.x:.9f} {hit.normal.y:.9f}")
