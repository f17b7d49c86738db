-- case: freed_when_neither_side_holds_it
w:add(Orc(1)); e.target = Orc(2); collect(); eq(live(), 3)
w:clear(); e.target = nil; collect(); eq(live(), 1)

-- case: cycle_through_a_callback
do
  local world = World()
  world:add(Orc(1)); world.on_added = function() return world end
end
has(holders(yaga.collect().freed), "on_added"); eq(live(), 1)

-- case: cycle_through_a_script_field
do local a, b = Entity("a"), Entity("b"); a.target = b; b.friend = a end
has(holders(yaga.collect().freed), "target"); eq(live(), 1)

-- case: cycle_of_native_fields
do local a, b = Entity("a"), Entity("b"); a.target = b; b.target = a end
do local a = Orc(1); a.target = a end
yaga.collect(); eq(live(), 1)

-- case: cycle_through_a_sequence
do local world, orc = World(), Orc(1); world:add(orc); orc.homes = { { world = world } } end
yaga.collect(); eq(live(), 1)

-- case: cycle_through_a_private_field
local Owned = State:extend("Owned")
function Owned:enter(who) self.owner = who end
function Owned:execute() end
function Owned:leave() end
Entity("a"):change_state(Owned())
yaga.collect(); eq(live(), 1)

-- case: reachable_cycle_is_kept
local pos
do local a, b = Orc(1), Orc(2); a.target = b; b.friend = a; w:add(a) end
do local a = Orc(3); a.target = a; pos = a.pos end
eq(#yaga.collect().freed, 0); eq(live(), 4)
eq({ w:find("orc").target.friend.rage, pos.x }, { 1, 64 })

-- case: view_of_itself_in_a_field
local Selfish = Entity:extend("Selfish")
function Selfish:init() Entity.init(self, "selfish"); self.p = self.pos end
w:add(Selfish()); collect(); eq(w:find("selfish").p.x, 0)
w:clear(); collect(); eq(live(), 1)

-- case: destroyed
local p, path, other = e.pos, e.path, Entity("elf")
other.target = e; w:add(e); w:kill(e); eq(live(), 1)
for _, use in ipairs {
  function() return e.hp end, function() return p.x end, function() w:add(e) end, function() e.hp = 1 end,
  function() e:heal() end, function() return #path end, function() other.pos = p end, function() return other.target.hp end,
} do fails(use, "Entity", "destroyed") end
has(e, "destroyed")

-- case: lent
local kept, pos
eq(game.with_guest(function(guest) guest:heal(5); kept, pos = guest, guest.pos; w:add(guest) end), 15)
fails(function() return kept.hp end, "Entity", "lent")
fails(function() pos.x = 1 end, "Entity", "lent")
w:tick(1); eq(live(), 1)

-- case: loan_ends_on_an_error
local kept
fails(function() game.with_guest(function(guest) kept = guest; guest.nick = "x"; error("boom") end) end, "boom")
fails(function() kept:heal() end, "lent"); eq(live(), 1)

-- case: declared_exception
local small = World(1)
small:add(e)
local err = fails(function() small:add(e) end, "Full")
assert(yaga.is_a(err, game.Full)); eq(err.capacity, 1)
eq(type(fails(function() game.subber(1) end)), "string")

-- case: exception_crosses_an_override
w:add(entity_with { update = function() World(0):add(e) end })
assert(yaga.is_a(fails(function() w:tick(1) end), game.Full))

-- case: error_value_crosses_rust
local thrown = { code = 7 }
w:add(entity_with { update = function(self) self:take_damage(1) end, on_hurt = function() error(thrown) end })
assert(rawequal(fails(function() w:tick(1) end), thrown))

-- case: panic
fails(function() game.divide(1, 0) end, "panicked", "divide by zero")
eq({ game.divide(7, 2) }, { 3, 1 })

-- case: runaway_recursion
local sub = entity_with { on_hurt = function(self) self:take_damage(0) end }
fails(function() sub:take_damage(1) end)
sub:heal(1); eq(sub.hp, 10)

-- case: yield_inside_an_override
w:add(entity_with { update = function() coroutine.yield() end })
fails(coroutine.wrap(function() w:tick(1) end), "yield")
eq(w:draw_all(), { "sub" })

-- case: coroutines
local co = coroutine.wrap(function()
  w:add(Orc(1)); w.on_added = function(who) who:heal() end
  for n in game.countdown(2) do w:tick(1); coroutine.yield(n) end
end)
eq({ co(), co() }, { 2, 1 }); co = nil; collect()
w:tick(1); w:add(e); eq({ w:find("orc").rage, e.hp }, { 4, 11 })

-- case: finalizer_touches_an_object
local ran = 0
do
  local orc = Orc(1)
  local pos = orc.pos
  orc.guard = setmetatable({}, { __gc = function()
    ran = ran + 1; pcall(function() orc:heal(); pos.x = 1 end); e:heal()
  end })
end
collect(); eq({ ran, e.hp, live() }, { 1, 11, 1 })

-- case: finalizer_stores_an_object_away
local saved
do
  local guard = setmetatable({}, { __gc = function(self) saved = self.orc; pcall(w.add, w, saved) end })
  guard.orc = Orc(1)
end
collect(); assert(saved)
-- Either outcome is sound: the object came back whole, or using it is an error.
local ok, hp = pcall(function() return saved.hp end)
assert(not ok or hp == 10)
pcall(w.tick, w, 1); saved = nil; w:clear(); collect(); eq(live(), 1)

-- case: finalizer_runs_as_the_vm_closes
guard = setmetatable({}, { __gc = function() pcall(function() w:add(Orc(1)); w:tick(1); e.pos.x = 1 end) end })
w:add(Orc(1)); eq(live(), 2)
