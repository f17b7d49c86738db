//! Views that follow their elements when a script moves them one assignment at a time.
//!
//! A swap, `table.sort` or `list = list.filter(..)` stores an element in a new place and
//! overwrites the old one, in either order. Storing always copies the value, so:
//!
//! - An element that has lost its place takes the next one that it is stored in.
//! - One that still has its place remembers the copy. If it then loses its place, and neither has
//!   been changed, it takes the copy's.

use std::any::Any;

use super::View;

use super::node::{Origin, Parent, Source, Step};
use super::walk::Reading;
use crate::binding::{Fingerprint, In, Native, Peek, RecordKind, Type};

/// The views of elements inside a script value that is about to be stored.
#[derive(Default)]
pub(super) enum Moves {
    #[default]
    None,
    Whole(View),
    Parts(Vec<(Moved, Moves)>),
}

pub(super) enum Moved {
    Field(&'static crate::binding::Field),
    Index(usize),
    Key(Box<dyn Any>),
}

impl Moves {
    /// Finds them in `value`, which has just been converted to `converted` of type `ty`.
    pub fn find(value: In<'_>, ty: &dyn Type, converted: &dyn Any) -> Self {
        let Some(content) = ty.is_viewed().then(|| ty.content(converted)).flatten() else {
            return Self::None;
        };
        match value.peek() {
            Ok(Peek::Native(Native::View(view))) => {
                let view = view.current();
                if view.0.id != content.type_id() || !view.is_element() {
                    return Self::None;
                }

                view.check_elements();
                Self::Whole(view)
            }
            Ok(Peek::List | Peek::Map | Peek::Table) => {
                Self::find_inside(value, ty.content_type(converted), content)
            }
            _ => Self::None,
        }
    }

    fn find_inside(value: In<'_>, ty: &dyn Type, whole: &dyn Any) -> Self {
        let (shape, mut parts) = (ty.shape(), Vec::new());
        let mut add = |part, moves| {
            if !matches!(moves, Self::None) {
                parts.push((part, moves));
            }
        };
        // The value has been converted, so a failure here only means that it has changed since.
        let _ = if let Some(ops) = shape.sequence.filter(|it| it.element().is_viewed()) {
            let mut index = 0;
            value.items(|_, item| {
                if let Some(element) = ops.get(whole, index) {
                    let moves = Self::find(item, ops.element(), element);
                    add(Moved::Index(index), moves);
                }
                index += 1;
                Ok(())
            })
        } else if let Some(ops) = shape.map.filter(|it| it.value().is_viewed()) {
            value.entries(&mut |key, item| {
                let key = ops.read_key(key)?;
                let entry = ops.get(whole, &*key);
                let moves = entry.map(|it| Self::find(item, ops.value(), it));
                add(Moved::Key(key), moves.unwrap_or_default());
                Ok(())
            })
        } else if let Some(record) =
            (shape.record).filter(|it| it.kind == RecordKind::Struct && it.inline.is_none())
        {
            value.fields(record.default_variant(), &mut |key, item| {
                if let Peek::Text(name) = key.peek()?
                    && let Ok(field) = record.default_variant().stored_named(name, key.language())
                    && let Some(part) = field.access.part(whole)
                {
                    add(Moved::Field(field), Self::find(item, field.ty, part));
                }
                Ok(())
            })
        } else {
            Ok(())
        };
        if parts.is_empty() {
            Self::None
        } else {
            Self::Parts(parts)
        }
    }

    /// Moves the views, now that the value is stored at `step` of `parent`.
    pub fn arrive(self, parent: &Parent, step: Step, index: usize) {
        match self {
            Self::None => {}
            // A field holds a value of its own, so an element that is stored there is copied.
            Self::Whole(_) if step.field().is_some() => {}
            Self::Whole(view) if view.current().is_loose(parent) => {
                view.current().take_place(parent, step, index);
            }
            Self::Whole(view) => {
                if let Some(copy) = parent.view_of(step, index) {
                    view.current().remember(copy);
                }
            }
            Self::Parts(parts) => {
                let Some(whole) = parent.view_of(step, index) else {
                    return;
                };
                let parent = Parent::View(whole.clone());
                for (part, moves) in parts {
                    match part {
                        Moved::Field(field) => moves.arrive(&parent, Step::Field(field), 0),
                        Moved::Index(index) => moves.arrive(&parent, Step::Element, index),
                        Moved::Key(key) => {
                            if let Ok(text) = whole.key_text(&*key) {
                                moves.arrive(&parent, Step::Key(key.into(), text), 0);
                            }
                        }
                    }
                }
            }
        }
    }
}

impl Parent {
    /// The view of the part at `step`, made now if need be.
    pub fn view_of(&self, step: Step, index: usize) -> Option<View> {
        let whole = match &step {
            Step::Computed(cache) => cache.lock(self, Reading::Checked),
            _ => self.lock(step.owner(), Reading::Checked),
        };
        let (whole, ty) = (whole.ok()?, self.slot_type(&step)?);
        let slot = self.slot(&step, index, &*whole)?;
        let view = self.clone().part((step, index), ty, slot).ok()??;
        if let Some(content) = ty.content(slot) {
            view.note_length(content);
        }
        Some(view)
    }

