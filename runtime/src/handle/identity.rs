//! Maps each of the engine's own pointers to its one object, and decides how long that object
//! lives.
//!
//! Nothing tells us when the engine drops a pointer. So while the engine may hold the pointer, an
//! object with a script half is *anchored*: a reference to it is kept here. [`sweep`] releases the
//! anchors of pointers that the engine has since dropped.
//!
//! Nor are we told when the engine upgrades a weak pointer. So while one exists, the anchor stays
//! until scripts have dropped the object too.

#![deny(unsafe_code)]

use std::cell::RefCell;
use std::collections::HashMap;

use super::raw::{Raw, State, WeakRaw};

/// How many anchors there may be before the first sweep.
const MIN_SWEPT: usize = 32;

/// How many anchors a sweep may check for each frame that has passed.
const SWEPT_EACH_FRAME: usize = 256;

#[derive(Default)]
struct Table {
    /// By the address of the pointer's value.
    objects: HashMap<usize, WeakRaw>,
    /// By the address of the object. Dropping one can run scripts, so do it outside the borrow.
    anchors: HashMap<usize, Raw>,
    /// How many anchors the last sweep left.
    left: usize,
    /// How many frames have passed since then.
    frames: usize,
}

/// `None` while the thread is ending.
fn with_table<R>(body: impl FnOnce(&mut Table) -> R) -> Option<R> {
    thread_local!(static TABLE: RefCell<Table> = RefCell::default());
    TABLE.try_with(|table| body(&mut table.borrow_mut())).ok()
}

pub(super) fn find(pointer: usize) -> Option<Raw> {
    let object = with_table(|table| table.objects.get(&pointer)?.keep())??;
    (object.state() == State::Shared).then(|| Raw::clone(&object))
}

pub(super) fn remember(pointer: usize, object: &Raw) {
    with_table(|table| table.objects.insert(pointer, object.downgrade()));
}

pub(super) fn forget(pointer: usize, object: usize) {
    with_table(|table| {
        // A dead object may wait to be dropped while the pointer gets another.
        if table.objects.get(&pointer).map(WeakRaw::address) == Some(object) {
            table.objects.remove(&pointer);
        }
    });
}

pub(super) fn release(object: &Raw) {
    drop(with_table(|table| table.anchors.remove(&object.address())));
}

/// Releases the objects whose pointers the engine no longer holds.
pub(crate) fn sweep() {
    drop(with_table(|table| {
        let dropped = table.anchors.extract_if(|_, it| !it.keeps_anchor());
        let dropped: Vec<_> = dropped.collect();
        (table.left, table.frames) = (table.anchors.len(), 0);
        dropped
    }));
}

/// Sweeps when the anchors have doubled, so that each pays a fixed share of the cost.
pub(crate) fn sweep_when_due() {
    if with_table(|table| table.anchors.len() >= 2 * table.left + MIN_SWEPT) == Some(true) {
        sweep();
    }
}

/// Sweeps each frame, or with many anchors every few frames.
pub(crate) fn sweep_for_frame() {
    let is_due = with_table(|table| {
        table.frames += 1;
        table.frames * SWEPT_EACH_FRAME >= table.anchors.len()
    });
    if is_due == Some(true) {
        sweep();
    }
}

impl Raw {
    fn keeps_anchor(&self) -> bool {
        let is_held = || self.handle_count() > 1 || self.is_wrapper_held();
        self.foreign_count() > 0
            || (self.has_script_half() && self.has_weak_pointers() && is_held())
    }

    /// Makes the engine's own pointers to this object, if it has any, root its wrappers.
    #[inline]
    pub(crate) fn anchor_wrappers(&self) {
        if self.state() == State::Shared {
            self.header().ties.borrow_mut().extras().wants_anchor = true;
            if self.foreign_count() > 0 {
                self.anchor();
            }
        }
    }

    /// Anchors a shared object that needs it, and releases one that has lost its script half.
    pub(crate) fn anchor(&self) {
        let wants_anchor = self.header().ties.borrow_mut().extras().wants_anchor;
        if self.home().is_none() && !wants_anchor {
            release(self);
        } else if self.foreign_count() > 0 || (self.has_script_half() && self.has_weak_pointers()) {
            let anchor = self.clone();
            drop(with_table(|table| {
                table.anchors.insert(self.address(), anchor)
            }));
        }
    }

    pub(crate) fn is_anchored(&self) -> bool {
        self.state() == State::Shared
            && with_table(|table| table.anchors.contains_key(&self.address())) == Some(true)
    }
}
