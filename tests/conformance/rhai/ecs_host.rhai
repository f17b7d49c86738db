// Each case goes with the function of its name in tests/suite/ecs.rs.
fn hasty_class() {
    ecs::Mover::extend("Hasty", #{
        update: |seconds| { this.base.update(seconds); this.entity.place.x += 10; },
    })
}

// case: overrides_use_the_lent_world
fn make_plain() { ecs::Mover(2) }
fn make_hasty() { hasty_class().create(2) }

// case: a_virtual_call_finds_its_vm
let plain = ecs::Mover(2);
let hasty = hasty_class().create(2);

// case: a_coroutine_sees_each_frame
// Rhai has no coroutines.
fn step() { ecs::spawn_at(#{}); ecs::population() }

// case: a_task_sees_each_frame
yaga::start(|| {
    let first = ecs::spawn_at(#{});
    let place = first.place;
    fails(|| ecs::pick_holding(|a, b| yaga::next_frame(), first, first), "wait");
    yaga::next_frame(); ecs::spawn_at(#{}); ecs::spawn_at(#{});
    yaga::next_frame(); place.x = 5;
});
