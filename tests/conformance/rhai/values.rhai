// case: struct_construction
fn parts(r) { [r.x, r.y, r.width, r.height] }
eq(parts(yagagraphics::Rect()), [0, 0, 0, 0]);
eq(parts(yagagraphics::Rect(1, 2)), [1, 2, 0, 0]);
eq(parts(yagagraphics::Rect(#{ width: 3 })), [0, 0, 3, 0]);
eq(game::Item("axe").count, 1); eq(game::Item(#{ name: "axe" }).count, 1);
fails(|| yagagraphics::Rect(1, 2, 3, 4, 5), "Rect(", "5");

// case: struct_equality_and_text
ok(game::Vec2(1, 2) == game::Vec2(1, 2) && game::Vec2(1, 2) != game::Vec2(1, 3) && game::Vec2() != yagagraphics::Rect());
ok(e.pos == game::Vec2() && game::Item("a", 1, ["x"]) != game::Item("a"));
has(game::Vec2(1, 2), "Vec2(x=1"); has(e, "Entity"); has(game::Team::Red, "Red");

// case: entity_defaults
eq([e.sprite, e.hp, e.age, e.alive, e.team, e.layers.value, e.shape.kind], ["orc", 10, 0.0, true, game::Team::Neutral, 0, "Point"]);
eq(list(e.tint), [0.0, 0.0, 0.0, 0.0]); eq(e.target, ()); eq(game::MAX_HP, 100);
eq(game::Entity("a", 3).pos, game::Vec2(3, 0));
e.heal(); eq(e.hp, 11);
e.heal(500); eq(e.hp, 100);

// case: integer_range
fails(|| game::subber(1 << 31, 0), "subber", "2147483648", "2147483647");
fails(|| game::subber(1e30, 0), "out of range");
fails(|| game::Item("a", 256), "256", "0 to 255");
fails(|| game::Item("a", -1), "-1", "0 to 255");
eq(game::subber(-(1 << 31), 0), -(1 << 31));

// case: integer_range_everywhere
fails(|| e.hp = 1 << 31, "hp", "2147483648"); eq(e.hp, 10);
fails(|| e.stats["str"] = 1 << 31, "2147483648"); eq(e.stats.keys().len(), 0);
fails(|| e.bag = [#{ count: 256 }], "bag[0].count", "256");
w.add(entity_with(#{ armor: || 256 }));
fails(|| w.total_armor(), "armor", "256", "0 to 255");

// case: integer_strictness
eq(game::subber(10.0 / 2.0, 1), 4); eq(type_of(game::subber(5.0, 1)), "i64");
for bad in [2.5, 0.0 / 0.0, 1.0 / 0.0, "5", true, []] {
    fails(|| game::subber(bad, 1), "subber", "int32_t");
}

// case: integer_strictness_everywhere
for bad in [2.5, "5", true] {
    fails(|| e.hp = bad, "hp", "int32_t");
    fails(|| e.stats["str"] = bad, "int32_t");
    fails(|| yagagraphics::Rect(bad), "int32_t");
    w.clear(); w.add(entity_with(#{ armor: || bad }));
    fails(|| w.total_armor(), "armor", "uint8_t");
}
e.hp = 5.0; e.stats["str"] = 6.0; eq(e.hp + e.stats["str"], 11);
w.clear(); w.add(entity_with(#{ armor: || 7.0 })); eq(w.total_armor(), 7);

// case: nothing_else_is_coerced
fails(|| game::Entity(5), "sprite", "expected string");
fails(|| game::Vec2("1"), "expected float");
fails(|| e.tint[0] = true, "expected float");
fails(|| e.pos = yagagraphics::Rect(), "expected Vec2", "Rect");
fails(|| w.add(game::World()), "expected Entity", "World");
fails(|| w.add(()), "Entity");
fails(|| game::sum("12"), "values", "sequence");

// case: argument_count
fails(|| game::subber(1), "subber(int32_t a, int32_t b)");
fails(|| game::subber(1, 2, 3), "subber(int32_t a, int32_t b)");
fails(|| e.heal(1, 2), "heal(int32_t amount = 1)");
fails(|| game::Entity(), "string sprite");

// case: integer_as_float
let v = game::Vec2(1, 2.5); v.x = 3;
eq(v * 2, game::Vec2(6, 5));
e.tint[0] = 1; e.update(2); eq(e.tint[0] + e.age, 3.0);
eq(game::sum([1, 2.5]), 3.5); eq(game::Vec2(16777217).x, 16777216.0);

// case: uint64_keeps_its_bits
for id in [-1, 0, -9223372036854775807 - 1, 9223372036854775807] { eq(game::echo_id(id), id); }

// case: bytes
fn bytes(values) { let data = blob(); for value in values { data.push(value); } data }
eq(game::reverse(bytes([0x00, 0xFF, 0x80])), bytes([0x80, 0xFF, 0x00])); eq(game::reverse(blob()), blob());

// case: strings
eq(game::Item("é\x00日本").name, "é\x00日本");

// case: table_as_struct
eq(yagagraphics::bounds([#{ x: 1, width: 2 }, yagagraphics::Rect(4, 0, 1, 5)]), yagagraphics::Rect(1, 0, 4, 5));
eq(yagagraphics::bounds([]), yagagraphics::Rect());
e.pos = #{ y: 2 }; eq(e.pos, game::Vec2(0, 2));
e.bag.push(#{ name: "axe" }); eq(e.bag[0].count, 1);

// case: unknown_key
fails(|| yagagraphics::bounds([#{ x: 1, widht: 2 }]), "widht", "did you mean `width`");
fails(|| yagagraphics::Rect(#{ widht: 2 }), "did you mean `width`");
fails(|| e.bag.push(#{ nmae: "axe" }), "did you mean `name`");
fails(|| yagagraphics::Rect().widht, "did you mean `width`");

// case: error_names_the_place
fails(|| yagagraphics::bounds([#{}, #{}, #{ width: "x" }]), "bounds: rects[2].width: expected int32_t, got string");
fails(|| e.bag = [#{ tags: ["a", 1] }], "bag[0].tags[1]", "expected string");
fails(|| e.stats = #{ str: "x" }, "stats", "str", "expected int32_t");

// case: enums
e.team = game::Team::Red;
ok(e.team == game::Team::Red && e.team != game::Team::Blue && game::Team::Red < game::Team::Blue);
eq([e.team.name, e.team.value], ["Red", 1]);
eq(game::Team(2), game::Team::Blue); eq(game::Team(), game::Team::Neutral);

// case: enum_errors
fails(|| e.team = 7, "Team");
fails(|| e.team = "Red", "Team");
fails(|| e.team = game::Layers::Air, "Team", "Layers");
fails(|| game::Team(7), "7", "Team");
eq(e.team, game::Team::Neutral);

// case: flags
e.layers = game::Layers::Ground | game::Layers::Water;
ok(e.layers.contains(game::Layers::Water) && !e.layers.contains(game::Layers::Air));
eq(e.layers & game::Layers::Water, game::Layers::Water); eq(e.layers ^ game::Layers::Water, game::Layers::Ground);
eq(e.layers.value, 5); eq(game::Layers(5), e.layers); eq(game::Layers().value, 0);
fails(|| game::Layers(8), "8", "Layers");

// case: enum_with_data
e.shape = game::Shape::Circle(2);
eq([e.shape.kind, e.shape.radius], ["Circle", 2.0]); eq(e.shape, game::Shape::Circle(2));
eq(game::area(game::Shape::Box(2, 3)), 6.0); eq(game::area(game::Shape::Point), 0.0); eq(game::area(game::Shape::Point()), 0.0);
fails(|| e.shape.width, "width");

// case: operators
let a = game::Vec2(3, 4); let b = game::Vec2(1, 2);
eq([a + b, a - b, a * 2, a / 2, -a], [game::Vec2(4, 6), game::Vec2(2, 2), game::Vec2(6, 8), game::Vec2(1.5, 2), game::Vec2(-3, -4)]);
e.pos = a; eq(e.pos + e.pos, game::Vec2(6, 8)); eq(e.pos.length(), 5.0);
fails(|| a * b, "Vec2");

// case: native_value_on_the_right
let v = game::Vec2(3, 4);
fails(|| 2 / v, "Vec2", "on the left", "i64"); fails(|| 2.0 / v, "Vec2", "on the left");
fails(|| { let k = 2; k -= v; k }, "Vec2", "on the left");
fails(|| 1 | game::Layers::Air, "Layers", "on the left");
fails(|| 1 < v, "Vec2"); fails(|| 1 >= v, "Vec2");
ok(1 != v); eq("at " + v, `at ${v}`);

// case: type_in_place_of_a_value
fails(|| w.add(Orc), "expected Entity", "type Orc");

// case: optional
e.target = game::Entity("elf"); eq(e.target.sprite, "elf");
e.target = (); eq(e.target, ()); eq(w.find("nobody"), ());

// case: iterator
eq(list(game::countdown(3)), [3, 2, 1]);
for n in game::countdown(2000000000) { eq(n, 2000000000); break; }

// case: out_parameters
eq(game::divide(7, 2), [3, 1]); eq(game::divide(-7, 2), [-3, -1]);

// case: any
for value in [(), true, 3, 2.5, "text", blob(2), [1, [2]], #{ a: #{ b: 1 } }, game::Vec2(1, 2), game::Team::Red, e] {
    eq(game::echo(value), value);
}
fails(|| game::echo(|| 1), "echo");

// case: value_nested_too_deeply
// Past the limit of a conversion, and within that of a Rhai value.
let deep = [];
for n in 0..90 { deep = [deep.take()]; }
fails(|| game::echo(deep), "deep");

// case: results_are_plain
w.add(e);
eq(type_of(w.draw_all()), "array"); eq(w.draw_all(), ["orc"]);

// case: extreme_numbers
let low = -(1 << 31); let high = (1 << 31) - 1;
fails(|| game::subber(low, 1), "overflow");
fails(|| game::divide(low, -1), "overflow");
fails(|| yagagraphics::bounds([yagagraphics::Rect(low), yagagraphics::Rect(high, 0, high)]), "fit");
e.take_damage(low); eq(e.hp, high);
e.absorb(game::Entity("elf")); e.heal(high); eq(e.hp, 100);
