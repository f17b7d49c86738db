//! The types that scripts see, and the script module that is made of them.

use std::any::TypeId;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::RelationshipAccessor;
use bevy_reflect::{TypeInfo, TypeRegistry};
use heck::ToSnakeCase;
use yaga::dynamic::{ModuleBuilder, Type};
use yaga::{Module, Result, Value};

use crate::bundles::Bundles;
use crate::components::{AsResource, OnEntity};
use crate::mods::Callers;
use crate::reflect::Describer;
use crate::settings::{Role, Sender, Settings};
use crate::{error, suggestion};

/// A component or a resource.
pub(crate) struct Stored {
    pub name: String,
    pub ty: Type,
    pub id: ComponentId,
    pub reflect: ReflectComponent,
    pub is_mutable: bool,
    pub is_relationship: bool,
    /// Whether Bevy keeps it in step with a relationship, as it does `Children`.
    pub is_derived: bool,
    pub is_saved: bool,
    pub callers: Callers,
}

/// A message or an event.
pub(crate) struct Sent {
    pub name: String,
    pub ty: Type,
    pub hook: String,
    pub write: Option<Sender>,
    pub trigger: Option<Sender>,
}

pub(crate) struct Types {
    /// Both in the order in which the game named them.
    pub components: Vec<Arc<Stored>>,
    pub resources: Vec<Arc<Stored>>,
    pub sent: HashMap<TypeId, Sent>,
    by_name: HashMap<String, Arc<Stored>>,
    by_type: BTreeMap<TypeId, Arc<Stored>>,
    /// `bevy` and `glam`, which every VM has.
    pub modules: Vec<Module>,
    /// The name of each component's field in `Entity`.
    pub fields: HashMap<ComponentId, String>,
    pub bundles: Bundles,
    pub callers: Callers,
    /// Those of `Saved` and `SpawnedBy`, which a script's new entity gets.
    pub markers: [ComponentId; 2],
}

#[derive(Resource, Clone)]
pub(crate) struct Catalog(pub Arc<Types>);

impl Types {
    pub fn of(world: &World) -> Arc<Self> {
        Arc::clone(&world.resource::<Catalog>().0)
    }

    pub fn component_named(&self, name: &str) -> Option<&Arc<Stored>> {
        self.by_name.get(name)
    }

    /// The component that `value` is one of. A string is a `Name`.
    pub fn component_in(&self, value: &Value) -> Result<&Stored> {
        let name = matches!(value, Value::String(_)).then(TypeId::of::<Name>);
        let found = Type::id_in(value)
            .or(name)
            .and_then(|it| self.by_type.get(&it));
        found
            .map(|it| &**it)
            .ok_or_else(|| error!(Type, "expected a component, got {value}"))
    }

