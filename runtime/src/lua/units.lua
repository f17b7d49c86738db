-- What a run of a file has made, noted so that a reload can tell what the game has changed since.
-- This chunk and `reload.lua` have globals of their own, which no script can reach.
--
-- A unit is a table. `env` is its globals and `box[1]` its result. `given[t][key]` is what the
-- file put there, for `env`, `box` and each table with the file's functions in it. `cells` is the
-- same for its locals, by the id of their upvalue.
local LARGEST, loaded = ...
local getinfo, getupvalue, upvalueid = debug.getinfo, debug.getupvalue, debug.upvalueid
local metatable_of = debug.getmetatable

-- Stands in a note for state of which no copy is kept.
OPAQUE = {}
-- The tables that are copies of plain data.
local copies = setmetatable({}, { __mode = "k" })

-- A number for the globals of each `Script`, and for each table the number of the one that noted it.
local instances, owners = setmetatable({}, { __mode = "k" }), setmetatable({}, { __mode = "k" })
local made = 0

function shallow(source)
  local result = {}
  for key, value in next, source do result[key] = value end
  return result
end

local room

local function copy(value)
  local kind = type(value)
  if kind == "function" or kind == "userdata" or kind == "thread" then return OPAQUE end
  if kind ~= "table" then return value end
  if metatable_of(value) then return OPAQUE end
  local result = {}
  for key, item in next, value do
    room = room - 1
    if room < 0 or not rawequal(copy(key), key) then return OPAQUE end
    result[key] = copy(item)
    if rawequal(result[key], OPAQUE) then return OPAQUE end
  end
  copies[result] = true
  return result
end

-- Whether `value` is what `note` was made from, and has not changed.
function matches(value, note)
  if type(note) ~= "table" or not copies[note] then return rawequal(value, note) end
  if type(value) ~= "table" or metatable_of(value) then return false end
  for key in next, value do
    if note[key] == nil then return false end
  end
  for key, item in next, note do
    if not matches(value[key], item) then return false end
  end
  return true
end

function is_own(value, source)
  return type(value) == "function" and getinfo(value, "S").source == source
end

-- All instances of a file have its source, but each has its own globals.
local function is_of_unit(value, unit)
  if not is_own(value, unit.source) then return false end
  for index = 1, getinfo(value, "u").nups do
    local name, env = getupvalue(value, index)
    if name == "_ENV" and type(env) == "table" and instances[env] then return rawequal(env, unit.env) end
  end
  return true
end

-- A native type or a script's subclass of one.
function is_type(value)
  local meta = type(value) == "table" and metatable_of(value)
  return meta and type(rawget(meta, 1)) == "userdata"
end

