//! What both programs do: they differ only in their plugin, and in the scripts' way to say each thing.

use std::time::{Duration, Instant};

use bevy_app::prelude::*;
use bevy_asset::AssetPlugin;
use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Case {
    /// Each entity has a script, which looks up its `Transform`, and adds 1 to its x.
    Hook,
    /// The same, with the translation looked up once and kept.
    Kept,
    /// One script queries for the `Transform`s, and adds 1 to each x.
    Query,
    /// One script spawns entities that have a `Transform`.
    Spawn,
}

pub const CASES: &[Case] = &[Case::Kept, Case::Hook, Case::Query, Case::Spawn];

#[derive(Component)]
struct Original;

/// Prints each case's median frame, divided by the number of entities. `--brief` only checks the results,
/// and the variable `CASE` picks one case.
///
/// `setup` adds the plugin, and returns the component that gives an entity the case's script.
pub fn run<S: Component + Clone>(label: &str, cases: &[Case], setup: impl Fn(&mut App, Case) -> S) {
    let is_brief = std::env::args().any(|it| it == "--brief");
    let (count, frames) = if is_brief { (20, 3) } else { (10_000, 101) };
    let only = std::env::var("CASE").ok();
    for &case in cases {
        if only.as_ref().is_some_and(|it| *it != format!("{case:?}")) {
            continue;
        }
        let mut app = App::new();
        let file_path = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts").to_owned();
        app.add_plugins((
            TaskPoolPlugin::default(),
            AssetPlugin {
                file_path,
                ..Default::default()
            },
        ))
        .register_type::<Transform>();
        let script = setup(&mut app, case);
        app.finish();
        app.cleanup();
        for at in 0..if case == Case::Spawn { 1 } else { count } {
            // The spawning script reads from its y how many to make.
            let mut entity = app
                .world_mut()
                .spawn((Original, Transform::from_xyz(0.0, count as f32, 0.0)));
            if at == 0 || matches!(case, Case::Hook | Case::Kept) {
                entity.insert(script.clone());
            }
        }
        let started = Instant::now();
        while frame(&mut app, case).1 != count {
            assert!(
                started.elapsed() < Duration::from_secs(600),
                "the scripts do not start"
            );
        }
        let mut times = Vec::from_iter((0..frames).map(|_| {
            let (time, done) = frame(&mut app, case);
            assert_eq!(done, count);
            time
        }));
        let mean = times.iter().sum::<Duration>() / frames as u32;
        times.sort();
        let each = |time: Duration| time.as_secs_f64() * 1e9 / count as f64;
        println!(
            "{label:<24} {:<6} median {:>7.0} ns, mean {:>7.0} ns",
            format!("{case:?}"),
            each(times[frames / 2]),
            each(mean)
        );
    }
}

/// Runs a frame, and undoes it. Returns its time, and the number of entities that it moved or spawned.
fn frame(app: &mut App, case: Case) -> (Duration, usize) {
    let started = Instant::now();
    app.update();
    let (time, world) = (started.elapsed(), app.world_mut());
    if case == Case::Spawn {
        let spawned = Vec::from_iter(
            world
                .query_filtered::<Entity, (With<Transform>, Without<Original>)>()
                .iter(world),
        );
        return (
            time,
            spawned.into_iter().filter(|&it| world.despawn(it)).count(),
        );
    }
    let moved = world
        .query::<&mut Transform>()
        .iter_mut(world)
        .map(|mut it| std::mem::take(&mut it.translation.x))
        .filter(|&it| it == 1.0)
        .count();
    (time, moved)
}
