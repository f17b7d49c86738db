//! Reading and writing native fields. `ffi/descriptor.rs` makes their descriptors.

use std::ffi::c_int;
use std::ptr;

use crate::binding::{Native, Number};
use crate::handle::State;
use crate::python::error::ready_trampoline;
use crate::python::fast::read::FastValue;
use crate::python::ffi::descriptor::FieldDescriptor;
use crate::python::prelude::*;

impl FieldDescriptor {
    /// Whether `wrapper` keeps this attribute among its script fields.
    #[inline(never)]
    fn is_script_field(&self, vm: &Interp, wrapper: &Obj, this: &Native<'_>) -> bool {
        let Native::Instance(object) = this else {
            return false;
        };
        let lineage = object.class().into_iter().flat_map(|it| it.lineage());
        let mut native_fields = lineage.flat_map(|it| it.fields);
        vm.is_home(wrapper)
            && (object.state() == State::Scripted
                || !native_fields.any(|it| ptr::eq(it, self.field)))
    }

    fn name(&self) -> Result<Obj> {
        object::name(&self.field.about.name.spelled(PYTHON))
    }

    #[cold]
    fn error(&self, this: &Native<'_>, why: &str) -> Error {
        Error::of(ErrorKind::Member, why)
            .at_name(self.field.about.name.text)
            .in_place_of(&this.type_name())
    }

    /// The fast path for a number in an object's base or in a view.
    #[inline(always)]
    pub fn read_scalar(&self, vm: &Interp, object: &Obj) -> Option<Result<Number>> {
        let (scalar, native) = (self.scalar.as_ref()?, NativeObject::of(object)?);
        match native.is_lazy() {
            true => native.lazy_scalar(vm, self.field, scalar),
            false => scalar.read_inside(native.whole(vm)?).map(Ok),
        }
    }

    /// Reads a field that can have a lazy view, or a field of such a view.
    #[inline(never)]
    pub fn read_lazy(&self, object: &Obj) -> Option<Obj> {
        ready_trampoline(
            #[inline(always)]
            |vm| match (&self.lazy, NativeObject::of(object)?) {
                // An assignment to such a field looks only for its inline views.
                _ if self.inline.is_some() => None,
                (Some(shape), it) => it.lazy_field(vm, self.field, shape),
                (None, it) if self.is_stored && !self.field.viewed => {
                    it.plain_field(vm, self.field)
                }
                _ => None,
            },
            || self.read_slow(object),
        )
    }

    #[inline(never)]
    pub fn read_slow(&self, object: &Obj) -> Option<Obj> {
        trampoline(
            #[inline(always)]
            |vm| self.read(vm, object),
        )
    }

    #[inline(always)]
    fn read(&self, vm: &Interp, object: &Obj) -> Result<Obj> {
        vm.with_this(
            object,
            #[inline(always)]
            |this| {
                if self.is_attribute && self.is_script_field(vm, object, this) {
                    return self.read_script_field(object, this);
                }
                vm.make(
                    #[inline(always)]
                    |out| self.field.get(this, out),
                )
            },
        )
    }

    #[inline(never)]
    fn read_script_field(&self, object: &Obj, this: &Native<'_>) -> Result<Obj> {
        let value = object::entry_of(&object::own_fields(object)?, &self.name()?);
        value.ok_or_else(|| self.error(this, "the script has not set it"))
    }

    /// With no `value`, a script is deleting it.
    #[inline(always)]
    pub fn write(&self, vm: &Interp, object: &Obj, value: Option<&Obj>) -> Result<()> {
        vm.with_this(
            object,
            #[inline(always)]
            |this| {
                let Some(value) = value else {
                    return Err(self.error(this, "a native field cannot be deleted"));
                };
                if self.is_attribute && self.is_script_field(vm, object, this) {
                    return self.write_script_field(object, value);
                }
                self.field.set(this, vm.input(value), &vm.state)
            },
        )
    }

    #[inline(never)]
    fn write_script_field(&self, object: &Obj, value: &Obj) -> Result<()> {
        Ok(object::own_fields(object)?.set_item(self.name()?, value)?)
    }

    /// The same as [`write`](Self::write), but it tries the fast path, and returns a slot's status.
    #[inline(always)]
    pub fn store(&self, object: ObjRef<'_>, value: Option<ObjRef<'_>>) -> c_int {
        if value.is_some_and(|value| self.write_fast(object, value).is_some()) {
            return 0;
        }
        self.store_slow(object, value)
    }

    #[inline(never)]
    fn store_slow(&self, object: ObjRef<'_>, value: Option<ObjRef<'_>>) -> c_int {
        trampoline_status(
            #[inline(always)]
            |vm| match value {
                Some(value) if let Some(outcome) = self.write_inside(vm, &object, &value) => {
                    outcome
                }
                _ => self.write(vm, &object, value.as_deref()),
            },
        )
    }

    /// The fast paths for a number in an object's base or in a view, and for lazy views on either side.
    #[inline(always)]
    fn write_inside(&self, vm: &Interp, object: &Obj, value: &Obj) -> Option<Result<()>> {
        let native = NativeObject::of(object).filter(|_| !self.field.readonly)?;
        match &self.scalar {
            Some(scalar) if native.is_lazy() => native.set_lazy_scalar(vm, scalar, value).map(Ok),
            Some(scalar) => scalar
                .write_inside(native.whole(vm)?, FastValue::scalar(value))
                .map(Ok),
            None if native.is_lazy() || NativeObject::of(value)?.is_lazy() => {
                self.write_struct(vm, object, value)
            }
            None => None,
        }
    }

    #[inline(never)]
    fn write_struct(&self, vm: &Interp, object: &Obj, value: &Obj) -> Option<Result<()>> {
        self.lazy?.record.filter(|it| it.inline.is_some())?;
        // A view that is assigned to its own field stays a view.
        let native = NativeObject::of(object)?;
        let is_own = native.lazy_view_of(vm, self.field) == Some(value.as_ptr());
        let copy = (!is_own).then(|| NativeObject::copy_lazy(value, vm))?;
        let value = match &copy {
            Some(Ok(copy)) => copy,
            Some(Err(_)) => {
                let named = |this: Native<'_>, error| self.field.named_in(&this.type_name(), error);
                let error = copy?.err()?;
                return Some(vm.this(object).and_then(|this| Err(named(this, error))));
            }
            None => value,
        };
        let is_done = self.is_stored && native.set_lazy_struct(vm, self.field, value).is_some();
        Some(if is_done {
            Ok(())
        } else {
            self.write(vm, object, Some(value))
        })
    }
}
