fn three() { [game::Vec2(1), game::Vec2(2), game::Vec2(3)] }

// case: struct_writes
e.pos.x = 3; e.pos.scale(2);
let p = e.pos; p.y = 4;
eq(e.pos, game::Vec2(6, 4));

// case: container_writes
e.path.push(game::Vec2(1, 2)); e.bag.push(game::Item("axe")); e.bag[0].tags.push("x");
e.stats["str"] = 5; e.tint[1] = 0.5;
eq(list(e.bag[0].tags), ["x"]); eq(e.stats["str"], 5); eq(list(e.tint), [0.0, 0.5, 0.0, 0.0]);
e.advance(); eq(e.pos, game::Vec2(1, 2));

// case: update_in_place
e.path = three(); e.stats["str"] = 1;
e.pos += game::Vec2(1, 1); e.pos.x += 1; e.path[0].x += 5; e.stats["str"] += 1;
eq([e.pos, e.path[0].x, e.stats["str"]], [game::Vec2(2, 1), 6.0, 2]);

// case: sees_what_rust_writes
e.path = three();
let pos = e.pos; let path = e.path;
e.advance(); eq(pos.x, 1.0); eq(path.len(), 2);

// case: of_a_struct_that_the_script_owns
let item = game::Item("axe");
let tags = item.tags;
tags.push("x"); eq(list(item.tags), ["x"]);
item = (); yaga::collect(); eq(list(tags), ["x"]);

// case: element_survives_growth
e.path = three();
let p = e.path[0];
for n in 0..1000 { e.path.push(game::Vec2()); }
p.x = 9; eq(e.path[0].x, 9.0);

// case: element_follows_inserts_and_removals
e.path = three();
let p = e.path[1];
e.path.insert(0, game::Vec2(0)); p.x = 8; eq(xs(e.path), [0.0, 1.0, 8.0, 3.0]);
e.path.remove(0); e.path.remove(0); p.x = 9; eq(xs(e.path), [9.0, 3.0]);

// case: stale_after_rust_changes_the_length
e.path = three();
let p = e.path[1];
e.advance();
fails(|| p.x, "changed");
fails(|| p.x = 1, "changed");
fails(|| e.pos = p, "changed");
eq(xs(e.path), [2.0, 3.0]);

// case: overwritten_field_keeps_the_old_value
e.pos.x = 1; e.path = three(); e.stats["str"] = 1;
let pos = e.pos; let path = e.path; let first = e.path[0]; let stats = e.stats;
e.pos = game::Vec2(9, 9); e.path = []; e.stats = #{};
eq([pos.x, xs(path), first.x, stats["str"]], [1.0, [1.0, 2.0, 3.0], 1.0, 1]);
pos.x = 5; eq(e.pos.x, 9.0);

// case: removed_element_keeps_its_value
e.path = three();
let a = e.path[0]; let b = e.path[1]; let c = e.path[2];
e.path[0] = game::Vec2(7); eq(e.path.remove(1), game::Vec2(2)); a.y = 1; b.y = 1;
eq(list(e.path), [game::Vec2(7), game::Vec2(3)]);
e.path.clear(); eq([a.x, b.x, c.x], [1.0, 2.0, 3.0]);

// case: nested_view_goes_with_its_element
e.bag = [game::Item("a"), game::Item("b")];
let tags = e.bag[1].tags;
e.bag.remove(0); tags.push("x"); eq(list(e.bag[0].tags), ["x"]);
e.bag[0] = game::Item("c"); tags.push("y"); eq(list(tags), ["x", "y"]); eq(list(e.bag[0].tags), []);

// case: swap
e.path = three();
let old = e.path[0]; e.path[0] = e.path[2]; e.path[2] = old; eq(xs(e.path), [3.0, 2.0, 1.0]);
let old = e.pos; e.pos = e.path[0]; e.path[0] = old; eq([e.pos.x, e.path[0].x], [3.0, 0.0]);

// case: assigned_to_its_own_slot
e.path = three();
let pos = e.pos; let p = e.path[0];
e.pos = pos; e.path[0] = p; e.path = e.path;
pos.x = 5; p.x = 6; eq([e.pos.x, e.path[0].x], [5.0, 6.0]);

// case: assigning_copies
let v = game::Vec2(1); let other = game::Entity("elf");
e.pos = v; v.x = 2; other.pos = e.pos; e.path.push(e.pos); e.pos.x = 3;
eq([v.x, other.pos.x, e.path[0].x], [2.0, 1.0, 1.0]);

// case: copy
e.path = three();
let pos = yaga::copy(e.pos); let path = yaga::copy(e.path);
pos.x = 5; path[0].x = 5;
eq([e.pos.x, e.path[0].x, path.len()], [0.0, 1.0, 3]);
fails(|| yaga::copy(e), "Entity");

// case: keeps_its_owner_alive
let p = game::Entity("tmp", 1, 2).pos;
yaga::collect(); eq(p.x, 1.0); eq(live(), 2);
p = (); yaga::collect(); eq(live(), 1);

