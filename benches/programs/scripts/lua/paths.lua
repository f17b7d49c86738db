-- Finds the cheapest path across a native grid.

local SIZE = 80
local grid = require("game").Grid(SIZE)

function turn()
  local best, queue, at = { [0] = 0 }, { 0 }, 1
  while queue[at] do
    local cell = queue[at]
    at = at + 1
    for _, beside in ipairs(grid:neighbours(cell)) do
      local cost = best[cell] + grid:cost(beside)
      if cost < (best[beside] or 99999) then
        best[beside] = cost
        queue[#queue + 1] = beside
      end
    end
  end
  return best[SIZE * SIZE - 1]
end
