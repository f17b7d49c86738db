-- Particles fall, and each is replaced by a new one when its life ends.

local Vec2, Particle = require("game").Vec2, require("rules").Particle

local gravity, particles = Vec2(0.0, -0.25), {}
for i = 1, 2000 do particles[i] = Particle(Vec2(i % 7 * 1.0, 5.0), i % 20 + 1) end

function turn()
  for _ = 1, 5 do
    for i, p in ipairs(particles) do
      p.vel = p.vel + gravity
      p.pos = p.pos + p.vel * 0.125
      p.life = p.life - 1
      if p.life == 0 then particles[i] = Particle(Vec2(i % 7 * 1.0, 5.0), 20) end
    end
  end
  return particles[1].pos:length() + particles[2].pos:length()
end
