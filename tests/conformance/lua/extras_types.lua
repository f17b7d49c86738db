local x = require "extras"
local Point, Color, store = x.Point, x.Color, x.Store()

-- case: constants
eq({ x.GREETING, x.RATIO, x.INITIAL, x.FAVOURITE, Color.Blue.value }, { "olé", 0.25, "y", Color.Green, 6 })

-- case: nested_and_reopened_modules
eq(x.geometry.widen(x.geometry.Size(2), Point(3)), 5); eq(x.geometry.deep.DEPTH, 2)

-- case: nested_types_and_statics
store.mode = x.Store.Mode.Shut
eq({ store.mode.name, x.Store.Shelf(2).level, x.Store.SHELVES, Point.diagonal(2) }, { "Shut", 2, 3, Point(2, 2) })

-- case: typedef
eq(x.Position(1, 2), Point(1, 2))
eq(x.transpose { { 1, 2 }, { 3, 4 } }, { { 1, 3 }, { 2, 4 } })

-- case: struct_inheritance
local p = x.Point3(1, 2)
eq({ p.x, p.y, p.z }, { 1, 2, 7 }); eq(x.Point3 { x = 1, z = 3 }, x.Point3(1, 0, 3))

-- case: union
local reply = x.Reply.text("hi")
eq({ reply.kind, reply.text, x.Reply.point(Point(1, 2)).point.y }, { "text", "hi", 2 })
fails(function() return reply.number end, "number")
fails(function() x.Reply.point(Point()).point.x = 1 end, "read-only")

-- case: bitset
local stamp = x.Stamp(7, -8)
eq({ stamp.day, stamp.offset }, { 7, -8 })
fails(function() stamp.day = 8 end, "8", "0 to 7")
fails(function() x.Stamp(0, 8) end, "8", "-8 to 7")

-- case: bounds
local limits = x.Limits("abcd", { 1, 2 }, { a = 1 })
fails(function() limits.code = "abcde" end, "code", "at most 4")
fails(function() limits.pair = { 1, 2, 3 } end, "pair", "at most 2")
fails(function() limits.pair:push(3) end, "at most 2")
fails(function() limits.single.b = 2 end, "at most 1")
fails(x.overlong, "at most 4")
limits.single.a = 2; eq({ limits.code, limits.pair, limits.single }, { "abcd", { 1, 2 }, { a = 2 } })

-- case: scalar_fields
local limits = x.Limits(); eq(limits.letter, "a")
limits.letter = "é"; limits.data = "\0\255"; limits.id = -1; limits.flag = true
eq({ limits.letter, limits.data, limits.id, limits.flag }, { "é", "\0\255", -1, true })
fails(function() limits.letter = "ab" end, "one character")
fails(function() limits.flag = 1 end, "expected bool")

-- case: optional_values
eq(store.spot, nil); eq(store.limit, nil)
store.spot = Point(1, 2); store.spot.x = 5; store.limit = 0
local old = store.spot
eq({ store.spot, store.limit }, { Point(5, 2), 0 })
store.spot = nil; eq(old.x, 5); eq(store.spot, nil)

-- case: default_arguments
eq({ x.describe(), x.describe(Point(4)), x.describe(nil, Color.Red) }, { "-1 Blue", "4 Blue", "-1 Red" })

-- case: recursive_struct
local node = x.Node { value = 1, next = { value = 2 }, children = { { value = 3 } } }
node.next.next = x.Node(4); node.children[1].children:push(node)
eq(x.total(node), 20)

-- case: recursive_struct_nested_too_deeply
local loop = {}; loop.next = loop
fails(function() x.total(loop) end, "deep")
local node = x.Node()
fails(function() for _ = 1, 100000 do node = x.Node(0, node) end end, "deep")
fails(function() local last = x.Node(); for _ = 1, 100000 do last.next = {}; last = last.next end end, "deep")

-- case: nested_sequences
store.grid = { { 1 }, { 2, 3 } }
local row = store.grid[2]
store.grid:insert(1, {}); row[1] = 9; store.grid[1]:push(4); store.table[2][1] = 5
eq(store.grid, { { 4 }, { 1 }, { 9, 3 } }); eq(store.table, { { 0, 0 }, { 5, 0 } })
fails(function() store.table[1][1] = 40000 end, "40000", "32767")
fails(function() store.grid = { {}, { 1, "x" } } end, "grid[2][2]")

-- case: maps
store.by_id[7] = Point(1, 2); store.by_id[7].x = 5; store.by_id[-1] = { y = 3 }
store.by_color[Color.Green] = {}; store.by_color[Color.Green]:push("leaf")
eq(store.by_id, { [7] = Point(5, 2), [-1] = Point(0, 3) }); eq(store.by_color, { [Color.Green] = { "leaf" } })
fails(function() store.by_id.seven = Point() end, "int32_t")

-- case: map_value_views
store.by_id[1] = Point(1); store.by_id[2] = Point(2)
local one, two = store.by_id[1], store.by_id[2]
for key = 3, 50 do store.by_id[key] = Point() end
one.y = 9; eq(store.by_id[1].y, 9)
store.by_id[1] = Point(7); store.by_id[2] = nil; eq({ one, two }, { Point(1, 9), Point(2) })

-- case: readonly_at_any_depth
fails(function() store.origin.x = 1 end, "read-only")
fails(function() store.corner.x = 1 end, "read-only")
fails(function() store.trees.oak.children[1].value = 1 end, "read-only")
fails(function() store.trees.oak = nil end, "read-only")
local origin = yaga.copy(store.origin); origin.x = 1; eq(store.trees.oak.children[1].value, 0)

