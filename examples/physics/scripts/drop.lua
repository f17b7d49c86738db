-- Drops a ball on a floor.
local physics = require "physics"
local BodyType, Shape, Vec2 = physics.BodyType, physics.Shape, physics.Vec2

local world = physics.World()
local ground = world:add_body(BodyType.Fixed, Vec2(0, 0))
local ball = world:add_body(BodyType.Dynamic, Vec2(0, 5))
world:set_velocity(ball, Vec2(1, 0))
local names = {
  [world:add_collider(ground, Shape.Box(40, 1))] = "floor",
  [world:add_collider(ball, Shape.Ball(0.5), { restitution = 0.8 })] = "ball",
}

local Narrator = physics.ContactListener:extend("Narrator")

function Narrator:started(a, b)
  print(("frame %d: %s meets %s"):format(self.frame, names[a], names[b]))
end

function Narrator:stopped(a, b)
  print(("frame %d: %s leaves %s"):format(self.frame, names[a], names[b]))
end

world.listener = Narrator()
for frame = 1, 240 do
  world.listener.frame = frame
  world:step(1 / 60)
end

local position = world:position(ball)
print(("position %.9f %.9f"):format(position.x, position.y))
local hit = world:cast_ray(position + Vec2(0.25, 4), Vec2(0, -1), 10)
if hit then
  print(("ray hits %s after %.9f"):format(names[hit.collider], hit.distance))
  print(("normal %.9f %.9f"):format(hit.normal.x, hit.normal.y))
end
