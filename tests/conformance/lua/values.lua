-- case: struct_construction
local function parts(r) return { r.x, r.y, r.width, r.height } end
eq(parts(Rect()), { 0, 0, 0, 0 })
eq(parts(Rect(1, 2)), { 1, 2, 0, 0 })
eq(parts(Rect { width = 3 }), { 0, 0, 3, 0 })
eq(Item("axe").count, 1); eq(Item { name = "axe" }.count, 1)
fails(function() Rect(1, 2, 3, 4, 5) end, "Rect(", "5")

-- case: struct_equality_and_text
assert(Vec2(1, 2) == Vec2(1, 2) and Vec2(1, 2) ~= Vec2(1, 3) and Vec2() ~= Rect())
assert(e.pos == Vec2() and Item("a", 1, { "x" }) ~= Item("a"))
has(Vec2(1, 2), "Vec2", "x=1"); has(e, "Entity"); has(Team.Red, "Red")

-- case: entity_defaults
eq({ e.sprite, e.hp, e.age, e.alive, e.team, e.layers.value, e.shape.kind }, { "orc", 10, 0, true, Team.Neutral, 0, "Point" })
eq(e.tint, { 0, 0, 0, 0 }); eq(e.target, nil); eq(game.MAX_HP, 100)
eq(Entity("a", 3).pos, Vec2(3, 0))
e:heal(); eq(e.hp, 11)
e:heal(500); eq(e.hp, 100)

-- case: integer_range
fails(function() game.subber(1 << 31, 0) end, "subber", "2147483648", "2147483647")
fails(function() game.subber(1e30, 0) end, "out of range")
fails(function() Item("a", 256) end, "256", "0 to 255")
fails(function() Item("a", -1) end, "-1", "0 to 255")
eq(game.subber(-(1 << 31), 0), -(1 << 31))

-- case: integer_range_everywhere
fails(function() e.hp = 1 << 31 end, "hp", "2147483648"); eq(e.hp, 10)
fails(function() e.stats.str = 1 << 31 end, "2147483648"); eq(e.stats, {})
fails(function() e.bag = { { count = 256 } } end, "bag[1].count", "256")
w:add(entity_with { armor = function() return 256 end })
fails(function() w:total_armor() end, "armor", "256", "0 to 255")

-- case: integer_strictness
eq(game.subber(10 / 2, 1), 4); eq(math.type(game.subber(5.0, 1)), "integer")
for _, bad in ipairs { 2.5, 0 / 0, 1 / 0, "5", true, {} } do
  fails(function() game.subber(bad, 1) end, "subber", "int32_t")
end

-- case: integer_strictness_everywhere
for _, bad in ipairs { 2.5, "5", true } do
  fails(function() e.hp = bad end, "hp", "int32_t")
  fails(function() e.stats.str = bad end, "int32_t")
  fails(function() Rect(bad) end, "int32_t")
  w:clear(); w:add(entity_with { armor = function() return bad end })
  fails(function() w:total_armor() end, "armor", "uint8_t")
end
e.hp = 5.0; e.stats.str = 6.0; eq(e.hp + e.stats.str, 11)
w:clear(); w:add(entity_with { armor = function() return 7.0 end }); eq(w:total_armor(), 7)

-- case: nothing_else_is_coerced
fails(function() Entity(5) end, "sprite", "expected string")
fails(function() Vec2("1") end, "expected float")
fails(function() e.tint[1] = true end, "expected float")
fails(function() e.pos = Rect() end, "expected Vec2", "Rect")
fails(function() w:add(w) end, "expected Entity", "World")
fails(function() w:add(nil) end, "Entity")
fails(function() game.sum("12") end, "values", "sequence")

-- case: argument_count
fails(function() game.subber(1) end, "subber(int32_t a, int32_t b)")
fails(function() game.subber(1, 2, 3) end, "subber(int32_t a, int32_t b)")
fails(function() e:heal(1, 2) end, "heal(int32_t amount = 1)")
fails(function() Entity() end, "string sprite")

-- case: integer_as_float
local v = Vec2(1, 2.5); v.x = 3
eq(v * 2, Vec2(6, 5))
e.tint[1] = 1; e:update(2); eq(e.tint[1] + e.age, 3)
eq(game.sum { 1, 2.5 }, 3.5); eq(Vec2(16777217).x, 16777216)

-- case: uint64_keeps_its_bits
for _, id in ipairs { -1, 0, math.mininteger, math.maxinteger } do eq(game.echo_id(id), id) end

-- case: bytes
eq(game.reverse("\x00\xFF\x80"), "\x80\xFF\x00"); eq(game.reverse(""), "")

-- case: strings
eq(Item("é\0日本").name, "é\0日本")

-- case: string_that_is_not_utf8
local bad = "\x00\xFF\x80"
fails(function() Item(bad) end, "UTF-8")
fails(function() Entity(bad) end, "UTF-8")
fails(function() e.stats[bad] = 1 end, "UTF-8")
w:add(entity_with { draw = function() return bad end })
fails(function() w:draw_all() end, "UTF-8")

-- case: table_as_struct
eq(yagagraphics.bounds { { x = 1, width = 2 }, Rect(4, 0, 1, 5) }, Rect(1, 0, 4, 5))
eq(yagagraphics.bounds {}, Rect())
e.pos = { y = 2 }; eq(e.pos, Vec2(0, 2))
e.bag:push { name = "axe" }; eq(e.bag[1].count, 1)

