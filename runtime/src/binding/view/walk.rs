//! Borrows a view's value, by walking down to it from its owner.

use std::any::{Any, TypeId};

use super::View;
use super::node::{Origin, Parent, Source, Step, VANISHED, stale};
use crate::binding::{Field, Type};
use crate::handle::{Ref, RefMut};
use crate::{Error, ErrorKind, Result};

/// What a read does on its way down.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    /// It runs getters, and checks that each element is still its view's.
    Checked,
    /// It does neither, and so runs none of the user's code.
    AsItIs,
}

/// The value inside a [`Raw::storage`](crate::handle::Raw::storage).
pub(super) fn stored(storage: &dyn Any) -> Option<&dyn Any> {
    Some(&**storage.downcast_ref::<Box<dyn Any>>()?)
}

pub(super) fn stored_mut(storage: &mut dyn Any) -> Option<&mut dyn Any> {
    Some(&mut **storage.downcast_mut::<Box<dyn Any>>()?)
}

impl Parent {
    /// Borrows it, or for an object its part of type `base`.
    pub fn lock(&self, base: Option<TypeId>, how: Reading) -> Result<Ref<'static, dyn Any>> {
        match self {
            Self::Object(object) => Self::object(object)?.lock(base),
            Self::View(view) if how == Reading::Checked => view.lock(),
            Self::View(view) => view.read(how),
        }
    }

    /// Like [`lock`](Self::lock), but exclusive, for a change that the views know about.
    pub fn edit(&self, base: Option<TypeId>) -> Result<RefMut<'static, dyn Any>> {
        match self {
            Self::Object(object) => Self::object(object)?.edit(base),
            Self::View(view) => view.edit(),
        }
    }

    /// The type of the slot at `step`.
    #[inline]
    pub fn slot_type(&self, step: &Step) -> Option<&'static dyn Type> {
        match (self, step) {
            (_, Step::Field(field)) => Some(field.ty),
            (_, Step::Computed(cache)) => Some(cache.field.ty),
            (Self::View(view), Step::Element) => Some(view.0.shape.sequence?.element()),
            (Self::View(view), Step::Key(..)) => Some(view.0.shape.map?.value()),
            (Self::Object(_), _) => None,
        }
    }

    pub fn slot<'a>(&self, step: &Step, index: usize, whole: &'a dyn Any) -> Option<&'a dyn Any> {
        match (self, step) {
            (_, Step::Field(field)) => field.access.part(whole),
            (_, Step::Computed(_)) => Some(whole),
            (Self::View(view), Step::Element) => view.0.shape.sequence?.get(whole, index),
            (Self::View(view), Step::Key(key, _)) => view.0.shape.map?.get(whole, &**key),
            (Self::Object(_), _) => None,
        }
    }

    fn slot_mut<'a>(
        &self,
        step: &Step,
        index: usize,
        whole: &'a mut dyn Any,
    ) -> Option<&'a mut dyn Any> {
        match (self, step) {
            (_, Step::Field(field)) => field.access.part_mut(whole),
            (_, Step::Computed(_)) => Some(whole),
            (Self::View(view), Step::Element) => view.0.shape.sequence?.get_mut(whole, index),
            (Self::View(view), Step::Key(key, _)) => view.0.shape.map?.get_mut(whole, &**key),
            (Self::Object(_), _) => None,
        }
    }

    fn check_writable(&self, field: &Field) -> Result<()> {
        if !field.readonly {
            return Ok(());
        }
        let (owner, name) = (self.native()?.type_name(), field.about.name.text);
        let message = format!("{owner}.{name} is read-only");
        Err(Error::of(ErrorKind::Member, message))
    }
}

