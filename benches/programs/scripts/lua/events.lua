-- Sends events through a native bus, which calls the script's listeners.

local bus, events = require("rules").Bus(), { "hit", "heal", "burn" }
for _, event in ipairs(events) do
  for bonus = 1, 4 do
    bus:on(event, function(source, amount)
      if source == "trap" then return amount end
      return amount + bonus
    end)
  end
end

function turn()
  local total = 0
  for i = 0, 7999 do total = total + bus:emit(events[i % 3 + 1], "orc", i % 50) end
  return total
end