    pub fn no_component<'a>(
        &'a self,
        name: &str,
        custom: impl Iterator<Item = &'a str>,
    ) -> yaga::Error {
        let hint = suggestion(name, self.by_name.keys().map(String::as_str).chain(custom));
        error!(Key, "no component is named `{name}`{hint}")
    }

    /// Describes each type. One that scripts cannot have is left out, with a line in `problems`.
    pub fn build(
        world: &mut World,
        settings: &Settings,
        problems: &mut Vec<String>,
    ) -> Result<Self> {
        let registry = world.resource::<AppTypeRegistry>().clone();
        let registry = registry.read();
        let mut describer =
            Describer::new(ModuleBuilder::extending(&crate::api::module()), &registry)?;
        let mut this = Self {
            components: Vec::new(),
            resources: Vec::new(),
            sent: HashMap::new(),
            by_name: HashMap::new(),
            by_type: BTreeMap::new(),
            modules: Vec::new(),
            fields: HashMap::new(),
            bundles: Bundles::default(),
            callers: Callers {
                has_mods: !settings.mod_folders.is_empty(),
            },
            markers: [
                world.register_component::<crate::Saved>(),
                world.register_component::<crate::mods::SpawnedBy>(),
            ],
        };
        for &(info, role) in &settings.types {
            let is_saved = !settings.unsaved.contains(&info.type_id());
            if let Err(error) = this.add(world, (&mut describer, &registry), info, role, is_saved) {
                problems.push(format!(
                    "scripts do not see `{}`: {error}",
                    info.type_path()
                ));
            }
        }
        for (info, role) in registered(&registry, settings) {
            // The game did not ask for this type by name, so it need not hear that it is left out.
            let _ = this.add(world, (&mut describer, &registry), info, role, false);
        }
        this.modules = vec![describer.module.finish()?, yaga::glam::module()];
        Ok(this)
    }

    fn add(
        &mut self,
        world: &mut World,
        (describer, registry): (&mut Describer<'_>, &TypeRegistry),
        info: &'static TypeInfo,
        role: Role,
        is_saved: bool,
    ) -> Result<()> {
        let ty = describer.registered(info).ok_or_else(|| {
            error!(
                Type,
                "reflection shows no field or variant of it that scripts can have"
            )
        })?;
        // A type that scripts have as a string, such as `Name`, has no name of its own there.
        let name = Some(ty.to_string())
            .filter(|it| it != "string")
            .unwrap_or_else(|| info.type_path_table().short_path().to_owned());
        match role {
            Role::Message(write) => self.sent_entry(name, ty)?.write = Some(write),
            Role::Event(trigger) => self.sent_entry(name, ty)?.trigger = Some(trigger),
            Role::Component | Role::Resource => {
                let reflect = registry
                    .get_type_data::<ReflectComponent>(ty.id())
                    .ok_or_else(|| error!(Type, "it is not a component"))?;
                let stored = Arc::new(Stored::new(
                    world,
                    name,
                    ty,
                    reflect.clone(),
                    is_saved,
                    self.callers,
                ));
                match role {
                    Role::Resource => self.add_resource(&mut describer.module, stored)?,
                    _ => self.add_component(&mut describer.module, stored)?,
                }
            }
        }
        Ok(())
    }

    fn sent_entry(&mut self, name: String, ty: Type) -> Result<&mut Sent> {
        let hook = format!("on_{}", name.to_snake_case());
        if crate::api::HOOKS.contains(&&*hook)
            || self
                .sent
                .values()
                .any(|it| it.hook == hook && it.ty.id() != ty.id())
        {
            return Err(error!(Type, "its hook would be `{hook}`, which is taken"));
        }
        Ok(self.sent.entry(ty.id()).or_insert(Sent {
            name,
            ty,
            hook,
            write: None,
            trigger: None,
        }))
    }

    fn add_resource(&mut self, module: &mut ModuleBuilder, it: Arc<Stored>) -> Result<()> {
        let name = it.name.to_snake_case();
        let mut add = |name: &str| module.add_variable(name, &it.ty, AsResource(Arc::clone(&it)));
        add(&name).or_else(|_| add(&format!("{name}_resource")))?;
        self.resources.push(it);
        Ok(())
    }

    fn add_component(&mut self, module: &mut ModuleBuilder, it: Arc<Stored>) -> Result<()> {
        if self.by_name.contains_key(&it.name) {
            return Err(error!(Type, "another component is named `{}`", it.name));
        }
        let name = it.name.to_snake_case();
        // A script that despawns children in a loop would change the list under it.
        let ty = if it.is_derived {
            it.ty.copied()
        } else {
            it.ty.clone()
        };
        let mut add = |name: String| {
            module
                .add_id_field::<Entity>(&name, &ty, OnEntity(Arc::clone(&it)))
                .map(|()| name)
        };
        let field = add(name.clone()).or_else(|_| add(format!("{name}_component")))?;
        self.fields.insert(it.id, field);
        self.by_name.insert(it.name.clone(), Arc::clone(&it));
        self.by_type.insert(it.ty.id(), Arc::clone(&it));
        self.components.push(it);
        Ok(())
    }
}

impl Stored {
    fn new(
        world: &mut World,
        name: String,
        ty: Type,
        reflect: ReflectComponent,
        is_saved: bool,
        callers: Callers,
    ) -> Self {
        let id = reflect.register_component(world);
        let info = world
            .components()
            .get_info(id)
            .expect("it has just been registered");
        let is_derived = matches!(
            info.relationship_accessor(),
            Some(RelationshipAccessor::RelationshipTarget { .. })
        );
        let is_relationship = info.relationship_accessor().is_some();
        Self {
            name,
            ty,
            id,
            reflect,
            is_mutable: info.mutable(),
            is_relationship,
            is_derived,
            is_saved: is_saved && !is_derived,
            callers,
        }
    }
}

/// The components and resources that only the registry knows, in an order that is the same in each run.
fn registered(registry: &TypeRegistry, settings: &Settings) -> Vec<(&'static TypeInfo, Role)> {
    let is_wanted = |id| {
        let is_named = settings.types.iter().any(|it| it.0.type_id() == id);
        settings.takes_all_registered
            && !is_named
            && id != TypeId::of::<bevy_ecs::resource::IsResource>()
    };
    let all = registry
        .iter_with_data::<ReflectComponent>()
        .map(|it| it.0)
        .filter(|it| is_wanted(it.type_id()));
    let mut all = Vec::from_iter(all.map(|it| {
        (
            it.type_info(),
            if it.contains::<ReflectResource>() {
                Role::Resource
            } else {
                Role::Component
            },
        )
    }));
    all.sort_by_key(|it| it.0.type_path());
    all
}
