//! Installing a module under another name, or into the globals.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::{About, Item, Module, ModuleDef, about};
use crate::Language;

impl Module {
    /// The same module, which scripts import as `name`.
    ///
    /// Installing it fails unless `name` is made of ASCII letters, digits and `_`.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        let mut name = about(intern(name)).name;
        if name.text == self.name() {
            name = self.0.about.name;
        }
        let about = About {
            name,
            ..self.0.about
        };
        self.0.placed(about, self.0.is_global).module()
    }

    /// The same module, whose contents scripts also find among their globals.
    ///
    /// ```
    /// #[yaga::script_export(module = "cards")]
    /// pub fn deal() -> u8 {
    ///     4
    /// }
    ///
    /// for language in yaga::Language::enabled() {
    ///     let vm = yaga::Vm::new(language)?;
    ///     vm.install(yaga::module!("cards").global())?;
    ///     vm.run("print(deal())")?;
    /// }
    /// # Ok::<(), yaga::Error>(())
    /// ```
    #[must_use]
    pub fn global(self) -> Self {
        self.0.placed(self.0.about, true).module()
    }
}

fn intern(name: &str) -> &'static str {
    static NAMES: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = names.iter().find(|it| **it == name) {
        return known;
    }
    let name = name.to_owned().leak();
    names.push(name);
    name
}

impl ModuleDef {
    /// The table that this one is a renamed or global copy of, or else itself.
    pub(crate) fn original(&'static self) -> &'static Self {
        self.copy_of.unwrap_or(self)
    }

    /// A copy of this table with another name or `is_global`. Copies are cached, so installing one
    /// twice does nothing.
    pub(crate) fn placed(&'static self, about: About, is_global: bool) -> &'static Self {
        static COPIES: Mutex<BTreeMap<(usize, &str, bool), &ModuleDef>> =
            Mutex::new(BTreeMap::new());
        let original = self.original();
        if (about.name.text, is_global) == (original.about.name.text, original.is_global) {
            return original;
        }
        let address = std::ptr::from_ref(original).addr();
        let key = (address, about.name.text, is_global);
        let mut copies = COPIES.lock().unwrap_or_else(PoisonError::into_inner);
        copies.entry(key).or_insert_with(|| {
            Box::leak(Box::new(Self {
                about,
                is_global,
                copy_of: Some(original),
                ..*original
            }))
        })
    }

    /// What it adds to the globals, by name.
    pub(crate) fn globals(
        &self,
        language: Language,
    ) -> impl Iterator<Item = (String, &'static Item)> + use<> {
        let items = if self.is_global { self.items } else { &[] };
        let items = items.iter().filter(move |it| match it {
            Item::Variable(_) => language.conventions().has_live_globals,
            _ => it.is_visible(),
        });
        items.map(move |it| (it.about().name.spelled(Some(language)).into_owned(), it))
    }
}
