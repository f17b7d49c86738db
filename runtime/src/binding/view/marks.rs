//! Detects that Rust has moved the elements of a sequence while scripts hold views of them.
//!
//! Rust changes a `Vec` without telling anyone. So just before Rust borrows an owner exclusively,
//! each view of an element takes fingerprints (its *mark*), and at its next use it compares them. A
//! mismatch only makes the view stale: a view is never moved to another element on this evidence.
//!
//! A view that has not been used since it took its fingerprints keeps them, so each borrow pays
//! only for the views that scripts have used since the last one.

use std::any::Any;
use std::rc::{Rc, Weak};

use super::View;
use super::children::Children;
use super::node::{Parent, Source, Step, ViewNode, stale};
use super::walk::Reading;
use crate::Result;
use crate::binding::{Fingerprint, SequenceOps};
use crate::handle::{Keep, Raw, State};

const RESIZED: &str = "this element is stale: the sequence changed length since it was read";
const MOVED: &str = "this element is stale: since it was read, Rust has changed the sequence in a \
                     way that may have moved it, so read it again";

/// What an element's view knows about its element.
#[derive(Clone, Copy, Default)]
pub(super) enum Mark {
    /// Rust has had no chance to move it.
    #[default]
    Unneeded,
    Taken {
        own: u64,
        /// The combined fingerprint of its two neighbours and of the last element.
        others: u64,
        /// Whether they are of content alone, since a getter copies the whole sequence each time.
        is_copied: bool,
    },
}

/// The views into one object, or into one value that a script owns.
#[derive(Default)]
pub(crate) struct Views {
    pub(crate) children: Children,
    /// The views of elements, at any depth, that have no mark.
    unmarked: Vec<Weak<ViewNode>>,
}

/// What reads fingerprints out of one sequence.
struct Prints<'a> {
    ops: &'static dyn SequenceOps,
    sequence: &'a dyn Any,
    is_copied: bool,
}

impl Prints<'_> {
    fn of(&self, index: usize) -> u64 {
        let mut print = Fingerprint::new(!self.is_copied);
        if let Some(element) = self.ops.get(self.sequence, index) {
            self.ops.element().fingerprint(element, &mut print);
        }
        print.finish()
    }

    fn around(&self, index: usize) -> u64 {
        let last = self.ops.len(self.sequence).wrapping_sub(1);
        let others = [index.wrapping_sub(1), index + 1, last].into_iter();
        let others = others.filter(|&it| it != index);
        others.fold(0, |all, it| all.rotate_left(21) ^ self.of(it))
    }

    fn mark(&self, index: usize) -> Mark {
        Mark::Taken {
            own: self.of(index),
            others: self.around(index),
            is_copied: self.is_copied,
        }
    }

    /// Whether the element at `index` is the marked one, or Rust has changed it where it is.
    fn confirm(&self, index: usize, own: u64, others: u64) -> bool {
        let is_elsewhere = || (0..self.ops.len(self.sequence)).any(|it| self.of(it) == own);
        self.of(index) == own || (self.around(index) == others && !is_elsewhere())
    }
}

impl Raw {
    /// Marks the views of elements in this value, which Rust is about to be able to move.
    #[cold]
    #[inline(never)]
    pub(crate) fn mark_elements(&self) {
        super::join_lazy_views();
        // A value that is borrowed exclusively cannot be read, and Rust's new borrow will fail
        // anyway.
        if self.is_borrowed_exclusively() {
            return;
        }
        self.set_watched(false);
        let mut unmarked = self.views(|it| std::mem::take(&mut it.unmarked));
        for view in unmarked.drain(..).filter_map(|it| it.upgrade()).map(View) {
            if let (Mark::Unneeded, Source::Part(Parent::View(parent), Step::Element)) =
                (view.0.mark.get(), view.source())
                && let Ok(sequence) = parent.read(Reading::AsItIs)
                && let Some(prints) = parent.prints(&*sequence, parent.is_computed())
            {
                view.0.mark.set(prints.mark(view.0.index.get()));
            }
        }
        self.views(|it| {
            if it.unmarked.is_empty() {
                it.unmarked = unmarked;
            }
        });
    }

    /// Marks the views into a value behind one of the engine's own pointers, or that a getter lends.
    /// The engine can borrow such a value without our knowledge, so this runs each time that a
    /// script has finished with it.
    #[inline]
    pub(super) fn mark_elements_if_shared(&self) {
        if self.is_watched()
            && (self.state() == State::Shared || self.holds::<super::computed::Elsewhere>())
        {
            self.mark_elements();
        }
    }
}

