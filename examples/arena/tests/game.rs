//! Plays the game without a window.

use std::fs;
use std::path::Path;
use std::process::Command;

use arena::game::Game;
use arena::saved::{Body, Kind, Snapshot};
use arena::systems::Input;
use arena::world::{DOORWAY, World};
use tempfile::TempDir;

#[test]
fn script_api() {
    insta::assert_snapshot!(arena::arena::module().api());
}

fn scripts() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts"))
}

/// Scripts that a test may edit.
fn copy_of_scripts() -> TempDir {
    let folder = TempDir::new().unwrap();
    for file in [
        "brute.lua",
        "archer.py",
        "slime.rhai",
        "door.lua",
        "tuning.lua",
    ] {
        fs::copy(scripts().join(file), folder.path().join(file)).unwrap();
    }
    folder
}

fn edit(folder: &TempDir, file: &str, old: &str, new: &str) {
    let path = folder.path().join(file);
    let text = fs::read_to_string(&path).unwrap();
    assert!(text.contains(old), "{file} lacks `{old}`");
    fs::write(path, text.replace(old, new)).unwrap();
}

fn idle(_: &World) -> Input {
    Input::default()
}

fn stand_in_doorway(world: &World) -> Input {
    let walk = DOORWAY
        - world
            .get::<&arena::saved::Body>(world.player)
            .unwrap()
            .position;
    Input { walk, fire: true }
}

/// Gives the world after each frame. No script may fail.
fn play(game: &mut Game, frames: usize, player: fn(&World) -> Input) -> Vec<Snapshot> {
    let frame = |_| {
        game.step(player(&game.world)).unwrap();
        assert_eq!(game.messages.try_recv().ok(), None);
        game.world.snapshot()
    };
    (0..frames).map(frame).collect()
}

fn bodies(frames: &[Snapshot], kind: Kind) -> impl Iterator<Item = &Body> {
    let entities = frames.iter().flat_map(|frame| &frame.entities);
    entities
        .map(|entity| &entity.body)
        .filter(move |body| body.kind == kind)
}

fn top_speed(frames: &[Snapshot], kind: Kind) -> f32 {
    bodies(frames, kind)
        .map(|body| body.velocity.length().round())
        .fold(0.0, f32::max)
}

#[test]
fn each_kind_of_enemy_acts() {
    let mut game = Game::new(scripts(), 1).unwrap();
    let frames = play(&mut game, 400, idle);
    assert_eq!(top_speed(&frames, Kind::Brute), 300.0, "it charges");
    assert_eq!(top_speed(&frames, Kind::Arrow), 220.0, "the archer shoots");
    assert_eq!(top_speed(&frames, Kind::Slime), 170.0, "it hops");
    assert!(game.world.player.health(&game.world).unwrap() < 10);

    let frames = play(&mut game, 400, Input::autopilot);
    assert!(top_speed(&frames, Kind::Brute) > 300.0, "a hit enrages it");
    assert!(
        bodies(&frames, Kind::Slime).any(|it| it.radius < 18.0),
        "a hit shrinks it"
    );
    assert!(game.world.score > 0);
}

#[test]
fn the_door_opens_and_shuts() {
    let frames = play(&mut Game::new(scripts(), 1).unwrap(), 300, Input::autopilot);
    let open: Vec<_> = frames.iter().map(|frame| frame.door.open).collect();
    assert!(0.0 < open[20] && open[20] < 1.0);
    assert_eq!((open[100], open[299]), (1.0, 0.0));
    assert_eq!(frames[299].door.bumps, 0);
}

#[test]
fn the_door_opens_again_when_it_closes_on_the_player() {
    let frames = play(&mut Game::new(scripts(), 1).unwrap(), 300, stand_in_doorway);
    assert!(frames[100..].iter().all(|frame| frame.door.open > 0.4));
    assert_eq!((frames[299].door.open, frames[299].door.bumps), (1.0, 1));
}

#[test]
fn a_seed_gives_one_game() {
    let game = |seed| {
        play(
            &mut Game::new(scripts(), seed).unwrap(),
            300,
            Input::autopilot,
        )
    };
    assert!(game(7) == game(7));
    assert_ne!(game(7)[299].entities, game(8)[299].entities);
}

