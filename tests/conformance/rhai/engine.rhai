let node = engine::add_node("door");

// case: a_write_through_a_view_reaches_the_scene
node.position.x = 3; node.position.scale(2);
eq(engine::find_node("door").position, game::Vec2(6, 0));
let old = node.position;
let again = engine::find_node("door"); again.position = #{ y: 1 };
eq(old, game::Vec2(6, 0)); eq(node.position, game::Vec2(0, 1));
fails(|| { node.name = "gate"; }, "Node.name", "read-only");
fails(|| { node.postion = 1; }, "did you mean `position`");

// case: two_lookups_are_one_key
// An object map has only strings as keys, and an id's text is its own.
let other = engine::add_node("gate");
ok(engine::find_node("door") == node && other != node && yaga::copy(node) == node);
let seen = #{}; seen[`${other}`] = 1;
eq(seen[`${engine::find_node("gate")}`], 1); ok(!(`${node}` in seen)); ok(node in [other, node]);
eq(engine::find_node("none"), ());

// case: a_removed_node_is_an_error
let position = node.position;
node.remove();
let successor = engine::add_node("door");
ok(successor != node);
fails(|| node.name, "Node.name", "removed");
fails(|| { node.align = "left"; }, "removed");
fails(|| { position.x = 1; }, "removed");
fails(|| node.remove(), "Node.remove", "removed");
eq(successor.position.x, 0);

// case: scripts_cannot_make_an_id
fails(|| engine::Node(), "Node", "scripts cannot make one");
ok(yaga::is_a(node, engine::Node));

// case: data_comes_back_as_the_same_object
eq(node.data, ());
let orc = Orc.create(1);
node.data = orc; orc.rage = 3;
let found = engine::find_node("door").data;
ok(found == orc); ok(yaga::is_a(found, Orc)); eq(found.rage, 3);
node.data = #{ volume: 3, creak: || this.volume };
node.data.volume = 4;
eq(engine::find_node("door").data.creak(), 4);

// case: data_is_released_with_its_node
node.data = #{ owner: game::Entity("kept"), node: node };
yaga::collect(); eq(live(), 2); eq(node.data.owner.sprite, "kept");
node.remove(); eq(live(), 1);

// case: a_misspelled_string_gets_a_suggestion
eq(node.align, "left"); node.align = "center";
fails(|| { node.align = "centre"; }, "Node.align", "did you mean", "center");
eq(node.align, "center");

// case: a_mismatch_lists_the_forms
eq(engine::describe(3), "Index"); eq(engine::describe("red"), "Named"); eq(engine::describe(node.position), "Tinted");
fails(|| engine::describe(true), "uint8_t", "string", "Vec2");
eq(engine::join("-", "a", "b"), "a-b");

// case: a_variable_is_live
eq(engine::node_count(), 1); engine::add_node("gate"); eq(engine::node_count(), 2);
fails(|| engine::node_count(0), "expected 0 arguments");
fails(|| engine::set_node_count(0), "set_node_count");
