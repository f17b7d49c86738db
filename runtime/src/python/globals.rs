//! Modules that are installed into the globals. They go into `builtins`, which every module sees.

use super::prelude::*;
use crate::Language;
use crate::backend::{Globals, TAKEN};
use crate::binding::{Item, ModuleDef};

impl Globals for Interp {
    fn objection(&self, name: &str, item: &Item) -> Result<Option<&'static str>> {
        self.hold(|| {
            let is_function = self.boolean(matches!(item, Item::Function(_)));
            let is_taken = self.call_session("is_taken", &[self.text(name)?, is_function])?;
            Ok(is_taken.is(self.boolean(true)).then_some(TAKEN))
        })
    }

    fn expose(&self, table: &'static ModuleDef) -> Result<()> {
        self.with_gil(|| {
            let modules = py().import("sys")?.getattr("modules")?;
            let module = modules.get_item(table.about.name.spelled(PYTHON))?;
            for (name, item) in table.globals(Language::Python) {
                // Reads of a global cannot be detected, so a deprecated value does not warn.
                let value = match item {
                    Item::Constant(constant) => {
                        self.make(|out| constant.get_without_warning(out))?
                    }
                    Item::Module(_) | Item::Function(_) => object::member(&module, &name)?,
                    _ => self.item(item)?,
                };
                glue::HOST.call_with("add_global", (name, value))?;
            }
            Ok(())
        })
    }
}
