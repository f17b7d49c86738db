//! Puts parts together as dynamic values, and takes values apart.

use bevy_ecs::entity::Entity;
use bevy_reflect::array::DynamicArray;
use bevy_reflect::enums::{DynamicEnum, DynamicVariant, VariantInfo};
use bevy_reflect::list::DynamicList;
use bevy_reflect::map::{DynamicMap, Map};
use bevy_reflect::set::DynamicSet;
use bevy_reflect::std_traits::ReflectDefault;
use bevy_reflect::structs::DynamicStruct;
use bevy_reflect::tuple::DynamicTuple;
use bevy_reflect::tuple_struct::DynamicTupleStruct;
use bevy_reflect::{
    NamedField, PartialReflect, ReflectMut, ReflectRef, TypeInfo, TypeRegistry, UnnamedField,
};

type Boxed = Box<dyn PartialReflect>;

/// A field of a struct or a variant, or what a container holds.
pub(super) struct Part {
    pub name: Option<&'static str>,
    pub info: Option<&'static TypeInfo>,
}

/// The parts of one variant. An array or a list has one, for all its elements, and a map has two.
pub(super) fn parts(info: &TypeInfo, variant: usize, registry: &TypeRegistry) -> Vec<Part> {
    let named = |it: &NamedField| Part {
        name: Some(it.name()),
        info: it.type_info(),
    };
    let unnamed = |it: &UnnamedField| Part {
        name: None,
        info: it.type_info(),
    };
    let content = |info| Part { name: None, info };
    match info {
        TypeInfo::Struct(it) => it.iter().map(named).collect(),
        TypeInfo::TupleStruct(it) => it.iter().map(unnamed).collect(),
        TypeInfo::Tuple(it) => it.iter().map(unnamed).collect(),
        TypeInfo::Enum(it) => match it.variant_at(variant) {
            Some(VariantInfo::Struct(it)) => it.iter().map(named).collect(),
            Some(VariantInfo::Tuple(it)) => it.iter().map(unnamed).collect(),
            _ => Vec::new(),
        },
        TypeInfo::Array(it) => vec![content(it.item_info())],
        TypeInfo::List(it) => vec![content(it.item_info())],
        TypeInfo::Map(it) => vec![content(it.key_info()), content(it.value_info())],
        TypeInfo::Set(it) => vec![content(registry.get_type_info(it.value_ty().id()))],
        TypeInfo::Opaque(_) => Vec::new(),
    }
}

/// A dynamic value of one variant, from all its parts. For a container they are its elements.
pub(super) fn assemble(info: &TypeInfo, variant: usize, parts: Vec<Boxed>) -> Option<Boxed> {
    let named = |names: &[&'static str], parts: Vec<Boxed>| {
        DynamicStruct::from_iter(names.iter().copied().zip(parts))
    };
    Some(match info {
        TypeInfo::Struct(it) => Box::new(named(it.field_names(), parts)),
        TypeInfo::TupleStruct(_) => Box::new(DynamicTupleStruct::from_iter(parts)),
        TypeInfo::Tuple(_) => Box::new(DynamicTuple::from_iter(parts)),
        TypeInfo::Enum(it) => {
            let content = match it.variant_at(variant)? {
                VariantInfo::Struct(it) => DynamicVariant::Struct(named(it.field_names(), parts)),
                VariantInfo::Tuple(_) => DynamicVariant::Tuple(DynamicTuple::from_iter(parts)),
                VariantInfo::Unit(_) => DynamicVariant::Unit,
            };
            Box::new(DynamicEnum::new_with_index(
                variant,
                it.variant_at(variant)?.name(),
                content,
            ))
        }
        TypeInfo::Array(_) => Box::new(DynamicArray::new(parts.into())),
        TypeInfo::List(_) => Box::new(DynamicList::from_iter(parts)),
        TypeInfo::Set(_) if parts.is_empty() => Box::new(DynamicSet::default()),
        TypeInfo::Map(_) => {
            let (mut map, mut parts) = (DynamicMap::default(), parts.into_iter());
            if let (Some(key), Some(value)) = (parts.next(), parts.next()) {
                // A dynamic map panics at a key with no hash.
                key.reflect_hash()?;
                map.insert_boxed(key, value);
            }
            Box::new(map)
        }
        TypeInfo::Set(_) | TypeInfo::Opaque(_) => return None,
    })
}

/// A dynamic value of one variant that has each of its [`parts`], as simple as they can be.
pub(super) fn filled(
    info: &TypeInfo,
    variant: usize,
    registry: &TypeRegistry,
    depth: usize,
) -> Option<Boxed> {
    let repeats = info.as_array().map_or(1, |it| it.capacity());
    let parts = parts(info, variant, registry);
    let each = parts.iter().flat_map(|it| std::iter::repeat_n(it, repeats));
    assemble(
        info,
        variant,
        each.map(|it| simplest(it.info?, registry, depth + 1))
            .collect::<Option<_>>()?,
    )
}

/// Some value of a type, in which every list and map is empty.
fn simplest(info: &TypeInfo, registry: &TypeRegistry, depth: usize) -> Option<Boxed> {
    /// It ends the search in an enum that holds itself.
    const DEEPEST: usize = 16;
    match info {
        _ if depth > DEEPEST => None,
        _ if info.is::<Entity>() => Some(Box::new(Entity::PLACEHOLDER)),
        TypeInfo::Opaque(_) => Some(
            registry
                .get_type_data::<ReflectDefault>(info.type_id())?
                .default(),
        ),
        TypeInfo::List(_) | TypeInfo::Map(_) | TypeInfo::Set(_) => assemble(info, 0, Vec::new()),
        TypeInfo::Enum(it) => {
            (0..it.variant_len()).find_map(|variant| filled(info, variant, registry, depth))
        }
        _ => filled(info, 0, registry, depth),
    }
}

/// One of the [`parts`] of a value, or an element of an array.
#[inline]
pub(super) fn part(value: ReflectRef<'_>, index: usize) -> Option<&dyn PartialReflect> {
    match value {
        ReflectRef::Struct(it) => it.field_at(index),
        ReflectRef::TupleStruct(it) => it.field(index),
        ReflectRef::Tuple(it) => it.field(index),
        ReflectRef::Enum(it) => it.field_at(index),
        ReflectRef::Array(it) => it.get(index),
        ReflectRef::List(it) => it.get(index),
        ReflectRef::Map(it) => it
            .iter()
            .next()
            .map(|(key, value)| if index == 0 { key } else { value }),
        _ => None,
    }
}

#[inline]
pub(super) fn part_mut(value: ReflectMut<'_>, index: usize) -> Option<&mut dyn PartialReflect> {
    match value {
        ReflectMut::Struct(it) => it.field_at_mut(index),
        ReflectMut::TupleStruct(it) => it.field_mut(index),
        ReflectMut::Tuple(it) => it.field_mut(index),
        ReflectMut::Enum(it) => it.field_at_mut(index),
        ReflectMut::Array(it) => it.get_mut(index),
        ReflectMut::List(it) => it.get_mut(index),
        _ => None,
    }
}
