//! The tree of views, and the walk from an owner down to a value.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::View;
use super::children::{Children, Place};
use crate::api::{Field, This};
use crate::convert::{DEEPEST_VALUE, Shape, Type, too_deep};
use crate::handle::{Keep, Raw, Ref, RefMut, WeakRaw};
use crate::script::{In, Native, Out, Peek, Token, Write};
use crate::{Error, ErrorKind, Result};

pub(super) struct Node {
    pub ty: &'static dyn Type,
    pub shape: Shape,
    pub source: RefCell<Source>,
    pub children: RefCell<Children>,
    /// A sequence's length when a script last saw it, which the children's indexes assume.
    pub len: Cell<usize>,
    /// Whether the script that last read an element counts from 1, as its errors should.
    pub from_one: Cell<bool>,
    /// The script value that last carried it, for a language that checks this before using it.
    pub carrier: Cell<Token>,
}

#[derive(Clone)]
pub(super) enum Source {
    Owned {
        storage: Raw,
        frozen: bool,
    },
    Part {
        parent: Parent,
        step: Step,
    },
    /// It can no longer be used, for this reason.
    Stale(&'static str),
}

#[derive(Clone)]
pub(super) enum Parent {
    /// The script value that carries the view keeps the object alive.
    Object(WeakRaw),
    View(View),
}

#[derive(Clone)]
pub(super) enum Step {
    Field(&'static Field),
    /// With storage for the getter's latest result, on which changes are made.
    Computed(&'static Field, Raw),
    Index(usize),
    /// A map's key, and its text.
    Key(Rc<dyn Any>, Rc<str>),
}

impl Step {
    pub fn place(&self) -> Place {
        match self {
            Self::Field(field) | Self::Computed(field, _) => Place::of_field(field),
            Self::Index(index) => Place::Number(*index),
            Self::Key(_, text) => Place::Key(Rc::clone(text)),
        }
    }
}

const RESIZED: &str = "this element is stale: the sequence changed length since it was read";
const VANISHED: &str = "this part is stale: the value that held it changed since it was read";

#[cold]
fn stale(reason: &str) -> Error {
    Error::of(ErrorKind::Gone, reason)
}

impl Parent {
    fn object(object: &WeakRaw) -> Result<Keep> {
        object
            .keep()
            .ok_or_else(|| stale("the object that this was a part of is gone"))
    }

    pub fn native(&self) -> Result<Native<'static>> {
        Ok(match self {
            Self::Object(object) => Native::Instance(Self::object(object)?),
            Self::View(view) => Native::View(view.clone()),
        })
    }

    /// Borrows it, or for an object its part of type `base`.
    pub fn lock(&self, base: Option<TypeId>) -> Result<Ref<'static, dyn Any>> {
        match self {
            Self::Object(object) => Self::object(object)?.lock(base),
            Self::View(view) => view.lock(),
        }
    }

    pub fn lock_mut(&self, base: Option<TypeId>) -> Result<RefMut<'static, dyn Any>> {
        match self {
            Self::Object(object) => Self::object(object)?.lock_mut(base),
            Self::View(view) => view.lock_mut(),
        }
    }

    fn children<R>(&self, body: impl FnOnce(&mut Children) -> R) -> Option<R> {
        match self {
            Self::Object(object) => Some(object.keep()?.views(body)),
            Self::View(view) => Some(body(&mut view.0.children.borrow_mut())),
        }
    }

    pub fn first_index(&self) -> usize {
        usize::from(matches!(self, Self::View(view) if view.0.from_one.get()))
    }

    pub fn child(&self, place: &Place) -> Option<View> {
        self.children(|children| children.get(place)?.upgrade().map(View))?
    }

    /// Whether `value` is the view of `place` itself.
    pub fn is_child(&self, place: &Place, value: In<'_>) -> Result<bool> {
        let Some(child) = self.child(place) else {
            return Ok(false);
        };
        Ok(
            matches!(value.peek()?, Peek::Native(Native::View(it)) if it.address() == child.address()),
        )
    }

    /// Writes the view of the part at `step`, which is `slot` of type `ty`. For a type without
    /// views, and for an empty optional, it writes the plain value.
    pub fn emit_part(
        &self,
        step: Step,
        ty: &'static dyn Type,
        slot: Ref<'_, dyn Any>,
        out: Out<'_>,
    ) -> Result<()> {
        if !ty.is_viewed() || ty.content(&*slot).is_none() {
            return ty.emit_part(&*slot, out);
        }
        drop(slot);
        let place = step.place();
        if let Some(child) = self.child(&place) {
            return out.view(child);
        }
        let ancestors = std::iter::successors(Some(self.clone()), |it| match it {
            Self::View(view) => view.parent(),
            Self::Object(_) => None,
        });
        // A level of a recursive type is usually two steps: a field, then an element.
        if ancestors.count() > 2 * DEEPEST_VALUE {
            return Err(too_deep());
        }
        let child = View::new(
            ty.content_type(),
            Source::Part {
                parent: self.clone(),
                step,
            },
        );
        self.children(|children| children.insert(place, Rc::downgrade(&child.0)));
        out.view(child)
    }

