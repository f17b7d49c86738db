local game = require "game"

---@class Orc: game.Entity
---@overload fun(rage: integer): Orc
local Orc = game.Entity:extend("Orc")

---@param rage integer
function Orc:init(rage)
  game.Entity.init(self, "orc", 64, 64)
  self.rage = rage
end

function Orc:update(dt)
  game.Entity.update(self, dt)
  self.rage = self.rage + 1
end

local world = game.World()
world:add(Orc(3))
world:tick(0.5)
local orc = world:find("orc") --[[@as Orc]]
print("rage " .. orc.rage)
