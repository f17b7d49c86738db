//! Scripts as assets and components.

use bevy_app::{Last, PostUpdate, Update};
use bevy_asset::io::embedded::EmbeddedAssetRegistry;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use yaga::MessageKind;
use yaga_bevy::ScriptSystems;
use yaga_bevy::prelude::*;

use crate::game::{Game, Health, LANGUAGES, Score, assert_has, in_each};

#[test]
fn hooks_run_in_their_schedules_with_variables_of_their_own() {
    let scripts = [
        "steps = 0
         function on_start() print('start') end
         function on_fixed_update() steps = steps + me.health.value end
         function on_update(seconds) print('update ' .. bevy.score.points) end
         function on_late(seconds) print('late ' .. bevy.score.points) end",
        "steps = 0
         def on_start(): print('start')
         def on_fixed_update(_): global steps; steps += me.health.value
         def on_update(_): print('update', bevy.score.points)
         def on_late(_): print('late', bevy.score.points)",
        r#"let steps = 0;
         fn on_start() { print("start"); }
         fn on_fixed_update(dt) { steps += me.health.value; }
         fn on_update(dt) { print(`update ${bevy::score().points}`); }
         fn on_late(dt) { print(`late ${bevy::score().points}`); }"#,
    ];
    in_each(scripts, |game, path, text| {
        game.app.script_hook(PostUpdate, "on_late").add_systems(
            Update,
            (|mut it: ResMut<Score>| it.points += 1).after(ScriptSystems),
        );
        let first = game.spawn(path, text, Health(1));
        assert_eq!(
            game.run(2),
            ["start", "update 0", "late 1", "update 1", "late 2"]
        );
        let second = game.spawn(path, text, Health(100));
        game.run(1);
        // A frame is eight of Bevy's fixed steps.
        assert_eq!(
            [first, second].map(|it| game.world().script_variable::<i32>(it, "steps").unwrap()),
            [16, 800]
        );
        game.world().entity_mut(first).insert(Disabled);
        assert_eq!(game.run(1), ["update 3", "late 4"]);
    });
}

#[test]
fn the_main_schedule_can_be_another() {
    let mut game = Game::with(YagaPlugin::default().schedule(Last), false);
    game.app
        .add_systems(PostUpdate, |mut it: ResMut<Score>| it.points += 1);
    game.spawn(
        "a.lua",
        "function on_update() bevy.score.points = bevy.score.points * 10 end",
        (),
    );
    game.run(2);
    assert_eq!(game.score(), 110);
}

#[test]
fn tasks_end_with_their_entity() {
    let scripts = [
        "local function count() while true do bevy.score.points = bevy.score.points + 1; yaga.next_frame() end end
         function tick() bevy.score.points = bevy.score.points + 100 end
         yaga.start(count)
         function on_start() yaga.start(function() yaga.start(count) end); yaga.every(0.125, yaga.script(), 'tick') end",
        "async def count():
             while True:
                 bevy.score.points += 1; await yaga.next_frame()
         def tick(): bevy.score.points += 100
         yaga.start(count)
         def on_start(): yaga.start(lambda: yaga.start(count)); yaga.every(0.125, yaga.script(), 'tick')",
        r#"fn count() { let score = bevy::score(); loop { score.points += 1; yaga::next_frame(); } }
         fn tick() { let score = bevy::score(); score.points += 100; }
         yaga::start(|| count());
         fn on_start() { yaga::start(|| yaga::start(|| count())); yaga::every(0.125, yaga::script(), "tick"); }"#,
    ];
    in_each(scripts, |game, path, text| {
        let entities = [(); 4].map(|()| game.spawn(path, text, ()));
        let mut rate = |change: &dyn Fn(&mut Game)| {
            change(game);
            game.run(2);
            let before = game.score();
            game.run(1);
            game.score() - before
        };
        assert_eq!(rate(&|_| {}), 408);
        assert_eq!(rate(&|it| _ = it.world().despawn(entities[0])), 306);
        assert_eq!(
            rate(&|it| _ = it.world().entity_mut(entities[1]).remove::<Script>()),
            204
        );
        let replace = |it: &mut Game| {
            it.write("idle.lua", "");
            let idle = it.script("idle.lua");
            it.world().entity_mut(entities[2]).insert(idle);
        };
        assert_eq!(rate(&replace), 102);
    });
}

#[test]
fn a_script_that_despawns_another_stops_it_at_once() {
    let mut game = Game::new();
    game.spawn("a.lua", "function on_update() for _, it in ipairs(bevy.query('Health')) do it:despawn() end me:despawn() end", ());
    game.spawn(
        "b.lua",
        "yaga.start(print, 'task') function on_update() print('update') end",
        Health(1),
    );
    game.spawn(
        "b.rhai",
        r#"yaga::start(|| print("task")); fn on_update(dt) { print("update"); }"#,
        Health(1),
    );
    game.spawn("c.lua", "yaga.start(print, 'task'); me:despawn()", ());
    assert!(game.run(3).is_empty());
    assert!(game.all::<Script>().is_empty());
}

