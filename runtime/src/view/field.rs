//! Fields that hold a struct, a sequence or a map.

use super::View;
use super::children::Place;
use super::node::{Parent, Step, stored};
use crate::api::{Field, This};
use crate::handle::{Raw, Ref};
use crate::script::{In, Native, Out, Write};
use crate::{Error, ErrorKind, Result};

fn no_such_field() -> Error {
    Error::of(ErrorKind::Member, "this value has no such field")
}

fn parent(this: &Native<'_>) -> Result<Parent> {
    match this {
        Native::Instance(object) => Ok(Parent::Object(object.downgrade())),
        Native::View(view) => Ok(Parent::View(view.clone())),
        _ => Err(no_such_field()),
    }
}

impl View {
    /// Whether this is the view of that field of `this`.
    pub fn is_field(&self, this: &Native<'_>, field: &'static Field) -> bool {
        let child = parent(this)
            .ok()
            .and_then(|parent| parent.child(&Place::of_field(field)));
        child.is_some_and(|child| child.address() == self.address())
    }

    pub fn read_field(this: &Native<'_>, field: &'static Field, out: Out<'_>) -> Result<()> {
        let parent = parent(this)?;
        let (step, slot) = if field.owner.is_some() {
            (
                Step::Field(field),
                Ref::narrow(parent.lock(field.owner)?, |it| field.access.part(it)),
            )
        } else {
            let cache = Raw::storage(field.access.fetch(This {
                native: Some(this),
                vm: out.vm(),
            })?);
            let slot = Ref::narrow(cache.keep().lock(None)?, stored);
            (Step::Computed(field, cache), slot)
        };
        parent.emit_part(step, (field.ty)(), slot.ok_or_else(no_such_field)?, out)
    }

    pub fn write_field(this: &Native<'_>, field: &'static Field, value: In<'_>) -> Result<()> {
        let (parent, place, ty) = (parent(this)?, Place::of_field(field), (field.ty)());
        let receiver = This {
            native: Some(this),
            vm: None,
        };
        if parent.child(&place).is_none() {
            return field.access.set(receiver, value);
        }
        let mut value = ty.read(value)?;
        if field.owner.is_some() {
            let mut owner = parent.lock_mut(field.owner)?;
            ty.swap(
                field
                    .access
                    .part_mut(&mut *owner)
                    .ok_or_else(no_such_field)?,
                &mut *value,
            );
            drop(owner);
            this.commit()?;
        } else {
            let new = std::mem::replace(&mut value, field.access.fetch(receiver)?);
            field.access.store(receiver, new)?;
        }
        parent.detach(&place, ty, value);
        Ok(())
    }
}
