local port = require "port"
local Point, ship = port.Point, port.Ship("ark")

-- case: trailing_optionals_can_be_left_out
eq(ship:dock("a"), "a None"); eq(ship:dock("a", 2), "a Some(2)")
fails(function() ship:dock() end, "1 to 2 arguments")

-- case: overloads
eq({ port.kind(1), port.kind(1.0), port.kind("a"), port.kind("a", 2), port.kind(true, false) }, { "integer", "float", "a", "aa", "pair" })
eq({ port.kind(ship), port.kind(port.Tanker()), port.kind(1 << 40) }, { "ship", "tanker", "float" })
eq({ port.Ship().name, ship:hail(), ship:hail(2), port.Ship:extend("Yacht")("y").name }, { "raft", "ark", "arkark", "y" })
fails(function() port.kind(e) end, "no overload takes (Entity)", "kind(int32_t number) or kind(double number)")
fails(function() ship:hail(1, 2) end, "Ship.hail() or Ship.hail(")

-- case: plain_structs
local grown = port.grow({ tags = { "a" }, colour = "red" })
eq(getmetatable(grown), nil); eq(grown, { size = 2, tags = { "a" } })
ship.options = grown; eq(ship.options.tags[1], "a"); eq(port.grow(ship.options).size, 3)
fails(function() ship.options.size = 9 end, "read-only")

-- case: required_fields
eq(Point(1, 2), Point { x = 1, y = 2, layer = 3 }); eq(yaga.load(yaga.save(Point(1, 2, "a"))).label, "a")
fails(function() Point { x = 1 } end, "`y` is missing")
fails(function() ship.route = { {} } end, "`x` is missing")

-- case: getters_lend
ship.route = { Point(2, 0), Point(1, 0) }
local first = ship.route[1]
table.sort(ship.route, function(a, b) return a.x < b.x end)
first.y = 5; eq(ship.route[2], Point(2, 5))
port.wrecks:push(Point(7, 8))
local place = port.buoy(0).place
place.x = 9; eq(port.wrecks[1].x, 9); eq(place, port.wrecks[1])
port.buoy(0).place = Point(1, 1); eq(place.x, 9); eq(port.wrecks[1].x, 1)
fails(function() return port.buoy(1).place end, "it has sunk")

-- case: a_getter_gives_a_copy
ship.cargo = { 1 }
local cargo = ship.cargo
cargo[2] = 2; eq(getmetatable(cargo), nil); eq(ship.cargo, { 1 })
