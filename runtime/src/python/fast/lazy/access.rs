//! The uses of a lazy view that keep it lazy. Each function returns `None`, having changed nothing,
//! to fall back to an ordinary view.

use std::any::Any;

use super::{Row, TABLE, part};
use crate::binding::{Field, LazyStep, Native, Number, Record, Scalar, Shape, This, can_be_lazy};
use crate::python::fast::read::FastValue;
use crate::python::prelude::*;
use crate::sys::catch_panic;

impl Row {
    /// Like [`read`](Self::read), and it also runs a getter.
    #[inline(always)]
    fn fetch<R>(&self, vm: &Interp, body: impl Fn(&dyn Any) -> Option<R>) -> Option<Result<R>> {
        let outcome = catch_panic(
            #[inline(always)]
            || {
                let Some(getter) = self.getter() else {
                    return Ok(self.read(vm, &body));
                };
                let (owner, mut result) = (self.base(vm), None);
                let this = This {
                    native: owner.as_ref(),
                    vm: None,
                };
                getter.with_result(this, &mut |it| result = body(it))?;
                Ok(result)
            },
        );
        outcome.transpose()
    }

    /// Names a field of its struct in an error.
    #[cold]
    fn named(&self, field: &Field, error: Error) -> Error {
        field.named_in(&self.step.ty().name(), error)
    }
}

/// Runs `body` on what a wrapper or a view of any kind stands for. `field` says which base of an object.
#[inline(always)]
fn read_any<R>(
    vm: &Interp,
    object: &Obj,
    field: Option<&Field>,
    body: impl FnOnce(&dyn Any) -> Option<R>,
) -> Option<R> {
    if let Some((row, _)) = Row::of(object, vm) {
        return row.read(vm, body);
    }
    body(&*match NativeObject::of(object)?.object_or_view(vm)? {
        Native::Instance(object) => object.lock_fast(field?.owner.as_ref())?,
        Native::View(view) => view.lock_stored()?,
        _ => return None,
    })
}

/// A lazy view of a field that [can have one](Field::can_be_lazy), whose type has this shape.
#[inline(always)]
pub fn field(
    vm: &Interp,
    object: &Obj,
    field: &'static Field,
    shape: &Shape,
) -> Option<Result<Obj>> {
    let ty = vm.known_view_type(shape)?;
    if field.owner.is_some() {
        // The slow path reports a panic in a user's `Deref`.
        let check = || {
            read_any(vm, object, Some(field), |it| {
                field.access.part(it).map(drop)
            })
        };
        catch_panic(|| Ok(check())).ok()??;
        return part(vm, object, LazyStep::Field(field), &ty).map(Ok);
    }
    let this = Native::Instance(NativeObject::of(object)?.instance(vm)?);
    let view = part(vm, object, LazyStep::Field(field), &ty)?;
    let (native, vm) = (Some(&this), Some(&*vm.state));
    Some(
        match catch_panic(|| field.with_result(This { native, vm }, &mut |_| {})) {
            Ok(()) => Ok(view),
            Err(error) => Err(field.named_in(&this.type_name(), error)),
        },
    )
}

/// A stored field that has no views, such as a string.
#[inline(always)]
pub fn plain_field(vm: &Interp, object: &Obj, field: &'static Field) -> Option<Result<Obj>> {
    let (row, _) = Row::of(object, vm)?;
    let made = row.fetch(vm, |it| {
        let value = field.access.part(it)?;
        Some(vm.make(|out| field.ty.emit_part(value, out)))
    });
    Some(made?.flatten().map_err(|error| row.named(field, error)))
}

#[inline(always)]
pub fn scalar(vm: &Interp, object: &Obj, field: &Field, scalar: &Scalar) -> Option<Result<Number>> {
    let (row, _) = Row::of(object, vm)?;
    let number = row.fetch(
        vm,
        #[inline(always)]
        |it| scalar.read_in(it),
    );
    Some(number?.map_err(|error| row.named(field, error)))
}

/// Runs `body` on the value of a lazy view of stored parts.
#[inline(always)]
fn edit(vm: &Interp, row: &Row, body: impl FnOnce(&mut dyn Any) -> Option<()>) -> Option<()> {
    // Only a user's `Deref` or `Clone` can panic here, and the slow path reports that.
    catch_panic(|| Ok(row.getter().is_none().then(|| row.edit(vm, body)))).ok()??
}

