//! What the game says about its scripts before it starts.

use std::any::{Any, TypeId};
use std::collections::HashSet;

use bevy_app::App;
use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_reflect::{FromReflect, GetTypeRegistration, Reflect, TypeInfo, Typed};

use crate::catalog::Catalog;
use crate::{Permissions, ScriptSystems};

/// Writes a message, or triggers an event.
pub(crate) type Sender = fn(&mut World, Box<dyn Any>);
/// Gives copies of the messages or events since it was last called.
pub(crate) type Receiver = Box<dyn FnMut(&mut World) -> Vec<Box<dyn Reflect>> + Send + Sync>;

#[derive(Clone, Copy)]
pub(crate) enum Role {
    Component,
    Resource,
    Message(Sender),
    Event(Sender),
}

/// It is removed when the first script system runs.
#[derive(Resource, Default)]
pub(crate) struct Settings {
    pub types: Vec<(&'static TypeInfo, Role)>,
    pub receivers: Vec<(TypeId, Receiver)>,
    pub takes_all_registered: bool,
    pub unsaved: HashSet<TypeId>,
    pub modules: Vec<yaga::Module>,
    pub mod_folders: Vec<(String, Permissions)>,
    pub hooks: Vec<&'static str>,
    pub plugin: crate::YagaPlugin,
}

/// The events of one type that scripts have not had yet.
#[derive(Resource)]
struct Triggered<E: Event>(Vec<Box<dyn Reflect>>, std::marker::PhantomData<E>);

fn copy<T: FromReflect>(value: &T) -> Option<Box<dyn Reflect>> {
    value
        .reflect_clone()
        .ok()
        .or_else(|| Some(Box::new(T::from_reflect(value)?)))
}

fn unbox<T: 'static>(value: Box<dyn Any>) -> T {
    *value.downcast().expect("a sender is given its own type")
}

/// What `#[derive(Reflect)]` gives a type.
pub trait Reflected: FromReflect + Typed + GetTypeRegistration {}

impl<T: FromReflect + Typed + GetTypeRegistration> Reflected for T {}

pub(crate) fn settings(app: &mut App) -> Mut<'_, Settings> {
    assert!(
        !app.world().contains_resource::<Catalog>(),
        "scripts have started, so what they see can no longer change"
    );
    app.world_mut().get_resource_or_init()
}

/// Returns whether the type is new in this role.
fn expose<T: Reflected>(app: &mut App, role: Role) -> bool {
    let types = &mut settings(app.register_type::<T>()).into_inner().types;
    let is_new = !types
        .iter()
        .any(|it| it.0.is::<T>() && std::mem::discriminant(&it.1) == std::mem::discriminant(&role));
    types.extend(is_new.then_some((T::type_info(), role)));
    is_new
}

/// Says what scripts see, and when they run. Call these before the app runs.
///
/// # Panics
/// Each method panics once scripts have started.
pub trait ScriptApp {
    /// Makes a component a field of every entity: `Health` is `entity.health`.
    fn script_component<C: Component + Reflected>(&mut self) -> &mut Self;

    /// Makes a resource a variable of the module: `Score` is `bevy.score`.
    fn script_resource<R: Resource + Reflected>(&mut self) -> &mut Self;

    /// Adds a message. Scripts write it with `bevy.send`, and get `Damage` in the hook `on_damage`.
    fn script_message<M: Message + Reflected>(&mut self) -> &mut Self;

    /// Lets scripts trigger an event with `bevy.trigger`. They get `Explode` in the hook `on_explode`.
    fn script_event<E: for<'a> Event<Trigger<'a>: Default> + Reflected>(&mut self) -> &mut Self;

    /// Shows scripts every component and resource in the type registry too. Saves leave those out.
    fn script_registered_types(&mut self) -> &mut Self;

    /// Leaves a component or a resource out of saves.
    fn script_unsaved<T: 'static>(&mut self) -> &mut Self;

    /// Installs a module of your own, whose functions may take the `World` as a context. Mods get it only with
    /// [`Permissions::module`].
    fn script_module(&mut self, module: yaga::Module) -> &mut Self;

    /// Calls each script's function `name` in `schedule`, with the seconds since the last frame or step.
    fn script_hook(&mut self, schedule: impl ScheduleLabel, name: &'static str) -> &mut Self;

    /// Runs each folder inside this asset folder as a mod, in a sandbox of its own.
    fn add_mods(&mut self, folder: &str, permissions: Permissions) -> &mut Self;
}

impl ScriptApp for App {
    fn script_component<C: Component + Reflected>(&mut self) -> &mut Self {
        expose::<C>(self, Role::Component);
        self.register_type_data::<C, ReflectComponent>()
    }

    fn script_resource<R: Resource + Reflected>(&mut self) -> &mut Self {
        expose::<R>(self, Role::Resource);
        self.register_type_data::<R, ReflectComponent>()
    }

    fn script_message<M: Message + Reflected>(&mut self) -> &mut Self {
        if expose::<M>(
            self,
            Role::Message(|world, it| _ = world.write_message(unbox::<M>(it))),
        ) {
            let mut cursor = MessageCursor::<M>::default();
            let receive =
                move |world: &mut World| cursor.read(world.resource()).filter_map(copy).collect();
            settings(self.add_message::<M>())
                .receivers
                .push((TypeId::of::<M>(), Box::new(receive)));
        }
        self
    }

    fn script_event<E: for<'a> Event<Trigger<'a>: Default> + Reflected>(&mut self) -> &mut Self {
        if expose::<E>(self, Role::Event(|world, it| world.trigger(unbox::<E>(it)))) {
            self.insert_resource(Triggered::<E>(Vec::new(), std::marker::PhantomData));
            self.add_observer(|on: On<E>, mut waiting: ResMut<Triggered<E>>| {
                waiting.0.extend(copy(on.event()))
            });
            let receive =
                |world: &mut World| std::mem::take(&mut world.resource_mut::<Triggered<E>>().0);
            settings(self)
                .receivers
                .push((TypeId::of::<E>(), Box::new(receive)));
        }
        self
    }

    fn script_registered_types(&mut self) -> &mut Self {
        settings(self).takes_all_registered = true;
        self
    }

    fn script_unsaved<T: 'static>(&mut self) -> &mut Self {
        settings(self).unsaved.insert(TypeId::of::<T>());
        self
    }

    fn script_module(&mut self, module: yaga::Module) -> &mut Self {
        settings(self).modules.push(module);
        self
    }

    fn script_hook(&mut self, schedule: impl ScheduleLabel, name: &'static str) -> &mut Self {
        settings(self).hooks.push(name);
        let run = move |world: &mut World| crate::host::Host::of(world).run_hook(world, name);
        self.add_systems(schedule, run.in_set(ScriptSystems))
    }

    fn add_mods(&mut self, folder: &str, permissions: Permissions) -> &mut Self {
        settings(self)
            .mod_folders
            .push((folder.to_owned(), permissions));
        self
    }
}
