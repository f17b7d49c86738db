//! Gets a `dyn Reflect` back from the `dyn Any` that the runtime holds, and makes new values.

use std::any::{Any, TypeId};
use std::sync::Arc;

use bevy_reflect::{PartialReflect, Reflect, ReflectFromPtr, ReflectFromReflect, TypeRegistry};

use super::sample::part;
use super::unregistered::{Sample, parts_in_place};

const MISMATCH: &str = "the runtime gives an accessor only values of its own type";

/// What reflection can do with one type.
#[derive(Clone)]
pub(super) enum Reflector {
    Registered(ReflectFromPtr, ReflectFromReflect),
    /// Bevy registers no functions for tuples, arrays and a few lists. A tuple or an array also has the
    /// reflector of each part.
    Unregistered(Sample, Option<Arc<[Reflector]>>),
}

impl Reflector {
    pub fn registered(registry: &TypeRegistry, id: TypeId) -> Option<Self> {
        let registration = registry.get(id)?;
        Some(Self::Registered(
            registration.data::<ReflectFromPtr>()?.clone(),
            registration.data::<ReflectFromReflect>()?.clone(),
        ))
    }

    /// That of the type of `sample`, in which every list and map is empty.
    pub fn like(sample: &'static dyn Reflect, registry: &TypeRegistry) -> Option<Self> {
        Self::registered(registry, <dyn Any>::type_id(sample)).or_else(|| {
            let parts = match parts_in_place(sample) {
                Some(parts) => Some(
                    parts
                        .into_iter()
                        .map(|it| Self::like(it, registry))
                        .collect::<Option<_>>()?,
                ),
                None => sample.reflect_clone().ok().map(|_| None)?,
            };
            Some(Self::Unregistered(Sample(sample), parts))
        })
    }

    pub fn get<'a>(&self, value: &'a dyn Any) -> &'a dyn Reflect {
        match self {
            Self::Registered(cast, _) => cast.as_reflect(value),
            Self::Unregistered(sample, _) => sample.cast(value),
        }
        .expect(MISMATCH)
    }

    pub fn get_mut<'a>(&self, value: &'a mut dyn Any) -> &'a mut dyn Reflect {
        match self {
            Self::Registered(cast, _) => cast.as_reflect_mut(value),
            Self::Unregistered(sample, _) => sample.cast_mut(value),
        }
        .expect(MISMATCH)
    }

    pub fn take(&self, value: Box<dyn Any>) -> Box<dyn Reflect> {
        match self {
            Self::Registered(cast, _) => cast.box_as_reflect(value).ok(),
            Self::Unregistered(sample, _) => sample.cast_box(value),
        }
        .expect(MISMATCH)
    }

    /// A value of the real type, with the content of `dynamic`.
    pub fn build(&self, dynamic: &dyn PartialReflect) -> Option<Box<dyn Reflect>> {
        match self {
            Self::Registered(_, convert) => convert.from_reflect(dynamic),
            Self::Unregistered(sample, Some(parts)) => {
                let built = parts
                    .iter()
                    .enumerate()
                    .map(|(at, it)| it.build(part(dynamic.reflect_ref(), at)?));
                sample.with_parts(built.collect::<Option<_>>()?)
            }
            Self::Unregistered(sample, None) => {
                let mut value = sample.0.reflect_clone().ok()?;
                value.try_apply(dynamic).ok().map(|()| value)
            }
        }
    }

    /// Clones a value as Bevy clones a component: fields that reflection can neither see nor clone get their
    /// defaults.
    pub fn copy(&self, value: &dyn Any) -> Box<dyn Any> {
        let value = self.get(value);
        let copy = value.reflect_clone().ok().or_else(|| self.build(value));
        copy.expect("`FromReflect` takes a value of its own type")
    }
}
