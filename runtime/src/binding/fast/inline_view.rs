//! Views of the commonest kind, which need no allocation in Rust and no finalizer: those of a small
//! struct that is a field of an object, such as `entity.pos`.
//!
//! Such a view is an [`Inline`] whose flag is absent, and which has a [`FieldLink`] where the value
//! would be. When a script assigns to the field, the old value takes the link's place, and the view
//! has become an ordinary inline struct.
//!
//! Each wrapper has a [`ViewList`], so that an assignment can find its views. General code never
//! sees one: `Peek::native` gives an ordinary [`View`] of the same field instead.

use std::alloc::Layout;
use std::any::{Any, TypeId};
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

use super::inline::{Inline, Prefix};
use super::scalar::Accessor;
use super::view_list::{FieldLink, ViewList};
use crate::Result;
use crate::binding::{Field, Record, View, gone_with_its_object};
use crate::handle::{Claim, Flag, Keep, Raw, Ref, RefMut, State, Token, VmId, note_change};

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

impl InlineField {
    /// `None` if the field needs ordinary views.
    pub fn of(field: &'static Field) -> Option<Self> {
        let is_plain = field.viewed && !field.readonly && field.about.deprecated.is_none();
        let access = field.access.raw().filter(|_| is_plain)?;
        let record = field.ty.shape().record?;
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

    /// The first view of this field on `list` for which `is_alive` holds. That must run no other code.
    ///
    /// # Safety
    /// The list's wrapper must be in memory. The result may be used only while its script value is alive.
    #[cfg(feature = "python")]
    #[inline(always)]
    pub unsafe fn find(
        &self,
        list: &ViewList,
        is_alive: impl Fn(NonNull<u8>) -> bool,
    ) -> Option<NonNull<u8>> {
        // SAFETY: promised by the caller.
        unsafe { list.views_of(self.field) }
            .map(NonNull::cast)
            .find(|&it| is_alive(it))
    }

    /// Stores a copy of `value` in this field of `object`, and gives the old value to the field's
    /// inline views. Returns `None`, having changed nothing, to fall back to [`Field::set`].
    #[inline(always)]
    pub fn assign(&self, object: &Raw, value: Inline<'_>) -> Option<()> {
        let size = self.record.inline.as_ref()?.size;
        let is_plain =
            self.record.is_copy && ptr::eq(value.record(), self.record) && !value.is_view();
        if !is_plain || object.is_watched() || View::exists_for(object, self.field) {
            return None;
        }
        let (new, _reading) = value.try_claim(false)?;
        let (owner, _writing) = object.claim(&self.owner, true)?;
        note_change();
        // SAFETY: the claims guard both values, which are of one `Copy` type. A view of this field has
        // room for one, and a present flag says that it has been written.
        unsafe {
            let place = self.accessors[1](owner.cast());
            let next = || {
                object.find_in_view_lists(|list| {
                    list.remove(|it| ptr::eq(it.field.field, self.field))
                })
            };
            while let Some(view) = next() {
                place.copy_to_nonoverlapping(Inline::at(view.cast()).become_local(), size);
            }
            place.copy_from_nonoverlapping(new, size);
        }
        Some(())
    }

    /// Claims the part of `object` that has this field, if that is one of its bases.
    #[cold]
    #[inline(never)]
    fn claim_base(
        &self,
        object: &Raw,
        is_exclusive: bool,
    ) -> Option<(NonNull<()>, Claim<'static>)> {
        match is_exclusive {
            true => RefMut::erase(object.keep().edit_fast(Some(&self.owner))?, self.owner),
            false => Ref::erase(object.keep().lock_fast(Some(&self.owner))?, self.owner),
        }
    }

    /// Whether reading a field of `object` may give the inline view that it already has. If not,
    /// the slow path reports why.
    #[inline(always)]
    pub fn is_readable(object: &Raw) -> bool {
        object.parts().1.share().is_some() || object.state() == State::Shared
    }

    /// Whether reading this field of `object` may make an inline view. If not, the slow path reports
    /// any error, or gives an ordinary view.
    #[inline(always)]
    pub fn suits(&self, object: &Raw) -> bool {
        object.parts().1.share().is_some() && !View::exists_for(object, self.field)
    }

    /// Makes `place` a view of this field, on the list of its object's wrapper.
    ///
    /// # Safety
    /// `place` must be writable memory of [`layout`](Self::layout). It must stay there for as long
    /// as the wrapper is in memory, or until [`Inline::unlist`] is called, or it is no longer a view.
    #[inline(always)]
    pub unsafe fn write_view(&'static self, place: NonNull<u8>, list: &'static ViewList) {
        // SAFETY: the layout has room for both, and the caller keeps the memory.
        unsafe {
            let prefix = place.cast::<Prefix>();
            prefix.write(Prefix {
                record: self.record,
                flag: Flag::absent(),
            });
            prefix.add(1).cast().write(list.add(prefix, self));
        }
    }
}

impl Raw {
    /// The token of its wrapper in `vm`, and that wrapper's list.
    #[inline(always)]
    pub(crate) fn view_list(&self, vm: VmId) -> Option<(Token, &'static ViewList)> {
        self.with_wrapper_views(
            vm,
            #[inline(always)]
            |token, it| (token, it.get_or_start(self)),
        )
    }

