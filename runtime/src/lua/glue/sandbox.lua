-- What a sandbox changes in Lua's libraries. No hook runs inside a C function, so each one that
-- could run for long is made to pass through Lua code.
local check_limits = ...
local error, getmetatable, pcall, rawget, select, type = error, getmetatable, pcall, rawget, select, type
local tointeger, maxinteger, ult = math.tointeger, math.maxinteger, math.ult

os = { clock = os.clock, date = os.date, difftime = os.difftime, time = os.time }
package.loaded.os, package.loaded.io = os, nil
io, dofile, loadfile, string.dump = nil
package.loadlib, package.searchpath, package.path, package.cpath = nil
-- The first two are `package.preload` and the host's loader.
for at = #package.searchers, 3, -1 do package.searchers[at] = nil end

local function bad_argument(number, name, problem)
  error("bad argument #" .. number .. " to '" .. name .. "' (" .. problem .. ")", 0)
end

local function integer(value, number, name)
  return tointeger(value) or bad_argument(number, name, "integer expected, got " .. type(value))
end

local function check_list(value, number, name)
  if type(value) ~= "table" and type(value) ~= "userdata" then
    bad_argument(number, name, "table expected, got " .. type(value))
  end
end

local load = load
function _G.load(chunk, ...)
  if type(chunk) ~= "function" then return load(chunk, ...) end
  return load(function() return (chunk()) end, ...)
end

local collectgarbage = collectgarbage
local harmless = { collect = true, count = true, isrunning = true, step = true }
function _G.collectgarbage(option)
  if option ~= nil and not harmless[option] then
    bad_argument(1, "collectgarbage", "a sandbox leaves the collector's settings to the host")
  end
  check_limits()
  return collectgarbage(option)
end

-- Lua runs finalizers with hooks off. It looks for `__gc` only when a metatable is set.
local setmetatable = setmetatable
function _G.setmetatable(value, ...)
  local meta = ...
  if type(meta) == "table" and rawget(meta, "__gc") ~= nil then
    bad_argument(2, "setmetatable", "a sandbox does not allow __gc")
  end
  return setmetatable(value, ...)
end

local function rethrow(ok, ...)
  if ok then return ... end
  error((...), 0)
end

-- Each coroutine counts its instructions afresh, so a tree of short ones would never be checked.
-- Without the `pcall`, one that the hook stops would run its `__close` handlers with hooks off.
for _, name in ipairs { "create", "wrap" } do
  local make = coroutine[name]
  coroutine[name] = function(body)
    if type(body) ~= "function" then bad_argument(1, name, "function expected, got " .. type(body)) end
    check_limits()
    return make(function(...) return rethrow(pcall(body, ...)) end)
  end
end

local rep = string.rep
function string.rep(text, count, separator)
  if text == "" and (separator or "") == "" and tointeger(count) then return "" end
  return rep(text, count, separator)
end

-- Metamethods can make a list endless, and need not be Lua functions.
local function watched(list)
  if type(list) ~= "table" or getmetatable(list) == nil then return list end
  return setmetatable({}, {
    __index = function(_, at) return list[at] end,
    __len = function() return #list end,
  })
end

local concat, sort, unpack = table.concat, table.sort, table.unpack
function table.concat(list, ...) return concat(watched(list), ...) end
function table.unpack(list, ...) return unpack(watched(list), ...) end

local function less(a, b) return a < b end
function table.sort(list, before)
  if type(before) == "function" then return sort(list, function(a, b) return before(a, b) end) end
  return sort(list, before == nil and less or before)
end

-- The rest are rewritten in Lua: they loop up to `#list`, which can be 2^60 with only 60 elements.
function table.move(from, first, last, at, to)
  if to == nil then to = from end
  check_list(from, 1, "move")
  check_list(to, 5, "move")
  first, last, at = integer(first, 2, "move"), integer(last, 3, "move"), integer(at, 4, "move")
  if last < first then return to end
  if first <= 0 and last >= maxinteger + first then bad_argument(3, "move", "too many elements to move") end
  if at > maxinteger - (last - first) then bad_argument(4, "move", "destination wrap around") end
  if at > last or at <= first or from ~= to then
    for offset = 0, last - first do to[at + offset] = from[first + offset] end
  else
    for offset = last - first, 0, -1 do to[at + offset] = from[first + offset] end
  end
  return to
end

local function store(list, at, value) list[at] = value end

function table.insert(list, ...)
  check_list(list, 1, "insert")
  local count, free = select("#", ...), #list + 1
  if count == 1 then
    list[free] = ...
    return
  end
  if count ~= 2 then error("wrong number of arguments to 'insert'", 0) end
  local at, value = ...
  at = integer(at, 2, "insert")
  if not ult(at - 1, free) then bad_argument(2, "insert", "position out of bounds") end
  for to = free, at + 1, -1 do list[to] = list[to - 1] end
  if at == free or type(list) == "table" then
    list[at] = value
    return
  end
  -- A view may refuse the value, and must then be as it was.
  local ok, problem = pcall(store, list, at, value)
  if ok then return end
  for to = at + 1, free - 1 do list[to] = list[to + 1] end
  list[free] = nil
  error(problem, 0)
end

function table.remove(list, at)
  check_list(list, 1, "remove")
  local last = #list
  at = at == nil and last or integer(at, 2, "remove")
  if at ~= last and ult(last, at - 1) then bad_argument(2, "remove", "position out of bounds") end
  local value = list[at]
  for to = at, last - 1 do list[to] = list[to + 1] end
  if at >= last or type(list) == "table" then
    list[at < last and last or at] = nil
    return value
  end
  -- A view of a fixed array refuses to shrink.
  local ok, problem = pcall(store, list, last, nil)
  if ok then return value end
  for to = last - 1, at + 1, -1 do list[to] = list[to - 1] end
  list[at] = value
  error(problem, 0)
end
