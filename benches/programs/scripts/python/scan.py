"""Reads the fields of many objects, and changes none."""

from game import Vec2
from rules import Particle

particles = [Particle(Vec2(i % 7 * 1.0, 5.0), i % 20) for i in range(2000)]


def turn() -> float:
    total = 0.0
    for least in range(10):
        for p in particles:
            if p.vel.x > 2.0 and p.life > least:
                total += p.vel.y
    return total
