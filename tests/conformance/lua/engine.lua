local engine = require "engine"
local node = engine.add_node("door")

-- case: a_write_through_a_view_reaches_the_scene
node.position.x = 3; node.position:scale(2)
eq(engine.find_node("door").position, Vec2(6, 0))
local old = node.position
engine.find_node("door").position = { y = 1 }
eq(old, Vec2(6, 0)); eq(node.position, Vec2(0, 1))
fails(function() node.name = "gate" end, "Node.name", "read-only")
fails(function() node.postion = 1 end, "did you mean `position`")

-- case: two_lookups_are_one_key
local other = engine.add_node("gate")
assert(engine.find_node("door") == node and other ~= node and yaga.copy(node) == node)
local seen = { [engine.find_node("gate")] = 1 }
other = nil; collect(); yaga.collect()
eq(seen[engine.find_node("gate")], 1); eq(seen[node], nil); eq(engine.find_node("none"), nil)

-- case: an_id_that_nothing_holds_is_freed
local weak = setmetatable({}, { __mode = "k" })
for _ = 1, 300 do weak[engine.add_node("x")] = true end
collect()
eq(next(weak), nil); eq(engine.node_count, 301)

-- case: a_removed_node_is_an_error
local position = node.position
node:remove()
local successor = engine.add_node("door")
assert(successor ~= node)
fails(function() return node.name end, "Node.name", "removed")
fails(function() node.align = "left" end, "removed")
fails(function() position.x = 1 end, "removed")
fails(function() node:remove() end, "Node.remove", "removed")
eq(successor.position.x, 0)

-- case: scripts_cannot_make_an_id
fails(function() engine.Node() end, "Node", "scripts cannot make one")
fails(function() engine.Node.remove({}) end, "expected Node")
assert(yaga.is_a(node, engine.Node))

-- case: data_comes_back_as_the_same_object
eq(node.data, nil)
local Door = { __index = { creak = function(self) return self.volume end } }
local data = setmetatable({}, Door)
node.data = data; data.volume = 3
local found = engine.find_node("door").data
assert(rawequal(found, data)); eq(found:creak(), 3)
node.data.volume = 4; eq(data.volume, 4)

-- case: data_is_released_with_its_node
node.data = { owner = Entity("kept"), node = node }
collect(); yaga.collect(); eq(live(), 2); eq(node.data.owner.sprite, "kept")
node:remove(); collect(); eq(live(), 1)

-- case: a_misspelled_string_gets_a_suggestion
eq(node.align, "left"); node.align = "center"
fails(function() node.align = "centre" end, "Node.align", "did you mean", "center")
eq(node.align, "center")

-- case: a_mismatch_lists_the_forms
eq(engine.describe(3), "Index"); eq(engine.describe("red"), "Named"); eq(engine.describe(node.position), "Tinted")
fails(function() engine.describe(true) end, "describe", "uint8_t", "string", "Vec2")
eq(engine.join("-", "a", "b"), "a-b")

-- case: a_variable_is_live
eq(engine.node_count, 1); engine.add_node("gate"); eq(engine.node_count, 2)
fails(function() engine.node_count = 0 end, "engine.node_count", "read-only")
engine.own = 5; eq(engine.own, 5); eq(engine.absent, nil)
