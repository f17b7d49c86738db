# Each case goes with the function of its name in tests/suite/engine.rs.
import engine


def count(): return engine.node_count

# case: writes_reach_the_scene
def shove(node): node.position.x = 3; return node

# case: a_borrowed_context_names_its_type
def add(): engine.add_node("new")

# case: contexts_nest

# case: two_vms_have_their_own
def moved():
    node = engine.find_node("made by Rust")
    node.position.x = 3
    return node.position.x

# case: one_loan_serves_several_vms

# case: a_panic_ends_the_loan

# case: the_vm_lets_go_of_its_context
def keep_entity(): engine.add_node("door").data = [Entity("kept")]
