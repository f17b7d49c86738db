//! Reading and writing native fields. `ffi/descriptor.rs` makes their descriptors.

use std::ffi::c_int;
use std::ptr;

use crate::binding::Native;
use crate::handle::State;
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

    #[inline(always)]
    pub fn read(&self, vm: &Interp, object: &Obj) -> Result<Obj> {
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
            |vm| self.write(vm, &object, value.as_deref()),
        )
    }
}
