//! Installing a module under another name, or into the globals.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::{About, Item, Module, ModuleDef, about};
use crate::script::Backend;
use crate::{Error, Language, Result};

/// A language's global names.
pub(crate) trait Globals {
    /// Why `item` cannot be a global of this name, if it cannot.
    fn objection(&self, name: &str, item: &Item) -> Result<Option<&'static str>>;

    /// Makes globals of the items of a module that has just been installed.
    fn expose(&self, module: &'static ModuleDef) -> Result<()>;
}

pub(crate) const TAKEN: &str = "is already a global";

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

    /// Asking again gives the same table, so installing that again does nothing.
    pub(crate) fn placed(&'static self, about: About, is_global: bool) -> &'static Self {
        static COPIES: Mutex<BTreeMap<(usize, &str, bool), &ModuleDef>> =
            Mutex::new(BTreeMap::new());
        let original = self.original();
        if (about.name.text, is_global) == (original.about.name.text, original.is_global) {
            return original;
        }
        let key = (
            std::ptr::from_ref(original).addr(),
            about.name.text,
            is_global,
        );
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
            // Python cannot see a read of a global, nor a write.
            Item::Variable(_) => language != Language::Python,
            _ => it.is_visible(),
        });
        items.map(move |it| (it.about().name.spelled(Some(language)).into_owned(), it))
    }

    /// Refuses a name that is unusable or taken, before anything is changed.
    pub(crate) fn check_place(&self, vm: &dyn Backend) -> Result<()> {
        let (language, own) = (vm.shared().language, self.about.name.text);
        let refuse = |why: &str| Err(Error::new(format_args!("cannot install `{own}`: {why}")));
        let is_word = own
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'_');
        if !is_word || !own.starts_with(|it: char| !it.is_ascii_digit()) || own.starts_with("__") {
            return refuse(
                "a name is made of ASCII letters, digits and `_`, and starts with a letter",
            );
        }
        let installed = vm.shared().installed.borrow().clone();
        let holders: BTreeMap<_, _> = (installed.iter())
            .flat_map(|module| {
                module
                    .globals(language)
                    .map(|it| (it.0, module.about.name.text))
            })
            .collect();
        let is_named = |module: &Self, name: &str| module.about.name.is(name, Some(language));
        if let Some(other) = holders.get(&*self.about.name.spelled(Some(language))) {
            return refuse(&format!("the module `{other}` has a global of that name"));
        }
        for (name, item) in self.globals(language) {
            // `log::log()` is no problem, but in Rhai a type is a namespace as a module is.
            let is_scope = !matches!(
                item,
                Item::Function(_) | Item::Constant(_) | Item::Variable(_)
            );
            let is_module = installed.iter().any(|it| is_named(it, &name));
            let why = if is_module || (is_scope && is_named(self, &name)) {
                Some("is the name of a module".to_owned())
            } else if let Some(other) = holders.get(&name) {
                Some(format!("{TAKEN}, of the module `{other}`"))
            } else {
                vm.globals().objection(&name, item)?.map(str::to_owned)
            };
            if let Some(why) = why {
                return refuse(&format!("`{name}` {why}"));
            }
        }
        Ok(())
    }
}
