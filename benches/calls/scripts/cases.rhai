// `case_x(state, n)` does its work `n` times, on what `prepare("x")` made.
// src/case.rs says what it must return. `prepare` is in one of the other two files.

fn case_empty(state, n) {
    for i in 0..n {}
    n.to_float()
}

fn case_function(state, n) {
    let total = 0;
    for i in 0..n { total = game::add(total, 1); }
    total.to_float()
}

fn case_method(state, n) {
    let e = game::Entity();
    for i in 0..n { e.heal(1); }
    e.hp.to_float()
}

fn case_get(state, n) {
    let e = game::Entity();
    let hp = 0;
    e.hp = n;
    for i in 0..n { hp = e.hp; }
    hp.to_float()
}

fn case_set(state, n) {
    let e = game::Entity();
    for i in 0..n { e.hp = i; }
    e.hp + 1.0
}

fn case_construct(state, n) {
    let v = ();
    for i in 0..n { v = game::Vec2(1.0, 2.0); }
    n * (v.y - v.x)
}

fn case_operator(state, n) {
    let v = game::Vec2(0.0, 0.0);
    let step = game::Vec2(1.0, 2.0);
    for i in 0..n { v = v + step; }
    v.x
}

fn case_list(values, n) {
    let total = 0.0;
    for i in 0..n { total = game::sum(values); }
    n * total / 500
}

// The override leaves its count in the native object, which every binding can read.
fn case_override(world, n) {
    case_virtual(world, n) / 2
}

fn case_nested(state, n) {
    let e = game::Entity();
    for i in 0..n { e.pos.x = 2.0; }
    n * e.pos.x / 2
}

fn case_string(state, n) {
    let length = 0;
    for i in 0..n { length = game::measure("sprites/orc/idle"); }
    n * length / 16.0
}

fn case_existing(state, n) {
    let world = game::World();
    let e = game::Entity();
    let found = ();
    e.hp = n;
    world.add(e);
    for i in 0..n { found = world.first(); }
    found.hp.to_float()
}

fn case_virtual(world, n) {
    let start = world.first().age;
    world.run(n, 1.0);
    world.first().age - start
}

fn case_frame(world, n) {
    let start = world.first().pos.x;
    world.run(n, 1.0);
    world.first().pos.x - start
}

fn case_sort(crowd, n) {
    let sorted = 0.0;
    for i in 0..n {
        let order = crowd;
        order.sort(|a, b| a.hp - b.hp);
        if order[0].hp == 0 && order[1234].hp == 1234 { sorted += 1.0; }
    }
    sorted
}

fn prepare_common(name) {
    let made = [];
    if name == "list" {
        made.pad(1000, 0.5);
    } else if name == "sort" {
        for i in 0..10000 {
            let e = game::Entity();
            e.hp = i * 7919 % 10000;
            made.push(e);
        }
    }
    made
}
