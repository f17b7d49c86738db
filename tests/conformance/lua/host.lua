-- Each case sets the scene for the function of its name in tests/suite/host.rs.

-- case: writes_reach_rust
e.pos.x = 3; e.pos:scale(2)
local p = e.pos; p.y = 4
e.path:push(Vec2(1, 2)); e.bag:push(Item("axe")); e.bag[1].tags:push("x"); e.stats["str"] = 5; e.tint[2] = 0.5
e.team = Team.Blue; e.layers = Layers.Air | Layers.Water; e.shape = Shape.Circle(2)

-- case: view_is_refused_when_rust_reorders
e.path = { Vec2(1), Vec2(2) }; p = e.path[1]

-- case: failing_override
local function explode()
  error("boom") -- fails here
end
w:add(entity_with { update = function(self, dt)
  if dt == 1 then explode() end
  Entity.update(self, dt)
end })

-- case: error_keeps_its_value
local thrown = { code = 7 }
function fail() error(thrown) end
function check() assert(rawequal(fails(function() w:add(e) end), thrown)) end

-- case: exception_reaches_rust
function overfill() World(0):add(e) end
function raise_full() error(game.Full(5)) end

-- case: outlives_the_vm
orc = Orc(3); w.on_added = function(who) who:heal() end

-- case: rust_closure_as_callback
function notify() local listener = w.on_added; listener(e) end

-- case: runaway_recursion
sub = entity_with { on_hurt = function(self) self:take_damage(0) end }

-- case: handed_to_another_vm
guest = entity_with { draw = function(self) return Entity.draw(self) .. self.mark end }
guest.mark = "!"
function greet(other)
  w:add(other); other:heal(1)
  fails(function() other.nick = "x" end, "another VM")
  return other:draw() .. w:draw_all()[1]
end
