// case: freed_when_neither_side_holds_it
w.add(Orc.create(1)); e.target = Orc.create(2); eq(live(), 3);
w.clear(); e.target = (); eq(live(), 1);

// case: cycle_through_a_callback
{
    let world = game::World();
    world.add(Orc.create(1)); world.on_added = |who| world;
}
has(holders(yaga::collect().freed), "on_added"); eq(live(), 1);

// case: cycle_through_a_script_field
{ let a = game::Entity("a"); let b = game::Entity("b"); a.target = b; b.friend = a; }
has(holders(yaga::collect().freed), "target"); eq(live(), 1);

// case: cycle_of_native_fields
{ let a = game::Entity("a"); let b = game::Entity("b"); a.target = b; b.target = a; }
{ let a = Orc.create(1); a.target = a; }
yaga::collect(); eq(live(), 1);

// case: cycle_through_a_sequence
{ let world = game::World(); let orc = Orc.create(1); world.add(orc); orc.homes = [#{ world: world }]; }
yaga::collect(); eq(live(), 1);

// case: cycle_through_a_private_field
let Owned = game::State::extend("Owned", #{ enter: |who| { this.owner = who; }, execute: |who| (), leave: |who| () });
game::Entity("a").change_state(Owned.create());
yaga::collect(); eq(live(), 1);

// case: reachable_cycle_is_kept
let pos;
{ let a = Orc.create(1); let b = Orc.create(2); a.target = b; b.friend = a; w.add(a); }
{ let a = Orc.create(3); a.target = a; pos = a.pos; }
eq(yaga::collect().freed.len(), 0); eq(live(), 4);
eq([w.find("orc").target.friend.rage, pos.x], [1, 64.0]);

// case: view_of_itself_in_a_field
let Selfish = game::Entity::extend("Selfish", #{ init: || { this.base.init("selfish"); this.p = this.pos; } });
w.add(Selfish.create()); yaga::collect(); eq(w.find("selfish").p.x, 0.0);
w.clear(); yaga::collect(); eq(live(), 1);

// case: destroyed
let p = e.pos; let path = e.path; let other = game::Entity("elf");
other.target = e; w.add(e); w.kill(e); eq(live(), 1);
for attempt in [
    || e.hp, || p.x, || w.add(e), || e.hp = 1,
    || e.heal(), || path.len(), || other.pos = p, || other.target.hp,
] { fails(attempt, "Entity", "destroyed"); }
has(e, "destroyed");

// case: lent
let kept; let pos;
eq(game::with_guest(|guest| { guest.heal(5); kept = guest; pos = guest.pos; w.add(guest); }), 15);
fails(|| kept.hp, "Entity", "lent");
fails(|| pos.x = 1, "Entity", "lent");
w.tick(1); eq(live(), 1);

// case: loan_ends_on_an_error
let kept;
let visit = |guest| { kept = guest; guest.nick = "x"; throw "boom"; };
fails(|| game::with_guest(visit), "boom");
fails(|| kept.heal(), "lent"); eq(live(), 1);

// case: declared_exception
let small = game::World(1);
small.add(e);
let error = fails(|| small.add(e), "Full");
ok(yaga::is_a(error, game::Full)); eq(error.capacity, 1);
eq(type_of(fails(|| game::subber(1), "")), "string");

// case: exception_crosses_an_override
w.add(entity_with(#{ update: |dt| game::World(0).add(e) }));
ok(yaga::is_a(fails(|| w.tick(1), ""), game::Full));

// case: error_value_crosses_rust
w.add(entity_with(#{ update: |dt| this.take_damage(1), on_hurt: |amount| { throw #{ code: 7 }; } }));
eq(fails(|| w.tick(1), ""), #{ code: 7 });

// case: panic
fails(|| game::divide(1, 0), "panicked", "divide by zero");
eq(game::divide(7, 2), [3, 1]);

// case: runaway_recursion
let sub = entity_with(#{ on_hurt: |amount| this.take_damage(0) });
fails(|| sub.take_damage(1), "");
sub.heal(1); eq(sub.hp, 10);
