//! The fast path to a view's value, for a path that has only stored fields, elements and entries.
//!
//! It runs no getter, checks no mark and changes no view. Each function returns `None` to fall back
//! to [`walk`](super::walk), which does those things and reports any error.

use std::any::Any;

use super::View;
use super::marks::Mark;
use super::node::{Origin, Parent, Source, Step, ViewNode};
use super::walk::{stored, stored_mut};
use crate::binding::{Field, Native, SequenceOps};
use crate::handle::{Keep, Ref, RefMut};

/// An object or an ordinary view, as something that has parts.
pub(crate) enum Whole {
    Object(Keep),
    View(View),
}

#[cfg_attr(not(any(feature = "python", feature = "rhai")), allow(dead_code))]
impl Whole {
    /// Borrows its value. For an object, that is the part of it that stores `field`.
    #[inline(always)]
    pub fn lock(self, field: Option<&Field>) -> Option<Ref<'static, dyn Any>> {
        match self {
            Self::Object(object) => object.lock_fast(Some(field?.owner.as_ref()?)),
            Self::View(view) => view.lock_stored(),
        }
    }

    #[inline(always)]
    pub fn edit(self, field: Option<&Field>) -> Option<RefMut<'static, dyn Any>> {
        match self {
            Self::Object(object) => object.edit_fast(Some(field?.owner.as_ref()?)),
            Self::View(view) => view.edit_stored(),
        }
    }
}

impl From<Whole> for Native<'_> {
    #[inline(always)]
    fn from(whole: Whole) -> Self {
        match whole {
            Whole::Object(object) => Self::Instance(object),
            Whole::View(view) => Self::View(view),
        }
    }
}

impl ViewNode {
    /// The object or the storage where its path starts. For an object, also the first field.
    fn start<const FOR_EDIT: bool>(&self) -> Option<(Keep, Option<&'static Field>)> {
        match &*self.source.try_borrow().ok()? {
            Source::Owned(_, Origin::Snapshot) if FOR_EDIT => None,
            Source::Owned(storage, _) => Some((storage.keep(), None)),
            Source::Part(_, Step::Field(field)) if FOR_EDIT && field.readonly => None,
            Source::Part(Parent::Object(object), Step::Field(field)) => {
                Some((object.keep()?, Some(field)))
            }
            Source::Part(_, Step::Computed(_)) => None,
            Source::Part(Parent::View(parent), _) if matches!(self.mark.get(), Mark::Unneeded) => {
                parent.0.start::<FOR_EDIT>()
            }
            _ => None,
        }
    }

    /// Its operations, if `sequence` has the length that the indexes of its elements' views assume.
    #[inline(always)]
    fn unresized(&self, sequence: &dyn Any) -> Option<&'static dyn SequenceOps> {
        (self.shape.sequence).filter(|ops| ops.len(sequence) == self.len.get())
    }

    #[inline(always)]
    fn is_its_type(&self, value: &dyn Any) -> bool {
        value.type_id() == self.id
    }

    /// Its value, inside the value that [`start`](Self::start) has found.
    fn find<'a>(&self, root: &'a dyn Any) -> Option<&'a dyn Any> {
        let source = self.source.try_borrow().ok()?;
        let Source::Part(parent, step) = &*source else {
            return stored(root);
        };
        let slot = match (parent, step) {
            (Parent::Object(_), Step::Field(field)) => field.access.part(root),
            (Parent::View(View(it)), Step::Field(field)) => field.access.part(it.find(root)?),
            (Parent::View(View(it)), Step::Element) => {
                let whole = it.find(root)?;
                it.unresized(whole)?.get(whole, self.index.get())
            }
            (Parent::View(View(it)), Step::Key(key, _)) => {
                it.shape.map?.get(it.find(root)?, &**key)
            }
            _ => None,
        }?;
        if self.is_its_type(slot) {
            return Some(slot);
        }
        let content = parent.slot_type(step)?.content(slot);
        content.filter(|it| self.is_its_type(*it))
    }

    fn find_mut<'a>(&self, root: &'a mut dyn Any) -> Option<&'a mut dyn Any> {
        let source = self.source.try_borrow().ok()?;
        let Source::Part(parent, step) = &*source else {
            return stored_mut(root);
        };
        let slot = match (parent, step) {
            (Parent::Object(_), Step::Field(field)) => field.access.part_mut(root),
            (Parent::View(View(it)), Step::Field(field)) => {
                field.access.part_mut(it.find_mut(root)?)
            }
            (Parent::View(View(it)), Step::Element) => {
                let whole = it.find_mut(root)?;
                it.unresized(whole)?.get_mut(whole, self.index.get())
            }
            (Parent::View(View(it)), Step::Key(key, _)) => {
                it.shape.map?.get_mut(it.find_mut(root)?, &**key)
            }
            _ => None,
        }?;
        if self.is_its_type(slot) {
            return Some(slot);
        }
        let content = parent.slot_type(step)?.content_mut(slot);
        content.filter(|it| self.is_its_type(*it))
    }
}

impl View {
    /// The fast path of [`lock`](Self::lock).
    #[inline(always)]
    pub fn lock_stored(&self) -> Option<Ref<'static, dyn Any>> {
        let (root, first) = self.0.start::<false>()?;
        let whole = root.lock_fast(first.and_then(|it| it.owner.as_ref()))?;
        Ref::narrow(whole, |it| self.0.find(it))
    }

    /// The fast path of [`edit`](Self::edit). The change needs no [`commit`](Self::commit).
    #[inline(always)]
    pub fn edit_stored(&self) -> Option<RefMut<'static, dyn Any>> {
        let (root, first) = self.0.start::<true>()?;
        let whole = root.edit_fast(first.and_then(|it| it.owner.as_ref()))?;
        RefMut::narrow(whole, |it| self.0.find_mut(it))
    }
}
