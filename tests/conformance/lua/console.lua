local inspect = yaga.inspect

-- case: plain_values
eq(inspect(nil), "nil"); eq(inspect(true), "true"); eq(inspect(2.0), "2.0"); eq(inspect("a\n"), '"a\\n"')
eq(inspect({ b = { 1, 2 }, a = inspect }), '{"a": <function>, "b": [1, 2]}')
-- Metamethods do not run, and what they hide stays hidden.
eq(inspect(setmetatable({ a = 1 }, { __index = { secret = 2 }, __pairs = error, __metatable = false })), '{"a": 1}')

-- case: native_values
eq(inspect({ Vec2(1, 2), Team.Red }), "[Vec2(x=1.0, y=2.0), Team.Red]")
e.path:push(Vec2(3, 4))
eq(inspect(e.path), "[Vec2(x=3.0, y=4.0)]")
has(inspect(Orc(7)), "Orc(", "hp=10", 'sprite="orc"', "rage=7")
has(inspect(Entity), "Entity")

-- case: cycles
e.friends = { e }
has(inspect(e), "friends=[Entity<cycle>]")
local list = {}; list[1] = list
eq(inspect(list), "[<cycle>]")

-- case: large_values_are_cut
local long, deep = {}, {}
for i = 1, 150 do long[i] = i end
has(inspect(long), "100,", "... 50 more")
for _ = 1, 20 do deep = { deep } end
eq(inspect(deep), "[[[[[[[[...]]]]]]]]")

-- case: traceback
local function inner() local text = yaga.traceback(); return text end
local function outer() local text = inner(); return text end
has(outer(), "<string>:", "inner", "outer")
