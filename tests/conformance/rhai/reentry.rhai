// case: collect_inside_an_override
w.add(entity_with(#{ update: |dt| { w.clear(); yaga::collect(); this.heal(); } }));
{ let orc = entity_with(#{ update: |dt| this.witness.heal() }); orc.target = orc; orc.witness = e; w.add(orc); }
w.tick(1); eq(e.hp, 11);
yaga::collect(); eq(live(), 1);

// case: collect_inside_init
let Careful = game::Entity::extend("Careful", #{
    init: || { this.before = 1; yaga::collect(); this.base.init("c"); this.target = this; yaga::collect(); },
});
let careful = Careful.create();
eq([careful.before, careful.target.hp], [1, 10]);

// case: collect_inside_a_loan
eq(game::with_guest(|guest| { guest.target = Orc.create(1); guest.target.target = guest; yaga::collect(); guest.heal(guest.target.rage); }), 11);
yaga::collect(); eq(live(), 1);

// case: callback_replaces_itself
w.on_added = |who| { w.on_added = (); yaga::collect(); who.heal(); };
w.add(e); w.add(e); eq(e.hp, 11);

// case: callback_kills_its_argument
w.on_added = |who| w.kill(who);
w.add(e); eq([w.entities.len(), live()], [0, 0]);

// case: override_uses_itself_after_its_death
let sub = entity_with(#{ on_hurt: |amount| { w.kill(this); this.heal(); } });
fails(|| sub.take_damage(1), "destroyed");
fails(|| w.kill(sub), "destroyed");

// case: init_fails_after_the_base
let Doomed = game::Entity::extend("Doomed", #{ init: || { this.base.init("d"); throw "boom"; } });
fails(|| Doomed.create(), "boom");
eq(live(), 1);

// case: init_hands_itself_over
let Early = game::Entity::extend("Early", #{ init: || w.add(this) });
let Late = game::Entity::extend("Late", #{
    init: || { this.base.init("late"); w.add(this); w.tick(1); },
    update: |dt| { this.ticked = true; },
});
fails(|| Early.create(), "init"); eq(w.entities.len(), 0);
eq(Late.create().ticked, true);

// case: nested_ticks
let inner = game::World();
inner.add(Orc.create(1)); w.add(entity_with(#{ update: |dt| { inner.tick(dt); inner.tick(dt); } }));
w.tick(1); eq(inner.entities[0].rage, 3);

// case: error_caught_inside_an_override
w.add(entity_with(#{ update: |dt| { let me = this; fails(|| me.take_damage(1), "boom"); }, on_hurt: |amount| { throw "boom"; } }));
w.tick(1); w.tick(1); eq(w.entities[0].hp, 8);

// case: argument_is_a_view_of_the_receiver
e.pos.x = 1; e.path.push(e.pos); e.path.push(e.path[0]); e.path.insert(0, e.path[1]);
e.path = [e.path[2], e.pos]; eq(xs(e.path), [1.0, 1.0]);
e.bag.push(game::Item("a")); e.bag[0].tags.push(e.bag[0].name); eq(list(e.bag[0].tags), ["a"]);

// case: map_changed_during_a_loop
e.stats = #{ a: 1, b: 2, c: 3 };
for key in e.stats.keys() { e.stats.clear(); }
e.stats = #{ z: 1 }; eq(e.stats.keys(), ["z"]);

// case: owner_killed_during_a_loop
e.path = [game::Vec2(), game::Vec2()];
fails(|| { for p in e.path { w.kill(e); } }, "destroyed");

// case: override_writes_through_its_fields
let Walker = game::Entity::extend("Walker", #{
    init: || { this.base.init("walker"); this.home = game::Vec2(); this.notes = #{ steps: 0 }; this.target = e; },
    update: |dt| {
        this.pos.x += dt; this.home.x += dt; this.notes.steps += 1;
        this.path.push(this.pos); this.target.heal(); this.target.pos.y = 3;
    },
});
let walker = Walker.create();
w.add(walker); w.tick(1); w.tick(1);
eq([walker.home.x, walker.notes.steps, xs(walker.path), e.hp, e.pos.y], [2.0, 2, [1.0, 2.0], 12, 3.0]);

// case: subclass_shadows_a_plain_method
let Zoo = game::World::extend("Zoo", #{ add: |entity| { this.last = entity.sprite; this.base.add(entity); } });
let zoo = Zoo.create(1);
zoo.add(e); eq([zoo.last, zoo.entities.len()], ["orc", 1]);

// case: method_on_the_wrong_receiver
fails(|| w.heal(), "heal");
fails(|| yagagraphics::Rect().scale(2), "scale");
fails(|| e.push(game::Vec2()), "push");
fails(|| e.stats.push(1), "");
