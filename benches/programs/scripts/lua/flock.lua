-- Boids steer towards their neighbours, and away from those that are too close.

local game = require "game"
local Vec2 = game.Vec2

local boids = {}
for i = 0, 99 do
  boids[i + 1] = game.Boid(Vec2(i % 10 * 4.0, i // 10 * 4.0), Vec2(i % 3 - 1.0, i % 5 - 2.0))
end

function turn()
  for _, boid in ipairs(boids) do
    local pull = Vec2(0.0, 0.0)
    for _, other in ipairs(boids) do
      local offset = other.pos - boid.pos
      local distance = offset:length()
      if distance < 3.0 then
        pull = pull - offset
      elseif distance < 12.0 then
        pull = pull + offset * 0.0625 + (other.vel - boid.vel) * 0.125
      end
    end
    boid.vel = boid.vel + pull * 0.03125
    boid.pos = boid.pos + boid.vel * 0.125
  end
  return boids[1].pos:length()
end
