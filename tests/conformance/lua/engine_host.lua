-- Each case goes with the function of its name in tests/suite/engine.rs.
local engine = require "engine"
function count() return engine.node_count end

-- case: writes_reach_the_scene
function shove(node) node.position.x = 3; return node end

-- case: a_borrowed_context_names_its_type
function add() engine.add_node("new") end

-- case: contexts_nest

-- case: two_vms_have_their_own
function moved()
  local node = engine.find_node("made by Rust")
  node.position.x = 3
  return node.position.x
end

-- case: one_loan_serves_several_vms

-- case: a_panic_ends_the_loan

-- case: the_vm_lets_go_of_its_context
function keep_entity() engine.add_node("door").data = { Entity("kept") } end
