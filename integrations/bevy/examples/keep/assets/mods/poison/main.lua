-- Poisons each raider that is hit. The poison is a component of the mod's own.
local bevy = require "bevy"

bevy.define("Poison", { seconds = 2 })

---@param damage bevy.Damage
function on_damage(damage)
  if damage.amount >= 1 and damage.target:has("Raider") then damage.target:insert_custom("Poison") end
end

function on_update(seconds)
  for _, victim in ipairs(bevy.query("Poison")) do
    local poison = victim.custom.Poison
    poison.seconds = poison.seconds - seconds
    bevy.send(bevy.Damage(victim, 5 * seconds))
    if poison.seconds <= 0 then victim:remove("Poison") end
  end
end
