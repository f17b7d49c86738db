local spawn = require("bevy").spawn

function on_update()
  local transform = me.transform
  for _ = 1, transform.translation.y do spawn(transform) end
end