-- case: computed_field_writes_back
store.centre.x = 3; eq({ store.centre.x, store.writes }, { 3, 1 })
local centre = store.centre
centre.y = 4; eq({ store.centre, store.writes }, { Point(3, 4), 2 })
store.evens:push(2); fails(function() store.evens:push(3) end, "3 is odd")
eq(store.evens, { 2 })

-- case: object
local value = {}
store.held = value; assert(rawequal(store.held, value))
store.held = nil; eq(store.held, nil)
e.count = 1; function e:report(text) return text .. self.count end
eq(x.poke(e), "hi2"); eq(x.poke { count = 4, report = e.report }, "hi5")

-- case: cycle_through_object_and_any
do local a, b = x.Store(), x.Store(); a.held = { a, Orc(1) }; b.note = { b, Orc(1) } end
has(holders(yaga.collect().freed), "held", "note"); eq(live(), 1)

-- case: inout
local point, history = Point(3, 4), { 1 }
eq({ x.grow(point, history) }, { 2, Point(6, 8), { 1, 3 } })
eq({ point, history }, { Point(3, 4), { 1 } })

-- case: iterator_of_structs
local seen = {}
for point in x.diagonals(2) do seen[#seen + 1] = point end
eq(seen, { Point(1, 1), Point(2, 2) })

-- case: callback_results
eq(x.twice(function(n) return n * 3 end, 2), 18)
eq(x.join(function(n) return n // 10, n % 10 end, 42), 402)
fails(function() x.twice(function() return "x" end, 2) end, "Transform", "expected int32_t")
fails(function() x.join(function() return 1 end, 2) end, "Split")

-- case: callback_from_rust
local add = x.adder(5)
eq({ add(1), x.twice(add, 1) }, { 6, 11 })
fails(function() add("x") end, "expected int32_t")

-- case: several_exceptions
local locked, missing = fails(function() x.open("safe") end), fails(function() x.open("box") end)
assert(yaga.is_a(locked, x.Locked) and yaga.is_a(missing, x.Missing) and not yaga.is_a(locked, x.Missing))
eq({ locked.tries, missing.key, x.open("door") }, { 3, "box", 1 })

-- case: interface_inheritance_and_attributes
local Sundial = x.Clock:extend("Sundial")
function Sundial:init() self.name, self.count = "sundial", 0 end
function Sundial:step(by) self.count = self.count + by * 2; return self.count end
function Sundial:split() return self.count // 60, self.count % 60 end
local dial = Sundial()
eq({ x.wind(dial), x.step_once(dial) }, { "sundial 70 1:10", 72 }); assert(yaga.is_a(dial, x.Named))
local counter = x.counter()
counter.count = 4; eq(counter:step(1), 5)
fails(function() x.wind(counter) end, "expected Clock")

-- case: class_that_implements_an_interface
local watch = x.Watch()
eq({ x.wind(watch), x.step_once(watch), watch.count }, { "watch 65 1:5", 66, 66 }); assert(yaga.is_a(watch, x.Counter))
fails(function() watch.name = "x" end, "read-only")
local Fast = x.Watch:extend("Fast")
function Fast:step(by) return x.Watch.step(self, by * 10) end
eq(x.wind(Fast()), "watch 110 1:50")

-- case: class_without_a_constructor
eq(x.token(3).id, 3)
fails(function() x.Token() end, "Token", "no constructor")

-- case: operator_overloads
local cash = x.Money(150)
eq({ (cash + cash).cents, (cash + "tip").memo, (cash * 2).cents, (cash % 100).cents }, { 300, "tip", 300, 50 })
fails(function() return cash + true end, "Money", "operator+")
fails(function() return cash - cash end, "Money")

-- case: comparisons
local a, b = x.Money(1, "a"), x.Money(2)
assert(a == x.Money(1, "other") and a ~= b and a ~= Point())
assert(a < b and a <= b and b > a and b >= a and a <= a and not (b < a))

-- case: index_operator
local route = x.Route { Point(1), Point(2) }
eq(route[1], Point(2))
fails(function() route[1].x = 5 end, "read-only")

-- case: index_operator_panics
fails(function() return x.Route({})[2] end, "panicked", "out of bounds")

-- case: display
eq({ tostring(x.Money(150)), tostring(x.Route { Point() }) }, { "$1.50", "route of 1" })

-- case: parts_of_an_any_field_are_views
local store = x.Store()
store.note = { at = { x = 1 }, list = {} }
store.note.at.x = 7; table.insert(store.note.list, 3); eq(store.note, { at = { x = 7 }, list = { 3 } })
store.note = {}; eq(store.note.missing, nil)
local note = store.note; note.key = {}; note.key.deep = 2; eq(store.note, { key = { deep = 2 } })

-- case: an_iterator_with_a_gap
local all = {}
for at, item in pairs(x.with_gap()) do all[at] = item or "none" end
eq(all, { 1, "none", 3 })
fails(function() for _ in x.with_gap() do end end, "nil", "pairs")

-- case: cycle_through_a_struct_of_the_scripts
local forms = require "forms"
do local store = x.Store(); store.style = forms.Style { owner = store }; store.guest = Entity("elf") end
yaga.collect(); eq(live(), 1)
local style = forms.Style { owner = x.Store() }
style.owner.style, style.owner.guest = style, Entity("elf")
yaga.collect(); eq(style.owner.guest.sprite, "elf")