    /// The outermost value that this is a part of, unless that is an object.
    fn top(&self) -> Option<View> {
        match self.ancestors().last()? {
            Self::View(view) => Some(view.current()),
            Self::Object(_) => None,
        }
    }
}

impl View {
    /// Whether it is, or last was, in a sequence or a map.
    fn is_element(&self) -> bool {
        matches!(
            *self.0.source.borrow(),
            Source::Owned(_, Origin::Element) | Source::Part(_, Step::Element | Step::Key(..))
        )
    }

    /// Whether this element has lost its place, by itself or with a value that held it, and is
    /// free to take one under `target`.
    fn is_loose(&self, target: &Parent) -> bool {
        Parent::View(self.clone()).top().is_some_and(|top| {
            // One that is borrowed, as by a script's buffer, must keep its memory.
            let is_displaced = match &*top.0.source.borrow() {
                Source::Owned(storage, Origin::Field | Origin::Element) => !storage.is_borrowed(),
                _ => false,
            };
            is_displaced && target.top().is_none_or(|it| it.address() != top.address())
        })
    }

    fn is_placed(&self) -> bool {
        matches!(*self.0.source.borrow(), Source::Part(..))
    }

    fn remember(&self, copy: Self) {
        // Links lead only to a view that is new, so they form no cycle.
        if !copy.is_unique() {
            return;
        }
        #[cfg(feature = "python")]
        if self.is_sendable() != copy.is_sendable() {
            self.bind_to_thread();
            copy.bind_to_thread();
        }
        let mut copies = self.0.copies.take();
        if copies.len() == copies.capacity() {
            copies.retain(|it| it.current().is_placed());
            copies.reserve(copies.len());
        }
        copies.push(copy);
        self.0.copies.replace(copies);
    }

    /// Becomes the view of a place that holds a copy of its value.
    fn take_place(&self, parent: &Parent, step: Step, index: usize) {
        let other = parent.child(step.place(index));
        if other.as_ref().map(Self::address) == Some(self.address()) {
            return;
        }
        // Dropping the old value can run a script, so it stays until the tree is whole again.
        let old = self.source();
        if let Source::Part(Parent::View(whole), step) = &old {
            whole
                .current()
                .note_departure(step.place(self.0.index.get()), self.clone());
        }
        self.go_stale();
        self.clear_marks();
        if let Some(other) = other {
            other.merge_into(self);
        }
        self.join(parent, step, index);
        #[cfg(feature = "python")]
        if self.0.is_bound_to_thread.get() {
            self.bind_to_thread();
        }
        if let Some(root) = self.root() {
            root.note_guest_view();
        }
    }

    /// Makes this view, and those of its parts, stand for `other` and the views of its parts.
    fn merge_into(&self, other: &Self) {
        self.leave(Source::Merged(other.clone()));
        // One of them may be `other`, which would then hold itself.
        let _copies = self.0.copies.take();
        let parent = Parent::View(other.clone());
        if other.0.children.borrow().is_empty() {
            other.0.len.set(self.0.len.get());
        }
        for child in self.0.children.take().all() {
            let (Source::Part(_, step), index) = (child.source(), child.0.index.get()) else {
                continue;
            };
            match parent.child(step.place(index)) {
                Some(same) => child.merge_into(&same),
                None => child.join(&parent, step, index),
            }
        }
    }

    /// Updates the view of an element that a script has overwritten or removed. `old` is the
    /// element's old value, of type `ty`.
    pub(super) fn lose_place(&self, ty: &dyn Type, old: Box<dyn Any>) {
        self.0.mark.take();
        self.become_copy(ty, old, Origin::Element);
        self.go_to_copies();
    }

    /// Sends this view, which has lost its place, to an unchanged copy of its value. If there is
    /// none, the elements inside it go to theirs.
    pub(super) fn go_to_copies(&self) {
        let mut copies = self.0.copies.take();
        while let Some(copy) = copies.pop().map(|it| it.current()) {
            if self.is_unchanged_in(&copy)
                && let Source::Part(parent, step) = copy.source()
            {
                self.check_elements();
                self.take_place(&parent, step, copy.0.index.get());
                self.0.copies.replace(copies);
                return;
            }
        }
        if !self.0.children.borrow().is_empty() {
            let children = self.0.children.borrow().all();
            children.iter().for_each(View::go_to_copies);
        }
    }

    fn is_unchanged_in(&self, copy: &Self) -> bool {
        let inside = |it: Parent| matches!(it, Parent::View(it) if it.address() == self.address());
        if Parent::View(copy.clone()).ancestors().any(inside) {
            return false;
        }
        let (Ok(own), Ok(copy)) = (self.lock(), copy.lock()) else {
            return false;
        };
        // A NaN is not the same as itself.
        let print = |value: &dyn Any| {
            let mut print = Fingerprint::new(false);
            self.ty().fingerprint(value, &mut print);
            print.finish()
        };
        self.ty().same(&*own, &*copy) || print(&*own) == print(&*copy)
    }
}

/// Gives each view of a field of `value` a copy of its own, since their object is being freed.
///
/// A view that has followed its element into an object does not keep that object alive.
pub(crate) fn orphan(views: &super::Views, class: &'static crate::binding::Class, value: &dyn Any) {
    for view in views.children.all() {
        if let Source::Part(_, Step::Field(field)) = view.source()
            && let Some(owner) = field.owner
            && let Some(part) = (field.access).part(class.base_part(value, owner).unwrap_or(value))
        {
            let ty = field.ty;
            view.clear_marks();
            view.become_copy(ty, ty.copy(part), Origin::Field);
        }
    }
}
