-- case: collect_inside_an_override
w:add(entity_with { update = function(self) w:clear(); yaga.collect(); self:heal() end })
do local orc = Orc(1); orc.target = orc; orc.witness = e; function orc:update() self.witness:heal() end; w:add(orc) end
w:tick(1); eq(e.hp, 11)
yaga.collect(); eq(live(), 1)

-- case: collect_inside_init
local Careful = Entity:extend("Careful")
function Careful:init() self.before = 1; yaga.collect(); Entity.init(self, "c"); self.target = self; yaga.collect() end
local careful = Careful()
eq({ careful.before, careful.target.hp }, { 1, 10 })

-- case: collect_inside_a_loan
eq(game.with_guest(function(guest) guest.target = Orc(1); guest.target.target = guest; yaga.collect(); guest:heal(guest.target.rage) end), 11)
yaga.collect(); eq(live(), 1)

-- case: callback_replaces_itself
w.on_added = function(who) w.on_added = nil; yaga.collect(); who:heal() end
w:add(e); w:add(e); eq(e.hp, 11)

-- case: callback_kills_its_argument
w.on_added = function(who) w:kill(who) end
w:add(e); eq({ #w.entities, live() }, { 0, 0 })

-- case: override_uses_itself_after_its_death
local sub = entity_with { on_hurt = function(self) w:kill(self); self:heal() end }
fails(function() sub:take_damage(1) end, "destroyed")
fails(function() w:kill(sub) end, "destroyed")

-- case: init_fails_after_the_base
local Doomed = Entity:extend("Doomed")
function Doomed:init() Entity.init(self, "d"); error("boom") end
fails(function() Doomed() end, "boom")
collect(); eq(live(), 1)

-- case: init_hands_itself_over
local Early, Late = Entity:extend("Early"), Entity:extend("Late")
function Early:init() w:add(self) end
function Late:init() Entity.init(self, "late"); w:add(self); w:tick(1) end
function Late:update() self.ticked = true end
fails(function() Early() end, "init"); eq(#w.entities, 0)
eq(Late().ticked, true)

-- case: nested_ticks
local inner = World()
inner:add(Orc(1)); w:add(entity_with { update = function(_, dt) inner:tick(dt); inner:tick(dt) end })
w:tick(1); eq(inner.entities[1].rage, 3)

-- case: error_caught_inside_an_override
w:add(entity_with { update = function(self) fails(function() self:take_damage(1) end, "boom") end, on_hurt = function() error("boom") end })
w:tick(1); w:tick(1); eq(w.entities[1].hp, 8)

-- case: argument_is_a_view_of_the_receiver
e.pos.x = 1; e.path:push(e.pos); e.path:push(e.path[1]); e.path:insert(1, e.path[2])
e.path = { e.path[3], e.pos }; eq(xs(e.path), { 1, 1 })
e.bag:push(Item("a")); e.bag[1].tags:push(e.bag[1].name); eq(e.bag[1].tags, { "a" })

-- case: map_changed_during_a_loop
e.stats = { a = 1, b = 2, c = 3 }
pcall(function() for _ in pairs(e.stats) do e.stats:clear() end end)
e.stats = { z = 1 }; eq(e.stats, { z = 1 })

-- case: owner_killed_during_a_loop
e.path = { Vec2(), Vec2() }
fails(function() for _ in ipairs(e.path) do w:kill(e) end end, "destroyed")

-- case: override_writes_through_its_fields
local Walker = Entity:extend("Walker")
function Walker:init() Entity.init(self, "walker"); self.home = Vec2(); self.notes = { steps = 0 }; self.target = e end
function Walker:update(dt)
  self.pos.x = self.pos.x + dt; self.home.x = self.home.x + dt; self.notes.steps = self.notes.steps + 1
  self.path:push(self.pos); self.target:heal(); self.target.pos.y = 3
end
local walker = Walker()
w:add(walker); w:tick(1); w:tick(1)
eq({ walker.home.x, walker.notes.steps, xs(walker.path), e.hp, e.pos.y }, { 2, 2, { 1, 2 }, 12, 3 })

-- case: subclass_shadows_a_plain_method
local Zoo = World:extend("Zoo")
function Zoo:add(entity) self.last = entity.sprite; World.add(self, entity) end
local zoo = Zoo(1)
zoo:add(e); eq({ zoo.last, #zoo.entities }, { "orc", 1 })

-- case: method_on_the_wrong_receiver
fails(function() Entity.heal(w) end, "heal")
fails(function() MovableEntity.update(e, 1) end, "update")
fails(function() Vec2.scale(Rect(), 2) end, "scale")
fails(function() World.init(Orc(1)) end)
fails(function() e.path.push(e, Vec2()) end)

-- case: object_made_behind_our_back
local meta = getmetatable(e)
if type(meta) == "table" then fails(function() return setmetatable({}, meta).hp end) end
fails(function() w:add(setmetatable({}, { __index = e })) end, "expected Entity")
fails(function() w:add(io.stdout) end, "expected Entity")
