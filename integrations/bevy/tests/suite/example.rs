//! The example game.

#[path = "../../examples/keep/game.rs"]
mod keep;

use bevy_app::App;
use bevy_ecs::message::Messages;
use yaga_bevy::ScriptReport;
use yaga_bevy::prelude::*;

fn play(app: &mut App, frames: u32) -> Vec<String> {
    let frame = |_| {
        app.update();
        Vec::from_iter(
            app.world_mut()
                .resource_mut::<Messages<ScriptReport>>()
                .drain()
                .map(|it| it.text),
        )
    };
    (0..frames).flat_map(frame).collect()
}

#[test]
fn the_keep_holds() {
    let mut app = keep::new(YagaPlugin::default());
    let said = play(&mut app, keep::FRAMES);
    assert_eq!(
        said,
        Vec::from_iter((1..=5).map(|it| format!("bounty paid: {it}0 gold in all")))
    );
    assert_eq!(
        *app.world().resource::<keep::Score>(),
        keep::Score { kills: 5, gold: 50 }
    );
    // The raiders hurt the guard, and the healer makes up for it.
    let health = |app: &mut App| {
        let world = app.world_mut();
        world.query::<&keep::Health>().single(world).unwrap().points
    };
    assert!(health(&mut app) < 50.0);
    play(&mut app, 60);
    assert_eq!(health(&mut app), 50.0);
}

#[test]
fn a_saved_game_is_played_to_its_end() {
    let mut app = keep::new(YagaPlugin::default());
    play(&mut app, 150);
    let save = app.world_mut().save_scripted().unwrap();
    drop(app);

    let mut app = keep::new(YagaPlugin::default());
    play(&mut app, 1);
    app.world_mut().load_scripted(&save).unwrap();
    let said = play(&mut app, keep::FRAMES);
    assert!(
        said.iter().all(|it| it.starts_with("bounty paid")),
        "{said:#?}"
    );
    assert_eq!(
        *app.world().resource::<keep::Score>(),
        keep::Score { kills: 5, gold: 50 }
    );
}