#[inline(always)]
pub fn set_scalar(vm: &Interp, object: &Obj, scalar: &Scalar, value: &Obj) -> Option<()> {
    let (row, _) = Row::of(object, vm)?;
    edit(vm, &row, |it| scalar.write_in(it, FastValue::scalar(value)))
}

/// Stores a small struct in a writable field that has no view.
#[inline(always)]
pub fn set_struct(vm: &Interp, object: &Obj, field: &'static Field, value: &Obj) -> Option<()> {
    let (row, at) = Row::of(object, vm)?;
    let has_view = TABLE
        .find(row.address, Some(at), LazyStep::Field(field))
        .is_some();
    NativeObject::inline_struct(value, vm).filter(|_| !has_view)?;
    edit(vm, &row, |it| {
        field.access.assign(it, vm.input(value)).then_some(())
    })
}

/// Lends the value of a lazy view of this record to `body`.
#[inline(always)]
pub fn with_struct<R>(
    vm: &Interp,
    object: &Obj,
    is_wanted: impl FnOnce(&'static Record) -> bool,
    body: impl Fn(&'static Record, &dyn Any) -> Result<R>,
) -> Option<Result<R>> {
    let (row, _) = Row::of(object, vm)?;
    let record = row.step.ty().shape().record.filter(|it| is_wanted(it))?;
    Some(row.fetch(vm, |it| Some(body(record, it)))?.flatten())
}

/// An inline copy of a lazy view of a small struct, for a use that only reads it. The struct must be
/// `Copy`, since a method could change a `Cell` in any other.
#[inline(never)]
pub fn copy(vm: &Interp, object: &Obj) -> Option<Result<Obj>> {
    let is_small = |it: &Record| it.inline.is_some() && it.is_copy;
    with_struct(vm, object, is_small, |record, it| {
        vm.inline_value(record, it)
    })
}

/// Whether `view` is a lazy view of a part of `whole`.
#[inline(always)]
pub fn is_part_of(view: &Obj, whole: &Obj) -> bool {
    NativeObject::of(view).is_some_and(|it| it.is_lazy() && it.owner() == whole.as_ptr())
}

/// The shape of what a view of any kind shows.
#[inline(always)]
fn shape_of(vm: &Interp, object: &Obj) -> Option<Shape> {
    if let Some((row, _)) = Row::of(object, vm) {
        return Some(row.step.ty().shape());
    }
    match NativeObject::of(object)?.object_or_view(vm)? {
        Native::View(view) => Some(view.shape()),
        _ => None,
    }
}

/// The length of a sequence or a map, in a view of any kind.
#[inline(always)]
pub fn len(vm: &Interp, object: &Obj) -> Option<usize> {
    let Shape { sequence, map, .. } = shape_of(vm, object)?;
    read_any(vm, object, None, |it| {
        (sequence.map(|ops| ops.len(it))).or_else(|| Some(map?.len(it)))
    })
}

/// An element of a sequence, in a view of any kind. `Ok(None)` means that it is past the end.
#[inline(always)]
pub fn element(vm: &Interp, object: &Obj, index: usize) -> Option<Result<Option<Obj>>> {
    let of = shape_of(vm, object)?.sequence?;
    let ty = of.element();
    if !ty.is_viewed() {
        let make = |it: &dyn Any| vm.make(|out| ty.emit_part(it, out));
        return read_any(vm, object, None, |it| {
            Some(of.get(it, index).map(make).transpose())
        });
    }
    let view_type = can_be_lazy(ty).then(|| vm.known_view_type(&ty.shape()))??;
    let len = read_any(vm, object, None, |it| Some(of.len(it)))?;
    if index >= len {
        return Some(Ok(None));
    }
    Some(Ok(Some(part(
        vm,
        object,
        LazyStep::Element { of, index, len },
        &view_type,
    )?)))
}

/// The value that a map has for a `str` or an `int`, unless that is a view. `Ok(None)` means that it
/// has none.
#[inline(always)]
pub fn entry(vm: &Interp, object: &Obj, key: &Obj) -> Option<Result<Option<Obj>>> {
    let ops = Row::of(object, vm)?.0.step.ty().shape().map?;
    let (ty, key) = (ops.value(), vm.input(key));
    let is_plain = !ty.is_viewed() && (key.text().is_some() || key.int().is_some());
    let key = is_plain.then(|| ops.read_key(key).ok())??;
    let make = |it: &dyn Any| vm.make(|out| ty.emit_part(it, out));
    read_any(vm, object, None, |it| {
        Some(ops.get(it, &*key).map(make).transpose())
    })
}
