//! Fields that hold a struct, a sequence or a map.

use super::View;
use super::children::Place;
use super::computed::Cache;
use super::moves::Moves;
use super::node::{Origin, Parent, Source, Step};
use super::walk::Reading;
use crate::binding::{Field, In, Native, Out, Record, This};
use crate::handle::{Raw, Ref};
use crate::{Error, ErrorKind, Result};

fn no_such_field() -> Error {
    Error::of(ErrorKind::Member, "this value has no such field")
}

#[inline(always)]
pub(super) fn parent(this: &Native<'_>) -> Result<Parent> {
    match this {
        Native::Instance(object) => Ok(Parent::Object(object.downgrade())),
        Native::View(view) => Ok(Parent::View(view.current())),
        _ => Err(no_such_field()),
    }
}

impl View {
    /// Whether this field of `object` has a view.
    #[inline(always)]
    pub fn exists_for(object: &Raw, field: &'static Field) -> bool {
        object.has_views(|it| it.children.get(Place::Field(field)).is_some())
    }

    /// The view of a stored field whose type is `record`, made now if need be.
    pub fn of_field(object: &Raw, field: &'static Field, record: &'static Record) -> Self {
        let parent = Parent::Object(object.downgrade());
        (parent.child(Place::Field(field)))
            .unwrap_or_else(|| parent.new_child((Step::Field(field), 0), field.ty, record.id))
    }

    /// Whether any of its parts has a view, or has had one that is now elsewhere.
    #[cfg(feature = "rhai")]
    pub fn has_viewed_parts(&self) -> bool {
        !self.0.children.borrow().is_empty() || self.0.departed.borrow().is_some()
    }

    /// Whether this is the view of that field of `this`.
    pub fn is_field(&self, this: &Native<'_>, field: &'static Field) -> bool {
        let child = parent(this)
            .ok()
            .and_then(|parent| parent.child(Place::Field(field)));
        child.is_some_and(|child| child.address() == self.address())
    }

    pub fn read_field(this: &Native<'_>, field: &'static Field, out: Out<'_>) -> Result<()> {
        let (parent, ty) = (parent(this)?, field.ty);
        if field.owner.is_some() {
            let whole = parent.lock(field.owner, Reading::Checked)?;
            let slot = Ref::narrow(whole, |it| field.access.part(it)).ok_or_else(no_such_field)?;
            return parent.emit_part((Step::Field(field), 0), ty, slot, out);
        }
        Self::read_computed(parent, field, out)
    }

    #[inline(never)]
    fn read_computed(parent: Parent, field: &'static Field, out: Out<'_>) -> Result<()> {
        let ty = field.ty;

        let (cache, how) = match parent.child(Place::Field(field)).map(|it| it.source()) {
            Some(Source::Part(_, Step::Computed(cache))) => (cache, Reading::Checked),
            _ => (Cache::new(field, &parent, out.vm())?, Reading::AsItIs),
        };
        let slot = cache.lock(&parent, how)?;
        let Some(view) = parent.part((Step::Computed(cache.clone()), 0), ty, &*slot)? else {
            return ty.emit_part(&*slot, out);
        };
        drop(slot);
        cache.keep_for_reuse(&view);
        out.view(view)
    }

    /// Gives the view of a computed field, if there is one, its own copy of the value, as an assignment does.
    pub fn detach_field(this: &Native<'_>, field: &'static Field) -> Result<()> {
        if let Some(child) = parent(this)?.child(Place::Field(field)) {
            child.check_elements();
            let old = field.access.fetch(This {
                native: Some(this),
                vm: None,
            })?;
            child.become_copy(field.ty, old, Origin::Field);
            child.go_to_copies();
        }
        Ok(())
    }

    pub fn write_field(this: &Native<'_>, field: &'static Field, value: In<'_>) -> Result<()> {
        let (parent, place, ty) = (parent(this)?, Place::Field(field), field.ty);
        let receiver = This {
            native: Some(this),
            vm: None,
        };
        if parent.child(place).is_none() && value.inline().is_some() {
            return field.access.replace(receiver, value, field);
        }
        let mut new = ty.read(value)?;
        let moves = Moves::find(value, ty, &*new);
        let old = if field.owner.is_some() {
            let mut owner = parent.edit(field.owner)?;
            let slot = field.access.part_mut(&mut *owner);
            ty.swap(slot.ok_or_else(no_such_field)?, &mut *new);
            Some(new)
        } else {
            let child = parent.child(place);
            child.iter().for_each(View::check_elements);
            let old = match child.map(|_| field.access.fetch(receiver)) {
                // The assignment may be what gives the place a value again.
                Some(Err(_)) if field.access.in_context().is_some() => None,
                old => old.transpose()?,
            };
            field.access.store(receiver, new)?;
            old
        };
        if field.owner.is_some() {
            if let (Native::Instance(object), Some(old)) = (this, &old) {
                object.detach_inline_views(field, &**old);
            }
            this.commit()?;
        }
        if let Some((child, old)) = parent.child(place).zip(old) {
            child.become_copy(ty, old, Origin::Field);
            child.go_to_copies();
        }
        if !matches!(moves, Moves::None) {
            let step = match field.owner {
                Some(_) => Step::Field(field),
                None => Step::Computed(Cache::new(field, &parent, None)?),
            };
            moves.arrive(&parent, step, 0);
        }
        Ok(())
    }
}