-- case: unknown_key
fails(function() yagagraphics.bounds { { x = 1, widht = 2 } } end, "widht", "did you mean `width`")
fails(function() Rect { widht = 2 } end, "did you mean `width`")
fails(function() e.bag:push { nmae = "axe" } end, "did you mean `name`")
fails(function() return Rect().widht end, "did you mean `width`")

-- case: error_names_the_place
fails(function() yagagraphics.bounds { {}, {}, { width = "x" } } end, "bounds: rects[3].width: expected int32_t, got string")
fails(function() e.bag = { { tags = { "a", 1 } } } end, "bag[1].tags[2]", "expected string")
fails(function() e.stats = { str = "x" } end, "stats", "str", "expected int32_t")

-- case: table_with_holes
fails(function() game.sum { 1, nil, 3 } end, "values")
fails(function() game.sum { 1, 2, x = 3 } end, "values")
fails(function() e.path = { [2] = Vec2() } end, "path")

-- case: enums
e.team = Team.Red
assert(e.team == Team.Red and e.team ~= Team.Blue and Team.Red < Team.Blue)
eq({ e.team.name, e.team.value }, { "Red", 1 })
eq(Team(2), Team.Blue); eq(Team(), Team.Neutral)

-- case: enum_as_key
e.team = Team.Red; e.layers = Layers.Air | Layers.Water
local names = { [Team.Red] = "red", [Layers.Water | Layers.Air] = "both" }
eq(names[e.team], "red"); eq(names[e.layers], "both")

-- case: enum_errors
fails(function() e.team = 7 end, "Team")
fails(function() e.team = "Red" end, "Team")
fails(function() e.team = Layers.Air end, "Team", "Layers")
fails(function() Team(7) end, "7", "Team")
eq(e.team, Team.Neutral)

-- case: flags
e.layers = Layers.Ground | Layers.Water
assert(e.layers:contains(Layers.Water) and not e.layers:contains(Layers.Air))
eq(e.layers & Layers.Water, Layers.Water); eq(e.layers ~ Layers.Water, Layers.Ground)
eq(e.layers.value, 5); eq(Layers(5), e.layers); eq(Layers().value, 0)
fails(function() Layers(8) end, "8", "Layers")

-- case: enum_with_data
e.shape = Shape.Circle(2)
eq({ e.shape.kind, e.shape.radius }, { "Circle", 2 }); eq(e.shape, Shape.Circle(2))
eq(game.area(Shape.Box(2, 3)), 6); eq(game.area(Shape.Point), 0); eq(game.area(Shape.Point()), 0)
fails(function() return e.shape.width end, "width")

-- case: operators
local a, b = Vec2(3, 4), Vec2(1, 2)
eq({ a + b, a - b, a * 2, a / 2, -a }, { Vec2(4, 6), Vec2(2, 2), Vec2(6, 8), Vec2(1.5, 2), Vec2(-3, -4) })
e.pos = a; eq(e.pos + e.pos, Vec2(6, 8)); eq(e.pos:length(), 5)
fails(function() return a * b end, "Vec2")

-- case: native_value_on_the_right
local v = Vec2(3, 4)
fails(function() return 2 / v end, "Vec2", "on the left")
fails(function() return 1 < v end, "Vec2")
eq(1 ~= v, true)

-- case: type_in_place_of_a_value
fails(function() w:add(Orc) end, "expected Entity", "type Orc")
fails(function() Entity:update(1) end, "the type Entity", "`Entity.update(self, ...)`")

-- case: optional
e.target = Entity("elf"); eq(e.target.sprite, "elf")
e.target = nil; eq(e.target, nil); eq(w:find("nobody"), nil)

-- case: iterator
local seen = {}
for n in game.countdown(3) do seen[#seen + 1] = n end
eq(seen, { 3, 2, 1 })
for n in game.countdown(2000000000) do eq(n, 2000000000); break end

-- case: out_parameters
eq({ game.divide(7, 2) }, { 3, 1 }); eq({ game.divide(-7, 2) }, { -3, -1 })

-- case: any
for _, value in ipairs { true, 3, 2.5, "text", { 1, { 2 } }, { a = { b = 1 } }, Vec2(1, 2), Team.Red, e } do
  eq(game.echo(value), value)
end
eq(game.echo(nil), nil)
local list = { 1 }; assert(not rawequal(game.echo(list), list))
fails(function() game.echo(print) end, "echo")

-- case: value_nested_too_deeply
local deep, loop = {}, {}
for _ = 1, 5000 do deep = { deep } end
loop.self = loop
fails(function() game.echo(deep) end, "deep")
fails(function() game.echo(loop) end, "deep")

-- case: results_are_plain
w:add(e)
local drawn = w:draw_all()
eq(type(drawn), "table"); eq(getmetatable(drawn), nil); eq(drawn, { "orc" })

-- case: method_called_with_a_dot
fails(function() e.heal(1) end, "heal", ":heal(")
fails(function() e.pos.scale(2) end, ":scale(")
fails(function() w.add(e) end, ":add(")

-- case: extreme_numbers
local min, max = -(1 << 31), (1 << 31) - 1
fails(function() game.subber(min, 1) end, "overflow")
fails(function() game.divide(min, -1) end, "overflow")
fails(function() yagagraphics.bounds { Rect(min), Rect(max, 0, max) } end, "fit")
e:take_damage(min); eq(e.hp, max)
e:absorb(Entity("elf")); e:heal(max); eq(e.hp, 100)
