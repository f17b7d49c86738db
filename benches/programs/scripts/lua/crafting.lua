-- Gathers materials, and crafts items by recipes that arrive as maps.

local rules = require "rules"

local materials, goods = { "wood", "iron", "cloth" }, { "axe", "shield", "tent", "cauldron" }

local function craft(bag, item)
  local recipe = rules.recipe(item)
  for part, count in pairs(recipe) do
    if bag:count(part) < count then return end
  end
  for part, count in pairs(recipe) do bag:add(part, -count) end
  bag:add("fine " .. item, 1)
end

function turn()
  local bag = rules.Inventory()
  for i = 0, 4999 do
    bag:add(materials[i % 3 + 1], 5)
    craft(bag, goods[i % 4 + 1])
  end
  return bag:count("fine axe") + bag:count("fine tent")
end
