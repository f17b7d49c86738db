-- What people write for the language's own tables must work on bound objects, or fail.

-- case: held_elements_follow_a_reordering
e.bag = { { name = "sword" }, { name = "axe" }, { name = "bow" } }
local sword = e.bag[1]
table.sort(e.bag, function(a, b) return a.name < b.name end); sword.count = 2; eq(e.bag[3].count, 2)
table.insert(e.bag, 1, { name = "cap" }); sword.count = 3; eq(e.bag[4].count, 3)
table.remove(e.bag, 2); sword.count = 4; eq(e.bag[3].count, 4)

-- case: held_elements_follow_a_filter
e.path = { Vec2(1), Vec2(2), Vec2(3) }
for _, point in ipairs(e.path) do
  if point.x == 1 then e.path = { e.path[3], e.path[2] } end
  point.x = point.x * 10
end
eq(xs(e.path), { 30, 20 })

-- case: one_place_is_one_value
e.path = { Vec2(1), Vec2(1) }
local seen = { [e.path[2]] = true }
collect()
eq(seen[e.path[2]], true); eq(seen[e.path[1]], nil)

-- case: a_float_does_not_overflow
fails(function() e.pos.x = 1e39 end, "float")
fails(function() game.sum { 1e39 } end, "float")
e.pos.x = math.huge; eq(e.pos.x, math.huge)

-- case: members_given_to_a_subclass
local Ghost = Entity:extend("Ghost", { draw = function() return "boo" end, fear = 3 })
w:add(Ghost("ghost")); eq(w:draw_all(), { "boo" }); eq(Ghost("ghost").fear, 3)
fails(function() Entity:extend("Troll", 5) end, "members", "table")

-- case: a_subclass_cannot_hide_a_field
fails(function() Entity:extend("Troll", { hp = 50 }) end, "hp", "native field")
fails(function() Orc.hp = 50 end, "hp", "native field")

-- case: weak_keys_last_as_long_as_their_object
local rage = setmetatable({}, { __mode = "k" })
do local elf = Entity("elf"); w:add(elf); rage[elf] = 3 end
collect(); yaga.collect(); eq(rage[w:find("elf")], 3)
w:clear(); collect(); eq(next(rage), nil)

-- case: cycles_are_freed_unasked
for _ = 1, 20000 do local world, elf = World(), Entity("elf"); world:add(elf); elf.world = world end
assert(live() < 10000, live())

-- case: tables_convert_as_lua_reads_them
e.pos = setmetatable({ y = 1 }, { __index = { x = 5 } }); eq(e.pos, Vec2(5, 1))
e.pos = setmetatable({}, { __index = function(_, key) return key == "y" and 2 or nil end }); eq(e.pos, Vec2(0, 2))
eq(game.sum(setmetatable({}, { __index = { 1, 2, 3 }, __len = function() return 2 end })), 3)
eq(game.sum(setmetatable({}, { __index = { 1, 2, 3 } })), 6)
eq(game.sum(setmetatable({ 1, 2 }, { __index = function() return 0 end })), 3)
e.stats = setmetatable({ a = 1 }, { __index = { a = 9, b = 2, method = print } }); eq(e.stats, { a = 1, b = 2 })
e.stats = setmetatable({}, { __pairs = function() return pairs { c = 3 } end }); eq(e.stats, { c = 3 })
local endless = setmetatable({}, { __index = function() return 1 end })
fails(function() game.sum(endless) end, "__len")
fails(function() e.stats = endless end, "__pairs")

-- case: operators_of_a_subclass
local first, plain = Orc(1), Entity("orc")
local Chief = Orc:extend("Chief")
function Orc.__eq(a, b) return a.rage == b.rage end
function Orc.__lt(a, b) return a.rage < b.rage end
function Orc.__add(a, b) return (tonumber(a) or a.rage) + (tonumber(b) or b.rage) end
function Orc:__tostring() return "orc " .. self.rage end
function Orc:__call(more) return self.rage + more end
function Orc:__len() return self.rage end
assert(first == Chief(1) and first ~= Orc(2) and first < Chief(2) and plain == plain and plain ~= e)
eq(first + 2, 3); eq(2 + first, 3); eq(tostring(Chief(4)), "orc 4"); eq(first(5), 6); eq(#first, 1)
has(tostring(plain), "Entity")
fails(function() return plain + 1 end, "Entity", "__add")
fails(function() Entity.__add = print end, "subclass")

-- case: fallbacks_of_a_subclass
local closed, set = 0, {}
local Ghost = Entity:extend("Ghost", {
  __index = function(_, key) return key .. "?" end,
  __newindex = function(self, key, value) set[#set + 1] = key; self[key] = value * 2 end,
  __close = function() closed = closed + 1 end,
  __gc = function(self) closed = closed + self.mood end,
})
do local ghost <close> = Ghost("ghost"); eq(ghost.mood, "mood?"); ghost.mood = 5; ghost.hp = 1; eq(ghost.mood, 10) end
eq(set, { "mood" }); eq(e.mood, nil)
collect(); eq(closed, 11)
Orc.__index = Orc; eq(Orc(1).missing, nil)
