import bevy

me: bevy.Entity


def on_update(seconds: float) -> None:
    me.transform.translation.x += me.speed.value * seconds
