//! Lazy views, which a language keeps as bare steps, and which are not yet in the tree of views.
//!
//! Most views are temporary, as those of `e.path[2].x` are, and end before anything needs to find
//! them. Whatever does need to calls [`join_lazy_views`] first: a search for a part's view, a change
//! of a sequence or a map, and an exclusive borrow that could move an element. So nothing that a
//! script can see depends on whether a view is lazy.

#![cfg_attr(not(feature = "python"), allow(dead_code))]

use std::any::Any;

use super::View;
use super::children::Place;
use super::computed::Cache;
use super::node::{Parent, Step};
use super::stored::Whole;
use crate::binding::{Field, LOCAL, RecordKind, SequenceOps, Shape, Type};

/// One step from a value to a part of it.
#[derive(Clone, Copy)]
pub(crate) enum LazyStep {
    /// A stored field, or an object's getter of a small struct.
    Field(&'static Field),
    /// An element of a sequence that had this length.
    Element {
        of: &'static dyn SequenceOps,
        index: usize,
        len: usize,
    },
}

/// Puts this thread's lazy views into the tree. It runs no script.
#[inline(always)]
pub(crate) fn join_lazy_views() {
    if has_lazy_views() {
        std::hint::cold_path();
        LOCAL
            .with(|it| it.join_lazy_views.take())
            .inspect(|join| join());
    }
}

/// Notes that the language is joining them itself.
pub(crate) fn forget_lazy_views() {
    LOCAL.with(|it| it.join_lazy_views.set(None));
}

/// Whether this thread may have any.
#[inline(always)]
pub(crate) fn has_lazy_views() -> bool {
    LOCAL.with(|it| it.join_lazy_views.get().is_some())
}

/// Notes that this thread has a lazy view, and which function joins them all.
#[inline(always)]
pub(crate) fn note_lazy_view(join_all: fn()) {
    LOCAL.with(|it| it.join_lazy_views.set(Some(join_all)));
}

/// Whether a view of a slot of this type is known without a look at the slot's value.
#[inline(always)]
pub(crate) fn can_be_lazy(ty: &dyn Type, shape: &Shape) -> bool {
    let is_struct = shape.record.is_some_and(|it| it.kind == RecordKind::Struct);
    (is_struct || shape.sequence.is_some() || shape.map.is_some())
        && ty.is_viewed()
        && ty.rust_type().is_some()
}

impl Field {
    /// Whether reading it may give a lazy view.
    pub(crate) fn can_be_lazy(&self) -> bool {
        let shape = self.ty.shape();
        let is_small = shape.record.is_some_and(|it| it.inline.is_some());
        let is_fetched = !self.access.lends() && self.access.in_context().is_none();
        self.viewed
            && self.about.deprecated.is_none()
            && can_be_lazy(self.ty, &shape)
            && (self.owner.is_some() || (is_small && is_fetched))
    }
}

impl LazyStep {
    #[inline(always)]
    pub fn ty(self) -> &'static dyn Type {
        match self {
            Self::Field(field) => field.ty,
            Self::Element { of, .. } => of.element(),
        }
    }

    #[inline(always)]
    pub fn field(self) -> Option<&'static Field> {
        match self {
            Self::Field(field) => Some(field),
            Self::Element { .. } => None,
        }
    }

    /// Whether both lead to the same part of one value.
    #[inline(always)]
    pub fn is(self, other: Self) -> bool {
        match (self, other) {
            (Self::Field(a), Self::Field(b)) => std::ptr::eq(a, b),
            (Self::Element { index: a, .. }, Self::Element { index: b, .. }) => a == b,
            _ => false,
        }
    }

    #[inline(always)]
    pub fn find(self, whole: &dyn Any) -> Option<&dyn Any> {
        match self {
            Self::Field(field) => field.access.part(whole),
            Self::Element { of, index, len } => {
                (of.len(whole) == len).then(|| of.get(whole, index))?
            }
        }
    }

    #[inline(always)]
    pub fn find_mut(self, whole: &mut dyn Any) -> Option<&mut dyn Any> {
        match self {
            Self::Field(field) if !field.readonly => field.access.part_mut(whole),
            Self::Element { of, index, len } if of.len(whole) == len => of.get_mut(whole, index),
            _ => None,
        }
    }

    #[inline(always)]
    fn place(self) -> Place<'static> {
        match self {
            Self::Field(field) => Place::Field(field),
            Self::Element { index, .. } => Place::Index(index),
        }
    }

    /// Whether a lazy view may start with this step from `base`.
    #[inline(always)]
    pub fn is_free_in(self, base: &Whole) -> bool {
        match (base, self) {
            (Whole::Object(object), Self::Field(field)) => !View::exists_for(object, field),
            (Whole::View(View(node)), _) => {
                let is_ready = match self {
                    Self::Field(field) => field.owner.is_some(),
                    Self::Element { len, .. } => node.len.get() == len,
                };
                is_ready
                    && node.children.borrow().get(self.place()).is_none()
                    && node.departed.borrow().is_none()
            }
            _ => false,
        }
    }

    /// The view of this part of `whole`. It reads no value.
    pub fn join(self, whole: Whole) -> Option<View> {
        let (parent, ty) = (super::field::parent(&whole.into()).ok()?, self.ty());
        if let Some(view) = parent.child(self.place()) {
            return Some(view);
        }
        let at = match (self, &parent) {
            (Self::Field(field), _) if field.owner.is_some() => (Step::Field(field), 0),
            (Self::Field(field), _) => (Step::Computed(Cache::unfetched(field)), 0),
            (Self::Element { index, len, .. }, Parent::View(View(node))) => {
                if node.children.borrow().is_empty() {
                    node.len.set(len);
                }
                node.from_one.set(false);
                (Step::Element, index)
            }
            (Self::Element { .. }, Parent::Object(_)) => return None,
        };
        Some(parent.new_child(at, ty, ty.rust_type()?))
    }
}

impl Whole {
    #[inline(always)]
    pub fn address(&self) -> usize {
        match self {
            Self::Object(object) => object.address(),
            Self::View(view) => view.address(),
        }
    }

    /// Has the lazy views joined before Rust can move an element inside it.
    #[inline(always)]
    pub fn watch_elements(self) {
        match self {
            Self::Object(object) => object.set_watched(true),
            Self::View(view) => view.root().iter().for_each(|it| it.set_watched(true)),
        }
    }
}
