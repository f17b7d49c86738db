//! [`YagaPlugin`], and its systems.

#[cfg(any(feature = "stubs", feature = "profiler"))]
use std::path::PathBuf;

use bevy_app::{App, FixedUpdate, Plugin, PreUpdate, Update};
use bevy_asset::{AssetApp, AssetServer, AssetTrackingSystems};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy_transform::components::Transform;

use crate::asset::ScriptLoader;
use crate::host::Host;
use crate::{ScriptApp, ScriptAsset, ScriptReport};

/// The systems that run scripts, in whichever schedule. Order your own systems against it.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScriptSystems;

/// Runs each entity's [`Script`](crate::Script). Add it after Bevy's `AssetPlugin`.
#[derive(Clone, Debug)]
#[must_use]
pub struct YagaPlugin {
    schedule: InternedScheduleLabel,
    #[cfg(feature = "stubs")]
    pub(crate) stubs: Option<PathBuf>,
    #[cfg(feature = "debugger")]
    pub(crate) debugger: Option<u16>,
    #[cfg(feature = "profiler")]
    pub(crate) profiler: Option<PathBuf>,
}

impl Default for YagaPlugin {
    fn default() -> Self {
        Self {
            schedule: Update.intern(),
            #[cfg(feature = "stubs")]
            stubs: None,
            #[cfg(feature = "debugger")]
            debugger: None,
            #[cfg(feature = "profiler")]
            profiler: None,
        }
    }
}

impl YagaPlugin {
    /// Where scripts get their messages, `on_update` runs, and tasks go on. The default is `Update`.
    pub fn schedule(mut self, schedule: impl ScheduleLabel) -> Self {
        self.schedule = schedule.intern();
        self
    }

    /// Writes editors' stubs for all that scripts see into this folder, as the game starts.
    #[cfg(feature = "stubs")]
    pub fn stubs(mut self, folder: impl Into<PathBuf>) -> Self {
        self.stubs = Some(folder.into());
        self
    }

    /// Lets an editor on this machine attach at this port. Each VM is a thread there.
    #[cfg(feature = "debugger")]
    pub fn debugger(mut self, port: u16) -> Self {
        self.debugger = Some(port);
        self
    }

    /// Samples all scripts, and writes this file for speedscope when the app is dropped.
    #[cfg(feature = "profiler")]
    pub fn profiler(mut self, file: impl Into<PathBuf>) -> Self {
        self.profiler = Some(file.into());
        self
    }
}

impl Plugin for YagaPlugin {
    fn build(&self, app: &mut App) {
        assert!(
            app.world().contains_resource::<AssetServer>(),
            "add `YagaPlugin` after `DefaultPlugins` or `AssetPlugin`"
        );
        crate::settings::settings(app).plugin = self.clone();
        let prepare = |world: &mut World| Host::of(world).prepare_frame(world);
        let update = |world: &mut World| Host::of(world).update(world);
        app.init_asset::<ScriptAsset>()
            .register_asset_loader(ScriptLoader)
            .add_message::<ScriptReport>()
            .script_component::<Transform>()
            .script_component::<Name>()
            .script_hook(FixedUpdate, "on_fixed_update")
            .add_systems(
                PreUpdate,
                prepare
                    .in_set(ScriptSystems)
                    .after(AssetTrackingSystems)
                    .after(bevy_input::InputSystems),
            )
            .add_systems(self.schedule, update.in_set(ScriptSystems).after(prepare));
    }
}
