let log = [];
let Logged = game::State::extend("Logged", #{
    init: |name, action| { this.name = name; this.action = [action]; },
    enter: |who| log.push("enter " + this.name),
    execute: |who| { let action = this.action[0]; action.call(who); },
    leave: |who| log.push("leave " + this.name),
});

// case: override_outlives_script_references
w.add(Orc.create(3)); yaga::collect(); w.tick(1);
eq([w.find("orc").rage, w.find("orc").age], [4, 1.0]);

// case: init_never_calls_the_base
let Lazy = game::Entity::extend("Lazy", #{ init: || () });
fails(|| Lazy.create(), "Lazy", "this.base.init");

// case: field_read_before_the_base_init
let Eager = game::Entity::extend("Eager", #{ init: || { this.seen = this.hp; this.base.init("eager"); } });
fails(|| Eager.create(), "Entity", "init");

// case: base_init_called_twice
let Twice = game::Entity::extend("Twice", #{ init: || { this.base.init("a"); this.base.init("b"); } });
fails(|| Twice.create(), "Entity", "init", "once");
yaga::collect(); eq(live(), 1);

// case: own_constructor_arguments
let orc = Orc.create(3);
eq([orc.rage, orc.sprite, orc.pos.x], [3, "orc", 64.0]);

// case: no_init_takes_the_native_arguments
let Plain = game::Entity::extend("Plain", #{});
eq(Plain.create("p", 1, 2).pos, game::Vec2(1, 2));
fails(|| Plain.create(), "string sprite");
eq(Orc.extend("Grunt", #{}).create(5).rage, 5);

// case: base_calls_at_any_depth
let Chief = Orc.extend("Chief", #{
    init: || this.base.init(10),
    update: |dt| { this.base.update(dt); this.rage *= 2; },
});
let King = Chief.extend("King", #{ update: |dt| { this.base.update(dt); this.rage += 100; } });
let king = King.create();
w.add(king); w.tick(1); eq([king.rage, king.age], [122, 1.0]);

// case: base_of_a_derived_native_class
let Runner = game::MovableEntity::extend("Runner", #{ update: |dt| { this.base.update(dt); this.ran = true; } });
let runner = Runner.create("runner", game::Vec2(2, 0));
w.add(runner); w.tick(1); eq([runner.age, runner.pos.x, runner.ran], [1.0, 2.0, true]);

// case: most_derived_native_class
w.add(game::MovableEntity("bat", game::Vec2(2, 0))); yaga::collect(); w.tick(1);
let bat = w.find("bat");
eq([bat.vel.x, bat.pos.x, bat.age], [2.0, 2.0, 1.0]);
e.absorb(bat); eq([e.hp, bat.hp], [20, 0]);

// case: is_a
let orc = Orc.create(1); let bat = game::MovableEntity("bat", game::Vec2());
ok(yaga::is_a(orc, Orc) && yaga::is_a(orc, game::Entity) && yaga::is_a(bat, game::Entity) && yaga::is_a(game::resting(), game::State));
ok(!(yaga::is_a(e, Orc) || yaga::is_a(e, game::MovableEntity) || yaga::is_a(5, game::Entity) || yaga::is_a(w, game::Entity)));
ok(yaga::is_a(e.pos, game::Vec2));

// case: identity
let orc = Orc.create(1);
w.add(e); e.target = orc;
ok(w.find("orc") == e && e.target == orc && e != orc && e != () && w.entities[0] in [e]);

// case: abstract_method_missing
let Half = game::State::extend("Half", #{ enter: |who| (), leave: |who| () });
fails(|| Half.create(), "execute");
fails(|| game::State(), "State");

// case: interface_implemented_in_rust
e.change_state(game::resting()); e.think(); eq(e.hp, 11);
game::resting().execute(e); eq(e.hp, 12);

// case: state_changes_state
let b = Logged.create("b", ());
e.change_state(Logged.create("a", |who| who.change_state(b)));
yaga::collect(); e.think();
eq(log, ["enter a", "leave a", "enter b"]);

// case: interface_with_its_own_init
let Healing = game::State::extend("Healing", #{
    init: |amount| { this.base.init(); this.amount = amount; },
    enter: |who| (), execute: |who| who.heal(this.amount), leave: |who| (),
});
e.change_state(Healing.create(5)); e.think(); eq(e.hp, 15);

// case: script_field_outlives_script_references
e.nick = "x"; w.add(e); e = (); yaga::collect();
eq(w.find("orc").nick, "x");

// case: script_fields_and_methods
let orc = Orc.create(1);
orc.tag = "t"; orc.loot = [1]; orc.loot.push(2);
Orc.roar = |times| this.rage * times;
eq([orc.tag, orc.loot, orc.roar(3)], ["t", [1, 2], 3]);

// case: override_calls_a_native_method
let sub = entity_with(#{ on_hurt: |amount| this.heal(1) });
sub.take_damage(3); eq(sub.hp, 8);

// case: override_adds_to_the_ticking_world
w.add(entity_with(#{ update: |dt| w.add(game::Entity("new")) }));
w.tick(1); eq([w.entities.len(), w.find("new").age], [2, 0.0]);
w.tick(1); eq(w.find("new").age, 1.0);

// case: override_kills
w.add(entity_with(#{ update: |dt| { w.kill(this); w.kill(e); } })); w.add(e); w.add(Orc.create(1));
w.tick(1); eq([w.entities.len(), w.entities[0].rage], [1, 2]);

// case: override_replaces_the_target
e.target = entity_with(#{ update: |dt| { e.target = game::Entity("other"); } });
e.target.update(1); eq(e.target.sprite, "other");

// case: override_results
w.add(e); w.add(entity_with(#{
    draw: || this.base.draw() + "!",
    armor: || this.base.armor() + 5,
    update: |dt| "ignored",
}));
eq(w.draw_all(), ["orc", "sub!"]); eq(w.total_armor(), 25); w.tick(1);

// case: override_returns_the_wrong_type
w.add(entity_with(#{ draw: || 5, armor: || () }));
fails(|| w.draw_all(), "override", "draw", "expected string");
fails(|| w.total_armor(), "override", "armor", "uint8_t");

// case: failing_override_runs_once
let sub = entity_with(#{ update: |dt| { log.push(dt); throw "boom"; } });
w.add(sub);
fails(|| w.tick(1.0), "boom"); fails(|| sub.update(2.0), "boom");
eq(log, [1.0, 2.0]);

// case: override_added_to_the_class_later
w.add(Orc.create(1)); w.add(Orc.extend("Grunt", #{}).create(1)); eq(w.draw_all(), ["orc", "orc"]);
Orc.draw = || "late";
eq(w.draw_all(), ["late", "late"]);

// case: override_on_one_instance
w.add(e); w.add(game::Entity("elf")); eq(w.draw_all(), ["orc", "elf"]);
e.draw = || this.sprite + "!";
eq(w.draw_all(), ["orc!", "elf"]);

// case: native_class_takes_new_methods_only
let Entity = game::Entity;
Entity.shout = || this.sprite + "!";
eq(e.shout(), "orc!"); eq(Orc.create(1).shout(), "orc!");
fails(|| Entity.heal = || (), "heal");

// case: conflicting_borrow
let same = e;
fails(|| e.absorb(same), "Entity", "absorb", "borrowed");
eq(e.hp, 10);

// case: callback
w.on_added = |who| { log.push(who.sprite + w.entities.len()); "ignored" };
w.add(e); let listener = w.on_added; listener.call(e); w.on_added = (); w.add(e);
eq(log, ["orc1", "orc1"]);
fails(|| w.on_added = 5, "Listener");

// case: global_function_named_like_a_method
fn update(dt) { throw "the wrong one"; }
let orc = Orc.create(1);
e.update(1); orc.update(1); eq([e.age, orc.rage], [1.0, 2]);

// case: override_added_once_calls_are_warm
let Grunt = Orc.extend("Grunt", #{});
let a = Grunt.create(1); let b = Grunt.create(1);
w.add(a); w.add(b);
for n in 0..3 { eq(w.total_armor(), 20); }
Orc.armor = || 1;
eq(w.total_armor(), 2);
Grunt.armor = || 2;
eq(w.total_armor(), 4);
b.armor = || 5;
eq(w.total_armor(), 7);

// case: many_script_fields
let make = || {
    let orc = Orc.create(0);
    orc.f1 = 1; orc.f2 = 2; orc.f3 = 3; orc.f4 = 4; orc.f5 = 5; orc.f6 = 6; orc.f7 = 7;
    orc.f8 = 8; orc.f9 = 9; orc.f10 = 10; orc.f11 = 11; orc.f12 = 12; orc.f13 = 13; orc.f14 = 14;
    orc.f15 = 15; orc.f16 = 16; orc.f17 = 17; orc.f18 = 18; orc.f19 = 19; orc.f20 = 20;
    orc.f1 = -1; orc.f20 = -20;
    orc.armor = || this.f19;
    orc
};
w.add(make.call()); w.add(make.call()); yaga::collect();
let orc = w.find("orc");
eq([orc.f1, orc.f11, orc.f12, orc.f13, orc.f20, w.total_armor()], [-1, 11, 12, 13, -20, 38]);
