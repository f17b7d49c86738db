"""Boids steer towards their neighbours, and away from those that are too close."""

from game import Boid, Vec2

boids = [
    Boid(Vec2(i % 10 * 4.0, i // 10 * 4.0), Vec2(i % 3 - 1.0, i % 5 - 2.0))
    for i in range(100)
]


def turn() -> float:
    for boid in boids:
        pull = Vec2(0.0, 0.0)
        for other in boids:
            offset = other.pos - boid.pos
            distance = offset.length()
            if distance < 3.0:
                pull = pull - offset
            elif distance < 12.0:
                pull = pull + offset * 0.0625 + (other.vel - boid.vel) * 0.125
        boid.vel = boid.vel + pull * 0.03125
        boid.pos = boid.pos + boid.vel * 0.125
    return boids[0].pos.length()
