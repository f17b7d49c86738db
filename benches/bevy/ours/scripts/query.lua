local bevy = require "bevy"

function on_update()
  for _, entity in ipairs(bevy.query("Transform")) do
    local translation = entity.transform.translation
    translation.x = translation.x + 1
  end
end
