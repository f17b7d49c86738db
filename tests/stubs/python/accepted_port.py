"""What the stubs of `port.idl` must accept. It also runs."""

from typing import TYPE_CHECKING, assert_type

import port
import yaga

ship = port.Ship("ark")
assert port.Ship().hail() + ship.hail(2) == "raftarkark"
assert ship.dock("a") == "a None"
assert [port.kind(1), port.kind(1.5), port.kind("a")] == ["integer", "float", "a"]
assert [port.kind(port.Tanker()), port.kind(True, False)] == ["tanker", "pair"]

grown = port.grow({"tags": ["a"]})
assert assert_type(grown["tags"], list[str]) == ["a"]
ship.options = grown
assert port.grow(ship.options)["size"] == ship.options["size"] + 1
assert port.Options(size=4)["size"] == 4

ship.route = [port.Point(1, 2), {"x": 3, "y": 4}]
ship.route[0].x = 5
ship.cargo = (1, 2)
assert assert_type(ship.cargo, list[int]) == [1, 2]

if TYPE_CHECKING:

    async def sail() -> None:
        await yaga.wait(assert_type(port.tide(1), yaga.Task))
