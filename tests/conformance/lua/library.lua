-- Calls the functions that a sandbox replaces, to be compared with Lua's own.
results = {}
local function note(label, ok, ...)
  local parts = table.pack(...)
  for at = 1, parts.n do parts[at] = type(parts[at]) .. " " .. tostring(parts[at]) end
  results[#results + 1] = label .. ": " .. (ok and table.concat(parts, ", ") or "error")
end

local seed = 1
local function pick(list)
  seed = (seed * 1103515245 + 12345) % (1 << 31)
  return list[(seed >> 8) % #list + 1]
end
local function join(list)
  local text = ""
  for _ = 1, pick { 0, 1, 2, 3, 4, 5, 6 } do text = text .. pick(list) end
  return text
end

local letters = { "a", "a", "b", "ab", "1", " ", "(", ")", "]", "^", "-", "\0", "A", "\200" }
local pieces = { "a", "a", "b", ".", ".", "*", "+", "-", "?", "(", ")", "(.)", "(a*)", "()", "^", "$", "%", "%a", "%D", "%s",
  "%W", "%1", "%b()", "%f[%w]", "%f[^a]", "[", "]", "[ab]", "[^a]", "[a-c]", "[]a]", "[%]-]", "[^]]" }
local function all(...)
  local found = {}
  for a, b in string.gmatch(...) do found[#found + 1] = a .. "/" .. tostring(b) end
  return table.concat(found, "|")
end
for _ = 1, 600 do
  local text, pattern, from = join(letters), join(pieces), pick { 1, 1, 1, 0, 2, -2, -20, 4, 20 }
  local label = ("%q %q %d"):format(text:gsub("\200", "?"), pattern, from)
  local function try(name, ...) note(name .. " " .. label, pcall(...)) end
  try("find", string.find, text, pattern, from, pick { false, false, true })
  try("match", string.match, text, pattern, from)
  try("gmatch", all, text, pattern, from)
  local with = pick { "x", "<%0>", "%1%1", "%2", "%%", "%", 5, { a = "A", b = false, ab = {} }, string.upper }
  local most = pick { 0, 1, 2, 99, 99, 99 }
  -- Lua's own overlooks an unfinished capture that the replacement does not use.
  if pcall(string.gsub, text, pattern, type) then try("gsub", string.gsub, text, pattern, with, most) end
end

for at = -1, 5 do
  for _, call in ipairs {
    function(t) return table.insert(t, at, "x") end,
    function(t) return table.insert(t, at) end,
    function(t) return table.remove(t, at) end,
    function(t) return table.remove({}, at), table.remove(t), table.remove {} end,
    function(t) return #table.move(t, 1, 2, at) end,
    function(t) return table.move(t, at, 3, 1, {})[1] end,
    function(t) return table.unpack(setmetatable({}, { __index = t }), at, 3) end,
    function(t) return table.concat(setmetatable(t, {}), "-", at) end,
    function(t) return table.sort(t, at > 2 and function(a, b) return a > b end or nil) end,
    function() return ("ab"):rep(at, ","), (""):rep(at) end,
    function() return coroutine.wrap(function(a) return a, nil, coroutine.isyieldable() end)(at) end,
  } do
    local list = { "c", "a", "b" }
    note("result at " .. at, pcall(call, list))
    note("list at " .. at, true, table.unpack(list, -1, 6))
  end
end
for at, line in ipairs(results) do results[at] = line:gsub("\200", "?") end
