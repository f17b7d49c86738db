//! Mods, friendly and hostile.

use std::time::Duration;

use bevy_app::Update;
use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use yaga_bevy::prelude::*;

use crate::game::{Damage, Enemy, Game, Health, Score, Target, assert_has};

/// A debug build on a busy machine must not run out of time by chance.
pub fn patient() -> Permissions {
    Permissions::default().time_limit(Duration::from_secs(60))
}

fn with_mods(permissions: Permissions) -> Game {
    let mut game = Game::new();
    game.app.add_mods("mods", permissions);
    game
}

#[test]
fn each_mod_has_a_sandbox_and_components_of_its_own() {
    let mut game = with_mods(patient().write::<Health>().read::<Damage>());
    game.write("mods/a/main.lua", "_G.secret = 1; bevy.define('Mark'); bevy.spawn(bevy.Health(1)):attach('imp/imp.rhai'); print((require 'name'))");
    game.write("mods/a/name.lua", "return 'a'");
    game.write("mods/a/imp/imp.rhai", r#"me.insert_custom("Mark"); fn on_damage(it) { me.health.value += it.amount; } fn on_explode(it) { print("heard"); }"#);
    game.write("mods/b/main.lua", "assert(secret == nil and io == nil and not pcall(bevy.query, 'Mark')); print((require 'name'))");
    game.write("mods/b/name.lua", "return 'b'");
    assert_eq!(game.run(2), ["a", "b"]);
    let imp = game.all::<Health>()[0];
    game.world().write_message(Damage {
        target: imp,
        amount: 4,
    });
    game.world().trigger(crate::game::Explode { entity: imp });
    assert!(game.run(2).is_empty());
    assert_eq!(*game.get::<Health>(imp), Health(5));
}

#[test]
fn a_hostile_mod_is_refused() {
    let attempts = [
        ("x = hero.target", "may not read Target"),
        ("bevy.query('Target')", "may not read Target"),
        ("hero:has('Target')", "may not read Target"),
        ("x = bevy.score.points", "may not read Score"),
        ("bevy.score = bevy.Score(9)", "may not write Score"),
        ("bevy.key_pressed('KeyA')", "may not read the keyboard"),
        (
            "hero.transform.translation.x = 9",
            "may not write Transform",
        ),
        ("hero.transform:rotate_y(1)", "may not write Transform"),
        ("bevy.spawn(bevy.Transform())", "may not write Transform"),
        ("bevy.send(bevy.Damage(hero, 9))", "may not write Damage"),
        ("bevy.trigger(bevy.Explode(hero))", "may not write Explode"),
        ("hero:despawn()", "may not despawn the entity"),
        (
            "hero:remove('Health')",
            "may not remove components from the entity",
        ),
        (
            "hero.enemy = bevy.Enemy()",
            "may not add components to the entity",
        ),
        (
            "hero.child_of = bevy.ChildOf(me)",
            "may not change the relationship ChildOf",
        ),
        (
            "bevy.query('Enemy')[1]:despawn()",
            "may not despawn the entity",
        ),
        (
            "hero:attach('main.lua')",
            "may not attach a script to the entity",
        ),
        ("me:attach('../../trusted.lua')", "outside its folder"),
        ("me:attach('a/../../other/main.lua')", "outside its folder"),
        ("me:attach('/trusted.lua')", "outside its folder"),
        ("me:attach('embedded://trusted.lua')", "outside its folder"),
        ("me:attach('.. /.. /trusted.lua')", "outside its folder"),
        ("me:attach('trusted.lua')", "cannot read mods/evil"),
        ("me:attach('notes.txt')", "is not a .lua, .py or .rhai file"),
        ("require 'trusted'", "not found"),
        ("require 'own'", "not found"),
    ];
    for extension in ["lua", "rhai"] {
        let mut game = with_mods(
            patient()
                .read::<Transform>()
                .write::<Health>()
                .write::<Enemy>()
                .write::<ChildOf>()
                .despawn::<Enemy>(),
        );
        game.app
            .script_component::<ChildOf>()
            .script_module(yaga::module!("own"));
        game.write("trusted.lua", "bevy.score.points = 666");
        // The mod may despawn enemies, but this one carries the hero.
        let carrier = game.world().spawn(Enemy).id();
        let hero = game
            .world()
            .spawn((
                Health(5),
                Transform::default(),
                Target(carrier),
                ChildOf(carrier),
            ))
            .id();
        for (at, (text, _)) in attempts.iter().enumerate() {
            let text = match extension {
                "lua" => format!("local hero = bevy.query('Health')[1]; {text}"),
                _ if let Some(name) = text.strip_prefix("require ") => {
                    format!("import {} as it;", name.replace('\'', "\""))
                }
                _ => format!("let x = 0; let hero = bevy.query('Health')[0]; {text};")
                    .replace("hero:", "hero.")
                    .replace("me:", "me.")
                    .replace("[1]:", "[0].")
                    .replace("m:rotate", "m.rotate")
                    .replace('\'', "\"")
                    .replace(
                        "bevy.score = bevy.Score(9)",
                        "bevy.set_score(bevy.Score(9))",
                    )
                    .replace("score.points", "score().points")
                    .replace("bevy.spawn", "bevy.spawn_")
                    .replace("bevy.", "bevy::"),
            };
            game.write(&format!("mods/evil{at:02}/main.{extension}"), &text);
        }
        let errors = game.errors(3);
        for (at, (text, expected)) in attempts.iter().enumerate() {
            let own = Vec::from_iter(
                errors
                    .iter()
                    .filter(|it| it.starts_with(&format!("mods/evil{at:02}/")))
                    .cloned(),
            );
            println!("{text}");
            assert_has(&own, expected);
        }
        assert_eq!(
            (
                game.score(),
                *game.get::<Health>(hero),
                *game.get::<Transform>(hero)
            ),
            (0, Health(5), Transform::default())
        );
        assert_eq!(
            (game.all::<Enemy>(), game.get::<ChildOf>(hero).0),
            (vec![carrier], carrier)
        );
    }
}

#[test]
fn what_is_permitted_works() {
    let mut game = with_mods(
        patient()
            .write::<Health>()
            .write::<Score>()
            .write::<Transform>()
            .read::<Enemy>()
            .despawn::<Enemy>()
            .module(yaga::module!("own")),
    );
    let text = "for _, it in ipairs(bevy.query('Health', '!Enemy')) do it.health.value = 1; it.health = bevy.Health(it.health.value + 1) end
        for _, it in ipairs(bevy.query('Enemy')) do it:remove('Health'); it:despawn() end
        bevy.spawn(bevy.Health(9)):despawn(); bevy.score.points = 3; assert(require('own').summon)";
    game.write("mods/good/main.lua", text);
    let (hero, _) = (
        game.world().spawn(Health(5)).id(),
        game.world().spawn((Enemy, Health(1))).id(),
    );
    game.run(1);
    assert_eq!(
        (
            game.all::<Health>(),
            *game.get::<Health>(hero),
            game.score()
        ),
        (vec![hero], Health(2), 3)
    );
}

#[test]
fn a_mods_files_never_run_outside_its_sandbox() {
    let mut game = with_mods(patient());
    game.write("mods/evil/main.lua", "me:attach('escape.py')");
    game.write("mods/evil/escape.py", "bevy.score.points = 666");
    game.write("mods/evil/escape.lua", "bevy.score.points = 666");
    game.write("mods/loose.lua", "bevy.score.points = 666");
    game.write("mods/snake/main.py", "bevy.score.points = 666");
    game.write("mods/empty/readme.lua", "");
    game.spawn(
        "careless.lua",
        "bevy.spawn():attach('./scripts/../mods//evil/escape.lua'); require 'mods.evil.escape'",
        (),
    );
    for path in ["mods/evil/escape.lua", "mods/loose.lua"] {
        let script = game.script(path);
        game.world().spawn(script);
    }
    let errors = game.errors(3);
    assert_has(&errors, "Python cannot be sandboxed");
    assert_has(&errors, "runs only in that mod's sandbox");
    assert_has(&errors, "mods/loose.lua is among the mods");
    assert_has(&errors, "the mod `mods/empty` has no main.lua");
    assert_eq!(
        errors
            .iter()
            .filter(|it| it.contains("the mod `mods/evil` may not read Score"))
            .count(),
        2,
        "{errors:#?}"
    );
    assert_eq!(game.score(), 0);
}

#[test]
fn a_forged_id_gives_no_power_over_bevys_entities() {
    let mut game = with_mods(patient().write::<Health>());
    game.app.add_observer(|_: On<Add<Health>>| {});
    // The test stands in for a mod that writes these saves itself.
    let victims = [game.all::<Score>()[0], game.all::<Observer>()[0]];
    let saves = victims.map(|it| {
        String::from_iter(
            yaga::save(&it)
                .unwrap()
                .iter()
                .map(|byte| format!("\\{byte}")),
        )
    });
    let text = format!("for _, save in ipairs {{ '{}', '{}' }} do local it = yaga.load(save); assert(it:is_alive())
        assert(not pcall(it.despawn, it) and not pcall(it.insert, it, bevy.Health(1)) and not pcall(it.attach, it, 'main.lua')) end print('refused')", saves[0], saves[1]);
    game.write("mods/evil/main.lua", &text);
    assert_eq!(game.run(2), ["refused"]);
    assert!(
        victims
            .iter()
            .all(|&it| game.app.world().get_entity(it).is_ok())
    );
}

#[test]
fn a_mod_cannot_flood_the_game() {
    let mut game = with_mods(
        patient()
            .write::<Damage>()
            .entity_limit(50)
            .memory_limit(4 << 20),
    );
    game.write(
        "mods/entities/main.lua",
        "function on_update() while true do bevy.spawn() end end",
    );
    game.write(
        "mods/log/main.lua",
        "function on_start() for _ = 1, 1000 do print(('x'):rep(100000)) end end",
    );
    game.write("mods/memory/main.lua", "bevy.define('Big') function on_update() for n = 1, 1e9 do me.custom[tostring(n)] = ('x'):rep(100000) end end");
    game.write(
        "mods/messages/main.rhai",
        "fn on_start() { loop { bevy::send(bevy::Damage(me, 1)); } }",
    );
    game.write(
        "mods/terms/main.lua",
        "local all = {} for n = 1, 5000 do all[n] = 'Health' end bevy.query(table.unpack(all))",
    );
    game.write(
        "mods/errors/main.lua",
        "function on_damage() _G.n = (n or 0) + 1; load('error(1)', '@file' .. n)() end",
    );
    game.write(
        "mods/stack/main.rhai",
        "fn on_update(dt) { on_update(dt) + 1 }",
    );
    let said = Vec::from_iter(game.reports(3).into_iter().map(|it| it.text));
    for expected in [
        "more than 50 entities",
        "at most 32 components",
        "the mod `mods/errors` logs over",
        "logs over 100 lines",
        "not enough memory",
        "more than 10000 messages",
        "mods/stack/main.rhai",
    ] {
        assert_has(&said, expected);
    }
    assert!(said.len() < 210 && said.iter().all(|it| it.len() <= 4096));
    assert_eq!(game.all::<Saved>().len(), 50 + 6);
}

#[test]
fn a_mod_that_never_returns_is_stopped_and_the_game_goes_on() {
    let mut game = with_mods(Permissions::default().time_limit(Duration::from_secs(3)));
    game.write(
        "mods/loop/main.lua",
        "function on_start() for _ = 1, 3 do bevy.spawn():attach('spin.lua') end end",
    );
    game.write(
        "mods/loop/spin.lua",
        "function on_update() print('called') while true do pcall(error) end end",
    );
    game.spawn(
        "own.lua",
        "function on_update() bevy.score.points = bevy.score.points + 1 end",
        (),
    );
    let called = Vec::from_iter((0..10).map(|_| {
        game.reports(1)
            .iter()
            .filter(|it| it.text == "called")
            .count()
    }));
    // One of them uses up a frame's time, and is not called again.
    assert_eq!(
        (
            called.iter().max(),
            called.iter().sum::<usize>(),
            game.score()
        ),
        (Some(&1), 3, 10)
    );
}

#[test]
fn a_mod_cannot_leave_a_transform_that_bevy_panics_at() {
    let mut game = with_mods(patient().write::<Transform>());
    game.app.add_systems(Update, |all: Query<&Transform>| {
        all.iter()
            .for_each(|it| assert!(it.forward().is_finite() && it.is_finite()))
    });
    game.app
        .add_observer(|_: On<Add<Transform>>, all: Query<&Transform>| {
            assert!(all.iter().all(Transform::is_finite))
        });
    let text = "local a, b = table.unpack(bevy.query('Transform'))
        a.transform.rotation.x = 5; b.transform.translation.y = 0 / 0
        assert(not pcall(bevy.spawn, bevy.Transform({ 0, 0, 0 }, { 0, 0, 0, 0 })))
        bevy.spawn(bevy.Transform({ 0, 0, 0 }, { 3, 3, 3, 3 }))";
    game.write("mods/evil/main.lua", text);
    let [_, b] = [(); 2].map(|()| game.world().spawn(Transform::from_xyz(1.0, 2.0, 3.0)).id());
    let errors = game.errors(2);
    assert_eq!(
        errors,
        [
            "a change that the mod `mods/evil` made was undone: a Transform must be finite, and its rotation must not be zero"
        ]
    );
    assert_eq!(
        *game.get::<Transform>(b),
        Transform::from_xyz(1.0, 2.0, 3.0)
    );
}
