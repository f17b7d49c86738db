-- Each case goes with the function of its name in tests/suite/ecs.rs.
local ecs = require "ecs"
local Hasty = ecs.Mover:extend("Hasty")
function Hasty:update(seconds)
  ecs.Mover.update(self, seconds)
  self.entity.place.x = self.entity.place.x + 10
end

-- case: overrides_use_the_lent_world
function make_plain() return ecs.Mover(2) end
function make_hasty() return Hasty(2) end

-- case: a_virtual_call_finds_its_vm
plain, hasty = ecs.Mover(2), Hasty(2)

-- case: a_coroutine_sees_each_frame
step = coroutine.wrap(function()
  while true do ecs.spawn_at {}; coroutine.yield(ecs.population) end
end)

-- case: a_task_sees_each_frame
yaga.start(function()
  local first = ecs.spawn_at {}
  local place = first.place
  fails(function() ecs.pick_holding(function() yaga.next_frame() end, first, first) end, "wait")
  yaga.next_frame(); ecs.spawn_at {}; ecs.spawn_at {}
  yaga.next_frame(); place.x = 5
end)
