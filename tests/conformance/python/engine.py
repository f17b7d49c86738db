import engine

node = engine.add_node("door")

# case: a_write_through_a_view_reaches_the_scene
node.position.x = 3; node.position.scale(2)
eq(engine.find_node("door").position, Vec2(6, 0))
old = node.position
engine.find_node("door").position = {"y": 1}
eq(old, Vec2(6, 0)); eq(node.position, Vec2(0, 1))
with fails(AttributeError, "Node.name", "read-only"): node.name = "gate"
with fails(AttributeError, "did you mean `position`"): node.postion = 1

# case: two_lookups_are_one_key
other = engine.add_node("gate")
assert engine.find_node("door") == node and other != node and copy.deepcopy(node) == node
seen = {engine.find_node("gate"): 1}
del other; collect()
eq(seen[engine.find_node("gate")], 1); assert node not in seen; eq(engine.find_node("none"), None)

# case: a_removed_node_is_an_error
position = node.position
node.remove()
successor = engine.add_node("door")
assert successor != node
with fails("Node.name", "removed"): print(node.name)
with fails("removed"): node.align = "left"
with fails("removed"): position.x = 1
with fails("Node.remove", "removed"): node.remove()
eq(successor.position.x, 0)

# case: scripts_cannot_make_an_id
with fails(TypeError, "Node", "scripts cannot make one"): engine.Node()
with fails(TypeError, "scripts cannot make one"): engine.Node.__new__(engine.Node)
with fails(TypeError, "expected Node"): engine.Node.remove({})
assert isinstance(node, engine.Node)

# case: data_comes_back_as_the_same_object
eq(node.data, None)
class Door:
    def creak(self): return self.volume
data = Door()
node.data = data; data.volume = 3
found = engine.find_node("door").data
assert found is data; eq(found.creak(), 3)
node.data.volume = 4; eq(data.volume, 4)

# case: data_is_released_with_its_node
node.data = {"owner": Entity("kept"), "node": node}
collect(); yaga.collect(); eq(live(), 2); eq(node.data["owner"].sprite, "kept")
node.remove(); collect(); eq(live(), 1)

# case: a_misspelled_string_gets_a_suggestion
eq(node.align, "left"); node.align = "center"
with fails("Node.align", "did you mean", "center"): node.align = "centre"
eq(node.align, "center")

# case: a_mismatch_lists_the_forms
eq(engine.describe(3), "Index"); eq(engine.describe("red"), "Named"); eq(engine.describe(node.position), "Tinted")
with fails(TypeError, "describe", "uint8_t", "string", "Vec2"): engine.describe(True)
eq(engine.join("-", "a", "b"), "a-b")

# case: a_variable_is_live
eq(engine.node_count, 1); engine.add_node("gate"); eq(engine.node_count, 2)
with fails(AttributeError, "engine.node_count", "read-only"): engine.node_count = 0
with fails(AttributeError): del engine.node_count
engine.own = 5; eq(engine.own, 5); assert "node_count" in dir(engine) and not hasattr(game, "node_count")
