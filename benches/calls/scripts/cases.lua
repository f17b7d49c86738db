-- Each case sets itself up, and gives a function that does its work `n` times.
-- src/case.rs says what that function must return.

local game = require "game"
local CROWD = 10000

cases = {}

-- A binding without subclasses replaces these three.
function extend(name) return game.Entity:extend(name) end
function enlist(world, entity) world:add(entity) end
function native(entity) return entity end

function cases.empty()
  return function(n)
    for _ = 1, n do end
    return n
  end
end

cases["function"] = function()
  return function(n)
    local add, total = game.add, 0
    for _ = 1, n do total = add(total, 1) end
    return total
  end
end

function cases.method()
  return function(n)
    local e = game.Entity()
    for _ = 1, n do e:heal(1) end
    return e.hp
  end
end

function cases.get()
  return function(n)
    local e, hp = game.Entity(), 0
    e.hp = n
    for _ = 1, n do hp = e.hp end
    return hp
  end
end

function cases.set()
  return function(n)
    local e = game.Entity()
    for i = 1, n do e.hp = i end
    return e.hp
  end
end

function cases.construct()
  return function(n)
    local Vec2, v = game.Vec2, nil
    for _ = 1, n do v = Vec2(1.0, 2.0) end
    return n * (v.y - v.x)
  end
end

function cases.operator()
  return function(n)
    local v, step = game.Vec2(0.0, 0.0), game.Vec2(1.0, 2.0)
    for _ = 1, n do v = v + step end
    return v.x
  end
end

function cases.list()
  local values = {}
  for i = 1, 1000 do values[i] = 0.5 end
  return function(n)
    local sum, total = game.sum, 0
    for _ = 1, n do total = sum(values) end
    return n * total / 500
  end
end

function cases.override()
  local Orc, world, elapsed = extend("Orc"), game.World(), 0
  function Orc:update(seconds) elapsed = elapsed + seconds end
  enlist(world, Orc())
  return function(n)
    elapsed = 0
    world:run(n, 1.0)
    return elapsed
  end
end

function cases.nested()
  return function(n)
    local e = game.Entity()
    for _ = 1, n do e.pos.x = 2.0 end
    return n * e.pos.x / 2
  end
end

function cases.string()
  return function(n)
    local measure, length = game.measure, 0
    for _ = 1, n do length = measure("sprites/orc/idle") end
    return n * length / 16
  end
end

function cases.existing()
  local world, e = game.World(), game.Entity()
  world:add(e)
  return function(n)
    local found
    e.hp = n
    for _ = 1, n do found = world:first() end
    return found.hp
  end
end

function cases.subclass()
  local Orc = extend("Orc")
  function Orc:init()
    game.Entity.init(self)
    self.rage = 3
  end
  return function(n)
    local orc
    for _ = 1, n do orc = Orc() end
    return n * orc.rage / 3
  end
end

function cases.virtual()
  local world, idler = game.World(), extend("Idler")()
  enlist(world, idler)
  return function(n)
    native(idler).age = 0
    world:run(n, 1.0)
    return native(idler).age
  end
end

function seek(target)
  return function(self, seconds)
    local pos = self.pos
    local ahead = target - pos
    self.pos = pos + ahead * (seconds / ahead:length())
  end
end

function cases.frame()
  local Seeker, world, last = extend("Seeker"), game.World(), nil
  Seeker.update = seek(game.Vec2(1048576.0, 0.0))
  for _ = 1, CROWD do
    last = Seeker()
    enlist(world, last)
  end
  return function(n)
    local start = native(last).pos.x
    world:run(n, 1.0)
    return native(last).pos.x - start
  end
end

function cases.sort()
  local crowd = {}
  for i = 1, CROWD do
    crowd[i] = game.Entity()
    crowd[i].hp = i * 7919 % CROWD
  end
  return function(n)
    local sorted = 0
    for _ = 1, n do
      local order = table.move(crowd, 1, CROWD, 1, {})
      table.sort(order, function(a, b) return a.hp < b.hp end)
      if order[1].hp == 0 and order[1235].hp == 1234 then sorted = sorted + 1 end
    end
    return sorted
  end
end

function prepare(case)
  run = cases[case]()
end
