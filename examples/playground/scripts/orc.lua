local game = require "game"

local Orc = game.Entity:extend("Orc")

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
print("rage " .. world:find("orc").rage)