    /// Turns each inline view of `field` into a copy of `old`, which a script has just overwritten.
    #[inline]
    pub(crate) fn detach_inline_views(&self, field: &Field, old: &dyn Any) {
        let (mut count, mut ops) = (0, None);
        self.find_in_view_lists(|list| {
            // SAFETY: the list's wrapper is in memory, and so are its views.
            for view in unsafe { list.views_of(field) } {
                // SAFETY: as above.
                (count, ops) = (count + 1, unsafe { view.as_ref() }.record.inline.as_ref());
            }
            None::<()>
        });
        let Some(ops) = ops else { return };
        // The user's `Clone` could run a script, so each copy is made before its view is chosen.
        for _ in 0..count {
            // SAFETY: the view is of this field, so it has room for its value. Nothing borrows a
            // link, and a present flag says that the value has been written.
            unsafe {
                (ops.write_later)(old, &mut || {
                    let view = self.find_in_view_lists(|list| {
                        list.remove(|link| ptr::eq(link.field.field, field))
                    })?;
                    Some(Inline::at(view.cast()).become_local())
                });
            }
        }
    }

    /// Gives `visit` each list that has views, until it returns something. It must run no other code.
    #[inline(always)]
    fn find_in_view_lists<R>(&self, mut visit: impl FnMut(&ViewList) -> Option<R>) -> Option<R> {
        self.find_in_wrapper_views(|views, is_in_memory| {
            let list = views.get().filter(|it| !it.is_empty())?;
            if is_in_memory() {
                return visit(list);
            }
            // The collector has found the wrapper dead, and may have freed it without telling us.
            views.abandon();
            None
        })
    }
}

impl<'a> Inline<'a> {
    /// The result must not be used after any other code has run, which could assign to the field.
    #[inline(always)]
    fn link(self) -> Option<&'a FieldLink> {
        // SAFETY: only a view's flag is absent, and a view has a link.
        self.is_view()
            .then(|| unsafe { self.value().cast().as_ref() })
    }

    /// The object and the field that this is a live view of.
    #[inline(always)]
    fn target(self) -> Option<(ManuallyDrop<Raw>, &'static InlineField)> {
        let link = self.link()?;
        Some((link.object()?, link.field))
    }

    /// Whether it is a view whose wrapper is still there.
    #[cfg(feature = "mlua")]
    #[inline(always)]
    pub fn is_live_view(self) -> bool {
        self.target().is_some()
    }

    /// Takes a view off its wrapper's list, so that its memory can be freed.
    ///
    /// # Safety
    /// The wrapper must be in memory.
    #[cfg(feature = "python")]
    #[inline(always)]
    pub unsafe fn unlist(self) {
        if let Some(link) = self.link()
            && let Some(list) = link.list()
        {
            // SAFETY: promised by the caller.
            unsafe { list.remove(|it| ptr::eq(it, link)) };
        }
    }

    /// Borrows the field of a view. Returns `None` to fall back to [`lock_field`](Self::lock_field).
    #[inline]
    pub(super) fn claim_field(self, is_exclusive: bool) -> Option<(NonNull<u8>, Claim<'a>)> {
        let (object, field) = self.target()?;
        let claimed = object.claim_kept(&field.owner, is_exclusive);
        let (owner, claim) = claimed.or_else(|| field.claim_base(&object, is_exclusive))?;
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

    /// The slow path, which also reaches a value behind a pointer.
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
