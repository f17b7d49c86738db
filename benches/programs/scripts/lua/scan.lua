-- Reads the fields of many objects, and changes none.

local Vec2, Particle = require("game").Vec2, require("rules").Particle

local particles = {}
for i = 1, 2000 do particles[i] = Particle(Vec2(i % 7 * 1.0, 5.0), i % 20) end

function turn()
  local total = 0.0
  for least = 0, 9 do
    for _, p in ipairs(particles) do
      if p.vel.x > 2.0 and p.life > least then total = total + p.vel.y end
    end
  end
  return total
end
