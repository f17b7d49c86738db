-- Runs before every case.
game, yagagraphics, yaga = require "game", require "yagagraphics", require "yaga"
Entity, MovableEntity, World, State = game.Entity, game.MovableEntity, game.World, game.State
Vec2, Item, Team, Layers, Shape = game.Vec2, game.Item, game.Team, game.Layers, game.Shape
Rect, live = yagagraphics.Rect, Entity.live_count
e, w = Entity("orc"), World()

local function plain(value) return type(value) == "table" and getmetatable(value) == nil end

local function same(got, want)
  if not plain(want) or rawequal(got, want) then return got == want end
  if type(got) ~= "table" and type(got) ~= "userdata" then return false end
  for key in pairs(got) do if want[key] == nil then return false end end
  for key, value in pairs(want) do if not same(got[key], value) then return false end end
  return true
end

local function show(value)
  if not plain(value) then return tostring(value) end
  local parts = {}
  for key, item in pairs(value) do parts[#parts + 1] = tostring(key) .. "=" .. show(item) end
  return "{" .. table.concat(parts, ", ") .. "}"
end

-- A plain table in `want` is compared by its contents, with a table or a view.
function eq(got, want)
  if not same(got, want) then error("got " .. show(got) .. ", want " .. show(want), 2) end
end

function has(text, ...)
  for _, part in ipairs { ... } do
    if not tostring(text):find(part, 1, true) then error("no `" .. part .. "` in: " .. tostring(text), 2) end
  end
end

-- Returns the error, whose text must have every part.
function fails(f, ...)
  local ok, err = pcall(f)
  if ok then error("it did not fail", 2) end
  has(err, ...)
  assert(... == "panicked" or not tostring(err):find("panicked"), err)
  return err
end

-- Lua's own collector. What a finalizer lets go of needs another round.
function collect() for _ = 1, 4 do collectgarbage() end end

function xs(path)
  local all = {}
  for i, point in ipairs(path) do all[i] = point.x end
  return all
end

-- The fields that a report's tallies name.
function holders(tallies)
  local text = ""
  for _, tally in ipairs(tallies) do text = text .. " " .. table.concat(tally.held_by, " ") end
  return text
end

Orc = Entity:extend("Orc")
function Orc:init(rage)
  Entity.init(self, "orc", 64, 64)
  self.rage = rage
end
function Orc:update(dt)
  Entity.update(self, dt)
  self.rage = self.rage + 1
end

-- An instance of a new subclass of Entity with these methods.
function entity_with(methods)
  local Sub = Entity:extend("Sub")
  for name, method in pairs(methods) do Sub[name] = method end
  return Sub("sub")
end
