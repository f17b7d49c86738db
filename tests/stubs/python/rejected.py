"""What the stubs must reject. `mypy --strict` fails on an `ignore` that is not needed."""

import engine
import extras
import forms
import game
import members

e = game.Entity("orc")

e.heal("a lot")  # type: ignore[arg-type]
e.heal(1.5)  # type: ignore[arg-type]
game.Entity()  # type: ignore[call-arg]
game.sum("12")  # type: ignore[arg-type]
game.sum(range(3))  # type: ignore[arg-type]
game.Item(tags="ab")  # type: ignore[call-overload]
game.area(game.Team.Red)  # type: ignore[arg-type]
game.with_guest(lambda: None)  # type: ignore[arg-type]
forms.join("-", 1)  # type: ignore[arg-type]
members.Figure.UNIT.area("x")  # type: ignore[arg-type]
members.walk(None)  # type: ignore[arg-type]
e.pos = {"z": 1}  # type: ignore[assignment]
e.pos.z = 1  # type: ignore[attr-defined]
e.path.append(1)  # type: ignore[arg-type]
e.sprite = "elf"  # type: ignore[misc]
e.team = 1  # type: ignore[assignment]
game.World().entities.append(e)  # type: ignore[attr-defined]
game.World().find("orc").heal()  # type: ignore[union-attr]
engine.add_node("a").align = "centre"  # type: ignore[assignment]
engine.describe([1])  # type: ignore[arg-type]
engine.node_count = 1  # type: ignore[misc]
extras.yell("a")  # type: ignore[deprecated]


class WrongResult(game.Entity):
    def armor(self) -> str:  # type: ignore[override]
        return "thick"


class WrongParameter(game.Entity):
    def update(self, seconds: str) -> None:  # type: ignore[override]
        pass


class Incomplete(game.State):
    pass


class Derived(game.Vec2):  # type: ignore[misc]
    pass


Incomplete()  # type: ignore[abstract]
