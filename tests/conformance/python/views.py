def three(): e.path = [Vec2(1), Vec2(2), Vec2(3)]

# case: struct_writes
e.pos.x = 3; e.pos.scale(2)
p = e.pos; p.y = 4
eq(e.pos, Vec2(6, 4))

# case: container_writes
e.path.append(Vec2(1, 2)); e.bag.append(Item("axe")); e.bag[0].tags.append("x")
e.stats["str"] = 5; e.tint[1] = 0.5
eq(e.bag[0].tags, ["x"]); eq(e.stats, {"str": 5}); eq(e.tint, [0, 0.5, 0, 0])
e.advance(); eq(e.pos, Vec2(1, 2))

# case: update_in_place
three(); e.stats["str"] = 1
e.pos += Vec2(1, 1); e.pos.x += 1; e.path[0].x += 5; e.stats["str"] += 1
eq([e.pos, e.path[0].x, e.stats["str"]], [Vec2(2, 1), 6, 2])

# case: sees_what_rust_writes
three()
pos, path = e.pos, e.path
e.advance(); eq(pos.x, 1); eq(len(path), 2)

# case: of_a_struct_that_the_script_owns
item = Item("axe")
tags = item.tags
tags.append("x"); eq(item.tags, ["x"])
del item; collect(); eq(tags, ["x"])

# case: element_survives_growth
three()
p = e.path[0]
for _ in range(1000): e.path.append(Vec2())
p.x = 9; eq(e.path[0].x, 9)

# case: element_follows_inserts_and_removals
three()
p = e.path[1]
e.path.insert(0, Vec2(0)); p.x = 8; eq(xs(e.path), [0, 1, 8, 3])
del e.path[0]; e.path.pop(0); p.x = 9; eq(xs(e.path), [9, 3])

# case: stale_after_rust_changes_the_length
three()
p = e.path[1]
e.advance()
with fails(ReferenceError, "changed"): p.x
with fails("changed"): p.x = 1
with fails("changed"): e.pos = p
eq(xs(e.path), [2, 3])

# case: overwritten_field_keeps_the_old_value
e.pos.x = 1; three(); e.stats["str"] = 1
pos, path, first, stats = e.pos, e.path, e.path[0], e.stats
e.pos = Vec2(9, 9); e.path = []; e.stats = {}
eq([pos.x, xs(path), first.x, stats["str"]], [1, [1, 2, 3], 1, 1])
pos.x = 5; eq(e.pos.x, 9)

# case: removed_element_keeps_its_value
three()
a, b, c = e.path
e.path[0] = Vec2(7); eq(e.path.pop(1), Vec2(2)); a.y = 1; b.y = 1
eq(e.path, [Vec2(7), Vec2(3)])
e.path.clear(); eq([a.x, b.x, c.x], [1, 2, 3])

# case: nested_view_goes_with_its_element
e.bag = [Item("a"), Item("b")]
tags = e.bag[1].tags
del e.bag[0]; tags.append("x"); eq(e.bag[0].tags, ["x"])
e.bag[0] = Item("c"); tags.append("y"); eq(tags, ["x", "y"]); eq(e.bag[0].tags, [])

# case: swap
three()
e.path[0], e.path[2] = e.path[2], e.path[0]; eq(xs(e.path), [3, 2, 1])
e.pos, e.path[0] = e.path[0], e.pos; eq([e.pos.x, e.path[0].x], [3, 0])

# case: assigned_to_its_own_slot
three()
pos, p = e.pos, e.path[0]
e.pos = pos; e.path[0] = p; e.path = e.path
pos.x = 5; p.x = 6; eq([e.pos.x, e.path[0].x], [5, 6])

# case: assigning_copies
v, other = Vec2(1), Entity("elf")
e.pos = v; v.x = 2; other.pos = e.pos; e.path.append(e.pos); e.pos.x = 3
eq([v.x, other.pos.x, e.path[0].x], [2, 1, 1])

# case: copy
three()
pos, path = copy.copy(e.pos), copy.deepcopy(e.path)
pos.x = 5; path[0].x = 5
eq([e.pos.x, e.path[0].x, len(path)], [0, 1, 3])
with fails(TypeError, "World"): copy.copy(w)

# case: keeps_its_owner_alive
p = Entity("tmp", 1, 2).pos
collect(); yaga.collect(); eq(p.x, 1); eq(live(), 2)
del p; collect(); eq(live(), 1)

# case: forbidden_writes
e.shape = Shape.Circle(1); w.add(e)
with fails(AttributeError, "sprite", "read-only"): e.sprite = "x"
with fails(AttributeError, "alive", "read-only"): e.alive = False
with fails("read-only"): w.entities.append(e)
with fails("read-only"): w.entities[0] = e
with fails("read-only"): w.entities.clear()
with fails(AttributeError, "Vec2", "z"): Vec2().z = 1
with fails(AttributeError, "Vec2", "z"): e.pos.z = 1
with fails(AttributeError, "radius"): e.shape.radius = 3
with fails("hp"): del e.hp
eq([e.sprite, len(w.entities), e.shape.radius], ["orc", 1, 1])

