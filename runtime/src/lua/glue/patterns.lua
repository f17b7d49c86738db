-- A sandbox's `find`, `match`, `gmatch` and `gsub`, on a matcher that can be stopped.
local _, search = ...
local error, select, tostring, type, tointeger = error, select, tostring, type, math.tointeger
local concat, find, sub = table.concat, string.find, string.sub

local function bad_argument(number, name, expected, value)
  error("bad argument #" .. number .. " to '" .. name .. "' (" .. expected .. " expected, got " .. type(value) .. ")", 0)
end

local function as_text(value, number, name)
  if type(value) == "string" then return value end
  return type(value) == "number" and tostring(value) or bad_argument(number, name, "string", value)
end

local function arguments(name, text, pattern, from)
  text, pattern = as_text(text, 1, name), as_text(pattern, 2, name)
  from = from == nil and 1 or tointeger(from) or bad_argument(3, name, "integer", from)
  if from < 0 then from = #text + from + 1 end
  return text, pattern, from < 1 and 1 or from
end

-- The captures, or with none the whole match.
local function captured(text, first, last, ...)
  if not first then return nil end
  if ... then return ... end
  return sub(text, first, last)
end

function string.find(text, pattern, from, plain)
  text, pattern, from = arguments("find", text, pattern, from)
  -- As in Lua's own, a stray `)` or `]` does not make a pattern.
  plain = plain or not find(pattern, "[%^$*+?.(%[%%%-]")
  return search(text, pattern, from, plain and "plain" or nil)
end

function string.match(text, pattern, from)
  text, pattern, from = arguments("match", text, pattern, from)
  return captured(text, search(text, pattern, from))
end

function string.gmatch(text, pattern, from)
  text, pattern, from = arguments("gmatch", text, pattern, from)
  local previous
  local function advance(first, last, ...)
    if not first then return end
    from, previous = last + 1, last
    return captured(text, first, last, ...)
  end
  return function() return advance(search(text, pattern, from, "loose", previous)) end
end

local function expand(template, whole, ...)
  local parts, from = {}, 1
  while true do
    local at = find(template, "%", from, true)
    parts[#parts + 1] = sub(template, from, at and at - 1)
    if not at then return concat(parts) end
    local code = sub(template, at + 1, at + 1)
    local number = find(code, "%d") and tointeger(code + 0)
    if not number and code ~= "%" then error("invalid use of '%' in replacement string", 0) end
    if number and number > select("#", ...) then
      error("invalid capture index %" .. number .. " in replacement string", 0)
    end
    parts[#parts + 1], from = number and select(number + 1, whole, ...) or "%", at + 2
  end
end

local function replacement(with, text, first, last, ...)
  if not first then return end
  local kind, value = type(with), with
  if kind == "function" then
    value = with(captured(text, first, last, ...))
  elseif kind == "table" then
    value = with[captured(text, first, last, ...)]
  elseif find(with, "%", 1, true) then
    value = expand(with, sub(text, first, last), captured(text, first, last, ...))
  end
  if value and type(value) ~= "string" and type(value) ~= "number" then
    error("invalid replacement value (a " .. type(value) .. ")", 0)
  end
  return first, last, value or sub(text, first, last)
end

function string.gsub(text, pattern, with, most)
  text, pattern = arguments("gsub", text, pattern)
  if type(with) ~= "function" and type(with) ~= "table" then with = as_text(with, 3, "gsub") end
  most = most == nil and #text + 1 or tointeger(most) or bad_argument(4, "gsub", "integer", most)
  if most > 1 and sub(pattern, 1, 1) == "^" then most = 1 end
  local parts, count, previous = {}, 0, nil
  while count < most do
    local from = (previous or 0) + 1
    local first, last, value = replacement(with, text, search(text, pattern, from, nil, previous))
    if not first then break end
    parts[2 * count + 1], parts[2 * count + 2] = sub(text, from, first - 1), value
    count, previous = count + 1, last
  end
  parts[2 * count + 1] = sub(text, (previous or 0) + 1)
  return concat(parts), count
end