impl View {
    /// Borrows the value, and with it the whole of its owner.
    #[inline(never)]
    pub fn lock(&self) -> Result<Ref<'static, dyn Any>> {
        self.lock_stored()
            .map_or_else(|| self.read(Reading::Checked), Ok)
    }

    #[inline(never)]
    pub(super) fn read(&self, how: Reading) -> Result<Ref<'static, dyn Any>> {
        let is_own_type = |it: &Ref<'_, dyn Any>| <dyn Any>::type_id(&**it) == self.0.id;
        let value = self.read_through_parent(how)?;
        value.filter(is_own_type).ok_or_else(|| stale(VANISHED))
    }

    #[inline(always)]
    fn read_through_parent(&self, how: Reading) -> Result<Option<Ref<'static, dyn Any>>> {
        let (parent, step) = match self.source() {
            Source::Stale(reason) => return Err(stale(reason)),
            Source::Merged(_) => return self.current().read(how).map(Some),
            Source::Owned(storage, _) => {
                return Ok(Ref::narrow(storage.keep().lock(None)?, stored));
            }
            Source::Part(parent, step) => (parent, step),
        };
        let whole = match (&parent, &step) {
            (_, Step::Computed(cache)) => cache.lock(&parent, how)?,
            (Parent::View(whole), _) => whole.read(how)?,
            (Parent::Object(_), _) => parent.lock(step.owner(), how)?,
        };
        if matches!(step, Step::Element) && how == Reading::Checked {
            self.check_element(&parent, &*whole, true)?;
        }
        let index = self.0.index.get();
        Ok(Ref::narrow(whole, |it| {
            (parent.slot_type(&step)?).content(parent.slot(&step, index, it)?)
        }))
    }

    /// Borrows the value exclusively for the user's code, which may change anything in it. Follow
    /// that with [`commit`](Self::commit).
    pub fn lock_mut(&self) -> Result<RefMut<'static, dyn Any>> {
        super::join_lazy_views();
        if !self.resolved().0.children.borrow().is_empty()
            && let Some(root) = self.root()
        {
            root.mark_elements();
        }
        self.edit()
    }

    /// Like [`lock_mut`](Self::lock_mut), for the runtime's own changes, which keep the views of
    /// elements up to date.
    #[inline(never)]
    pub(super) fn edit(&self) -> Result<RefMut<'static, dyn Any>> {
        super::join_lazy_views();
        self.edit_stored().map_or_else(|| self.edit_slow(), Ok)
    }

    #[inline(never)]
    fn edit_slow(&self) -> Result<RefMut<'static, dyn Any>> {
        let is_own_type = |it: &RefMut<'_, dyn Any>| <dyn Any>::type_id(&**it) == self.0.id;
        let value = self.edit_through_parent()?;
        value.filter(is_own_type).ok_or_else(|| stale(VANISHED))
    }

    #[inline(always)]
    fn edit_through_parent(&self) -> Result<Option<RefMut<'static, dyn Any>>> {
        let (parent, step) = match self.source() {
            Source::Stale(reason) => return Err(stale(reason)),
            Source::Merged(_) => return self.current().edit().map(Some),
            Source::Owned(_, Origin::Snapshot) => return Err(self.read_only()),
            Source::Owned(storage, _) => {
                return Ok(RefMut::narrow(storage.keep().edit(None)?, stored_mut));
            }
            Source::Part(parent, step) => (parent, step),
        };
        step.field()
            .map_or(Ok(()), |it| parent.check_writable(it))?;
        let whole = match (&parent, &step) {
            (_, Step::Computed(cache)) => cache.edit(&parent)?,
            (Parent::View(whole), _) => whole.edit_slow()?,
            (Parent::Object(_), _) => parent.edit(step.owner())?,
        };
        if matches!(step, Step::Element) {
            self.check_element(&parent, &*whole, false)?;
        }
        let index = self.0.index.get();
        Ok(RefMut::narrow(whole, |it| {
            (parent.slot_type(&step)?).content_mut(parent.slot_mut(&step, index, it)?)
        }))
    }

    #[cold]
    fn read_only(&self) -> Error {
        let message = if self.record().is_some_and(|it| it.identity.is_some()) {
            "an opaque or frozen struct never changes, so its Rust function must take `&self`"
        } else {
            "it is a read-only copy, as a constant or a result of operator[] is: write to a copy of it"
        };
        Error::of(ErrorKind::Member, message)
    }

    /// Ends a change. It sends the value back through the nearest computed field above, if there
    /// is one.
    pub fn commit(&self) -> Result<()> {
        if matches!(*self.0.source.borrow(), Source::Owned(..)) {
            return Ok(());
        }
        match self.source() {
            Source::Part(parent, Step::Computed(cache)) => cache.store(&parent),
            Source::Part(Parent::View(next), _) | Source::Merged(next) => next.commit(),
            Source::Part(Parent::Object(object), _) => {
                object.keep().inspect(|it| it.mark_elements_if_shared());
                Ok(())
            }
            Source::Owned(..) | Source::Stale(_) => Ok(()),
        }
    }
}
