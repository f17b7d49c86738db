-- The metatable that serves the variables of global modules.
--
-- A script may want a metatable on the globals too, as strict.lua does. It sees and sets only a
-- second one, to which ours passes every name that is not ours.
local library, globals, read, write, is_ours = ...
local rawequal, rawget, rawset, type = library.rawequal, library.rawget, library.rawset, library.type
local get_metatable, set_metatable = library.debug.getmetatable, library.debug.setmetatable

local original = get_metatable(globals)
local ours = { __metatable = original or {} }

function ours.__index(_, name)
  if is_ours(name) then return read(globals, name) end
  local index = rawget(ours.__metatable, "__index")
  if type(index) == "function" then return index(globals, name) end
  return index and index[name]
end

function ours.__newindex(_, name, value)
  if is_ours(name) then return write(globals, name, value) end
  local assign = rawget(ours.__metatable, "__newindex") or rawset
  if type(assign) == "function" then return assign(globals, name, value) end
  assign[name] = value
end

set_metatable(globals, ours)

local function withdraw()
  local theirs = ours.__metatable
  set_metatable(globals, (original or library.next(theirs)) and theirs or nil)
end

local setmetatable = rawget(globals, "setmetatable")
return withdraw, setmetatable and function(value, ...)
  local meta = ...
  if not rawequal(value, globals) or (meta ~= nil and type(meta) ~= "table") then
    return setmetatable(value, ...)
  end
  ours.__metatable = meta or {}
  return value
end
