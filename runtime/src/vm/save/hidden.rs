//! Saving the Rust state that scripts do not see, and detecting a struct that has such state.

use std::any::Any;

use super::Save;
use crate::binding::{Equal, Hidden, Probe, Record, Saving};
use crate::{Error, ErrorKind, Result};

#[allow(missing_docs)]
impl Saving {
    pub const fn of<T: Save<M>, M>() -> Self {
        use crate::binding::{cast, cast_mut, unbox};
        Self {
            save: |value, fields| cast::<T>(value).save(cast_mut(fields)),
            load: |fields| Ok(Box::new(T::load(cast(fields))?)),
            replace: |place, value| *cast_mut(place) = unbox::<T>(value),
            build: |object, value| object.build(unbox::<T>(value)),
        }
    }
}

impl Record {
    pub(super) fn saving(&self) -> Option<Saving> {
        self.hidden.and_then(|hidden| hidden().saving)
    }

    /// Fails unless the exported fields are the whole of `value`.
    pub(crate) fn check_whole(&self, value: &dyn Any) -> Result<()> {
        let is_whole = self.hidden.is_none_or(|hidden| match hidden() {
            Hidden {
                saving: Some(_), ..
            } => false,
            _ if self.is_opaque() => false,
            // A NaN makes a value differ from itself.
            Hidden {
                equal: Some(equal), ..
            } if equal(value, value) => self.equals_its_fields(value, equal),
            Hidden { is_certain, .. } => !is_certain && self.is_filled_by_fields(value),
        });
        if !is_whole {
            let name = self.about.name.text;
            let message = format!(
                "{name} has state that scripts do not see, so it cannot be saved without `yaga::Save`"
            );
            return Err(Error::of(ErrorKind::Type, message));
        }
        match (self.base, self.upcast.and_then(|it| it.get(value))) {
            (Some(base), Some(part)) => base.check_whole(part),
            _ => Ok(()),
        }
    }

    fn equals_its_fields(&self, value: &dyn Any, equal: Equal) -> bool {
        let (only, mut same) = (self.default_variant(), false);
        let compared = only.maker.with_default(&mut |copy| {
            for field in only.stored() {
                let (ty, access) = (field.ty, field.access);
                if let (Some(from), Some(to)) = (access.part(value), access.part_mut(copy)) {
                    ty.swap(to, &mut *ty.copy(from));
                }
            }
            same = equal(value, copy);
            Ok(())
        });
        compared.is_ok() && same
    }

    /// Whether its size leaves room for nothing but the exported fields and their padding.
    fn is_filled_by_fields(&self, value: &dyn Any) -> bool {
        let parts = self.default_variant().stored();
        let size: usize = parts
            .filter_map(|it| it.access.part(value))
            .map(size_of_val)
            .sum();
        size.next_multiple_of(align_of_val(value)) >= size_of_val(value)
    }
}

/// This trait and the next three let generated code use a struct's [`Save`] and `PartialEq` only if
/// it has them.
#[allow(missing_docs)]
pub trait SaveOwn<M> {
    fn saving(&self) -> Option<Saving>;
}

impl<T: Save<M>, M> SaveOwn<M> for Probe<T> {
    fn saving(&self) -> Option<Saving> {
        Some(Saving::of::<T, M>())
    }
}

#[allow(missing_docs)]
pub trait SaveNone {
    fn saving(&self) -> Option<Saving> {
        None
    }
}

impl<T> SaveNone for &Probe<T> {}

#[allow(missing_docs)]
pub trait CompareOwn {
    fn equal(&self) -> Option<Equal>;
}

impl<T: PartialEq + 'static> CompareOwn for Probe<T> {
    fn equal(&self) -> Option<Equal> {
        Some(|a, b| a.downcast_ref::<T>() == b.downcast_ref())
    }
}

#[allow(missing_docs)]
pub trait CompareNone {
    fn equal(&self) -> Option<Equal> {
        None
    }
}

impl<T> CompareNone for &Probe<T> {}
