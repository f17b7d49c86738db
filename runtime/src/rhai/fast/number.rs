//! A fast path for reading and writing `e.hp`: a number in a native field or a script field. Each
//! function returns `None`, having changed nothing, to fall back to the slow path.

use std::cell::RefCell;

use rhai::Dynamic;

use crate::binding::{AnyKind, Guarded, Number, Scalar};
use crate::handle::Raw;
use crate::rhai::registry::Stored;
use crate::rhai::types::instance::Member;
use crate::rhai::types::member::Name;
use crate::rhai::value::Kind;
use crate::rhai::vm::Runtime;
use crate::sys::catch_panic;

/// What a property was for the last class or struct at one place in a script, and that type's
/// address.
#[derive(Default)]
pub(crate) struct NumberCache(RefCell<(usize, Found)>);

#[derive(Default)]
enum Found {
    Scalar {
        scalar: Scalar,
        is_writable: bool,
    },
    /// The class has no such member, so it may be a script field.
    NotNative,
    #[default]
    Other,
}

#[cold]
fn find(vm: &Runtime, this: &Kind, name: &Name) -> Found {
    let field = vm.field_of(this, name).map(|it| it.0);
    let field = field.filter(|it| it.about.deprecated.is_none());
    match (
        field.and_then(|it| Some((it.access.scalar()?, !it.readonly))),
        this,
    ) {
        (Some((scalar, is_writable)), _) => Found::Scalar {
            scalar,
            is_writable,
        },
        (_, Kind::Instance(it)) if Member::of_object(it, name).is_none() => Found::NotNative,
        _ => Found::Other,
    }
}

#[inline(always)]
fn guarded<R>(this: &Kind, body: impl FnOnce(Guarded<'_>) -> Option<R>) -> Option<R> {
    // Only a user's `Deref` can panic here, and the slow path reports that.
    let outcome = catch_panic(
        #[inline(always)]
        || {
            Ok(match this {
                Kind::Instance(object) => body(object.guarded()),
                Kind::Struct(value) => value.get().with_guarded(true, body),
                _ => None,
            })
        },
    );
    outcome.ok()?
}

#[inline(always)]
pub(crate) fn to_dynamic(number: Number) -> Dynamic {
    match number {
        Number::Bool(it) => it.into(),
        Number::Int(it) => it.into(),
        Number::Float(it) => it.into(),
    }
}

#[inline(always)]
fn read(scalar: &Scalar, owner: Guarded<'_>) -> Option<Dynamic> {
    scalar.read::<AnyKind>(owner).map(to_dynamic)
}

#[inline(never)]
fn read_inside(scalar: &Scalar, this: &Kind) -> Option<Dynamic> {
    scalar.read_inside(this.whole()?).map(to_dynamic)
}

#[inline(never)]
fn write_inside(scalar: &Scalar, this: &Kind, value: &Dynamic) -> Option<()> {
    scalar.write_inside(this.whole()?, value)
}

fn is_number(value: &Dynamic) -> bool {
    (value.is_int() || value.is_float() || value.is_bool()) && !value.is_shared()
}

#[inline]
fn with_script_field<R>(
    vm: &Runtime,
    object: &Raw,
    name: &Name,
    body: impl FnOnce(&mut Dynamic) -> Option<R>,
) -> Option<R> {
    let half = vm.half_of(object).filter(|_| !object.is_gone())?;
    let mut fields = half.fields.try_borrow_mut().ok()?;
    match fields.get_mut(name.text.as_str())? {
        Stored::Plain(value) if is_number(value) => body(value),
        _ => None,
    }
}

impl NumberCache {
    #[inline(always)]
    fn with<R>(
        &self,
        (vm, this, name): (&Runtime, &Kind, &Name),
        body: impl FnOnce(&Found) -> Option<R>,
    ) -> Option<R> {
        let table = match this {
            Kind::Instance(object) => std::ptr::from_ref(object.class()?).addr(),
            Kind::Struct(value) => std::ptr::from_ref(value.get().record()).addr(),
            Kind::View(view, _) => std::ptr::from_ref(view.record()?).addr(),
            _ => return None,
        };
        let mut last = self.0.try_borrow_mut().ok()?;
        if last.0 != table {
            *last = (table, find(vm, this, name));
        }
        body(&last.1)
    }

    #[inline(always)]
    pub fn get(&self, vm: &Runtime, this: &Kind, name: &Name) -> Option<Dynamic> {
        self.with((vm, this, name), |found| match (found, this) {
            (Found::Scalar { scalar, .. }, _) => {
                guarded(this, |it| read(scalar, it)).or_else(|| read_inside(scalar, this))
            }
            (Found::NotNative, Kind::Instance(object)) => {
                with_script_field(vm, object, name, |it| Some(it.clone()))
            }
            _ => None,
        })
    }

    /// Gives a script half a field that it does not have yet, as an `init` does.
    #[inline]
    pub fn add(&self, (vm, this, name): (&Runtime, &Kind, &Name), value: &Dynamic) -> Option<()> {
        self.with((vm, this, name), |found| {
            let (Found::NotNative, Kind::Instance(object)) = (found, this) else {
                return None;
            };
            let half = vm
                .half_of(object)
                .filter(|_| !object.is_gone() && is_number(value))?;
            let (mut fields, text) = (half.fields.try_borrow_mut().ok()?, name.text.as_str());
            let is_new = !matches!(text, "base" | "init") && fields.get(text).is_none();
            is_new.then(|| drop(fields.insert(&name.text, Stored::Plain(value.clone()))))
        })
    }

    /// `new` gives the new value from the old one.
    #[inline(always)]
    pub fn set(
        &self,
        (vm, this, name): (&Runtime, &Kind, &Name),
        new: impl Fn(&Dynamic) -> Option<Dynamic>,
    ) -> Option<()> {
        self.with((vm, this, name), |found| match (found, this) {
            (
                Found::Scalar {
                    scalar,
                    is_writable: true,
                },
                _,
            ) => guarded(this, |it| {
                scalar.write::<AnyKind>(it, &new(&read(scalar, it)?)?)
            })
            .or_else(|| {
                std::hint::cold_path();
                write_inside(scalar, this, &new(&read_inside(scalar, this)?)?)
            }),
            (Found::NotNative, Kind::Instance(object)) => {
                with_script_field(vm, object, name, |it| {
                    new(it).filter(is_number).map(|new| *it = new)
                })
            }
            _ => None,
        })
    }
}
