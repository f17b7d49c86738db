//! The stored fields and the variants of a described struct or enum.

use std::any::{Any, TypeId};
use std::sync::Arc;

use super::Accessor;
use crate::binding::{
    Access, Field, Finish, In, Make, Out, Parts, This, Type, misapplied, swap_any,
};
use crate::{Error, ErrorKind, Result, Value};

/// One variant of an enum, or the whole of a struct.
#[derive(Clone)]
pub(super) struct Owner {
    pub id: TypeId,
    pub variant: usize,
    pub accessor: Arc<dyn Accessor>,
}

impl Owner {
    fn matches(&self, value: &dyn Any) -> bool {
        value.type_id() == self.id && self.accessor.variant(value) == self.variant
    }
}

pub(super) struct StoredPart {
    pub owner: Owner,
    pub index: usize,
    pub ty: &'static dyn Type,
}

impl Access for StoredPart {
    fn get(&self, this: This<'_>, out: Out<'_>) -> Result<()> {
        let owner = this.native()?.lock()?;
        self.ty
            .emit_part(self.part(&*owner).ok_or_else(misapplied)?, out)
    }

    fn set(&self, this: This<'_>, value: In<'_>) -> Result<()> {
        let (mut value, crate::binding::Native::View(view)) =
            (self.ty.read(value)?, this.native()?)
        else {
            return Err(misapplied());
        };
        // Dropping the old value can run a script, so the borrow ends first.
        swap_any(
            self.part_mut(&mut *view.lock_mut()?)
                .ok_or_else(misapplied)?,
            &mut *value,
        );
        view.commit()
    }

    fn part<'a>(&self, owner: &'a dyn Any) -> Option<&'a dyn Any> {
        self.owner
            .matches(owner)
            .then(|| self.owner.accessor.part(owner, self.index))?
    }

    fn part_mut<'a>(&self, owner: &'a mut dyn Any) -> Option<&'a mut dyn Any> {
        self.owner
            .matches(owner)
            .then(|| self.owner.accessor.part_mut(owner, self.index))?
    }
}

pub(super) struct VariantMaker {
    pub owner: Owner,
    pub fields: &'static [Field],
    pub has_default: bool,
}

impl Make for VariantMaker {
    fn with_default(&self, finish: Finish<'_>) -> Result<()> {
        let default = self
            .has_default
            .then(|| self.owner.accessor.make_default())
            .flatten();
        finish(&mut *default.ok_or_else(|| Error::of(ErrorKind::Type, "it has no default"))?)
    }

    fn matches(&self, value: &dyn Any) -> bool {
        self.owner.matches(value)
    }

    fn needs_parts(&self) -> bool {
        !self.has_default
    }

    fn assemble(&self, given: &mut Parts, finish: Finish<'_>) -> Result<()> {
        let parts = self.fields.iter().map(|field| {
            let name = field.about.name.text;
            let left_out = || {
                field
                    .ty
                    .read(In::host(&Value::Nil))
                    .map_err(|_| Parts::lacks(name))
            };
            given.remove(name).map_or_else(left_out, Ok)
        });
        finish(
            &mut *self
                .owner
                .accessor
                .make(self.owner.variant, parts.collect::<Result<_>>()?)?,
        )
    }
}
