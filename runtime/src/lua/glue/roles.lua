-- Gives a metatable the metamethods that call the methods of these names, or their overrides.
local meta, length, call, close = ...

if length then
  function meta.__len(self) return self[length](self) end
end
if call then
  function meta.__call(self, ...) return self[call](self, ...) end
end
if close then
  function meta.__close(self) return self[close](self) end
end
