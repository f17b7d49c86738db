-- The parts of a reload that walk Lua's whole heap. `scopes.lua` says what code and scopes hold.
local _, roots, wrappers, types = ...
local getinfo, getupvalue, setupvalue = debug.getinfo, debug.getupvalue, debug.setupvalue

local function is_object(value)
  local kind = type(value)
  return kind ~= "nil" and kind ~= "number" and kind ~= "string" and kind ~= "boolean"
end

-- Visits the calls on a thread and their locals. It leaves out the calls of this chunk.
local function each_call(thread, on_function, on_local)
  local level = 0
  while true do
    local info = getinfo(thread, level, "fS")
    if not info then return end
    if info.source ~= "=[yaga]" and info.what ~= "C" then
      on_function(info.func)
      local index = 1
      while true do
        local name, value = debug.getlocal(thread, level, index)
        if not name then break end
        if on_local(value) then debug.setlocal(thread, level, index, on_local(value)) end
        index = index + 1
      end
    end
    level = level + 1
  end
end

-- Visits every table, function, userdata and coroutine, except through `skipped`. Gives them as a set.
local function walk(skipped, visit)
  local queue, seen, count = {}, { [skipped] = true, [_ENV] = true }, 0
  local function reach(value)
    if is_object(value) and not seen[value] then
      seen[value], count = true, count + 1
      queue[count] = value
    end
  end
  reach(debug.getregistry()); reach(roots); reach(wrappers); reach(types)
  while count > 0 do
    local value = queue[count]
    local kind = type(value)
    count = count - 1
    visit(value, kind)
    reach(debug.getmetatable(value))
    if kind == "table" then
      for key, item in next, value do reach(key); reach(item) end
    elseif kind == "function" then
      for index = 1, getinfo(value, "u").nups do reach((select(2, getupvalue(value, index)))) end
    elseif kind == "thread" then
      each_call(value, reach, reach)
    else
      local index, item, exists = 0, nil, true
      while exists do
        index = index + 1
        item, exists = debug.getuservalue(value, index)
        reach(item)
      end
    end
  end
  seen[skipped] = nil
  return seen
end

local function replace_in_table(value, successors)
  local moved = {}
  for key, item in next, value do
    if successors[item] then rawset(value, key, successors[item]) end
    moved[key] = successors[key]
  end
  for key, new in next, moved do
    if rawget(value, new) == nil then rawset(value, new, rawget(value, key)) end
    rawset(value, key, nil)
  end
end

-- A twin is the copy of a value that a rerun statement made. This removes twins from the end of a
-- list that already has their originals.
local function remove_appended(list, originals)
  local length, members = rawlen(list), {}
  if not originals[rawget(list, length)] or rawequal(list, roots) then return end
  for index = 1, length do
    if is_object(rawget(list, index)) then members[rawget(list, index)] = true end
  end
  while members[originals[rawget(list, length)]] do
    rawset(list, length, nil)
    length = length - 1
  end
end

local function replace_everywhere(reload, successors, are_twins)
  if not next(successors) then return end
  local function successor(value) return successors[value] end
  walk(reload, function(value, kind)
    local meta = debug.getmetatable(value)
    if successors[meta] then debug.setmetatable(value, successors[meta]) end
    if kind == "table" and not rawequal(value, wrappers) then
      if are_twins then remove_appended(value, successors) end
      replace_in_table(value, successors)
    elseif kind == "function" then
      for index = 1, getinfo(value, "u").nups do
        local _, held = getupvalue(value, index)
        if successors[held] then setupvalue(value, index, successors[held]) end
      end
    elseif kind == "thread" then
      each_call(value, type, successor)
    end
  end)
end

function begin_reload(old, new)
  -- `predecessors` has the old closure of each new one, and `files` each scope's old file table.
  return { old = old, new = new, predecessors = {}, files = {} }
end

function census(reload)
  reload.existing = walk(reload, type)
  return reload.existing
end

-- Makes a closure of new code that shares the cells of an old closure, or nil if that lacks one.
local function remake(closure, maker, roots_by_name, scope, file)
  local new, old_indexes = maker(scope and scope.env, file), {}
  for index = 1, getinfo(closure, "u").nups do old_indexes[getupvalue(closure, index)] = index end
  for index = 1, getinfo(new, "u").nups do
    local name = getupvalue(new, index)
    local cell = scope and scope.cells[roots_by_name[name]]
    if cell then
      debug.upvaluejoin(new, index, cell, 1)
    elseif name ~= "__yaga_file" and old_indexes[name] then
      debug.upvaluejoin(new, index, closure, old_indexes[name])
    elseif name ~= "__yaga_file" and not (name == "_ENV" and scope) then
      return nil
    end
  end
  return new
end

-- `new_indexes` has each function's new index by its old one.
function patch(reload, scopes, new_indexes)
  local makers, roots_by_index, scope_of, new_files = {}, {}, {}, {}
  for _, chunk in ipairs(reload.new.makers) do chunk(makers, roots_by_index) end
  for _, scope in ipairs(scopes) do
    local old = scope.file
    begin_run(scope, reload.new)
    end_run(scope)
    if old then scope_of[old], new_files[old], reload.files[scope] = scope, scope.file, old end
  end
  local successors, unpatched, running = {}, {}, {}
  local function note_running(closure)
    local file, index = origin_of(closure)
    if file and origins[file].code == reload.old then running[#running + 1] = index end
  end
  collectgarbage()
  walk(reload, function(value, kind)
    if kind == "thread" then return each_call(value, note_running, function() end) end
    if kind ~= "function" then return end
    local file, index = origin_of(value)
    local new_index = file and origins[file].code == reload.old and new_indexes[index]
    if not new_index then return end
    new_files[file] = new_files[file] or new_file(reload.new, origins[file].cell_ids)
    local new = remake(value, makers[new_index], roots_by_index[new_index], scope_of[file], new_files[file])
    if new then
      successors[value], reload.predecessors[new] = new, value
    else
      unpatched[#unpatched + 1] = index
    end
  end)
  replace_everywhere(reload, successors)
  local recoded = {}
  for old, new in next, new_indexes do
    recoded[tag_of_function(reload.old, old)] = tag_of_function(reload.new, new)
  end
  return { successors, recoded, unpatched, running }
end

function end_reload(reload, originals, succeeded)
  reload.existing = nil
  replace_everywhere(reload, originals, true)
  if not succeeded then
    replace_everywhere(reload, reload.predecessors)
    for scope, file in next, reload.files do scope.file = file end
  end
  update_modules()
end
