local x = require "extras"
local function shows(value, text) eq(tostring(value), text) end

-- case: modules_and_types
shows(game, "<module game>"); shows(x.geometry, "<module geometry>")
shows(game.Entity, "<type Entity>"); shows(game.State, "<type State>"); shows(Orc, "<type Orc>")
shows(game.Vec2, "<type Vec2>"); shows(game.Team, "<type Team>"); shows(game.Full, "<type Full>")

-- case: instances
has(tostring(e), "<Entity 0x"); has(tostring(Orc(1)), "<Orc 0x"); has(tostring(game.resting()), "<State 0x")
has(tostring(Orc:extend("Chief")(1)), "<Chief 0x")
e.note = 1; has(tostring(e), "<Entity 0x")
w:add(e); w:kill(e); has(tostring(e), "<Entity 0x", "(destroyed)>")
shows(x.Route:extend("Detour")({}), "route of 0")

-- case: values
shows(game.Vec2(1, 2), "Vec2(x=1.0, y=2.0)"); shows(x.Money(150), "$1.50")
shows(game.Shape.Point, "Shape.Point"); shows(game.Shape.Circle(2), "Shape.Circle(radius=2.0)")
shows(game.Team.Red, "Team.Red"); shows(game.Layers.Air | game.Layers.Water, "Layers.Air|Water"); shows(e.layers, "Layers()")
shows(game.Full(3), "Full(capacity=3)")

-- case: views
e.path = { { x = 1 } }; e.stats = { luck = 2 }; e.bag = { { name = "a", tags = { "b" } } }
shows(e.pos, "Vec2(x=0.0, y=0.0)"); shows(e.path, "[Vec2(x=1.0, y=0.0)]"); shows(e.stats, '{"luck": 2}')
shows(e.bag[1], 'Item(name="a", count=1, tags=["b"])')

-- case: callables
shows(x.adder(1), "<Transform(int32_t value)>"); shows(game.countdown(1), "<iterator>")
-- Lua gives all functions one metatable.
has(tostring(game.subber), "function")
