//! The state that every VM has, whatever its language.

use std::cell::{Cell, OnceCell};
use std::ops::Deref;
use std::rc::Weak;

use super::near_miss::NearMisses;
use super::{Limits, Listener, Loader, Pace, Scheduler, Subclasses};
use crate::backend::Backend;
use crate::binding::{BindingState, Class};
use crate::handle::VmRef;
use crate::sys::stack::StackGuard;
use crate::{Language, Object, Result};

pub(crate) struct VmState {
    bindings: BindingState,
    /// What objects keep to find this VM.
    pub reference: VmRef,
    /// How many calls from Rust are running in it.
    pub running: Cell<u32>,
    /// Its `Vm` was dropped during one of those calls, so the last of them closes it.
    pub abandoned: Cell<bool>,
    /// For an extension module or a Lua C module, the name of its API.
    pub guest: OnceCell<String>,
    pub limits: Limits,
    pub pace: Pace,
    pub stack_guard: StackGuard,
    pub listener: Listener,
    pub tasks: Scheduler,
    pub loader: Loader,
    pub subclasses: Subclasses,
    pub(super) near_misses: NearMisses,
    #[cfg(observable)]
    pub observed: super::observe::Observed,
}

impl Deref for VmState {
    type Target = BindingState;

    #[inline(always)]
    fn deref(&self) -> &BindingState {
        &self.bindings
    }
}

impl VmState {
    pub fn new(language: Language, vm: &Weak<impl Backend>) -> Self {
        let bindings = BindingState::new(language);
        Self {
            reference: VmRef::new(bindings.id, Weak::clone(vm) as _),
            bindings,
            running: Cell::new(0),
            abandoned: Cell::new(false),
            guest: OnceCell::new(),
            limits: Limits::new(),
            pace: Pace::default(),
            stack_guard: StackGuard::new(language.conventions().stack_size),
            listener: Listener::default(),
            tasks: Scheduler::default(),
            loader: Loader::default(),
            subclasses: Subclasses::default(),
            near_misses: NearMisses::default(),
            #[cfg(observable)]
            observed: Default::default(),
        }
    }

    /// Notes a script's new subclass, so that saves can name it. `pin` gives it, and its address.
    pub fn define_subclass(
        &self,
        native: &Class,
        names: (&str, Option<&str>),
        pin: impl FnOnce() -> Result<(Object, usize)>,
    ) -> Result<()> {
        if native.is_saved() {
            let author = self.loader.author.borrow().clone();
            self.subclasses.define(native, names, pin()?, author);
        }
        Ok(())
    }
}
