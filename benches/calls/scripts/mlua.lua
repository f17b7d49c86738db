-- What mlua's users write in place of subclasses and live fields.

local game = require "game"

-- A subclass is a table that holds the native object.
function extend()
  local class = {}
  class.__index = class
  return setmetatable(class, {
    __call = function() return setmetatable({ native = game.Entity() }, class) end,
  })
end

function enlist(world, entity) world:add(entity.native, entity) end
function native(entity) return entity.native end

function seek(target)
  return function(self, seconds)
    local e = self.native
    local pos = e.pos
    local ahead = target - pos
    e.pos = pos + ahead * (seconds / ahead:length())
  end
end

-- `e.pos.x = 2.0` would change a copy.
function cases.nested()
  return function(n)
    local e = game.Entity()
    for _ = 1, n do
      local pos = e.pos
      pos.x = 2.0
      e.pos = pos
    end
    return n * e.pos.x / 2
  end
end

function cases.subclass()
  local Orc = extend()
  local function new() return setmetatable({ native = game.Entity(), rage = 3 }, Orc) end
  return function(n)
    local orc
    for _ = 1, n do orc = new() end
    return n * orc.rage / 3
  end
end
