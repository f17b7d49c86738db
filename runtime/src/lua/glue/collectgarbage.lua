-- A `collectgarbage` that repeats while freed objects release others that Rust held for them.
local globals, has_unrooted, free_the_rest = ...
local collectgarbage = globals.collectgarbage

return function(option, ...)
  if option ~= nil and option ~= "collect" then return collectgarbage(option, ...) end
  has_unrooted()
  for _ = 1, 3 do
    local result = collectgarbage()
    if not has_unrooted() then return result end
  end
  free_the_rest()
  return collectgarbage()
end
