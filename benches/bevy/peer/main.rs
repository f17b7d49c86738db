//! bevy_mod_scripting's side.

#[path = "../measure.rs"]
mod measure;

use bevy_app::{PluginGroup, Update};
use bevy_asset::AssetServer;
use bevy_ecs::prelude::*;
use bevy_mod_scripting::core::script::ContextPolicy;
use bevy_mod_scripting::prelude::*;
use measure::{CASES, Case};

callback_labels!(OnUpdate => "on_update");

#[derive(Component, Clone)]
#[component(on_insert = attach)]
struct Script(bevy_asset::Handle<ScriptAsset>);

fn attach(
    mut world: bevy_ecs::world::DeferredWorld<'_>,
    context: bevy_ecs::lifecycle::HookContext,
) {
    let handle = world.get::<Script>(context.entity).map(|it| it.0.clone());
    world
        .commands()
        .entity(context.entity)
        .insert(ScriptComponent::new(handle));
}

fn run(label: &str, cases: &[Case], policy: fn() -> ContextPolicy) {
    measure::run(label, cases, |app, case| {
        app.add_plugins(BMSPlugin.set(LuaScriptingPlugin::default().set_context_policy(policy())));
        let call = |mut calls: MessageWriter<ScriptCallbackMessage>| {
            calls.write(ScriptCallbackMessage::new_for_all_scripts(
                OnUpdate,
                vec![ScriptValue::Float(0.0)],
            ));
        };
        app.add_systems(
            Update,
            (call, event_handler::<OnUpdate, LuaScriptingPlugin>).chain(),
        );
        Script(
            app.world()
                .resource::<AssetServer>()
                .load(format!("{case:?}.lua").to_lowercase()),
        )
    });
}

fn main() {
    run("peer", CASES, ContextPolicy::default);
    // With one Lua state for all, the entities share their variables, so none can keep its translation.
    run("peer, one Lua state", &[Case::Hook], ContextPolicy::shared);
}
