local game = require "game"

---@class Orc: game.Entity
---@overload fun(bounds: game.Rect): Orc
local Orc = game.Entity:extend("Orc")

function Orc:draw()
  return "an orc at x = " .. self.bounds.x
end

function adder(a, b)
  return a + b
end

orc = Orc(game.Rect(0, 0, 64, 64))
difference = game.subber(10, 3)
