"""Heals the defenders, and says so when one is badly hurt."""

import bevy

RATE = 2.0


def on_update(seconds: float) -> None:
    for friend in bevy.query("Health", "!Raider"):
        health = friend.health
        if health.points < health.most:
            health.points = min(health.most, health.points + RATE * seconds)


def on_damage(damage: bevy.Damage) -> None:
    target = damage.target
    if target.has("Name") and target.health.points < target.health.most / 2:
        print(f"{target.name} is badly hurt")