    /// Gives the view of `place`, if there is one, the slot's old value to keep.
    pub fn detach(&self, place: &Place, ty: &dyn Type, old: Box<dyn Any>) {
        if let Some(child) = self
            .children(|children| children.remove(place)?.upgrade())
            .flatten()
        {
            View(child).become_copy(ty, old);
        }
    }

    /// The type of the slot at `step`.
    fn slot_type(&self, step: &Step) -> Option<&'static dyn Type> {
        match (self, step) {
            (_, Step::Field(field) | Step::Computed(field, _)) => Some((field.ty)()),
            (Self::View(view), Step::Index(_)) => Some(view.0.shape.sequence?.element()),
            (Self::View(view), Step::Key(..)) => Some(view.0.shape.map?.value()),
            (Self::Object(_), _) => None,
        }
    }

    fn slot<'a>(&self, step: &Step, whole: &'a dyn Any) -> Option<&'a dyn Any> {
        match (self, step) {
            (_, Step::Field(field)) => field.access.part(whole),
            (_, Step::Computed(..)) => stored(whole),
            (Self::View(view), Step::Index(index)) => view.0.shape.sequence?.get(whole, *index),
            (Self::View(view), Step::Key(key, _)) => view.0.shape.map?.get(whole, &**key),
            (Self::Object(_), _) => None,
        }
    }

    fn slot_mut<'a>(&self, step: &Step, whole: &'a mut dyn Any) -> Option<&'a mut dyn Any> {
        match (self, step) {
            (_, Step::Field(field)) => field.access.part_mut(whole),
            (_, Step::Computed(..)) => stored_mut(whole),
            (Self::View(view), Step::Index(index)) => view.0.shape.sequence?.get_mut(whole, *index),
            (Self::View(view), Step::Key(key, _)) => view.0.shape.map?.get_mut(whole, &**key),
            (Self::Object(_), _) => None,
        }
    }

    /// Fails if `step` is an index into `whole`, and Rust has changed that sequence's length.
    fn check_length(&self, step: &Step, whole: &dyn Any) -> Result<()> {
        match (self, step) {
            (Self::View(view), Step::Index(_)) if view.sync(whole) => Err(stale(RESIZED)),
            _ => Ok(()),
        }
    }

    /// Puts a computed field's present value into `cache`, unless that is in use.
    fn refresh(&self, field: &Field, cache: &Raw) -> Result<()> {
        if !cache.is_borrowed() {
            let value = field.access.fetch(This {
                native: Some(&self.native()?),
                vm: None,
            })?;
            let _old = std::mem::replace(&mut *cache.borrow_mut::<Box<dyn Any>>()?, value);
        }
        Ok(())
    }
}

/// The value inside a [`Raw::storage`].
pub(super) fn stored(storage: &dyn Any) -> Option<&dyn Any> {
    Some(&**storage.downcast_ref::<Box<dyn Any>>()?)
}

fn stored_mut(storage: &mut dyn Any) -> Option<&mut dyn Any> {
    Some(&mut **storage.downcast_mut::<Box<dyn Any>>()?)
}

impl View {
    pub(super) fn new(ty: &'static dyn Type, source: Source) -> Self {
        let (source, children) = (RefCell::new(source), RefCell::default());
        Self(Rc::new(Node {
            ty,
            shape: ty.shape(),
            source,
            children,
            len: Cell::new(0),
            from_one: Cell::new(false),
            carrier: Cell::new(0),
        }))
    }

    /// A copy, because a getter further up may run scripts that change this view's source.
    fn source(&self) -> Source {
        self.0.source.borrow().clone()
    }

    pub(super) fn parent(&self) -> Option<Parent> {
        match &*self.0.source.borrow() {
            Source::Part { parent, .. } => Some(parent.clone()),
            Source::Owned { .. } | Source::Stale(_) => None,
        }
    }

    /// The object and the stored field that this is a view of, which is the commonest kind.
    #[inline(always)]
    fn as_field(&self) -> Option<(Keep, &'static Field)> {
        match &*self.0.source.borrow() {
            Source::Part {
                parent: Parent::Object(object),
                step: Step::Field(field),
            } => Some((object.keep()?, field)),
            _ => None,
        }
    }

