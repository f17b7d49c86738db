//! Walks a type's `TypeInfo`, and adds each struct and enum in it to the script module.

use std::any::TypeId;
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use bevy_ecs::name::Name;
use bevy_reflect::enums::{EnumInfo, VariantInfo};
use bevy_reflect::std_traits::ReflectDefault;
use bevy_reflect::{TypeInfo, TypeRegistry};
use heck::ToUpperCamelCase;
use yaga::Result;
use yaga::dynamic::{ModuleBuilder, Type};

use super::accessors::Reflected;
use super::reflector::Reflector;
use super::sample::{Part, filled, part, parts};

pub(crate) struct Describer<'a> {
    pub module: ModuleBuilder,
    registry: &'a TypeRegistry,
    /// `None` for a type that scripts cannot have.
    known: HashMap<TypeId, Option<Type>>,
    /// The enums whose fields are being described.
    open_enums: HashSet<TypeId>,
}

/// The names to try for a type: its own, then with its crate's, and then with its whole path.
fn names(info: &TypeInfo) -> [String; 3] {
    let table = info.type_path_table();
    let own = table
        .ident()
        .filter(|it| *it == table.short_path())
        .map_or_else(|| table.short_path().to_upper_camel_case(), str::to_owned);
    let with_crate = table.crate_name().unwrap_or_default().to_upper_camel_case() + own.as_str();
    [own, with_crate, table.path().to_upper_camel_case()]
}

fn field_name(part: &Part, index: usize, count: usize) -> Cow<'static, str> {
    match part.name {
        Some(name) => name.into(),
        None if count == 1 => "value".into(),
        None => format!("item{index}").into(),
    }
}

fn has_data(info: &EnumInfo) -> bool {
    info.iter().any(|it| !matches!(it, VariantInfo::Unit(_)))
}

