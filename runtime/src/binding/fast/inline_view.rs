//! Views of the commonest kind, which need no allocation in Rust and no finalizer: those of a small
//! struct that is a field of an object, such as `entity.pos`.
//!
//! Such a view is an [`Inline`] whose flag is absent, and which has a [`FieldLink`] where the value
//! would be. When a script assigns to the field, the old value takes the link's place, and the view
//! has become an ordinary inline struct.
//!
//! Each wrapper lists its views, so that an assignment can find them. General code never sees one:
//! `Peek::native` gives an ordinary [`View`] of the same field instead.

use std::alloc::Layout;
use std::any::{Any, TypeId};
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

use super::inline::{Inline, Prefix};
use super::scalar::Accessor;
use crate::Result;
use crate::binding::{Field, Record, View, gone_with_its_object};
use crate::handle::{Claim, Flag, Keep, Raw, Ref, RefMut, VmId, note_change};

/// A field that can have inline views.
pub(crate) struct InlineField {
    pub field: &'static Field,
    pub record: &'static Record,
    /// The Rust type that the accessors take.
    owner: TypeId,
    /// For reading, and for writing.
    accessors: [Accessor; 2],
}

/// The accessors of a stored field, with their types erased.
pub(crate) struct RawAccess {
    owner: TypeId,
    part: TypeId,
    accessors: [Accessor; 2],
}

impl RawAccess {
    pub fn new<T: 'static, F: 'static>(get: fn(&T) -> &F, get_mut: fn(&mut T) -> &mut F) -> Self {
        // SAFETY: a thin reference is passed as a `NonNull` is, and callers pass only a `T`.
        let accessors = unsafe {
            [
                std::mem::transmute::<fn(&T) -> &F, Accessor>(get),
                std::mem::transmute::<fn(&mut T) -> &mut F, Accessor>(get_mut),
            ]
        };
        let (owner, part) = (TypeId::of::<T>(), TypeId::of::<F>());
        Self {
            owner,
            part,
            accessors,
        }
    }
}

/// What an inline view holds in place of a value.
struct FieldLink {
    /// The wrapper's count keeps it alive. `None` once the wrapper is gone.
    object: Cell<Option<ManuallyDrop<Raw>>>,
    field: &'static InlineField,
    next: Cell<Option<NonNull<Prefix>>>,
}

/// The first of one wrapper's inline views.
#[derive(Default)]
pub(crate) struct InlineViews(Cell<Option<NonNull<Prefix>>>);

impl InlineViews {
    /// Takes the first view that `is_wanted` off the list.
    #[inline(always)]
    fn remove(&self, is_wanted: impl Fn(Inline<'_>) -> bool) -> Option<Inline<'static>> {
        let mut place = &self.0;
        loop {
            // SAFETY: a view's memory lasts for as long as it is listed, and has a link.
            let (view, link) = unsafe {
                let view = Inline::at(place.get()?.cast());
                (view, view.link_unchecked())
            };
            if is_wanted(view) {
                place.set(link.next.get());
                return Some(view);
            }
            place = &link.next;
        }
    }
}

impl Drop for InlineViews {
    fn drop(&mut self) {
        while let Some(link) = self.remove(|_| true).and_then(Inline::link) {
            link.object.set(None);
        }
    }
}

impl InlineField {
    /// `None` if the field needs ordinary views.
    pub fn of(field: &'static Field) -> Option<Self> {
        let is_plain = field.viewed && !field.readonly && field.about.deprecated.is_none();
        let access = field.access.raw().filter(|_| is_plain)?;
        let record = (field.ty)().shape().record?;
        (record.inline.as_ref()?.id == access.part).then_some(Self {
            field,
            record,
            owner: access.owner,
            accessors: access.accessors,
        })
    }

    /// The memory that a view of a `record` takes.
    #[inline]
    pub fn layout(record: &Record) -> Option<Layout> {
        let size = Inline::layout(record)?
            .size()
            .max(size_of::<(Prefix, FieldLink)>());
        Layout::from_size_align(size, align_of::<Prefix>()).ok()
    }

    /// The first view of this field in `vm` for which `is_alive` holds. That must run no other code.
    ///
    /// # Safety
    /// The result may be used only while its script value is alive.
    #[cfg(feature = "python")]
    #[inline(always)]
    pub unsafe fn find(
        &self,
        object: &Raw,
        vm: VmId,
        is_alive: impl Fn(NonNull<u8>) -> bool,
    ) -> Option<NonNull<u8>> {
        object.find_in_wrapper_views(|id, views| {
            let mut view = views.0.get().filter(|_| id == vm)?;
            loop {
                // SAFETY: a view's memory lasts for as long as it is listed, and has a link.
                let link = unsafe { Inline::at(view.cast()).link_unchecked() };
                if ptr::eq(link.field.field, self.field) && is_alive(view.cast()) {
                    return Some(view.cast());
                }
                view = link.next.get()?;
            }
        })
    }

    /// Whether a read of this field of `object` may give an inline view. If not, it must take the
    /// slow path, which reports any error and finds any ordinary view.
    #[inline(always)]
    pub fn suits(&self, object: &Raw) -> bool {
        object.parts().1.share().is_some() && !View::exists_for(object, self.field)
    }

    /// Makes `place` a view of this field. If `object` has no wrapper in `vm`, the view is stale.
    ///
    /// # Safety
    /// `place` must be writable memory of [`layout`](Self::layout). It must stay where it is until
    /// the wrapper's `Link` is dropped, or [`Inline::unlist`] is called, or it is no longer a view.
    #[inline(always)]
    pub unsafe fn write_view(&'static self, place: NonNull<u8>, object: &Raw, vm: VmId) {
        // SAFETY: the layout has room for both. The copy of `object` is never dropped.
        unsafe {
            let prefix = place.cast::<Prefix>();
            prefix.write(Prefix {
                record: self.record,
                flag: Flag::absent(),
            });
            let link = prefix.add(1).cast::<FieldLink>();
            link.write(FieldLink {
                object: Cell::new(None),
                field: self,
                next: Cell::new(None),
            });
            object.find_in_wrapper_views(|id, views| {
                (id == vm).then(|| {
                    link.as_ref().next.set(views.0.replace(Some(prefix)));
                    link.as_ref()
                        .object
                        .set(Some(ManuallyDrop::new(ptr::read(object))));
                })
            });
        }
    }
}

impl Raw {
    /// Turns each inline view of `field` into a copy of `old`, which a script has just overwritten.
    #[inline]
    pub(crate) fn detach_inline_views(&self, field: &Field, old: &dyn Any) {
        let is_of_field =
            |it: Inline<'_>| it.link().is_some_and(|it| ptr::eq(it.field.field, field));
        let has_one = |_, views: &InlineViews| views.0.get();
        // The user's `Clone` could run a script, so the copy is made before a view is chosen.
        while self.find_in_wrapper_views(has_one).is_some() {
            let take_view = || self.find_in_wrapper_views(|_, views| views.remove(is_of_field));
            let Some(ops) = (field.ty)()
                .shape()
                .record
                .and_then(|it| it.inline.as_ref())
            else {
                return;
            };
            let mut has_found = false;
            // SAFETY: the view is of this field, so it has room for its value. Nothing borrows a
            // link, and a present flag says that the value has been written.
            unsafe {
                (ops.write_later)(old, &mut || {
                    let view = take_view()?;
                    has_found = true;
                    Some(view.become_local())
                });
            }
            if !has_found {
                return;
            }
        }
    }
}

impl<'a> Inline<'a> {
    /// # Safety
    /// It must be a view, and stay one while the result is used.
    #[inline(always)]
    unsafe fn link_unchecked(self) -> &'a FieldLink {
        // SAFETY: promised by the caller.
        unsafe { self.value().cast().as_ref() }
    }

    /// The result must not be used after any other code has run, which could assign to the field.
    #[inline(always)]
    fn link(self) -> Option<&'a FieldLink> {
        // SAFETY: only a view's flag is absent.
        self.is_view().then(|| unsafe { self.link_unchecked() })
    }

