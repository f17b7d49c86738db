//! The part of a VM's state that thunks and conversions use.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{About, Contexts, Hooks, Ids, Language, ModuleDef, VariableOwners};
use crate::handle::{Upper, VmId};
use crate::sys::thread::ThreadBound;
use crate::{Error, Result};

pub(crate) struct BindingState {
    pub id: VmId,
    pub language: Language,
    /// False from the moment that the interpreter has closed.
    pub open: Cell<bool>,
    /// Whether the host has reached the interpreter itself, and so may have bound functions by hand.
    pub has_foreign_bindings: Cell<bool>,
    /// Python's other threads read it, to unpickle plain data.
    installed: Mutex<Vec<&'static ModuleDef>>,
    pub contexts: Contexts,
    pub ids: Ids,
    pub leniency: super::lenient::Leniency,
    pub variable_owners: VariableOwners,
    /// The addresses of the deprecated items that have been reported.
    warned: RefCell<BTreeSet<usize>>,
    thread: ThreadBound<()>,
    #[cfg(observable)]
    pub attention: std::sync::Arc<super::attention::Attention>,
}

impl BindingState {
    pub fn new(language: Language) -> Self {
        Self {
            id: VmId::next(),
            language,
            open: Cell::new(true),
            has_foreign_bindings: Cell::new(false),
            installed: Mutex::default(),
            contexts: Contexts::default(),
            ids: Ids::default(),
            leniency: Default::default(),
            variable_owners: VariableOwners::default(),
            warned: RefCell::default(),
            thread: ThreadBound::new(()),
            #[cfg(observable)]
            attention: super::attention::Attention::of_this_thread(),
        }
    }

    /// Warns if `about` is deprecated. It fails if the script has made such warnings errors.
    #[inline]
    pub fn note_use(&self, about: &'static About) -> Result<()> {
        match about.deprecated {
            Some(advice) => self.warn(about, advice),
            None => Ok(()),
        }
    }

    #[cold]
    fn warn(&self, about: &'static About, advice: &str) -> Result<()> {
        let text = || {
            let name = about.name.spelled(Some(self.language));
            let colon = if advice.is_empty() { "" } else { ": " };
            format!("`{name}` is deprecated{colon}{advice}")
        };
        super::deprecate(self.language, &text).unwrap_or_else(|| {
            if self
                .warned
                .borrow_mut()
                .insert(std::ptr::from_ref(about).addr())
            {
                Upper::warn(self.id, text());
            }
            Ok(())
        })
    }

    pub fn installed(&self) -> MutexGuard<'_, Vec<&'static ModuleDef>> {
        self.installed
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Fails on any thread but the VM's own, where only plain data may be used.
    #[inline]
    pub fn check_thread(&self) -> Result<()> {
        self.thread.get().copied().ok_or_else(wrong_thread)
    }
}

#[cold]
pub(crate) fn wrong_thread() -> Error {
    Error::new(
        "objects, contexts, callbacks and variables work only on the thread that made their Vm or \
         first imported their module; other threads can use plain data and its functions",
    )
}
