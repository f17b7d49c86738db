local ecs = require "ecs"
local a, b = ecs.spawn_at { x = 1, y = 2 }, ecs.spawn_at { x = 3, y = 4 }

-- case: a_function_takes_the_contexts_that_it_names
ecs.wind = { x = 5 }; a:drift()
eq(a.place:sum(), 8); eq(ecs.census():run(10), 12)

-- case: ids_go_wherever_values_do
local link = ecs.Link { others = { a, b }, offsets = { [a] = { x = 1 } } }
eq(link.target, nil); link.target = b
link.target.place.y = 9; link.offsets[a].x = 2; link.offsets[b] = { x = 7 }
assert(rawequal(link.others[2], b) and rawequal(ecs.echo({ a })[1], a))
eq(b.place.y, 9); eq(link.offsets[a].x, 2); eq(link.offsets[b].x, 7); eq(ecs.all(), { a, b })
eq(ecs.heights()[b], 9); eq(yaga.copy(link), link)
fails(function() link.target = {} end, "expected Entity")
fails(function() link.target = ecs.Sound.load(0) end, "expected Entity, got Sound")

-- case: an_id_hides_its_fields
local sound = ecs.Sound.load(3)
eq(sound, ecs.Sound.load(3)); assert(sound ~= ecs.Sound.load(4)); eq(tostring(sound), "3")
fails(function() return sound.slot end, "no member `slot`")
fails(function() ecs.Sound(3) end, "scripts cannot make one")
eq(ecs.Link { plays = { [sound] = 2 } }.plays[ecs.Sound.load(3)], 2)

-- case: a_callback_cannot_use_a_context_that_its_caller_holds
local function higher(x, y) return x.place.y > y.place.y and x or y end
fails(function() ecs.pick_holding(higher, a, b) end, "Entity.place", "World", "already borrowed")
eq(ecs.pick_holding(function(x) return x end, a, b), a)
eq(ecs.pick_place(higher, a, b).x, 3)

-- case: a_panic_frees_the_context
fails(ecs.explode, "panicked", "boom"); eq(ecs.population, 2)

-- case: a_variable_has_views
ecs.wind.x = 3
local old = ecs.wind
ecs.wind = { y = 1 }
eq(old.x, 3); eq(ecs.wind, ecs.Point(0, 1)); eq(ecs.last_wind.x, 3)
fails(function() ecs.last_wind.x = 1 end, "ecs.last_wind is read-only")
fails(function() ecs.wind = "north" end, "ecs.wind", "expected Point")
