-- Makes 8,000 objects, and sorts them with their class's `<`.

local Score = require("rules").Score

function turn()
  local scores = {}
  for i = 1, 8000 do scores[i] = Score(i * 7919 % 8000) end
  table.sort(scores)
  return scores[1235].points
end
