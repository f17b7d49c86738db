-- The brute walks up to the player, stands for a moment, and charges.
local arena = require "arena"

local WALK_SPEED, CHARGE_SPEED = 60, 300

local Stalk = arena.State:extend("Stalk")
local Charge = arena.State:extend("Charge")

function Stalk:enter(who)
  self.patience = arena.random(2, 4)
end

function Stalk:update(who)
  who.actor.velocity = who.actor:toward(arena.player) * WALK_SPEED
  if who.state_time > self.patience then return Charge() end
end

function Charge:enter(who)
  self.direction = who.actor:toward(arena.player)
  who.actor.velocity = arena.Vec2()
end

function Charge:update(who)
  if who.state_time > 1.2 then return Stalk() end
  if who.state_time > 0.5 then
    who.actor.velocity = self.direction * (CHARGE_SPEED + 50 * who.rage)
  end
end

local Brute = arena.Enemy:extend("Brute")

function Brute:init(actor)
  arena.Enemy.init(self, actor)
  self.rage = 0
  actor.radius = 16
  self:change_state(Stalk())
end

-- It is too heavy to knock back, and only gets angry.
function Brute:wounded()
  self.rage = self.rage + 1
end

function create(actor)
  return Brute(actor)
end
