-- Walks to the nearest raider, and strikes it twice a second.
local bevy, yaga = require "bevy", require "yaga"

local SPEED, REACH = 3, 1

---@return bevy.Entity?, number
local function nearest()
  local best, least = nil, math.huge
  for _, raider in ipairs(bevy.query("Raider", "Transform")) do
    local distance = raider.transform.translation:distance(me.transform.translation)
    if distance < least then best, least = raider, distance end
  end
  return best, least
end

local function fight()
  while true do
    local raider, distance = nearest()
    if raider and distance <= REACH then bevy.send(bevy.Damage(raider, 4)) end
    yaga.sleep(0.5)
  end
end

function on_start() yaga.start(fight) end

on_load = on_start

function on_update(seconds)
  local raider, distance = nearest()
  if raider and distance > REACH / 2 then
    local transform = me.transform
    transform.translation = transform.translation:move_towards(raider.transform.translation, SPEED * seconds)
  end
end
