-- The variables of a call that has stopped. `scopes.lua` says what a scope holds.
--
-- A variable is a table with its `name`, its `value`, and a function `store` that assigns to it.
local _, roots = ...
local getinfo, getlocal, getupvalue = debug.getinfo, debug.getlocal, debug.getupvalue

local standard = {}
for _, name in ipairs {
  "_G", "_VERSION", "assert", "collectgarbage", "coroutine", "debug", "dofile", "error", "getmetatable", "io",
  "ipairs", "load", "loadfile", "math", "next", "os", "package", "pairs", "pcall", "print", "rawequal", "rawget",
  "rawlen", "rawset", "require", "select", "setmetatable", "string", "table", "tonumber", "tostring", "type",
  "utf8", "warn", "xpcall",
} do standard[name] = true end

local function by_name(a, b) return a.name < b.name end

local function upvalue(closure, index, name)
  local _, value = getupvalue(closure, index)
  return { name = name, value = value, store = function(new) debug.setupvalue(closure, index, new) end }
end

-- The scope that a function is from, and whether the function is one of its top-level statements.
local function scope_of(closure)
  local file = origin_of(closure)
  for _, scope in next, roots do
    local own = type(scope) == "table" and rawget(scope, "file")
    if origins[own] and rawequal(origins[own].cell_ids, rawget(scope, "cell_ids")) then
      if file and origins[file].cell_ids == origins[own].cell_ids then return scope, false end
      for _, statement in next, own do
        if rawequal(statement, closure) then return scope, true end
      end
    end
  end
end

-- The top-level locals that have a value. Of several with one name, the later ones come last.
local function top_level_locals(scope)
  local found = {}
  for root, cell in next, scope and scope.cells or {} do
    local variable = upvalue(cell, 1, (getupvalue(cell, 1)))
    variable.line = getinfo(cell, "S").linedefined
    if variable.value ~= nil then found[#found + 1] = variable end
  end
  table.sort(found, function(a, b) return a.line < b.line or a.line == b.line and by_name(a, b) end)
  return found
end

-- The lists `locals` and `captured`, the file's other `top_level` locals, and the table `env`.
local function variables_of(thread, level)
  local closure = getinfo(thread, level, "f").func
  local scope, is_statement = scope_of(closure)
  local all = { locals = {}, captured = {}, top_level = top_level_locals(scope) }
  all.env = scope and scope.env or debug.getregistry()[2]
  if is_statement then all.locals, all.captured = all.top_level, all.top_level end
  local function add(list, variable)
    if variable.name == "_ENV" then
      all.env = variable.value
    elseif not is_reserved(variable.name) then
      list[#list + 1] = variable
    end
  end
  for index = 1, getinfo(closure, "u").nups do
    add(all.captured, upvalue(closure, index, (getupvalue(closure, index))))
  end
  if is_statement then all.captured, all.top_level = {}, {} end
  for index = 1, 255 do
    local name, value = getlocal(thread, level, index)
    if not name then break end
    add(all.locals, { name = name, value = value, store = function(new) debug.setlocal(thread, level, index, new) end })
  end
  local rest = {}
  while not is_statement and getlocal(thread, level, -#rest - 1) do
    local _, value = getlocal(thread, level, -#rest - 1)
    if value == nil then break end
    rest[#rest + 1] = value
  end
  if #rest > 0 then add(all.locals, { name = "...", value = rest }) end
  return all
end

local function add_globals(list, env)
  local own = {}
  for name, value in next, type(env) == "table" and env or {} do
    local is_library = standard[name] and (type(value) == "function" or type(value) == "table" or name == "_VERSION")
    if type(name) == "string" and not is_library then own[#own + 1] = { name = name, value = value } end
  end
  table.sort(own, by_name)
  return table.move(own, 1, #own, #list + 1, list)
end

function debugger_variables(thread, level, kind)
  local all = variables_of(thread, level)
  if kind ~= "globals" then return all[kind] end
  -- A `Script` reads the VM's globals where it has no variable of its own.
  local meta = debug.getmetatable(all.env)
  return add_globals(add_globals({}, meta and rawget(meta, "__index")), all.env)
end

-- Gives a loan, whose `env` has copies of the call's variables in front of its globals. Code may keep
-- that table, so it must not lead to the call itself.
function debugger_lend(thread, level, kind)
  local all, variables, values = variables_of(thread, level), {}, {}
  local globals = all.env
  if kind == "globals" then return { env = globals, variables = variables } end
  for _, variable in ipairs(all.top_level) do
    if type(globals) ~= "table" or rawget(globals, variable.name) == nil then variables[variable.name] = variable end
  end
  for _, list in ipairs { all.captured, all.locals } do
    for _, variable in ipairs(list) do variables[variable.name] = variable end
  end
  local is_lent = {}
  for name, variable in next, variables do is_lent[name], values[name] = true, variable.value end
  local env = setmetatable({}, {
    __index = function(_, name) return (is_lent[name] and values or globals)[name] end,
    __newindex = function(_, name, value) (is_lent[name] and values or globals)[name] = value end,
    __metatable = false,
  })
  return { env = env, variables = variables, values = values }
end

-- Stores the copies that have changed.
function debugger_take_back(loan)
  for name, variable in next, loan.variables do
    local value = loan.values[name]
    -- `1` equals `1.0`.
    local is_same = rawequal(value, variable.value) and (type(value) ~= "number" or tostring(value) == tostring(variable.value))
    if variable.store and not is_same then variable.store(value) end
  end
end
