//! The game's types and its one rule. Only `scripting` and `spawn_scripted` are there for the scripts' sake.

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_asset::{AssetPlugin, AssetServer};
use bevy_ecs::prelude::*;
use bevy_reflect::Reflect;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use bevy_transform::components::Transform;
use yaga_bevy::prelude::*;

pub const FRAMES: u32 = 20 * 20;
const GUARD_HEALTH: Health = Health {
    points: 50.0,
    most: 50.0,
};

#[derive(Component, Reflect)]
pub struct Health {
    pub points: f32,
    pub most: f32,
}

#[derive(Component, Reflect)]
pub struct Raider;

#[derive(Resource, Reflect, Default, Debug, PartialEq)]
pub struct Score {
    pub kills: u32,
    pub gold: u32,
}

#[derive(Message, Reflect)]
pub struct Damage {
    pub target: Entity,
    pub amount: f32,
}

#[derive(Event, Reflect)]
pub struct Killed {
    pub was_raider: bool,
}

fn scripting(app: &mut App, plugin: YagaPlugin) {
    let mods = Permissions::default()
        .read::<Raider>()
        .read::<Killed>()
        .write::<Damage>()
        .write::<Score>()
        .time_limit(Duration::from_secs(5));
    app.add_plugins(plugin)
        .script_component::<Health>()
        .script_component::<Raider>()
        .script_resource::<Score>()
        .script_message::<Damage>()
        .script_event::<Killed>()
        .add_mods("mods", mods)
        .add_systems(Startup, spawn_scripted);
}

fn spawn_scripted(mut commands: Commands, assets: Res<AssetServer>) {
    let script = |path| Script::new(assets.load(path));
    let guard = (Name::new("guard"), Transform::default(), GUARD_HEALTH);
    commands.spawn((guard, script("guard.lua")));
    commands.spawn(script("healer.py"));
    commands.spawn(script("camp.rhai"));
}

fn apply_damage(
    mut hits: MessageReader<Damage>,
    mut targets: Query<(&mut Health, Has<Raider>)>,
    mut score: ResMut<Score>,
    mut commands: Commands,
) {
    for hit in hits.read() {
        if let Ok((mut health, was_raider)) = targets.get_mut(hit.target)
            && health.points > 0.0
        {
            health.points -= hit.amount;
            if health.points <= 0.0 {
                score.kills += u32::from(was_raider);
                commands.trigger(Killed { was_raider });
                commands.entity(hit.target).despawn();
            }
        }
    }
}

pub fn new(plugin: YagaPlugin) -> App {
    let file_path = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/keep/assets").to_owned();
    let mut app = App::new();
    app.add_plugins((
        TaskPoolPlugin::default(),
        TimePlugin,
        AssetPlugin {
            file_path,
            ..Default::default()
        },
    ))
    .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(
        50,
    )))
    .init_resource::<Score>()
    .add_systems(PostUpdate, apply_damage);
    scripting(&mut app, plugin);
    app
}
