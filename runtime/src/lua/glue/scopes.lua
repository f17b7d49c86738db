-- The scopes in which files run. This chunk and `reload.lua` have globals of their own, which no
-- script can reach.
--
-- Code is a table. `chunk` is the file as `rewrite.rs` has rewritten it, `makers` are the chunks
-- that remake its functions, and `by_line` has the index of the function that ends on each line.
--
-- A scope has `env`, its globals, and `result`. For each top-level local, `cells` has a closure whose
-- only upvalue is that local. `file` is the table that the scope's closures hold as `__yaga_file`.
local loaded = ...
local getinfo, getupvalue, upvalueid = debug.getinfo, debug.getupvalue, debug.upvalueid

local codes = 0
-- The code and the scope's `cell_ids` for each file table. A script can forge the table, but not this.
origins = setmetatable({}, { __mode = "k" })

function new_file(code, cell_ids)
  local file = {}
  origins[file] = { code = code, cell_ids = cell_ids }
  return file
end

function new_code(chunks, by_line)
  codes = codes + 1
  return { chunk = table.remove(chunks, 1), makers = chunks, by_line = by_line, serial = codes }
end

function new_scope(globals, is_apart, sets_module_variables, name, path)
  local env = globals
  if is_apart then
    env = setmetatable({}, { __index = globals, __newindex = sets_module_variables and assign or nil })
  end
  return { env = env, globals = globals, name = name, path = path, cells = {}, cell_ids = {} }
end

-- Makes a function for each statement. They share the cells that the scope has, and add new ones.
function begin_run(scope, code)
  if not scope.file or origins[scope.file].code ~= code then scope.file = new_file(code, scope.cell_ids) end
  local file, joined = scope.file, {}
  code.chunk(scope.env, file)
  for root, cell in next, file do
    if type(root) == "string" then
      if scope.cells[root] then
        joined[upvalueid(cell, 1)] = scope.cells[root]
      else
        scope.cells[root], scope.cell_ids[upvalueid(cell, 1)] = cell, true
      end
    end
  end
  if not next(joined) then return end
  for key, statement in next, file do
    for index = 1, type(key) == "number" and getinfo(statement, "u").nups or 0 do
      local cell = joined[upvalueid(statement, index)]
      if cell then debug.upvaluejoin(statement, index, cell, 1) end
    end
  end
end

function end_run(scope)
  local file = scope.file
  for key in next, file do file[key] = nil end
end

function chunk_of(scope)
  return origins[scope.file].code.chunk
end

-- For a closure of a file's function, gives the file table and the function's index.
function origin_of(closure)
  local info = getinfo(closure, "uS")
  for index = info.what == "C" and 0 or info.nups, 1, -1 do
    local name, file = getupvalue(closure, index)
    if name == "__yaga_file" and origins[file] and debug.getlocal(closure, 1) ~= "__yaga_statement" then
      return file, origins[file].code.by_line[info.lastlinedefined] or index_in_dump(closure)
    end
  end
end

function tag_of_function(code, index)
  return code.serial << 32 | index
end

function code_of(closure)
  local file, index = origin_of(closure)
  if file then return tag_of_function(origins[file].code, index) end
  return -getinfo(closure, "S").linedefined
end

-- The values that a closure has captured, by name, without top-level locals.
function captured(closure)
  local file, values = origin_of(closure), {}
  for index = 1, getinfo(closure, "u").nups do
    local name, value = getupvalue(closure, index)
    if name ~= "_ENV" and name ~= "__yaga_file" and not (file and origins[file].cell_ids[upvalueid(closure, index)]) then
      values[name] = value
    end
  end
  return values
end

function set_captured(closure, name, value)
  for index = 1, getinfo(closure, "u").nups do
    if getupvalue(closure, index) == name then debug.setupvalue(closure, index, value) end
  end
end

function set_local(scope, root, value)
  if scope.cells[root] then debug.setupvalue(scope.cells[root], 1, value) end
end

-- A function's global name if it has one, its source and its line.
function describe(callee)
  if type(callee) ~= "function" then return {} end
  local info, found = getinfo(callee, "S"), nil
  for name, value in next, rawget(loaded, "_G") or {} do
    if rawequal(value, callee) and type(name) == "string" and not (found and found < name) then found = name end
  end
  return { found, info.source, info.linedefined }
end

local function is_imported(value)
  for _, module in next, loaded do
    if rawequal(module, value) then return true end
  end
end

function parameters(scope)
  if scope.result ~= nil then return scope.result end
  local fields = {}
  for key, value in next, scope.env do
    local is_code = type(value) == "function" or is_type(value) or type(value) == "table" and is_imported(value)
    if not (is_code or is_private(key)) then fields[key] = value end
  end
  return fields
end

-- The scope of each module that came from a file, and the value that `require` was given for it.
local modules, required = {}, {}

function finish_module(scope)
  local value = scope.result
  if value == nil then value = rawget(loaded, scope.name) or true end
  modules[scope.name], required[scope.name] = scope, value
  return value
end

function is_script_module(name)
  return rawequal(required[name], rawget(loaded, name))
end

-- Makes `require` give each module's result, which a reload may have replaced.
function update_modules()
  for name, scope in next, modules do
    if scope.result ~= nil and is_script_module(name) then rawset(loaded, name, finish_module(scope)) end
  end
end
