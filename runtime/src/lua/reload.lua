-- Joins a file's new run to its earlier one. `units.lua` says what a unit holds.
--
-- The file runs again in the same globals, with fresh locals. Then each function, table of code and
-- local that the earlier run made is paired with the one that is now in its place. Tables and
-- locals stay and take in what is new. Functions are replaced wherever they are held.
local _, _, roots, wrappers = ...
local getinfo, getupvalue, setupvalue = debug.getinfo, debug.getupvalue, debug.setupvalue
local upvalueid = debug.upvalueid

-- Visits every table, function, userdata and coroutine, except through `skipped`.
local function walk(skipped, visit)
  local queue, seen, count = {}, { [skipped] = true, [_ENV] = true }, 0
  local function reach(value)
    local kind = type(value)
    if kind ~= "nil" and kind ~= "number" and kind ~= "string" and kind ~= "boolean" and not seen[value] then
      seen[value], count = true, count + 1
      queue[count] = value
    end
  end
  reach(debug.getregistry()); reach(roots); reach(wrappers)
  while count > 0 do
    local value = queue[count]
    local kind = type(value)
    count = count - 1
    visit(value, kind, reach)
    reach(debug.getmetatable(value))
    if kind == "table" then
      for key, item in next, value do reach(key); reach(item) end
    elseif kind == "function" then
      for index = 1, getinfo(value, "u").nups do reach((select(2, getupvalue(value, index)))) end
    elseif kind == "userdata" then
      local index, item, exists = 0, nil, true
      while exists do
        index = index + 1
        item, exists = debug.getuservalue(value, index)
        reach(item)
      end
    end
  end
end

-- The running thread is left out, since this chunk's own locals are on it.
local function each_local(thread, visit)
  local top = getinfo(thread, 0, "f")
  if not top or top.func == getinfo then return end
  local level = 0
  while getinfo(thread, level, "l") do
    local index = 1
    while true do
      local name, value = debug.getlocal(thread, level, index)
      if not name then break end
      visit(level, index, value)
      index = index + 1
    end
    level = level + 1
  end
end

local function replace_everywhere(reload)
  local successors, joined = reload.successors, reload.joined
  walk(reload, function(value, kind, reach)
    local meta = debug.getmetatable(value)
    if successors[meta] then debug.setmetatable(value, successors[meta]) end
    if kind == "table" then
      local moved
      for key, item in next, value do
        if successors[item] then rawset(value, key, successors[item]) end
        if successors[key] then
          moved = moved or {}
          moved[key] = successors[key]
        end
      end
      for key, new in next, moved or reload.nothing do
        if rawget(value, new) == nil then rawset(value, new, rawget(value, key)) end
        rawset(value, key, nil)
      end
    elseif kind == "function" then
      for index = 1, getinfo(value, "u").nups do
        local cell = joined[upvalueid(value, index)]
        if cell then debug.upvaluejoin(value, index, cell.owner, cell.index) end
        local _, held = getupvalue(value, index)
        if successors[held] then setupvalue(value, index, successors[held]) end
      end
    elseif kind == "thread" then
      each_local(value, function(level, index, held)
        if successors[held] then debug.setlocal(value, level, index, successors[held]) end
        reach(held)
      end)
    end
  end)
end

function begin_reload(old, new)
  local reload = {
    old_source = getinfo(old, "S").source, chunk = new, runs = {}, nothing = {},
    -- The old functions, and a copy of each table that the new run may write to.
    is_old = {}, before = {},
    -- What takes a value's place: a new function, or the old table.
    successors = {},
    -- The old cell for the id of a new one, and the old cells and tables that have a partner.
    joined = {}, claimed = {},
    -- The classes whose names in saves the new run may have taken.
    displaced = {},
  }
  walk(reload, function(value, kind)
    if kind == "function" and is_own(value, reload.old_source) then reload.is_old[value] = true end
  end)
  walk(reload, function(value, kind)
    if kind ~= "table" or rawequal(value, roots) or rawequal(value, debug.getregistry()) then return end
    for _, item in next, value do
      if reload.is_old[item] then
        reload.before[value] = shallow(value)
        return
      end
    end
  end)
  return reload
