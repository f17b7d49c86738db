-- Makes a native class's metatable look for `name` in the subclass of each instance.
local meta, name, is_binary, find, lacks = ...
meta["native " .. name] = meta[name]

meta[name] = function(left, ...)
  local own, native = find(left, name)
  -- Every value has a native `==`, so a script's `__eq` on the right operand must win over it.
  if is_binary and not own and (not native or name == "__eq") then
    local other, other_native = find(..., name)
    own, native = other, native or other_native
  end
  local handler = own or native
  if handler then return handler(left, ...) end
  lacks(left, name)
end
