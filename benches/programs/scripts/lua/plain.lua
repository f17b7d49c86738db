-- Calls, loops, lists, maps and strings, with no use of the API.

local function fibonacci(n)
  if n < 2 then return n end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

function turn()
  local units, total = {}, fibonacci(22)
  for i = 1, 5000 do units[i] = { name = "unit" .. i, hp = i % 100 } end
  for _ = 1, 10 do
    for _, unit in ipairs(units) do
      if unit.hp > 50 then total = total + #unit.name end
    end
  end
  return total
end
