//! What a [`Site`](super::site::Site) does to a property, or to a property of a property.
//! `None` means that nothing has changed, and that Rhai is to do it.

use rhai::{Dynamic, Map};

use super::Outcome;
use super::input::Held;
use super::instance::Member;
use super::member::Name;
use super::site::Verb;
use super::value::Kind;
use super::vm::Runtime;
use crate::api::{Field, RecordKind};
use crate::error::contain;
use crate::handle::Raw;

/// The `b` and the `c` of `a.b.c`.
pub(super) type Names = (Name, Option<Name>);

/// Maps often have entries that are named like native fields, and must not pay for that.
#[inline]
pub(super) fn read_entry(map: &Map, (name, inner): &Names) -> Option<Dynamic> {
    let entry = map.get(name.text.as_str())?;
    Some(match inner {
        Some(inner) => (entry.read_lock::<Map>()?.get(inner.text.as_str())?).flatten_clone(),
        None => entry.flatten_clone(),
    })
}

/// Replaces one number with another, to which none of Rhai's limits applies.
#[inline]
pub(super) fn write_entry(
    map: &mut Dynamic,
    (name, inner): &Names,
    verb: Verb,
    value: &Dynamic,
) -> Option<()> {
    let mut map = map.write_lock::<Map>()?;
    let (outer, mut inner_map) = (map.get_mut(name.text.as_str())?, None);
    let entry = match inner {
        Some(inner) => {
            (inner_map.insert(outer.write_lock::<Map>()?)).get_mut(inner.text.as_str())?
        }
        None => outer,
    };
    if !is_number(entry) || entry.is_read_only() {
        return None;
    }
    *entry = match verb {
        Verb::Update(symbol) => arithmetic(symbol, entry, value)?,
        _ => value.clone(),
    };
    Some(())
}

#[inline]
pub(super) fn is_number(value: &Dynamic) -> bool {
    !value.is_shared() && (value.is_int() || value.is_float())
}

#[inline(always)]
pub(super) fn write(
    vm: &Runtime,
    this: &Kind,
    (name, inner): &Names,
    verb: Verb,
    value: &Dynamic,
) -> Option<Outcome> {
    let part = match inner {
        Some(inner) => Some(Part::find(vm, this, name, inner)?),
        None => None,
    };
    let updated;
    let value = if let Verb::Update(symbol) = verb {
        // Rhai may yet read it again, so reading must have no effect.
        let old = match (&part, vm.field_of(this, name)) {
            (Some(part), _) => part.get(vm)?,
            (_, Some((field, _))) if field.owner.is_none() || field.viewed => return None,
            _ => vm.get_member(this, name, false).ok()?,
        };
        updated = arithmetic(symbol, &old, value)?;
        &updated
    } else {
        value
    };
    let result = match part.zip(inner.as_ref()) {
        Some((part, _)) if part.set(value).is_some() => Ok(()),
        Some((_, inner)) => {
            let view = Kind::of(&vm.get_member(this, name, true).ok()?).ok()??;
            vm.set_member(&view, inner, value)
        }
        None => vm.set_member(this, name, value),
    };
    Some(result.map(|()| Dynamic::UNIT).map_err(Into::into))
}

/// What Rhai's own operator gives for two numbers, unless that is an error or has a tag.
fn arithmetic(symbol: u8, left: &Dynamic, right: &Dynamic) -> Option<Dynamic> {
    if left.tag() != 0 {
        return None;
    }
    if left.is_int() {
        let (left, right) = (left.as_int().ok()?, right.as_int().ok()?);
        let result = match symbol {
            b'+' => left.checked_add(right),
            b'-' => left.checked_sub(right),
            b'*' => left.checked_mul(right),
            _ => left.checked_div(right),
        };
        return result.map(Dynamic::from_int);
    }
    let right = (right.as_float()).or_else(|_| right.as_int().map(|it| it as f64));
    let (left, right) = (left.as_float().ok()?, right.ok()?);
    Some(Dynamic::from_float(match symbol {
        b'+' => left + right,
        b'-' => left - right,
        b'*' => left * right,
        _ => left / right,
    }))
}

/// A simple field of a struct that an object stores, which can be reached without making a view.
pub(super) struct Part<'a> {
    object: &'a Raw,
    outer: &'static Field,
    inner: &'static Field,
}

impl<'a> Part<'a> {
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
            let record = (outer.ty)().shape().record;
            let record = record.filter(|it| it.kind == RecordKind::Struct)?;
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
        let parent = (self.outer.ty)().content(self.outer.access.part(&*whole)?)?;
        let value = self.inner.access.part(parent)?;
        contain(|| vm.make(|out| (self.inner.ty)().emit_part(value, out))).ok()
    }

    fn set(&self, value: &Dynamic) -> Option<()> {
        if self.outer.readonly || self.inner.readonly {
            return None;
        }
        let mut whole = self.object.keep().lock_mut(self.outer.owner).ok()?;
        let parent = (self.outer.ty)().content_mut(self.outer.access.part_mut(&mut *whole)?)?;
        let is_set = self.inner.access.assign(parent, Held::new(value).input());
        is_set.then_some(())
    }
}