# case: object_in_a_readonly_sequence_is_writable
w.add(e); w.entities[0].hp = 3; w.entities[0].pos.x = 4
eq([e.hp, e.pos.x], [3, 4])

# case: failed_assignment_changes_nothing
three(); e.stats["str"] = 1
p = e.path[0]
with fails(TypeError, "path[1]", "Vec2"): e.path = [Vec2(1, 1), "oops"]
with fails(TypeError, "y"): e.path[0] = {"x": 5, "y": "oops"}
with fails(TypeError): e.path[0:2] = [Vec2(), "oops"]
with fails(TypeError, "int32_t"): e.stats = {"a": 1, "b": "oops"}
eq(xs(e.path), [1, 2, 3]); eq(e.stats, {"str": 1})
p.x = 9; eq(e.path[0].x, 9)

# case: out_of_range
with fails(IndexError): e.path[5]
with fails(IndexError): e.path[-1]
with fails(IndexError): e.path[5] = Vec2()
with fails(IndexError): e.path.pop()
with fails(KeyError): e.stats["nope"]

# case: array_keeps_its_length
with fails("4", "2"): e.tint = [1, 2]
with fails(): e.tint.append(1)
with fails(IndexError): e.tint[4] = 1
with fails(): e.tint.clear()
e.tint = [1, 2, 3, 4]; eq(game.sum(e.tint), 10)

# case: sequence_idioms
from collections.abc import MutableSequence
assert isinstance(e.path, MutableSequence) and not e.path
e.path += [Vec2(1), Vec2(2)]; e.path.extend([Vec2(3)]); e.path.insert(-1, Vec2(4))
eq(xs(e.path), [1, 2, 4, 3]); eq(xs(e.path[1::2]), [2, 3]); eq(e.path[-1].x, 3)
assert Vec2(4) in e.path and e.path.index(Vec2(4)) == 2 and e.path.count(Vec2(9)) == 0
e.path[1:3] = [Vec2(5)]; e.path.reverse(); eq(xs(e.path), [3, 5, 1])
e.path.remove(Vec2(5)); del e.path[:1]; e.path.extend(e.path); eq(e.path, [Vec2(1), Vec2(1)])

# case: sort
e.path = [Vec2(x) for x in [3, 1, 5, 2, 4]]
p = e.path[0]
e.path.sort(key=lambda p: p.x); eq(xs(e.path), [1, 2, 3, 4, 5])
p.y = 1; eq(e.path[2].y, 1)
e.path.sort(key=lambda p: p.x, reverse=True); eq(xs(e.path), [5, 4, 3, 2, 1])

# case: loop_writes_through
three()
for p in e.path: p.x *= 2
eq(xs(e.path), [2, 4, 6])

# case: cleared_during_a_loop
three()
eq([e.path.clear() for _ in e.path], [None])

# case: map_idioms
from collections.abc import MutableMapping
assert isinstance(e.stats, MutableMapping)
e.stats = {"b": 2, "a": 1, "c": 3}; del e.stats["c"]
eq(list(e.stats.items()), [("a", 1), ("b", 2)]); assert "a" in e.stats and "c" not in e.stats
e.stats.update(d=4); eq([e.stats.pop("a"), e.stats.get("z"), e.stats.setdefault("e", 5)], [1, None, 5])
eq(dict(e.stats), {"b": 2, "d": 4, "e": 5})

# case: map_keys_named_like_methods
for key in ["clear", "keys", "len", "remove"]:
    e.stats[key] = 1; eq(e.stats[key], 1)

# case: object_passed_to_a_function
def cure(who): who.heal(5); who.pos.x = 2
cure(e); eq([e.hp, e.pos.x], [15, 2])

# case: error_names_the_whole_place
e.bag = [Item("a"), Item("b")]
with fails(TypeError, "Entity.bag[1].tags[0]", "expected string"): e.bag[1].tags.append(3)

# case: field_of_a_base_class
m = MovableEntity("m", Vec2(1, 2))
pos, vel = m.pos, m.vel
pos.x = 5; eq(m.pos.x, 5)
m.pos = vel + pos; eq([pos, vel, m.pos], [Vec2(5, 0), Vec2(1, 2), Vec2(6, 2)])
vel.x = 7; pos.x = 8; eq([m.vel.x, m.pos.x], [7, 6])

# case: field_of_a_destroyed_object
pos = e.pos
w.add(e); w.kill(e)
with fails("destroyed"): pos.x
with fails("destroyed"): pos + pos
with fails("destroyed"): e.pos

# case: each_overwritten_value_stays_apart
old = []
for i in range(5): old.append(e.pos); e.pos = e.pos + Vec2(1)
collect(); old[1].y = 9
eq(xs(old), [0, 1, 2, 3, 4]); eq(e.pos, Vec2(5, 0))

# case: operand_shows_what_the_next_operand_changes
def step(it): it.pos.x += 1; return Vec2()
pos = e.pos
eq((e.pos + step(e)).x, 1); eq((pos + step(e)).x, 2)
