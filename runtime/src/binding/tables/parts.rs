//! Structs with no default, which are made only once all their fields have been read.

use std::any::Any;
use std::marker::PhantomData;

use super::variant::{Finish, Make};
use super::{About, Field, Variant};
use crate::binding::{Convert, In};
use crate::{Error, ErrorKind, Result, Value};

/// Gives `T`'s default. The inherent constant hides that of [`NoDefault`] where it applies.
pub struct Initial<T>(PhantomData<T>);

impl<T: Default> Initial<T> {
    pub const MAKE: Option<fn() -> T> = Some(T::default);
}

pub trait NoDefault<T> {
    const MAKE: Option<fn() -> T> = None;
}

impl<T> NoDefault<T> for Initial<T> {}

/// The fields that have been read so far.
#[derive(Default)]
pub struct Parts(Vec<(&'static str, Box<dyn Any>)>);

impl Parts {
    pub fn take<K, F: Convert<K>>(&mut self, name: &str, default: Option<fn() -> F>) -> Result<F> {
        match (self.remove(name).and_then(|it| it.downcast().ok()), default) {
            (Some(value), _) => Ok(*value),
            (None, Some(default)) => Ok(default()),
            (None, None) if F::IS_OPTIONAL => F::read(In::host(&Value::Nil)),
            (None, None) => Err(Self::lacks(name)),
        }
    }

    pub(crate) fn remove(&mut self, name: &str) -> Option<Box<dyn Any>> {
        let at = self.0.iter().rposition(|it| it.0 == name)?;
        Some(self.0.remove(at).1)
    }

    pub(crate) fn lacks(name: &str) -> Error {
        Error::of(
            ErrorKind::Type,
            format_args!("the field `{name}` is missing, and has no default"),
        )
    }
}

/// Makes a struct from its default if it has one, and else from its parts.
pub struct Assembled<T> {
    pub initial: Option<fn() -> T>,
    /// Applies the defaults that `initial` does not know.
    pub preset: fn(&mut T),
    pub assemble: fn(&mut Parts) -> Result<T>,
}

impl<T: 'static> Make for Assembled<T> {
    fn with_default(&self, finish: Finish<'_>) -> Result<()> {
        let mut value =
            self.initial
                .ok_or_else(|| Error::of(ErrorKind::Type, "it has no default"))?();
        (self.preset)(&mut value);
        finish(&mut value)
    }

    fn matches(&self, value: &dyn Any) -> bool {
        value.is::<T>()
    }

    fn needs_parts(&self) -> bool {
        self.initial.is_none()
    }

    fn assemble(&self, parts: &mut Parts, finish: Finish<'_>) -> Result<()> {
        finish(&mut (self.assemble)(parts)?)
    }
}

impl Variant {
    pub const fn assembled<T: 'static>(
        about: About,
        maker: &'static Assembled<T>,
        fields: &'static [Field],
    ) -> Self {
        Self {
            about,
            fields,
            maker,
            is_plain_data: false,
        }
    }

    /// Makes a value, whose fields `fill` sets with [`Field::fill`], and gives it to `finish`.
    #[inline]
    pub(crate) fn make(
        &self,
        mut fill: impl FnMut(&mut dyn Any) -> Result<()>,
        finish: Finish<'_>,
    ) -> Result<()> {
        if !self.maker.needs_parts() {
            return self
                .maker
                .with_default(&mut |value| fill(value).and_then(|()| finish(value)));
        }
        let mut parts = Parts::default();
        fill(&mut parts)?;
        self.maker.assemble(&mut parts, finish)
    }
}

impl Field {
    /// Sets this stored field of a value that is being made.
    pub(crate) fn fill(&self, owner: &mut dyn Any, value: In<'_>) -> Result<()> {
        if let Some(Parts(parts)) = owner.downcast_mut() {
            parts.push((self.about.name.text, self.ty.read(value)?));
            return Ok(());
        }
        self.access
            .part_mut(owner)
            .map_or(Ok(()), |place| self.ty.read_into(value, place))
    }
}