#[test]
fn an_error_is_logged_once_with_its_entity() {
    let scripts = [
        "function on_update()
           yaga.start(function() error('in a task') end)
           bevy.score.points = bevy.score.points + 1; error('in frame ' .. bevy.score.points) end",
        "def on_update(_):
             yaga.start(lambda: 1 / 0)
             bevy.score.points += 1; raise ValueError(f'in frame {bevy.score.points}')
         pass",
        r#"fn on_update(dt) {
           yaga::start(|| { throw "in a task" });
           let score = bevy::score(); score.points += 1; throw `in frame ${bevy::score().points}`; }"#,
    ];
    in_each(scripts, |game, path, text| {
        let entities = [(); 2].map(|()| game.spawn(path, text, ()));
        let reports = game.reports(5);
        let said = Vec::from_iter(reports.iter().map(|it| {
            (
                it.kind,
                it.entity.unwrap(),
                it.text.split(": ").next().unwrap().to_owned(),
            )
        }));
        let expected = [4, 3]
            .map(|line| entities.map(|it| (MessageKind::Error, it, format!("{path}:{line}"))))
            .concat();
        assert_eq!(said, expected, "{reports:#?}");
        assert_eq!(game.score(), 10);

        (0..30).for_each(|_| _ = game.spawn(path, text, ()));
        assert_eq!(game.errors(3).len(), 2 * 8);
    });
}

#[test]
fn a_misspelled_hook_is_warned_of_once() {
    let mut game = Game::new();
    game.app.script_hook(Last, "on_lead");
    (0..3).for_each(|_| {
        _ = game.spawn(
            "a.lua",
            "function on_updte() end function on_lead() end",
            (),
        )
    });
    let said = Vec::from_iter(game.reports(2).into_iter().map(|it| it.text));
    assert_eq!(
        said,
        ["a.lua: `on_updte` is no hook, so it is never called: did you mean `on_update`?"]
    );
}

#[test]
fn the_watcher_reloads_scripts_and_what_they_import() {
    let forms = [
        (
            "local tuning = require 'ai.tuning'\nframes = 0\nfunction on_update() frames = frames + 1; bevy.score.points = tuning.speed() + BONUS end",
            "return { speed = function() return SPEED end }",
        ),
        (
            "from ai import tuning\nframes = 0\ndef on_update(_): global frames; frames += 1; bevy.score.points = tuning.speed() + BONUS",
            "def speed(): return SPEED",
        ),
        (
            "import \"ai/tuning\" as tuning;\nlet frames = 0;\nfn on_update(dt) { frames += 1; bevy::set_score([tuning::speed() + BONUS]); }",
            "fn speed() { SPEED }",
        ),
    ];
    for (extension, (main, tuning)) in LANGUAGES.into_iter().zip(forms) {
        let mut game = Game::with(YagaPlugin::default(), true);
        let (path, module) = (
            format!("main.{extension}"),
            format!("ai/tuning.{extension}"),
        );
        game.write("ai/__init__.py", "");
        game.write(&module, &tuning.replace("SPEED", "1"));
        let entity = game.spawn(&path, &main.replace("BONUS", "0"), ());
        game.run(3);
        assert_eq!(game.score(), 1);

        game.write(&module, &tuning.replace("SPEED", "2"));
        game.until(|it| it.score() == 2);
        let frames: i32 = game.world().script_variable(entity, "frames").unwrap();
        game.write(&path, &main.replace("BONUS", "10"));
        game.until(|it| it.score() == 12);
        assert!(
            game.world()
                .script_variable::<i32>(entity, "frames")
                .unwrap()
                > frames
        );
        game.run(1);
    }
}

#[test]
fn a_script_that_did_not_start_is_tried_again_once_it_is_mended() {
    let mut game = Game::with(YagaPlugin::default(), true);
    game.spawn("broken.lua", "function on_start(", ());
    let missing = game.script("missing.lua");
    game.world().spawn(missing);
    let errors = game.errors(5);
    assert_has(&errors, "broken.lua:");
    assert_has(&errors, "cannot read missing.lua");
    assert_eq!(errors.len(), 2);

    game.write("missing.lua", "bevy.score.points = bevy.score.points + 1");
    game.until(|it| it.score() == 1);
    game.write(
        "broken.lua",
        "function on_start() bevy.score.points = bevy.score.points + 10 end",
    );
    game.until(|it| it.score() == 11);
}

#[test]
fn scripts_and_imports_come_from_any_asset_source() {
    let mut game = Game::new();
    for (path, text) in [
        ("pak/main.lua", "\u{feff}print((require 'word'))\r\n"),
        ("pak/word.lua", "return 'embedded'"),
    ] {
        game.world()
            .resource::<EmbeddedAssetRegistry>()
            .insert_asset(path.into(), path.as_ref(), text.as_bytes());
    }
    let script = game.script("embedded://pak/main.lua");
    game.world().spawn(script);
    assert_eq!(game.run(1), ["embedded"]);
}

#[test]
fn an_app_is_built_on_one_thread_and_run_on_another() {
    struct Sent(Game);
    // SAFETY: it has no non-send data yet, which is what the test is about.
    unsafe impl Send for Sent {}

    let mut game = Game::new();
    for extension in LANGUAGES {
        game.spawn(&format!("a.{extension}"), "print(1);", ());
    }
    // Systems on other threads despawn scripted entities.
    game.app.add_systems(
        PostUpdate,
        |all: Query<Entity, With<Script>>, commands: ParallelCommands| {
            all.par_iter().for_each(|it| {
                commands.command_scope(|mut commands| commands.entity(it).despawn())
            });
        },
    );
    let sent = Sent(game);
    let said = std::thread::spawn(move || { sent }.0.run(3));
    assert_eq!(said.join().unwrap(), ["1"; 3]);
}
