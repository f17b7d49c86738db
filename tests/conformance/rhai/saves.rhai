fn again(value) { yaga::load(yaga::save(value)) }

// case: plain_values
for value in [(), false, "é", blob(2, 255), -9223372036854775807, 0.1, [], #{}, [1, #{ a: [true] }]] { eq(again(value), value); }
eq(type_of(again(2.0)), "f64"); ok(again(0.0 / 0.0).is_nan());

// case: structs_and_enums
for value in [game::Vec2(0.1, 2), game::Item("axe", 3, ["sharp"]), game::Team::Blue, game::Layers::Air | game::Layers::Water,
    game::Layers(), game::Shape::Box(1, 2), game::Shape::Point] { eq(again(value), value); }
eq(again(game::Full(3)).capacity, 3);
e.path = [game::Vec2(1, 2)]; let path = again(e.path); path[0].x = 5; eq(xs(e.path), [1.0]);

// case: every_field
e.pos = game::Vec2(1, 2); e.hp = 7; e.team = game::Team::Red; e.layers = game::Layers::Air; e.shape = game::Shape::Circle(3);
e.tint = [1, 2, 3, 4]; e.path = [game::Vec2(5, 6)]; e.bag = [game::Item("axe")]; e.stats = #{ str: 9 };
e.update(1.5);
let twin = again(e);
ok(twin != e); eq(live(), 2);
fn fields(it) { `${[it.sprite, it.pos, it.hp, it.team, it.layers, it.shape, it.tint, it.path, it.bag, it.stats, it.age]}` }
eq(fields(twin), fields(e));
let mover = game::MovableEntity("bat", game::Vec2(2, 0)); mover.update(1);
mover = again(mover); mover.update(1); eq([mover.sprite, mover.pos.x, mover.age], ["bat", 4.0, 2.0]);

// case: subclass_without_its_constructor
let Chief = Orc.extend("Chief", #{ init: || { e.hp += 1; this.base.init(5); this.loot = #{ gold: 3 }; } });
let chief = again(Chief.create());
eq(e.hp, 11); ok(yaga::is_a(chief, Chief)); eq(chief.loot, #{ gold: 3 });
w.add(chief); chief = (); w.tick(1); eq(w.find("orc").rage, 6);
e.nick = "x"; eq(again(e).nick, "x");

// case: sharing_and_cycles
let a = Orc.create(1); let b = game::Entity("b");
a.target = b; b.target = a; a.friend = b; b.me = b;
let all = again([a, b, a]);
ok(all[0] == all[2] && all[0] != a && all[0].target == all[1] && all[1].target == all[0]);
ok(all[0].friend == all[1] && all[1].me == all[1]);

// case: private_state
let Angry = game::State::extend("Angry", #{ enter: |who| (), leave: |who| (), execute: |who| { who.hp -= this.harm; } });
let state = Angry.create(); state.harm = 3; e.change_state(state);
let twin = again(e); twin.think(); eq([twin.hp, e.hp], [7, 10]);
e.change_state(game::resting());
fails(|| yaga::save(e), "state", "Rust implementation of State");

// case: long_chain
let head = (); for i in 0..300 { let next = game::Entity("link"); next.target = head; head = next; }
let count = 0; head = again(head); while type_of(head) != "()" { count += 1; head = head.target; }
eq(count, 300);

// case: what_cannot_be_saved
fails(|| yaga::save(w), "World", "@save");
e.kit = #{ tools: [1, || 0] };
fails(|| yaga::save(#{ hero: e }), "hero.kit.tools[1]", "Fn");
fails(|| yaga::save(Orc), "Orc");
let dead = game::Entity("dead"); e.kit = (); e.target = dead; w.kill(dead);
fails(|| yaga::save(e), "target", "destroyed");

// case: two_classes_of_one_name
let first = entity_with(#{}); let second = entity_with(#{});
fails(|| yaga::save(first), "later class", "Sub"); eq(again(second).sprite, "sub");

// case: damage
let bytes = yaga::save(Orc.create(1));
for length in 0..bytes.len() { let cut = bytes.extract(0, length); fails(|| yaga::load(cut), "cut short"); }
let flipped = bytes; flipped[40] ^= 1; fails(|| yaga::load(flipped), "damaged");
let longer = bytes; longer.push(0); fails(|| yaga::load(longer), "damaged");
fails(|| yaga::load("some other file".to_blob()), "not a save");
fails(|| yaga::load(5), "bytes");
