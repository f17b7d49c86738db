//! Installing a module in a VM.

use std::collections::BTreeMap;

use super::enter;
use crate::backend::{Backend, TAKEN};
use crate::binding::{Item, ModuleDef};
use crate::{Error, Module, Result, Vm};

impl Vm {
    /// Makes a module available to scripts. Installing it again does nothing.
    ///
    /// # Errors
    /// If another module of that name is installed, or [`module!`](crate::module) found it empty
    /// or inconsistent. For a [global](Module::global) one, also if one of its names is taken.
    #[expect(
        clippy::needless_pass_by_value,
        reason = "a module is made to be installed"
    )]
    pub fn install(&self, module: Module) -> Result<()> {
        if !module.0.flaws.is_empty() {
            let (name, flaws) = (module.name(), module.0.flaws.join("\n"));
            return Err(Error::new(format_args!("cannot install `{name}`: {flaws}")));
        }
        let installed = || self.0.state().installed();
        let language = Some(self.language());
        let name = module.0.about.name.spelled(language);
        let is_namesake = |it: &&&ModuleDef| it.about.name.is(&name, language);
        match installed().iter().find(is_namesake) {
            Some(&same) if std::ptr::eq(same, module.0) => return Ok(()),
            Some(_) => {
                let message = format!("another module `{}` is installed", module.name());
                return Err(Error::new(message));
            }
            None => {}
        }
        let install = || {
            module.0.check_place(&*self.0)?;
            self.0.install(module.0)?;
            match module.0.is_global {
                true => self.0.globals().expose(module.0),
                false => Ok(()),
            }
        };
        (self.0.state().limits).untimed(|| enter(&self.0, install))?;
        installed().push(module.0);
        for item in module.0.described {
            if let Item::Record(record) = item
                && record.is_opaque()
            {
                self.0.state().ids.extend(record);
            }
        }
        Ok(())
    }
}

impl ModuleDef {
    /// Refuses a name that is unusable or taken, before anything is changed.
    fn check_place(&self, vm: &dyn Backend) -> Result<()> {
        let (language, own) = (vm.state().language, self.about.name.text);
        let refuse = |why: &str| Err(Error::new(format_args!("cannot install `{own}`: {why}")));
        let is_word = own
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'_');
        if !is_word || !own.starts_with(|it: char| !it.is_ascii_digit()) || own.starts_with("__") {
            return refuse(
                "a name is made of ASCII letters, digits and `_`, and starts with a letter",
            );
        }
        let installed = vm.state().installed().clone();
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
