local x = require "extras"

-- case: renamed
eq(x.shout(x.Label { text = "a" }), "A"); eq(x.length(x.Span(2, 5)), 3)
fails(function() x.Label { raw_text = "a" } end, "raw_text")

-- case: deprecated
eq(x.yell("a") .. x.yell("b"), "AB")

-- case: reserved_fields
local v = x.Words(1, 2, 3, 4, 5, 6, 7)
eq({ v.end_, v.from, v.None, v.type, v.self, v.match, v.new }, { 1, 2, 3, 4, 5, 6, 7 })
eq(x.Words { end_ = 1 }.end_, 1)

-- case: reserved_methods
local v = x.Awkward()
eq({ v:end_(), v:from(), v:None(), v:type(), v:self(), v:match(), v:new(), v:init_() }, { "end", "from", "None", "type", "self", "match", "new", "init" })
eq({ v:destroy(), v:clone(), v:borrow() }, { "destroy", "clone", "borrow" })

-- case: reserved_parameters
eq(x.digits(1, 2, 3, 4, 5, 6, 7), 1234567)

-- case: reserved_enum_values
local v = x.Word
eq({ v.None, v.end_, v.type, v.self, v.match, v.new, v.from }, { v(0), v(1), v(2), v(3), v(4), v(5), v(6) })

-- case: names_that_differ_in_case
local v = x.Casing(1, 2, 3)
eq({ v.fooBar, v.foo_bar, v.FooBar }, { 1, 2, 3 })