#[test]
fn a_loaded_game_goes_on_as_the_original_did() {
    for player in [Input::autopilot, stand_in_doorway] {
        let mut original = Game::new(scripts(), 3).unwrap();
        let (mut saves, mut frames) = (Vec::new(), Vec::new());
        for _ in 0..330 {
            saves.push(original.save().unwrap());
            frames.extend(play(&mut original, 1, player));
        }
        drop(original);

        // These VMs have never seen the saved objects.
        let mut game = Game::new(scripts(), 99).unwrap();
        for (frame, save) in saves.iter().enumerate() {
            game.load(save).unwrap();
            // Long enough for the second arrow of a pair.
            let count = if frame % 100 == 0 { 330 } else { 17 }.min(330 - frame);
            assert!(
                play(&mut game, count, player) == frames[frame..][..count],
                "from frame {frame}"
            );
        }

        let before = game.world.snapshot();
        assert!(game.load(&saves[200][..100]).is_err());
        assert_eq!(game.world.snapshot(), before);
    }
}

#[test]
fn edits_reach_the_enemies_that_are_alive() {
    let folder = copy_of_scripts();
    let mut game = Game::new(folder.path(), 1).unwrap();
    play(&mut game, 130, idle);
    edit(&folder, "brute.lua", "50 * who.rage", "11");
    edit(&folder, "archer.py", "* ARROW_SPEED", "* 123");
    edit(&folder, "slime.rhai", "* HOP_SPEED", "* 234");
    edit(&folder, "door.lua", "slide(1)", "slide(0.75)");
    edit(&folder, "tuning.lua", "max_enemies = 9", "max_enemies = 3");
    game.reload().unwrap();
    let warning = game.messages.try_recv().unwrap();
    assert!(
        warning.contains("door.lua") && warning.contains("move"),
        "it is waiting: {warning}"
    );

    let frames = play(&mut game, 340, idle);
    assert_eq!(game.world.spawned, 3);
    assert_eq!(top_speed(&frames, Kind::Brute), 311.0);
    assert_eq!(top_speed(&frames, Kind::Arrow), 123.0);
    assert_eq!(top_speed(&frames, Kind::Slime), 234.0);
    assert_eq!(game.world.door.open, 0.75);

    let save = game.save().unwrap();
    let expected = play(&mut game, 20, idle);
    game.restart().unwrap();
    assert_eq!(play(&mut game, 20, idle)[19].entities.len(), 1);
    game.load(&save).unwrap();
    assert!(
        play(&mut game, 20, idle) == expected,
        "reloaded classes save"
    );
}

#[test]
fn a_broken_edit_is_reported_and_changes_nothing() {
    let expected = play(&mut Game::new(scripts(), 1).unwrap(), 400, idle);
    let folder = copy_of_scripts();
    let mut game = Game::new(folder.path(), 1).unwrap();
    play(&mut game, 130, idle);
    let edits = [
        ("brute.lua", "60, 300", "1, 1 error('half way')"),
        ("archer.py", "DISTANCE = 220", "DISTANCE = ("),
        ("slime.rhai", "170.0;", "1.0; throw \"half way\";"),
        ("tuning.lua", "max_enemies = 9", "max_enemys = 1"),
    ];
    for (file, old, new) in edits {
        edit(&folder, file, old, new);
    }
    game.reload().unwrap();

    let messages: Vec<_> = game.messages.try_iter().collect();
    assert_eq!(messages.len(), edits.len(), "{messages:?}");
    for (file, ..) in edits {
        assert!(messages.iter().any(|it| it.contains(file)), "{messages:?}");
    }
    assert!(play(&mut game, 270, idle) == expected[130..]);
}

#[test]
fn the_program_runs_without_a_display() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_arena"));
    let output = command
        .args(["--headless", "5"])
        .env_remove("DISPLAY")
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(output.status.success());
    assert!(String::from_utf8_lossy(&output.stdout).contains(" s: score "));
}
