//! A headless app whose assets are in a temporary folder.

use std::time::{Duration, Instant};

use bevy_app::prelude::*;
use bevy_asset::{AssetPlugin, AssetServer};
use bevy_ecs::prelude::*;
use bevy_reflect::Reflect;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use yaga::MessageKind;
use yaga_bevy::ScriptReport;
use yaga_bevy::prelude::*;

pub const LANGUAGES: [&str; 3] = ["lua", "py", "rhai"];

#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
pub struct Health(pub i32);

#[derive(Component, Reflect, Debug, PartialEq)]
pub struct Enemy;

#[derive(Component, Reflect, Debug, PartialEq)]
pub struct Target(pub Entity);

#[derive(Resource, Reflect, Default, Debug, PartialEq)]
pub struct Score {
    pub points: i32,
}

#[derive(Message, Reflect, Clone, Debug, PartialEq)]
pub struct Damage {
    pub target: Entity,
    pub amount: i32,
}

#[derive(EntityEvent, Reflect)]
pub struct Explode {
    pub entity: Entity,
}

#[derive(Resource, Default)]
struct Reports(Vec<ScriptReport>);

pub struct Game {
    pub app: App,
    pub assets: tempfile::TempDir,
}

/// Gives the three languages the same names: the modules, and `assert`.
pub fn with_prelude(extension: &str, text: &str) -> String {
    let start = match extension {
        "lua" => "local bevy, glam, yaga = require 'bevy', require 'glam', require 'yaga'\n",
        "py" => "import bevy, glam, yaga\n",
        _ => "fn assert(holds) { if !holds { throw \"assertion failed\" } }\n",
    };
    let indent = text
        .lines()
        .skip(1)
        .filter(|it| !it.trim().is_empty())
        .map(|it| it.len() - it.trim_start().len())
        .min();
    let lines = text.lines().enumerate().map(|(at, it)| {
        if at == 0 {
            it
        } else {
            it.get(indent.unwrap_or(0)..).unwrap_or("")
        }
    });
    format!("{start}{}\n", Vec::from_iter(lines).join("\n"))
}

impl Game {
    pub fn new() -> Self {
        Self::with(YagaPlugin::default(), false)
    }

    pub fn with(plugin: YagaPlugin, watches: bool) -> Self {
        let assets = tempfile::Builder::new()
            .prefix("game assets ")
            .tempdir()
            .unwrap();
        // The watcher hears of a new folder only a moment later.
        std::fs::create_dir(assets.path().join("ai")).unwrap();
        let file_path = assets
            .path()
            .canonicalize()
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned();
        let asset_plugin = AssetPlugin {
            file_path,
            watch_for_changes_override: Some(watches),
            ..Default::default()
        };
        let mut app = App::new();
        app.add_plugins((TaskPoolPlugin::default(), TimePlugin, asset_plugin, plugin))
            .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(
                125,
            )))
            .init_resource::<Score>()
            .init_resource::<Reports>()
            .add_systems(
                Last,
                |mut new: MessageReader<ScriptReport>, mut all: ResMut<Reports>| {
                    all.0.extend(new.read().cloned())
                },
            )
            .script_component::<Health>()
            .script_component::<Enemy>()
            .script_component::<Target>()
            .script_resource::<Score>()
            .script_message::<Damage>()
            .script_event::<Explode>();
        Self { app, assets }
    }

    pub fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    pub fn write(&self, path: &str, text: &str) {
        let file = self.assets.path().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, with_prelude(path.rsplit('.').next().unwrap(), text)).unwrap();
    }

    pub fn script(&mut self, path: &str) -> Script {
        Script::new(self.world().resource::<AssetServer>().load(path.to_owned()))
    }

    /// Writes a script, and spawns an entity that has it.
    pub fn spawn(&mut self, path: &str, text: &str, components: impl Bundle) -> Entity {
        self.write(path, text);
        let script = self.script(path);
        self.world().spawn((script, components)).id()
    }

    pub fn get<T: Component>(&self, entity: Entity) -> &T {
        self.app.world().get(entity).unwrap()
    }

    pub fn all<T: Component>(&mut self) -> Vec<Entity> {
        let world = self.world();
        world
            .query_filtered::<Entity, With<T>>()
            .iter(world)
            .collect()
    }

    pub fn score(&self) -> i32 {
        self.app.world().resource::<Score>().points
    }

    /// Runs frames, and returns what scripts reported.
    pub fn reports(&mut self, frames: usize) -> Vec<ScriptReport> {
        (0..frames).for_each(|_| self.app.update());
        std::mem::take(&mut self.world().resource_mut::<Reports>().0)
    }

    pub fn errors(&mut self, frames: usize) -> Vec<String> {
        self.reports(frames)
            .into_iter()
            .filter(|it| it.kind == MessageKind::Error)
            .map(|it| it.text)
            .collect()
    }

    /// Runs frames in which nothing goes wrong, and returns what scripts printed.
    #[track_caller]
    pub fn run(&mut self, frames: usize) -> Vec<String> {
        let reports = self.reports(frames);
        assert!(
            reports.iter().all(|it| it.kind == MessageKind::Print),
            "{reports:#?}"
        );
        reports.into_iter().map(|it| it.text).collect()
    }

    /// Runs frames until the file watcher has had its effect.
    #[track_caller]
    pub fn until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let started = Instant::now();
        while !is_done(self) {
            assert!(
                started.elapsed() < Duration::from_secs(60),
                "{:#?}",
                self.reports(0)
            );
            std::thread::sleep(Duration::from_millis(20));
            self.app.update();
        }
    }
}

/// Runs a test with the Lua, the Python and the Rhai form of a script.
pub fn in_each(scripts: [&str; 3], test: impl Fn(&mut Game, &str, &str)) {
    for (extension, text) in LANGUAGES.into_iter().zip(scripts) {
        println!("in {extension}");
        test(&mut Game::new(), &format!("script.{extension}"), text);
    }
}

#[track_caller]
pub fn assert_has(texts: &[String], part: &str) {
    assert!(
        texts.iter().any(|it| it.contains(part)),
        "no `{part}` in {texts:#?}"
    );
}