end

local function cells_of(unit)
  local cells = {}
  explore(unit, function(cell) cells[#cells + 1] = cell end, function() end)
  return cells
end

function begin_rerun(reload, unit)
  local cells, before = cells_of(unit), {}
  for owner in next, unit.given do before[owner] = shallow(owner) end
  local source, run = unit.source, begin_run(unit, reload.chunk)
  run.old_cells, run.tables, run.old_source, run.displaced = cells, before, source, reload.displaced
  reload.runs[#reload.runs + 1] = run
  return run
end

local function restore(owner, before)
  for key in next, owner do
    if before[key] == nil then rawset(owner, key, nil) end
  end
  for key, value in next, before do rawset(owner, key, value) end
end

local function take_back(reload)
  for _, run in ipairs(reload.runs) do
    for owner, before in next, run.tables do restore(owner, before) end
    local unit = run.unit
    unit.classes, unit.made, unit.source = run.reusable, run.earlier, run.old_source
  end
  for at = #reload.displaced, 1, -1 do rawset(table.unpack(reload.displaced[at])) end
  -- In a table that is not the file's own, only functions are put back.
  for owner, before in next, reload.before do
    for key, value in next, owner do
      if not reload.is_old[value] and is_own(value, getinfo(reload.chunk, "S").source) then
        rawset(owner, key, before[key])
      end
    end
  end
end

-- How many places the earlier run put each function and table in.
local function count_places(unit)
  local places = {}
  local function count(note)
    local kind = type(note)
    if kind == "function" or kind == "table" then places[note] = (places[note] or 0) + 1 end
  end
  for owner, notes in next, unit.given do
    for _, note in next, notes do
      if not rawequal(note, owner) then count(note) end
    end
  end
  for _, note in next, unit.cells do count(note[1]) end
  return places
end

local function join(reload, run)
  local unit, successors, claimed = run.unit, reload.successors, reload.claimed
  local places, sure, doubtful = count_places(unit), {}, {}

  local function is_new(value) return not reload.is_old[value] and is_own(value, unit.source) end

  -- An edit can point an alias elsewhere, so what was in several places is paired last.
  local function propose(old, new)
    local queue = (places[old] or 0) > 1 and doubtful or sure
    queue[#queue + 1] = { old, new, places[old] or 0, #queue }
  end

  -- Gives the value that a variable should have, and notes the new one in `notes`.
  local function settle(notes, key, old, new)
    local given, note = notes[key], note_of(unit, new)
    notes[key] = note
    if reload.is_old[given] and is_new(new) then
      propose(given, new)
    elseif unit.given[given] and rawequal(note, new) and type(new) == "table" and not unit.given[new]
      and not is_type(given) and not is_type(new) and (is_module(unit, new) or has_code(unit, new)) then
      propose(given, new)
    end
    if matches(old, given) and not matches(old, note) then return new end
    -- State of which no copy was kept gives way only to code.
    if rawequal(given, OPAQUE) and (is_new(new) or is_type(new)) then return new end
    return old
  end

  local function join_fields(owner, before, after)
    local notes, keys = unit.given[owner], shallow(before)
    for key in next, after do keys[key] = true end
    for key in next, keys do
      local old, new = before[key], rawget(after, key)
      if reload.is_old[old] and rawequal(old, notes[key]) and (new == nil or rawequal(new, old)) then
        -- The file no longer defines it.
        rawset(owner, key, nil)
        notes[key] = nil
      elseif not rawequal(old, new) then
        rawset(owner, key, settle(notes, key, old, new))
      end
    end
  end

  local function join_cells(old, new)
    if old.id == new.id or claimed[old.id] or reload.joined[new.id] then return end
    claimed[old.id], reload.joined[new.id] = true, old
    local _, held = getupvalue(old.owner, old.index)
    local _, fresh = getupvalue(new.owner, new.index)
    unit.cells[old.id] = unit.cells[old.id] or { OPAQUE }
    setupvalue(old.owner, old.index, settle(unit.cells[old.id], 1, held, fresh))
  end

  local function upvalues(owner)
    local cells = {}
    for index = 1, getinfo(owner, "u").nups do
      cells[getupvalue(owner, index)] = { id = upvalueid(owner, index), owner = owner, index = index }
    end
    cells._ENV = nil
    return cells
  end

  local function pair(old, new)
    if type(old) == "function" then
      if successors[old] or claimed[new] then return end
      successors[old], claimed[new] = new, true
      local cells = upvalues(old)
      for name, cell in next, upvalues(new) do
        if cells[name] then join_cells(cells[name], cell) end
      end
    elseif not (successors[new] or claimed[old]) then
      successors[new], claimed[old] = old, true
      local old_meta, new_meta = debug.getmetatable(old), debug.getmetatable(new)
      if unit.given[old_meta] and new_meta and not unit.given[new_meta] then propose(old_meta, new_meta) end
      debug.setmetatable(old, new_meta)
      join_fields(old, run.tables[old], new)
    end
  end

  local function drain()
    while #sure > 0 or #doubtful > 0 do
      local batch = sure
      if #sure > 0 then
        sure = {}
      else
        batch, doubtful = doubtful, {}
        table.sort(batch, function(a, b) return a[3] < b[3] or a[3] == b[3] and a[4] < b[4] end)
      end
      for _, proposal in ipairs(batch) do pair(proposal[1], proposal[2]) end
    end
  end

  -- `explore` starts from the variables that have notes, so the new ones get a note for now.
  local notes, added = unit.given[unit.env], {}
  for key, value in next, unit.env do
    if notes[key] == nil and not rawequal(value, run.before[key]) then notes[key], added[key] = true, true end
  end
  local new_cells, old_result = cells_of(unit), run.tables[unit.box][1]
  for key in next, added do notes[key] = nil end

  -- These were written in place, and not made anew.
  local function is_rewritten(owner, before)
    if rawequal(owner, unit.env) or unit.made[owner] then return true end
    for key, value in next, owner do
      if is_new(value) and not rawequal(value, before[key]) then return true end
    end
  end
  for owner, before in next, run.tables do
    if not rawequal(owner, unit.box) and is_rewritten(owner, before) then
      claimed[owner] = true
      join_fields(owner, before, shallow(owner))
    end
  end
  local result = settle(unit.given[unit.box], 1, old_result, unit.box[1])
  drain()

  -- Methods that the file gives to tables of others, such as a native class.
  if #reload.runs == 1 then
    for owner, before in next, reload.before do
      for key, old in next, before do
        if reload.is_old[old] and is_new(rawget(owner, key)) then propose(old, rawget(owner, key)) end
      end
    end
    drain()
  end

  -- A local that only other functions used before is found by its name, if that is clear.
  local by_name = {}
  for _, cell in ipairs(run.old_cells) do
    if not claimed[cell.id] then by_name[cell.name] = by_name[cell.name] == nil and cell end
  end
  for _, cell in ipairs(new_cells) do
    if by_name[cell.name] and not unit.cells[cell.id] then join_cells(by_name[cell.name], cell) end
  end
  drain()
  unit.box[1] = result
  if unit.name then after_module_reload(unit, old_result) end
end

function end_reload(reload, succeeded)
  if not succeeded then return take_back(reload) end
  for _, run in ipairs(reload.runs) do join(reload, run) end
  replace_everywhere(reload)
  for _, run in ipairs(reload.runs) do survey(run.unit) end
end