    /// Borrows the value, and with it the whole of its owner.
    pub fn lock(&self) -> Result<Ref<'static, dyn Any>> {
        let Some((object, field)) = self.as_field() else {
            return self.lock_in_full();
        };
        let whole = object.lock(field.owner)?;
        Ref::narrow(whole, |it| (field.ty)().content(field.access.part(it)?))
            .ok_or_else(|| stale(VANISHED))
    }

    #[inline(never)]
    fn lock_in_full(&self) -> Result<Ref<'static, dyn Any>> {
        match self.source() {
            Source::Stale(reason) => return Err(stale(reason)),
            Source::Owned { storage, .. } => Ref::narrow(storage.keep().lock(None)?, stored),
            Source::Part { parent, step } => {
                let whole = match &step {
                    Step::Field(field) => parent.lock(field.owner)?,
                    Step::Computed(field, cache) => {
                        parent.refresh(field, cache)?;
                        cache.keep().lock(None)?
                    }
                    Step::Index(_) | Step::Key(..) => parent.lock(None)?,
                };
                parent.check_length(&step, &*whole)?;
                Ref::narrow(whole, |it| {
                    parent.slot_type(&step)?.content(parent.slot(&step, it)?)
                })
            }
        }
        .ok_or_else(|| stale(VANISHED))
    }

    /// Borrows the value exclusively. Follow a change with [`commit`](Self::commit).
    pub fn lock_mut(&self) -> Result<RefMut<'static, dyn Any>> {
        let Some((object, field)) = self.as_field().filter(|it| !it.1.readonly) else {
            return self.lock_mut_in_full();
        };
        let whole = object.lock_mut(field.owner)?;
        RefMut::narrow(whole, |it| {
            (field.ty)().content_mut(field.access.part_mut(it)?)
        })
        .ok_or_else(|| stale(VANISHED))
    }

    #[inline(never)]
    fn lock_mut_in_full(&self) -> Result<RefMut<'static, dyn Any>> {
        match self.source() {
            Source::Stale(reason) => return Err(stale(reason)),
            Source::Owned { frozen: true, .. } => {
                let message = if self.record().is_some_and(|it| it.is_opaque()) {
                    "an opaque struct never changes, so its Rust function must take `&self`"
                } else {
                    "it is a read-only copy, as a constant or a result of operator[] is: write to a copy of it"
                };
                return Err(Error::of(ErrorKind::Member, message));
            }
            Source::Owned { storage, .. } => {
                RefMut::narrow(storage.keep().lock_mut(None)?, stored_mut)
            }
            Source::Part { parent, step } => {
                let whole = match &step {
                    Step::Field(field) | Step::Computed(field, _) if field.readonly => {
                        let (owner, name) = (parent.native()?.type_name(), field.about.name.text);
                        return Err(Error::of(
                            ErrorKind::Member,
                            format_args!("{owner}.{name} is read-only"),
                        ));
                    }
                    Step::Field(field) => parent.lock_mut(field.owner)?,
                    Step::Computed(field, cache) => {
                        parent.refresh(field, cache)?;
                        cache.keep().lock_mut(None)?
                    }
                    Step::Index(_) | Step::Key(..) => parent.lock_mut(None)?,
                };
                parent.check_length(&step, &*whole)?;
                RefMut::narrow(whole, |it| {
                    parent
                        .slot_type(&step)?
                        .content_mut(parent.slot_mut(&step, it)?)
                })
            }
        }
        .ok_or_else(|| stale(VANISHED))
    }

    /// Sends a change back through the nearest computed field above, if there is one.
    pub fn commit(&self) -> Result<()> {
        if let Source::Owned { .. }
        | Source::Part {
            parent: Parent::Object(_),
            step: Step::Field(_),
        } = *self.0.source.borrow()
        {
            return Ok(());
        }
        self.commit_in_full()
    }

    #[inline(never)]
    fn commit_in_full(&self) -> Result<()> {
        match self.source() {
            Source::Part {
                parent,
                step: Step::Computed(field, cache),
            } => {
                let value = (field.ty)().copy(&**cache.borrow::<Box<dyn Any>>()?);
                field.access.store(
                    This {
                        native: Some(&parent.native()?),
                        vm: None,
                    },
                    value,
                )
            }
            Source::Part {
                parent: Parent::View(parent),
                ..
            } => parent.commit(),
            _ => Ok(()),
        }
    }

    /// Notes the length of `sequence`, which is this view's value. If Rust has changed it, the
    /// views of its elements go stale, and the result is `true`.
    pub(super) fn sync(&self, sequence: &dyn Any) -> bool {
        let len = self.0.shape.sequence.map_or(0, |ops| ops.len(sequence));
        let changed = self.0.len.replace(len) != len;
        if changed {
            for child in self
                .0
                .children
                .take()
                .sorted
                .into_values()
                .filter_map(|it| it.upgrade())
            {
                child.source.replace(Source::Stale(RESIZED));
            }
        }
        changed
    }

    /// Leaves its parent, and keeps `old`, which was its slot of type `ty`.
    pub(super) fn become_copy(&self, ty: &dyn Type, old: Box<dyn Any>) {
        self.0.source.replace(match ty.take_content(old) {
            Some(value) => Source::Owned {
                storage: Raw::storage(value),
                frozen: false,
            },
            None => Source::Stale(VANISHED),
        });
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if let Source::Part { parent, step } = self.source.get_mut() {
            parent.children(|children| children.remove(&step.place()));
        }
    }
}
