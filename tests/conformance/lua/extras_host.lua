-- Each case sets the scene for the function of its name in tests/suite/extras.rs.
local x = require "extras"

-- case: methods_named_like_handle_operations
local Sub = x.Awkward:extend("Sub")
function Sub:destroy() return x.Awkward.destroy(self) .. "!" end
sub = Sub()

-- case: interface_handles
local Doubler = x.Counter:extend("Doubler")
function Doubler:step(by) self.count = self.count * by; return self.count end
watch, scripted = x.Watch(), Doubler()

-- case: object
store = x.Store(); store.held = { double = function(n) return n * 2 end }; store.note = { 1, "a" }

-- case: foreign_type
span = x.Span(2, 5)

-- case: script_raises
function refuse() x.twice(function() error(x.Locked(9)) end, 1) end