-- Whether a table is a class, a module or the like: the file's functions are in it, or near.
function has_code(unit, value)
  if type(value) ~= "table" or rawequal(value, unit.env) or rawequal(value, unit.globals) then
    return false
  end
  -- A list that all instances add themselves to is not noted again for each.
  if owners[value] and owners[value] ~= instances[unit.env] then return false end
  local queue, left = { value }, LARGEST
  for _, near in ipairs(queue) do
    for _, item in next, near do
      if is_of_unit(item, unit) then return true end
      left = left - 1
      if left < 0 then return false end
      if type(item) == "table" and not is_type(item) then queue[#queue + 1] = item end
    end
  end
  return false
end

-- A module's table holds its variables, even if it has no functions.
function is_module(unit, value)
  return unit.name and rawequal(value, unit.box[1]) and type(value) == "table" and not metatable_of(value)
end

local function is_imported(value)
  for _, module in next, loaded do
    if rawequal(module, value) then return true end
  end
end

-- Code is noted as itself, and plain data as a copy.
function note_of(unit, value)
  if type(value) == "function" or is_type(value) or is_module(unit, value) then return value end
  if type(value) == "table" and is_imported(value) then return value end
  room = LARGEST
  local note = copy(value)
  return rawequal(note, OPAQUE) and has_code(unit, value) and value or note
end

-- Visits the locals that the file's functions use, and the tables that hold those functions.
function explore(unit, on_cell, on_table)
  local queue, seen = {}, {}
  local function reach(value)
    local kind = type(value)
    if (kind == "function" or kind == "table") and not seen[value] then
      seen[value] = true
      queue[#queue + 1] = value
    end
  end
  for key in next, unit.given[unit.env] do reach(rawget(unit.env, key)) end
  reach(unit.box[1])
  for _, class in ipairs(unit.classes) do reach(class.value) end
  for _, value in ipairs(queue) do
    if is_of_unit(value, unit) then
      for index = 1, getinfo(value, "u").nups do
        local name, held = getupvalue(value, index)
        local id = upvalueid(value, index)
        if name ~= "_ENV" and not seen[id] then
          seen[id] = true
          on_cell({ name = name, id = id, owner = value, index = index }, held)
          reach(held)
        end
      end
    elseif type(value) == "table" then
      if unit.made[value] or is_module(unit, value) or not is_type(value) and has_code(unit, value) then
        on_table(value)
        for _, item in next, value do reach(item) end
        reach(metatable_of(value))
      end
    end
  end
end

-- Notes all that has no note yet.
function survey(unit)
  local given = { [unit.env] = unit.given[unit.env], [unit.box] = unit.given[unit.box] }
  local cells = {}
  explore(unit, function(cell, value)
    local known = unit.cells[cell.id]
    cells[cell.id] = known or { note_of(unit, value) }
  end, function(owner)
    given[owner], owners[owner] = unit.given[owner], instances[unit.env]
    if not given[owner] then
      local notes = {}
      for key, value in next, owner do notes[key] = note_of(unit, value) end
      given[owner] = notes
    end
  end)
  unit.given, unit.cells = given, cells
end

function new_unit(globals, is_apart, sets_module_variables, name, path)
  local env, box = globals, {}
  if is_apart then
    env = setmetatable({}, { __index = globals, __newindex = sets_module_variables and assign or nil })
    made, instances[env] = made + 1, made + 1
  end
  return {
    env = env, globals = globals, box = box, name = name, path = path,
    given = { [env] = {}, [box] = {} }, cells = {}, classes = {}, made = {},
  }
end

-- The run that is making classes.
local running

-- A chunk starts by copying `_ENV` to a local, so all units share one compiled function.
function begin_run(unit, chunk)
  running = {
    outer = running, unit = unit, chunk = chunk, before = shallow(unit.env),
    reusable = unit.classes, earlier = unit.made,
  }
  unit.classes, unit.made, unit.source = {}, {}, getinfo(chunk, "S").source
  debug.setupvalue(chunk, 1, unit.env)
  return running
end

function end_run(run, result)
  running, run.outer = run.outer, nil
  debug.setupvalue(run.chunk, 1, nil)
  local unit = run.unit
  if unit.name and result == nil then result = loaded[unit.name] or true end
  unit.box[1] = result
  if unit.has_run then return end
  unit.has_run = true
  for key, value in next, unit.env do
    if not rawequal(value, run.before[key]) then unit.given[unit.env][key] = note_of(unit, value) end
  end
  unit.given[unit.box][1] = note_of(unit, result)
  survey(unit)
end

-- Gives the class that `extend` should return: the one of an earlier run, if it fits.
-- `saved` has the classes that saves know, by name.
function adopt(class, parent, name, saved)
  if not running then return class end
  local unit, displaced = running.unit, running.displaced
  if displaced and saved and saved[name] then displaced[#displaced + 1] = { saved, name, saved[name] } end
  for _, old in ipairs(running.reusable) do
    if old.name == name and rawequal(old.parent, parent) and not unit.made[old.value] then
      class = old.value
      break
    end
  end
  unit.made[class] = true
  unit.classes[#unit.classes + 1] = { name = name, parent = parent, value = class }
  return class
end

function parameters(unit)
  if unit.box[1] ~= nil then return unit.box[1] end
  local fields = {}
  for key, value in next, unit.env do
    local is_code = type(value) == "function" or is_type(value) or type(value) == "table" and is_imported(value)
    if not (is_code or is_private(key)) then fields[key] = value end
  end
  return fields
end

-- The modules that came from files.
local required = {}

function finish_module(unit)
  required[unit.name] = unit.box[1]
  return unit.box[1]
end

function is_script_module(name)
  return rawequal(required[name], loaded[name])
end

function after_module_reload(unit, old)
  if rawequal(loaded[unit.name], old) then loaded[unit.name] = finish_module(unit) end
end
