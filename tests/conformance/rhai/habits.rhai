// What people write for the language's own arrays and maps must work on bound objects, or fail.

// case: held_elements_follow_a_reordering
e.bag = [game::Item("sword"), game::Item("axe"), game::Item("bow")];
let sword = e.bag[0];
e.bag.sort(|a, b| if a.name < b.name { -1 } else { 1 }); sword.count = 2; eq(e.bag[2].count, 2);
e.bag.reverse(); sword.count = 3; eq(e.bag[0].count, 3);
e.bag.push(e.bag.shift()); sword.count = 4; eq(e.bag[2].count, 4);

// case: held_elements_follow_a_filter
e.path = [game::Vec2(1), game::Vec2(2), game::Vec2(2), game::Vec2(3), game::Vec2(4)];
let last = e.path[4];
e.path.retain(|p| p.x > 1.0); e.path.dedup(); e.path.drain(|p| p.x == 3.0);
e.path = e.path.filter(|p| true);
last.x = 9; eq(xs(e.path), [2.0, 9.0]);

// case: a_float_does_not_overflow
fails(|| e.pos.x = 1e39, "float");
fails(|| game::sum([1e39]), "float");

// case: members_given_to_a_subclass
let Ghost = game::Entity::extend("Ghost", #{ draw: || "boo", fear: 3 });
w.add(Ghost.create("ghost")); eq(w.draw_all(), ["boo"]); eq(Ghost.create("ghost").fear, 3);

// case: a_subclass_cannot_hide_a_field
fails(|| game::Entity::extend("Troll", #{ hp: 50 }), "hp", "native field");

// case: cycles_are_freed_unasked
for n in 0..20000 {
    let elf = game::Entity("elf");
    let again = (); again = || [elf, again];
}
ok(live() < 10000);
for n in 0..20000 { let world = game::World(); let elf = game::Entity("elf"); world.add(elf); elf.world = world; }
ok(live() < 10000);

// case: methods_work_in_place
fn heal_fully() { this.hp = 100; }
fn become(other) { this = other; }
e.machine = #{ ticks: 0, tick: || this.ticks += 1 };
let state = "machine";
e[state].tick(); e.machine.tick(); eq(e.machine.ticks, 2);
e.pos.become(game::Vec2(4)); eq(e.pos.x, 4.0);
let who = e; let swap = || { who = game::Entity("elf"); 5 };
who.hp = swap.call(); eq([e.hp, who.hp], [10, 5]);
let hand = game::Item("axe"); let taken = hand.take(); eq(hand, ()); eq(taken.name, "axe");

// case: plus_leaves_its_operands
let path = e.path;
path = path + [game::Vec2(1)];
eq([path.len(), e.path.len()], [1, 0]);

// case: constants_refuse_writes
const AT = game::Vec2(5, 2); const TUNING = #{ speed: 1 };
fails(|| AT.scale(2), "constant"); eq(AT.x, 5.0);
fails(|| eval("TUNING.size = 1"), "TUNING"); eq(TUNING.len(), 1);

// case: a_huge_value_is_an_error
fails(|| blob(1 << 46), "too large");
fails(|| [].pad(1 << 46, 0), "too large");
