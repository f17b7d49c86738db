local door, key = Actor3(), Actor11()
local goal = Point2(3, 4, 0)
local facing = Side1.East

function update(dt)
  door:heal(2)
  key:shift(dt, 0)
  if facing == Side1.East then door.x = scale7(dt) end
  return door.hp + door.x + key:distance(goal.x, goal.y)
end