impl<'a> Describer<'a> {
    pub fn new(module: ModuleBuilder, registry: &'a TypeRegistry) -> Result<Self> {
        let texts = [
            Type::converted(|it: &Name| it.to_string(), |it| Ok(Name::new(it)))?,
            Type::converted(|it: &Cow<'static, str>| it.to_string(), |it| Ok(it.into()))?,
        ];
        let known = texts.into_iter().map(|it| (it.id(), Some(it))).collect();
        Ok(Self {
            module,
            registry,
            known,
            open_enums: HashSet::new(),
        })
    }

    /// `None` if scripts cannot have the type.
    pub fn registered(&mut self, info: &'static TypeInfo) -> Option<Type> {
        self.describe(
            info,
            Reflector::registered(self.registry, info.type_id()).as_ref(),
        )
    }

    fn describe(&mut self, info: &'static TypeInfo, own: Option<&Reflector>) -> Option<Type> {
        let id = info.type_id();
        if let Some(known) = self.known.get(&id) {
            return known.clone();
        }
        let ty = match Type::find(id) {
            Some(bound) => Some(bound),
            None => self.describe_new(&self.reflected(info, own?)),
        };
        self.known.insert(id, ty.clone());
        ty
    }

    fn reflected(&self, info: &'static TypeInfo, own: &Reflector) -> Reflected {
        let reflector = |variant, index, content: &Part| {
            Reflector::registered(self.registry, content.info?.type_id()).or_else(|| {
                // The type's table keeps the sample for good.
                let whole = Box::leak(own.build(&*filled(info, variant, self.registry, 0)?)?);
                Reflector::like(
                    part(whole.reflect_ref(), index)?.try_as_reflect()?,
                    self.registry,
                )
            })
        };
        let variants = (0..info.as_enum().map_or(1, EnumInfo::variant_len)).map(|variant| {
            parts(info, variant, self.registry)
                .iter()
                .enumerate()
                .map(|(index, it)| reflector(variant, index, it))
                .collect()
        });
        let default = self
            .registry
            .get_type_data::<ReflectDefault>(info.type_id())
            .cloned();
        Reflected {
            info,
            own: own.clone(),
            default,
            parts: variants.collect(),
        }
    }

    /// The name and the type of each part of a variant.
    fn fields(
        &mut self,
        owner: &Reflected,
        variant: usize,
    ) -> Vec<Option<(Cow<'static, str>, Type)>> {
        let all = parts(owner.info, variant, self.registry);
        let each = all.iter().zip(&owner.parts[variant]).enumerate();
        each.map(|(index, (it, reflector))| {
            Some((
                field_name(it, index, all.len()),
                self.describe(it.info?, Some(reflector.as_ref()?))?,
            ))
        })
        .collect()
    }

    fn contents(&mut self, owner: &Reflected, variant: usize) -> Option<Vec<Type>> {
        self.fields(owner, variant)
            .into_iter()
            .map(|it| Some(it?.1))
            .collect()
    }

    fn describe_new(&mut self, it: &Reflected) -> Option<Type> {
        let id = it.info.type_id();
        match it.info {
            TypeInfo::Struct(_) | TypeInfo::TupleStruct(_) => self.describe_struct(it),
            TypeInfo::Enum(_) if it.info.type_path().starts_with("core::option::Option<") => {
                Some(Type::optional(id, &self.contents(it, 1)?[0], it.clone()))
            }
            TypeInfo::Enum(info) => self.describe_enum(it, info),
            TypeInfo::Tuple(_) => Type::tuple(id, &self.contents(it, 0)?, it.clone()).ok(),
            TypeInfo::Array(info) => {
                Type::array(id, &self.contents(it, 0)?[0], info.capacity(), it.clone()).ok()
            }
            TypeInfo::List(_) => Some(Type::sequence(id, &self.contents(it, 0)?[0], it.clone())),
            TypeInfo::Map(_) | TypeInfo::Set(_) => {
                let key = parts(it.info, 0, self.registry)[0].info?;
                let contents = self
                    .contents(it, 0)
                    .filter(|_| !key.as_enum().is_ok_and(has_data))?;
                Type::map(id, &contents[0], contents.get(1), it.clone()).ok()
            }
            TypeInfo::Opaque(_) => None,
        }
    }

    /// Adds a struct or an enum under the first name that is free.
    fn declare(&mut self, it: &Reflected) -> Option<Type> {
        let (id, module) = (it.info.type_id(), &mut self.module);
        let declared = self.known.entry(id).or_insert_with(|| {
            names(it.info).iter().find_map(|name| match it.info {
                TypeInfo::Enum(info) if has_data(info) => {
                    module.add_data_enum(name, id, it.clone()).ok()
                }
                TypeInfo::Enum(_) => module.add_enum(name, id, it.clone()).ok(),
                _ => module.add_struct(name, id, it.clone()).ok(),
            })
        });
        declared.clone()
    }

    /// A field that scripts cannot have is hidden.
    fn describe_struct(&mut self, it: &Reflected) -> Option<Type> {
        let ty = self.declare(it)?;
        for (index, field) in self.fields(it, 0).into_iter().enumerate() {
            if field.is_none_or(|(name, field)| {
                self.module.add_field(&ty, index, &name, &field).is_err()
            }) {
                self.module.note_hidden_fields(&ty).ok()?;
            }
        }
        Some(ty)
    }

    /// A variant with a field that scripts cannot have is left out, and so is an enum with no other variant.
    fn describe_enum(&mut self, it: &Reflected, info: &EnumInfo) -> Option<Type> {
        if !self.open_enums.insert(info.type_id()) {
            return self.declare(it);
        }
        let whole = |index| {
            Some((
                index,
                self.fields(it, index)
                    .into_iter()
                    .collect::<Option<Vec<_>>>()?,
            ))
        };
        let variants = Vec::from_iter((0..info.variant_len()).filter_map(whole));
        if variants.is_empty() {
            // One that holds itself has been declared by now. Scripts then see only the name of its first variant.
            let ty = self.known.get(&info.type_id())?.clone()?;
            self.module
                .add_variant(&ty, 0, info.variant_names()[0])
                .and_then(|()| self.module.note_hidden_fields(&ty))
                .ok()?;
            return Some(ty);
        }
        let ty = self.declare(it)?;
        for (index, fields) in variants {
            self.module
                .add_variant(&ty, index, info.variant_names()[index])
                .ok()?;
            for (index, (name, field)) in fields.into_iter().enumerate() {
                self.module.add_field(&ty, index, &name, &field).ok()?;
            }
        }
        Some(ty)
    }
}
