//! A fast path for reading and writing `e.pos.x` or `e.bag[2].count`. Each function returns `None`,
//! having changed nothing, to fall back to the slow path.

use std::any::Any;

use rhai::Dynamic;

use crate::binding::{CountedInline, Field, RecordKind, Type, View};
use crate::handle::{Raw, Ref, RefMut};
use crate::rhai::input::Held;
use crate::rhai::types::instance::Member;
use crate::rhai::types::member::{Key, Name};
use crate::rhai::value::Kind;
use crate::rhai::vm::Runtime;
use crate::sys::catch_panic;

/// The way from a field that an object or a struct stores to a plain value inside it, as in
/// `e.bag[2].count`. It is followed under one borrow, and makes no views.
pub(crate) struct FieldPath<'a, K> {
    owner: Owner<'a>,
    first: &'static Field,
    /// The steps after that field. `None` is one that only the slow path can take.
    keys: K,
}

#[derive(Clone, Copy)]
enum Owner<'a> {
    Object(&'a Raw),
    Struct(&'a View),
}

impl<'a> Owner<'a> {
    /// The value, and its stored field `name` if reading that gives a view.
    #[inline(always)]
    fn with_field(vm: &Runtime, this: &'a Kind, name: &Name) -> Option<(Self, &'static Field)> {
        let (owner, member) = match this {
            Kind::Instance(object) => (Self::Object(object), vm.native_member(object, name)?),
            Kind::View(view, _) => (
                Self::Struct(view),
                Member::Field(vm.field_of(this, name)?.0),
            ),
            _ => return None,
        };
        Some((owner, stored(member).filter(|it| it.viewed)?))
    }

    #[inline(always)]
    fn lock(self, field: &Field) -> Option<Ref<'static, dyn Any>> {
        match self {
            Self::Object(object) => object.keep().lock(field.owner).ok(),
            Self::Struct(view) => view.lock_stored(),
        }
    }

    #[inline(always)]
    fn edit(self, field: &Field) -> Option<RefMut<'static, dyn Any>> {
        match self {
            Self::Object(object) => object.keep().edit(field.owner).ok(),
            Self::Struct(view) => view.edit_stored(),
        }
    }

    fn may_have_view_of(self, field: &'static Field) -> bool {
        match self {
            Self::Object(object) => View::exists_for(object, field),
            Self::Struct(view) => view.has_viewed_parts(),
        }
    }
}

/// Where a path has come to.
#[derive(Clone, Copy)]
struct Slot {
    ty: &'static dyn Type,
    is_viewed: bool,
    /// The last field on the way.
    field: &'static Field,
}

fn stored(member: Member) -> Option<&'static Field> {
    match member {
        Member::Field(it) if it.owner.is_some() && it.about.deprecated.is_none() => Some(it),
        _ => None,
    }
}

impl Slot {
    fn of(field: &'static Field) -> Self {
        let (ty, is_viewed) = (field.ty, field.viewed);
        Self {
            ty,
            is_viewed,
            field,
        }
    }

    /// The stored field `name` of the struct in this slot.
    #[inline(always)]
    fn member(self, name: &Name) -> Option<&'static Field> {
        // At one place in a script, the same field always leads to the same type.
        stored(name.member(std::ptr::from_ref(self.field).addr(), || {
            let record = self.ty.shape().record;
            let record =
                record.filter(|it| it.kind == RecordKind::Struct && it.identity.is_none())?;
            Member::of_record(record, record.default_variant(), &name.text)
        })?)
    }
}

impl<'a, 'k, K: Iterator<Item = Option<Key<'k>>> + Clone> FieldPath<'a, K> {
    #[inline]
    pub fn find(vm: &Runtime, this: &'a Kind, name: &Name, keys: K) -> Option<Self> {
        let (owner, first) = Owner::with_field(vm, this, name)?;
        Some(Self { owner, first, keys })
    }

    /// Steps to an element or an entry of type `ty`. If that could have a view, which would need
    /// checking, it is for the slow path.
    fn item_slot(&self, whole: Slot, ty: &'static dyn Type) -> Option<Slot> {
        let is_viewed = ty.is_viewed();
        let may_have_view = is_viewed && self.owner.may_have_view_of(self.first);
        (!may_have_view).then_some(Slot {
            ty,
            is_viewed,
            ..whole
        })
    }

