//! The list of one wrapper's [inline views](super::inline_view).
//!
//! The views are in their language's memory, and a collector may free them and their wrapper without
//! notice: Lua does when it cannot call a finalizer. So the list is walked only while the wrapper is
//! known to be in memory, and ending it touches no view. Instead each view checks the list's
//! generation before use. That is why lists are reused, and never freed.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::inline::Prefix;
use super::inline_view::InlineField;
use crate::binding::Field;
use crate::handle::Raw;

#[derive(Default)]
pub(crate) struct ViewList {
    /// Goes up when the wrapper gives the list back, which makes its views stale.
    generation: AtomicU64,
    /// The wrapper's count keeps it alive.
    object: Cell<Option<ManuallyDrop<Raw>>>,
    first: Cell<Option<NonNull<Prefix>>>,
}

// SAFETY: only the thread of the wrapper that has the list uses its cells. Any other thread has
// only stale views, which read the generation alone.
unsafe impl Sync for ViewList {}

fn unused() -> MutexGuard<'static, Vec<&'static ViewList>> {
    static UNUSED: Mutex<Vec<&'static ViewList>> = Mutex::new(Vec::new());
    UNUSED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What an inline view holds in place of a value.
pub(super) struct FieldLink {
    list: &'static ViewList,
    generation: u64,
    pub field: &'static InlineField,
    next: Cell<Option<NonNull<Prefix>>>,
}

impl FieldLink {
    /// The list that the view is on, unless it is stale.
    #[inline(always)]
    pub fn list(&self) -> Option<&'static ViewList> {
        Some(self.list).filter(|it| it.generation.load(Relaxed) == self.generation)
    }

    /// The object of a view that is not stale. It is valid until any other code runs.
    #[inline(always)]
    pub fn object(&self) -> Option<ManuallyDrop<Raw>> {
        // SAFETY: the copy is never dropped.
        unsafe { self.list()?.object.as_ptr().read() }
    }

    /// # Safety
    /// `view` must be on a list whose wrapper is in memory.
    #[inline(always)]
    unsafe fn of<'a>(view: NonNull<Prefix>) -> &'a Self {
        // SAFETY: a listed view has its link after its prefix.
        unsafe { view.add(1).cast().as_ref() }
    }
}

impl ViewList {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.first.get().is_none()
    }

    /// Lists `view`, and gives the link that must be written to it before any other code runs.
    #[inline(always)]
    pub(super) fn add(
        &'static self,
        view: NonNull<Prefix>,
        field: &'static InlineField,
    ) -> FieldLink {
        FieldLink {
            list: self,
            generation: self.generation.load(Relaxed),
            field,
            next: Cell::new(self.first.replace(Some(view))),
        }
    }

    /// # Safety
    /// The wrapper must be in memory, and no other code may run while the result is used.
    #[inline(always)]
    pub(super) unsafe fn views_of(&self, field: &Field) -> impl Iterator<Item = NonNull<Prefix>> {
        // SAFETY: promised by the caller.
        let link = |view| unsafe { FieldLink::of(view) };
        std::iter::successors(self.first.get(), move |&it| link(it).next.get())
            .filter(move |&it| ptr::eq(link(it).field.field, field))
    }

    /// Takes the first view that `is_wanted` off the list.
    ///
    /// # Safety
    /// The wrapper must be in memory.
    #[inline(always)]
    pub(super) unsafe fn remove(
        &self,
        is_wanted: impl Fn(&FieldLink) -> bool,
    ) -> Option<NonNull<Prefix>> {
        let mut place = &self.first;
        loop {
            // SAFETY: promised by the caller.
            let link = unsafe { FieldLink::of(place.get()?) };
            if is_wanted(link) {
                return place.replace(link.next.get());
            }
            place = &link.next;
        }
    }
}

/// A wrapper's hold on its list, which it gets with its first view.
#[derive(Default)]
pub(crate) struct InlineViews(Cell<Option<&'static ViewList>>);

impl InlineViews {
    #[inline(always)]
    pub(super) fn get(&self) -> Option<&'static ViewList> {
        self.0.get()
    }

    /// `object` must be the wrapper's.
    #[inline(always)]
    pub(super) fn get_or_start(&self, object: &Raw) -> &'static ViewList {
        self.get().unwrap_or_else(|| self.start(object))
    }

    #[cold]
    #[inline(never)]
    fn start(&self, object: &Raw) -> &'static ViewList {
        let list = unused().pop().unwrap_or_else(|| Box::leak(Box::default()));
        // SAFETY: the copy is never dropped.
        let object = ManuallyDrop::new(unsafe { ptr::read(object) });
        list.object.set(Some(object));
        self.0.set(Some(list));
        list
    }

    /// Makes all the wrapper's views stale.
    #[inline]
    pub(super) fn abandon(&self) {
        if let Some(list) = self.0.take() {
            list.first.set(None);
            let next = list.generation.load(Relaxed) + 1;
            list.generation.store(next, Relaxed);
            unused().push(list);
        }
    }
}

impl Drop for InlineViews {
    #[inline]
    fn drop(&mut self) {
        self.abandon();
    }
}
