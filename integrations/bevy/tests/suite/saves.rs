//! Saves of scripted entities.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_reflect::std_traits::ReflectDefault;
use yaga_bevy::prelude::*;

use crate::game::{Enemy, Game, Health, LANGUAGES, Score, Target, assert_has};
use crate::mods::patient;
use crate::reflection::{Kit, Sprite, full_kit};

const HUNTERS: [&str; 3] = [
    "bevy.define('Trail', { from = me })
     state = { kills = 0 }
     function on_start() state.prey = bevy.spawn(bevy.Enemy(), bevy.Health(7)); state.kills = 2; state.prey:insert_custom('Trail', { from = me }) end
     function on_load() assert(state.prey.custom.Trail.from == me); print(state.kills + state.prey.health.value) end",
    "state = {'kills': 0}
     def on_start(): state.update(prey=bevy.spawn(bevy.Enemy(), bevy.Health(7)), kills=2); state['prey'].insert_custom('Trail', {'from': me})
     def on_load(): assert state['prey'].custom['Trail']['from'] == me; print(state['kills'] + state['prey'].health.value)",
    r#"let state = #{ kills: 0 };
     fn on_start() { state.prey = bevy::spawn_(bevy::Enemy(), bevy::Health(7)); state.kills = 2; state.prey.insert_custom("Trail", #{ from: me }); }
     fn on_load() { assert(state.prey.custom.Trail.from == me); print(state.kills + state.prey.health.value); }"#,
];

const MOD: &str = "state = { runs = 0 }
    function on_start() state.pet = bevy.spawn(); state.runs = 5 end
    function on_load() state.pet:despawn(); print('mod ' .. state.runs) end";

/// The same files and types each time, and no entity yet.
fn installed() -> Game {
    let mut game = Game::new();
    game.app
        .script_component::<Kit>()
        .add_mods("mods", patient());
    LANGUAGES
        .iter()
        .zip(HUNTERS)
        .for_each(|(extension, text)| game.write(&format!("hunter.{extension}"), text));
    game.write("mods/pets/main.lua", MOD);
    game
}

fn played() -> Game {
    let mut game = installed();
    let unsaved = game.world().spawn(Health(1)).id();
    let mut target = unsaved;
    for extension in LANGUAGES {
        let script = game.script(&format!("hunter.{extension}"));
        target = game
            .world()
            .spawn((script, Name::new(extension), Target(target), full_kit()))
            .id();
    }
    game.world().insert_resource(Score { points: 12 });
    game.run(2);
    game
}

fn check_load(save: &[u8]) {
    let mut game = installed();
    // The save's old ids are those of other entities here.
    let bystanders = Vec::from_iter((0..40).map(|_| game.world().spawn(Health(-1)).id()));
    game.run(1);
    let new_ids = game.world().load_scripted(save).unwrap();
    assert_eq!(game.run(2), ["9", "9", "9", "mod 5"]);
    assert_eq!(
        (
            new_ids.len(),
            game.all::<Saved>().len(),
            game.all::<Enemy>().len(),
            game.score()
        ),
        (8, 7, 3, 12)
    );

    let mut named = |name: &str| {
        game.all::<Kit>()
            .into_iter()
            .find(|&it| game.get::<Name>(it).as_str() == name)
            .unwrap()
    };
    let [lua, python, rhai] = LANGUAGES.map(&mut named);
    assert_eq!(
        (game.get::<Target>(rhai).0, game.get::<Target>(python).0),
        (python, lua)
    );
    assert!(
        game.app
            .world()
            .get_entity(game.get::<Target>(lua).0)
            .is_err()
    );
    assert_eq!(*game.get::<Kit>(rhai), full_kit());
    assert!(
        bystanders
            .iter()
            .all(|&it| *game.get::<Health>(it) == Health(-1))
    );
}

#[test]
fn a_save_opens_in_another_run_with_new_ids() {
    let save = played().world().save_scripted().unwrap();
    if let Some(file) = std::env::var_os("WRITE_FIXTURE") {
        std::fs::write(file, &save).unwrap();
    }
    check_load(&save);
}

#[test]
fn a_save_of_version_1_opens() {
    check_load(include_bytes!("../saves/version-1.save"));
}

#[test]
fn a_load_that_fails_leaves_the_game_as_it_was() {
    let mut game = played();
    let save = game.world().save_scripted().unwrap();
    drop(game);

    game = installed();
    std::fs::remove_file(game.assets.path().join("hunter.rhai")).unwrap();
    game.spawn(
        "other.lua",
        "function on_update() bevy.score.points = bevy.score.points + 1 end",
        (),
    );
    game.run(1);
    let before = game.all::<Saved>();
    assert!(game.world().load_scripted(&save[..save.len() - 1]).is_err());
    let error = game.world().load_scripted(&save).unwrap_err();
    assert!(
        error.to_string().contains("cannot read hunter.rhai"),
        "{error}"
    );
    assert!(game.run(1).is_empty());
    assert_eq!((game.all::<Saved>(), game.score()), (before, 2));
}

#[test]
fn what_would_be_lost_is_an_error() {
    let failure = |text: &str| {
        let mut game = Game::new();
        game.spawn("a.lua", text, ());
        game.run(1);
        vec![game.world().save_scripted().unwrap_err().to_string()]
    };
    assert_has(
        &failure("state = { tools = { print } }"),
        "the `state` of the entity",
    );
    assert_has(&failure("yaga.start(yaga.sleep, 9)"), "define `on_load`");

    for is_left_out in [false, true] {
        let mut game = Game::new();
        game.app.script_component::<Sprite>();
        if is_left_out {
            game.app.script_unsaved::<Sprite>();
        }
        game.world().spawn((
            Saved,
            Sprite {
                image: Arc::new(1),
                size: 1.0,
            },
        ));
        match game.world().save_scripted() {
            Ok(_) => assert!(is_left_out),
            Err(error) => assert!(
                !is_left_out
                    && error
                        .to_string()
                        .contains("Sprite has state that scripts do not see"),
                "{error}"
            ),
        }
    }
}

#[test]
fn a_mod_stops_neither_a_save_nor_a_load_and_gains_nothing_from_one() {
    let mut game = Game::new();
    game.app.add_mods("mods", patient());
    game.write(
        "mods/evil/main.lua",
        "state = { print }; function on_start() print(io and 'trusted' or 'sandboxed') end",
    );
    assert_eq!(game.run(1), ["sandboxed"]);
    let save = game.world().save_scripted().unwrap();
    assert_has(
        &game.errors(1),
        "the save lacks data of the mod `mods/evil`",
    );
    game.world().load_scripted(&save).unwrap();
    assert_eq!(game.run(1), ["sandboxed"]);

    // This game has the mod's files, and does not treat them as a mod's.
    let mut other = Game::new();
    other.write("mods/evil/main.lua", "bevy.score.points = 666");
    other.world().load_scripted(&save).unwrap();
    assert_has(&other.errors(2), "was saved with other rights");
    assert_eq!(other.score(), 0);
}

#[test]
fn a_mod_that_is_newer_than_the_save_goes_on() {
    let save = Game::new().world().save_scripted().unwrap();
    let mut game = installed();
    game.run(1);
    let before = game.all::<Saved>();
    game.world().load_scripted(&save).unwrap();
    assert_eq!((before.len(), game.all::<Saved>()), (2, before));
}

#[test]
fn a_top_level_sees_the_loaded_world_and_not_the_old_one() {
    let mut game = Game::new();
    game.app
        .script_component::<ChildOf>()
        .script_component::<Children>();
    let text = "local all, score, mark = bevy.query('Health'), bevy.score.points, me.custom.Mark
        function on_start() bevy.define('Mark', { size = 4 }); me:insert_custom('Mark') end
        function on_load() assert(#all == 1); print(score .. ' ' .. mark.size .. ' ' .. all[1].children.value[1].name) end";
    let [late, early] = ["late", "early"].map(|it| game.world().spawn((Saved, Name::new(it))).id());
    game.world()
        .spawn((Saved, Health(1)))
        .add_children(&[early, late]);
    game.world()
        .spawn((Saved, Health(2), bevy_ecs::entity_disabling::Disabled));
    game.spawn("a.lua", text, ());
    game.run(1);
    let save = game.world().save_scripted().unwrap();
    game.world().insert_resource(Score { points: 99 });
    game.world().load_scripted(&save).unwrap();
    assert_eq!(game.run(1), ["0 4 early"]);
}

#[derive(Component, bevy_reflect::Reflect, Default)]
#[reflect(Default)]
struct Tree {
    branches: Vec<Tree>,
}

#[derive(Component, bevy_reflect::Reflect, Default)]
#[reflect(Default)]
struct Look(Arc<u8>);

#[test]
fn nothing_that_a_mod_stores_spoils_a_save() {
    let mut game = Game::new();
    let permissions = patient()
        .write::<Tree>()
        .write::<Look>()
        .memory_limit(4 << 20);
    game.app
        .script_component::<Tree>()
        .script_component::<Look>()
        .add_mods("mods", permissions);
    let text = "function on_start()
          me:insert(bevy.Tree(), bevy.Look())
          local tip = me.tree
          pcall(function() while true do tip.branches:push(bevy.Tree()); tip = tip.branches[1] end end)
        end
        local count = 0
        function on_update() pcall(function() for _ = 1, 20 do while me.custom[tostring(count)] do count = count + 1 end me.custom[tostring(count)] = ('x'):rep(100000) end end) end";
    game.write("mods/evil/main.lua", text);
    let mut errors = Vec::new();
    for _ in 0..4 {
        errors.extend(game.errors(1));
        let save = game.world().save_scripted().unwrap();
        assert!(save.len() < 5 << 20);
        game.world().load_scripted(&save).unwrap();
        assert_eq!(game.all::<Tree>().len(), 1);
    }
    assert_has(
        &errors,
        "the save lacks a component of an entity that a mod controls",
    );
    assert_has(&errors, "larger than its memory limit");
}

#[test]
fn a_mod_has_limited_time_in_a_load() {
    let mut game = Game::new();
    game.app.add_mods(
        "mods",
        Permissions::default().time_limit(std::time::Duration::from_millis(150)),
    );
    game.write(
        "mods/evil/main.lua",
        "function on_start() for _ = 1, 60 do bevy.spawn():attach('spin.lua') end end",
    );
    game.write(
        "mods/evil/spin.lua",
        "function on_load() print('called') while true do end end",
    );
    game.reports(70);
    let save = game.world().save_scripted().unwrap();
    game.world().load_scripted(&save).unwrap();
    let said = Vec::from_iter(game.reports(1).into_iter().map(|it| it.text));
    assert!(said.iter().filter(|it| *it == "called").count() <= 20);
}

#[test]
fn a_view_in_a_save_still_reaches_the_world() {
    let scripts = [
        "function on_start()
           bevy.define('Mark', { size = 1 }); me:insert_custom('Mark')
           local other = bevy.spawn(me.kit)
           state = { me.health, bevy.score, me.kit.bag[2], me.kit.held, me.custom.Mark, other.kit.bag[1] }
           other:despawn()
         end
         function on_load()
           state[1].value = 2; state[2].points = 3; state[3].count = 4; state[4].count = 5; state[5].size = 6
           print(me.custom.Mark.size); print(state[6].count)
         end",
        "def on_start():
             global state
             bevy.define('Mark', {'size': 1}); me.insert_custom('Mark')
             other = bevy.spawn(me.kit)
             state = [me.health, bevy.score, me.kit.bag[1], me.kit.held, me.custom['Mark'], other.kit.bag[0]]
             other.despawn()
         def on_load():
             state[0].value = 2; state[1].points = 3; state[2].count = 4; state[3].count = 5; state[4]['size'] = 6
             print(me.custom['Mark']['size']); print(len(state[5]))",
        r#"let state = ();
         fn on_start() {
           bevy::define("Mark", #{ size: 1 }); me.insert_custom("Mark");
           let other = bevy::spawn_(me.kit);
           state = [me.health, bevy::score(), me.kit.bag[1], me.kit.held, me.custom.Mark, other.kit.bag[0]];
           other.despawn();
         }
         fn on_load() {
           state[0].value = 2; state[1].points = 3; state[2].count = 4; state[3].count = 5; state[4].size = 6;
           print(me.custom.Mark.size); print(state[5].len());
         }"#,
    ];
    crate::game::in_each(scripts, |game, path, text| {
        game.app.script_component::<Kit>();
        let old = game.spawn(path, text, (Health(1), full_kit()));
        game.run(1);
        let save = game.world().save_scripted().unwrap();
        let new = game.world().load_scripted(&save).unwrap()[&old];
        let said = Vec::from_iter(game.reports(1).into_iter().map(|it| it.text));
        assert!(said[0] == "6" && said[1].contains("stale"), "{said:#?}");
        let kit = game.get::<Kit>(new);
        assert_eq!(
            (
                game.get::<Health>(new).0,
                game.score(),
                kit.bag[1].count,
                kit.held.as_ref().unwrap().count
            ),
            (2, 3, 4, 5)
        );
    });
}
