"""Particles fall, and each is replaced by a new one when its life ends."""

from game import Vec2
from rules import Particle

gravity = Vec2(0.0, -0.25)
particles = [Particle(Vec2(i % 7 * 1.0, 5.0), i % 20 + 1) for i in range(2000)]


def turn() -> float:
    for _ in range(5):
        for i, p in enumerate(particles):
            p.vel = p.vel + gravity
            p.pos = p.pos + p.vel * 0.125
            p.life -= 1
            if p.life == 0:
                particles[i] = Particle(Vec2(i % 7 * 1.0, 5.0), 20)
    return particles[0].pos.length() + particles[1].pos.length()
