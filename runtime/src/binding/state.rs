//! The part of a VM's state that thunks and conversions use.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use super::{About, Contexts, Hooks, Ids, Language, ModuleDef, VariableOwners};
use crate::handle::{Upper, VmId};

pub(crate) struct BindingState {
    pub id: VmId,
    pub language: Language,
    /// False from the moment that the interpreter has closed.
    pub open: Cell<bool>,
    /// Whether the host has reached the interpreter itself, and so may have bound functions by hand.
    pub has_foreign_bindings: Cell<bool>,
    pub installed: RefCell<Vec<&'static ModuleDef>>,
    pub contexts: Contexts,
    pub ids: Ids,
    pub variable_owners: VariableOwners,
    /// The addresses of the deprecated items that have been reported.
    warned: RefCell<BTreeSet<usize>>,
}

impl BindingState {
    pub fn new(language: Language) -> Self {
        Self {
            id: VmId::next(),
            language,
            open: Cell::new(true),
            has_foreign_bindings: Cell::new(false),
            installed: RefCell::default(),
            contexts: Contexts::default(),
            ids: Ids::default(),
            variable_owners: VariableOwners::default(),
            warned: RefCell::default(),
        }
    }

    /// Warns, the first time only, if `about` is deprecated.
    #[inline]
    pub fn note_use(&self, about: &'static About) {
        if let Some(advice) = about.deprecated {
            self.warn(about, advice);
        }
    }

    #[cold]
    fn warn(&self, about: &'static About, advice: &str) {
        let address = std::ptr::from_ref(about).addr();
        if self.warned.borrow_mut().insert(address) {
            let name = about.name.spelled(Some(self.language));
            let colon = if advice.is_empty() { "" } else { ": " };
            Upper::warn(self.id, format!("`{name}` is deprecated{colon}{advice}"));
        }
    }
}
