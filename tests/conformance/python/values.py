# case: struct_construction
def parts(r): return [r.x, r.y, r.width, r.height]
eq(parts(Rect()), [0, 0, 0, 0])
eq(parts(Rect(1, 2)), [1, 2, 0, 0])
eq(parts(Rect(width=3)), [0, 0, 3, 0])
eq(parts(Rect({"width": 3})), [0, 0, 3, 0])
eq(Item("axe").count, 1); eq(Item(name="axe").count, 1)
with fails(TypeError, "Rect(", "5"): Rect(1, 2, 3, 4, 5)

# case: struct_equality_and_text
assert Vec2(1, 2) == Vec2(1, 2) and Vec2(1, 2) != Vec2(1, 3) and Vec2() != Rect()
assert e.pos == Vec2() and Item("a", 1, ["x"]) != Item("a")
has(repr(Vec2(1, 2)), "Vec2", "x=1"); has(e, "Entity"); has(repr(Team.Red), "Red")

# case: entity_defaults
eq([e.sprite, e.hp, e.age, e.alive, e.team, e.layers.value, e.shape.kind], ["orc", 10, 0, True, Team.Neutral, 0, "Point"])
eq(e.tint, [0, 0, 0, 0]); eq(e.target, None); eq(game.MAX_HP, 100)
eq(Entity("a", 3).pos, Vec2(3, 0))
e.heal(); eq(e.hp, 11)
e.heal(500); eq(e.hp, 100)

# case: integer_range
with fails(OverflowError, "subber", "2147483648", "2147483647"): game.subber(2**31, 0)
with fails(OverflowError, "out of range"): game.subber(10**60, 0)
with fails(OverflowError, "256", "0 to 255"): Item("a", 256)
with fails(OverflowError, "-1", "0 to 255"): Item("a", -1)
eq(game.subber(-(2**31), 0), -(2**31))

# case: integer_range_everywhere
with fails(OverflowError, "hp", "2147483648"): e.hp = 2**31
with fails(OverflowError, "2147483648"): e.stats["str"] = 2**31
eq(e.hp, 10); eq(len(e.stats), 0)
with fails(OverflowError, "bag[0].count", "256"): e.bag = [{"count": 256}]
w.add(entity_with(armor=lambda self: 256))
with fails(OverflowError, "armor", "256", "0 to 255"): w.total_armor()

# case: integer_strictness
eq(game.subber(10 / 2, 1), 4); eq(type(game.subber(5.0, 1)), int)
for bad in [2.5, float("nan"), float("inf"), "5", True, []]:
    with fails("subber", "int32_t"): game.subber(bad, 1)
with fails(TypeError): game.subber("5", 1)

# case: integer_strictness_everywhere
for bad in [2.5, "5", True]:
    with fails("hp", "int32_t"): e.hp = bad
    with fails("int32_t"): e.stats["str"] = bad
    with fails("int32_t"): Rect(bad)
    w.clear(); w.add(entity_with(armor=lambda self, bad=bad: bad))
    with fails("armor", "uint8_t"): w.total_armor()
e.hp = 5.0; e.stats["str"] = 6.0; eq(e.hp + e.stats["str"], 11)
w.clear(); w.add(entity_with(armor=lambda self: 7.0)); eq(w.total_armor(), 7)

# case: nothing_else_is_coerced
with fails(TypeError, "sprite", "expected string"): Entity(5)
with fails(TypeError, "expected float"): Vec2("1")
with fails(TypeError, "expected float"): e.tint[0] = True
with fails(TypeError, "expected Vec2", "Rect"): e.pos = Rect()
with fails(TypeError, "expected Entity", "World"): w.add(w)
with fails(TypeError, "Entity"): w.add(None)
with fails(TypeError, "values", "sequence"): game.sum("12")
with fails(TypeError, "tags"): Item("a", 1, "xy")

# case: argument_count
with fails(TypeError, "subber(int32_t a, int32_t b)"): game.subber(1)
with fails(TypeError, "subber(int32_t a, int32_t b)"): game.subber(1, 2, 3)
with fails(TypeError, "heal(int32_t amount = 1)"): e.heal(1, 2)
with fails(TypeError, "string sprite"): Entity()

# case: keyword_arguments
eq(list(game.countdown(from_=3)), [3, 2, 1])
eq(game.subber(b=1, a=5), 4); eq(Entity("a", y=2).pos, Vec2(0, 2))
eq(Shape.Box(height=2, width=1), Shape.Box(1, 2))
with fails(TypeError, "did you mean `amount`"): e.heal(amuont=1)
with fails(TypeError, "twice"): game.subber(1, a=2)

# case: integer_as_float
v = Vec2(1, 2.5); v.x = 3
eq(v * 2, Vec2(6, 5))
e.tint[0] = 1; e.update(2); eq(e.tint[0] + e.age, 3)
eq(game.sum([1, 2.5]), 3.5); eq(game.sum((1, 2)), 3); eq(Vec2(16777217).x, 16777216)

# case: uint64_keeps_its_bits
for number in [2**64 - 1, 0, 2**63]: eq(game.echo_id(number), number)
with fails(OverflowError): game.echo_id(-1)
with fails(OverflowError): game.echo_id(2**64)

# case: bytes
eq(game.reverse(b"\x00\xff\x80"), b"\x80\xff\x00"); eq(game.reverse(b""), b"")
eq(type(game.reverse(bytearray(b"ab"))), bytes)

# case: strings
eq(Item("é\0日本").name, "é\0日本")

