//! yaga-bevy's side.

#[path = "../measure.rs"]
mod measure;

use bevy_asset::AssetServer;
use yaga_bevy::prelude::*;

fn main() {
    measure::run("yaga-bevy", measure::CASES, |app, case| {
        app.add_plugins(YagaPlugin::default());
        Script::new(
            app.world()
                .resource::<AssetServer>()
                .load(format!("{case:?}.lua").to_lowercase()),
        )
    });
}