impl View {
    /// The object or the storage that this view's value is in.
    pub(super) fn root(&self) -> Option<Keep> {
        match &*self.0.source.borrow() {
            Source::Owned(storage, _) => Some(storage.keep()),
            Source::Part(_, Step::Computed(cache)) => Some(cache.storage.keep()),
            Source::Part(Parent::Object(object), _) => object.keep(),
            Source::Part(Parent::View(next), _) | Source::Merged(next) => next.root(),
            Source::Stale(_) => None,
        }
    }

    /// Ends an exclusive borrow that is not [committed](Self::commit).
    pub fn abandon_change(&self) {
        self.root().inspect(|it| it.mark_elements_if_shared());
    }

    fn is_computed(&self) -> bool {
        match &*self.0.source.borrow() {
            Source::Part(_, Step::Computed(_)) => true,
            Source::Part(Parent::View(next), _) | Source::Merged(next) => next.is_computed(),
            _ => false,
        }
    }

    fn prints<'a>(&self, sequence: &'a dyn Any, is_copied: bool) -> Option<Prints<'a>> {
        let ops = self.0.shape.sequence?;
        Some(Prints {
            ops,
            sequence,
            is_copied,
        })
    }

    /// Lists this element's view to be marked at Rust's next borrow.
    pub(super) fn watch(&self, may_read: bool) {
        self.0.mark.set(Mark::Unneeded);
        let Some(root) = self.root() else { return };
        root.set_watched(true);
        root.views(|Views { unmarked, .. }| {
            if unmarked.len() == unmarked.capacity() {
                unmarked.retain(|it| it.strong_count() > 0);
                if unmarked.len() > unmarked.capacity() / 2 {
                    // A view that moves about is listed again each time.
                    unmarked.sort_unstable_by_key(Weak::as_ptr);
                    unmarked.dedup_by_key(|it| it.as_ptr());
                    unmarked.reserve(unmarked.len());
                }
            }
            unmarked.push(Rc::downgrade(&self.0));
        });
        if may_read {
            root.mark_elements_if_shared();
        }
    }

    /// Lists the views of elements from this one down, after it has come to a new place.
    #[inline]
    pub(super) fn watch_elements(&self) {
        let is_element = matches!(*self.0.source.borrow(), Source::Part(_, Step::Element));
        if is_element && matches!(self.0.mark.get(), Mark::Unneeded) {
            self.watch(true);
        }
        if !self.0.children.borrow().is_empty() {
            let children = self.0.children.borrow().all();
            children.iter().for_each(View::watch_elements);
        }
    }

    /// Checks the marks of this view and the views inside it, before its value is copied to a new
    /// place.
    pub(super) fn check_elements(&self) {
        if matches!(self.0.mark.get(), Mark::Taken { .. }) {
            // A view that fails the check remembers that.
            let _ = self.lock();
        }
        let children = self.0.children.borrow().all();
        children.iter().for_each(View::check_elements);
    }

    /// Forgets the marks from this view down, once its value has been copied to a new place.
    pub(super) fn clear_marks(&self) {
        self.0.mark.set(Mark::Unneeded);
        let children = self.0.children.borrow().all();
        children.iter().for_each(View::clear_marks);
    }

    /// Fails if this view's element may no longer be at its index in `sequence`.
    #[inline]
    pub(super) fn check_element(
        &self,
        parent: &Parent,
        sequence: &dyn Any,
        may_read: bool,
    ) -> Result<()> {
        let Parent::View(parent) = parent else {
            return Ok(());
        };
        if parent.note_length(sequence) {
            return Err(stale(RESIZED));
        }
        let Mark::Taken {
            own,
            others,
            is_copied,
        } = self.0.mark.get()
        else {
            return Ok(());
        };
        let prints = parent.prints(sequence, is_copied);
        if prints.is_some_and(|it| it.confirm(self.0.index.get(), own, others)) {
            self.watch(may_read);
            return Ok(());
        }
        self.leave(Source::Stale(MOVED));
        Err(stale(MOVED))
    }

    /// Notes the length of `sequence`, which is this view's value. If Rust has changed it, the
    /// views of its elements go stale, and the result is `true`.
    #[inline(always)]
    pub(super) fn note_length(&self, sequence: &dyn Any) -> bool {
        let this = self.resolved();
        let len = this.0.shape.sequence.map_or(0, |ops| ops.len(sequence));
        let has_changed = this.0.len.replace(len) != len;
        if has_changed && !this.0.children.borrow().is_empty() {
            this.give_up_elements();
        }
        has_changed
    }

    #[cold]
    fn give_up_elements(&self) {
        for child in self.0.children.take().all() {
            child.leave(Source::Stale(RESIZED));
        }
    }
}