    #[inline]
    pub fn get(&self, vm: &Runtime) -> Option<Dynamic> {
        let read = || {
            let whole = self.owner.lock(self.first)?;
            let (mut slot, mut value) = (Slot::of(self.first), self.first.access.part(&*whole)?);
            for key in self.keys.clone() {
                let parent = slot.is_viewed.then(|| slot.ty.content(value))??;
                (slot, value) = match key? {
                    Key::Name(name) => {
                        let field = slot.member(name)?;
                        (Slot::of(field), field.access.part(parent)?)
                    }
                    Key::Index(key) => {
                        let (ty, item) = item(slot.ty, parent, key)?;
                        (self.item_slot(slot, ty)?, item)
                    }
                };
            }
            (!slot.is_viewed).then(|| vm.make(|out| slot.ty.emit_part(value, out)).ok())?
        };
        catch_panic(|| Ok(read())).ok()?
    }

    /// The path must end in a field, and may go through sequences but not maps.
    #[inline]
    pub fn set(&self, new: &Dynamic) -> Option<()> {
        let mut whole = self.owner.edit(self.first)?;
        let mut slot = Slot::of(self.first);
        let mut value = self.first.access.part_mut(&mut *whole)?;
        let mut keys = self.keys.clone();
        loop {
            let is_open = slot.is_viewed && !slot.field.readonly;
            let parent = is_open.then(|| slot.ty.content_mut(value))??;
            (slot, value) = match keys.next()?? {
                Key::Name(name) => {
                    let field = slot.member(name)?;
                    if !field.viewed && !field.readonly && keys.next().is_none() {
                        return (field.access.assign(parent, Held::new(new).input())).then_some(());
                    }
                    (Slot::of(field), field.access.part_mut(parent)?)
                }
                Key::Index(index) => {
                    let ops = slot.ty.shape().sequence?;
                    (
                        self.item_slot(slot, ops.element())?,
                        ops.get_mut(parent, position(index)?)?,
                    )
                }
            };
        }
    }
}

fn position(index: &Dynamic) -> Option<usize> {
    index.as_int().ok()?.try_into().ok()
}

/// An element or an entry of `whole`, whose type is `ty`, with its own type.
fn item<'v>(
    ty: &dyn Type,
    whole: &'v dyn Any,
    key: &Dynamic,
) -> Option<(&'static dyn Type, &'v dyn Any)> {
    let shape = ty.shape();
    if let Some(ops) = shape.sequence {
        return Some((ops.element(), ops.get(whole, position(key)?)?));
    }
    // Reading any other key could need the borrow that is held.
    let ops = shape.map.filter(|_| key.is_string() || key.is_int())?;
    let key = ops.read_key(Held::new(key).input()).ok()?;
    Some((ops.value(), ops.get(whole, &*key)?))
}

/// A copy of a small struct that an object or a struct stores in the field `name`.
pub(crate) fn copy_field(
    vm: &Runtime,
    this: &Kind,
    name: &Name,
    may_copy: impl FnOnce() -> bool,
) -> Option<CountedInline> {
    let (owner, field) = Owner::with_field(vm, this, name)?;
    let record = field.ty.shape().record;
    let record = record.filter(|it| it.inline.is_some() && !field.readonly && may_copy())?;
    let copy = || {
        let whole = owner.lock(field)?;
        let value = field.access.part(&*whole);
        CountedInline::new(
            record,
            value.filter(|it| <dyn Any>::type_id(*it) == record.id)?,
        )
    };
    catch_panic(|| Ok(copy())).ok()?
}

/// The same, from a view that is a stored part of something.
pub(crate) fn copy_view(view: &View) -> Option<CountedInline> {
    let record = view
        .record()
        .filter(|it| it.inline.is_some() && !view.is_owned())?;
    let copy = || CountedInline::new(record, &*view.lock_stored()?);
    catch_panic(|| Ok(copy())).ok()?
}
