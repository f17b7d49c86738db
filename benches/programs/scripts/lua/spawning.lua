-- Spawns objects of a script's subclass. Rust updates each for some frames, and then drops it.

local game = require "game"

local Orc = game.Actor:extend("Orc")

function Orc:init(life)
  game.Actor.init(self)
  self.life = life
end

function Orc:update(seconds)
  self.life = self.life - seconds
  return self.life > 0.0
end

local world = game.World()

function turn()
  local alive = 0
  for _ = 1, 25 do
    for i = 0, 199 do world:add(Orc(i % 16 + 1.0)) end
    alive = alive + world:tick(1.0)
  end
  return alive
end
