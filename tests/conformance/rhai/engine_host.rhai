// Each case goes with the function of its name in tests/suite/engine.rs.
fn count() { engine::node_count() }

// case: writes_reach_the_scene
fn shove(node) { node.position.x = 3; node }

// case: a_borrowed_context_names_its_type
fn add() { engine::add_node("new"); }

// case: contexts_nest

// case: two_vms_have_their_own
fn moved() {
    let node = engine::find_node("made by Rust");
    node.position.x = 3;
    node.position.x
}

// case: one_loan_serves_several_vms

// case: a_panic_ends_the_loan

// case: the_vm_lets_go_of_its_context
fn keep_entity() { let node = engine::add_node("door"); node.data = [game::Entity("kept")]; }