# case: string_that_is_not_utf8
bad = "\ud800"
with fails("UTF-8"): Item(bad)
with fails("UTF-8"): Entity(bad)
with fails("UTF-8"): e.stats[bad] = 1
w.add(entity_with(draw=lambda self: bad))
with fails("UTF-8"): w.draw_all()

# case: table_as_struct
eq(yagagraphics.bounds([{"x": 1, "width": 2}, Rect(4, 0, 1, 5)]), Rect(1, 0, 4, 5))
eq(yagagraphics.bounds([]), Rect())
e.pos = {"y": 2}; eq(e.pos, Vec2(0, 2))
e.bag.append({"name": "axe"}); eq(e.bag[0].count, 1)

# case: unknown_key
with fails("widht", "did you mean `width`"): yagagraphics.bounds([{"x": 1, "widht": 2}])
with fails(TypeError, "did you mean `width`"): Rect(widht=2)
with fails("did you mean `name`"): e.bag.append({"nmae": "axe"})
with fails(AttributeError, "widht"): Rect().widht

# case: error_names_the_place
with fails("bounds: rects[2].width: expected int32_t, got str"): yagagraphics.bounds([{}, {}, {"width": "x"}])
with fails("bag[0].tags[1]", "expected string"): e.bag = [{"tags": ["a", 1]}]
with fails("stats", "str", "expected int32_t"): e.stats = {"str": "x"}

# case: enums
import enum
e.team = Team.Red
assert e.team is Team.Red and e.team != Team.Blue and Team.Red < Team.Blue
assert issubclass(Team, enum.Enum) and issubclass(Layers, enum.Flag)
eq([e.team.name, e.team.value], ["Red", 1])
eq(Team(2), Team.Blue); eq(Team(), Team.Neutral)

# case: enum_as_key
e.team = Team.Red; e.layers = Layers.Air | Layers.Water
names = {Team.Red: "red", Layers.Water | Layers.Air: "both"}
eq(names[e.team], "red"); eq(names[e.layers], "both")

# case: enum_errors
with fails("Team"): e.team = 7
with fails(TypeError, "Team"): e.team = "Red"
with fails(TypeError, "Team", "Layers"): e.team = Layers.Air
with fails("7", "Team"): Team(7)
eq(e.team, Team.Neutral)

# case: flags
e.layers = Layers.Ground | Layers.Water
assert e.layers.contains(Layers.Water) and not e.layers.contains(Layers.Air) and Layers.Water in e.layers
eq(e.layers & Layers.Water, Layers.Water); eq(e.layers ^ Layers.Water, Layers.Ground)
eq(e.layers.value, 5); eq(Layers(5), e.layers); eq(Layers().value, 0)
with fails("8", "Layers"): Layers(8)

# case: enum_with_data
e.shape = Shape.Circle(2)
eq([e.shape.kind, e.shape.radius], ["Circle", 2]); eq(e.shape, Shape.Circle(2))
eq(game.area(Shape.Box(2, 3)), 6); eq(game.area(Shape.Point), 0); eq(game.area(Shape.Point()), 0)
with fails(AttributeError, "width"): e.shape.width

# case: operators
a, b = Vec2(3, 4), Vec2(1, 2)
eq([a + b, a - b, a * 2, a / 2, -a], [Vec2(4, 6), Vec2(2, 2), Vec2(6, 8), Vec2(1.5, 2), Vec2(-3, -4)])
e.pos = a; eq(e.pos + e.pos, Vec2(6, 8)); eq(e.pos.length(), 5)
with fails(TypeError, "Vec2"): a * b

# case: native_value_on_the_right
v = Vec2(3, 4)
with fails(TypeError, "Vec2"): 2 / v
with fails(TypeError, "Vec2"): 1 < v
eq(1 != v, True)

# case: type_in_place_of_a_value
with fails(TypeError, "expected Entity", "type Orc"): w.add(Orc)

# case: optional
e.target = Entity("elf"); eq(e.target.sprite, "elf")
e.target = None; eq(e.target, None); eq(w.find("nobody"), None)

# case: iterator
eq([n for n in game.countdown(3)], [3, 2, 1])
eq(next(game.countdown(2_000_000_000)), 2_000_000_000)

# case: out_parameters
eq(game.divide(7, 2), (3, 1)); eq(game.divide(-7, 2), (-3, -1))

# case: any
for value in [None, True, 3, 2**64 - 1, 2.5, "text", b"\xff", [1, [2]], {"a": {"b": 1}}, Vec2(1, 2), Team.Red, e]:
    eq(game.echo(value), value); eq(type(game.echo(value)), type(value))
items = [1]; assert game.echo(items) is not items
with fails(TypeError, "echo"): game.echo(print)

# case: value_nested_too_deeply
deep, loop = [], {}
for _ in range(5000): deep = [deep]
loop["self"] = loop
with fails("deep"): game.echo(deep)
with fails("deep"): game.echo(loop)

# case: results_are_plain
w.add(e)
eq(type(w.draw_all()), list); eq(w.draw_all(), ["orc"])

# case: extreme_numbers
low, high = -(2**31), 2**31 - 1
with fails("overflow"): game.subber(low, 1)
with fails("overflow"): game.divide(low, -1)
with fails("fit"): yagagraphics.bounds([Rect(low), Rect(high, 0, high)])
e.take_damage(low); eq(e.hp, high)
e.absorb(Entity("elf")); e.heal(high); eq(e.hp, 100)
