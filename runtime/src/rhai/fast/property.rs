//! A fast path for reading and writing `e.pos.x`. Each function returns `None`, having changed
//! nothing, to fall back to the slow path.

use rhai::Dynamic;

use crate::binding::{CountedInline, Field, RecordKind, View};
use crate::handle::Raw;
use crate::rhai::input::Held;
use crate::rhai::types::instance::Member;
use crate::rhai::types::member::Name;
use crate::rhai::value::Kind;
use crate::rhai::vm::Runtime;
use crate::sys::catch_panic;

/// A simple field of a struct that an object stores, which can be reached without making a view.
pub(crate) struct InlineField<'a> {
    object: &'a Raw,
    outer: &'static Field,
    inner: &'static Field,
}

impl<'a> InlineField<'a> {
    #[inline]
    pub fn find(vm: &Runtime, this: &'a Kind, outer: &Name, inner: &Name) -> Option<Self> {
        let plain = |member| match member {
            Member::Field(it) if it.owner.is_some() && it.about.deprecated.is_none() => Some(it),
            _ => None,
        };
        let Kind::Instance(object) = this else {
            return None;
        };
        let outer = plain(vm.native_member(object, outer)?).filter(|it| it.viewed)?;
        let inner = inner.member(std::ptr::from_ref(outer).addr(), || {
            let record = outer.ty.shape().record;
            let record =
                record.filter(|it| it.kind == RecordKind::Struct && it.inline.is_some())?;
            Member::of_record(record, record.default_variant(), &inner.text)
        });
        let inner = plain(inner?).filter(|it| !it.viewed)?;
        Some(Self {
            object,
            outer,
            inner,
        })
    }

    pub fn get(&self, vm: &Runtime) -> Option<Dynamic> {
        let whole = self.object.keep().lock(self.outer.owner).ok()?;
        let parent = self.outer.ty.content(self.outer.access.part(&*whole)?)?;
        let value = self.inner.access.part(parent)?;
        catch_panic(|| vm.make(|out| self.inner.ty.emit_part(value, out))).ok()
    }

    pub fn set(&self, value: &Dynamic) -> Option<()> {
        if self.outer.readonly || self.inner.readonly {
            return None;
        }
        let mut whole = self.object.keep().edit(self.outer.owner).ok()?;
        let parent = self
            .outer
            .ty
            .content_mut(self.outer.access.part_mut(&mut *whole)?)?;
        let is_set = self.inner.access.assign(parent, Held::new(value).input());
        is_set.then_some(())
    }
}

/// A copy of a small struct that an object stores in the field `name`.
pub(crate) fn copy_field(
    vm: &Runtime,
    this: &Kind,
    name: &Name,
    may_copy: impl FnOnce() -> bool,
) -> Option<CountedInline> {
    let Kind::Instance(object) = this else {
        return None;
    };
    let Member::Field(field) = vm.native_member(object, name)? else {
        return None;
    };
    let mut inline = object.class()?.inline_fields().iter();
    let record = inline.find(|it| std::ptr::eq(it.field, field))?.record;
    let whole = may_copy().then(|| object.keep().lock(field.owner).ok())??;
    let copy = || CountedInline::new(record, field.access.part(&*whole)?);
    catch_panic(|| Ok(copy())).ok()?
}

/// The same, from a view of such a field.
pub(crate) fn copy_view(view: &View) -> Option<CountedInline> {
    let record = view.record().filter(|_| view.is_stored_field())?;
    let copy = || CountedInline::new(record, &*view.lock().ok()?);
    catch_panic(|| Ok(copy())).ok()?
}
