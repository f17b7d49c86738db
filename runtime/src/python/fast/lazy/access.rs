//! The uses of a lazy view that keep it lazy. Each function returns `None`, having changed nothing,
//! to fall back to an ordinary view.

use std::any::Any;

use pyo3::ffi::PyObject;

use super::{TABLE, part};
use crate::binding::{
    Field, LazyStep, Native, Number, Record, Scalar, Shape, This, Type, Whole, can_be_lazy,
};
use crate::python::fast::read::FastValue;
use crate::python::prelude::*;
use crate::sys::catch_panic;

impl NativeObject {
    /// The type of its value, if it is a lazy view.
    #[inline(always)]
    fn lazy_type(&self) -> Option<&'static dyn Type> {
        Some(self.row()?.step.get()?.ty())
    }

    /// The shape of what it shows, if it is a view of either kind.
    #[inline(always)]
    fn shape(&self, vm: &Interp) -> Option<Shape> {
        match self.lazy_type() {
            Some(ty) => Some(ty.shape()),
            None => match self.whole(vm)? {
                Whole::View(view) => Some(view.shape()),
                Whole::Object(_) => None,
            },
        }
    }

    /// Runs `body` on the value of a lazy view, which may be the result of a getter. `name` names an error.
    #[inline(always)]
    fn fetch<R>(
        &self,
        vm: &Interp,
        body: impl Fn(&dyn Any) -> Option<R>,
        name: impl FnOnce(&'static dyn Type, Error) -> Error,
    ) -> Option<Result<R>> {
        let getter = self
            .row()?
            .start
            .get()
            .field
            .filter(|it| it.owner.is_none());
        let Some(getter) = getter else {
            // The slow path reports a panic in a user's `Deref` or `Clone`.
            return catch_panic(|| Ok(self.read(vm, None, body))).ok()?.map(Ok);
        };
        let (owner, mut result) = (Native::from(self.base(vm)?), None);
        let this = This {
            native: Some(&owner),
            vm: None,
        };
        match catch_panic(|| getter.with_result(this, &mut |it| result = body(it))) {
            Ok(()) => result.map(Ok),
            Err(error) => Some(Err(name(getter.ty, error))),
        }
    }

    /// A lazy view of a field that [can have one](Field::can_be_lazy), whose type has this shape.
    #[inline(always)]
    pub fn lazy_field(
        &self,
        vm: &Interp,
        field: &'static Field,
        shape: &Shape,
    ) -> Option<Result<Obj>> {
        let ty = vm.known_view_type(shape)?;
        if field.owner.is_none() {
            return self.lazy_result(vm, field, &ty);
        }
        let check = || self.read(vm, Some(field), |it| field.access.part(it).map(drop));
        catch_panic(|| Ok(check())).ok()??;
        part(vm, self, LazyStep::Field(field), &ty).map(Ok)
    }

    #[inline(never)]
    fn lazy_result(&self, vm: &Interp, getter: &'static Field, ty: &Obj) -> Option<Result<Obj>> {
        let this = Native::Instance(self.instance(vm)?);
        let view = part(vm, self, LazyStep::Field(getter), ty)?;
        let (native, vm) = (Some(&this), Some(&*vm.state));
        // As for an ordinary view, the read is where a getter first fails.
        Some(
            match catch_panic(|| getter.with_result(This { native, vm }, &mut |_| {})) {
                Ok(()) => Ok(view),
                Err(error) => Err(getter.named_in(&this.type_name(), error)),
            },
        )
    }

    /// A lazy view's stored field that has no views, such as a string.
    #[inline(never)]
    pub fn plain_field(&self, vm: &Interp, field: &'static Field) -> Option<Result<Obj>> {
        let make = |it: &dyn Any| {
            let value = field.access.part(it)?;
            // The slow path reports a value that cannot be made.
            vm.make(|out| field.ty.emit_part(value, out)).ok()
        };
        self.fetch(vm, make, |ty, error| field.named_in(&ty.name(), error))
    }

    /// A number in a lazy view.
    #[inline(always)]
    pub fn lazy_scalar(
        &self,
        vm: &Interp,
        field: &Field,
        scalar: &Scalar,
    ) -> Option<Result<Number>> {
        self.fetch(
            vm,
            #[inline(always)]
            |it| scalar.read_in(it),
            |ty, error| field.named_in(&ty.name(), error),
        )
    }

    #[inline(always)]
    pub fn set_lazy_scalar(&self, vm: &Interp, scalar: &Scalar, value: &Obj) -> Option<()> {
        let write = || self.edit(vm, |it| scalar.write_in(it, FastValue::scalar(value)));
        catch_panic(|| Ok(write())).ok()?
    }

    /// The lazy view that one of its fields has at present.
    pub fn lazy_view_of(&self, vm: &Interp, field: &'static Field) -> Option<*mut PyObject> {
        let address = match self.row() {
            Some(row) => row.start.get().address,
            None => self.whole(vm)?.address(),
        };
        TABLE.find(address, self.row(), LazyStep::Field(field))
    }

    /// Stores a small struct in a writable field of a lazy view, unless that field has a view.
    pub fn set_lazy_struct(&self, vm: &Interp, field: &'static Field, value: &Obj) -> Option<()> {
        Self::inline_struct(value, vm).filter(|_| self.lazy_view_of(vm, field).is_none())?;
        let assign = |it: &mut dyn Any| field.access.assign(it, vm.input(value)).then_some(());
        catch_panic(|| Ok(self.edit(vm, assign))).ok()?
    }

    /// Lends `body` the value of a lazy view of a struct for which `is_wanted` holds.
    #[inline(always)]
    pub fn with_lazy_struct<R>(
        &self,
        vm: &Interp,
        is_wanted: impl FnOnce(&Record) -> bool,
        body: impl Fn(&'static Record, &dyn Any) -> Result<R>,
    ) -> Option<Result<R>> {
        let record = self
            .lazy_type()?
            .shape()
            .record
            .filter(|it| is_wanted(it))?;
        let outcome = self.fetch(vm, |it| Some(body(record, it)), |_, error| error);
        outcome.map(Result::flatten)
    }

    /// An inline copy of a lazy view of a small struct, for a use that only reads it. The struct must
    /// be `Copy`, since a method could change a `Cell` in any other.
    #[inline(never)]
    pub fn copy_lazy(object: &Obj, vm: &Interp) -> Option<Result<Obj>> {
        let is_small = |it: &Record| it.inline.is_some() && it.is_copy;
        Self::of(object)?.with_lazy_struct(vm, is_small, |record, it| vm.inline_value(record, it))
    }

    /// The same for the receiver of a call. Reading any other argument than these could run a script,
    /// whose changes the receiver must show.
    #[inline(always)]
    pub fn copy_receiver(receiver: &Obj, args: &[Obj], vm: &Interp) -> Option<Result<Obj>> {
        let is_inert = |it: &Obj| {
            let value = vm.input(it);
            value.float().is_some()
                || value.bool().is_some()
                || Self::of(it).is_some_and(|it| it.instance(vm).is_none())
        };
        args.iter()
            .all(is_inert)
            .then(|| Self::copy_lazy(receiver, vm))?
    }

    /// The length of a sequence or a map, in a view of either kind.
    #[inline(always)]
    pub fn length(&self, vm: &Interp) -> Option<usize> {
        let Shape { sequence, map, .. } = self.shape(vm)?;
        self.read(vm, None, |it| {
            (sequence.map(|ops| ops.len(it))).or_else(|| Some(map?.len(it)))
        })
    }

    /// An element of a sequence, in a view of either kind. `Ok(None)` means that it is past the end.
    #[inline(always)]
    pub fn element(&self, vm: &Interp, index: usize) -> Option<Result<Option<Obj>>> {
        let of = self.shape(vm)?.sequence?;
        let ty = of.element();
        if !ty.is_viewed() {
            let make = |it: &dyn Any| vm.make(|out| ty.emit_part(it, out));
            return self.read(vm, None, |it| Some(of.get(it, index).map(make).transpose()));
        }
        let shape = ty.shape();
        let view_type = can_be_lazy(ty, &shape).then(|| vm.known_view_type(&shape))??;
        let len = self.read(vm, None, |it| Some(of.len(it)))?;
        if index >= len {
            return Some(Ok(None));
        }
        Some(Ok(Some(part(
            vm,
            self,
            LazyStep::Element { of, index, len },
            &view_type,
        )?)))
    }

    /// What a lazy view of a map has for a `str` or an `int`, unless that is a view. `Ok(None)` means
    /// that it has nothing.
    #[inline(always)]
    pub fn entry(&self, vm: &Interp, key: &Obj) -> Option<Result<Option<Obj>>> {
        let ops = self.lazy_type()?.shape().map?;
        let (ty, key) = (ops.value(), vm.input(key));
        let is_plain = !ty.is_viewed() && (key.text().is_some() || key.int().is_some());
        let key = is_plain.then(|| ops.read_key(key).ok())??;
        let make = |it: &dyn Any| vm.make(|out| ty.emit_part(it, out));
        self.read(vm, None, |it| {
            Some(ops.get(it, &*key).map(make).transpose())
        })
    }
}
