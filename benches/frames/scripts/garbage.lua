local Entity = require("game").Entity
local world, make, oldest = {}, nil, 0

local function native(id)
  local entity = Entity("orc")
  entity.id = id
  return entity
end

local function plain(id) return { id = id, x = 0.5, y = 1.5 } end

function populate(count, is_native)
  make = is_native and native or plain
  for id = 1, count do world[id] = make(id) end
end

-- Ten old objects die, and two hundred new cycles.
function frame()
  for _ = 1, 10 do
    oldest = oldest % #world + 1
    world[oldest] = make(oldest)
  end
  for _ = 1, 200 do
    local cycle = { false }
    cycle[1] = cycle
  end
end
