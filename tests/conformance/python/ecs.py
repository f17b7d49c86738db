import ecs

a, b = ecs.spawn_at({"x": 1, "y": 2}), ecs.spawn_at({"x": 3, "y": 4})

# case: a_function_takes_the_contexts_that_it_names
ecs.wind = {"x": 5}; a.drift()
eq(a.place.sum(), 8); eq(ecs.census().run(bonus=10), 12)

# case: ids_go_wherever_values_do
link = ecs.Link(others=[a, b], offsets={a: {"x": 1}})
eq(link.target, None); link.target = b
link.target.place.y = 9; link.offsets[a].x = 2; link.offsets[b] = {"x": 7}
eq(link.others[1], b); eq(ecs.echo([a]), [a])
eq(b.place.y, 9); eq(link.offsets[a].x, 2); eq(link.offsets[b].x, 7); eq(ecs.all(), [a, b])
eq(ecs.heights()[b], 9); eq(copy.copy(link), link)
with fails(TypeError, "expected Entity"): link.target = {}
with fails(TypeError, "expected Entity, got Sound"): link.target = ecs.Sound.load(0)

# case: an_id_hides_its_fields
sound = ecs.Sound.load(3)
eq(sound, ecs.Sound.load(3)); assert sound != ecs.Sound.load(4); eq(str(sound), "3")
with fails(AttributeError, "slot"): print(sound.slot)
with fails(TypeError, "scripts cannot make one"): ecs.Sound(3)
eq(ecs.Link(plays={sound: 2}).plays[ecs.Sound.load(3)], 2)

# case: a_callback_cannot_use_a_context_that_its_caller_holds
def higher(x, y): return x if x.place.y > y.place.y else y
with fails("Entity.place", "World", "already borrowed"): ecs.pick_holding(higher, a, b)
eq(ecs.pick_holding(lambda x, _: x, a, b), a)
eq(ecs.pick_place(higher, a, b).x, 3)

# case: a_panic_frees_the_context
with fails("panicked", "boom"): ecs.explode()
eq(ecs.population, 2)

# case: a_variable_has_views
ecs.wind.x = 3
old = ecs.wind
ecs.wind = {"y": 1}
eq(old.x, 3); eq(ecs.wind, ecs.Point(0, 1)); eq(ecs.last_wind.x, 3)
with fails(AttributeError, "ecs.last_wind is read-only"): ecs.last_wind.x = 1
with fails(TypeError, "ecs.wind", "expected Point"): ecs.wind = "north"
