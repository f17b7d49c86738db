//! Modules that are installed into the globals. They go into `builtins`, which every module sees.

use pyo3::prelude::*;

use super::PYTHON;
use super::ffi::object;
use super::types::shared::kit;
use super::vm::Interp;
use crate::backend::Globals;
use crate::backend::TAKEN;
use crate::binding::{Item, ModuleDef};
use crate::sys::catch_panic;
use crate::{Language, Result};

impl Globals for Interp {
    fn objection(&self, name: &str, item: &Item) -> Result<Option<&'static str>> {
        let _gil = self.hold()?;
        let is_function = object::boolean(matches!(item, Item::Function(_)));
        let is_taken = self.ask("is_taken", &[object::text(name)?, is_function])?;
        Ok(is_taken.is(object::boolean(true)).then_some(TAKEN))
    }

    fn expose(&self, table: &'static ModuleDef) -> Result<()> {
        let _gil = self.hold()?;
        catch_panic(|| {
            let modules = object::py().import("sys")?.getattr("modules")?;
            let module = modules.get_item(table.about.name.spelled(PYTHON))?;
            for (name, item) in table.globals(Language::Python) {
                // Nothing sees a global being read, so a deprecated value is given without a warning.
                let value = match item {
                    Item::Constant(constant) => {
                        self.make(|out| constant.get_without_warning(out))?
                    }
                    Item::Module(_) | Item::Function(_) => object::member(&module, &name)?,
                    _ => self.item(item)?,
                };
                kit().host().call_method1("add_global", (name, value))?;
            }
            Ok(())
        })
    }
}
