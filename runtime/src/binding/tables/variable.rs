//! The live variables of modules.
//!
//! Each variable is a computed field of a dummy value that stands for its module, so it has views
//! as any field does.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use super::field::Access;
use super::{Field, This};
use crate::binding::{BindingState, Convert, Emit, In, Native, Out, Type, View, type_of};
use crate::{Error, ErrorKind, Result};

/// Names a variable's module in errors.
pub trait ModuleTag: 'static {
    const NAME: &'static str;
}

/// The value that stands for a module.
#[derive(Clone)]
pub(crate) struct StandIn;

struct Of<E>(PhantomData<E>);

impl<E> Emit<Of<E>> for StandIn {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        out.nil()
    }
}

impl<E: ModuleTag> Convert<Of<E>> for StandIn {
    fn name() -> String {
        E::NAME.to_owned()
    }

    fn read(value: In<'_>) -> Result<Self> {
        Err(value.mismatch(E::NAME))
    }

    fn same(&self, _: &Self) -> bool {
        true
    }
}

/// The stand-ins of one VM, by the address of their variable.
#[derive(Default)]
pub(crate) struct VariableOwners(RefCell<BTreeMap<usize, View>>);

#[derive(Clone, Copy)]
pub struct Variable {
    pub(crate) field: Field,
    module: &'static dyn Type,
    /// Whether it is only the setter that `#[script_export]` saw, which waits for its getter.
    pub(crate) is_setter: bool,
}

impl Variable {
    pub const fn new<E: ModuleTag>(field: Field) -> Self {
        Self {
            field,
            module: type_of::<Of<E>, StandIn>(),
            is_setter: false,
        }
    }

    /// `module` is a type of [`StandIn`] that has the module's name.
    pub(crate) fn described(field: Field, module: &'static dyn Type) -> Self {
        Self {
            field,
            module,
            is_setter: false,
        }
    }

    pub const fn setter<E: ModuleTag>(field: Field) -> Self {
        Self {
            is_setter: true,
            ..Self::new::<E>(field)
        }
    }

    /// The getter of a lone setter.
    pub fn unreadable<T>(_: This<'_>) -> Result<T> {
        Err(Error::of(ErrorKind::Member, "it has no getter"))
    }

    /// This read-only variable, with the setter of another.
    pub(crate) fn with_setter(&self, setter: &Self) -> Self {
        let mut both = *self;
        both.field.access = Box::leak(Box::new(Pair(self.field.access, setter.field.access)));
        both.field.readonly = false;
        both
    }

    pub(crate) fn owner(&'static self, vm: &BindingState) -> Native<'static> {
        let mut all = vm.variable_owners.0.borrow_mut();
        let entry = all.entry(std::ptr::from_ref(self).addr());
        let view = entry.or_insert_with(|| View::snapshot(self.module, &StandIn));
        Native::View(view.clone())
    }

    pub(crate) fn get(&'static self, vm: &BindingState, out: Out<'_>) -> Result<()> {
        vm.check_thread()?;
        self.field.get(&self.owner(vm), out)
    }

    pub(crate) fn set(&'static self, vm: &BindingState, value: In<'_>) -> Result<()> {
        vm.check_thread()?;
        self.field.set(&self.owner(vm), value, vm)
    }
}

/// Reads through the first, and writes through the second.
struct Pair(&'static dyn Access, &'static dyn Access);

impl Access for Pair {
    fn get(&self, this: This<'_>, out: Out<'_>) -> Result<()> {
        self.0.get(this, out)
    }

    fn set(&self, this: This<'_>, value: In<'_>) -> Result<()> {
        self.1.set(this, value)
    }

    fn fetch(&self, this: This<'_>) -> Result<Box<dyn Any>> {
        self.0.fetch(this)
    }

    fn store(&self, this: This<'_>, value: Box<dyn Any>) -> Result<()> {
        self.1.store(this, value)
    }
}
