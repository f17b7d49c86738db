import port
from port import Point

ship = port.Ship("ark")

# case: trailing_optionals_can_be_left_out
import inspect
eq(ship.dock("a"), "a None"); eq(ship.dock("a", 2), "a Some(2)"); eq(ship.dock(bay="b"), "b None")
eq(str(inspect.signature(ship.dock)), "(bay, berth=None)")
with fails(TypeError, "1 to 2 arguments"): ship.dock()

# case: overloads
eq([port.kind(1), port.kind(1.0), port.kind("a"), port.kind("a", 2), port.kind(True, False)], ["integer", "float", "a", "aa", "pair"])
eq([port.kind(ship), port.kind(port.Tanker()), port.kind(1 << 40), port.kind(times=3, text="b")], ["ship", "tanker", "float", "bbb"])
eq([port.Ship().name, ship.hail(), ship.hail(2), type("Yacht", (port.Ship,), {})(name="y").name], ["raft", "ark", "arkark", "y"])
with fails(TypeError, "no overload takes (Entity)", "kind(int32_t number) or kind(double number)"): port.kind(e)
with fails(TypeError, "no overload takes (generator)"): port.kind(it for it in "a")
with fails(TypeError, "Ship.hail() or Ship.hail("): ship.hail(1, 2)

# case: plain_structs
grown = port.grow({"tags": ["a"], "colour": "red"})
eq(type(grown), dict); eq(grown, {"size": 2, "tags": ["a"]}); eq(port.Options(size=4), {"size": 4, "tags": []})
ship.options = grown; eq(ship.options["tags"][0], "a"); eq(port.grow(ship.options)["size"], 3); eq(ship.options, grown)
with fails("read-only"): ship.options["size"] = 9

# case: required_fields
eq(Point(1, 2), Point(x=1, y=2, layer=3)); eq(yaga.load(yaga.save(Point(1, 2, "a"))).label, "a")
with fails(TypeError, "`y` is missing"): Point(x=1)
with fails(TypeError, "`x` is missing"): ship.route = [{}]

# case: getters_lend
ship.route = [Point(2, 0), Point(1, 0)]
first = ship.route[0]
ship.route.sort(key=lambda it: it.x)
first.y = 5; eq(ship.route[1], Point(2, 5))
port.wrecks.append(Point(7, 8))
place = port.buoy(0).place
place.x = 9; eq(port.wrecks[0].x, 9); eq(place, port.wrecks[0])
port.buoy(0).place = Point(1, 1); eq(place.x, 9); eq(port.wrecks[0].x, 1)
with fails("it has sunk"): port.buoy(1).place

# case: a_getter_gives_a_copy
ship.cargo = [1]
cargo = ship.cargo
cargo.append(2); eq(type(cargo), list); eq(ship.cargo, [1])
