// Each case sets the scene for the function of its name in tests/suite/host.rs.

// case: writes_reach_rust
e.pos.x = 3; e.pos.scale(2);
let p = e.pos; p.y = 4;
e.path.push(game::Vec2(1, 2)); e.bag.push(game::Item("axe")); e.bag[0].tags.push("x"); e.stats["str"] = 5; e.tint[1] = 0.5;
e.team = game::Team::Blue; e.layers = game::Layers::Air | game::Layers::Water; e.shape = game::Shape::Circle(2);

// case: view_is_refused_when_rust_reorders
e.path = [game::Vec2(1), game::Vec2(2)]; let p = e.path[0];

// case: failing_override
fn explode() {
    throw "boom"; // fails here
}
w.add(entity_with(#{ update: |dt| {
    if dt == 1.0 { explode(); }
    this.base.update(dt);
} }));

// case: error_keeps_its_value
fn fail() { throw #{ code: 7 }; }
let check = || eq(fails(|| w.add(e), ""), #{ code: 7 });

// case: exception_reaches_rust
fn overfill() { game::World(0).add(game::Entity("elf")); }
fn raise_full() { throw game::Full(5); }

// case: outlives_the_vm
let orc = Orc.create(3); w.on_added = |who| who.heal();

// case: rust_closure_as_callback
let notify = || { let listener = w.on_added; listener.call(e); };

// case: runaway_recursion
let sub = entity_with(#{ on_hurt: |amount| this.take_damage(0) });

// case: handed_to_another_vm
let guest = entity_with(#{ draw: || this.base.draw() + this.mark });
guest.mark = "!";
let greet = |other| {
    w.add(other); other.heal(1);
    fails(|| other.nick = "x", "another VM");
    other.draw() + w.draw_all()[0]
};
