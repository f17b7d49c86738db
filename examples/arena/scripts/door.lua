-- The door is a task, which is interrupted when it closes on something.
local arena, yaga = require "arena", require "yaga"

local SPEED, STAYS_OPEN, STAYS_SHUT = 1.5, 3, 2

local function slide(to)
  while arena.door.open ~= to do
    local step = SPEED * yaga.next_frame()
    local open = arena.door.open
    arena.door.open = to > open and math.min(open + step, to) or math.max(open - step, to)
  end
end

local Doorman = arena.Doorman:extend("Doorman")

function Doorman:init()
  arena.Doorman.init(self)
  self.task = yaga.start_for(self, "run"):restart_after_load()
end

-- All that it must remember is in `arena.door`, so it can start again after a load.
function Doorman:run()
  while true do self:move() end
end

function Doorman:move()
  local door = arena.door
  local rest = door.moves_at - arena.time
  if rest > 1e-6 then yaga.sleep(rest) end

  if not door.closing then
    slide(1)
    door.moves_at = arena.time + STAYS_OPEN
  elseif pcall(slide, 0) then
    door.moves_at = arena.time + STAYS_SHUT
  else
    door.bumps = door.bumps + 1
  end
  door.closing = not door.closing
end

function Doorman:blocked()
  self.task:interrupt("something is in the way")
end

function create()
  return Doorman()
end