// case: forbidden_writes
e.shape = game::Shape::Circle(1); w.add(e);
let v = game::Vec2();
fails(|| e.sprite = "x", "sprite", "read-only");
fails(|| e.alive = false, "alive", "read-only");
fails(|| w.entities.push(e), "read-only");
fails(|| w.entities[0] = game::Entity("elf"), "read-only");
fails(|| w.entities.clear(), "read-only");
fails(|| v.z = 1, "Vec2", "z");
fails(|| e.pos.z = 1, "Vec2", "z");
fails(|| e.shape.radius = 3, "radius");
eq([e.sprite, w.entities.len(), e.shape.radius], ["orc", 1, 1.0]);

// case: object_in_a_readonly_sequence_is_writable
w.add(e); w.entities[0].hp = 3; w.entities[0].pos.x = 4;
eq([e.hp, e.pos.x], [3, 4.0]);

// case: failed_assignment_changes_nothing
e.path = three(); e.stats["str"] = 1;
let p = e.path[0];
fails(|| e.path = [game::Vec2(1, 1), "oops"], "path[1]", "Vec2");
fails(|| e.path[0] = #{ x: 5, y: "oops" }, "y");
fails(|| e.stats = #{ a: 1, b: "oops" }, "int32_t");
eq(xs(e.path), [1.0, 2.0, 3.0]); eq(e.stats.keys(), ["str"]);
p.x = 9; eq(e.path[0].x, 9.0);

// case: out_of_range
fails(|| e.path[5], "5");
fails(|| e.path[-1], "");
fails(|| e.path[5] = game::Vec2(), "5");

// case: array_keeps_its_length
fails(|| e.tint = [1, 2], "4", "2");
fails(|| e.tint.push(1), "");
fails(|| e.tint[4] = 1, "");
fails(|| e.tint.clear(), "");
e.tint = [1, 2, 3, 4]; eq(game::sum(e.tint), 10.0);

// case: sequence_idioms
e.path.push(game::Vec2(3)); e.path.push(game::Vec2(1)); e.path.insert(0, game::Vec2(2));
eq(xs(e.path), [2.0, 3.0, 1.0]); eq(e.path.len(), 3); eq(e.path.len, 3);
e.path[-1].x = 7; eq(e.path[-1].x, 7.0);
eq(e.path.remove(0).x, 2.0); e.path.clear(); eq(e.path.len(), 0);

// case: sort
e.path = [3, 1, 5, 2, 4].map(|x| game::Vec2(x));
let p = e.path[0];
e.path.sort(|a, b| (a.x - b.x).to_int()); eq(xs(e.path), [1.0, 2.0, 3.0, 4.0, 5.0]);
p.y = 1; eq(e.path[2].y, 1.0);

// case: loop_writes_through
e.path = three();
for p in e.path { p.x *= 2; }
eq(xs(e.path), [2.0, 4.0, 6.0]);

// case: cleared_during_a_loop
e.path = three();
let seen = 0;
// As with an array, the loop has the elements that were there when it began.
for p in e.path { seen += 1; e.path.clear(); }
eq(seen, 3);

// case: map_idioms
e.stats = #{ b: 2, a: 1, c: 3 }; e.stats.remove("c");
eq(e.stats.keys(), ["a", "b"]); eq(e.stats["b"], 2);
ok(e.stats.contains("a") && "b" in e.stats && !e.stats.contains("c"));

// case: map_keys_named_like_methods
for key in ["clear", "keys", "len", "remove"] {
    e.stats[key] = 1; eq(e.stats[key], 1);
}

// case: object_passed_to_a_function
fn cure(who) { who.heal(5); who.pos.x = 2; }
cure(e); eq([e.hp, e.pos.x], [15, 2.0]);

// case: error_names_the_whole_place
e.bag = [game::Item("a"), game::Item("b")];
fails(|| e.bag[1].tags.push(3), "Entity.bag[1].tags[0]", "expected string");

// case: field_of_a_base_class
let m = game::MovableEntity("m", game::Vec2(1, 2));
let pos = m.pos; let vel = m.vel;
pos.x = 5; eq(m.pos.x, 5.0);
m.pos = vel + pos; eq([pos, vel, m.pos], [game::Vec2(5, 0), game::Vec2(1, 2), game::Vec2(6, 2)]);
vel.x = 7; pos.x = 8; eq([m.vel.x, m.pos.x], [7.0, 6.0]);

// case: field_of_a_destroyed_object
let pos = e.pos;
w.add(e); w.kill(e);
fails(|| pos.x, "destroyed");
fails(|| pos + pos, "destroyed");
fails(|| e.pos + e.pos, "destroyed");
fails(|| e.hp, "destroyed");

// case: each_overwritten_value_stays_apart
let old = [];
for i in 0..5 { old.push(e.pos); e.pos = e.pos + game::Vec2(1); }
old[1].y = 9;
eq(xs(old), [0.0, 1.0, 2.0, 3.0, 4.0]); eq(e.pos, game::Vec2(5, 0));

// case: operand_shows_what_the_next_operand_changes
fn step(it) { it.pos.x += 1; game::Vec2() }
let pos = e.pos;
eq((e.pos + step(e)).x, 1.0); eq((pos + step(e)).x, 2.0);