    /// The object and the field that this is a live view of.
    #[inline(always)]
    fn target(self) -> Option<(ManuallyDrop<Raw>, &'static InlineField)> {
        let link = self.link()?;
        // SAFETY: the copy is never dropped.
        Some((unsafe { link.object.as_ptr().read() }?, link.field))
    }

    /// Whether it is a view whose wrapper is still there.
    #[inline(always)]
    pub fn is_live_view(self) -> bool {
        self.target().is_some()
    }

    /// Takes a view off its wrapper's list, so that its memory can be freed.
    #[cfg(feature = "python")]
    #[inline(always)]
    pub fn unlist(self) {
        if let Some((object, _)) = self.target() {
            let is_this = |it: Inline<'_>| it.value() == self.value();
            let removed = object.find_in_wrapper_views(|_, views| views.remove(is_this));
            removed
                .and_then(Inline::link)
                .inspect(|it| it.object.set(None));
        }
    }

    /// Borrows the field of a view. Returns `None` to fall back to [`lock_field`](Self::lock_field).
    #[inline]
    pub(super) fn claim_field(self, is_exclusive: bool) -> Option<(NonNull<u8>, Claim<'a>)> {
        let (object, field) = self.target()?;
        let (owner, claim) = object.claim_kept(&field.owner, is_exclusive)?;
        if is_exclusive {
            note_change();
        }
        // SAFETY: the value is of the accessors' type, and the claim allows this access.
        Some((
            unsafe { field.accessors[usize::from(is_exclusive)](owner.cast()) },
            claim,
        ))
    }

    fn owner(self) -> Result<(Keep, &'static Field)> {
        let (object, field) = self.target().ok_or_else(gone_with_its_object)?;
        Ok((object.keep(), field.field))
    }

    /// The slow path, which also reaches a base class's field and a value behind a pointer.
    pub(super) fn lock_field(self) -> Result<Ref<'a, dyn Any>> {
        let (object, field) = self.owner()?;
        let part = Ref::narrow(object.lock(field.owner)?, |it| field.access.part(it));
        part.ok_or_else(gone_with_its_object)
    }

    pub(super) fn lock_field_mut(self) -> Result<RefMut<'a, dyn Any>> {
        let (object, field) = self.owner()?;
        let part = RefMut::narrow(object.edit(field.owner)?, |it| field.access.part_mut(it));
        part.ok_or_else(gone_with_its_object)
    }

    /// An ordinary view of the same field, if this is a live view.
    #[inline(never)]
    pub fn to_view(self) -> Option<View> {
        let (object, field) = self.owner().ok()?;
        Some(View::of_field(&object, field, self.record()))
    }

    /// Whether it is a live view of this field of `object`.
    #[inline]
    pub fn is_view_of(self, object: &Raw, field: &Field) -> bool {
        self.target()
            .is_some_and(|it| it.0.address() == object.address() && ptr::eq(it.1.field, field))
    }
}
