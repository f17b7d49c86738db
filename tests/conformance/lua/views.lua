local function three() e.path = { Vec2(1), Vec2(2), Vec2(3) } end

-- case: struct_writes
e.pos.x = 3; e.pos:scale(2)
local p = e.pos; p.y = 4
eq(e.pos, Vec2(6, 4))

-- case: container_writes
e.path:push(Vec2(1, 2)); e.bag:push(Item("axe")); e.bag[1].tags:push("x")
e.stats["str"] = 5; e.tint[2] = 0.5
eq(e.bag[1].tags, { "x" }); eq(e.stats, { str = 5 }); eq(e.tint, { 0, 0.5, 0, 0 })
e:advance(); eq(e.pos, Vec2(1, 2))

-- case: update_in_place
three(); e.stats.str = 1
e.pos = e.pos + Vec2(1, 1); e.pos.x = e.pos.x + 1; e.path[1].x = e.path[1].x + 5; e.stats.str = e.stats.str + 1
eq({ e.pos, e.path[1].x, e.stats.str }, { Vec2(2, 1), 6, 2 })

-- case: sees_what_rust_writes
three()
local pos, path = e.pos, e.path
e:advance(); eq(pos.x, 1); eq(#path, 2)

-- case: of_a_struct_that_the_script_owns
local item = Item("axe")
local tags = item.tags
tags:push("x"); eq(item.tags, { "x" })
item = nil; collect(); eq(tags, { "x" })

-- case: element_survives_growth
three()
local p = e.path[1]
for _ = 1, 1000 do e.path:push(Vec2()) end
p.x = 9; eq(e.path[1].x, 9)

-- case: element_follows_inserts_and_removals
three()
local p = e.path[2]
e.path:insert(1, Vec2(0)); p.x = 8; eq(xs(e.path), { 0, 1, 8, 3 })
e.path:remove(1); e.path:remove(1); p.x = 9; eq(xs(e.path), { 9, 3 })

-- case: stale_after_rust_changes_the_length
three()
local p = e.path[2]
e:advance()
fails(function() return p.x end, "changed")
fails(function() p.x = 1 end, "changed")
fails(function() e.pos = p end, "changed")
eq(xs(e.path), { 2, 3 })

-- case: overwritten_field_keeps_the_old_value
e.pos.x = 1; three(); e.stats.str = 1
local pos, path, first, stats = e.pos, e.path, e.path[1], e.stats
e.pos = Vec2(9, 9); e.path = {}; e.stats = {}
eq({ pos.x, xs(path), first.x, stats.str }, { 1, { 1, 2, 3 }, 1, 1 })
pos.x = 5; eq(e.pos.x, 9)

-- case: removed_element_keeps_its_value
three()
local a, b, c = e.path[1], e.path[2], e.path[3]
e.path[1] = Vec2(7); eq(e.path:remove(2), Vec2(2)); a.y = 1; b.y = 1
eq(e.path, { Vec2(7), Vec2(3) })
e.path:clear(); eq({ a.x, b.x, c.x }, { 1, 2, 3 })

-- case: nested_view_goes_with_its_element
e.bag = { Item("a"), Item("b") }
local tags = e.bag[2].tags
e.bag:remove(1); tags:push("x"); eq(e.bag[1].tags, { "x" })
e.bag[1] = Item("c"); tags:push("y"); eq(tags, { "x", "y" }); eq(e.bag[1].tags, {})

-- case: swap
three()
e.path[1], e.path[3] = e.path[3], e.path[1]; eq(xs(e.path), { 3, 2, 1 })
e.pos, e.path[1] = e.path[1], e.pos; eq({ e.pos.x, e.path[1].x }, { 3, 0 })

-- case: assigned_to_its_own_slot
three()
local pos, p = e.pos, e.path[1]
e.pos = pos; e.path[1] = p; e.path = e.path
pos.x = 5; p.x = 6; eq({ e.pos.x, e.path[1].x }, { 5, 6 })

-- case: assigning_copies
local v, other = Vec2(1), Entity("elf")
e.pos = v; v.x = 2; other.pos = e.pos; e.path:push(e.pos); e.pos.x = 3
eq({ v.x, other.pos.x, e.path[1].x }, { 2, 1, 1 })

-- case: copy
three()
local pos, path = yaga.copy(e.pos), yaga.copy(e.path)
pos.x = 5; path[1].x = 5
eq({ e.pos.x, e.path[1].x, #path }, { 0, 1, 3 })
fails(function() yaga.copy(e) end, "Entity")

-- case: keeps_its_owner_alive
local p = Entity("tmp", 1, 2).pos
collect(); yaga.collect(); eq(p.x, 1); eq(live(), 2)
p = nil; collect(); eq(live(), 1)

-- case: forbidden_writes
e.shape = Shape.Circle(1); w:add(e)
fails(function() e.sprite = "x" end, "sprite", "read-only")
fails(function() e.alive = false end, "alive", "read-only")
fails(function() w.entities:push(e) end, "read-only")
fails(function() w.entities[1] = e end, "read-only")
fails(function() w.entities:clear() end, "read-only")
fails(function() Vec2().z = 1 end, "Vec2", "z")
fails(function() e.pos.z = 1 end, "Vec2", "z")
fails(function() e.shape.radius = 3 end, "radius")
eq({ e.sprite, #w.entities, e.shape.radius }, { "orc", 1, 1 })

-- case: object_in_a_readonly_sequence_is_writable
w:add(e); w.entities[1].hp = 3; w.entities[1].pos.x = 4
eq({ e.hp, e.pos.x }, { 3, 4 })

-- case: failed_assignment_changes_nothing
three(); e.stats.str = 1
local p = e.path[1]
fails(function() e.path = { Vec2(1, 1), "oops" } end, "path[2]", "Vec2")
fails(function() e.path[1] = { x = 5, y = "oops" } end, "y")
fails(function() e.stats = { a = 1, b = "oops" } end, "int32_t")
eq(xs(e.path), { 1, 2, 3 }); eq(e.stats, { str = 1 })
p.x = 9; eq(e.path[1].x, 9)

-- case: out_of_range
eq(e.path[5], nil); eq(e.path[0], nil)
fails(function() e.path[5] = Vec2() end, "5")
fails(function() e.path:insert(3, Vec2()) end, "3")

-- case: array_keeps_its_length
fails(function() e.tint = { 1, 2 } end, "4", "2")
fails(function() e.tint:push(1) end, "")
fails(function() e.tint[5] = 1 end, "")
fails(function() e.tint:clear() end, "")
e.tint = { 1, 2, 3, 4 }; eq(game.sum(e.tint), 10)

-- case: sequence_idioms
e.path[#e.path + 1] = Vec2(3); table.insert(e.path, Vec2(1)); table.insert(e.path, 1, Vec2(2))
eq(xs(e.path), { 2, 3, 1 })
eq(table.remove(e.path, 1).x, 2); eq(xs(e.path), { 3, 1 })
eq(table.remove(e.path).x, 1); eq(select("#", table.unpack(e.path)), 1)
for i, p in pairs(e.path) do p.y = i end
eq(e.path[1].y, 1)

-- case: a_refused_library_call_moves_nothing
for x = 1, 3 do e.path:push(Vec2(x)) end
for at = 1, 4 do
  fails(function() table.insert(e.path, at, "bad") end, "expected Vec2")
  eq(xs(e.path), { 1, 2, 3 })
end
fails(function() table.insert(e.path, "2", nil) end, "expected Vec2")
fails(function() table.move({ "bad" }, 1, 1, 1, e.path) end, "expected Vec2")
eq(xs(e.path), { 1, 2, 3 })
e.tint = { 1, 2, 3, 4 }
for _, call in ipairs { {}, { 1 }, { 2.0 }, { 3, "extra" }, { 4 }, { n = 1 } } do
  fails(function() table.remove(e.tint, table.unpack(call, 1, call.n)) end, "nil")
  fails(function() table.insert(e.tint, 1, 5) end, "fixed length")
  eq({ table.unpack(e.tint) }, { 1, 2, 3, 4 })
end

-- case: sort
for _, x in ipairs { 3, 1, 5, 2, 4 } do e.path:push(Vec2(x)) end
table.sort(e.path, function(a, b) return a.x < b.x end)
eq(xs(e.path), { 1, 2, 3, 4, 5 })

-- case: loop_writes_through
three()
for _, p in ipairs(e.path) do p.x = p.x * 2 end
eq(xs(e.path), { 2, 4, 6 })

-- case: cleared_during_a_loop
three()
local seen = 0
for _ in ipairs(e.path) do seen = seen + 1; e.path:clear() end
eq(seen, 1)

-- case: map_idioms
e.stats = { b = 2, a = 1, c = 3 }; e.stats.c = nil
local seen = ""
for key, value in pairs(e.stats) do seen = seen .. key .. value end
eq(seen, "a1b2"); eq(e.stats.c, nil)
for key in pairs(e.stats) do e.stats[key] = nil end
eq(e.stats, {})

-- case: map_keys_named_like_methods
for _, key in ipairs { "clear", "keys", "len", "remove" } do
  e.stats[key] = 1; eq(e.stats[key], 1)
end

-- case: object_passed_to_a_function
local function cure(who) who:heal(5); who.pos.x = 2 end
cure(e); eq({ e.hp, e.pos.x }, { 15, 2 })

-- case: error_names_the_whole_place
e.bag = { Item("a"), Item("b") }
fails(function() e.bag[2].tags:push(3) end, "Entity.bag[2].tags[1]", "expected string")

-- case: field_of_a_base_class
local m = MovableEntity("m", Vec2(1, 2))
local pos, vel = m.pos, m.vel
pos.x = 5; eq(m.pos.x, 5)
m.pos = vel + pos; eq({ pos, vel, m.pos }, { Vec2(5, 0), Vec2(1, 2), Vec2(6, 2) })
vel.x = 7; pos.x = 8; eq({ m.vel.x, m.pos.x }, { 7, 6 })

-- case: field_of_a_destroyed_object
local pos = e.pos
w:add(e); w:kill(e)
fails(function() return pos.x end, "destroyed")
fails(function() return pos + pos end, "destroyed")
fails(function() return e.pos end, "destroyed")

-- case: each_overwritten_value_stays_apart
local old = {}
for i = 1, 5 do old[i] = e.pos; e.pos = e.pos + Vec2(1) end
collect(); old[2].y = 9
eq(xs(old), { 0, 1, 2, 3, 4 }); eq(e.pos, Vec2(5, 0))

-- case: operand_shows_what_the_next_operand_changes
local function step(it) it.pos.x = it.pos.x + 1; return Vec2() end
local pos = e.pos
eq((e.pos + step(e)).x, 1); eq((pos + step(e)).x, 2)
