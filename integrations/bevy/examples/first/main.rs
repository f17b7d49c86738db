//! The manual's first program. It has no window, so it stops after a second, and checks that each script has
//! moved its entity.

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_asset::{AssetPlugin, AssetServer};
use bevy_ecs::prelude::*;
use bevy_reflect::Reflect;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use bevy_transform::components::Transform;
use yaga_bevy::prelude::*;

#[derive(Component, Reflect)]
struct Speed(f32);

fn main() {
    App::new()
        .add_plugins((DefaultPlugins, YagaPlugin::default()))
        .script_component::<Speed>()
        .add_systems(Startup, setup)
        .run();
}

fn setup(mut commands: Commands, assets: Res<AssetServer>) {
    for file in ["walk.lua", "walk.py", "walk.rhai"] {
        let script = Script::new(assets.load(file));
        commands.spawn((Transform::default(), Speed(2.0), script));
    }
}

/// Stands in for Bevy's.
struct DefaultPlugins;

impl Plugin for DefaultPlugins {
    fn build(&self, app: &mut App) {
        let file_path = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/first/assets").to_owned();
        app.add_plugins((
            TaskPoolPlugin::default(),
            TimePlugin,
            AssetPlugin {
                file_path,
                ..Default::default()
            },
        ))
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(
            125,
        )))
        .set_runner(|mut app| {
            // The first frame takes no time.
            (0..9).for_each(|_| app.update());
            let mut all = app.world_mut().query::<&Transform>();
            let places = Vec::from_iter(all.iter(app.world()).map(|it| it.translation.x));
            println!("x is {places:?}");
            assert_eq!(places, [2.0; 3]);
            AppExit::Success
        });
    }
}

#[test]
fn the_entities_move() {
    main();
}
